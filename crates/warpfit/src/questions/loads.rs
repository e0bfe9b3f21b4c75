//! The answer to "will it load on these GPUs, and what should it be built for?"

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Serialize;

use super::surplus::Surplus;
use crate::data::code::loading::verdict;
use crate::data::code::{
    DriverNeed, Fit, Inventory, LoadAssumption, Loaded, Loads, Missing, MissingCause, Skipped, cuda_13_builds_for,
    runs_on,
};
use crate::hardware::{
    Architecture, Capability, CudaVersion, Device, DriverVersion, Processor, PtxVersion, Target, Variant,
};
use crate::sorting::Sorting;
use crate::words::distinct;

/// Where no GPU is named, the answer starts with the oldest capability that CUDA 12 builds for.
const OLDEST_IN_USE: Capability = Capability::new(5, 0);

/// What loads on each GPU of a fleet.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Coverage {
    /// Every target that there is code for.
    pub(crate) targets: BTreeSet<Target>,
    /// The releases of CUDA that the machine code records.
    pub(crate) toolkits: BTreeSet<CudaVersion>,
    /// The versions of its PTX.
    pub(crate) ptx_versions: BTreeSet<PtxVersion>,
    /// One for each GPU and driver.
    pub(crate) results: Vec<GpuCoverage>,
    /// The fewest targets to add so that every GPU named has code, but for kernels made for other GPUs.
    pub(crate) to_add: Option<TargetList>,
    /// The fewest targets that give every GPU named machine code.
    pub(crate) smallest: Option<TargetList>,
    /// The targets that none of the GPUs named loads, and what dropping them saves.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) can_go: Option<Surplus>,
    /// What was not read.
    pub(crate) skipped: Vec<Skipped>,
    /// What was taken for granted.
    pub(crate) assumptions: Vec<String>,
    #[serde(skip)]
    pub(crate) warnings: Vec<String>,
    /// Whether there is device code, and none of it is a kernel.
    #[serde(skip)]
    pub(crate) has_no_kernels: bool,
}

/// What loads on one GPU.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct GpuCoverage {
    /// Its name.
    pub gpu: String,
    /// Its compute capability.
    pub cc: Capability,
    /// The driver that the verdict is for, where one was given.
    pub driver: Option<DriverVersion>,
    /// The processor that the verdict is for, where it is known.
    pub host: Option<Processor>,
    /// The verdict, unless the input has no kernels, does not name its targets, or is a log whose PTX would decide.
    pub loads: Option<Loads>,
    /// The oldest driver branch that runs the code on this GPU, where there is code and the input settles that.
    pub min_driver: Option<u32>,
    /// No older branch runs it. Lists of targets and logs give only this, since they do not name their toolkit.
    pub min_driver_bound: Option<u32>,
    /// The last branch that runs it, where later ones have dropped the GPU.
    pub max_driver: Option<u32>,
    /// The targets that its driver would pick.
    pub uses: BTreeSet<Target>,
    /// The verdict on each file by itself.
    pub files: BTreeMap<Arc<str>, Loads>,
    /// What does not load.
    pub missing: Vec<Missing>,
    #[serde(skip)]
    pub short_name: String,
    #[serde(skip)]
    pub need: Option<DriverNeed>,
    #[serde(skip)]
    pub assumed: Vec<LoadAssumption>,
}

impl GpuCoverage {
    fn of(loaded: &Loaded<'_>) -> Self {
        let mut by_file: BTreeMap<&Arc<str>, Vec<Fit>> = BTreeMap::new();
        for &(module, fit) in &loaded.fits {
            by_file.entry(&module.file).or_default().push(fit);
        }
        let need = loaded.need.filter(|need| need.admits(None));
        Self {
            gpu: loaded.gpu.name().to_owned(),
            cc: loaded.gpu.cc(),
            driver: loaded.gpu.driver(),
            host: loaded.gpu.host(),
            loads: loaded.loads,
            min_driver: need.and_then(DriverNeed::min_driver),
            min_driver_bound: need.and_then(|need| need.oldest.first_branch()),
            max_driver: need.and_then(|need| need.newest?.first_branch()),
            uses: loaded.targets(),
            files: by_file.into_iter().filter_map(|(file, fits)| Some((Arc::clone(file), verdict(fits)?))).collect(),
            missing: loaded.missing(),
            short_name: loaded.gpu.short_name().to_owned(),
            need,
            assumed: loaded.assumed.clone(),
        }
    }
}

/// Targets to build for.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct TargetList {
    /// The targets, all machine code.
    pub targets: Vec<Target>,
    /// The same as nvcc's options.
    pub nvcc: String,
    /// A whole value for `CMAKE_CUDA_ARCHITECTURES`. In `to_add`, it also has the targets that are built already.
    pub cmake: String,
    /// The same for `TORCH_CUDA_ARCH_LIST`.
    pub torch: String,
    /// Those of them that CUDA 13 no longer builds for.
    pub before_cuda_13: Vec<Target>,
}

impl TargetList {
    /// Machine code runs only on its own and later capabilities, so the oldest GPU not yet covered needs its own.
    pub fn covering<'a>(gpus: impl IntoIterator<Item = &'a Device>) -> Self {
        let mut gpus: Vec<&Device> = gpus.into_iter().collect();
        gpus.order_by_key(|gpu| gpu.cc());
        let mut targets: Vec<Target> = Vec::new();
        for gpu in gpus {
            if !targets.iter().any(|&target| runs_on(target, gpu)) {
                targets.push(Target { cc: gpu.cc(), ptx: false, variant: Variant::Plain });
            }
        }
        let gencode = |&target: &Target| format!("-gencode arch={},code={target}", Target { ptx: true, ..target });
        let is_dropped = |target: &Target| !cuda_13_builds_for(target.cc);
        Self {
            nvcc: targets.iter().map(gencode).collect::<Vec<_>>().join(" "),
            cmake: for_cmake(&targets),
            torch: for_torch(&targets),
            before_cuda_13: targets.iter().copied().filter(is_dropped).collect(),
            targets,
        }
    }

    /// nvcc's flags add to those of a build. The other two spellings replace its list, so they must repeat it.
    fn added_to(self, mut built: BTreeSet<Target>) -> Self {
        built.extend(&self.targets);
        let all = Vec::from_iter(built);
        Self { cmake: for_cmake(&all), torch: for_torch(&all), ..self }
    }
}

/// A value of `CMAKE_CUDA_ARCHITECTURES`.
fn for_cmake(targets: &[Target]) -> String {
    let entry = |target: &Target| {
        let kind = if target.ptx { "virtual" } else { "real" };
        format!("{}{}{}-{kind}", target.cc.major, target.cc.minor, target.variant.suffix())
    };
    targets.iter().map(entry).collect::<Vec<_>>().join(";")
}

/// A value of `TORCH_CUDA_ARCH_LIST`, in which PTX always comes with machine code.
fn for_torch(targets: &[Target]) -> String {
    let entry = |target: &Target| {
        let ptx = if targets.contains(&Target { ptx: true, ..*target }) { "+PTX" } else { "" };
        format!("{}{}{ptx}", target.cc, target.variant.suffix())
    };
    distinct(targets.iter().map(entry)).join(";")
}

impl Inventory {
    /// What loads on each of `gpus` under its own driver, or without any on each compute capability. An empty
    /// inventory asks only for the targets that cover them.
    pub fn coverage(&self, gpus: &[Device]) -> Coverage {
        self.coverage_under(gpus, None)
    }

    /// The same, under [each](Device::under_each) of `drivers` in place of the GPUs' own, where there are any.
    pub fn coverage_under(&self, gpus: &[Device], drivers: impl IntoIterator<Item = DriverVersion>) -> Coverage {
        let drivers = distinct(drivers);
        let gpus = &Device::under_each(gpus, &drivers);
        let asked = if gpus.is_empty() { Device::under_each(&self.capabilities(), &drivers) } else { gpus.clone() };
        let loaded: Vec<Loaded<'_>> = asked.iter().map(|gpu| self.loaded_by(gpu)).collect();
        let results: Vec<GpuCoverage> = loaded.iter().map(GpuCoverage::of).collect();

        let lacks_code = |result: &GpuCoverage| result.missing.iter().any(|group| group.cause == MissingCause::NoCode);
        let lacking = gpus.iter().zip(&results).filter(|(_, result)| lacks_code(result));
        let lacking: Vec<&Device> = lacking.map(|(gpu, _)| gpu).collect();
        let named = &loaded[..gpus.len()];
        let assumptions = self.assumptions.iter().cloned().chain(named.iter().flat_map(Loaded::assumptions));
        let has_no_kernels = !self.modules.is_empty() && self.launchable_modules().next().is_none();
        let mut warnings = self.warnings();
        warnings.extend(named.iter().filter_map(Loaded::open_question));
        if !self.modules.is_empty() && !has_no_kernels && self.targets().is_empty() {
            warnings.push("the input does not say what its kernels were built for".to_owned());
        }
        let provenances = || self.launchable_modules().flat_map(|module| &module.images).map(|image| image.provenance);
        let used = results.iter().flat_map(|result| result.uses.iter().copied()).collect();
        let all_load = results.iter().all(|result| result.loads.is_some_and(Loads::is_whole));
        let serves_fleet = !gpus.is_empty() && all_load && warnings.is_empty();
        Coverage {
            can_go: Surplus::of(self, &used).filter(|_| serves_fleet),
            targets: self.targets(),
            toolkits: provenances().filter_map(|provenance| provenance.toolkit).collect(),
            ptx_versions: provenances().filter_map(|provenance| provenance.ptx).collect(),
            results,
            to_add: (!lacking.is_empty()).then(|| TargetList::covering(lacking).added_to(self.targets())),
            smallest: (!gpus.is_empty()).then(|| TargetList::covering(gpus)),
            skipped: self.skipped.clone(),
            assumptions: distinct(assumptions),
            warnings,
            has_no_kernels,
        }
    }

    /// One GPU for each capability in use, and for older ones where there is code for them.
    pub(crate) fn capabilities(&self) -> Vec<Device> {
        let oldest = self.targets().first().map_or(OLDEST_IN_USE, |target| target.cc.min(OLDEST_IN_USE));
        Architecture::all().iter().filter(|arch| arch.cc >= oldest).map(Device::of).collect()
    }
}

/// What loads where, in short.
#[derive(Clone, Debug, Default)]
pub(crate) struct Reach {
    /// For each verdict, the first and last capability of each run that has it.
    pub runs: BTreeMap<Reached, Vec<[Capability; 2]>>,
    /// Tegra shares no machine code with its neighbours, and would break every run.
    pub tegra: BTreeMap<Reached, Vec<Capability>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reached {
    Surely(Loads),
    UnderSomeDrivers,
    /// The input does not show its PTX.
    OnlyWithPtx,
}

impl Reach {
    pub(crate) fn of(inventory: &Inventory) -> Self {
        let mut reach = Self::default();
        let mut previous = None;
        for gpu in inventory.capabilities() {
            let fits: Vec<Fit> = inventory.launchable_modules().map(|module| module.fit(&gpu)).collect();
            let is_exception = |fit: &Fit| matches!(fit, Fit::Loads { need, .. } if need.narrows_the_drivers());
            let loads = match verdict(fits.iter().copied()) {
                Some(loads) if loads.is_whole() && fits.iter().any(is_exception) => Reached::UnderSomeDrivers,
                Some(loads) => Reached::Surely(loads),
                None if fits.contains(&Fit::UnseenPtx) => Reached::OnlyWithPtx,
                None => continue,
            };
            if gpu.arch.tegra {
                reach.tegra.entry(loads).or_default().push(gpu.cc());
                continue;
            }
            let runs = reach.runs.entry(loads).or_default();
            match runs.last_mut().filter(|_| previous == Some(loads)) {
                Some([_, last]) => *last = gpu.cc(),
                None => runs.push([gpu.cc(); 2]),
            }
            previous = Some(loads);
        }
        reach
    }
}
