//! Completes a launch from those that are written in the source.

use super::sites::{Site, Sites};
use crate::data::code::CompiledKernel;
use crate::front_end::option;
use crate::hardware::Device;
use crate::model::{FaultCode, Launch, Unknown};
use crate::questions::check::Check;
use crate::wording::source::{BRIEF_LAUNCH_NOTE, launch_note, refused_limit_note, where_to_paste};
use crate::words::{distinct, list};

/// A launch, with where its figures came from.
#[derive(Clone)]
pub(super) struct Stated {
    pub launch: Launch,
    pub notes: Vec<String>,
    site: Option<Site>,
    /// The launch with 1 along each axis that is no constant, where that tells more than `launch` does.
    least: Option<Launch>,
}

impl Sites {
    /// One for each way in which the source launches `kernel`, and at least one. What is `given` comes first.
    pub fn completing(&self, given: &Launch, kernel: &CompiledKernel) -> Vec<Stated> {
        let sites = self.of_kernel(kernel);
        if sites.is_empty() {
            let has_block = given.block.or(kernel.resources.required_block).is_some();
            let note = (!has_block).then(|| "A kernel that the source does not launch has no known block.".to_owned());
            return vec![Stated { notes: Vec::from_iter(note), ..Stated::as_given(given) }];
        }
        let is_given = |site: &&Site| site.figures.block.exact() == given.block;
        let has_given_block = given.block.is_some() && sites.iter().any(|site| is_given(&site));
        let mut all: Vec<Stated> = Vec::new();
        for site in sites.iter().filter(|site| !has_given_block || is_given(site)) {
            let stated = Stated::at(site, given);
            match all.iter_mut().find(|known| known.is_judged_like(&stated)) {
                Some(known) => known.notes = distinct(known.notes.drain(..).chain(stated.notes)),
                None => all.push(stated),
            }
        }
        all
    }

    /// A sweep is of one launch. Launches that differ only in their grids count as one, whose grid is not known.
    pub fn for_sweep(&self, given: &Launch, kernel: &CompiledKernel) -> Stated {
        let mut all = self.completing(given, kernel);
        if all.iter().any(|stated| stated.launch.grid != all[0].launch.grid || stated.launch.block.is_none()) {
            all.iter_mut().for_each(|stated| stated.launch.grid = given.grid);
        }
        if all.iter().all(|stated| stated.launch == all[0].launch) {
            return all.swap_remove(0);
        }
        let places = list(distinct(self.of_kernel(kernel).iter().map(|site| &site.place)), "and");
        let note = format!("The launches at {places} differ, so none is used. Pick one with {}.", option("block"));
        Stated { notes: vec![note], ..Stated::as_given(given) }
    }
}

impl Stated {
    pub fn as_given(given: &Launch) -> Self {
        Self { launch: *given, notes: Vec::new(), site: None, least: None }
    }

    fn at(site: &Site, given: &Launch) -> Self {
        let figures = &site.figures;
        // A grid that was made for another block would mislead.
        let own_grid = Some(figures.grid).filter(|_| given.block.is_none() || given.block == figures.block.exact());
        let dynamic_smem = given.dynamic_smem.or(figures.dynamic_smem);
        let is_enough = |limit: Option<u32>| limit.is_none_or(|limit| limit >= dynamic_smem.unwrap_or(0));
        let launch = Launch {
            block: given.block.or(figures.block.exact()),
            grid: given.grid.or(own_grid.and_then(|grid| grid.exact())),
            dynamic_smem,
            opt_in: given.opt_in || site.smem_limit.is_some_and(is_enough),
            smem_limit: site.smem_limit.flatten().filter(|_| !given.opt_in),
            carveout: given.carveout.or(site.carveout),
            cluster: given.cluster.or(figures.cluster),
            non_portable_cluster: given.non_portable_cluster || site.non_portable_cluster,
            cooperative: given.cooperative || figures.cooperative,
            ..*given
        };
        let telling =
            |extents: crate::data::launch_site::Extents| Some(extents.least()).filter(|dims| dims.volume() != 1);
        let least = Launch {
            block: launch.block.or(telling(figures.block)),
            grid: launch.grid.or(own_grid.and_then(telling)),
            ..launch
        };
        let notes = Vec::from_iter(launch_note(&site.place, figures, given));
        Self { launch, notes, site: Some(site.clone()), least: (least != launch).then_some(least) }
    }

    fn is_judged_like(&self, other: &Self) -> bool {
        let is_open = |stated: &Self| stated.site.as_ref().map(|site| site.figures.has_open_attributes);
        (self.launch, self.least, is_open(self)) == (other.launch, other.least, is_open(other))
    }

    /// The answers of `check` for this launch of `kernel`, each saying what it rests on.
    pub fn judge(
        &self,
        gpu: &Device,
        kernel: &CompiledKernel,
        is_one_of_many: bool,
        check: impl Fn(&Launch) -> Vec<Check>,
    ) -> Vec<Check> {
        let room = gpu.arch.smem_per_block_most().saturating_sub(kernel.resources.static_smem.unwrap_or(0));
        let refused_limit = self.launch.smem_limit.filter(|&limit| limit > room);
        let on_gpu = |launch: &Launch| check(&Launch { opt_in: launch.opt_in && refused_limit.is_none(), ..*launch });
        let stopped = self.least.as_ref().map(&on_gpu).filter(|checks| checks.iter().any(is_stopped_by_an_axis));
        let mut checks = stopped.unwrap_or_else(|| on_gpu(&self.launch));
        for check in &mut checks {
            match &self.site {
                Some(_) if is_one_of_many => check.assumed.note_first([BRIEF_LAUNCH_NOTE.to_owned()]),
                _ => check.assumed.note_first(self.notes.iter().cloned()),
            }
            let Some(site) = &self.site else { continue };
            check.launched_at = Some(site.place.to_string());
            if check.faster_launch().is_some() {
                check.suggestions[0].notes.push(where_to_paste(&site.place));
            }
            check.assumed.note(refused_limit.map(|limit| refused_limit_note(limit, room)));
            let conditions = [
                (self.launch.dynamic_smem.is_none(), Unknown::DynamicSmem),
                (site.figures.has_open_attributes, Unknown::LaunchAttributes),
                (refused_limit.is_some(), Unknown::RefusedOptIn),
            ];
            conditions.into_iter().filter(|&(holds, _)| holds).for_each(|(_, unknown)| check.add_condition(unknown));
        }
        checks
    }
}

/// Whether it breaks a rule that no larger grid or block can keep.
fn is_stopped_by_an_axis(check: &Check) -> bool {
    use FaultCode::*;
    let holds_for_larger = |code| {
        matches!(
            code,
            EmptyBlock
                | EmptyGrid
                | BlockTooLarge
                | BlockAxisTooLarge
                | GridTooLarge
                | ExceedsLaunchBounds
                | TooManyRegisters
                | CooperativeGridTooLarge
        )
    };
    check.faults.iter().any(|fault| holds_for_larger(fault.code))
}
