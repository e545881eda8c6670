//! Keeps, in the journal, how many Clusters go unmanaged and since when.

use ferry_api::operation::{now, since};
use pbjson_types::Timestamp;

use super::Run;
use crate::survey::Survey;

impl Run {
    /// Call it before the first pause. A pause that an earlier run began goes on.
    pub(super) fn start_pause_clock(&self, survey: &Survey) {
        let mut journal = self.journal();
        journal.pause_start.get_or_insert_with(now);
        journal.paused_clusters = survey.selected().filter(|(object, _)| object.key().is_cluster()).count() as u32;
    }

    /// Call it once the Clusters run again. It tells when their pause began, unless that has ended before.
    pub(super) fn stop_pause_clock(&self) -> Option<Timestamp> {
        let mut journal = self.journal();
        let start = journal.pause_start.take()?;
        ferry_telemetry::metrics::pause_ended(self.job.task, journal.paused_clusters, since(start));
        Some(start)
    }
}
