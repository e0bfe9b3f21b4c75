//! Matrices are padded, so that their GEMMs can load 16 bytes at a time.

use super::{Advisor, Edited, Kind, Lever, Subject, Suggestion, plain};
use crate::timeline::Trait;

pub(super) const KIND: Kind = Kind {
    form: "align",
    parse: |value| plain(value, edit),
    advisor: Some(Advisor { lever: Lever::Alignment, names: ["alignment", "padding the matrices"], suggest }),
};

/// On an H200, a GEMM of 8,192 x 768 x 50,257 became 7 times as fast when it was padded.
const BEST_SPEEDUP: f64 = 8.0;

fn edit(subject: &Subject<'_>) -> Edited {
    let scenario = subject.timeline.shortened(BEST_SPEEDUP.recip(), |node| node.is(Trait::Unaligned));
    Edited::at_best(scenario, &format!("each padded GEMM is {BEST_SPEEDUP} times as fast"))
}

fn suggest(subject: &Subject<'_>) -> Vec<Suggestion> {
    let what = "GEMMs whose matrix sizes are not aligned".into();
    let how = "pad each matrix dimension to a multiple of 8, or better, to a multiple of 64";
    subject.about_kernels(|node| node.is(Trait::Unaligned), subject.suggest(KIND.change(""), what, how, ["", ""]))
}
