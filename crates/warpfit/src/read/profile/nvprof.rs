//! What `nvprof --print-gpu-trace` prints, as text or as CSV, and the CSV of `nsys stats --report cuda_gpu_trace`: a row
//! for each kernel and copy.

use std::collections::HashMap;

use super::collect::{Collector, plausible};
use crate::data::profile::{Direction, Operation, Profile, Profiler, Shape, Transfer};
use crate::error::{Error, Result};
use crate::hardware::{CUT, Description, Device};
use crate::units::Dim3;
use crate::words::{count, duration};

const HOW_TO_RECORD: &str = "record each launch: nvprof --print-gpu-trace --csv --log-file profile.csv ./app";
/// The text keeps this many characters of a GPU's name.
const NAME_WIDTH: usize = 15;
const NANOSECONDS: [(&str, f64); 4] = [("ns", 1.0), ("us", 1e3), ("ms", 1e6), ("s", 1e9)];
const BYTES: [(&str, f64); 4] = [("b", 1.0), ("kb", 1024.0), ("mb", 1_048_576.0), ("gb", 1_073_741_824.0)];

/// The titles of `nsys stats`, each with nvprof's.
const NSYS_TITLES: [(&str, &str); 13] = [
    ("grdx", "grid x"),
    ("grdy", "grid y"),
    ("grdz", "grid z"),
    ("blkx", "block x"),
    ("blky", "block y"),
    ("blkz", "block z"),
    ("reg/trd", "registers per thread"),
    ("stcsmem", "static smem"),
    ("dymsmem", "dynamic smem"),
    ("bytes", "size"),
    ("srcmemkd", "srcmemtype"),
    ("dstmemkd", "dstmemtype"),
    ("strm", "stream"),
];
const NSYS_BYTES: [(&str, f64); 7] = [
    ("b", 1.0),
    ("kb", 1e3),
    ("mb", 1e6),
    ("gb", 1e9),
    ("kib", 1024.0),
    ("mib", 1_048_576.0),
    ("gib", 1_073_741_824.0),
];
const HOW_TO_EXPORT: &str = "give the .nsys-rep itself, its SQLite export, or the launches as CSV:\n\
    nsys stats --report cuda_gpu_trace --format csv profile.nsys-rep > profile.csv";

/// A header, in lower case, and for CSV the row of units under it.
struct Table {
    titles: Vec<String>,
    units: Vec<String>,
    is_csv: bool,
    is_nsys: bool,
}

struct Row<'a> {
    table: &'a Table,
    cells: Vec<String>,
}

#[derive(Default)]
struct Reader {
    collector: Collector,
    /// By process, GPU and stream.
    stream_ends: HashMap<(u64, u32, Option<u64>), i64>,
    /// The last digit of the most coarsely printed start, in nanoseconds.
    resolution: f64,
    has_rounded_smem: bool,
}

/// Gives `None` where this is not nvprof's. `whole` is false where the text is known to be cut off.
pub(super) fn read(text: &str, whole: bool) -> Result<Option<Profile>> {
    let (mut reader, mut table, mut strays) = (Reader::default(), None::<Table>, Vec::new());
    let (mut process, mut is_nvprof, mut is_nsys) = (0, false, false);
    for (number, line) in (1..).zip(text.lines()) {
        let line = line.trim_start_matches(['>', ' ', '\t']).trim_end();
        if let Some(message) = line.strip_prefix("==") {
            process = message.split("==").next().and_then(|id| id.parse().ok()).unwrap_or(process);
            is_nvprof |= message.to_lowercase().ends_with("profiling result:");
        } else if let Some(header) = Table::of(line) {
            is_nvprof = true;
            is_nsys |= header.is_nsys;
            // The table of the host's calls starts alike.
            table = Some(header).filter(|table| table.titles.iter().any(|title| title.starts_with("grid")));
            // Without names, copies could not be told from kernels.
            if table.as_ref().is_some_and(|table| !table.titles.iter().any(|title| title == "name")) {
                return Err(Error::input("this table of nvprof has no column `Name`").at_line(text, number));
            }
        } else if let Some(table) = &mut table {
            if !line.trim_start_matches('"').starts_with(|c: char| c.is_ascii_digit()) {
                table.take_units(line);
            } else if let Some(row) = table.row(line) {
                reader.add(process, &row).map_err(|error| error.at_line(text, number))?;
            } else {
                strays.push(number);
            }
        }
    }
    if !is_nvprof {
        return refuse_other_nsys_stats(text).map(|()| None);
    }
    let Reader { mut collector, resolution, has_rounded_smem, .. } = reader;
    if has_rounded_smem {
        let note =
            "`nsys stats` rounds shared memory sizes to the nearest 1,000 bytes, so warpfit guessed the exact sizes.";
        collector.assumptions.push(note.into());
    }
    if let Some(first) = strays.first() {
        collector
            .warnings
            .push(format!("{} did not fit the table, the first on line {first}", count(strays.len(), "row")));
    }
    if !whole {
        collector.warnings.push("the output is cut off; the launches before that were read".into());
    }
    if resolution > 1e3 {
        collector.assumptions.push(format!(
            "nvprof rounded start times to {}, so shorter gaps and overlaps are not certain. For exact times, run \
             nvprof with --csv.",
            duration(resolution / 1e3)
        ));
    }
    if is_nsys {
        return collector.finish(Profiler::NsightSystems, HOW_TO_EXPORT).map(Some);
    }
    if collector.kernels() == 0 && collector.warnings.is_empty() {
        return Err(Error::input("this output of nvprof has no launches, or only their totals").help(HOW_TO_RECORD));
    }
    collector.finish(Profiler::Nvprof, HOW_TO_RECORD).map(Some)
}

fn refuse_other_nsys_stats(text: &str) -> Result<()> {
    let cause = if text.contains("Total Time (") {
        "this is a summary of Nsight Systems, which has totals and no launches"
    } else if text.contains("GrdX") {
        "this table of `nsys stats` is read only as the CSV that nsys writes, with commas and with `Start` first"
    } else {
        return Ok(());
    };
    Err(Error::input(cause).help(HOW_TO_EXPORT))
}

/// Text sets its cells at least two spaces apart. The last, which is a name, may have such a gap in it.
fn cells(line: &str, is_csv: bool, most: usize) -> Vec<String> {
    if is_csv {
        let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(line.as_bytes());
        return reader.records().flatten().flat_map(|row| row.iter().map(String::from).collect::<Vec<_>>()).collect();
    }
    let mut cells: Vec<&str> = line.split("  ").map(str::trim).filter(|cell| !cell.is_empty()).collect();
    let name = cells.split_off(cells.len().min(most - 1)).join(" ");
    cells.into_iter().map(String::from).chain(Some(name).filter(|name| !name.is_empty())).collect()
}

impl Table {
    fn of(line: &str) -> Option<Self> {
        line.trim_start_matches('"').get(..5).filter(|first| first.eq_ignore_ascii_case("start"))?;
        let is_csv = line.contains(',');
        let titles = cells(&line.to_lowercase(), is_csv, 64);
        if is_csv && titles.iter().any(|title| title == "grdx") {
            return Some(Self::of_nsys(&titles));
        }
        (titles.get(1)? == "duration").then_some(Self { titles, units: Vec::new(), is_csv, is_nsys: false })
    }

    /// Its titles hold their units, as in `Start (ns)`. Early versions name no unit for bytes.
    fn of_nsys(titles: &[String]) -> Self {
        let column = |title: &String| {
            let (title, unit) = title.split_once('(').unwrap_or((title, "b"));
            let renamed = NSYS_TITLES.iter().find(|(own, _)| *own == title.trim());
            (renamed.map_or(title.trim(), |(_, usual)| usual).to_owned(), unit.trim_end_matches(')').to_owned())
        };
        let (titles, units) = titles.iter().map(column).unzip();
        Self { titles, units, is_csv: true, is_nsys: true }
    }

    fn take_units(&mut self, line: &str) {
        if self.is_csv && self.units.is_empty() {
            self.units = cells(line, true, self.titles.len());
        }
    }

    fn row(&self, line: &str) -> Option<Row<'_>> {
        let cells = cells(line, self.is_csv, self.titles.len());
        (cells.len() == self.titles.len()).then_some(Row { table: self, cells })
    }
}

impl Row<'_> {
    /// The cell under any of these titles, with its column's unit. A copy has no grid, and a kernel no size.
    fn cell(&self, titles: &[&str]) -> Option<(&str, &str)> {
        let column = self.table.titles.iter().position(|title| titles.contains(&title.as_str()))?;
        let unit = self.table.units.get(column).map_or("", String::as_str);
        Some((self.cells[column].as_str(), unit)).filter(|(cell, _)| !["", "-"].contains(cell))
    }

    fn text(&self, title: &str) -> &str {
        self.cell(&[title]).map_or("", |(cell, _)| cell)
    }

    fn count(&self, titles: &[&str]) -> Result<Option<u32>> {
        self.cell(titles).map(|(cell, _)| super::whole(cell).ok_or_else(|| unreadable(cell))).transpose()
    }

    /// A figure in the first of `scales`, and what its last digit is worth.
    fn measure(&self, titles: &[&str], scales: &[(&str, f64)]) -> Result<Option<(f64, f64)>> {
        let Some((cell, column_unit)) = self.cell(titles) else { return Ok(None) };
        let digits = cell.trim_end_matches(char::is_alphabetic);
        let unit = format!("{}{column_unit}", &cell[digits.len()..]).to_lowercase();
        let scale = scales.iter().find(|(name, _)| *name == unit).map(|&(_, scale)| scale);
        let number = digits.parse::<f64>().ok().filter(|number| (0.0..1e18).contains(number));
        let (number, scale) = number.zip(scale).ok_or_else(|| unreadable(cell))?;
        let decimals = digits.split_once('.').map_or(0, |(_, decimals)| decimals.len().min(18));
        Ok(Some(((number * scale).round(), scale / 10_f64.powi(decimals as i32))))
    }

    fn bytes(&self, titles: &[&str]) -> Result<Option<u64>> {
        Ok(self.measure(titles, self.units_of_bytes())?.map(|(bytes, _)| bytes as u64))
    }

    fn units_of_bytes(&self) -> &'static [(&'static str, f64)] {
        if self.table.is_nsys { &NSYS_BYTES } else { &BYTES }
    }

    /// Of the sizes that `nsys stats` prints alike, the one that is a multiple of the most twos.
    fn smem(&self, titles: &[&str]) -> Result<Option<u32>> {
        let Some((bytes, last_digit)) = self.measure(titles, self.units_of_bytes())? else { return Ok(None) };
        let (bytes, slack) = (bytes as u32, if self.table.is_nsys { (last_digit / 2.0).min(500.0) as u32 } else { 0 });
        Ok((bytes.saturating_sub(slack)..=bytes.saturating_add(slack)).max_by_key(|bytes| bytes.trailing_zeros()))
    }

    /// `(64 1 1)` in text; three columns in CSV.
    fn dimensions(&self, of: &str) -> Result<Option<Dim3>> {
        if let Some((cell, _)) = self.cell(&[&format!("{of} size")]) {
            return super::dimensions(&cell.replace(' ', ",")).map(Some).ok_or_else(|| unreadable(cell));
        }
        let [x, y, z] = ['x', 'y', 'z'].map(|axis| self.count(&[&format!("{of} {axis}")]));
        Ok(x?.zip(y?).zip(z?).map(|((x, y), z)| [x, y, z].into()))
    }

    fn shape(&self, grid: Dim3) -> Result<Shape> {
        let static_smem = self.smem(&["ssmem*", "static smem"])?;
        let dynamic_smem = self.smem(&["dsmem*", "dynamic smem"])?;
        Ok(Shape {
            grid: Some(grid),
            block: self.dimensions("block")?,
            regs: self.count(&["regs*", "registers per thread"])?,
            smem: static_smem.zip(dynamic_smem).map(|(fixed, dynamic)| fixed.saturating_add(dynamic)),
            static_smem,
            ..Shape::default()
        })
    }

    /// `None` for what is neither a copy nor a set, such as a page fault.
    fn transfer(&self) -> Result<Option<Transfer>> {
        let name = self.text("name").to_lowercase();
        let has = |marks: &[&str]| marks.iter().any(|mark| name.contains(mark));
        let direction = match () {
            () if !name.starts_with('[') || !has(&["memcpy", "memset"]) => return Ok(None),
            () if has(&["memset"]) => Direction::Set,
            () if has(&[" hto", "host-to-"]) => Direction::ToDevice,
            () if has(&["toh]", "-to-host"]) => Direction::ToHost,
            () => Direction::OnDevice,
        };
        let pageable = ["srcmemtype", "dstmemtype"].iter().any(|end| self.text(end).eq_ignore_ascii_case("pageable"));
        // nvprof gives the size of a migration in a column of its own.
        let bytes = self.bytes(&["size"])?.or_else(|| self.bytes(&["unified memory"]).ok().flatten());
        let copy = Transfer::new(direction, bytes, pageable, has(&["dtod", "device-to-device"]));
        Ok(Some(Transfer { is_migration: has(&["unified memory"]), ..copy }))
    }
}

fn unreadable(cell: &str) -> Error {
    Error::input(format!("`{}` is not a figure as nvprof prints it", crate::words::shorten(cell, 40)))
}

impl Reader {
    fn add(&mut self, process: u64, row: &Row) -> Result<()> {
        let (grid, transfer) = (row.dimensions("grid")?, row.transfer()?);
        if grid.is_none() && transfer.is_none() {
            return Ok(());
        }
        let times = row.measure(&["start"], &NANOSECONDS)?.zip(row.measure(&["duration"], &NANOSECONDS)?);
        let times = times.filter(|&((start, _), (lasts, _))| plausible(start as i64, lasts as i64));
        let ((start, resolution), (lasts, _)) = times.ok_or_else(|| Error::input("this row has no usable times"))?;
        self.resolution = self.resolution.max(resolution);

        let (gpu, device) = numbered(row.text("device"), " (", ")");
        let device = device.unwrap_or(0);
        let track = self.collector.track(process, device);
        if track.operations.is_empty() {
            track.gpu = description(gpu, row.table.is_csv);
        }

        // Rounding can put a start before the end of what its stream ran last.
        let stream = row.count(&["stream"])?.map(u64::from);
        let stream_end = self.stream_ends.entry((process, device, stream)).or_insert(0);
        let start = (start as i64).max((*stream_end).min((start + resolution) as i64));
        *stream_end = start.saturating_add(lasts as i64);

        let (name, _) = numbered(row.text("name"), " [", "]");
        let name = self.collector.name(name);
        let shape = grid.map(|grid| row.shape(grid)).transpose()?;
        self.has_rounded_smem |= row.table.is_nsys && shape.as_ref().is_some_and(|shape| shape.smem > Some(0));
        let shape = shape.map(|shape| self.collector.shape(Shape { name, ..shape }));
        let operation =
            Operation { shape, transfer, stream, start, duration: Some(lasts as i64), ..Operation::default() };
        self.collector.operation(process, device, operation)
    }
}

/// The text and the number of `Tesla T4 (0)` or `scale(float*) [114]`. The closing mark may have been cut off.
fn numbered<'a>(cell: &'a str, open: &str, close: &str) -> (&'a str, Option<u32>) {
    match cell.rsplit_once(open).map(|(text, rest)| (text, rest.strip_suffix(close).unwrap_or(rest))) {
        Some((text, digits)) if digits.bytes().all(|digit| digit.is_ascii_digit()) => (text, digits.parse().ok()),
        _ => (cell, None),
    }
}

/// What the name tells. One that fills its column may be the start of several.
fn description(name: &str, is_whole: bool) -> Description {
    let is_cut = !is_whole && name.len() >= NAME_WIDTH - 1;
    let printed = if is_cut { format!("{name}{CUT}") } else { name.to_owned() };
    let Ok(gpu) = Device::identify(&printed, None, None) else { return Description::default() };
    let name = if Device::is_drivers_name(name) { name.to_owned() } else { printed };
    Description { name: Some(name), cc: Some(gpu.cc()), sms: gpu.sms, ..Description::default() }
}
