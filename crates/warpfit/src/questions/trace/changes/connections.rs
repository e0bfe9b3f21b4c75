//! The streams share another number of hardware queues, as `CUDA_DEVICE_MAX_CONNECTIONS` sets it.

use super::{Advisor, Edited, Kind, Lever, Subject, Suggestion, with};
use crate::error::{Error, Result};
use crate::program::{DEFAULT_CONNECTIONS, Reason};
use crate::timeline::waits::WaitReason;
use crate::timeline::{NodeId, Scenario, StreamChange};
use crate::words::{count, distinct, number};

pub(super) const KIND: Kind = Kind {
    form: "connections=N",
    parse: |queues| with(queues.parse().ok()?, edit),
    advisor: Some(Advisor { lever: Lever::Connections, names: ["queues", "using more hardware queues"], suggest }),
};

/// Waits are explained with the default number of queues, so with another number their reason stays unknown.
fn waiting_for_queues(subject: &Subject<'_>) -> Vec<NodeId> {
    let is_default = subject.timeline.connections() == DEFAULT_CONNECTIONS;
    let reason = if is_default { WaitReason::Known(Reason::Queue) } else { WaitReason::Unknown };
    subject.held_up_by(reason).map(|(id, _)| id).collect()
}

fn edit(subject: &Subject<'_>, queues: u32) -> Result<Edited> {
    let (timeline, device) = (subject.timeline, subject.timeline.run.device);
    if !(1..=device.arch.max_queues).contains(&queues) {
        return Err(Error::input(format!(
            "{} has 1 to {} hardware queues",
            device.short_name(),
            device.arch.max_queues
        )));
    }
    let (streams, unhindered) = (Some(StreamChange::Connections(queues)), waiting_for_queues(subject));
    let note = format!("The profile is assumed to have had {}.", count(timeline.connections(), "hardware queue"));
    Ok(Edited::new(Scenario { streams, unhindered, ..timeline.unchanged() }, note))
}

fn suggest(subject: &Subject<'_>) -> Vec<Suggestion> {
    let timeline = subject.timeline;
    let (queues, most) = (timeline.connections(), timeline.run.device.arch.max_queues);
    let streams = distinct(timeline.kernels().map(|(_, kernel)| kernel.operation.stream)).len();
    if queues >= most || streams <= queues as usize || waiting_for_queues(subject).is_empty() {
        return Vec::new();
    }
    let message = format!("{} streams share {}", number(streams), count(queues, "hardware queue"));
    let setting = format!("CUDA_DEVICE_MAX_CONNECTIONS={most}");
    vec![subject.suggest(
        KIND.change(most),
        message,
        "ask for more hardware queues, or launch the first kernel of every stream before the second of any",
        [&setting; 2].map(String::as_str),
    )]
}
