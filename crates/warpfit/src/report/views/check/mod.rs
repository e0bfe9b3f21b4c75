//! The report of `warpfit check`: one launch in full, or many in a table.

mod limits;
mod many;
mod one;

use super::cell;
use crate::questions::check::Checks;
use crate::questions::check::{Check, Fault, Fix};
use crate::report::document::{Block, Document, Help, Item, Table, Tone};
use crate::report::{Outcome, View};
use crate::words::{count, percent};

impl View for Checks {
    const NAME: &'static str = "check";

    fn document(&self) -> Document {
        let mut document = match self.results.as_slice() {
            [only] => one::document(only),
            results => many::document(results),
        };
        let unread = self
            .unread_launches
            .iter()
            .map(|place| format!("{place}: its kernel is chosen at run time, or is in another file."));
        document.list("Launches that could not be read", unread);
        if let Some((compared, ..)) = self.beside_the_driver() {
            document.heading("Loaded by the driver");
            document.push(Block::Text(compared.tone, compared.verdict));
            document.blocks.extend(compared.blocks);
        }
        document
    }

    fn rows(&self) -> Table {
        let mut table = Table::new(
            "gpu name symbol arch regs static_smem dynamic_smem block launches faults blocks_per_sm api_blocks_per_sm \
             occupancy limited_by max_block_threads resident_blocks resident_threads resident_clusters waves smem_config"
                .split_whitespace(),
        );
        for check in &self.results {
            let faults: Vec<&str> = check.faults.iter().map(|fault| fault.code.key()).collect();
            let limits: Vec<&str> = check.limited_by.iter().map(|limit| limit.key()).collect();
            let mut cells =
                vec![check.gpu.clone(), cell(check.name.as_ref()), cell(check.symbol.as_ref()), cell(check.arch)];
            cells.extend([check.regs, check.static_smem, check.dynamic_smem].map(cell));
            cells.extend([cell(check.block), cell(check.launches), faults.join(" ")]);
            cells.extend([
                cell(check.blocks_per_sm),
                cell(check.api_blocks_per_sm),
                cell(check.occupancy),
                limits.join(" "),
            ]);
            cells.extend(
                [check.max_block_threads, check.resident_blocks, check.resident_threads, check.resident_clusters]
                    .map(cell),
            );
            cells.extend([cell(check.waves), cell(check.smem_config)]);
            table.row(Tone::Plain, cells);
        }
        table
    }

    fn outcome(&self) -> Outcome {
        let any = |launches| self.results.iter().any(|check| check.launches == launches);
        let ours = match () {
            () if !self.unread.is_empty() => Outcome::Incomplete,
            () if any(Some(false)) => Outcome::Finding,
            () if any(None) => Outcome::Incomplete,
            () => Outcome::Fine,
        };
        self.beside_the_driver().map_or(ours, |(_, outcome, _)| ours.max(outcome))
    }

    fn warnings(&self) -> Vec<String> {
        let doubts = self.results.iter().filter_map(|check| check.depends_on());
        let doubts = super::distinct(doubts).into_iter().map(|doubt| format!("whether it launches depends on {doubt}"));
        let unloaded = self.beside_the_driver().into_iter().flat_map(|(.., warnings)| warnings);
        super::distinct(self.unread.iter().cloned().chain(doubts).chain(unloaded))
    }
}

impl Checks {
    fn beside_the_driver(&self) -> Option<(Document, Outcome, Vec<String>)> {
        #[cfg(feature = "gpu")]
        return self.driver.as_ref().map(|card| (card.document(), card.outcome(), card.warnings()));
        #[cfg(not(feature = "gpu"))]
        None
    }
}

fn tone(check: &Check) -> Tone {
    match check.launches {
        Some(true) => Tone::Good,
        Some(false) => Tone::Bad,
        None => Tone::Warning,
    }
}

/// A fix, followed by what the model gave once it was made.
pub(in crate::report) fn help(fix: &Fix) -> Help {
    let outcome = match (&fix.next_fault, fix.blocks_per_sm.zip(fix.occupancy)) {
        (Some(fault), _) => format!(" (the launch would still fail: {fault})"),
        (None, Some((blocks, share))) => match fix.grid_and_sms {
            // A grid this small never reaches the occupancy.
            Some((grid, sms)) if grid.div_ceil(sms.max(1).into()) < blocks.into() => format!(
                " (then the grid has {} for {}, and each SM has room for {blocks})",
                count(grid, "block"),
                count(sms, "SM")
            ),
            _ => format!(" (then {} per SM, {} occupancy)", count(blocks, "block"), percent(share)),
        },
        (None, None) => String::new(),
    };
    help_with(fix, &outcome)
}

pub(super) fn help_with(fix: &Fix, outcome: &str) -> Help {
    let stop = if fix.notes.is_empty() { "" } else { ". " };
    let text = format!("{}{outcome}{stop}{}", fix.description, fix.notes.join(" "));
    Help { edits: fix.edits.clone(), ..Help::new(text, fix.code.clone()) }
}

/// The one fix for everything, where no single fault's own is enough.
fn joint_fix(check: &Check) -> Option<&Fix> {
    let is_enough = |fix: &Fix| fix.remaining.is_empty();
    let has_own = matches!(check.faults.as_slice(), [only] if only.fixes.first().is_some_and(is_enough));
    check.fix.as_ref().filter(|_| !has_own)
}

/// The faults with their fixes, less the errors to expect: for a report that has the one which CUDA really gave.
#[cfg(feature = "gpu")]
pub(super) fn show_faults_alone(document: &mut Document, check: &Check) {
    let first = document.blocks.len();
    one::faults(check, document);
    for block in &mut document.blocks[first..] {
        if let Block::Item(item) = block {
            item.details.retain(|detail| check.faults.iter().all(|fault| fault.symptom != *detail));
        }
    }
}

fn fault_item(fault: &Fault, text: String, helps: Vec<Help>) -> Item {
    Item { details: vec![fault.symptom.clone()], helps, ..Item::new(Tone::Bad, "error", text) }
}

/// The clusters, blocks or threads on the whole GPU, as one number or as a range.
fn resident(check: &Check, per_block: u32) -> Option<String> {
    let blocks = check.blocks_per_sm.and(check.case().resident_blocks())?;
    let shown = |blocks: u32| crate::words::number(u64::from(blocks) * u64::from(per_block));
    Some(blocks.exact().map_or_else(|| format!("{} to {}", shown(blocks.least), shown(blocks.most)), shown))
}
