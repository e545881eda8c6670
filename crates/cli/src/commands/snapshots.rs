//! `ferry backup --follow`.

use std::collections::HashSet;

use ferry_api::mover::{BackupRequest, FollowSnapshotsRequest, FollowSnapshotsResponse};
use ferry_api::types::Finding;
use tonic::{Code, Status};

use super::signals::Signals;
use crate::{
    args::{Format, SnapshotFlags},
    connection::{Connection, outage::Outage},
    outcome::{Error, Exit},
    output::{
        self,
        render::{
            json,
            text::{count, finding, time},
        },
    },
};

/// It runs until it is told to stop. Only a request that can never work ends it by itself.
pub async fn follow(
    connection: &Connection,
    backup: BackupRequest,
    flags: &SnapshotFlags,
    format: Format,
) -> Result<Exit, Error> {
    let request = FollowSnapshotsRequest {
        backup: Some(backup),
        interval: flags.interval.map(Into::into),
        keep: flags.keep.unwrap_or_default(),
        keep_hourly: flags.keep_hourly,
        keep_daily: flags.keep_daily,
        latest: None,
    };
    let mut follower = Follower { request, format, told: HashSet::new(), complaint: String::new(), has_begun: false };
    let mut signals = Signals::listen()?;
    loop {
        let status = tokio::select! {
            status = follower.listen(connection) => status,
            () = signals.next() => return Ok(Exit::Done),
        };
        if !follower.has_begun || matches!(status.code(), Code::InvalidArgument | Code::PermissionDenied) {
            return Err(connection.explain(status));
        }
        follower.complain(format!("warning: trying again: {}", connection.explain(status)));
        Outage::pause().await;
    }
}

struct Follower {
    request: FollowSnapshotsRequest,
    format: Format,
    /// The findings of the last round, which the next would repeat.
    told: HashSet<Finding>,
    complaint: String,
    has_begun: bool,
}

impl Follower {
    /// Returns why the call has ended.
    async fn listen(&mut self, connection: &Connection) -> Status {
        let mut client = ferry_api::mover_client(connection.channel());
        let mut rounds = match client.follow_snapshots(self.request.clone()).await {
            Ok(rounds) => rounds.into_inner(),
            Err(status) => return status,
        };
        self.has_begun = true;
        loop {
            match rounds.message().await {
                Ok(Some(round)) => self.tell(round),
                Ok(None) => return Status::unavailable("the mover has ended the call"),
                Err(status) => return status,
            }
        }
    }

    /// Failed writes are ignored: snapshots must not stop because nobody reads of them.
    fn tell(&mut self, round: FollowSnapshotsResponse) {
        let mut lines = Vec::from_iter(round.findings.iter().filter(|it| !self.told.contains(it)).map(finding));
        if let Some(latest) = round.latest.as_ref().filter(|_| round.is_new) {
            lines.push(format!("{} saved {} to {}", time(round.time), count(latest.objects, "object"), latest.archive));
        }
        let _ = if self.format == Format::Json { output::line(&json::line(&round)) } else { output::lines(&lines) };
        match round.failure {
            Some(failure) => {
                let remedy = if failure.remedy.is_empty() { String::new() } else { format!("; {}", failure.remedy) };
                let cause = failure.message;
                self.complain(format!("error: no snapshot was written, and Ferry keeps trying: {cause}{remedy}"));
            }
            None => self.complaint.clear(),
        }
        self.told = round.findings.into_iter().collect();
        self.request.latest = round.latest.or(self.request.latest.take());
    }

    fn complain(&mut self, complaint: String) {
        if complaint != self.complaint {
            output::note(&complaint);
            self.complaint = complaint;
        }
    }
}
