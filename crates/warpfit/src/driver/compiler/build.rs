//! From inputs of any kind to kernels with their figures.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use super::interrupt::INTERRUPTED;
use super::jit;
use super::ptx::PtxStore;
use super::route::Route;
use super::unit::{Staged, Unit, Variation};
use super::{Compiler, Wanted};
use crate::data::code::{CompiledKernel, Image, Inventory, Loads, Module, SkipReason, Skipped};
use crate::data::launch_site::SourceLaunches;
use crate::error::{Error, Result};
use crate::front_end::option;
use crate::hardware::{Capability, Device, Target};
use crate::read::code::{Input, Scan};
use crate::read::excerpts::with_slashes;
use crate::read::source::{self, is_source};
use crate::words::{distinct, list};

/// The kernels of some inputs, with the sources and the PTX among them compiled.
pub struct Build {
    pub(crate) inventory: Inventory,
    pub(super) compiler: Compiler,
    sources: Vec<Source>,
    pub(super) ptx: PtxStore,
    /// The files and names of all kernels from source, also those that no pattern picked.
    pub(crate) compiled_names: Vec<(Arc<str>, Arc<str>)>,
}

struct Source {
    unit: Unit,
    routes: Vec<Route>,
    /// What the build's own flags give code for, where they say so.
    own_targets: Option<Inventory>,
    /// Whether nvcc warned that it left out some of a kernel's code.
    drops_code: OnceLock<()>,
}

impl Compiler {
    /// Reads `inputs` as `scan` does, and compiles those that are CUDA source. Where a GPU would get only PTX and
    /// ptxas is at hand, that is assembled too. A source that does not compile is an error only if nothing else is left.
    pub fn read(&self, scan: Scan, inputs: &[Input<'_>], wanted: &Wanted) -> Result<Build> {
        let (mut sources, mut others) = (Vec::new(), Vec::new());
        for &input in inputs {
            match self.source(input, wanted)? {
                Some(builds) if sources.iter().any(|known: &Source| known.unit.name == builds[0].unit.name) => {}
                Some(builds) => sources.extend(builds),
                None => others.push(input),
            }
        }
        let model = scan.for_compiled_code();
        let inventory =
            if others.is_empty() && !sources.is_empty() { Inventory::default() } else { scan.read(&others)? };
        let mut build =
            Build { inventory, compiler: self.clone(), sources, ptx: PtxStore::default(), compiled_names: Vec::new() };
        build.compile_sources(&model)?;
        if let Some(pattern) = &wanted.kernel {
            let storage = std::mem::take(&mut build.inventory.storage);
            let placed = |error: Error| match inputs {
                [Input::Path(only)] => error.at(only.display()),
                _ => error,
            };
            build.inventory = Inventory { storage, ..build.inventory.matching(pattern).map_err(placed)? };
        }
        build.assemble_ptx(&others, wanted, &model);
        Ok(build)
    }

    /// One for each way in which the build compiles `input`, if that is source.
    fn source(&self, input: Input<'_>, wanted: &Wanted) -> Result<Option<Vec<Source>>> {
        let (name, units) = match input {
            Input::Bytes(name, bytes) if is_source(name, bytes) => {
                source::check_length(bytes.len() as u64).map_err(|error| error.at(name))?;
                (name.to_owned(), Unit::all(name, None, bytes, self))
            }
            Input::Bytes(..) => return Ok(None),
            Input::Path(path) => {
                let Some(bytes) = source::content(path)? else { return Ok(None) };
                (with_slashes(path), Unit::all(&with_slashes(path), Some(path), &bytes, self))
            }
        };
        let plan = |unit: Unit| {
            let own_targets = Inventory::from_targets(&unit.recipe.flags.target_flags.join(" ")).ok();
            Ok(Source { routes: self.routes(&unit, wanted)?, unit, own_targets, drops_code: OnceLock::new() })
        };
        let planned = units.and_then(|units| units.into_iter().map(plan).collect());
        planned.map(Some).map_err(|error| error.at(name))
    }

    fn routes(&self, unit: &Unit, wanted: &Wanted) -> Result<Vec<Route>> {
        let targets: Vec<Target> = match (&wanted.gpus[..], &wanted.targets[..]) {
            ([], []) => unit.recipe.flags.targets.clone(),
            ([], named) => named.iter().map(|&target| Target { ptx: false, ..target }).collect(),
            (gpus, _) => gpus.iter().map(|gpu| unit.recipe.flags.target_for(gpu.cc())).collect(),
        };
        let toolkits = self.toolkits();
        if targets.is_empty() {
            return Ok(vec![Route::by_default(&toolkits)?]);
        }
        distinct(targets).into_iter().map(|target| Route::to(target, &toolkits)).collect()
    }
}

impl Source {
    /// The code for one of its routes, with what ptxas warned of.
    fn compile(&self, file: &Staged, route: &Route, model: &Scan) -> Result<Inventory> {
        // Line tables place what ties a kernel to its block. They change no figure but the sizes.
        let variation = Variation { line_tables: model.reads_lines || !model.measures_sizes, ..Variation::default() };
        let output = self.unit.compile(file, route, variation)?;
        if output.call_to_host().is_some() {
            self.drops_code.get_or_init(|| ());
        }
        let mut compiled = output.read(&self.unit.name, model.for_compiled_code())?;
        compiled.assumptions.extend(route.caveat().into_iter().chain(output.warnings()));
        for kernel in compiled.modules.iter_mut().flat_map(Module::kernels_mut) {
            kernel.arch = Some(route.target);
            if !route.gives_registers() {
                (kernel.resources.regs, kernel.stack, kernel.spill_stores, kernel.spill_loads) =
                    (None, None, None, None);
                (kernel.callee_spill_stores, kernel.local_memory) = (None, None);
            }
        }
        Ok(compiled)
    }

    fn assumptions(&self) -> Vec<String> {
        let compilers = distinct(self.routes.iter().map(|route| route.nvcc.to_string()));
        let defaults = self.routes.iter().filter(|route| route.is_default).map(|route| {
            format!(
                "the source is compiled for nvcc's default, {}, because no GPU was given ({})",
                route.target,
                option("gpu")
            )
        });
        defaults.chain(self.unit.recipe.assumptions(&list(compilers, "and"))).collect()
    }
}

impl Build {
    /// The kernels.
    pub fn inventory(&self) -> &Inventory {
        &self.inventory
    }

    /// The kernels, without the means to compile them again.
    pub fn into_inventory(self) -> Inventory {
        self.inventory
    }

    /// Whether any input was source.
    pub fn has_sources(&self) -> bool {
        !self.sources.is_empty()
    }

    fn compile_sources(&mut self, model: &Scan) -> Result<()> {
        let mut results = self.compile_routes(&Vec::from_iter(0..self.sources.len()), model)?;
        loop {
            let mut is_mended = |&index: &usize| {
                results[index].as_ref().is_err_and(|error| self.sources[index].unit.find_missing_header(error))
            };
            let again: Vec<usize> = (0..results.len()).filter(&mut is_mended).collect();
            if again.is_empty() {
                break;
            }
            again.iter().zip(self.compile_routes(&again, model)?).for_each(|(&index, result)| results[index] = result);
        }
        let mut failures = Vec::new();
        for (source, result) in self.sources.iter().zip(results) {
            match result {
                Ok(builds) => {
                    source.assumptions().into_iter().for_each(|note| self.inventory.assume(note));
                    add_module(&mut self.inventory, source, builds);
                }
                Err(error) if error.kind() == INTERRUPTED => return Err(error),
                Err(error) => failures.push(Skipped::failure(&source.unit.name, SkipReason::Unreadable, error)),
            }
        }
        if let Some(first) = failures.first().filter(|_| self.inventory.modules.is_empty()) {
            return Err(first.to_error());
        }
        self.inventory.skipped.extend(failures);
        let compiled = self.inventory.modules.iter().filter(|module| module.is_from_source);
        self.compiled_names =
            distinct(compiled.flat_map(Module::kernels).map(|kernel| (kernel.file.clone(), kernel.name.clone())));
        Ok(())
    }

    /// For each of the sources at `indices`, its code for each of its routes.
    fn compile_routes(&self, indices: &[usize], model: &Scan) -> Result<Vec<Result<Vec<Inventory>>>> {
        let sources = || indices.iter().map(|&index| &self.sources[index]);
        let files = sources().map(|source| source.unit.stage()).collect::<Result<Vec<Staged>>>()?;
        let mut jobs = Vec::new();
        for (source, file) in sources().zip(&files) {
            jobs.extend(source.routes.iter().map(|route| (source, file, route)));
        }
        let compile = |&(source, file, route): &(&Source, &Staged, &Route)| source.compile(file, route, model);
        let mut results = self.compiler.in_parallel(&jobs, |(source, ..)| &source.unit.name, compile).into_iter();
        let of_source =
            |source: &Source| Vec::from_iter(results.by_ref().take(source.routes.len())).into_iter().collect();
        Ok(sources().map(of_source).collect())
    }

    fn assemble_ptx(&mut self, inputs: &[Input<'_>], wanted: &Wanted, model: &Scan) {
        let Self { inventory, compiler, .. } = self;
        if compiler.toolkits().is_turned_off() || (wanted.ptx_as_it_is && !compiler.recompile) {
            return;
        }
        let (pending, obstacle) = jit::pending(inventory, inputs, &wanted.gpus, compiler);
        if let Some(obstacle) = obstacle {
            inventory.assume(obstacle);
        }
        let kept: HashSet<_> = match compiler.recompile {
            true => inventory.kernels().map(|kernel| kernel.symbol.clone()).collect(),
            false => pending.iter().map(|one| one.kernel.symbol.clone()).collect(),
        };
        if !kept.is_empty() {
            self.ptx = PtxStore::read(inputs, inventory.targets(), kept);
            jit::settle(inventory, &pending, &self.ptx, compiler, || model.for_compiled_code());
        }
        if wanted.gpus.is_empty() {
            inventory.adopt_assembled();
        }
    }

    pub(crate) fn recompiles(&self) -> bool {
        self.compiler.recompile
    }

    pub(crate) fn is_from_source(&self, kernel: &CompiledKernel) -> bool {
        self.source_of(kernel).is_some()
    }

    /// Whether the compiler that builds `kernel` knows `__maxnreg__`, as far as that can be told.
    pub(crate) fn has_maxnreg(&self, kernel: &CompiledKernel) -> bool {
        self.source_of(kernel).is_none_or(|source| source.routes.iter().all(Route::has_maxnreg))
    }

    fn source_of(&self, kernel: &CompiledKernel) -> Option<&Source> {
        self.sources.iter().find(|source| source.unit.name == kernel.file)
    }

    /// The source of `kernel`, and how it gets to `cc`.
    pub(super) fn route_of(&self, kernel: &CompiledKernel, cc: Capability) -> Option<(&Unit, &Route)> {
        let source = self.source_of(kernel)?;
        Some((&source.unit, source.routes.iter().find(|route| route.target.cc == cc)?))
    }

    /// What the flags of the build of `kernel` give code for, where they say so.
    pub(crate) fn own_targets(&self, kernel: &CompiledKernel) -> Option<&Inventory> {
        self.source_of(kernel)?.own_targets.as_ref()
    }

    /// Whether this build of the file has no code for `gpu`, and another one has.
    pub(crate) fn leaves_to_another_build(&self, kernel: &CompiledKernel, gpu: &Device) -> bool {
        let lacks_code =
            |source: &Source| source.own_targets.as_ref().is_some_and(|built| built.loads_on(gpu) == Some(Loads::No));
        let Some(own) = self.source_of(kernel).filter(|source| lacks_code(source)) else { return false };
        self.sources.iter().any(|other| other.unit.file == own.unit.file && !lacks_code(other))
    }

    pub(crate) fn drops_code(&self, kernel: &CompiledKernel) -> bool {
        self.source_of(kernel).is_some_and(|source| source.drops_code.get().is_some())
    }

    /// The launches in each source that compiled, and in its own headers.
    pub(crate) fn launches(&self) -> Result<Vec<(Arc<str>, SourceLaunches)>> {
        let has_failed = |source: &&Source| self.inventory.skipped.iter().any(|skip| skip.file == source.unit.name);
        let sources: Vec<&Source> = self.sources.iter().filter(|source| !has_failed(source)).collect();
        let read = |Source { unit, routes, .. }: &&Source| {
            Ok((unit.name.clone(), unit.launches(&routes[0]).map_err(|error| error.at(&unit.name))?))
        };
        self.compiler.in_parallel(&sources, |source| &source.unit.name, read).into_iter().collect()
    }
}

/// Adds the `builds` of one source, one for each route, as a fatbin would hold them.
fn add_module(inventory: &mut Inventory, source: &Source, builds: Vec<Inventory>) {
    let mut module = Module { is_from_source: true, ..Module::new(source.unit.name.clone()) };
    for (route, build) in source.routes.iter().zip(builds) {
        module.images.push(Image::new(Some(route.target), build.kernels().cloned().collect()));
        build.assumptions.into_iter().for_each(|note| inventory.assume(note));
        inventory.skipped.extend(build.skipped);
        inventory.storage.add(build.storage);
    }
    if module.kernels().next().is_none() {
        inventory.assume(format!("{} gives no kernel; a template is compiled only where it is used", module.file));
    }
    inventory.modules.push(module);
}
