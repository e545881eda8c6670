//! A copy in memory of one kind's objects in one namespace, kept current by a single watch.

mod watch;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard};

use ferry_graph::{Kind, Object};
use tokio::sync::watch::Sender;
use tokio_util::task::AbortOnDropHandle;

use crate::{Cluster, Error, Listing};

/// What a [`Mirror`] keeps of each object.
pub trait Reflection: Send + Sync + 'static {
    /// The part that is kept.
    type Image: Clone + Send + 'static;

    /// Reduces an object.
    fn image(&self, object: Object) -> Self::Image;

    /// Told of every change, in order, while the mirror is locked.
    fn changed(&self, _name: &str, _before: Option<&Self::Image>, _after: Option<&Self::Image>) {}
}

/// Keeps objects whole.
impl Reflection for () {
    type Image = Object;

    fn image(&self, object: Object) -> Object {
        object
    }
}

/// An object's resourceVersion. Within one kind, a later write has a higher one.
pub fn version_of(object: &Object) -> u64 {
    object.meta().resource_version.parse().unwrap_or_default()
}

/// A copy that may be a moment behind. Its watch ends when it is dropped.
pub struct Mirror<R: Reflection = ()> {
    shared: Arc<Shared<R>>,
    _watch: AbortOnDropHandle<()>,
}

struct Shared<R: Reflection> {
    cluster: Cluster,
    kind: Arc<Kind>,
    namespace: String,
    labels: String,
    state: Mutex<State<R>>,
}

struct State<R: Reflection> {
    reflection: R,
    images: HashMap<String, (u64, R::Image)>,
    /// Every change up to this version has been seen.
    version: u64,
    waiters: HashMap<String, Sender<()>>,
}

impl<R: Reflection> Mirror<R> {
    /// Lists the objects that match a label selector, and follows them from then on.
    pub async fn start(
        cluster: &Cluster,
        kind: Arc<Kind>,
        namespace: &str,
        labels: &str,
        reflection: R,
    ) -> Result<Self, Error> {
        let state = Mutex::new(State::new(reflection));
        let shared = Arc::new(Shared {
            cluster: cluster.clone(),
            kind,
            namespace: namespace.into(),
            labels: labels.into(),
            state,
        });
        shared.list().await?;
        Ok(Self { _watch: AbortOnDropHandle::new(tokio::spawn(shared.clone().follow())), shared })
    }

    /// Lists again. Afterwards it has every write that was made before the call.
    pub async fn refresh(&self) -> Result<(), Error> {
        self.shared.list().await
    }

    /// One object.
    pub fn get(&self, name: &str) -> Option<R::Image> {
        self.shared.state().images.get(name).map(|(_, image)| image.clone())
    }

    /// Every object, in no order.
    pub fn all(&self) -> Vec<R::Image> {
        self.shared.state().images.values().map(|(_, image)| image.clone()).collect()
    }

    /// Takes a version that the caller has read or written, ahead of the watch.
    pub fn offer(&self, name: &str, version: u64, image: R::Image) {
        let mut state = self.shared.state();
        if version > state.version {
            state.set(name, version, Some(image));
        }
    }

    /// Waits for a later version of an object than the given one. `None` means that it has been deleted since.
    pub async fn newer_than(&self, name: &str, version: u64) -> Option<R::Image> {
        loop {
            let mut woken = {
                let mut state = self.shared.state();
                if let Some(answer) = state.newer_than(name, version) {
                    return answer;
                }
                state.waiters.entry(name.into()).or_default().subscribe()
            };
            // Dropping the sender is the signal.
            let _ = woken.changed().await;
        }
    }
}

impl<R: Reflection> Shared<R> {
    fn state(&self) -> MutexGuard<'_, State<R>> {
        self.state.lock().expect("no code panics while it holds a mirror")
    }

    async fn list(&self) -> Result<(), Error> {
        let seen = self.state().version;
        let listing = Listing { labels: &self.labels, ..Listing::whole(&self.namespace) };
        let parse = |json: &serde_json::value::RawValue| Object::parse(self.kind.clone(), json.to_owned()).map(Some);
        let (objects, version) = self.cluster.list_with_version(&self.kind, listing, parse).await?;
        self.state().take_list(objects, version.parse().unwrap_or_default(), seen);
        Ok(())
    }
}

impl<R: Reflection> State<R> {
    fn new(reflection: R) -> Self {
        Self { reflection, images: HashMap::new(), version: 0, waiters: HashMap::new() }
    }

    /// `None` while it is too early to tell.
    fn newer_than(&self, name: &str, version: u64) -> Option<Option<R::Image>> {
        match self.images.get(name) {
            Some((known, image)) => (*known > version).then(|| Some(image.clone())),
            None => (self.version >= version).then_some(None),
        }
    }

    fn set(&mut self, name: &str, version: u64, image: Option<R::Image>) {
        let before = self.images.get(name);
        if before.is_some_and(|(known, _)| *known >= version) {
            return;
        }
        self.reflection.changed(name, before.map(|(_, image)| image), image.as_ref());
        match image {
            Some(image) => self.images.insert(name.into(), (version, image)),
            None => self.images.remove(name),
        };
        self.waiters.remove(name);
    }

    fn take_event(&mut self, object: Object, deleted: bool) {
        let (name, version) = (object.key().name.clone(), version_of(&object));
        if version > self.version {
            self.version = version;
            self.set(&name, version, (!deleted).then(|| self.reflection.image(object)));
        }
    }

    /// `seen` is the mirror's version from before the list began.
    fn take_list(&mut self, objects: Vec<Object>, version: u64, seen: u64) {
        // Versions go back only when etcd is restored from a snapshot.
        let is_restored = version < seen;
        if version < self.version && !is_restored {
            return;
        }
        let listed: HashSet<&String> = objects.iter().map(|object| &object.key().name).collect();
        let gone: Vec<String> = self.images.keys().filter(|it| is_restored || !listed.contains(it)).cloned().collect();
        gone.iter().for_each(|name| self.set(name, if is_restored { u64::MAX } else { version }, None));
        for object in objects {
            let (name, version) = (object.key().name.clone(), version_of(&object));
            self.set(&name, version, Some(self.reflection.image(object)));
        }
        self.version = version;
        self.waiters.clear();
    }
}

#[cfg(test)]
mod tests {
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
