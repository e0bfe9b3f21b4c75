//! Runs variants of one captured launch on the GPU: restores its memory, launches, compares and times.

use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;

use super::memory::Replica;
use super::messages::{Baseline, Cache, Checked, Comparison, Scramble, Subject, Variant};
use super::tools::{Difference, Tools};
use crate::driver::cuda::{Call, Event, Module, Refusal, failure};
use crate::error::{Error, Result};
use crate::hardware::Device;

/// How often the program's own launch is repeated, to see whether its results vary.
const REPEATS: usize = 3;

/// One build of the kernel.
pub(super) struct Build {
    pub call: Call,
    /// The module's variables: the span that stands for each, its address and its size.
    globals: Vec<(usize, u64, u64)>,
}

pub(super) struct Bench {
    tools: Rc<Tools>,
    device: Device,
    replica: Replica,
    own: Variant,
    builds: HashMap<PathBuf, Rc<Build>>,
    /// For each span, whether the program's own launch leaves it different from run to run.
    unsteady: Vec<bool>,
}

impl Bench {
    pub fn new(tools: Rc<Tools>, device: Device, subject: Subject) -> Result<Self> {
        let replica = Replica::load(&tools, &subject.snapshot, &subject.memory)?;
        let unsteady = vec![false; replica.spans.len()];
        Ok(Self { tools, device, replica, own: subject.own, builds: HashMap::new(), unsteady })
    }

    pub fn build(&mut self, variant: &Variant) -> Result<Rc<Build>> {
        if let Some(build) = self.builds.get(&variant.code) {
            return Ok(Rc::clone(build));
        }
        let code = std::fs::read(&variant.code).map_err(|cause| Error::io(&variant.code, &cause))?;
        let module = Module::load(&self.tools.context, &code)?;
        let call = Call::new(module.function(&variant.symbol)?, self.replica.arguments.clone())?;
        let call = call.ok_or_else(|| failure("the kernel takes other arguments than those that were captured"))?;
        let mut globals = Vec::new();
        // A build of one kernel leaves out the variables that only other kernels use.
        for (name, bytes, span) in &self.replica.globals {
            match module.global(name) {
                Some((address, size)) if size == *bytes => globals.push((*span, address, size)),
                Some(_) => return Err(failure(format!("`{name}` has another size than the one that was captured"))),
                None => {}
            }
        }
        let build = Rc::new(Build { call, globals });
        self.builds.insert(variant.code.clone(), Rc::clone(&build));
        Ok(build)
    }

    pub fn scramble(&mut self, how: Scramble) -> Result<()> {
        self.unsteady.fill(false);
        self.replica.scramble(&self.tools, how)
    }

    pub fn learn(&mut self) -> Result<Baseline> {
        let own = self.own.clone();
        let build = self.build(&own)?;
        let (changes, mut us) = self.run(&build, &own)??;
        let mut writes_out_of_bounds = false;
        for (index, _) in changes.iter().enumerate().filter(|(_, change)| change.words > 0) {
            self.replica.expect(&self.tools, index)?;
            writes_out_of_bounds |= self.replica.spans[index].is_gap;
        }
        let mut spread = 0_f64;
        for _ in 0..REPEATS {
            let (differences, again_us) = self.run(&build, &own)??;
            for (unsteady, difference) in self.unsteady.iter_mut().zip(differences) {
                *unsteady |= difference.words > 0;
                spread = spread.max(difference.relative);
            }
            us = us.min(again_us);
        }
        let empty = self.timed(|| Ok(()))?;
        self.tools.context.synchronize()?;
        let changed_words = changes.iter().map(|change| change.words).sum();
        Ok(Baseline { changed_words, writes_out_of_bounds, spread, us, overhead_us: empty.us()? })
    }

    pub fn check(&mut self, variant: &Variant) -> Result<Checked> {
        let build = match self.build(variant) {
            Ok(build) => build,
            Err(error) => return Ok(Checked::Refused(error.to_string())),
        };
        let (differences, us) = match self.run(&build, variant)? {
            Ok(ran) => ran,
            Err(refusal) => return Ok(Checked::Refused(refusal.to_string())),
        };
        // Timed runs restore only what the program's own launch writes.
        self.restore(&build, |index| differences[index].words > 0)?;
        let mut comparison = Comparison { us, ..Comparison::default() };
        for ((span, &unsteady), difference) in self.replica.spans.iter().zip(&self.unsteady).zip(differences) {
            comparison.out_of_bounds |= span.is_gap && !unsteady && difference.words > 0;
            let largest = if unsteady { &mut comparison.where_unsteady } else { &mut comparison.where_steady };
            *largest = largest.max(difference.relative);
        }
        Ok(Checked::Ran(comparison))
    }

    pub fn time(&mut self, variants: &[Variant], rounds: usize, cache: Cache) -> Result<Vec<Vec<f64>>> {
        let builds = variants.iter().map(|variant| self.build(variant)).collect::<Result<Vec<_>>>()?;
        let is_changed = |index: usize| self.replica.spans[index].is_written() || self.unsteady[index];
        // A build that this process has not checked yet has its variables as they were compiled.
        for build in &builds {
            self.restore(build, |index| build.globals.iter().any(|global| global.0 == index))?;
        }
        let mut laps: Vec<Vec<Lap>> = variants.iter().map(|_| Vec::new()).collect();
        for round in 0..rounds {
            // Each round starts with another variant, so that none always has the same place.
            for index in (0..variants.len()).map(|place| (place + round) % variants.len()) {
                let (build, variant) = (&builds[index], &variants[index]);
                self.restore(build, is_changed)?;
                if cache == Cache::Cold {
                    self.tools.empty_the_cache()?;
                }
                laps[index].push(self.launch(build, variant)?);
            }
        }
        self.tools.context.synchronize()?;
        laps.iter().map(|laps| laps.iter().map(Lap::us).collect()).collect()
    }

    /// One launch from the captured memory, and how all of that then differs from what is expected.
    fn run(&self, build: &Build, variant: &Variant) -> Result<Result<(Vec<Difference>, f64), Refusal>> {
        self.tools.wipe_shared_memory(&self.device.arch)?;
        self.restore(build, |_| true)?;
        let lap = match self.launch(build, variant) {
            Err(refusal) if refusal.blames_launch() => return Ok(Err(refusal)),
            launched => launched?,
        };
        self.tools.context.synchronize().map_err(|fault| failure(format!("the GPU reported {}", fault.name)))?;
        for &(span, address, bytes) in &build.globals {
            self.tools.context.copy(self.replica.spans[span].addresses.start, address, bytes)?;
        }
        Ok(Ok((self.replica.compare(&self.tools)?, lap.us()?)))
    }

    fn restore(&self, build: &Build, is_wanted: impl Fn(usize) -> bool) -> Result<()> {
        self.replica.restore(&self.tools, &is_wanted)?;
        for &(span, address, bytes) in build.globals.iter().filter(|global| is_wanted(global.0)) {
            self.tools.context.copy(address, self.replica.spans[span].addresses.start, bytes)?;
        }
        Ok(())
    }

    fn launch(&self, build: &Build, variant: &Variant) -> Result<Lap, Refusal> {
        build.call.function.configure(&self.device.arch, &variant.setup)?;
        self.timed(|| build.call.launch(&variant.setup, &self.tools.stream))
    }

    fn timed(&self, work: impl FnOnce() -> Result<(), Refusal>) -> Result<Lap, Refusal> {
        let lap = Lap { start: Event::timed(&self.tools.context)?, end: Event::timed(&self.tools.context)? };
        self.tools.pause()?;
        self.tools.stream.record(&lap.start)?;
        work()?;
        self.tools.stream.record(&lap.end)?;
        Ok(lap)
    }
}

struct Lap {
    start: Event,
    end: Event,
}

impl Lap {
    fn us(&self) -> Result<f64> {
        Ok(self.end.us_since(&self.start)?)
    }
}
