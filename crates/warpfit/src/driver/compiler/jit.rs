//! Gives PTX its registers, by assembling it in place of the driver that would at run time.

use foldhash::{HashMap, HashSet};

use super::ptx::{Ptx, PtxStore, assemble_kernels};
use super::route::plain;
use super::toolkit::Tool;
use super::{Compiler, HOW_TO_GET_IT};
use crate::data::code::{CompiledKernel, Inventory, SkipReason, Skipped};
use crate::error::Result;
use crate::front_end::option;
use crate::hardware::{Capability, Device};
use crate::read::code::{Input, Scan};
use crate::read::excerpts::with_slashes;
use crate::words::count;

/// A library that a GPU loads by JIT has thousands of kernels, and each takes ptxas up to a minute.
const MOST_UNASKED: usize = 32;
/// Whoever names a file of PTX will wait longer for it, but not for a whole library's.
const MOST_NAMED: usize = 256;

/// A kernel of which a GPU would get only PTX.
pub(super) struct Pending {
    pub kernel: CompiledKernel,
    cc: Capability,
}

/// What is to be assembled, and why the rest is not. Without GPUs, only the kernels of inputs that are PTX count, each
/// for its own capability.
pub(super) fn pending(
    inventory: &Inventory,
    inputs: &[Input<'_>],
    gpus: &[Device],
    compiler: &Compiler,
) -> (Vec<Pending>, Option<String>) {
    let name = |input: &Input<'_>| match *input {
        Input::Path(path) => with_slashes(path),
        Input::Bytes(name, _) => name.to_owned(),
    };
    let names: HashSet<String> = inputs.iter().map(name).collect();
    let bare = inventory.storage.files.iter().filter(|file| file.images.len() == 1 && names.contains(&*file.name));
    let named: HashSet<&str> = bare.map(|file| &*file.name).collect();

    let mut wanted: Vec<(&CompiledKernel, Capability)> = Vec::new();
    for kernel in inventory.kernels().filter(|kernel| gpus.is_empty() && named.contains(&*kernel.file)) {
        wanted.extend(kernel.arch.map(|target| (kernel, target.cc)));
    }
    let mut capabilities = HashSet::default();
    for gpu in gpus.iter().filter(|gpu| capabilities.insert(gpu.cc())) {
        wanted.extend(inventory.kernels_on(gpu).into_iter().map(|kernel| (kernel, gpu.cc())));
    }
    wanted.retain(|(kernel, _)| kernel.arch.is_some_and(|target| target.ptx) && kernel.resources.regs.is_none());
    let obstacle = hold_back(&mut wanted, &named, compiler);
    (wanted.into_iter().map(|(kernel, cc)| Pending { kernel: kernel.clone(), cc }).collect(), obstacle)
}

/// Takes from `pending` what is not to be assembled, and says why. `named_files` are PTX by themselves.
fn hold_back(
    pending: &mut Vec<(&CompiledKernel, Capability)>,
    named_files: &HashSet<&str>,
    compiler: &Compiler,
) -> Option<String> {
    let is_named = |kernel: &CompiledKernel| named_files.contains(&*kernel.file);
    let named = pending.iter().filter(|(kernel, _)| is_named(kernel)).count();
    let unasked = pending.len() - named;
    let is_too_much = |kernel| if is_named(kernel) { named > MOST_NAMED } else { unasked > MOST_UNASKED };
    let held: Vec<_> = pending.extract_if(.., |(kernel, _)| !compiler.recompile && is_too_much(kernel)).collect();
    if !held.is_empty() {
        return Some(too_much(&held));
    }
    if !pending.is_empty() && compiler.toolkits().ptxas(None).is_none() {
        pending.clear();
        return Some(format!("{HOW_TO_GET_IT} ptxas, with which warpfit can count the registers of PTX kernels"));
    }
    None
}

fn too_much(held: &[(&CompiledKernel, Capability)]) -> String {
    let kernels: HashSet<_> = held.iter().map(|(kernel, _)| (&kernel.file, &kernel.symbol)).collect();
    let targets: HashSet<_> = held.iter().map(|(_, cc)| cc).collect();
    let (kernels, targets) = (count(kernels.len(), "kernel"), count(targets.len(), "target"));
    let (fewer, all) = (option("kernel"), option("recompile"));
    format!("the PTX of {kernels} is too much to assemble for {targets} unasked; {fewer} picks fewer, {all} takes all")
}

/// The pending kernels of one module, for one capability.
struct Job<'a> {
    pending: Vec<&'a Pending>,
    kernels: Vec<Ptx<'a>>,
    ptxas: Tool,
}

/// Gives `pending` their figures. `scan` makes the scans that read the cubins.
pub(super) fn settle(
    inventory: &mut Inventory,
    pending: &[Pending],
    store: &PtxStore,
    compiler: &Compiler,
    scan: impl Fn() -> Scan + Sync,
) {
    let jobs = plan(inventory, pending, store, compiler);
    let assembled = |job: &Job<'_>| -> Result<Inventory> {
        let Pending { kernel, cc, .. } = job.pending[0];
        assemble_kernels(&job.kernels, &job.ptxas, *cc, None, compiler)?.read(&kernel.file, scan())
    };
    let results = compiler.in_parallel(&jobs, |job| &job.pending[0].kernel.file, assembled);
    for (job, result) in jobs.iter().zip(results) {
        match result {
            Ok(cubin) => {
                let built: HashMap<_, _> = cubin.kernels().map(|kernel| (&kernel.symbol, kernel)).collect();
                let pairs = job.pending.iter().filter_map(|one| Some((&one.kernel, *built.get(&one.kernel.symbol)?)));
                inventory.settle_ptx(job.pending[0].cc, pairs);
            }
            Err(error) => {
                inventory.skipped.push(Skipped::failure(&job.pending[0].kernel.file, SkipReason::Unreadable, error));
            }
        }
    }
}

fn plan<'a>(
    inventory: &mut Inventory,
    pending: &'a [Pending],
    store: &'a PtxStore,
    compiler: &Compiler,
) -> Vec<Job<'a>> {
    let mut jobs: Vec<Job<'a>> = Vec::new();
    let mut assemblers = HashMap::default();
    for one in pending {
        // A baseline has rows for PTX, and no text.
        let Some(ptx) = store.find(&one.kernel, one.cc) else { continue };
        let found = assemblers.entry(one.cc).or_insert_with(|| compiler.toolkits().ptxas(Some(one.cc)));
        let Some(ptxas) = found.as_ref().filter(|ptxas| ptx.suits(ptxas)) else {
            inventory.assume(format!("no ptxas at hand assembles this PTX for {}", plain(one.cc)));
            continue;
        };
        inventory.assume(format!("the figures of PTX are those of {ptxas}; a driver's own compiler may differ"));
        match jobs.iter_mut().rfind(|job| job.pending[0].cc == one.cc && job.kernels[0].shares_module_with(&ptx)) {
            Some(job) => {
                job.pending.push(one);
                job.kernels.push(ptx);
            }
            None => jobs.push(Job { pending: vec![one], kernels: vec![ptx], ptxas: ptxas.clone() }),
        }
    }
    jobs
}
