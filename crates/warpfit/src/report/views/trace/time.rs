//! Where the time went: in the mean step, in each step and on each rank.

use crate::questions::trace::{Idle, IdleCause, Repeats, Source, Time, Trace};
use crate::report::document::{Bar, Block, Document, Table, Tone};
use crate::sorting::Sorting;
use crate::words::{code, count, duration, list, number, percent, shorten};

const PARTS: [&str; 4] = [">compute", ">communication", ">copies", ">idle"];
/// A cause of less than this share of a step is not listed.
const NOTABLE: f64 = 0.01;
/// Steps are listed where their spread is over this share of a step.
const UNEVEN: f64 = 0.1;
/// Time outside the steps is mentioned from this share of the time in them.
const NOTABLE_REST: f64 = 0.05;
const NAME_COLUMNS: usize = 70;

pub(super) fn add(document: &mut Document, trace: &Trace) {
    let Some(step) = trace.step.filter(|step| step.wall_us > 0.0) else { return };
    let marked = trace.repeats.is_some();
    document.heading(if marked { "Where a step's time goes" } else { "Where the time goes" });
    document.push(Block::Bars(bars(trace, step)));
    let is_notable = |idle: &&Idle| idle.us >= step.wall_us * NOTABLE;
    let (notable, rest) = trace.idle.split_at(trace.idle.iter().take_while(is_notable).count().min(trace.top));
    let mut causes = Table::new([">idle", "because"]);
    notable.iter().for_each(|idle| causes.row(Tone::Plain, [duration(idle.us), why_idle(idle)]));
    if !notable.is_empty() && !rest.is_empty() {
        causes.row(Tone::Muted, [duration(rest.iter().map(|idle| idle.us).sum()), count(rest.len(), "smaller cause")]);
    }
    if !causes.rows.is_empty() {
        document.push(Block::Table(causes));
    }
    let is_uneven = |repeats: &Repeats| repeats.spread_us > Some(UNEVEN * step.wall_us);
    if let [source] = trace.profiles.as_slice()
        && trace.repeats.as_ref().is_some_and(is_uneven)
    {
        document.push(Block::Table(steps(source, trace.top)));
    }
}

/// How the steps were found, and what lies outside them.
pub(super) fn repeats(repeats: &Repeats) -> String {
    let found = match (&repeats.mark, repeats.marked) {
        (Some(mark), _) => format!(" Each range named {} counts as a step.", code(shorten(mark, NAME_COLUMNS))),
        (None, true) => String::new(),
        (None, false) => " A step is one repetition of the pattern of launches.".into(),
    };
    let spread = repeats.spread_us.map(|us| format!(" (± {})", duration(us))).unwrap_or_default();
    let is_notable = |us: &f64| *us > NOTABLE_REST * repeats.steady_us;
    let warm_up = count(repeats.warm_up_steps, "warm-up step");
    let left_out = [
        Some(repeats.start_up_us).filter(is_notable).map(|us| format!("{} of start-up", duration(us))),
        (repeats.warm_up_steps > 0).then(|| format!("{} in {warm_up}", duration(repeats.warm_up_us))),
        Some(repeats.other_us).filter(is_notable).map(|us| format!("{} between and after the steps", duration(us))),
    ];
    let left_out = Some(list(left_out.into_iter().flatten(), "and")).filter(|parts| !parts.is_empty());
    let left_out = left_out.map(|parts| format!(" The step time leaves out {parts}.")).unwrap_or_default();
    match repeats.count {
        1 => format!("The step time comes from a single step.{left_out}"),
        steps => format!("The step time is the mean of {}{spread}.{found}{left_out}", count(steps, "step")),
    }
}

fn bars(trace: &Trace, step: Time) -> Vec<Bar> {
    let bar = |label: &str, us: f64, tone, more: Option<String>| {
        let text = format!("{} ({}){}", duration(us), percent(us / step.wall_us), more.unwrap_or_default());
        Bar { label: label.into(), share: us / step.wall_us, text, tone }
    };
    let fullness = trace.fullness.map(|full| {
        format!(", using on average {} of the SMs and {} of the warp slots", percent(full.sms), percent(full.warps))
    });
    let hidden = Some(step.hidden_communication_us).filter(|&us| us > 0.0);
    let hidden = hidden.map(|us| format!(", plus {} that overlaps with compute", duration(us)));
    let communicates = step.communication_us > 0.0 || hidden.is_some();
    let bars = [
        Some(bar("compute", step.compute_us, Tone::Plain, fullness)),
        communicates.then(|| bar("communication", step.communication_us, Tone::Warning, hidden)),
        (step.copy_us > 0.0).then(|| bar("copies", step.copy_us, Tone::Warning, None)),
        Some(bar("idle", step.idle_us, Tone::Muted, None)),
    ];
    bars.into_iter().flatten().collect()
}

pub(super) fn why_idle(idle: &Idle) -> String {
    let names = idle.call.iter().chain(&idle.operator).map(|name| code(shorten(name, NAME_COLUMNS)));
    idle_phrase(idle.cause, &names.collect::<Vec<_>>().join(" in "))
}

/// `place` names the call or the operator, and may be empty.
pub(super) fn idle_phrase(cause: IdleCause, place: &str) -> String {
    let phrase = match cause {
        IdleCause::HostLate => "the host launched kernels more slowly than the GPU ran them",
        IdleCause::HostBusy => "the host was busy with other work",
        IdleCause::HostWaited => "the host had just synchronized, so no work was queued",
        IdleCause::PageableCopy => "the driver was copying pageable memory through its staging buffer",
        IdleCause::Allocation => "the host was allocating or freeing memory",
        IdleCause::LazyLoading => "the driver was loading a kernel",
        IdleCause::PageFaults => "the host was touching managed memory, one page fault at a time",
        IdleCause::Profiler => "the profiler was doing its own work",
        IdleCause::BetweenKernels => "the GPU leaves a gap of a few microseconds between queued kernels",
        IdleCause::NotExplained => "of something that the profile does not show, such as another process",
    };
    if place.is_empty() { phrase.into() } else { format!("{phrase} (in {place})") }
}

fn cells(time: Time) -> [String; 5] {
    [time.wall_us, time.compute_us, time.communication_us, time.copy_us, time.idle_us].map(duration)
}

/// The longest steps in their order, and the mean of all.
fn steps(source: &Source, top: usize) -> Table {
    let mut table = Table::new(["step", ">takes"].into_iter().chain(PARTS));
    let mut shown: Vec<usize> = (0..source.steps.len()).filter(|&index| !source.steps[index].warm_up).collect();
    shown.order_by(|&a, &b| source.steps[b].time.wall_us.total_cmp(&source.steps[a].time.wall_us));
    shown.truncate(top);
    shown.sort_unstable();
    for step in shown.iter().map(|&index| &source.steps[index]) {
        let label = step.number.map_or_else(|| "?".into(), |number| number.to_string());
        table.row(Tone::Plain, [label].into_iter().chain(cells(step.time)));
    }
    if let rest @ 1.. = source.repeats.as_ref().map_or(0, |repeats| repeats.count - shown.len()) {
        table.row(Tone::Muted, [format!("{} more", number(rest))]);
    }
    table.row(Tone::Muted, ["mean".to_owned()].into_iter().chain(source.step.into_iter().flat_map(cells)));
    table
}

/// Those with the most kernel time.
pub(super) fn profiles(document: &mut Document, trace: &Trace) {
    let titles = ["profile", ">rank", ">GPU", "name", ">launches", ">kernel time", ">step"];
    let mut table = Table::new(titles.into_iter().chain(PARTS));
    let mut sources: Vec<_> = trace.profiles.iter().collect();
    sources.order_by(|a, b| b.kernel_time_us.unwrap_or(0.0).total_cmp(&a.kernel_time_us.unwrap_or(0.0)));
    for source in sources.iter().take(trace.top) {
        let time = source.kernel_time_us.map_or_else(|| "?".into(), duration);
        let place = [source.file.clone(), source.rank.map(number).unwrap_or_default(), number(source.device)];
        let work = [source.short_name.clone(), number(source.launch_count), time];
        table.row(Tone::Plain, place.into_iter().chain(work).chain(source.step.into_iter().flat_map(cells)));
    }
    if let Some(rest @ 1..) = sources.len().checked_sub(trace.top) {
        table.row(Tone::Muted, [format!("{} more", number(rest))]);
    }
    document.heading("Profiles");
    document.push(Block::Table(table));
}
