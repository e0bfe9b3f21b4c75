//! Nsight Compute's reports, and what it prints: the details page or the raw page, for each launch or as a summary, as text or as CSV.

pub(super) mod counters;
mod metric;
mod numbers;
mod pages;
mod report;
mod rules;
mod table;

use std::collections::HashMap;
use std::io::Read;

use self::metric::{Metric, Record};
use self::numbers::Numbers;
use super::collect::Collector;
use super::dimensions;
use crate::data::profile::{Operation, Profile, Profiler, Remark, Reported, Shape};
use crate::error::{Error, Result};
use crate::hardware::{Architecture, Capability, Description};
use crate::units::Dim3;
use crate::words::number;

/// A line of a summary stands for any number of launches, each of which takes memory.
const MOST_SUMMARISED: u32 = 2_000_000;
const HOW_TO_RECORD: &str = "record them with the launch statistics:\n\
    ncu --section LaunchStats --section Occupancy --metrics gpu__time_duration.sum --csv --page raw ./app > profile.csv";

/// The launches of a page, and what was wrong with it.
#[derive(Default)]
struct Page {
    records: Vec<Record>,
    /// Whether it stops in the middle of a launch.
    cut: bool,
    warnings: Vec<String>,
}

/// Gives `None` where this is not Nsight Compute's. `whole` is false where the text is already known to be cut off.
fn launches(text: &str, whole: bool) -> Result<Option<Page>> {
    let mut page = table::read(text)?.unwrap_or_else(|| pages::read(text));
    if page.records.is_empty() && !page.cut {
        if text.contains("Session Attribute") {
            return Err(
                Error::input("this is Nsight Compute's session page, which has no launches").help(HOW_TO_RECORD)
            );
        }
        if !["==PROF==", "==WARNING==", "==ERROR=="].iter().any(|tag| text.contains(tag)) {
            return Ok(None);
        }
    }
    // Every launch lists the same metrics, so a last one with fewer than all others has lost its end.
    let short = page.records.split_last().is_some_and(|(last, others)| {
        let metrics =
            |record: &Record| record.values.iter().filter(|value| value.metric != Metric::GreenContext).count();
        !others.is_empty() && others.iter().all(|other| metrics(other) > metrics(last))
    });
    if page.cut || short || !whole {
        page.records.pop_if(|last| !last.has_launch_statistics());
        let lines = text.lines().count();
        page.warnings.push(format!("the output is cut off at line {lines}; the launches before that were read"));
    }
    Ok(Some(page))
}

pub(super) fn read(text: &str, whole: bool) -> Result<Option<Profile>> {
    launches(text, whole)?.map(|page| profile(text, page)).transpose()
}

pub(super) fn read_report(source: &mut dyn Read) -> Result<Profile> {
    profile("", report::read(source)?)
}

/// `text` is what errors quote.
fn profile(text: &str, Page { records, warnings, .. }: Page) -> Result<Profile> {
    if !records.is_empty() && !records.iter().any(|record| record.value(Metric::Regs).is_some()) {
        return Err(Error::input("the kernels here come without their launch statistics").help(HOW_TO_RECORD));
    }
    let mut collector = Collector::default();
    collector.warnings = warnings;
    let mut numbers = Numbers::of(text, &records);
    let (whole_gpus, repeats) = (sms_of_gpus(&records, &numbers)?, repeats(&records, &numbers)?);
    for (record, repeats) in records.iter().zip(repeats) {
        collect(record, repeats, whole_gpus.get(&place(record)).copied(), &mut numbers, &mut collector)?;
    }
    let notes = [
        (
            numbers.rounded,
            "Nsight Compute rounded sizes to the nearest 10 bytes, so warpfit guessed the exact sizes. To avoid the \
             rounding, run ncu with --print-units base.",
        ),
        (
            records.iter().any(|record| record.value(Metric::Invocations).is_some()),
            "Nsight Compute's summary does not list each launch, so every launch is assumed to take its kernel's \
             mean time.",
        ),
        (
            records.iter().any(|record| record.varies),
            "The summary combines launches that use different resources, so warpfit uses the largest figures.",
        ),
    ];
    collector.assumptions.extend(notes.iter().filter(|(holds, _)| *holds).map(|&(_, note)| note.into()));
    collector.finish(Profiler::NsightCompute, HOW_TO_RECORD)
}

/// When Nsight Compute drops namespaces, it leaves `unnamed>::` of an anonymous one, whose bracket closes nothing.
fn whole_name(name: &str) -> String {
    name.replace("<unnamed>::", "unnamed>::").replace("unnamed>::", "<unnamed>::")
}

/// Its process and its GPU.
fn place(record: &Record) -> (u64, u32) {
    (record.id(Metric::Process).unwrap_or(0), record.id(Metric::Device).unwrap_or(0))
}

/// The SMs of each whole GPU: as the device has them, or else the most that a launch outside a green context had.
fn sms_of_gpus(records: &[Record], numbers: &Numbers) -> Result<HashMap<(u64, u32), u32>> {
    let mut gpus = HashMap::new();
    for record in records {
        let is_green = numbers.count(record, Metric::GreenContext)?.is_some_and(|uses| uses > 0);
        let own = numbers.count(record, Metric::Sms)?.filter(|_| !is_green);
        if let Some(sms) = numbers.count(record, Metric::DeviceSms)?.or(own) {
            gpus.entry(place(record)).and_modify(|most| *most = sms.max(*most)).or_insert(sms);
        }
    }
    Ok(gpus)
}

/// The launches that each record stands for.
fn repeats(records: &[Record], numbers: &Numbers) -> Result<Vec<u32>> {
    let repeats = records.iter().map(|record| Ok(numbers.count(record, Metric::Invocations)?.unwrap_or(1).max(1)));
    let repeats = repeats.collect::<Result<Vec<u32>>>()?;
    if repeats.iter().map(|&launches| u64::from(launches.saturating_sub(1))).sum::<u64>() > MOST_SUMMARISED.into() {
        return Err(Error::input(format!("this summary stands for over {} launches", number(MOST_SUMMARISED))));
    }
    Ok(repeats)
}

fn collect(
    record: &Record,
    repeats: u32,
    all_sms: Option<u32>,
    numbers: &mut Numbers,
    collector: &mut Collector,
) -> Result<()> {
    let (process, device) = place(record);
    let cc = capability(record, numbers)?;
    let sms = numbers.count(record, Metric::Sms)?.filter(|&sms| sms > 0 && Some(sms) != all_sms);
    let shape = Shape { name: collector.name(&whole_name(&record.name)), sms, ..shape(record, numbers, cc)? };
    let gpu = &mut collector.track(process, device).gpu;
    if gpu.cc.is_none() {
        let name = record.value(Metric::DeviceName).map(|name| name.text.clone());
        *gpu = Description { name, cc, sms: all_sms, ..Description::default() };
    }
    let shape = collector.shape(shape);
    let remarks = record.remarks.iter().map(|remark| Remark { text: rules::plain(&remark.text), ..remark.clone() });
    collector.remarks.extend(remarks.map(|remark| (shape, remark)));
    let operation = Operation {
        shape: Some(shape),
        stream: record.id(Metric::Stream),
        duration: numbers.nanoseconds(record, Metric::Duration)?,
        ..Operation::default()
    };
    (0..repeats).try_for_each(|_| collector.operation(process, device, operation))
}

fn shape(record: &Record, numbers: &mut Numbers, cc: Option<Capability>) -> Result<Shape> {
    let static_smem = numbers.bytes(record, Metric::StaticSmem)?;
    let dynamic_smem = numbers.bytes(record, Metric::DynamicSmem)?;
    let smem_config = numbers.bytes(record, Metric::SmemConfig)?;
    let count = |metric| numbers.count(record, metric);
    let axes = |[x, y, z]: [Metric; 3]| -> Result<Option<Dim3>> {
        Ok(count(x)?.zip(count(y)?).zip(count(z)?).map(|((x, y), z)| [x, y, z].into()))
    };
    // Old versions give only the totals.
    let size = |shape: Metric, each: [Metric; 3], total: Metric| -> Result<Option<Dim3>> {
        match record.value(shape).and_then(|value| dimensions(&value.text)) {
            Some(size) => Ok(Some(size)),
            None => Ok(axes(each)?.or(count(total)?.map(Dim3::from))),
        }
    };
    let cluster = axes([Metric::ClusterX, Metric::ClusterY, Metric::ClusterZ])?;
    let cluster = cluster.or(count(Metric::ClusterSize)?.map(Dim3::from)).filter(|size| size.volume() > 0);
    // The details page gives only the limit that the barriers set, which tells their number where it is the lower one.
    let arch = cc.and_then(Architecture::of);
    let by_limit = arch
        .zip(count(Metric::BarrierLimit)?)
        .and_then(|(arch, limit)| arch.barriers_per_sm?.checked_div(limit).filter(|_| limit < arch.max_blocks_per_sm));
    Ok(Shape {
        grid: size(Metric::Grid, [Metric::GridX, Metric::GridY, Metric::GridZ], Metric::GridSize)?,
        block: size(Metric::Block, [Metric::BlockX, Metric::BlockY, Metric::BlockZ], Metric::BlockSize)?,
        regs: count(Metric::Regs)?,
        smem: static_smem.zip(dynamic_smem).map(|(fixed, dynamic)| fixed.saturating_add(dynamic)),
        static_smem,
        smem_config: smem_config.filter(|&bytes| bytes > 0),
        barriers: count(Metric::Barriers)?.or(by_limit),
        cluster,
        resident_clusters: count(Metric::ActiveClusters)?.filter(|&clusters| clusters > 0),
        reported: Reported {
            occupancy: numbers.hundredths(record, Metric::Occupancy)?.and_then(|value| value.try_into().ok()),
            waves: numbers.hundredths(record, Metric::Waves)?,
        },
        ..Shape::default()
    })
}

/// A spreadsheet writes 9.0 as `9` or `9,0`, and may take 8.6 for a date.
fn capability(record: &Record, numbers: &Numbers) -> Result<Option<Capability>> {
    let parts = numbers.count(record, Metric::Major)?.zip(numbers.count(record, Metric::Minor)?);
    if let Some(cc) = parts.and_then(|(major, minor)| format!("{major}.{minor}").parse().ok()) {
        return Ok(Some(cc));
    }
    let Some(value) = record.value(Metric::Capability) else { return Ok(None) };
    let text = numbers::with_exponent(&value.text).map_or_else(|| value.text.clone(), |number| number.to_string());
    let (major, minor) = text.split_once(['.', ',']).unwrap_or((&text, "0"));
    let minor = Some(minor.trim_end_matches('0')).filter(|minor| !minor.is_empty()).unwrap_or("0");
    let cc = format!("{major}.{minor}").parse();
    cc.map(Some).map_err(|_| numbers.refuse(value, "is no compute capability; was it taken for a date?"))
}
