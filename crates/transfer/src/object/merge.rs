//! JSON merge patches (RFC 7386).

use serde_json::{Map, Value};

/// The patch that turns `from` into `to`, or `None` if they are equal.
pub fn diff(from: &Value, to: &Value) -> Option<Value> {
    let (Value::Object(from), Value::Object(to)) = (from, to) else { return (from != to).then(|| to.clone()) };
    let removed = from.keys().filter(|field| !to.contains_key(*field)).map(|field| (field.clone(), Value::Null));
    let changed =
        to.iter().filter_map(|(field, new)| Some((field.clone(), diff(from.get(field).unwrap_or(&Value::Null), new)?)));
    let patch: Map<String, Value> = removed.chain(changed).collect();
    (!patch.is_empty()).then_some(patch.into())
}

/// Applies a patch.
pub fn apply(value: &mut Value, patch: &Value) {
    let Value::Object(changes) = patch else { return *value = patch.clone() };
    if !value.is_object() {
        *value = Map::new().into();
    }
    for (field, change) in changes {
        if change.is_null() {
            remove(value, field);
        } else {
            apply(&mut value[field], change);
        }
    }
}

/// Joins two patches that touch different fields.
pub fn join(patch: &mut Value, other: Value) {
    match (patch, other) {
        (Value::Object(ours), Value::Object(theirs)) => {
            for (field, change) in theirs {
                join(ours.entry(field).or_insert(Value::Null), change);
            }
        }
        (patch, other) => *patch = other,
    }
}

/// Removes a field, if the value is an object.
pub fn remove(value: &mut Value, field: &str) {
    if let Value::Object(fields) = value {
        fields.remove(field);
    }
}

/// The paths at which `actual` lacks a value of `wanted`, or has another. Fields that it adds do not count.
pub fn unmet(wanted: &Value, actual: &Value) -> Vec<String> {
    let under = |name: &str, wanted, actual| {
        let paths = unmet(wanted, actual).into_iter();
        paths.map(|path| if path.is_empty() { name.to_owned() } else { format!("{name}.{path}") }).collect::<Vec<_>>()
    };
    match (wanted, actual) {
        (Value::Object(fields), _) => {
            fields.iter().flat_map(|(name, field)| under(name, field, &actual[name])).collect()
        }
        (Value::Array(ours), Value::Array(theirs)) if ours.len() == theirs.len() => ours
            .iter()
            .zip(theirs)
            .enumerate()
            .flat_map(|(at, (our, their))| under(&at.to_string(), our, their))
            .collect(),
        _ if wanted == actual => Vec::new(),
        _ => vec![String::new()],
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn applying_a_diff_gives_the_other_value() {
        let values = [
            json!({}),
            json!({"a": 1, "b": {"c": [1, 2], "d": "x"}}),
            json!({"a": {"z": true}, "b": {"c": [2]}}),
            json!({"b": {}, "n": 9007199254740993_i64}),
        ];
        for (from, to) in values.iter().flat_map(|from| values.iter().map(move |to| (from, to))) {
            let mut patched = from.clone();
            diff(from, to).inspect(|patch| apply(&mut patched, patch));
            assert_eq!((&patched, diff(from, to).is_none()), (to, from == to));
        }
    }

    #[test]
    fn defaults_are_not_unmet_but_changes_are() {
        let wanted = json!({"spec": {"a": 1, "list": [{"x": 1}], "gone": 2}});
        let actual = json!({"spec": {"a": 5, "list": [{"x": 1, "default": 0}], "new": 3}});
        assert_eq!(unmet(&wanted, &actual), ["spec.a", "spec.gone"]);
    }
}
