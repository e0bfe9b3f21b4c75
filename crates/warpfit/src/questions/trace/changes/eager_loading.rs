//! Kernels are loaded before the step, and not at their first launch.

use super::advice::Place;
use super::{Advisor, Edited, Kind, Lever, Subject, Suggestion, plain};
use crate::timeline::PauseKind;
use crate::words::duration;

pub(super) const KIND: Kind = Kind {
    form: "eager-loading",
    parse: |value| plain(value, edit),
    advisor: Some(Advisor {
        lever: Lever::LazyLoading,
        names: ["lazy loading", "loading the kernels in advance"],
        suggest,
    }),
};

fn edit(subject: &Subject<'_>) -> Edited {
    let scenario = subject.timeline.without_pauses(|pause| pause.kind == PauseKind::Loading);
    Edited::new(scenario, "Every kernel is assumed to be loaded before the step.")
}

fn suggest(subject: &Subject<'_>) -> Vec<Suggestion> {
    let suggestion = |Place { longest, us, .. }| {
        let message = format!("loading each kernel at its first launch blocks the host for {} in total", duration(us));
        let how =
            "each kernel is loaded only once, so profile after a warm-up, or load all kernels when the program starts";
        subject.suggest(KIND.change(""), message, how, ["CUDA_MODULE_LOADING=EAGER"; 2]).at(longest.lasted)
    };
    subject.places(|pause| (pause.kind == PauseKind::Loading).then(String::new)).into_iter().map(suggestion).collect()
}
