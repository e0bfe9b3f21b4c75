//! What a finding about a kernel's launch shape names is mended. `findings` has when that applies, and its words.

use super::{Advice, Lever, Reach, Remedy, Subject};
use crate::questions::trace::findings::Finding;
use crate::sorting::Sorting;
use crate::timeline::{Gain, Groups, Node};
use crate::words::code;

/// The findings with the most time to save are replayed. For the others that time is the bound.
const MOST_REPLAYED: usize = 16;

/// Gives each finding its gain, drops those that win nothing, and ranks the rest. Without a clock there is no
/// `subject`, and kernels are taken to run one after another. `steps` counts the steps of all profiles.
pub(in crate::questions::trace) fn weigh_findings(
    findings: &mut Vec<Finding>,
    groups: &Groups,
    subject: Option<&Subject<'_>>,
    steps: usize,
) {
    let high = |finding: &Finding| finding.gain.map_or(0.0, |gain| gain.high_us);
    for finding in findings.iter_mut() {
        let time = groups[finding.kernel_index].time;
        finding.gain = time.map(|time| Gain::between(0.0, time.us() * (1.0 - finding.kept) / steps as f64));
    }
    findings.order_by(|a, b| high(b).total_cmp(&high(a)));
    let Some(Subject { timeline, trials, .. }) = subject else { return };
    for finding in findings.iter_mut().take(MOST_REPLAYED) {
        let is_its_kernel =
            |node: &Node<'_>| timeline.run.group_of[node.id].is_some_and(|it| it == finding.kernel_index);
        if timeline.nodes.iter().any(is_its_kernel) {
            let prediction = trials.replay(&timeline.shortened(finding.kept, is_its_kernel));
            (finding.gain, finding.replayed) = (Some(prediction.at_most(f64::INFINITY).gain()), true);
        }
    }
    findings.retain(|finding| high(finding) > 0.0);
    findings.order_by(|a, b| high(b).total_cmp(&high(a)));
}

pub(super) fn advise(subject: &Subject<'_>, findings: &[Finding]) -> Vec<Advice> {
    let advice = |(index, finding): (usize, &Finding)| {
        let group = &subject.timeline.run.groups[finding.kernel_index];
        let fixes = finding.fixes.iter().map(|fix| Remedy {
            description: fix.description.clone(),
            code: fix.code.clone(),
            effect: Reach { kernel_indices: vec![finding.kernel_index] },
            edits: fix.edits.clone(),
        });
        let own = subject.timeline.own_nodes().filter(|node| node.group.is_some_and(|own| std::ptr::eq(own, group)));
        Some(Advice {
            place_us: subject.in_picture(own.map(|node| node.ran).max_by_key(|ran| ran.length())),
            lever: Lever::LaunchShape,
            gain: finding.gain.filter(|_| finding.replayed)?,
            message: format!("in {}, {}", code(&group.facts.short_name), finding.message),
            fixes: fixes.collect(),
            operator: group.operator.clone(),
            what_if: None,
            finding: Some(index),
            needs_overlap: false,
            names: [finding.code.label(), finding.code.change()],
        })
    };
    findings.iter().enumerate().filter_map(advice).collect()
}
