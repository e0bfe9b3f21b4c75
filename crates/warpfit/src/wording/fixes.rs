//! A fix for one kernel in words: what to do, and what to know before doing it.

use super::faults::AXES;
use super::launches::{self, ANY_BLOCK};
use super::paste::{self, launch_bounds};
use crate::advice::{Move, Proposal, Remedy, Subject};
use crate::hardware::Device;
use crate::model::Case;
use crate::units::Dim3;
use crate::words::{count, list, number, percent};

const MAY_SPILL: &str = "the compiler may spill registers";

/// What to do, step by step.
pub(crate) fn description(proposal: &Proposal<'_>) -> String {
    let steps: Vec<String> = proposal.moves.iter().map(step).collect();
    steps.join("; and ")
}

/// A `description` once its cap has been compiled. `spills` follows "the kernel".
#[cfg(feature = "source")]
pub(crate) fn once_compiled(description: &str, spills: &str) -> String {
    let without_guess = description.replace(&format!("; {MAY_SPILL}"), "");
    format!("{without_guess}; compiled with this cap, the kernel {spills}")
}

/// What else the change does, a sentence each.
pub(crate) fn notes(proposal: &Proposal<'_>, subject: &Subject<'_>) -> Vec<String> {
    let mut notes = launch_notes(proposal);
    if !proposal.binds_registers() {
        return notes;
    }
    if subject.spills && !proposal.has(Remedy::MoreRegisters) {
        notes.push("The kernel spills already, and will spill more.".to_owned());
    }
    if subject.is_triton {
        return notes;
    }
    let (before, after) = (&proposal.before.kernel, &proposal.after.kernel);
    if let Some(bound) = after.launch_bounds.filter(|&bound| bound < before.launch_bounds.unwrap_or(1024)) {
        notes.push(format!("After this change, a block of more than {} will not launch.", count(bound, "thread")));
    }
    if proposal.has(Remedy::CapRegisters) {
        notes.push("__maxnreg__ needs CUDA 12.4 or later, and cannot be combined with __launch_bounds__.".to_owned());
    }
    notes.extend(reach(proposal, subject));
    notes.extend(subject.is_instance.then(|| other_instances(!proposal.has(Remedy::CapRegisters)).to_owned()));
    notes
}

/// What another block or grid rests on.
fn launch_notes(proposal: &Proposal<'_>) -> Vec<String> {
    let is_for_speed = proposal.moves.iter().any(|step| matches!(step.remedy, Remedy::FasterLaunch(_)));
    let is_proved = proposal.moves.iter().any(Move::is_proved);
    let depends_on_order = proposal.before.behavior.is_some_and(|code| code.depends_on_order);
    let notes = [
        (is_proved && !depends_on_order, "The kernel's PTX proves that its results stay the same."),
        (
            is_proved && depends_on_order,
            "The kernel's PTX proves that it does the same work. As before, the results can vary with the order in \
             which threads run.",
        ),
        (
            is_for_speed && proposal.before.launch.grid.is_none(),
            "This advice assumes a grid that fills the GPU many times over.",
        ),
        (is_for_speed && !proposal.before.device.arch.measured, "The estimate uses timings from Hopper GPUs."),
    ];
    notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note.to_owned()).collect()
}

/// What an attribute does to the rest of a template.
pub(crate) fn other_instances(is_bounds: bool) -> &'static str {
    match is_bounds {
        true => {
            "The bounds apply to every instance of the template. If another instance has a larger block, compute the bounds from the template's parameters."
        }
        false => "The cap applies to every instance of the template.",
    }
}

/// The other targets that a limit on registers binds.
fn reach(proposal: &Proposal<'_>, subject: &Subject<'_>) -> Option<String> {
    match subject.other_targets(&proposal.before) {
        Some(others) if others.is_empty() => None,
        Some(others) if paste::guard(proposal, subject).is_some() => {
            Some(format!("The #if leaves the code for {} unchanged.", list(others, "and")))
        }
        Some(others) => Some(format!("The register limit also applies to {}.", list(others, "and"))),
        None => Some(
            "The register limit applies to every GPU that you build for, unless you put it inside #if __CUDA_ARCH__."
                .into(),
        ),
    }
}

fn step(step: &Move<'_>) -> String {
    let Move { remedy, before, after } = step;
    let grid = after.launch.grid.map_or(0, Dim3::volume);
    match *remedy {
        Remedy::CompileForThisGpu => "compile it for this GPU, where it gets fewer registers".into(),
        Remedy::BoundRegisters if step.raises_bounds() => {
            format!("raise the kernel's launch bounds, {ANY_BLOCK}, and {}", cap(step))
        }
        Remedy::BoundRegisters | Remedy::CapRegisters => cap(step),
        Remedy::MoreRegisters => format!(
            "let the compiler use up to {} registers, which may help: an SM gets only {}, so saving registers gains \
             nothing",
            after.kernel.regs.unwrap_or(0),
            count(after.kernel.min_blocks.unwrap_or(1), "block")
        ),
        Remedy::RaiseBounds => format!("raise the kernel's launch bounds, {ANY_BLOCK}"),
        Remedy::LegalMinBlocks => format!("{}; {}", dropped_min_blocks(before, after), legal_min_blocks(after)),
        Remedy::MakeSmemDynamic => "make the shared memory dynamic, and opt in to the higher limit".into(),
        Remedy::LessStaticSmem => {
            format!("declare at most {} of shared memory", count(after.kernel.static_smem.unwrap_or(0), "byte"))
        }
        Remedy::SmemToLimit => smem_to_limit(before, after),
        Remedy::SmemToStep => {
            format!("cut shared memory by {}, to {}", count(before.smem() - after.smem(), "byte"), number(after.smem()))
        }
        Remedy::OptIn => "opt in to more shared memory, once, before the launch".into(),
        Remedy::AllowOversizedSmem => "allow the oversized shared memory mode, which leaves 8 KiB of L1 cache".into(),
        Remedy::DefaultSplit => "drop the preference for L1 cache, which leaves too little shared memory".into(),
        Remedy::LargerGpu => {
            let roomy = Device::well_known().filter(|&device| Case { device, ..*after }.blocks() > 0);
            format!("opt in to more shared memory on a GPU that has enough: {}", list(roomy.map(Device::handle), "or"))
        }
        Remedy::FewerBarriers => "use barriers 0 to 15 only".into(),
        Remedy::LessTensorMemory => match after.kernel.tensor_memory.unwrap_or(0) {
            0 => "do without tensor memory".into(),
            columns => format!("use smaller tiles, which take at most {columns} columns of tensor memory"),
        },
        Remedy::SmallerStack => format!(
            "cut the stack to {}, by moving large local arrays to global memory",
            count(after.kernel.stack.unwrap_or(0), "byte")
        ),
        Remedy::FillBlock => "make every dimension of the block at least 1".into(),
        Remedy::SwapBlockAxis(axis) => {
            format!("swap the block's {} with its x, in the kernel's `threadIdx` and `blockDim` too", AXES[axis])
        }
        Remedy::SmallerBlock => launches::other_block(step),
        Remedy::RewriteForBlock => {
            let why = before.tie().map(|tie| format!(": {}", launches::tie(tie))).unwrap_or_default();
            format!("rewrite the kernel for blocks of {} or fewer{why}", count(after.threads(), "thread"))
        }
        Remedy::RequiredBlock if step.adds_threads() => {
            "launch it with the block that it was compiled for, and let the extra threads do no work".into()
        }
        Remedy::RequiredBlock => "launch it with the block that it was compiled for".into(),
        Remedy::FasterLaunch(gain) => format!("{}: {}", launches::other_block(step), launches::gain(step, gain)),
        Remedy::RoundGridUp(_) => "round the division up, and skip the launch where n is 0".into(),
        Remedy::SwapGridAxis(axis) => {
            format!("move the grid's {} dimension to x, whose limit is {}", AXES[axis], number(after.max_grid()[0]))
        }
        Remedy::FoldGridAxis { long, into } => {
            format!("spread the grid's {} dimension over {} as well", AXES[long], AXES[into])
        }
        Remedy::LoopOverAxis(axis) => format!("cut the grid's {} to its limit, and let each block loop", AXES[axis]),
        Remedy::WholeClusters => "round the grid up to whole clusters, and let the extra blocks do no work".into(),
        Remedy::ResidentGrid if step.is_proved() => {
            format!("launch {}, the most for this cooperative launch", count(grid, "block"))
        }
        Remedy::ResidentGrid => format!(
            "launch {}, the most for this cooperative launch, and let each loop over the work",
            count(grid, "block")
        ),
        Remedy::NoCluster => "launch it without a cluster, if its blocks can work alone".into(),
        Remedy::GiveCluster => {
            "set cudaLaunchAttributeClusterDimension to the size that the kernel was written for (these figures assume 1)".into()
        }
        Remedy::DeclaredCluster => "launch it with the cluster that it was compiled for".into(),
        Remedy::SmallerCluster => format!(
            "use clusters of {}, if the kernel works at any cluster size",
            count(after.cluster().map_or(1, Dim3::count), "block")
        ),
        Remedy::AllowLargeCluster => "allow non-portable cluster sizes, once, before the launch".into(),
        Remedy::SplitAtGridSync => "split the kernel at each grid-wide sync".into(),
    }
}

fn cap(step: &Move<'_>) -> String {
    let [now, cap] = [step.before, step.after].map(|case| case.kernel.regs.unwrap_or(0));
    format!("cap the registers at {cap}, from {now}; {MAY_SPILL}")
}

fn smem_to_limit(before: &Case<'_>, after: &Case<'_>) -> String {
    let only_dynamic = before.kernel.static_smem == after.kernel.static_smem;
    let amount = |case: &Case<'_>| if only_dynamic { case.launch.dynamic_smem.unwrap_or(0) } else { case.smem() };
    format!(
        "cut {}shared memory by {}, to {}{}",
        if only_dynamic { "dynamic " } else { "" },
        percent(1.0 - f64::from(amount(after)) / f64::from(amount(before))),
        count(amount(after), "byte"),
        if after.launch.opt_in && !before.launch.opt_in { ", and opt in to the higher limit" } else { "" }
    )
}

/// Why ptxas drops the second launch bound of `before`. `after` has the one that it would take.
pub(crate) fn dropped_min_blocks(before: &Case<'_>, after: &Case<'_>) -> String {
    let (threads, asked) = (before.kernel.launch_bounds.unwrap_or(0), before.kernel.min_blocks.unwrap_or(0));
    let (total, most) = (u64::from(threads) * u64::from(asked), before.device.arch.max_threads_per_sm());
    let why = match total > most.into() {
        true => format!("{} exceed the SM's {}", count(total, "thread"), number(most)),
        false => format!("an SM holds {} of that size", count(after.kernel.min_blocks.unwrap_or(0), "block")),
    };
    format!("ptxas drops the {asked} in {}, because {why}", launch_bounds(threads, Some(asked)))
}

pub(crate) fn legal_min_blocks(after: &Case<'_>) -> String {
    format!("ask for {} per SM instead", count(after.kernel.min_blocks.unwrap_or(0), "block"))
}
