//! What the resident blocks take of one SM: a bar for each limit, and the rounding behind the tightest.

use crate::hardware::{RegisterAllocation, SmemSplit, WARP};
use crate::model::{Case, Resource, TENSOR_UNIT, hinted_bytes};
use crate::questions::check::Check;
use crate::report::document::{Bar, Block, Document, Stack, Tone};
use crate::words::{count, number, size};

/// What one block takes of a resource, and what the SM has.
struct Share {
    asked: u32,
    rounded: u32,
    reserved: u32,
    capacity: u32,
    unit: &'static str,
}

fn share(check: &Check, resource: Resource) -> Share {
    let (case, arch) = (check.case(), &check.device.arch);
    let block = case.footprint();
    let (asked, rounded, reserved, capacity, unit) = match resource {
        Resource::Warps => (case.threads(), block.warps * WARP, 0, arch.max_threads_per_sm(), "threads"),
        Resource::Registers => {
            (case.threads() * check.regs.unwrap_or(0), block.regs_per_block, 0, arch.regs_per_sm, "registers")
        }
        Resource::SharedMemory => {
            let unhinted = arch.smem_split == SmemSplit::Carveout && hinted_bytes(arch, &check.launch).is_none();
            let capacity = check.smem_config.filter(|_| !unhinted).unwrap_or(arch.smem_per_sm);
            let capacity = if block.smem > capacity { arch.smem_oversized.max(capacity) } else { capacity };
            (case.smem(), block.own_smem, arch.smem_reserved_per_block, capacity, "bytes")
        }
        Resource::Blocks => (1, 1, 0, case.occupancy().limit(resource).unwrap_or(arch.max_blocks_per_sm), "slots"),
        Resource::Barriers => (block.barriers, block.barriers, 0, arch.barriers_per_sm.unwrap_or(0), "barriers"),
        Resource::TensorMemory => {
            // A block whose columns are not known keeps the others from allocating any.
            let columns = check.kernel.tensor_memory.filter(|&columns| columns > 0).unwrap_or(arch.tensor_columns);
            (columns, columns.next_multiple_of(TENSOR_UNIT), 0, arch.tensor_columns, "columns")
        }
    };
    Share { asked, rounded, reserved, capacity, unit }
}

pub(super) fn show(check: &Check, document: &mut Document) {
    let blocks = check.case().blocks();
    let (mut bars, mut stacks) = (Vec::new(), Vec::new());
    for limit in &check.limits {
        let Share { asked, rounded, reserved, capacity, unit } = share(check, limit.resource);
        let (taken, limiting) = (blocks * (rounded + reserved), check.limited_by.contains(&limit.resource));
        let (label, room) = (limit.resource.to_string(), if limiting { "limits to" } else { "room for" });
        let text = format!("{room} {}: {} of {} {unit}", count(limit.blocks, "block"), number(taken), number(capacity));
        bars.push(Bar {
            label: label.clone(),
            share: f64::from(taken) / f64::from(capacity.max(1)),
            text: text.clone(),
            tone: if limiting { Tone::Warning } else { Tone::Plain },
        });
        let (used, rounding, reserved) = (blocks * asked, blocks * (rounded - asked), blocks * reserved);
        stacks.push(Stack {
            label,
            text,
            blocks,
            used,
            rounding,
            reserved,
            free: capacity.saturating_sub(taken),
            limiting,
        });
    }
    document.heading(format!("One SM with {}", count(blocks, "block")));
    document.push(Block::Bars(bars));
    document.push(Block::Stacks(stacks));
    let reasons = check.limited_by.iter().map(|&resource| rounding(check, &check.case(), resource));
    let text: Vec<String> = reasons.chain(configuration(check)).collect();
    if !text.is_empty() {
        document.note(text.join(" "));
    }
}

fn rounding(check: &Check, case: &Case<'_>, resource: Resource) -> String {
    let (arch, block) = (&check.device.arch, case.footprint());
    let Share { asked, rounded, reserved, capacity, .. } = share(check, resource);
    let (blocks, warps) = (count(case.blocks(), "block"), count(block.warps, "warp"));
    match resource {
        Resource::Warps => {
            format!(
                "A block has {warps} of 32 threads. An SM holds {} warps, which is enough for {blocks}.",
                arch.max_warps_per_sm
            )
        }
        Resource::Registers if arch.reg_alloc_by == RegisterAllocation::Block => format!(
            "Registers are given to pairs of warps, in units of {}. A block takes {} of the SM's {}, which is enough for {blocks}.",
            arch.reg_alloc_unit,
            number(rounded),
            number(capacity)
        ),
        Resource::Registers => {
            let (regs, allocated) = (check.regs.unwrap_or(0), block.regs_per_warp / WARP);
            let rounds =
                if allocated > regs { format!("{regs} registers round up to {allocated}, so a") } else { "A".into() };
            let each = block.warps_per_partition(arch).unwrap_or(0);
            format!(
                "{rounds} warp takes {} registers. Each {} of the SM has {} registers, enough for {each} whole warps. The SM therefore holds {} warps, which is {blocks} of {warps}.",
                number(block.regs_per_warp),
                if arch.partitions == 2 { "half" } else { "quarter" },
                number(capacity / arch.partitions),
                each * arch.partitions,
            )
        }
        Resource::SharedMemory => {
            let rounds = if rounded > asked { format!(", rounded up to {}", number(rounded)) } else { String::new() };
            let reserve = if reserved > 0 {
                format!(", plus {} that the driver reserves", number(reserved))
            } else {
                String::new()
            };
            format!(
                "Each block has its own {} of shared memory{rounds}{reserve}, so {} holds {blocks}.",
                count(asked, "byte"),
                size(capacity)
            )
        }
        Resource::Blocks if capacity < arch.max_blocks_per_sm => {
            format!("In a launch with clusters, an SM holds at most {blocks}.")
        }
        Resource::Blocks => format!(
            "An SM holds at most {blocks}, however small they are. These blocks fill {} of its {} warps.",
            case.occupancy().warps(),
            arch.max_warps_per_sm
        ),
        Resource::Barriers => {
            format!("A block uses {}, and the SM's {capacity} are enough for {blocks}.", count(asked, "barrier"))
        }
        Resource::TensorMemory => {
            format!(
                "A block holds {rounded} columns of tensor memory, and the SM's {capacity} are enough for {blocks}."
            )
        }
    }
}

/// Why a profiler's shared memory limit can be lower than the one above.
fn configuration(check: &Check) -> Option<String> {
    let (arch, block) = (&check.device.arch, check.case().footprint());
    let config = check
        .smem_config
        .filter(|&config| config < share(check, Resource::SharedMemory).capacity && block.own_smem > 0)?;
    Some(format!(
        "The driver {} {} of shared memory for this kernel. Nsight Compute counts from that size, so it shows a shared memory limit of {}.",
        if arch.measured { "configures" } else { "probably configures" },
        size(config),
        count(config / block.smem, "block")
    ))
}
