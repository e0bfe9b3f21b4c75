//! The reports of `warpfit diff` and `warpfit budget`.

use super::cell;
use super::check::help;
use super::loads::file_name;
use crate::data::code::short_name;
use crate::front_end::{option, option_set};
use crate::hardware::Target;
use crate::questions::check::Fix;
use crate::questions::guard::{Audit, Breach, Changed, Diff, Measure, Renamed};
use crate::report::document::{Block, Document, Help, Item, Table, Tone};
use crate::report::{Outcome, View};
use crate::sorting::Sorting;
use crate::wording::unknown::proviso;
use crate::words::{code, count, distinct, known, list, number, shorten};

/// A comment on a pull request should fit on a screen or two.
const MOST_ROWS: usize = 30;
const MOST_FIXES: usize = 5;
const MOST_NAMES: usize = 5;

fn label(name: &str) -> String {
    shorten(&short_name(name), 80).into_owned()
}

fn place(gpu: Option<&String>, arch: Option<Target>) -> String {
    gpu.cloned().or(arch.map(|arch| arch.to_string())).unwrap_or_else(|| "?".into())
}

fn outcome(unread: &[String], found: bool) -> Outcome {
    match (unread.is_empty(), found) {
        (false, _) => Outcome::Incomplete,
        (true, true) => Outcome::Finding,
        (true, false) => Outcome::Fine,
    }
}

fn tone(outcome: Outcome, found: bool) -> Tone {
    match outcome {
        _ if found => Tone::Bad,
        Outcome::Incomplete => Tone::Warning,
        _ => Tone::Good,
    }
}

fn push_table(document: &mut Document, mut table: Table, most: usize) {
    let hidden = table.rows.len().saturating_sub(most);
    table.rows.truncate(most);
    if !table.rows.is_empty() {
        document.push(Block::Table(table));
    }
    if hidden > 0 {
        document.note(format!("{} and {} list {}.", option("json"), option("csv"), count(hidden, "more row")));
    }
}

fn push_fixes<'a>(document: &mut Document, fixes: impl Iterator<Item = (&'a str, String, &'a [Fix])>) {
    for (name, place, fixes) in fixes.filter(|(.., fixes)| !fixes.is_empty()).take(MOST_FIXES) {
        let item = Item::new(Tone::Warning, "fix", format!("for {} on {place}", code(label(name))));
        document.push(Block::Item(Item { helps: fixes.iter().map(help).collect(), ..item }));
    }
}

/// With its file, where another file has a kernel of that name.
fn label_of(row: &Changed) -> String {
    let file = row.has_namesake.then(|| format!(" in {}", file_name(&row.file)));
    label(&row.name) + &file.unwrap_or_default()
}

/// `on A100 and H100, `, or nothing where no GPU was named.
fn on_gpus<'a>(gpus: impl Iterator<Item = &'a String>) -> String {
    let gpus = distinct(gpus);
    if gpus.is_empty() { String::new() } else { format!("on {}, ", list(gpus, "and")) }
}

/// The start of the first line, where the build as a whole needs more of a machine.
fn new_needs(rows: &[&Changed]) -> String {
    let changes = || rows.iter().map(|row| &row.changes[0]);
    let processor = changes().any(|change| change.kind == Measure::Processor);
    let driver = changes().find(|change| change.kind == Measure::Driver).map(|change| match (change.old, change.new) {
        (Some(old), Some(new)) => format!("The oldest driver that runs the build rose from {old} to {new}. "),
        (None, Some(new)) => format!("The new build needs driver {new} or newer. "),
        _ => "The new build needs a newer driver. ".to_owned(),
    });
    processor.then(|| "The new build is for another processor. ".to_owned()).into_iter().chain(driver).collect()
}

fn push_new_needs(document: &mut Document, rows: &[&Changed]) {
    for message in distinct(rows.iter().map(|row| &row.changes[0].message)) {
        let alike: Vec<_> = rows.iter().filter(|row| row.changes[0].message == *message).collect();
        let change = &alike[0].changes[0];
        let label = if change.kind == Measure::Driver { "driver" } else { "processor" };
        let text = on_gpus(alike.iter().filter_map(|row| row.gpu.as_ref())) + message;
        let accept = |branch| {
            let flag = option_set("driver", branch);
            Help::new(
                format!("build as before. Or, once every machine has the newer driver, accept the change with {flag}"),
                None,
            )
        };
        let helps = Vec::from_iter(change.new.map(accept));
        document.push(Block::Item(Item { helps, ..Item::new(Tone::Bad, label, text) }));
    }
}

fn renaming(Renamed { old, new }: &Renamed) -> String {
    let spell = if label(old) == label(new) { |name: &str| shorten(name, 80).into_owned() } else { label };
    format!("{} → {}", spell(old), spell(new))
}

fn push_machine_breaches(document: &mut Document, breaches: &[&Breach]) {
    for message in distinct(breaches.iter().map(|breach| &breach.message)) {
        let alike: Vec<_> = breaches.iter().filter(|breach| breach.message == *message).collect();
        let text = on_gpus(alike.iter().filter_map(|breach| breach.gpu.as_ref())) + message;
        let names =
            some_names(distinct(alike.iter().map(|breach| &breach.name)).into_iter().map(|name| code(label(name))));
        let details = vec![format!("this keeps {names} from loading")];
        document.push(Block::Item(Item { details, ..Item::new(Tone::Bad, alike[0].limit, text) }));
    }
}

fn is_lost_target(changed: &&Changed) -> bool {
    changed.changes[0].kind == Measure::LostTarget
}

fn changes_table<'a>(rows: impl Iterator<Item = &'a Changed>, tone: Tone) -> Table {
    let moved =
        |old: Option<u32>, new| if old == new { known(new) } else { format!("{} → {}", known(old), known(new)) };
    let mut table = Table::new(["kernel", "target", ">registers", ">static smem", "change"]);
    for row in rows {
        for (index, change) in row.changes.iter().enumerate() {
            let kernel = [
                label_of(row),
                place(row.gpu.as_ref(), row.arch),
                moved(row.old_regs, row.new_regs),
                moved(row.old_static_smem, row.new_static_smem),
            ];
            table.row(
                tone,
                if index == 0 { kernel } else { Default::default() }.into_iter().chain([change.message.clone()]),
            );
        }
    }
    table
}

fn some_names(names: impl ExactSizeIterator<Item = String>) -> String {
    let others = names.len().checked_sub(MOST_NAMES + 1).map(|more| format!("{} more", number(more + 1)));
    list(names.take(MOST_NAMES).chain(others), "and")
}

impl View for Diff {
    const NAME: &'static str = "diff";

    fn document(&self) -> Document {
        let (of_build, of_kernels): (Vec<&Changed>, Vec<_>) =
            self.regressions.iter().partition(|row| row.is_about_build());
        let worse = distinct(of_kernels.iter().map(|row| (&row.symbol, row.has_namesake.then_some(&row.file)))).len();
        let compared = format!("{} compared", count(self.compared, "kernel build"));
        let verdict = match (worse, self.unread.is_empty()) {
            (0, true) if !of_build.is_empty() && self.compared == 0 => "No kernel was compared.".to_owned(),
            (0, true) if !of_build.is_empty() => format!("The kernels themselves are no worse ({compared})."),
            (0, true) => format!("No kernel got worse ({compared})."),
            (0, false) => {
                format!("No kernel is known to have got worse, but the comparison is incomplete ({compared}).")
            }
            _ => format!("{} got worse ({compared}).", count(worse, "kernel")),
        };
        let mut document =
            Document::new(tone(View::outcome(self), !self.regressions.is_empty()), new_needs(&of_build) + &verdict);
        push_new_needs(&mut document, &of_build);
        let (lost, mut changed): (Vec<&Changed>, Vec<&Changed>) = of_kernels.into_iter().partition(is_lost_target);
        for message in distinct(lost.iter().map(|changed| &changed.changes[0].message)) {
            let names: Vec<String> = lost
                .iter()
                .filter(|changed| changed.changes[0].message == *message)
                .map(|changed| label_of(changed))
                .collect();
            document.push(Block::Item(Item::new(
                Tone::Bad,
                "lost target",
                format!("{message}: {}", some_names(names.into_iter())),
            )));
        }
        // The largest share of blocks lost comes first.
        let kept = |changed: &&Changed| {
            changed
                .changes
                .iter()
                .find(|change| change.kind == Measure::BlocksPerSm)
                .and_then(|change| Some(change.new? * 1000 / change.old?.max(1)))
                .unwrap_or(1000)
        };
        changed.order_by_key(kept);
        push_table(&mut document, changes_table(changed.iter().copied(), Tone::Plain), MOST_ROWS);
        push_fixes(
            &mut document,
            changed.iter().map(|row| (&*row.name, place(row.gpu.as_ref(), row.arch), row.fixes.as_slice())),
        );
        if !self.improvements.is_empty() {
            document.heading("Better");
            push_table(&mut document, changes_table(self.improvements.iter(), Tone::Good), MOST_NAMES * 2);
        }
        let lists =
            [("added", &self.added), ("removed", &self.removed)].into_iter().filter(|(_, names)| !names.is_empty());
        let mut facts: Vec<_> =
            lists.map(|(what, names)| (what.to_owned(), some_names(names.iter().map(|name| label(name))))).collect();
        facts.extend(
            (!self.renamed.is_empty()).then(|| ("followed".to_owned(), some_names(self.renamed.iter().map(renaming)))),
        );
        if !facts.is_empty() {
            document.push(Block::Facts(facts));
        }
        super::figures::diff(&mut document, &changed);
        document.assumed(&self.assumed);
        document
    }

    fn rows(&self) -> Table {
        let mut table =
            Table::new(["verdict", "symbol", "name", "arch", "gpu", "old_regs", "new_regs", "old", "new", "change"]);
        for (verdict, rows) in [("worse", &self.regressions), ("better", &self.improvements)] {
            for (row, change) in rows.iter().flat_map(|row| row.changes.iter().map(move |change| (row, change))) {
                let names = [
                    verdict.into(),
                    row.symbol.to_string(),
                    row.name.to_string(),
                    cell(row.arch),
                    cell(row.gpu.as_ref()),
                ];
                let figures = [row.old_regs, row.new_regs, change.old, change.new].map(cell);
                table.row(Tone::Plain, names.into_iter().chain(figures).chain([change.message.clone()]));
            }
        }
        table
    }

    fn outcome(&self) -> Outcome {
        outcome(&self.unread, !self.regressions.is_empty())
    }

    fn warnings(&self) -> Vec<String> {
        self.unread.clone()
    }
}

impl View for Audit {
    const NAME: &'static str = "budget";

    fn document(&self) -> Document {
        let over = distinct(self.breaches.iter().map(|breach| &breach.symbol)).len();
        let checked = count(self.checked, "check");
        let verdict = match (over, self.unread.is_empty()) {
            (0, true) => format!("Every budget is kept ({checked}){}.", proviso(&self.conditions)),
            (0, false) => format!("No budget is known to be broken, but not all could be judged ({checked})."),
            _ => format!("{} over budget ({checked}).", count(over, "kernel")),
        };
        let mut document = Document::new(tone(View::outcome(self), over > 0), verdict);
        let mut table = Table::new(["kernel", "target", "limit", "found"]);
        let (of_machines, of_kernels): (Vec<&Breach>, Vec<_>) =
            self.breaches.iter().partition(|row| row.is_about_machine());
        push_machine_breaches(&mut document, &of_machines);
        for breach in of_kernels {
            table.row(
                Tone::Plain,
                [
                    label(&breach.name),
                    place(breach.gpu.as_ref(), breach.arch),
                    breach.limit.into(),
                    breach.message.clone(),
                ],
            );
        }
        push_table(&mut document, table, MOST_ROWS);
        push_fixes(
            &mut document,
            self.breaches.iter().map(|row| (&*row.name, place(row.gpu.as_ref(), row.arch), row.fixes.as_slice())),
        );
        if !self.unguarded.is_empty() {
            let names = some_names(self.unguarded.iter().map(|name| code(label(name))));
            document.note(format!("The budget file sets no limit for {names}."));
        }
        document.assumed(&self.assumed);
        document
    }

    fn rows(&self) -> Table {
        let mut table = Table::new(["symbol", "name", "arch", "gpu", "limit", "message"]);
        for row in &self.breaches {
            table.row(
                Tone::Plain,
                [&*row.symbol, &*row.name, &cell(row.arch), &cell(row.gpu.as_ref()), row.limit, &row.message],
            );
        }
        table
    }

    fn outcome(&self) -> Outcome {
        outcome(&self.unread, !self.breaches.is_empty())
    }

    fn warnings(&self) -> Vec<String> {
        distinct(self.unread.iter().cloned())
    }
}
