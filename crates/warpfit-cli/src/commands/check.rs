//! `warpfit check`.

use anyhow::Result;
use warpfit::gpu::{self, Scorecard};
use warpfit::{Checks, Device, DriverVersion, Launch, Outcome, Setup};

use crate::compile::Compile;
use crate::gpus::Gpus;
use crate::launch::{Every, LaunchFlags};
use crate::output::Output;
use crate::source::KernelFile;

/// Will it launch, how much of it runs at once, and what should change?
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  warpfit check --gpu rtx4090 --regs 162 --block 512
  warpfit check --gpu v100 --block 256 --dynamic-smem 96K
  warpfit check tile.cu --gpu t4 -- -DTILE=64
  warpfit check libmine.so --kernel gemm --gpu h100,rtx4090,t4 --block 256 --grid 4096")]
pub struct Args {
    #[command(flatten)]
    source: KernelFile,

    #[command(flatten)]
    gpus: Gpus,

    /// The machine's driver: a branch (535), a whole version (535.104.05) or its CUDA version (12.2)
    #[arg(long, value_name = "VERSION", overrides_with = "driver")]
    driver: Option<DriverVersion>,

    #[command(flatten)]
    launch: LaunchFlags<Every>,

    #[command(flatten)]
    compile: Compile,

    #[command(flatten)]
    output: Output,
}

impl Args {
    pub fn run(self) -> Result<Outcome> {
        let mut devices = self.gpus.at_least_one()?;
        if let Some(driver) = self.driver {
            devices = devices.into_iter().map(|device| device.with_driver(driver)).collect();
        }
        let Setup { kernel, launch } = self.launch.setup;
        if let Some(build) = self.source.read(&devices, &self.compile)? {
            let mut checks = build.check(&devices, &kernel, &launch)?;
            if !build.has_sources() {
                checks.driver = self.compare_with_driver(&launch)?;
            }
            return self.show(checks);
        }
        let checks: Checks = devices.iter().map(|device| warpfit::check(device, &kernel, &launch)).collect();
        self.show(checks)
    }

    fn show(&self, checks: Checks) -> Result<Outcome> {
        // The process is about to end, and freeing a library's checks takes a fifth of its time.
        self.output.show(&*std::mem::ManuallyDrop::new(checks))
    }

    /// Loads the file's kernels on the first live GPU. Standard input is spent by now, and a log holds no code.
    fn compare_with_driver(&self, launch: &Launch) -> Result<Option<Scorecard>> {
        let is_live = |gpu: &&String| gpu.split(':').next().is_some_and(|source| source.eq_ignore_ascii_case("live"));
        let paths = Some(&self.source.files).filter(|files| files.iter().all(|file| file.as_os_str() != "-"));
        let Some((gpu, paths)) = self.gpus.gpu.iter().find(is_live).zip(paths) else { return Ok(None) };
        let pattern = self.source.kernel.as_deref();
        let scorecard = gpu::compare_kernels(paths, &Device::open(gpu)?[0], pattern, launch)?;
        Ok(Some(scorecard).filter(|scorecard| !scorecard.is_empty()))
    }
}
