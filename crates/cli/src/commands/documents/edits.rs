//! The file of `--edits`.

use ferry_api::mover::Edit;
use ferry_runtime::document_to_json;
use serde_json::Value;

use super::file::load;
use crate::outcome::Error;

pub fn edits(path: &str) -> Result<Vec<Edit>, Error> {
    load(path, parse)
}

fn parse(bytes: &[u8]) -> Result<Vec<Edit>, String> {
    let json = document_to_json(bytes).map_err(|error| error.to_string())?;
    let Ok(Value::Array(entries)) = serde_json::from_str(&json) else {
        return Err("it must be a list of edits, each with a patch and a kind, a name or a selector".into());
    };
    entries
        .iter()
        .enumerate()
        .map(|(at, entry)| edit(entry).map_err(|problem| format!("edits[{at}]: {problem}")))
        .collect()
}

/// A misspelt key would widen the edit to other objects, so it is refused.
fn edit(entry: &Value) -> Result<Edit, String> {
    let mut edit = Edit::default();
    for (key, value) in entry.as_object().ok_or("it must be a map")? {
        let text = || value.as_str().map(String::from).ok_or(format!("{key} must be a string"));
        match key.as_str() {
            "kind" => edit.kind = text()?,
            "name" => edit.name = text()?,
            "selector" => edit.selector = text()?,
            "patch" => edit.merge_patch_json = value.to_string(),
            _ => return Err(format!("{key:?} is none of kind, name, selector and patch")),
        }
    }
    if edit.merge_patch_json.is_empty() { Err("it has no patch".into()) } else { Ok(edit) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_null_in_a_patch_survives_and_a_stray_key_is_named() {
        let edits = parse(b"- kind: Machine\n  patch:\n    spec: {zone: null}\n").unwrap();
        assert_eq!(
            (edits[0].kind.as_str(), edits[0].merge_patch_json.as_str()),
            ("Machine", r#"{"spec":{"zone":null}}"#)
        );
        assert!(parse(b"- {kind: Machine, nmae: a, patch: {}}").unwrap_err().starts_with(r#"edits[0]: "nmae""#));
        assert!(parse(b"- {kind: Machine}").unwrap_err().contains("no patch"));
        assert!(parse(br#"[ {"kind": "Machine", "patch": {"a": [1 2]}}]"#).unwrap_err().contains("not valid JSON"));
    }
}
