//! The gauges that the alerts read.
//!
//! A service counts them afresh from its records, so every replica reports the same, whichever ran an operation and
//! however often it was restarted. Times are seconds since 1970, which stay true while the records cannot be read.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::PoisonError;

use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use crate::metrics::{self, CLUSTER, Labels, add, word};

/// A count of operations, pauses and backups. Kinds, states and phases are variants of enums.
#[derive(Debug, Default)]
pub struct Census {
    operations: BTreeMap<Labels<3>, Group>,
    pauses: BTreeMap<Labels<2>, Group>,
    backups: BTreeMap<Labels<1>, i64>,
    snapshots: BTreeMap<Labels<2>, i64>,
    stores: BTreeMap<Labels<1>, bool>,
}

#[derive(Debug)]
struct Group {
    count: i64,
    earliest: i64,
}

impl Census {
    /// Adds an operation that is not finished, and when it last came a step further.
    pub fn operation(&mut self, kind: impl Debug, state: impl Debug, phase: impl Debug, advanced: i64) {
        let labels = [("kind", word(kind)), ("state", word(state)), ("phase", word(phase))];
        join(&mut self.operations, labels, 1, advanced);
    }

    /// Adds the Clusters that one operation keeps paused.
    pub fn pause(&mut self, kind: impl Debug, cluster: &str, clusters: u32, since: i64) {
        join(&mut self.pauses, [("kind", word(kind)), (CLUSTER, cluster.into())], clusters.into(), since);
    }

    /// Adds a backup that has finished, with its time if it was good.
    pub fn backup(&mut self, cluster: &str, good: Option<i64>) {
        let latest = self.backups.entry([(CLUSTER, cluster.into())]).or_default();
        *latest = good.unwrap_or_default().max(*latest);
    }

    /// Adds a prefix that is being followed, and when its newest snapshot was last known to be current.
    pub fn snapshot(&mut self, cluster: &str, prefix: &str, current: i64) {
        self.snapshots.insert([(CLUSTER, cluster.into()), ("prefix", prefix.into())], current);
        self.backup(cluster, Some(current));
    }

    /// Says whether the records in a cluster could be read just now.
    pub fn store(&mut self, cluster: &str, readable: bool) {
        self.stores.insert([(CLUSTER, cluster.into())], readable);
    }

    /// Replaces the gauges of the census before, all at once.
    pub fn publish(&self) {
        if let Some(metrics) = metrics::get() {
            *metrics.census.write().unwrap_or_else(PoisonError::into_inner) = self.gauges();
        }
    }

    fn gauges(&self) -> Registry {
        let mut registry = Registry::with_prefix("ferry");
        let (to, count, earliest) = (&mut registry, |it: &Group| it.count, |it: &Group| it.earliest);
        add(to, "operations", "Operations that are not finished", gauge(&self.operations, count));
        let help = "The earliest time at which one of those operations last came a step further";
        add(to, "operation_advance_timestamp_seconds", help, gauge(&self.operations, earliest));
        add(to, "paused_clusters", "Clusters that Ferry keeps paused", gauge(&self.pauses, count));
        add(to, "pause_start_timestamp_seconds", "When the longest such pause began", gauge(&self.pauses, earliest));
        let help = "When the last good backup ended, or 0 if none on record was good";
        add(to, "last_backup_timestamp_seconds", help, gauge(&self.backups, |time| *time));
        let help = "When the newest snapshot under a prefix was last known to be current, or 0 if there is none";
        add(to, "last_snapshot_timestamp_seconds", help, gauge(&self.snapshots, |time| *time));
        add(
            to,
            "records_readable",
            "Whether the last read of the records worked",
            gauge(&self.stores, |it| (*it).into()),
        );
        registry
    }
}

fn join<const N: usize>(groups: &mut BTreeMap<Labels<N>, Group>, labels: Labels<N>, count: i64, time: i64) {
    let group = groups.entry(labels).or_insert(Group { count: 0, earliest: time });
    (group.count, group.earliest) = (group.count + count, group.earliest.min(time));
}

fn gauge<const N: usize, T>(series: &BTreeMap<Labels<N>, T>, value: impl Fn(&T) -> i64) -> Family<Labels<N>, Gauge> {
    let family = Family::<_, Gauge>::default();
    for (labels, it) in series {
        family.get_or_create(labels).set(value(it));
    }
    family
}

#[cfg(test)]
mod tests {
    use ferry_api::mover::{Phase, State};
    use prometheus_client::encoding::text::encode;

    use super::*;

    #[derive(Debug)]
    struct Move;

    #[test]
    fn a_group_has_its_sum_and_its_earliest_time_and_a_failed_backup_hides_no_good_one() {
        let mut census = Census::default();
        for (time, clusters) in [(30, 2), (10, 3), (20, 1)] {
            census.operation(Move, State::Held, Phase::Resume, time);
            census.pause(Move, "old", clusters, time);
        }
        [Some(5), Some(7), None, Some(6)].into_iter().for_each(|good| census.backup("old", good));
        census.backup("a\"b", None);

        let mut text = String::new();
        encode(&mut text, &census.gauges()).unwrap();
        let mut series: Vec<&str> = text.lines().filter(|line| !line.starts_with('#')).collect();
        series.sort_unstable();
        let expected = [
            r#"ferry_last_backup_timestamp_seconds{management_cluster="a\"b"} 0"#,
            r#"ferry_last_backup_timestamp_seconds{management_cluster="old"} 7"#,
            r#"ferry_operation_advance_timestamp_seconds{kind="move",state="held",phase="resume"} 10"#,
            r#"ferry_operations{kind="move",state="held",phase="resume"} 3"#,
            r#"ferry_pause_start_timestamp_seconds{kind="move",management_cluster="old"} 10"#,
            r#"ferry_paused_clusters{kind="move",management_cluster="old"} 6"#,
        ];
        assert_eq!(series, expected);
    }
}
