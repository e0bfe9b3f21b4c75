//! When many blocks end together, which SM is refilled first is a race, and two runs on a GPU can differ from there on.
//! So a program is run with several draws of the chip's delays, and the most typical run is the answer.

use std::ops::Range;

use super::engine::{self, OP_COST, Run};
use super::event::Observer;
use super::rules::Rules;
use crate::error::Result;
use crate::program::{Grid, Program};

const MOST_DRAWS: u64 = 21;
/// Demands are far less certain than what further draws could tell.
const MOST_DRAWS_WITH_DEMANDS: u64 = 5;
/// What the largest programs that are drawn more than once get.
const FEWEST_DRAWS: u64 = 9;
/// If this many draws come out alike, races do not matter and the rest are left out.
const FIRST_DRAWS: u64 = 3;
/// A larger program is drawn once: there the races even out, and the time is better spent on fixes.
const MOST_BLOCKS_DRAWN: u64 = 200_000;
/// Long grids are simulated for about this many blocks on each SM.
const BLOCKS_PER_SM: u64 = 160;
/// Runs count as alike where no kernel moves by more than this share of the whole.
const ALIKE: f64 = 0.02;

/// The draws that a program gets. Each can be run by itself.
pub(crate) struct Draws<'a> {
    program: &'a Program,
    rules: Rules,
    most: u64,
}

impl<'a> Draws<'a> {
    pub fn of(program: &'a Program, rules: &Rules) -> Self {
        let size = size_of(program);
        let is_large = size > MOST_BLOCKS_DRAWN;
        let has_demands = program.kernels().any(|(_, grid)| grid.demands.is_some());
        // Placing every block moves a kernel's end by a fraction of a microsecond, and small programs can afford it.
        let rules = Rules { alone_at_once: rules.alone_at_once && (is_large || has_demands), ..*rules };
        let most = match has_demands {
            _ if !rules.several_draws || is_large || !has_races(program) => 1,
            true => MOST_DRAWS_WITH_DEMANDS,
            false => (FEWEST_DRAWS * MOST_BLOCKS_DRAWN / size.max(1)).min(MOST_DRAWS),
        };
        Self { program, rules, most }
    }

    pub fn is_single(&self) -> bool {
        self.most == 1
    }

    pub fn first(&self) -> Range<u64> {
        0..self.most.min(FIRST_DRAWS)
    }

    /// Those that are still needed after the runs of the first.
    pub fn further(&self, first: &[Run]) -> Range<u64> {
        let are_alike = first.iter().all(|run| distance(run, &first[0]) < ALIKE / 10.0);
        self.first().end..if are_alike { 0 } else { self.most }
    }

    pub fn run(&self, draw: u64, observer: &mut impl Observer) -> Result<Run> {
        engine::run(self.program, &self.rules, draw, observer)
    }
}

/// About how many blocks a run simulates.
fn size_of(program: &Program) -> u64 {
    let simulated = |grid: &Grid| match grid.spread {
        0.0 => grid.blocks().min(BLOCKS_PER_SM * u64::from(program.layout.sm_count())),
        _ => grid.blocks().min(MOST_BLOCKS_DRAWN),
    };
    program.kernels().map(|(_, grid)| simulated(grid) + OP_COST).sum()
}

fn has_races(program: &Program) -> bool {
    let is_one_stream = program.streams.len() == 1 && program.kernels().all(|(_, grid)| grid.demands.is_some());
    program.kernels().count() > 1 && !is_one_stream
}

/// The first of those that most others are like.
pub(crate) fn most_typical(runs: &[Run]) -> usize {
    let likeness = |run: &Run| runs.iter().map(|other| 1.0 / (1.0 + (distance(run, other) / ALIKE).powi(2))).sum();
    let likenesses: Vec<f64> = runs.iter().map(likeness).collect();
    (0..runs.len()).min_by(|&a, &b| likenesses[b].total_cmp(&likenesses[a])).unwrap_or(0)
}

/// The furthest that an operation's start or end moves, as a share of the whole.
fn distance(one: &Run, other: &Run) -> f64 {
    let pairs = one.ops.iter().zip(&other.ops);
    let moves = pairs.map(|(a, b)| a.start().abs_diff(b.start()).max(a.end().abs_diff(b.end())));
    moves.max().unwrap_or(0) as f64 / other.makespan as f64
}
