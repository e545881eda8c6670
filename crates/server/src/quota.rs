//! Counts what each caller holds, and how fast it asks.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use ferry_api::status::error;
use tonic::{Code, Status};

const SECOND: Duration = Duration::from_secs(1);

/// How many of something each caller may hold at once.
#[derive(Clone)]
pub(crate) struct Slots {
    limit: Option<u32>,
    reason: &'static str,
    what: &'static str,
    held: Arc<Mutex<HashMap<String, usize>>>,
}

/// A share of what a caller may hold at once. Dropping it gives it back.
pub struct Slot {
    held: Arc<Mutex<HashMap<String, usize>>>,
    caller: String,
    size: usize,
}

impl Slots {
    pub fn of_calls(limit: Option<u32>) -> Self {
        Self { limit, reason: "TOO_MANY_CALLS", what: "calls and streams", held: Arc::default() }
    }

    pub fn of_operations(limit: Option<u32>) -> Self {
        Self { limit, reason: "TOO_MANY_OPERATIONS", what: "operations", held: Arc::default() }
    }

    pub fn of_bytes(limit: u32) -> Self {
        Self { limit: Some(limit), reason: "TOO_MANY_BYTES", what: "bytes of requests", held: Arc::default() }
    }

    pub fn of_handshakes(limit: u32) -> Self {
        Self { limit: Some(limit), reason: "TOO_MANY_HANDSHAKES", what: "TLS handshakes", held: Arc::default() }
    }

    pub fn take(&self, caller: &str) -> Result<Slot, Status> {
        self.take_many(caller, 1)
    }

    /// `size` is at least 1.
    pub fn take_many(&self, caller: &str, size: usize) -> Result<Slot, Status> {
        let mut held = lock(&self.held);
        self.require_room(|| held.get(caller).copied().unwrap_or(0) + size - 1)?;
        *held.entry(caller.into()).or_default() += size;
        Ok(Slot { held: self.held.clone(), caller: caller.into(), size })
    }

    pub fn require_room(&self, held: impl FnOnce() -> usize) -> Result<(), Status> {
        let Some(limit) = self.limit.filter(|limit| held() >= *limit as usize) else { return Ok(()) };
        Err(exhausted(self.reason, format!("one caller may have {limit} {} at once; wait for one to end", self.what)))
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut held = lock(&self.held);
        match held.get_mut(&self.caller) {
            Some(count) if *count > self.size => *count -= self.size,
            _ => drop(held.remove(&self.caller)),
        }
    }
}

/// How often each caller may do something in a second. A whole second's worth may come at once.
pub(crate) struct Rate {
    limit: Option<u32>,
    what: &'static str,
    /// When each caller will have paid off what it has done.
    debts: Mutex<HashMap<String, Instant>>,
}

impl Rate {
    pub fn new(limit: Option<u32>, what: &'static str) -> Self {
        Self { limit, what, debts: Mutex::default() }
    }

    pub fn take(&self, caller: &str, now: Instant) -> Result<(), Status> {
        let Some(limit) = self.limit else { return Ok(()) };
        let mut debts = lock(&self.debts);
        if debts.len() == debts.capacity() {
            debts.retain(|_, paid| *paid > now);
        }
        let paid = debts.get(caller).map_or(now, |paid| now.max(*paid)) + SECOND / limit;
        if paid > now + SECOND {
            return Err(exhausted("RATE_EXCEEDED", format!("the limit is {limit} {} a second; slow down", self.what)));
        }
        debts.insert(caller.into(), paid);
        Ok(())
    }
}

pub(crate) fn exhausted(reason: &str, message: String) -> Status {
    error(Code::ResourceExhausted, reason, message, &[])
}

fn lock<T>(counts: &Mutex<T>) -> MutexGuard<'_, T> {
    counts.lock().expect("no code panics while it holds the counts")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_caller_gets_its_slots_back_and_takes_nobody_elses() {
        let slots = Slots::of_calls(Some(2));
        let mut held = vec![slots.take("a").unwrap(), slots.take("a").unwrap()];
        assert_eq!(["a", "b"].map(|caller| slots.take(caller).is_ok()), [false, true]);
        held.pop();
        assert!(slots.take("a").is_ok());
        drop(held);
        assert!(lock(&slots.held).is_empty());
    }

    #[test]
    fn a_burst_is_one_seconds_worth_and_comes_back_evenly() {
        let (rate, start) = (Rate::new(Some(10), "calls"), Instant::now());
        let passing = |caller, at| (0..100).filter(|_| rate.take(caller, start + at).is_ok()).count();
        assert_eq!([passing("a", Duration::ZERO), passing("b", Duration::ZERO)], [10, 10]);
        assert_eq!([passing("a", SECOND / 2), passing("a", 60 * SECOND)], [5, 10]);
    }

    #[test]
    fn callers_who_have_gone_quiet_are_forgotten() {
        let (rate, start) = (Rate::new(Some(10), "calls"), Instant::now());
        (0..1000).for_each(|at| rate.take(&at.to_string(), start + at * SECOND).unwrap());
        assert!(lock(&rate.debts).len() < 10);
    }
}
