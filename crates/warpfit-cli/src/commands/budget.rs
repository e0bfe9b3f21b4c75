//! `warpfit budget`.

use std::path::PathBuf;

use anyhow::Result;
use warpfit::binaries::Scan;
use warpfit::guard::Budget;
use warpfit::source::{Build, Wanted};
use warpfit::{Device, Outcome};

use crate::compile::Compile;
use crate::gpus::Drivers;
use crate::output::{self, Output, OutputFile, OutputKind};
use crate::source;

/// Does a build stay within the limits in a budget file? Exit 1 if not
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  warpfit budget --init budget.toml libmine.so --gpu a100,h100
  warpfit budget budget.toml libmine.so
  warpfit budget budget.toml libmine.so --gpu fleet.toml
  make 2>&1 | warpfit budget budget.toml - --markdown

A budget file:
  [[budgets]]
  kernel = \"gemm*\"
  gpus = [\"a100\", \"h100\"]
  block = 256
  min_blocks_per_sm = 2
  max_spills = 0")]
pub struct Args {
    /// The budget file, in TOML or JSON
    budget: PathBuf,

    /// The build: anything that `inspect` reads
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Write the budget file first, with what the build has now
    #[arg(long)]
    init: bool,

    /// The GPUs or the fleet that the build must load on. Budgets that name no GPU are judged on these GPUs
    #[arg(long, short, value_name = "GPU", value_delimiter = ',')]
    gpu: Vec<String>,

    #[command(flatten)]
    drivers: Drivers,

    /// Also write the findings as SARIF, each at its kernel's source
    #[arg(long, value_name = "FILE", value_parser = OutputKind::Sarif.flag())]
    sarif: Option<OutputFile>,

    #[command(flatten)]
    compile: Compile,

    #[command(flatten)]
    output: Output,
}

impl Args {
    pub fn run(self) -> Result<Outcome> {
        let (budget, build) = if self.init { self.write_first()? } else { self.read()? };
        let audit = build.audit(&budget)?;
        if let Some(path) = &self.sarif {
            output::write_file(path, |out| out.write_all(audit.sarif(build.inventory()).as_bytes()))?;
        }
        self.output.show(&audit)
    }

    fn read(&self) -> Result<(Budget, Build)> {
        let (name, bytes) = source::bytes(&self.budget)?;
        let gpus: Vec<Device> = Device::open_by_name(&self.gpu)?.into_iter().map(|(_, gpu)| gpu).collect();
        let budget = Budget::parse(&name, &bytes)?.for_machines(&gpus, &self.drivers.driver);
        let build = self.build(budget.gpus())?;
        Ok((budget, build))
    }

    fn write_first(&self) -> Result<(Budget, Build)> {
        let name = self.budget.display().to_string();
        let gpus = Device::open_by_name(&self.gpu)?;
        let build = self.build(gpus.iter().map(|(_, gpu)| gpu.clone()).collect())?;
        let text = Budget::first_draft_under(build.inventory(), &gpus, &self.drivers.driver)?;
        let budget = Budget::parse(&name, text.as_bytes())?;
        let file = OutputFile::new(OutputKind::Budget, self.budget.clone());
        output::write_file(&file, |out| out.write_all(text.as_bytes()))?;
        output::note(&format!("wrote {name}, which holds each kernel to what it has now"));
        Ok((budget, build))
    }

    fn build(&self, gpus: Vec<Device>) -> Result<Build> {
        let mut wanted = Wanted::default();
        wanted.gpus = gpus;
        let scan = if self.sarif.is_some() { Scan::everything().with_lines() } else { Scan::everything() };
        self.compile.read(&self.paths, scan, &wanted)
    }
}
