//! One step of each of two profiles, as two graphs that start together on one GPU.

use super::{Change, Kind, Subject, WhatIf, graphs, plain};
use crate::error::{Error, Result};
use crate::questions::trace::analysis::Replayed;
use crate::questions::trace::picture::Picture;
use crate::timeline::{Comparison, Draft, Gain, Groups, Stretch, Timeline};
use crate::words::{duration, number};

pub(super) const KIND: Kind =
    Kind { form: "beside=PROFILE", parse: |path| plain("", graphs::whole).filter(|_| !path.is_empty()), advisor: None };

/// A profile that marks no steps is one step, and a step with more operations cannot be launched as a graph.
const MOST_OPERATIONS: usize = 100_000;

pub(in crate::questions::trace) fn predict_beside(
    change: &Change,
    own: &Subject<'_>,
    (other, other_groups): &(Replayed, Groups),
) -> Result<WhatIf> {
    let [gpu, other_gpu] = [&own.replayed.device, &other.device];
    if (gpu.cc(), gpu.sms) != (other_gpu.cc(), other_gpu.sms) {
        let [own, other] = [gpu, other_gpu].map(|gpu| gpu.short_name());
        return Err(Error::input(format!(
            "this profile ran on {own} and that one on {other}: both must be of one GPU"
        )));
    }
    let other_steps = other.timeline(other.run(other_groups, None));
    let as_graph_us = |subject: &Subject<'_>| subject.trials.replay(&graphs::whole(subject).scenario).steps[0].step_us;
    let alone_us = [as_graph_us(own), as_graph_us(&Subject::new(&other_steps, other, own.options))];
    let timelines = [middle_step(own.replayed, own.timeline)?, middle_step(other, &other_steps)?];
    let sides =
        [Subject::new(&timelines[0], own.replayed, own.options), Subject::new(&timelines[1], other, own.options)];
    let scenarios = [change.edit(&sides[0])?.scenario, change.edit(&sides[1])?.scenario];
    let draft =
        |side: usize| Ok::<Draft<'_>, Error>(sides[side].model()?.draft(&scenarios[side]).into_graph(side as u64));
    let drafts = [draft(0)?, draft(1)?];

    let together = drafts[0].with(&drafts[1]).simulate()?;
    let in_turn_us = length_us(&drafts[0].simulate()?.raw) + length_us(&drafts[1].simulate()?.raw);
    let before_us = alone_us[0] + alone_us[1];
    // The simulator's own error about each step alone cancels.
    let step_us = before_us * length_us(&together.raw) / in_turn_us.max(f64::MIN_POSITIVE);

    let ran = <[&[Stretch]; 2]>::from(together.raw.split_at(timelines[0].nodes.len()));
    let pictures = [(0, "beside: this"), (1, "beside: the other")].map(|(side, title)| {
        let shift = drafts[side].origin - drafts[0].origin;
        let ran = ran[side].iter().map(|ran| Stretch { start: ran.start + shift, end: ran.end + shift }).collect();
        Picture::of(title.into(), &sides[side], &timelines[side].replay(&scenarios[side], Some(&ran)))
    });
    let [first, second] = alone_us.map(duration);
    Ok(WhatIf {
        change: change.clone(),
        step_us,
        before_us,
        unprofiled: Comparison { before_us, step_us },
        gain: Gain::between(before_us - step_us, before_us - step_us),
        notes: vec![format!(
            "Both steps are simulated as CUDA graphs, with no profiler. Run alone, the steps take {first} and {second}."
        )],
        pictures: pictures.into(),
    })
}

fn middle_step<'a>(replayed: &Replayed, all_steps: &Timeline<'a>) -> Result<Timeline<'a>> {
    let middle = replayed.steps.get(replayed.steps.len() / 2).map(std::slice::from_ref).unwrap_or_default();
    Some(Timeline::of_steps(all_steps.run, middle, MOST_OPERATIONS)).filter(|step| !step.is_sample).ok_or_else(|| {
        let most = number(MOST_OPERATIONS);
        Error::input(format!("a profile that marks no steps counts as one, of {most} kernels and copies at most"))
            .help("mark the steps, or record fewer")
    })
}

fn length_us(ran: &[Stretch]) -> f64 {
    let (start, end) = (ran.iter().map(|ran| ran.start).min(), ran.iter().map(|ran| ran.end).max());
    start.zip(end).map_or(0.0, |(start, end)| (end - start).us())
}
