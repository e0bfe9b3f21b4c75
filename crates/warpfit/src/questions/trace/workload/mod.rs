//! A profile's program as a workload for the scheduler model: to export it, and for the changes that a replay of its
//! dependencies cannot follow.

mod copy_times;
mod entries;
mod export;
mod kernel_times;

use std::collections::{BTreeMap, BTreeSet};

pub(super) use self::entries::stream_of;
pub use self::export::Export;
use super::analysis::Replayed;
use super::program::{Awaited, Launching, PauseKind, Program, Scenario, Timing, is_in_graph};
use super::time::Stretch;
use crate::error::Result;
use crate::hardware::Device;
use crate::hardware::delays::Delays;
use crate::hardware::time::micros;
use crate::program::{Entry, PartitionSize, Workload};
use crate::questions::simulate::lower;
use crate::questions::typical::typical_run;
use crate::sim::Rules;

pub(super) const DEFAULT_CONNECTIONS: u32 = 8;

/// What an entry stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
    Node(usize),
    Pause(usize),
}

/// A program with each node as it would run alone, and not yet at any time.
pub(super) struct Model<'a> {
    pub program: &'a Program<'a>,
    pub device: &'a Device,
    /// The hardware queues that it had.
    pub connections: u32,
    /// One for each node.
    pub entries: Vec<Entry>,
}

/// The workload of one scenario.
#[derive(Clone)]
pub(super) struct Draft {
    pub workload: Workload,
    /// One for each entry.
    pub parts: Vec<Part>,
    /// The workload's time 0 on the profile's clock.
    pub origin: i64,
}

impl<'a> Model<'a> {
    pub fn of(program: &'a Program<'a>, replayed: &'a Replayed) -> Result<Self> {
        let device = &*replayed.device;
        let entries = entries::of_nodes(program, device, &replayed.priorities);
        let mut model = Self { program, device, connections: connections(program), entries };
        kernel_times::fit(&mut model, replayed)?;
        copy_times::take_out_waits(&mut model);
        entries::add_triggers(program, &mut model.entries);
        Ok(model)
    }

    /// The host makes each call when a replay of `scenario` has it, and its waits move the calls after them.
    pub fn draft(&self, scenario: &Scenario) -> Draft {
        let program = self.program;
        let timing = program.replay(scenario);
        let origin = timing.nodes.iter().map(|ran| ran.start).min().unwrap_or(0);
        let since_origin = |time: i64| micros((time - origin).max(0).unsigned_abs());
        let arrivals = self.arrivals(&timing);
        let waking = Delays::of(&self.device.arch).edges.host as i64;
        let mut pauses = (0..program.pauses.len()).filter(|&pause| !scenario.dropped[pause]).peekable();
        let (mut kernels, mut parts, mut done) = (Vec::new(), Vec::new(), i64::MIN);
        for (index, node) in program.nodes.iter().enumerate() {
            while let Some(pause) = pauses.next_if(|&pause| program.pauses[pause].lasted.start < node.issued) {
                let Some(wait) = entries::of_wait(program, pause, &self.entries).filter(|_| index > 0) else {
                    continue;
                };
                let until =
                    if let Awaited::Node(node) = program.pauses[pause].awaited { timing.nodes[node].end } else { done };
                let at_us = since_origin(timing.pauses[pause].start);
                let held_us = to_nanosecond((since_origin(until + waking) - at_us).max(0.0));
                kernels.push(Entry { at_us: Some(at_us), held_us: Some(held_us), ..wait });
                parts.push(Part::Pause(pause));
            }
            let mut entry = self.changed_entry(index, scenario);
            let at_us = since_origin(arrivals[index]);
            let staging = pauses
                .peek()
                .map(|&pause| program.pauses[pause])
                .filter(|pause| pause.kind == PauseKind::Staging(index));
            entry.pageable = staging.is_some_and(|pause| pause.awaited != Awaited::Nothing);
            entry.held_us = entry.pageable.then(|| to_nanosecond(since_origin(timing.nodes[index].end) - at_us));
            kernels.push(Entry { at_us: Some(at_us), ..entry });
            parts.push(Part::Node(index));
            done = done.max(timing.nodes[index].end);
        }
        if scenario.launching == Launching::AsGraphs {
            capture(&mut kernels);
        }
        Draft {
            workload: Workload {
                connections: Some(self.connections).filter(|&queues| queues != DEFAULT_CONNECTIONS),
                partitions: self.partitions(),
                kernels,
                ..Workload::default()
            },
            parts,
            origin,
        }
    }

    /// When each node reaches the GPU. The host makes its calls in order, so none can be later than the next.
    fn arrivals(&self, timing: &Timing) -> Vec<i64> {
        let mut arrivals = timing.arrived.clone();
        for index in (1..arrivals.len()).rev() {
            arrivals[index - 1] = arrivals[index - 1].min(arrivals[index]);
        }
        arrivals
    }

    fn changed_entry(&self, node: usize, scenario: &Scenario) -> Entry {
        let mut entry = self.entries[node].clone();
        let recorded = self.program.nodes[node].ran.length();
        if scenario.durations[node] != recorded {
            let kept = scenario.durations[node] as f64 / recorded as f64;
            for time in [&mut entry.block_us, &mut entry.us, &mut entry.trigger_us, &mut entry.prologue_us] {
                *time = time.map(|us| us * kept);
            }
        }
        entry
    }

    fn partitions(&self) -> BTreeMap<String, PartitionSize> {
        let sized = self.program.run.track.partitions.iter().filter_map(|(&context, &sms)| Some((context, sms?)));
        sized.map(|(context, sms)| (entries::partition_name(context), PartitionSize::Sms(sms))).collect()
    }
}

/// Recent profiles record the queue that each kernel went through. More than the default, or one for several streams,
/// shows that the program chose their number.
pub(super) fn connections(program: &Program<'_>) -> u32 {
    let kernels = (0..program.nodes.len()).map(|node| program.operation(node)).filter(|one| one.shape.is_some());
    let paths = kernels.filter(|kernel| !is_in_graph(kernel)).filter_map(|kernel| kernel.channel.zip(kernel.stream));
    let (channels, streams): (BTreeSet<u32>, BTreeSet<u64>) = paths.unzip();
    match u32::try_from(channels.len()).unwrap_or(u32::MAX) {
        1 if streams.len() > 1 => 1,
        seen => seen.max(DEFAULT_CONNECTIONS),
    }
}

/// Makes a graph of each run of entries that the host launches at one time.
fn capture(entries: &mut [Entry]) {
    let together =
        |a: &Entry, b: &Entry| a.at_us == b.at_us && [a, b].iter().all(|it| it.sync.is_none() && !it.pageable);
    for (number, run) in entries.chunk_by_mut(together).filter(|run| run.len() > 1).enumerate() {
        run.iter_mut().for_each(|entry| entry.graph = Some(format!("graph {number}")));
    }
}

impl Draft {
    /// When each node runs, on the profile's clock, as a profiler would show it.
    pub fn schedule(&self, device: &Device) -> Result<Vec<Stretch>> {
        let lowered = lower(&self.workload, device)?;
        let (run, _) = typical_run(&lowered, &Rules { several_draws: false, ..Rules::ALL }, &mut ())?;
        let nodes = run.ops.iter().zip(&self.parts).filter(|(_, part)| matches!(part, Part::Node(_)));
        let on_clock = |time: u64| self.origin.saturating_add_unsigned(time);
        Ok(nodes.map(|(op, _)| Stretch { start: on_clock(op.start()), end: on_clock(op.end()) }).collect())
    }
}

fn to_nanosecond(us: f64) -> f64 {
    (us * 1e3).round() / 1e3
}
