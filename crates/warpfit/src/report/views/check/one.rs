//! One launch in full: the verdict, the faults, the limits, the whole GPU, and what to try.

use super::{fault_item, help, joint_fix, limits, resident, tone};
use crate::advice::Subject;
use crate::front_end::option;
use crate::model::{Point, Resource, Step, hinted_bytes};
use crate::questions::check::{Check, Fix, legal_min_blocks};
use crate::report::document::{Block, Document, Item, Tone};
use crate::wording::fixes;
use crate::words::{count, list, number, percent, rounded_size, size};

pub(super) fn document(check: &Check) -> Document {
    let mut document = Document::new(tone(check), verdict(check));
    faults(check, &mut document);
    spills(check, &mut document);
    let dropped = dropped_min_blocks(check, &mut document);
    let mut facts = subject(check);
    if check.blocks_per_sm.is_some_and(|blocks| blocks > 0) {
        facts.extend(whole_gpu(check));
    }
    facts.extend(api(check));
    document.push(Block::Facts(facts));
    if check.blocks_per_sm != Some(0) && !check.limits.is_empty() {
        limits::show(check, &mut document);
    }
    if !check.steps.is_empty() {
        document.heading("If only one figure changes");
        document
            .push(Block::Facts(check.steps.iter().map(|step| (step.resource.to_string(), distances(step))).collect()));
    }
    let is_shown = |fix: &&Fix| dropped.as_ref().is_some_and(|shown| shown.edits == fix.edits);
    let helps: Vec<_> = check.suggestions.iter().filter(|fix| !is_shown(fix)).map(help).collect();
    if !helps.is_empty() {
        let caution = "these are estimates, so time each change on its own";
        document.push(Block::Item(Item { helps, ..Item::new(Tone::Warning, "worth a try", caution) }));
    }
    document.assumed(&check.assumed);
    document
}

/// Fixes for single faults may contradict each other, so several faults get one for all.
pub(super) fn faults(check: &Check, document: &mut Document) {
    let joint = joint_fix(check);
    for fault in &check.faults {
        let helps = if joint.is_some() { Vec::new() } else { fault.fixes.iter().map(help).collect() };
        document.push(Block::Item(fault_item(fault, fault.message.clone(), helps)));
    }
    let Some(fix) = joint else { return };
    let uncovered = check.faults.iter().flat_map(|fault| &fault.fixes).find_map(|fix| fix.next_fault.as_ref());
    let text = match uncovered.filter(|_| check.faults.len() == 1) {
        Some(fault) => format!("fixing only that error would lead to another ({fault}), so this change fixes both"),
        None => "this change fixes all the errors above".to_owned(),
    };
    document.push(Block::Item(Item { helps: vec![help(fix)], ..Item::new(Tone::Warning, "fix", text) }));
}

fn spills(check: &Check, document: &mut Document) {
    let Some(stores @ 1..) = check.spill_stores else { return };
    let loads = check.spill_loads.map(|bytes| format!(" and {} of loads", number(bytes))).unwrap_or_default();
    let text = format!(
        "the kernel spills registers to local memory, with {} of stores{loads} in its code. A lower register cap would spill more",
        count(stores, "byte")
    );
    document.push(Block::Item(Item::new(Tone::Warning, "warning", text)));
}

/// Warns of a second launch bound that ptxas drops, and gives the fix that it showed.
fn dropped_min_blocks(check: &Check, document: &mut Document) -> Option<Fix> {
    let legal = legal_min_blocks(&check.case())?;
    let description = fixes::legal_min_blocks(&legal.after);
    let mut fix = Fix { description, ..legal.tried(&Subject::default()) };
    fix.notes.clear();
    let why = fixes::dropped_min_blocks(&legal.before, &legal.after);
    document.push(Block::Item(Item { helps: vec![help(&fix)], ..Item::new(Tone::Warning, "warning", why) }));
    Some(fix)
}

fn verdict(check: &Check) -> String {
    let (gpu, case) = (check.device.short_name(), check.case());
    match (check.faults.as_slice(), check.depends_on()) {
        ([], None) => {}
        ([], Some(doubt)) => return format!("Cannot tell whether it launches on {gpu}: that depends on {doubt}."),
        ([only], _) => return format!("Will not launch on {gpu}: {}.", only.summary),
        (faults, _) => {
            return format!(
                "Will not launch on {gpu}: {}.",
                faults.iter().map(|fault| fault.summary.as_str()).collect::<Vec<_>>().join("; ")
            );
        }
    }
    let proviso = check.launches_if().map(|condition| format!(" if {condition}")).unwrap_or_default();
    let (Some(blocks), Some(share)) = (check.blocks_per_sm, check.occupancy) else {
        return format!(
            "Will launch on {gpu}{proviso}: at most {} per SM, as the registers are not known yet.",
            count(case.blocks(), "block")
        );
    };
    let up_to = if check.regs.is_none() || check.kernel.unlinked { "up to " } else { "" };
    let limit = if share < 1.0 { format!(", limited by {}", list(&check.limited_by, "and")) } else { String::new() };
    let with =
        check.figures_at_threads.map(|threads| format!("with {}, ", count(threads, "thread"))).unwrap_or_default();
    format!(
        "Will launch on {gpu}{proviso}: {with}{up_to}{} per SM, {} occupancy{limit}.",
        count(blocks, "block"),
        percent(share)
    )
}

fn subject(check: &Check) -> Vec<(String, String)> {
    let case = check.case();
    let mut facts = Vec::new();
    if let Some(name) = &check.name {
        let arch = check.arch.map(|arch| format!(" ({arch})")).unwrap_or_default();
        facts.push(("kernel".into(), format!("{}{arch}", crate::words::shorten(name, 200))));
    }
    let threads = check.block.map(|block| block.volume()).or(check.figures_at_threads.map(u64::from));
    let mut block = vec![threads.map_or_else(|| "? threads".to_owned(), |threads| count(threads, "thread"))];
    block.extend(check.regs.map(|regs| format!("{} each", count(regs, "register"))));
    block.extend((case.smem() > 0).then(|| format!("{} of shared memory", size(case.smem()))));
    let largest =
        check.max_block_threads.map(|threads| format!("; this kernel allows up to {}", count(threads, "thread")));
    facts.push(("a block".into(), block.join(", ") + &largest.filter(|_| check.regs.is_some()).unwrap_or_default()));
    facts.extend(stack(check).map(|text| ("stack".into(), text)));
    facts
}

fn stack(check: &Check) -> Option<String> {
    let bytes = count(check.stack.filter(|&bytes| bytes > 0 && check.blocks_per_sm != Some(0))?, "byte");
    Some(match check.stack_reserved {
        Some(reserved @ 1..) => {
            format!("{bytes} per thread, for which the driver sets aside {} of device memory", rounded_size(reserved))
        }
        _ => format!("{bytes} per thread, for spills, local arrays or calls"),
    })
}

fn whole_gpu(check: &Check) -> Vec<(String, String)> {
    let case = check.case();
    let per_sm =
        format!("{} and {} on each", count(case.blocks(), "block"), count(case.blocks() * case.threads(), "thread"));
    let at_once = match (resident(check, 1), resident(check, case.threads()), check.sms) {
        (Some(blocks), Some(threads), Some(sms)) => match check.resident_clusters_range {
            Some([least, most]) if least == most => {
                format!("{}: {blocks} blocks and {threads} threads", count(most, "cluster"))
            }
            Some([least, most]) => {
                format!("{} to {}: {blocks} blocks and {threads} threads", number(least), count(most, "cluster"))
            }
            None => format!("{blocks} blocks and {threads} threads, on {} with {per_sm}", count(sms, "SM")),
        },
        _ => format!("{per_sm} SM. For the whole GPU, name a product or give {}", option("sms")),
    };
    let mut facts = vec![("at once".to_owned(), at_once)];
    if let (Some(waves), Some(fill), Some(grid)) = (check.waves, check.last_wave_fill, check.grid) {
        let idle = check
            .sms
            .map(u64::from)
            .and_then(|sms| sms.checked_sub(grid.volume()))
            .filter(|&idle| idle > 0 && waves <= 1.0);
        let idle = idle.map(|idle| {
            format!(", and {} no block", if idle == 1 { "1 SM gets".into() } else { format!("{idle} SMs get") })
        });
        let last = if waves > 1.0 { "the last wave" } else { "the GPU" };
        let waves = if waves < 0.01 { "under 0.01".into() } else { format!("{waves:.2}") };
        let text = format!(
            "{waves} for {}; {last} is {} full{}",
            count(grid.volume(), "block"),
            percent(fill),
            idle.unwrap_or_default()
        );
        facts.push(("waves".into(), text));
    }
    facts
}

/// NVIDIA's answer, where it differs from what the hardware does.
fn api(check: &Check) -> Option<(String, String)> {
    let (blocks, api) = (check.blocks_per_sm?, check.api_blocks_per_sm?);
    let why = match () {
        () if api == blocks => return None,
        () if blocks == 0 => "it ignores launch bounds, the block's shape, the stack and tensor memory",
        () if check.kernel.tensor_memory > Some(0) => "it lets one block at a time allocate tensor memory",
        () if api > blocks => "it ignores the limit on blocks in clusters",
        () if hinted_bytes(&check.device.arch, &check.launch).is_some() => {
            "the driver gives the SM more shared memory than the carve-out asks for"
        }
        () => "it counts warps in pairs",
    };
    Some((
        "NVIDIA's API".into(),
        format!("cudaOccupancyMaxActiveBlocksPerMultiprocessor says {api}, not {blocks}: {why}"),
    ))
}

fn distances(step: &Step) -> String {
    let unit = if step.resource == Resource::Registers { "register" } else { "byte" };
    let fit = |blocks: u32| if blocks == 1 { "1 block fits".into() } else { format!("{} blocks fit", number(blocks)) };
    let gain = step.up.map(|up| format!("With {} or fewer, {}.", count(up.value, unit), fit(up.blocks_per_sm)));
    let no_gain = (step.value > 0).then(|| "Using less would not fit more blocks on an SM.".to_owned());
    let loss = match step.down {
        Some(Point { value, blocks_per_sm: 0, .. }) => {
            format!("With {} or more, the kernel will not launch.", count(value, unit))
        }
        Some(down) => format!("With {} or more, only {}.", count(down.value, unit), fit(down.blocks_per_sm)),
        None => "Using more would not reduce the blocks per SM.".to_owned(),
    };
    gain.or(no_gain).into_iter().chain([loss]).collect::<Vec<_>>().join(" ")
}
