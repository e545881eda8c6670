//! Turns an original into the *desired* object. Whatever is written to the target, or compared with it, is one.

use ferry_graph::{Key, Kind, Object, Pattern, Rules, Selector};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::references::{self, Renaming};
use crate::object::merge;

/// How the copies differ from their originals. The default changes nothing.
#[derive(Clone, Debug, Default)]
pub struct Adaptation {
    /// The namespace for whichever are chosen. A restore learns those from its backup.
    pub namespace: Option<String>,
    /// The namespaces that are renamed.
    pub renaming: Renaming,
    /// Applied in order, after the renaming.
    pub edits: Vec<Edit>,
    /// The kinds whose status is copied.
    pub with_status: Vec<Pattern>,
    /// The rules that the operation began with. They add pauses, status, and places that hold a namespace.
    pub rules: Rules,
}

/// A change to the copies of the objects that fit all that is set.
#[derive(Clone, Debug)]
pub struct Edit {
    /// Their kind.
    pub kind: Option<Pattern>,
    /// Their name.
    pub name: Option<String>,
    /// On the labels of the originals.
    pub selector: Option<Selector>,
    /// A JSON merge patch that leaves the metadata valid.
    pub patch: Value,
}

impl Adaptation {
    /// The renaming, given the namespaces that are chosen.
    pub fn renaming_of(&self, chosen: impl IntoIterator<Item = String>) -> Renaming {
        let mut renaming = match &self.namespace {
            Some(namespace) => chosen.into_iter().map(|old| (old, namespace.clone())).collect(),
            None => self.renaming.clone(),
        };
        renaming.retain(|old, new| old != new);
        renaming
    }

    /// The same with the renaming that an operation recorded when it began.
    pub fn with_renaming(&self, renaming: Renaming) -> Self {
        Self { renaming, ..self.clone() }
    }

    /// Tells these edits from others.
    pub fn edits_digest(&self) -> Option<String> {
        let text = |edit: &Edit| {
            let kind = edit.kind.as_ref().map(Pattern::to_string);
            let selector = edit.selector.as_ref().map(Selector::to_string);
            json!([kind, edit.name, selector, edit.patch]).to_string()
        };
        let digest = self.edits.iter().map(text).fold(Sha256::new(), Digest::chain_update).finalize();
        (!self.edits.is_empty()).then(|| hex::encode(digest))
    }

    /// A namespace's name on the target.
    pub fn namespace<'a>(&'a self, on_source: &'a str) -> &'a str {
        self.renaming.get(on_source).map_or(on_source, String::as_str)
    }

    /// An object's name on the target.
    pub fn key(&self, on_source: &Key) -> Key {
        on_source.in_namespace(self.namespace(&on_source.namespace))
    }

    /// Whether the status of this kind is copied.
    pub fn copies_status(&self, kind: &Kind) -> bool {
        self.with_status.iter().any(|pattern| pattern.is_of(kind))
            || self.rules.of_kind(&kind.group, &kind.name).copies_status
    }

    /// An object as the target is to have it. It keeps the UID and the resourceVersion of the original.
    pub fn desired(&self, object: &Object) -> Object {
        let mut edits = self.edits.iter().filter(|edit| edit.fits(object)).peekable();
        if self.renaming.is_empty() && edits.peek().is_none() {
            return object.clone();
        }
        let mut value = object.value();
        references::rename(object.key(), &mut value, &self.renaming, &self.rules);
        edits.for_each(|edit| merge::apply(&mut value, &edit.patch));
        let key = self.key(object.key());
        merge::apply(&mut value, &json!({"metadata": {"name": key.name, "namespace": key.namespace}}));
        Object::from_value(object.kind().clone(), &value).expect("an edit is checked to leave the metadata valid")
    }
}

impl Edit {
    pub(crate) fn fits(&self, object: &Object) -> bool {
        self.kind.as_ref().is_none_or(|kind| kind.is_of(object.kind()))
            && self.name.as_ref().is_none_or(|name| *name == object.key().name)
            && self.selector.as_ref().is_none_or(|selector| selector.matches(&object.meta().labels))
    }
}
