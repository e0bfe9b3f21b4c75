//! What the host does for a millisecond or more between two launches is taken out of the step.

use super::advice::Place;
use super::{Advisor, Edited, Kind, Lever, Subject, Suggestion, with};
use crate::data::profile::Profiler;
use crate::error::{Error, Result};
use crate::timeline::{Pause, PauseKind};
use crate::words::duration;

pub(super) const KIND: Kind = Kind {
    form: "no-host-work[=OPERATOR]",
    parse: |name| with(name, edit),
    advisor: Some(Advisor { lever: Lever::HostWork, names: ["host work", "removing that delay"], suggest }),
};

fn edit(subject: &Subject<'_>, name: &str) -> Result<Edited> {
    let goes = |pause: &Pause<'_>| {
        pause.kind == PauseKind::Busy && (name.is_empty() || pause.name() == name || pause.exact_operator == Some(name))
    };
    if !name.is_empty() && !subject.timeline.pauses.iter().any(goes) {
        return Err(Error::input(format!("the host never spends a millisecond in `{name}` without a launch")));
    }
    Ok(Edited::at_best(subject.timeline.without_pauses(goes), "the host's work costs the step no time"))
}

fn suggest(subject: &Subject<'_>) -> Vec<Suggestion> {
    let marking = match subject.timeline.run.profile.profiler {
        Profiler::Pytorch => "with torch.profiler.record_function(\"part\"):",
        _ => "with torch.cuda.nvtx.range(\"part\"):",
    };
    let suggestion = |Place { name, longest, us, .. }| {
        let (how, code) = match longest.operator {
            None => (
                "mark the parts of the program with named ranges, to see which part takes this time",
                [marking, "nvtxRangePushA(\"part\");"],
            ),
            Some(name) if name.contains("DataLoader") => {
                ("load batches ahead, in other processes", ["DataLoader(data, num_workers=8, pin_memory=True)", ""])
            }
            Some(name) if name.starts_with("Optimizer.step") => (
                "use the fused optimizer, which does less work on the host",
                ["torch.optim.AdamW(parameters, fused=True)  # Adam and SGD have it too", ""],
            ),
            Some(name) if name.contains("jax.Array") || name.starts_with("D2H") => {
                ("keep results on the GPU, and fetch them only every so many steps", ["", ""])
            }
            Some(name) if name.contains("::") => (
                "profile after a warm-up, because an operator's first call tunes and compiles kernels. If later \
                 calls are slow too, a CUDA graph removes this host time, unless the operator computes on the CPU",
                ["", ""],
            ),
            Some(_) => ("do this host work in advance or on another thread, or launch the GPU's work first", ["", ""]),
        };
        let place = longest.operator.map(|_| format!("in {}", longest.in_words()));
        let place = place.as_deref().unwrap_or("outside any operator or named range");
        subject
            .suggest(
                KIND.change(name),
                format!("the host spends {} {place} without launching GPU work", duration(us)),
                how,
                code,
            )
            .at(longest.lasted)
    };
    subject.places(|pause| (pause.kind == PauseKind::Busy).then(|| pause.name())).into_iter().map(suggestion).collect()
}
