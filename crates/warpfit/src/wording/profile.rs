//! What an answer about a profile takes for granted, in sentences.

use std::fmt;

use crate::advice::ProfileAssumption;
use crate::front_end::{command, option};
use crate::words::{list, number};

/// `1 launch`, `2 launches`.
pub(crate) fn counted(launches: u64) -> String {
    format!("{} launch{}", number(launches), if launches == 1 { "" } else { "es" })
}

impl ProfileAssumption {
    pub(super) fn write_sentence(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::PytorchLacks => out.write_str(
                "PyTorch does not record barriers, carve-out hints or clusters. Each kernel is assumed to have one \
                 barrier and no carve-out hint, and to use clusters only if its name shows a cluster size.",
            ),
            Self::NsightSystemsLacks => out.write_str(
                "Nsight Systems does not record barriers, and most of its exports lack clusters. Each kernel is \
                 assumed to have one barrier, and no cluster unless one is recorded.",
            ),
            Self::JaxLacks => out.write_str(
                "JAX does not record barriers, clusters, priorities or waits. Each kernel is assumed to have one \
                 barrier and no cluster, and waits are inferred from the timing.",
            ),
            Self::OneKernelAtATime => {
                out.write_str("Nsight Compute runs one kernel at a time, so it shows nothing about overlap.")
            }
            Self::AsRead { note } => out.write_str(note),
            Self::GpuAsNamed { gpu } => {
                write!(out, "The profile does not say which GPU it ran on, so this answer assumes {gpu}.")
            }
            Self::GpuFromKernelNames { cc } => {
                write!(
                    out,
                    "The profile does not say which GPU it ran on. The kernels' names suggest compute capability \
                     {cc}."
                )
            }
            Self::NoSmCount => write!(
                out,
                "The number of SMs is not recorded, so the grids cannot be judged. Give the number with {}.",
                option("sms")
            ),
            Self::SomeUntimed => out.write_str(
                "Some launches have no recorded duration, so the percentages of time leave those launches out.",
            ),
            Self::AllUntimed => out.write_str(
                "The profile has no durations, so each percentage is a share of the launches, not of the time. To \
                 get times, record with --metrics gpu__time_duration.sum.",
            ),
            Self::FiguresMissing { launches } => {
                write!(out, "The block, registers or shared memory are not recorded for {}.", counted(*launches))
            }
            Self::HintFromConfiguration => out.write_str(
                "If a kernel ran with another shared memory carve-out than the driver's default, the program is \
                 assumed to have asked for that carve-out.",
            ),
            Self::UrgentStreams { streams } if streams.len() > 1 => write!(
                out,
                "The profile does not record stream priorities. Streams {} are assumed to have a high priority, \
                 because their kernels overtook kernels that were launched earlier.",
                list(streams, "and")
            ),
            Self::UrgentStreams { streams } => write!(
                out,
                "The profile does not record stream priorities. Stream {} is assumed to have a high priority, \
                 because its kernels overtook kernels that were launched earlier.",
                list(streams, "and")
            ),
            Self::SameCodeElsewhere => write!(
                out,
                "Each kernel is assumed to need the same registers and shared memory on the other GPU. In practice, \
                 libraries pick different kernels for each GPU. To see whether your own code loads on that GPU, use \
                 {}.",
                command("loads")
            ),
            Self::SchedulerUnmeasured { gpu } => {
                write!(out, "The rules for scheduling blocks were measured on Hopper GPUs, not on {gpu}.")
            }
            Self::TooManyStates => write!(
                out,
                "The profile is too long to explain every wait. Use {} to look at a later part.",
                option("window")
            ),
            Self::NoSteps => out.write_str(
                "No step repeats in this profile, so the answer is about the whole run. To see the time per step, \
                 record at least three steps, or mark each step with `profiler.step()` or an NVTX range such as \
                 \"step 1\".",
            ),
            Self::NoCalls => out.write_str(
                "The profile does not record the host's CUDA calls, so warpfit cannot say why the GPU was idle. \
                 Each kernel and copy is assumed to have been launched at the moment that it started.",
            ),
            Self::ProfilerOverhead { slowdown } => write!(
                out,
                "Each saving is estimated by simulating the step with the change made. A profiler makes the host up \
                 to {slowdown} times slower, so a range gives the saving both with and without the profiler. \"Up \
                 to\" marks a best case."
            ),
            Self::Sampled { operations } => {
                write!(
                    out,
                    "Savings are estimated from a sample of {} kernels and copies from the middle of the profile.",
                    number(*operations)
                )
            }
            Self::OneRank { file, device } => write!(
                out,
                "Savings are estimated for GPU {device} in {file}, which has the most launches. The other GPUs are \
                 assumed not to hold that GPU back."
            ),
        }
    }
}
