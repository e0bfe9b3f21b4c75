//! `warpfit measure`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use warpfit::gpu::{self, Experiment, Plan, Recording};
use warpfit::{Answer, Dim3, Format, Kernel, Launch, Outcome};

use crate::launch::{LaunchFlags, StandIn};
use crate::output::{self, Output, OutputFile, OutputKind};

/// Run experiments on the installed GPU, and show predicted beside measured
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  warpfit measure
  warpfit measure tiny-blocks
  warpfit measure --regs 72 --block 256 --dynamic-smem 40K
  warpfit measure --workload plan.toml
  warpfit measure --kernels libmine.so
  warpfit measure residency workloads --seed 7 --count 500 --save my-card.json
  warpfit measure --score my-card.json

It needs the NVIDIA driver and nothing else; --score needs no GPU.")]
pub struct Args {
    /// tiny-blocks, residency, launches, concurrency, workloads, graphs, copies, dependent-launches, partitions,
    /// nested-launches, slowdown or processes. With nothing to measure, a quick run of them all
    #[arg(value_name = "EXPERIMENT")]
    experiments: Vec<Experiment>,

    /// The installed GPU to measure: `live`, or `live:N` for another than the first
    #[arg(long, short, value_name = "GPU", value_parser = installed_gpu)]
    gpu: Option<usize>,

    /// The seed for experiments that generate random cases [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,

    /// How many random cases each such experiment runs [default: 240 for residency, 40 for workloads, else 10]
    #[arg(long, value_name = "N")]
    count: Option<u32>,

    /// Replay a workload file of `simulate` with synthetic kernels that use the same resources
    #[arg(long, value_name = "FILE")]
    workload: Option<PathBuf>,

    /// Load the kernels of these binaries, and compare warpfit's figures with the driver's
    #[arg(long, value_name = "FILE", num_args = 1..)]
    kernels: Vec<PathBuf>,

    /// Only those of --kernels whose name matches
    #[arg(long = "kernel", short = 'k', value_name = "PATTERN", requires = "kernels")]
    pattern: Option<String>,

    /// Save the recording, to score elsewhere or to send as evidence
    #[arg(long, value_name = "FILE", value_parser = OutputKind::Measured.flag())]
    save: Option<OutputFile>,

    /// Keep the SM, start and end of every block of a workload in the recording
    #[arg(long, requires = "save")]
    keep_blocks: bool,

    /// Score a saved recording, without a GPU
    #[arg(long, value_name = "FILE", conflicts_with_all = ["experiments", "gpu", "seed", "count", "workload", "kernels", "save", "block"])]
    score: Option<PathBuf>,

    /// List every trial, not only the misses
    #[arg(long)]
    all: bool,

    #[command(flatten)]
    launch: LaunchFlags<StandIn>,

    /// Also try the launch with this many blocks
    #[arg(long, value_name = "DIMS", requires = "block", conflicts_with = "kernels")]
    grid: Option<Dim3>,

    /// Try it as a cooperative launch
    #[arg(long, requires = "grid")]
    cooperative: bool,

    #[command(flatten)]
    output: Output,
}

impl Args {
    pub fn run(self) -> Result<Outcome> {
        let plan = self.plan()?;
        let recording = match &self.score {
            Some(path) => Recording::open(path)?,
            None => record(&plan)?,
        };
        if let Some(path) = &self.save {
            output::write_file(path, |out| recording.write(Format::Json, out))?;
            output::note(&format!("saved; score it anywhere with `warpfit measure --score {}`", path.shell_word()));
        }
        let scorecard = recording.score()?;
        self.output.show(&if self.all { scorecard.in_full() } else { scorecard })
    }

    fn plan(&self) -> Result<Plan> {
        let mut plan = Plan::default();
        (plan.kernel, plan.launch) = (self.launch.setup.kernel, self.launch.setup.launch);
        let (has_kernel, has_launch) = (plan.kernel != Kernel::default(), plan.launch != Launch::default());
        if has_kernel && !self.kernels.is_empty() {
            bail!("--kernels compares what the files say, so it takes no --regs, --static-smem or the like");
        }
        if (has_kernel || has_launch) && plan.launch.block.is_none() && self.kernels.is_empty() {
            bail!("to measure one kernel, give its block too, as in --block 256");
        }
        (plan.launch.grid, plan.launch.cooperative) = (self.grid, self.cooperative);
        plan.gpu = self.gpu.unwrap_or(0);
        plan.experiments.clone_from(&self.experiments);
        (plan.seed, plan.count) = (self.seed.unwrap_or(0), self.count);
        plan.workload.clone_from(&self.workload);
        plan.files.clone_from(&self.kernels);
        plan.pattern.clone_from(&self.pattern);
        plan.keep_blocks = self.keep_blocks;
        plan.command = Some(command_line());
        Ok(plan)
    }
}

fn record(plan: &Plan) -> Result<Recording> {
    let style = ProgressStyle::with_template("{msg:18} {wide_bar} {pos}/{len}")?;
    let bar = ProgressBar::new(0).with_style(style).with_finish(ProgressFinish::AndClear);
    let mut current = String::new();
    Ok(gpu::record(plan, &mut |experiment, done, total| {
        bar.update(|state| {
            state.set_len(total as u64);
            state.set_pos(done as u64);
        });
        if current != experiment {
            current = experiment.into();
            bar.set_message(current.clone());
            if bar.is_hidden() {
                output::note(&format!("measuring {experiment}"));
            }
        }
    })?)
}

fn installed_gpu(gpu: &str) -> Result<usize, &'static str> {
    let gpu = gpu.to_ascii_lowercase();
    let index = if gpu == "live" { "0" } else { gpu.strip_prefix("live:").unwrap_or("") };
    index.parse().map_err(|_| "only an installed GPU can be measured: say `live` or `live:N`")
}

/// Recordings are sent to others, so paths lose their folders.
fn command_line() -> String {
    let without_folders = |argument: std::ffi::OsString| {
        let argument = argument.to_string_lossy();
        let (flag, value) =
            argument.split_at(argument.find('=').filter(|_| argument.starts_with("--")).map_or(0, |at| at + 1));
        format!(" {flag}{}", Path::new(value).file_name().map_or(value.into(), |name| name.to_string_lossy()))
    };
    let arguments = std::env::args_os().skip_while(|argument| argument != "measure").skip(1);
    std::iter::once("warpfit measure".to_owned()).chain(arguments.map(without_folders)).collect()
}
