//! The check of a kernel whose block is not known.

use super::Check;
use crate::advice::{Edit, KernelEdit};
use crate::model::{Case, Unknown, max_block_threads};
use crate::units::Dim3;

const WARP: u32 = 32;

/// Where `case` has no block, says which blocks launch. The figures are then for the kernel's launch bounds, or else
/// for the recommended block.
pub(super) fn with_any_block(case: &Case<'_>, check: impl Fn(&Case<'_>) -> Check) -> Check {
    if case.launch.block.or(case.kernel.required_block).is_some() {
        return check(case);
    }
    let sized = |threads: u32| case.changed(|_, launch| launch.block = Some(Dim3::from(threads)));
    let limit = max_block_threads(&case.device.arch, &case.kernel);
    // A cooperative grid can rule out blocks that the kernel itself allows.
    let sizes = [limit].into_iter().chain((1..=limit / WARP).rev().map(|warps| warps * WARP));
    let most = sizes.into_iter().find(|&threads| sized(threads).broken_rules().is_empty());
    let recommended = || case.with_first_block(0).map(|first| first.threads());
    let usual = case.kernel.launch_bounds.or_else(recommended).unwrap_or(WARP);
    let threads = usual.min(most.unwrap_or(WARP));

    let mut answer = check(&sized(threads));
    answer.block = None;
    answer.figures_at_threads = most.map(|_| threads);
    answer.block_free = case.behavior.map(|behavior| behavior.block_free(None));
    let reshapes =
        |edit: &Edit| matches!(edit, Edit::Kernel { change: KernelEdit::Block(_) | KernelEdit::Grid(_), .. });
    answer.suggestions.retain(|fix| !fix.edits.iter().any(reshapes));
    if let Some(most) = most {
        answer.add_condition(Unknown::Block { most });
        // Registers that are not known may allow the block of the figures, and not the largest block.
        let is_of_registers = |unknown: &Unknown| matches!(unknown, Unknown::Registers { .. });
        let of_largest = sized(most).verdict().unknowns().iter().copied().find(is_of_registers);
        if let Some(registers) = of_largest.filter(|_| answer.launches == Some(true)) {
            answer.unknowns.retain(|unknown| !is_of_registers(unknown));
            answer.add_condition(registers);
        }
    }
    answer
}
