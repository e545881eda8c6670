//! Labels on operations, and the filters of their list.

use std::collections::BTreeMap;

use ferry_api::mover::{BackupRequest, ListOperationsRequest, MoveRequest, OperationKind, State};
use tempfile::tempdir;

use crate::rig::{Case, assert_state, keep_paused, refused, succeeded};

fn team(name: &str) -> BTreeMap<String, String> {
    BTreeMap::from([("example.com/team".into(), name.into())])
}

#[tokio::test]
async fn operations_are_listed_by_label_kind_state_and_cluster_from_their_records() {
    let case = Case::new().await;
    case.seed(1).await;
    let directory = tempdir().unwrap();
    let first = case.setup().start();
    let backup = first.run_backup(BackupRequest { labels: team("a"), ..case.backup_request(&directory) }).await;
    let held = first.run_move(MoveRequest { labels: team("b"), handover: keep_paused(), ..case.move_request() }).await;
    assert_state(&held, State::Held);
    let source = held.source.clone().unwrap();
    let target = held.target.clone().unwrap();
    for (endpoint, plane) in [(&source, &case.planes.source), (&target, &case.planes.target)] {
        let kubeconfig = read_yaml(plane.kubeconfig());
        assert_eq!(kubeconfig["clusters"][0]["cluster"]["server"], format!("https://{}", endpoint.server));
        assert_eq!(kubeconfig["current-context"], endpoint.context);
    }
    assert_eq!(backup.target, None);

    let second = case.setup().start();
    let list = async |request| second.client().list_operations(request).await.map(|reply| reply.into_inner());
    let all = ListOperationsRequest::default;
    let labelled = |text: &str| ListOperationsRequest { label_selector: text.into(), ..all() };
    let on = |cluster: &str| ListOperationsRequest { cluster: cluster.into(), ..all() };
    for (request, expected) in [
        (all(), vec![&held, &backup]),
        (labelled("example.com/team=a"), vec![&backup]),
        (labelled("example.com/team in (a,b)"), vec![&held, &backup]),
        (labelled("!example.com/team"), vec![]),
        (ListOperationsRequest { kinds: vec![OperationKind::Backup.into()], ..all() }, vec![&backup]),
        (ListOperationsRequest { kinds: vec![OperationKind::Snapshot.into()], ..all() }, vec![]),
        (ListOperationsRequest { states: vec![State::Held.into(), State::Stopped.into()], ..all() }, vec![&held]),
        (ListOperationsRequest { states: vec![State::Held.into()], ..labelled("example.com/team=a") }, vec![]),
        (on("target"), vec![&held]),
        (on(&target.server), vec![&held]),
        (on(&source.context), vec![&held, &backup]),
        (on("elsewhere"), vec![]),
    ] {
        let listed = list(request.clone()).await.unwrap().operations;
        let listed = Vec::from_iter(listed.iter().map(|it| (&it.id, &it.labels)));
        assert_eq!(listed, Vec::from_iter(expected.iter().map(|it| (&it.id, &it.labels))), "{request:?}");
    }

    let page_token = list(ListOperationsRequest { page_size: 1, ..on("source") }).await.unwrap().next_page_token;
    let rest = list(ListOperationsRequest { page_token: page_token.clone(), ..on("source") }).await.unwrap();
    assert_eq!(rest.operations[0].id, backup.id);
    for bad in [
        ListOperationsRequest { page_token, ..on("target") },
        ListOperationsRequest { kinds: vec![0], ..all() },
        ListOperationsRequest { states: vec![99], ..all() },
        labelled("a in b"),
    ] {
        refused(list(bad).await, "INVALID_FIELD");
    }

    let finished = second.run_move(MoveRequest { labels: team("c"), ..case.move_request() }).await;
    succeeded(&finished);
    assert_eq!((finished.id, finished.labels), (held.id, team("b")));
}

fn read_yaml(kubeconfig: &std::path::Path) -> serde_json::Value {
    serde_saphyr::from_str(&std::fs::read_to_string(kubeconfig).unwrap()).unwrap()
}
