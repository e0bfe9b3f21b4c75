//! The report of `warpfit measure`.

mod trials;

use super::cell;
use crate::data::recording::{self, Recording};
use crate::questions::measure::Scorecard;
use crate::questions::measure::scorecard::{Figure, Part, Score, Trial, Value};
use crate::report::document::{Block, Document, Table, Tone};
use crate::report::{Outcome, View};
use crate::words::{count, list, number, percent};

impl Part {
    /// Its key in JSON, and its title.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::TinyBlocks => ("tiny_blocks", "The same threads in smaller blocks"),
            Self::Residency => ("residency", "Resident blocks"),
            Self::Launches => ("launches", "Launches"),
            Self::Concurrency => ("concurrency", "Kernels at once"),
            Self::Workloads => ("workloads", "Workloads"),
            Self::Kernels => ("kernels", "Real kernels against the driver"),
            Self::Graphs => ("graphs", "Graphs"),
            Self::Copies => ("copies", "Copies"),
            Self::DependentLaunches => ("dependent_launches", "Dependent launches"),
            Self::PartitionSizes => ("partition_sizes", "Sizes of green contexts"),
            Self::Partitions => ("partitions", "Workloads in green contexts"),
            Self::NestedLaunches => ("nested_launches", "Kernels launched from a kernel"),
            Self::Processes => ("processes", "Processes that take turns"),
            Self::Slowdown => ("slowdown", "Kernels that slow each other"),
        }
    }
}

fn are(trials: usize) -> String {
    format!("{} {}", count(trials, "trial"), if trials == 1 { "is" } else { "are" })
}

impl Scorecard {
    fn has_finding(&self) -> bool {
        self.scores.iter().any(|score| score.wrong > 0 && !score.experiment.is_simulated())
    }

    fn disturbed(&self) -> usize {
        self.trials.iter().filter(|trial| trial.disturbed).count()
    }

    /// The trials right and scored in the experiments that `chosen` picks, unless none was scored.
    fn total(&self, chosen: impl Fn(Part) -> bool) -> Option<(usize, usize)> {
        let scores = self.scores.iter().filter(|score| chosen(score.experiment));
        let total = scores.fold((0, 0), |(right, all), score| (right + score.right, all + score.right + score.wrong));
        Some(total).filter(|&(_, all)| all > 0)
    }

    fn verdict(&self) -> String {
        let share = |(right, all): (usize, usize), noun: &str| match (right, all) {
            (1, 1) => format!("the one {noun}"),
            (2, 2) => format!("both {noun}s"),
            _ if right == all => format!("all {}", count(all, noun)),
            _ => format!("{} of {}", number(right), count(all, noun)),
        };
        let parts = [
            self.total(|part| !part.is_simulated() && part != Part::Kernels)
                .map(|total| format!("the prediction held in {}", share(total, "trial"))),
            self.total(Part::is_simulated)
                .map(|total| format!("the simulator's timeline was right for {}", share(total, "workload"))),
            self.total(|part| part == Part::Kernels)
                .map(|total| format!("warpfit agrees with the driver on {}", share(total, "kernel"))),
        ];
        let (gpu, parts) = (&self.gpu.name, list(parts.into_iter().flatten(), "and"));
        match (self.disturbed(), parts.is_empty()) {
            (0, true) => format!("On {gpu}, there was no prediction to score."),
            (0, false) => format!("On {gpu}, {parts}."),
            (_, true) => format!("{gpu} was busy with other work, so nothing is scored."),
            (trials, false) => {
                format!("{gpu} was busy with other work, so {} not scored; of the rest, {parts}.", are(trials))
            }
        }
    }

    fn scorecard(&self) -> Table {
        let mut table = Table::new(["experiment", ">right", ">of", ">share", ""]);
        for &Score { experiment, right, wrong, unscored, repeatable } in &self.scores {
            let all = right + wrong;
            let remarks = [
                repeatable.filter(|_| all > 0).map(|same| format!("the GPU repeats itself in {}", number(same))),
                (unscored > 0).then(|| format!("{} not scored", number(unscored))),
            ];
            let share = if all > 0 { percent(right as f64 / all as f64) } else { String::new() };
            let remarks = remarks.into_iter().flatten().collect::<Vec<_>>().join("; ");
            let tone = match wrong {
                _ if all == 0 => Tone::Muted,
                0 => Tone::Good,
                _ if experiment.is_simulated() => Tone::Plain,
                _ => Tone::Bad,
            };
            table.row(tone, [experiment.names().1.into(), number(right), number(all), share, remarks]);
        }
        table
    }
}

impl View for Scorecard {
    const NAME: &'static str = "measure";

    fn document(&self) -> Document {
        let tone = match View::outcome(self) {
            Outcome::Fine if self.scores.iter().all(|score| score.wrong == 0) => Tone::Good,
            Outcome::Fine => Tone::Plain,
            Outcome::Finding => Tone::Bad,
            Outcome::Incomplete => Tone::Warning,
        };
        let mut document = Document::new(tone, self.verdict());
        let (cc, sms) = (self.gpu.cc(), count(self.gpu.sms.unwrap_or_default(), "SM"));
        let release = self.driver.as_ref().map(|release| format!(" {release}")).unwrap_or_default();
        document.note(format!("Compute capability {cc}, {sms}; driver{release} for CUDA {}.", self.cuda));
        for trials in self.trials.chunk_by(|a, b| a.experiment == b.experiment) {
            document.heading(trials[0].experiment.names().1);
            trials::show(&mut document, trials, self.in_full);
        }
        document.list("Notes", self.gpu.assumptions().iter().chain(&self.notes));
        if self.has_finding() {
            document.note(
                "A wrong prediction is a bug in warpfit. Please report it with the file that `warpfit measure \
                 --save FILE` writes.",
            );
        }
        if self.trials.len() > 1 {
            document.heading("Scorecard");
            document.push(Block::Table(self.scorecard()));
        }
        document
    }

    fn rows(&self) -> Table {
        let bare = |value: Value| match value {
            Value::YesOrNo(yes) => yes.to_string(),
            Value::Count(count) => count.to_string(),
            Value::Between([least, most]) => format!("{least} to {most}"),
            Value::Microseconds(us) => us.to_string(),
        };
        let mut table = Table::new(["experiment", "case", "right", "name", "predicted", "measured", "detail"]);
        for Trial { experiment, case, right, figures, .. } in &self.trials {
            for Figure { name, predicted, measured, detail } in figures {
                let trial = [experiment.names().0.into(), case.clone(), cell(*right)];
                let figure = [(*name).into(), cell(predicted.map(bare)), bare(*measured), cell(detail.as_ref())];
                table.row(Tone::Plain, trial.into_iter().chain(figure));
            }
        }
        table
    }

    fn outcome(&self) -> Outcome {
        if !View::warnings(self).is_empty() {
            Outcome::Incomplete
        } else if self.has_finding() {
            Outcome::Finding
        } else {
            Outcome::Fine
        }
    }

    fn warnings(&self) -> Vec<String> {
        let busy = (self.disturbed() > 0).then(|| {
            let sign = self.busy.as_deref().unwrap_or("trials were interrupted again and again");
            format!(
                "other work was using the GPU ({sign}), so {} not scored; measure again when it is idle",
                are(self.disturbed())
            )
        });
        let empty = self.is_empty().then(|| "there is no trial to score".into());
        busy.into_iter().chain(empty).chain(self.skipped.iter().cloned()).collect()
    }
}

/// Its JSON is the saved form. Every other format shows its scorecard.
impl View for Recording {
    const NAME: &'static str = "recording";
    const VERSION: u32 = recording::VERSION;

    fn document(&self) -> Document {
        self.score().map_or_else(|error| Document::new(Tone::Bad, error.to_string()), |card| card.document())
    }

    fn rows(&self) -> Table {
        self.score().map(|card| card.rows()).unwrap_or_default()
    }
}
