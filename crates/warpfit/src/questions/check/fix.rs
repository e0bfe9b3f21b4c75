//! A change that has been tried on the model.

use serde::Serialize;

use crate::advice::{self, Cap, Need, Proposal, Subject};
use crate::hardware::Target;
use crate::model::{FaultCode, Rule};
use crate::wording::{faults, fixes, paste};

/// A change to a kernel or its launch, which [`Check::after`](crate::Check::after) applies.
pub type Fix = advice::Fix<LaunchEffect>;

/// What a change does to one launch.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[cfg_attr(test, schemars(rename = "Fix"))]
#[non_exhaustive]
pub struct LaunchEffect {
    /// Whether the kernel launches after this change alone.
    pub launches: Option<bool>,
    /// Blocks per SM after the change.
    pub blocks_per_sm: Option<u32>,
    /// Occupancy after the change.
    pub occupancy: Option<f64>,
    /// What it asks of the kernel.
    pub needs: Vec<Need>,
    /// The other targets of the file that its code changes too.
    pub other_targets: Vec<Target>,
    /// What else to know before making it, a sentence each.
    pub notes: Vec<String>,
    /// The codes of the faults that it leaves or uncovers.
    pub remaining: Vec<FaultCode>,
    /// For the fix of all faults: the arguments of the `warpfit check` that launches, less the GPU and the file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flags: Option<Vec<String>>,
    /// Bytes that the kernel's spills store under this cap, where it was compiled to find out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spill_stores: Option<u32>,
    /// Bytes that they load.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spill_loads: Option<u32>,
    /// The attribute in `code`.
    #[serde(skip)]
    pub(crate) cap: Option<Cap>,
    /// The blocks of the grid after the change, and the GPU's SMs.
    #[serde(skip)]
    pub(crate) grid_and_sms: Option<(u64, u32)>,
    /// The first of `remaining` in a few words.
    #[serde(skip)]
    pub(crate) next_fault: Option<String>,
}

impl Proposal<'_> {
    pub(crate) fn tried(&self, subject: &Subject<'_>) -> Fix {
        let after = &self.after;
        let remaining = after.broken_rules();
        let figures_are_known = !after.kernel.from_file || after.kernel.regs.is_some();
        let occupancy = Some(after.occupancy()).filter(|_| figures_are_known);
        let reaches_others = self.binds_registers() && paste::guard(self, subject).is_none();
        let effect = LaunchEffect {
            launches: after.launches(),
            blocks_per_sm: occupancy.map(|fit| fit.blocks_per_sm()),
            occupancy: occupancy.map(|fit| fit.fraction()),
            needs: self.needs(),
            other_targets: subject.other_targets(&self.before).filter(|_| reaches_others).unwrap_or_default(),
            notes: fixes::notes(self, subject),
            next_fault: remaining.first().map(|&rule| faults::summary(after, rule)),
            remaining: remaining.into_iter().map(Rule::code).collect(),
            cap: self.cap(),
            grid_and_sms: after.launch.grid.map(|grid| grid.volume()).zip(after.device.sms),
            ..LaunchEffect::default()
        };
        Fix {
            description: fixes::description(self),
            code: paste::code(self, subject),
            effect,
            edits: self.edits.clone(),
        }
    }
}
