//! Decides whether a variant wins: it must beat the program's own launch in fresh runs, by more than their noise.

use super::answer::Trial;
use super::study::{Halt, Study};
use crate::sorting::Sorting;

/// A smaller gain is not worth a change, and often does not survive the next run.
const LEAST_GAIN: f64 = 1.03;
/// Likewise, in microseconds: timing a launch cannot tell less.
const LEAST_GAIN_US: f64 = 1.0;
/// What a variant must gain for each setting that it changes, for a block that is no power of two, and for being only
/// checked and not proved.
const PRICE_OF_A_CHANGE: f64 = 1.015;
const PRICE_OF_NO_PROOF: f64 = 1.02;
/// A cap binds every launch of the kernel, and the next compiler may do something else with it.
const PRICE_OF_A_CAP: f64 = 1.03;
const MOST_SECOND_CHECKS: usize = 16;
const FINALISTS: usize = 5;
/// The time to spend on one variant in one go.
const HEAT_US: f64 = 20_000.0;
const FEWEST_PAIRS: usize = 8;
const MOST_PAIRS: usize = 200;
/// A race may give the right results by luck, so the winner's are compared this many times more.
const MORE_CHECKS: usize = 2;
/// Standard deviations for a confidence of 99%.
const CONFIDENCE: f64 = 2.58;

pub(super) fn median(mut values: Vec<f64>) -> f64 {
    values.order_by(f64::total_cmp);
    values.get(values.len().saturating_sub(1) / 2).map_or(f64::NAN, |low| low.midpoint(values[values.len() / 2]))
}

/// How many times as fast as `own` the `other` was in each round.
pub(super) fn ratios(own: &[f64], other: &[f64]) -> Vec<f64> {
    own.iter().zip(other).map(|(own, other)| own / other).collect()
}

/// Where the median of what `values` are drawn from lies, whatever their distribution: each is above it by chance 1/2.
fn confidence_interval(mut values: Vec<f64>) -> [f64; 2] {
    values.order_by(f64::total_cmp);
    let count = values.len() as f64;
    let outside = ((count - CONFIDENCE * count.sqrt()) / 2.0).max(0.0) as usize;
    [values[outside], values[values.len() - 1 - outside]]
}

impl Study<'_> {
    fn merit(&self, trial: &Trial) -> f64 {
        let own = self.own();
        let is_odd = trial.block != own.block && !trial.block.count().is_power_of_two();
        let changes = [trial.block != own.block, trial.is_regridded(own), trial.carveout != own.carveout, is_odd];
        let price = PRICE_OF_A_CHANGE.powi(changes.into_iter().map(i32::from).sum());
        let price = price * if trial.cap.is_some() { PRICE_OF_A_CAP } else { 1.0 };
        trial.us.map_or(0.0, |us| self.own_us() / us / price / if trial.proved { 1.0 } else { PRICE_OF_NO_PROOF })
    }

    /// The trials that seem faster than the program's own, the best first.
    fn ranking(&self) -> Vec<usize> {
        let seems_faster = |trial: &Trial| {
            self.is_eligible(trial) && trial.us.is_some_and(|us| us * PRICE_OF_A_CHANGE < self.own_us())
        };
        let mut ranking: Vec<usize> =
            (0..self.trials.len()).filter(|&index| seems_faster(&self.trials[index])).collect();
        ranking.order_by(|&a, &b| self.merit(&self.trials[b]).total_cmp(&self.merit(&self.trials[a])));
        ranking
    }

    /// The trial to go on from, which may be the program's own.
    pub(super) fn fastest(&self) -> usize {
        self.ranking().first().copied().unwrap_or(0)
    }

    /// The fastest of many first looks is partly luck, so the finalists are timed again, and the winner once more.
    pub(super) fn winner(&mut self) -> Result<Option<usize>, Halt> {
        let mut unproved = self.ranking();
        unproved.retain(|&index| !self.trials[index].proved);
        unproved.truncate(MOST_SECOND_CHECKS);
        self.check_on_other_inputs(&unproved)?;
        let mut finalists = self.ranking();
        finalists.retain(|index| self.trials[*index].proved || unproved.contains(index));
        finalists.truncate(FINALISTS);
        self.time(&finalists, self.rounds(HEAT_US, 2, 25))?;
        for index in self.ranking().into_iter().filter(|index| finalists.contains(index)) {
            if self.trials[index].us.is_some_and(|us| self.own_us() / us > self.least_gain()) && self.confirms(index)? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    fn least_gain(&self) -> f64 {
        LEAST_GAIN.max(self.own_us() / (self.own_us() - LEAST_GAIN_US).max(f64::EPSILON))
    }

    fn confirms(&mut self, index: usize) -> Result<bool, Halt> {
        for _ in 0..MORE_CHECKS {
            let mut trial = self.trials[index].clone();
            self.run_once(&mut trial)?;
            if !trial.outcome.is_right() {
                self.trials[index] = trial;
                return Ok(false);
            }
        }
        let (mut own, mut other) = (Vec::new(), Vec::new());
        loop {
            let times = self.time(&[index], self.rounds(HEAT_US, FEWEST_PAIRS, 40))?;
            let [more_own, more_other] = times.as_slice() else { return Ok(false) };
            own.extend(more_own);
            other.extend(more_other);
            let [least, most] = confidence_interval(ratios(&own, &other));
            let wins = least > self.least_gain();
            if wins || most < self.least_gain() || own.len() >= MOST_PAIRS || self.is_out_of_time() {
                self.trials[index].us = Some(self.own_us() / median(ratios(&own, &other)));
                return Ok(wins);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// By the binomial distribution, 8 draws are all on one side by chance 0.8%, and of 100 at most 37 are below by 0.6%.
    #[test]
    fn the_interval_is_that_of_the_sign_test() {
        let interval = |count: u32| confidence_interval((1..=count).rev().map(f64::from).collect());
        assert_eq!([interval(8), interval(100)], [[1.0, 8.0], [38.0, 63.0]]);
    }
}
