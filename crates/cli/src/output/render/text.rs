//! Words and columns.

use console::{Alignment, measure_text_width, pad_str};
use ferry_api::types::{Failure, Finding, Severity};

/// One line that cannot move a terminal's cursor or reorder what it shows.
pub fn clean(text: &str) -> String {
    text.chars()
        .filter_map(|c| match c {
            '\n' | '\t' => Some(' '),
            _ if is_unsafe(c) => None,
            _ => Some(c),
        })
        .collect()
}

/// Whether a terminal would obey the character instead of showing it.
pub fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A protobuf enum value as words: `FATE_LEFT_BEHIND` is "left behind".
pub fn words(value: &str) -> String {
    value.split_once('_').map_or(value, |(_, rest)| rest).replace('_', " ").to_lowercase()
}

/// "1 object", "2 objects".
pub fn count<N: std::fmt::Display + PartialEq + From<u8>>(number: N, noun: &str) -> String {
    let plural = if number == N::from(1) { "" } else { "s" };
    format!("{number} {noun}{plural}")
}

/// "a, b", or the first ten and "and 5 more".
pub fn some_of(names: &[&String]) -> String {
    let shown = Vec::from_iter(names.iter().take(10).map(|name| name.as_str()));
    match names.len() - shown.len() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

/// A time in UTC, to the second.
pub fn time(time: Option<pbjson_types::Timestamp>) -> String {
    let time = time.and_then(|time| jiff::Timestamp::from_second(time.seconds).ok());
    time.map_or_else(|| "-".to_owned(), |time| time.to_string())
}

pub fn seconds(duration: Option<pbjson_types::Duration>) -> f64 {
    duration.map_or(0.0, |it| it.seconds as f64 + f64::from(it.nanos) / 1e9)
}

pub fn finding(finding: &Finding) -> String {
    let severity = if finding.severity() == Severity::Blocker { "blocker" } else { "warning" };
    let code = if finding.reason.is_empty() { String::new() } else { format!(" [{}]", finding.reason) };
    format!("{severity}: {finding}{code}")
}

/// Aligned columns under a header.
pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> Vec<String> {
    let rows: Vec<_> =
        std::iter::once(header.map(clean)).chain(rows.into_iter().map(|row| row.map(|cell| clean(&cell)))).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0));
    rows.iter()
        .map(|row| {
            let cells = row.iter().zip(widths).map(|(cell, width)| pad_str(cell, width, Alignment::Left, None));
            cells.collect::<Vec<_>>().join("   ").trim_end().to_owned()
        })
        .collect()
}

/// "Label: value", unless the value is empty.
pub fn labelled(label: &str, value: &str) -> Option<String> {
    (!value.is_empty()).then(|| format!("{label}: {value}"))
}

/// A failure, any details, its remedy, and the code under which the manual lists it.
pub fn explained(label: &str, failure: &Failure, details: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut lines = vec![format!("{label}: {}", failure.message)];
    lines.extend(details);
    lines.extend(labelled("remedy", &failure.remedy));
    lines.extend(labelled("code", &failure.reason));
    lines
}

/// Labelled values, without the empty ones.
pub fn fields<const N: usize>(fields: [(&str, String); N]) -> Vec<String> {
    let width = fields.iter().map(|(name, _)| name.len() + 1).max().unwrap_or(0);
    fields.iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| format!("{name:<width$}{value}")).collect()
}

/// One word of a shell command.
pub fn shell_word(word: &str) -> String {
    if !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:=@,+".contains(c)) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn server_text_cannot_steer_a_terminal() {
        assert_eq!(clean("a\u{1b}[2J\r\nb\u{9b}\u{202e}é\u{7}"), "a[2J bé");
    }

    #[test]
    fn a_long_list_of_names_is_cut_and_counted() {
        assert_eq!(some_of(&[&"a".to_owned(); 12]), "a, a, a, a, a, a, a, a, a, a and 2 more");
    }

    #[test]
    fn columns_line_up() {
        let rows = [["docker".to_owned(), "v1".to_owned()], ["é\u{7}".to_owned(), String::new()]];
        assert_eq!(table(["NAME", "VERSION"], rows), ["NAME     VERSION", "docker   v1", "é"]);
    }

    #[test]
    fn shell_words_are_quoted_only_if_they_must_be() {
        assert_eq!(shell_word("/tmp/a.yaml"), "/tmp/a.yaml");
        assert_eq!(shell_word("it's $x"), r"'it'\''s $x'");
    }
}
