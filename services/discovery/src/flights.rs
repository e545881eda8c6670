//! Lets equal requests share one read, without ever answering one with a read that began before it.
//!
//! While a read runs, those who ask for the same wait together for the next. So any number of callers cost two reads
//! at a time, and a mover that has paused its Clusters sees them as they are since.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use futures::FutureExt;
use futures::future::{BoxFuture, WeakShared};

pub(crate) struct Flights<K, V>(Mutex<HashMap<K, Weak<Lane<V>>>>);

/// The reads for one key. It lasts as long as someone waits for one.
struct Lane<V> {
    runway: tokio::sync::Mutex<()>,
    /// The read that has not begun.
    boarding: Mutex<Option<WeakShared<BoxFuture<'static, V>>>>,
}

impl<K, V> Default for Flights<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone + Send + Sync + 'static> Flights<K, V> {
    /// The result of `read`, or of another caller's with the same key. A read is dropped with its last caller.
    pub fn share(&self, key: K, read: impl Future<Output = V> + Send + 'static) -> impl Future<Output = V> {
        let lane = self.lane(key);
        let mut boarding = lock(&lane.boarding);
        boarding.as_ref().and_then(WeakShared::upgrade).unwrap_or_else(|| {
            let lane = lane.clone();
            let flight = async move {
                let _alone = lane.runway.lock().await;
                *lock(&lane.boarding) = None;
                read.await
            };
            let flight = flight.boxed().shared();
            *boarding = flight.downgrade();
            flight
        })
    }

    fn lane(&self, key: K) -> Arc<Lane<V>> {
        let mut lanes = lock(&self.0);
        lanes.retain(|_, lane| lane.strong_count() > 0);
        lanes.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
            let lane = Arc::new(Lane { runway: Default::default(), boarding: Mutex::default() });
            lanes.insert(key, Arc::downgrade(&lane));
            lane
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
        let (flights, (finish, finished)) = (Flights::default(), oneshot::channel());
        let mut first = flights.share("a", finished.map(Result::unwrap)).boxed();
        assert_eq!((&mut first).now_or_never(), None);
        let mut later = [2, 3, 4].map(|own| flights.share("a", ready(own)).boxed());
        assert_eq!(later.each_mut().map(FutureExt::now_or_never), [None; 3]);
        assert_eq!(flights.share("b", ready(5)).now_or_never(), Some(5));

        finish.send(1).unwrap();
        assert_eq!(first.now_or_never(), Some(1));
        assert_eq!(later.map(FutureExt::now_or_never), [Some(2); 3]);
        assert_eq!(flights.share("a", ready(6)).now_or_never(), Some(6));
        assert_eq!(lock(&flights.0).len(), 1);
    }

    #[test]
    fn a_read_outlives_the_caller_that_brought_it_but_not_its_last() {
        let flights = Flights::default();
        let mut stuck = flights.share("a", pending()).boxed();
        assert_eq!((&mut stuck).now_or_never(), None);
        let [bringer, other] = [2, 3].map(|own| flights.share("a", ready(own)));
        drop((stuck, bringer));
        assert_eq!(other.now_or_never(), Some(2));
    }
}
