//! Messages in protobuf's canonical JSON.

use serde::Serialize;
use serde_json::json;

use super::text::is_unsafe;

/// A message on one line.
pub fn line(message: &impl Serialize) -> String {
    finish(serde_json::to_string(message))
}

/// A message, indented.
pub fn document(message: &impl Serialize) -> String {
    finish(serde_json::to_string_pretty(message))
}

/// Escapes the control characters that JSON allows in a string, which are the only place where they can be.
fn finish(encoded: serde_json::Result<String>) -> String {
    // A newer service can send an enum value that has no name here.
    let text = encoded.unwrap_or_else(|error| {
        json!({ "error": { "message": format!("cannot show a message of a newer service: {error}") } }).to_string()
    });
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if c != '\n' && is_unsafe(c) {
            escaped += &format!("\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_escaped_and_keep_their_value() {
        let message = json!({ "text": "a\n\u{1b}\u{7f}\u{9b}\u{202e}é" });
        let line = line(&message);
        assert!(!line.contains(is_unsafe));
        assert_eq!(serde_json::from_str::<serde_json::Value>(&line).unwrap(), message);
    }
}
