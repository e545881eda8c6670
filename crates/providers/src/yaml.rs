//! Reads a manifest as Kubernetes' tools do, without ever quoting it in an error.

use serde_json::Value;
use serde_saphyr::{DuplicateKeyPolicy, Options};

use crate::Error;

/// cert-manager's CRDs reach 38. The parser recurses, and unoptimized it takes most of a thread's 2 MiB at this depth.
pub(crate) const MAX_DEPTH: usize = 64;

/// The text between two `---`.
pub(crate) struct Document<'a> {
    pub text: &'a str,
    /// Where it starts in the manifest, counted from 1.
    pub line: usize,
}

/// Every object of a manifest.
pub(crate) fn objects(manifest: &str) -> Result<Vec<Value>, Error> {
    let mut objects = Vec::new();
    for document in documents(manifest) {
        let Some(object) = document.object()? else { continue };
        let maps = [&object["metadata"]["labels"], &object["metadata"]["annotations"]];
        if !maps.into_iter().all(|map| map.is_object() || map.is_null()) {
            return Err(Error::NoMapping { line: document.line });
        }
        objects.push(object);
    }
    if objects.is_empty() { Err(Error::NoObjects) } else { Ok(objects) }
}

/// Splits before parsing, as Kubernetes does. So the parser's budget holds for each object, not for the whole file.
pub(crate) fn documents(manifest: &str) -> Vec<Document<'_>> {
    let mut documents = Vec::new();
    let mut start = 0;
    let mut line = 1;
    let separators = manifest.match_indices("\n---").map(|(newline, _)| newline + 1);
    let is_separator = |at: &usize| manifest[at + 3..].chars().next().is_none_or(char::is_whitespace);
    for end in separators.filter(is_separator).chain([manifest.len()]) {
        let text = &manifest[start..end];
        documents.push(Document { text, line });
        line += text.matches('\n').count();
        start = end;
    }
    documents
}

impl Document<'_> {
    /// `None` if it is empty.
    pub fn object(&self) -> Result<Option<Value>, Error> {
        let mut object: Value =
            serde_saphyr::from_str_with_options(self.text, options()).map_err(|error| invalid(&error, self.line))?;
        if object.is_null() {
            return Ok(None);
        }
        let identity = [&object["apiVersion"], &object["kind"], &object["metadata"]["name"]];
        if !identity.into_iter().all(Value::is_string) {
            return Err(Error::NotAnObject { line: self.line });
        }
        make_whole_numbers_integers(&mut object);
        Ok(Some(object))
    }
}

/// As in Go's reader, `0644` is octal, `yes` and `on` are true, and a repeated key wins.
fn options() -> Options {
    serde_saphyr::options! {
        legacy_octal_numbers: true,
        duplicate_keys: DuplicateKeyPolicy::LastWins,
        emit_comments: false,
        with_snippet: false,
        budget: serde_saphyr::budget! { max_depth: MAX_DEPTH },
    }
}

/// Drops the parser's own message, which can quote the text.
pub(crate) fn invalid(error: &serde_saphyr::Error, first_line: usize) -> Error {
    let line = error.location().map_or(1, |location| location.line() as usize);
    Error::Yaml { line: first_line + line.saturating_sub(1) }
}

/// Go writes `1e3` as `1000`, and an integer field accepts nothing else.
fn make_whole_numbers_integers(value: &mut Value) {
    const EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    match value {
        Value::Array(items) => items.iter_mut().for_each(make_whole_numbers_integers),
        Value::Object(fields) => fields.values_mut().for_each(make_whole_numbers_integers),
        _ => {
            if let Some(whole) = value.as_f64().filter(|it| it.fract() == 0.0 && it.abs() < EXACT) {
                *value = Value::from(whole as i64);
            }
        }
    }
}
