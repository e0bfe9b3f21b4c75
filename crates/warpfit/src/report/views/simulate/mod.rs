//! The report of `warpfit simulate`.

mod timeline;
mod waits;

use strum::VariantArray;

use super::cell;
use crate::advice::{Assumption, ProgramAssumption};
use crate::front_end::option;
use crate::program::Reason;
use crate::questions::simulate::FixKind;
use crate::questions::simulate::{EntryKind, Fix, KernelRun, PartitionRun, Simulation, Wait};
use crate::report::View;
use crate::report::document::{Block, Document, Help, Item, Table, Tone};
use crate::wording::unknown::conditions;
use crate::words::{code, count, distinct, duration, list, number, percent};
pub(crate) use timeline::lane_of;
pub(crate) use waits::{explain, explain_slowdown, label};

/// Up to this many kernels get a lane each; more are drawn by stream.
const MOST_KERNEL_LANES: usize = 12;
/// Makespans that differ by more than this share are worth a word.
const UNCERTAIN: f64 = 0.02;
/// A shorter wait is the scheduler's own delay.
const NOTABLE_US: f64 = 1.0;

impl View for Simulation {
    const NAME: &'static str = "simulate";

    fn document(&self) -> Document {
        let cause = main_delay(self).or_else(|| main_slowdown(self)).unwrap_or_default();
        let condition = match self.conditions.as_slice() {
            [] => String::new(),
            unknowns => format!(" This prediction holds if {}.", conditions(unknowns)),
        };
        let mut document = Document::new(Tone::Plain, verdict(self) + &cause + &condition);
        uncertainty(self, &mut document);
        timeline::timeline(self, &mut document);
        if self.kernels.len() <= MOST_KERNEL_LANES {
            document.push(Block::Table(kernel_table(self)));
        }
        waits::waits(self, &mut document);
        waits::slowdowns(self, &mut document);
        partitions(self, &mut document);
        fixes(self, &mut document);
        document.assumed(&self.assumed);
        document
    }

    fn rows(&self) -> Table {
        let facts = ["name", "stream", "priority", "queue", "grid_blocks", "at_us", "start_us", "end_us", "waited_us"];
        let waits = Reason::VARIANTS.iter().map(|reason| format!("{}_us", reason.key()));
        let mut table = Table::new(facts.map(String::from).into_iter().chain(waits).chain(["slowed_us".into()]));
        for kernel in &self.kernels {
            let waited = |&reason| total(kernel.waits.iter().filter(|wait| wait.reason == reason).map(|wait| wait.us));
            let slowed = total(kernel.slowdowns.iter().map(|slowdown| slowdown.us));
            let times = [kernel.at_us, kernel.start_us, kernel.end_us, kernel.waited_us];
            let times = times.into_iter().chain(Reason::VARIANTS.iter().map(waited)).chain([slowed]);
            let facts: [&dyn ToString; 5] =
                [&kernel.name, &kernel.stream, &kernel.priority, &cell(kernel.queue), &kernel.grid_blocks];
            table.row(Tone::Plain, facts.map(ToString::to_string).into_iter().chain(times.map(|us| us.to_string())));
        }
        table
    }
}

/// Added in whole nanoseconds, so that no rounding shows.
fn total(times_us: impl Iterator<Item = f64>) -> f64 {
    times_us.fold(0.0, |sum, us| sum + (us * 1e3).round()) / 1e3
}

fn verdict(answer: &Simulation) -> String {
    let (time, gpu) = (duration(answer.makespan_us), &answer.short_name);
    let of_kind = |kind| answer.kernels.iter().filter(move |kernel| kernel.kind == kind);
    let all: Vec<&KernelRun> = of_kind(EntryKind::Kernel).collect();
    if let copies @ 1.. = of_kind(EntryKind::Copy).count() {
        let copies = if copies == 1 { "1 copy".into() } else { format!("{} copies", number(copies)) };
        let (kernels, hidden) = (count(all.len(), "kernel"), percent(hidden_copy_share(answer)));
        return format!(
            "{kernels} and {copies} take {time} on {gpu}, and {hidden} of the copy time overlaps with kernels."
        );
    }
    let kernels = number(all.len());
    match (all.as_slice(), answer.peak_kernels as usize) {
        ([], _) => "The host only waits, and the GPU has no work.".into(),
        ([only], _) => format!("{} takes {time} on {gpu}.", code(&only.name)),
        (_, 1) => format!("No overlap on {gpu}: the {kernels} kernels run one at a time, and take {time} in total."),
        ([one, other], _) => {
            format!(
                "The two kernels take {time} in total on {gpu}, and overlap for {}.",
                duration(time_together(one, other))
            )
        }
        (all, peak) if peak == all.len() => {
            format!("All {kernels} kernels run at once on {gpu}, and take {time} in total.")
        }
        (_, peak) => format!(
            "At most {peak} of the {kernels} kernels run at once on {gpu}, and the whole workload takes {time}."
        ),
    }
}

/// The share of the copies' time in which a kernel runs too.
fn hidden_copy_share(answer: &Simulation) -> f64 {
    let mut changes = Vec::new();
    for kernel in answer.kernels.iter().filter(|kernel| kernel.kind != EntryKind::Sync) {
        let counter = usize::from(kernel.kind == EntryKind::Copy);
        changes.extend(kernel.spans.iter().flat_map(|span| [(span.start, counter, 1), (span.end, counter, -1)]));
    }
    changes.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut running, mut since, mut copying, mut hidden) = ([0; 2], 0.0, 0.0, 0.0);
    for (at, counter, change) in changes {
        let [kernels, copies] = running;
        copying += if copies > 0 { at - since } else { 0.0 };
        hidden += if copies > 0 && kernels > 0 { at - since } else { 0.0 };
        running[counter] += change;
        since = at;
    }
    if copying > 0.0 { hidden / copying } else { 0.0 }
}

fn time_together(one: &KernelRun, other: &KernelRun) -> f64 {
    let pairs = one.spans.iter().flat_map(|a| other.spans.iter().map(move |b| a.end.min(b.end) - a.start.max(b.start)));
    pairs.filter(|&us| us > 0.0).sum()
}

/// The kernel whose first block waits longest for reasons that the program did not ask for, where that is a tenth of
/// the whole or more.
fn main_delay(answer: &Simulation) -> Option<String> {
    let held_us = |kernel| delays(kernel).map(|(us, _)| us).sum::<f64>();
    let (index, kernel) = answer.kernels.iter().enumerate().max_by(|a, b| held_us(a.1).total_cmp(&held_us(b.1)))?;
    let held_us = Some(held_us(kernel)).filter(|&us| us >= answer.makespan_us / 10.0)?;
    let (longest_us, longest) = delays(kernel).max_by(|a, b| a.0.total_cmp(&b.0))?;
    let same_reason = || delays(kernel).filter(|(_, wait)| wait.reason == longest.reason);
    let ahead = distinct(same_reason().filter_map(|(_, wait)| wait.kernel_index));
    let fills_gpu = |&other: &usize| {
        let is_for_itself = |wait: &Wait| wait.reason == Reason::Resource && wait.kernel_index == Some(other);
        answer.kernels[other].waits.iter().any(is_for_itself)
    };
    let outranks = longest.kernel_index.is_some_and(|other| kernel.priority < answer.kernels[other].priority);
    let reason_us = same_reason().map(|(us, _)| us).sum();
    let (explained_us, cause) = match longest.reason {
        Reason::Queue => (reason_us, format!("the streams must share {}", count(answer.connections, "hardware queue"))),
        Reason::KernelAhead if ahead.len() > 1 && ahead.iter().all(fills_gpu) => {
            (reason_us, format!("each of the {} kernels launched before it fills the GPU", number(ahead.len())))
        }
        Reason::Resource if outranks => (
            longest_us,
            format!(
                "{}. A higher priority does not stop blocks that are already running",
                waits::cause(answer, longest, index)
            ),
        ),
        _ => (longest_us, waits::cause(answer, longest, index)),
    };
    let part = match explained_us >= (1.0 - UNCERTAIN) * held_us {
        true => String::new(),
        false => format!(" {} of it", duration(explained_us)),
    };
    Some(format!(" {} is delayed by {},{part} because {cause}.", code(&kernel.name), duration(held_us)))
}

/// Each wait that the program did not ask for, with how much of it comes before the kernel's first block.
fn delays(kernel: &KernelRun) -> impl Iterator<Item = (f64, &Wait)> {
    let unasked = kernel.waits.iter().filter(|wait| !wait.reason.is_asked_for());
    unasked.map(|wait| (wait.us.min(kernel.start_us - wait.from_us), wait)).filter(|&(us, _)| us > 0.0)
}

/// The largest slowdown, where it is a tenth of the whole or more.
fn main_slowdown(answer: &Simulation) -> Option<String> {
    let largest =
        answer.kernels.iter().enumerate().filter_map(|(index, kernel)| Some((index, kernel.slowdowns.first()?)));
    let (index, slowdown) = largest.max_by(|a, b| a.1.us.total_cmp(&b.1.us))?;
    (slowdown.us >= answer.makespan_us / 10.0).then(|| format!(" {}", waits::slowed_by(answer, slowdown, index)))
}

fn uncertainty(answer: &Simulation, document: &mut Document) {
    let [least, most] = answer.makespan_range_us;
    if most - least > UNCERTAIN * answer.makespan_us {
        let is_paced = answer.assumed.contains(&Assumption::Program(ProgramAssumption::PacedByDemands));
        let estimates = if is_paced { ", and `sm_share` and `memory_share` are estimates" } else { "" };
        document.note(format!(
            "The total time can range from {} to {}, because the order in which SMs take blocks varies from run to \
             run{estimates}.",
            duration(least),
            duration(most)
        ));
    }
}

fn kernel_table(answer: &Simulation) -> Table {
    let mut table = Table::new(["kernel", "stream", ">blocks", ">fit per SM", ">launched", ">start", ">end"]);
    for kernel in &answer.kernels {
        let blocks = kernel.blocks_per_sm.map(|per_sm| [number(kernel.grid_blocks), number(per_sm)]);
        let cells = [kernel.name.to_string(), kernel.stream.to_string()].into_iter().chain(blocks.unwrap_or_default());
        table.row(Tone::Plain, cells.chain([kernel.at_us, kernel.start_us, kernel.end_us].map(duration)));
    }
    table
}

fn partitions(answer: &Simulation, document: &mut Document) {
    if answer.partitions.is_empty() {
        return;
    }
    let share = |partition: &PartitionRun| format!("{} has {}", code(&partition.name), count(partition.sms, "SM"));
    let was_searched = answer.partitions.iter().all(|partition| partition.best.is_some());
    let judgement = match answer.fixes.iter().any(|fix| fix.kind == FixKind::Split) {
        true => " Another split of the SMs is better: see below.",
        false if was_searched => " No other split of the SMs is noticeably better.",
        false => "",
    };
    document.heading("Partitions");
    document.text(format!("{}.{judgement}", list(answer.partitions.iter().map(share), "and")));
}

fn fixes(answer: &Simulation, document: &mut Document) {
    if !answer.fixes.is_empty() {
        document.heading("Changes that help in the simulation");
    }
    for fix in &answer.fixes {
        let help = Help { edits: fix.edits.clone(), ..Help::new(&fix.description, fix.code.clone()) };
        let item = Item::new(Tone::Good, "faster", outcome(fix, answer.makespan_us));
        document.push(Block::Item(Item { helps: vec![help], ..item }));
    }
    if answer.fixes_untried > 0 {
        let untried = count(answer.fixes_untried, "change");
        document
            .note(format!("To save time, warpfit did not try {untried}. {} tries every change.", option("all_fixes")));
    }
}

fn outcome(fix: &Fix, before_us: f64) -> String {
    let after = duration(fix.makespan_us);
    if let Some((kernel, end)) = fix.kernel.as_ref().zip(fix.kernel_end_us) {
        return format!("{} would end at {}, and the workload would take {after}", code(kernel), duration(end));
    }
    match fix.gain_us.map(|gain| percent(gain / before_us)) {
        [least, most] if least == most => format!("the workload would take {after}, which is {most} shorter"),
        [least, most] => format!("the workload would take about {after}, which is {least} to {most} shorter"),
    }
}
