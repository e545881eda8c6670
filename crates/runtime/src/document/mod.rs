//! JSON and YAML files, as editors and shells save them.

mod node;
mod yaml;

use encoding_rs::{Encoding, UTF_8};

pub(crate) use self::node::Node;
use crate::DocumentError;
use crate::json::Json;
use crate::limits::MAX_DOCUMENT_BYTES;

/// Any JSON or YAML file as JSON text. A repeated key stays repeated.
pub fn document_to_json(bytes: &[u8]) -> Result<String, DocumentError> {
    parse(bytes).map(|json| json.to_text())
}

pub(crate) fn parse(bytes: &[u8]) -> Result<Json, DocumentError> {
    if bytes.len() > MAX_DOCUMENT_BYTES {
        return Err(DocumentError(format!("the file is larger than the limit of {} MiB", MAX_DOCUMENT_BYTES >> 20)));
    }
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let text = encoding
        .decode_without_bom_handling_and_without_replacement(&bytes[mark..])
        .filter(|text| !text.contains('\0'))
        .ok_or_else(|| DocumentError("the file is neither UTF-8 nor UTF-16 with a byte order mark".into()))?;
    // As YAML, JSON with a lost comma or quote would often parse, and mean something else.
    let first = text.trim_start_matches(|it: char| it == '[' || it.is_whitespace());
    if first.strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"')) {
        serde_json::from_str(&text).map_err(|error| DocumentError(format!("this is not valid JSON: {error}")))
    } else {
        yaml::parse(&text)
    }
}
