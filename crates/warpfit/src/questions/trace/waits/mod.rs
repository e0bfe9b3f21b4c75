//! The waits of a whole profile by reason, each with its worst case and what would help there.

mod remedies;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use super::changes::Remedy;
use crate::model::Resource;
use crate::program::Reason;
use crate::sorting::Sorting;
use crate::timeline::waits::{Blame, GpuStates, WaitReason, Waited};
use crate::timeline::{Group, GroupId, Groups, Ns, OperationId, Run, Stretch, Window};
use crate::words::{code, size};

/// Time that one launch waited for one cause.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Wait {
    /// One of the reasons of `simulate`, or `not_explained`.
    #[cfg_attr(test, schemars(with = "String"))]
    pub reason: WaitReason,
    /// How long.
    pub us: f64,
    /// The kernel that it waited for; null also for a copy.
    pub kernel: Option<Arc<str>>,
    /// With `kernel_ahead`: whether that kernel was itself waiting for room.
    pub blocked_head: bool,
    /// With `resource`: what the SMs lacked.
    pub resource: Option<Resource>,
    #[serde(skip)]
    pub(crate) short_name: Option<Arc<str>>,
}

impl Wait {
    pub(super) fn of(Blame { reason, blocked_head, behind, resource }: Blame, time: Ns, groups: &Groups) -> Self {
        let kernel = behind.map(|group| Arc::clone(&groups[group].facts.name));
        let short_name = behind.map(|group| Arc::clone(&groups[group].facts.short_name));
        Self { reason, us: time.us(), kernel, blocked_head, resource, short_name }
    }
}

/// All the waiting for one reason.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Delay {
    /// Its `us` is the sum over all launches; `kernel` and `resource` are those of the worst case.
    #[serde(flatten)]
    pub wait: Wait,
    /// How many launches there were.
    pub launch_count: u64,
    /// The kernel of the worst case: the pair of kernels with the most waiting.
    pub name: Arc<str>,
    /// What is the matter.
    pub message: String,
    /// Changes under which the model starts that kernel sooner.
    pub fixes: Vec<Remedy>,
    /// An index into `profiles`: where that pair's longest wait is.
    pub profile: usize,
    /// That wait and the kernel after it, as `--window` takes them.
    pub window: String,
}

/// The waits of one kernel's launches for one cause.
struct Pair {
    total: Ns,
    longest: Waited,
    /// Where that longest wait is.
    profile: usize,
    stream: Option<u64>,
    window: Window,
}

/// What delays are summed by: the reason, and whether the kernel ahead was itself waiting.
fn kind(blame: Blame) -> (WaitReason, bool) {
    (blame.reason, blame.blocked_head)
}

#[derive(Default)]
pub(super) struct Tally {
    launches: BTreeMap<(WaitReason, bool), u64>,
    pairs: BTreeMap<(Blame, GroupId), Pair>,
}

impl Tally {
    pub fn add(&mut self, run: Run<'_>, profile: usize, kernel: OperationId, waits: &[Waited]) {
        let (operation, Some(group)) = (&run.operations()[kernel], run.group_of[kernel]) else { return };
        let (ran, waited) = (Stretch::of(operation), waits.iter().map(|wait| wait.time).sum());
        let window = Window::around(ran.start - waited - run.origin, ran.end - run.origin);
        for (place, &wait) in waits.iter().enumerate() {
            if waits[..place].iter().all(|earlier| kind(earlier.blame) != kind(wait.blame)) {
                *self.launches.entry(kind(wait.blame)).or_default() += 1;
            }
            let this = |total| Pair { total, longest: wait, profile, stream: operation.stream, window };
            let pair = self.pairs.entry((wait.blame, group)).or_insert_with(|| this(Ns::ZERO));
            if wait.time > pair.longest.time {
                *pair = this(pair.total);
            }
            pair.total += wait.time;
        }
    }

    pub fn delays(&self, groups: &Groups, states: &GpuStates) -> Vec<Delay> {
        let delay = |(&of_kind, &launch_count): (&(WaitReason, bool), &u64)| {
            let pairs = || self.pairs.iter().filter(move |((blame, _), _)| kind(*blame) == of_kind);
            let (&(blame, group), worst) = pairs().max_by_key(|(_, pair)| pair.total)?;
            let message = describe(blame, &groups[group], blame.behind.map(|behind| &groups[behind]));
            Some(Delay {
                wait: Wait::of(blame, pairs().map(|(_, pair)| pair.total).sum(), groups),
                launch_count,
                name: Arc::clone(&groups[group].facts.name),
                message,
                fixes: Vec::from_iter(remedies::find(worst.longest, worst.stream, states, groups)),
                profile: worst.profile,
                window: worst.window.to_string(),
            })
        };
        let mut delays: Vec<Delay> = self.launches.iter().filter_map(delay).collect();
        delays.order_by(|a, b| b.wait.us.total_cmp(&a.wait.us));
        delays
    }
}

/// Its name, with its shape where the other kernel has the same name.
fn called(group: &Group, other: Option<&Group>) -> String {
    let facts = &group.facts;
    match (facts.grid.zip(facts.block), other.is_some_and(|other| other.facts.short_name == facts.short_name)) {
        (Some((grid, block)), true) => {
            let smem = facts.smem.filter(|&bytes| bytes > 0).map(|bytes| format!(", {bytes}")).unwrap_or_default();
            code(format!("{}<<<{}, {}{smem}>>>", facts.short_name, grid.source(), block.source()))
        }
        _ => code(&facts.short_name),
    }
}

fn describe(blame: Blame, waiter: &Group, behind: Option<&Group>) -> String {
    use WaitReason::*;
    let other = behind.map_or_else(|| "other work".into(), |behind| called(behind, Some(waiter)));
    let cause = match blame.reason {
        _ if blame.blocked_head => {
            format!(
                "behind {other}, which was itself waiting for room. The GPU starts the blocks of only one kernel at \
                 a time"
            )
        }
        Known(Reason::KernelAhead) => format!("behind {other}, whose blocks had not all started yet"),
        Known(Reason::Resource) => {
            let resource = blame.resource.map_or_else(|| "room".into(), |resource| resource.to_string());
            format!("for {resource} that {other} was using")
        }
        Known(Reason::SmemConfig) => {
            let config =
                |group: Option<&Group>| group.and_then(|group| group.facts.smem_config).map_or("?".into(), size);
            let (set, own) = (config(behind), config(Some(waiter)));
            format!(
                "for an SM that is set to {own} of shared memory, because {other} was running with each SM set to \
                 {set}. An SM changes that setting only when it is idle"
            )
        }
        Known(Reason::DefaultStream) => {
            format!("for {other}, because the legacy default stream and blocking streams wait for each other")
        }
        Known(Reason::Event) => format!("for {other}, through a CUDA event"),
        Known(Reason::GridLimit) => "because the GPU had reached its limit on concurrent kernels".into(),
        Known(Reason::Queue) => {
            "because all 8 hardware queues were blocked by kernels that were waiting for earlier work in their own \
             streams"
                .into()
        }
        PerhapsEvent => {
            "after a cudaStreamWaitEvent, but the profile does not say for which event. To record events, use \
             enable_cuda_sync_events in PyTorch, or --cuda-event-trace=true in nsys"
                .into()
        }
        PerhapsGraph => "inside a CUDA graph, and the profile does not record the graph's dependencies".into(),
        Known(Reason::ClusterPlace) => {
            format!("for a group of SMs (a GPC) with room for a whole cluster, while {other} was running")
        }
        Known(_) | Unknown => {
            "although the GPU seems to have had room for it. The cause may be a shared hardware queue, another \
             process or the driver"
                .into()
        }
    };
    format!("{} waited {cause}", called(waiter, behind))
}

/// A wait in a few words, with the kernel that was in the way: `kernel ahead: gemm`.
pub(crate) fn label(reason: WaitReason, behind: Option<&str>) -> String {
    let reason = reason.key().replace('_', " ");
    behind.map_or(reason.clone(), |kernel| format!("{reason}: {kernel}"))
}
