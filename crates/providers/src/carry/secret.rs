//! Keeps the keys of live Secrets that no given variable affects, since users rotate credentials in place.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Map, Value};

use super::marker;

/// A live Secret with every key in `data`, and also in `stringData` if it is text.
pub(super) fn in_both_forms(live: &Value) -> Value {
    let mut data = Map::new();
    let mut texts = Map::new();
    for (key, encoded) in entries(&live["data"]) {
        data.insert(key.clone(), encoded.into());
        texts.extend(decoded(encoded).map(|text| (key.clone(), text.into())));
    }
    for (key, text) in entries(&live["stringData"]) {
        data.insert(key.clone(), BASE64_STANDARD.encode(text).into());
        texts.insert(key.clone(), text.into());
    }
    let mut both = live.clone();
    both["data"] = data.into();
    both["stringData"] = texts.into();
    both
}

/// The live values that stay.
#[derive(Default)]
pub(super) struct KeptKeys {
    /// In base64, by the Secret's name and then by key.
    secrets: BTreeMap<String, BTreeMap<String, String>>,
    /// The references that need no value, because a kept key has what they would set.
    covered: BTreeSet<usize>,
}

impl KeptKeys {
    /// `new` holds markers, and `live` is in both forms.
    pub fn add(&mut self, new: &Value, live: &Value, is_given: impl Fn(usize) -> bool) {
        let name = live["metadata"]["name"].as_str().unwrap_or_default();
        let has_variable_keys = ["data", "stringData"].into_iter().any(|field| {
            let names = entries(&new[field]).map(|(key, _)| key.as_str()).chain(new[field].as_str());
            names.flat_map(marker::positions).any(&is_given)
        });
        // Then any key may be one that a given variable sets.
        if has_variable_keys {
            return;
        }
        for (key, encoded) in entries(&live["data"]) {
            let pattern = new["stringData"][key].as_str().or(new["data"][key].as_str()).unwrap_or_default();
            if marker::positions(pattern).into_iter().any(&is_given) {
                continue;
            }
            self.secrets.entry(name.into()).or_default().insert(key.clone(), encoded.into());
            // A line that the live value lacks is a new setting, and its variable is still asked for.
            let text = live["stringData"][key].as_str().unwrap_or_default();
            let known_lines = pattern.lines().filter(|line| text.contains(setting(line)));
            self.covered.extend(known_lines.flat_map(marker::positions));
        }
    }

    pub fn covers(&self, position: usize) -> bool {
        self.covered.contains(&position)
    }

    /// Puts the kept keys into an object, if it is their Secret.
    pub fn restore(&self, object: &mut Value) {
        let name = object["metadata"]["name"].as_str().filter(|_| object["kind"] == "Secret");
        for (key, encoded) in name.and_then(|name| self.secrets.get(name)).into_iter().flatten() {
            let texts = object.get_mut("stringData").and_then(Value::as_object_mut);
            if let Some(texts) = texts.filter(|texts| texts.contains_key(key)) {
                if let Some(text) = decoded(encoded) {
                    texts.insert(key.clone(), text.into());
                    continue;
                }
                texts.remove(key);
            }
            if !object["data"].is_object() {
                object["data"] = Map::new().into();
            }
            object["data"][key] = encoded.as_str().into();
        }
    }

    /// Each in base64, and as text if it is text.
    pub fn values(&self) -> Vec<String> {
        let encoded = self.secrets.values().flat_map(BTreeMap::values);
        encoded.flat_map(|encoded| [Some(encoded.clone()), decoded(encoded)]).flatten().collect()
    }
}

/// What a line such as `password: '…'` sets, without the quotes that releases add and drop.
fn setting(line: &str) -> &str {
    marker::literals(line)[0].trim_matches([' ', '\'', '"'])
}

fn entries(map: &Value) -> impl Iterator<Item = (&String, &str)> {
    map.as_object().into_iter().flatten().map(|(key, value)| (key, value.as_str().unwrap_or_default()))
}

fn decoded(encoded: &str) -> Option<String> {
    String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()
}
