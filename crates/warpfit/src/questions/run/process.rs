//! One process's entries, which refer to each other by ids of its own.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;

use super::failures::Failure;
use super::kernels::{Code, Limits, Loaded};
use super::recorder::Recorder;
use super::tally::{Distinct, Tally};
use super::tries::{self, Standing, Tries};
use crate::data::watched::{self, Count, Entry};
use crate::driver::watch::{COUNTERS, LOST, Report, Spool};
use crate::hardware::Device;

/// Of each kind of id. Past it the oldest are forgotten, and what refers to them counts as lost.
const MOST_IDS: usize = 2 * COUNTERS;
const MOST_REFUSED: usize = 256;
const MOST_GRAPH_NODES: usize = 1 << 23;

/// What a counter counts.
enum Counted {
    Launch(Distinct, Limits),
    Graph(Vec<u64>),
    /// Indices into the tally's failures: a graph may have several bad nodes.
    Failure(Vec<usize>),
    UnlistedTry,
}

#[derive(Default)]
pub(super) struct Process {
    about: watched::Process,
    gpus: HashMap<u32, Arc<Device>>,
    /// A module is read when one of its kernels is first used.
    modules: BTreeMap<u64, (watched::Module, Option<Arc<Code>>)>,
    /// Each with its index in the tally.
    kernels: BTreeMap<u64, (usize, watched::Kernel)>,
    counted: BTreeMap<u64, Counted>,
    graph_nodes: usize,
    /// The modules that did not load, the latest last.
    refused: VecDeque<Arc<Code>>,
    tries: Tries,
    has_launched: bool,
    lost: u64,
}

/// Ids below `lasting` are never forgotten.
fn remember<T>(map: &mut BTreeMap<u64, T>, id: u64, value: T, lasting: u64) {
    if map.len() >= MOST_IDS
        && let Some((&oldest, _)) = map.range(lasting..).next()
    {
        map.remove(&oldest);
    }
    map.insert(id, value);
}

impl Process {
    pub fn name(&self) -> String {
        self.about.name()
    }

    pub fn take(&mut self, report: Report<'_>, spool: &Spool, tally: &mut Tally, recorder: &mut Recorder) {
        let mut entry = match report {
            Report::Timed(line) => return recorder.line(&self.about, line),
            Report::Entry(entry) => entry,
        };
        match &mut entry {
            Entry::Process(about) => return self.about = watched::Process { number: spool.number, ..about.clone() },
            Entry::Module(module) => return remember(&mut self.modules, module.id, (module.clone(), None), 0),
            Entry::Trouble(trouble) => tally.warn(self.about.warning_of(trouble)),
            Entry::Gpu(gpu) => match gpu.description(self.about.cuda).device() {
                Ok(device) => drop(self.gpus.insert(gpu.device, Arc::new(device))),
                Err(wrong) => tally.warn(format!("launches on GPU {} are not judged: {}", gpu.device, wrong.error)),
            },
            Entry::Kernel(kernel) => self.kernel(kernel, spool, tally),
            Entry::Launch(launch) => self.launch(launch, tally),
            Entry::Graph(graph) if self.graph_nodes < MOST_GRAPH_NODES => {
                self.graph_nodes += graph.launches.len();
                self.counter(graph.id, Counted::Graph(graph.launches.clone()));
            }
            Entry::Failure(failure) => {
                let counted = self.failure(failure, spool, tally);
                self.counter(failure.id, counted);
                (failure.frames, failure.python) = (Vec::new(), None);
            }
            Entry::WentOn(_) => self.tries.went_on(),
            Entry::NextLaunch(next) => {
                if let Some(Counted::Launch(distinct, _)) = self.counted.get(&next.launch) {
                    self.tries.launched_after(next.failure, distinct, tally);
                }
            }
            Entry::Count(count) => self.count(count, tally),
            _ => {}
        }
        recorder.entry(&self.about, &entry);
    }

    pub fn end(&mut self, counts: Vec<Count>, spool: &Spool, tally: &mut Tally, recorder: &mut Recorder) {
        for count in counts {
            self.take(Report::Entry(Entry::Count(count)), spool, tally, recorder);
        }
        std::mem::take(&mut self.tries).end(self.has_launched, tally);
        if self.about.pid != 0 && !spool.has_ended() {
            tally.left_running += 1;
        }
        self.about.closing_warnings(self.lost).for_each(|warning| tally.warn(warning));
    }

    fn counter(&mut self, id: u64, counted: Counted) {
        remember(&mut self.counted, id, counted, COUNTERS as u64);
    }

    /// A library is loaded without a context, and so without a GPU.
    fn gpu(&self, device: Option<u32>) -> Option<Arc<Device>> {
        self.gpus.get(&device.or_else(|| self.gpus.keys().min().copied())?).cloned()
    }

    fn code(&mut self, id: u64, spool: &Spool, tally: &Tally) -> Option<Arc<Code>> {
        let (module, code) = self.modules.get_mut(&id)?;
        let read = || {
            let used = self.gpus.values().map(|gpu| Device::clone(gpu));
            Arc::new(Code::read(module, spool, &used.chain(tally.other_gpus.iter().cloned()).collect::<Vec<_>>()))
        };
        Some(Arc::clone(code.get_or_insert_with(read)))
    }

    /// Adds to the entry what only the code tells.
    fn kernel(&mut self, entry: &mut watched::Kernel, spool: &Spool, tally: &mut Tally) {
        let (gpu, code) = (self.gpu(entry.device), entry.module.take().and_then(|id| self.code(id, spool, tally)));
        let code = code.or_else(|| self.refused_code(entry));
        let watched::Kernel { regs, static_smem, stack, max_threads, .. } = *entry;
        let symbol = entry.symbol.clone();
        let fixed = watched::Kernel { symbol, regs, static_smem, stack, max_threads, ..watched::Kernel::default() };
        let key = (fixed, gpu.as_ref().map(|gpu| gpu.name.clone()), code.as_ref().and_then(|code| code.name.clone()));
        let Some(index) = tally.kernel(key, || Loaded::new(entry, gpu, code.as_deref())) else { return };
        let resources = &tally.kernels[index].compiled.resources;
        (entry.barriers, entry.launch_bounds) = (resources.barriers, resources.launch_bounds);
        remember(&mut self.kernels, entry.id, (index, entry.clone()), 0);
    }

    /// CUDA 12's runtime gives up at the module, so nothing ties its kernels to it but their names.
    fn refused_code(&self, entry: &watched::Kernel) -> Option<Arc<Code>> {
        let has_it = |code: &&Arc<Code>| entry.symbol.as_ref().is_none_or(|symbol| code.has_kernel(symbol));
        self.refused.iter().rev().filter(|_| entry.regs.is_none()).find(has_it).cloned()
    }

    fn launch(&mut self, entry: &watched::Launch, tally: &mut Tally) {
        let Some(&(kernel, ref attributes)) = self.kernels.get(&entry.kernel) else { return };
        let distinct = Distinct { kernel, launch: tally.kernels[kernel].launch(attributes, entry) };
        let limits = Limits::of(attributes, entry);
        tally.note(distinct, limits.smem);
        self.counter(entry.id, Counted::Launch(distinct, limits));
    }

    fn count(&mut self, &Count { id, times }: &Count, tally: &mut Tally) {
        let counted = self.counted.get(&id).filter(|_| id != LOST as u64);
        self.has_launched |= matches!(counted, Some(Counted::Launch(..) | Counted::Graph(_)));
        self.tries.count(id, times);
        match counted {
            Some(Counted::Launch(distinct, _)) => tally.count(distinct, times),
            Some(Counted::Graph(launches)) => {
                for launch in launches {
                    match self.counted.get(launch) {
                        Some(Counted::Launch(distinct, _)) => tally.count(distinct, times),
                        _ => self.lost += times,
                    }
                }
            }
            Some(Counted::Failure(indices)) if indices.is_empty() => tally.unlisted_failures += times,
            Some(Counted::Failure(indices)) => indices.iter().for_each(|&index| tally.failures[index].count += times),
            Some(Counted::UnlistedTry) => tally.unlisted_tries += times,
            None => self.lost += times,
        }
    }

    fn failure(&mut self, entry: &watched::Failure, spool: &Spool, tally: &mut Tally) -> Counted {
        let mut indices = Vec::new();
        let only_prepares = entry.launch.or(entry.graph).is_none();
        if !tally.has_room(only_prepares) {
            if let Some(Counted::Launch(distinct, _)) = entry.launch.and_then(|id| self.counted.get(&id)) {
                tally.mark_failed(distinct);
            }
            return if only_prepares { Counted::UnlistedTry } else { Counted::Failure(indices) };
        }
        for (mut failure, distinct) in self.explained(entry, spool, tally) {
            distinct.iter().for_each(|distinct| tally.mark_failed(distinct));
            failure.callers = tally.callers.of(entry, failure.symbol.as_deref());
            (failure.program, failure.pid) = (self.about.program.clone(), self.about.pid);
            failure.standing = tries::standing(&failure);
            if failure.standing != Standing::Try {
                self.tries.launch_failed(&failure, tally);
            }
            let standing = failure.standing;
            let Some(index) = tally.fail(failure) else { continue };
            self.tries.add(entry.id, index, standing, distinct);
            indices.push(index);
        }
        indices.dedup();
        Counted::Failure(indices)
    }

    /// Each failure, with the launch that it is about.
    fn explained(
        &mut self,
        entry: &watched::Failure,
        spool: &Spool,
        tally: &Tally,
    ) -> Vec<(Failure, Option<Distinct>)> {
        if let Some(id) = entry.module {
            let gpu = self.gpu(self.modules.get(&id).and_then(|(module, _)| module.device));
            let code = self.code(id, spool, tally).unwrap_or_default();
            if self.refused.len() == MOST_REFUSED {
                self.refused.pop_front();
            }
            self.refused.push_back(Arc::clone(&code));
            return vec![(Failure::of_module(entry, &code, gpu.as_deref()), None)];
        }
        if let Some(&(kernel, _)) = entry.kernel.and_then(|id| self.kernels.get(&id)) {
            return vec![(Failure::of_kernel(entry, &tally.kernels[kernel]), None)];
        }
        let of_launch = |id: &u64| {
            let &Counted::Launch(distinct, limits) = self.counted.get(id)? else { return None };
            let kernel = &tally.kernels[distinct.kernel];
            Some((Failure::of_launch(entry, kernel, &distinct.launch, limits, self.about.cuda), Some(distinct)))
        };
        let mut failures = Vec::from_iter(entry.launch.as_ref().and_then(of_launch));
        if let Some(Counted::Graph(launches)) = entry.graph.and_then(|id| self.counted.get(&id)) {
            let nodes = crate::words::distinct(launches).into_iter().filter_map(of_launch);
            failures.extend(nodes.filter(|(failure, _)| failure.blames_its_launch));
        }
        if failures.is_empty() {
            failures.push((Failure::of_nothing_known(entry), None));
        }
        failures
    }
}
