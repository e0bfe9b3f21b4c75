//! What to change, ranked by the time that it would win.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Change, KINDS, Subject, WhatIf, launch_shape};
use crate::advice::{Edit, Fix};
use crate::data::profile::Profiler;
use crate::questions::trace::findings::Finding;
use crate::sorting::Sorting;
use crate::timeline::waits::WaitReason;
use crate::timeline::{Gain, Node, NodeId, Ns, Operator, Pause, Stretch, Trait};
use crate::words::{distinct, percent};

/// A change that cannot win this share of a step is not advice.
const WORTHWHILE: f64 = 0.01;
/// Of the places where the host pauses for one reason, the longest so many are tried.
const MOST_PLACES: usize = 3;

/// The kinds of change that [`Advice`] recommends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Lever {
    /// Launch the step as a CUDA graph.
    Graphs,
    /// Do not wait for the GPU within a step.
    HostWait,
    /// Take the host's other work out of the step.
    HostWork,
    /// Keep memory instead of allocating and freeing it.
    Allocation,
    /// Load kernels before they are needed.
    LazyLoading,
    /// Copy from and to pinned memory.
    Pinned,
    /// Copy while kernels run.
    CopyOverlap,
    /// Communicate while kernels run.
    Communication,
    /// Make a stream more urgent.
    Priority,
    /// Ask for more hardware queues.
    Connections,
    /// Fuse elementwise kernels.
    Fusion,
    /// Keep tensors in the layout that convolutions want.
    Layout,
    /// Pad sizes so that GEMMs get their aligned kernels.
    Alignment,
    /// Let GEMMs use the tensor cores.
    Precision,
    /// Mend what a [`Finding`] found.
    LaunchShape,
    /// Prefetch managed memory.
    Prefetch,
}

impl Lever {
    fn changes_only_the_host(self) -> bool {
        matches!(self, Self::Graphs | Self::HostWait | Self::HostWork | Self::Allocation | Self::LazyLoading)
    }

    /// Capturing a graph and compiling a model cost more than they win in one run.
    fn pays_only_when_repeated(self) -> bool {
        matches!(self, Self::Graphs | Self::Fusion)
    }
}

/// A change to the program, and what it would win.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Advice {
    /// Its kind.
    pub lever: Lever,
    /// What it would take off a step.
    pub gain: Gain,
    /// What the profile shows.
    pub message: String,
    /// What to do.
    pub fixes: Vec<Remedy>,
    /// The operator that has the most to gain.
    pub operator: Option<Operator>,
    /// The same change, to be asked about through [`Options::what_if`](crate::trace::Options::what_if).
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub what_if: Option<Change>,
    /// With [`Lever::LaunchShape`], an index into `findings`.
    pub finding: Option<usize>,
    /// What it is called in a list, and what the change is called in the first line.
    #[serde(skip)]
    pub(crate) names: [&'static str; 2],
    /// Whether it only speeds the host up and yet wins more than the GPU's idle time, by letting streams overlap.
    #[serde(skip)]
    pub(crate) needs_overlap: bool,
    /// Its longest case, on the clock of the recorded picture.
    #[serde(skip)]
    pub(crate) place_us: Option<[f64; 2]>,
}

/// A fix for a profiled program. [`Options::apply`](crate::trace::Options::apply) takes those of its edits that are
/// what-ifs.
pub type Remedy = Fix<Reach>;

/// The kernels that a [`Remedy`] changes.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Remedy"))]
#[non_exhaustive]
pub struct Reach {
    /// Indices into `kernels`: the launches that its edits of a kernel apply to.
    pub kernel_indices: Vec<usize>,
}

pub(in crate::questions::trace) fn remedy(description: String, code: Option<String>, edits: Vec<Edit>) -> Remedy {
    Fix { description, code, effect: Reach::default(), edits }
}

/// When a change is advised.
pub(super) struct Advisor {
    pub lever: Lever,
    /// What the advice is called in a list, and what the change is called in "... would win 3 ms".
    pub names: [&'static str; 2],
    /// The cases in which it may win something.
    pub suggest: fn(&Subject<'_>) -> Vec<Suggestion>,
}

/// Advice whose gain is still to be worked out.
pub(super) struct Suggestion {
    pub change: Change,
    pub message: String,
    pub fixes: Vec<Remedy>,
    pub operator: Option<Operator>,
    /// Its longest case. Without one, it is about the whole step.
    pub place: Option<Stretch>,
}

impl Suggestion {
    pub fn at(self, place: Stretch) -> Self {
        Self { place: Some(place), ..self }
    }
}

/// The largest gain first. `answers` are the what-ifs that were asked for, so that none is worked out twice.
pub(in crate::questions::trace) fn advise(
    subject: &Subject<'_>,
    findings: &[Finding],
    answers: &[WhatIf],
) -> Vec<Advice> {
    let gain_of = |change: &Change| match answers.iter().find(|answer| answer.change == *change) {
        Some(answer) => Some(answer.gain),
        None => Some(subject.predict(&change.edit(subject).ok()?, false).ok()?.gain()),
    };
    let mut advice = Vec::new();
    let has_streams = distinct(subject.timeline.nodes.iter().map(|node| node.operation.stream)).len() > 1;
    // Whoever picks a window may have picked one step.
    let repeats = !subject.timeline.steps.is_empty() || subject.options.window.is_some();
    let advisors = KINDS.iter().flat_map(|kind| &kind.advisor);
    for &Advisor { lever, names, suggest } in advisors.filter(|it| repeats || !it.lever.pays_only_when_repeated()) {
        for Suggestion { change, message, fixes, operator, place } in suggest(subject) {
            let Some(gain) = gain_of(&change) else { continue };
            let (what_if, place_us) = (Some(change), subject.in_picture(place));
            let beyond_idle_us = gain.high_us - subject.replayed.step.idle_us;
            let needs_overlap = has_streams && lever.changes_only_the_host() && subject.is_worthwhile(beyond_idle_us);
            advice.push(Advice {
                lever,
                gain,
                message,
                fixes,
                operator,
                what_if,
                finding: None,
                names,
                needs_overlap,
                place_us,
            });
        }
    }
    advice.extend(launch_shape::advise(subject, findings));
    advice.retain(|advice| subject.is_worthwhile(advice.gain.high_us));
    advice.order_by(|a, b| b.gain.middle().total_cmp(&a.gain.middle()));
    advice
}

/// The host's pauses of one kind at one place in the program.
pub(super) struct Place<'a> {
    pub name: String,
    pub longest: Pause<'a>,
    /// How often, and for how long, the host pauses there in one step.
    pub times: Option<u64>,
    pub us: f64,
}

impl<'a> Subject<'a> {
    pub(super) fn is_worthwhile(&self, us: f64) -> bool {
        us > 0.0 && us >= self.replayed.step.wall_us * WORTHWHILE
    }

    /// A stretch of the recording, or else the first step, on the clock of the recorded picture.
    pub(super) fn in_picture(&self, place: Option<Stretch>) -> Option<[f64; 2]> {
        let first_step = *self.trials.replayed[0].steps.first()?;
        let Stretch { start, end } = place.unwrap_or(first_step);
        Some([start, end].map(|time| (time - first_step.start).us()))
    }

    pub(super) fn share_of_step(&self, us: f64) -> String {
        percent((us / self.replayed.step.wall_us).min(1.0))
    }

    /// The fix gets the code for the framework that was profiled. Empty code is left out.
    pub(super) fn suggest(&self, change: Change, message: String, how: &str, [pytorch, cuda]: [&str; 2]) -> Suggestion {
        let run = self.timeline.run;
        let code = match run.profile.profiler {
            Profiler::Jax => "",
            Profiler::Pytorch => pytorch,
            _ if run.groups.iter().any(|group| group.class.has(Trait::FromPytorch)) => pytorch,
            _ => cuda,
        };
        let fix = remedy(how.into(), (!code.is_empty()).then(|| code.into()), vec![change.clone().into()]);
        Suggestion { change, message, fixes: vec![fix], operator: None, place: None }
    }

    /// Adds the share of the step that the chosen kernels take to a suggestion whose message says what they are.
    pub(super) fn about_kernels(&self, is_chosen: impl Fn(&Node<'_>) -> bool, about: Suggestion) -> Vec<Suggestion> {
        let chosen = || self.timeline.own_nodes().filter(|node| is_chosen(node));
        let us = self.trials.per_step(chosen().map(|node| node.ran.length()).sum::<Ns>().us());
        let longest = chosen().max_by_key(|node| node.ran.length()).filter(|_| self.is_worthwhile(us));
        Vec::from_iter(longest.map(|longest| Suggestion {
            message: format!("{} take {} of the time", about.message, self.share_of_step(us)),
            operator: self.timeline.run.operator(longest.operation.operator).map(Operator::of),
            ..about.at(longest.ran)
        }))
    }

    /// The places where the host pauses longest. `place_of` names the place of each pause that counts.
    pub(super) fn places(&self, place_of: fn(&Pause<'_>) -> Option<String>) -> Vec<Place<'a>> {
        let mut by_name: BTreeMap<String, Vec<Pause<'a>>> = BTreeMap::new();
        let in_steps = self.timeline.pauses.iter().filter(|pause| self.timeline.is_in_step(pause.lasted.start));
        for (name, &pause) in in_steps.filter_map(|pause| Some((place_of(pause)?, pause))) {
            by_name.entry(name).or_default().push(pause);
        }
        let place = |(name, pauses): (String, Vec<Pause<'a>>)| {
            let longest = *pauses.iter().max_by_key(|pause| pause.lasted.length())?;
            let us = self.trials.per_step(pauses.iter().map(|pause| pause.lasted.length()).sum::<Ns>().us());
            let times = self.trials.count_per_step(pauses.len());
            self.is_worthwhile(us).then_some(Place { name, longest, times, us })
        };
        let mut places: Vec<Place<'a>> = by_name.into_iter().filter_map(place).collect();
        places.order_by(|a, b| b.us.total_cmp(&a.us));
        places.truncate(MOST_PLACES);
        places
    }

    /// The nodes that waited behind work that they do not depend on, mostly for this reason.
    pub(super) fn held_up_by(&self, reason: WaitReason) -> impl Iterator<Item = (NodeId, &'a Node<'a>)> {
        let behind = self.timeline.nodes.iter_enumerated().filter(|(_, node)| node.behind.is_some());
        behind.filter(move |(_, node)| {
            self.replayed.longest_waits.get(&node.id).is_some_and(|blame| blame.reason == reason)
        })
    }
}
