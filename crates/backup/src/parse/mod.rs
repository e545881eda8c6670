//! Turns JSON or YAML text into values, within the limits and without ever quoting the text.

mod json;
mod scalar;
mod yaml;

use std::fmt;

use serde_json::{Map, Value};

use crate::limits::{MAX_ALIAS_BYTES, MAX_DEPTH, MAX_OBJECTS, MAX_VALUES};

/// A place in a file, and what is wrong there.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct SyntaxError {
    line: usize,
    column: usize,
    cause: Cause,
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}: {}", self.line, self.column, self.cause)
    }
}

/// The parsers' own messages can quote input, so they are never passed on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
enum Cause {
    #[error("this is not valid JSON or YAML")]
    Syntax,
    #[error("the file ends in the middle of a value")]
    Truncated,
    #[error("a key appears twice in one mapping; is a `---` missing between two objects?")]
    DuplicateKey,
    #[error("this key is no string; put it in quotes")]
    Key,
    #[error("JSON has no infinity or NaN; put the value in quotes")]
    NotFinite,
    #[error("this YAML tag is not supported, or does not fit its value")]
    Tag,
    #[error("only mappings can be merged with `<<`")]
    Merge,
    #[error("the nesting is deeper than the limit of {MAX_DEPTH} levels")]
    TooDeep,
    #[error("one object has more than the limit of {MAX_VALUES} values")]
    TooManyValues,
    #[error("the file has more than the limit of {MAX_OBJECTS} objects")]
    TooManyObjects,
    #[error("YAML aliases expand beyond the limit of {} MiB", MAX_ALIAS_BYTES >> 20)]
    Aliases,
}

/// Calls `each` with every document of a file, and with the items of a list in place of the list. After an error,
/// what was passed so far is of no use.
pub(crate) fn values<T>(text: &str, mut each: impl FnMut(Value) -> T) -> Result<Vec<T>, SyntaxError> {
    let mut run = |parse: Parse| {
        let mut results = Vec::new();
        parse(text, &mut |document: Document| {
            document.unpack(&mut |value| results.push(each(value)));
            if results.len() > MAX_OBJECTS { Err(Cause::TooManyObjects) } else { Ok(()) }
        })?;
        Ok(results)
    };
    if !text.trim_start().starts_with(['{', '[']) {
        return run(yaml::parse);
    }
    match run(json::parse) {
        // It may be JSON with comments or `---` in it, or YAML in flow style. The reader that got further knows best.
        Err(json @ SyntaxError { cause: Cause::Syntax, .. }) => run(yaml::parse)
            .map_err(|yaml: SyntaxError| if (yaml.line, yaml.column) > (json.line, json.column) { yaml } else { json }),
        result => result,
    }
}

type Sink<'a> = &'a mut dyn FnMut(Document) -> Result<(), Cause>;
type Parse = fn(&str, Sink<'_>) -> Result<(), SyntaxError>;

/// Where a value stands in its document.
#[derive(Clone, Copy)]
struct Position {
    /// How many collections enclose it.
    depth: usize,
    /// Whether an array here could be a list of objects.
    holds_items: bool,
}

impl Position {
    const ROOT: Self = Self { depth: 0, holds_items: true };

    fn element(self) -> Self {
        Self { depth: self.depth + 1, holds_items: false }
    }

    fn field(self, key: &str) -> Self {
        Self { depth: self.depth + 1, holds_items: self.depth == 0 && key == "items" }
    }
}

/// A document as it is built.
#[derive(Default)]
struct Document {
    root: Value,
    /// The elements of a top-level array or `items`, set aside as compact JSON: as one tree, a whole fleet would
    /// take many times the memory.
    items: Vec<Box<str>>,
    /// The values in the tree that is being built.
    values: usize,
}

impl Document {
    /// Accounts for `values` more values that reach down to `depth`.
    fn grow(&mut self, depth: usize, values: usize) -> Result<(), Cause> {
        self.values += values;
        match (depth > MAX_DEPTH, self.values > MAX_VALUES) {
            (true, _) => Err(Cause::TooDeep),
            (_, true) => Err(Cause::TooManyValues),
            _ => Ok(()),
        }
    }

    fn set_aside(&mut self, item: &Value, values_before: usize) -> Result<(), Cause> {
        self.values = values_before;
        self.items.push(item.to_string().into());
        if self.items.len() > MAX_OBJECTS { Err(Cause::TooManyObjects) } else { Ok(()) }
    }

    fn unpack(self, each: &mut dyn FnMut(Value)) {
        let items = self.items.into_iter().map(|item| json::reparse(&item));
        match self.root {
            Value::Null => {}
            Value::Array(rest) => items.chain(rest).for_each(|item| unpack_lists(item, each)),
            Value::Object(mut list) if is_list(&list) => {
                let rest = take_items(&mut list);
                items.chain(rest).for_each(|item| unpack_lists(typed(item, &list), each));
            }
            mut root => {
                if let Some(Value::Array(own)) = root.get_mut("items") {
                    own.extend(items);
                }
                each(root);
            }
        }
    }
}

/// Kubernetes writes `6443.0` and `1e3` as integers, and an integer field may accept nothing else.
fn whole_or_float(float: f64) -> Value {
    const EXACT_INTEGERS: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    if float.fract() == 0.0 && float.abs() < EXACT_INTEGERS { (float as i64).into() } else { float.into() }
}

fn unpack_lists(root: Value, each: &mut dyn FnMut(Value)) {
    Document { root, ..Document::default() }.unpack(each);
}

/// A kind may end in `List` without being one, but then its objects have names.
fn is_list(map: &Map<String, Value>) -> bool {
    map.get("kind").and_then(Value::as_str).is_some_and(|kind| kind.ends_with("List"))
        && map.get("items").is_some_and(|items| items.is_array() || items.is_null())
        && map.get("metadata").is_none_or(|metadata| metadata["name"].is_null())
}

fn take_items(list: &mut Map<String, Value>) -> Vec<Value> {
    match list.remove("items") {
        Some(Value::Array(items)) => items,
        _ => Vec::new(),
    }
}

/// The API server leaves the type out of the items of a `SecretList`.
fn typed(mut item: Value, list: &Map<String, Value>) -> Value {
    let kind = list["kind"].as_str().and_then(|kind| kind.strip_suffix("List")).filter(|kind| !kind.is_empty());
    if let (Value::Object(fields), Some(kind), Some(api_version)) = (&mut item, kind, list.get("apiVersion")) {
        fields.entry("kind").or_insert_with(|| kind.into());
        fields.entry("apiVersion").or_insert_with(|| api_version.clone());
    }
    item
}

#[cfg(test)]
mod tests;
