//! How the launches would fare on one other GPU.

use super::{launch_in_words, name};
use crate::front_end::option;
use crate::model::FaultCode;
use crate::questions::run::{Elsewhere, Trial};
use crate::report::document::{Block, Document, Item, Tone};
use crate::report::views::check;
use crate::wording::loading::{given_driver, wrong_processor};
use crate::words::{count, list, number};

pub(super) fn show(document: &mut Document, gpu: &Elsewhere, top: usize) {
    let tried = count(gpu.tried, "distinct launch");
    let outcome = match (gpu.would_fail.len(), gpu.cannot_tell.len()) {
        _ if gpu.tried == 0 => "nothing to try".to_owned(),
        (0, 0) => format!("none of {tried} would fail"),
        (0, unknown) => format!("cannot tell for {} of {tried}", number(unknown)),
        (failing, _) => format!("{} of {tried} would fail", number(failing)),
    };
    let under = gpu.driver.map(|driver| format!(" under {}", given_driver(driver))).unwrap_or_default();
    if let Some((built_for, host)) = gpu.wrong_processor.zip(gpu.host) {
        document.heading(format!("On {}{under}: the program would not start", gpu.short_name));
        document.push(Block::Item(Item::new(Tone::Bad, "processor", wrong_processor(built_for, gpu.host))));
        document.text(format!("With the same kernels built for {host}: {outcome}."));
    } else {
        document.heading(format!("On {}{under}: {outcome}", gpu.short_name));
    }
    let kinds = by_kind(gpu.would_fail.iter().chain(&gpu.cannot_tell));
    for &(trial, alike) in kinds.iter().take(top) {
        let more = if alike > 1 { format!(" (and {} alike)", number(alike - 1)) } else { String::new() };
        document.text(format!("{}: {}{more}", name(&trial.launch), launch_in_words(&trial.launch)));
        check::show_faults_alone(document, &trial.check);
        if let Some(cause) = &trial.cause {
            let is_unknown = trial.check.launches.is_none();
            let (tone, label) = if is_unknown { (Tone::Warning, "cannot tell") } else { (Tone::Bad, "error") };
            document.push(Block::Item(Item::new(tone, label, cause)));
        }
    }
    if kinds.len() > top {
        let more = count(kinds.len() - top, "more kernel");
        document.note(format!("And {more}; {} or {} shows them.", option("top"), option("json")));
    }
    if gpu.assumed > 0 {
        document.note(format!(
            "Assumed for {}: the registers and static shared memory are as here, since the program has PTX for this \
             GPU, or compiles at run time, or its code could not be read.",
            count(gpu.assumed, "launch")
        ));
    }
    if !gpu.left_to_libraries.is_empty() {
        let launches = count(gpu.left_to_libraries.values().sum::<usize>(), "distinct launch");
        let libraries = list(gpu.left_to_libraries.keys(), "and");
        document.note(format!("Not tried: {launches} of {libraries}, which would choose other kernels on that GPU."));
    }
}

/// The first launch of each kernel with each set of faults, and how many there are like it.
fn by_kind<'a>(trials: impl Iterator<Item = &'a Trial>) -> Vec<(&'a Trial, usize)> {
    let (mut kinds, mut places) = (Vec::new(), std::collections::HashMap::new());
    for trial in trials {
        let codes: Vec<FaultCode> = trial.faults.iter().map(|fault| fault.code).collect();
        // A module without code fails for all its kernels in the same way.
        let symbol = trial.symbol.as_ref().filter(|_| codes != [FaultCode::NoKernelImage]);
        let place = *places.entry((symbol, codes)).or_insert(kinds.len());
        if place == kinds.len() {
            kinds.push((trial, 0));
        }
        kinds[place].1 += 1;
    }
    kinds
}
