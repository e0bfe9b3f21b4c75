//! The program keeps its memory, instead of allocating and freeing it within a step.

use super::advice::Place;
use super::{Advisor, Edited, Kind, Lever, Subject, Suggestion, plain};
use crate::timeline::PauseKind;
use crate::words::duration;

pub(super) const KIND: Kind = Kind {
    form: "no-allocation",
    parse: |value| plain(value, edit),
    advisor: Some(Advisor { lever: Lever::Allocation, names: ["allocation", "allocating before the step"], suggest }),
};

const HOW: &str = "profile after a warm-up, because the first step also initializes CUDA's libraries. If later \
                   steps allocate too, keep the memory and reuse it";
const PYTORCH: &str = "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True  # and no empty_cache()";

fn edit(subject: &Subject<'_>) -> Edited {
    let scenario = subject.timeline.without_pauses(|pause| pause.kind == PauseKind::Allocation);
    Edited::new(scenario, "The calls that allocate or free memory take no time.")
}

fn suggest(subject: &Subject<'_>) -> Vec<Suggestion> {
    let suggestion = |Place { longest, us, .. }| {
        let (time, call) = (duration(us), longest.in_words());
        let message =
            format!("allocating and freeing memory blocks the host for {time}, and the longest call is {call}");
        subject
            .suggest(KIND.change(""), message, HOW, [PYTORCH, "cudaMallocAsync(&pointer, bytes, stream);"])
            .at(longest.lasted)
    };
    subject
        .places(|pause| (pause.kind == PauseKind::Allocation).then(String::new))
        .into_iter()
        .map(suggestion)
        .collect()
}
