//! Where a file's bytes go, and what a fleet can do without.

use std::collections::HashMap;

use super::cell;
use super::loads::file_name;
use crate::data::code::base_name;
use crate::hardware::Target;
use crate::questions::inspect::Sizes;
use crate::questions::surplus::Surplus;
use crate::report::document::{Block, Document, Help, Item, Table, Tone};
use crate::sorting::Sorting;
use crate::words::{count, list, percent, rounded_size, shorten};

const ROWS_SHOWN: usize = 10;
const NAME_COLUMNS: usize = 72;

fn share(bytes: u64, total: u64) -> String {
    percent(bytes as f64 / total.max(1) as f64)
}

impl Sizes {
    /// `all` lists every file and kernel, instead of the largest.
    pub(super) fn document(&self, all: bool) -> Document {
        let (device, total) = (self.device_bytes(), self.total_bytes);
        let targets = self.sizes.iter().filter(|row| row.arch.is_some()).count();
        let verdict = format!(
            "{} of {} is device code ({}), for {}.",
            rounded_size(device),
            rounded_size(total),
            share(device, total),
            count(targets, "target")
        );
        let mut document = Document::new(Tone::Plain, verdict);
        let most = if all { usize::MAX } else { ROWS_SHOWN };

        let by_target = self.sizes.iter().filter_map(|row| Some((row.arch?.to_string(), row.bytes)));
        document.push(self.table("target", by_target.collect(), usize::MAX, ("all else", total)));
        let by_file = self.file_sizes.iter().filter_map(|row| Some((file_name(row.file.as_ref()?).into(), row.bytes)));
        if self.file_sizes.len() > 1 {
            document.push(self.table("file", by_file.collect(), most, ("all else", total)));
        }
        document.push(self.table("kernel", self.by_template(), most, ("other device code", device)));
        document.note(
            "Sizes are as stored in the file, so compressed code counts at its compressed size. A kernel's size is \
             its share of each cubin or PTX that holds it, summed over all targets and template instances.",
        );
        document
    }

    /// A thousand instances of one template weigh more than any one kernel, and go or stay together.
    fn by_template(&self) -> Vec<(String, u64)> {
        let mut templates: HashMap<&str, (usize, u64)> = HashMap::new();
        for row in &self.kernel_sizes {
            let Some(name) = &row.name else { continue };
            let (instances, bytes) = templates.entry(base_name(name)).or_default();
            (*instances, *bytes) = (*instances + 1, *bytes + row.bytes);
        }
        let label = |name: &str, instances: usize| match instances {
            1 => shorten(name, NAME_COLUMNS).into_owned(),
            _ => format!("{} ({})", shorten(name, NAME_COLUMNS), count(instances, "instance")),
        };
        let mut rows: Vec<_> = templates.into_iter().map(|(name, (many, bytes))| (label(name, many), bytes)).collect();
        rows.order_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        rows
    }

    /// The first `most` rows, a row for the others, and one for what they all leave of `whole`.
    fn table(&self, noun: &str, mut rows: Vec<(String, u64)>, most: usize, (rest, whole): (&str, u64)) -> Block {
        let sum = |rows: &[(String, u64)]| rows.iter().map(|(_, bytes)| bytes).sum::<u64>();
        let left = whole.saturating_sub(sum(&rows));
        let hidden = rows.split_off(most.min(rows.len()));
        let others = [(count(hidden.len(), &format!("more {noun}")), sum(&hidden)), (rest.to_owned(), left)];
        let others = others.into_iter().filter(|(_, bytes)| *bytes > 0).map(|row| (Tone::Muted, row));
        let mut table = Table::new([noun, ">size", ">share"]);
        for (tone, (label, bytes)) in rows.into_iter().map(|row| (Tone::Plain, row)).chain(others) {
            table.row(tone, [label, rounded_size(bytes), share(bytes, self.total_bytes)]);
        }
        Block::Table(table)
    }

    pub(super) fn rows(&self) -> Table {
        let by_target = self.sizes.iter().map(|row| ("arch", cell(row.arch), row.bytes));
        let by_file = self.file_sizes.iter().map(|row| ("file", cell(row.file.as_ref()), row.bytes));
        let by_kernel = self.kernel_sizes.iter().map(|row| ("kernel", cell(row.name.as_ref()), row.bytes));
        let mut table = Table::new(["by", "name", "bytes"]);
        for (by, name, bytes) in by_target.chain(by_file).chain(by_kernel) {
            table.row(Tone::Plain, [by.to_owned(), name, bytes.to_string()]);
        }
        table
    }
}

impl Surplus {
    pub(super) fn item(&self) -> Item {
        let unused: Vec<Target> = self.targets.iter().filter_map(|row| row.arch).collect();
        let text = format!(
            "no GPU named loads {}, which {} {} of {}{} ({})",
            list(&unused, "or"),
            if unused.len() == 1 { "takes" } else { "take" },
            rounded_size(self.bytes),
            rounded_size(self.total_bytes),
            if self.unzipped { " of installed libraries" } else { "" },
            share(self.bytes, self.total_bytes),
        );
        let mut item = Item::new(Tone::Plain, "can go", text);
        if unused.iter().any(|target| target.ptx) && !self.keep.iter().any(|target| target.ptx) {
            item.details.push("Without PTX, it will not load on GPUs of a later generation.".to_owned());
        }
        let gencode = |&target: &Target| format!("-gencode arch={},code={target}", Target { ptx: true, ..target });
        let flags: Vec<String> = self.keep.iter().map(gencode).collect();
        item.helps.push(Help::new("what the GPUs use of this build".to_owned(), Some(flags.join(" "))));
        item
    }
}
