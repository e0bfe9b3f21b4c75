//! What loading rests on: drivers, and what an input cannot show.

use std::fmt;

use crate::data::code::{DriverCause, DriverNeed, Exception, Fit, LoadAssumption, Loaded};
use crate::hardware::{CudaVersion, DriverVersion, Processor};
use crate::model::CudaError;

/// `driver 580`, by the first branch that has this release.
pub(crate) fn driver(cuda: CudaVersion) -> String {
    cuda.first_branch().map_or_else(|| format!("a driver for CUDA {cuda}"), |branch| format!("driver {branch}"))
}

/// Why a file that is built for one processor does not load on a machine with the processor `host`.
pub(crate) fn wrong_processor(built_for: Processor, host: Option<Processor>) -> String {
    let host = host.map_or_else(|| "another".to_owned(), |host| host.to_string());
    format!("it is built for {built_for}, and the machine's processor is {host}")
}

/// `driver 535`, or `a driver for CUDA 12.2` where only that is known.
pub(crate) fn given_driver(driver: DriverVersion) -> String {
    if driver == driver.cuda().into() { format!("a driver for {driver}") } else { format!("driver {driver}") }
}

impl DriverNeed {
    /// `driver 580 or newer`, or `driver 525 to 580`.
    pub(crate) fn drivers(self) -> String {
        match self.newest.and_then(CudaVersion::first_branch) {
            Some(last) if self.oldest.first_branch() == Some(last) => driver(self.oldest),
            Some(last) if self.admits(None) => format!("{} to {last}", driver(self.oldest)),
            _ => format!("{} or newer", driver(self.oldest)),
        }
    }

    /// Why `given` does not run the code; without one, why no driver does.
    pub(crate) fn refusal(self, given: Option<DriverVersion>) -> String {
        let last = self.newest.map(driver).unwrap_or_default();
        match given {
            Some(given) if self.is_dropped_by(given) && self.exception == Some(Exception::Renamed) => {
                format!("CUDA 13 renamed 10.1 to 11.0, and code for 10.1 is supported only up to {last}")
            }
            Some(given) if self.is_dropped_by(given) => format!("drivers have dropped this GPU: its last is {last}"),
            _ if !self.admits(None) => format!("{self}, and this GPU's last is {last}"),
            _ => self.to_string(),
        }
    }

    /// What the runtime says when the driver is too old.
    pub(crate) fn cuda_error(self) -> Option<CudaError> {
        match self.cause {
            DriverCause::Toolkit(_) => Some(CudaError::OLD_DRIVER),
            DriverCause::Ptx(_) => Some(CudaError::NEWER_PTX),
            _ => None,
        }
    }
}

/// `code built by CUDA 13.0 needs driver 580 (CUDA 13.0) or newer`.
impl fmt::Display for DriverNeed {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.cause {
            DriverCause::Gpu(cc) => write!(out, "a GPU of compute capability {cc}"),
            DriverCause::Toolkit(toolkit) => write!(out, "code built by CUDA {toolkit}"),
            DriverCause::Ptx(ptx) => write!(out, "PTX {ptx}"),
            DriverCause::Target(target) => write!(out, "a build that has {target}"),
            DriverCause::Zstd => write!(out, "a fatbin packed with zstd"),
            DriverCause::LargeParameters => write!(out, "a kernel with over 4,096 bytes of parameters"),
            DriverCause::Tegra => write!(out, "on a Tegra, machine code for another GPU of its family"),
        }?;
        match self.oldest.first_branch() {
            Some(branch) => write!(out, " needs driver {branch} (CUDA {}) or newer", self.oldest),
            None => write!(out, " needs a driver for CUDA {} or newer", self.oldest),
        }
    }
}

impl fmt::Display for LoadAssumption {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TegraApart { target, gpu } => write!(
                out,
                "{target} is taken not to load on {gpu}: NVIDIA does not support that sharing of machine code with a \
                 Tegra, though it may work"
            ),
            Self::BuiltFor { gpu } => {
                write!(out, "code whose target the input does not name is taken to be built for {gpu}")
            }
            Self::Driver(need) if need.exception == Some(Exception::Renamed) && need.newest.is_some() => {
                write!(out, "the GPU runs under {}, which still call it 10.1; CUDA 13 renamed it 11.0", need.drivers())
            }
            Self::Driver(need) => write!(out, "your driver is assumed to be new enough: {need}"),
            Self::DriverCompilesPtx => {
                out.write_str("the driver is as new as the toolkit that wrote the PTX, and may compile it")
            }
            Self::Toolkit { cuda, has_ptx } => {
                let toolkit = if *has_ptx { cuda.to_string() } else { cuda.last_compatible_toolkit() };
                write!(out, "it was built by CUDA {toolkit} or older, which the input does not show")
            }
            Self::Host(host) => write!(out, "the machine's processor is {host}, which the host code is built for"),
            Self::NoOlderPtx => out.write_str(
                "the build has no PTX older than its machine code: this input does not show PTX, and the binary does",
            ),
        }
    }
}

impl LoadAssumption {
    /// As it follows a verdict, where it is a condition on the machine or the toolkit.
    pub(crate) fn clause(&self) -> Option<String> {
        match self {
            Self::Host(host) => Some(format!(", if the processor is {host}")),
            Self::Driver(need) => Some(format!(", with {}", need.drivers())),
            Self::Toolkit { cuda, has_ptx: true } => Some(format!(", if CUDA {cuda} or older built it")),
            Self::Toolkit { cuda, .. } => {
                Some(format!(", if CUDA {} or older built it", cuda.last_compatible_toolkit()))
            }
            _ => None,
        }
    }
}

impl Loaded<'_> {
    /// The clause of a condition that a driver which is merely new would not meet.
    pub(crate) fn unusual_condition(&self) -> Option<String> {
        let is_usual =
            |assumed: &&LoadAssumption| matches!(assumed, LoadAssumption::Driver(need) if !need.narrows_the_drivers());
        self.assumed.iter().filter(|assumed| !is_usual(assumed)).find_map(LoadAssumption::clause)
    }

    /// The warning where PTX that the input would not show decides for some kernels.
    pub(crate) fn open_question(&self) -> Option<String> {
        let gpu = self.gpu.short_name();
        let text =
            || format!("no machine code fits {gpu}, and this input does not show PTX; give the file that was built");
        self.fits.iter().any(|&(_, fit)| fit == Fit::UnseenPtx).then(text)
    }
}

impl CudaVersion {
    /// `12.x` where any toolkit of the major version will do.
    pub(crate) fn last_compatible_toolkit(self) -> String {
        let has_leeway = CudaVersion::new(self.major, self.minor + 1).oldest_compatible() <= self;
        if has_leeway { format!("{}.x", self.major) } else { self.to_string() }
    }
}
