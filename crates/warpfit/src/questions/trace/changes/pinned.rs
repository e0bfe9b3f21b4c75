//! Copies of pageable memory use pinned memory.

use super::{Advisor, Edited, Kind, Lever, Subject, Suggestion, plain};
use crate::data::profile::{Operation, Transfer};
use crate::hardware::bandwidth::Bandwidth;
use crate::hardware::delays::Delays;
use crate::timeline::{Node, Ns, Pause};

pub(super) const KIND: Kind = Kind {
    form: "pinned",
    parse: |value| plain(value, edit),
    advisor: Some(Advisor { lever: Lever::Pinned, names: ["pageable copy", "pinned memory"], suggest }),
};

/// A pinned copy of this many bytes shows the speed of the link between the host and the GPU.
const LARGE_COPY: u64 = 1 << 20;
const PYTORCH: &str = "DataLoader(data, pin_memory=True)  # or, once, tensor.pin_memory()";

fn is_pageable(node: &Node<'_>) -> bool {
    node.operation.transfer.is_some_and(|copy| copy.pageable)
}

/// A pinned copy to the GPU no longer holds the host. The host still waits for a copy from the GPU.
fn goes(pause: &Pause<'_>) -> bool {
    pause.staged().is_some() && !pause.waits_for_result()
}

/// In bytes per nanosecond, which is the same figure as GB/s.
fn link_speed(operation: &Operation) -> Option<f64> {
    let bytes = operation.transfer.filter(Transfer::is_pinned)?.bytes.filter(|&bytes| bytes >= LARGE_COPY)?;
    Some(bytes as f64 / operation.duration.filter(|&duration| duration > 0)? as f64)
}

fn edit(subject: &Subject<'_>) -> Edited {
    let (timeline, device) = (subject.timeline, subject.timeline.run.device);
    let mut scenario = timeline.without_pauses(goes);
    if !timeline.nodes.iter().any(is_pageable) {
        return Edited::new(scenario, "No copy in this profile uses pageable memory.");
    }
    let (speed, source) = match timeline.run.operations().iter().filter_map(link_speed).reduce(f64::max) {
        Some(measured) => (measured, "as this profile's pinned copies do"),
        None => (Bandwidth::of(device).pinned, "as is usual for this GPU generation"),
    };
    let shortest = Ns::from(Delays::of(&device.arch).profiled.shortest);
    for (duration, node) in scenario.durations.iter_mut().zip(&timeline.nodes) {
        if let Some(Transfer { pageable: true, bytes: Some(bytes), .. }) = node.operation.transfer {
            *duration = (*duration).min(shortest + Ns((bytes as f64 / speed) as i64));
        }
    }
    Edited::new(scenario, format!("Pinned copies are assumed to run at {speed:.0} GB/s, {source}."))
}

fn suggest(subject: &Subject<'_>) -> Vec<Suggestion> {
    let timeline = subject.timeline;
    let copies = || timeline.own_nodes().filter(|node| is_pageable(node));
    let Some(longest) = copies().max_by_key(|node| node.ran.length()) else { return Vec::new() };
    let copying: Ns = copies().map(|node| node.ran.length()).sum();
    let held: Ns = timeline.pauses.iter().filter(|pause| goes(pause)).map(|pause| pause.lasted.length()).sum();
    let share = subject.share_of_step(subject.trials.per_step(copying.max(held).us()));
    let call = timeline.pauses.iter().find(|it| it.staged().is_some_and(|copy| timeline.nodes[copy].id == longest.id));
    let place =
        call.map(|pause| format!(", and the longest copy blocks the host at {}", pause.in_words())).unwrap_or_default();
    let message = format!("copies of pageable memory take {share} of the time{place}");
    let how = "allocate the host buffers of these copies as pinned memory";
    vec![subject.suggest(KIND.change(""), message, how, [PYTORCH, "cudaMallocHost(&pointer, bytes);"]).at(longest.ran)]
}
