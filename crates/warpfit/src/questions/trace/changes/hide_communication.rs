//! Collectives run while other kernels compute.

use super::{Advisor, Edited, Kind, Lever, Remedy, Subject, Suggestion, plain};
use crate::timeline::{Scenario, Time, Trait};
use crate::words::{duration, percent};

pub(super) const KIND: Kind = Kind {
    form: "hide-communication",
    parse: |value| plain(value, edit),
    advisor: Some(Advisor {
        lever: Lever::Communication,
        names: ["communication", "overlapping communication with computation"],
        suggest,
    }),
};

const CODE: [&str; 2] = ["work = dist.all_reduce(tensor, async_op=True)  # later: work.wait()", ""];

fn edit(subject: &Subject<'_>) -> Edited {
    Edited::at_best(subject.timeline.shortened(0.0, |node| node.is(Trait::Communicates)), "collectives take no time")
}

fn suggest(subject: &Subject<'_>) -> Vec<Suggestion> {
    let Time { communication_us: us, hidden_communication_us: hidden_us, .. } = subject.replayed.step;
    let exposed = percent(us / (us + hidden_us));
    let message =
        format!("{} of communication ({exposed} of all communication) runs while no kernel computes", duration(us));
    let how = "start collectives earlier and wait for them later, or send less data. A collective's time includes \
         waiting for the slowest rank, so the slowest rank shows the least communication time";
    Vec::from_iter(subject.is_worthwhile(us).then(|| subject.suggest(KIND.change(""), message, how, CODE)))
}

/// A slow host masks what communication costs. This gives the fix that comes next, once the host is as in `faster_host`.
pub(super) fn after(subject: &Subject<'_>, faster_host: Scenario) -> Option<Remedy> {
    let exposed_us = Some(subject.replayed.step.communication_us).filter(|&us| subject.is_worthwhile(us))?;
    let hidden = edit(subject).scenario;
    let now_us = subject.trials.replay(&hidden).gain().high_us;
    let step_us = |scenario: &Scenario| subject.trials.replay(scenario).steps[0].step_us;
    let then_us = step_us(&faster_host) - step_us(&Scenario { durations: hidden.durations, ..faster_host });
    let then_us = Some(then_us.min(exposed_us)).filter(|&us| subject.is_worthwhile(us) && us > 2.0 * now_us)?;
    let how = format!(
        "once the host launches fast enough, overlap the collectives with computation to save up to {} more",
        duration(then_us)
    );
    subject.suggest(KIND.change(""), String::new(), &how, CODE).fixes.pop()
}
