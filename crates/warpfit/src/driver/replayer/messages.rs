//! What warpfit and the replaying process say to each other, a line of JSON each.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::data::capture::Snapshot;
use crate::data::recording::Setup;
use crate::data::watched::Gpu;
use crate::driver::capture::MemoryFile;

/// A build of a kernel, and a launch of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Variant {
    pub code: PathBuf,
    pub symbol: String,
    pub setup: Setup,
}

/// A captured launch, with the file of its memory.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Subject {
    pub gpu: Gpu,
    pub snapshot: Snapshot,
    pub memory: MemoryFile,
    pub own: Variant,
}

/// What the L2 cache holds when a timed launch starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub(crate) enum Cache {
    /// What the same launch has left there.
    Warm,
    /// Nothing of use.
    Cold,
}

/// How the captured input is changed.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Scramble {
    /// Indices stay about in range, so that most kernels still work.
    Slight,
    /// Even a blank image becomes noise, but a kernel that reads indices from memory is likely to fault.
    Thorough,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Request {
    /// Answered with nothing, if there is a driver and a GPU.
    Greet,
    /// Answered with [`Loaded`].
    Load(Box<Subject>),
    /// Changes the input, or changes it back. `Learn` must follow. Answered with nothing.
    Scramble(Scramble),
    /// Runs the program's own launch a few times, to learn what to expect. Answered with [`Baseline`].
    Learn,
    /// Answered with [`Checked`].
    Check(Variant),
    /// Launches them in turn, `rounds` times over. Answered with each one's microseconds.
    Time { variants: Vec<Variant>, rounds: usize, cache: Cache },
}

/// The GPU of the replay, and the driver's figures for the program's own build on it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Loaded {
    pub gpu: Gpu,
    pub regs: u32,
    pub static_smem: u32,
    pub max_threads: u32,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Baseline {
    /// The words of 4 bytes that the launch changes.
    pub changed_words: u64,
    pub writes_out_of_bounds: bool,
    /// The largest relative difference between its own runs; 0 where it repeats every bit.
    pub spread: f64,
    pub us: f64,
    /// What timing adds to any kernel.
    pub overhead_us: f64,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Checked {
    /// The driver did not take the code or the launch.
    Refused(String),
    Ran(Comparison),
}

/// A variant's memory against that of the program's own launch.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Comparison {
    /// The largest relative difference in the buffers that the own launch repeats, and in those that it does not.
    pub where_steady: f64,
    pub where_unsteady: f64,
    /// Whether it wrote between the buffers.
    pub out_of_bounds: bool,
    pub us: f64,
}

impl Comparison {
    pub fn largest(&self) -> f64 {
        self.where_steady.max(self.where_unsteady)
    }
}
