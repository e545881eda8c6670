//! The two spellings of JSON that the format fixes: the one that is hashed, and the one that is written.

use std::fmt::Write as _;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

/// A SHA-256 in lowercase hex.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Checksum(String);

impl Checksum {
    /// The checksum of a value's canonical JSON, which no reformatting changes.
    pub fn of(value: &Value) -> Self {
        let mut text = Vec::new();
        write_canonical(value, &mut text);
        Self(hex::encode(Sha256::digest(text)))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

fn write_canonical(value: &Value, out: &mut Vec<u8>) {
    const INFALLIBLE: &str = "JSON can be written to memory";
    match value {
        Value::Array(items) => {
            out.push(b'[');
            for (index, item) in items.iter().enumerate() {
                out.extend((index > 0).then_some(b','));
                write_canonical(item, out);
            }
            out.push(b']');
        }
        Value::Object(map) => {
            // Any crate in the build can switch serde_json to insertion order.
            let mut entries: Vec<_> = map.iter().collect();
            entries.sort_unstable_by_key(|(key, _)| *key);
            out.push(b'{');
            for (index, (key, item)) in entries.into_iter().enumerate() {
                out.extend((index > 0).then_some(b','));
                serde_json::to_writer(&mut *out, key).expect(INFALLIBLE);
                out.push(b':');
                write_canonical(item, out);
            }
            out.push(b'}');
        }
        // Tools turn 1.0 into 1 and 1e3 into 1000, so a float has no exponent or needless point. Adding zero
        // drops the sign of -0.
        Value::Number(number) if number.is_f64() => {
            out.extend(number.as_f64().map(|float| (float + 0.0).to_string()).unwrap_or_default().bytes());
        }
        scalar => serde_json::to_writer(out, scalar).expect(INFALLIBLE),
    }
}

/// One line of JSON that means the same to a YAML reader, which is how clusterctl reads it.
pub(crate) fn yaml_safe_json(value: &impl Serialize) -> String {
    let json = serde_json::to_string(value).expect("objects and manifest records have string keys");
    // YAML forbids these characters or takes them for line breaks. In JSON they occur only inside strings.
    let unsafe_in_yaml =
        |c| matches!(c, '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}');
    if !json.contains(unsafe_in_yaml) {
        return json;
    }
    json.chars().fold(String::new(), |mut out, c| {
        if unsafe_in_yaml(c) {
            write!(out, "\\u{:04x}", u32::from(c)).expect("a String accepts every write");
        } else {
            out.push(c);
        }
        out
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_canonical_form_is_fixed() {
        let mut text = Vec::new();
        write_canonical(&json!({"b": [1.0, -0.0, 1e21, 1.5e-7, i64::MIN, null], "a": "é\n\u{1}\"/"}), &mut text);
        let expected = r#"{"a":"é\n\u0001\"/","b":[1,0,1000000000000000000000,0.00000015,-9223372036854775808,null]}"#;
        assert_eq!(String::from_utf8(text).unwrap(), expected);
    }

    #[test]
    fn characters_that_yaml_would_misread_are_escaped() {
        assert_eq!(yaml_safe_json(&"\u{7f}\u{85}\u{2028}é😀"), r#""\u007f\u0085\u2028é😀""#);
    }
}
