//! Backups that pause nothing, and what a plain backup does when things have gone wrong.

mod consistency;
mod drills;
mod following;
mod missing;
mod protection;
mod reading;
mod shelf;
mod stuck;

use ferry_sandbox::{Contract, ControlPlane, Programs};

/// These see every namespace, or add CRDs, so they cannot use the shared clusters. One test starts one server for all.
#[tokio::test]
async fn drills_beside_a_live_fleet_harm_neither_it_nor_its_backups() {
    let plane = ControlPlane::start(&Programs::locate().await.unwrap(), Contract::V1Beta2).await.unwrap();
    drills::an_empty_namespace_warns_and_names_those_with_clusters(&plane).await;
    drills::a_held_drill_says_what_it_pauses_and_stops_no_backup(&plane).await;
    protection::copies_from_a_snapshot_never_act_on_real_resources(&plane).await;
}
