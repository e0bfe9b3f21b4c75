//! From how long each kernel took to how it would run alone: its demands, and the time of one of its blocks.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::{Model, to_nanosecond};
use crate::error::Result;
use crate::hardware::time::{Nanos, micros};
use crate::program::{Entry, OpId, Program, Stream, Workload};
use crate::questions::simulate::lower;
use crate::questions::trace::analysis::Replayed;
use crate::questions::trace::demands;
use crate::questions::typical::typical_run;
use crate::sim::{Rules, block_time_for};

/// Fitting takes up to so many runs of each episode, and simulates up to so many kernels in all.
const MOST_PASSES: usize = 20;
const KERNELS_TO_SIMULATE: usize = 20_000;
/// An episode is fitted once every kernel ends within this share of its duration, or a microsecond, of when it did.
const CLOSE_ENOUGH: f64 = 0.02;
/// What is left of a kernel's time, at the least, after one pass and after all.
const LEAST_STEP: f64 = 0.3;
const LEAST_KEPT: f64 = 0.02;
/// A race that the model gets wrong can shorten a kernel but not lengthen it, so demands are taken a little low.
const FITTING: Rules = Rules { several_draws: false, demand_bias: -0.15, ..Rules::ALL };

/// Kernels that ran with no gap between them, of which each overlapped another. They are nodes, by start.
type Episode = Vec<usize>;

pub(super) fn fit(model: &mut Model<'_>, replayed: &Replayed) -> Result<()> {
    let episodes = episodes(model);
    let durations = likely_durations(model, &episodes);
    demands::describe(model.program, replayed, &durations, &mut model.entries);
    set_block_times(model, &durations)?;

    let kernels: usize = episodes.iter().map(Vec::len).sum();
    let passes = (KERNELS_TO_SIMULATE / kernels.max(1)).min(MOST_PASSES);
    let fitted = episodes.par_iter().map(|episode| Fit::of(model, episode, &durations).run(passes));
    for (episode, block_times) in episodes.iter().zip(fitted.collect::<Result<Vec<_>>>()?) {
        episode.iter().zip(block_times).for_each(|(&node, block_us)| model.entries[node].block_us = block_us);
    }
    Ok(())
}

fn episodes(model: &Model<'_>) -> Vec<Episode> {
    let nodes = &model.program.nodes;
    let mut by_start: Vec<usize> = (0..nodes.len()).filter(|&node| model.entries[node].is_kernel()).collect();
    by_start.sort_by_key(|&node| nodes[node].ran.start);
    let (mut episodes, mut busy_until) = (Vec::<Episode>::new(), i64::MIN);
    for node in by_start {
        match episodes.last_mut() {
            Some(episode) if nodes[node].ran.start < busy_until => episode.push(node),
            _ => episodes.push(vec![node]),
        }
        busy_until = busy_until.max(nodes[node].ran.end);
    }
    episodes.retain(|episode| episode.len() > 1);
    episodes
}

/// Each node's recorded duration, or for one that had company, that of the like launch when it had none.
fn likely_durations(model: &Model<'_>, episodes: &[Episode]) -> Vec<i64> {
    let program = model.program;
    let mut durations: Vec<i64> = program.nodes.iter().map(|node| node.ran.length()).collect();
    let mut had_company = vec![false; durations.len()];
    episodes.iter().flatten().for_each(|&node| had_company[node] = true);

    let identity = |node: usize| Some((program.group_index(node)?, program.operation(node).operator));
    let mut alone: BTreeMap<_, Vec<i64>> = BTreeMap::new();
    for node in (0..durations.len()).filter(|&node| !had_company[node]) {
        alone.entry(identity(node)).or_default().push(durations[node]);
    }
    alone.remove(&None);
    alone.values_mut().for_each(|times| times.sort_unstable());
    for &node in episodes.iter().flatten() {
        let waits_for_others = program.run.group(program.nodes[node].operation).is_some_and(|it| it.communicates);
        if let Some(times) = alone.get(&identity(node)).filter(|_| !waits_for_others) {
            durations[node] = durations[node].min(times[times.len() / 2]);
        }
    }
    durations
}

/// Gives each kernel the block time with which it takes its duration when it has the GPU to itself.
fn set_block_times(model: &mut Model<'_>, durations: &[i64]) -> Result<()> {
    let kernels: Vec<usize> = (0..durations.len()).filter(|&node| model.entries[node].is_kernel()).collect();
    if kernels.is_empty() {
        return Ok(());
    }
    let program = lower(&side_by_side(model, &kernels), model.device)?;
    for (op, &node) in program.ops.indices().zip(&kernels) {
        let length = in_blocks(durations[node], &program);
        model.entries[node].block_us = Some(micros(block_time_for(&program, op, length)));
    }
    Ok(())
}

/// The part of a profiler's duration that lies between the start of the first block and the end of the last.
fn in_blocks(duration: i64, program: &Program) -> Nanos {
    let duration = duration.unsigned_abs();
    duration.saturating_sub(program.delays.profiled_margin).max(duration / 4)
}

/// Each kernel launched when it started, and waiting for nothing, so that an error in one does not move the next.
fn side_by_side(model: &Model<'_>, kernels: &[usize]) -> Workload {
    let start_of = |node: usize| model.program.nodes[node].ran.start;
    let entry = |(stream, &node): (u64, &usize)| Entry {
        stream: Some(Stream::Number(stream)),
        at_us: Some((start_of(node) - start_of(kernels[0])).max(0) as f64 / 1e3),
        graph: None,
        after: Vec::new(),
        dependent_launch: false,
        ..model.entries[node].clone()
    };
    Workload { partitions: model.partitions(), ..(1..).zip(kernels).map(entry).collect() }
}

/// A kernel that shared the GPU waited for room and was slowed, so its blocks are shorter than its duration says. This
/// looks for the block times under which an episode's kernels end when they did.
struct Fit<'a> {
    model: &'a Model<'a>,
    workload: Workload,
    kernels: Vec<Fitted>,
}

struct Fitted {
    /// As recorded.
    duration: i64,
    /// How long it takes alone with `first_block_us`, which is the first guess.
    first_duration: i64,
    first_block_us: f64,
    /// The factor on both.
    scale: f64,
}

impl<'a> Fit<'a> {
    fn of(model: &'a Model<'a>, episode: &Episode, durations: &[i64]) -> Self {
        let fitted = |&node: &usize| Fitted {
            duration: model.program.nodes[node].ran.length(),
            first_duration: durations[node].max(1),
            first_block_us: model.entries[node].block_us.unwrap_or(0.0),
            scale: 1.0,
        };
        Self { model, workload: side_by_side(model, episode), kernels: episode.iter().map(fitted).collect() }
    }

    /// Gives the block times of the pass that came closest.
    fn run(mut self, passes: usize) -> Result<Vec<Option<f64>>> {
        let block_times = |fit: &Self| fit.workload.kernels.iter().map(|entry| entry.block_us).collect();
        let (mut best, mut least_miss) = (block_times(&self), f64::INFINITY);
        for _ in 0..passes {
            let tried = block_times(&self);
            let (miss, is_close) = self.improve()?;
            if miss < least_miss {
                (best, least_miss) = (tried, miss);
            }
            if is_close {
                break;
            }
        }
        Ok(best)
    }

    /// Simulates the episode and moves each block time. Gives by how much the ends were off in all, and whether each
    /// was close.
    fn improve(&mut self) -> Result<(f64, bool)> {
        let program = lower(&self.workload, self.model.device)?;
        let (run, _) = typical_run(&program, &FITTING, &mut ())?;
        let (mut total_miss, mut is_close) = (0.0, true);
        for (index, (kernel, entry)) in self.kernels.iter_mut().zip(&mut self.workload.kernels).enumerate() {
            let (op, ran) = (&program.ops[OpId::new(index)], &run.ops[OpId::new(index)]);
            if op.grid().is_some_and(|grid| grid.demands.is_none()) {
                continue;
            }
            let too_early = (op.at + in_blocks(kernel.duration, &program)) as f64 - ran.end() as f64;
            total_miss += too_early.abs();
            is_close &= too_early.abs() <= (CLOSE_ENOUGH * kernel.duration as f64).max(1e3);
            kernel.make_up(too_early, ran.end() - ran.start());
            entry.block_us = Some(to_nanosecond(kernel.first_block_us * kernel.scale));
        }
        Ok((total_miss, is_close))
    }
}

impl Fitted {
    /// More work moves its end by as much where it ends alone, and by more where it is slowed throughout. The truth
    /// lies between.
    fn make_up(&mut self, too_early: f64, simulated: Nanos) {
        let alone = self.first_duration as f64 * self.scale;
        let leverage = (alone * (simulated as f64).max(alone)).sqrt();
        let step = (1.0 + too_early / leverage).max(LEAST_STEP);
        // No kernel is faster for having had company.
        let most = self.duration as f64 / self.first_duration as f64;
        self.scale = (self.scale * step).min(most).max(LEAST_KEPT);
    }
}
