//! `warpfit inspect`.

use std::path::PathBuf;

use anyhow::Result;
use warpfit::binaries::{Concern, Query, SortKey};
use warpfit::source::Wanted;
use warpfit::{Outcome, Target};

use crate::compile::Compile;
use crate::gpus::Gpus;
use crate::output::Output;

/// List the kernels in binaries, wheels, folders and build logs, and flag those with spills or low occupancy
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  warpfit inspect libmine.so
  warpfit inspect torch.whl --gpu h100 --only spills --top 20
  warpfit inspect ~/.triton/cache --sort occupancy
  warpfit inspect libmine.so --gpu a100 --lines
  warpfit inspect torch.whl --sizes
  make 2>&1 | warpfit inspect - --gpu rtx4090
  warpfit inspect build/libmine.so --json > baseline.json")]
pub struct Args {
    /// Libraries, executables, objects, archives, wheels, fatbins, cubins, PTX, .cu files, folders or logs; - is standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,

    #[command(flatten)]
    gpus: Gpus,

    /// Only kernels with this name, or else with this in their name; * and ? are wildcards
    #[arg(long, short, value_name = "PATTERN")]
    kernel: Option<String>,

    /// Only the code for these targets, such as sm_90a or compute_80
    #[arg(long, value_name = "TARGET", value_delimiter = ',')]
    arch: Vec<Target>,

    /// Only kernels with one of these: cannot-launch, spills, low-occupancy, near-step
    #[arg(long, value_name = "CONCERN", value_delimiter = ',')]
    only: Vec<Concern>,

    /// Order by name, or the worst first by regs, smem, stack or occupancy
    #[arg(long, value_name = "KEY")]
    sort: Option<SortKey>,

    /// Only the first N kernels
    #[arg(long, value_name = "N")]
    top: Option<usize>,

    /// List every kernel instead of an overview
    #[arg(long)]
    all: bool,

    /// Show the lines of source that use local memory, from a build with -lineinfo
    #[arg(long)]
    lines: bool,

    /// Let --lines quote the sources in this folder too, and not only those in the working folder
    #[arg(long, value_name = "FOLDER", requires = "lines")]
    source_dir: Vec<PathBuf>,

    /// Show where the bytes go: by target, file and kernel
    #[arg(long, conflicts_with = "lines")]
    sizes: bool,

    #[command(flatten)]
    compile: Compile,

    #[command(flatten)]
    output: Output,
}

impl Args {
    pub fn run(self) -> Result<Outcome> {
        let mut query = Query::default();
        query.gpu = self.gpus.at_most_one_of_any_size()?;
        (query.kernel, query.arch, query.only) = (self.kernel, self.arch, self.only);
        (query.sort, query.top, query.all) = (self.sort, self.top, self.all);
        (query.lines, query.sizes) = (self.lines, self.sizes);
        if let Some(missing) = self.source_dir.iter().find(|folder| !folder.is_dir()) {
            anyhow::bail!("--source-dir: {} is no folder", missing.display());
        }
        query.source_dirs = self.source_dir;
        let mut wanted = Wanted::default();
        (wanted.gpus, wanted.targets) = (Vec::from_iter(query.gpu.clone()), query.arch.clone());
        (wanted.kernel, wanted.ptx_as_it_is) = (query.kernel.clone(), query.sizes);
        let inventory = self.compile.read(&self.paths, query.scan(), &wanted)?.into_inventory();
        // The process is about to end, and freeing the rows one by one takes a share of a large scan.
        let inspection = std::mem::ManuallyDrop::new(inventory.inspect(&query)?);
        self.output.show(&*inspection)
    }
}
