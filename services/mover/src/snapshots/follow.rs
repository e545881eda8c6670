//! Writes a snapshot whenever the fleet has changed, for as long as the caller listens.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use ferry_api::mover::{FollowSnapshotsResponse, Snapshot};
use ferry_api::operation::now;
use ferry_graph::{Code, Finding};
use ferry_providers::live::Capture;
use ferry_store::{Retention, Url};
use sha2::Digest;
use tokio::time::{Instant, sleep_until, timeout};

use super::changes::Baseline;
use super::read;
use crate::backups::destination::Destination;
use crate::clusters::locked::Source;
use crate::context::Context;
use crate::failure::Failure;
use crate::spec::types::BackupSpec;
use crate::steps::check::of_backup;
use crate::steps::save_backup::{self, Contents};

/// A watch can fall silent, and none shows a new kind or a change to the providers. So all is read this often.
const RESYNC: Duration = Duration::from_secs(300);
const PRUNE_INTERVAL: Duration = Duration::from_secs(60);
pub(crate) const DEFAULT_INTERVAL: Duration = Duration::from_secs(5);
pub(crate) const DEFAULT_RETENTION: Retention =
    Retention { latest: NonZeroUsize::new(60).unwrap(), hourly: 24, daily: 14 };

pub(crate) struct Follower {
    pub spec: BackupSpec,
    pub source: Source,
    pub prefix: Url,
    pub interval: Duration,
    pub retention: Retention,
    /// The newest archive, as far as is known.
    pub latest: Snapshot,
    pub memory: Memory,
}

/// What one round leaves for the next.
#[derive(Default)]
pub(crate) struct Memory {
    started: Option<Instant>,
    /// `None` after a failure.
    baseline: Option<Baseline>,
    providers: Option<(Instant, Option<Arc<Capture>>)>,
    pruned: Option<Instant>,
    /// Since the last pruning.
    has_written: bool,
}

impl Follower {
    /// Waits until a round is due, and makes it. A failure is an answer too: the next round tries again.
    pub async fn next(&mut self, cx: &Context) -> FollowSnapshotsResponse {
        if let Some(baseline) = self.memory.baseline.take() {
            let _ = timeout(RESYNC, baseline.changed(&cx.client(&self.source), RESYNC)).await;
        }
        if let Some(started) = self.memory.started {
            sleep_until(started + self.interval).await;
        }
        self.memory.started = Some(Instant::now());
        let time = Some(now());
        let outcome = self.round(cx).await;
        let findings = cx.events.operation().findings;
        match outcome {
            Ok(is_new) => {
                FollowSnapshotsResponse { time, latest: Some(self.latest.clone()), is_new, findings, failure: None }
            }
            Err(failure) => {
                FollowSnapshotsResponse { time, findings, failure: Some(failure.into()), ..Default::default() }
            }
        }
    }

    /// Tells whether it wrote an archive.
    async fn round(&mut self, cx: &Context) -> Result<bool, Failure> {
        let moment = read::now(cx, &self.source, &self.spec.selected).await?;
        let baseline = Baseline::of(&moment);
        let destination =
            Destination::Archive { url: self.prefix.dated(!self.spec.recipients.is_empty()), replaces: false };
        cx.report(of_backup::of_contents(cx, &self.spec, &self.source, &moment.snapshot, &destination).await)?;
        if moment.snapshot.objects.is_empty() {
            return Err(Failure::new(Code::NothingSelected, "there is nothing to save", "check the namespaces"));
        }
        let providers = self.providers(cx).await?;
        let of_providers = serde_json::to_vec(&providers).expect("a capture has only text keys");
        let digest = hex::encode(baseline.digest().chain_update(of_providers).finalize());

        let is_new = digest != self.latest.digest || !self.is_newest(cx).await?;
        if is_new {
            let objects = moment.snapshot.objects.len() as u32;
            let contents = Contents::unlocked(cx, &self.source, moment.snapshot, providers).await?;
            let archive = contents.write(destination, &self.spec.recipients).await?;
            self.latest = Snapshot { archive, digest, objects };
            self.memory.has_written = true;
        }
        self.prune(cx).await;
        self.memory.baseline = Some(baseline);
        Ok(is_new)
    }

    /// Their CRDs run to megabytes, and they change seldom.
    async fn providers(&mut self, cx: &Context) -> Result<Option<Arc<Capture>>, Failure> {
        if let Some((_, known)) = self.memory.providers.as_ref().filter(|(read, _)| read.elapsed() < RESYNC) {
            return Ok(known.clone());
        }
        let captured = save_backup::providers(cx, &self.spec, &self.source).await?;
        self.memory.providers = Some((Instant::now(), captured.clone()));
        Ok(captured)
    }

    /// Whether a recovery would take the latest snapshot. Someone may have deleted it, or another archive may have
    /// come after it, as when an upload lands whose answer is lost.
    async fn is_newest(&self, cx: &Context) -> Result<bool, Failure> {
        let newest = cx.config.stores.list(&self.prefix).await?.into_iter().find(|archive| archive.dated);
        Ok(newest.is_some_and(|archive| archive.url.to_string() == self.latest.archive))
    }

    /// The snapshot is good even if old ones cannot be removed.
    async fn prune(&mut self, cx: &Context) {
        if !self.memory.has_written || self.memory.pruned.is_some_and(|pruned| pruned.elapsed() < PRUNE_INTERVAL) {
            return;
        }
        self.memory.has_written = false;
        self.memory.pruned = Some(Instant::now());
        if let Err(error) =
            cx.config.stores.retain(&self.prefix, self.retention, ferry_backup::starts_like_an_archive, false).await
        {
            cx.events.finding(Finding::warning(Code::StoreFailed, error.to_string(), ""));
        }
    }
}
