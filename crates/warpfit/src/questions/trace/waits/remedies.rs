//! What would let a waiting kernel start sooner: edits, tried on the state in which it waited.

use crate::advice::{Edit, ProgramEdit};
use crate::data::profile::Profiler;
use crate::program::{OpId, Program, Reason, Workload};
use crate::questions::simulate::ideas::{carveout, fewer_blocks};
use crate::questions::simulate::trial;
use crate::questions::trace::changes::{Remedy, connections_edit, priority_edit, remedy};
use crate::timeline::waits::{Contender, GpuStates, WaitReason, Waited, holdups, workload};
use crate::timeline::{Group, Groups};
use crate::wording::program_edits::{describe, non_blocking};
use crate::words::{code, count, distinct};

/// The change that the simulator bears out for this wait of a kernel in `stream`, where there is one.
pub(super) fn find(wait: Waited, stream: Option<u64>, states: &GpuStates, groups: &Groups) -> Option<Remedy> {
    let WaitReason::Known(reason) = wait.blame.reason else { return None };
    if reason == Reason::DefaultStream {
        // This takes the very rule away, so there is nothing to try.
        let (description, code) = non_blocking();
        return Some(remedy(description, code, vec![Edit::Program(ProgramEdit::NonBlocking)]));
    }
    let (state, place) = wait.state?;
    let contenders = states.contenders(state);
    let device = &groups[contenders[place].group].device;
    // Every trial has all the queues that the GPU offers.
    let workload = workload(contenders, groups, Some(device.arch.max_queues));
    let program = Program::lower(&workload, device).ok()?;
    let trial = Trial { contenders, groups, waiter: OpId::new(place), stream: stream?, workload, program };
    match reason {
        Reason::SmemConfig => trial.larger_carveout(),
        Reason::KernelAhead => trial.higher_priority(),
        Reason::Queue => trial.more_queues(),
        Reason::Resource | Reason::ClusterPlace => {
            trial.smaller_grid(contenders.iter().position(|contender| Some(contender.group) == wait.blame.behind)?)
        }
        _ => None,
    }
}

/// Tries edits on one state.
struct Trial<'a> {
    contenders: &'a [Contender],
    groups: &'a Groups,
    waiter: OpId,
    /// The waiter's stream in the profile.
    stream: u64,
    workload: Workload,
    program: Program,
}

impl Trial<'_> {
    fn group(&self, place: usize) -> &Group {
        &self.groups[self.contenders[place].group]
    }

    /// What holds the waiting kernel up after the edits; `Some(None)` where nothing does.
    fn after(&self, edits: &[Edit]) -> Option<Option<Reason>> {
        let edited = trial::edited(&self.workload, &self.program, edits)?;
        Some(holdups(self.contenders, &edited)?[self.waiter.index()].map(|cause| cause.reason))
    }

    fn starts_at_once(&self, edits: &[Edit]) -> bool {
        self.after(edits) == Some(None)
    }

    /// The edits were made to this state's workload, so they are restated for the profile.
    fn remedy(&self, description: String, edits: &[Edit]) -> Remedy {
        let code = describe(&self.program, edits).1.map(|code| distinct(code.lines()).join("\n"));
        let mut fix = remedy(description, code, Vec::new());
        for edit in edits {
            fix.edits.push(match *edit {
                Edit::Kernel { entry, change } => {
                    fix.effect.kernel_indices.extend(entry.map(|entry| self.contenders[entry].group.index()));
                    change.into()
                }
                Edit::Program(ProgramEdit::Connections(queues)) => connections_edit(queues),
                Edit::Program(ProgramEdit::Priority { .. }) => priority_edit(self.stream),
                _ => edit.clone(),
            });
        }
        fix.edits.dedup();
        fix.kernel_indices = distinct(fix.kernel_indices.clone());
        fix
    }

    /// The caller of a library cannot set this for its kernels.
    fn largest_carveouts(&self) -> Vec<Edit> {
        let running = self.program.ops.indices().filter(|op| self.contenders[op.index()].blocks.is_some());
        let running = running.filter(|op| !self.group(op.index()).is_from_library());
        running.map(|op| carveout(&self.program, Some(op), 100)).collect()
    }

    fn larger_carveout(&self) -> Option<Remedy> {
        let edits = Some(self.largest_carveouts()).filter(|edits| !edits.is_empty())?;
        let description = "set the running kernel's shared memory carve-out to 100%, which leaves it less L1 cache \
                           (then the waiting kernel starts at once)";
        self.starts_at_once(&edits).then(|| self.remedy(description.into(), &edits))
    }

    fn more_queues(&self) -> Option<Remedy> {
        let edits = [Edit::Program(ProgramEdit::Connections(self.program.connections))];
        let description = "ask for more hardware queues, or launch the first kernel of every stream before the \
                           second of any (then the waiting kernel starts at once)";
        self.starts_at_once(&edits).then(|| self.remedy(description.into(), &edits))
    }

    fn higher_priority(&self) -> Option<Remedy> {
        let priority = self.contenders.iter().map(|contender| contender.priority).min()?.saturating_sub(1);
        let mut edits = vec![Edit::Program(ProgramEdit::Priority { launch: self.waiter.index(), priority })];
        let outcome = match self.after(&edits)? {
            None => " (then the kernel starts at once)",
            Some(Reason::Resource) => " (then the kernel starts as soon as an SM has room)",
            Some(Reason::SmemConfig) => {
                edits.extend(self.largest_carveouts());
                let outcome = ", and set the running kernel's shared memory carve-out to 100% (then the waiting kernel \
                     starts at once)";
                self.starts_at_once(&edits).then_some(outcome)?
            }
            Some(_) => return None,
        };
        let mut remedy = self.remedy(format!("give the waiting kernel's stream a higher priority{outcome}"), &edits);
        if edits.len() == 1 && self.group(self.waiter.index()).profiler == Profiler::Pytorch {
            remedy.code = Some(format!("stream = torch.cuda.Stream(priority={priority})"));
        }
        Some(remedy)
    }

    /// The running kernel gives up a block on each SM, or failing that a few whole SMs. A library's cannot.
    fn smaller_grid(&self, culprit: usize) -> Option<Remedy> {
        let group = Some(self.group(culprit)).filter(|group| !group.is_from_library())?;
        let blocks = self.contenders[culprit].blocks?;
        let sms = u64::from(group.device.sms?);
        let per_sm = blocks.min(group.wave?).div_ceil(sms);
        let spared = self.group(self.waiter.index()).blocks()?.min(sms / 4);
        let mut grids = (1..per_sm).rev().map(|fewer| fewer * sms).chain([sms - spared]);
        let edit = |grid: u64| fewer_blocks(&self.program, OpId::new(culprit), grid);
        let grid = grids.find(|&grid| edit(grid).is_some_and(|edit| self.starts_at_once(&[edit])))?;
        let (name, blocks) = (code(&group.facts.short_name), count(grid, "block"));
        let description = format!(
            "launch {name} with only {blocks}, each looping over the work (then the waiting kernel starts at once)"
        );
        Some(Remedy { code: None, ..self.remedy(description, &[edit(grid)?]) })
    }
}
