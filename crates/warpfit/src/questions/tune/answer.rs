//! What tuning found.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Serialize, Serializer};

use super::Options;
use super::study::Study;
use crate::advice::{Cap, Fix};
use crate::data::capture::{CapturedKernel, Manifest, Obstacle};
use crate::data::code::demangle;
use crate::data::recording::Setup;
use crate::driver::capture::Capture;
use crate::driver::compiler::Limit;
use crate::driver::replayer::{Cache, Comparison};
use crate::front_end::option;
use crate::hardware::Device;
use crate::model::Kernel;
use crate::sorting::Sorting;
use crate::units::Dim3;
use crate::wording;

/// The relative difference that another order of additions is taken to explain.
pub(super) const ROUNDING: f64 = 1e-4;

/// The fastest launches that were found for a program's kernels.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Tuning {
    /// The GPU that the launches were replayed on.
    pub gpu: Option<String>,
    /// The time of all the program's kernels.
    pub total_us: f64,
    /// The part of that time which all winners together save.
    pub saved_share: f64,
    /// The kernels that were tuned, from the one that took the most time down.
    pub kernels: Vec<TunedKernel>,
    /// The others.
    pub(crate) skipped: Vec<Skipped>,
    /// What kept a part of the program from being watched.
    pub warnings: Vec<String>,
    #[serde(skip)]
    pub(crate) pattern: Option<String>,
}

/// One kernel's captured launch, and the variants of it.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TunedKernel {
    /// Its name as compiled.
    pub symbol: String,
    /// Its name demangled.
    pub name: String,
    /// Its part of the program's kernel time.
    pub share: f64,
    /// How often the program launched it.
    pub launches: u64,
    /// How many of those launches had the sizes of the one that was tuned.
    pub launches_alike: u64,
    /// Their mean time in the program.
    pub program_us: f64,
    /// The time of the program's own launch in the replay.
    pub us: f64,
    /// The trial that wins beyond the noise, if one does.
    pub best: Option<Trial>,
    /// The part of the program's kernel time that `best` saves, over the launches that are alike.
    pub saved_share: f64,
    /// How to get `best`.
    pub fix: Option<Fix<Measured>>,
    /// What the L2 cache held when the launches were timed.
    pub(crate) cache: Cache,
    /// Why comparing results says nothing about this launch, so that only proved variants were tried.
    pub(crate) doubt: Option<Doubt>,
    /// The relative difference that was allowed where results vary from run to run.
    pub tolerance: f64,
    /// The program's own launch comes first.
    pub trials: Vec<Trial>,
    /// The program's own launch with fewer and fewer blocks on an SM.
    pub(crate) residency: Vec<Residency>,
    /// What was not tried, and what else there is to know.
    pub notes: Vec<String>,
}

/// One variant of a launch.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Trial {
    /// What it changes in the trial that it started from.
    pub(crate) change: Change,
    /// Threads in a block.
    pub block: Dim3,
    /// Blocks in the grid.
    pub grid: Dim3,
    /// Bytes of dynamic shared memory.
    pub dynamic_smem: u32,
    /// The carve-out hint, in percent.
    pub carveout: Option<u32>,
    /// Registers per thread.
    pub regs: Option<u32>,
    /// The attribute that limits its registers, as it stands in source.
    #[serde(serialize_with = "as_attribute")]
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub(crate) cap: Option<Cap>,
    /// Whether it spills to shared memory.
    pub smem_spilling: bool,
    /// Bytes that its spills store to local memory, where it was compiled.
    pub spill_stores: Option<u32>,
    /// The values of the source's macros.
    pub macros: BTreeMap<String, String>,
    /// The blocks that an SM can hold.
    pub blocks_per_sm: Option<u32>,
    /// Their warps over the most that an SM holds.
    pub occupancy: Option<f64>,
    /// Its time. One that gave wrong results was run only once, and may have done other work.
    pub us: Option<f64>,
    /// How its run ended.
    pub(crate) outcome: Ending,
    /// Whether all memory ended as after the program's own launch, within any tolerance. `None` where that is not known.
    pub same_results: Option<bool>,
    /// The largest difference over the largest value that differs; 0 for the same bits.
    pub difference: Option<f64>,
    /// Whether it is proved to give the same results for any input. If not, it was only checked on this one.
    pub proved: bool,
    /// Whether it was also compared on a changed input, which is done for fast trials that are not proved.
    pub second_input: bool,
    /// Why it has no results.
    pub error: Option<String>,
    #[serde(skip)]
    pub(super) build: Arc<Build>,
}

/// Code that the GPU can load.
#[derive(Debug)]
pub(super) struct Build {
    pub file: PathBuf,
    pub symbol: String,
    pub kernel: Kernel,
}

macro_rules! tags {
    ($($(#[$about:meta])* $name:ident { $($(#[$note:meta])* $tag:ident,)* })*) => {$(
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        #[serde(rename_all = "snake_case")]
        pub(crate) enum $name { $($(#[$note])* $tag,)* }
    )*};
}

tags! {
    /// What a trial changes.
    Change { Own, Block, Grid, Registers, Carveout, Macros, }
    /// How a trial's run ended.
    Ending {
        Same,
        WithinTolerance,
        /// It matches wherever the program's own launch repeats its results.
        Varies,
        Differs,
        /// It matches on the captured input, and not on a changed one.
        DiffersOnOtherInput,
        OutOfBounds,
        Fault,
        NoEnd,
        /// The driver did not launch it.
        Refused,
        NotCompiled,
    }
    /// Why comparing results says nothing about a launch.
    Doubt { ChangesNothing, Varies, }
}

/// The time of a launch with that many blocks on an SM.
#[derive(Clone, Copy, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Residency {
    pub blocks_per_sm: u32,
    pub occupancy: f64,
    pub us: f64,
}

/// What a winning change does.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Measured {
    /// How many times as fast the launch ran with it.
    pub speedup: f64,
    /// Why that is faster, as far as the model can tell.
    pub reasons: Vec<String>,
    /// What to look out for when making it.
    pub cautions: Vec<String>,
}

/// A kernel that was not tuned.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Skipped {
    pub symbol: String,
    pub name: String,
    pub share: f64,
    #[serde(serialize_with = "as_text")]
    #[cfg_attr(test, schemars(with = "String"))]
    pub reason: Reason,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Reason {
    NotCaptured(Obstacle),
    OutOfTime,
    NotInSource,
    Uncheckable(Doubt),
    ReplayFailed(String),
    ReplayNeverEnds(Duration),
}

impl Reason {
    pub const LIBRARY: Self = Self::NotCaptured(Obstacle::Library);
    pub const MINOR: Self = Self::NotCaptured(Obstacle::Minor);
    pub const NOT_NAMED: Self = Self::NotCaptured(Obstacle::NotNamed);
}

impl fmt::Display for Reason {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotCaptured(obstacle) => out.write_str(&wording::tuning::obstacle(*obstacle)),
            Self::OutOfTime => {
                write!(out, "too little time was left to tune it; raise {} to allow more", option("budget"))
            }
            Self::NotInSource => out.write_str("it is not in the source"),
            Self::Uncheckable(doubt) => write!(out, "no variant could be checked, because {doubt}"),
            Self::ReplayFailed(cause) => write!(out, "its launch cannot be replayed alone: {cause}"),
            Self::ReplayNeverEnds(limit) => {
                write!(out, "its replay did not end in {limit:.0?}, so it may wait for the host or for another kernel")
            }
        }
    }
}

impl fmt::Display for Doubt {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ChangesNothing => out.write_str("the captured launch changes nothing in memory"),
            Self::Varies => write!(out, "its results vary from run to run by more than {} allows", option("tolerance")),
        }
    }
}

fn as_text<S: Serializer>(reason: &Reason, out: S) -> Result<S::Ok, S::Error> {
    out.collect_str(reason)
}

fn as_attribute<S: Serializer>(cap: &Option<Cap>, out: S) -> Result<S::Ok, S::Error> {
    cap.map(wording::source::attribute).serialize(out)
}

pub(super) fn name_of(symbol: &str) -> String {
    demangle(symbol).unwrap_or_else(|| symbol.to_owned())
}

impl Ending {
    pub fn is_right(self) -> bool {
        matches!(self, Self::Same | Self::WithinTolerance | Self::Varies)
    }
}

impl Trial {
    pub(super) fn own(launch: &Setup, build: Build) -> Self {
        Self {
            change: Change::Own,
            block: launch.block,
            grid: launch.grid,
            dynamic_smem: launch.dynamic_smem,
            carveout: launch.carveout,
            regs: build.kernel.regs,
            cap: None,
            smem_spilling: false,
            spill_stores: None,
            macros: BTreeMap::new(),
            blocks_per_sm: None,
            occupancy: None,
            us: None,
            outcome: Ending::Refused,
            same_results: None,
            difference: None,
            proved: true,
            second_input: false,
            error: None,
            build: Arc::new(build),
        }
    }

    /// The same settings, to be changed and then run.
    pub(super) fn changed(&self, change: Change) -> Self {
        Self { change, ..self.clone() }
    }

    pub(super) fn under(self, Limit { cap, smem_spilling }: Limit) -> Self {
        Self { cap: Some(cap), smem_spilling, ..self }
    }

    pub(super) fn unbuilt(mut self, cause: String) -> Self {
        self.failed(Ending::NotCompiled, cause);
        Self { regs: None, blocks_per_sm: None, occupancy: None, ..self }
    }

    pub(super) fn failed(&mut self, outcome: Ending, cause: String) {
        (self.outcome, self.error) = (outcome, Some(cause));
        (self.us, self.same_results, self.difference) = (None, None, None);
    }

    pub(super) fn ran(&mut self, outcome: Ending, comparison: &Comparison) {
        (self.outcome, self.us, self.error) = (outcome, Some(comparison.us), None);
        self.same_results = (outcome != Ending::Varies).then_some(outcome.is_right());
        self.difference = Some(comparison.largest());
    }

    /// Whether its results differ by no more than another order of additions explains.
    pub(crate) fn is_rounding(&self) -> bool {
        self.outcome == Ending::Differs && self.difference.is_some_and(|difference| difference <= ROUNDING)
    }

    /// Whether its time says something about the work that the program wants done.
    pub(crate) fn is_worth_timing(&self) -> bool {
        self.outcome.is_right() || self.is_rounding()
    }

    /// Whether its grid does more than follow its block.
    pub(crate) fn is_regridded(&self, own: &Self) -> bool {
        super::launches::covering(own.block, own.grid, self.block) != Some(self.grid)
    }
}

impl TunedKernel {
    pub(super) fn of(
        study: &Study<'_>,
        manifest: &Manifest,
        index: usize,
        best: Option<usize>,
        residency: Vec<Residency>,
        cache: Cache,
    ) -> Self {
        let CapturedKernel { symbol, all, alike, .. } = &manifest.kernels[index];
        let (us, best) = (study.own_us(), best.map(|best| &study.trials[best]));
        // What the launches took longer in the program, as for other kernels beside them, need not shrink.
        let saved_us = best.and_then(|best| best.us).map_or(0.0, |best| (1.0 - best / us) * alike.mean_us().min(us));
        Self {
            symbol: symbol.clone(),
            name: name_of(symbol),
            share: all.us / manifest.total_us,
            launches: all.launches,
            launches_alike: alike.launches,
            program_us: alike.mean_us(),
            us,
            best: best.cloned(),
            saved_share: saved_us * alike.launches as f64 / manifest.total_us,
            fix: best.map(|best| study.fix(best)),
            cache,
            doubt: study.doubt(),
            tolerance: study.tolerance(),
            trials: study.trials.clone(),
            residency,
            notes: study.notes.clone(),
        }
    }
}

impl Tuning {
    pub(super) fn new(capture: &Capture, options: &Options) -> Self {
        let Manifest { total_us, left_out, .. } = &capture.manifest;
        let mut tuning = Self {
            gpu: None,
            total_us: *total_us,
            saved_share: 0.0,
            kernels: Vec::new(),
            skipped: Vec::new(),
            warnings: capture.warnings.clone(),
            pattern: options.kernel.clone(),
        };
        for kernel in left_out {
            let reason =
                if options.names(&kernel.symbol) { Reason::NotCaptured(kernel.obstacle) } else { Reason::NOT_NAMED };
            tuning.leave_out(&kernel.symbol, kernel.us, reason);
        }
        tuning
    }

    fn leave_out(&mut self, symbol: &str, us: f64, reason: Reason) {
        let share = if us > 0.0 { us / self.total_us } else { 0.0 };
        self.skipped.push(Skipped { symbol: symbol.into(), name: name_of(symbol), share, reason });
    }

    pub(super) fn skip(&mut self, kernel: &CapturedKernel, reason: Reason) {
        self.leave_out(&kernel.symbol, kernel.all.us, reason);
    }

    pub(super) fn add(&mut self, gpu: &Device, kernel: TunedKernel) {
        self.gpu = Some(gpu.name().to_owned());
        self.saved_share += kernel.saved_share;
        self.kernels.push(kernel);
    }

    pub(super) fn finished(mut self) -> Self {
        self.skipped.order_by(|a, b| b.share.total_cmp(&a.share));
        self
    }
}
