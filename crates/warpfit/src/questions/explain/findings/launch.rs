//! Findings about threads, registers and memory.

use super::Draft;
use crate::hardware::{Architecture, Device, WARP};
use crate::model::{Kernel, max_block_threads};
use crate::words::{count, list, number};

/// The GPU that was named, or else a recent one for limits that all those share; and what to call it.
fn gpu_or_recent<'a>(draft: &Draft<'a>) -> Option<(&'a Device, &'a str)> {
    let gpu = draft.context.gpu();
    Some((gpu.or_else(|| Device::well_known().last())?, gpu.map_or("recent GPUs", Device::short_name)))
}

fn largest_block(gpu: &Device, regs: u32) -> u32 {
    max_block_threads(&gpu.arch, &Kernel::with_regs(regs))
}

pub(super) fn most_regs(gpu: &Device, threads: u32) -> Option<u32> {
    (1..=gpu.arch.max_regs_per_thread).rfind(|&regs| largest_block(gpu, regs) >= threads)
}

pub(super) fn kernel_threads(draft: &mut Draft) -> Option<()> {
    let (threads, limit, (gpu, on)) = (draft.number("threads")?, draft.number("limit")?, gpu_or_recent(draft)?);
    let mut fitting = (1..=gpu.arch.max_regs_per_thread).filter(|&regs| largest_block(gpu, regs) == limit);
    let flags = format!("{} --block {threads}", draft.context.gpu_flag());
    let (least, most) = (fitting.next(), fitting.next_back());
    let Some(((least, most), cap)) = least.zip(most).zip(most_regs(gpu, threads)) else {
        let is_bounded = threads <= gpu.arch.max_threads_per_block;
        let whose = if is_bounded { "the kernel's launch bounds allow" } else { "this kernel can have" };
        draft.explained.code = if is_bounded { "exceeds_launch_bounds" } else { "block_too_large" };
        draft.explained.means = format!("The block has {}, and {whose} {}.", count(threads, "thread"), number(limit));
        draft.explained.does_not_mean = "It is not about memory, and fewer registers will not help.".into();
        draft.explained.next = "this gives a launch that works".into();
        draft.explained.command = format!("warpfit check {flags} --launch-bounds {limit}");
        return None;
    };
    draft.explained.command = format!("warpfit check {flags} --regs {most}");
    draft.say(format!(
        "On {on}, that limit means that each thread uses {least} to {most} registers, unless launch bounds set the \
         limit. Use at most {limit} threads, or cap the registers at {cap}."
    ))
}

pub(super) fn largest_blocks(draft: &mut Draft) -> Option<()> {
    let (gpu, on) = gpu_or_recent(draft)?;
    let cap = |threads: u32| Some(format!("{} registers with {} threads", most_regs(gpu, threads)?, number(threads)));
    let caps = [1024, 768, 512, 384, 256].into_iter().filter_map(cap);
    draft.say(format!("On {on}, each thread of a block can have at most {}.", list(caps, "and")))
}

pub(super) fn callee(draft: &mut Draft) -> Option<()> {
    let (regs, (gpu, on)) = (draft.number("regs")?, gpu_or_recent(draft)?);
    let threads = count(largest_block(gpu, regs), "thread");
    draft.say(format!("On {on}, {regs} registers allow blocks of up to {threads}."))
}

/// The cap comes from the block, so the fix is a smaller block.
pub(super) fn register_target(draft: &mut Draft) -> Option<()> {
    let (regs, (gpu, _)) = (draft.number("regs")?, gpu_or_recent(draft)?);
    let threads = Some(largest_block(gpu, regs)).filter(|&threads| threads > 0)?;
    draft.explained.means += &format!(" {regs} registers allow blocks of up to {}.", count(threads, "thread"));
    draft.say(format!(
        "Declare `__launch_bounds__({threads}, 1)` or fewer threads, and take out any lower -maxrregcount."
    ))?;
    draft.say(format!("In Triton, that is a `num_warps` of at most {}.", 1 << (threads / WARP).max(1).ilog2()))
}

pub(super) fn grid_axis(draft: &mut Draft) -> Option<()> {
    let before = "1,".repeat(["x", "y", "z"].iter().position(|&axis| Some(axis) == draft.word("axis"))?);
    let grid = format!("{before}{}", draft.number("blocks")?);
    draft.explained.command = draft.explained.command.replace("X,Y,Z", &grid);
    Some(())
}

pub(super) fn shape_limits(draft: &mut Draft) -> Option<()> {
    let (gpu, on) = gpu_or_recent(draft)?;
    let (threads, block, grid) = (number(gpu.arch.max_threads_per_block), gpu.arch.max_block, gpu.arch.max_grid);
    draft.say(format!("On {on}, a block has at most {threads} threads within {block}, and a grid is at most {grid}."))
}

pub(super) fn sm_limits(draft: &mut Draft) -> Option<()> {
    let gpu = draft.context.gpu()?;
    let (threads, blocks) = (number(gpu.arch.max_threads_per_sm()), gpu.arch.max_blocks_per_sm);
    draft.say(format!("An SM of {} holds {threads} threads and {blocks} blocks.", gpu.short_name()))
}

pub(super) fn sms(draft: &mut Draft) -> Option<()> {
    let gpu = draft.context.gpu()?;
    draft.say(format!("{} has {} SMs.", gpu.short_name(), gpu.sms?))
}

pub(super) fn memory(draft: &mut Draft) -> Option<()> {
    let gpu = draft.context.gpu()?;
    let mebibytes = number(gpu.max_resident_threads()? / 1024);
    draft.say(format!("On {}, each KiB of a thread's stack takes {mebibytes} MiB.", gpu.short_name()))
}

pub(super) fn excess(draft: &mut Draft) -> Option<()> {
    draft.explained.cut_bytes = draft.number("bytes")?.checked_sub(draft.number("limit")?);
    Some(())
}

/// The well-known GPUs on which a block can have this much shared memory.
pub(in super::super) fn fits_on(bytes: u32) -> Vec<&'static Device> {
    Device::well_known().filter(|gpu| gpu.arch.smem_per_block_optin >= bytes).collect()
}

pub(in super::super) fn where_it_fits(bytes: u32) -> String {
    let each = |gpu: &Device| format!("{} ({})", gpu.handle(), number(gpu.arch.smem_per_block_optin));
    let fits = fits_on(bytes);
    if !fits.is_empty() {
        return format!("It would fit on {}.", list(fits.into_iter().map(each), "or"));
    }
    match Architecture::all().iter().max_by_key(|arch| arch.smem_per_block_most()) {
        Some(arch) if arch.smem_per_block_most() >= bytes => {
            format!("Only compute capability {} has that much, in its oversized mode.", arch.cc)
        }
        largest => {
            let most = count(largest.map_or(0, |arch| arch.smem_per_block_most()), "byte");
            format!("No GPU has that much: the most is {most}. Another card will not help.")
        }
    }
}

pub(super) fn static_smem(draft: &mut Draft) -> Option<()> {
    excess(draft)?;
    let fits: Vec<String> = fits_on(draft.number("bytes")?).into_iter().map(Device::handle).collect();
    let finding = match fits.as_slice() {
        [] => format!("It is too much even as dynamic shared memory. {}", where_it_fits(draft.number("bytes")?)),
        fits => {
            format!("As dynamic shared memory (extern __shared__), with the opt-in, it fits on {}.", list(fits, "or"))
        }
    };
    draft.explained.fits_on = Some(fits);
    draft.say(finding)
}

/// The opt-in helps only up to the GPU's own limit.
pub(super) fn allowed_smem(draft: &mut Draft) -> Option<()> {
    let bytes = draft.number("bytes")?;
    draft.explained.fits_on = Some(fits_on(bytes).into_iter().map(Device::handle).collect());
    let most = draft.context.gpu().map(|gpu| gpu.arch.smem_per_block_optin);
    if most.map_or(fits_on(bytes).is_empty(), |most| bytes > most) {
        draft.explained.code = "smem_too_large";
        draft.explained.cut_bytes = most.map(|most| bytes - most);
        draft.explained.does_not_mean = "The opt-in will not do: it is over the GPU's hard limit too.".into();
    }
    smem_limits(draft).or_else(|| draft.say(where_it_fits(bytes)))
}

pub(super) fn hard_smem_limit(draft: &mut Draft) -> Option<()> {
    let bytes = draft.number("bytes")?;
    let limit = draft.number("limit").or(draft.context.gpu().map(|gpu| gpu.arch.smem_per_block_optin));
    draft.explained.fits_on = Some(fits_on(bytes).into_iter().map(Device::handle).collect());
    draft.explained.cut_bytes = limit.and_then(|limit| bytes.checked_sub(limit)).filter(|&cut| cut > 0);
    match (draft.explained.cut_bytes, limit) {
        (Some(cut), Some(limit)) => draft.say(format!("Cut {}, to {}.", count(cut, "byte"), number(limit))),
        (None, Some(limit)) => draft.say(format!(
            "The limit is {}, but static shared memory counts too: the kernel has over {} of it, or ran on another GPU.",
            number(limit),
            count(limit - bytes, "byte")
        )),
        _ => None,
    };
    draft.say(where_it_fits(bytes))
}

pub(super) fn smem_limits(draft: &mut Draft) -> Option<()> {
    let gpu = draft.context.gpu()?;
    let (default, most) = (number(gpu.arch.smem_per_block_default), number(gpu.arch.smem_per_block_optin));
    let name = gpu.short_name();
    draft.say(format!("On {name}, a block has {default} bytes of shared memory by default, and {most} at most."))
}
