//! The fields in which two versions of an object differ.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::{Component, Secrets};

const LONGEST_SHOWN: usize = 200;
const SHOWN_WHOLE: &str = "schema";

/// One field that changes. Its old value is not kept: nothing says which variables an earlier release was given.
pub struct Difference {
    /// Such as `spec.template.spec.containers.manager.args.--v`.
    pub path: String,
    /// `None` if the field is removed.
    value: Option<Value>,
    is_secret: bool,
}

impl Difference {
    /// Whether a container loses an argument, a feature gate or a variable of its environment.
    pub fn drops_a_setting(&self) -> bool {
        let is_setting = self.path.contains(".args") || self.path.contains(".env");
        self.value.is_none() && is_setting && self.path.starts_with("spec.template.spec.containers.")
    }

    /// In words, with the new value if that is short and public.
    pub fn describe(&self, secrets: &Secrets) -> String {
        let shown = match &self.value {
            None => return secrets.hide(&format!("removes {}", self.path)),
            Some(Value::String(text)) => Some(text.clone()),
            Some(Value::Array(_) | Value::Object(_)) => None,
            Some(scalar) => Some(scalar.to_string()),
        };
        let path = secrets.hide(&self.path);
        match shown.filter(|text| !self.is_secret && text.len() <= LONGEST_SHOWN && !secrets.overlap(text)) {
            Some(text) => format!("sets {path} to {text}"),
            None => format!("changes {path}"),
        }
    }
}

/// Both must be as an API server returns them, so that defaults are no difference.
pub fn differences(before: &Component, after: &Component) -> Vec<Difference> {
    let mut found = Vec::new();
    compare("", &by_name("", &before.body), &by_name("", &after.body), &mut found);
    let is_secret = after.key().is_secret();
    found.into_iter().map(|(path, value)| Difference { path, value, is_secret }).collect()
}

fn compare(path: &str, before: &Value, after: &Value, found: &mut Vec<(String, Option<Value>)>) {
    let is_empty = |value: &Value| value.is_null() || value.as_object().is_some_and(Map::is_empty);
    match (before, after) {
        _ if before == after || (is_empty(before) && is_empty(after)) => {}
        (Value::Object(old), Value::Object(new)) if !path.ends_with(SHOWN_WHOLE) => {
            for name in BTreeSet::from_iter(old.keys().chain(new.keys())) {
                let inner = if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
                compare(&inner, &before[name], &after[name], found);
            }
        }
        _ => found.push((path.into(), Some(after.clone()).filter(|it| !it.is_null()))),
    }
}

/// Turns lists of named things, arguments and feature gates into maps, so that each is compared with its namesake.
fn by_name(field: &str, value: &Value) -> Value {
    match value {
        Value::Object(fields) if field != SHOWN_WHOLE => {
            fields.iter().map(|(name, value)| (name, by_name(name, value))).collect()
        }
        Value::Array(items) if field == "args" => {
            items.iter().filter_map(Value::as_str).enumerate().map(argument).collect()
        }
        Value::Array(items) if items.iter().all(|item| item["name"].is_string()) => {
            items.iter().map(|item| (item["name"].as_str().unwrap_or_default(), by_name("", item))).collect()
        }
        _ => value.clone(),
    }
}

/// An argument that is no flag may be a secret, so it goes by its place and not by its text.
fn argument((at, text): (usize, &str)) -> (String, Value) {
    match text.split_once('=') {
        _ if !text.starts_with('-') => (at.to_string(), text.into()),
        Some((flag @ "--feature-gates", gates)) => {
            (flag.into(), gates.split(',').filter_map(|it| it.split_once('=')).collect())
        }
        Some((flag, value)) => (flag.into(), value.into()),
        None => (text.into(), true.into()),
    }
}
