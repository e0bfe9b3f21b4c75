//! The changes that a program's waits suggest. Only trying them shows whether they help.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use index_vec::IndexVec;

use super::trial::WORTHWHILE;
use crate::advice::{Edit, KernelEdit, ProgramEdit};
use crate::hardware::time::Nanos;
use crate::hardware::{SmemSplit, WARP};
use crate::model::{CachePreference, Resource};
use crate::program::order::StreamKind;
use crate::program::{OpId, Program, Reason, Submission, Work};
use crate::sim::{Cause, Ledger, Run};
use crate::units::Dim3;

/// The longest waits, whose causes are tried.
const SUSPECTS: usize = 6;

pub(super) struct Idea {
    pub edit: Edit,
    /// The kernel that it should bring forward, where that alone is worth knowing of.
    pub meant_for: Option<OpId>,
}

/// For the longest waits first.
pub(super) fn ideas(program: &Program, run: &Run, ledgers: &IndexVec<OpId, Ledger>) -> Vec<Idea> {
    let mut ideas: Vec<Idea> = Vec::new();
    let mut add = |edit: Edit, waiter: Option<OpId>| {
        let hurries_one = matches!(kind_of(&edit), FixKind::Priority | FixKind::Carveout);
        if ideas.iter().all(|idea| idea.edit != edit) {
            ideas.push(Idea { edit, meant_for: waiter.filter(|_| hurries_one) });
        }
    };
    if program.ops.iter().any(|op| matches!(op.work, Work::Copy(transfer) if transfer.is_pageable)) {
        add(Edit::Program(ProgramEdit::Pinned { entry: None }), None);
    }
    if program.takes_turns() {
        add(Edit::Program(ProgramEdit::Mps), None);
    }
    for (waiter, cause) in longest_waits(program, run, ledgers).into_iter().take(SUSPECTS) {
        let remedies = Suspect { program, run, waiter, cause }.remedies();
        remedies.into_iter().for_each(|edit| add(edit, Some(waiter)));
    }
    ideas
}

/// The `kind` of a fix.
pub(super) fn kind_of(edit: &Edit) -> FixKind {
    match edit {
        Edit::Kernel { change: KernelEdit::Grid(_), .. } => FixKind::Grid,
        Edit::Kernel { change: KernelEdit::Block(_), .. } => FixKind::Block,
        Edit::Kernel { .. } => FixKind::Carveout,
        Edit::Device(_) | Edit::Profile(_) => FixKind::Gpu,
        Edit::Time { .. } => FixKind::Grid,
        Edit::Program(edit) => match edit {
            ProgramEdit::Connections(_) => FixKind::Connections,
            ProgramEdit::BreadthFirst | ProgramEdit::DepthFirst | ProgramEdit::LaunchBefore { .. } => FixKind::Order,
            ProgramEdit::Priority { .. } => FixKind::Priority,
            ProgramEdit::NonBlocking => FixKind::NonBlocking,
            ProgramEdit::Pinned { .. } => FixKind::Pinned,
            ProgramEdit::NoWait { .. } => FixKind::NoWait,
            ProgramEdit::EagerLoading => FixKind::EagerLoading,
            ProgramEdit::Mps => FixKind::Mps,
            ProgramEdit::Split(_) => FixKind::Split,
        },
    }
}

/// What a fix of a workload changes. `Combined` stands for several changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "each name says it all")]
#[non_exhaustive]
pub enum FixKind {
    Grid,
    Block,
    Carveout,
    Gpu,
    Connections,
    Order,
    Priority,
    NonBlocking,
    Pinned,
    NoWait,
    EagerLoading,
    Mps,
    Split,
    Combined,
}

/// The waits of one entry's repeats add up, and the first of them stands for all.
fn longest_waits(program: &Program, run: &Run, ledgers: &IndexVec<OpId, Ledger>) -> Vec<(OpId, Cause)> {
    let mut totals: BTreeMap<_, (Nanos, OpId, Cause)> = BTreeMap::new();
    for (op, ledger) in ledgers.iter_enumerated() {
        for (cause, time) in ledger.entries().filter(|(cause, _)| !cause.reason.is_asked_for()) {
            let has_one_remedy = matches!(cause.reason, Reason::Queue | Reason::DefaultStream | Reason::Host);
            let entries = (program.ops[op].entry, cause.op.map(|other| program.ops[other].entry));
            let key = (cause.reason, Some(entries).filter(|_| !has_one_remedy));
            let (total, ..) = totals.entry(key).or_insert((0, op, cause));
            *total = total.saturating_add(time.end - time.start);
        }
    }
    let mut longest: Vec<_> = totals.into_values().filter(|&(total, ..)| total >= run.makespan / WORTHWHILE).collect();
    longest.sort_by_key(|&(total, ..)| Reverse(total));
    longest.into_iter().map(|(_, op, cause)| (op, cause)).collect()
}

/// One wait.
struct Suspect<'a> {
    program: &'a Program,
    run: &'a Run,
    waiter: OpId,
    cause: Cause,
}

impl Suspect<'_> {
    fn remedies(&self) -> Vec<Edit> {
        use ProgramEdit::*;
        let of_program = |edits: &[ProgramEdit]| edits.iter().cloned().map(Edit::Program).collect();
        match (self.cause.reason, self.cause.op) {
            (Reason::Queue, _) => self.for_shared_queue(),
            (Reason::DefaultStream, _) => of_program(&[NonBlocking]),
            (Reason::ModuleLoad, _) => of_program(&[EagerLoading]),
            (Reason::Process, _) => Vec::new(),
            (Reason::GraphRelay, _) => self.for_relay(),
            (Reason::CopyEngine, Some(other)) => {
                of_program(&[BreadthFirst, DepthFirst, launch_before(self.waiter, other)])
            }
            (Reason::Host, Some(call)) => match self.program.ops[call].work {
                Work::HostWait(_) => of_program(&[NoWait { entry: Some(self.program.ops[call].entry) }]),
                Work::Kernel(_) => of_program(&[EagerLoading]),
                Work::Copy(_) => of_program(&[BreadthFirst]),
            },
            _ if self.program.ops[self.waiter].grid().is_none() => Vec::new(),
            (_, Some(other)) if self.program.ops[other].grid().is_none() => Vec::new(),
            (Reason::SmemConfig, Some(setter)) => self.for_configuration(setter),
            (Reason::Resource | Reason::Partition, Some(other)) if other == self.waiter => self.for_own_waves(),
            (Reason::Resource | Reason::KernelAhead | Reason::ClusterPlace, Some(other)) => self.for_room(other),
            _ => Vec::new(),
        }
    }

    /// The order of capture decides which grids stand before a relay, and with its node's priority it passes them.
    fn for_relay(&self) -> Vec<Edit> {
        let urgent = self.cause.op.and_then(|node| self.more_urgent(node, self.program.ops[node].priority));
        [ProgramEdit::BreadthFirst, ProgramEdit::DepthFirst].map(Edit::Program).into_iter().chain(urgent).collect()
    }

    /// A priority for the stream of `op` that is more urgent than `other`, where it can have one.
    fn more_urgent(&self, op: OpId, other: i32) -> Option<Edit> {
        let (facts, priority) = (&self.program.ops[op], self.program.granted(other.saturating_sub(1)));
        let has_own_priority = self.program.streams[facts.stream].kind != StreamKind::LegacyDefault
            && !matches!(facts.submission, Submission::Parent { .. });
        let edit = Edit::Program(ProgramEdit::Priority { launch: op.index(), priority });
        (priority < facts.priority && has_own_priority).then_some(edit)
    }

    fn for_shared_queue(&self) -> Vec<Edit> {
        let program = self.program;
        let has_copies = program.ops.iter().any(|op| matches!(op.work, Work::Copy(_)));
        // Copies have fewer queues than kernels until the connections are set to more than their default.
        let wanted = (program.streams.len() as u32).max(if has_copies { program.connections + 1 } else { 1 });
        let queues = wanted.next_power_of_two().min(program.device.arch.max_queues);
        let more = (queues > program.connections).then_some(ProgramEdit::Connections(queues));
        let orders = [Some(ProgramEdit::BreadthFirst), has_copies.then_some(ProgramEdit::DepthFirst)];
        more.into_iter().chain(orders.into_iter().flatten()).map(Edit::Program).collect()
    }

    fn for_configuration(&self, setter: OpId) -> Vec<Edit> {
        let program = self.program;
        let (ours, theirs) = (self.run.ops[self.waiter].needs.config, self.run.ops[setter].needs.config);
        let (hinted, least) = match self.cause.config.filter(|&config| config > ours.most) {
            Some(config) => (self.waiter, config),
            None => (setter, ours.least.max(theirs.wanted + 1)),
        };
        let mildest = hints_from(program, least).next().map(|percent| carveout(program, Some(hinted), percent));
        let others = [
            carveout(program, Some(setter), 100),
            carveout(program, None, 100),
            Edit::Program(launch_before(self.waiter, setter)),
        ];
        mildest.into_iter().chain(others).collect()
    }

    fn for_own_waves(&self) -> Vec<Edit> {
        let (grid, arch) = (self.program.grid(self.waiter), &self.program.device.arch);
        let wave = self.wave_of(self.waiter);
        let whole_waves = grid.blocks() / wave * wave;
        let mut edits = Vec::from_iter(fewer_blocks(self.program, self.waiter, whole_waves));
        if self.cause.resource == Some(Resource::Blocks) {
            let threads = arch.max_warps_per_sm.div_ceil(arch.max_blocks_per_sm) * WARP;
            edits.extend(resized(self.program, self.waiter, threads));
        }
        edits
    }

    fn for_room(&self, other: OpId) -> Vec<Edit> {
        let program = self.program;
        let mut edits = Vec::from_iter(self.more_urgent(self.waiter, program.ops[other].priority));
        edits.push(Edit::Program(launch_before(self.waiter, other)));
        edits.extend(self.leaving_room(other));
        let stuck = if self.cause.reason == Reason::KernelAhead { other } else { self.waiter };
        edits.extend(resized(program, stuck, program.grid(stuck).threads() / 2));
        edits
    }

    /// A grid for `other` that is resident all at once, and leaves the waiter the share of the GPU that it needs.
    fn leaving_room(&self, other: OpId) -> Option<Edit> {
        let needed = (self.program.grid(self.waiter).blocks() as f64 / self.wave_of(self.waiter) as f64).min(0.5);
        let size = u64::from(self.program.grid(other).cluster_size());
        let blocks = (self.wave_of(other) as f64 * (1.0 - needed)) as u64 / size * size;
        fewer_blocks(self.program, other, blocks)
    }

    fn wave_of(&self, op: OpId) -> u64 {
        let size = self.program.grid(op).cluster_size();
        self.program.layout.capacity_of(self.program.sms_of(op), size, self.run.ops[op].needs.per_sm)
    }
}

pub(crate) fn launch_before(moved: OpId, before: OpId) -> ProgramEdit {
    ProgramEdit::LaunchBefore { launch: moved.index(), before: before.index() }
}

pub(crate) fn of_kernel(program: &Program, op: OpId, change: KernelEdit) -> Edit {
    Edit::Kernel { entry: Some(program.ops[op].entry), change }
}

/// A hint for one kernel or for all, or what stands for it on GPUs that have a cache preference.
pub(crate) fn carveout(program: &Program, op: Option<OpId>, percent: u32) -> Edit {
    match program.device.arch.smem_split {
        SmemSplit::Preference => KernelEdit::CachePreference(CachePreference::Shared).into(),
        _ => Edit::Kernel { entry: op.map(|op| program.ops[op].entry), change: KernelEdit::Carveout(percent) },
    }
}

/// The hints that ask for each configuration from `least` bytes up.
pub(crate) fn hints_from(program: &Program, least: u32) -> impl Iterator<Item = u32> {
    let arch = &program.device.arch;
    arch.smem_configs.iter().filter(move |&&bytes| bytes >= least).map(|bytes| bytes * 100 / arch.smem_per_sm)
}

/// The same work in `blocks`, where they are fewer than it has.
pub(crate) fn fewer_blocks(program: &Program, op: OpId, blocks: u64) -> Option<Edit> {
    let blocks =
        u32::try_from(blocks).ok().filter(|&blocks| blocks > 0 && u64::from(blocks) < program.grid(op).blocks())?;
    Some(of_kernel(program, op, KernelEdit::Grid(blocks.into())))
}

/// Another block size that makes exactly the same threads, for a kernel whose blocks have no shape, shared memory or
/// partners to keep.
pub(crate) fn resized(program: &Program, op: OpId, threads: u32) -> Option<Edit> {
    let grid = program.grid(op);
    let is_flat = |dims: Option<Dim3>| dims.is_none_or(|dims| dims.volume() == u64::from(dims.x));
    let works_together = grid.cluster_size() > 1 || grid.launch.cooperative || grid.launch.smem_of(&grid.kernel) > 0;
    let is_tied = works_together || grid.kernel.barriers > Some(0) || grid.kernel.required_block.is_some();
    let is_free = is_flat(grid.launch.block) && is_flat(grid.launch.grid) && !is_tied;
    let is_whole_warps = threads >= WARP && threads.is_multiple_of(WARP);
    let is_exact = (u128::from(grid.blocks()) * u128::from(grid.threads())).is_multiple_of(threads.into());
    (is_free && is_whole_warps && is_exact).then(|| of_kernel(program, op, KernelEdit::Block(threads.into())))
}
