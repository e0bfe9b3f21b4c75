//! What there is to say about one tuned kernel.

use super::{label, some_of};
use crate::front_end::option_set;
use crate::questions::tune::{Ending, Trial, TunedKernel};
use crate::report::document::{Block, Document};
use crate::words::{count, distinct};

/// A variant that differs only by rounding is mentioned if it is this much faster than the answer.
const WORTH_A_TOLERANCE: f64 = 1.05;

impl TunedKernel {
    pub(super) fn is_best(&self, trial: &Trial) -> bool {
        let own = &self.trials[0];
        self.best.as_ref().is_some_and(|best| best.us == trial.us && best.changes(own) == trial.changes(own))
    }

    pub(super) fn gain(&self) -> String {
        let Some((best, fix)) = self.best.as_ref().zip(self.fix.as_ref()) else { return String::new() };
        format!("`{}` runs {:.2} times as fast with {}", label(&self.name), fix.speedup, best.changes(&self.trials[0]))
    }

    pub(super) fn show_fix(&self, document: &mut Document) {
        let Some((best, fix)) = self.best.as_ref().zip(self.fix.as_ref()) else { return };
        document.push(Block::Code(fix.code.clone().unwrap_or_default()));
        let sentences = fix.reasons.iter().cloned().chain([self.safety(best)]).chain(fix.cautions.iter().cloned());
        document.text(sentences.collect::<Vec<_>>().join(" "));
    }

    fn safety(&self, best: &Trial) -> String {
        let compared = match (self.doubt, best.outcome) {
            (Some(doubt), _) => {
                return format!("The change is proved safe. A comparison cannot confirm that, because {doubt}.");
            }
            (None, Ending::Same) => "it left the same bits in GPU memory as your launch".to_owned(),
            (None, _) => format!(
                "the results differed by {:.1e} of the largest value, within the tolerance of {:e}",
                best.difference.unwrap_or(0.0),
                self.tolerance
            ),
        };
        match best.proved {
            true => format!("The change is proved safe for any data, and {compared}."),
            false if best.second_input => format!(
                "The change is not proved safe, only checked on this input: {compared}. It also passed when warpfit changed the input at random."
            ),
            false => format!("The change is not proved safe, only checked on this input: {compared}."),
        }
    }

    /// A line for each way in which variants went wrong.
    pub(super) fn failures(&self) -> impl Iterator<Item = String> {
        let ways = [
            (Ending::Fault, "faulted"),
            (Ending::NoEnd, "did not end"),
            (Ending::OutOfBounds, "wrote out of bounds"),
            (Ending::Differs, "gave other results"),
            (Ending::DiffersOnOtherInput, "went wrong once the input was changed"),
            (Ending::Refused, "did not launch"),
            (Ending::NotCompiled, "did not compile"),
        ];
        ways.into_iter().filter_map(|(ending, happened)| {
            let failed: Vec<&Trial> = self.trials.iter().filter(|trial| trial.outcome == ending).collect();
            let cause = failed.first()?.error.as_ref().map(|cause| format!(" ({cause})")).unwrap_or_default();
            let variants = some_of(distinct(failed.iter().map(|trial| trial.changes(&self.trials[0]))));
            Some(format!(
                "`{}`: {} {happened}, with {variants}{cause}.",
                label(&self.name),
                count(failed.len(), "variant")
            ))
        })
    }

    pub(super) fn remarks(&self) -> impl Iterator<Item = String> {
        let doubt = self.doubt.map(|doubt| format!("Only variants that are proved safe were tried, because {doubt}."));
        doubt.into_iter().chain(self.gain_with_rounding()).chain(self.notes.iter().cloned())
    }

    fn gain_with_rounding(&self) -> Option<String> {
        let rounded =
            self.trials.iter().filter(|trial| trial.is_rounding()).filter_map(|trial| Some((trial, trial.us?)));
        let (trial, us) = rounded.min_by(|a, b| a.1.total_cmp(&b.1))?;
        let answer_us = self.best.as_ref().and_then(|best| best.us).unwrap_or(self.us);
        (us * WORTH_A_TOLERANCE < answer_us).then(|| {
            format!(
                "With {} the kernel runs {:.2} times as fast, but its results differ by {:.1e} of the largest value, as when sums \
                 are made in another order. Give {} to accept such differences.",
                trial.changes(&self.trials[0]),
                self.us / us,
                trial.difference.unwrap_or(0.0),
                option_set("tolerance", "1e-4")
            )
        })
    }
}
