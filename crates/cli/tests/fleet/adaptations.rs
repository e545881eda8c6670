//! Moves whose copies differ from the originals: another namespace, edits, and status.

use ferry_api::mover::{Adaptation, Edit, MoveRequest, State};
use ferry_sandbox::Snapshot;
use serde_json::{Value, json};

use crate::rig::script::{Script, on};
use crate::rig::wire::{Wire, deletes_a_machine};
use crate::rig::world::Side::{Source, Target};
use crate::rig::world::{WORKERS, label};
use crate::rig::{Case, Finished, assert_state, blockers, ferry, own_reasons, succeeded, watched};

fn edit(kind: &str, patch: Value) -> Edit {
    Edit { kind: kind.into(), merge_patch_json: patch.to_string(), ..Edit::default() }
}

fn adapted(case: &Case, adaptation: Adaptation) -> MoveRequest {
    MoveRequest { adaptation: Some(adaptation), ..case.move_request() }
}

fn of_kind<'a>(snapshot: &'a Snapshot, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    snapshot.iter().filter(move |object| object["kind"] == kind)
}

#[tokio::test]
async fn a_renamed_and_edited_move_that_is_killed_while_deleting_is_finished_with_its_edits() {
    let case = Case::new().await.renamed();
    let seeded = case.seed(1).await;
    let credentials = |namespace: &str| json!({"name": "wc0000-ca", "namespace": namespace});
    let patch = json!({"spec": {"credentialsRef": credentials(&case.namespace), "zone": "old"}});
    case.source.patch(seeded.get("DevCluster", "wc0000-infra").unwrap(), &patch).await.unwrap();
    let adjusted = |mut object: Value| {
        if object["kind"] == "DevCluster" {
            object["spec"]["credentialsRef"] = credentials(&case.target_namespace);
            object["spec"]["zone"] = "new".into();
        } else if object["kind"] == "Machine" {
            object["metadata"]["labels"]["moved"] = "yes".into();
        }
        object
    };
    let expected: Snapshot = case.on_source().await.iter().cloned().map(adjusted).collect();
    let request =
        |edits| adapted(&case, Adaptation { namespace: case.target_namespace.clone(), edits, ..Default::default() });
    let edits = vec![edit("DevCluster", json!({"spec": {"zone": "new"}})), edit("machines", label("moved"))];

    let wire = Wire::cut_before(&case, deletes_a_machine).await;
    let first = wire.setup(&case).start();
    let id = first.start_move(request(edits.clone())).await;
    wire.until_cut().await;
    drop(first);

    let mover = case.setup().start();
    let without_edits = mover.run_move(request(Vec::new())).await;
    assert!(blockers(&without_edits).iter().all(|it| it == "NAMESPACE_LOCKED") && without_edits.failure.is_some());
    let finished = mover.run_move(request(edits)).await;
    assert_eq!((succeeded(&finished).clusters, &finished.id), (1, &id));
    case.assert_moved(&expected).await;
    assert!(Snapshot::take(&case.target, &case.namespace).await.unwrap().is_empty());
}

#[tokio::test]
async fn a_late_change_is_carried_under_the_edit() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.once(on(Source, "DELETE machinedeployments/wc0000-md-0"), async |world| {
        world.edit(Source, "MachineDeployment", WORKERS, json!({"spec": {"replicas": 9, "late": true}})).await;
    });
    let edits = vec![edit("MachineDeployment", json!({"spec": {"replicas": 2}}))];
    succeeded(&script.run(adapted(&case, Adaptation { edits, ..Default::default() })).await);
    let spec = &script.world.get(Target, "MachineDeployment", WORKERS).await.unwrap()["spec"];
    assert_eq!((&spec["replicas"], &spec["late"]), (&json!(2), &json!(true)));
}

#[tokio::test]
async fn two_namespaces_swap_their_names_but_cannot_merge_their_namesakes() {
    let east = Case::new().await;
    let west = east.another().await;
    let (in_east, in_west) = tokio::join!(east.seed(1), west.seed(0));
    let moving = |to_namespace: String| {
        let mut command = ferry(east.move_arguments());
        command.args(["-n", &west.namespace, "--to-namespace", &to_namespace]);
        Finished::run(command)
    };
    let (a, b) = (&east.namespace, &west.namespace);
    moving("merged".into()).await.assert(3, "would both become ClusterClass merged/in-memory");
    moving(format!("{a}={b},typo=other")).await.assert(3, "nothing is selected in the namespace typo");
    east.assert_not_moved(&in_east).await;

    moving(format!("{a}={b},{b}={a}")).await.assert(0, "(1 Cluster)");
    east.assert_moved(&in_west).await;
    west.assert_moved(&in_east).await;
}

#[tokio::test]
async fn a_namesake_that_joins_during_the_copy_undoes_a_merge() {
    let case = Case::new().await.renamed();
    let (script, other) = (Script::start(&case).await, case.another().await);
    let labels = json!({ferry_sandbox::MOVE_LABEL: ""});
    let secret = |name| {
        let metadata = json!({"name": name, "namespace": other.namespace, "labels": labels});
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata})
    };
    case.source.create(&secret("early")).await.unwrap();
    let (source, late) = (case.source.clone(), secret("wc0000-ca"));
    script.once(on(Target, "").containing(r#""kind":"ClusterResourceSetBinding""#), move |_| {
        let (source, late) = (source.clone(), late.clone());
        async move { drop(source.create(&late).await.unwrap()) }
    });
    let mut request = case.move_request();
    request.selection.as_mut().unwrap().namespaces.push(other.namespace.clone());
    let operation = script.run(request).await;
    assert_eq!((operation.state(), blockers(&operation)), (State::Failed, vec!["NAME_COLLISION wc0000-ca".into()]));
    case.assert_not_moved(&script.world.expected()).await;
}

#[tokio::test]
async fn an_edit_of_an_identity_and_an_unknown_kind_are_refused_before_any_write() {
    let case = Case::new().await;
    case.seed(1).await;
    let (mover, relays) = watched(&case).await;
    let edits = vec![edit("Cluster", json!({"metadata": {"name": "other"}}))];
    let adaptation = Adaptation { edits, copy_status: vec!["DevMachin".into()], ..Default::default() };
    let operation = mover.run_move(adapted(&case, adaptation)).await;
    assert_state(&operation, State::Failed);
    assert_eq!(blockers(&operation), ["EDIT_CHANGES_IDENTITY wc0000", "STATUS_KIND_NOT_FOUND"]);
    assert_eq!(relays.each_ref().map(|relay| relay.writes()), [0, 0]);
}

#[tokio::test]
async fn status_is_copied_for_the_named_kind_alone_with_its_last_change() {
    let case = Case::new().await;
    let script = Script::start(&case).await;
    script.once(on(Source, "DELETE devclusters/wc0000-infra"), async |world| {
        let late = json!({"network": "net-1", "observedGeneration": 7, "conditions": [{"type": "Paused"}]});
        world.set_status(Source, &world.named("DevCluster", "wc0000-infra"), &late).await;
    });
    let copy_status = vec!["DevMachine".into(), "devclusters".into()];
    let operation = script.run(adapted(&case, Adaptation { copy_status, ..Default::default() })).await;
    succeeded(&operation);
    assert_eq!(own_reasons(&operation), [""; 0]);
    let (before, after) = (script.world.expected(), case.on_target().await);
    case.assert_moved(&before).await;

    let statuses = |snapshot, kind| Vec::from_iter(of_kind(snapshot, kind).map(|it| it["status"].clone()));
    assert_eq!(statuses(&after, "DevMachine"), statuses(&before, "DevMachine"));
    assert!(statuses(&after, "DevMachine")[0].is_object() && statuses(&after, "Machine").iter().all(Value::is_null));
    assert_eq!(statuses(&after, "DevCluster"), [json!({"initialization": {"provisioned": true}, "network": "net-1"})]);
}

#[tokio::test]
async fn a_status_that_a_crash_kept_from_its_copy_is_written_by_the_next_run() {
    let case = Case::new().await;
    let before = case.seed(1).await;
    let request = adapted(&case, Adaptation { copy_status: vec!["Machine".into()], ..Default::default() });
    let wire = Wire::cut_before(&case, |write| write.path.ends_with("/status")).await;
    let first = wire.setup(&case).start();
    first.start_move(request.clone()).await;
    wire.until_cut().await;
    drop(first);

    succeeded(&case.setup().start().run_move(request).await);
    case.assert_moved(&before).await;
    let after = case.on_target().await;
    assert_eq!(of_kind(&after, "Machine").filter(|it| it["status"]["nodeRef"].is_object()).count(), 2);
}
