//! What device code was compiled for.

use std::fmt;
use std::str::FromStr;

use super::Capability;
use crate::error::{Error, Result};

/// A compile target: machine code such as `sm_90a`, or PTX such as `compute_80`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Target {
    pub(crate) cc: Capability,
    pub(crate) ptx: bool,
    pub(crate) variant: Variant,
}

/// The suffix of a target, which narrows the GPUs that can run it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Variant {
    Plain,
    /// `f`: one family, from this minor version on.
    Family,
    /// `a`: exactly this capability.
    Specific,
}

impl Variant {
    pub fn suffix(self) -> &'static str {
        match self {
            Self::Plain => "",
            Self::Family => "f",
            Self::Specific => "a",
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = self.variant.suffix();
        write!(out, "{}_{}{}{suffix}", if self.ptx { "compute" } else { "sm" }, self.cc.major, self.cc.minor)
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lower = text.trim().to_ascii_lowercase();
        let (bare, variant) = match (lower.strip_suffix('a'), lower.strip_suffix('f')) {
            (Some(bare), _) => (bare, Variant::Specific),
            (_, Some(bare)) => (bare, Variant::Family),
            _ => (lower.as_str(), Variant::Plain),
        };
        let malformed = |error: Error| match error.spellings() {
            [] => Error::input(format!("`{text}` is not a target, like sm_86, sm_90a or compute_80")),
            _ => error,
        };
        Ok(Self { cc: bare.parse().map_err(malformed)?, ptx: bare.starts_with("compute"), variant })
    }
}

super::serde_as_text!(Target);
