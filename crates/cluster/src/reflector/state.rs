//! What a reflector holds, and how lists and events change it. No I/O.

use std::collections::{HashMap, HashSet};

use ferry_graph::Object;
use tokio::sync::watch::Sender;

/// What a [`Reflector`](crate::Reflector) keeps of each object.
pub trait Projection: Send + Sync + 'static {
    /// The part that is kept.
    type Image: Clone + Send + 'static;

    /// Reduces an object.
    fn image(&self, object: Object) -> Self::Image;

    /// Told of every change, in order, while the reflector is locked.
    fn changed(&self, _name: &str, _before: Option<&Self::Image>, _after: Option<&Self::Image>) {}
}

/// Keeps objects whole.
impl Projection for () {
    type Image = Object;

    fn image(&self, object: Object) -> Object {
        object
    }
}

/// An object's resourceVersion. Within one kind, a later write has a higher one.
pub fn version_of(object: &Object) -> u64 {
    object.meta().resource_version.parse().unwrap_or_default()
}

pub(super) struct State<P: Projection> {
    projection: P,
    pub images: HashMap<String, (u64, P::Image)>,
    /// Every change up to this version has been seen.
    pub version: u64,
    pub waiters: HashMap<String, Sender<()>>,
}

impl<P: Projection> State<P> {
    pub fn new(projection: P) -> Self {
        Self { projection, images: HashMap::new(), version: 0, waiters: HashMap::new() }
    }

    /// `None` while it is too early to tell.
    pub fn newer_than(&self, name: &str, version: u64) -> Option<Option<P::Image>> {
        match self.images.get(name) {
            Some((known, image)) => (*known > version).then(|| Some(image.clone())),
            None => (self.version >= version).then_some(None),
        }
    }

    pub fn set(&mut self, name: &str, version: u64, image: Option<P::Image>) {
        let before = self.images.get(name);
        if before.is_some_and(|(known, _)| *known >= version) {
            return;
        }
        self.projection.changed(name, before.map(|(_, image)| image), image.as_ref());
        match image {
            Some(image) => self.images.insert(name.into(), (version, image)),
            None => self.images.remove(name),
        };
        self.waiters.remove(name);
    }

    pub fn take_event(&mut self, object: Object, deleted: bool) {
        let name = object.key().name.clone();
        let version = version_of(&object);
        if version > self.version {
            self.version = version;
            self.set(&name, version, (!deleted).then(|| self.projection.image(object)));
        }
    }

    /// `seen` is the reflector's version from before the list began.
    pub fn take_list(&mut self, objects: Vec<Object>, version: u64, seen: u64) {
        // Versions go back only when etcd is restored from a snapshot.
        let is_restored = version < seen;
        if version < self.version && !is_restored {
            return;
        }
        let listed: HashSet<&String> = objects.iter().map(|object| &object.key().name).collect();
        let gone: Vec<String> = self.images.keys().filter(|it| is_restored || !listed.contains(it)).cloned().collect();
        gone.iter().for_each(|name| self.set(name, if is_restored { u64::MAX } else { version }, None));
        for object in objects {
            let name = object.key().name.clone();
            let version = version_of(&object);
            self.set(&name, version, Some(self.projection.image(object)));
        }
        self.version = version;
        self.waiters.clear();
    }
}

#[cfg(test)]
mod tests {
    use ferry_graph::Kind;
    use serde_json::json;

    use super::*;

    fn object(name: &str, version: u64) -> Object {
        let metadata = json!({"name": name, "resourceVersion": version.to_string()});
        Object::from_value(Kind::config_map(), &json!({"metadata": metadata})).unwrap()
    }

    fn answer(state: &State<()>, name: &str, version: u64) -> Option<Option<u64>> {
        state.newer_than(name, version).map(|found| found.as_ref().map(version_of))
    }

    #[test]
    fn an_object_that_the_watch_has_not_reached_does_not_count_as_deleted() {
        let mut state = State::new(());
        state.take_list(Vec::new(), 5, 0);
        assert_eq!(answer(&state, "a", 7), None);
        state.take_event(object("a", 7), false);
        assert_eq!(answer(&state, "a", 7), None);
        state.take_event(object("a", 8), false);
        assert_eq!(answer(&state, "a", 7), Some(Some(8)));
        state.take_event(object("a", 9), true);
        assert_eq!(answer(&state, "a", 7), Some(None));
    }

    #[test]
    fn a_list_removes_what_went_unseen_and_keeps_what_was_written_after_it() {
        let mut state = State::new(());
        state.take_list(vec![object("gone", 2), object("kept", 3)], 5, 0);
        state.set("offered", 12, Some(object("offered", 12)));
        state.take_list(vec![object("kept", 9)], 10, 5);
        state.take_event(object("gone", 6), false);
        let answers = ["gone", "kept", "offered"].map(|name| answer(&state, name, 1));
        assert_eq!(answers, [Some(None), Some(Some(9)), Some(Some(12))]);
    }

    #[test]
    fn after_a_restore_of_etcd_it_follows_the_lower_versions() {
        let mut state = State::new(());
        state.take_list(vec![object("a", 90), object("b", 95)], 100, 0);
        state.take_list(vec![object("a", 40)], 50, 100);
        state.take_event(object("a", 51), false);
        assert_eq!(["a", "b"].map(|name| answer(&state, name, 1)), [Some(Some(51)), Some(None)]);
    }
}
