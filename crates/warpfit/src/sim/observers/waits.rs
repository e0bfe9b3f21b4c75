//! Why every operation waited.

use crate::sim::clock::{Absence, Clock};
use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use crate::hardware::time::{MICROSECOND, NEVER, Nanos};
use crate::program::{Edge, OpId, Program, Reason, Stage};
use crate::sim::blame::{NOTABLE, diagnose, neighbours, own_blocks};
use crate::sim::dispatch::Head;
use crate::sim::engine::Gpu;
use crate::sim::event::{Event, Observer};
use crate::sim::front_end::Milestones;
use crate::sim::ledger::{Cause, Ledger};
use crate::sim::line::Line;

pub(crate) struct Waits<'a> {
    program: &'a Program,
    pub ledgers: IndexVec<OpId, Ledger>,
    /// For each hardware queue, the latest operation that stood first in it and waited for another.
    stuck: FxHashMap<usize, OpId>,
    diagnoses: Vec<Diagnosis>,
    /// The last grid that the dispatcher turned away from.
    last_head: Option<OpId>,
}

/// A head's cause of waiting. Finding it takes a look at every SM, so it stands until enough has changed.
struct Diagnosis {
    op: OpId,
    cause: Cause,
    /// Since when it may be wrong; 0 where the head has not been looked at yet.
    stale_since: Option<Nanos>,
    /// How many more blocks of other grids may end before that.
    blocks_until_stale: u64,
}

impl<'a> Waits<'a> {
    pub fn new(program: &'a Program) -> Self {
        let ledgers = program.ops.iter().map(|op| Ledger { from: op.at, waits: Vec::new() }).collect();
        Self { program, ledgers, stuck: FxHashMap::default(), diagnoses: Vec::new(), last_head: None }
    }

    fn charge(&mut self, op: OpId, until: Nanos, reason: Reason, blamed: Option<OpId>) {
        self.ledgers[op].charge(until, Cause::new(reason, blamed));
    }

    fn left_queue(&mut self, op: OpId, queue: Option<usize>, milestones: &Milestones, now: Nanos) {
        // Where two reasons hold at once, the one that the program asked for comes first, and is told.
        for same_reason in self.program.ops[op].edges.chunk_by(|a, b| a.why == b.why) {
            let holding = same_reason.iter().filter(|edge| edge.holds == Stage::Start);
            if let Some(last) = holding.max_by_key(|edge: &&Edge| milestones.met_at(edge)) {
                self.charge(op, milestones.met_at(last), last.why, Some(last.from));
            }
        }
        let Some(queue) = queue else { return };
        if self.ledgers[op].until() == now {
            self.stuck.insert(queue, op);
        }
        self.charge(op, now, Reason::Queue, self.stuck.get(&queue).copied());
    }

    fn copy_started(&mut self, op: OpId, after: Option<OpId>, now: Nanos) {
        let ops = &self.program.ops;
        match after {
            Some(before) if ops[before].stream == ops[op].stream => self.charge(op, now, Reason::Stream, after),
            Some(_) => self.charge(op, now, Reason::CopyEngine, after),
            None => self.charge(op, now, Reason::KernelAhead, self.last_head),
        }
    }

    fn left_head(&mut self, head: OpId, line: &Line, now: Nanos) {
        self.last_head = Some(head);
        for diagnosis in self.diagnoses.extract_if(.., |diagnosis| diagnosis.op == head) {
            self.ledgers[head].charge(now, diagnosis.cause);
        }
        for op in line.pending() {
            let is_head = self.diagnoses.iter().any(|diagnosis| diagnosis.op == op);
            if !is_head && self.program.sms_of(op).overlaps(self.program.sms_of(head)) {
                self.charge(op, now, Reason::KernelAhead, Some(head));
            }
        }
    }

    /// Puts the ledger on the real clock. The absence just before the first block is a wait for another process.
    fn took_turns(&mut self, op: OpId, start: Nanos, clock: &Clock) {
        let own = std::mem::take(&mut self.ledgers[op]);
        let ledger = &mut self.ledgers[op];
        ledger.from = self.program.ops[op].at.clamp(clock.real_end(own.from), clock.real_start(own.from));
        let mut absence = clock.absences_in(start.saturating_sub(MICROSECOND).max(own.from)..start + 1).last();
        let for_turn = |absence: &Absence| Cause::new(Reason::Process, Some(absence.holder));
        for (cause, until) in own.waits {
            if let Some(absence) = absence.take_if(|absence| absence.own < until) {
                ledger.charge(absence.real.start, cause);
                ledger.charge(absence.real.end, for_turn(absence));
            }
            ledger.charge(clock.real_end(until), cause);
        }
        absence.into_iter().for_each(|absence| ledger.charge(absence.real.end, for_turn(absence)));
    }

    #[inline]
    fn blocks_retired(&mut self, op: OpId, blocks: u64, grid_ended: bool, now: Nanos) {
        // Another process has SMs and a clock of its own.
        let ops = &self.program.ops;
        let is_neighbour = |other: OpId| other != op && ops[other].process == ops[op].process;
        for diagnosis in self.diagnoses.iter_mut().filter(|diagnosis| is_neighbour(diagnosis.op)) {
            diagnosis.blocks_until_stale = diagnosis.blocks_until_stale.saturating_sub(blocks);
            if diagnosis.blocks_until_stale == 0 || grid_ended {
                diagnosis.stale_since.get_or_insert(now);
            }
        }
    }

    #[inline]
    fn review(&mut self, gpu: &Gpu<'_>, now: Nanos) {
        for diagnosis in &mut self.diagnoses {
            let Some(stale_since) = diagnosis.stale_since else { continue };
            let is_at_rest = |head: &&Head| head.op == diagnosis.op && head.next_batch() == NEVER;
            let Some(head) = gpu.dispatcher.heads().iter().find(is_at_rest) else { continue };
            // Amid a burst of reports the SMs are in a state that does not last.
            let is_calm = gpu.next_event() - now >= MICROSECOND || now - stale_since >= 2 * MICROSECOND;
            if is_calm || stale_since == 0 || gpu.execution.grids[head.op].is_steady() {
                self.ledgers[head.op].charge(now, diagnosis.cause);
                let foreign_blocks: u64 = neighbours(gpu, head.op).map(|other| gpu.execution.grids[other].live).sum();
                diagnosis.cause = diagnose(gpu, head);
                (diagnosis.stale_since, diagnosis.blocks_until_stale) = (None, foreign_blocks / NOTABLE);
            }
        }
    }
}

impl Observer for Waits<'_> {
    #[inline(always)]
    fn on(&mut self, now: Nanos, event: Event<'_>) {
        match event {
            Event::Submitted { op, planned, held_by } => {
                self.ledgers[op].from = planned.min(now);
                self.charge(op, now, Reason::Host, held_by);
            }
            Event::LeftQueue { op, queue, milestones } => self.left_queue(op, queue, milestones, now),
            Event::CopyStarted { op, after } => self.copy_started(op, after, now),
            Event::Admitted { op } => self.charge(op, now, Reason::GridLimit, None),
            Event::LeftLine { op, head } => self.charge(op, now, Reason::KernelAhead, Some(head)),
            Event::BecameHead { op, after } => {
                let cause = Cause::new(Reason::KernelAhead, after);
                self.diagnoses.push(Diagnosis { op, cause, stale_since: Some(0), blocks_until_stale: 0 });
            }
            Event::LeftHead { op, line } => self.left_head(op, line, now),
            Event::RanAlone { op } if self.ledgers[op].until() < now => {
                self.ledgers[op].charge(now, own_blocks(self.program, op));
            }
            Event::BlocksRetired { op, blocks, grid_ended } => self.blocks_retired(op, blocks, grid_ended, now),
            Event::Settled(gpu) => self.review(gpu, now),
            Event::TookTurns { op, start, clock, .. } => self.took_turns(op, start, clock),
            Event::InProcess(_) => {}
            Event::RanAlone { .. } | Event::BlockStarted { .. } | Event::BlockEnds { .. } | Event::Paced(_) => {}
        }
    }
}
