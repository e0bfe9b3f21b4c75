//! One failure in full, as it happens, and all of them in a table at the end.

use super::{MOST_EXPLAINED, launch_in_words, name};
use crate::driver::watch::Caller;
use crate::front_end::option;
use crate::questions::run::{Failure, Run, Stage};
use crate::report::document::{Block, Document, Help, Item, Table, Tone};
use crate::report::views::{cell, check};
use crate::report::{Outcome, View};
use crate::words::{count, number, shorten};

const MOST_CALLERS: usize = 3;

impl View for Failure {
    const NAME: &'static str = "failure";

    fn document(&self) -> Document {
        let mut document = Document::new(Tone::Bad, headline(self));
        explain(&mut document, self);
        document
    }

    fn outcome(&self) -> Outcome {
        Outcome::Finding
    }
}

pub(super) fn show_all(document: &mut Document, run: &Run) {
    if run.failed.is_empty() {
        return;
    }
    document.heading("Failed");
    show_table(document, &run.failed, Tone::Bad, run.top);
    for failure in run.failed.iter().take(MOST_EXPLAINED).filter(|failure| run.repeats_news || !failure.was_told) {
        document.heading(headline(failure));
        explain(document, failure);
    }
}

/// Tries get one line where all went well, and else a table, since one of them may be the cause.
pub(super) fn show_tries(document: &mut Document, run: &Run) {
    if run.tried.is_empty() {
        return;
    }
    if !run.failed.is_empty() || run.exit_code != 0 || run.launches == 0 {
        document.heading("Refused by CUDA, but the program went on");
        return show_table(document, &run.tried, Tone::Plain, run.top);
    }
    let calls = run.tried.iter().map(|tried| tried.count.max(1)).sum::<u64>() + run.unlisted_tries;
    document.note(format!(
        "CUDA refused {}, and the program carried on. Libraries often make such calls to test what a GPU supports. \
         {} has the details.",
        count(calls, "call"),
        option("json")
    ));
}

fn show_table(document: &mut Document, failures: &[Failure], tone: Tone, top: usize) {
    let mut table = Table::new(["what", ">times", "grid", "block", "why"]);
    for failure in failures.iter().take(top.max(MOST_EXPLAINED)) {
        let (times, launch) = (number(failure.count.max(1)), &failure.launch);
        table.row(tone, [subject(failure), times, cell(launch.grid), cell(launch.block), why(failure)]);
    }
    let hidden = failures.len() - table.rows.len();
    document.push(Block::Table(table));
    if hidden > 0 {
        document.note(format!("And {}.", count(hidden, "more distinct call")));
    }
}

fn subject(failure: &Failure) -> String {
    let module = failure.module.as_deref().map(|file| file.rsplit('/').next().unwrap_or(file));
    match (failure.stage, &failure.attribute, module) {
        (_, Some(_), _) => format!("an attribute of {}", name(&failure.launch)),
        _ if failure.symbol.is_some() => name(&failure.launch),
        (Stage::Load, _, Some(module)) => format!("code from {module}"),
        (Stage::Load, _, None) => "a module".into(),
        (Stage::Graph, ..) => "a graph".into(),
        _ => name(&failure.launch),
    }
}

fn why(failure: &Failure) -> String {
    let faults: Vec<&str> = failure.faults.iter().map(|fault| fault.summary.as_str()).collect();
    failure.cause.clone().unwrap_or_else(|| faults.join("; "))
}

fn headline(failure: &Failure) -> String {
    let (subject, why) = (subject(failure), why(failure));
    match failure.stage {
        Stage::Launch => format!("The launch of {subject} failed: {why}."),
        Stage::Graph if failure.symbol.is_some() => format!("A graph failed for its launch of {subject}: {why}."),
        Stage::Graph => format!("A graph failed: {why}."),
        Stage::Load => format!("Loading {subject} failed: {why}."),
        Stage::Attribute => format!("Setting {subject} failed: {why}."),
    }
}

fn explain(document: &mut Document, failure: &Failure) {
    let text = failure.error_text.map(|text| format!(", \"{text}\"")).unwrap_or_default();
    let call = failure.call.as_deref().unwrap_or("the call");
    let process = format!("{} (process {})", failure.program.as_deref().unwrap_or("a program"), failure.pid);
    let place = failure.launch.gpu.as_ref().map(|gpu| format!(" on {gpu}")).unwrap_or_default();
    let facts = [
        ("kernel", failure.launch.name.as_ref().map(|name| shorten(name, 200).into())),
        ("launch", failure.launch.grid.map(|_| launch_in_words(&failure.launch))),
        ("attribute", failure.attribute.as_ref().map(|(attribute, value)| format!("{attribute} = {value}"))),
        (if failure.module_is_loader { "loaded by" } else { "code from" }, failure.module.clone()),
        ("error", Some(format!("{call} returned {}{text}", failure.cuda_error))),
        ("in", Some(process + &place)),
    ];
    let mut facts: Vec<_> = facts.into_iter().filter_map(|(label, fact)| Some((label.to_owned(), fact?))).collect();
    for (index, caller) in telling(&failure.callers).enumerate() {
        facts.push((if index == 0 { "called from" } else { "" }.to_owned(), caller.to_string()));
    }
    document.push(Block::Facts(facts));
    failure.check.iter().for_each(|check| check::show_faults_alone(document, check));
    if let Some((cause, (text, code))) = failure.cause.as_ref().zip(failure.help.clone()) {
        document.push(Block::Item(Item { helps: vec![Help::new(text, code)], ..Item::new(Tone::Bad, "error", cause) }));
    }
}

/// The innermost few, and under Python those of the user's own files, which may lie far out.
fn telling(callers: &[Caller]) -> impl Iterator<Item = &Caller> {
    let has_python = callers.iter().any(|caller| caller.python);
    let is_named = |caller: &Caller| caller.function.as_ref().is_some_and(|name| !name.starts_with("__pyx"));
    let native = callers.iter().filter(move |caller| !caller.python && (!has_python || is_named(caller)));
    let is_own = |file: &str| !file.contains("-packages/") && !file.starts_with('<') || file == "<string>";
    let python = callers.iter().filter(|caller| caller.python).enumerate();
    let python = python.filter(move |(depth, caller)| *depth == 0 || is_own(&caller.file)).map(|(_, caller)| caller);
    native.take(if has_python { 1 } else { MOST_CALLERS }).chain(python.take(MOST_CALLERS))
}
