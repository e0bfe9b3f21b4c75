//! Which launches of a kernel to capture. Only the end of the run shows which is typical, so a few are taken.

use std::sync::Mutex;

use crate::table::{Table, lock};

/// Enough for a program that goes through its sizes from small to large.
const MOST_CAPTURES: u32 = 16;
/// Another grid or block is captured once it has run this many times the threads of the last one captured.
const OVERTAKING: u64 = 4;
/// A first launch often has little to do, so the same launch is captured again at this count, if that is cheap.
const SECOND_LOOK: u64 = 10;
const CHEAP_BYTES: u64 = 256 << 20;

#[derive(Clone, Copy, Default)]
struct History {
    captures: u32,
    /// The last launch that was captured, and its size.
    launch: usize,
    bytes: u64,
}

static KERNELS: Table<usize, History> = Table::new();
/// How often each launch was made, and its threads each time.
static LAUNCHES: Table<usize, (u64, u64)> = Table::new();
/// Held from reading a row to writing it.
static TURN: Mutex<()> = Mutex::new(());

/// Counts a launch, and gives whether to capture it.
pub fn is_due(kernel: usize, launch: usize, threads: u64) -> bool {
    let _turn = lock(&TURN);
    let history = KERNELS.get(&kernel).unwrap_or_default();
    if history.captures >= MOST_CAPTURES {
        return false;
    }
    let count = LAUNCHES.get(&launch).map_or(0, |(count, _)| count) + 1;
    LAUNCHES.set(launch, (count, threads));
    let weight = |launch| LAUNCHES.get(&launch).map_or(0, |(count, threads)| count.saturating_mul(threads));
    let is_due = match history.captures {
        0 => true,
        _ if launch == history.launch => count == SECOND_LOOK && history.bytes <= CHEAP_BYTES,
        _ => weight(launch) / OVERTAKING > weight(history.launch),
    };
    if is_due {
        KERNELS.set(kernel, History { captures: history.captures + 1, launch, bytes: u64::MAX });
    }
    is_due
}

pub fn captured(kernel: usize, bytes: u64) {
    let _turn = lock(&TURN);
    KERNELS.set(kernel, History { bytes, ..KERNELS.get(&kernel).unwrap_or_default() });
}

pub fn stop(kernel: usize) {
    let _turn = lock(&TURN);
    KERNELS.set(kernel, History { captures: MOST_CAPTURES, ..History::default() });
}
