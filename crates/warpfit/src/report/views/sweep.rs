//! The report of `warpfit sweep`.

use super::cell;
use super::check::help;
use crate::front_end::option;
use crate::model::Point;
use crate::questions::check::Fix;
use crate::questions::sweep::{Allowance, Sweep};
use crate::report::document::{Block, Chart, Document, Item, Table, Tone};
use crate::report::{Outcome, View};
use crate::wording::unknown::proviso;
use crate::words::{count, list, number, percent, shorten};

impl View for Sweep {
    const NAME: &'static str = "sweep";

    fn document(&self) -> Document {
        let tone = match View::outcome(self) {
            Outcome::Finding => Tone::Bad,
            _ if self.launch.block.is_some() && self.best_block.is_none() => Tone::Warning,
            _ => Tone::Good,
        };
        let mut document = Document::new(tone, self.verdict());
        if let Some(fix) = self.suggestion.as_ref().filter(|_| self.asked().is_none()) {
            let helps = vec![help(&Fix { description: "launch it like this".into(), ..fix.clone() })];
            let caution = "this is an estimate, so time the new launch";
            document.push(Block::Item(Item { helps, ..Item::new(Tone::Warning, "worth a try", caution) }));
        }
        document.push(Block::Facts(self.facts()));
        for fault in &self.obstacles {
            let helps = fault.fixes.iter().map(help).collect();
            document.push(Block::Item(Item { helps, ..Item::new(Tone::Bad, "error", &fault.message) }));
        }
        let (case, threads) = (self.case(), count(self.block_threads, "thread"));
        let mut chart = |title: String, x_label: &str, points: &[Point], current: Option<u32>, best: Option<u32>| {
            let points = points.iter().map(|point| (f64::from(point.value), point.occupancy)).collect();
            document.detail(Block::Chart(Chart {
                title,
                x_label: x_label.into(),
                points,
                current: current.map(f64::from),
                recommended: best.map(f64::from),
            }));
        };
        chart(
            "Occupancy by block size".into(),
            "threads per block",
            &self.by_block,
            self.launch.block.map(|block| block.count()),
            self.best_block,
        );
        chart(
            format!("Occupancy by registers, at {threads}"),
            "registers per thread",
            &self.by_regs,
            self.kernel.regs,
            None,
        );
        chart(
            format!("Occupancy by shared memory, at {threads}"),
            "bytes per block",
            &self.by_smem,
            Some(case.smem()),
            None,
        );
        if !self.budgets.is_empty() {
            self.show_budgets(&mut document, &threads);
        }
        document.assumed(&self.assumed);
        document
    }

    fn rows(&self) -> Table {
        let mut table = Table::new(["sweep", "value", "blocks_per_sm", "occupancy"]);
        for (name, points) in [("block", &self.by_block), ("regs", &self.by_regs), ("smem", &self.by_smem)] {
            for point in points {
                table.row(
                    Tone::Plain,
                    [
                        name.into(),
                        cell(Some(point.value)),
                        cell(Some(point.blocks_per_sm)),
                        cell(Some(point.occupancy)),
                    ],
                );
            }
        }
        table
    }

    fn outcome(&self) -> Outcome {
        let unreachable = self.asked().is_some_and(|asked| asked.regs.is_none() || asked.dynamic_smem.is_none());
        match () {
            () if !self.unread.is_empty() => Outcome::Incomplete,
            () if self.densest_block.is_none() || !self.obstacles.is_empty() || unreachable => Outcome::Finding,
            () => Outcome::Fine,
        }
    }

    fn warnings(&self) -> Vec<String> {
        self.unread.clone()
    }
}

impl Sweep {
    fn asked(&self) -> Option<&Allowance> {
        self.options.blocks.and(self.budgets.first())
    }

    fn verdict(&self) -> String {
        let gpu = self.device.short_name();
        if let Some(asked) = self.asked() {
            let wanted = format!(
                "{} of {} per SM on {gpu}",
                count(asked.blocks_per_sm, "block"),
                count(self.block_threads, "thread")
            );
            return match (asked.regs, asked.dynamic_smem) {
                (Some(regs), Some(smem)) => format!(
                    "For {wanted}: at most {regs} registers and {} of dynamic shared memory.",
                    count(smem, "byte")
                ),
                (Some(_), None) => format!("There cannot be {wanted}: the static shared memory alone is too much."),
                (None, _) => {
                    format!("There cannot be {wanted}: the most is {}.", self.case().with_regs(0).with_smem(0).blocks())
                }
            };
        }
        if let Some(fault) = self.obstacles.first() {
            return format!("No block size launches on {gpu}: {}.", fault.summary);
        }
        if self.densest_block.is_none() {
            return format!("No block size launches on {gpu}; `warpfit check` with the same flags says why.");
        }
        format!("On {gpu}{}, {}.", proviso(&self.unknowns), self.advice)
    }

    fn facts(&self) -> Vec<(String, String)> {
        let mut facts = Vec::new();
        let mut fact = |label: &str, value: Option<String>| facts.extend(value.map(|value| (label.to_owned(), value)));
        fact("kernel", self.name.as_ref().map(|name| shorten(name, 200).into()));
        let most = self.densest_block.map(|block| self.case_at(block).occupancy().fraction());
        let equals = self.by_block.iter().filter(|point| Some(point.occupancy) == most).map(|point| point.value);
        let with = |most| format!("{}, with {} threads", percent(most), list(equals, "or"));
        fact("highest occupancy", most.map(with));
        fact(
            "NVIDIA's API",
            self.api_best_block
                .filter(|_| self.api_best_block != self.best_block)
                .map(|api| format!("cudaOccupancyMaxPotentialBlockSize picks {api} threads, by occupancy alone")),
        );
        fact(
            "grid to fill the GPU",
            self.min_grid
                .filter(|_| self.best_launch.is_none())
                .zip(self.best_block)
                .map(|(grid, best)| format!("{} of {}", count(grid, "block"), count(best, "thread"))),
        );
        let attribute = !self.launch.non_portable_cluster && self.case().largest_cluster() > self.max_cluster;
        let more = if attribute {
            format!("; {} may allow a larger cluster", option("non_portable_cluster"))
        } else {
            String::new()
        };
        fact("largest cluster", (self.max_cluster > 0).then(|| format!("{}{more}", count(self.max_cluster, "block"))));
        facts
    }

    fn show_budgets(&self, document: &mut Document, threads: &str) {
        let or_dash = |value: Option<u32>| value.map_or("-".into(), number);
        let mut table = Table::new([">blocks per SM", ">occupancy", ">registers", ">dynamic shared memory"]);
        for budget in &self.budgets {
            let tone = if budget.blocks_per_sm == self.case().blocks() { Tone::Good } else { Tone::Plain };
            let share = budget.occupancy.map_or("-".into(), percent);
            table.row(tone, [number(budget.blocks_per_sm), share, or_dash(budget.regs), or_dash(budget.dynamic_smem)]);
        }
        // The table is the answer only for someone who asked about a number of blocks.
        let add = if self.asked().is_some() { Document::push } else { Document::detail };
        add(document, Block::Heading(format!("What a block of {threads} may use")));
        add(document, Block::Table(table));
        if self.device.arch.smem_reserved_per_block > 0 {
            let caution = "These sizes leave room for the shared memory that the driver reserves. \
                           cudaOccupancyAvailableDynamicSMemPerBlock in CUDA 13.0 leaves no such room, so with its \
                           answer an SM may hold one block fewer.";
            add(document, Block::Text(Tone::Muted, caution.into()));
        }
    }
}
