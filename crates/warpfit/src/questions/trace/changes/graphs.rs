//! Launches are replayed as CUDA graphs: the whole step as one, or each stretch between two of the host's pauses.

use super::{Advisor, Edited, Kind, Lever, Subject, Suggestion, hide_communication, no_wait, plain};
use crate::data::profile::Profiler;
use crate::timeline::{FEWEST_IN_GRAPH, Launching, PauseKind, Scenario};
use crate::words::number;

pub(super) const WHOLE: Kind = Kind {
    form: "graphs",
    parse: |value| plain(value, whole),
    advisor: Some(Advisor { lever: Lever::Graphs, names: ["launches", "a CUDA graph"], suggest }),
};
pub(super) const PARTIAL: Kind = Kind { form: "partial-graphs", parse: |value| plain(value, partial), advisor: None };

/// One graph also takes the host's pauses out of the step. It is advised only where the launches alone bring this
/// share of its gain, since each kind of pause has advice of its own.
const FROM_LAUNCHES: f64 = 0.8;
const PYTORCH: &str = "model = torch.compile(model, mode=\"reduce-overhead\")  # or torch.cuda.graph";
const CUDA: &str = "cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);\nstep(stream);\n\
                    cudaStreamEndCapture(stream, &graph);\ncudaGraphInstantiate(&runnable, graph, 0);";

pub(super) fn whole(subject: &Subject<'_>) -> Edited {
    let scenario = Scenario { launching: Launching::AsGraphs, ..subject.timeline.without_pauses(|_| true) };
    let mut edited = Edited::new(
        scenario,
        "The graph is simulated without profiler overhead, and each kernel keeps its recorded duration.",
    );
    let pauses = &subject.timeline.pauses;
    if pauses.iter().any(no_wait::is_avoidable) {
        let note = "The host synchronizes with the GPU within a step. A graph cannot capture a synchronization, so \
                    remove it first.";
        edited.notes.push(note.into());
    }
    if pauses.iter().any(|pause| pause.kind == PauseKind::Busy) {
        edited
            .notes
            .push("The host's other work, such as loading data, is assumed to be moved out of the step.".into());
    }
    edited
}

fn partial(subject: &Subject<'_>) -> Edited {
    let scenario = subject.timeline.without_pauses(|pause| pause.kind == PauseKind::QueueFull);
    let note = "The host's synchronizations and other work stay. Each unbroken run of launches becomes one graph.";
    Edited::new(Scenario { launching: Launching::AsGraphs, ..scenario }, note)
}

fn suggest(subject: &Subject<'_>) -> Vec<Suggestion> {
    let timeline = subject.timeline;
    let launches = || timeline.own_nodes().filter(|node| node.operation.call.is_some() && !node.is_in_graph());
    let graphs = if timeline.has_tiny_steps { 1 } else { timeline.steps.len().max(1) };
    if launches().count() < FEWEST_IN_GRAPH * graphs {
        return Vec::new();
    }
    let replayed_us = |edited: Edited| subject.trials.replay(&edited.scenario).gain().high_us;
    let partial_us = replayed_us(partial(subject));
    if !subject.is_worthwhile(partial_us) {
        return Vec::new();
    }
    let is_asked_for = subject.options.what_if.contains(&WHOLE.change(""));
    let kind =
        if is_asked_for || partial_us >= FROM_LAUNCHES * replayed_us(whole(subject)) { &WHOLE } else { &PARTIAL };

    let message = match subject.trials.count_per_step(launches().count()) {
        Some(launches) if timeline.steps.is_empty() => {
            format!("the GPU waits for the host, which makes {} separate launches", number(launches))
        }
        Some(launches @ 2..) => {
            format!("the GPU waits for the host, which makes {} separate launches in each step", number(launches))
        }
        _ => "the GPU waits for the host, which launches each kernel separately".into(),
    };
    let how = match timeline.run.profile.profiler {
        Profiler::Jax => "put the whole step into one jax.jit, which XLA launches as a graph",
        _ if timeline.has_tiny_steps => {
            "capture many steps as one CUDA graph, if their data sizes and memory addresses stay the same"
        }
        _ => "capture the step as a CUDA graph, if its data sizes and memory addresses are the same in every step",
    };
    let mut suggestion = subject.suggest(kind.change(""), message, how, [PYTORCH, CUDA]);
    suggestion.fixes.extend(hide_communication::after(subject, whole(subject).scenario));
    vec![suggestion]
}
