//! What was taken from source, and what a compiler made of a cap, in words.

use super::paste::launch_bounds;
use crate::advice::Cap;
use crate::data::code::SourceLine;
use crate::data::launch_site::Figures;
use crate::front_end::option;
use crate::hardware::Capability;
use crate::model::Launch;
use crate::wording::launches::counted;
use crate::words::{count, list, number};

/// Which of the figures that `given` lacks come from the launch at `place`, and which are no constants there.
pub(crate) fn launch_note(place: &SourceLine, site: &Figures, given: &Launch) -> Option<String> {
    let grid = site.grid.exact().map(|grid| format!("a grid of {}", counted(grid, "block")));
    let block = site.block.exact().map(|block| format!("blocks of {}", counted(block, "thread")));
    let smem = site.dynamic_smem.map(|bytes| match bytes {
        0 => "no dynamic shared memory".to_owned(),
        _ => format!("{} of dynamic shared memory", count(bytes, "byte")),
    });
    // The source's grid goes with the source's block.
    let is_its_block = given.block.is_none() || given.block == site.block.exact();
    let figures = [
        (given.grid.is_none() && is_its_block, grid, "grid", "grid"),
        (given.block.is_none(), block, "block", "block"),
        (given.dynamic_smem.is_none(), smem, "dynamic shared memory", "dynamic_smem"),
    ];
    let (mut used, mut open) = (Vec::new(), Vec::new());
    for (_, figure, name, key) in figures.into_iter().filter(|(is_needed, ..)| *is_needed) {
        match figure {
            Some(figure) => used.push(figure),
            None => open.push(format!("its {name} ({})", option(key))),
        }
    }
    let (used_list, open_list) = (list(&used, "and"), list(&open, "and"));
    match (used.is_empty(), open.is_empty()) {
        (true, true) => None,
        (false, true) => Some(format!("The launch is the one at {place}: {used_list}.")),
        (true, false) => Some(format!("The launch at {place} has no constant for {open_list}.")),
        (false, false) => {
            Some(format!("The launch is the one at {place}: {used_list}. The source has no constant for {open_list}."))
        }
    }
}

/// The lines of a fix name a block and a grid of their own, and their grid fits only one size of the problem.
pub(crate) fn where_to_paste(place: &SourceLine) -> String {
    format!(
        "Use these sizes in the launch at {place}. If the source computes the grid from the block, change only the block."
    )
}

/// What [`launch_note`] says, in words that many launches share.
pub(crate) const BRIEF_LAUNCH_NOTE: &str = "Launch sizes are read from the source where they are constants. A grid \
                                            that is computed at run time is assumed to be within the GPU's limits.";

pub(crate) fn refused_limit_note(limit: u32, room: u32) -> String {
    format!(
        "The source's `cudaFuncSetAttribute` asks for {} of dynamic shared memory, and fails: this GPU allows {}.",
        count(limit, "byte"),
        number(room)
    )
}

pub(crate) fn attribute(cap: Cap) -> String {
    match cap {
        Cap::Registers(regs) => format!("__maxnreg__({regs})"),
        Cap::Bounds { threads, blocks } => launch_bounds(threads, blocks),
    }
}

/// One attribute for each capability, and `otherwise` for the rest.
pub(crate) fn guarded(caps: &[(Capability, Cap)], otherwise: Option<Cap>) -> String {
    let mut lines = Vec::new();
    for &(Capability { major, minor }, cap) in caps {
        let keyword = if lines.is_empty() { "if" } else { "elif" };
        lines.push(format!("#{keyword} __CUDA_ARCH__ == {major}{minor}0\n{}", attribute(cap)));
    }
    lines.extend(otherwise.map(|cap| format!("#else\n{}", attribute(cap))));
    lines.join("\n") + "\n#endif"
}

/// To follow "it": `spills 712 bytes`.
pub(crate) fn spills(own: u32, of_callees: u32) -> String {
    match (own, of_callees) {
        (0, 0) => "spills nothing".to_owned(),
        (_, 0) => format!("spills {}", count(own, "byte")),
        _ => format!("spills {}, and {} in what it calls", count(own, "byte"), number(of_callees)),
    }
}

pub(crate) const FROM_PTX: &str = "These figures come from assembling the PTX again. A register cap also changes \
                                   the PTX that nvcc writes, so a build from source may differ.";
