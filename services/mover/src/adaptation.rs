//! How the copies differ from their originals: another namespace, and the user's edits. No I/O.
//!
//! The adapted form of an object is its *image*. Whatever is written to the target or compared with it is an image.

mod findings;
mod parse;
mod references;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use ferry_graph::{Key, Kind, Object, Pattern, Selector};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::object::merge;

/// The namespace on the target, by the namespace on the source.
pub(crate) type Renaming = BTreeMap<String, String>;

/// The default changes nothing.
#[derive(Clone, Debug, Default)]
pub(crate) struct Adaptation {
    /// The namespace for whichever are chosen. A restore learns those from its backup.
    namespace: Option<String>,
    renaming: Renaming,
    edits: Vec<Edit>,
    with_status: Vec<Pattern>,
}

#[derive(Clone, Debug)]
struct Edit {
    kind: Option<Pattern>,
    name: Option<String>,
    selector: Option<Selector>,
    patch: Value,
}

impl Adaptation {
    /// The renaming, given the namespaces that are chosen.
    pub fn renaming(&self, chosen: impl IntoIterator<Item = String>) -> Renaming {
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
            let (kind, selector) = (edit.kind.as_ref(), edit.selector.as_ref());
            json!([kind.map(Pattern::to_string), edit.name, selector.map(Selector::to_string), edit.patch]).to_string()
        };
        let digest = self.edits.iter().map(text).fold(Sha256::new(), Digest::chain_update).finalize();
        (!self.edits.is_empty()).then(|| hex::encode(digest))
    }

    pub fn namespace<'a>(&'a self, on_source: &'a str) -> &'a str {
        self.renaming.get(on_source).map_or(on_source, String::as_str)
    }

    pub fn key(&self, on_source: &Key) -> Key {
        on_source.in_namespace(self.namespace(&on_source.namespace))
    }

    pub fn copies_status(&self, kind: &Kind) -> bool {
        self.with_status.iter().any(|pattern| pattern.is_of(kind))
    }

    /// An object as the target is to have it. It keeps the UID and the resourceVersion of the original.
    pub fn image(&self, object: &Object) -> Object {
        let mut edits = self.edits.iter().filter(|edit| edit.fits(object)).peekable();
        if self.renaming.is_empty() && edits.peek().is_none() {
            return object.clone();
        }
        let mut value = object.value();
        references::rename(object.key(), &mut value, &self.renaming);
        edits.for_each(|edit| merge::apply(&mut value, &edit.patch));
        let key = self.key(object.key());
        merge::apply(&mut value, &json!({"metadata": {"name": key.name, "namespace": key.namespace}}));
        Object::from_value(object.kind().clone(), &value).expect("an edit is checked to leave the metadata valid")
    }
}

impl Edit {
    fn fits(&self, object: &Object) -> bool {
        self.kind.as_ref().is_none_or(|kind| kind.is_of(object.kind()))
            && self.name.as_ref().is_none_or(|name| *name == object.key().name)
            && self.selector.as_ref().is_none_or(|selector| selector.matches(&object.meta().labels))
    }
}
