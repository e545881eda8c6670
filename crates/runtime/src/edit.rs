//! Edits JSON by path, leaving whatever else is there alone.

use serde_json::{Map, Value};

/// The value at `path`, which is null if there was none. Whatever stands in the way and is no object becomes one.
pub(crate) fn slot<'a>(root: &'a mut Value, path: &[&str]) -> &'a mut Value {
    path.iter().fold(root, |value, key| {
        if !value.is_object() {
            *value = Map::new().into();
        }
        &mut value[*key]
    })
}

pub(crate) fn set(root: &mut Value, path: &[&str], value: impl Into<Value>) {
    *slot(root, path) = value.into();
}

/// Sets the value at `path`, or removes its key.
pub(crate) fn put(root: &mut Value, path: &[&str], value: Option<impl Into<Value>>) {
    match (value, path.split_last()) {
        (Some(value), _) => set(root, path, value),
        (None, Some((key, parents))) => {
            if let Some(Value::Object(parent)) = parents.iter().try_fold(root, |value, key| value.get_mut(*key)) {
                parent.remove(*key);
            }
        }
        (None, None) => {}
    }
}

/// An object of values that are moved in. `json!` would copy each of them.
pub(crate) fn object<const N: usize>(members: [(&str, Value); N]) -> Value {
    members.into_iter().collect()
}
