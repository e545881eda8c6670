//! Two tenants of services whose own rights are those of an administrator.

use ferry_api::Credentials;
use ferry_api::mover::{Handover, ListOperationsRequest, MoveRequest, Operation, State};
use serde_json::json;

use super::site::{Account, Site, cli, link, verdict};
use crate::rig::{Case, Finished, Service, eventually};

async fn tenant(site: &Site<'_>, name: &str, case: &Case) -> Account {
    let account = site.account(name).await;
    site.grant(&format!("* * - {}", case.namespace), &[&account.name]).await;
    account
}

async fn run(service: &Service, credentials: &Credentials, line: &str) -> Finished {
    Finished::run(cli(&service.url, credentials, line)).await
}

async fn visible(mover: &Service, credentials: &Credentials) -> Vec<Operation> {
    let mut client = ferry_api::mover_client(link(mover, credentials));
    client.list_operations(ListOperationsRequest::default()).await.unwrap().into_inner().operations
}

#[tokio::test]
async fn no_reference_and_no_option_takes_a_tenant_into_another_namespace() {
    let ours = Case::new().await;
    let (theirs, site) = (ours.another().await, Site::new(&ours));
    let (a, b) = (&ours.namespace, &theirs.namespace);
    let (seeded, neighbours, ([discovery, _inventory], flags)) =
        tokio::join!(ours.seed(1), theirs.seed(1), site.start_peers());
    let (mover, ada, admin) = (site.start("mover", &flags).await, tenant(&site, "ada", &ours).await, site.admin());

    // Ours names a Secret of theirs, and theirs uses our class.
    let vault = theirs.add("Secret", "vault", &[]).await;
    let reference =
        json!({"spec": {"configRef": {"apiVersion": "v1", "kind": "Secret", "namespace": b, "name": "vault"}}});
    ours.source.patch(seeded.get("Cluster", "wc0000").unwrap(), &reference).await.unwrap();
    let class = json!({"spec": {"topology": {"classRef": {"namespace": a}}}});
    ours.source.patch(neighbours.get("Cluster", "wc0000").unwrap(), &class).await.unwrap();

    let graph = async |credentials| {
        let printed = run(&discovery, credentials, &format!("graph --from source -n {a} -o json")).await;
        let graph: serde_json::Value = printed.stdout.parse().unwrap();
        let outside = graph["nodes"].as_array().unwrap().iter().filter(|node| node["object"]["namespace"] == **b);
        Vec::from_iter(outside.map(|node| node["object"]["name"].as_str().unwrap().to_owned())).join(" ")
    };
    assert_eq!([graph(&admin).await, graph(&ada.credentials).await], ["vault wc0000", ""]);

    let (from, settle) = (format!("--from source -n {a}"), "--settle 100ms");
    for (line, code, text) in [
        (
            format!("move {from} --to target --to-namespace {b}"),
            1,
            format!("move-to on clusters.ferry.dev named target in {b}"),
        ),
        (format!("move {from} --to target --to-namespace {a}={b}"), 1, format!("named target in {b}")),
        (format!("move {from} -n {b} --to target"), 1, format!("move-from on clusters.ferry.dev named source in {b}")),
        ("move --from source -A --to target".into(), 1, "named source cluster-wide".into()),
        (format!("move {from} --to target --include Secret/{b}/vault"), 3, "no object matches".into()),
        (format!("move {from} --to target --include Cluster/{b}/wc0000"), 3, "no object matches".into()),
        (format!("move {from} --to target --include Service/web"), 3, "in a confined selection".into()),
        (
            format!("backup {from} --url {} --include-kind services", site.folder(a)),
            3,
            "in a confined selection".into(),
        ),
    ] {
        run(&mover, &ada.credentials, &line).await.assert(code, &text);
    }

    // Even an administrator's backup takes nothing foreign to where the tenant can read it.
    let directory = site.backups.path().join("namespaces").join(a);
    std::fs::create_dir_all(&directory).unwrap();
    run(&mover, &admin, &format!("backup {from} {settle} --directory namespaces/{a}")).await.assert(0, "Backed up");
    assert!(
        std::fs::read_dir(directory).unwrap().all(|file| !file
            .unwrap()
            .file_name()
            .to_str()
            .unwrap()
            .contains("vault"))
    );
    let diff = run(&mover, &ada.credentials, &format!("backup diff namespaces/{a} --from source")).await;
    assert!(diff.code == Some(0) && !diff.stdout.contains("vault"), "{diff:#?}");

    let moved = run(&mover, &ada.credentials, &format!("move {from} --to target {settle}")).await;
    moved.assert(0, "lies outside the namespaces");
    assert!(ours.on_target().await.get("Cluster", "wc0000").is_some());
    assert_eq!(ours.target.get(&vault).await.unwrap(), None);
    assert!(ours.on_source().await.iter().any(|it| it["kind"] == "ClusterClass"), "their Cluster keeps its class");

    let operation = visible(&mover, &ada.credentials).await.remove(0);
    assert_eq!(operation.started_by, ada.name);
    let log = mover.stop().await;
    let lines =
        Vec::from_iter(log.iter().filter(|line| line["message"] == "audit" && line["operation"] == operation.id));
    let rights = format!(
        "move-from on clusters.ferry.dev named source in {a}; move-to on clusters.ferry.dev named target in {a}"
    );
    let fields =
        Vec::from_iter(lines.iter().map(|line| json!([line["rpc"], line["caller"], line["code"], line["rights"]])));
    assert_eq!(fields, [json!(["Move", ada.name, "Ok", rights])]);
}

#[tokio::test]
async fn a_tenant_gets_at_no_backup_and_no_operation_of_another() {
    let ours = Case::new().await;
    let (theirs, site) = (ours.another().await, Site::new(&ours));
    let (a, b) = (&ours.namespace, &theirs.namespace);
    let (_, _, (_peers, flags)) = tokio::join!(ours.seed(0), theirs.seed(0), site.start_peers());
    let (mover, admin) = (site.start("mover", &flags).await, site.admin());
    let (ada, bob) = (tenant(&site, "ada", &ours).await.credentials, tenant(&site, "bob", &theirs).await.credentials);
    let (adas, bobs) = (site.folder(a), site.folder(b));
    site.folder(&format!("{a}/given"));
    for (name, kind, namespace) in [("wide", "ClusterRoleBinding", ""), ("foreign", "RoleBinding", a)] {
        let metadata = json!({"name": "own", "namespace": namespace});
        let object = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": kind, "metadata": metadata});
        let file = site.folder(&format!("{a}/{name}")).replace("file://", "") + "/object.yaml";
        std::fs::write(file, object.to_string()).unwrap();
    }

    let id = uuid::Uuid::new_v4().to_string();
    let backup = |namespace, url: &str| format!("backup --from source -n {namespace} --settle 100ms --url {url}");
    run(&mover, &bob, &format!("{} --request-id {id}", backup(b, &bobs))).await.assert(0, "Backed up");
    for selection in ["-A".into(), format!("-n {b}"), format!("-n {a} -n {b}")] {
        let refused = run(&mover, &admin, &format!("backup --from source {selection} --url {adas}")).await;
        assert!(refused.code != Some(0) && refused.stderr.contains("can read this location"), "{refused:#?}");
    }
    let gift = site.folder(&format!("{b}/gift"));
    run(&mover, &admin, &backup(b, &gift)).await.assert(0, "Backed up");
    std::fs::rename(gift.replace("file://", ""), adas.replace("file://", "") + "/given").unwrap();
    let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web", "namespace": a}});
    let file = site.folder(&format!("{a}/unlabelled")).replace("file://", "") + "/object.yaml";
    std::fs::write(file, service.to_string()).unwrap();
    let lacks = |right: &str| format!("lacks the right {right}");
    for (line, text) in [
        (
            format!("restore --to target --url {bobs} --to-namespace {a}"),
            lacks(&format!("get on backups.ferry.dev in {b}")),
        ),
        (
            format!("restore --to target --url {adas}/given"),
            lacks(&format!("restore on clusters.ferry.dev named target in {b}")),
        ),
        (format!("backup verify --directory namespaces/{a}/../{b}"), lacks("get on backups.ferry.dev cluster-wide")),
        (format!("backup extract --url {bobs} --directory namespaces/{a}/loot"), lacks("get on backups")),
        (
            format!("backup diff {adas}/given --from source"),
            lacks(&format!("backup on clusters.ferry.dev named source in {b}")),
        ),
        (format!("restore --to target --directory namespaces/{a}/wide"), "named target cluster-wide".into()),
        (format!("restore --to target --directory namespaces/{a}/unlabelled"), "the backup holds services".into()),
        ("backup verify --directory daily/old".into(), lacks("get on backups.ferry.dev named daily cluster-wide")),
        (backup(a, &bobs), lacks("create on backups")),
        (backup(b, &adas), lacks("backup on clusters")),
        (format!("{} --request-id {id}", backup(a, &adas)), "lacks a right for what the operation".into()),
    ] {
        run(&mover, &ada, &line).await.assert(1, &text);
    }
    assert_eq!(visible(&mover, &ada).await, []);
    assert_eq!(Vec::from_iter(visible(&mover, &bob).await.iter().map(|it| it.started_by == "admin")), [true, false]);
    run(&mover, &ada, &format!("restore --to target --url {adas}/given --to-namespace {a}"))
        .await
        .assert(0, "Restored");
    assert_eq!(visible(&mover, &ada).await[0].target_namespaces, [a.as_str()]);
    run(&mover, &ada, &format!("restore --to target --directory namespaces/{a}/foreign"))
        .await
        .assert(3, "RoleBinding");

    // An administrator's move may have reached beyond the namespace, so its tenant cannot take it up.
    let held =
        MoveRequest { handover: Some(Handover { keep_paused: true, ..Default::default() }), ..theirs.move_request() };
    let [mut admins, mut bobs] = [&admin, &bob].map(|it| ferry_api::mover_client(link(&mover, it)));
    let id = admins.r#move(held).await.unwrap().into_inner().operation.unwrap().id;
    let is_held = async || visible(&mover, &admin).await.iter().any(|it| it.id == id && it.state() == State::Held);
    eventually("the move held", async || is_held().await.then_some(())).await;
    for (request_id, expected) in [("", "Aborted OPERATION_RUNNING"), (&id, "PermissionDenied NOT_PERMITTED")] {
        let repeat = MoveRequest { request_id: request_id.into(), ..theirs.move_request() };
        assert_eq!(verdict(&bobs.r#move(repeat).await.unwrap_err()), expected);
    }
    run(&mover, &bob, &format!("operations resume {id}")).await.assert(1, "lacks a right");
    assert!(is_held().await);

    // A record where a tenant can write is not believed, although the Lease points to it.
    let named = |version, kind, namespace: &str, name: &str| {
        let metadata = json!({"namespace": namespace, "name": name});
        json!({"apiVersion": version, "kind": kind, "metadata": metadata})
    };
    let original = named("v1", "ConfigMap", &ours.state_namespace, &format!("ferry-operation-{id}"));
    let mut record = ours.source.get(&original).await.unwrap().unwrap();
    record["metadata"] =
        json!({"namespace": b, "name": record["metadata"]["name"], "labels": record["metadata"]["labels"]});
    ours.source.create(&record).await.unwrap();
    ours.source.delete(&original).await.unwrap();
    let pointer = json!({"metadata": {"annotations": {"ferry.dev/record-namespace": b}}});
    ours.source.patch(&named("coordination.k8s.io/v1", "Lease", b, "ferry"), &pointer).await.unwrap();
    assert_ne!(admins.r#move(theirs.move_request()).await.unwrap().into_inner().operation.unwrap().id, id);
}
