//! Finds the place of each marker in a live object.

use serde_json::{Map, Value};

use super::marker::{self, Values};
use super::pattern;

/// Compares objects that hold markers with live ones, and collects what stands in the markers' places.
pub(super) struct Search {
    /// What an install would put at each marker. Names and keys that hold one are looked up by that.
    defaults: Values,
    pub found: Values,
}

impl Search {
    pub fn new(defaults: Values) -> Self {
        Self { defaults, found: Values::new() }
    }

    /// The live object of the same kind and name.
    pub fn counterpart<'a>(&self, object: &Value, live: &'a [Value]) -> Option<&'a Value> {
        let name = marker::filled(object["metadata"]["name"].as_str()?, &self.defaults);
        live.iter().find(|it| it["kind"] == object["kind"] && it["metadata"]["name"] == name)
    }

    pub fn compare(&mut self, new: &Value, live: &Value) {
        match (new, live) {
            (Value::Object(fields), Value::Object(live)) => self.compare_fields(fields, live),
            (Value::Array(items), Value::Array(live)) => {
                for (index, item) in items.iter().enumerate().filter(|(_, item)| has_marker(item)) {
                    if let Some(live) = self.live_item(items, index, live) {
                        self.compare(item, live);
                    }
                }
            }
            (Value::String(text), Value::String(live)) if has_marker(new) => self.note(pattern::read(text, live)),
            (Value::String(text), _) => self.found.extend(marker::alone(text).map(|position| (position, live.clone()))),
            _ => {}
        }
    }

    fn compare_fields(&mut self, fields: &Map<String, Value>, live: &Map<String, Value>) {
        for (key, field) in fields {
            match (key.as_str(), field, live.get(&marker::filled(key, &self.defaults))) {
                ("image", Value::String(image), Some(Value::String(live))) => {
                    self.note(pattern::read_image(image, live))
                }
                (_, _, Some(live)) => self.compare(field, live),
                // The API server leaves out the empty value of an environment variable.
                ("value", _, None) if !live.contains_key("valueFrom") => self.compare(field, &"".into()),
                _ => {}
            }
        }
    }

    fn live_item<'a>(&self, items: &[Value], index: usize, live: &'a [Value]) -> Option<&'a Value> {
        let item = &items[index];
        // A Pod's only container is the same one, even if the release has renamed it.
        if item["image"].is_string() && items.len() == 1 && live.len() == 1 {
            return live.first();
        }
        if let Some(name) = item["name"].as_str().filter(|name| marker::alone(name).is_none()) {
            let name = marker::filled(name, &self.defaults);
            return live.iter().find(|it| it["name"] == name);
        }
        if let Some(own) = flag(item) {
            let earlier = items[..index].iter().filter(|it| flag(it) == Some(own)).count();
            return live.iter().filter(|it| flag(it) == Some(own)).nth(earlier);
        }
        // As in `["--namespace", "${NAMESPACE}"]`.
        if let Some(before) = items[..index].last().filter(|it| is_bare_flag(it)) {
            return live.iter().skip_while(|it| *it != before).nth(1);
        }
        let is_free = |live: &&Value| !items.contains(live) && fits(item, live);
        let at_same_place = live.get(index).filter(is_free);
        if item.is_string() {
            // Any text fits a marker, so the place counts only if the list has not changed its length.
            return at_same_place.filter(|_| live.len() == items.len());
        }
        // Nothing names the item, so it is known by all that no variable sets in it.
        at_same_place.or_else(|| live.iter().find(is_free))
    }

    fn note(&mut self, found: Vec<(usize, &str)>) {
        self.found.extend(found.into_iter().map(|(position, text)| (position, text.into())));
    }
}

fn has_marker(value: &Value) -> bool {
    match value {
        Value::String(text) => !marker::positions(text).is_empty(),
        Value::Array(items) => items.iter().any(has_marker),
        Value::Object(fields) => fields.values().any(has_marker),
        _ => false,
    }
}

/// `--name` of the argument `--name=value`.
fn flag(argument: &Value) -> Option<&str> {
    let (name, _) = argument.as_str()?.split_once('=')?;
    name.starts_with('-').then_some(name)
}

fn is_bare_flag(argument: &Value) -> bool {
    argument.as_str().is_some_and(|it| it.starts_with('-') && !it.contains('='))
}

/// Whether the live value has all that the new one has, with anything in the markers' places.
fn fits(new: &Value, live: &Value) -> bool {
    match (new, live) {
        (Value::Object(fields), _) => fields.iter().all(|(key, field)| fits(field, &live[key])),
        (Value::Array(items), _) => items.iter().enumerate().all(|(index, item)| fits(item, &live[index])),
        _ => new == live || has_marker(new),
    }
}
