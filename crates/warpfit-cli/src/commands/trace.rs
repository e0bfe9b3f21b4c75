//! `warpfit trace`.

use std::path::PathBuf;

use anyhow::Result;
use warpfit::Outcome;
use warpfit::trace::{Change, Counters, Export, Options, Trace, Window};

use crate::gpus::Gpus;
use crate::output::{self, Output, OutputFile, OutputKind};

/// Say where a profiled step's time goes, and what each change would save
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  warpfit trace step.pt.trace.json.gz
  warpfit trace step.pt.trace.json.gz --what-if graphs --what-if faster=softmax:2 --html step.html
  warpfit trace ranks/ --top 20
  warpfit trace profile.sqlite --gpu rtx4090
  warpfit trace profile.sqlite --window 2ms..5ms --export workload.toml
  ncu --csv --page raw ./app | warpfit trace - --launches

The GPU is taken from the profile; --gpu tries the same launches on another one.
--sms applies to that GPU, or without --gpu to the profile's own.")]
pub struct Args {
    /// PyTorch or JAX traces, reports or output of Nsight Systems and Nsight Compute, recordings of `run`, or a folder of ranks
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,

    /// List every launch instead of the summary
    #[arg(long)]
    launches: bool,

    /// Count the kernels whose name has this part, or matches this glob, as communication
    #[arg(long, value_name = "PATTERN")]
    communication: Vec<String>,

    /// Show this many kernels and findings
    #[arg(long, value_name = "N", default_value_t = Options::default().top)]
    top: usize,

    /// Only the kernels in this time range, counted from the first kernel's start, as in 2ms..5ms
    #[arg(long, value_name = "FROM..TO")]
    window: Option<Window>,

    /// Only the GPU with this number
    #[arg(long, value_name = "N")]
    device: Option<u32>,

    #[arg(long, value_name = "CHANGE", help = format!("Simulate a change. Each one given is tried alone: {}", Change::forms()))]
    what_if: Vec<Change>,

    /// Nsight Compute's output for the same kernels, to better estimate how the kernels slow each other
    #[arg(long, value_name = "FILE")]
    counters: Option<PathBuf>,

    /// Write the steps, as recorded and after each change, for ui.perfetto.dev
    #[arg(long, value_name = "FILE", value_parser = OutputKind::Perfetto.flag())]
    perfetto: Option<OutputFile>,

    /// Write the kernels, copies and waits as a workload for `warpfit simulate`
    #[arg(long, value_name = "FILE", value_parser = OutputKind::Export.flag())]
    export: Option<OutputFile>,

    #[command(flatten)]
    gpus: Gpus,

    #[command(flatten)]
    output: Output,
}

impl Args {
    pub fn run(self) -> Result<Outcome> {
        let mut options = Options::default();
        options.gpu = self.gpus.at_most_one()?;
        options.sms = self.gpus.sms.filter(|_| options.gpu.is_none());
        (options.device, options.window) = (self.device, self.window);
        (options.launches, options.top, options.workload) = (self.launches, self.top, self.export.is_some());
        (options.what_if, options.communication) = (self.what_if, self.communication);
        options.counters = self.counters.map(Counters::open).transpose()?;
        let trace = Trace::open(&self.paths, &options)?;
        if let Some(path) = &self.perfetto {
            anyhow::ensure!(trace.time.is_some(), "Nsight Compute records no start times, so there is no timeline");
            output::write_file(path, |out| trace.write_perfetto(out))?;
        }
        if let Some((path, workload)) = self.export.as_ref().zip(trace.workload()) {
            output::write_file(path, |out| out.write_all(workload.as_bytes()))?;
            let summary = trace.export.as_ref().map(Export::summary).unwrap_or_default();
            output::note(&format!("exported for `warpfit simulate {}`. {summary}", path.shell_word()));
        }
        self.output.show(&trace)
    }
}
