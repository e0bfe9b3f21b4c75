//! What an answer has to say about its own footing: what was assumed, and how it stands to the profiler's figures.

use super::gpus::prints_as;
use super::scale::{Scale, SharesOf};
use crate::advice::ProfileAssumption;
use crate::data::profile::Profiler;
use crate::timeline::{Group, Groups};
use crate::wording::profile::counted;
use crate::words::{code, percent};

pub(super) fn launches<'a>(groups: impl IntoIterator<Item = &'a Group>) -> String {
    counted(groups.into_iter().map(|group| group.launches).sum())
}

pub(super) fn assumptions(groups: &Groups, scale: Scale) -> Vec<ProfileAssumption> {
    use ProfileAssumption::*;
    let any = |test: &dyn Fn(&Group) -> bool| groups.iter().any(test);
    let from = |profiler| any(&|group| group.profiler == profiler);
    let has_hint = |group: &Group| group.recorded.is_some_and(|recorded| recorded.launch.carveout.is_some());
    let lacking = groups.iter().filter(|group| !has_figures(group)).map(|group| group.launches).sum();
    let assumptions = [
        (from(Profiler::Pytorch), PytorchLacks),
        (from(Profiler::NsightSystems), NsightSystemsLacks),
        (from(Profiler::Jax), JaxLacks),
        (from(Profiler::NsightCompute), OneKernelAtATime),
        (
            any(&|group| group.time.is_none()),
            if scale.whole == SharesOf::KernelTime { SomeUntimed } else { AllUntimed },
        ),
        (any(&|group| group.profiler != Profiler::Warpfit && has_hint(group)), HintFromConfiguration),
        (any(&|group| group.device.sms.is_none()), NoSmCount),
        (any(&|group| group.facts.on_gpu.is_some()), SameCodeElsewhere),
        (lacking > 0, FiguresMissing { launches: lacking }),
    ];
    assumptions.into_iter().filter_map(|(holds, assumption)| holds.then_some(assumption)).collect()
}

fn has_figures(group: &Group) -> bool {
    group.facts.block.is_some() && group.facts.regs.is_some() && group.facts.smem.is_some()
}

/// A launch that ran, and that the model would refuse, shows that a figure or the GPU is wrong.
pub(super) fn impossible(groups: &Groups) -> Option<String> {
    let refused: Vec<&Group> = groups.iter().filter(|group| group.recorded.is_none() && has_figures(group)).collect();
    let first = refused.first()?;
    Some(format!(
        "the recorded figures of {} are impossible on {}, so no occupancy is shown for them; the first is {}",
        launches(refused.iter().copied()),
        first.device.short_name(),
        code(&first.facts.short_name)
    ))
}

pub(super) fn comparisons(groups: &Groups, scale: Scale) -> Vec<String> {
    let mut notes = Vec::new();
    let is_zeroed = |group: &&Group| {
        let opted_in = group.facts.smem > Some(group.device.arch.smem_per_block_default);
        group.profiler == Profiler::Pytorch && group.facts.profiler_occupancy == Some(0.0) && opted_in
    };
    if groups.iter().any(|group| is_zeroed(&group)) {
        notes.push(format!(
            "PyTorch's profiler reports 0% occupancy for kernels that use more than 48 KiB of shared memory. Such \
             kernels take {} of the kernel time here, and warpfit shows their correct occupancy.",
            percent(scale.total_share(groups.iter().filter(is_zeroed)))
        ));
    }
    let compared = groups.iter().filter(|group| group.profiler == Profiler::NsightCompute);
    let (same, other): (Vec<_>, Vec<_>) =
        compared.filter_map(|group| Some((group, agrees(group)?))).partition(|(_, agrees)| *agrees);
    if !same.is_empty() {
        let all = if other.is_empty() { "all " } else { "" };
        let same = launches(same.iter().map(|(group, _)| *group));
        notes.push(format!("warpfit's occupancy and wave counts match Nsight Compute's for {all}{same}."));
    }
    if let Some((first, _)) = other.first() {
        let name = code(&first.facts.short_name);
        let launches = launches(other.iter().map(|(group, _)| *group));
        notes.push(format!(
            "warpfit's occupancy or wave counts differ from Nsight Compute's for {launches}, such as {name}: {}.",
            difference(first)
        ));
    }
    let stranding: Vec<&Group> = groups.iter().filter(|group| group.facts.cluster_waves > group.facts.waves).collect();
    if !stranding.is_empty() {
        notes.push(format!(
            "In {}, thread block clusters cannot use every SM, so the real number of waves is higher than the usual \
             formula gives. The JSON has the real number as `cluster_waves`.",
            launches(stranding)
        ));
    }
    notes
}

/// Whether the figures that both sides have are the same.
fn agrees(group: &Group) -> Option<bool> {
    let facts = &group.facts;
    let pairs = [(facts.occupancy, facts.profiler_occupancy, 100.0), (facts.waves, facts.profiler_waves, 1.0)];
    let same = pairs
        .into_iter()
        .filter_map(|(ours, theirs, scale)| Some(prints_as(ours? * scale, (theirs? * scale * 100.0).round() as u64)));
    same.reduce(|first, second| first && second)
}

fn difference(group: &Group) -> &'static str {
    let facts = &group.facts;
    let same_occupancy =
        facts.occupancy.zip(facts.profiler_occupancy).is_none_or(|(ours, its)| (ours - its).abs() < 1e-4);
    if facts.cluster.is_some() && facts.blocks_per_sm == Some(group.device.arch.cluster_blocks_per_sm) {
        "an SM holds fewer blocks of a launch with clusters, which Nsight Compute leaves out"
    } else if same_occupancy {
        "Nsight Compute counted another number of SMs"
    } else {
        "the profile does not show why, but it may have rounded a shared memory size"
    }
}
