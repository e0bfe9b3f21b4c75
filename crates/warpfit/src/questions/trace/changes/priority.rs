//! One stream is more urgent than all others.

use std::collections::BTreeMap;

use super::{Advisor, Edited, Kind, Lever, Subject, Suggestion, with};
use crate::error::Result;
use crate::program::Reason;
use crate::timeline::waits::WaitReason;
use crate::timeline::{Node, Ns, Scenario, StreamChange};
use crate::words::code;

pub(super) const KIND: Kind = Kind {
    form: "priority=STREAM",
    parse: |stream| with(stream.parse().ok()?, edit),
    advisor: Some(Advisor {
        lever: Lever::Priority,
        names: ["priority", "a higher stream priority"],
        suggest: |subject| Vec::from_iter(suggest(subject)),
    }),
};

/// The wait that a higher priority ends.
const OVERTAKABLE: WaitReason = WaitReason::Known(Reason::KernelAhead);
const CODE: [&str; 2] =
    ["stream = torch.cuda.Stream(priority=-1)", "cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, -1);"];

fn edit(subject: &Subject<'_>, stream: u64) -> Result<Edited> {
    subject.require_stream(stream)?;
    let others = subject.timeline.nodes.iter().filter(|node| node.operation.stream != Some(stream));
    let most_urgent = others.map(|node| subject.replayed.priorities.of_work(node.operation)).min();
    let priority = most_urgent.unwrap_or(0).saturating_sub(1);
    let held = subject.held_up_by(OVERTAKABLE).filter(|(_, node)| node.operation.stream == Some(stream));
    let (streams, unhindered) = (Some(StreamChange::Priority { stream, priority }), held.map(|(id, _)| id).collect());
    let scenario = Scenario { streams, unhindered, ..subject.timeline.unchanged() };
    Ok(Edited::new(scenario, format!("Stream {stream} gets priority {priority}.")))
}

/// For the stream that waited longest behind others, unless it is the most urgent already.
fn suggest(subject: &Subject<'_>) -> Option<Suggestion> {
    let mut by_stream: BTreeMap<u64, Vec<&Node<'_>>> = BTreeMap::new();
    for (_, node) in subject.held_up_by(OVERTAKABLE) {
        by_stream.entry(node.operation.stream?).or_default().push(node);
    }
    let waited = |node: &Node<'_>| node.wait_for_room(&subject.timeline.nodes);
    let (stream, held) = by_stream.into_iter().max_by_key(|(_, held)| held.iter().map(|it| waited(it)).sum::<Ns>())?;
    let longest = held.into_iter().max_by_key(|node| waited(node))?;
    let priority = |node: &Node<'_>| subject.replayed.priorities.of_work(node.operation);
    let mut others = subject.timeline.kernels().filter(|(_, kernel)| kernel.operation.stream != Some(stream));
    others.find(|(_, other)| priority(other) <= priority(longest))?;
    let message =
        format!("in stream {stream}, {} waits behind kernels of other streams", code(&longest.group?.facts.short_name));
    Some(subject.suggest(KIND.change(stream), message, "give that stream a higher priority", CODE))
}
