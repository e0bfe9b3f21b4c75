//! Runs a program's draws on all cores, and takes the most typical.

use std::ops::Range;

use rayon::prelude::*;

use crate::error::Result;
use crate::hardware::time::Nanos;
use crate::program::Program;
use crate::sim::{Draws, Observer, Rules, Run, most_typical};

/// The most typical run, which `observer` hears, and the shortest and the longest makespan among the draws.
pub(super) fn typical_run<O: Observer>(
    program: &Program,
    rules: &Rules,
    observer: &mut O,
) -> Result<(Run, [Nanos; 2])> {
    let draws = Draws::of(program, rules);
    if draws.is_single() {
        let run = draws.run(0, observer)?;
        let makespan = run.makespan;
        return Ok((run, [makespan; 2]));
    }

    let mut runs = with_further(&draws, run_each(&draws, draws.first())?)?;
    let makespans = || runs.iter().map(|run| run.makespan);
    let range = [makespans().min(), makespans().max()].map(Option::unwrap_or_default);
    let work = runs.iter().map(|run| run.work).sum();
    let typical = most_typical(&runs);
    let run = if O::LISTENS { draws.run(typical as u64, observer)? } else { runs.swap_remove(typical) };
    Ok((Run { work, ..run }, range))
}

/// The runs of all draws, unless those of the first already leave no hope.
pub(super) fn runs_if(program: &Program, is_hopeful: impl Fn(&[Run]) -> bool) -> Result<Option<Vec<Run>>> {
    let draws = Draws::of(program, &Rules::ALL);
    let first = run_each(&draws, draws.first())?;
    is_hopeful(&first).then(|| with_further(&draws, first)).transpose()
}

fn with_further(draws: &Draws<'_>, mut runs: Vec<Run>) -> Result<Vec<Run>> {
    runs.extend(run_each(draws, draws.further(&runs))?);
    Ok(runs)
}

fn run_each(draws: &Draws<'_>, numbers: Range<u64>) -> Result<Vec<Run>> {
    numbers.into_par_iter().map(|draw| draws.run(draw, &mut ())).collect()
}
