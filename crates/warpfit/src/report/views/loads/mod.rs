//! What loads where, and the parts of that which `inspect` shows too.

mod headline;
mod missing;

use std::collections::BTreeMap;

pub(super) use missing::Gaps;
use missing::{kernel_count, spellings};

use super::cell;
use crate::data::code::{Loads, MissingCause, SkipReason, Skipped};
use crate::front_end::option;
use crate::hardware::{Architecture, Capability, Device, Target};
use crate::questions::loads::{Coverage, GpuCoverage, TargetList};
use crate::report::document::{Block, Document, Item, Table, Tone};
use crate::report::{Outcome, View};
use crate::sorting::Sorting;
use crate::words::{count, distinct, list, number, sentence};

const FILES_SHOWN: usize = 20;

impl View for Coverage {
    const NAME: &'static str = "loads";

    fn document(&self) -> Document {
        let mut document = self.headline();
        if !self.targets.is_empty() {
            document.push(Block::Table(self.table()));
            self.versions(&mut document);
        }
        if let Some(smallest) = self.smallest.as_ref().filter(|_| !self.has_no_kernels) {
            self.files(&mut document);
            self.gaps(&mut document);
            self.fewest_targets(&mut document, smallest);
        }
        if let Some(surplus) = &self.can_go {
            document.push(Block::Item(surplus.item()));
        }
        document.list("Not read", skipped_lines(&self.skipped));
        document.list("Assumed", self.assumptions.iter().map(|note| sentence(note)));
        document
    }

    fn rows(&self) -> Table {
        let mut table = Table::new(["gpu", "cc", "loads", "uses", "missing_kernels", "min_driver", "driver"]);
        for result in &self.results {
            let verdict = [result.gpu.clone(), result.cc.to_string(), cell(result.loads), spaced(&result.uses)];
            let cells = verdict.into_iter().chain([
                cell(kernel_count(&result.missing)),
                cell(result.min_driver),
                cell(result.driver),
            ]);
            table.row(Tone::Plain, cells);
        }
        table
    }

    fn outcome(&self) -> Outcome {
        let fails = |result: &GpuCoverage| result.loads.is_some_and(|loads| !loads.is_whole());
        if !self.warnings.is_empty() {
            Outcome::Incomplete
        } else if self.smallest.is_some() && self.results.iter().any(fails) {
            Outcome::Finding
        } else {
            Outcome::Fine
        }
    }

    fn warnings(&self) -> Vec<String> {
        self.warnings.clone()
    }
}

impl Coverage {
    fn table(&self) -> Table {
        let mut table = Table::new(["GPU", ">capability", "loads", ">driver", "from"]);
        for result in &self.results {
            let name = if self.smallest.is_some() { result.short_name.clone() } else { known_as(result.cc) };
            let name = name + &self.which_machine(result);
            let from = match (result.loads, kernel_count(&result.missing)) {
                (Some(Loads::Partly), Some(kernels)) => {
                    format!("{}, without {}", spaced(&result.uses), count(kernels, "kernel"))
                }
                _ => spaced(&result.uses),
            };
            let loads = result.loads.map_or_else(|| "?".to_owned(), |loads| loads.to_string());
            table.row(tone(result.loads), [name, result.cc.to_string(), loads, drivers(result), from]);
        }
        table
    }

    /// What tells the machine of `result` from others with the same GPU.
    fn which_machine(&self, result: &GpuCoverage) -> String {
        let mut alike = self.results.iter().filter(|other| other.gpu == result.gpu);
        let driver = result.driver.filter(|_| alike.clone().any(|other| other.driver != result.driver));
        let host = result.host.filter(|_| alike.any(|other| other.host != result.host));
        host.map(|host| format!(" with {host}")).into_iter().chain(driver.map(headline::under)).collect()
    }

    fn versions(&self, document: &mut Document) {
        let toolkits = (!self.toolkits.is_empty()).then(|| format!("built by CUDA {}", list(&self.toolkits, "and")));
        let ptx =
            (!self.ptx_versions.is_empty()).then(|| format!("its PTX version is {}", list(&self.ptx_versions, "and")));
        let has_bound = self.results.iter().any(|result| result.min_driver != result.min_driver_bound);
        let bound = has_bound.then(|| {
            "≥ marks a lower bound: the input does not name its CUDA toolkit, which may need a newer driver".to_owned()
        });
        let clauses: Vec<String> = [toolkits, ptx, bound].into_iter().flatten().collect();
        if !clauses.is_empty() {
            document.note(sentence(&clauses.join("; ")));
        }
    }

    /// The GPUs that get no code come first, and kernels that were never meant for a GPU last.
    fn gaps(&self, document: &mut Document) {
        let mut results: Vec<&GpuCoverage> = self.results.iter().collect();
        results.order_by_key(|result| std::cmp::Reverse(result.loads));
        for (names, gaps) in shared_gaps(&results, |result| result.gaps().wrong_processor().zip(result.host)) {
            Gaps { gpu: &names, ..gaps }.push_wrong_processor(document);
        }
        let lacking = |result: &GpuCoverage| Some(result.gpu.clone()).filter(|_| result.has_gap(MissingCause::NoCode));
        shared_gaps(&results, lacking).iter().for_each(|(_, gaps)| gaps.push_without_code(document, None));
        if let Some(to_add) = &self.to_add {
            let is_certain = results.first().is_some_and(|worst| worst.loads == Some(Loads::No));
            let unless = if is_certain { "" } else { "unless those kernels are meant for other GPUs, " };
            let whose = if is_certain { "the build" } else { "their build" };
            let text = format!("{unless}add {} to {whose}, or get a build that has it", list(&to_add.targets, "and"));
            document.push(Block::Item(Item { helps: spellings(to_add), ..Item::new(Tone::Plain, "fix", text) }));
        }
        let refusal = |result: &GpuCoverage| result.gaps().wrong_driver().map(|need| (need, result.driver));
        for (names, gaps) in shared_gaps(&results, refusal) {
            Gaps { gpu: &names, ..gaps }.push_wrong_driver(document);
        }
        results.retain(|result| !result.lacks_what_it_should_have() && !result.missing.is_empty());
        match results[..] {
            [] => {}
            [only] => only.gaps().push_for_other_gpus(document),
            _ => document.note(format!(
                "The kernels that {} cannot load are made for one other architecture, or only for later ones. A \
                 library picks such kernels only on a GPU that can run them. To list those kernels, ask about a \
                 single GPU.",
                list(results.iter().map(|result| &result.short_name), "and")
            )),
        }
    }

    fn fewest_targets(&self, document: &mut Document, smallest: &TargetList) {
        if self.targets.is_empty() {
            let text = "for machine code on each of these GPUs";
            document.push(Block::Item(Item { helps: spellings(smallest), ..Item::new(Tone::Plain, "build", text) }));
        } else if self.results.len() > 1 {
            document.text(format!("The fewest targets that cover these GPUs: {}.", list(&smallest.targets, "and")));
        }
        if let [oldest, _, ..] = smallest.targets[..] {
            let ptx = Target { ptx: true, ..oldest };
            document.note(format!(
                "PTX for {ptx} alone would load on all these GPUs by JIT compilation. But that PTX cannot use the \
                 newer GPUs' features, and needs a driver as new as the toolkit."
            ));
        }
    }

    /// A wheel may hold one library for each toolkit, of which only one has to load.
    fn files(&self, document: &mut Document) {
        let differs = |result: &GpuCoverage| result.files.values().any(|&loads| Some(loads) != result.loads);
        let Some(files) = self.results.iter().find(|result| differs(result)).map(|result| &result.files) else {
            return;
        };
        let machine = |result: &GpuCoverage| result.short_name.clone() + &self.which_machine(result);
        let machines: Vec<String> = self.results.iter().map(machine).collect();
        let mut table = Table::new(std::iter::once("file").chain(machines.iter().map(String::as_str)));
        for file in files.keys().take(FILES_SHOWN) {
            let verdicts = self.results.iter().map(|result| cell(result.files.get(file)));
            table.row(Tone::Plain, std::iter::once(file_name(file).to_owned()).chain(verdicts));
        }
        document.push(Block::Table(table));
        if files.len() > FILES_SHOWN {
            document.note(format!("{} lists all {} files.", option("json"), number(files.len())));
        }
    }
}

impl GpuCoverage {
    fn gaps(&self) -> Gaps<'_> {
        Gaps { gpu: &self.short_name, driver: self.driver, host: self.host, missing: &self.missing }
    }

    fn lacks_what_it_should_have(&self) -> bool {
        self.missing.iter().any(|group| group.cause != MissingCause::ForOtherGpus)
    }
}

/// For each distinct `cause`, the names of the GPUs that have it, and the gaps of the first.
fn shared_gaps<'a, Cause: Clone + Eq + std::hash::Hash>(
    results: &[&'a GpuCoverage],
    cause: impl Fn(&GpuCoverage) -> Option<Cause>,
) -> Vec<(String, Gaps<'a>)> {
    let with_cause = |shared: Cause| {
        let alike: Vec<_> = results.iter().filter(|result| cause(result).as_ref() == Some(&shared)).collect();
        (list(distinct(alike.iter().map(|result| &result.short_name)), "and"), alike[0].gaps())
    };
    distinct(results.iter().filter_map(|result| cause(result))).into_iter().map(with_cause).collect()
}

/// `580+`, `525–580`, or `≥ 520` where the toolkit is not known.
fn drivers(result: &GpuCoverage) -> String {
    match (result.min_driver, result.min_driver_bound, result.max_driver) {
        (Some(first), _, Some(last)) if first == last => first.to_string(),
        (Some(first), _, Some(last)) => format!("{first}–{last}"),
        (Some(first), ..) => format!("{first}+"),
        (None, Some(bound), _) => format!("≥ {bound}"),
        (None, None, _) => String::new(),
    }
}

pub(super) fn verdict(loads: Loads, gpu: &str) -> String {
    match loads {
        Loads::Native => format!("Loads on {gpu}"),
        Loads::Jit => format!("Loads by JIT on {gpu}"),
        Loads::Partly => format!("Loads only partly on {gpu}"),
        Loads::No => format!("Will not load on {gpu}"),
    }
}

pub(super) fn tone(loads: Option<Loads>) -> Tone {
    match loads {
        Some(Loads::Native) => Tone::Good,
        Some(Loads::Jit) | None => Tone::Plain,
        Some(Loads::Partly) => Tone::Warning,
        Some(Loads::No) => Tone::Bad,
    }
}

pub(super) fn spaced<'a>(targets: impl IntoIterator<Item = &'a Target>) -> String {
    targets.into_iter().map(Target::to_string).collect::<Vec<_>>().join(" ")
}

pub(super) fn file_name(file: &str) -> &str {
    file.rsplit('/').next().unwrap_or(file)
}

/// `Ampere (A100)`.
fn known_as(cc: Capability) -> String {
    let names: Vec<&str> = Device::well_known().filter(|gpu| gpu.cc() == cc).map(Device::short_name).collect();
    let arch = Architecture::nearest(cc);
    match names[..] {
        [] if arch.tegra => format!("{} (Tegra)", arch.family),
        [] => arch.family.clone(),
        _ => format!("{} ({})", arch.family, names.join(", ")),
    }
}

/// A count for each reason. Failures are named one by one in the warnings.
pub(super) fn skipped_lines(skipped: &[Skipped]) -> Vec<String> {
    let mut totals: BTreeMap<SkipReason, usize> = BTreeMap::new();
    for skip in skipped {
        *totals.entry(skip.reason).or_default() += skip.count;
    }
    totals.into_iter().map(|(reason, total)| reason.counted(total)).collect()
}
