//! Pinned copies between the host and the GPU run while kernels do.

use super::{Advisor, Edited, Kind, Lever, Subject, Suggestion, plain};
use crate::words::duration;

pub(super) const KIND: Kind = Kind {
    form: "hide-copies",
    parse: |value| plain(value, edit),
    advisor: Some(Advisor {
        lever: Lever::CopyOverlap,
        names: ["copies", "overlapping the copies with kernels"],
        suggest,
    }),
};

fn edit(subject: &Subject<'_>) -> Edited {
    let scenario = subject.timeline.shortened(0.0, |node| node.operation.transfer.is_some_and(|copy| copy.is_pinned()));
    // Copies can hide only behind as much computation as there is.
    Edited {
        bound_us: Some(subject.replayed.step.compute_us),
        ..Edited::at_best(scenario, "copies of pinned memory fully overlap with kernels")
    }
}

fn suggest(subject: &Subject<'_>) -> Vec<Suggestion> {
    let us = subject.replayed.step.copy_us;
    let message = format!("copies run for {} while no kernel runs", duration(us));
    let how = "copy the next batch in a separate stream, while the GPU computes on the current batch";
    Vec::from_iter(subject.is_worthwhile(us).then(|| subject.suggest(KIND.change(""), message, how, ["", ""])))
}
