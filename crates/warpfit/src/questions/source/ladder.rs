//! What each step of occupancy really costs: the kernel, compiled under the cap that reaches it.

use serde::Serialize;

use crate::advice::{Cap, Edit, KernelEdit};
use crate::data::code::CompiledKernel;
use crate::driver::compiler::{Build, Trial};
use crate::error::{Error, ErrorKind, Result};
use crate::front_end::option;
use crate::hardware::{Capability, Device, Target};
use crate::model::{Case, Kernel, Launch, regs_for_blocks};
use crate::questions::sweep::{Sweep, SweepOptions};
use crate::wording::source::{FROM_PTX, attribute};
use crate::words::{count, distinct};

/// A sweep for the first GPU, with a ladder of register caps for each.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Ladder {
    /// What the model alone says.
    #[serde(flatten)]
    pub sweep: Sweep,
    /// The kernel as it is, for each GPU.
    pub as_built: Vec<Rung>,
    /// For each GPU, from the kernel's own step upward. One that spills gets the lower steps too.
    pub ladder: Vec<Rung>,
    #[serde(skip)]
    pub(crate) kernel: CompiledKernel,
}

/// One build of the kernel. Its figures are null where the compiler refused.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Rung {
    /// The GPU's name.
    pub gpu: String,
    /// What it was compiled for.
    pub arch: Option<Target>,
    /// The threads per block that it is for.
    pub block_threads: u32,
    /// The cap.
    pub max_regs: Option<u32>,
    /// The registers that the compiler took.
    pub regs: Option<u32>,
    /// Bytes that its spills store.
    pub spill_stores: Option<u32>,
    /// Bytes that its spills load.
    pub spill_loads: Option<u32>,
    /// Bytes that the spills of the functions it calls store.
    pub callee_spill_stores: Option<u32>,
    /// Bytes of stack in a thread.
    pub stack: Option<u32>,
    /// The blocks that an SM holds.
    pub blocks_per_sm: Option<u32>,
    /// The occupancy that they give.
    pub occupancy: Option<f64>,
    /// The attribute that it was compiled with.
    pub code: Option<String>,
    /// The same as changes to the kernel.
    pub edits: Vec<Edit>,
    /// Whether it is this GPU's highest step without spills.
    pub recommended: bool,
    /// Why it could not be compiled.
    pub error: Option<String>,
    #[serde(skip)]
    pub(crate) cap: Option<Cap>,
    #[serde(skip)]
    pub(crate) cc: Capability,
    #[serde(skip)]
    pub(crate) short_gpu: String,
}

impl Rung {
    /// Without any figure of a build.
    fn at(case: &Case<'_>) -> Self {
        Self {
            gpu: case.device.name().to_owned(),
            arch: None,
            block_threads: case.threads(),
            max_regs: None,
            regs: None,
            spill_stores: None,
            spill_loads: None,
            callee_spill_stores: None,
            stack: None,
            blocks_per_sm: None,
            occupancy: None,
            code: None,
            edits: Vec::new(),
            recommended: false,
            error: None,
            cap: None,
            cc: case.device.cc(),
            short_gpu: case.device.short_name().to_owned(),
        }
    }

    fn capped(case: &Case<'_>, max_regs: u32, cap: Cap) -> Self {
        let mut edits = vec![KernelEdit::Regs(max_regs).into()];
        if let Cap::Bounds { threads, blocks } = cap {
            edits.extend([KernelEdit::LaunchBounds(threads), KernelEdit::MinBlocks(blocks)].map(Edit::from));
        }
        Self { max_regs: Some(max_regs), code: Some(attribute(cap)), edits, cap: Some(cap), ..Self::at(case) }
    }

    /// With the figures of `kernel`, launched as in `case`.
    fn built(self, kernel: &CompiledKernel, case: &Case<'_>) -> Self {
        let CompiledKernel { arch, resources, stack, spill_stores, spill_loads, .. } = *kernel;
        let launched = case.changed(|own, _| (own.regs, own.launch_bounds) = (resources.regs, resources.launch_bounds));
        let occupancy = resources.regs.map(|_| launched.occupancy());
        let (blocks_per_sm, share) = occupancy.map(|fit| (fit.blocks_per_sm(), fit.fraction())).unzip();
        let callee_spill_stores = spill_stores.map(|_| kernel.callee_spill_stores.unwrap_or(0));
        Self {
            arch,
            regs: resources.regs,
            spill_stores,
            spill_loads,
            callee_spill_stores,
            stack,
            blocks_per_sm,
            occupancy: share,
            ..self
        }
    }

    /// Where a binary does not tell the spills, any stack may be one.
    pub(crate) fn may_spill(&self) -> bool {
        self.spill_stores.or(self.stack) != Some(0) || self.callee_spill_stores.is_some_and(|bytes| bytes > 0)
    }
}

impl Build {
    /// Compiles the one kernel of this build under the cap for each step of occupancy, for each of `gpus`. It takes
    /// source or PTX, and a [`Compiler`](crate::driver::compiler::Compiler) that was set to `recompile`.
    pub fn ladder(
        &self,
        gpus: &[Device],
        overrides: &Kernel,
        launch: &Launch,
        options: &SweepOptions,
    ) -> Result<Ladder> {
        let first = gpus.first().ok_or_else(|| Error::input("comparing register caps needs a GPU"))?;
        if overrides.regs.is_some() {
            return Err(Error::input(format!(
                "when register caps are compared, the compiler decides the registers; drop {}",
                option("regs")
            )));
        }
        let kernel = self.inventory.pick_for_sweep(first)?;
        if distinct(self.inventory.kernels_on(first).into_iter().map(|kernel| &kernel.symbol)).len() > 1 {
            return Err(Error::input(format!(
                "comparing register caps takes one kernel; pick it with {}",
                option("kernel")
            )));
        }
        let mut stated = self.only_launch(Some(kernel), launch)?;
        stated.launch.block = stated.launch.block.or(kernel.resources.launch_bounds.map(Into::into));
        let mut sweep = self.inventory.sweep(first, overrides, &stated.launch, options)?;
        if stated.launch.block.or(kernel.resources.required_block).is_none() {
            let threads = count(sweep.block_threads, "thread");
            stated.notes.push(format!(
                "No block size was given ({}), so the figures are for the best size, {threads}.",
                option("block")
            ));
        }
        sweep.assumed.note_first(stated.notes);
        sweep.assumed.note((!self.is_from_source(kernel)).then(|| FROM_PTX.to_owned()));

        let mut builds = Vec::new();
        for gpu in gpus {
            let kernel = self.inventory.pick_for_sweep(gpu)?;
            self.can_recompile(kernel, gpu.cc())?;
            let case = kernel.case(gpu, overrides, &stated.launch);
            builds.push((kernel, case.with_threads(sweep.block_threads, options.smem_per_thread)));
        }
        let mut ladder = Ladder { sweep, as_built: Vec::new(), ladder: Vec::new(), kernel: kernel.clone() };
        self.climb(&builds, &mut ladder)?;
        Ok(ladder)
    }

    fn climb(&self, builds: &[(&CompiledKernel, Case<'_>)], ladder: &mut Ladder) -> Result<()> {
        let (mut trials, mut planned) = (Vec::new(), Vec::new());
        for (kernel, case) in builds {
            let as_built = Rung::at(case).built(kernel, case);
            let lowest = if as_built.may_spill() { 1 } else { as_built.blocks_per_sm.unwrap_or(1) };
            let needs_bounds = case.kernel.launch_bounds.is_some() || !self.has_maxnreg(kernel);
            for (blocks, max_regs) in steps(case)?.into_iter().filter(|&(blocks, _)| blocks >= lowest) {
                let bounds = Cap::Bounds { threads: case.threads(), blocks: Some(blocks) };
                let cap = if needs_bounds { bounds } else { Cap::Registers(max_regs) };
                trials.push(Trial { kernel, cc: case.device.cc(), cap });
                planned.push((Rung::capped(case, max_regs, cap), case));
            }
            ladder.as_built.push(as_built);
        }
        let results = self.recompile(&trials);
        if let Some(Err(first)) = results.first().filter(|_| results.iter().all(Result::is_err)) {
            return Err(first.clone());
        }
        for ((rung, case), result) in planned.into_iter().zip(results) {
            ladder.ladder.push(match result {
                Ok(new) => rung.built(&new, case),
                Err(error) => {
                    // That a cap is too low for the compiler is part of the answer. That it was stopped is not.
                    ladder.sweep.unread.extend((error.kind() != ErrorKind::Input).then(|| error.summary()));
                    Rung { error: Some(error.summary()), ..rung }
                }
            });
        }
        for as_built in &mut ladder.as_built {
            let gpu = as_built.gpu.clone();
            let own = ladder.ladder.iter_mut().filter(|rung| rung.gpu == gpu);
            recommend(own.chain([as_built]));
        }
        Ok(())
    }
}

/// The blocks per SM at which the most registers change, each with those registers.
fn steps(case: &Case<'_>) -> Result<Vec<(u32, u32)>> {
    let unbounded = case.changed(|kernel, _| (kernel.regs, kernel.launch_bounds) = (None, None));
    let all = (1..=unbounded.blocks()).filter_map(|blocks| Some((blocks, regs_for_blocks(case, blocks)?)));
    let all: Vec<(u32, u32)> = all.collect();
    if all.is_empty() {
        let (threads, gpu) = (count(case.threads(), "thread"), case.device.short_name());
        let error = Error::input(format!("no block of {threads} launches on {gpu}, whatever its registers"));
        return Err(error.help(format!("{} says why", crate::front_end::command("check"))));
    }
    Ok(all.chunk_by(|a, b| a.1 == b.1).map(|step| step[step.len() - 1]).collect())
}

/// Marks the highest of `rungs` without spills. Of equals the last wins: no change, or else the cap that holds the step.
fn recommend<'a>(rungs: impl Iterator<Item = &'a mut Rung>) {
    let fit = rungs.filter(|rung| !rung.may_spill() && rung.blocks_per_sm > Some(0));
    if let Some(best) = fit.max_by_key(|rung| rung.blocks_per_sm) {
        best.recommended = true;
    }
}
