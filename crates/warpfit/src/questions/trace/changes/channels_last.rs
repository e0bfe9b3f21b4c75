//! Tensors stay in the layout that convolutions want, so cuDNN does not transpose them.

use super::{Advisor, Edited, Kind, Lever, Subject, Suggestion, plain};
use crate::timeline::Trait;

pub(super) const KIND: Kind = Kind {
    form: "channels-last",
    parse: |value| plain(value, edit),
    advisor: Some(Advisor { lever: Lever::Layout, names: ["layout", "using the channels-last layout"], suggest }),
};

fn edit(subject: &Subject<'_>) -> Edited {
    Edited::at_best(subject.timeline.shortened(0.0, |node| node.is(Trait::ChangesLayout)), "every transpose is gone")
}

fn suggest(subject: &Subject<'_>) -> Vec<Suggestion> {
    let (what, how) = (
        "cuDNN's conversions between NCHW and NHWC",
        "keep the tensors in NHWC (channels last), which the convolutions use",
    );
    let code = ["model = model.to(memory_format=torch.channels_last)  # and the input likewise", ""];
    subject
        .about_kernels(|node| node.is(Trait::ChangesLayout), subject.suggest(KIND.change(""), what.into(), how, code))
}
