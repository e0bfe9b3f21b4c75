//! `warpfit tune`: captures a program's launches, and finds faster ones by replaying them.
//!
//! `capturing` follows the program. A `study` tries what `launches`, `registers` and `macros` propose for one kernel,
//! in the order that `explorer` picks where they are many, and `contest` decides whether any of it wins.

mod answer;
mod capturing;
mod contest;
mod explorer;
mod fix;
mod formula;
mod launches;
mod macros;
mod registers;
mod study;
mod typical;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub(crate) use answer::{Change, Ending, Reason, Residency};
pub use answer::{Measured, Trial, TunedKernel, Tuning};
pub use capturing::Capturing;
pub use macros::Macros;
use study::{Halt, Study};

use crate::data::code::Pattern;
use crate::driver::capture::Capture;
use crate::driver::compiler::Compiler;
use crate::driver::replayer::Replayer;
use crate::error::{Error, Result};

/// A longer time could not be added to the clock.
const LONGEST_BUDGET: Duration = Duration::from_secs(1 << 30);
/// How often a kernel's own launch runs, to learn its results and its time.
const RUNS_BEFORE_A_VARIANT: f64 = 7.0;
/// As its only argument, this has the `warpfit` command replay launches for another process.
pub const SERVE_FLAG: &str = "--serve-replays";

/// What to tune, and how.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// Only the kernels whose names have this as a part, or match it as a glob, be they a library's or not.
    pub kernel: Option<String>,
    /// How many kernels to tune, from the one that took the most time down.
    pub top: usize,
    /// For the search, over all kernels. Confirming a winner may take a little longer.
    pub budget: Duration,
    /// How far results may differ, as a part of the largest value that differs. Left out, they must have the same
    /// bits wherever the program's own launch repeats its bits.
    pub tolerance: Option<f64>,
    /// Macros of the source to search, in place of the launch's own settings.
    pub macros: Option<Macros>,
    /// For register caps and source.
    pub compiler: Compiler,
    /// CUPTI's library, or a folder or toolkit that holds it. Without it, it is searched for.
    pub cupti: Option<PathBuf>,
    /// A program and its arguments, which must end in a call of [`serve`](crate::driver::replayer::serve). By default
    /// it is the `warpfit` on the `PATH`, with [`SERVE_FLAG`].
    pub replayer: Vec<OsString>,
    progress: Option<Arc<ProgressHandler>>,
}

type ProgressHandler = dyn Fn(Progress<'_>) + Send + Sync;

/// How far tuning has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// The kernel that is being tuned.
    pub kernel: &'a str,
    /// Its variants that have been tried.
    pub trials: usize,
    /// The kernels that are done.
    pub done: usize,
    /// All kernels that are to be tuned.
    pub total: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            kernel: None,
            top: 16,
            budget: Duration::from_secs(60),
            tolerance: None,
            macros: None,
            compiler: Compiler::default(),
            cupti: None,
            replayer: ["warpfit", SERVE_FLAG].map(OsString::from).into(),
            progress: None,
        }
    }
}

impl Options {
    /// Calls `handler` for each variant that is tried.
    pub fn on_progress(mut self, handler: impl Fn(Progress<'_>) + Send + Sync + 'static) -> Self {
        self.progress = Some(Arc::new(handler));
        self
    }

    fn names(&self, symbol: &str) -> bool {
        self.kernel.as_ref().is_none_or(|pattern| Pattern::new(pattern).matches(symbol, &answer::name_of(symbol)))
    }

    fn validate(&self) -> Result<()> {
        if self.top == 0 {
            return Err(Error::input("at least one kernel must be tuned"));
        }
        match self.tolerance.filter(|tolerance| !(0.0..1.0).contains(tolerance)) {
            Some(tolerance) => Err(Error::input(format!("a tolerance is at least 0 and less than 1, not {tolerance}"))),
            None => Ok(()),
        }
    }
}

/// Captures launches and tunes them. It starts its replaying process at once, so that this is ready when it is needed.
pub struct Tuner {
    options: Options,
    replayer: Replayer,
}

impl Tuner {
    /// An error where the options contradict themselves.
    pub fn new(options: Options) -> Result<Self> {
        options.validate()?;
        Ok(Self { replayer: Replayer::new(options.replayer.clone()), options })
    }

    /// Sets `command` up to be watched, with all that it starts. It is an error where there is no driver or CUPTI.
    pub fn prepare(&self, command: &mut Command) -> Result<Capturing> {
        Capturing::prepare(command, &self.options)
    }

    /// Replays the captured launches on the GPU, and searches for faster ones.
    pub fn tune(mut self, capture: &Capture) -> Result<Tuning> {
        let (options, mut chosen) = (&self.options, Vec::new());
        let mut tuning = Tuning::new(capture, options);
        for (index, kernel) in capture.manifest.kernels.iter().enumerate() {
            match options.names(&kernel.symbol) {
                true if chosen.len() < options.top => chosen.push((index, kernel)),
                true => tuning.skip(kernel, Reason::MINOR),
                false => tuning.skip(kernel, Reason::NOT_NAMED),
            }
        }
        if !chosen.is_empty() {
            self.replayer.greet()?;
        }
        let start = Instant::now();
        for (done, &(index, kernel)) in chosen.iter().enumerate() {
            let left = options.budget.saturating_sub(start.elapsed()).min(LONGEST_BUDGET);
            if left.as_secs_f64() * 1e6 <= kernel.alike.mean_us() * RUNS_BEFORE_A_VARIANT {
                tuning.skip(kernel, Reason::OutOfTime);
                continue;
            }
            // Half of the time is shared equally, and half by what each kernel took of the program's.
            let rest = &chosen[done..];
            let by_time = kernel.all.us / rest.iter().map(|(_, kernel)| kernel.all.us).sum::<f64>();
            let equal = 1.0 / rest.len() as f64;
            let time = left.mul_f64(if (0.0..=1.0).contains(&by_time) { equal.midpoint(by_time) } else { equal });
            let report = |kernel: &str, trials| {
                let progress = Progress { kernel, trials, done, total: chosen.len() };
                options.progress.iter().for_each(|handler| handler(progress));
            };
            match Study::start(&mut self.replayer, capture, index, options, time, &report).and_then(Study::run) {
                Ok((gpu, tuned)) => tuning.add(&gpu, tuned),
                Err(Halt::Kernel(reason)) => tuning.skip(kernel, reason),
                Err(Halt::All(error)) => return Err(error),
            }
        }
        Ok(tuning.finished())
    }
}
