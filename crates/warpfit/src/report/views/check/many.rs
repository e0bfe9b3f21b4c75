//! Several GPUs or kernels in one table, with each kind of fault explained once.

use super::{fault_item, help, help_with, joint_fix, resident, tone};
use crate::front_end::option;
use crate::model::Unknown;
use crate::questions::check::{Check, Fault, Fix};
use crate::report::document::{Block, Document, Item, Table, Tone};
use crate::report::views::distinct;
use crate::report::views::loads::file_name;
use crate::wording::profile::counted;
use crate::wording::unknown::proviso;
use crate::words::{code, count, known, list, number, percent, rounded_size, shorten};

/// More rows than this are for `--csv` and `--json`.
const MOST_ROWS: usize = 60;
const MOST_FAULTS: usize = 6;
const MOST_LAUNCHES: usize = 4;
const MOST_ASSUMPTIONS: usize = 8;

pub(super) fn document(results: &[Check]) -> Document {
    let gpus = distinct(results.iter().map(|check| check.device.short_name()));
    let from_files_on =
        |&gpu: &&str| results.iter().filter(|check| check.symbol.is_some() && check.device.short_name() == gpu).count();
    let kernels = gpus.iter().map(from_files_on).max().unwrap_or(0).max(1);
    let worst =
        [Some(false), None].into_iter().find_map(|launches| results.iter().find(|check| check.launches == launches));
    let mut document = Document::new(worst.map_or(Tone::Good, tone), verdict(results, &gpus, kernels));
    if let (1, Some(name)) = (kernels, &results.first().and_then(|check| check.name.as_ref())) {
        document.push(Block::Facts(vec![("kernel".into(), shorten(name, 200).into())]));
    }
    let mut shown: Vec<&Check> = results.iter().collect();
    if shown.len() > MOST_ROWS {
        shown.sort_by(|a, b| {
            (a.launches == Some(true), a.occupancy)
                .partial_cmp(&(b.launches == Some(true), b.occupancy))
                .unwrap_or(std::cmp::Ordering::Equal)
        });
        shown.truncate(MOST_ROWS / 2);
    }
    document.push(Block::Table(table(&shown, kernels > 1)));
    if shown.len() < results.len() {
        document.note(format!(
            "These are the {} rows with the lowest occupancy, of {}. Pick kernels with {}, or see all with {} or {}.",
            shown.len(),
            number(results.len()),
            option("kernel"),
            option("csv"),
            option("json")
        ));
    }
    faults(results, kernels > 1, &mut document);
    faster_launches(results, &mut document);
    let noted: Vec<(String, &str)> = distinct(results.iter().flat_map(|check| {
        let notable = check.assumed.iter().filter(|assumption| !assumption.is_routine());
        notable.map(|assumption| (assumption.sentence(), check.device.short_name()))
    }));
    let assumptions = distinct(noted.iter().map(|(note, _)| note));
    let assuming = distinct(noted.iter().map(|(_, gpu)| gpu)).len();
    let scoped = |note: &&String| {
        let on: Vec<&str> = noted.iter().filter(|(other, _)| other == *note).map(|&(_, gpu)| gpu).collect();
        if on.len() >= assuming { (*note).clone() } else { format!("{}: {note}", on.join(", ")) }
    };
    let others = assumptions
        .len()
        .checked_sub(MOST_ASSUMPTIONS + 1)
        .map(|more| format!("{} lists {}.", option("json"), count(more + 1, "more assumption")));
    document.list("Assumed", assumptions.iter().take(MOST_ASSUMPTIONS).map(scoped).chain(others));
    document.note("For the full detail of one kernel, check that kernel alone on one GPU.");
    document
}

/// What the rows of one GPU are: kernels, unless the source launches one of them in several ways.
fn row_noun(results: &[Check]) -> &'static str {
    let launched = results.iter().filter(|check| check.launched_at.is_some());
    let kernels = Vec::from_iter(launched.map(|check| (&check.gpu, &check.file, &check.symbol)));
    if distinct(&kernels).len() < kernels.len() { "launch" } else { "kernel" }
}

fn verdict(results: &[Check], gpus: &[&str], kernels: usize) -> String {
    let noun = row_noun(results);
    let tally = |gpu: &str, launches: Option<Option<bool>>| {
        let counts =
            |check: &&Check| check.device.short_name() == gpu && launches.is_none_or(|wanted| check.launches == wanted);
        results.iter().filter(counts).count()
    };
    let on = |launches| {
        let place = |gpu: &&str| match tally(gpu, Some(launches)) {
            0 => None,
            some if kernels > 1 => Some(format!("{} of {} on {gpu}", number(some), count(tally(gpu, None), noun))),
            _ => Some((*gpu).to_owned()),
        };
        let places = list(gpus.iter().filter_map(place), "and");
        (!places.is_empty()).then(|| format!("{}{places}", if kernels > 1 { ": " } else { " on " }))
    };
    let launching = || results.iter().filter(|check| check.launches == Some(true));
    let (failing, unsure) = (on(Some(false)), on(None));
    if results.is_empty() {
        return "Nothing to check.".into();
    }
    if kernels > 1 && failing.is_none() && unsure.is_none() {
        let proviso = proviso(launching().flat_map(|check| &check.unknowns));
        let verb = if noun == "launch" { "succeed" } else { "launch" };
        return format!("All {} will {verb} on {}{proviso}.", count(kernels, noun), list(gpus, "and"));
    }
    let causes =
        distinct(results.iter().flat_map(|check| &check.faults).map(|fault| fault.code.key().replace('_', " ")));
    let causes = if kernels > 1 { format!(" ({})", causes.join(", ")) } else { String::new() };
    let sentences = [
        failing.map(|places| format!("Will not launch{places}{causes}.")),
        unsure.map(|places| format!("Cannot tell{places}.")),
    ];
    let successes = if kernels == 1 { successes(&Vec::from_iter(launching())) } else { Vec::new() };
    sentences.into_iter().flatten().chain(successes).collect::<Vec<_>>().join(" ")
}

/// A sentence for the GPUs that share each set of conditions.
fn successes(launching: &[&Check]) -> Vec<String> {
    let proviso_of = |check: &&Check| proviso(&check.unknowns);
    let sentence = |proviso: String| {
        let alike = launching.iter().filter(|check| proviso_of(check) == proviso);
        format!("Will launch on {}{proviso}.", list(distinct(alike.map(|check| check.device.short_name())), "and"))
    };
    distinct(launching.iter().map(proviso_of)).into_iter().map(sentence).collect()
}

fn table(results: &[&Check], named: bool) -> Table {
    type Column = (&'static str, bool, fn(&Check) -> String);
    let any = |has: fn(&Check) -> bool| results.iter().any(|check| has(check));
    let columns: [Column; 16] = [
        ("kernel", named, |check| shorten(check.short_name.as_deref().unwrap_or(""), 80).into()),
        ("file", any(|check| check.file.is_some()), |check| check.file.as_deref().map_or("-", file_name).into()),
        ("GPU", true, |check| check.device.short_name().into()),
        ("code", any(|check| check.arch.is_some()), |check| check.arch.map_or("-".into(), |arch| arch.to_string())),
        (">block", results.iter().any(|check| check.block != results[0].block || check.block.is_none()), |check| {
            let most = |unknown: &Unknown| match unknown {
                Unknown::Block { most } => Some(format!("up to {}", number(*most))),
                _ => None,
            };
            let given = check.block.map(|block| block.to_string());
            given.or_else(|| check.unknowns.iter().find_map(most)).unwrap_or("?".into())
        }),
        (">figures for", any(|check| check.figures_at_threads.is_some()), |check| {
            check.figures_at_threads.map_or("-".into(), number)
        }),
        ("launch", named && any(|check| check.launched_at.is_some()), |check| {
            check.launched_at.as_deref().map_or("-", file_name).into()
        }),
        (">regs", any(|check| check.symbol.is_some()), |check| known(check.regs)),
        (">smem", any(|check| check.symbol.is_some()), |check| known(check.static_smem.map(|_| check.case().smem()))),
        (">spills", any(|check| check.spill_stores > Some(0)), |check| known(check.spill_stores)),
        (">memory for stacks", any(|check| check.stack_reserved > Some(0)), |check| {
            check.stack_reserved.map_or("?".into(), rounded_size)
        }),
        (">blocks/SM", true, |check| known(check.blocks_per_sm)),
        (">occupancy", true, |check| check.occupancy.map_or("?".into(), percent)),
        (">threads at once", !named, |check| {
            resident(check, check.case().threads()).filter(|_| check.blocks_per_sm != Some(0)).unwrap_or("-".into())
        }),
        (">waves", any(|check| check.waves.is_some()), |check| {
            check.waves.map_or("-".into(), |waves| format!("{waves:.2}"))
        }),
        ("limited by", true, |check| match check.launches {
            Some(false) => {
                format!(
                    "NO LAUNCH: {}",
                    list(check.faults.iter().map(|fault| fault.code.key().replace('_', " ")), "and")
                )
            }
            None => "cannot tell".into(),
            Some(true) if check.blocks_per_sm.is_none() => "(registers not known yet)".into(),
            Some(true) => check.limited_by.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "),
        }),
    ];
    let columns: Vec<&Column> = columns.iter().filter(|(_, shown, _)| *shown).collect();
    let mut table = Table::new(columns.iter().map(|(title, ..)| title));
    for check in results {
        let tone = if check.launches == Some(true) { Tone::Plain } else { tone(check) };
        table.row(tone, columns.iter().map(|(.., value)| value(check)));
    }
    table
}

/// What the checks of one launch on several GPUs have in common.
fn launch_of(check: &Check) -> (&Option<String>, &Option<String>) {
    (&check.symbol, &check.launched_at)
}

/// GPUs that get the same launch for a kernel share one piece of advice.
fn faster_launches(results: &[Check], document: &mut Document) {
    let mut advised: Vec<(&Check, &Fix, Vec<&str>)> = Vec::new();
    for (check, fix) in results.iter().filter_map(|check| Some((check, check.faster_launch()?))) {
        let gpu = check.device.short_name();
        let is_same = |first: &Check, its: &Fix| launch_of(first) == launch_of(check) && its.edits == fix.edits;
        match advised.iter_mut().take(MOST_LAUNCHES).find(|(first, its, _)| is_same(first, its)) {
            Some((.., gpus)) => gpus.push(gpu),
            None => advised.push((check, fix, vec![gpu])),
        }
    }
    for (check, fix, gpus) in advised.iter().take(MOST_LAUNCHES) {
        let kernel = check.short_name.as_deref().map_or("the kernel".into(), |name| code(shorten(name, 80)));
        let figures_for = if gpus.len() > 1 { format!(". The figures are for {}", gpus[0]) } else { String::new() };
        let text = format!(
            "{kernel} is likely to be faster with another block or grid on {}{figures_for}",
            list(distinct(gpus), "and")
        );
        let same_launch = results.iter().filter(|other| launch_of(other) == launch_of(check));
        let slowed =
            distinct(same_launch.filter(|other| other.is_slowed_by(fix)).map(|other| other.device.short_name()));
        let price = (!slowed.is_empty()).then(|| {
            format!(
                "That launch is likely to be slower on {}, so choose by the GPU that matters most.",
                list(slowed, "and")
            )
        });
        let item = Item::new(Tone::Warning, "worth a try", text);
        document.push(Block::Item(Item { details: price.into_iter().collect(), helps: vec![help(fix)], ..item }));
    }
    if advised.len() > MOST_LAUNCHES {
        let more = counted((advised.len() - MOST_LAUNCHES) as u64);
        document.note(format!("There is advice for another {more} in {}.", option("json")));
    }
}

/// The checks that break one rule, shown by the first of them.
struct Stopped<'a> {
    fault: &'a Fault,
    first: &'a Check,
    /// What to show with it. The one fix for several faults stands with the last of them.
    fixes: &'a [Fix],
    kernels: usize,
    gpus: Vec<&'a str>,
}

fn faults(results: &[Check], named: bool, document: &mut Document) {
    let mut by_gpu: Vec<Stopped<'_>> = Vec::new();
    for (first, fault) in results.iter().flat_map(|check| check.faults.iter().map(move |fault| (check, fault))) {
        let fixes = match joint_fix(first) {
            Some(fix) if first.faults.last() == Some(fault) => std::slice::from_ref(fix),
            Some(_) => &[],
            None => fault.fixes.as_slice(),
        };
        let is_same = |group: &&mut Stopped<'_>| {
            // Kernels are counted together only where the fix that is shown is the same for all.
            let remedies = [group.fixes, fixes].map(|fixes| fixes.first().map(|fix| &fix.description));
            named && group.fault.code == fault.code && group.first.device == first.device && remedies[0] == remedies[1]
        };
        match by_gpu.iter_mut().find(is_same) {
            Some(group) => group.kernels += 1,
            None => by_gpu.push(Stopped { fault, first, fixes, kernels: 1, gpus: vec![first.device.short_name()] }),
        }
    }
    by_gpu.sort_by_key(|group| std::cmp::Reverse(group.kernels));
    let mut groups: Vec<Stopped<'_>> = Vec::new();
    for group in by_gpu {
        match groups.iter_mut().find(|other| other.wording() == group.wording()) {
            Some(other) => other.gpus.extend(group.gpus),
            None => groups.push(group),
        }
    }
    for Stopped { fault, first, fixes, kernels, gpus } in groups.iter().take(MOST_FAULTS) {
        let kernel = first.short_name.as_deref().filter(|_| named).map(|name| code(shorten(name, 80)) + " ");
        let place = format!("{}on {}", kernel.unwrap_or_default(), list(distinct(gpus), "and"));
        // What a fix leads to differs from GPU to GPU.
        let helps = fixes.iter().map(|fix| if gpus.len() > 1 { help_with(fix, "") } else { help(fix) }).collect();
        let mut item = fault_item(fault, format!("{place}: {}", fault.message), helps);
        let others = count(kernels - 1, &format!("more {}", row_noun(results)));
        item.details.extend((*kernels > 1).then(|| format!("The same error stops {others}.")));
        document.push(Block::Item(item));
    }
    if groups.len() > MOST_FAULTS {
        document.note(format!("{} lists {}.", option("json"), count(groups.len() - MOST_FAULTS, "more error")));
    }
}

impl<'a> Stopped<'a> {
    fn wording(&self) -> impl PartialEq + use<'a> {
        let fixes: Vec<_> = self.fixes.iter().map(|fix| (&fix.description, &fix.code)).collect();
        (&self.first.symbol, self.kernels, &self.fault.message, &self.fault.symptom, fixes)
    }
}
