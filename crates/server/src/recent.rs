//! A cache that forgets soon, and cannot grow without bound.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

pub(crate) struct Recent<K, V> {
    entries: Mutex<HashMap<K, (V, Instant)>>,
    lifetime: Duration,
    capacity: usize,
}

impl<K: Eq + Hash, V: Clone> Recent<K, V> {
    pub fn new(lifetime: Duration, capacity: usize) -> Self {
        Self { entries: Mutex::default(), lifetime, capacity }
    }

    pub fn get(&self, key: &K, now: Instant) -> Option<V> {
        self.entries().get(key).filter(|(_, expiry)| now < *expiry).map(|(value, _)| value.clone())
    }

    /// Entries are so short-lived that a full cache can simply start again.
    pub fn put(&self, key: K, value: V, now: Instant) {
        let mut entries = self.entries();
        if entries.len() >= self.capacity {
            entries.clear();
        }
        entries.insert(key, (value, now + self.lifetime));
    }

    fn entries(&self) -> MutexGuard<'_, HashMap<K, (V, Instant)>> {
        self.entries.lock().expect("no code panics while it holds the cache")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_expires_and_the_cache_stays_within_its_capacity() {
        let (second, start) = (Duration::from_secs(1), Instant::now());
        let cache = Recent::new(5 * second, 3);
        (0..100).for_each(|key| cache.put(key, "yes", start));
        assert!(cache.entries().len() <= 3);
        assert_eq!([4, 5].map(|age| cache.get(&99, start + age * second)), [Some("yes"), None]);
    }
}
