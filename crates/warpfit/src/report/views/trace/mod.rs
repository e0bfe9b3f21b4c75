//! The report of `warpfit trace`.

mod advice;
mod comparison;
mod elsewhere;
mod launches;
pub(crate) mod schedules;
mod sums;
mod time;

use super::check::help;
use super::{cell, distinct};
use crate::front_end::either;
use crate::model::Resource;
use crate::questions::trace::picture::SliceKind;
use crate::questions::trace::{Delay, Facts, Trace, WaitReason, counted, wait_label};
use crate::report::document::{Block, Document, Help, Item, Table, Tone};
use crate::report::{Outcome, View};
use crate::units::Dim3;
use crate::words::{count, duration, known, list, number, percent, size};

/// Waits that add up to less than this share of the whole time cannot win it, and are left to the JSON.
const SLIGHT_WAIT: f64 = 0.01;
const CAUTION: &str = "Starting a kernel sooner does not always shorten the step.";

impl View for Trace {
    const NAME: &'static str = "trace";

    fn document(&self) -> Document {
        let mut document = match &self.other_gpu {
            Some(other) => elsewhere::verdict(self, other),
            None => advice::verdict(self),
        };
        document.note(subject(self));
        advice::what_if(&mut document, self);
        match (&self.launches, &self.other_gpu) {
            (Some(rows), _) => launches::add(&mut document, self, rows),
            (None, Some(other)) => elsewhere::add(&mut document, self, other),
            (None, None) => {
                time::add(&mut document, self);
                schedules::add(&mut document, self);
                advice::add(&mut document, self);
                sums::add(&mut document, self);
                super::figures::trace(&mut document, self);
                waits(&mut document, self);
            }
        }
        if self.profiles.len() > 1 {
            time::profiles(&mut document, self);
        }
        let skipped = self.skipped.first().map(|first| {
            format!("Skipped {} in which no profile was found, such as {first}.", count(self.skipped.len(), "file"))
        });
        document.list("Notes", self.notes.iter().cloned().chain(skipped));
        document.assumed(&self.assumed);
        document
    }

    fn rows(&self) -> Table {
        if let Some(rows) = &self.launches {
            return launches::rows(self, rows);
        }
        let mut table = Table::new(titles(self, &["launch_count", "time_us", "share", "findings"]));
        let mut labels = vec![Vec::new(); self.kernels.len()];
        self.findings.iter().for_each(|finding| labels[finding.kernel_index].push(finding.code.label()));
        for (row, labels) in self.kernels.iter().zip(labels) {
            let own = [row.launch_count.to_string(), cell(row.time_us), cell(row.share), list(labels, "and")];
            table.row(Tone::Plain, cells(self, &row.facts, own));
        }
        table
    }

    fn outcome(&self) -> Outcome {
        match &self.other_gpu {
            _ if !self.unread.is_empty() => Outcome::Incomplete,
            Some(other) if other.failing_launches > 0 => Outcome::Finding,
            _ => Outcome::Fine,
        }
    }

    fn warnings(&self) -> Vec<String> {
        self.unread.clone()
    }
}

fn subject(trace: &Trace) -> String {
    let gpus = distinct(trace.profiles.iter().map(|source| match source.sms {
        Some(sms) => format!("{} ({})", source.short_name, count(sms, "SM")),
        None => source.short_name.clone(),
    }));
    let time = trace.kernel_time_us.map(|us| format!(", with {} of kernel time", duration(us))).unwrap_or_default();
    let part = trace.window.map_or("The profile".into(), |window| format!("The window {}", window.in_words()));
    let whole = format!("{part} has {} on {}{time}.", counted(trace.launch_count), list(gpus, "and"));
    trace.repeats.as_ref().map_or(whole.clone(), |repeats| format!("{} {whole}", time::repeats(repeats)))
}

/// A last row for the kernels that are not shown, whose name stands in column `place`.
fn others(table: &mut Table, trace: &Trace, place: usize) {
    let rest = trace.kernels.get(trace.top..).unwrap_or_default();
    if !rest.is_empty() {
        let mut cells = vec![String::new(); table.columns.len()];
        cells[0] = share(rest.iter().filter_map(|row| row.share).reduce(|sum, share| sum + share));
        cells[1] = number(rest.iter().map(|row| row.launch_count).sum::<u64>());
        cells[place] = format!("{} more", number(rest.len()));
        table.row(Tone::Muted, cells);
    }
}

fn waits(document: &mut Document, trace: &Trace) {
    let slight_us = trace.time.map_or(0.0, |time| time.wall_us * SLIGHT_WAIT);
    let is_shown = |delay: &&Delay| delay.wait.us > slight_us;
    let delays: Vec<&Delay> = trace.waits.iter().flatten().filter(is_shown).collect();
    let Some(&longest) = delays.first() else { return };
    document.heading("Why kernels waited");
    for delay in delays {
        let text = format!(
            "{} waited {} in total. In the worst case, {}",
            counted(delay.launch_count),
            duration(delay.wait.us),
            delay.message
        );
        let helps = delay.fixes.iter().map(|fix| Help::new(fix.description.clone(), fix.code.clone()));
        let tone = if matches!(delay.wait.reason, WaitReason::Known(_)) { Tone::Warning } else { Tone::Muted };
        let label = wait_label(delay.wait.reason, delay.wait.short_name.as_deref());
        let place_us = schedules::longest(trace, |slice| slice.kind == SliceKind::Wait && *slice.name == label);
        document.push(Block::Item(Item {
            place_us,
            helps: helps.collect(),
            ..Item::new(tone, wait_label(delay.wait.reason, None), text)
        }));
    }
    let source = &trace.profiles[longest.profile];
    let place = if trace.profiles.len() > 1 {
        format!(" on {} with --device {}", source.file, source.device)
    } else {
        "".into()
    };
    let in_command = format!(
        "{CAUTION} To try a fix in `warpfit simulate`, first export the kernels around the longest wait{place}: \
         --window {} --export workload.toml",
        longest.window
    );
    document.note(either(&in_command, &in_command, CAUTION));
}

fn name(facts: &Facts) -> String {
    facts.short_name.to_string()
}

fn limiters(facts: &Facts) -> String {
    if facts.limited_by.contains(&Resource::Warps) && facts.occupancy == Some(1.0) {
        return Resource::Warps.to_string();
    }
    let amount = |resource: &Resource| match (resource, facts.regs, facts.smem) {
        (Resource::Registers, Some(regs), _) => count(regs, "register"),
        (Resource::SharedMemory, _, Some(bytes)) => format!("{} shared", size(bytes)),
        _ => resource.to_string(),
    };
    facts.limited_by.iter().map(amount).collect::<Vec<_>>().join(", ")
}

fn volume(size: Option<Dim3>) -> String {
    known(size.map(Dim3::volume))
}

fn share(share: Option<f64>) -> String {
    share.map_or_else(|| "?".into(), percent)
}

fn waves(waves: Option<f64>) -> String {
    match waves {
        Some(..0.005) => "<0.01".into(),
        Some(waves) => format!("{waves:.2}"),
        None => "?".into(),
    }
}

/// The CSV titles of a kernel's facts, with `own` after the name.
fn titles(trace: &Trace, own: &[&'static str]) -> Vec<&'static str> {
    let facts = ["gpu", "grid", "block", "regs", "smem", "blocks_per_sm", "occupancy", "limited_by", "waves"];
    let moved = ["on_gpu.launches", "on_gpu.blocks_per_sm", "on_gpu.occupancy", "on_gpu.waves"];
    [&["name"][..], own, &facts, if trace.other_gpu.is_some() { &moved } else { &[] }].concat()
}

fn cells(trace: &Trace, facts: &Facts, own: impl IntoIterator<Item = String>) -> Vec<String> {
    let limits: Vec<&str> = facts.limited_by.iter().map(|resource| resource.key()).collect();
    let mut cells = vec![facts.name.to_string()];
    cells.extend(own);
    cells.extend([facts.gpu.to_string(), cell(facts.grid), cell(facts.block), cell(facts.regs), cell(facts.smem)]);
    cells.extend([cell(facts.blocks_per_sm), cell(facts.occupancy), limits.join(" "), cell(facts.waves)]);
    if trace.other_gpu.is_some() {
        let moved = facts.on_gpu.clone().unwrap_or_default();
        cells.extend([cell(moved.launches), cell(moved.blocks_per_sm), cell(moved.occupancy), cell(moved.waves)]);
    }
    cells
}
