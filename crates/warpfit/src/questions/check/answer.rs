//! The whole answer for one kernel on one GPU.

use serde::Serialize;

use super::assumptions::assumptions;
use super::loading::other_driver;
use super::open_launch::with_any_block;
use super::search::mending_all;
use super::suggestions::suggestions;
use super::{Fault, Fix};
use crate::advice::Assumptions;
use crate::advice::{Assumption, DeviceEdit, Edit, KernelAssumption, KernelEdit, Subject};
use crate::data::code::DriverNeed;
use crate::error::Result;
use crate::hardware::{Capability, Device, Target};
use crate::model::behavior::{Behavior, Shape};
use crate::model::{
    Case, Kernel, Launch, Resource, Setup, Step, Unknown, Verdict, max_block_threads, regs_for_blocks,
    resident_clusters, smem_config, stack, steps,
};
use crate::units::Dim3;

/// Whether one kernel launches on one GPU, how much of it runs at once, and what to change. `None` is "not known".
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Check {
    /// The GPU's name.
    pub gpu: String,
    pub(crate) cc: Capability,
    pub(crate) sms: Option<u32>,
    /// The kernel's demangled name, where it came from a file.
    pub name: Option<String>,
    pub(crate) symbol: Option<String>,
    /// The target of the code that this GPU would load.
    pub(crate) arch: Option<Target>,
    pub(crate) regs: Option<u32>,
    pub(crate) static_smem: Option<u32>,
    pub(crate) dynamic_smem: Option<u32>,
    pub(crate) block: Option<Dim3>,
    pub(crate) grid: Option<Dim3>,
    /// Where the block is not known: the threads of the block that the figures are for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub figures_at_threads: Option<u32>,
    /// The kernel's source file, where several were given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The launch in the source that its figures are taken from, as `FILE:LINE`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub launched_at: Option<String>,
    /// Bytes of stack in a thread.
    pub(crate) stack: Option<u32>,
    /// Bytes of device memory that the driver takes for the stacks, beyond the 1,024 a thread that a context has.
    pub stack_reserved: Option<u64>,
    /// Bytes that its spills store. Only build logs know.
    pub spill_stores: Option<u32>,
    /// Bytes that its spills load. Only build logs know.
    pub spill_loads: Option<u32>,
    /// Whether the launch succeeds.
    pub launches: Option<bool>,
    /// The conditions of a yes, or what an open answer depends on.
    #[serde(skip)]
    pub(crate) unknowns: Vec<Unknown>,
    /// Every broken rule. The first is the one that CUDA reports.
    pub faults: Vec<Fault>,
    /// The least change that mends every fault.
    pub fix: Option<Fix>,
    /// The blocks that an SM holds; 0 where no such block can launch.
    pub blocks_per_sm: Option<u32>,
    /// What `cudaOccupancyMaxActiveBlocksPerMultiprocessor` answers.
    pub api_blocks_per_sm: Option<u32>,
    /// Resident warps over the most that an SM holds, from 0 to 1.
    pub occupancy: Option<f64>,
    /// Every resource that allows no further block.
    pub limited_by: Vec<Resource>,
    pub(crate) limits: Vec<Limit>,
    /// The largest block that this kernel can launch with.
    pub max_block_threads: Option<u32>,
    /// Along x, y and z, whether the kernel's PTX proves that the block can change, given the same threads in all.
    pub block_free: Option<[bool; 3]>,
    /// The blocks that the whole GPU holds at once.
    pub resident_blocks: Option<u32>,
    /// The threads that the whole GPU holds at once.
    pub resident_threads: Option<u32>,
    /// The clusters that the whole GPU holds at once.
    pub resident_clusters: Option<u32>,
    /// The least and the most that `resident_clusters` can be; they differ where the card's SM groups are not known.
    pub resident_clusters_range: Option<[u32; 2]>,
    /// The grid over `resident_blocks`.
    pub waves: Option<f64>,
    /// How full the last wave is, above 0 and up to 1.
    pub last_wave_fill: Option<f64>,
    /// The bytes of shared memory that the driver configures an SM with for this kernel.
    pub smem_config: Option<u32>,
    pub(crate) steps: Vec<Step>,
    /// Changes that tend to make a kernel faster, where it launches. The recommended launch comes first.
    pub suggestions: Vec<Fix>,
    /// What the answer takes for granted.
    #[serde(flatten)]
    pub assumed: Assumptions,
    #[serde(skip)]
    pub(crate) short_name: Option<String>,
    /// The blocks that each step of the launch's grid stands for, where that is a cluster.
    #[serde(skip)]
    pub(crate) grid_unit: Option<Dim3>,
    #[serde(skip)]
    pub(crate) device: Device,
    #[serde(skip)]
    pub(crate) kernel: Kernel,
    #[serde(skip)]
    pub(crate) launch: Launch,
    #[serde(skip)]
    pub(crate) behavior: Option<Box<Behavior>>,
}

/// One resource, as if it were the only limit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Limit {
    pub resource: Resource,
    /// The blocks that it has room for.
    pub blocks: u32,
}

/// Answers for one launch of one kernel on one GPU. Without a block, it says which blocks launch.
///
/// ```
/// use warpfit::{Device, Kernel, Launch};
/// let answer = warpfit::check(&Device::find("rtx4090")?, &Kernel::with_regs(162), &Launch::with_block(512));
/// assert_eq!((answer.launches, answer.max_block_threads), (Some(false), Some(384)));
/// assert_eq!(answer.faults[0].cuda_error, Some("cudaErrorLaunchOutOfResources"));
/// # Ok::<(), warpfit::Error>(())
/// ```
pub fn check(device: &Device, kernel: &Kernel, launch: &Launch) -> Check {
    let of = |case: &Case<'_>| Check::of(case, &Subject::named("kernel"));
    let on = |device: &Device| with_any_block(&Case::new(device, *kernel, *launch), of);
    let need = DriverNeed::of_gpu(device.cc());
    if device.driver().is_none_or(|driver| need.admits(Some(driver))) {
        return on(device);
    }
    let fault = Fault::wrong_driver(device, need, Vec::from_iter(other_driver(device, need, on)));
    Check::not_loadable(&Case::new(device, *kernel, *launch), fault)
}

impl Check {
    /// The kernel and the launch that it is about, as a file completed them.
    pub fn setup(&self) -> Setup {
        self.case().setup()
    }

    /// The same question once `edits` are made, such as those of a fix.
    ///
    /// ```
    /// use warpfit::{Device, Kernel, Launch};
    /// let answer = warpfit::check(&Device::find("rtx4090")?, &Kernel::with_regs(162), &Launch::with_block(512));
    /// let mended = answer.after(&answer.fix.as_ref().unwrap().edits)?;
    /// assert_eq!((mended.launches, mended.setup().kernel.regs), (Some(true), Some(128)));
    /// # Ok::<(), warpfit::Error>(())
    /// ```
    pub fn after(&self, edits: &[Edit]) -> Result<Self> {
        let (mut device, mut setup) = (self.device.clone(), self.setup());
        setup.apply(edits);
        for edit in edits {
            match edit {
                Edit::Device(DeviceEdit::Gpu(name)) => device = Device::find(name)?,
                Edit::Device(DeviceEdit::Driver(branch)) => device = device.with_driver(branch.to_string().parse()?),
                _ => {}
            }
        }
        let subject = Subject::named(self.short_name.as_deref().unwrap_or("kernel"));
        let case = Case { device: &device, kernel: setup.kernel, launch: setup.launch, ..self.case() };
        let check = Self::of(&case, &subject);
        Ok(Self { name: self.name.clone(), symbol: self.symbol.clone(), short_name: self.short_name.clone(), ..check })
    }

    pub(crate) fn of(case: &Case<'_>, subject: &Subject<'_>) -> Self {
        let mut check = Self::bare(case, case.verdict());
        check.grid_unit = subject.grid_unit;
        check.faults = case.broken_rules().into_iter().map(|rule| Fault::of(case, rule, subject)).collect();
        if !check.faults.is_empty()
            && let Some(all) = mending_all(case)
        {
            let fix = check.fix.insert(all.tried(subject));
            fix.flags = Some(subject.flags(&all.after));
        }
        let occupancy = case.occupancy();
        let limit = |resource| Some(Limit { resource, blocks: occupancy.limit(resource)? });
        check.limits = Resource::ALL.into_iter().filter_map(limit).collect();
        check.assumed = assumptions(case).into();
        if residency_is_known(case) {
            check.add_residency(case);
            check.suggestions = if check.faults.is_empty() { suggestions(case, subject) } else { Vec::new() };
        } else {
            check.assumed.retain(|note| !matches!(note, Assumption::Kernel(KernelAssumption::RegistersFit { .. })));
        }
        check
    }

    fn add_residency(&mut self, case: &Case<'_>) {
        let (arch, occupancy) = (&*case.device.arch, case.occupancy());
        let blocks = occupancy.blocks_per_sm();
        self.blocks_per_sm = Some(blocks);
        self.api_blocks_per_sm = Some(case.api_blocks());
        self.occupancy = Some(occupancy.fraction());
        self.limited_by = occupancy.limited_by().collect();
        self.max_block_threads = Some(max_block_threads(arch, &case.kernel));
        self.smem_config = (blocks > 0).then(|| smem_config(arch, &case.kernel, &case.launch));
        self.steps = steps(case);

        self.resident_blocks = case.resident_blocks().and_then(|blocks| blocks.exact());
        self.resident_threads = self.resident_blocks.map(|blocks| blocks.saturating_mul(case.threads()));
        if let Some(clusters) = case.cluster().and_then(|size| resident_clusters(case.device, blocks, size.count())) {
            self.resident_clusters = clusters.exact();
            self.resident_clusters_range = Some([clusters.least, clusters.most]);
        }
        if let (Some(grid @ 1..), Some(wave @ 1..)) = (self.grid.map(Dim3::volume), self.resident_blocks.map(u64::from))
        {
            self.waves = Some(grid as f64 / wave as f64);
            self.last_wave_fill = Some(((grid - 1) % wave + 1) as f64 / wave as f64);
        }
    }

    /// For a kernel that has no code which the GPU can load.
    pub(super) fn not_loadable(case: &Case<'_>, fault: Fault) -> Self {
        Self {
            fix: fault.fixes.first().cloned(),
            faults: vec![fault],
            blocks_per_sm: Some(0),
            occupancy: Some(0.0),
            ..Self::bare(case, Verdict::No)
        }
    }

    /// For a kernel of which it is not known whether the GPU loads any code.
    pub(super) fn maybe_loadable(case: &Case<'_>, unknown: Unknown) -> Self {
        Self::bare(case, Verdict::Depends(vec![unknown]))
    }

    pub(crate) fn case(&self) -> Case<'_> {
        Case { behavior: self.behavior.as_deref(), ..Case::new(&self.device, self.kernel, self.launch) }
    }

    /// The suggestion of another block or grid, where one is likely to be faster.
    pub(crate) fn faster_launch(&self) -> Option<&Fix> {
        let reshapes =
            |edit: &Edit| matches!(edit, Edit::Kernel { change: KernelEdit::Block(_) | KernelEdit::Grid(_), .. });
        self.suggestions.first().filter(|fix| fix.edits.iter().any(reshapes))
    }

    /// Whether `fix`, which may be another GPU's, is likely to make this launch slower.
    pub(crate) fn is_slowed_by(&self, fix: &Fix) -> bool {
        let case = self.case();
        let mut setup = case.setup();
        setup.apply(&fix.edits);
        let changed = Case { kernel: setup.kernel, launch: setup.launch, ..case };
        self.launches == Some(true) && case.is_clearly_faster_than(&changed)
    }

    /// The question and the verdict, with no figure worked out.
    pub(super) fn bare(case: &Case<'_>, verdict: Verdict) -> Self {
        let Case { device, kernel, launch, behavior } = *case;
        let shape = launch.grid.map(|grid| Shape { block: case.block(), grid });
        Self {
            gpu: device.name.clone(),
            cc: device.cc(),
            sms: device.sms,
            name: None,
            symbol: None,
            arch: None,
            regs: kernel.regs,
            static_smem: kernel.static_smem,
            dynamic_smem: launch.dynamic_smem,
            block: launch.block.or(kernel.required_block),
            grid: launch.grid,
            figures_at_threads: None,
            file: None,
            launched_at: None,
            stack: kernel.stack,
            stack_reserved: stack::reserved(device, &kernel),
            spill_stores: None,
            spill_loads: None,
            launches: verdict.launches(),
            unknowns: verdict.unknowns().to_vec(),
            faults: Vec::new(),
            fix: None,
            blocks_per_sm: None,
            api_blocks_per_sm: None,
            occupancy: None,
            limited_by: Vec::new(),
            limits: Vec::new(),
            max_block_threads: None,
            block_free: behavior.map(|behavior| behavior.block_free(shape)),
            resident_blocks: None,
            resident_threads: None,
            resident_clusters: None,
            resident_clusters_range: None,
            waves: None,
            last_wave_fill: None,
            smem_config: None,
            steps: Vec::new(),
            suggestions: Vec::new(),
            assumed: Assumptions::default(),
            short_name: None,
            grid_unit: None,
            device: device.clone(),
            kernel,
            launch,
            behavior: behavior.cloned().map(Box::new),
        }
    }
}

/// Where the driver has yet to decide the registers, only figures that hold for any count are given.
fn residency_is_known(case: &Case<'_>) -> bool {
    let blocks = case.blocks();
    let any_count_fits = || regs_for_blocks(case, blocks) == Some(case.device.arch.max_regs_per_thread);
    !case.kernel.from_file || case.kernel.regs.is_some() || blocks == 0 || any_count_fits()
}
