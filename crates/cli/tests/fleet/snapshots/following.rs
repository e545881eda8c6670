//! `backup --follow`, and which archives stay.

use std::fs;
use std::path::PathBuf;

use ferry_api::mover::FollowSnapshotsResponse;
use ferry_api::operation::now;
use rustix::process::Signal;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::ChildStdout;

use super::shelf::{Shelf, run};
use crate::rig::prometheus::{SERVE_METRICS, scraped};
use crate::rig::world::label;
use crate::rig::{Case, Finished, Service, eventually, ferry, in_time, registering, signal};

const ARCHIVE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../backup/tests/fixtures/format-1.tar.zst");

/// Puts an archive there with the name that Ferry would have given it at a minute of January 2020, such as `31T2359`.
fn plant(shelf: &Shelf, minute: &str) -> PathBuf {
    let path = shelf.path().join(format!("ferry-202001{minute}00.000Z-00000000.tar.zst"));
    fs::copy(ARCHIVE, &path).unwrap();
    path
}

#[tokio::test]
async fn prune_keeps_the_latest_and_the_newest_of_some_hours_and_days() {
    let shelf = Shelf::new();
    let minutes = ["09T1230", "09T1220", "09T1210", "09T1150", "09T1140", "09T1000", "08T2300", "08T0100", "02T0000"];
    let all = minutes.map(|minute| plant(&shelf, minute));
    let prune = format!("backup prune --url {} --keep 2 --keep-hourly 2 --keep-daily 2", shelf.url());

    run(&format!("{prune} --dry-run")).await.assert(0, "0109T1210");
    assert_eq!(shelf.archives(), all);
    run(&prune).await.assert(0, "Removed 5 archives and kept 4");
    assert_eq!(shelf.archives(), [0, 1, 3, 6].map(|at| all[at].clone()));
}

struct Rounds(Lines<BufReader<ChildStdout>>);

impl Rounds {
    /// Other rounds may come first, since the Clusters of other tests prompt reads too.
    async fn until(&mut self, fits: impl Fn(&FollowSnapshotsResponse) -> bool) -> FollowSnapshotsResponse {
        let reading = async {
            loop {
                let line = self.0.next_line().await.unwrap().expect("the follower has ended");
                let round: FollowSnapshotsResponse = serde_json::from_str(&line).unwrap();
                assert_eq!(round.failure, None);
                if fits(&round) {
                    return round;
                }
            }
        };
        in_time("the round", reading).await
    }

    async fn until_written(&mut self) {
        self.until(|round| round.is_new).await;
    }
}

#[tokio::test]
async fn a_follower_writes_an_archive_for_a_change_and_none_for_a_heartbeat() {
    let (case, shelf) = (Case::new().await, Shelf::new());
    let fleet = case.seed(1).await;
    let source = registering("source", case.planes.source.kubeconfig());
    let (discovery, inventory) =
        tokio::join!(Service::start("discovery", [&source]), Service::start("inventory", [&source]));
    let flags = [
        source,
        SERVE_METRICS.into(),
        format!("--discovery={}", discovery.url),
        format!("--inventory={}", inventory.url),
        format!("--backup-root={}", shelf.url()),
        format!("--state-namespace={}", case.state_namespace),
    ];
    let mover = Service::start("mover", flags).await;
    let old = ["09T1230", "09T1220", "08T2300", "07T0000"].map(|minute| plant(&shelf, minute));

    let line = format!(
        "backup --follow --interval 1s --keep 1 --keep-hourly 2 --keep-daily 3 -o json --from source -n {} --url {} --server {}",
        case.namespace,
        shelf.url(),
        mover.url
    );
    let mut follower = ferry(line.split(' ')).spawn().unwrap();
    let mut rounds = Rounds(BufReader::new(follower.stdout.take().unwrap()).lines());
    rounds.until_written().await;
    assert_eq!(shelf.archives()[1..], [old[0].clone(), old[2].clone()]);
    assert_eq!(shelf.newest().len(), fleet.len());

    let machine = fleet.get("Machine", "wc0000-cp-0").unwrap();
    let heartbeat = json!({"status": {"conditions": [], "lastUpdated": "2020-01-01T00:00:00Z"}});
    case.source.patch_status(machine, &heartbeat).await.unwrap();
    let beaten = now();
    // The heartbeat alone would prompt no round to wait for.
    let unrelated = case.add("ConfigMap", "unrelated", &[]).await;
    let quiet = rounds
        .until(|round| round.time.is_some_and(|it| (it.seconds, it.nanos) >= (beaten.seconds, beaten.nanos)))
        .await;
    assert_eq!((quiet.is_new, shelf.archives().len()), (false, 3));
    let series =
        format!(r#"ferry_last_snapshot_timestamp_seconds{{management_cluster="source",prefix="{}"}}"#, shelf.url());
    let current = quiet.time.unwrap().seconds as f64;
    eventually("the quiet round's time", async || (scraped(&mover, &series).await >= current).then_some(())).await;

    for (kind, name) in [("Machine", "wc0000-cp-0"), ("Secret", "wc0000-kubeconfig")] {
        case.source.patch(fleet.get(kind, name).unwrap(), &label("changed")).await.unwrap();
        rounds.until_written().await;
        assert_eq!(shelf.newest().get(kind, name).unwrap()["metadata"]["labels"]["changed"], "yes");
    }

    // A recovery would take another archive than the follower's last, so that is written again.
    let newest = &shelf.archives()[0];
    let name = newest.to_str().unwrap();
    fs::copy(ARCHIVE, format!("{}-ffffffff.tar.zst", name.rsplit_once('-').unwrap().0)).unwrap();
    case.source.delete(&unrelated).await.unwrap();
    rounds.until_written().await;
    assert_eq!(shelf.newest().len(), fleet.len());

    signal(&follower, Signal::TERM);
    Finished::of(follower).await.assert(0, "");
}
