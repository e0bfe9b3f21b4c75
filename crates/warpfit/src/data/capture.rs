//! A capture: launches of a program's kernels, with all that it takes to make them again in another process.
//!
//! A saved capture starts with its [`Manifest`], as one line of JSON. Each kernel's code and memory follow, and last
//! comes the CRC-32 of all that, in 4 bytes with the lowest first.

use serde::{Deserialize, Serialize};

use super::recording::Setup;
use super::watched;

pub(crate) const FORMAT: &str = "warpfit.capture";
pub(crate) const VERSION: u32 = 1;

/// What a capture holds.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Manifest {
    pub format: String,
    pub version: u32,
    /// The time of all the program's kernels.
    pub total_us: f64,
    /// The kernel that took the most time comes first.
    pub kernels: Vec<CapturedKernel>,
    pub left_out: Vec<LeftOut>,
}

/// One launch of a kernel.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct CapturedKernel {
    pub symbol: String,
    pub gpu: watched::Gpu,
    pub launch: Setup,
    /// All launches of the kernel in the program.
    pub all: Spent,
    /// Those with the grid, block and shared memory of this one.
    pub alike: Spent,
    /// The threads of the largest block that the program launched it with.
    pub most_threads: u32,
    /// The size of its module's fatbin, cubin or PTX.
    pub code_bytes: u64,
    pub snapshot: Snapshot,
}

/// Some launches, and their time on the GPU together.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Spent {
    pub launches: u64,
    pub us: f64,
}

/// What a launch starts from. The file of memory holds the globals and then the buffers, one after the other.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub(crate) struct Snapshot {
    /// The bytes of each.
    pub arguments: Vec<Vec<u8>>,
    /// The module's variables: a name and a size each.
    pub globals: Vec<(String, u64)>,
    /// The allocations that the launch can reach: an address and a size each.
    pub buffers: Vec<(u64, u64)>,
    /// Whether the memory holds pointers, so that it only works at its own addresses.
    pub linked: bool,
    /// Whether the program had made any texture or surface objects.
    pub textures: bool,
}

/// A kernel of the program that is not in the capture.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct LeftOut {
    pub symbol: String,
    pub us: f64,
    pub obstacle: Obstacle,
}

/// Why a kernel was not captured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub(crate) enum Obstacle {
    Library,
    NotNamed,
    /// Other kernels took more of the time.
    Minor,
    /// No call launched it directly: a graph or another kernel did.
    Indirect,
    HostMemory,
    OtherGpu,
    Textures,
    TooManyBuffers,
    NoRoom,
    /// The work ahead of it in its stream did not end.
    Busy,
    /// None of its launches was seen to end.
    Unfinished,
    OldDriver,
    NoCode,
    Unreadable,
}

impl Spent {
    pub fn add(&mut self, other: Self) {
        self.launches += other.launches;
        self.us += other.us;
    }

    pub fn mean_us(self) -> f64 {
        self.us / self.launches.max(1) as f64
    }
}

impl Snapshot {
    /// The length of its file of memory.
    pub fn bytes(&self) -> u64 {
        let sizes = self.globals.iter().map(|global| global.1).chain(self.buffers.iter().map(|buffer| buffer.1));
        sizes.fold(0, u64::saturating_add)
    }
}

/// The name of a file of the kernel at `index`.
pub(crate) fn code_file(index: usize) -> String {
    format!("{index}.code")
}

pub(crate) fn memory_file(index: usize) -> String {
    format!("{index}.memory")
}
