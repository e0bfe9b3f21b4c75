//! What is taken for granted about one kernel, in words.

use std::fmt;

use crate::advice::KernelAssumption;
use crate::front_end::{option, option_set};
use crate::words::{count, list};

impl KernelAssumption {
    pub(super) fn write_sentence(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let live = || option_set("gpu", "live");
        match *self {
            Self::RegistersFit { up_to: Some(most) } => {
                write!(
                    out,
                    "The registers are not known ({}); these figures hold for up to {most} registers per thread.",
                    option("regs")
                )
            }
            Self::RegistersFit { up_to: None } => {
                write!(
                    out,
                    "The registers are not known ({}), and are assumed not to limit the blocks per SM.",
                    option("regs")
                )
            }
            // The usual case for a file. It names no option, so that its JSON is the same from every front end.
            Self::NoSharedMemory { static_smem: false, .. } => {
                out.write_str("The launch has no dynamic shared memory, because none was given.")
            }
            Self::NoSharedMemory { static_smem, dynamic_smem } => {
                let kinds = Vec::from_iter(
                    static_smem.then_some("static").into_iter().chain(dynamic_smem.then_some("dynamic")),
                );
                let options = Vec::from_iter(kinds.iter().map(|kind| option(&format!("{kind}_smem"))));
                write!(
                    out,
                    "The kernel has no {} shared memory, because none was given ({}).",
                    list(&kinds, "or"),
                    options.join(", ")
                )
            }
            Self::OneBarrier => {
                write!(out, "The kernel uses one barrier, as __syncthreads does ({}).", option("barriers"))
            }
            Self::CarveoutIgnored { cc, has_cache_preference } => {
                let instead = has_cache_preference.then(|| format!("; use {}", option("cache_preference")));
                write!(
                    out,
                    "The carve-out hint does nothing on compute capability {cc}{}.",
                    instead.unwrap_or_default()
                )
            }
            Self::DefaultCachePreference { equal, l1 } => write!(
                out,
                "The cache preference is the default, which gives the most shared memory. The blocks per SM would \
                 be {equal} with {}, and {l1} with l1.",
                option_set("cache_preference", "equal")
            ),
            Self::HintAsOnHopper => {
                out.write_str("The driver is assumed to treat the carve-out hint as it does on Hopper GPUs.")
            }
            Self::StackAsOnHopper => out.write_str(
                "The driver sets aside a stack for every thread that the GPU can hold, as measured on Hopper GPUs.",
            ),
            Self::ClusterSlotsAsOnHopper { blocks } => {
                write!(
                    out,
                    "An SM holds at most {blocks} blocks of a launch that has clusters, as was measured on Hopper."
                )
            }
            Self::OddWarpsUnrounded => out.write_str(
                "An odd count of warps takes no extra warp slot; NVIDIA's two calculators disagree on that.",
            ),
            Self::ArgumentsInSharedMemory => out.write_str(
                "The static shared memory includes the kernel's arguments, which compute capability 1.x keeps there.",
            ),
            Self::TypicalSmGroups => write!(
                out,
                "The groups of SMs (GPCs), which limit clusters, are assumed to match other cards of this model. {} \
                 measures your own card.",
                live()
            ),
            Self::UnknownSmGroups => write!(
                out,
                "This card's groups of SMs (GPCs) are not known, so the number of clusters that run at once is \
                 given as a range. {} measures the groups.",
                live()
            ),
            Self::TensorPermitGivenUp => out.write_str(
                "Each block gives up its permit to allocate tensor memory (tcgen05.relinquish_alloc_permit); until it \
                 does, no second block starts on its SM. This rests on NVIDIA's documents, not on a measurement.",
            ),
            Self::TensorPermitKept => write!(
                out,
                "The kernel uses tensor memory, and its columns are not known ({}). A block is taken to keep its permit \
                 to allocate them, as NVIDIA's occupancy API does; if it gives that up, more blocks may fit.",
                option("tensor_memory")
            ),
            Self::NoOptIn { bytes } => {
                write!(
                    out,
                    "The kernel has not opted in to more shared memory, so a block has at most {} ({}).",
                    count(bytes, "byte"),
                    option("opt_in")
                )
            }
            Self::GridWithoutBlock => {
                write!(out, "The grid is ignored, because no block size was given ({}).", option("block"))
            }
            Self::OnlyStatedDynamicSmem => {
                out.write_str("A kernel has no dynamic shared memory, unless the input states its size.")
            }
            Self::UsualBlocks => write!(
                out,
                "Each kernel is judged at the block size in its launch bounds. A kernel without launch bounds is \
                 judged at every power of two from 32 to 1,024 threads ({}).",
                option("block")
            ),
            Self::BoundsUnchanged => out.write_str(
                "The launch bounds are assumed not to have changed. A build log does not show launch bounds, \
                 so compare the binaries to be sure.",
            ),
            Self::DriverUnchanged => out.write_str(
                "The new build is assumed to need no newer driver. One of the inputs does not name its CUDA \
                 toolkit, so compare the binaries to be sure.",
            ),
            Self::PtxPassedOver => out.write_str(
                "Where a kernel has machine code, its PTX is not judged, because PTX has no register count.",
            ),
        }
    }
}
