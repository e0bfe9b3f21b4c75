//! `warpfit simulate`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use warpfit::schedule::{self, Options, Workload};
use warpfit::{Device, Outcome};

use crate::gpus::Gpus;
use crate::output::{self, Output, OutputFile, OutputKind};

/// Predict which kernels of a workload run at the same time, explain every wait, and try fixes
#[derive(clap::Args)]
#[command(after_help = "\
A workload is TOML or JSON, with its kernels in launch order:

  gpu = \"h100\"
  [[kernels]]
  name = \"gemm\"
  stream = 1        # 0, or left out, is the legacy default stream
  grid = 264
  block = 256
  regs = 64
  block_us = 500    # how long one block runs

More keys of a kernel:
  dynamic_smem and others    Any flag of `check`, with _ in place of -
  file, kernel               Read the kernel's resources from a binary
  spread                     How much block times vary: 0.2 is ±20%
  sm_share, memory_share     Its share of an SM's throughput and of memory bandwidth
  dependent_launch           Programmatic dependent launch, with prologue_us and trigger_us
  parent                     The kernel that launches this one
  first_launch               Its code is not loaded yet
Keys of a copy: copy, bytes, us, pageable. Key of a host synchronization: sync.
Keys of any entry: priority, non_blocking, after, at_us, streams, repeat, graph, partition.
Keys at the top of the file: connections, sms, seed, partitions.

Examples:
  warpfit simulate workload.toml
  warpfit simulate workload.toml --gpu a100 --connections 32
  warpfit simulate workload.toml --perfetto trace.json")]
pub struct Args {
    /// The workload; `-` is standard input
    workload: PathBuf,

    #[command(flatten)]
    gpus: Gpus,

    /// Use this many hardware queues (CUDA_DEVICE_MAX_CONNECTIONS) instead of the workload's
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    connections: Option<u32>,

    /// Try every fix, however large the workload
    #[arg(long)]
    all_fixes: bool,

    /// Leave out the search for fixes
    #[arg(long, conflicts_with = "all_fixes")]
    no_fixes: bool,

    /// List every block's SM, start and end in the JSON
    #[arg(long, requires = "json")]
    blocks: bool,

    /// Also write a trace for ui.perfetto.dev, by stream and by SM
    #[arg(long, value_name = "FILE", value_parser = OutputKind::Perfetto.flag())]
    perfetto: Option<OutputFile>,

    #[command(flatten)]
    output: Output,
}

/// Perfetto takes about a minute to open a trace of this many blocks.
const MOST_TRACED_BLOCKS: u64 = 1_000_000;

impl Args {
    pub fn run(self) -> Result<Outcome> {
        let mut workload = Workload::open(&self.workload)?;
        let device = device_for(&mut workload, &self.gpus)?;
        workload.connections = self.connections.or(workload.connections);
        let mut options = Options::default();
        options.blocks = self.blocks;
        if self.all_fixes {
            options.fix_budget = u64::MAX;
        }
        if self.no_fixes {
            options.fix_budget = 0;
        }
        let answer = schedule::simulate_with(&workload, &device, options)?;
        if let Some(path) = &self.perfetto {
            let blocks = answer.kernels.iter().fold(0, |sum: u64, kernel| sum.saturating_add(kernel.grid_blocks));
            (options.blocks, options.fix_budget) = (self.blocks || blocks <= MOST_TRACED_BLOCKS, 0);
            let traced = schedule::simulate_with(&workload, &device, options)?;
            output::write_file(path, |out| traced.write_perfetto(out))?;
            let detail = if options.blocks { "" } else { " by stream only, as there are over a million blocks" };
            output::note(&format!("wrote {}{detail}; open it at https://ui.perfetto.dev", path.display()));
        }
        self.output.show(&answer)
    }
}

/// The GPU of the flags, or else of the workload. The workload takes `--sms`, and the resources in its kernels' files.
pub fn device_for(workload: &mut Workload, gpus: &Gpus) -> Result<Device> {
    let device = match (gpus.at_most_one()?, &workload.gpu) {
        (Some(device), _) => device,
        (None, Some(gpu)) => Device::open_one(gpu).context("the workload's `gpu`")?,
        (None, None) => {
            workload.described_gpu()?.context("say which GPU, as in --gpu h100\nhelp: `warpfit device` lists them")?
        }
    };
    workload.sms = gpus.sms.or(workload.sms);
    workload.read_files(&device)?;
    Ok(device)
}
