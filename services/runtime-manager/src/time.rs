//! The time between two moments of the wall clock.

use std::time::Duration;

use pbjson_types::Timestamp;

/// Zero for a time that another replica's clock has put in the future.
pub(crate) fn elapsed(since: Option<Timestamp>, now: Timestamp) -> Duration {
    let from_epoch = |time: Timestamp| Duration::new(time.seconds.max(0) as u64, time.nanos.max(0) as u32);
    from_epoch(now).saturating_sub(from_epoch(since.unwrap_or(now)))
}
