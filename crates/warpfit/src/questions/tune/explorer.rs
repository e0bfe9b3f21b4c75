//! Picks what to try next among more settings than there is time for.
//!
//! Settings that are alike tend to be about as fast. A Gaussian process turns that into an estimate and a doubt for each
//! setting that was not tried, and those come next that could be the fastest.

/// So few are all tried.
const FEW: usize = 40;
/// The search ends after this many tries in a row that gained less than `PROGRESS`, or after `MOST_TRIES` in all.
const LEAST_PATIENCE: usize = 40;
/// A large space often has a narrow best, so each so many settings are worth one try of patience.
const SETTINGS_PER_PATIENT_TRY: usize = 10;
const PROGRESS: f64 = 1.01;
const MOST_TRIES: usize = 400;
/// How far above its estimate a setting's speed is taken to reach, in standard deviations.
const OPTIMISM: f64 = 2.0;
/// How unlike two settings get for each coordinate that differs at all, and for differing by its whole range.
const BY_ANY_STEP: f64 = 0.03;
const BY_WHOLE_RANGE: f64 = 0.8;
/// The part of the variance that no neighbour tells.
const NOISE: f64 = 0.01;

pub(super) struct Explorer {
    /// Each setting's coordinates, from 0 to 1.
    points: Vec<Vec<f64>>,
    /// For each setting, its row of the Cholesky factor: a weight for each try so far.
    weights: Vec<Vec<f64>>,
    tries: Vec<Try>,
    is_open: Vec<bool>,
    /// In the order in which they were reported.
    speeds: Vec<f64>,
}

/// A setting that was handed out.
struct Try {
    index: usize,
    /// Its own at that time.
    deviation: f64,
    /// `None` until it is reported.
    speed: Option<f64>,
}

impl Explorer {
    /// The first tries are taken from the start of `points`, so the most promising or a random sample belong there.
    pub fn new(mut points: Vec<Vec<f64>>) -> Self {
        for axis in 0..points.first().map_or(0, Vec::len) {
            let values = || points.iter().map(|point| point[axis]);
            let (least, most) = (values().fold(f64::MAX, f64::min), values().fold(f64::MIN, f64::max));
            points.iter_mut().for_each(|point| point[axis] = (point[axis] - least) / (most - least).max(f64::EPSILON));
        }
        let (weights, is_open) = (vec![Vec::new(); points.len()], vec![true; points.len()]);
        Self { points, weights, tries: Vec::new(), is_open, speeds: Vec::new() }
    }

    /// The index of a setting to try, while others may still be under way. `None` where no more are worth it.
    pub fn next(&mut self) -> Option<usize> {
        let (done, all) = (self.tries.len(), self.points.len());
        if done == all || (all > FEW && (self.has_stalled() || done >= MOST_TRIES)) {
            return None;
        }
        let index = if self.speeds.is_empty() || all <= FEW { done } else { self.likeliest()? };
        self.add_try(index);
        Some(index)
    }

    /// The speed is 0 for a setting that failed.
    pub fn report(&mut self, index: usize, speed: f64) {
        self.tries.iter_mut().filter(|tried| tried.index == index).for_each(|tried| tried.speed = Some(speed));
        self.speeds.push(speed);
    }

    /// A try that is under way leaves little doubt about the settings like it, which spreads the tries out.
    fn likeliest(&self) -> Option<usize> {
        let surprises = self.surprises();
        let reach = |index: usize| dot(&self.weights[index], &surprises) + OPTIMISM * self.deviation(index);
        let open = (0..self.points.len()).filter(|&index| self.is_open[index]).map(|index| (index, reach(index)));
        open.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| index)
    }

    fn has_stalled(&self) -> bool {
        let fastest = |speeds: &[f64]| speeds.iter().copied().fold(0.0, f64::max);
        let patience = LEAST_PATIENCE.max(self.points.len() / SETTINGS_PER_PATIENT_TRY);
        let (earlier, recent) = self.speeds.split_at(self.speeds.len().saturating_sub(patience));
        fastest(recent) < fastest(earlier) * PROGRESS
    }

    fn deviation(&self, index: usize) -> f64 {
        (1.0 + NOISE - dot(&self.weights[index], &self.weights[index])).max(NOISE).sqrt()
    }

    fn add_try(&mut self, index: usize) {
        let (deviation, own) = (self.deviation(index), self.weights[index].clone());
        for (point, weights) in self.points.iter().zip(&mut self.weights) {
            weights.push((likeness(point, &self.points[index]) - dot(weights, &own)) / deviation);
        }
        self.tries.push(Try { index, deviation, speed: None });
        self.is_open[index] = false;
    }

    /// How far each try's speed was from what the earlier ones suggested. One that is under way is taken to be as expected.
    fn surprises(&self) -> Vec<f64> {
        let count = self.speeds.len().max(1) as f64;
        let mean = self.speeds.iter().sum::<f64>() / count;
        let spread = (self.speeds.iter().map(|speed| (speed - mean).powi(2)).sum::<f64>() / count).sqrt();
        let mut surprises = Vec::new();
        for &Try { index, deviation, speed } in &self.tries {
            let expected = dot(&self.weights[index], &surprises);
            surprises
                .push(speed.map_or(0.0, |speed| ((speed - mean) / spread.max(f64::EPSILON) - expected) / deviation));
        }
        surprises
    }
}

fn likeness(a: &[f64], b: &[f64]) -> f64 {
    let steps = a.iter().zip(b).map(|(a, b)| (a - b).abs()).filter(|&step| step > 0.0);
    (-steps.map(|step| BY_ANY_STEP + BY_WHOLE_RANGE * step * step).sum::<f64>()).exp()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use rand::SeedableRng;
    use rand::seq::SliceRandom;

    use super::*;

    /// The macros of `bench/tune/gemm.cu` and the sizes of their launch, as the search over macros gives them.
    fn point(setting: &[f64]) -> Vec<f64> {
        let [bx, by, tn, tm, bk] = std::array::from_fn(|index| setting[index].log2());
        let (threads, blocks) = (bx + by, -(bx + tn + by + tm));
        vec![bx, by, tn, tm, bk, threads, blocks, threads + blocks]
    }

    /// How many tries the search makes with 16 under way, and after how many it is within 2% of the fastest.
    fn search(settings: &[Vec<f64>]) -> (usize, Option<usize>) {
        let time = |setting: &Vec<f64>| setting[5];
        let best = settings.iter().map(time).fold(f64::MAX, f64::min);
        let mut explorer = Explorer::new(settings.iter().map(|setting| point(setting)).collect());
        let (mut waiting, mut tries, mut near) = (VecDeque::new(), 0, None);
        loop {
            let room = 16 - waiting.len();
            waiting.extend(std::iter::from_fn(|| explorer.next()).take(room));
            let Some(index) = waiting.pop_front() else { return (tries, near) };
            explorer.report(index, best / time(&settings[index]));
            tries += 1;
            near = near.or((time(&settings[index]) <= 1.02 * best).then_some(tries));
        }
    }

    #[test]
    fn the_fastest_tiling_on_an_h200_is_found_in_a_fraction_of_the_tries() {
        let rows = include_str!("../../../../../evidence/tuning/h200-gemm.csv").lines().skip(1);
        let mut settings: Vec<Vec<f64>> =
            rows.map(|row| row.split(',').map(|cell| cell.parse().unwrap()).collect()).collect();
        for seed in 0..10 {
            settings.shuffle(&mut rand_pcg::Pcg32::seed_from_u64(seed));
            let (tries, near) = search(&settings);
            assert!(near.is_some() && tries < settings.len() / 4, "seed {seed}: {near:?} of {tries}");
        }
    }

    #[test]
    fn a_search_that_gains_nothing_still_covers_a_tenth_of_a_large_space() {
        let setting = |index: u32| [1, 10, 100, 1000].map(|unit| f64::from(index / unit % 10 + 1));
        let settings: Vec<Vec<f64>> = (0..2000).map(|index| [&setting(index)[..], &[1.0, 100.0]].concat()).collect();
        assert!((200..250).contains(&search(&settings).0));
    }
}
