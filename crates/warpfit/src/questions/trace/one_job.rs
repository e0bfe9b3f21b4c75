//! Several files make one answer only if they belong together.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Source;
use crate::error::{Error, Result};
use crate::front_end::command;

/// Files whose steps differ by less than this share, with the same kernels, are taken for one run.
const ALIKE: f64 = 0.03;

/// What tells one file's run from another's.
pub(super) struct Signature {
    /// The place of its first source.
    pub source: usize,
    pub kernels: BTreeSet<Arc<str>>,
    pub communicates: bool,
}

pub(super) fn check(files: &[Signature], sources: &[Source]) -> Result<()> {
    let timed = || files.iter().filter(|file| sources.get(file.source).is_some_and(|source| source.step.is_some()));
    let Some(first) = timed().next() else { return Ok(()) };
    let mut ranks = BTreeSet::from_iter(sources[first.source].rank);
    for file in timed().skip(1) {
        let (one, other) = (&sources[first.source], &sources[file.source]);
        let is_rank = match other.rank.filter(|_| one.rank.is_some()) {
            Some(rank) => ranks.insert(rank),
            None => first.communicates && file.communicates && one.profiler == other.profiler,
        };
        let steps = one.step.zip(other.step).map(|(one, other)| other.wall_us / one.wall_us);
        let is_alike =
            first.kernels == file.kernels && steps.is_none_or(|ratio| (ratio - 1.0).abs() <= ALIKE || ratio.is_nan());
        if !is_rank && !is_alike {
            let error = Error::input(format!(
                "{} and {} are profiles of different runs, so warpfit does not average them",
                one.file, other.file
            ));
            return Err(error.help(format!("give one at a time, or compare them with {}", command("diff"))));
        }
    }
    Ok(())
}
