//! The report of `warpfit diff` for two profiles.

use super::sums::mean_count;
use super::time::idle_phrase;
use crate::questions::trace::{CauseChange, KernelChange, Measured, TraceDiff, Trend};
use crate::report::document::{Block, Document, Table, Tone};
use crate::report::{Outcome, View};
use crate::words::{code, count, duration, number, percent, sentence};

impl View for TraceDiff {
    const NAME: &'static str = "trace_diff";

    fn document(&self) -> Document {
        let mut document = verdict(self);
        let mut sides = Table::new(["profile", "file", "GPU", ">steps", ">time", ">spread"]);
        for (label, Measured { file, gpu, us, steps, spread_us }) in [("old", &self.old), ("new", &self.new)] {
            let spread = spread_us.map_or("?".into(), |spread| format!("± {}", duration(spread)));
            sides.row(Tone::Plain, [label.into(), file.clone(), gpu.clone(), number(*steps), duration(*us), spread]);
        }
        document.push(Block::Table(sides));
        if !self.by_cause.is_empty() {
            document.heading("By cause");
            let rows = self.by_cause.iter().map(|row| (cause(row), [row.old_us, row.new_us]));
            document.push(Block::Table(changes("cause", rows.collect(), self.top)));
        }
        document.heading("By kernel");
        let rows = self.by_kernel.iter().map(|row| (kernel(row), [row.old_us, row.new_us]));
        document.push(Block::Table(changes("kernel", rows.collect(), self.top)));
        document
    }

    fn rows(&self) -> Table {
        let mut table = Table::new(["name", "old_us", "new_us", "old_launches", "new_launches"]);
        for row in &self.by_kernel {
            let figures = [row.old_us, row.new_us, row.old_launches, row.new_launches].map(|figure| figure.to_string());
            table.row(Tone::Plain, [row.name.to_string()].into_iter().chain(figures));
        }
        table
    }

    fn outcome(&self) -> Outcome {
        match self.verdict {
            _ if !self.unread.is_empty() => Outcome::Incomplete,
            Trend::Slower => Outcome::Finding,
            Trend::Faster | Trend::Same => Outcome::Fine,
        }
    }

    fn warnings(&self) -> Vec<String> {
        self.unread.clone()
    }
}

fn verdict(diff: &TraceDiff) -> Document {
    let subject = match (diff.new.steps, diff.by_cause.is_empty()) {
        (1.., _) => "A step takes",
        (0, false) => "The run takes",
        (0, true) => "The kernels take",
    };
    let (old, new, share) = (duration(diff.old.us), duration(diff.new.us), percent(diff.change_us.abs() / diff.old.us));
    let (tone, start) = match diff.verdict {
        Trend::Faster => (Tone::Good, format!("Faster. {subject} {new}, {share} less than the {old} before")),
        Trend::Slower => (Tone::Bad, format!("Slower. {subject} {new}, {share} more than the {old} before")),
        Trend::Same => (Tone::Plain, format!("No clear change. {subject} {new}, and took {old} before")),
    };
    let noise = match diff.beyond_spread {
        Some(true) if diff.verdict == Trend::Same => "The difference is under 1%.",
        Some(true) => "The difference is larger than the variation between steps.",
        Some(false) => "The difference is within the variation between steps.",
        None => "There are too few steps to tell how much of the difference is noise.",
    };
    let largest = largest_change(diff).filter(|_| diff.verdict != Trend::Same).unwrap_or_default();
    Document::new(tone, format!("{start}. {noise}{largest}"))
}

fn largest_change(diff: &TraceDiff) -> Option<String> {
    let goes_along = |old: f64, new: f64| (new - old) * diff.change_us > 0.0;
    let part = diff.by_cause.iter().find(|row| goes_along(row.old_us, row.new_us));
    let kernel = diff.by_kernel.iter().find(|row| goes_along(row.old_us, row.new_us));
    let (what, old, new) = match part {
        Some(part) if part.part != "compute" => (cause(part), part.old_us, part.new_us),
        _ => kernel.map(|kernel| (code(&kernel.short_name), kernel.old_us, kernel.new_us))?,
    };
    Some(format!(
        " {}",
        sentence(&format!("the largest change, from {} to {}, is in {what}", duration(old), duration(new)))
    ))
}

fn cause(row: &CauseChange) -> String {
    row.idle_cause.map_or(row.part.into(), |cause| format!("idle time because {}", idle_phrase(cause, "")))
}

fn kernel(row: &KernelChange) -> String {
    let [old, new] = [row.old_launches, row.new_launches].map(mean_count);
    match (row.old_launches > 0.0, row.new_launches > 0.0) {
        (false, _) => format!("{} (new)", row.short_name),
        (_, false) => format!("{} (gone)", row.short_name),
        _ if old != new => format!("{} ({old} → {new} launches)", row.short_name),
        _ => row.short_name.to_string(),
    }
}

/// The first `top` rows, and one for the rest.
fn changes(noun: &str, mut rows: Vec<(String, [f64; 2])>, top: usize) -> Table {
    let rest = rows.split_off(top.min(rows.len()));
    let sums = [0, 1].map(|side| rest.iter().map(|(_, times)| times[side]).sum());
    rows.extend((!rest.is_empty()).then(|| (count(rest.len(), &format!("more {noun}")), sums)));
    let mut table = Table::new([">change", ">old", ">new", noun]);
    for (name, [old, new]) in rows {
        let sign = if new < old { "-" } else { "+" };
        table.row(Tone::Plain, [format!("{sign}{}", duration((new - old).abs())), duration(old), duration(new), name]);
    }
    table
}
