//! One entry of a workload.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Stream;
use super::entry_keys::launch_keys;
use crate::model::{Kernel, Launch, Setup};

/// A kernel, a copy, or a wait of the host. A kernel needs `grid`, `block` and `block_us`.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Entry {
    /// Its name in the report, in `after` and in `parent`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// A number or a name. 0, or left out, is the legacy default stream.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stream: Option<Stream>,
    /// A name or a number for the process that makes the call. Each process has its own streams and its own host thread.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, schemars(with = "Option<Stream>"))]
    pub process: Option<String>,
    /// Lower is more urgent. The first given in a stream holds for its entries that give none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority: Option<i32>,
    /// Whether its stream was made with `cudaStreamNonBlocking`, and so ignores the legacy default stream.
    #[serde(skip_serializing_if = "is_false")]
    pub non_blocking: bool,
    /// The partition of the SMs that its stream belongs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partition: Option<String>,
    /// Entries with one name here are launched as one graph, in the stream and at the time of the first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub graph: Option<String>,
    /// The earlier kernel that launches it from the device. Without a `stream` it is a fire-and-forget launch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,

    /// A binary, PTX file or compiler log that holds the kernel's resources, relative to the workload.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<PathBuf>,
    /// The pattern that picks the kernel in `file`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kernel: Option<String>,
    /// The kernel's resources and launch. In a file its keys stand beside the others.
    #[serde(flatten, serialize_with = "launch_keys")]
    #[cfg_attr(test, schemars(with = "super::entry_keys::LaunchKeys"))]
    pub setup: Setup,
    /// How long one block runs, in microseconds, while the kernel has the GPU to itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block_us: Option<f64>,
    /// How far a block's time may lie from `block_us`, as a share of it from 0 to 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spread: Option<f64>,
    /// How busy it keeps the busiest unit of an SM while it runs alone, from 0 to 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sm_share: Option<f64>,
    /// The share of the GPU's memory bandwidth that it uses while it runs alone, from 0 to 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_share: Option<f64>,
    /// How far those two may be off, as a share of themselves from 0 to 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub share_error: Option<f64>,
    /// Whether it may start once every block of the kernel before it in its stream has triggered or ended.
    #[serde(skip_serializing_if = "is_false")]
    pub dependent_launch: bool,
    /// The part of `block_us` that runs before a dependent launch waits for that kernel to end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prologue_us: Option<f64>,
    /// How far into its own `block_us` a block triggers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trigger_us: Option<f64>,
    /// Whether this is the kernel's first launch under lazy loading.
    #[serde(skip_serializing_if = "is_false")]
    pub first_launch: bool,

    /// Makes the entry a copy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub copy: Option<CopyKind>,
    /// What the copy moves.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, schemars(with = "Option<crate::units::Size>"))]
    pub bytes: Option<u64>,
    /// How long the copy takes alone, in microseconds. Where left out, it follows from `bytes`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub us: Option<f64>,
    /// Whether the host's side of the copy is not pinned, so that the host waits for it.
    #[serde(skip_serializing_if = "is_false")]
    pub pageable: bool,
    /// Makes the entry a wait of the host.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sync: Option<SyncKind>,

    /// When the host makes the call. Never before the entry above.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at_us: Option<f64>,
    /// How long the call held the host when the later `at_us` were taken. They move if it takes more or less.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held_us: Option<f64>,
    /// Names of earlier entries that it waits for, as through an event.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<String>,
    /// Makes it in this many streams, counting up from `stream` or from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub streams: Option<u32>,
    /// Makes it this many times in each of its streams.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeat: Option<u32>,
    /// Goes round the `streams` once for each repeat, instead of giving one stream all its launches and then the next.
    #[serde(skip_serializing_if = "is_false")]
    pub breadth_first: bool,
    /// In an export, the profile's id of the call that made it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub correlation: Option<u64>,

    /// What `file` says about the kernel, once it has been read.
    #[serde(skip)]
    pub(crate) compiled: Option<Kernel>,
    /// Its place among the launches of the workload that it was written out from, so that it keeps its block times.
    #[serde(skip)]
    pub(crate) launch: Option<usize>,
}

/// Where a copy goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub enum CopyKind {
    /// From the host to the GPU.
    #[serde(rename = "h2d")]
    ToDevice,
    /// From the GPU to the host.
    #[serde(rename = "d2h")]
    ToHost,
    /// Within the GPU.
    #[serde(rename = "d2d")]
    OnDevice,
    /// `cudaMemset`.
    #[serde(rename = "set")]
    Set,
}

impl CopyKind {
    pub(crate) fn crosses_host_link(self) -> bool {
        matches!(self, Self::ToDevice | Self::ToHost)
    }
}

/// What the host waits for, besides the entry's `after`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SyncKind {
    /// Everything before it.
    Device,
    /// Everything before it in its stream.
    Stream,
    /// Nothing more.
    Event,
}

impl Entry {
    /// A kernel whose blocks each run for `block_us`. The launch needs a grid.
    pub fn kernel(kernel: Kernel, launch: Launch, block_us: f64) -> Self {
        Self { setup: Setup { kernel, launch }, block_us: Some(block_us), ..Self::default() }
    }

    /// A copy or a set.
    pub fn copy(kind: CopyKind, bytes: u64) -> Self {
        Self { copy: Some(kind), bytes: Some(bytes), ..Self::default() }
    }

    /// A wait of the host.
    pub fn sync(kind: SyncKind) -> Self {
        Self { sync: Some(kind), ..Self::default() }
    }

    /// The same with a name.
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// The same in a stream, given by its number or name.
    pub fn in_stream(self, stream: impl Into<Stream>) -> Self {
        Self { stream: Some(stream.into()), ..self }
    }

    /// The same, waiting also for the earlier entry called `name`.
    pub fn after(mut self, name: impl Into<String>) -> Self {
        self.after.push(name.into());
        self
    }

    /// What was typed about the kernel, and for the rest what its file says.
    pub(crate) fn resources(&self) -> Kernel {
        self.setup.kernel.or(self.compiled.unwrap_or_default())
    }

    pub(crate) fn is_kernel(&self) -> bool {
        self.copy.is_none() && self.sync.is_none()
    }

    /// Its name, or one for the entry at `index` that has none.
    pub(crate) fn name_at(&self, index: usize) -> String {
        let given = self.name.as_ref().filter(|name| !name.trim().is_empty()).or(self.kernel.as_ref());
        given.cloned().unwrap_or_else(|| format!("k{}", index + 1))
    }
}

fn is_false(flag: &bool) -> bool {
    !flag
}
