//! Finds where the name of a renamed namespace is still written. Only a person can tell what it means there.

use std::collections::{BTreeMap, HashSet};

use ferry_graph::{Code, Finding, Key};
use serde_json::Value;

use crate::object::content::{LAST_APPLIED, content};
use crate::object::merge;
use crate::snapshot::SourceSnapshot;

/// One warning for each field of each kind, so that a large fleet gets no more than a small one.
pub(crate) fn findings(snapshot: &SourceSnapshot) -> Vec<Finding> {
    let adaptation = &snapshot.adaptation;
    if adaptation.renaming.is_empty() {
        return Vec::new();
    }
    let names: HashSet<&str> = snapshot.objects.keys().map(|key| key.name.as_str()).collect();
    let mut places: BTreeMap<(&str, String), Vec<&Key>> = BTreeMap::new();
    for (object, _) in snapshot.selected() {
        let key = object.key();
        let mut original = content(object);
        merge::remove(&mut original["metadata"]["annotations"], LAST_APPLIED);
        if key.is_secret() {
            merge::remove(&mut original, "data");
        }
        let desired = content(&adaptation.desired(object));
        each_kept_string(&original, &desired, &mut Vec::new(), &mut |text, path| {
            let sounds_like_one = || path.iter().any(|field| field.to_lowercase().contains("namespace"));
            // Clusters are often named after their namespaces, and names do not change.
            let is_a_name = names.contains(text) && !sounds_like_one();
            if !is_a_name && adaptation.renaming.keys().any(|old| has_word(text, old)) {
                places.entry((&key.kind, path.join("."))).or_default().push(key);
            }
        });
    }
    let finding = |((_, path), mut keys): ((&str, String), Vec<&Key>)| {
        keys.dedup();
        let others =
            if keys.len() > 1 { format!(", as in {} more of its kind", keys.len() - 1) } else { String::new() };
        let message = format!("{path} holds an old namespace but is no reference, so it is kept{others}");
        let remedy = "if it means the management cluster's, change it with --edits, or keep the namespace";
        Finding::warning(Code::NamespaceInSpec, message, remedy).about(keys[0])
    };
    places.into_iter().map(finding).collect()
}

fn each_kept_string<'a>(old: &'a Value, new: &Value, path: &mut Vec<&'a str>, each: &mut dyn FnMut(&str, &[&str])) {
    match old {
        Value::String(text) if old == new && !matches!(path[..], ["apiVersion" | "kind"]) => each(text, path),
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(at, item)| each_kept_string(item, &new[at], path, each));
        }
        Value::Object(fields) => {
            for (field, value) in fields {
                path.push(field);
                each_kept_string(value, &new[field], path, each);
                path.pop();
            }
        }
        _ => {}
    }
}

fn has_word(text: &str, word: &str) -> bool {
    let is_of_word = |it: char| it.is_ascii_alphanumeric();
    let stands_alone =
        |at: usize| !text[..at].ends_with(is_of_word) && !text[at + word.len()..].starts_with(is_of_word);
    text.match_indices(word).any(|(at, _)| stands_alone(at))
}
