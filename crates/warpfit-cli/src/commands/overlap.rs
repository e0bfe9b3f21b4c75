//! `warpfit overlap`.

use anyhow::{Result, ensure};
use warpfit::Outcome;
use warpfit::schedule::{self, Workload};

use super::simulate::device_for;
use crate::gpus::Gpus;
use crate::misplaced;
use crate::output::Output;

/// Can these kernels share a GPU, and if not, what must change?
#[derive(clap::Args)]
#[command(after_help = "\
Describe each kernel as KEY=VALUE pairs, separated by commas:
  block                      Threads per block (required)
  grid                       Blocks in the grid [default: one block for each SM]
  name                       What to call the kernel in the answer
  regs and others            Any flag of `check`, as in dynamic_smem=48K
  file, kernel               Read the kernel's resources from a binary
To estimate the time saved, also give block_us, sm_share and memory_share.

Examples:
  warpfit overlap --gpu h100 block=128,regs=32 block=128,regs=64,dynamic_smem=48K
  warpfit overlap --gpu a100 name=gemm,grid=216,block=256,regs=128 name=copy,grid=16,block=512,regs=24
  warpfit overlap --gpu h100 file=libmine.so,kernel=gemm,block=256 file=libmine.so,kernel=reduce,block=128

Exit code: 0 if the kernels run together, 1 if they do not.")]
pub struct Args {
    /// Two or more kernels, in launch order
    #[arg(value_name = "KERNEL", required = true, num_args = 1..)]
    kernels: Vec<String>,

    #[command(flatten)]
    gpus: Gpus,

    #[command(flatten)]
    output: Output,
}

impl Args {
    pub fn run(self) -> Result<Outcome> {
        let mut files = self.kernels.iter().filter(|text| !text.contains('='));
        if let Some(error) = files.find_map(|file| misplaced::refusal(file.as_ref(), "a kernel as KEY=VALUE pairs")) {
            return Err(error);
        }
        ensure!(self.kernels.len() > 1, "describe two or more kernels, as in block=256,regs=64 block=128,regs=32");
        let mut kernels = Workload::from_descriptions(&self.kernels)?;
        let device = device_for(&mut kernels, &self.gpus)?;
        self.output.show(&schedule::overlap(&kernels, &device)?)
    }
}
