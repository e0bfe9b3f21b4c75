//! The report of `warpfit sweep --recompile`.

use super::cell;
use crate::advice::Cap;
use crate::questions::source::ladder::{Ladder, Rung};
use crate::report::document::{Block, Document, Help, Item, Table, Tone};
use crate::report::{Outcome, View};
use crate::sorting::Sorting;
use crate::wording::fixes::other_instances;
use crate::wording::source::{attribute, guarded, spills};
use crate::words::{count, distinct, known, percent, sentence, shorten};

impl View for Ladder {
    const NAME: &'static str = "sweep";

    fn document(&self) -> Document {
        let verdicts: Vec<String> = self.as_built.iter().map(|as_built| self.verdict(as_built)).collect();
        let all_fit = self.as_built.iter().all(|as_built| self.best(as_built).is_some());
        let mut document = Document::new(if all_fit { Tone::Good } else { Tone::Warning }, verdicts.join(" "));
        for as_built in &self.as_built {
            let (kernel, threads) = (self.kernel.short_name(), count(as_built.block_threads, "thread"));
            document.heading(format!("{} on {}, in blocks of {threads}", shorten(&kernel, 80), as_built.short_gpu));
            document.push(Block::Table(self.table(as_built)));
        }
        if let Some(item) = self.advice() {
            document.push(Block::Item(item));
        }
        document.list("Not compiled", distinct(self.ladder.iter().filter_map(|rung| rung.error.as_deref())));
        document.assumed(&self.sweep.assumed);
        document
    }

    fn rows(&self) -> Table {
        let titles = "gpu arch block_threads max_regs regs spill_stores spill_loads callee_spill_stores stack \
                      blocks_per_sm occupancy code recommended";
        let mut table = Table::new(titles.split(' '));
        for rung in self.as_built.iter().flat_map(|as_built| self.rungs(as_built)) {
            let mut cells = vec![rung.gpu.clone(), cell(rung.arch), rung.block_threads.to_string()];
            cells.extend([rung.max_regs, rung.regs, rung.spill_stores, rung.spill_loads].map(cell));
            cells.extend([rung.callee_spill_stores, rung.stack, rung.blocks_per_sm].map(cell));
            cells.extend([cell(rung.occupancy), cell(rung.code.as_ref()), rung.recommended.to_string()]);
            table.row(Tone::Plain, cells);
        }
        table
    }

    fn outcome(&self) -> Outcome {
        if self.sweep.unread.is_empty() { Outcome::Fine } else { Outcome::Incomplete }
    }

    fn warnings(&self) -> Vec<String> {
        distinct(self.sweep.unread.iter().cloned())
    }
}

impl Ladder {
    /// `as_built`, and the rungs for its GPU.
    fn rungs<'a>(&'a self, as_built: &'a Rung) -> impl Iterator<Item = &'a Rung> {
        [as_built].into_iter().chain(self.ladder.iter().filter(|rung| rung.gpu == as_built.gpu))
    }

    fn best<'a>(&'a self, as_built: &'a Rung) -> Option<&'a Rung> {
        self.rungs(as_built).find(|rung| rung.recommended)
    }

    fn verdict(&self, as_built: &Rung) -> String {
        let gpu = &as_built.short_gpu;
        let Some(best) = self.best(as_built) else {
            return format!("On {gpu}, the kernel spills registers under every register cap.");
        };
        let blocks = format!("{} per SM", count(best.blocks_per_sm.unwrap_or(0), "block"));
        let Some(cap) = best.max_regs else {
            let next = self.rungs(as_built).find(|rung| rung.blocks_per_sm > best.blocks_per_sm);
            let why = match next.and_then(|next| next.spill_stores.zip(next.callee_spill_stores)) {
                Some((own, of_callees)) => {
                    format!("with the register cap that fits more blocks, it {}", spills(own, of_callees))
                }
                None => "no register cap fits more blocks".to_owned(),
            };
            return format!("On {gpu}, leave the kernel at {blocks}: {why}.");
        };
        let before = match (as_built.blocks_per_sm, as_built.spill_stores) {
            (Some(blocks), Some(bytes @ 1..)) => {
                format!(", where the kernel now gets {blocks} and spills {}", count(bytes, "byte"))
            }
            (Some(blocks), _) => format!(", where the kernel now gets {blocks}"),
            (None, _) => String::new(),
        };
        format!("On {gpu}, a cap of {cap} registers gives {blocks} without spills{before}.")
    }

    fn table(&self, as_built: &Rung) -> Table {
        let mut table =
            Table::new([">cap", ">registers", ">spill stores", ">spill loads", ">blocks per SM", ">occupancy", "with"]);
        for rung in self.rungs(as_built) {
            let stores = match rung.callee_spill_stores {
                Some(of_callees @ 1..) => {
                    format!("{} + {} in callees", known(rung.spill_stores), known(Some(of_callees)))
                }
                _ => known(rung.spill_stores),
            };
            let mark = if rung.recommended { "  ← highest without spills" } else { "" };
            let cells = [
                rung.max_regs.map_or_else(|| "-".to_owned(), |cap| cap.to_string()),
                known(rung.regs),
                stores,
                known(rung.spill_loads),
                known(rung.blocks_per_sm),
                rung.occupancy.map_or_else(|| "?".to_owned(), percent),
                format!("{}{mark}", rung.code.as_deref().unwrap_or("as it is")),
            ];
            table.row(if rung.recommended { Tone::Good } else { Tone::Plain }, cells);
        }
        table
    }

    /// The recommended caps as one piece of code.
    fn advice(&self) -> Option<Item> {
        let recommended = self.ladder.iter().filter(|rung| rung.recommended);
        let mut caps = distinct(recommended.filter_map(|rung| Some((rung.cc, rung.cap?))));
        caps.order_by_key(|(cc, _)| *cc);
        let &(_, first) = caps.first()?;
        let own = self.kernel.resources;
        let old_bounds = own.launch_bounds.map(|threads| Cap::Bounds { threads, blocks: own.min_blocks });
        let is_for_all = self.ladder.iter().filter(|rung| rung.recommended && rung.cap == Some(first)).count()
            == self.as_built.len();
        let code = if is_for_all { attribute(first) } else { guarded(&caps, old_bounds) };

        let mut notes = vec![match old_bounds {
            Some(_) => "put this in place of the kernel's launch bounds",
            None => "put this before the kernel's name",
        }];
        notes.extend(is_for_all.then_some("the cap applies to every target that the source is built for"));
        let is_bounds = matches!(first, Cap::Bounds { .. });
        notes.extend(self.kernel.subject(None).is_instance.then(|| other_instances(is_bounds).trim_end_matches('.')));
        notes.extend(matches!(first, Cap::Registers(_)).then_some("__maxnreg__ needs CUDA 12.4 or later"));
        let narrows = matches!(first, Cap::Bounds { threads, .. } if threads < own.launch_bounds.unwrap_or(1024));
        notes.extend(narrows.then_some("a larger block will not launch"));
        let text = notes[1..].iter().fold(format!("{}.", notes[0]), |text, note| format!("{text} {}", sentence(note)));
        let item = Item::new(Tone::Plain, "worth a try", "higher occupancy is not always faster, so time the kernel");
        Some(Item { helps: vec![Help::new(text, Some(code))], ..item })
    }
}
