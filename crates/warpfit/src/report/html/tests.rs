use super::*;
use crate::report::document::{Bar, Chart, Help, Lane, Span, Stack, Table, Timeline};

fn drawn(block: Block) -> String {
    super::block(&block, Setting::OwnPage).into_string()
}

fn span(start_us: f64, end_us: f64, label: &str) -> Span {
    Span { start_us, end_us, label: label.into(), waiting: false, series: 0 }
}

fn chart(points: &[(f64, f64)], current: f64) -> Block {
    Block::Chart(Chart {
        title: "t".into(),
        x_label: "x".into(),
        points: points.to_vec(),
        current: Some(current),
        recommended: None,
    })
}

fn one_lane(end_us: f64, spans: Vec<Span>) -> Block {
    Block::Timeline(Timeline { end_us, lanes: vec![Lane::of_work("stream".into(), spans)] })
}

#[test]
fn text_stays_text_in_every_kind_of_block() {
    let name = || "\"><img src=x>\u{1b}\u{202e}".to_owned();
    let mut table = Table::new([name(), name()]);
    table.row(Tone::Plain, [name(), name().repeat(20)]);
    table.row(Tone::Plain, [name(), String::new()]);
    let helps = vec![Help::new(name(), Some(name()))];
    let lanes = vec![Lane::of_work(name(), vec![span(0.0, 1.0, &name())])];
    let (label, text) = (name(), name());
    let blocks = [
        Block::Heading(name()),
        Block::Text(Tone::Bad, name()),
        Block::Facts(vec![(name(), name())]),
        Block::List(vec![name()]),
        Block::Table(table),
        Block::Item(Item { details: vec![name()], helps, ..Item::new(Tone::Bad, name(), name()) }),
        Block::Bars(vec![Bar { label: name(), share: 0.5, text: name(), tone: Tone::Plain }]),
        Block::Stacks(vec![Stack {
            label,
            text,
            blocks: 1,
            used: 1,
            rounding: 1,
            reserved: 1,
            free: 1,
            limiting: true,
        }]),
        Block::Chart(Chart {
            title: name(),
            x_label: name(),
            points: vec![(1.0, 1.0)],
            current: None,
            recommended: None,
        }),
        Block::Timeline(Timeline { end_us: 1.0, lanes }),
    ];
    for html in blocks.map(drawn).into_iter().chain([page("check", &Document::new(Tone::Bad, name()))]) {
        assert!(html.contains("&quot;&gt;&lt;img src=x&gt;\\u{1b}\\u{202e}"), "{html}");
        assert!(!html.contains("<img") && !html.contains(['\u{1b}', '\u{202e}']), "{html}");
    }
}

#[test]
fn a_cut_table_says_how_much_is_missing() {
    let mut table = Table::new([">n"]);
    (0..6_000).for_each(|n| table.row(Tone::Plain, [n.to_string()]));
    let mut document = Document::new(Tone::Plain, "rows");
    document.push(Block::Table(table));
    for (html, rows) in
        [(page("x", &document), table::MOST_ROWS), (fragment(&document, FrontEnd::Python), table::MOST_EMBEDDED_ROWS)]
    {
        assert_eq!(html.matches("<td").count(), rows);
        assert!(html.contains(&format!("first {} of 6,000 rows", crate::words::number(rows))));
    }
}

#[test]
fn a_step_holds_up_to_and_including_its_point() {
    let points = [(16.0, 1.0), (32.0, 1.0), (64.0, 0.5), (128.0, 0.25)];
    let html = drawn(chart(&points, 64.0));
    assert!(html.contains(r#"d="M0 0V0H25V50H50V75H100""#), "{html}");
    assert!(html.contains(r#"<circle cx="50%" cy="50%""#), "{html}");
    assert!(drawn(chart(&points, 65.0)).contains("65 gives 25%"));
    let outside = drawn(chart(&points, 129.0));
    assert!(outside.contains("past the end") && !outside.contains("<circle"));
}

#[test]
fn the_parts_of_a_resource_are_to_scale() {
    let (label, text) = (String::new(), String::new());
    let stack = Stack { label, text, blocks: 3, used: 60, rounding: 10, reserved: 0, free: 30, limiting: false };
    let html = drawn(Block::Stacks(vec![stack]));
    assert!(["width:60%", "width:10%", "width:30%"].iter().all(|width| html.contains(width)), "{html}");
    assert!(html.contains("60 used by 3 blocks, 10 lost to rounding, 30 free") && !html.contains("reserved"));
    assert_eq!(html.matches("wf-block").count(), 3 + 1, "the blocks, and one in the legend");
}

#[test]
fn short_spans_are_merged_and_all_counted() {
    let spans = (0..100_000).map(|n| span(f64::from(n), f64::from(n) + 0.5, "k")).collect();
    let html = drawn(one_lane(100_000.0, spans));
    assert_eq!(html.matches("title=\"100 short bars").count(), timeline::RESOLUTION as usize);
}

#[test]
fn the_names_with_the_most_time_get_the_colours_and_the_key() {
    let span = |n: u32| span(f64::from(n * 10), f64::from(n * 11 + 1), &format!("k{n}"));
    let html = drawn(one_lane(80.0, (0..8).map(span).collect()));
    let key = html.split_once("wf-legend").unwrap().1;
    assert!((2..8).all(|n| key.contains(&format!("k{n}"))) && key.contains("others"), "{key}");
    assert!(!key.contains("k0") && !key.contains("k1"), "{key}");
}

#[test]
fn a_cut_timeline_says_how_much_is_missing() {
    let lanes = vec![Lane::of_work("s".into(), Vec::new()); 300];
    let html = drawn(Block::Timeline(Timeline { end_us: 1.0, lanes }));
    assert_eq!(html.matches("wf-lane").count(), timeline::MOST_LANES);
    assert!(html.contains("of 300 lanes"));
}

#[test]
fn empty_pictures_have_no_broken_lengths() {
    let (label, text) = (String::new(), String::new());
    let nothing = Stack { label, text, blocks: 0, used: 0, rounding: 0, reserved: 0, free: 0, limiting: false };
    let blocks = [
        chart(&[], 0.0),
        chart(&[(0.0, 1.0)], 0.0),
        one_lane(0.0, vec![span(0.0, 0.0, "k")]),
        Block::Stacks(vec![nothing]),
    ];
    for html in blocks.map(drawn) {
        assert!(!html.contains("NaN") && !html.contains("inf"), "{html}");
    }
}

#[test]
fn a_column_of_percentages_gets_bars_and_an_unknown_gets_none() {
    let mut table = Table::new([">occupancy", ">change", "note"]);
    table.row(Tone::Plain, ["38%", "12%", "50%"]);
    table.row(Tone::Plain, ["?", "250%", "50%"]);
    let html = drawn(Block::Table(table));
    assert!(html.contains("width:38%") && html.contains("wf-unknown"), "{html}");
    assert_eq!(html.matches("width:").count(), 1);
}

#[test]
fn only_backticks_around_plain_words_become_code() {
    assert_eq!(prose("see `warpfit device`.").into_string(), "see <code>warpfit device</code>.");
    assert_eq!(prose("`k<8>[0]` waits").into_string(), "<code>k&lt;8&gt;[0]</code> waits");
    for name in ["a`b", "``", "`f(x)`"] {
        assert_eq!(prose(name).into_string(), name);
    }
}

#[test]
fn a_figure_stands_where_it_was_added_and_only_in_html() {
    let mut document = Document::new(Tone::Plain, "verdict");
    document.text("one");
    document.figure("two", Block::List(vec!["three".into()]));
    document.text("four");
    assert!(
        fragment(&document, FrontEnd::Python)
            .ends_with(r#"one</p><h3 class="wf-heading">two</h3><ul><li>three</li></ul><p>four</p></div>"#)
    );
    assert_eq!(crate::report::terminal::render(&document, None), "verdict\n\none\n\nfour\n");
}
