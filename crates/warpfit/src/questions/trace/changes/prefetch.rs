//! Managed memory is prefetched, so that its pages no longer move one page fault at a time.

use super::{Advisor, Edited, Kind, Lever, Subject, Suggestion, plain};
use crate::data::profile::Operation;
use crate::hardware::bandwidth::Bandwidth;
use crate::timeline::{Node, Ns, PauseKind, Stretch};
use crate::words::{code, duration, rounded_size};

pub(super) const KIND: Kind = Kind {
    form: "prefetch",
    parse: |value| plain(value, edit),
    advisor: Some(Advisor { lever: Lever::Prefetch, names: ["page faults", "prefetching"], suggest }),
};

const HOW: &str = "prefetch the managed memory to the GPU before the kernels, and back before the host reads it";
const CUDA: &str = "cudaMemPrefetchAsync(pointer, bytes, cudaMemLocation{cudaMemLocationTypeDevice, device}, 0, stream);\n\
                    // before CUDA 13: cudaMemPrefetchAsync(pointer, bytes, device, stream);";

fn has_migrations(subject: &Subject<'_>) -> bool {
    subject.timeline.run.operations().iter().any(Operation::is_migration)
}

fn bytes_during(subject: &Subject<'_>, stretch: Stretch) -> u64 {
    let migrations = subject.timeline.run.migrations_during(stretch);
    migrations.filter_map(|migration| migration.transfer?.bytes).fold(0, u64::saturating_add)
}

fn edit(subject: &Subject<'_>) -> Edited {
    let timeline = subject.timeline;
    let mut scenario = timeline.without_pauses(|pause| pause.kind == PauseKind::PageFaults);
    let bytes_per_ns = Bandwidth::of(timeline.run.device).pinned;
    let any = has_migrations(subject);
    for (duration, node) in
        scenario.durations.iter_mut().zip(&timeline.nodes).filter(|(_, node)| any && node.group.is_some())
    {
        let in_one_piece = Ns((bytes_during(subject, node.ran) as f64 / bytes_per_ns) as i64);
        *duration = (*duration).min(*duration - timeline.run.migrating_during(node.ran) + in_one_piece);
    }
    Edited::at_best(scenario, "a kernel is assumed to do nothing but wait between its first page fault and its last")
}

fn suggest(subject: &Subject<'_>) -> Vec<Suggestion> {
    if !has_migrations(subject) {
        return Vec::new();
    }
    let timeline = subject.timeline;
    let stalled = |node: &Node<'_>| timeline.run.migrating_during(node.ran);
    let kernels = || timeline.own_nodes().filter(|node| node.group.is_some());
    let on_host = timeline.pauses.iter().filter(|pause| pause.kind == PauseKind::PageFaults).map(|pause| pause.lasted);
    let stretches = Stretch::union(kernels().map(|node| node.ran).chain(on_host));
    let us = stretches.iter().map(|&stretch| timeline.run.migrating_during(stretch)).sum::<Ns>().us();
    let bytes: f64 = stretches.iter().map(|&stretch| bytes_during(subject, stretch) as f64).sum();
    let worst =
        kernels().max_by_key(|node| stalled(node)).filter(|node| stalled(node) > Ns::ZERO).and_then(|node| node.group);
    let place = worst
        .map(|group| format!(", and {} is the kernel that stalls longest", code(&group.facts.short_name)))
        .unwrap_or_default();
    let (bytes, time) = (rounded_size(subject.trials.per_step(bytes) as u64), duration(subject.trials.per_step(us)));
    let message = format!("page faults take {time} to move {bytes} of managed memory{place}");
    vec![subject.suggest(KIND.change(""), message, HOW, [CUDA; 2])]
}
