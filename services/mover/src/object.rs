//! What a move reads from one object and writes to it. No I/O.

pub(crate) mod content;
pub(crate) mod copy;
pub(crate) mod managers;
pub(crate) mod marks;
pub(crate) mod merge;
pub(crate) mod status;

#[cfg(test)]
pub(crate) fn sample(value: serde_json::Value) -> ferry_graph::Object {
    let kind = match value["kind"].as_str() {
        Some(kind) => ferry_graph::Kind::namespaced("cluster.x-k8s.io", "v1beta2", kind, "any"),
        None => ferry_graph::Kind::config_map(),
    };
    ferry_graph::Object::from_value(kind, &value).unwrap()
}
