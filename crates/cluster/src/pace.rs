//! How many requests to keep in flight to one API server. No I/O.
//!
//! The server should have a fixed number to work on. Those that travel on the link come on top, and their share of a
//! round trip is the quickest reply's share of a usual one. A server that slows down thus gets no more than before.

use std::time::Duration;

use tokio::time::Instant;

/// Enough for etcd to commit in batches.
const AT_THE_SERVER: f64 = 48.0;
/// Each request in flight takes a connection of its own.
const MOST: f64 = 128.0;
/// How much one reply moves the usual latency.
const WEIGHT: f64 = 1.0 / 16.0;

#[derive(Debug)]
pub(crate) struct Pace {
    quickest: Duration,
    usual: Option<Duration>,
    /// What overload has left of the window. It halves at once, and comes back by one request a round trip.
    ceiling: f64,
    last_cut: Option<Instant>,
}

impl Default for Pace {
    fn default() -> Self {
        Self { quickest: Duration::MAX, usual: None, ceiling: MOST, last_cut: None }
    }
}

impl Pace {
    /// For a batch of which some are `answered`. Earlier, cheaper requests say little of it, so it widens by degrees.
    pub fn window(&self, answered: usize) -> usize {
        self.wanted().min(self.ceiling).min(AT_THE_SERVER + answered as f64) as usize
    }

    pub fn note_reply(&mut self, took: Duration) {
        self.quickest = self.quickest.min(took);
        self.usual = Some(self.usual.map_or(took, |usual| usual.mul_f64(1.0 - WEIGHT) + took.mul_f64(WEIGHT)));
        self.ceiling = (self.ceiling + 1.0 / self.ceiling).min(MOST);
    }

    /// The server has turned away, or left unanswered, a request that was sent then.
    pub fn note_overload(&mut self, sent: Instant, now: Instant) {
        // Requests that were under way at the last cut tell of the window before it.
        if self.last_cut.is_none_or(|cut| sent > cut) {
            self.ceiling = (self.wanted().min(self.ceiling) / 2.0).max(1.0);
            self.last_cut = Some(now);
        }
    }

    fn wanted(&self) -> f64 {
        let Some(usual) = self.usual else { return AT_THE_SERVER };
        let at_the_server = usual.saturating_sub(self.quickest).max(Duration::from_micros(1));
        (AT_THE_SERVER * usual.div_duration_f64(at_the_server)).clamp(AT_THE_SERVER, MOST)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MILLISECOND: Duration = Duration::from_millis(1);

    fn after_replies(quickest: u32, usual: u32) -> Pace {
        let mut pace = Pace::default();
        pace.note_reply(quickest * MILLISECOND);
        (0..200).for_each(|_| pace.note_reply(usual * MILLISECOND));
        pace
    }

    #[test]
    fn a_long_link_widens_the_window_and_a_slow_server_does_not() {
        let windows = [(1, 300), (100, 4000), (100, 200), (100, 101)].map(|(a, b)| after_replies(a, b).window(1000));
        assert_eq!(windows, [48, 49, 96, 128]);
        assert_eq!([0, 10].map(|answered| after_replies(100, 101).window(answered)), [48, 58]);
    }

    #[test]
    fn refusals_halve_it_once_a_round_trip_down_to_one_and_replies_bring_it_back() {
        let mut pace = after_replies(1, 300);
        let start = Instant::now();
        (0..10).for_each(|_| pace.note_overload(start, start + MILLISECOND));
        assert_eq!(pace.window(1000), 24);
        (2..20).for_each(|round| pace.note_overload(start + 2 * round * MILLISECOND, start + 2 * round * MILLISECOND));
        assert_eq!(pace.window(1000), 1);
        (0..200).for_each(|_| pace.note_reply(300 * MILLISECOND));
        assert_eq!(pace.window(1000), 20);
        (0..1000).for_each(|_| pace.note_reply(300 * MILLISECOND));
        assert_eq!(pace.window(1000), 48);
    }
}
