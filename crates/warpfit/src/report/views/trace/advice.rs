//! The first line, what to change, and the answers to what-ifs.

use super::sums::{amount, copy_kind};
use super::time::why_idle;
use super::{help, name, share};
use crate::front_end::{option, option_set};
use crate::questions::trace::{
    Advice, Change, Comparison, Finding, Gain, Idle, IdleCause, Lever, ProfilerFinding, Time, Trace, WhatIf,
};
use crate::report::document::{Block, Document, Help, Item, Table, Tone};
use crate::report::views::check::help_with;
use crate::words::{code, count, duration, percent, sentence, shell_word};

/// From this share of a step, the first line says that the GPU is idle, whatever the advice is.
const NOTABLY_IDLE: f64 = 0.2;
/// The same for communication that no computation hides.
const NOTABLY_EXPOSED: f64 = 0.1;
/// Advice that saves less than this share follows a word on what takes most of the time.
const SMALL_GAIN: f64 = 0.1;
/// A what-if that moves a step by no more than this share leaves it the same.
const NO_DIFFERENCE: f64 = 0.005;

/// Follows a gain from a faster host that exceeds the GPU's idle time.
const MORE_THAN_IDLE: &str = ", which is more than the idle time because streams could then overlap more";

/// `70 to 146 ms`: a simulation is good for no more digits than these.
fn range(gain: Gain) -> String {
    let (scale, unit) = match gain.high_us.abs().max(gain.low_us.abs()) {
        ..1e3 => (1.0, "µs"),
        ..1e6 => (1e3, "ms"),
        _ => (1e6, "s"),
    };
    let rough = |us: f64| match us / scale {
        value if value.abs() < 10.0 => (value * 10.0).round() / 10.0 + 0.0,
        value => value.round(),
    };
    match [gain.low_us, gain.high_us].map(rough) {
        [low, high] if low == high => format!("{high} {unit}"),
        [0.0, high] => format!("up to {high} {unit}"),
        [low, high] if low < 0.0 && high > 0.0 => format!("up to {high} {unit} (at worst, a loss of {} {unit})", -low),
        [low, high] => format!("{low} to {high} {unit}"),
    }
}

pub(super) fn verdict(trace: &Trace) -> Document {
    let Some(step) = trace.step else { return without_clock(trace) };
    let subject =
        if trace.repeats.is_some() { "A step takes" } else { "From the GPU's first work to its last, the run takes" };
    let length = format!("{subject} {}", duration(step.wall_us));
    if let [first, ..] = trace.what_if.as_slice() {
        return Document::new(
            Tone::Plain,
            format!("{length}. With the change {}, it would take {}.", code(&first.change), outcome(first)),
        );
    }
    let is_idle = step.idle_us > step.wall_us * NOTABLY_IDLE;
    // Small advice must not hide that most of the loss is not understood.
    let unexplained = trace.idle.iter().find(|idle| idle.cause == IdleCause::NotExplained).map_or(0.0, |idle| idle.us);
    let first = trace.advice.first().filter(|first| !is_idle || 2.0 * first.gain.high_us > unexplained);
    let (length, rest) = (length + &losses(step, is_idle, first), outside_the_steps(trace).unwrap_or_default());
    let Some(first) = first else {
        return Document::new(Tone::Plain, format!("{length}. {}{rest}", nothing_to_win(trace, step, is_idle)));
    };
    let [_, change] = first.names;
    let overlap = if first.needs_overlap { MORE_THAN_IDLE } else { "" };
    let advice =
        [sentence(&first.message), sentence(&format!("{change} would save {}{overlap}", range(first.gain)))].join(" ");
    // A small gain must not hide what most of the time goes to.
    let lead = match trace.idle.first().filter(|_| is_idle) {
        Some(idle) => (idle.us > 2.0 * first.gain.high_us).then(|| idle_because(idle)),
        None => largest_part(trace, step).filter(|_| first.gain.high_us < SMALL_GAIN * step.wall_us),
    };
    Document::new(Tone::Warning, format!("{length}. {}{advice}{rest}", lead.map(|lead| lead + " ").unwrap_or_default()))
}

/// Steps that nobody marked may be the layers of one cold pass, so the first line says when they are the lesser part.
fn outside_the_steps(trace: &Trace) -> Option<String> {
    let repeats = trace.repeats.as_ref().filter(|repeats| !repeats.marked)?;
    let rest_us = repeats.start_up_us + repeats.warm_up_us + repeats.other_us;
    let (steps, rest) = (duration(repeats.steady_us), duration(rest_us));
    (rest_us > repeats.steady_us)
        .then(|| format!(" The steps add up to only {steps}, while start-up and the rest of the run take {rest}."))
}

/// `, and the GPU is idle for 42% of that time`. What the first advice is about is not said twice.
fn losses(step: Time, is_idle: bool, first: Option<&Advice>) -> String {
    let is_advised = first.is_some_and(|first| first.lever == Lever::Communication);
    let communicates = step.communication_us > step.wall_us * NOTABLY_EXPOSED && !is_advised;
    let [idle, exposed] = [step.idle_us, step.communication_us].map(|us| percent(us / step.wall_us));
    match (is_idle, communicates) {
        (true, true) => {
            format!(", and the GPU is idle for {idle} of that time and runs only communication for {exposed}")
        }
        (true, false) => format!(", and the GPU is idle for {idle} of that time"),
        (false, true) => format!(", and the GPU runs only communication for {exposed} of that time"),
        (false, false) => String::new(),
    }
}

fn nothing_to_win(trace: &Trace, step: Time, is_idle: bool) -> String {
    match (trace.idle.first(), largest_part(trace, step)) {
        (Some(idle), _) if is_idle => idle_because(idle),
        (_, Some(largest)) => format!("{largest} No change that warpfit tried would save 1% or more."),
        _ => "There is nothing to save.".into(),
    }
}

fn idle_because(idle: &Idle) -> String {
    format!("The GPU is idle for {} because {}.", duration(idle.us), why_idle(idle))
}

/// The largest kind of copy where copies outweigh the kernels, and else the largest kernel.
fn largest_part(trace: &Trace, step: Time) -> Option<String> {
    if let Some(copy) = trace.sums.copies.first().filter(|_| step.copy_us > step.compute_us) {
        let speed = copy.bytes.zip(copy.bytes_per_second);
        let speed = speed.map(|(bytes, rate)| {
            format!(". The copies that take longest ({}) move {} at {}/s", copy_kind(copy), amount(bytes), amount(rate))
        });
        return Some(format!(
            "Copies take {} of the time{}.",
            percent(step.copy_us / step.wall_us),
            speed.unwrap_or_default()
        ));
    }
    let kernel = trace.sums.by_kernel.first().filter(|_| step.wall_us > 0.0)?;
    let name = code(name(&trace.kernels[*kernel.kernel_indices.first()?].facts));
    let (computing, share) = (percent(step.compute_us / step.wall_us), percent(kernel.share));
    Some(format!("Kernels run for {computing} of the time, and {name} accounts for {share} of the kernel time."))
}

fn without_clock(trace: &Trace) -> Document {
    let (own, theirs) = (trace.findings.first(), trace.profiler_findings.first());
    let own_us = own.map(|own| own.gain.map_or(0.0, |gain| gain.high_us));
    if let Some(theirs) = theirs.filter(|theirs| own.is_none() || theirs.gain_us > own_us) {
        let first_sentence = theirs.message.split_inclusive(". ").next().unwrap_or_default().trim_end();
        return Document::new(Tone::Warning, format!("Nsight Compute {}. {first_sentence}", estimate(trace, theirs)));
    }
    let Some(first) = own else {
        let is_unjudged = trace.kernels.iter().all(|row| row.facts.waves.is_none());
        let verdict = if is_unjudged {
            "The profile has too little detail to judge the grid and block sizes."
        } else {
            "No kernel's grid or block size looks like a problem."
        };
        return Document::new(Tone::Plain, verdict);
    };
    let kernel = code(name(&trace.kernels[first.kernel_index].facts));
    let gain = first.gain.map(|gain| format!(" Fixing this launch would save {}.", range(gain))).unwrap_or_default();
    let all = match trace.findings.len() {
        1 => String::new(),
        all => format!(
            " There are {} findings in all, in kernels that account for {} of the {}.",
            all,
            percent(trace.findings_share),
            trace.shares_of
        ),
    };
    Document::new(Tone::Warning, format!("In {kernel}, {}.{gain}{all}", first.message))
}

/// To follow "Nsight Compute".
fn estimate(trace: &Trace, finding: &ProfilerFinding) -> String {
    let row = trace.kernels.iter().find(|row| row.facts.name == finding.name);
    let kernel = code(row.map_or_else(|| finding.name.to_string(), |row| name(&row.facts)));
    match finding.saving.map(percent) {
        Some(saving) if !finding.is_local => format!("estimates that {saving} of the time of {kernel} can be saved"),
        _ => format!("has a finding for {kernel}"),
    }
}

/// `3.79 ms, which is 31% less than in the profile`.
fn outcome(answer: &WhatIf) -> String {
    let change = match answer.step_us / answer.before_us - 1.0 {
        ratio if ratio.abs() <= NO_DIFFERENCE || ratio.is_nan() => "the same as".into(),
        ratio => format!("{} {} than", percent(ratio.abs()), if ratio < 0.0 { "less" } else { "more" }),
    };
    let before =
        if answer.change.other_profile().is_some() { "the two steps one after the other" } else { "in the profile" };
    format!("{}, which is {change} {before}", duration(answer.step_us))
}

/// The step before and after a change, and their difference.
fn figures(steps: Comparison) -> (Tone, [String; 3]) {
    let amount = range(Gain::between(steps.won_us().abs(), steps.won_us().abs()));
    let (tone, effect) = match steps.won_us() {
        us if us.abs() <= steps.before_us * NO_DIFFERENCE => (Tone::Plain, "none".into()),
        0.0.. => (Tone::Plain, format!("saves {amount}")),
        _ => (Tone::Bad, format!("loses {amount}")),
    };
    (tone, [duration(steps.before_us), duration(steps.step_us), effect])
}

pub(super) fn what_if(document: &mut Document, trace: &Trace) {
    if trace.what_if.is_empty() {
        return;
    }
    let mut table = Table::new(["change", "host", ">before", ">after", ">effect"]);
    for answer in &trace.what_if {
        let profiled = figures(Comparison { before_us: answer.before_us, step_us: answer.step_us });
        let rows = match figures(answer.unprofiled) {
            unprofiled if unprofiled == profiled => vec![("with or without a profiler", profiled)],
            unprofiled => vec![("as profiled", profiled), ("without a profiler", unprofiled)],
        };
        for (host, (tone, cells)) in rows {
            table.row(tone, [answer.change.to_string(), host.into()].into_iter().chain(cells));
        }
    }
    document.heading("What if");
    document.push(Block::Table(table));
    let notes = trace
        .what_if
        .iter()
        .flat_map(|answer| answer.notes.iter().map(move |note| format!("{}: {note}", code(&answer.change))));
    document.push(Block::List(notes.collect()));
}

pub(super) fn add(document: &mut Document, trace: &Trace) {
    let items: Vec<Item> = match trace.step {
        Some(_) => trace.advice.iter().take(trace.top).map(|advice| advised(trace, advice)).collect(),
        None => trace.findings.iter().take(trace.top).map(|finding| found(trace, finding)).collect(),
    };
    if !items.is_empty() {
        document.heading("What to change");
    }
    let all = if trace.step.is_some() { trace.advice.len() } else { trace.findings.len() };
    let rest = all - items.len();
    items.into_iter().for_each(|item| document.push(Block::Item(item)));
    if rest > 0 {
        document.note(format!("Not shown: {}. Raise {} to see more.", count(rest, "smaller change"), option("top")));
    }
    if !trace.profiler_findings.is_empty() {
        document.heading("What Nsight Compute found");
    }
    for finding in trace.profiler_findings.iter().take(trace.top) {
        let item = Item::new(Tone::Warning, &finding.rule, format!("Nsight Compute {}", estimate(trace, finding)));
        document.push(Block::Item(Item { details: vec![finding.message.clone()], ..item }));
    }
    if let Some(rest @ 1..) = trace.profiler_findings.len().checked_sub(trace.top) {
        document.note(format!("Not shown: {}. Raise {} to see more.", count(rest, "smaller finding"), option("top")));
    }
}

fn advised(trace: &Trace, advice: &Advice) -> Item {
    let mut item = Item::new(
        Tone::Warning,
        advice.names[0],
        format!("{}. Fixing this would save {}", advice.message, range(advice.gain)),
    );
    item.place_us = advice.place_us;
    item.details.extend(
        advice
            .operator
            .as_ref()
            .map(|operator| format!("the longest such kernel comes from the operator {}", code(operator))),
    );
    item.helps = match advice.finding {
        Some(finding) => helps(trace, &trace.findings[finding]),
        None => advice.fixes.iter().map(|fix| Help::new(fix.description.clone(), fix.code.clone())).collect(),
    };
    let is_answered = |change: &&Change| trace.what_if.iter().any(|answer| answer.change == **change);
    if let Some(change) = advice.what_if.as_ref().filter(|change| !is_answered(change)) {
        item.details.push(format!("to simulate the fix: {}", option_set("what_if", shell_word(&change.to_string()))));
    }
    item
}

fn found(trace: &Trace, finding: &Finding) -> Item {
    let facts = &trace.kernels[finding.kernel_index].facts;
    let gain = finding.gain.map(|gain| format!(". Fixing this would save {}", range(gain))).unwrap_or_default();
    let text = format!(
        "in {} ({} of the {}), {}{gain}",
        code(name(facts)),
        share(finding.share),
        trace.shares_of,
        finding.message
    );
    Item { helps: helps(trace, finding), ..Item::new(Tone::Warning, finding.code.label(), text) }
}

/// The occupancy after a fix is worth stating only where it changes.
fn helps(trace: &Trace, finding: &Finding) -> Vec<Help> {
    let before = &trace.kernels[finding.kernel_index].facts;
    let helps = finding.fixes.iter().map(|fix| match (fix.blocks_per_sm, fix.occupancy) {
        after if after == (before.blocks_per_sm, before.occupancy) => help_with(fix, ""),
        _ => help(fix),
    });
    helps.collect()
}
