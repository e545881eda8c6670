//! A snapshot shows every kind as it was at one moment.

use std::collections::BTreeSet;
use std::time::Duration;

use ferry_api::mover::backup_location::Place;
use ferry_api::mover::{BackupLocation, BackupRequest};
use ferry_backup::Identities;
use futures::{StreamExt, stream};
use serde_json::json;

use super::shelf::{Shelf, objects, open};
use crate::rig::{Case, succeeded};

const SNAPSHOTS: usize = 100;
/// A snapshot lists the first whole, and fetches the second only after all its lists.
const IN_STEP: [(&str, &str); 2] = [("ClusterResourceSet", "cni"), ("ConfigMap", "cni-addon")];

#[tokio::test]
async fn no_snapshot_of_a_hundred_is_torn_by_a_writer_of_two_kinds() {
    let (case, shelf) = (Case::new().await, Shelf::new());
    let fleet = case.seed(0).await;
    let write = async |step: u64| {
        let patch = json!({"metadata": {"labels": {"step": step.to_string()}}});
        for (kind, name) in IN_STEP {
            case.source.patch(fleet.get(kind, name).unwrap(), &patch).await.unwrap();
        }
    };
    write(0).await;
    let writer = async {
        // Unpaced, it would take the processor from the snapshots.
        let mut pace = tokio::time::interval(Duration::from_millis(40));
        for step in 1.. {
            pace.tick().await;
            write(step).await;
        }
    };
    let (mover, location) = (case.setup().start(), Some(BackupLocation { place: Some(Place::Url(shelf.url())) }));
    let request = BackupRequest { snapshot: true, settling: None, location, ..case.backup_request("") };
    let snapshots = stream::repeat(request).take(SNAPSHOTS).for_each_concurrent(4, async |request| {
        succeeded(&mover.run_backup(request).await);
    });
    tokio::select! {
        () = writer => unreachable!("the writer has no end"),
        () = snapshots => {}
    }

    let steps = Vec::from_iter(shelf.archives().iter().map(|archive| {
        let saved = objects(&open(archive, &Identities::default()));
        let labels = IN_STEP.map(|(kind, name)| &saved.get(kind, name).unwrap()["metadata"]["labels"]);
        labels.map(|labels| labels["step"].as_str().unwrap().parse::<u64>().unwrap())
    }));
    let torn = Vec::from_iter(steps.iter().filter(|[first, second]| first != second && *first != second + 1));
    assert!(torn.is_empty(), "{} are torn: {torn:?}", torn.len());
    assert_eq!(steps.len(), SNAPSHOTS);
    assert!(BTreeSet::from_iter(steps).len() >= 10, "the writer hardly ran");
}
