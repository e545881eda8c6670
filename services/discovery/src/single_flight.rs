//! Lets equal requests share one read, without ever answering one with a read that began before it.
//!
//! While a read runs, those who ask for the same wait together for the next. So any number of callers cost two reads
//! at a time, and a mover that has paused its Clusters sees them as they are since.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use futures::FutureExt;
use futures::future::{BoxFuture, WeakShared};

pub(crate) struct SingleFlight<K, V>(Mutex<HashMap<K, Weak<Queue<V>>>>);

/// The reads for one key. It lasts as long as someone waits for one.
struct Queue<V> {
    /// Held by the read that is under way.
    running: tokio::sync::Mutex<()>,
    /// The read that has not begun.
    next: Mutex<Option<WeakShared<BoxFuture<'static, V>>>>,
}

impl<K, V> Default for SingleFlight<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone + Send + Sync + 'static> SingleFlight<K, V> {
    /// The result of `read`, or of another caller's with the same key. A read is dropped with its last caller.
    pub fn share(&self, key: K, read: impl Future<Output = V> + Send + 'static) -> impl Future<Output = V> {
        let queue = self.queue(key);
        let mut next = lock(&queue.next);
        next.as_ref().and_then(WeakShared::upgrade).unwrap_or_else(|| {
            let queue = queue.clone();
            let shared = async move {
                let _alone = queue.running.lock().await;
                *lock(&queue.next) = None;
                read.await
            };
            let shared = shared.boxed().shared();
            *next = shared.downgrade();
            shared
        })
    }

    fn queue(&self, key: K) -> Arc<Queue<V>> {
        let mut queues = lock(&self.0);
        queues.retain(|_, queue| queue.strong_count() > 0);
        queues.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
            let queue = Arc::new(Queue { running: Default::default(), next: Mutex::default() });
            queues.insert(key, Arc::downgrade(&queue));
            queue
        })
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use std::future::{pending, ready};

    use futures::channel::oneshot;

    use super::*;

    #[test]
    fn those_who_come_during_a_read_share_the_next_and_other_keys_do_not_wait() {
        let (reads, (finish, finished)) = (SingleFlight::default(), oneshot::channel());
        let mut first = reads.share("a", finished.map(Result::unwrap)).boxed();
        assert_eq!((&mut first).now_or_never(), None);
        let mut later = [2, 3, 4].map(|own| reads.share("a", ready(own)).boxed());
        assert_eq!(later.each_mut().map(FutureExt::now_or_never), [None; 3]);
        assert_eq!(reads.share("b", ready(5)).now_or_never(), Some(5));

        finish.send(1).unwrap();
        assert_eq!(first.now_or_never(), Some(1));
        assert_eq!(later.map(FutureExt::now_or_never), [Some(2); 3]);
        assert_eq!(reads.share("a", ready(6)).now_or_never(), Some(6));
        assert_eq!(lock(&reads.0).len(), 1);
    }

    #[test]
    fn a_read_outlives_the_caller_that_brought_it_but_not_its_last() {
        let reads = SingleFlight::default();
        let mut stuck = reads.share("a", pending()).boxed();
        assert_eq!((&mut stuck).now_or_never(), None);
        let [bringer, other] = [2, 3].map(|own| reads.share("a", ready(own)));
        drop((stuck, bringer));
        assert_eq!(other.now_or_never(), Some(2));
    }
}
