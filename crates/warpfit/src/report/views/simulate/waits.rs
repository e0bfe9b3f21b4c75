//! Why kernels waited, and what slowed them.

use super::NOTABLE_US;
use crate::front_end::option;
use crate::model::Resource;
use crate::program::Reason;
use crate::questions::simulate::{EntryKind, KernelRun, Simulation, Slowdown, Wait};
use crate::report::document::{Block, Document, Table, Tone};
use crate::sim::Bottleneck;
use crate::words::{code, count, duration, number, size};

const MOST_LISTED: usize = 12;

pub(super) fn waits(answer: &Simulation, document: &mut Document) {
    let all = answer
        .kernels
        .iter()
        .enumerate()
        .flat_map(|(index, kernel)| kernel.waits.iter().map(move |wait| (index, wait)));
    // Kernels that are launched together take turns, a few microseconds in all, which is no news in a long run.
    let least = (answer.makespan_us / 200.0).clamp(NOTABLE_US, 20.0);
    let mut notable: Vec<(usize, &Wait)> = all.filter(|(_, wait)| wait.us >= least).collect();
    if notable.is_empty() {
        document.text(format!("No kernel waits for {} or more.", duration(least)));
        return;
    }
    document.heading("Why they wait");
    let sentence = |&(index, wait): &(usize, &Wait)| {
        let kernel: &KernelRun = &answer.kernels[index];
        let has_started = wait.from_us + NOTABLE_US > kernel.start_us;
        let who = if has_started {
            format!("The later blocks of {} wait", code(&kernel.name))
        } else {
            format!("{} waits", code(&kernel.name))
        };
        format!("{who} {}, because {}.", duration(wait.us), cause(answer, wait, index))
    };
    if notable.len() <= MOST_LISTED {
        document.push(Block::List(notable.iter().map(sentence).collect()));
        return;
    }
    let mut table = Table::new(["waiting for", ">kernels", ">total wait"]);
    let mut longest = Vec::new();
    notable.sort_by_key(|(_, wait)| wait.reason);
    for waits in notable.chunk_by(|a, b| a.1.reason == b.1.reason) {
        let kernels = waits.chunk_by(|a, b| a.0 == b.0).count();
        let total = waits.iter().map(|(_, wait)| wait.us).sum();
        table.row(Tone::Plain, [title(waits[0].1.reason).to_owned(), number(kernels), duration(total)]);
        longest.extend(waits.iter().rev().max_by(|a, b| a.1.us.total_cmp(&b.1.us)).map(sentence));
    }
    document.push(Block::Table(table));
    document.text(format!("The longest single wait of each kind ({} has every wait):", option("json")));
    document.push(Block::List(longest));
}

pub(super) fn slowdowns(answer: &Simulation, document: &mut Document) {
    let each = answer.kernels.iter().enumerate();
    let mut all: Vec<_> = each.flat_map(|(index, kernel)| kernel.slowdowns.iter().map(move |it| (index, it))).collect();
    all.retain(|(_, slowdown)| slowdown.us >= NOTABLE_US);
    all.sort_by(|a, b| b.1.us.total_cmp(&a.1.us));
    let sentence = |&(index, slowdown): &(usize, &Slowdown)| slowed_by(answer, slowdown, index);
    document.list("What slows them", all.iter().take(MOST_LISTED).map(sentence));
    if all.len() > MOST_LISTED {
        document.note(format!("The JSON lists {}.", count(all.len() - MOST_LISTED, "smaller slowdown")));
    }
}

pub(super) fn slowed_by(answer: &Simulation, slowdown: &Slowdown, slowed: usize) -> String {
    let (name, lost) = (code(&answer.kernels[slowed].name), duration(slowdown.us));
    format!("{name} is slowed by {lost}, because {}.", explain_slowdown(slowdown, slowed))
}

/// Why the kernel at place `slowed` lost time, as a clause.
pub(crate) fn explain_slowdown(slowdown: &Slowdown, slowed: usize) -> String {
    let other = code(&slowdown.kernel);
    match (slowdown.resource, slowdown.kernel_index == slowed) {
        (Bottleneck::Sm, true) => "its blocks are crowded on fewer SMs than when it runs alone".into(),
        (Bottleneck::Sm, false) => format!("it shares its SMs with {other}"),
        (Bottleneck::Process, _) => format!("it takes turns on the GPU with {other}, which is in another process"),
        (Bottleneck::Memory, true) => "it gets less memory bandwidth than when it runs alone".into(),
        (Bottleneck::Memory, false) => format!("it shares memory bandwidth with {other}"),
    }
}

fn title(reason: Reason) -> &'static str {
    match reason {
        Reason::Stream => "its stream",
        Reason::Event => "an event",
        Reason::DefaultStream => "the default stream",
        Reason::Queue => "a shared queue",
        Reason::GridLimit => "the limit on kernels",
        Reason::KernelAhead => "a kernel ahead",
        Reason::Resource => "a resource",
        Reason::SmemConfig => "shared memory configuration",
        Reason::ClusterPlace => "a place for its clusters",
        Reason::Partition => "its partition",
        Reason::GraphRelay => "the order of its graph",
        Reason::CopyEngine => "a copy engine",
        Reason::Host => "the host",
        Reason::Sync => "the GPU",
        Reason::ModuleLoad => "module loading",
        Reason::Trigger => "a dependent launch",
        Reason::Parent => "its parent",
        Reason::Process => "another process",
    }
}

/// A wait in a few words.
pub(crate) fn label(wait: &Wait) -> String {
    wait.resource.map_or_else(|| title(wait.reason).to_owned(), |resource| resource.to_string())
}

/// [`explain`], with what the whole simulation adds: a copy blocks the host only if its memory is pageable.
pub(super) fn cause(answer: &Simulation, wait: &Wait, waiter: usize) -> String {
    let kernel = &answer.kernels[waiter];
    match wait.kernel_index.map(|other| &answer.kernels[other]) {
        Some(copy) if wait.reason == Reason::Host && copy.kind == EntryKind::Copy => {
            format!(
                "the copy {} uses pageable memory, which blocks the host from launching later work",
                code(&copy.name)
            )
        }
        _ => explain(wait, waiter, &kernel.name, kernel.smem_config),
    }
}

/// Why the kernel at place `waiter` waits, to follow "because". `smem_config` is what it would set an idle SM to.
pub(crate) fn explain(wait: &Wait, waiter: usize, name: &str, smem_config: Option<u32>) -> String {
    let (name, other) = (code(name), wait.kernel.as_deref().map_or("another kernel".into(), code));
    let lacking = if wait.resource == Some(Resource::Warps) { "warp slots".into() } else { label(wait) };
    match wait.reason {
        Reason::Stream => format!("{other} is earlier in the same stream"),
        Reason::Event => format!("it depends on {other} through a CUDA event"),
        Reason::DefaultStream => {
            format!("the legacy default stream's implicit synchronization makes it run after {other}")
        }
        Reason::Queue => {
            format!("it is behind {other} in a hardware queue that their streams share, and {other} is waiting too")
        }
        Reason::GridLimit => "the GPU has reached its limit on concurrent kernels".to_owned(),
        Reason::KernelAhead if wait.kernel.is_none() => "the GPU starts the blocks of other kernels first".to_owned(),
        Reason::KernelAhead => format!("the GPU starts all the blocks of {other} first"),
        Reason::Resource if wait.kernel_index == Some(waiter) => {
            format!("the kernel's earlier blocks fill the GPU, and do not leave enough {lacking}")
        }
        Reason::Resource => format!("{other} does not leave enough {lacking} for a block of {name}"),
        Reason::SmemConfig => format!(
            "{name} asks for SMs that are set to {} of shared memory, but {other} is running with each SM set to \
             {}. An SM changes that setting only when it is idle",
            size(smem_config.unwrap_or(0)),
            size(wait.smem_config.unwrap_or(0))
        ),
        Reason::ClusterPlace => format!(
            "a cluster of {name} must fit within one group of SMs (a GPC), and {other} leaves too little room in \
             each group"
        ),
        Reason::Partition => {
            format!("the kernel's earlier blocks fill the SMs of its partition, and do not leave enough {lacking}")
        }
        Reason::GraphRelay => format!(
            "the CUDA graph uses a small helper kernel to start {name} after {other}, and the helper is queued \
             behind other kernels"
        ),
        Reason::CopyEngine => format!("the copy engine is busy with other copies until {other} ends"),
        Reason::Host => format!("the host is blocked in its call for {other}, and cannot launch later work"),
        Reason::Sync => format!("the host synchronizes with {other}"),
        Reason::ModuleLoad => {
            format!(
                "its first launch loads its code (lazy loading), and loading waits until {other} and all other \
                 earlier work have ended"
            )
        }
        Reason::Trigger => format!(
            "it is a programmatic dependent launch, and some blocks of {other} have not yet signalled that it may start"
        ),
        Reason::Parent => format!("its parent kernel {other} has not launched it yet"),
        Reason::Process => format!("{other} is in another process, and processes take turns on the GPU"),
    }
}
