//! What is worth a look in how a kernel was launched. Low occupancy alone never is.

mod shape;

use std::sync::Arc;

use serde::Serialize;

use self::shape::Subject;
use super::scale::Scale;
use crate::hardware::WARP;
use crate::questions::check::Fix;
use crate::timeline::{Gain, Group, Trait};

/// From this many registers per thread, a kernel that an SM holds once or twice keeps a tile in them.
const TILE_REGS: u32 = 128;
/// The shared memory through which such a kernel stages its tiles, at the least.
const TILE_SMEM: u32 = 16 << 10;

/// The kinds of [`Finding`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Code {
    /// The grid leaves much of the GPU unused.
    SmallGrid,
    /// The last of a few waves is nearly empty.
    TailWave,
    /// Larger blocks are likely to be faster.
    TinyBlocks,
    /// A few registers or bytes less would add a block per SM.
    NearStep,
    /// The shared memory configuration costs a wave.
    LowCarveout,
    /// Smaller blocks, or blocks of another shape, are likely to be faster.
    BlockShape,
}

impl Code {
    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::SmallGrid => "small grid",
            Self::TailWave => "last wave",
            Self::TinyBlocks => "tiny blocks",
            Self::NearStep => "almost room for more",
            Self::LowCarveout => "low carve-out",
            Self::BlockShape => "block shape",
        }
    }

    /// The change that mends it, as the subject of a sentence.
    pub(crate) fn change(self) -> &'static str {
        match self {
            Self::SmallGrid => "filling the GPU",
            Self::TailWave => "evening out the waves",
            Self::TinyBlocks => "using larger blocks",
            Self::NearStep => "making room for more blocks",
            Self::LowCarveout => "raising the carve-out",
            Self::BlockShape => "using another block size",
        }
    }
}

/// Something about one kernel's launch shape that is worth a look.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Finding {
    /// Its kind.
    pub code: Code,
    /// An index into `kernels`.
    pub kernel_index: usize,
    /// The kernel's full name.
    pub name: Arc<str>,
    /// The share of kernel time that it touches, which is not the time to be gained.
    pub share: Option<f64>,
    /// What mending it would take off a step, at best. Null without durations.
    pub gain: Option<Gain>,
    /// What is the matter.
    pub message: String,
    /// What to do.
    pub fixes: Vec<Fix>,
    /// The share of its time that the kernel would keep at best.
    #[serde(skip)]
    pub(crate) kept: f64,
    /// Whether the gain comes from a replay.
    #[serde(skip)]
    pub(crate) replayed: bool,
}

/// The findings in the order of `groups`.
pub(super) fn find(groups: &[Group], scale: Scale) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (kernel_index, group) in groups.iter().enumerate() {
        let Some(subject) = Subject::of(group) else { continue };
        let launch = subject.faster_launch();
        let about_grid = [(Code::SmallGrid, subject.small_grid()), (Code::TailWave, subject.tail_wave())];
        let about_kernel = [(Code::LowCarveout, subject.low_carveout()), (Code::NearStep, subject.near_step())];
        // Another launch mends the grid without a change to the kernel, unless there are too few threads for any block.
        let is_open = |code: Code| launch.is_none() || (code == Code::SmallGrid && subject.has_too_few_warps());
        let checks = about_grid.into_iter().filter(|(code, _)| is_open(*code)).chain(about_kernel);
        let others = checks.filter_map(|(code, found)| {
            let (message, fix) = found?;
            let kept = subject.kept(code, &fix);
            let fix = if group.is_from_library() { subject.callers_fix(code)? } else { fix };
            Some((code, message, fix, kept))
        });
        for (code, message, fix, kept) in launch.clone().into_iter().chain(others) {
            let fixes = Some(fix).filter(|fix| fix.launches == Some(true)).into_iter().collect();
            let name = Arc::clone(&group.facts.name);
            let share = scale.share(group);
            findings.push(Finding {
                code,
                kernel_index,
                name,
                share,
                gain: None,
                message,
                fixes,
                kept,
                replayed: false,
            });
        }
    }
    findings
}

/// Whether one or two large blocks on an SM are the kernel's design, as in a GEMM or attention.
pub(super) fn is_tiled(group: &Group) -> bool {
    group.case().is_some_and(|case| {
        let heavy = case.kernel.regs >= Some(TILE_REGS) || case.smem() > case.device.arch.smem_per_block_default;
        let named = group.class.has(Trait::MultipliesMatrices);
        let large = case.kernel.regs >= Some(TILE_REGS) && case.smem() >= TILE_SMEM && case.threads() >= 4 * WARP;
        case.blocks() <= 2 && (large || (named && (heavy || case.blocks() == 1)))
    })
}
