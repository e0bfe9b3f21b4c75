//! `check` and `sweep` for kernels that were read from files: each GPU gets the code that it would load.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::open_launch::with_any_block;
use super::{Check, Checks, OnGpu};
use crate::advice::Subject;
use crate::data::code::{CompiledKernel, Inventory, NoPick};
use crate::error::{Error, Result};
use crate::front_end::option;
use crate::hardware::{Device, Target};
use crate::model::{Case, Kernel, Launch};
use crate::ptx::Ptx;
use crate::questions::sweep::{Sweep, SweepOptions, sweep_case};
use crate::words::{count, rounded_size};

/// The threads' results are held twice while they are joined, so that is done a few at a time.
const KERNELS_IN_A_BATCH: usize = 1024;
/// More kernels than this are proved only if their PTX is no larger than that.
const KERNELS_ALWAYS_PROVED: usize = 256;
const MOST_PTX_PROVED: u64 = 64 << 20;

/// Every target that each kernel of an inventory is built for, unpacked or not.
pub(crate) struct TargetsBySymbol<'a>(FxHashMap<&'a str, Vec<Target>>);

impl<'a> TargetsBySymbol<'a> {
    pub fn of(inventory: &'a Inventory) -> Self {
        let mut all: FxHashMap<&str, Vec<Target>> = FxHashMap::default();
        for module in &inventory.modules {
            let built: Vec<Target> = module.targets().collect();
            for kernel in module.kernels() {
                let known = all.entry(&kernel.symbol).or_default();
                if !known.ends_with(&built) {
                    known.extend(&built);
                }
            }
        }
        for targets in all.values_mut() {
            targets.sort_unstable();
            targets.dedup();
        }
        Self(all)
    }

    pub fn get(&self, kernel: &CompiledKernel) -> Option<&[Target]> {
        self.0.get(&*kernel.symbol).map(Vec::as_slice)
    }
}

impl CompiledKernel {
    /// Checks this code on `gpu`, without asking whether it loads there. What `overrides` knows replaces what was read.
    pub fn check(&self, gpu: &Device, overrides: &Kernel, launch: &Launch) -> Check {
        self.check_among(None, &self.studied_case(gpu, overrides, launch))
    }

    /// Sweeps this code on `gpu` in the same way.
    pub fn sweep(&self, gpu: &Device, overrides: &Kernel, launch: &Launch, options: &SweepOptions) -> Result<Sweep> {
        let short_name = self.short_name();
        let subject = Subject { name: Subject::named(&short_name).name, ..self.subject(None) };
        let sweep = sweep_case(&self.studied_case(gpu, overrides, launch), &subject, options)?;
        Ok(Sweep { name: Some(self.name.to_string()), ..sweep })
    }

    /// What its fixes have to know of it, but for its name.
    pub(crate) fn subject<'a>(&self, targets: Option<&'a [Target]>) -> Subject<'a> {
        Subject {
            name: None,
            is_triton: self.dynamic_smem.is_some(),
            // Only a template's symbol holds its return type.
            is_instance: self.name.starts_with("void "),
            spills: self.all_spill_stores().is_some_and(|bytes| bytes > 0),
            targets,
            grid_unit: Some(self.grid_unit(&self.resources)),
        }
    }

    /// One check for each build of this kernel that the GPU loads, or one that says why it loads none.
    pub(crate) fn check_as_loaded(
        &self,
        on: &OnGpu<'_>,
        targets: Option<&[Target]>,
        overrides: &Kernel,
        launch: &Launch,
    ) -> Vec<Check> {
        let check = |variant: &&Self| {
            let case = variant.studied_case(on.gpu, overrides, launch);
            with_any_block(&case, |case| variant.check_among(targets, case))
        };
        let mut checks: Vec<Check> = on.variants(self).iter().map(check).collect();
        if checks.is_empty() {
            checks.push(self.named(on.without_code(self, overrides, launch)));
        }
        for check in &mut checks {
            on.condition(self).into_iter().for_each(|condition| check.add_condition(condition));
            check.assumed.note(on.notes.iter().cloned());
        }
        checks
    }

    fn check_among(&self, targets: Option<&[Target]>, case: &Case<'_>) -> Check {
        let short_name = self.short_name();
        let mut check = Check::of(case, &Subject { name: Subject::named(&short_name).name, ..self.subject(targets) });
        check.assumed.note(self.caveats.iter().map(|caveat| format!("About this kernel: {caveat}.")));
        let of_callees =
            |bytes| format!("Beside its own spills, the functions that it calls spill {}.", count(bytes, "byte"));
        check.assumed.note(self.callee_spill_stores.map(of_callees));
        Check { arch: self.arch, spill_stores: self.spill_stores, spill_loads: self.spill_loads, ..self.named(check) }
    }

    pub(super) fn named(&self, check: Check) -> Check {
        Check {
            name: Some(self.name.to_string()),
            symbol: Some(self.symbol.to_string()),
            short_name: Some(self.short_name()),
            ..check
        }
    }
}

impl Inventory {
    /// Checks every kernel on every GPU, with the code that this GPU would load. A kernel without such code gets a fault.
    ///
    /// ```
    /// use warpfit::{Device, Kernel, Launch, binaries::Inventory};
    /// # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../..")).unwrap();
    /// let kernels = Inventory::read(["examples/kernels.fatbin"])?.matching("histogram")?;
    /// let checks = kernels.check(&[Device::find("t4")?], &Kernel::default(), &Launch::with_block(256))?;
    /// assert_eq!(checks.results[0].blocks_per_sm, Some(1));
    /// # Ok::<(), warpfit::Error>(())
    /// ```
    pub fn check(&self, gpus: &[Device], overrides: &Kernel, launch: &Launch) -> Result<Checks> {
        let kernels = self.each_kernel_once();
        if kernels.is_empty() {
            return Err(self.no_kernels());
        }
        if let Some(without_ptx) = self.without_ptx_if_slow(kernels.len()) {
            return without_ptx.check(gpus, overrides, launch);
        }
        let loaded: Vec<OnGpu<'_>> = gpus.iter().map(|gpu| OnGpu::new(self, gpu)).collect();
        let targets = TargetsBySymbol::of(self);
        let on_each_gpu = |kernel: &&CompiledKernel| {
            Vec::from_iter(
                loaded.iter().flat_map(|on| kernel.check_as_loaded(on, targets.get(kernel), overrides, launch)),
            )
        };
        let mut results = Vec::with_capacity(kernels.len() * gpus.len());
        for batch in kernels.chunks(KERNELS_IN_A_BATCH) {
            results.par_extend(batch.par_iter().flat_map_iter(on_each_gpu));
        }
        Ok(Checks { results, unread: self.warnings(), ..Checks::default() })
    }

    /// A copy without PTX, where proofs for all of its `kernels` would hold the answer up.
    fn without_ptx_if_slow(&self, kernels: usize) -> Option<Self> {
        let bytes = || Ptx::total_bytes(self.kernels().map(|kernel| &kernel.ptx));
        if kernels <= KERNELS_ALWAYS_PROVED || bytes() <= MOST_PTX_PROVED {
            return None;
        }
        let mut copy = self.clone();
        for image in copy.modules.iter_mut().flat_map(|module| &mut module.images) {
            let assembled = image.assembled.values_mut().map(|assembled| &mut assembled.kernels);
            let kernels = assembled.chain([&mut image.kernels]).flatten().flatten();
            kernels.for_each(|kernel| kernel.ptx = Ptx::default());
        }
        let (bytes, pick) = (rounded_size(bytes()), option("kernel"));
        copy.assumptions.push(format!("its {bytes} of PTX was not studied; pick kernels with {pick} for that"));
        Some(copy)
    }

    /// Sweeps the one kernel that `gpu` would load from here. Several that differ in their resources are an error.
    pub fn sweep(&self, gpu: &Device, overrides: &Kernel, launch: &Launch, options: &SweepOptions) -> Result<Sweep> {
        let kernel = self.pick_for_sweep(gpu)?;
        // Kernels with the same resources share a sweep, but the proof for one says nothing about the others.
        let stands_for_others = self.kernels_on(gpu).iter().any(|other| other.symbol != kernel.symbol);
        let without_ptx = stands_for_others.then(|| CompiledKernel { ptx: Ptx::default(), ..kernel.clone() });
        let mut sweep = without_ptx.as_ref().unwrap_or(kernel).sweep(gpu, overrides, launch, options)?;
        let on = OnGpu::new(self, gpu);
        sweep.unknowns.extend(on.condition(kernel));
        sweep.assumed.note(on.notes);
        Ok(Sweep { unread: self.warnings(), ..sweep })
    }

    pub(crate) fn pick_for_sweep(&self, gpu: &Device) -> Result<&CompiledKernel> {
        self.pick(gpu).map_err(|why| match why {
            NoPick::Absent(error) => error,
            NoPick::Several { kernels, names } => {
                let error = Error::input(format!("a sweep takes one kernel, and there are {kernels}"));
                error.help(format!("pick one with {}, such as {names}", option("kernel")))
            }
        })
    }
}
