//! The tuning of one kernel: its own launch, and the checking and timing of every other.

use std::fs;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Options;
use super::answer::{Build, Change, Doubt, Ending, ROUNDING, Reason, Trial, TunedKernel, name_of};
use super::contest::{median, ratios};
use crate::data::capture::{CapturedKernel, code_file};
use crate::data::code::CompiledKernel;
use crate::data::recording::Setup;
use crate::driver::capture::Capture;
use crate::driver::compiler::{Built, interrupt};
use crate::driver::replayer::{Baseline, Cache, Checked, Comparison, Mishap, Replayer, Scramble, Subject, Variant};
use crate::error::Error;
use crate::front_end::option;
use crate::hardware::Device;
use crate::model::behavior::Behavior;
use crate::model::{Case, Kernel, launches};
use crate::ptx;
use crate::read::code::ModuleCode;

/// The time to spend on one variant in a first look, and the most runs.
const FIRST_LOOK_US: f64 = 3000.0;
const MOST_FIRST_RUNS: usize = 7;
/// A long variant that was this much slower in its check is not timed again.
const HOPELESS: f64 = 1.3;
/// A cold cache must change the time by this factor for the program's own time to tell which it had.
const CACHE_MATTERS: f64 = 1.05;
/// On a changed input, a launch whose time changes by more than this factor does other work.
const SAME_WORK: f64 = 1.1;
const SHORTEST_COMPILE_LIMIT: Duration = Duration::from_secs(10);

/// What ends the tuning of one kernel, or of all.
pub(super) enum Halt {
    Kernel(Reason),
    All(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::All(error)
    }
}

impl From<Mishap> for Halt {
    fn from(mishap: Mishap) -> Self {
        match (interrupt::check(), mishap) {
            (Err(error), _) => Self::All(error),
            (_, Mishap::Failed(cause)) => Self::Kernel(Reason::ReplayFailed(cause)),
            (_, Mishap::NoEnd(limit)) => Self::Kernel(Reason::ReplayNeverEnds(limit)),
        }
    }
}

pub(super) struct Study<'a> {
    replayer: &'a mut Replayer,
    capture: &'a Capture,
    index: usize,
    pub options: &'a Options,
    report: &'a dyn Fn(&str, usize),
    pub deadline: Instant,
    pub device: Device,
    pub code: Arc<ModuleCode>,
    pub compiled: CompiledKernel,
    pub behavior: Option<Behavior>,
    /// As it was captured.
    pub launch: Setup,
    pub baseline: Baseline,
    cache: Cache,
    /// The program's own comes first.
    pub trials: Vec<Trial>,
    builds: usize,
    pub notes: Vec<String>,
}

impl<'a> Study<'a> {
    pub fn start(
        replayer: &'a mut Replayer,
        capture: &'a Capture,
        index: usize,
        options: &'a Options,
        time: Duration,
        report: &'a dyn Fn(&str, usize),
    ) -> Result<Self, Halt> {
        let deadline = Instant::now() + time;
        let CapturedKernel { symbol, gpu, launch, alike, snapshot, .. } = &capture.manifest.kernels[index];
        report(&name_of(symbol), 0);
        let file = capture.path(&code_file(index));
        let own = Variant { code: file.clone(), symbol: symbol.clone(), setup: *launch };
        let memory = capture.memories[index].clone();
        let subject = Subject { gpu: gpu.clone(), snapshot: snapshot.clone(), memory, own };
        let (loaded, baseline) = replayer.load(subject, alike.mean_us())?;

        let device = loaded.gpu.description(None).device().map_err(|wrong| wrong.error)?;
        let code = ModuleCode::read(&fs::read(&file).map_err(|cause| Error::io(&file, &cause))?, &device);
        let bounded = Kernel { launch_bounds: Some(loaded.max_threads), ..Kernel::default() };
        let mut compiled =
            code.kernel(symbol).cloned().unwrap_or_else(|| CompiledKernel::new(symbol, bounded, &"".into()));
        compiled.name = name_of(symbol).into();
        (compiled.resources.regs, compiled.resources.static_smem) = (Some(loaded.regs), Some(loaded.static_smem));
        let own = Trial::own(launch, Build { file, symbol: symbol.clone(), kernel: compiled.resources });
        let mut study = Self {
            behavior: code.ptx.as_ref().and_then(|(_, text)| ptx::behavior(text.as_bytes(), symbol)),
            code: Arc::new(code),
            launch: *launch,
            cache: Cache::Warm,
            trials: Vec::new(),
            builds: 0,
            notes: Vec::new(),
            replayer,
            capture,
            index,
            options,
            report,
            deadline,
            device,
            compiled,
            baseline,
        };
        if gpu.name != loaded.gpu.name {
            let name = gpu.name.as_deref().unwrap_or("another GPU");
            study.notes.push(format!("It was captured on {name}, so its share of the program's time may differ here."));
        }
        if baseline.writes_out_of_bounds {
            study.notes.push("The program's own launch writes outside its allocations.".into());
        }
        if baseline.changed_words == 0 && !snapshot.linked {
            study.make_work_visible()?;
        }
        let own = study.check(own)?;
        if !own.outcome.is_right() {
            let cause = own.error.clone().unwrap_or_else(|| Doubt::Varies.to_string());
            return Err(Halt::Kernel(Reason::ReplayFailed(cause)));
        }
        study.time_own(Some(alike.mean_us()).filter(|_| gpu.name == loaded.gpu.name))?;
        Ok(study)
    }

    /// A launch that finds its results in memory already has to write them again once that memory is changed a little.
    fn make_work_visible(&mut self) -> Result<(), Halt> {
        let Some(changed) = self.replayer.scramble(Scramble::Slight) else { return Ok(()) };
        let is_same_work = (self.baseline.us / SAME_WORK..self.baseline.us * SAME_WORK).contains(&changed.us);
        let is_sound = changed.spread <= self.tolerance() && !changed.writes_out_of_bounds;
        if changed.changed_words == 0 || !is_same_work || !is_sound {
            return Ok(self.replayer.unscramble()?);
        }
        self.baseline = changed;
        self.notes.push(format!("Its variants ran on a slightly changed input, because {}.", Doubt::ChangesNothing));
        Ok(())
    }

    /// Takes the state of the cache in which the launch takes most nearly as long as it did in the program.
    fn time_own(&mut self, in_program: Option<f64>) -> Result<(), Halt> {
        let (own, rounds) = (self.variant(self.own()), self.rounds(FIRST_LOOK_US, 1, MOST_FIRST_RUNS));
        let mut time = |cache| self.replayer.time(vec![own.clone()], rounds, cache).map(|us| median(us.concat()));
        let (cold, warm) = (time(Cache::Cold)?, time(Cache::Warm)?);
        let is_nearer_cold = |us: f64| us + self.baseline.overhead_us > cold.midpoint(warm);
        let is_cold = cold > warm * CACHE_MATTERS && in_program.is_some_and(is_nearer_cold);
        (self.cache, self.trials[0].us) = if is_cold { (Cache::Cold, Some(cold)) } else { (Cache::Warm, Some(warm)) };
        Ok(())
    }

    /// Gives the GPU too.
    pub fn run(mut self) -> Result<(Device, TunedKernel), Halt> {
        let mut residency = Vec::new();
        match &self.options.macros {
            Some(macros) => self.search_macros(macros)?,
            None => {
                self.search_launches_and_registers()?;
                self.search_carveouts()?;
                residency = self.residencies()?;
            }
        }
        if self.is_out_of_time() {
            self.notes.push(format!("The search ran out of time. Raise {} to try more variants.", option("budget")));
        }
        let best = self.winner()?;
        let tuned = TunedKernel::of(&self, &self.capture.manifest, self.index, best, residency, self.cache);
        Ok((self.device, tuned))
    }

    /// The caps compile while the GPU tries the launches.
    fn search_launches_and_registers(&mut self) -> Result<(), Halt> {
        let (code, kernel, cc, limits) =
            (Arc::clone(&self.code), self.compiled.clone(), self.device.cc(), self.limits());
        let mut compiler = self.options.compiler.clone();
        let left = self.deadline.saturating_duration_since(Instant::now());
        compiler.time_limit.get_or_insert(left.max(SHORTEST_COMPILE_LIMIT));
        std::thread::scope(|scope| {
            let compiling = scope.spawn(|| {
                let ptx = code.ptx.as_ref().ok_or_else(|| Error::input("the program holds no PTX of this kernel"))?;
                compiler.under_limits(ptx, &kernel, cc, &limits)
            });
            self.search_blocks()?;
            self.search_grids()?;
            self.search_registers(compiling.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    }

    pub fn captured(&self) -> &CapturedKernel {
        &self.capture.manifest.kernels[self.index]
    }

    pub fn own(&self) -> &Trial {
        &self.trials[0]
    }

    pub fn own_us(&self) -> f64 {
        self.own().us.unwrap_or(self.baseline.us)
    }

    pub fn is_out_of_time(&self) -> bool {
        Instant::now() >= self.deadline
    }

    /// How far the results of a launch may vary from run to run, and still be compared.
    pub fn tolerance(&self) -> f64 {
        self.options.tolerance.unwrap_or(ROUNDING)
    }

    /// Why a comparison of results would say nothing about a variant.
    pub fn doubt(&self) -> Option<Doubt> {
        let varies = (self.baseline.spread > self.tolerance()).then_some(Doubt::Varies);
        varies.or((self.baseline.changed_words == 0).then_some(Doubt::ChangesNothing))
    }

    fn variant(&self, trial: &Trial) -> Variant {
        let (Trial { block, grid, dynamic_smem, carveout, .. }, Build { file, symbol, kernel }) =
            (trial, &*trial.build);
        let smem = dynamic_smem.saturating_add(kernel.static_smem.unwrap_or(0));
        let opt_in = smem > self.device.arch.smem_per_block_default;
        let setup = Setup {
            block: *block,
            grid: *grid,
            dynamic_smem: *dynamic_smem,
            carveout: *carveout,
            opt_in,
            ..self.launch
        };
        Variant { code: file.clone(), symbol: symbol.clone(), setup }
    }

    pub fn case(&self, trial: &Trial) -> Case<'_> {
        let launch = self.variant(trial).setup.launch();
        Case { device: &self.device, kernel: trial.build.kernel, launch, behavior: self.behavior.as_ref() }
    }

    pub fn can_launch(&self, trial: &Trial) -> bool {
        let case = self.case(trial);
        launches(case.device, &case.kernel, &case.launch) != Some(false)
    }

    /// `trial` with other code.
    pub fn built(&mut self, trial: Trial, Built { cubin, kernel }: Built) -> Result<Trial, Halt> {
        self.builds += 1;
        let file = self.capture.path(&format!("{}-{}.cubin", self.index, self.builds));
        fs::write(&file, cubin).map_err(|cause| Error::io(&file, &cause))?;
        let build = Arc::new(Build { file, symbol: kernel.symbol.to_string(), kernel: kernel.resources });
        Ok(Trial { regs: kernel.resources.regs, spill_stores: kernel.spill_stores, build, ..trial })
    }

    /// Checks and times them, as far as the time allows. Gives their speeds, which are 0 for wrong ones.
    pub fn try_all(&mut self, trials: Vec<Trial>) -> Result<Vec<f64>, Halt> {
        let first = self.trials.len();
        for trial in trials {
            if !self.is_out_of_time() {
                self.check(trial)?;
            }
        }
        self.time_from(first)?;
        let speed = |trial: &Trial| trial.us.filter(|_| trial.outcome.is_right()).map_or(0.0, |us| self.own_us() / us);
        Ok(self.trials[first..].iter().map(speed).collect())
    }

    /// Runs a trial once, and adds it to the list.
    pub fn check(&mut self, mut trial: Trial) -> Result<&Trial, Halt> {
        (self.report)(&self.compiled.name, self.trials.len());
        if trial.outcome != Ending::NotCompiled {
            let fit = self.case(&trial).occupancy();
            (trial.blocks_per_sm, trial.occupancy) = (Some(fit.blocks_per_sm()), Some(fit.fraction()));
            self.run_once(&mut trial)?;
        }
        self.trials.push(trial);
        Ok(&self.trials[self.trials.len() - 1])
    }

    pub fn run_once(&mut self, trial: &mut Trial) -> Result<(), Halt> {
        self.replayer.recover()?;
        let checked = self.replayer.check(&self.variant(trial));
        interrupt::check()?;
        match checked {
            Ok(Checked::Ran(comparison)) => trial.ran(self.ending(&comparison), &comparison),
            Ok(Checked::Refused(cause)) => trial.failed(Ending::Refused, cause),
            Err(Mishap::Failed(cause)) => trial.failed(Ending::Fault, cause),
            Err(Mishap::NoEnd(limit)) => trial.failed(Ending::NoEnd, format!("it was stopped after {limit:.1?}")),
        }
        Ok(())
    }

    fn ending(&self, &Comparison { where_steady, where_unsteady, out_of_bounds, .. }: &Comparison) -> Ending {
        // Floats that are added atomically may well come in the same order a few times, and in another under a variant.
        let may_vary = self.behavior.as_ref().is_some_and(|behavior| behavior.depends_on_order);
        let allowed = self.options.tolerance.unwrap_or(if may_vary { ROUNDING } else { 0.0 });
        match () {
            () if out_of_bounds => Ending::OutOfBounds,
            () if where_steady > allowed => Ending::Differs,
            () if self.doubt() == Some(Doubt::Varies) => Ending::Varies,
            () if where_unsteady > self.tolerance() => Ending::Differs,
            () if where_steady.max(where_unsteady) > 0.0 => Ending::WithinTolerance,
            () => Ending::Same,
        }
    }

    /// A wrong variant can pass on an input that is mostly zeros, or that holds the results already. So these are compared
    /// again on changed inputs, except on one where the program's own launch fails or varies.
    pub fn check_on_other_inputs(&mut self, indices: &[usize]) -> Result<(), Halt> {
        let allowed = self.tolerance().max(ROUNDING);
        for how in [Scramble::Slight, Scramble::Thorough] {
            let mut right = indices.to_vec();
            right.retain(|&index| self.trials[index].outcome.is_right());
            if right.is_empty() || self.captured().snapshot.linked {
                break;
            }
            let Some(changed) = self.replayer.scramble(how) else { continue };
            for index in right.into_iter().filter(|_| changed.spread <= allowed) {
                self.check_again(index, allowed)?;
                self.trials[index].second_input |= changed.changed_words > 0;
            }
            self.replayer.unscramble()?;
        }
        Ok(interrupt::check()?)
    }

    fn check_again(&mut self, index: usize, allowed: f64) -> Result<(), Halt> {
        self.replayer.recover()?;
        let checked = self.replayer.check(&self.variant(&self.trials[index]));
        if !matches!(checked, Ok(Checked::Ran(ran)) if !ran.out_of_bounds && ran.largest() <= allowed) {
            let trial = &mut self.trials[index];
            (trial.outcome, trial.same_results) = (Ending::DiffersOnOtherInput, Some(false));
        }
        Ok(())
    }

    /// How many runs of the kernel take about that long.
    pub fn rounds(&self, us: f64, least: usize, most: usize) -> usize {
        ((us / self.baseline.us) as usize).clamp(least, most)
    }

    /// Takes a first look at the time of the right ones among the trials from `first` on.
    pub fn time_from(&mut self, first: usize) -> Result<(), Halt> {
        let is_hopeless = |us: f64| us > FIRST_LOOK_US && us > self.own_us() * HOPELESS;
        let is_worth_it = |trial: &Trial| trial.is_worth_timing() && !trial.us.is_some_and(is_hopeless);
        let indices: Vec<usize> =
            (first..self.trials.len()).filter(|&index| is_worth_it(&self.trials[index])).collect();
        self.time(&indices, self.rounds(FIRST_LOOK_US, 1, MOST_FIRST_RUNS)).map(drop)
    }

    /// Times them in turn with the program's own launch, so that a GPU which speeds up or slows down favours none.
    /// Gives the times of the own launch and then theirs, or nothing after a mishap.
    pub fn time(&mut self, indices: &[usize], rounds: usize) -> Result<Vec<Vec<f64>>, Halt> {
        if indices.is_empty() {
            return Ok(Vec::new());
        }
        self.replayer.recover()?;
        let variants = [0].iter().chain(indices).map(|&index| self.variant(&self.trials[index])).collect();
        let times = self.replayer.time(variants, rounds, self.cache);
        interrupt::check()?;
        match (&times, indices) {
            (Ok(times), _) => {
                for (&index, us) in indices.iter().zip(&times[1..]) {
                    self.trials[index].us = Some(self.own_us() / median(ratios(&times[0], us)));
                }
            }
            (Err(_), &[index]) => self.trials[index].failed(Ending::Fault, "it failed when it was run again".into()),
            (Err(_), _) => indices.iter().try_for_each(|&index| self.time(&[index], rounds).map(drop))?,
        }
        Ok(times.unwrap_or_default())
    }

    /// Whether a trial could be recommended.
    pub fn is_eligible(&self, trial: &Trial) -> bool {
        trial.change != Change::Own && trial.outcome.is_right() && (trial.proved || self.doubt().is_none())
    }
}
