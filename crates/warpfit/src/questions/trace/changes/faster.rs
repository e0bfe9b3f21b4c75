//! The kernels with some text in their name, or in their operator's, become so many times as fast.

use super::{Edited, Kind, Subject, with};
use crate::error::{Error, Result};
use crate::timeline::Node;
use crate::words::{code, count, distinct};

pub(super) const KIND: Kind = Kind {
    form: "faster=KERNEL:FACTOR",
    parse: |value| {
        let (part, factor) = value.rsplit_once(':')?;
        with((part, factor.trim_end_matches('x').parse().ok()?), edit)
    },
    advisor: None,
};

/// A factor beyond these is a slip of the hand.
const FACTORS: std::ops::RangeInclusive<f64> = 1e-3..=1e6;

fn edit(subject: &Subject<'_>, (part, factor): (&str, f64)) -> Result<Edited> {
    if !FACTORS.contains(&factor) {
        return Err(Error::input(format!("a kernel cannot be {factor} times as fast")));
    }
    let (timeline, lower_case) = (subject.timeline, part.to_lowercase());
    let has_part = |name: &str| name.to_lowercase().contains(&lower_case);
    let is_named = |node: &Node<'_>| {
        let by_operator = timeline.run.operator(node.operation.operator).is_some_and(|it| has_part(&it.name));
        node.group.is_some_and(|group| by_operator || has_part(&group.facts.name))
    };
    let found = timeline.nodes.iter().filter(|node| is_named(node)).filter_map(|node| node.group);
    let note = match distinct(found.map(|group| &group.facts.short_name)).as_slice() {
        [] => return Err(Error::input(format!("no kernel or operator has `{part}` in its name"))),
        [only] => format!("The change applies to {}.", code(only)),
        [first, rest @ ..] => {
            format!("The change applies to {} and {}.", code(first), count(rest.len(), "other kernel"))
        }
    };
    Ok(Edited::new(timeline.shortened(factor.recip(), is_named), note))
}
