//! Status, for the kinds whose providers keep state there.

use ferry_graph::Object;
use serde_json::{Value, json};

use super::merge;

/// The status without what is true of the source alone: generations restart at 1, and a copied `Paused` condition
/// would look like the target's answer to the pause.
fn portable(object: &Object) -> Value {
    fn prune(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(prune),
            Value::Object(fields) => {
                fields.remove("observedGeneration");
                if let Some(Value::Array(conditions)) = fields.get_mut("conditions") {
                    conditions.retain(|condition| condition["type"] != "Paused");
                }
                fields.retain(|name, value| name != "conditions" || *value != json!([]));
                fields.values_mut().for_each(prune);
            }
            _ => {}
        }
    }
    let mut status = object.part(&["status"]);
    prune(&mut status);
    if status.is_null() { json!({}) } else { status }
}

/// Whether a source has a status to carry, given the version that its copy follows.
pub fn is_due(source: &Object, base: Option<&Object>) -> bool {
    // What a controller says of Ferry's own delete is not true of the copy.
    let wanted = portable(source);
    source.meta().deletion_timestamp.is_none() && wanted != base.map_or(json!({}), portable)
}

/// The patch that gives a copy its source's status.
pub fn update(source: &Object, copy: &Object) -> Option<Value> {
    let status = merge::diff(&portable(copy), &portable(source))?;
    Some(json!({"metadata": {"uid": copy.uid()}, "status": status}))
}

/// The name to write it under: that of its writer on the source, or else the API server's word for none.
pub fn writer(source: &Object) -> &str {
    let mut writers = source.meta().managers.iter().filter(|manager| manager.subresource == "status");
    writers.next().map_or("unknown", |manager| &manager.name)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::object as sample;

    fn host(status: Value) -> Object {
        sample(json!({"kind": "Host", "metadata": {"name": "a", "uid": "u"}, "status": status}))
    }

    #[test]
    fn generations_and_the_answer_to_the_pause_are_left_out() {
        let conditions = json!([{"type": "Paused"}, {"type": "Ready", "observedGeneration": 7}]);
        let source = host(json!({"id": "i-1", "observedGeneration": 7, "v1beta2": {"conditions": conditions}}));
        let patch = update(&source, &host(Value::Null)).unwrap();
        assert_eq!(patch["status"], json!({"id": "i-1", "v1beta2": {"conditions": [{"type": "Ready"}]}}));
    }

    #[test]
    fn only_a_real_change_is_due() {
        let before = host(json!({"id": "i-1"}));
        assert!(is_due(&before, None) && !is_due(&host(Value::Null), None));
        assert!(!is_due(&host(json!({"id": "i-1", "conditions": [{"type": "Paused"}]})), Some(&before)));
        assert!(is_due(&host(json!({"id": "i-2"})), Some(&before)));
    }
}
