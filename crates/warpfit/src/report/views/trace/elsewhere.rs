//! A profile's launches on another GPU.

use super::{help, name, others, share, waves};
use crate::front_end::option;
use crate::questions::trace::{OtherGpu, Trace, counted};
use crate::report::document::{Block, Document, Help, Item, Table, Tone};
use crate::words::{code, count, number, percent};

pub(super) fn verdict(trace: &Trace, other: &OtherGpu) -> Document {
    let (gpu, all) = (&other.short_name, counted(trace.launch_count));
    let undecided = match other.undecided_launches {
        0 => String::new(),
        launches => format!(" warpfit cannot judge {}.", counted(launches)),
    };
    let is_single = trace.launch_count == 1;
    let (tone, verdict) = match other.failing_launches {
        0 if is_single && undecided.is_empty() => (Tone::Good, format!("The profile's only launch would fit {gpu}.")),
        0 if is_single => {
            return Document::new(
                Tone::Warning,
                format!("Cannot tell whether the profile's only launch would fit {gpu}."),
            );
        }
        0 if undecided.is_empty() => (Tone::Good, format!("All {all} would fit {gpu}.")),
        0 => (Tone::Warning, format!("None of the {all} is known to fail on {gpu}.")),
        failing => {
            let share = percent(other.failing_share);
            (
                Tone::Bad,
                format!(
                    "{} of {all} would fail on {gpu}, and they account for {share} of the {}.",
                    number(failing),
                    trace.shares_of
                ),
            )
        }
    };
    Document::new(tone, verdict + &undecided)
}

pub(super) fn add(document: &mut Document, trace: &Trace, other: &OtherGpu) {
    let on_gpu = format!("on {}", other.short_name);
    let figures = [">recorded occupancy", ">new occupancy", ">recorded waves", ">new waves"];
    let mut table = Table::new([">share", ">launches", "kernel", &on_gpu].into_iter().chain(figures));
    for row in trace.kernels.iter().take(trace.top) {
        let (facts, moved) = (&row.facts, row.facts.on_gpu.clone().unwrap_or_default());
        let (tone, outcome) = match moved.launches {
            Some(true) => (Tone::Plain, "fits"),
            Some(false) => (Tone::Bad, "fails"),
            None => (Tone::Warning, "?"),
        };
        let there = |figure: String| if moved.launches == Some(false) { "-".into() } else { figure };
        let start = [share(row.share), number(row.launch_count), name(facts), outcome.into()];
        let figures =
            [share(facts.occupancy), there(share(moved.occupancy)), waves(facts.waves), there(waves(moved.waves))];
        table.row(tone, start.into_iter().chain(figures));
    }
    others(&mut table, trace, 2);
    document.push(Block::Table(table));
    if let Some((before, after)) = other.recorded_occupancy.zip(other.occupancy) {
        document.text(format!(
            "The launches that fit have a mean occupancy of {} as recorded, and would have {} on {}.",
            percent(before),
            percent(after),
            other.short_name
        ));
    }
    for failure in other.failures.iter().take(trace.top) {
        let row = &trace.kernels[failure.kernel_index];
        for fault in &failure.faults {
            let text = format!("{} ({}): {}", code(name(&row.facts)), counted(row.launch_count), fault.message);
            let chosen = Help::new(
                "no change is needed: this kernel comes from a library, which picks other kernels on that GPU",
                None,
            );
            let helps = if row.from_library { vec![chosen] } else { fault.fixes.iter().take(1).map(help).collect() };
            document.push(Block::Item(Item { helps, ..Item::new(Tone::Bad, "fails", text) }));
        }
    }
    if let Some(rest @ 1..) = other.failures.len().checked_sub(trace.top) {
        document.note(format!(
            "Not shown: {} that would fail. Raise {} to see more.",
            count(rest, "more launch configuration"),
            option("top")
        ));
    }
    if other.undecided_launches > 0 {
        document
            .note("A launch cannot be judged if a figure is missing, or if the kernel's name shows that it was written for another architecture.");
    }
}
