//! Numbers and lists as they stand in a sentence.

use std::borrow::Cow;
use std::fmt::Display;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// `65,536`.
pub(crate) fn number(value: impl TryInto<u64>) -> String {
    let digits = value.try_into().unwrap_or(u64::MAX).to_string();
    let mut grouped = String::with_capacity(digits.len() * 4 / 3);
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            grouped.push(',');
        }
        grouped.push(digit);
    }
    grouped
}

/// A number, or `?` where it is not known.
pub(crate) fn known(value: Option<impl TryInto<u64>>) -> String {
    value.map_or_else(|| "?".to_owned(), number)
}

/// `1 block`, `2,048 blocks`.
pub(crate) fn count(value: impl TryInto<u64>, noun: &str) -> String {
    let value = value.try_into().unwrap_or(u64::MAX);
    let plural = if noun.ends_with("ch") { "es" } else { "s" };
    format!("{} {noun}{}", number(value), if value == 1 { "" } else { plural })
}

/// `48 KiB` where that is exact, otherwise bytes.
pub(crate) fn size(bytes: impl TryInto<u64>) -> String {
    match bytes.try_into().unwrap_or(u64::MAX) {
        bytes if bytes > 0 && bytes.is_multiple_of(1024) => format!("{} KiB", number(bytes / 1024)),
        bytes => count(bytes, "byte"),
    }
}

/// `1.5 MiB`: to a tenth of the unit that reads best.
pub(crate) fn rounded_size(bytes: u64) -> String {
    let units = [("GiB", 1_u64 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)];
    match units.into_iter().find(|&(_, unit)| bytes >= unit) {
        Some((name, unit)) => format!("{:.1} {name}", bytes as f64 / unit as f64),
        None => count(bytes, "byte"),
    }
}

/// A share from 0 to 1, never rounded to 0% or 100% unless it is exactly that.
pub(crate) fn percent(share: f64) -> String {
    match (share * 100.0).round() {
        0.0 if share > 0.0 => "<1%".to_owned(),
        100.0 if share < 1.0 => ">99%".to_owned(),
        rounded => format!("{rounded}%"),
    }
}

/// Microseconds in the unit that reads best.
pub(crate) fn duration(us: f64) -> String {
    match us.abs() {
        ..10.0 => format!("{} µs", (us * 10.0).round() / 10.0),
        ..1e3 => format!("{us:.0} µs"),
        ..1e6 => format!("{:.2} ms", us / 1e3),
        _ => format!("{:.2} s", us / 1e6),
    }
}

/// `a, b and c`, with `conjunction` before the last.
pub(crate) fn list(items: impl IntoIterator<Item = impl Display>, conjunction: &str) -> String {
    let mut items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} {conjunction} {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// The name of a kernel, a copy, a call or a partition, as it stands in a sentence.
pub(crate) fn code(name: impl Display) -> String {
    format!("`{name}`")
}

/// With a capital and a full stop, unless it starts with a name such as `sm_80`.
pub(crate) fn sentence(text: &str) -> String {
    let (first, rest) = text.split_at(text.find(' ').unwrap_or(text.len()));
    let is_word = !first.is_empty() && first.bytes().all(|byte| byte.is_ascii_lowercase());
    let first = if is_word { first[..1].to_uppercase() + &first[1..] } else { first.to_owned() };
    format!("{first}{rest}{}", if text.ends_with('.') { "" } else { "." })
}

/// The items without repeats, in the order in which they first come.
pub(crate) fn distinct<T: Clone + Eq + std::hash::Hash>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = rustc_hash::FxHashSet::default();
    items.into_iter().filter(|item| seen.insert(item.clone())).collect()
}

/// The candidate that `word` is most likely a misspelling of.
pub(crate) fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word: String = word.chars().take(200).collect::<String>().to_lowercase();
    let scored = candidates.into_iter().map(|candidate| (strsim::jaro_winkler(&word, candidate), candidate));
    scored.filter(|(score, _)| *score >= 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, candidate)| candidate)
}

/// Spells out control codes and direction overrides, so that a name cannot drive a terminal or reorder a line.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    let hidden = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(hidden) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if hidden(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    Cow::Owned(shown)
}

/// A path or a name as one word of a shell command to paste, whatever it holds.
///
/// ```
/// assert_eq!(warpfit::shell_word("build/a.so"), "build/a.so");
/// assert_eq!(warpfit::shell_word("it's; rm x"), r"'it'\''s; rm x'");
/// assert_eq!(warpfit::shell_word("a\nb"), r"$'a\x0ab'");
/// ```
pub fn shell_word(text: &str) -> Cow<'_, str> {
    let is_plain = |c: char| c.is_alphanumeric() || "/._-+:,@%".contains(c);
    if !text.is_empty() && text.chars().all(is_plain) {
        return Cow::Borrowed(text);
    }
    if printable(text) == text {
        return Cow::Owned(format!("'{}'", text.replace('\'', r"'\''")));
    }
    // Only this kind of quotes can spell a line break or a control code without holding one.
    let spelled = |byte: u8| match byte {
        b' '..=b'~' if !b"'\\".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\x{byte:02x}"),
    };
    Cow::Owned(format!("$'{}'", text.bytes().map(spelled).collect::<String>()))
}

/// Cuts the middle out of text wider than `columns`: both ends tell template instances apart.
pub(crate) fn shorten(text: &str, columns: usize) -> Cow<'_, str> {
    if text.width() <= columns {
        return Cow::Borrowed(text);
    }
    let bytes_within = |chars: &mut dyn Iterator<Item = char>, room: usize| {
        let mut used = 0;
        let fits = |c: &char| {
            used += c.width().unwrap_or(0).max(1);
            used <= room
        };
        chars.take_while(fits).map(char::len_utf8).sum::<usize>()
    };
    let room = columns.saturating_sub(1);
    let head = bytes_within(&mut text.chars(), room - room / 3);
    let tail = bytes_within(&mut text.chars().rev(), room / 3);
    Cow::Owned(format!("{}…{}", &text[..head], &text[text.len() - tail..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_is_not_rounded_to_none_or_all() {
        assert_eq!([0.0, 0.001, 0.666, 0.999, 1.0].map(percent), ["0%", "<1%", "67%", ">99%", "100%"]);
    }

    #[test]
    fn control_codes_are_spelled_out() {
        assert_eq!(printable("a\x1b[2J\n\u{202e}é"), "a\\u{1b}[2J\\n\\u{202e}é");
    }

    #[test]
    fn shortening_keeps_both_ends_and_counts_columns() {
        assert_eq!(shorten("abcdefghijklmnop", 10), "abcdef…nop");
        assert_eq!(shorten("核核核核核核", 7), "核核…核");
    }
}
