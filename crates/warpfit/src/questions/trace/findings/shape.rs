//! The tests of one launch shape, each with its fix.

use super::{Code, is_tiled};
use crate::advice::{self, Proposal, Remedy};
use crate::model::{Case, Costs, Gain, Hints, Recommendation, Term};
use crate::questions::check::{Fix, LaunchEffect, more_shared_memory, next_step};
use crate::timeline::{Group, Trait};
use crate::wording::launches;
use crate::words::{count, list, number, percent};

/// A grid that leaves more than this share of the SMs without a block is too small.
const IDLE_SMS: f64 = 0.2;
/// The same for a tiled kernel, whose library weighed idle SMs against larger tiles.
const IDLE_SMS_WHEN_TILED: f64 = 0.5;
/// A grid that reaches every SM is too small below this share of a wave.
const THIN_WAVE: f64 = 0.25;
/// A last wave is nearly empty up to this share.
const EMPTY_WAVE: f64 = 0.25;
/// With more waves than this, the last is too small a part of the time.
const FEW_WAVES: u64 = 5;
/// A cut in registers or shared memory is small up to this share.
const SMALL_CUT: f64 = 0.15;
/// The share of its time that a kernel is taken to keep at best where its SMs get more warps to switch between.
const WITH_MORE_WARPS: f64 = 0.5;

type Found = Option<(String, Fix)>;

pub(super) struct Subject<'a> {
    group: &'a Group,
    case: Case<'a>,
    grid: u64,
    wave: u64,
    sms: u64,
    tiled: bool,
}

impl<'a> Subject<'a> {
    /// NCCL keeps its grids small on purpose, to leave the GPU to the computation.
    pub fn of(group: &'a Group) -> Option<Self> {
        let (case, sms) = (group.case()?, group.device.sms?.into());
        let subject = Self { group, case, grid: group.blocks()?, wave: group.wave?, sms, tiled: is_tiled(group) };
        (!group.class.has(Trait::Communicates)).then_some(subject)
    }

    /// The SMs that neither it nor a kernel beside it used, on average.
    fn idle_sms(&self) -> u64 {
        let own = self.sms.saturating_sub(self.grid);
        self.group.unused_share().map_or(own, |share| own.min((share * self.sms as f64).round() as u64))
    }

    /// Whether most SMs would stay idle even with blocks of one warp.
    pub fn has_too_few_warps(&self) -> bool {
        2 * self.grid * u64::from(self.case.footprint().warps) < self.sms
    }

    /// The share of its time that it would keep at best.
    pub fn kept(&self, code: Code, fix: &Fix) -> f64 {
        let waves = self.grid as f64 / self.wave as f64;
        match code {
            Code::SmallGrid if self.grid < self.sms => 1.0 - self.idle_sms() as f64 / self.sms as f64,
            Code::TailWave => waves / waves.ceil(),
            Code::NearStep | Code::LowCarveout => {
                f64::from(self.case.blocks()) / f64::from(fix.blocks_per_sm.unwrap_or(1).max(1))
            }
            Code::SmallGrid | Code::TinyBlocks | Code::BlockShape => WITH_MORE_WARPS,
        }
    }

    /// Whoever calls a library decides only how much work its kernel gets.
    pub fn callers_fix(&self, code: Code) -> Option<Fix> {
        let description = match code {
            Code::SmallGrid => {
                let target = if self.grid < self.sms { self.sms } else { self.wave };
                let times = number(target.div_ceil(self.grid));
                format!(
                    "give the kernel a larger batch ({times} times the size may fill the GPU), or run other work at \
                     the same time"
                )
            }
            Code::TailWave => {
                let whole = self.grid / self.wave * self.wave;
                let less = percent(1.0 - whole as f64 / self.grid as f64);
                let more = percent((whole + self.wave) as f64 / self.grid as f64 - 1.0);
                format!(
                    "change the batch size: a batch that is {less} smaller saves a wave of blocks, and a batch that \
                     is {more} larger needs no extra wave"
                )
            }
            Code::TinyBlocks | Code::BlockShape | Code::NearStep | Code::LowCarveout => return None,
        };
        Some(self.in_words(description))
    }

    /// The launch that `check` recommends, as far as the measured time bears it out, and the share of the time that
    /// it would keep.
    pub fn faster_launch(&self) -> Option<(Code, String, Fix, f64)> {
        if self.tiled || self.group.is_from_library() || !self.case.broken_rules().is_empty() {
            return None;
        }
        let measured_ns = self.group.time.map(|total| total.0 as f64 / self.group.launches.max(1) as f64);
        let Recommendation::Change { to, gain } = self.case.recommendation(Hints { measured_ns, ..Hints::default() })
        else {
            return None;
        };
        let code = match gain {
            // Kernels beside it may have used the SMs that it left.
            Gain::Saves(Term::IdleSms) if self.grid < self.sms => self.small_grid().map(|_| Code::SmallGrid)?,
            Gain::Saves(Term::LastWave) => Code::TailWave,
            _ if to.threads() > self.case.threads() => Code::TinyBlocks,
            _ => Code::BlockShape,
        };
        let proposal = self.case.propose_launch(Remedy::FasterLaunch(gain), &to);
        let step = &proposal.moves[0];
        let fix = Fix { description: launches::other_block(step), ..self.tried(&proposal) };
        let modelled = 1.0 / Costs::of(&self.case, measured_ns).speedup(&to, None);
        let kept = if code == Code::SmallGrid { modelled.min(self.kept(code, &fix)) } else { modelled };
        let idle_sms = self.small_grid().filter(|_| code == Code::SmallGrid).map(|(message, _)| message);
        Some((code, idle_sms.unwrap_or_else(|| launches::gain(step, gain)), fix, kept))
    }

    pub fn small_grid(&self) -> Found {
        let idle = self.idle_sms();
        let has_company = idle < self.sms.saturating_sub(self.grid);
        let blocks = count(self.grid, "block");
        let leave = if self.grid == 1 { "leaves" } else { "leave" };
        let message = if idle as f64 > self.sms as f64 * if self.tiled { IDLE_SMS_WHEN_TILED } else { IDLE_SMS } {
            let leave = if has_company { "and the kernels that run at the same time leave" } else { leave };
            format!("the grid's {blocks} {leave} {} of {} SMs idle", number(idle), number(self.sms))
        } else if !self.tiled && !has_company && (self.grid as f64) < self.wave as f64 * THIN_WAVE {
            format!("the grid's {blocks} fill only {} of the GPU", percent(self.grid as f64 / self.wave as f64))
        } else {
            return None;
        };
        let how = if self.tiled { "use smaller tiles or split K" } else { "split the work into more blocks" };
        let (blocks, effect) = if idle > 0 { (self.sms, "reach every SM") } else { (self.wave, "fill the GPU") };
        let description =
            format!("{how} ({} would {effect}), or run other work at the same time", count(blocks, "block"));
        Some((message, self.in_words(description)))
    }

    pub fn tail_wave(&self) -> Found {
        let (whole, rest) = (self.grid / self.wave, self.grid % self.wave);
        if !(1..FEW_WAVES).contains(&whole) || rest == 0 || rest as f64 > self.wave as f64 * EMPTY_WAVE {
            return None;
        }
        let message = format!(
            "the grid runs as {} of {}, and then a last wave of only {}",
            count(whole, "full wave"),
            count(self.wave, "block"),
            number(rest)
        );
        // Fewer blocks that loop over the same work would only move the last wave into the loop.
        let how = if self.tiled { "tiles or problem sizes" } else { "problem sizes" };
        let description = format!(
            "choose {how} that give at most {}, which is {}",
            count(whole * self.wave, "block"),
            count(whole, "wave")
        );
        Some((message, self.in_words(description)))
    }

    pub fn near_step(&self) -> Found {
        if self.tiled || self.grid <= self.wave {
            return None;
        }
        let proposal = next_step(&self.case).filter(|next| self.saves_a_wave(&next.after))?;
        let amounts = |case: &Case<'_>| [case.kernel.regs.unwrap_or(0), case.smem()];
        let mut cuts = Vec::new();
        for ((now, then), unit) in
            amounts(&self.case).into_iter().zip(amounts(&proposal.after)).zip(["register", "byte"])
        {
            let cut = now.saturating_sub(then);
            if f64::from(cut) > f64::from(now) * SMALL_CUT {
                return None;
            }
            cuts.extend((cut > 0).then(|| count(cut, unit) + if unit == "byte" { " of shared memory" } else { "" }));
        }
        let (before, after) = (self.case.blocks(), proposal.after.blocks());
        Some((
            format!("saving {} would fit {after} blocks per SM instead of {before}", list(cuts, "and")),
            self.tried(&proposal),
        ))
    }

    pub fn low_carveout(&self) -> Found {
        self.case.launch.carveout?;
        let proposal = more_shared_memory(&self.case)?;
        let message = format!(
            "each SM was set to {} of shared memory, which holds only {}",
            crate::words::size(self.group.facts.smem_config?),
            count(self.case.blocks(), "block")
        );
        self.saves_a_wave(&proposal.after).then(|| (message, self.tried(&proposal)))
    }

    /// More blocks on an SM are of use only to a grid that has more to give.
    fn saves_a_wave(&self, after: &Case<'_>) -> bool {
        let wave = after.resident_blocks().map_or(0, |blocks| u64::from(blocks.least));
        wave > 0 && self.grid.div_ceil(wave) < self.grid.div_ceil(self.wave)
    }

    fn tried(&self, proposal: &Proposal<'_>) -> Fix {
        proposal.tried(&advice::Subject::named(self.group.identifier()))
    }

    /// How the work divides is the kernel's own business, so such a fix has no edit and no line to paste.
    fn in_words(&self, description: String) -> Fix {
        let (blocks_per_sm, occupancy) = (self.group.facts.blocks_per_sm, self.group.facts.occupancy);
        let effect = LaunchEffect { launches: Some(true), blocks_per_sm, occupancy, ..LaunchEffect::default() };
        Fix { description, effect, ..Fix::default() }
    }
}
