//! The host does not wait for the GPU before a step's last launch.

use super::advice::Place;
use super::{Advisor, Edited, Kind, Lever, Subject, Suggestion, with};
use crate::error::{Error, Result};
use crate::timeline::Pause;
use crate::words::{count, distinct, list};

pub(super) const KIND: Kind = Kind {
    form: "no-wait[=CALL_OR_OPERATOR]",
    parse: |name| with(name, edit),
    advisor: Some(Advisor { lever: Lever::HostWait, names: ["host wait", "removing that synchronization"], suggest }),
};

/// Whether the host waits here for a result, with more of its step still to launch.
pub(super) fn is_avoidable(pause: &Pause<'_>) -> bool {
    pause.waits_for_result() && !pause.ends_step
}

/// The waits go whose call or operator has `name` in it.
fn edit(subject: &Subject<'_>, name: &str) -> Result<Edited> {
    let goes = |pause: &Pause<'_>| is_avoidable(pause) && pause.is_named_like(name);
    let names = |test: &dyn Fn(&Pause<'_>) -> bool| {
        distinct(subject.timeline.pauses.iter().filter(|pause| test(pause)).map(Pause::name))
    };
    let note = match names(&goes).as_slice() {
        [] if name.is_empty() => {
            "There is nothing to remove: the host never waits for the GPU before a step's last launch.".into()
        }
        [] => {
            let help = match names(&is_avoidable).as_slice() {
                [] => "the host never waits before a step's last launch".to_owned(),
                names => format!("the host waits at {}", list(names.iter().take(10), "and")),
            };
            return Err(Error::input(format!("no wait within a step is named like `{name}`")).help(help));
        }
        names => format!("The host is assumed not to need the results of {}.", list(names.iter().take(5), "and")),
    };
    Ok(Edited::new(subject.timeline.without_pauses(goes), note))
}

fn suggest(subject: &Subject<'_>) -> Vec<Suggestion> {
    let suggestion = |Place { name, longest, times, .. }| {
        let (how, pytorch) = match longest.operator {
            Some("aten::to" | "aten::copy_" | "aten::_to_copy") => (
                "copy without waiting, from or to pinned memory, and wait only where the data is needed",
                "tensor.to(device, non_blocking=True)",
            ),
            _ => ("keep the result on the GPU, and read it after the step's last launch", ""),
        };
        let times = times.map(|times| if times == 1 { "once ".into() } else { count(times, "time") + " " });
        let (times, place) = (times.unwrap_or_default(), longest.in_words());
        let message = format!("the host waits for the GPU {times}at {place}, and the GPU then runs out of work");
        subject.suggest(KIND.change(name), message, how, [pytorch, ""]).at(longest.lasted)
    };
    let places = subject.places(|pause| {
        let place = pause.operator.or(pause.call.map(|call| &*call.name));
        is_avoidable(pause).then(|| place.unwrap_or_default().into())
    });
    places.into_iter().map(suggestion).collect()
}
