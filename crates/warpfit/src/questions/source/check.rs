//! `check` for the kernels of sources: each of their launches is judged, or named.

use rayon::prelude::*;

use super::sites::Sites;
use crate::data::code::{CompiledKernel, Inventory, Loads};
use crate::driver::compiler::Build;
use crate::error::Result;
use crate::hardware::Device;
use crate::model::{Kernel, Launch, Unknown};
use crate::questions::check::{Check, Checks, OnGpu, TargetsBySymbol};
use crate::words::count;

impl Build {
    pub(super) fn check_as_launched(&self, gpus: &[Device], overrides: &Kernel, given: &Launch) -> Result<Checks> {
        let sites = Sites::of(self)?;
        let mut binaries = self.inventory.clone();
        let sources: Vec<Inventory> = binaries.take_sources();
        let mut all = match binaries.kernels().next() {
            Some(_) => binaries.check(gpus, overrides, given)?,
            None => Checks { unread: self.inventory.warnings(), ..Checks::default() },
        };
        let has_own_kernels = sources.iter().flat_map(Inventory::kernels).any(|kernel| !sites.is_a_librarys(kernel));
        let is_one_of_many = self.inventory.modules.iter().map(|module| module.kernel_count()).sum::<usize>() > 1;
        let mut left_out = 0;
        for source in &sources {
            let (of_libraries, own): (Vec<_>, Vec<_>) = source
                .each_kernel_once()
                .into_iter()
                .partition(|kernel| has_own_kernels && sites.is_a_librarys(kernel));
            left_out += of_libraries.len();
            let loaded: Vec<OnGpu<'_>> = gpus.iter().map(|gpu| OnGpu::new(source, gpu)).collect();
            let targets = TargetsBySymbol::of(source);
            let judge = |kernel: &&CompiledKernel| {
                let mut checks = Vec::new();
                for stated in sites.completing(given, kernel) {
                    for on in loaded.iter().filter(|on| !self.leaves_to_another_build(kernel, on.gpu)) {
                        let check =
                            |launch: &Launch| kernel.check_as_loaded(on, targets.get(kernel), overrides, launch);
                        let variant = on.variants(kernel).first().unwrap_or(kernel);
                        let judged = stated.judge(on.gpu, variant, is_one_of_many, check);
                        checks.extend(judged.into_iter().map(|check| self.as_built(kernel, check, sources.len() > 1)));
                    }
                }
                checks
            };
            all.results.par_extend(own.par_iter().flat_map_iter(judge));
        }
        all.unread_launches = sites.unread.iter().map(ToString::to_string).collect();
        let of_libraries = format!(
            "Not checked: {} from libraries such as CUB, which choose their own launch sizes.",
            count(left_out, "kernel")
        );
        for check in &mut all.results {
            check.assumed.note((left_out > 0).then(|| of_libraries.clone()));
            if !sites.unread.is_empty() {
                check.add_condition(Unknown::UnreadLaunch);
            }
        }
        Ok(all)
    }

    /// `check` is of code that warpfit compiled for the GPU, which the build itself may lack.
    fn as_built(&self, kernel: &CompiledKernel, mut check: Check, names_file: bool) -> Check {
        check.file = names_file.then(|| kernel.file.to_string());
        if self.drops_code(kernel) {
            check.add_condition(Unknown::DroppedCode);
        }
        match self.own_targets(kernel).filter(|built| built.loads_on(&check.device) == Some(Loads::No)) {
            Some(built) => check.lacking_code_in(built),
            None => check,
        }
    }
}
