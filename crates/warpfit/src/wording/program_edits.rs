//! Edits of a program in words, and as code to paste.

use super::launches::loop_over_blocks;
use crate::advice::{Edit, KernelEdit, ProgramEdit};
use crate::program::order::StreamKind;
use crate::program::{Op, PartitionSize, Program, Submission};
use crate::words::{code, count, list, number, printable, size};

const NODE_PRIORITIES: &str = "\ncudaGraphInstantiate(&exec, graph, cudaGraphInstantiateFlagUseNodePriority);";

/// What to do, and the code for it where there is any.
pub(crate) type Worded = (String, Option<String>);

/// `program` is as it was before the edits.
pub(crate) fn describe(program: &Program, edits: &[Edit]) -> Worded {
    let worded = edits.iter().filter_map(|edit| match edit {
        Edit::Kernel { entry, change } => kernel_edit(entry.map(|entry| first_of(program, entry)), *change),
        Edit::Program(edit) => Some(program_edit(program, edit)),
        Edit::Time { .. } | Edit::Device(_) | Edit::Profile(_) => None,
    });
    let (steps, code): (Vec<String>, Vec<Option<String>>) = worded.unzip();
    let code: Vec<String> = code.into_iter().flatten().collect();
    (steps.join("; and "), (!code.is_empty()).then(|| code.join("\n")))
}

fn first_of(program: &Program, entry: usize) -> &Op {
    &program.ops[program.ops.raw.partition_point(|op| op.entry < entry)]
}

/// `None` for the edits that answers about programs do not offer.
fn kernel_edit(op: Option<&Op>, change: KernelEdit) -> Option<Worded> {
    let name = op.map_or("every kernel".into(), |op| code(&op.entry_name));
    let (function, remark) =
        (identifier(op.map_or("kernel", |op| &op.entry_name)), comment(op.map_or(&name, |op| &op.entry_name)));
    let grid = op.and_then(Op::grid);
    Some(match change {
        KernelEdit::CachePreference(_) => (
            "give every kernel the same cache preference".into(),
            Some("cudaFuncSetCacheConfig(kernel, cudaFuncCachePreferShared);  // for each kernel".into()),
        ),
        KernelEdit::Carveout(percent) => (
            format!("set the shared memory carve-out of {name} to {percent}%, which leaves that kernel less L1 cache"),
            Some(format!(
                "cudaFuncSetAttribute({function}, cudaFuncAttributePreferredSharedMemoryCarveout, {percent});"
            )),
        ),
        KernelEdit::Grid(blocks) => {
            let (blocks, now) = (blocks.volume(), grid?.blocks());
            (
                format!(
                    "launch {name} with {} instead of {}, and let each block loop over the work",
                    count(blocks, "block"),
                    number(now)
                ),
                Some(format!("dim3 grid({blocks});  // {remark}: {}", loop_over_blocks(now, blocks))),
            )
        }
        KernelEdit::Block(block) => {
            let threads = block.volume();
            let blocks = (u128::from(grid?.blocks()) * u128::from(grid?.threads())).div_ceil(threads.into());
            (
                format!("launch {name} with blocks of {} threads, if it works at any block size", number(threads)),
                Some(format!("dim3 grid({blocks}), block({threads});  // {remark}")),
            )
        }
        KernelEdit::Regs(regs) => {
            let template = function.split('<').next().unwrap_or(function);
            let instances = if template == function { "" } else { " and in every instance of its template" };
            let has_bounds = grid.is_some_and(|grid| grid.kernel.launch_bounds.is_some() || grid.kernel.hides_bounds());
            let remark = if has_bounds { "  // in place of any __launch_bounds__: nvcc refuses both" } else { "" };
            (
                format!(
                    "cap the registers of {name} at {regs}, on every GPU that it is built for{instances}; the \
                     compiler may spill registers"
                ),
                Some(format!("__global__ void __maxnreg__({regs}) {template}(...){remark}")),
            )
        }
        KernelEdit::DynamicSmem(bytes) => (format!("cut the dynamic shared memory of {name} to {}", size(bytes)), None),
        _ => return None,
    })
}

fn program_edit(program: &Program, edit: &ProgramEdit) -> Worded {
    let name_of =
        |entry: Option<usize>, all: &str| entry.map_or(all.into(), |entry| code(&first_of(program, entry).entry_name));
    let is_captured = program.ops.iter().all(|op| matches!(op.submission, Submission::Graph { .. }));
    let launch = if is_captured { "capture" } else { "launch" };
    match edit {
        ProgramEdit::Connections(queues) => {
            (format!("use {queues} hardware queues"), Some(format!("export CUDA_DEVICE_MAX_CONNECTIONS={queues}")))
        }
        ProgramEdit::BreadthFirst => {
            (format!("{launch} breadth first: the first kernel of every stream, then the second of each"), None)
        }
        ProgramEdit::DepthFirst => {
            (format!("{launch} depth first: all of one stream's work, then all of the next stream's"), None)
        }
        ProgramEdit::LaunchBefore { launch: moved, before } => {
            (format!("{launch} {} before {}", code(&program.ops[*moved].name), code(&program.ops[*before].name)), None)
        }
        ProgramEdit::Priority { launch, priority } => {
            let stream = &program.streams[program.ops[*launch].stream];
            let flags =
                if stream.kind == StreamKind::NonBlocking { "cudaStreamNonBlocking" } else { "cudaStreamDefault" };
            let call = format!("cudaStreamCreateWithPriority(&stream, {flags}, {priority});");
            let is_node = matches!(program.ops[*launch].submission, Submission::Graph { .. });
            let instantiation = if is_node { NODE_PRIORITIES } else { "" };
            (
                format!("set the priority of stream {} to {priority} (a lower number runs first)", code(&stream.id)),
                Some(call + instantiation),
            )
        }
        ProgramEdit::NonBlocking => non_blocking(),
        ProgramEdit::Pinned { entry } => (
            format!(
                "use pinned memory for {}, and do not touch the host buffer until the copy has ended",
                name_of(*entry, "every pageable copy")
            ),
            Some("cudaMallocHost(&host, bytes);  // in PyTorch: pin_memory=True, non_blocking=True".into()),
        ),
        ProgramEdit::NoWait { entry } => (
            format!(
                "remove {}, if the host needs no result at that point",
                name_of(*entry, "the host's synchronizations")
            ),
            None,
        ),
        ProgramEdit::Mps => (
            "start MPS before the processes, so that their kernels can run side by side".into(),
            Some("nvidia-cuda-mps-control -d".into()),
        ),
        ProgramEdit::EagerLoading => (
            "turn off lazy loading, so that all kernels are loaded when the program starts".into(),
            Some("export CUDA_MODULE_LOADING=EAGER".into()),
        ),
        ProgramEdit::Split(sizes) => {
            let is_mps = program.partitions.iter().any(|it| matches!(it.asked, PartitionSize::Percent(_)));
            let amount = |size: u32| if is_mps { format!("{size}%") } else { count(size, "SM") };
            let parts = sizes.iter().map(|(name, &size)| format!("{} to {}", amount(size), code(name)));
            (format!("give {}", list(parts, "and")), None)
        }
    }
}

pub(crate) fn non_blocking() -> Worded {
    (
        "make the streams non-blocking, if no kernel needs the default stream's ordering".into(),
        Some("cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);".into()),
    )
}

/// A name where it can stand for a function in C++, and else a stand-in.
fn identifier(name: &str) -> &str {
    let is_word = |c: char| c.is_ascii_alphanumeric() || "_:".contains(c);
    let (base, arguments) = name.split_at(name.find('<').unwrap_or(name.len()));
    let is_plain = !base.is_empty() && !base.starts_with(|c: char| c.is_ascii_digit()) && base.chars().all(is_word);
    let is_template = arguments.ends_with('>') && arguments.chars().all(|c| is_word(c) || "<>, ".contains(c));
    if is_plain && (arguments.is_empty() || is_template) { name } else { "kernel" }
}

/// A name that keeps to its comment's line.
fn comment(name: &str) -> String {
    printable(name).replace(['\\', '\n', '\r'], " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_become_code() {
        assert_eq!(identifier("ns::gemm<float, 8>"), "ns::gemm<float, 8>");
        for name in ["a); system(\"x\"", "two words", "a\nb", "a<1>; b<2>", "", "3d"] {
            assert_eq!(identifier(name), "kernel");
        }
        assert!(!comment("a\nsystem(1);\\").contains(['\n', '\\']));
    }
}
