//! A simulation as lanes over time.

use rustc_hash::FxHashMap;

use super::waits::label;
use super::{MOST_KERNEL_LANES, NOTABLE_US};
use crate::program::{CopyKind, Reason};
use crate::questions::simulate::{EntryKind, KernelRun, Simulation};
use crate::report::document::{Block, Document, Lane, Span, Timeline};
use crate::words::count;

const MOST_LANES: usize = 40;

pub(super) fn timeline(answer: &Simulation, document: &mut Document) {
    let by_kernel = answer.kernels.len() <= MOST_KERNEL_LANES;
    let mut lanes: Vec<Lane> = Vec::new();
    let mut places: FxHashMap<String, usize> = FxHashMap::default();
    for (index, kernel) in answer.kernels.iter().enumerate() {
        let label = if by_kernel { kernel.name.to_string() } else { lane_of(kernel) };
        let unused = places.len();
        let place = if by_kernel { index } else { *places.entry(label.clone()).or_insert(unused) };
        if place == lanes.len() && place < MOST_LANES {
            lanes.push(Lane::of_work(label, Vec::new()));
        }
        if let Some(lane) = lanes.get_mut(place) {
            lane.spans.extend(spans(kernel, index, by_kernel));
        }
    }
    let end_us = answer.kernels.iter().map(|kernel| kernel.end_us).fold(answer.makespan_us, f64::max);
    document.push(Block::Timeline(Timeline { end_us, lanes }));
    if places.len() > MOST_LANES {
        document.note(format!(
            "The timeline leaves out {}. The Perfetto trace has every stream.",
            count(places.len() - MOST_LANES, "more stream")
        ));
    }
}

/// The lane that it shares with others. Nothing in one lane runs at once, but for dependent and nested launches.
pub(crate) fn lane_of(kernel: &KernelRun) -> String {
    let stream = &kernel.stream;
    let lane = match (kernel.kind, kernel.copy, &kernel.parent, &kernel.graph, &kernel.partition) {
        (EntryKind::Sync, ..) => "host".into(),
        (_, Some(CopyKind::ToDevice), ..) => "copies to the GPU".into(),
        (_, Some(CopyKind::ToHost), ..) => "copies to the host".into(),
        (_, _, Some(parent), ..) => format!("launched by {parent}"),
        (_, _, _, Some(_), _) => format!("graph, stream {stream}"),
        (.., Some(partition)) => format!("stream {stream} in {partition}"),
        _ => format!("stream {stream}"),
    };
    kernel.process.as_ref().map_or(lane.clone(), |process| format!("{process}: {lane}"))
}

fn spans(kernel: &KernelRun, series: usize, has_own_lane: bool) -> Vec<Span> {
    let span = |start_us, end_us, label, waiting| Span { start_us, end_us, label, waiting, series };
    let mut spans = Vec::new();
    // In a shared lane, the time that it waits for its stream or its engine is already filled by those before it.
    let is_drawn = |reason| has_own_lane || !matches!(reason, Reason::Stream | Reason::CopyEngine | Reason::Host);
    for wait in kernel.waits.iter().filter(|wait| is_drawn(wait.reason)) {
        let end = (wait.from_us + wait.us).min(kernel.start_us);
        if end - wait.from_us >= NOTABLE_US {
            spans.push(span(wait.from_us, end, label(wait), true));
        }
    }
    for time in &kernel.spans {
        let name = || kernel.name.to_string();
        match kernel.parked_us.filter(|[from, _]| time.contains(from)) {
            Some([from, until]) => spans.extend([
                span(time.start, from, name(), false),
                span(from, until, "the kernel before".into(), true),
                span(until, time.end, name(), false),
            ]),
            None => spans.push(span(time.start, time.end, name(), kernel.kind == EntryKind::Sync)),
        }
    }
    spans
}
