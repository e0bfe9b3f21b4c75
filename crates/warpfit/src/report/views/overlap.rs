//! The report of `warpfit overlap`.

use super::cell;
use super::simulate::explain;
use crate::advice::{Assumption, ProgramAssumption};
use crate::program::Reason;
use crate::questions::overlap::{Overlap, Payoff, SharingKernel};
use crate::report::document::{Block, Document, Help, Item, Table, Tone};
use crate::report::{Outcome, View};
use crate::wording::unknown::proviso;
use crate::words::{code, count, duration, list, number, percent, size};

impl View for Overlap {
    const NAME: &'static str = "overlap";

    fn document(&self) -> Document {
        let mut document = verdict(self);
        let mut table = Table::new([
            "kernel",
            ">blocks",
            ">running at once",
            ">fit per SM alone",
            ">sets shared memory to",
            ">can join an SM set to",
        ]);
        for kernel in &self.kernels {
            let counts = [kernel.grid_blocks, kernel.resident_blocks, kernel.blocks_per_sm.into()].map(number);
            let cells =
                [kernel.name.to_string()].into_iter().chain(counts).chain([size(kernel.smem_config), range(kernel)]);
            table.row(if kernel.resident_blocks == 0 { Tone::Bad } else { Tone::Plain }, cells);
        }
        let held = self.kernels.iter().enumerate().filter_map(|(index, kernel)| {
            let left = count(kernel.grid_blocks - kernel.resident_blocks, "block");
            let cause = explain(kernel.wait.as_ref()?, index, &kernel.name, Some(kernel.smem_config));
            Some(format!("{left} of {} must wait, because {cause}.", code(&kernel.name)))
        });
        document.list("Why", held);
        document.push(Block::Table(table));
        if let Some(payoff) = &self.payoff {
            document.heading("Is running them together faster?");
            document.text(judge(payoff));
        }
        if !self.fixes.is_empty() {
            document.heading("Any one of these changes lets the kernels run together");
        }
        for fix in &self.fixes {
            let each = self.kernels.iter().zip(&fix.resident_blocks);
            let shares = list(
                each.map(|(kernel, &blocks)| format!("{} of {}", count(blocks, "block"), code(&kernel.name))),
                "and",
            );
            let help = Help::new(fix.description.clone(), fix.code.clone());
            document.push(Block::Item(Item { helps: vec![help], ..Item::new(Tone::Good, "running at once", shares) }));
        }
        document.assumed(&self.assumed);
        document
    }

    fn rows(&self) -> Table {
        let mut table = Table::new(["name", "grid_blocks", "resident_blocks", "reason", "kernel", "resource"]);
        for kernel in &self.kernels {
            let facts = [kernel.name.to_string(), kernel.grid_blocks.to_string(), kernel.resident_blocks.to_string()];
            let resource = kernel.resource.map(|resource| resource.key());
            let blame = [kernel.reason.map(Reason::key), kernel.kernel.as_deref(), resource].map(cell);
            table.row(Tone::Plain, facts.into_iter().chain(blame));
        }
        table
    }

    fn outcome(&self) -> Outcome {
        if self.together { Outcome::Fine } else { Outcome::Finding }
    }
}

fn verdict(answer: &Overlap) -> Document {
    let (gpu, grids) = (&answer.short_name, assumed_grids(answer));
    if let Some(kernel) = answer.kernels.iter().find(|kernel| kernel.resident_blocks == 0) {
        let earlier = if let [first, _] = &answer.kernels[..] { code(&first.name) } else { "an earlier kernel".into() };
        return Document::new(
            Tone::Bad,
            format!("No: {} cannot start on {gpu} until blocks of {earlier} end{grids}.", code(&kernel.name)),
        );
    }
    let proviso = proviso(&answer.conditions);
    match answer.kernels.iter().find(|kernel| kernel.resident_blocks < kernel.grid_blocks) {
        None => {
            Document::new(Tone::Good, format!("Yes: all blocks of these kernels run at once on {gpu}{proviso}{grids}."))
        }
        Some(kernel) => {
            let (some, all) = (number(kernel.resident_blocks), count(kernel.grid_blocks, "block"));
            Document::new(
                Tone::Warning,
                format!(
                    "Yes, in part: the kernels run together on {gpu}, but with only {some} of the {all} of {} at \
                     once{proviso}{grids}.",
                    code(&kernel.name)
                ),
            )
        }
    }
}

/// The answer turns on the grids, so the first line says where they were not given.
fn assumed_grids(answer: &Overlap) -> String {
    let gridless = answer.assumed.iter().find_map(|assumption| match assumption {
        Assumption::Program(ProgramAssumption::BlockForEachSm { entries }) => Some(entries),
        _ => None,
    });
    let Some(names) = gridless else { return String::new() };
    let who = if names.len() == answer.kernels.len() {
        "each kernel".to_owned()
    } else {
        list(names.iter().map(code), "and")
    };
    format!(", assuming a grid of {} blocks (one per SM) for {who}", number(answer.sms))
}

fn judge(payoff: &Payoff) -> String {
    let (together, apart) = (duration(payoff.together_us), duration(payoff.apart_us));
    let times = format!("the kernels take about {together} together, and {apart} one after the other");
    match payoff.gain_us.map(|gain| percent(gain / payoff.apart_us)) {
        _ if !payoff.pays => format!("Not reliably: {times}."),
        [least, most] if least == most => format!("Yes, by {most}: {times}."),
        [least, most] => format!("Yes, by {least} to {most}: {times}."),
    }
}

fn range(kernel: &SharingKernel) -> String {
    match kernel.smem_config_range {
        [least, most] if least == most => size(most),
        [least, most] => format!("{} to {}", least / 1024, size(most)),
    }
}
