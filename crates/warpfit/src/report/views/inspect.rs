//! The kernels in some files: a list where it is short or asked for, and otherwise one screen.

use std::collections::{BTreeSet, HashSet};

use super::cell;
use super::loads::{Gaps, file_name, skipped_lines, spaced, tone, verdict};
use crate::data::code::{Caveat, Loads};
use crate::front_end::{option, option_set};
use crate::hardware::{Capability, Target};
use crate::questions::inspect::{Concern, InspectedKernel, Inspection};
use crate::questions::loads::Reached;
use crate::report::document::{Block, Document, Table, Tone};
use crate::report::{Outcome, View};
use crate::words::{count, known, list, number, percent, shorten};

/// More kernels than this get an overview.
const LONGEST_LIST: usize = 24;
const EXAMPLES: usize = 3;
const EXAMPLE_NAME: usize = 48;

impl View for Inspection {
    const NAME: &'static str = "inspect";

    fn document(&self) -> Document {
        let special = match &self.sizes {
            Some(sizes) => Some(sizes.document(self.overview.lists)),
            None if self.loads == Some(Loads::No) => None,
            None => self.overview.lines.then(|| self.lines_document()),
        };
        if let Some(mut document) = special {
            document.list("Not read", skipped_lines(&self.skipped));
            document.list("Assumed", self.assumptions.iter().map(|note| crate::words::sentence(note)));
            return document;
        }
        let mut document = self.headline();
        let facts = self.facts();
        if !facts.is_empty() {
            document.push(Block::Facts(facts));
        }
        let gpu = self.overview.gpu.as_deref().unwrap_or_default();
        let gaps = Gaps { gpu, driver: self.overview.driver, host: self.overview.host, missing: &self.missing };
        gaps.push_without_code(&mut document, self.overview.to_add.as_ref());
        gaps.push_wrong_processor(&mut document);
        gaps.push_wrong_driver(&mut document);
        gaps.push_for_other_gpus(&mut document);
        if !self.overview.lists && self.kernels.len() > LONGEST_LIST {
            self.examples(&mut document);
        } else if !self.kernels.is_empty() {
            let rows: Vec<_> = self.kernels.iter().map(|row| (row, None)).collect();
            document.push(Block::Table(self.table(&rows)));
        }
        super::figures::inspection(&mut document, self);
        document.list("Not read", skipped_lines(&self.skipped));
        document.list(
            "Assumed",
            self.assumptions.iter().cloned().chain(self.unknowns()).map(|note| crate::words::sentence(&note)),
        );
        document
    }

    fn rows(&self) -> Table {
        match &self.sizes {
            Some(sizes) => return sizes.rows(),
            None if self.overview.lines => return self.lines_rows(),
            None => {}
        }
        let titles = "symbol name arch regs static_smem barriers launch_bounds min_blocks required_block required_cluster \
                      max_cluster stack spill_stores spill_loads dynamic_smem caveats file max_block_threads best_occupancy";
        let mut table = Table::new(titles.split(' '));
        for InspectedKernel { kernel, potential, .. } in &self.kernels {
            let used = &kernel.resources;
            let mut cells = vec![kernel.symbol.to_string(), kernel.name.to_string(), cell(kernel.arch)];
            cells.extend([used.regs, used.static_smem, used.barriers, used.launch_bounds, used.min_blocks].map(cell));
            cells.extend([used.required_block, used.required_cluster].map(cell));
            cells.extend([used.max_cluster, kernel.stack, kernel.spill_stores, kernel.spill_loads].map(cell));
            let caveats: Vec<&str> = kernel.caveats.iter().map(|&caveat| caveat_words(caveat)).collect();
            cells.extend([cell(kernel.dynamic_smem), caveats.join("; "), kernel.file.to_string()]);
            cells.extend([cell(potential.max_block_threads), cell(potential.best_occupancy)]);
            table.row(Tone::Plain, cells);
        }
        table
    }

    fn outcome(&self) -> Outcome {
        match self.loads {
            _ if !self.overview.complete || self.overview.open_question.is_some() => Outcome::Incomplete,
            Some(Loads::Partly | Loads::No) => Outcome::Finding,
            _ if self.lines_are_unknown() => Outcome::Incomplete,
            _ if self.gpu.is_some() && self.overview.unlaunchable > 0 => Outcome::Finding,
            _ => Outcome::Fine,
        }
    }

    fn warnings(&self) -> Vec<String> {
        let lines =
            self.lines_are_unknown().then(|| "lines are read from machine code, and the input has none".to_owned());
        self.overview.warnings.iter().chain(&self.overview.open_question).cloned().chain(lines).collect()
    }
}

impl Inspection {
    fn listed_targets(&self) -> BTreeSet<Target> {
        self.kernels().filter_map(|kernel| kernel.arch).collect()
    }

    fn headline(&self) -> Document {
        let (listed, read, targets) = (self.kernels.len(), self.overview.read, self.listed_targets());
        let mut kernels = count(read, "kernel");
        // The targets of a shortened list need not be those of all the kernels.
        let targets = if listed < read { BTreeSet::new() } else { targets };
        if targets.len() > 3 || (targets.len() > 1 && self.gpu.is_none()) {
            let distinct = self.kernels().map(|kernel| &kernel.symbol).collect::<HashSet<_>>().len();
            kernels += &format!(" ({} distinct, over {} targets)", number(distinct), targets.len());
        } else if !targets.is_empty() {
            kernels += &format!(" for {}", list(&targets, "and"));
        }
        let mut sentence = match (self.loads, &self.overview.gpu) {
            (Some(Loads::No), Some(gpu)) => verdict(Loads::No, gpu),
            (Some(loads), Some(gpu)) => format!("{}{}: {kernels}", verdict(loads, gpu), self.overview.condition),
            (None, Some(gpu)) if self.overview.open_question.is_some() => {
                return Document::new(
                    Tone::Warning,
                    format!("Cannot tell what loads on {gpu}: this input does not show PTX."),
                );
            }
            _ => kernels,
        };
        let unlaunchable = self.overview.unlaunchable;
        if unlaunchable > 0 {
            sentence += &format!("; {} cannot launch", number(unlaunchable));
        }
        if listed < read && self.loads != Some(Loads::No) {
            sentence += &format!(". {}", self.selection());
        }
        if !self.overview.complete && self.targets.is_empty() && read == 0 {
            return Document::new(Tone::Warning, "No kernel could be read.");
        }
        if !self.overview.complete {
            return Document::new(Tone::Warning, sentence + "; not everything could be read.");
        }
        Document::new(if unlaunchable > 0 { Tone::Bad } else { tone(self.loads) }, sentence + ".")
    }

    /// Which kernels a shortened list holds. A count alone would read as the number that load.
    fn selection(&self) -> String {
        let concern = |concern: &Concern| match concern {
            Concern::CannotLaunch => "fails to launch",
            Concern::Spills => "is known to spill",
            Concern::LowOccupancy => "has low occupancy",
            Concern::NearStep => "would gain occupancy by using 1 or 2 fewer registers",
        };
        match self.kernels.len() {
            0 if !self.overview.only.is_empty() => {
                format!("No kernel {}", list(self.overview.only.iter().map(concern), "or"))
            }
            listed => format!("The list shows {} of them", number(listed)),
        }
    }

    fn facts(&self) -> Vec<(String, String)> {
        let (ptx, code): (Vec<&Target>, Vec<&Target>) = self.targets.iter().partition(|target| target.ptx);
        let mut facts = vec![("machine code", spaced(code)), ("PTX", spaced(ptx))];
        let run = |&[first, last]: &[Capability; 2]| {
            if first == last { first.to_string() } else { format!("{first}–{last}") }
        };
        let label = |reached: Reached| match reached {
            Reached::Surely(loads) => ["native on", "by JIT on", "partly on", "not on"][loads as usize],
            Reached::UnderSomeDrivers => "under some drivers on",
            Reached::OnlyWithPtx => "only with PTX on",
        };
        for (&loads, runs) in &self.overview.reach.runs {
            facts.push((label(loads), runs.iter().map(run).collect::<Vec<_>>().join(", ")));
        }
        let tegra =
            self.overview.reach.tegra.iter().map(|(&loads, all)| format!("{} {}", label(loads), list(all, "and")));
        facts.push(("Tegra (Jetson)", tegra.collect::<Vec<_>>().join("; ")));
        facts
            .into_iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(label, value)| (label.to_owned(), value))
            .collect()
    }

    /// The worst few for each concern, and how to see the rest.
    fn examples(&self, document: &mut Document) {
        let (mut rows, mut counts) = (Vec::new(), Vec::new());
        for concern in Concern::ALL {
            let (total, worst) = self.worst(concern, EXAMPLES);
            rows.extend(worst.into_iter().map(|row| (row, Some(concern))));
            let what = match concern {
                Concern::CannotLaunch => "with no block that fits an SM",
                Concern::Spills if self.kernels().any(|kernel| kernel.spill_stores.is_some()) => "with spills",
                Concern::Spills => "with a stack, for spills or local arrays",
                Concern::LowOccupancy => "at 25% occupancy or less, whatever the block",
                Concern::NearStep => "that would gain occupancy with 1 or 2 fewer registers",
            };
            counts
                .extend((total > 0).then(|| (option_set("only", concern.flag()), format!("{} {what}", number(total)))));
        }
        if rows.is_empty() {
            document.text(
                "No kernel is known to spill registers, to have low occupancy at every block size, or to gain \
                     occupancy from 1 or 2 fewer registers.",
            );
        } else {
            document.push(Block::Table(self.table(&rows)));
        }
        let all = format!("all {}, also with {} and {}", number(self.kernels.len()), option("csv"), option("json"));
        counts.push((option("all"), all));
        document.push(Block::Facts(counts));
    }

    /// Rows that stand as examples of a concern name that concern alone. Columns that say nothing are left out.
    fn table(&self, rows: &[(&InspectedKernel, Option<Concern>)]) -> Table {
        let is_list = rows.iter().all(|(_, concern)| concern.is_none());
        let notes: Vec<String> = rows.iter().map(|&(row, concern)| notes(row, concern)).collect();
        let files: HashSet<&str> = rows.iter().map(|(row, _)| file_name(&row.kernel.file)).collect();
        let titles = ["kernel", "arch", ">regs", ">smem", ">stack", ">max block", ">best", "note", "file"];
        let has_notes = notes.iter().any(|note| !note.is_empty());
        let is_triton = rows.iter().all(|(row, _)| row.kernel.dynamic_smem.is_some());
        let has_files = is_list && files.len() > 1 && !is_triton;
        let shown = [true, self.listed_targets().len() > 1, true, true, is_list, is_list, true, has_notes, has_files];
        let mut table = Table::new(titles.iter().zip(shown).filter(|(_, shown)| *shown).map(|(title, _)| title));
        for (&(row, _), note) in rows.iter().zip(notes) {
            let InspectedKernel { kernel, potential, .. } = row;
            let figure = |value: Option<u32>| match value {
                Some(value) if kernel.caveats.contains(&Caveat::Unlinked) => format!("≥{}", number(value)),
                _ => known(value),
            };
            let cells = [
                shorten(&kernel.short_name(), if is_list { usize::MAX } else { EXAMPLE_NAME }).into_owned(),
                kernel.arch.map_or_else(|| "?".to_owned(), |target| target.to_string()),
                figure(kernel.resources.regs),
                figure(row.smem()),
                figure(kernel.stack),
                known(potential.max_block_threads),
                potential.best_occupancy.map_or_else(|| "?".to_owned(), percent),
                note,
                file_name(&kernel.file).to_owned(),
            ];
            let tone = if row.weight(Concern::CannotLaunch).is_some() { Tone::Bad } else { Tone::Plain };
            table.row(tone, cells.into_iter().zip(shown).filter(|(_, shown)| *shown).map(|(cell, _)| cell));
        }
        table
    }

    /// What the figures in the table rest on.
    fn unknowns(&self) -> Vec<String> {
        let any = |test: fn(&InspectedKernel) -> bool| self.kernels.iter().any(test);
        [
            (
                any(|row| row.potential.best_occupancy.is_some() && row.kernel.dynamic_smem.is_none()),
                "the column `best` is the occupancy at the best block size, with no dynamic shared memory",
            ),
            (
                any(|row| row.kernel.arch.is_some_and(|target| target.ptx) && row.kernel.resources.regs.is_none()),
                "PTX has no register count until the driver compiles it",
            ),
            (
                any(|row| row.kernel.caveats.contains(&Caveat::Unlinked)),
                "figures marked ≥ can grow in device linking, so inspect the linked file for the final figures",
            ),
            (
                any(|row| row.kernel.arch.is_none()) && self.gpu.is_none(),
                "the input does not name every target; --gpu gives the occupancy on a GPU",
            ),
        ]
        .into_iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, text)| text.to_owned())
        .collect()
    }
}

fn caveat_words(caveat: Caveat) -> &'static str {
    match caveat {
        Caveat::Unlinked => "not linked",
        Caveat::NeedsCluster => "needs a cluster size",
        Caveat::GridCountsClusters => "grid in clusters",
        Caveat::Cooperative => "cooperative",
        Caveat::NonPortableCluster => "non-portable cluster",
        Caveat::OversizedSmem => "oversized shared memory",
        Caveat::LargeParameters => "parameters over 4 KB",
    }
}

fn concern_words(row: &InspectedKernel, concern: Concern) -> String {
    match (concern, row.kernel.all_spill_stores(), row.potential.next_step) {
        (Concern::CannotLaunch, ..) => "cannot launch".to_owned(),
        (Concern::Spills, Some(bytes), _) if row.kernel.callee_spill_stores.is_some() => {
            format!("spills {} B, with callees", number(bytes))
        }
        (Concern::Spills, Some(bytes), _) => format!("spills {} B", number(bytes)),
        (Concern::Spills, None, _) => format!("stack {} B", known(row.kernel.stack)),
        (Concern::NearStep, _, Some((regs, occupancy))) => format!("{} at {regs} regs", percent(occupancy)),
        _ => "low occupancy".to_owned(),
    }
}

/// In a list, what the columns do not show.
fn notes(row: &InspectedKernel, example_of: Option<Concern>) -> String {
    if let Some(concern) = example_of {
        return concern_words(row, concern);
    }
    let kernel = &row.kernel;
    let is_news = |&concern: &Concern| match concern {
        Concern::Spills => kernel.spill_stores.is_some(),
        concern => concern != Concern::LowOccupancy,
    };
    let concerns = Concern::ALL.into_iter().filter(is_news).filter(|&concern| row.weight(concern).is_some());
    let mut notes: Vec<String> = concerns.map(|concern| concern_words(row, concern)).collect();
    notes.extend(kernel.resources.required_block.map(|block| format!("block {block}")));
    let unshown_bounds = kernel.resources.launch_bounds.filter(|_| row.potential.max_block_threads.is_none());
    notes.extend(unshown_bounds.map(|threads| format!("block ≤{}", number(threads))));
    let cluster = kernel.resources.required_cluster.filter(|cluster| cluster.volume() > 1);
    notes.extend(cluster.map(|cluster| format!("cluster {cluster}")));
    notes.extend(kernel.resources.barriers.filter(|&barriers| barriers > 1).map(|barriers| count(barriers, "barrier")));
    notes.extend(kernel.caveats.iter().map(|&caveat| caveat_words(caveat).to_owned()));
    notes.join(", ")
}
