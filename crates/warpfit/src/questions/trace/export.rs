//! A workload file for `simulate`, which says how closely its replay follows what was recorded.

use index_vec::IndexVec;
use serde::Serialize;

use super::answer::Source;
use super::changes::Subject;
use crate::advice::Assumption;
use crate::error::{Error, Result};
use crate::front_end::option_set;
use crate::hardware::{Description, Device};
use crate::program::{DEFAULT_CONNECTIONS, Entry, OpId, Workload};
use crate::timeline::{Draft, Node, NodeId, Ns, Part, Stretch, Timeline};
use crate::wording::profile::counted;
use crate::words::{count, duration, number, printable};

/// More than anyone edits by hand, and well within what a workload may hold.
const MOST_LAUNCHES: u64 = 20_000;
/// A kernel is followed closely where its replay starts within this share of the whole time.
const CLOSE: f64 = 0.01;

/// A profile as a workload, and how closely a simulation of that follows the profile.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Export {
    /// The workload, to be changed and simulated.
    #[serde(skip)]
    pub workload: Workload,
    /// The GPU that it ran on.
    #[serde(skip)]
    pub device: Device,
    /// From the first start to the last end, as recorded.
    pub recorded_us: f64,
    /// The same as simulated.
    pub simulated_us: f64,
    /// The kernels in it.
    pub kernels: usize,
    /// Those that start within 1% of `recorded_us` of when they did.
    pub close_kernels: usize,
    /// The furthest that a kernel's start is off.
    pub worst_us: f64,
    /// The waits for other streams that the timing allows, and that the profile does not record.
    pub inferred_edges: usize,
    #[serde(skip)]
    pub(crate) toml: String,
}

impl Export {
    pub(super) fn of(steps: &Subject<'_>, source: &Source, assumed: &[Assumption]) -> Result<Self> {
        if source.launch_count > MOST_LAUNCHES {
            let (asked, most) = (counted(source.launch_count), number(MOST_LAUNCHES));
            let help = format!("pick a stretch of time, as in {}", option_set("window", "10ms..20ms"));
            return Err(Error::input(format!("{asked} are too many to export; {most} is the most")).help(help));
        }
        let timeline = &Timeline::of_steps(steps.timeline.run, &[], usize::MAX);
        let draft = Subject::new(timeline, steps.replayed, steps.options).model()?.draft(&timeline.unchanged());
        let simulated = draft.simulate()?;
        let since_origin = |time: Option<Ns>| time.map_or(0.0, |time| (time - draft.origin).us());
        let recorded_us = since_origin(timeline.nodes.iter().map(|node| node.ran.end).max());
        let misses: Vec<f64> = timeline.kernels().map(|(id, node)| miss_us(node, simulated[id])[0].abs()).collect();
        let mut export = Self {
            workload: workload(timeline, &draft),
            device: draft.device.clone(),
            recorded_us,
            simulated_us: since_origin(simulated.iter().map(|ran| ran.end).max()),
            kernels: misses.len(),
            close_kernels: misses.iter().filter(|&&miss| miss <= recorded_us * CLOSE).count(),
            worst_us: misses.iter().copied().fold(0.0, f64::max),
            inferred_edges: timeline
                .nodes
                .iter()
                .flat_map(|node| &node.edges)
                .filter(|it| it.origin.is_inferred())
                .count(),
            toml: String::new(),
        };
        let mut notes = export.own_notes(&format!("GPU {} in {}", source.device, source.file));
        notes.extend(assumed.iter().filter(|assumption| assumption.holds_for_export()).map(ToString::to_string));
        export.workload.notes = notes.iter().map(|note| printable(note).into_owned()).collect();
        name_gpu(&mut export.workload, draft.device);
        export.toml = annotated(&export.workload, timeline, &draft, &simulated)?;
        Ok(export)
    }

    /// How closely the simulation follows the profile, in a sentence.
    pub fn summary(&self) -> String {
        format!(
            "The exported workload takes {} in the simulation, and took {} in the profile. {} of {} start at their \
             recorded time, to within 1% of the total time. No kernel starts more than {} early or late.",
            duration(self.simulated_us),
            duration(self.recorded_us),
            number(self.close_kernels),
            count(self.kernels, "kernel"),
            duration(self.worst_us)
        )
    }

    fn own_notes(&self, source: &str) -> Vec<String> {
        let mut notes = vec![
            format!("This is {source}. {}", self.summary()),
            "Profiles do not record how long one block runs. Each `block_us` is estimated from the kernel's \
             duration, its waves and the kernels that ran at the same time."
                .into(),
            "The host makes its calls as slowly as it did under the profiler.".into(),
        ];
        if self.inferred_edges > 0 {
            let edges = count(self.inferred_edges, "wait");
            notes.push(format!(
                "The profile does not record {edges} for other streams that the timing allows: some may not be real."
            ));
        }
        notes
    }
}

/// The draft with names, which a file needs in place of indices.
fn workload(timeline: &Timeline<'_>, draft: &Draft<'_>) -> Workload {
    let name = |op: OpId| {
        let place = match draft.parts[op] {
            Part::Node(node) => node.index(),
            Part::Pause(pause) => pause.index(),
        };
        format!("{}#{}", printable(&draft.requests[op].name), place + 1)
    };
    let entry = |op: OpId| {
        let request = &draft.requests[op];
        let (correlation, own_priority) = match draft.parts[op] {
            Part::Node(node) => (timeline.nodes[node].operation.correlation, timeline.nodes[node].operation.priority),
            Part::Pause(pause) => (timeline.pauses[pause].call.map_or(0, |call| call.correlation), None),
        };
        Entry {
            name: Some(name(op)),
            after: request.after.iter().copied().map(name).collect(),
            graph: request.graph.map(|call| format!("graph launch {call}")),
            priority: own_priority.or(Some(request.priority).filter(|&priority| priority != 0)),
            correlation: Some(correlation).filter(|&correlation| correlation != 0),
            ..request.entry(&draft.settings)
        }
    };
    let connections = draft.settings.connections.filter(|&queues| queues != DEFAULT_CONNECTIONS);
    Workload { connections, kernels: draft.requests.indices().map(entry).collect(), ..draft.settings.clone() }
}

/// How much later than recorded a node starts and ends.
fn miss_us(node: &Node<'_>, simulated: Stretch) -> [f64; 2] {
    let recorded = Stretch::of(node.operation);
    [simulated.start - recorded.start, simulated.end - recorded.end].map(Ns::us)
}

/// By its name where the catalogue has that very GPU, and otherwise with all its limits.
fn name_gpu(workload: &mut Workload, device: &Device) {
    let is_same = |listed: &Device| listed.arch == device.arch && listed.name == device.name;
    let mut handles = [device.handle(), device.name.clone()].into_iter();
    match handles.find_map(|handle| Some((Device::find(&handle).ok().filter(is_same)?, handle))) {
        Some((listed, handle)) => {
            (workload.gpu, workload.sms) = (Some(handle), device.sms.filter(|_| listed.sms != device.sms))
        }
        None => workload.device = Some(Description::of(device)),
    }
}

fn annotated(
    workload: &Workload,
    timeline: &Timeline<'_>,
    draft: &Draft<'_>,
    simulated: &IndexVec<NodeId, Stretch>,
) -> Result<String> {
    let body =
        toml::to_string(workload).map_err(|cause| Error::input(format!("cannot write the workload: {cause}")))?;
    let priorities_are_inferred = timeline.run.track.streams.values().all(|stream| stream.priority.is_none());
    let mut text = "# Exported by warpfit trace.\n".to_owned();
    let (mut parts, mut node) = (draft.parts.iter(), None);
    for line in body.lines() {
        let key = line.split(" = ").next().unwrap_or(line);
        if key == "[[kernels]]" {
            node = if let Some(&Part::Node(node)) = parts.next() { Some(node) } else { None };
        }
        let comment = match (key, node) {
            ("[[kernels]]", Some(node)) => {
                Some(against_the_record(&timeline.nodes[node], draft.origin, simulated[node]))
            }
            ("after", Some(node)) => inferred_sources(&timeline.nodes[node]),
            ("priority", _) if !priorities_are_inferred => None,
            ("block_us" | "carveout" | "priority" | "trigger_us" | "prologue_us" | "sm_share" | "memory_share", _) => {
                Some("estimated".into())
            }
            _ => None,
        };
        text += line;
        text += &comment.map_or_else(|| "\n".into(), |comment| format!("  # {comment}\n"));
    }
    Ok(text)
}

fn against_the_record(node: &Node<'_>, origin: Ns, simulated: Stretch) -> String {
    let recorded = Stretch::of(node.operation);
    let [start, end] = [recorded.start, recorded.end].map(|time| (time - origin).us());
    let [late_start, late_end] = miss_us(node, simulated);
    format!("ran from {start:.1} to {end:.1} us; simulated {late_start:+.1} and {late_end:+.1}")
}

fn inferred_sources(node: &Node<'_>) -> Option<String> {
    let inferred = node.edges.iter().filter(|edge| edge.origin.is_inferred());
    let numbers: Vec<String> = inferred.map(|edge| format!("#{}", edge.from.index() + 1)).collect();
    (!numbers.is_empty()).then(|| format!("inferred from the timing: {}", numbers.join(", ")))
}
