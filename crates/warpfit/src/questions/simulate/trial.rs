//! A workload, changed or not, put to the simulator.

use crate::advice::Edit;
use crate::error::Result;
use crate::hardware::time::{MICROSECOND, Nanos};
use crate::program::{Program, Workload};
use crate::questions::typical::typical_run;
use crate::sim::{Rules, Run};

/// A change must save one part in this many. Less than that is within what two runs on a GPU differ by.
pub(super) const WORTHWHILE: Nanos = 40;

pub(crate) fn is_shorter(new: Nanos, old: Nanos) -> bool {
    new + (old / WORTHWHILE).max(MICROSECOND) <= old
}

/// The program with `edits` made, or `None` where they break its order or keep a kernel from launching.
pub(crate) fn edited(workload: &Workload, program: &Program, edits: &[Edit]) -> Option<Program> {
    let device = &program.device;
    Program::lower(&workload.edited(edits, device).ok()?, device).ok()
}

pub(crate) fn run(program: &Program) -> Result<Run> {
    typical_run(program, &Rules::ALL, &mut ()).map(|(run, _)| run)
}

/// The makespans with every demand at the low end of its error, and at the high end. `None` where all are exact.
pub(crate) fn makespans_within_error(program: &Program) -> Result<Option<[Nanos; 2]>> {
    let is_uncertain = program.kernels().any(|(_, grid)| grid.demands.is_some_and(|demands| demands.error > 0.0));
    if !is_uncertain {
        return Ok(None);
    }
    let with_bias = |demand_bias| typical_run(program, &Rules { demand_bias, ..Rules::ALL }, &mut ());
    let (low, high) = rayon::join(|| with_bias(-1.0), || with_bias(1.0));
    Ok(Some([low?.0.makespan, high?.0.makespan]))
}

/// The least and the most time that going from one program to another wins. `before` and `after` are each a makespan,
/// with what [`makespans_within_error`] gives.
pub(crate) fn gain_range(before: (Nanos, Option<[Nanos; 2]>), after: (Nanos, Option<[Nanos; 2]>)) -> [i64; 2] {
    let all = |(likely, within): (Nanos, Option<[Nanos; 2]>)| within.unwrap_or([likely; 2]).into_iter().chain([likely]);
    let gains = || all(before).zip(all(after)).map(|(before, after)| before as i64 - after as i64);
    [gains().min(), gains().max()].map(Option::unwrap_or_default)
}
