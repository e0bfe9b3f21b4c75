//! One kernel on a GPU.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use warpfit::binaries::Scan;
use warpfit::source::{Build, Compiler, Wanted};
use warpfit::{Checks, Device, DriverVersion, Setup, SweepOptions};

use crate::answer::{Answer, ask};
use crate::arguments::{Gpu, Source, inputs, size, with_keywords};
use crate::options::Options;

/// The file that holds the kernel.
struct KernelFile {
    source: Source,
    pattern: Option<String>,
    compiler: Compiler,
}

impl KernelFile {
    fn of(source: Option<Source>, options: &Options<'_>) -> PyResult<Option<Self>> {
        let (pattern, compiler) = (options.get("kernel")?, options.compiler()?);
        Ok(source.map(|source| Self { source, pattern, compiler }))
    }

    fn read(self, gpus: &[Device]) -> warpfit::Result<Build> {
        let mut wanted = Wanted::default();
        (wanted.gpus, wanted.kernel) = (gpus.to_vec(), self.pattern);
        self.compiler.read(Scan::for_gpus(gpus), &inputs(&[self.source]), &wanted)
    }
}

/// The option `origin` is the name of a kernel that a framework compiled, and what is taken for granted about it.
#[pyfunction]
pub fn check(
    gpus: Vec<Gpu>,
    source: Option<Source>,
    keywords: &Bound<'_, PyDict>,
    options: Options<'_>,
) -> PyResult<Answer> {
    let Setup { kernel, launch } = with_keywords(Setup::default(), keywords)?;
    let file = KernelFile::of(source, &options)?;
    let origin: Option<(String, Vec<String>)> = options.get("origin")?;
    let driver: Option<DriverVersion> = options.parsed("driver")?;
    let fixes = options.fixes()?;
    ask(keywords.py(), || {
        let mut devices = Gpu::all(&gpus)?;
        if let Some(driver) = driver {
            devices = devices.into_iter().map(|device| device.with_driver(driver)).collect();
        }
        let mut checks: Checks = match file {
            Some(file) => file.read(&devices)?.check(&devices, &kernel, &launch)?,
            None => devices.iter().map(|device| warpfit::check(device, &kernel, &launch)).collect(),
        };
        for check in &mut checks.results {
            for edits in &fixes {
                *check = check.after(edits)?;
            }
            if let Some((name, assumptions)) = &origin {
                check.name = Some(name.clone());
                check.assumed.note(assumptions.iter().cloned());
            }
        }
        Ok(checks)
    })
}

fn sweep_options(options: &Options<'_>) -> PyResult<SweepOptions> {
    let mut asked = SweepOptions::default();
    asked.blocks = options.get("blocks")?;
    asked.smem_per_thread = options.read("smem_per_thread", size)?.unwrap_or(0);
    Ok(asked)
}

#[pyfunction]
pub fn sweep(gpu: Gpu, source: Option<Source>, keywords: &Bound<'_, PyDict>, options: Options<'_>) -> PyResult<Answer> {
    let Setup { kernel, launch } = with_keywords(Setup::default(), keywords)?;
    let (file, asked) = (KernelFile::of(source, &options)?, sweep_options(&options)?);
    ask(keywords.py(), || {
        let device = gpu.one()?;
        match file {
            Some(file) => file.read(std::slice::from_ref(&device))?.sweep(&device, &kernel, &launch, &asked),
            None => warpfit::sweep(&device, &kernel, &launch, &asked),
        }
    })
}

#[pyfunction]
pub fn ladder(
    gpus: Vec<Gpu>,
    source: Option<Source>,
    keywords: &Bound<'_, PyDict>,
    options: Options<'_>,
) -> PyResult<Answer> {
    let Setup { kernel, launch } = with_keywords(Setup::default(), keywords)?;
    let no_file = || PyValueError::new_err("recompiling needs a file: source, PTX, or a binary that holds PTX");
    let (file, asked) = (KernelFile::of(source, &options)?.ok_or_else(no_file)?, sweep_options(&options)?);
    ask(keywords.py(), || {
        let devices = Gpu::all(&gpus)?;
        file.read(&devices)?.ladder(&devices, &kernel, &launch, &asked)
    })
}

#[pyfunction]
pub fn explain(py: Python<'_>, gpu: Option<Gpu>, message: &[u8]) -> PyResult<Answer> {
    ask(py, || warpfit::explain(message, gpu.map(|gpu| gpu.one_of_any_size()).transpose()?.as_ref()))
}
