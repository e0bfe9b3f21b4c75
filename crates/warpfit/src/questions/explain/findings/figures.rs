//! The launch whose figures are in the text, judged by `check`.

use super::super::clues::PastedLaunch;
use super::super::order::{Role, Sighting};
use super::super::{Context, Explained};
use super::launch::{most_regs, where_it_fits};
use crate::hardware::{Device, WARP};
use crate::model::{FaultCode, Launch, Setup};
use crate::questions::check::{Check, Fault, check};
use crate::words::{count, sentence};

/// The errors that a refused launch gives, and which do not say what was wrong with it.
const REFUSALS: [&str; 5] = [
    "invalid_value",
    "invalid_configuration",
    "launch_out_of_resources",
    "cooperative_launch_too_large",
    "invalid_cluster_size",
];

/// Narrows a refused launch to the rule that its figures break.
pub(in super::super) fn judge_launch(context: &Context, sighting: &mut Sighting) -> Option<()> {
    let error = REFUSALS.into_iter().find(|&code| code == sighting.general_code)?;
    let PastedLaunch { kernel, mut launch } = PastedLaunch::near(&context.message, sighting.at);
    if sighting.explained.code == "triton_launch_refused" {
        // Triton checks its block and its shared memory itself, and its "blocks" count elements.
        launch = Launch { grid: launch.grid, ..Launch::default() };
    }
    if (launch.grid, launch.block, launch.dynamic_smem) == (None, None, None) {
        return None;
    }
    launch.cooperative = error == "cooperative_launch_too_large";
    launch.cluster = launch.cluster.filter(|_| error == "invalid_cluster_size");

    // With no GPU, the one with the most shared memory refuses only what the others do too.
    let gpu = context.gpu().or_else(|| Device::well_known().max_by_key(|gpu| gpu.arch.smem_per_block_optin))?;
    let setup = Setup { kernel, launch: Launch { block: launch.block.or(Some(WARP.into())), ..launch } };
    let answer = check(gpu, &setup.kernel, &setup.launch);
    let command = format!("warpfit check {} {}", context.gpu_flag(), setup.flags().join(" "));
    let is_sure = |fault: &&Fault| context.gpu().is_some() || fault.code != FaultCode::CooperativeGridTooLarge;
    match answer.faults.iter().filter(is_sure).find(|fault| may_give(fault.code, error)) {
        Some(fault) => {
            sighting.role = Role::Cause;
            sighting.explained = Explained { command, ..broken(context, fault, &answer) };
        }
        None if sighting.explained.code == error => rule_out(gpu, &launch, &mut sighting.explained)?,
        None => {}
    }
    Some(())
}

/// Whether a launch with this fault gives this error, in some version of the runtime or the driver.
fn may_give(fault: FaultCode, error: &str) -> bool {
    use FaultCode::*;
    match fault {
        EmptyBlock | BlockTooLarge | BlockAxisTooLarge | EmptyGrid | GridTooLarge => {
            matches!(error, "invalid_value" | "invalid_configuration")
        }
        SmemNeedsOptIn | SmemNeedsOversizedMode | SmemTooLarge => {
            matches!(error, "invalid_value" | "cooperative_launch_too_large")
        }
        TooManyRegisters => matches!(error, "launch_out_of_resources" | "cooperative_launch_too_large"),
        CooperativeGridTooLarge => error == "cooperative_launch_too_large",
        BadClusterSize | ClusterNotPortable | GridNotMultipleOfCluster => error == "invalid_cluster_size",
        _ => false,
    }
}

fn broken(context: &Context, fault: &Fault, answer: &Check) -> Explained {
    let mut findings: Vec<String> = fault.fixes.iter().take(2).map(|fix| sentence(&fix.description)).collect();
    let is_of_smem = matches!(fault.code, FaultCode::SmemNeedsOptIn | FaultCode::SmemTooLarge);
    if let Some(bytes) = answer.dynamic_smem.filter(|_| is_of_smem) {
        findings.push(where_it_fits(bytes));
    }
    if context.gpu().is_none() {
        findings.push(format!("The error text names no GPU, so warpfit uses the limits of {}.", answer.gpu));
    }
    Explained {
        code: fault.code.key(),
        means: format!("The launch was refused: {}.", fault.message),
        does_not_mean: "The kernel never started, and free device memory plays no part.".into(),
        findings,
        next: "this gives each fix as code to paste".into(),
        ..Explained::default()
    }
}

/// Says what is left, where the figures break no rule.
fn rule_out(gpu: &Device, launch: &Launch, explained: &mut Explained) -> Option<()> {
    let block = launch.block?;
    let threads = count(block.volume(), "thread");
    match explained.code {
        "launch_out_of_resources" => {
            let most = most_regs(gpu, block.count())?;
            explained.means = if most < gpu.arch.max_regs_per_thread {
                format!(
                    "A block of {threads} leaves each thread {most} registers, and this kernel needs more: use fewer \
                     threads, or add `__launch_bounds__({})`.",
                    block.volume()
                )
            } else {
                format!(
                    "A block of {threads} has enough registers for any kernel. Either another launch failed, or the \
                     arguments given through the driver API do not match the kernel's parameters."
                )
            };
            explained.findings.clear();
            explained.command = explained.command.replace("THREADS", &block.to_string());
        }
        "invalid_value" if launch.grid.is_some() && launch.dynamic_smem.is_some() => {
            explained.means = format!(
                "The grid, the block and the dynamic shared memory in the text are within the limits. So the kernel's \
                 launch bounds are below {threads}, its static shared memory takes the sum over the limit, or another \
                 call failed."
            );
        }
        _ => explained.findings.push(format!("The block in the text, with {threads}, is within the GPU's limits.")),
    }
    Some(())
}
