//! Words that stand for references to variables, and that YAML reads as text wherever they are.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

/// Values by the position of their reference in the template.
pub(super) type Values = BTreeMap<usize, Value>;

static MARKER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("ferry0marker([0-9]{1,9})x").expect("the expression is valid"));

pub(super) fn at(position: usize) -> String {
    format!("ferry0marker{position}x")
}

/// The positions for which the markers in a text stand.
pub(super) fn positions(text: &str) -> Vec<usize> {
    MARKER.captures_iter(text).map(|marker| position(&marker)).collect()
}

/// The text before, between and after the markers.
pub(super) fn literals(text: &str) -> Vec<&str> {
    MARKER.split(text).collect()
}

/// The position, if the text is one marker and nothing else.
pub(super) fn alone(text: &str) -> Option<usize> {
    MARKER.captures(text).filter(|marker| &marker[0] == text).map(|marker| position(&marker))
}

/// Replaces markers. One that stands alone takes its value's type too, as in `replicas: ${REPLICAS}`.
pub(super) fn fill(value: &mut Value, values: &Values) {
    match value {
        Value::String(text) if MARKER.is_match(text) => {
            let whole = alone(text).and_then(|position| values.get(&position)).cloned();
            *value = whole.unwrap_or_else(|| filled(text, values).into());
        }
        Value::Array(items) => items.iter_mut().for_each(|item| fill(item, values)),
        Value::Object(fields) => {
            if fields.keys().any(|key| MARKER.is_match(key)) {
                *fields = std::mem::take(fields).into_iter().map(|(key, it)| (filled(&key, values), it)).collect();
            }
            fields.values_mut().for_each(|field| fill(field, values));
        }
        _ => {}
    }
}

pub(super) fn filled(text: &str, values: &Values) -> String {
    let value = |marker: &Captures| values.get(&position(marker)).map_or_else(|| marker[0].to_owned(), text_of);
    MARKER.replace_all(text, value).into_owned()
}

pub(super) fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        _ => value.to_string(),
    }
}

fn position(marker: &Captures) -> usize {
    marker[1].parse().expect("nine digits fit")
}
