//! What each form does to a value. In every list, an operator stands before those that it begins with.

use regex::Regex;

/// Unlike in a shell, `:?` and `:+` give a default too.
pub(super) const DEFAULTS: &[&str] = &[":=", ":-", ":?", ":+", "="];
pub(super) const TRIMS: &[&str] = &["##", "#", "%%", "%"];
pub(super) const REPLACEMENTS: &[&str] = &["//", "/#", "/%", "/"];
pub(super) const CASES: &[&str] = &["^^", "^", ",,", ","];
pub(super) const SUBSTRING: &str = ":";
/// `${#NAME}`, which is written before the name.
pub(super) const LENGTH: &str = "length";

pub(super) fn apply(operator: &str, value: &str, arguments: &[String]) -> String {
    let (head, tail) = value.split_at(value.ceil_char_boundary(1));
    let changed = match (operator, arguments) {
        (_, [default]) if DEFAULTS.contains(&operator) => value.is_empty().then(|| default.clone()),
        (_, [glob]) if TRIMS.contains(&operator) => trim(operator, value, glob),
        ("/", [old, new]) => Some(value.replacen(old, new, 1)),
        ("//", [old, new]) => Some(value.replace(old, new)),
        // clusterctl does not replace a prefix or a suffix with nothing.
        ("/#" | "/%", [_, new]) if new.is_empty() => None,
        ("/#", [old, new]) => value.strip_prefix(old).map(|rest| format!("{new}{rest}")),
        ("/%", [old, new]) => value.strip_suffix(old).map(|rest| format!("{rest}{new}")),
        ("^^", _) => Some(value.to_uppercase()),
        (",,", _) => Some(value.to_lowercase()),
        ("^", _) => Some(head.to_uppercase() + tail),
        (",", _) => Some(head.to_lowercase() + tail),
        (SUBSTRING, [offset, length @ ..]) => substring(value, offset, length.first()),
        (LENGTH, _) => Some(value.len().to_string()),
        _ => None,
    };
    changed.unwrap_or_else(|| value.into())
}

fn substring(value: &str, offset: &str, length: Option<&String>) -> Option<String> {
    let offset: isize = offset.parse().ok()?;
    let length = length.map_or(Ok(usize::MAX), |length| length.parse()).ok()?;
    let start = if offset < 0 { value.chars().count().saturating_add_signed(offset) } else { offset.unsigned_abs() };
    Some(value.chars().skip(start).take(length).collect())
}

fn trim(operator: &str, value: &str, glob: &str) -> Option<String> {
    let glob = glob_expression(glob);
    let expression = match operator {
        "#" => format!("(?sU)^{glob}(.*?)$"),
        "##" => format!("(?s)^{glob}(.*)$"),
        "%" => format!("(?s)^(.*){glob}$"),
        _ => format!("(?s)^(.*?){glob}$"),
    };
    let captures = Regex::new(&expression).ok()?.captures(value)?;
    Some(captures[1].into())
}

fn glob_expression(glob: &str) -> String {
    let mut expression = String::new();
    let mut characters = glob.chars();
    while let Some(character) = characters.next() {
        match character {
            '*' => expression.push_str(".*"),
            '?' => expression.push('.'),
            '[' => {
                let class: String = characters.by_ref().take_while(|it| *it != ']').collect();
                expression.push_str(&format!("[{class}]"));
            }
            '\\' => expression.push_str(&regex::escape(&String::from_iter(characters.next()))),
            _ => expression.push_str(&regex::escape(&character.to_string())),
        }
    }
    expression
}
