//! The report of `warpfit tune`.

mod charts;
mod kernel;

use super::cell;
use crate::data::code::short_name;
use crate::front_end::option;
use crate::questions::tune::{Reason, TunedKernel, Tuning};
use crate::report::document::{Block, Document, Table, Tone};
use crate::report::{Outcome, View};
use crate::sorting::Sorting;
use crate::words::{code, count, distinct, duration, list, percent, sentence, shorten};

const NAME_COLUMNS: usize = 60;
const MOST_NAMES: usize = 3;

/// Numba's names end in long tags that say nothing to a reader.
fn label(name: &str) -> String {
    let name = short_name(name);
    shorten(name.split("[abi:").next().unwrap_or(&name), NAME_COLUMNS).into_owned()
}

/// The first few of `items`, and how many more there are.
fn some_of(mut items: Vec<String>) -> String {
    let more = items.split_off(items.len().min(MOST_NAMES)).len();
    list(items.into_iter().chain((more > 0).then(|| format!("{more} more"))), "and")
}

impl View for Tuning {
    const NAME: &'static str = "tune";

    fn document(&self) -> Document {
        let mut winners: Vec<&TunedKernel> = self.kernels.iter().filter(|kernel| kernel.fix.is_some()).collect();
        winners.order_by(|a, b| b.saved_share.total_cmp(&a.saved_share));
        let tone = if self.kernels.is_empty() { Tone::Warning } else { Tone::Good };
        let mut document = Document::new(tone, self.verdict(&winners));
        for (place, kernel) in winners.iter().enumerate() {
            if place > 0 {
                document.heading(format!(
                    "{}, which saves {} of the kernel time",
                    kernel.gain(),
                    percent(kernel.saved_share)
                ));
            }
            kernel.show_fix(&mut document);
            charts::show(&mut document, kernel, place == 0);
        }
        for (place, kernel) in self.kernels.iter().filter(|kernel| kernel.fix.is_none()).enumerate() {
            charts::show(&mut document, kernel, place == 0 && winners.is_empty());
        }
        if let Some(gpu) = &self.gpu {
            document.heading(format!("Kernels, as timed on {gpu}"));
            document.push(Block::Table(self.summary()));
        }
        document.list("Variants that failed", self.kernels.iter().flat_map(TunedKernel::failures));
        document.list(
            "Notes",
            grouped(self.kernels.iter().flat_map(|kernel| kernel.remarks().map(|note| (note, &kernel.name)))),
        );
        document.list("Not tuned", self.not_tuned());
        document
    }

    fn rows(&self) -> Table {
        let titles =
            "symbol block grid dynamic_smem carveout regs macros blocks_per_sm occupancy us same_results proved best";
        let mut table = Table::new(titles.split(' '));
        for (kernel, trial) in
            self.kernels.iter().flat_map(|kernel| kernel.trials.iter().map(move |trial| (kernel, trial)))
        {
            let macros = if trial.macros.is_empty() { String::new() } else { trial.changes(&kernel.trials[0]) };
            let mut cells = vec![kernel.symbol.clone(), trial.block.to_string(), trial.grid.to_string()];
            cells.extend([Some(trial.dynamic_smem), trial.carveout, trial.regs].map(cell));
            cells.extend([macros, cell(trial.blocks_per_sm), cell(trial.occupancy), cell(trial.us)]);
            cells.extend([trial.same_results, Some(trial.proved), Some(kernel.is_best(trial))].map(cell));
            table.row(Tone::Plain, cells);
        }
        table
    }

    fn outcome(&self) -> Outcome {
        if self.kernels.is_empty() && !View::warnings(self).is_empty() { Outcome::Incomplete } else { Outcome::Fine }
    }

    fn warnings(&self) -> Vec<String> {
        let is_named = !self.kernels.is_empty() || self.skipped.iter().any(|kernel| kernel.reason != Reason::NOT_NAMED);
        let no_match = self.pattern.as_ref().filter(|_| !is_named && !self.skipped.is_empty()).map(|pattern| {
            let names = distinct(self.skipped.iter().map(|kernel| code(label(&kernel.name))));
            format!("no kernel matches `{pattern}`; the program launched {}", some_of(names))
        });
        distinct(self.warnings.iter().cloned().chain(no_match))
    }
}

/// Each sentence once, after the names of the kernels that it is about.
fn grouped<'a>(sentences: impl Iterator<Item = (String, &'a String)>) -> Vec<String> {
    let sentences: Vec<_> = sentences.collect();
    let with_names = |text: &String| {
        let names = sentences.iter().filter(|(other, _)| other == text).map(|(_, name)| code(label(name)));
        format!("{}: {text}", some_of(distinct(names)))
    };
    distinct(sentences.iter().map(|(text, _)| text)).into_iter().map(with_names).collect()
}

impl Tuning {
    fn verdict(&self, winners: &[&TunedKernel]) -> String {
        let saved = format!("{} of the program's kernel time", percent(self.saved_share));
        let variants: usize = self.kernels.iter().map(|kernel| kernel.trials.len() - 1).sum();
        match (winners, &self.kernels[..]) {
            ([only], _) => format!("{}, which saves {saved}.", only.gain()),
            ([first, others @ ..], _) => {
                format!(
                    "{}. Together with the changes to {}, this saves {saved}.",
                    first.gain(),
                    count(others.len(), "other kernel")
                )
            }
            ([], []) if self.skipped.is_empty() => "No kernel was tuned, because none was seen to run.".into(),
            ([], []) => {
                format!("No kernel was tuned, though the program launched {}.", count(self.skipped.len(), "kernel"))
            }
            ([], _) if variants == 0 => "No variant could be tried, so nothing is known to be faster.".into(),
            ([], [only]) => format!(
                "Keep your launch of `{}`. warpfit tried {}, and none was both correct and clearly faster.",
                label(&only.name),
                count(variants, "variant")
            ),
            ([], all) => format!(
                "Keep your launches. warpfit tried {} of {}, and none was both correct and clearly faster.",
                count(variants, "variant"),
                count(all.len(), "kernel")
            ),
        }
    }

    fn not_tuned(&self) -> Vec<String> {
        let named = self.skipped.iter().filter(|kernel| kernel.reason != Reason::NOT_NAMED);
        let (of_libraries, others): (Vec<_>, Vec<_>) = named.partition(|kernel| kernel.reason == Reason::LIBRARY);
        let libraries = (!of_libraries.is_empty()).then(|| {
            format!(
                "Libraries ran {}, with {} of the kernel time. A library's kernel is tuned only if {} names it.",
                count(of_libraries.len(), "kernel"),
                percent(of_libraries.iter().map(|kernel| kernel.share).sum::<f64>().min(1.0)),
                option("kernel")
            )
        });
        let reasons = others.into_iter().map(|kernel| (sentence(&kernel.reason.to_string()), &kernel.name));
        grouped(reasons).into_iter().chain(libraries).collect()
    }

    fn summary(&self) -> Table {
        let mut table = Table::new(["kernel", ">share", ">yours", ">fastest", ">variants", "with"]);
        for kernel in &self.kernels {
            let (best, own) = (kernel.best.as_ref(), &kernel.trials[0]);
            let cells = [
                label(&kernel.name),
                percent(kernel.share),
                duration(kernel.us),
                best.and_then(|best| best.us).map_or("-".into(), duration),
                (kernel.trials.len() - 1).to_string(),
                best.map_or("keep yours".into(), |best| best.changes(own)),
            ];
            table.row(if best.is_some() { Tone::Good } else { Tone::Plain }, cells);
        }
        table
    }
}
