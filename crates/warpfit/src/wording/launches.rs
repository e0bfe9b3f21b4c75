//! The recommended launch in words: what to launch and why, or why to keep one's own.

use super::faults::AXES;
use crate::advice::Move;
use crate::front_end::option;
use crate::model::behavior::{Cause, Tie};
use crate::model::{Case, DISPATCH_NS, Gain, Keep, Term, warp_of};
use crate::units::Dim3;
use crate::words::{count, duration, number, percent};

/// The condition of every other block that no PTX vouches for.
pub(crate) const ANY_BLOCK: &str = "if the kernel works at any block size";
const SAME_SMEM: &str = " with this shared memory";

/// `128 threads` or `32x4 threads`.
pub(crate) fn counted(dims: Dim3, noun: &str) -> String {
    match dims.axes() {
        [x, 1, 1] => count(x, noun),
        _ => format!("{dims} {noun}s"),
    }
}

/// `128 blocks of 32 threads`, `8x64 blocks of 32x4 threads`, or without a grid `blocks of 256 threads`.
pub(crate) fn launch(case: &Case<'_>) -> String {
    let blocks = case.launch.grid.map_or("blocks".to_owned(), |grid| counted(grid, "block"));
    format!("{blocks} of {}", counted(case.block(), "thread"))
}

/// Another block, with the condition on it where its results are not proved.
pub(crate) fn other_block(step: &Move<'_>) -> String {
    let keeps_smem = step.after.smem() > 0 && step.after.smem() == step.before.smem();
    let same_smem = if keeps_smem && step.after.threads() > step.before.threads() { SAME_SMEM } else { "" };
    match step.is_proved() {
        true => format!("use {}", launch(&step.after)),
        false => format!("use {}, {ANY_BLOCK}{same_smem}", launch(&step.after)),
    }
}

/// The block for a kernel that has none yet.
pub(crate) fn first_block(best: &Case<'_>) -> String {
    let same_smem = if best.smem() > 0 { SAME_SMEM } else { "" };
    let condition = if best.behavior.is_some() { String::new() } else { format!(", {ANY_BLOCK}{same_smem}") };
    format!(
        "use {} for a large grid{condition}: they reach {} occupancy, and no other size is likely to be faster",
        launch(best),
        percent(best.occupancy().fraction())
    )
}

/// What is wrong with the launch before the step.
pub(crate) fn gain(step: &Move<'_>, gain: Gain) -> String {
    let Move { before, after, .. } = step;
    let blocks = before.launch.grid.map(Dim3::volume);
    let own_blocks = format!("blocks of {}", count(before.threads(), "thread"));
    let [occupancy, new_occupancy] = [before, after].map(|case| percent(case.occupancy().fraction()));
    match gain {
        Gain::FillsGpu => {
            let wave = before.resident_blocks().map_or(1, |wave| wave.least.max(1));
            let share = percent(blocks.unwrap_or(0) as f64 / f64::from(wave));
            format!("the kernel loops over its grid, which now fills only {share} of the GPU")
        }
        Gain::Saves(Term::PartialWarps) => {
            let lanes = before.footprint().warps * crate::hardware::WARP;
            format!("{own_blocks} take whole warps, so {} of their {lanes} lanes are idle", lanes - before.threads())
        }
        Gain::Saves(Term::IdleSms) => idle_sms(before),
        Gain::Saves(Term::Dispatch) => match blocks {
            Some(blocks) => format!(
                "the GPU needs {} just to start {}",
                duration(blocks as f64 * DISPATCH_NS / 1e3),
                count(blocks, "block")
            ),
            None => format!("the GPU cannot start {own_blocks} as fast as a short kernel finishes them"),
        },
        Gain::Saves(Term::Sectors) if before.behavior.is_none() => format!(
            "rows of only {} waste memory bandwidth, provided that x runs along the rows of the arrays",
            count(before.block().x, "thread")
        ),
        Gain::Saves(Term::Sectors) => format!(
            "a warp of {} threads touches fewer memory sectors and cache lines than a warp of {}",
            warp_of(after.block()),
            warp_of(before.block())
        ),
        Gain::Saves(Term::ResidentWarps) => format!("occupancy rises from {occupancy} to {new_occupancy}"),
        Gain::Saves(Term::LastWave) => format!("with {own_blocks}, the last wave leaves much of the GPU empty"),
        Gain::Saves(Term::Refill) => format!(
            "an SM holds only {} of {}, and a large part of the SM stands idle between the end of one block and \
             the start of the next",
            count(before.blocks(), "block"),
            count(before.threads(), "thread")
        ),
    }
}

fn idle_sms(case: &Case<'_>) -> String {
    let (blocks, sms) = (case.launch.grid.map_or(0, Dim3::volume), u64::from(case.device.sms.unwrap_or(1)));
    match blocks {
        1 => format!("a single block leaves {} of the {} idle", number(sms - 1), count(sms, "SM")),
        _ if blocks < sms => format!("{blocks} blocks leave {} of the {} idle", number(sms - blocks), count(sms, "SM")),
        _ => format!(
            "{} do not divide evenly: some SMs get {}, while others get {} and finish early",
            count(blocks, "block"),
            number(blocks.div_ceil(sms)),
            number(blocks / sms)
        ),
    }
}

/// Why a kernel keeps its launch, as a clause.
pub(crate) fn reason_to_keep(own: &Case<'_>, reason: Keep<'_>) -> String {
    match reason {
        Keep::NoneFaster => "no other block size is likely to be faster".into(),
        Keep::Tied(cause) => tie(cause),
        Keep::RequiredBlock => "the kernel was compiled for this block only".into(),
        Keep::Clusters => "the blocks of a cluster work together, so another block size may change the results".into(),
        Keep::Cooperative => "a cooperative launch is sized for its blocks to work together".into(),
        Keep::WorksTogether => {
            "the kernel uses shared memory or barriers, so another block size may change its results".into()
        }
        Keep::Indivisible(block) => format!(
            "blocks of {block} threads are likely to be faster, but their grid would add threads. Use them only if the \
             kernel's bounds check stops the extra threads{}",
            if own.behavior.is_some() { String::new() } else { format!(", and {ANY_BLOCK}") }
        ),
        Keep::UnknownSms => format!(
            "the best block size for so small a grid depends on the number of SMs, so name a product or give {}",
            option("sms")
        ),
    }
}

/// What ties a kernel to its block, as a clause.
pub(crate) fn tie(tie: &Tie) -> String {
    let cause = match tie.cause {
        Cause::RequiredBlock => "was compiled for one block only",
        Cause::Cluster => "works in clusters",
        Cause::SharedMemory => "uses shared memory",
        Cause::Barrier => "synchronizes its block",
        Cause::ThreadIndex => "uses `threadIdx` outside its global index",
        Cause::BlockIndex => "uses `blockIdx` outside its global index",
        Cause::BlockSize => "uses `blockDim` outside its global index",
        Cause::GridSize => "uses `gridDim` other than to count the grid's threads",
        Cause::Placement => "reads where or when it runs",
        Cause::Signals => "has threads that may wait for each other",
        Cause::UnseenCall => "calls a function whose code is not in its PTX",
        Cause::NotFollowed => "has code that warpfit cannot follow",
        Cause::Warp => "has the threads of a warp work together",
    };
    let place = tie.line.as_ref().map(|line| format!(" ({line})")).unwrap_or_default();
    format!("the kernel {cause}{place}, so another block size may change its results")
}

/// The loop with which `new` blocks do the work of `old`.
pub(crate) fn loop_over_blocks(old: u64, new: u64) -> String {
    format!("for (size_t b = blockIdx.x; b < {old}; b += {new}), with b in place of blockIdx.x")
}

/// For a grid that is not given: the statements that keep its threads along each axis under the new block.
pub(crate) fn scaled_grid(before: Dim3, after: Dim3) -> Vec<String> {
    let mut lines = Vec::new();
    for (index, axis) in AXES.iter().enumerate() {
        let (old, new) = (before.axes()[index].max(1), after.axes()[index].max(1));
        match () {
            () if old == new => {}
            () if old.is_multiple_of(new) => lines.push(format!("grid.{axis} *= {};", old / new)),
            () => lines.extend([
                format!("assert(grid.{axis} * {old}ull % {new} == 0);"),
                format!("grid.{axis} = grid.{axis} * {old}ull / {new};"),
            ]),
        }
    }
    lines
}
