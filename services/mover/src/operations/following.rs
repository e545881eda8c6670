//! `FollowSnapshots`: checks the request, and runs its rounds.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use ferry_api::mover::operation::Request;
use ferry_api::mover::{BackupRequest, FollowSnapshotsRequest, FollowSnapshotsResponse, Operation};
use ferry_api::status::invalid;
use ferry_server::Caller;
use ferry_store::Retention;
use tokio_stream::wrappers::ReceiverStream;
use tonic::Status;

use super::assemble;
use super::endpoints::Endpoints;
use super::runs::Runs;
use crate::config::Config;
use crate::events::tracker::Tracker;
use crate::failure::Failure;
use crate::location::Location;
use crate::record::journal::Journal;
use crate::required_rights::confine_for;
use crate::snapshots::follow::{DEFAULT_INTERVAL, DEFAULT_RETENTION, Follower, Memory};
use crate::spec::fields::duration;
use crate::spec::parse::parse;
use crate::spec::types::Spec;

const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);

/// The backup that each round makes.
pub(crate) fn backup_of(request: &FollowSnapshotsRequest) -> Request {
    Request::Backup(BackupRequest { snapshot: true, ..request.backup.clone().unwrap_or_default() })
}

pub(crate) async fn answer(
    config: &Arc<Config>,
    runs: &Arc<Runs>,
    caller: &Caller,
    request: FollowSnapshotsRequest,
) -> Result<ReceiverStream<Result<FollowSnapshotsResponse, Status>>, Status> {
    let slot = caller.operation_slot()?;
    let mut backup = backup_of(&request);
    confine_for(caller, &config.backup_root, &mut backup).await?;
    let spec = parse(&backup)?;
    let endpoints = Endpoints::named_in(config, &spec).await?;
    let mut follower = follower(config, &spec, &endpoints, request)?;
    let newest = config.stores.list(&follower.prefix).await.map_err(Failure::from)?.into_iter().find(|it| it.dated);

    let (cluster, prefix) = (follower.spec.source.clone(), follower.prefix.to_string());
    runs.note_snapshot(&cluster, &prefix, newest.map_or(0, |it| it.time.as_second()));
    let (config, all) = (config.clone(), runs.clone());
    Ok(ferry_server::stream(&runs.shutdown, async move |sender| {
        let _slot = slot;
        loop {
            // Each round has findings of its own.
            let events = Tracker::new(Operation::default());
            let cx =
                assemble::context(&config, &spec, &endpoints, None, &mut Journal::default(), events, &all.shutdown);
            // If the caller hangs up, an upload must not go on.
            let _stop = cx.interrupt.clone().drop_guard();
            let round = follower.next(&cx).await;
            if round.failure.is_none() {
                all.note_snapshot(&cluster, &prefix, round.time.unwrap_or_default().seconds);
            }
            let _ = sender.send(Ok(round)).await;
        }
    }))
}

fn follower(
    config: &Config,
    spec: &Spec,
    endpoints: &Endpoints,
    request: FollowSnapshotsRequest,
) -> Result<Follower, Status> {
    let (Spec::Backup(spec), Some(source)) = (spec.clone(), endpoints.source.clone()) else {
        return Err(invalid("backup", "name a source"));
    };
    if spec.dry_run {
        return Err(invalid("backup.validate_only", "try a single snapshot instead"));
    }
    let prefix = match config.backup_root.permit(&spec.location)? {
        Location::Url(url) if !url.is_archive() => url,
        _ => {
            return Err(invalid(
                "backup.location",
                "give the URL of a prefix, since every snapshot needs a name of its own",
            ));
        }
    };
    let interval = duration("interval", request.interval)?.unwrap_or(DEFAULT_INTERVAL);
    if interval < SHORTEST_INTERVAL {
        return Err(invalid("interval", "give at least 1 second"));
    }
    let retention = Retention {
        latest: NonZeroUsize::new(request.keep as usize).unwrap_or(DEFAULT_RETENTION.latest),
        hourly: request.keep_hourly.map_or(DEFAULT_RETENTION.hourly, |it| it as usize),
        daily: request.keep_daily.map_or(DEFAULT_RETENTION.daily, |it| it as usize),
    };
    let latest = request.latest.unwrap_or_default();
    Ok(Follower { spec, source, prefix, interval, retention, latest, memory: Memory::default() })
}
