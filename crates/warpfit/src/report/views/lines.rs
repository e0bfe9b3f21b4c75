//! The lines of source that use local memory, quoted as a compiler would.

use super::cell;
use crate::data::code::{Accesses, CompiledKernel, LocalLine, LocalMemory, Route, SourceLine};
use crate::front_end::option;
use crate::questions::inspect::Inspection;
use crate::read::excerpts::Excerpts;
use crate::report::document::{Block, Document, Help, Item, Table, Tone};
use crate::words::{count, known, number, shorten};

const KERNELS_SHOWN: usize = 10;
const LINES_SHOWN: usize = 5;
const ROUTES_SHOWN: usize = 2;
const LONGEST_QUOTE: usize = 100;

impl Inspection {
    pub(super) fn lines_document(&self) -> Document {
        let users = self.local_memory_users();
        let unknown = self.local_memory().filter(|(_, used)| used.local_accesses.is_none()).count();
        let mut document = headline(users.len(), self.kernels.len() - unknown - self.stacks_behind_pointers());
        let (kernels, lines) =
            if self.overview.lists { (usize::MAX, usize::MAX) } else { (KERNELS_SHOWN, LINES_SHOWN) };
        let shown = &users[..kernels.min(users.len())];
        let mut unplaced = Table::new(["kernel", "arch", ">stores", ">loads", ">stack"]);
        for (kernel, used) in shown {
            let Some(found) = &used.local_lines else {
                let Accesses { stores, loads } = used.local_accesses.unwrap_or_default();
                let figures = [number(stores), number(loads), known(kernel.stack)];
                unplaced.row(Tone::Plain, [kernel.short_name(), cell(kernel.arch)].into_iter().chain(figures));
                continue;
            };
            document.heading(title(kernel, used));
            for line in found.iter().take(lines) {
                document.push(Block::Code(quoted(line, &self.overview.excerpts)));
            }
            if found.len() > lines {
                document.note(format!("And {} ({}).", count(found.len() - lines, "more line"), option("all")));
            }
        }
        if !unplaced.rows.is_empty() {
            document.push(Block::Table(unplaced));
        }
        if users.len() > kernels {
            document.text(format!("And {} ({}).", count(users.len() - kernels, "more kernel"), option("all")));
        }
        if users.iter().any(|(_, used)| used.local_lines.is_none()) {
            let text = "build with this flag of nvcc's, which leaves the optimisation on".to_owned();
            let helps = vec![Help::new(text, Some("-lineinfo".to_owned()))];
            document
                .push(Block::Item(Item { helps, ..Item::new(Tone::Warning, "lines", "the build has no line table") }));
        }
        let mut lines = shown.iter().flat_map(|(_, used)| used.local_lines.iter().flatten().take(lines));
        if lines.any(|line| !self.overview.excerpts.has_file(&line.place)) {
            let option = option("source_dir");
            document.note(format!(
                "Lines are quoted only from sources in the working folder, or in one that {option} names."
            ));
        }
        self.push_limits(&mut document, unknown);
        document
    }

    fn stacks_behind_pointers(&self) -> usize {
        let without_accesses = self.local_memory().filter(|(_, used)| used.local_accesses == Some(Accesses::default()));
        without_accesses.filter(|(kernel, _)| kernel.stack != Some(0)).count()
    }

    fn push_limits(&self, document: &mut Document, unknown: usize) {
        if unknown > 0 {
            let kernels = count(unknown, "kernel");
            document.text(format!(
                "Not known for {kernels}: that takes machine code for sm_50 or later, not PTX or a log."
            ));
        }
        let hidden = self.stacks_behind_pointers();
        if hidden > 0 {
            let kernels = count(hidden, "kernel");
            document.text(format!("Not counted: {kernels} whose stack is reached through pointers only, as with -G."));
        }
        if !self.local_memory_users().is_empty() {
            document.note("The counts are of load and store instructions in the code, not of how often they run.");
        }
    }

    pub(super) fn lines_rows(&self) -> Table {
        let mut table = Table::new(["symbol", "name", "arch", "file", "line", "stores", "loads"]);
        for (kernel, used) in self.local_memory_users() {
            let mut row = |place: Option<&SourceLine>, accesses: Accesses| {
                let names = [kernel.symbol.to_string(), kernel.name.to_string(), cell(kernel.arch)];
                let place = [cell(place.map(|place| &place.file)), cell(place.map(|place| place.line))];
                let counts = [accesses.stores.to_string(), accesses.loads.to_string()];
                table.row(Tone::Plain, names.into_iter().chain(place).chain(counts));
            };
            match &used.local_lines {
                Some(lines) => lines.iter().for_each(|line| row(Some(&line.place), line.accesses)),
                None => row(None, used.local_accesses.unwrap_or_default()),
            }
        }
        table
    }
}

fn headline(users: usize, known: usize) -> Document {
    match (users, known) {
        (_, 0) => Document::new(Tone::Warning, "Cannot tell which lines use local memory."),
        (0, _) => {
            Document::new(Tone::Good, format!("No instruction uses local memory, in {}.", count(known, "kernel")))
        }
        _ => {
            let verb = if users == 1 { "uses" } else { "use" };
            Document::new(
                Tone::Warning,
                format!("{} of {} {verb} local memory.", number(users), count(known, "kernel")),
            )
        }
    }
}

fn title(kernel: &CompiledKernel, used: &LocalMemory) -> String {
    let target = kernel.arch.map(|target| format!(" on {target}")).unwrap_or_default();
    let accesses = accesses(used.local_accesses.unwrap_or_default());
    let stack =
        kernel.stack.filter(|&bytes| bytes > 0).map(|bytes| format!(", with {} of stack", count(bytes, "byte")));
    format!("{}{target}: {accesses}{}", shorten(&kernel.short_name(), 80), stack.unwrap_or_default())
}

fn accesses(Accesses { stores, loads }: Accesses) -> String {
    match (stores, loads) {
        (_, 0) => count(stores, "store"),
        (0, _) => count(loads, "load"),
        _ => format!("{} and {}", count(stores, "store"), count(loads, "load")),
    }
}

fn quoted(line: &LocalLine, excerpts: &Excerpts) -> String {
    let gutter = " ".repeat(line.place.line.to_string().len());
    let (place, counted) = (excerpts.shown(&line.place), accesses(line.accesses));
    let mut text = match excerpts.text(&line.place) {
        Some(source) => {
            let source = shorten(source, LONGEST_QUOTE);
            let marks = "^".repeat(source.chars().count());
            format!("{gutter}--> {place}\n{} | {source}\n{gutter} | {marks} {counted}", line.place.line)
        }
        None => format!("{gutter}--> {place}: {counted}"),
    };
    for route in line.routes.iter().take(ROUTES_SHOWN) {
        let Some(way) = way(route, excerpts) else { continue };
        let part = if line.routes.len() > 1 { format!(" ({})", accesses(route.accesses)) } else { String::new() };
        text += &format!("\n{gutter} = {way}{part}");
    }
    if line.routes.len() > ROUTES_SHOWN {
        text += &format!("\n{gutter} = and through {}", count(line.routes.len() - ROUTES_SHOWN, "more call"));
    }
    text
}

/// Nothing for a line of the kernel itself.
fn way(route: &Route, excerpts: &Excerpts) -> Option<String> {
    let calls: Vec<String> = route.inlined_at.iter().map(|call| excerpts.shown(call).to_string()).collect();
    let inlined = (!calls.is_empty()).then(|| format!("inlined at {}", calls.join(", from ")));
    let called = route.callee.as_ref().map(|name| format!("in {}, which the kernel calls", shorten(name, 80)));
    inlined.into_iter().chain(called).reduce(|first, second| format!("{first}, {second}"))
}
