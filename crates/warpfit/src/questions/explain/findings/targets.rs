//! Findings about the targets of a build, by the rules of `loads`.

use super::Draft;
use super::loading::{build_for, toolkits_for};
use crate::data::code::{Inventory, Loads, cuda_13_builds_for};
use crate::hardware::{Capability, Device, Target, Variant};
use crate::words::{distinct, list};

/// `GTX 970 (compute capability 5.2)`.
fn with_capability(gpu: &Device) -> String {
    let capability = format!("compute capability {}", gpu.cc());
    if gpu.name().contains(&capability) { capability } else { format!("{} ({capability})", gpu.short_name()) }
}

/// The program has no code for the GPU. The text may say which code it has.
pub(super) fn no_code(draft: &mut Draft) -> Option<()> {
    let (context, clues) = (draft.context, &draft.context.clues);
    let built = clues.targets.as_ref().and_then(|list| Some((list, Inventory::from_targets(list).ok()?)));
    let lacks_code =
        |gpu: &&Device| built.as_ref().is_some_and(|(_, code)| !code.loads_on(gpu).is_some_and(Loads::is_whole));
    let lacking = clues.gpus.iter().find(lacks_code);
    let gpu = lacking.or(context.gpu());
    if let Some((list, _)) = &built {
        let handle = gpu.map_or_else(|| context.gpu_handle(), Device::handle);
        draft.explained.command = format!("warpfit loads --targets '{list}' --gpu {handle}");
    }
    let gpu = gpu?;
    let on = with_capability(gpu);
    draft.explained.means = match &built {
        Some((_, code)) if lacking.is_some() => {
            format!("The program was built for {}, and none of that runs on {on}.", list(code.targets(), "and"))
        }
        Some((_, code)) => {
            draft.explained.command = format!("warpfit loads YOUR_WHEEL_OR_LIBRARY --gpu {}", gpu.handle());
            format!(
                "The kernel that failed has no code for {on}. The targets in the text, {}, do cover that GPU, so the \
                 kernel comes from another library or another build.",
                list(code.targets(), "and")
            )
        }
        None => format!("The program has no machine code for {on}, and no PTX that the driver could compile for it."),
    };
    let is_dropped = !cuda_13_builds_for(gpu.cc());
    let misses_gpu = |toolkit: &_| Some(*toolkit) < gpu.cc().first_release();
    if let Some(toolkit) =
        clues.pytorch_toolkit.filter(|toolkit| misses_gpu(toolkit) || (is_dropped && toolkit.major >= 13))
    {
        draft.explained.means += &format!(" This PyTorch was built with CUDA {toolkit}. {}", toolkits_for(gpu.cc())?);
    } else if is_dropped {
        draft.explained.findings.extend(toolkits_for(gpu.cc()));
    }
    draft.say(build_for(gpu))
}

/// ggml prints the `__CUDA_ARCH__` of the code that runs, in which the kernel's body was left out.
pub(super) fn compiled_out(draft: &mut Draft) -> Option<()> {
    let running = Capability::from_sm(draft.word("arch")?.parse::<u32>().ok()? / 10);
    draft.explained.means = format!(
        "The target {running} is in the build, but this kernel needs a later compute capability, so its code was left \
         out of that target."
    );
    match draft.context.gpu() {
        Some(gpu) if gpu.cc() > running => {
            draft.explained.means = format!(
                "{} runs code that was built for {running}, and this kernel needs a later compute capability: add the \
                 GPU's own target to the build.",
                with_capability(gpu)
            );
            draft.say(format!(
                "To build for this GPU alone, use -DCMAKE_CUDA_ARCHITECTURES={}{}.",
                gpu.cc().major,
                gpu.cc().minor
            ))
        }
        Some(_) => draft.say("No rebuild helps on this GPU. Turn off the option that picks this kernel.".into()),
        None => draft.say(format!(
            "If the GPU is newer than {running}, add its own target to the build. If not, turn off the option that \
             picks this kernel."
        )),
    }
}

/// NVIDIA's HPC compilers print the flags of the build, and then the target that the GPU needs.
pub(super) fn openacc_target(draft: &mut Draft) -> Option<()> {
    let needed = draft.word("sm")?;
    let flags = draft.before().rsplit_once("compiled")?.1;
    let targets = flags.split([' ', ',', '=', ':']).filter_map(|word| word.strip_prefix("cc"));
    let built = distinct(targets.filter(|sm| sm.parse::<u32>().is_ok()));
    if built.contains(&needed) {
        draft.explained.code = "device_code_not_linked";
        draft.explained.means = format!(
            "The file was compiled for this GPU's cc{needed} already, so its device code was lost in the link or failed \
             to load: give the link the same -acc, -mp and -gpu flags."
        );
        draft.explained.does_not_mean = "Rebuilding the file as the message says will change nothing.".into();
        return Some(());
    }
    let all = built.iter().chain([&needed]).map(|sm| format!("cc{sm}")).collect::<Vec<_>>().join(",");
    (!built.is_empty()).then(|| draft.say(format!("With -gpu={all}, one build runs on each of these GPUs.")))?
}

/// Instructions that only targets with a suffix have, and the major versions of those targets.
const NEEDS_SUFFIX: [(&str, &[u32]); 5] = [
    ("wgmma", &[9]),
    ("tcgen05", &[10, 11]),
    (".cta_group", &[10, 11]),
    ("mma with block scale", &[12]),
    ("setmaxnreg", &[9, 10, 11, 12]),
];

/// Whether the same target with an `a` has what the plain one lacks.
pub(super) fn suffix(draft: &mut Draft) -> Option<()> {
    let target: Target = draft.word("target")?.parse().ok()?;
    let line = draft.before().rsplit("error").next()?;
    let known = NEEDS_SUFFIX.iter().find(|(instruction, _)| line.contains(instruction));
    if let Some((instruction, _)) = known.filter(|(_, majors)| !majors.contains(&target.cc.major)) {
        draft.explained.means = format!(
            "The code uses `{instruction}`, which no GPU of compute capability {} has: leave this kernel out for \
             {target}, or use another.",
            target.cc
        );
        return Some(());
    }
    if target.variant == Variant::Specific || target.cc.major < 9 {
        return None;
    }
    let specific = Target { ptx: false, variant: Variant::Specific, ..target };
    draft.explained.means = match known {
        Some((instruction, _)) => format!("The code uses `{instruction}`, which {target} lacks: build for {specific}."),
        None => format!("The code uses something that {target} lacks, and most likely needs the target {specific}."),
    };
    draft.explained.does_not_mean = format!(
        "`-arch={specific}` alone may not do, since it also builds plain PTX. Code for {specific} runs on no other GPU."
    );
    draft.explained.command = format!("warpfit loads --targets {specific}");
    let (ptx, cc) = (Target { ptx: true, ..specific }, target.cc);
    draft.say(format!("Build with -gencode arch={ptx},code={specific}, or with TORCH_CUDA_ARCH_LIST=\"{cc}a\"."))
}
