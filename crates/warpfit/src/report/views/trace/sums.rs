//! The tables of kernels, operators, ranges and copies. Each adds up to the whole.

use super::{limiters, name, share, volume, waves};
use crate::data::profile::Direction;
use crate::front_end::{command, option};
use crate::questions::trace::{CopySum, KernelRow, Sum, Trace};
use crate::report::document::{Block, Document, Table, Tone};
use crate::words::{code, duration, number, percent, shell_word, shorten};

const NAME_COLUMNS: usize = 70;
/// Copies that take less of the time are only in the JSON.
const NOTABLE_COPIES: f64 = 0.05;
/// From this share of the time, a kernel of the user's own is worth tuning.
const WORTH_TUNING: f64 = 0.1;

pub(super) fn add(document: &mut Document, trace: &Trace) {
    let scope = if trace.repeats.is_some() { " in a step" } else { "" };
    document.heading(format!("Kernels{scope}"));
    // Launch shapes are all that Nsight Compute's profiles are about.
    let leads_with_shapes = trace.step.is_none();
    document.push(Block::Table(Table::folded(trace.top, |top| kernels(trace, leads_with_shapes, top))));
    if !leads_with_shapes {
        let with_shapes = Table::folded(trace.top, |top| kernels(trace, true, top));
        document.figure("Their launches and occupancy", Block::Table(with_shapes));
    }
    tuning(document, trace);
    let (by_operator, by_range) = (&trace.sums.by_operator, &trace.sums.by_range);
    let has_same_rows = by_range.iter().map(|row| &row.name).eq(by_operator.iter().map(|row| &row.name));
    for (rows, noun, is_shown) in [(by_operator, "operator", true), (by_range, "range", !has_same_rows)] {
        if is_shown && rows.iter().filter(|row| row.name.is_some()).count() > 1 {
            document.heading(format!("Kernel time by {noun}"));
            document.push(Block::Table(Table::folded(trace.top, |top| by_name(rows, noun, top))));
        }
    }
    let copying: f64 = trace.sums.copies.iter().map(|row| row.time_us).sum();
    if trace.step.is_some_and(|step| copying > NOTABLE_COPIES * step.wall_us) {
        document.heading(format!("Copies{scope}"));
        document.push(Block::Table(copies(&trace.sums.copies)));
    }
}

/// A mean over steps need not be whole.
pub(super) fn mean_count(count: f64) -> String {
    if count < 9.95 && (count - count.round()).abs() >= 0.05 {
        format!("{count:.1}")
    } else {
        number(count.round() as u64)
    }
}

fn figures<'a>(rows: impl IntoIterator<Item = &'a Sum>) -> [String; 3] {
    let add =
        |[share, us, launches]: [f64; 3], row: &Sum| [share + row.share, us + row.time_us, launches + row.launches];
    let [share, us, launches] = rows.into_iter().fold([0.0; 3], add);
    [percent(share), if us > 0.0 { duration(us) } else { "?".into() }, mean_count(launches)]
}

fn rest(table: &mut Table, rows: &[Sum], top: usize) {
    if let Some(rest @ [_, ..]) = rows.get(top..) {
        table.row(Tone::Muted, figures(rest).into_iter().chain([format!("{} more", number(rest.len()))]));
    }
}

fn by_name(rows: &[Sum], noun: &str, top: usize) -> Table {
    let mut table = Table::new([">share", ">time", ">launches", noun]);
    for row in rows.iter().take(top) {
        let name = row.name.as_deref().map_or(format!("(no {noun})"), |name| shorten(name, NAME_COLUMNS).into());
        table.row(Tone::Plain, figures([row]).into_iter().chain([name]));
    }
    rest(&mut table, rows, top);
    table
}

fn kernels(trace: &Trace, shows_shapes: bool, top: usize) -> Table {
    let of_shapes = [">grid", ">block", ">occupancy", "limited by", ">waves"].into_iter().filter(|_| shows_shapes);
    let mut table = Table::new([">share", ">time", ">launches", "kernel"].into_iter().chain(of_shapes));
    for row in trace.sums.by_kernel.iter().take(top) {
        let shapes: Vec<&KernelRow> = row.kernel_indices.iter().map(|&index| &trace.kernels[index]).collect();
        let own = figures([row]).into_iter().chain(shapes.first().map(|shape| name(&shape.facts)));
        match shapes[..] {
            _ if !shows_shapes => table.row(Tone::Plain, own),
            [only] => table.row(Tone::Plain, own.chain(shape_cells(only))),
            _ => {
                table.row(Tone::Plain, own);
                shape_rows(&mut table, &shapes, top);
            }
        }
    }
    rest(&mut table, &trace.sums.by_kernel, top);
    table
}

fn shape_rows(table: &mut Table, shapes: &[&KernelRow], top: usize) {
    let sum = |shapes: &[&KernelRow]| shapes.iter().filter_map(|shape| shape.share).sum::<f64>();
    let part = |some: &[&KernelRow], what: String| {
        ["", "", ""].map(String::from).into_iter().chain([format!("  {} {what}", percent(sum(some) / sum(shapes)))])
    };
    for shape in shapes.iter().take(top) {
        table.row(Tone::Muted, part(&[shape], "of this kernel".into()).chain(shape_cells(shape)));
    }
    if let Some(rest @ [_, ..]) = shapes.get(top..) {
        table.row(Tone::Muted, part(rest, format!("in {} more shapes", number(rest.len()))));
    }
}

fn shape_cells(KernelRow { facts, tiled, .. }: &KernelRow) -> [String; 5] {
    let limit = if *tiled { "its large tiles".into() } else { limiters(facts) };
    [volume(facts.grid), volume(facts.block), share(facts.occupancy), limit, waves(facts.waves)]
}

fn tuning(document: &mut Document, trace: &Trace) {
    let computing = trace.step.map_or(1.0, |step| step.compute_us / step.wall_us);
    let kernel = |row: &Sum| {
        Some(&trace.kernels[*row.kernel_indices.first()?]).filter(|_| row.share * computing >= WORTH_TUNING)
    };
    if let Some(own) = trace.sums.by_kernel.iter().filter_map(kernel).find(|kernel| kernel.is_tunable) {
        let base = crate::data::code::base_name(&own.facts.name);
        let name = shell_word(base);
        document.note(format!(
            "To measure whether other block and grid sizes make {} faster, run {} with {} {name}.",
            code(base),
            command("tune"),
            option("kernel")
        ));
    }
}

pub(super) fn copy_kind(row: &CopySum) -> String {
    let direction = match row.direction {
        Direction::ToDevice => "to the GPU",
        Direction::ToHost => "to the host",
        Direction::OnDevice => "on the GPU",
        Direction::Set => "memset",
    };
    let memory = if row.page_faults {
        ", after page faults"
    } else if row.pageable {
        ", pageable"
    } else {
        ""
    };
    format!("{direction}{memory}")
}

/// In powers of ten, as bandwidths are.
pub(super) fn amount(bytes: f64) -> String {
    let units = [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    let (scale, unit) = units.into_iter().find(|&(scale, _)| bytes >= scale).unwrap_or((1.0, "B"));
    let decimals = usize::from(bytes / scale < 100.0 && scale > 1.0);
    format!("{:.decimals$} {unit}", bytes / scale)
}

fn copies(rows: &[CopySum]) -> Table {
    let mut table = Table::new([">time", ">copies", "direction", ">size", ">bandwidth"]);
    for row in rows {
        let bandwidth = row.bytes_per_second.map_or("?".into(), |rate| amount(rate) + "/s");
        let size = row.bytes.map_or("?".into(), amount);
        table.row(Tone::Plain, [duration(row.time_us), mean_count(row.count), copy_kind(row), size, bandwidth]);
    }
    table
}
