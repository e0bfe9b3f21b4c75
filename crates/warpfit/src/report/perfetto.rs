//! A simulation in the Trace Event format, which Perfetto and `chrome://tracing` open.

use std::io::{self, BufWriter, Write};

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::views::simulate::{explain, explain_slowdown, label, lane_of};
use crate::program::Reason;
use crate::questions::simulate::{KernelRun, Simulation};

/// The trace's "processes", which group its tracks.
const STREAMS: u32 = 1;
const WAITS: u32 = 2;
const FIRST_SM: u32 = 100;

impl Simulation {
    /// Writes a trace for <https://ui.perfetto.dev>: the kernels and their waits by stream, and the blocks by SM if
    /// they were listed ([`Options::blocks`](crate::questions::simulate::Options::blocks)).
    pub fn write_perfetto(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut trace = Trace { out: BufWriter::new(out), separator: "" };
        // `otherData` tells this timeline from a profile, which the command would never replace.
        trace.out.write_all(br#"{"displayTimeUnit":"ns","otherData":{"generator":"warpfit"},"traceEvents":["#)?;
        trace.group(STREAMS, &format!("Kernels on {}, by stream", self.short_name))?;
        trace.group(WAITS, "Waits, by stream")?;
        let mut tracks = Tracks::default();
        for (index, kernel) in self.kernels.iter().enumerate() {
            let (track, new_name) = tracks.place(kernel);
            if let Some(name) = new_name {
                trace.track(STREAMS, track, &name)?;
                trace.track(WAITS, track, &name)?;
            }
            trace.kernel(kernel, index, track)?;
        }
        trace.blocks(&self.kernels)?;
        trace.out.write_all(b"\n]}\n")?;
        trace.out.flush()
    }
}

/// Slices on one track must not overlap, so a lane whose kernels do gets further tracks.
#[derive(Default)]
struct Tracks {
    /// Each lane's tracks, with when each is free again.
    lanes: FxHashMap<String, Vec<(usize, f64)>>,
    count: usize,
}

impl Tracks {
    /// Gives its track, and the name of that if it is new.
    fn place(&mut self, kernel: &KernelRun) -> (usize, Option<String>) {
        let name = lane_of(kernel);
        let tracks = self.lanes.entry(name.clone()).or_default();
        if let Some((track, free_at)) = tracks.iter_mut().find(|(_, free_at)| *free_at <= kernel.start_us) {
            *free_at = kernel.end_us;
            return (*track, None);
        }
        self.count += 1;
        tracks.push((self.count, kernel.end_us));
        (self.count, Some(name))
    }
}

struct Trace<'a> {
    out: BufWriter<&'a mut dyn Write>,
    separator: &'static str,
}

impl Trace<'_> {
    fn event(&mut self, event: &Value) -> io::Result<()> {
        write!(self.out, "{}\n{event}", std::mem::replace(&mut self.separator, ","))
    }

    fn group(&mut self, pid: u32, name: &str) -> io::Result<()> {
        self.event(&json!({"ph": "M", "name": "process_name", "pid": pid, "args": {"name": name}}))?;
        self.event(&json!({"ph": "M", "name": "process_sort_index", "pid": pid, "args": {"sort_index": pid}}))
    }

    fn track(&mut self, pid: u32, track: usize, name: &str) -> io::Result<()> {
        self.event(
            &json!({"ph": "M", "name": "thread_name", "pid": pid, "tid": thread(pid, track), "args": {"name": name}}),
        )
    }

    fn slice(&mut self, (pid, track): (u32, usize), name: &str, [start, end]: [f64; 2], args: Value) -> io::Result<()> {
        let (tid, dur) = (thread(pid, track), ((end - start) * 1e3).round() / 1e3);
        self.event(&json!({"ph": "X", "name": name, "pid": pid, "tid": tid, "ts": start, "dur": dur, "args": args}))
    }

    fn kernel(&mut self, kernel: &KernelRun, index: usize, track: usize) -> io::Result<()> {
        let slowed: Vec<String> = kernel.slowdowns.iter().map(|slowdown| explain_slowdown(slowdown, index)).collect();
        for span in &kernel.spans {
            let args = json!({"blocks": kernel.grid_blocks, "blocks_per_sm": kernel.blocks_per_sm, "queue": kernel.queue,
                "priority": kernel.priority, "launched_us": kernel.at_us, "smem_config": kernel.smem_config,
                "slowed": slowed});
            self.slice((STREAMS, track), &kernel.name, [span.start, span.end], args)?;
        }
        if let Some(time) = kernel.parked_us {
            self.slice((STREAMS, track), "waits for the kernel before", time, json!({}))?;
        }
        // A kernel's other waits begin once those before it in its stream have ended, so one track holds them all.
        for wait in kernel.waits.iter().filter(|wait| !matches!(wait.reason, Reason::Stream | Reason::Host)) {
            let (name, args) = (
                format!("{}: {}", kernel.name, label(wait)),
                json!({"why": explain(wait, index, &kernel.name, kernel.smem_config)}),
            );
            self.slice((WAITS, track), &name, [wait.from_us, wait.from_us + wait.us], args)?;
        }
        Ok(())
    }

    /// Slices on one track must not overlap, so each SM gets a track for every block that it holds at once.
    fn blocks(&mut self, kernels: &[KernelRun]) -> io::Result<()> {
        let mut blocks = Vec::new();
        for kernel in kernels {
            blocks
                .extend(kernel.blocks.iter().flatten().enumerate().map(|(index, block)| (block, index, &kernel.name)));
        }
        blocks.sort_by(|(a, ..), (b, ..)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        for on_sm in blocks.chunk_by(|(a, ..), (b, ..)| a.0 == b.0) {
            let (sm, mut ends) = (on_sm[0].0.0, Vec::new());
            self.group(FIRST_SM + sm, &format!("SM {sm}"))?;
            for &(&(_, start, end), index, name) in on_sm {
                let slot = ends.iter().position(|&taken_until| taken_until <= start).unwrap_or(ends.len());
                if slot == ends.len() {
                    ends.push(end);
                    self.track(FIRST_SM + sm, slot + 1, &format!("slot {slot}"))?;
                }
                ends[slot] = end;
                self.slice((FIRST_SM + sm, slot + 1), name, [start, end], json!({"block": index}))?;
            }
        }
        Ok(())
    }
}

/// Perfetto takes tracks with the same number for one thread, whatever their process.
fn thread(pid: u32, track: usize) -> usize {
    match pid.checked_sub(FIRST_SM) {
        Some(sm) => 10_000_000 + sm as usize * 1000 + track,
        None => 2_000_000 * pid as usize + track,
    }
}
