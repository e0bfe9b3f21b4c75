//! HTML output. It needs no other file, its one script only lets a timeline be explored, and
//! its styles reach nothing outside `.warpfit`.

mod chart;
mod shares;
mod table;
#[cfg(test)]
mod tests;
mod timeline;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::document::{Block, Document, Help, Item, Tone};
use crate::front_end::FrontEnd;
use crate::words::{printable, shorten};

const STYLES: &str = concat!(include_str!("theme.css"), include_str!("report.css"), include_str!("pictures.css"));
const SCRIPT: &str = include_str!("timeline.js");
/// Even a mistake in escaping could then run nothing and fetch nothing. It binds only the scripts that follow it.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";
const TITLE_COLUMNS: usize = 100;

/// Where a report stands.
#[derive(Clone, Copy, PartialEq)]
enum Setting {
    OwnPage,
    /// In a notebook or somebody else's page, which has the top heading and must stay light.
    Notebook,
    /// In warpfit's page, which has the top heading and the script.
    App,
}

pub(super) fn page(name: &str, document: &Document) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                title { "warpfit " (name) ": " (shorten(&printable(&document.verdict), TITLE_COLUMNS)) }
                (script(document))
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                style { (PreEscaped(STYLES)) }
            }
            body.warpfit-theme.wf-page {
                header { b { "warpfit" } " " (name) }
                main.warpfit { (report(document, Setting::OwnPage)) }
                footer { "warpfit " (env!("CARGO_PKG_VERSION")) }
            }
        }
    };
    page.into_string() + "\n"
}

pub(super) fn fragment(document: &Document, reader: FrontEnd) -> String {
    let setting = if reader == FrontEnd::Page { Setting::App } else { Setting::Notebook };
    // The last two classes keep a notebook's MathJax from reading the dollar signs in a symbol as a formula.
    let fragment = html! {
        div.warpfit.tex2jax_ignore.mathjax_ignore {
            style { (PreEscaped(STYLES)) }
            (report(document, setting))
            @if setting == Setting::Notebook { (script(document)) }
        }
    };
    fragment.into_string()
}

fn script(document: &Document) -> Markup {
    let mut blocks = document.blocks.iter().chain(document.details.iter().map(|(_, block)| block));
    html! { @if blocks.any(|block| matches!(block, Block::Timeline(_))) { script { (PreEscaped(SCRIPT)) } } }
}

fn report(document: &Document, setting: Setting) -> Markup {
    let together = |a: &Block, b: &Block| {
        matches!((a, b), (Block::Chart(_), Block::Chart(_)) | (Block::Bars(_), Block::Stacks(_)))
    };
    let blocks = document.clone().in_detail().blocks;
    let verdict = prose(&document.verdict);
    html! {
        div.wf-verdict data-tone=[tone(document.tone)] {
            @if setting == Setting::OwnPage { h1 { (verdict) } } @else { h2 { (verdict) } }
        }
        @for run in blocks.chunk_by(together) {
            @match run {
                [Block::Chart(_), ..] => div.wf-charts { @for each in run { (block(each, setting)) } },
                // The bars before stacks are the same picture, for formats that cannot draw those.
                [.., last] => (block(last, setting)),
                [] => {},
            }
        }
    }
}

fn block(block: &Block, setting: Setting) -> Markup {
    html! {
        @match block {
            Block::Heading(text) if setting == Setting::OwnPage => h2.wf-heading { (printable(text)) },
            Block::Heading(text) => h3.wf-heading { (printable(text)) },
            Block::Text(how, text) => p data-tone=[tone(*how)] { (prose(text)) },
            Block::Facts(facts) => dl.wf-facts {
                @for (label, value) in facts { div { dt { (printable(label)) } dd { (printable(value)) } } }
            },
            Block::List(items) => ul { @for text in items { li { (prose(text)) } } },
            Block::Code(code) => div.wf-help { (preformatted(code)) },
            Block::Table(rows) => (table::draw(rows, setting)),
            Block::Item(found) => (item(found)),
            Block::Bars(bars) => (shares::bars(bars)),
            Block::Stacks(stacks) => (shares::stacks(stacks)),
            Block::Chart(steps) => (chart::draw(steps)),
            Block::Timeline(lanes) => (timeline::draw(lanes)),
        }
    }
}

fn item(item: &Item) -> Markup {
    html! {
        div.wf-item data-tone=[tone(item.tone)] {
            p { b.wf-tag { (printable(&item.label)) } " " (prose(&item.text)) }
            @for detail in &item.details { p.wf-detail { (prose(detail)) } }
            @if let Some([from, to]) = item.place_us {
                button.wf-place type="button" data-from=(from) data-to=(to) { "Show it in the timeline" }
            }
            @for help in &item.helps {
                div.wf-help data-edits=[edits(help)] {
                    p { (prose(&help.text)) }
                    @if let Some(code) = &help.code {
                        (preformatted(code))
                    }
                }
            }
        }
    }
}

fn edits(help: &Help) -> Option<String> {
    (!help.edits.is_empty()).then(|| serde_json::to_string(&help.edits).expect("edits are plain values"))
}

fn preformatted(code: &str) -> Markup {
    html! { pre tabindex="0" { code { (code.lines().map(printable).collect::<Vec<_>>().join("\n")) } } }
}

/// Sets commands, keys and plain names as code. Backticks around anything else may be part of a name, and stay.
fn prose(text: &str) -> Markup {
    let text = printable(text);
    let parts: Vec<&str> = text.split('`').collect();
    let is_plain =
        |part: &str| !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || " -_.,:=#*…<>[]".contains(c));
    if parts.len().is_multiple_of(2) {
        return html! { (text) };
    }
    html! {
        @for pair in parts.chunks(2) {
            (pair[0])
            @if let Some(quoted) = pair.get(1) {
                @if is_plain(quoted) { code { (quoted) } } @else { "`" (quoted) "`" }
            }
        }
    }
}

fn tone(tone: Tone) -> Option<&'static str> {
    match tone {
        Tone::Plain => None,
        Tone::Muted => Some("muted"),
        Tone::Good => Some("good"),
        Tone::Warning => Some("warning"),
        Tone::Bad => Some("bad"),
    }
}

/// A share as a length, from `0%` to `100%`. Pictures are placed in these, so they fit any width and their text keeps
/// its size.
fn along(share: f64) -> String {
    format!("{}%", hundredths(share))
}

fn hundredths(share: f64) -> f64 {
    if share > 0.0 { (share.min(1.0) * 1e5).round() / 1e3 } else { 0.0 }
}
