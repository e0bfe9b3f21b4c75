//! The report of `warpfit run`: what failed, what ran, and what would fail elsewhere.

mod elsewhere;
mod failure;

use super::cell;
use super::check::help;
use crate::data::code::short_name;
use crate::front_end::option;
use crate::questions::run::{LaunchFacts, Row, Run};
use crate::report::document::{Block, Document, Item, Table, Tone};
use crate::report::{Outcome, View};
use crate::words::{code, count, distinct, known, list, number, percent, shorten, size};

const NAME_COLUMNS: usize = 60;
const MOST_ADVISED: usize = 5;
const MOST_EXPLAINED: usize = 20;

impl View for Run {
    const NAME: &'static str = "run";

    fn document(&self) -> Document {
        let tone = match View::outcome(self) {
            Outcome::Fine => Tone::Good,
            _ if self.has_finding() => Tone::Bad,
            _ => Tone::Warning,
        };
        let mut document = Document::new(tone, self.verdict());
        if self.left_running > 0 {
            document.note("Processes that the program left running were watched only until the program ended.");
        }
        failure::show_all(&mut document, self);
        failure::show_tries(&mut document, self);
        self.elsewhere.iter().for_each(|gpu| elsewhere::show(&mut document, gpu, self.top));
        if !self.elsewhere.is_empty() && !self.kernels.is_empty() {
            document.note("A library, or the program itself, may choose other kernels and sizes on another GPU.");
        }
        self.show_launches(&mut document);
        self.show_faster_launches(&mut document);
        document
    }

    fn rows(&self) -> Table {
        let titles = "name symbol gpu grid block cluster regs static_smem dynamic_smem count cuda_error faults \
                      blocks_per_sm occupancy limited_by waves";
        let mut table = Table::new(titles.split_whitespace());
        let start = |launch: &LaunchFacts, symbol: &Option<String>, times: u64| {
            let mut cells = Vec::from([&launch.name, symbol, &launch.gpu].map(|text| cell(text.as_ref())));
            cells.extend([launch.grid, launch.block, launch.cluster].map(cell));
            cells.extend([launch.regs, launch.static_smem, launch.dynamic_smem].map(cell));
            cells.into_iter().chain([times.to_string()])
        };
        let failed = self.failed.iter().map(|one| (&one.launch, &one.symbol, one.count, &*one.cuda_error, &one.faults));
        let trials = self.elsewhere.iter().flat_map(|gpu| &gpu.would_fail);
        let trials = trials.map(|one| (&one.launch, &one.symbol, one.count, one.cuda_error.unwrap_or(""), &one.faults));
        for (launch, symbol, times, error, faults) in failed.chain(trials) {
            let codes: Vec<&str> = faults.iter().map(|fault| fault.code.key()).collect();
            let rest = [error, &codes.join(" "), "", "", "", ""].map(String::from);
            table.row(Tone::Plain, start(launch, symbol, times).chain(rest));
        }
        for row in &self.kernels {
            let limits: Vec<&str> = row.limited_by.iter().map(|limit| limit.key()).collect();
            let figures = [cell(row.blocks_per_sm), cell(row.occupancy), limits.join(" "), cell(row.waves)];
            let no_fault = [String::new(), String::new()];
            table.row(Tone::Plain, start(&row.launch, &row.symbol, row.count).chain(no_fault).chain(figures));
        }
        table
    }

    fn outcome(&self) -> Outcome {
        match () {
            () if !View::warnings(self).is_empty() => Outcome::Incomplete,
            () if self.has_finding() => Outcome::Finding,
            () => Outcome::Fine,
        }
    }

    fn warnings(&self) -> Vec<String> {
        let mut warnings = self.warnings.clone();
        let unsettled: Vec<_> = self.elsewhere.iter().filter(|gpu| gpu.launches.is_none()).collect();
        if !unsettled.is_empty() && !self.has_finding() {
            let gpus = list(unsettled.iter().map(|gpu| &gpu.short_name), "and");
            warnings.push(match self.kernels.is_empty() {
                true => format!("there was no launch to try on {gpus}"),
                false => format!("it is not known whether every launch would succeed on {gpus}"),
            });
        }
        warnings
    }
}

impl Run {
    fn has_finding(&self) -> bool {
        !self.failed.is_empty() || self.elsewhere.iter().any(|gpu| gpu.launches == Some(false))
    }

    fn verdict(&self) -> String {
        let failures = self.failed.iter().map(|failure| failure.count.max(1)).sum::<u64>() + self.unlisted_failures;
        let gpus = distinct(self.kernels.iter().filter_map(|row| row.launch.gpu.as_deref()));
        let place = if gpus.is_empty() { String::new() } else { format!(" on {}", list(gpus, "and")) };
        let ran = format!("{} ran{place}", count(self.launches, "launch"));
        let mut verdict = match (failures, self.launches) {
            _ if self.processes == 0 => "The program did not use CUDA.".into(),
            (0, 0) if !self.warnings.is_empty() => "No launch was seen.".into(),
            (0, 0) => "The program launched no kernel.".into(),
            (0, _) if !self.warnings.is_empty() => format!("No launch that warpfit saw failed: {ran}."),
            (0, _) => format!("Nothing failed: {ran}."),
            _ => format!("{} failed, and {ran}.", count(failures, "call")),
        };
        let refusing: Vec<_> = self.elsewhere.iter().filter(|gpu| gpu.launches == Some(false)).collect();
        if !refusing.is_empty() {
            verdict += &format!(" Some would fail on {}.", list(refusing.iter().map(|gpu| &gpu.short_name), "and"));
        }
        if self.exit_code != 0 {
            verdict += &format!(" The program ended with code {}.", self.exit_code);
        }
        verdict
    }

    /// Each kernel is shown once, with the most frequent of its launches that could be faster.
    fn show_faster_launches(&self, document: &mut Document) {
        let mut seen = rustc_hash::FxHashSet::default();
        let advised = self.kernels.iter().filter_map(|row| Some((row, row.suggestion.as_ref()?)));
        let advised: Vec<_> = advised.filter(|(row, _)| seen.insert(&row.symbol)).collect();
        for (row, fix) in advised.iter().take(MOST_ADVISED) {
            let text = format!("{} is likely to be faster with another block or grid", name(&row.launch));
            let details = vec![format!("The kernel ran with {}.", launch_in_words(&row.launch))];
            let item = Item::new(Tone::Warning, "worth a try", text);
            document.push(Block::Item(Item { details, helps: vec![help(fix)], ..item }));
        }
        if advised.len() > MOST_ADVISED {
            let more = count(advised.len() - MOST_ADVISED, "more kernel");
            document.note(format!("{} has advice for {more}.", option("json")));
        }
    }

    fn show_launches(&self, document: &mut Document) {
        if self.kernels.is_empty() {
            return;
        }
        document.heading("Launches, the most frequent first");
        let titles =
            ["kernel", ">times", "grid", "block", ">regs", ">smem", ">blocks/SM", ">occupancy", "limited by", ">waves"];
        let mut table = Table::new(titles);
        self.kernels.iter().take(self.top).for_each(|row| table.row(Tone::Plain, cells(row)));
        document.push(Block::Table(table));
        if self.kernels.len() > self.top {
            let more = count(self.kernels.len() - self.top, "more distinct launch");
            document.note(format!("And {more}; {} or {} shows them.", option("top"), option("json")));
        }
        let disputed = self.kernels.iter().filter_map(|row| Some((name(&row.launch), row.disagreement.as_ref()?)));
        for (name, rule) in distinct(disputed).into_iter().take(MOST_EXPLAINED) {
            let text =
                format!("the driver and warpfit's model disagree: the driver launched {name}, but by the model {rule}");
            document.push(Block::Item(Item::new(Tone::Warning, "note", text)));
        }
    }
}

fn cells(row: &Row) -> [String; 10] {
    let unknown = || "?".to_owned();
    let is_full = row.occupancy == Some(1.0);
    let waves = |waves: f64| if waves < 0.01 { "<0.01".into() } else { format!("{waves:.2}") };
    [
        label(&row.launch),
        number(row.count),
        cell(row.launch.grid),
        cell(row.launch.block),
        known(row.launch.regs),
        smem(&row.launch).map_or_else(unknown, |bytes| if bytes == 0 { "0".into() } else { size(bytes) }),
        known(row.blocks_per_sm),
        row.occupancy.map_or_else(unknown, percent),
        if is_full { String::new() } else { list(&row.limited_by, "and") },
        row.waves.map_or_else(unknown, waves),
    ]
}

fn smem(launch: &LaunchFacts) -> Option<u64> {
    Some(u64::from(launch.static_smem?) + u64::from(launch.dynamic_smem?))
}

/// As it stands in a sentence.
fn name(launch: &LaunchFacts) -> String {
    if launch.name.is_some() { code(label(launch)) } else { label(launch) }
}

fn label(launch: &LaunchFacts) -> String {
    launch.name.as_ref().map_or("a kernel without a name".into(), |name| {
        // Numba's names end in long tags.
        let short = short_name(name);
        shorten(short.split("[abi:").next().unwrap_or(&short), NAME_COLUMNS).into()
    })
}

/// `grid 4, block 512, 168 registers`.
fn launch_in_words(launch: &LaunchFacts) -> String {
    let shapes = [("grid", launch.grid), ("block", launch.block), ("cluster", launch.cluster)];
    let mut parts: Vec<String> =
        shapes.iter().filter_map(|(what, dims)| Some(format!("{what} {}", (*dims)?))).collect();
    parts.extend(launch.cooperative.then(|| "cooperative".into()));
    parts.extend(launch.regs.map(|regs| count(regs, "register")));
    for (kind, bytes) in [("static", launch.static_smem), ("dynamic", launch.dynamic_smem)] {
        parts.extend(
            bytes.filter(|&bytes| bytes > 0).map(|bytes| format!("{} of {kind} shared memory", count(bytes, "byte"))),
        );
    }
    parts.join(", ")
}
