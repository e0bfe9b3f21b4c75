//! The launch to recommend: the fastest of those that do the same work, or the kernel's own.

use super::behavior::{Threads, Tie};
use super::candidates::USUAL_BLOCK;
use super::cost::{Costs, Term, USUAL_SMS};
use super::same_work::Results;
use super::{Case, block_sizes};
use crate::hardware::WARP;
use crate::units::Dim3;

/// The model cannot tell launches apart that are closer than this, so the kernel's own stays.
const LEAST_GAIN: f64 = 1.04;
/// Of launches this close to the fastest, the one nearest to the kernel's own is taken.
const AS_GOOD: f64 = 1.005;
/// What a block must gain over one whose extents are powers of two, which keep rows aligned and suit most code.
const ODD_EXTENT: f64 = 1.02;
/// What a block of less than a warp must gain. It pays only where each lane touches memory of its own.
const PART_OF_A_WARP: f64 = 1.1;
/// A block that does not divide the grid's threads is worth a mention from this gain on.
const WORTH_A_NEW_GRID: f64 = 1.15;

/// What is known of a launch beyond its [`Case`].
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Hints {
    /// The part of the dynamic shared memory that each thread brings.
    pub smem_per_thread: u32,
    /// How long the launch took, where it was timed.
    pub measured_ns: Option<f64>,
    /// A term to leave out, which shows what it is worth.
    pub without: Option<Term>,
}

#[expect(clippy::large_enum_variant, reason = "it is matched at once and never stored")]
pub(crate) enum Recommendation<'a> {
    Change { to: Case<'a>, gain: Gain },
    Keep(Keep<'a>),
}

/// Why another launch is faster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Gain {
    Saves(Term),
    /// The kernel loops over its grid, which leaves most of the GPU empty.
    FillsGpu,
}

/// Why a kernel keeps its launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Keep<'a> {
    NoneFaster,
    Tied(&'a Tie),
    RequiredBlock,
    Clusters,
    Cooperative,
    /// There is no PTX, but the threads of a block share memory or wait for each other.
    WorksTogether,
    /// This block would be faster, but no grid of it has the same threads.
    Indivisible(Dim3),
    /// The grid is so small that the number of SMs decides, which is not known.
    UnknownSms,
}

impl<'a> Case<'a> {
    /// What to launch in place of this, which must break no rule.
    pub fn recommendation(&self, hints: Hints) -> Recommendation<'a> {
        if let Some(reason) = self.reason_to_keep(hints) {
            return Recommendation::Keep(reason);
        }
        if let Some(to) = self.filling_the_gpu(hints) {
            return Recommendation::Change { to, gain: Gain::FillsGpu };
        }
        let costs = Costs::of(self, hints.measured_ns);
        let (safe, others): (Vec<_>, Vec<_>) =
            self.candidates(&costs, hints).partition(|(other, _)| self.results_under(other) != Results::MayDiffer);
        if let Some(to) = self.fastest_of(&safe, LEAST_GAIN) {
            return Recommendation::Change { to, gain: Gain::Saves(costs.main_term(&to)) };
        }
        let indivisible = || self.fastest_of(&others, WORTH_A_NEW_GRID).map(|other| Keep::Indivisible(other.block()));
        Recommendation::Keep(self.tie().map(Keep::Tied).or_else(indivisible).unwrap_or(Keep::NoneFaster))
    }

    /// Whether the model can tell that `other`, a launch of the same work, is slower.
    pub fn is_clearly_faster_than(&self, other: &Self) -> bool {
        self.blocks() > 0 && other.blocks() > 0 && Costs::of(other, None).speedup(self, None) >= LEAST_GAIN
    }

    /// For a block that is too large: the best of those that launch and keep the same threads along each axis. Whether
    /// the kernel can take it is not asked.
    pub fn with_smaller_block(&self, hints: Hints) -> Option<Self> {
        let smaller = self.reshaped_with_smem(self.smaller_block()?, hints.smem_per_thread);
        let can_improve = smaller.broken_rules().is_empty() && self.results_under(&smaller) != Results::MayDiffer;
        match can_improve.then(|| smaller.recommendation(hints)) {
            Some(Recommendation::Change { to, .. }) if self.results_under(&to) != Results::MayDiffer => Some(to),
            _ => Some(smaller),
        }
    }

    /// The block for a large grid of a kernel that has no block yet. `None` where no block launches. Whether the kernel
    /// can take it is not asked.
    pub fn with_first_block(&self, smem_per_thread: u32) -> Option<Self> {
        let large = self.changed(|_, launch| launch.grid = None);
        let sized = |threads| large.with_threads(threads, smem_per_thread);
        let usual = block_sizes(self)
            .filter(|&threads| sized(threads).blocks() > 0)
            .min_by_key(|&threads| (threads > USUAL_BLOCK, !threads.is_power_of_two(), threads.abs_diff(USUAL_BLOCK)))
            .map(sized)?;
        let hints = Hints { smem_per_thread, ..Hints::default() };
        let others: Vec<_> = usual.candidates(&Costs::of(&usual, None), hints).collect();
        usual.fastest_of(&others, LEAST_GAIN).or(Some(usual))
    }

    fn reason_to_keep(&self, hints: Hints) -> Option<Keep<'a>> {
        let shares_memory = self.smem() > 0 || self.kernel.barriers > Some(0);
        let few_blocks = 4 * u64::from(USUAL_SMS * self.blocks());
        let is_small = self.launch.grid.is_some_and(|grid| grid.volume() < few_blocks);
        Some(match () {
            () if self.kernel.required_block.is_some() => Keep::RequiredBlock,
            () if self.cluster().is_some() => Keep::Clusters,
            () if self.launch.cooperative => Keep::Cooperative,
            () if self.behavior.is_none() && shares_memory && hints.smem_per_thread == 0 => Keep::WorksTogether,
            () if self.device.sms.is_none() && is_small => self.tie().map_or(Keep::UnknownSms, Keep::Tied),
            () => return None,
        })
    }

    /// One full wave, for a kernel that is proved to loop over a grid which fills less than half of the GPU.
    fn filling_the_gpu(&self, hints: Hints) -> Option<Self> {
        let loops_over_grid = self.behavior?.axes[0].threads == Threads::Any;
        let own_threads = self.grid_threads().filter(|_| loops_over_grid)?;
        let without_grid = self.changed(|_, launch| launch.grid = None);
        let block = match without_grid.recommendation(Hints { measured_ns: None, ..hints }) {
            Recommendation::Change { to, .. } => to.block(),
            Recommendation::Keep(_) => self.block(),
        };
        let reshaped = self.reshaped_with_smem(block, hints.smem_per_thread);
        let (wave, grid) = (reshaped.resident_blocks()?.exact()?, reshaped.launch.grid?);
        let columns = wave / grid.y.saturating_mul(grid.z);
        let full = reshaped.changed(|_, launch| launch.grid = Some(Dim3 { x: columns, ..grid }));
        let doubles = full.grid_threads()?[0] >= 2 * own_threads[0];
        (doubles && self.results_under(&full) == Results::Same && full.broken_rules().is_empty()).then_some(full)
    }

    /// The best of `others`, each given with its speedup, if it gains enough.
    fn fastest_of(&self, others: &[(Self, f64)], least_gain: f64) -> Option<Self> {
        let own = self.block().axes();
        let merit = |(other, speedup): &(Self, f64)| {
            let is_plain = |(new, old): (u32, u32)| new == old || new.is_power_of_two();
            match other.block().axes().into_iter().zip(own).all(is_plain) {
                _ if other.threads() < WARP.min(self.threads()) => speedup / PART_OF_A_WARP,
                true => *speedup,
                false => speedup / ODD_EXTENT,
            }
        };
        let best = others.iter().map(merit).reduce(f64::max).filter(|&best| best >= least_gain)?;
        let distance = |other: &Self| {
            let steps = other.block().axes().into_iter().zip(own).map(|(new, old)| f64::from(new) / f64::from(old));
            steps.map(|ratio| ratio.log2().powi(2)).sum::<f64>()
        };
        let as_good = others.iter().filter(|other| merit(other) * AS_GOOD >= best).map(|(other, _)| *other);
        as_good.min_by(|a, b| distance(a).total_cmp(&distance(b)).then(b.block().x.cmp(&a.block().x)))
    }
}
