//! Triton's "out of resource", whose numbers say how much to cut and which GPUs would do.

use super::findings::{fits_on, where_it_fits};
use super::message::leading_number;
use super::order::{Role, Sighting};
use super::{Context, Explained};
use crate::hardware::{Architecture, Device, WARP};
use crate::words::{count, distinct, list, number, percent};

/// An autotuner's log can have one for each configuration.
const MOST_EXPLAINED: usize = 3;
const WORDING: &str = "out of resource";
/// On every GPU that Triton supports.
const MOST_THREADS: u32 = 1024;

pub(super) fn sightings(context: &Context) -> Vec<Sighting> {
    let shortage = |rest: &'_ str| {
        // The words between the two numbers are sometimes lost.
        let start = rest.find("required").or_else(|| rest.find(|c: char| c.is_ascii_digit()).filter(|&at| at < 20))?;
        let resource =
            ["shared memory", "tensor memory", "threads"].into_iter().find(|name| rest[..start].contains(name));
        let mut numbers =
            rest[start..].split(|c: char| !c.is_ascii_digit() && c != ',').take(40).filter_map(leading_number);
        Some((resource, numbers.next()?, numbers.next()?))
    };
    let Some(at) = context.message.places(WORDING).next() else { return Vec::new() };
    let shortages = distinct(context.message.text()[at..].split(WORDING).skip(1).filter_map(shortage));
    let explained = |(resource, required, limit)| match resource {
        Some("tensor memory") => tensor_memory(required, limit),
        Some("threads") => threads(context, required, limit),
        // Inductor puts the kernel's name in place of the resource, which is then shared memory.
        _ => shared_memory(context, required, limit),
    };
    let shortages = shortages.into_iter().filter(|(_, required, limit)| required > limit).take(MOST_EXPLAINED);
    shortages.map(|shortage| Sighting::new(at, Role::Cause, explained(shortage))).collect()
}

fn cut(required: u32, limit: u32) -> String {
    // Rounded up, so that cutting by the share shown is enough.
    percent((f64::from(required - limit) / f64::from(required) * 100.0 - 1e-9).ceil() / 100.0)
}

fn shared_memory(context: &Context, required: u32, limit: u32) -> Explained {
    let with_limit: Vec<_> =
        Architecture::all().iter().filter(|arch| arch.smem_per_block_optin == limit).map(|arch| arch.cc).collect();
    let mut findings = vec![format!(
        "Cut {} ({}): lower num_stages, or halve a block size. Shared memory grows about in proportion to each.",
        count(required - limit, "byte"),
        cut(required, limit)
    )];
    findings.push(where_it_fits(required));
    match context.gpu() {
        Some(gpu) if gpu.arch.smem_per_block_optin != limit => {
            findings.push(format!(
                "The error did not come from {}, whose limit is {}.",
                gpu.short_name(),
                number(gpu.arch.smem_per_block_optin)
            ));
        }
        None if !with_limit.is_empty() => {
            findings.push(format!("The limit in the error matches compute capability {}.", list(&with_limit, "or")))
        }
        _ => {}
    }
    let has_limit = context.gpu().filter(|gpu| gpu.arch.smem_per_block_optin == limit).map(Device::handle);
    let gpu = has_limit.or(with_limit.first().map(ToString::to_string)).unwrap_or_else(|| context.gpu_handle());
    Explained {
        code: "triton_shared_memory",
        means: format!(
            "A block of this Triton kernel needs {} of shared memory, and the GPU has {}: cut {}.",
            count(required, "byte"),
            number(limit),
            cut(required, limit)
        ),
        does_not_mean:
            "This is a hard limit of the GPU, and Triton has already opted in to the most shared memory. Free \
             device memory, a smaller batch and driver settings change nothing."
                .into(),
        findings,
        cut_bytes: Some(required - limit),
        fits_on: Some(fits_on(required).into_iter().map(Device::handle).collect()),
        next: "this checks whether an amount of shared memory fits. For --block, give 32 times num_warps".into(),
        command: format!("warpfit check --gpu {gpu} --block 128 --dynamic-smem {limit} --opt-in"),
        ..Explained::default()
    }
}

fn tensor_memory(required: u32, limit: u32) -> Explained {
    Explained {
        code: "triton_tensor_memory",
        means: format!("This Triton kernel needs {} columns of tensor memory, and an SM has {}: cut {}.", number(required), number(limit), cut(required, limit)),
        does_not_mean: "Tensor memory holds the accumulators of Blackwell's matrix units. It is neither shared memory nor device memory.".into(),
        findings: vec!["Use a smaller accumulator tile (BLOCK_M or BLOCK_N), or fewer accumulators at once.".into()],
        next: "this shows what limits the kernels that did compile".into(),
        command: "warpfit inspect ~/.triton/cache --gpu b200".into(),
        ..Explained::default()
    }
}

fn threads(context: &Context, required: u32, limit: u32) -> Explained {
    let most_warps = 1 << (limit / WARP).max(1).ilog2();
    if required > MOST_THREADS {
        return Explained {
            code: "triton_threads",
            means: format!(
                "This Triton kernel has too many warps: {} warps are {}, and a block can have {}.",
                required / WARP,
                count(required, "thread"),
                number(limit)
            ),
            does_not_mean: "A warp has 32 threads, and no GPU takes more than 32 warps in a block.".into(),
            findings: vec![format!("Lower num_warps to {most_warps} or less.")],
            next: "this confirms the limit".into(),
            command: format!("warpfit check {} --block {required}", context.gpu_flag()),
            ..Explained::default()
        };
    }
    Explained {
        code: "triton_threads",
        means: format!(
            "This Triton kernel asks for {} in a block, and its registers allow {}.",
            count(required, "thread"),
            number(limit)
        ),
        does_not_mean: "It is not about memory.".into(),
        findings: vec![format!("Lower num_warps to {most_warps}, or set maxnreg.")],
        next: "this gives the register cap".into(),
        command: format!("warpfit sweep {} --block {required} --blocks 1", context.gpu_flag()),
        ..Explained::default()
    }
}
