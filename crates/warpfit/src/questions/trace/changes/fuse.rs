//! Elementwise kernels that follow each other in a stream become one.

use rustc_hash::FxHashSet;

use super::{Advisor, Edited, Kind, Lever, Subject, Suggestion, plain};
use crate::timeline::{Node, Nodes, Trait};

pub(super) const KIND: Kind = Kind {
    form: "fuse",
    parse: |value| plain(value, edit),
    advisor: Some(Advisor { lever: Lever::Fusion, names: ["fusion", "fusing the elementwise kernels"], suggest }),
};

/// A test for the kernels of a chain other than its longest.
fn is_absorbed(nodes: &Nodes<'_>) -> impl Fn(&Node<'_>) -> bool + use<> {
    let mut absorbed = FxHashSet::default();
    // For each node, the longest of its chain so far.
    let mut longest = index_vec::IndexVec::from_iter(nodes);
    for (id, node) in nodes.iter_enumerated().filter(|(_, node)| node.is(Trait::Elementwise)) {
        let Some(previous) = node.previous.filter(|&previous| nodes[previous].is(Trait::Elementwise)) else { continue };
        let earlier: &Node<'_> = longest[previous];
        let (shorter, longer) =
            if earlier.ran.length() > node.ran.length() { (node, earlier) } else { (earlier, node) };
        absorbed.insert(shorter.id);
        longest[id] = longer;
    }
    move |node| absorbed.contains(&node.id)
}

fn edit(subject: &Subject<'_>) -> Edited {
    let scenario = subject.timeline.shortened(0.0, is_absorbed(&subject.timeline.nodes));
    Edited::at_best(scenario, "each chain of elementwise kernels takes as long as its longest kernel")
}

fn suggest(subject: &Subject<'_>) -> Vec<Suggestion> {
    let (what, how) = (
        "elementwise kernels that could be fused with an adjacent kernel",
        "fuse these kernels, so that each tensor is read once",
    );
    let suggestion = subject.suggest(KIND.change(""), what.into(), how, ["model = torch.compile(model)", ""]);
    subject.about_kernels(is_absorbed(&subject.timeline.nodes), suggestion)
}
