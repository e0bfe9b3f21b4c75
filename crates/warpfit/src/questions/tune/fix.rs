//! A winning trial as a fix: what changes, the lines to paste, and why it is faster.

use super::answer::{Measured, Trial};
use super::study::Study;
use crate::advice::{Cap, Edit, Fix, KernelEdit, Move, Remedy, Subject};
use crate::model::Gain;
use crate::wording::launches::{self, counted};
use crate::wording::paste::dim3;
use crate::wording::source::{FROM_PTX, attribute};
use crate::words::{count, known, list, number, percent, size};

/// The model gives the reason for a block only where it expects at least this gain from it.
const EXPLAINED_GAIN: f64 = 1.04;

impl Trial {
    /// What sets it apart from the program's own launch, to follow "with".
    pub(crate) fn changes(&self, own: &Self) -> String {
        if !self.macros.is_empty() {
            let values: Vec<String> = self.macros.iter().map(|(name, value)| format!("{name}={value}")).collect();
            return values.join(" ");
        }
        let spilling = if self.smem_spilling { " and spills to shared memory" } else { "" };
        let changes = [
            (self.block != own.block).then(|| format!("blocks of {}", counted(self.block, "thread"))),
            self.is_regridded(own).then(|| format!("a grid of {}", counted(self.grid, "block"))),
            self.cap.map(|_| format!("{} registers{spilling}", known(self.regs))),
            self.new_carveout(own).map(|percent| format!("a shared memory carve-out of {percent}%")),
        ];
        list(changes.into_iter().flatten(), "and")
    }

    fn new_carveout(&self, own: &Self) -> Option<u32> {
        self.carveout.filter(|_| self.carveout != own.carveout)
    }

    fn edits(&self, own: &Self) -> Vec<Edit> {
        let mut edits = vec![
            (self.block != own.block).then_some(KernelEdit::Block(self.block)),
            (self.grid != own.grid).then_some(KernelEdit::Grid(self.grid)),
            (self.dynamic_smem != own.dynamic_smem).then_some(KernelEdit::DynamicSmem(self.dynamic_smem)),
            self.new_carveout(own).map(KernelEdit::Carveout),
        ];
        match self.cap {
            Some(Cap::Registers(regs)) => edits.push(Some(KernelEdit::Regs(regs))),
            Some(Cap::Bounds { threads, blocks }) => {
                edits.extend([KernelEdit::LaunchBounds(threads), KernelEdit::MinBlocks(blocks)].map(Some));
            }
            None => {}
        }
        edits.into_iter().flatten().map(Edit::from).collect()
    }
}

impl Study<'_> {
    pub(super) fn fix(&self, best: &Trial) -> Fix<Measured> {
        let own = self.own();
        let speedup = self.own_us() / best.us.unwrap_or(f64::NAN);
        Fix {
            description: format!("use {}", best.changes(own)),
            code: Some(self.lines_to_paste(best).join("\n")),
            effect: Measured { speedup, reasons: self.reasons(best), cautions: self.cautions(best) },
            edits: best.edits(own),
        }
    }

    fn lines_to_paste(&self, best: &Trial) -> Vec<String> {
        let (own, short_name) = (self.own(), self.compiled.short_name());
        let name = Subject::named(&short_name).name.unwrap_or("kernel");
        let set = |attribute: &str, value: u32| {
            format!("cudaFuncSetAttribute({name}, cudaFuncAttribute{attribute}, {value});")
        };
        let mut lines: Vec<String> =
            best.macros.iter().map(|(name, value)| format!("#define {name} {value}")).collect();
        if let Some(cap) = best.cap {
            let template = name.split('<').next().unwrap_or(name);
            lines.push(format!("__global__ void {} {template}(...)", attribute(cap)));
        }
        if best.smem_spilling {
            lines.push(r#"asm volatile(".pragma \"enable_smem_spilling\";");  // first in the kernel's body"#.into());
        }
        lines.extend(best.new_carveout(own).map(|percent| set("PreferredSharedMemoryCarveout", percent)));
        if best.dynamic_smem > own.dynamic_smem && self.case(best).launch.opt_in {
            lines.push(set("MaxDynamicSharedMemorySize", best.dynamic_smem));
        }
        if (best.block, best.grid) != (own.block, own.grid) {
            lines.extend([dim3("block", best.block), dim3("grid", best.grid)]);
        }
        if best.dynamic_smem != own.dynamic_smem {
            lines.push(format!("size_t dynamic_smem = {};", best.dynamic_smem));
        }
        lines
    }

    fn reasons(&self, best: &Trial) -> Vec<String> {
        let own = self.own();
        if !best.macros.is_empty() {
            return vec![format!(
                "It is the fastest of {} that were tried.",
                count(self.trials.len() - 1, "combination")
            )];
        }
        let reasons = [self.reason_for_block(best), self.reason_for_grid(best), self.reason_for_registers(best)];
        let carveout = best.new_carveout(own).map(|percent| match percent {
            0 => "That carve-out leaves as much of each SM's memory as it can to the L1 cache.".to_owned(),
            _ => "That carve-out changes how each SM divides its memory between the L1 cache and shared memory."
                .to_owned(),
        });
        reasons.into_iter().chain([carveout]).flatten().collect()
    }

    fn reason_for_block(&self, best: &Trial) -> Option<String> {
        let own = self.own();
        // The model compares only launches of the same threads.
        if best.block == own.block || best.is_regridded(own) {
            return None;
        }
        let reshaped = Trial { block: best.block, grid: best.grid, dynamic_smem: best.dynamic_smem, ..own.clone() };
        let (costs, before, after) = (self.costs(), self.case(own), self.case(&reshaped));
        let is_explained = costs.speedup(&after, None) >= EXPLAINED_GAIN;
        let gain = is_explained.then(|| Gain::Saves(costs.main_term(&after)))?;
        let step = Move { remedy: Remedy::FasterLaunch(gain), before, after };
        Some(format!("The likely reason is that {}.", launches::gain(&step, gain)))
    }

    fn reason_for_grid(&self, best: &Trial) -> Option<String> {
        let own = self.own();
        let (blocks, wave) = (own.grid.volume(), u64::from(own.blocks_per_sm? * self.device.sms()?));
        best.is_regridded(own).then(|| match () {
            () if blocks < wave => {
                format!(
                    "Your grid of {} fills only {} of the GPU.",
                    count(blocks, "block"),
                    percent(blocks as f64 / wave as f64)
                )
            }
            () if best.grid.volume() < blocks => {
                "With fewer blocks, each does more of the work after it has started.".into()
            }
            () => "With more blocks, the work is spread more evenly over the SMs.".into(),
        })
    }

    fn reason_for_registers(&self, best: &Trial) -> Option<String> {
        let (before, after) = (self.own().regs?, best.regs.filter(|_| best.cap.is_some())?);
        if after >= before {
            return Some(format!(
                "With {after} registers in place of {before}, the compiler can keep more values and loads in flight."
            ));
        }
        let uncapped = self.case(best).changed(|kernel, _| *kernel = self.own().build.kernel);
        let spills =
            best.spill_stores.filter(|&bytes| bytes > 0).map(|bytes| format!(", although it spills {}", size(bytes)));
        Some(format!(
            "With {after} registers in place of {before}, an SM holds {} in place of {}{}.",
            count(best.blocks_per_sm?, "block"),
            number(uncapped.blocks()),
            spills.unwrap_or_default()
        ))
    }

    fn cautions(&self, best: &Trial) -> Vec<String> {
        let (own, captured) = (self.own(), self.captured());
        let others = captured.all.launches.saturating_sub(captured.alike.launches);
        let mut cautions = Vec::new();
        if best.grid != own.grid && !best.is_regridded(own) {
            cautions.push(
                "This grid fits only this size of the problem, so if your code computes the grid from the block, change \
                 only the block."
                    .into(),
            );
        }
        if others > 0 && best.grid != own.grid {
            cautions.push(format!(
                "This is for the launches with {} of {}. The program also makes {} with other sizes, which this grid \
                 does not fit.",
                counted(own.grid, "block"),
                counted(own.block, "thread"),
                count(others, "launch")
            ));
        }
        if best.cap.is_some() {
            let is_bounded =
                own.build.kernel.launch_bounds.is_some_and(|_| self.code.kernel(&self.compiled.symbol).is_some());
            cautions
                .extend(is_bounded.then(|| "The attribute takes the place of the kernel's launch bounds.".to_owned()));
            let is_instance = self.compiled.short_name().contains('<');
            cautions.extend(is_instance.then(|| "The attribute applies to every instance of the template.".to_owned()));
            cautions.push(FROM_PTX.into());
        }
        cautions
    }
}
