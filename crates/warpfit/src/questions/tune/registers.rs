//! The search over register caps, in both directions.

use super::answer::{Change, Trial};
use super::study::{Halt, Study};
use crate::advice::Cap;
use crate::driver::compiler::{Built, Limit};
use crate::error::Result;
use crate::model::{Kernel, max_block_threads};
use crate::words::distinct;

/// Below this, nearly any kernel spills.
const FEWEST_REGS: u32 = 32;
/// A kernel that must give up more than half of its registers does not win them back.
const LEAST_PART_KEPT: f64 = 0.5;

impl Study<'_> {
    /// For each number of blocks that an SM could hold, the most registers that allow it.
    pub(super) fn limits(&self) -> Vec<Limit> {
        let own = self.own();
        let (case, threads) = (self.case(own), own.block.count());
        let has_one_block = self.captured().most_threads <= threads;
        let blocks_with = |regs| case.changed(|kernel, _| kernel.regs = Some(regs)).blocks();
        let fewest = FEWEST_REGS.max((f64::from(case.kernel.regs.unwrap_or(0)) * LEAST_PART_KEPT) as u32);
        let most = self.device.arch.max_regs_per_thread;
        let is_step = |&regs: &u32| blocks_with(regs) > if regs == most { 0 } else { blocks_with(regs + 1) };
        let mut limits = Vec::new();
        for regs in (fewest..=most).rev().filter(is_step) {
            limits.push(Limit { cap: Cap::Registers(regs), smem_spilling: false });
            // ptxas needs the block's size to lay out spills, and cannot put them beside dynamic shared memory.
            if Some(regs) < own.regs && own.dynamic_smem == 0 && has_one_block {
                limits
                    .push(Limit { cap: Cap::Bounds { threads, blocks: Some(blocks_with(regs)) }, smem_spilling: true });
            }
        }
        limits
    }

    /// Tries each build in the program's own launch, and in the fastest so far.
    pub(super) fn search_registers(&mut self, builds: Result<Vec<(Limit, Built)>>) -> Result<(), Halt> {
        let mut builds = builds.unwrap_or_else(|error| {
            self.notes.push(format!("Register caps were not tried: {}.", error.summary()));
            Vec::new()
        });
        let own = self.own().build.kernel;
        let mut known = vec![(own.regs, own.static_smem, Some(0))];
        builds.retain(|(limit, Built { kernel, .. })| {
            let figures = (kernel.resources.regs, kernel.resources.static_smem, kernel.spill_stores);
            let is_idle = limit.smem_spilling && figures.1 == own.static_smem;
            let is_new = !is_idle && !known.contains(&figures);
            known.push(figures);
            // The cap binds every launch of the kernel, so the program's largest block must still fit.
            let bare = Kernel { static_smem: None, ..kernel.resources };
            is_new && max_block_threads(&self.device.arch, &bare) >= self.captured().most_threads
        });
        let mut trials = Vec::new();
        for (limit, built) in builds {
            let capped = self.built(self.own().changed(Change::Registers), built)?.under(limit);
            for start in distinct([0, self.fastest()]).into_iter().map(|index| &self.trials[index]) {
                let Trial { block, grid, dynamic_smem, proved, .. } = *start;
                trials.push(Trial { block, grid, dynamic_smem, proved, ..capped.clone() });
            }
        }
        trials.retain(|trial| self.can_launch(trial));
        self.try_all(trials).map(drop)
    }
}
