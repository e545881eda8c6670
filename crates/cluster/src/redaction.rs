//! Keeps a Secret's values out of what a server says about it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ferry_graph::{Key, Object};
use serde_json::Value;

const HIDDEN: &str = "[hidden]";
/// Hiding a shorter value would garble the message, and show the value by its gaps.
const SHORTEST_HIDDEN: usize = 4;

/// What to hide in the errors and warnings of one request. A webhook may echo what it was sent, or what is stored.
#[derive(Default)]
pub(crate) enum Redaction {
    #[default]
    Nothing,
    /// Most requests get no message, so the values are decoded only for one.
    Secret {
        stored: Option<Object>,
        sent: [Value; 2],
    },
    Value(String),
}

impl Redaction {
    pub fn new(key: &Key, stored: Option<&Object>, sent: &Value) -> Self {
        if !key.is_secret() {
            return Self::Nothing;
        }
        #[expect(deprecated, reason = "another program may still pass an outline")]
        let stored = stored.filter(|it| !it.is_outline()).cloned();
        Self::Secret { stored, sent: [sent["data"].clone(), sent["stringData"].clone()] }
    }

    /// For a request that carries one credential.
    pub fn of_value(value: &str) -> Self {
        Self::Value(value.into())
    }

    pub fn apply(&self, message: String) -> String {
        let values = match self {
            Self::Nothing => return message,
            Self::Secret { stored, sent } => values_in(stored.as_ref().map(|it| it.part(&["data"])).iter().chain(sent)),
            Self::Value(value) => vec![value.clone()],
        };
        // From a brace on, it may be the whole object.
        let message = message.split_once('{').map_or(message.clone(), |(before, _)| format!("{before}{HIDDEN}"));
        values.iter().fold(message, |message, value| message.replace(value, HIDDEN))
    }
}

/// Encoded and decoded, the longest first.
fn values_in<'a>(maps: impl Iterator<Item = &'a Value>) -> Vec<String> {
    let mut values = Vec::new();
    for encoded in maps.filter_map(Value::as_object).flat_map(|map| map.values()).filter_map(Value::as_str) {
        let decoded = BASE64_STANDARD.decode(encoded).unwrap_or_default();
        // Line by line, because a message may escape the line breaks of a key or a kubeconfig.
        values.extend(String::from_utf8_lossy(&decoded).lines().map(|line| line.trim().to_owned()));
        values.push(encoded.to_owned());
    }
    values.retain(|value| value.len() >= SHORTEST_HIDDEN);
    values.sort_by_key(|value| std::cmp::Reverse(value.len()));
    values
}

#[cfg(test)]
mod tests {
    use ferry_graph::Kind;
    use serde_json::json;

    use super::*;

    #[test]
    fn an_echo_of_a_secret_is_hidden_whether_it_was_sent_or_stored() {
        let stored = json!({"metadata": {"name": "a"}, "data": {"key": BASE64_STANDARD.encode("line one\nline two")}});
        let stored = Object::from_value(Kind::secret(), &stored).unwrap();
        let redaction = Redaction::new(stored.key(), Some(&stored), &json!({"data": {"password": "aHVudGVyMg=="}}));
        let message = redaction.apply(r#"hunter2 (aHVudGVyMg==), "line one\nline two" in {"other":"eA=="}"#.into());
        assert_eq!(message, r#"[hidden] ([hidden]), "[hidden]\n[hidden]" in [hidden]"#);
    }
}
