//! A broken rule in words, with the error that the user will see.

use crate::hardware::WARP;
use crate::model::{Case, CudaError, Kernel, MAX_BARRIERS, Rule, max_block_threads, stack};
use crate::words::{count, number, rounded_size};

pub(super) const AXES: [char; 3] = ['x', 'y', 'z'];

/// The error that the launch returns, and what the user will see as a sentence.
pub(crate) fn symptom(case: &Case<'_>, rule: Rule) -> (Option<CudaError>, String) {
    use Rule::*;
    let is_cooperative = case.launch.cooperative && case.device.arch.cooperative;
    let error = match rule {
        // The driver first asks how many blocks fit, and none does. An opt-in past the limit has failed before that.
        SmemOptIn | SmemOversized | Registers if is_cooperative => CudaError::COOPERATIVE,
        SmemTooLarge if is_cooperative && !case.launch.opt_in => CudaError::COOPERATIVE,
        StaticSmem => return (None, "ptxas refuses it, except for `a` targets such as sm_90a.".into()),
        RegistersPerThread | Barriers => return (None, "No compiler builds this for this GPU.".into()),
        TensorMemory => {
            return (None, "Triton refuses it (OutOfResources); elsewhere the allocation cannot succeed.".into());
        }
        EmptyBlock | BlockThreads | BlockAxis(_) | EmptyGrid | GridAxis(_) if case.device.arch.in_cuda_13 => {
            let (new, old) = (CudaError::INVALID_VALUE, CudaError::INVALID_CONFIGURATION);
            return (Some(new), format!("CUDA 13 reports {new}, and earlier versions report {old}."));
        }
        EmptyBlock | BlockThreads | BlockAxis(_) | EmptyGrid | GridAxis(_) => CudaError::INVALID_CONFIGURATION,
        LaunchBounds | RequiredBlock | SmemOptIn | SmemOversized | SmemTooLarge | StackTooLarge => {
            CudaError::INVALID_VALUE
        }
        StackMemory => CudaError::OUT_OF_MEMORY,
        Registers => CudaError::OUT_OF_RESOURCES,
        ClusterMissing | RequiredCluster | ClusterSize | ClusterNotPortable | ClusterGrid => CudaError::CLUSTER_SIZE,
        CooperativeTooLarge => CudaError::COOPERATIVE,
        ClusterUnsupported | CooperativeUnsupported => {
            let error = CudaError::NOT_SUPPORTED;
            return (Some(error), format!("Expect {error} or a similar error; which one has not been measured."));
        }
    };
    let aside =
        if error == CudaError::OUT_OF_RESOURCES { " This error has nothing to do with device memory." } else { "" };
    (Some(error), format!("CUDA reports {error}.{aside}"))
}

/// The fault in a few words, for the first line.
pub(crate) fn summary(case: &Case<'_>, rule: Rule) -> String {
    let arch = &case.device.arch;
    match rule {
        Rule::Registers => {
            let regs = case.kernel.regs.unwrap_or(0).min(arch.max_regs_per_thread);
            format!(
                "with {regs} registers a block can have at most {}",
                count(max_block_threads(arch, &Kernel::with_regs(regs)), "thread")
            )
        }
        Rule::SmemOptIn => match case.launch.smem_limit {
            Some(limit) if case.launch.dynamic_smem > Some(limit) => {
                format!("`cudaFuncSetAttribute` limits its dynamic shared memory to {}", count(limit, "byte"))
            }
            Some(limit) => {
                format!("its opt-in to {} of shared memory is more than this GPU allows", count(limit, "byte"))
            }
            None => "the shared memory fits, but only after an opt-in".into(),
        },
        Rule::SmemOversized => "the shared memory fits, but only in the oversized mode".into(),
        Rule::SmemTooLarge => {
            format!("a block can have at most {} of shared memory", count(arch.smem_per_block_most(), "byte"))
        }
        Rule::StackMemory => format!("its stacks take {} of device memory, which is more than there is", stacks(case)),
        Rule::ClusterNotPortable => "the cluster size needs the non-portable attribute".into(),
        Rule::CooperativeTooLarge => {
            format!(
                "a cooperative grid can have at most {}",
                count(case.cooperative_blocks().map_or(0, |blocks| blocks.most), "block")
            )
        }
        _ => message(case, rule),
    }
}

/// What is wrong, with the numbers.
pub(crate) fn message(case: &Case<'_>, rule: Rule) -> String {
    let (arch, kernel, block) = (&*case.device.arch, &case.kernel, case.block());
    let grid = case.launch.grid.unwrap_or(1.into());
    let cluster = case.cluster().unwrap_or(1.into());
    let threads = count(block.volume(), "thread");
    let regs = kernel.regs.unwrap_or(0);
    match rule {
        Rule::RegistersPerThread => {
            format!("a thread can have {} registers, not {}", arch.max_regs_per_thread, number(regs))
        }
        Rule::StaticSmem => format!(
            "{} of static shared memory exceed the {} that a kernel may declare",
            count(kernel.static_smem.unwrap_or(0), "byte"),
            number(arch.smem_per_block_default)
        ),
        Rule::Barriers => format!("a block can use {MAX_BARRIERS} barriers, not {}", kernel.barriers.unwrap_or(0)),
        Rule::EmptyBlock => format!("block {block} has no threads"),
        Rule::BlockThreads => format!(
            "a block can have at most {}, and this one has {}",
            count(arch.max_threads_per_block, "thread"),
            number(block.volume())
        ),
        Rule::BlockAxis(axis) => over("block", axis, block.axes()[axis], arch.max_block.axes()[axis]),
        Rule::EmptyGrid => {
            let axis = grid.axes().iter().position(|&extent| extent == 0).unwrap_or(0);
            format!("grid {} is 0, so there are no blocks", AXES[axis])
        }
        Rule::GridAxis(axis) => {
            let most = case.max_grid()[axis];
            let old_target = kernel.arch.filter(|_| most < arch.max_grid.axes()[axis]);
            let cause = old_target.map(|target| format!(" in code built for {target}"));
            over("grid", axis, grid.axes()[axis], most) + &cause.unwrap_or_default()
        }
        Rule::LaunchBounds => format!(
            "a block of {threads} exceeds the kernel's __launch_bounds__({})",
            kernel.launch_bounds.unwrap_or(0)
        ),
        Rule::RequiredBlock => {
            format!("the kernel was compiled for block {} only, not {block}", kernel.required_block.unwrap_or(block))
        }
        Rule::SmemOptIn if case.launch.smem_limit.is_some() => {
            format!("the launch needs {}, but {}", smem(case), summary(case, rule))
        }
        Rule::SmemOptIn => format!(
            "{} need an opt-in: the default limit of a block is {}",
            smem(case),
            number(arch.smem_per_block_default)
        ),
        Rule::SmemTooLarge => {
            format!("{} exceed this GPU's hard limit of {} per block", smem(case), number(arch.smem_per_block_most()))
        }
        Rule::SmemOversized => format!(
            "{} need the oversized mode: an opt-in gives a block {}",
            smem(case),
            number(arch.smem_per_block_optin)
        ),
        Rule::Registers => registers(case),
        Rule::TensorMemory if arch.tensor_columns == 0 => {
            format!("compute capability {} has no tensor memory", arch.cc)
        }
        Rule::TensorMemory => format!(
            "a block allocates {} of tensor memory, and an SM has {}",
            count(kernel.tensor_memory.unwrap_or(0), "column"),
            arch.tensor_columns
        ),
        Rule::StackTooLarge => format!(
            "a thread can have {} of stack, and this one has {}",
            count(arch.max_stack, "byte"),
            number(kernel.stack.unwrap_or(0))
        ),
        Rule::StackMemory => format!(
            "the driver sets {} of stack aside for each of the {} that the GPU can hold, whatever the grid: that is {}, \
             and it has {}",
            count(kernel.stack.unwrap_or(0), "byte"),
            count(case.device.max_resident_threads().unwrap_or(0), "thread"),
            stacks(case),
            rounded_size(case.device.memory.map_or(0, |memory| memory.most))
        ),
        Rule::ClusterMissing => "the kernel must be launched with a cluster size".into(),
        Rule::ClusterUnsupported => format!("clusters need compute capability 9.0, and this GPU has {}", arch.cc),
        Rule::RequiredCluster => format!(
            "the kernel was compiled for cluster {} only, not {cluster}",
            kernel.required_cluster.unwrap_or(cluster)
        ),
        Rule::ClusterSize => format!(
            "a cluster of this kernel on this GPU can have 1 to {} blocks, not {}",
            case.largest_cluster(),
            number(cluster.volume())
        ),
        Rule::ClusterNotPortable => format!(
            "a cluster of {} blocks needs the non-portable attribute, as any above {} does",
            cluster.count(),
            arch.max_cluster_portable
        ),
        Rule::ClusterGrid => format!("grid {grid} is not a whole number of clusters of {cluster}"),
        Rule::CooperativeUnsupported => {
            format!("cooperative launches need compute capability 6.0, and this GPU has {}", arch.cc)
        }
        Rule::CooperativeTooLarge => format!(
            "a cooperative grid must be resident all at once, and only {} of its {} can be",
            number(case.cooperative_blocks().map_or(0, |blocks| blocks.most)),
            count(grid.volume(), "block")
        ),
    }
}

/// With each rounding that leads to the total.
fn registers(case: &Case<'_>) -> String {
    let (arch, regs) = (&*case.device.arch, case.kernel.regs.unwrap_or(0));
    let block = case.footprint();
    let allocated = block.regs_per_warp / WARP;
    let rounded_regs = (allocated > regs).then(|| format!(" (allocated as {allocated})"));
    let counted = block.warps.next_multiple_of(arch.launch_partitions);
    let rounded_warps = (counted > block.warps).then(|| format!(": {} warps round up to {counted}", block.warps));
    format!(
        "{} with {regs} registers each{} need {} registers, but a block can have at most {}{}",
        count(case.block().volume(), "thread"),
        rounded_regs.unwrap_or_default(),
        number(block.regs_checked(arch)),
        number(arch.max_regs_per_block),
        rounded_warps.unwrap_or_default()
    )
}

fn stacks(case: &Case<'_>) -> String {
    rounded_size(stack::reserved(case.device, &case.kernel).unwrap_or(0))
}

fn over(what: &str, axis: usize, extent: u32, most: u32) -> String {
    format!(
        "{what} {} is {}, which is {} over its limit of {}",
        AXES[axis],
        number(extent),
        number(extent - most),
        number(most)
    )
}

fn smem(case: &Case<'_>) -> String {
    let (fixed, dynamic) = (case.kernel.static_smem.unwrap_or(0), case.launch.dynamic_smem.unwrap_or(0));
    let total = count(u64::from(fixed) + u64::from(dynamic), "byte");
    match fixed.min(dynamic) {
        0 => format!("{total} of shared memory"),
        _ => format!("{total} of shared memory ({} static, {} dynamic)", number(fixed), number(dynamic)),
    }
}
