//! How source gets to machine code for one GPU, with the compilers that are at hand.

use super::HOW_TO_GET_IT;
use super::toolkit::{Tool, Toolkits};
use crate::error::{Error, Result};
use crate::front_end::option;
use crate::hardware::{Capability, CudaVersion, Target, Variant};

/// The oldest GPUs that the ptxas of the `compile` extra builds for.
const OLDEST_WITH_EXTRA: Capability = Capability::new(5, 0);
const FIRST_WITH_MAXNREG: CudaVersion = CudaVersion::new(12, 4);

#[derive(Clone, Debug)]
pub(super) struct Route {
    pub nvcc: Tool,
    pub target: Target,
    pub detour: Option<Detour>,
    /// Whether nothing named a target.
    pub is_default: bool,
}

/// For a GPU that nvcc does not know. `via` is the nearest target that it does.
#[derive(Clone, Debug)]
pub(super) enum Detour {
    /// nvcc writes the PTX, and the ptxas of another release assembles it.
    OtherPtxas { via: Target, ptxas: Tool },
    /// Shared memory and launch bounds are taken from a build for `via`, and the registers stay unknown.
    StandIn { via: Target },
}

impl Route {
    pub fn to(target: Target, toolkits: &Toolkits) -> Result<Self> {
        let nvcc = toolkits.nvcc(Some(target.cc))?.ok_or_else(no_compiler)?;
        if nvcc.builds(target.cc) {
            return Ok(Self { nvcc, target, detour: None, is_default: false });
        }
        let nearest = nvcc.capabilities.range(..target.cc).next_back().or(nvcc.capabilities.first());
        let via = plain(*nearest.ok_or_else(|| Error::input(format!("{nvcc} lists no GPU that it builds for")))?);
        let detour = match toolkits.ptxas(Some(target.cc)) {
            Some(ptxas) => Detour::OtherPtxas { via, ptxas },
            None => Detour::StandIn { via },
        };
        Ok(Self { nvcc, target, detour: Some(detour), is_default: false })
    }

    /// To what nvcc builds for when it is told nothing.
    pub fn by_default(toolkits: &Toolkits) -> Result<Self> {
        let nvcc = toolkits.nvcc(None)?.ok_or_else(no_compiler)?;
        let cc = if nvcc.version.major < 13 { Capability::new(5, 2) } else { Capability::new(7, 5) };
        Ok(Self { is_default: true, ..Self::to(plain(cc), toolkits)? })
    }

    /// What nvcc itself is asked for.
    pub fn nvcc_target(&self) -> Target {
        match &self.detour {
            Some(Detour::OtherPtxas { via, .. } | Detour::StandIn { via }) => *via,
            None => self.target,
        }
    }

    pub fn gives_registers(&self) -> bool {
        !matches!(self.detour, Some(Detour::StandIn { .. }))
    }

    pub fn has_maxnreg(&self) -> bool {
        self.nvcc.version >= FIRST_WITH_MAXNREG
    }

    /// What an answer has to say of a detour.
    pub fn caveat(&self) -> Option<String> {
        let Self { nvcc, target, .. } = self;
        let gap = format!("the compiler, {nvcc}, does not build for {target}");
        Some(match self.detour.as_ref()? {
            Detour::OtherPtxas { ptxas, .. } => {
                format!("{gap}, so {ptxas} assembled its PTX; an nvcc that does may choose other registers")
            }
            Detour::StandIn { via } => {
                let remedy = match target.cc {
                    cc if cc < OLDEST_WITH_EXTRA => format!("{} gives them", option("regs")),
                    _ => format!("{HOW_TO_GET_IT} a ptxas that tells them"),
                };
                format!("{gap}, so the shared memory is that for {via}, and the registers are not known; {remedy}")
            }
        })
    }
}

pub(super) fn plain(cc: Capability) -> Target {
    Target { cc, ptx: false, variant: Variant::Plain }
}

fn no_compiler() -> Error {
    Error::input("source takes NVIDIA's compiler, and no nvcc was found").help(format!(
        "{HOW_TO_GET_IT} it; or leave the file out, and give {} and {} (the bytes of __shared__) instead",
        option("regs"),
        option("static_smem")
    ))
}
