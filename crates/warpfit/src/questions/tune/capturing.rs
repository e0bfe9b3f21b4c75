//! Follows a running program: tells the probe which launches it may capture, and keeps the typical ones.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;

use super::Options;
use super::answer::name_of;
use super::typical::{Seen, Taken};
use crate::data::capture::{CapturedKernel, LeftOut, Obstacle, Snapshot, Spent, code_file, memory_file};
use crate::data::code::qualified_name;
use crate::data::recording::Setup;
use crate::data::watched::{self, Entry};
use crate::driver::capture::{Capture, MemoryFile, free_in};
use crate::driver::compiler::interrupt::{self, Deferral};
use crate::driver::watch::{Folder, LOST, Report, Spool};
use crate::error::{Error, ErrorKind, Result};
use crate::model::CachePreference;
use crate::read::code::ModuleCode;
use crate::sorting::Sorting;
use crate::timeline::{Class, Trait};
use crate::units::Dim3;

/// The program waits about this long at the first launch of each kernel.
const POLL_PERIOD: Duration = Duration::from_millis(2);
/// What the files of the frameworks start with.
const FRAMEWORKS: [&str; 2] = ["libtorch", "xla_cuda"];
const TEXTURE_INSTRUCTIONS: [&str; 6] = ["\ttex.", "\ttld4.", "\ttxq.", "\tsuld.", "\tsust.", "\tsured."];

/// The probe's entries that a [`Spool`] passes on unread, as far as they matter here.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    Ran(watched::Ran),
    Ask { id: usize, kernel: u64 },
    Captured(Captured),
}

#[derive(Deserialize)]
struct Captured {
    id: usize,
    launch: u64,
    correlation: u64,
    obstacle: Option<Obstacle>,
    #[serde(flatten)]
    snapshot: Snapshot,
}

/// One run of a program, from which launches are captured. The caller starts it.
pub struct Capturing {
    folder: Folder,
    processes: Vec<(Spool, Process)>,
    program: Program,
    /// Dropped after the folder, which holds the program's data.
    _deferral: Deferral,
}

/// What all its processes add to.
struct Program {
    options: Options,
    /// Half of the disk's free bytes before the first capture, which stay free for the program's own files.
    spared_bytes: Option<u64>,
    kernels: BTreeMap<String, Seen>,
    warnings: Vec<String>,
}

impl Program {
    /// The bytes that one more capture may take.
    fn room_in(&mut self, folder: &Path) -> u64 {
        let free = free_in(folder);
        // With no room at all, the probe would not say why the launch was left out.
        free.saturating_sub(*self.spared_bytes.get_or_insert(free / 2)).max(1)
    }
}

/// A process's entries, by its own ids.
#[derive(Default)]
struct Process {
    about: watched::Process,
    gpus: HashMap<u32, watched::Gpu>,
    modules: HashMap<u64, watched::Module>,
    /// The modules that were needed, each with a copy of its code.
    code: HashMap<u64, (Arc<ModuleCode>, PathBuf)>,
    kernels: HashMap<u64, watched::Kernel>,
    launches: HashMap<u64, watched::Launch>,
    executed: HashMap<u64, watched::Executed>,
    /// For the call of each captured launch, its place among those of its kernel.
    captured: HashMap<u64, usize>,
    /// How many of its records are missing.
    lost: u64,
}

impl Capturing {
    pub(super) fn prepare(command: &mut Command, options: &Options) -> Result<Self> {
        let _deferral = Deferral::begin();
        let folder = Folder::new(command.get_program(), options.cupti.as_deref(), false)?;
        folder.ask_for_captures()?;
        folder.attach(command);
        let program =
            Program { options: options.clone(), spared_bytes: None, kernels: BTreeMap::new(), warnings: Vec::new() };
        Ok(Self { folder, processes: Vec::new(), program, _deferral })
    }

    /// Captures launches until the program ends. A signal that the caller does not handle kills the program.
    pub fn follow(&mut self, program: &mut Child) -> Result<ExitStatus> {
        let lost = |cause: std::io::Error| {
            Error::new(ErrorKind::Io(cause.kind()), format!("cannot wait for the program: {cause}"))
        };
        loop {
            self.poll();
            if let Some(status) = program.try_wait().map_err(lost)? {
                return Ok(status);
            }
            interrupt::check().inspect_err(|_| drop(program.kill().and_then(|()| program.wait())))?;
            std::thread::sleep(POLL_PERIOD);
        }
    }

    fn poll(&mut self) {
        while let Some(spool) = self.folder.next_process() {
            self.processes.push((spool, Process::default()));
        }
        self.processes.retain_mut(|(spool, process)| {
            let (has_ended, length) = (spool.has_ended(), spool.length());
            loop {
                match spool.read(length, |spool, report| process.take(report, spool, &mut self.program)) {
                    Ok(true) => {}
                    Ok(false) if has_ended => {
                        process.end(spool, &mut self.program);
                        return false;
                    }
                    Ok(false) => return true,
                    Err(error) => {
                        self.program
                            .warnings
                            .push(format!("what {} reported cannot be read: {error}", process.about.name()));
                        return false;
                    }
                }
            }
        });
    }

    /// Keeps a launch of each of the kernels that took the most time, once the program has ended.
    pub fn finish(mut self) -> Result<Capture> {
        self.poll();
        self.processes.iter_mut().for_each(|(spool, process)| process.end(spool, &mut self.program));
        let Program { options, kernels, warnings, .. } = self.program;
        let mut capture = Capture::new(self.folder.into_root());
        capture.warnings = warnings;
        let mut kernels: Vec<_> = kernels.iter().collect();
        kernels.order_by(|a, b| b.1.all().us.total_cmp(&a.1.all().us));
        for (symbol, seen) in kernels {
            let (symbol, all, index) = (symbol.clone(), seen.all(), capture.manifest.kernels.len());
            capture.manifest.total_us += all.us;
            match seen.typical() {
                Some(taken) if index < options.top => {
                    let Taken { gpu, launch, snapshot, code, memory, .. } = taken;
                    let code_bytes =
                        fs::copy(code, capture.path(&code_file(index))).map_err(|cause| Error::io(code, &cause))?;
                    let path = capture.path(&memory_file(index));
                    fs::rename(memory, &path).map_err(|cause| Error::io(memory, &cause))?;
                    capture.memories.push(MemoryFile { path, offset: 0 });
                    let (gpu, launch, snapshot) = (gpu.clone(), *launch, snapshot.clone());
                    let (alike, most_threads) = (seen.alike(taken), seen.most_threads());
                    let kernel = CapturedKernel { symbol, gpu, launch, all, alike, most_threads, code_bytes, snapshot };
                    capture.manifest.kernels.push(kernel);
                }
                typical => {
                    let unasked = || refusal(&options, &symbol, None).unwrap_or(Obstacle::Indirect);
                    let unfinished = (!seen.taken.is_empty()).then_some(Obstacle::Unfinished);
                    let obstacle = typical.map(|_| Obstacle::Minor).or(unfinished).or(seen.obstacle);
                    let obstacle = obstacle.unwrap_or_else(unasked);
                    capture.manifest.left_out.push(LeftOut { symbol, us: all.us, obstacle });
                }
            }
            // What stays goes with the whole folder.
            seen.taken.iter().for_each(|taken| drop(fs::remove_file(&taken.memory)));
        }
        Ok(capture)
    }
}

/// Why a kernel is not wanted.
fn refusal(options: &Options, symbol: &str, module: Option<&watched::Module>) -> Option<Obstacle> {
    if options.kernel.is_some() {
        return (!options.names(symbol)).then_some(Obstacle::NotNamed);
    }
    let is_library = |module: &watched::Module| {
        module.nvidia_library().is_some() || FRAMEWORKS.iter().any(|framework| module.is_from(framework))
    };
    // A user's kernel may take a library's types, so the arguments do not count.
    let name = name_of(symbol);
    let name = qualified_name(&name).split('<').next().unwrap_or_default();
    (Class::of(name).has(Trait::FromLibrary) || name.starts_with("cupy_") || module.is_some_and(is_library))
        .then_some(Obstacle::Library)
}

impl Process {
    fn take(&mut self, report: Report<'_>, spool: &Spool, program: &mut Program) {
        match report {
            Report::Entry(Entry::Process(about)) => self.about = about,
            Report::Entry(Entry::Trouble(trouble)) => program.warnings.push(self.about.warning_of(&trouble)),
            Report::Entry(Entry::Gpu(gpu)) => drop(self.gpus.insert(gpu.device, gpu)),
            Report::Entry(Entry::Module(module)) => drop(self.modules.insert(module.id, module)),
            Report::Entry(Entry::Kernel(kernel)) => drop(self.kernels.insert(kernel.id, kernel)),
            Report::Entry(Entry::Launch(launch)) => drop(self.launches.insert(launch.id, launch)),
            Report::Entry(Entry::Executed(executed)) => drop(self.executed.insert(executed.id, executed)),
            Report::Entry(Entry::Count(count)) if count.id == LOST as u64 => self.lost += count.times,
            Report::Entry(_) => {}
            Report::Timed(line) => match serde_json::from_slice(line) {
                Ok(Line::Ran(ran)) => drop(self.ran(&ran, program)),
                Ok(Line::Ask { id, kernel }) => {
                    let answered = match self.allow(kernel, spool, program) {
                        Some(code) => spool.answer(id, program.room_in(spool.folder()), &code.variables),
                        None => spool.answer(id, 0, &[]),
                    };
                    program.warnings.extend(answered.err().map(|error| error.to_string()));
                }
                Ok(Line::Captured(captured)) => drop(self.captured(captured, spool, program)),
                Err(_) => {}
            },
        }
    }

    fn end(&mut self, spool: &Spool, program: &mut Program) {
        match spool.counts() {
            Ok(counts) => {
                counts.into_iter().for_each(|count| self.take(Report::Entry(Entry::Count(count)), spool, program))
            }
            Err(error) => program.warnings.push(error.to_string()),
        }
        program.warnings.extend(self.about.closing_warnings(self.lost));
    }

    fn ran(&self, ran: &watched::Ran, program: &mut Program) -> Option<()> {
        let (executed, us) = (self.executed.get(&ran.r#as)?, ran.ns as f64 / 1000.0);
        let seen = program.kernels.entry(executed.symbol.clone()).or_default();
        let sizes = (executed.grid, executed.block, executed.dynamic_smem);
        seen.spent.entry(sizes).or_default().add(Spent { launches: 1, us });
        seen.taken.get_mut(*self.captured.get(&ran.correlation)?)?.us = Some(us);
        Some(())
    }

    /// The code of the kernel's module, if the kernel is to be captured.
    fn allow(&mut self, kernel: u64, spool: &Spool, program: &mut Program) -> Option<Arc<ModuleCode>> {
        let kernel = self.kernels.get(&kernel)?.clone();
        let symbol = kernel.symbol.as_ref()?;
        let refusal = refusal(&program.options, symbol, kernel.module.and_then(|id| self.modules.get(&id)));
        let code = refusal.map_or_else(|| self.code(&kernel, spool).ok_or(Obstacle::NoCode), Err);
        let reads_textures = |code: &Arc<ModuleCode>| code.mentions(symbol, &TEXTURE_INSTRUCTIONS) == Some(true);
        let code = code.and_then(|code| if reads_textures(&code) { Err(Obstacle::Textures) } else { Ok(code) });
        code.inspect_err(|&obstacle| program.kernels.entry(symbol.clone()).or_default().obstacle = Some(obstacle)).ok()
    }

    /// The code is copied now, as the program's file may be gone or rebuilt by the end of the run.
    fn code(&mut self, kernel: &watched::Kernel, spool: &Spool) -> Option<Arc<ModuleCode>> {
        let id = kernel.module?;
        if !self.code.contains_key(&id) {
            let bytes = spool.code(self.modules.get(&id)?)?;
            let gpu = self.gpus.get(&kernel.device?)?.description(self.about.cuda).device().ok()?;
            let copy = spool.folder().join(format!("module-{id}"));
            fs::write(&copy, &bytes).ok()?;
            self.code.insert(id, (Arc::new(ModuleCode::read(&bytes, &gpu)), copy));
        }
        Some(Arc::clone(&self.code[&id].0))
    }

    fn captured(&mut self, captured: Captured, spool: &Spool, program: &mut Program) -> Option<()> {
        let launch = self.launches.get(&captured.launch)?;
        let kernel = self.kernels.get(&launch.kernel)?;
        let (symbol, (code, copy)) = (kernel.symbol.as_ref()?, self.code.get(&kernel.module?)?);
        let seen = program.kernels.entry(symbol.clone()).or_default();
        let Captured { id, correlation, obstacle, snapshot, .. } = captured;
        let may_read_textures = snapshot.textures && code.ptx.is_none();
        seen.obstacle = obstacle.or(may_read_textures.then_some(Obstacle::Textures));
        if seen.obstacle.is_none() {
            self.captured.insert(correlation, seen.taken.len());
            let (gpu, launch) = (self.gpus.get(&kernel.device?)?.clone(), setup(kernel, launch));
            seen.taken.push(Taken { gpu, launch, snapshot, code: copy.clone(), memory: spool.memory(id), us: None });
        }
        Some(())
    }
}

fn setup(kernel: &watched::Kernel, launch: &watched::Launch) -> Setup {
    let declared = || Some(Dim3::from([kernel.cluster_x?, kernel.cluster_y?, kernel.cluster_z?]));
    let preferred = kernel.cache_preference.map(|preference| match preference {
        CachePreference::L1 => 0,
        CachePreference::Equal => 50,
        CachePreference::Shared => 100,
    });
    Setup {
        regs: kernel.regs.unwrap_or(0),
        static_smem: kernel.static_smem.unwrap_or(0),
        dynamic_smem: launch.dynamic_smem,
        carveout: launch.carveout.or(kernel.carveout).or(preferred),
        cluster: launch.cluster.map(Dim3::from).or_else(declared).filter(|cluster| cluster.volume() > 0),
        non_portable_cluster: launch.non_portable_cluster.unwrap_or(kernel.non_portable_cluster == Some(1)),
        cooperative: launch.cooperative,
        ..Setup::light(launch.grid, launch.block)
    }
}
