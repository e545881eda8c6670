//! Which archives are worth keeping.

use std::num::NonZeroUsize;

use jiff::Timestamp;

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;

/// An archive stays if any of the three wants it. Hours and days are UTC's, and only those with an archive count. So
/// a long outage removes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Retention {
    /// How many of the newest stay.
    pub latest: NonZeroUsize,
    /// For how many hours the newest of each stays.
    pub hourly: usize,
    /// For how many days the newest of each stays.
    pub daily: usize,
}

impl Retention {
    /// Whether an archive stays, given the times of the newer ones that do, newest first.
    pub(crate) fn keeps(&self, time: Timestamp, kept: &[Timestamp]) -> bool {
        let begins_a_wanted_period = |length: i64, wanted: usize| {
            let mut periods = Vec::from_iter(kept.iter().map(|it| it.as_second().div_euclid(length)));
            periods.dedup();
            periods.len() < wanted && periods.last() != Some(&time.as_second().div_euclid(length))
        };
        kept.len() < self.latest.get()
            || begins_a_wanted_period(HOUR, self.hourly)
            || begins_a_wanted_period(DAY, self.daily)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn prune(retention: Retention, minutes: &[i64]) -> Vec<i64> {
        let mut kept = Vec::new();
        for minute in minutes {
            let time = Timestamp::from_second(60 * minute).unwrap();
            kept.extend(retention.keeps(time, &kept).then_some(time));
        }
        kept.iter().map(|it| it.as_second() / 60).collect()
    }

    #[test]
    fn the_newest_of_each_hour_and_day_stays_and_pruning_again_removes_nothing() {
        let retention = Retention { latest: NonZeroUsize::new(2).unwrap(), hourly: 3, daily: 3 };
        let every_20_minutes = Vec::from_iter((0..=4 * 72 + 10).rev().map(|it| 20 * it));
        let kept = prune(retention, &every_20_minutes);
        assert_eq!(kept, [5960, 5940, 5920, 5860, 5740, 4300]);
        assert_eq!(prune(retention, &kept), kept);
    }

    #[test]
    fn hours_without_an_archive_do_not_count() {
        let retention = Retention { latest: NonZeroUsize::MIN, hourly: 2, daily: 0 };
        assert_eq!(prune(retention, &[100_000, 61, 60, 0]), [100_000, 61]);
    }
}
