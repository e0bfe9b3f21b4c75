//! The stretches in which the host launched nothing for a reason: waits, staged copies, allocations and other work.

use index_vec::IndexVec;

use super::run::JITTER;
use super::{NodeId, Ns, PauseId, Stretch, Timeline};
use crate::data::profile::{Call, CallKind, Direction};
use crate::sorting::Sorting;
use crate::words::{code, shorten};

/// A longer name of a call or an operator is shortened in a sentence.
const NAME_COLUMNS: usize = 80;

/// A host that launches nothing for this long is doing something other than preparing the next launch.
pub(super) const LONG_PAUSE: Ns = Ns(1_000_000);
/// A launch call that takes longer, for work that starts a long pause later, found the driver's queue full.
const SLOW_LAUNCH: Ns = Ns(50_000);
/// A host that goes on this soon after the GPU has finished was waiting for the GPU.
const SOON_AFTER: Ns = Ns(300_000);
/// How far back to look for the work that a wait was for.
const MOST_NODES_TRIED: usize = 4096;
/// Work ends nearly in the order of its launches, so only so many of the nodes that have ended are compared.
const MOST_NODES_COMPARED: usize = 64;

#[derive(Clone, Copy)]
pub(crate) struct Pause<'a> {
    pub kind: PauseKind,
    pub lasted: Stretch,
    pub awaited: Awaited,
    pub call: Option<&'a Call>,
    /// The name of the operator or range that the host was in, with `<n>` for numbers that vary.
    pub operator: Option<&'a str>,
    pub exact_operator: Option<&'a str>,
    /// Whether its step launches nothing after it.
    pub ends_step: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PauseKind {
    Wait,
    /// The call that launched a copy of pageable memory, which the driver stages in a buffer of its own.
    Staging(NodeId, Direction),
    /// A launch that found the driver's queue full, and returned when the GPU had made room.
    QueueFull,
    Allocation,
    Loading,
    Profiling,
    /// The host touched managed memory, whose pages came back from the GPU one fault at a time.
    PageFaults,
    /// The host was in no call of CUDA.
    Busy,
}

/// The work on the GPU that a pause lasts until.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Awaited {
    Nothing,
    Node(NodeId),
    /// All that was launched before the pause.
    Everything,
}

impl Pause<'_> {
    /// Whether the host pauses for a result from the GPU, which it could fetch later.
    pub fn waits_for_result(&self) -> bool {
        matches!(self.kind, PauseKind::Wait | PauseKind::Staging(_, Direction::ToHost))
    }

    /// The pageable copy whose call this is.
    pub fn staged(&self) -> Option<NodeId> {
        if let PauseKind::Staging(node, _) = self.kind { Some(node) } else { None }
    }

    /// Whether its name, or that of its very operator, has `part` in it, in any letter case.
    pub fn is_named_like(&self, part: &str) -> bool {
        [&*self.name(), self.exact_operator.unwrap_or_default()]
            .iter()
            .any(|name| name.to_lowercase().contains(&part.to_lowercase()))
    }

    /// As in `cudaStreamSynchronize in aten::item`.
    pub fn name(&self) -> String {
        self.named(str::to_owned)
    }

    /// The same, as it stands in a sentence.
    pub fn in_words(&self) -> String {
        self.named(|name| code(shorten(name, NAME_COLUMNS)))
    }

    fn named(&self, show: fn(&str) -> String) -> String {
        match (self.call, self.operator) {
            (Some(call), Some(operator)) => format!("{} in {}", show(&call.name), show(operator)),
            (Some(call), None) => show(&call.name),
            (None, Some(operator)) => show(operator),
            (None, None) if self.kind == PauseKind::PageFaults => "page faults of the host".into(),
            (None, None) if self.kind == PauseKind::Busy => "other work of the host".into(),
            (None, None) => "a place that the profile does not name".into(),
        }
    }
}

pub(super) fn find<'a>(timeline: &Timeline<'a>) -> IndexVec<PauseId, Pause<'a>> {
    let (nodes, steps) = (&timeline.nodes, &timeline.steps);
    let Some((first, last)) = nodes.first().zip(nodes.last()) else { return IndexVec::new() };
    let start = steps.first().map_or(first.issued, |step| step.marks.start);
    let end = steps.last().map_or(last.issued, |step| step.marks.end);
    let calls = &timeline.run.track.host.calls;
    let calls = &calls[calls.partition_point(|call| Ns(call.start) < start)..];
    let calls = &calls[..calls.partition_point(|call| Ns(call.start) <= end)];
    if calls.is_empty() {
        return IndexVec::new();
    }
    let mut pauses: Vec<Pause<'a>> = calls.iter().filter_map(|call| timeline.pause_in(call)).collect();
    pauses.extend(nodes.indices().filter_map(|node| timeline.pause_in_launch_of(node)));
    // What another thread launches during a call shows that the call did not hold the program up.
    pauses.retain(|pause| timeline.launched_by(pause.lasted.start) == timeline.launched_by(pause.lasted.end - Ns(1)));
    pauses.order_by_key(|pause| pause.lasted.start);
    pauses.dedup_by(|later, earlier| later.lasted.start < earlier.lasted.end);
    pauses.extend(timeline.long_gaps(&pauses));
    pauses.order_by_key(|pause| pause.lasted.start);
    for pause in &mut pauses {
        let begun = &steps[..steps.partition_point(|step| step.marks.start <= pause.lasted.start)];
        let step_end = begun.last().map_or(end, |step| step.marks.end);
        pause.ends_step = timeline.launched_by(pause.lasted.start) == timeline.launched_by(step_end);
    }
    pauses.into()
}

impl<'a> Timeline<'a> {
    /// The number of nodes whose launch had begun at this time.
    pub(super) fn launched_by(&self, time: Ns) -> usize {
        self.nodes.raw.partition_point(|node| node.issued <= time)
    }

    fn pause(&self, call: &'a Call, kind: PauseKind, awaited: Awaited) -> Pause<'a> {
        Pause { call: Some(call), ..self.pause_during(Stretch::of_call(call), call.caller, kind, awaited) }
    }

    fn pause_during(&self, lasted: Stretch, operator: Option<u32>, kind: PauseKind, awaited: Awaited) -> Pause<'a> {
        let (operator, exact_operator) = self.run.operator(operator).map(|it| (&**it.family(), &*it.name)).unzip();
        Pause { kind, lasted, awaited, call: None, operator, exact_operator, ends_step: false }
    }

    fn pause_in(&self, call: &'a Call) -> Option<Pause<'a>> {
        let (kind, awaited) = match call.kind {
            CallKind::DeviceSync => (PauseKind::Wait, Awaited::Everything),
            CallKind::StreamSync | CallKind::EventSync => (PauseKind::Wait, self.awaited_by(call)),
            CallKind::Free => (PauseKind::Allocation, self.awaited_by(call)),
            CallKind::Allocation => (PauseKind::Allocation, Awaited::Nothing),
            CallKind::Loading => (PauseKind::Loading, Awaited::Nothing),
            CallKind::Profiling => (PauseKind::Profiling, Awaited::Nothing),
            _ => return None,
        };
        Some(self.pause(call, kind, awaited))
    }

    fn pause_in_launch_of(&self, node: NodeId) -> Option<Pause<'a>> {
        let operation = self.nodes[node].operation;
        let call = self.run.call(operation).filter(|call| call.kind == CallKind::Launch)?;
        let lasted = Stretch::of_call(call);
        if let Some(copy) = operation.transfer.filter(|copy| copy.pageable) {
            // A small copy fits the driver's buffer, so its call returns before the copy runs.
            let awaited = if operation.start < call.end { Awaited::Node(node) } else { Awaited::Nothing };
            return Some(self.pause(call, PauseKind::Staging(node, copy.direction), awaited));
        }
        let was_held = lasted.length() > SLOW_LAUNCH && Ns(operation.start) - lasted.end > LONG_PAUSE;
        let awaited = was_held.then(|| self.awaited_by(call))?;
        let made_room = matches!(awaited, Awaited::Node(other) if self.nodes[other].ran.end > lasted.start);
        made_room.then(|| self.pause(call, PauseKind::QueueFull, awaited))
    }

    /// Profiles seldom say what a wait was for. It is taken to be the work that ended last before the call returned.
    fn awaited_by(&self, call: &Call) -> Awaited {
        let earlier = (0..self.launched_by(Ns(call.start))).rev().take(MOST_NODES_TRIED).map(NodeId::new);
        let end = |&node: &NodeId| self.nodes[node].ran.end;
        let ended = earlier.filter(|node| end(node) <= Ns(call.end) + JITTER).take(MOST_NODES_COMPARED);
        ended.max_by_key(end).map_or(Awaited::Nothing, Awaited::Node)
    }

    /// JAX records no waits. A gap counts as a wait where the GPU finishes its work just before the host goes on.
    fn is_unrecorded_wait(&self, gap: Stretch) -> bool {
        let earlier = self.nodes.raw[..self.launched_by(gap.start)].iter().rev().take(MOST_NODES_COMPARED);
        earlier.map(|node| node.ran.end).max().is_some_and(|done| (gap.end - SOON_AFTER..=gap.end).contains(&done))
    }

    /// The long stretches between one launch, pause or step's mark and the next.
    fn long_gaps(&self, pauses: &[Pause<'_>]) -> Vec<Pause<'a>> {
        let mut taken = Vec::new();
        for node in &self.nodes {
            let returned = self.run.call(node.operation).map_or(node.issued, |call| Ns(call.end));
            taken.push(Stretch { start: node.issued, end: returned.max(node.issued) });
        }
        taken.extend(pauses.iter().map(|pause| pause.lasted));
        let marks = self.steps.iter().flat_map(|step| [step.marks.start, step.marks.end]);
        taken.extend(marks.map(|mark| Stretch { start: mark, end: mark }));
        taken.order_by_key(|stretch| stretch.start);
        let has_waits = pauses.iter().any(|pause| pause.kind == PauseKind::Wait);
        let (mut gaps, mut free_from) = (Vec::new(), taken[0].start);
        for next in taken {
            let lasted = Stretch { start: free_from + Ns(1), end: next.start };
            if lasted.length() >= LONG_PAUSE {
                let (kind, awaited) = match () {
                    () if self.run.migrating_during(lasted) > lasted.length().times(0.5) => {
                        (PauseKind::PageFaults, Awaited::Nothing)
                    }
                    () if !has_waits && self.is_unrecorded_wait(lasted) => (PauseKind::Wait, Awaited::Everything),
                    () => (PauseKind::Busy, Awaited::Nothing),
                };
                gaps.push(self.pause_during(lasted, self.run.activity_during(lasted), kind, awaited));
            }
            free_from = free_from.max(next.start).max(next.end);
        }
        gaps
    }
}
