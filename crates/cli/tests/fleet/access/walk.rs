//! Every RPC that reflection finds, called by every sort of caller.

use std::collections::{BTreeMap, BTreeSet};

use ferry_api::{Credentials, Link, discovery, inventory, mover, runtime};
use futures::future::join_all;
use pbjson_types::FileDescriptorProto;
use prost::Message;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tonic_reflection::pb::v1::ServerReflectionRequest;
use tonic_reflection::pb::v1::server_reflection_client::ServerReflectionClient;
use tonic_reflection::pb::v1::server_reflection_request::MessageRequest;
use tonic_reflection::pb::v1::server_reflection_response::MessageResponse;

use super::site::{Site, cli, link, outcome, trial};
use super::web;
use crate::rig::{Case, Finished, Service};

const DENIED: &str = "PermissionDenied NOT_PERMITTED";
const UNKNOWN: &str = "Unauthenticated NO_IDENTITY";
/// These answer every known caller: the first with what they may see, which `tenants` tests.
const OPEN_TO_ALL: [&str; 2] =
    ["/ferry.mover.v1.MoverService/ListOperations", "/ferry.discovery.v1.DiscoveryService/ListRules"];

/// A request, all the rights that it takes, and what it then gets.
struct Rpc {
    message: Vec<u8>,
    rights: Vec<String>,
    answer: &'static str,
}

/// By the name of the request's type. `NS` stands for the case's namespace.
struct Table(BTreeMap<String, Rpc>, String);

impl Table {
    fn add<R: Message + DeserializeOwned>(&mut self, request: &Value, rights: &[&str]) -> &mut Rpc {
        let message = serde_json::from_value::<R>(request.clone()).unwrap().encode_to_vec();
        let rights = rights.iter().map(|right| right.replace("NS", &self.1)).collect();
        let name = std::any::type_name::<R>().replace("ferry_api::generated", ".ferry").replace("::", ".");
        self.0.entry(name).or_insert(Rpc { message, rights, answer: "Ok" })
    }
}

fn table(site: &Site<'_>, backup: &str, provisioning: &str) -> BTreeMap<String, Rpc> {
    let namespace = &site.case.namespace;
    let (mut t, url) = (Table(BTreeMap::new(), namespace.clone()), site.folder(namespace));
    let (selection, location) = (json!({"namespaces": [namespace]}), json!({"url": url}));

    let one = json!({"cluster": "source", "selection": selection, "name": "docker", "type": "infrastructure"});
    t.add::<discovery::StreamGraphRequest>(&one, &["get graphs source NS"]);
    t.add::<discovery::ListRulesRequest>(&json!({}), &[]);
    let [source, target] = ["get providers source -", "get providers target -"];
    t.add::<inventory::ListProvidersRequest>(&one, &[source]);
    t.add::<inventory::GetProviderRequest>(&one, &[source]);
    t.add::<inventory::ValidateProvidersRequest>(&one, &[source]);
    let install = json!({"cluster": "source", "providers": [{"name": "aws", "type": "infrastructure"}]});
    t.add::<inventory::SimulateInstallRequest>(&install, &[source]);
    let two = json!({"source": "source", "cluster": "target", "target": "target"});
    t.add::<inventory::PlanProvidersRequest>(&two, &[source, target]);
    t.add::<inventory::CompareClustersRequest>(&two, &[source, target]);

    let work = json!({
        "source": "source", "target": "target", "selection": selection, "location": location, "validateOnly": true,
        "cluster": "source", "url": url, "keep": 1, "directory": format!("namespaces/{namespace}/out"), "id": backup,
    });
    let (read, write, back_up) = ("get backups - NS", "create backups - NS", "backup clusters source NS");
    t.add::<mover::MoveRequest>(&work, &["move-from clusters source NS", "move-to clusters target NS"]);
    t.add::<mover::BackupRequest>(&work, &[back_up, write]);
    t.add::<mover::RestoreRequest>(&work, &["restore clusters target NS", read]);
    // Snapshots cannot be followed in a dry run, which shows only once the rights have been checked.
    t.add::<mover::FollowSnapshotsRequest>(&json!({"backup": work}), &[back_up, write, "delete backups - NS"]).answer =
        "InvalidArgument INVALID_FIELD";
    let recover = "recover clusters target -";
    let to_recover = ["restore clusters target NS", read, recover, "manage-providers clusters target -"];
    t.add::<mover::RecoverRequest>(&json!({"restore": work}), &to_recover);
    t.add::<mover::FenceRequest>(&json!({"cluster": "target", "validateOnly": true}), &[recover]);
    t.add::<mover::VerifyBackupRequest>(&work, &[read]);
    t.add::<mover::ListBackupsRequest>(&work, &[read]);
    t.add::<mover::DiffBackupRequest>(&work, &[read, back_up]);
    t.add::<mover::ExtractBackupRequest>(&work, &[read, write]);
    t.add::<mover::PruneBackupsRequest>(&work, &["delete backups - NS"]);
    t.add::<mover::ListOperationsRequest>(&work, &["get operations source NS"]);
    t.add::<mover::GetOperationRequest>(&work, &["get operations source NS"]);
    t.add::<mover::StreamOperationObjectsRequest>(&work, &["get operations source NS"]);
    t.add::<mover::WatchOperationRequest>(&work, &["get operations source NS"]);
    t.add::<mover::CancelOperationRequest>(&work, &[back_up, write]).answer = "FailedPrecondition COMMITTED";
    t.add::<mover::ResumeOperationRequest>(&work, &[back_up, write]);
    t.add::<mover::RevertOperationRequest>(&work, &[back_up, write]).answer = "FailedPrecondition NOT_REVERTIBLE";

    let change = json!({
        "source": "source", "target": "target", "cluster": "target", "run": {"validateOnly": true},
        "providers": [{"name": "absent", "type": "addon", "version": "v1.0.0"}],
    });
    let [on_source, on_target] = ["manage-providers clusters source -", "manage-providers clusters target -"];
    t.add::<mover::InstallProvidersRequest>(&change, &[on_target]);
    t.add::<mover::UpgradeProvidersRequest>(&change, &[on_target]);
    t.add::<mover::DeleteProvidersRequest>(&change, &[on_target]);
    t.add::<mover::CloneProvidersRequest>(&change, &[on_source, on_target]);
    // This mover has no list of repositories, so it fetches from none.
    let core = json!({"name": "cluster-api", "type": "CoreProvider", "url": "/nowhere/cluster-api/v1.0.0/core.yaml"});
    let render = json!({"providers": [core], "config": {"repositories": [core]}});
    t.add::<mover::RenderProvidersRequest>(&render, &["render providers - -"]).answer =
        "PermissionDenied LOCATION_NOT_ALLOWED";

    let shop = json!({"instanceId": "shop", "validateOnly": true, "id": provisioning, "provision": trial("shop")});
    let (get, list, migrate) = ("get runtimes shop NS", "list runtimes - NS", "migrate runtimes - NS");
    t.add::<runtime::RenderRequest>(&shop, &["get plans - NS"]);
    t.add::<runtime::ListPlansRequest>(&shop, &["get plans - NS"]);
    t.add::<runtime::ProvisionRequest>(&shop["provision"], &["create runtimes shop NS"]);
    t.add::<runtime::UpdateRequest>(&shop, &["update runtimes shop NS"]);
    t.add::<runtime::DeprovisionRequest>(&shop, &["delete runtimes shop NS"]);
    t.add::<runtime::ExpireRequest>(&shop, &["delete runtimes shop NS"]);
    t.add::<runtime::GetRuntimeRequest>(&shop, &[get]);
    t.add::<runtime::GetOperationRequest>(&shop, &[get]);
    t.add::<runtime::WatchOperationRequest>(&shop, &[get]);
    t.add::<runtime::ListRuntimesRequest>(&shop, &[list]);
    t.add::<runtime::ListOperationsRequest>(&json!({}), &[list]);
    t.add::<runtime::GetKubeconfigRequest>(&shop, &["get kubeconfigs shop NS"]).answer =
        "FailedPrecondition KUBECONFIG_NOT_AVAILABLE";
    let no_provisioner = "FailedPrecondition NO_PROVISIONER";
    t.add::<runtime::CompareRequest>(&shop, &[list]).answer = no_provisioner;
    t.add::<runtime::ImportRequest>(&json!({"targets": {"filter": {}}, "validateOnly": true}), &[migrate]);
    t.add::<runtime::MigrateRequest>(&shop, &[migrate]).answer = no_provisioner;
    t.add::<runtime::HandOverRequest>(&shop, &[migrate]).answer = no_provisioner;
    t.add::<runtime::RevertRequest>(&shop, &[migrate]).answer = no_provisioner;
    t.0
}

async fn reflect(link: &Link, question: MessageRequest) -> MessageResponse {
    let request = ServerReflectionRequest { message_request: Some(question), ..Default::default() };
    let answers =
        ServerReflectionClient::new(link.clone()).server_reflection_info(futures::stream::iter([request])).await;
    answers.unwrap().into_inner().message().await.unwrap().unwrap().message_response.unwrap()
}

/// The path of each RPC, and the type of its request.
async fn rpcs(link: &Link) -> Vec<(String, String)> {
    let MessageResponse::ListServicesResponse(listed) = reflect(link, MessageRequest::ListServices("".into())).await
    else {
        panic!("no services")
    };
    let mut found = Vec::new();
    for service in listed.service {
        let question = MessageRequest::FileContainingSymbol(service.name.clone());
        let MessageResponse::FileDescriptorResponse(files) = reflect(link, question).await else { panic!("no file") };
        let file = FileDescriptorProto::decode(&files.file_descriptor_proto[0][..]).unwrap();
        let methods = file.service.iter().flat_map(|service| &service.method);
        found.extend(methods.map(|it| (format!("/{}/{}", service.name, it.name()), it.input_type().to_owned())));
    }
    found
}

/// Each user has either just the rights of some RPC, or all rights but one.
async fn grant_all(site: &Site<'_>, table: &BTreeMap<String, Rpc>) {
    let all: BTreeSet<&String> = table.values().flat_map(|rpc| &rpc.rights).collect();
    join_all(all.iter().map(async |right| {
        let exact = table.values().filter(|rpc| rpc.rights.contains(right)).map(|rpc| with_just(site, &rpc.rights));
        let others = all.iter().filter(|other| *other != right).map(|other| with_all_but(site, other));
        let users = Vec::from_iter(exact.chain(others));
        site.grant(right, &Vec::from_iter(users.iter().map(String::as_str))).await;
    }))
    .await;
}

fn with_just(site: &Site<'_>, rights: &[String]) -> String {
    format!("{} may just {}", site.case.namespace, rights.join(", "))
}

fn with_all_but(site: &Site<'_>, right: &str) -> String {
    format!("{} may all but {right}", site.case.namespace)
}

/// Makes an operation on each service, and returns their ids.
async fn start_operations(site: &Site<'_>, mover: &Service, manager: &Service) -> [String; 2] {
    let (admin, namespace) = (site.admin(), &site.case.namespace);
    let backup = format!("backup --from source -n {namespace} --settle 100ms --url {}", site.folder(namespace));
    Finished::run(cli(&mover.url, &admin, &backup)).await.assert(0, "Backed up");
    let listed =
        ferry_api::mover_client(link(mover, &admin)).list_operations(mover::ListOperationsRequest::default()).await;
    let provisioning = ferry_api::runtime_client(link(manager, &admin)).provision(trial("shop")).await;
    let provisioning = provisioning.unwrap().into_inner().operation.unwrap();
    assert_eq!(provisioning.started_by, "admin");
    [listed.unwrap().into_inner().operations.remove(0).id, provisioning.id]
}

#[tokio::test]
async fn every_rpc_takes_exactly_its_rights_and_health_alone_is_open() {
    let case = Case::new().await;
    let (site, other) = (Site::new(&case), case.another().await);
    let (([discovery, inventory], flags), manager, _) =
        tokio::join!(site.start_peers(), site.start_manager(&[]), case.seed(1));
    let mover = site.start("mover", &flags).await;
    let [backup, provisioning] = start_operations(&site, &mover, &manager).await;
    let mut table = table(&site, &backup, &provisioning);
    grant_all(&site, &table).await;

    let (stranger, neighbour, elsewhere) =
        tokio::join!(site.account("stranger"), site.account("neighbour"), site.account("elsewhere"));
    site.grant(&format!("* * - {}", other.namespace), &[&neighbour.name]).await;
    site.grant("* * another-name -", &[&elsewhere.name]).await;
    let refused: [(Credentials, &str); 5] = [
        (site.authority.anonymous(), UNKNOWN),
        (site.bearing(&site.token("mover", "another-audience").await), "Unauthenticated TOKEN_REJECTED"),
        (stranger.credentials.clone(), DENIED),
        (neighbour.credentials, DENIED),
        (elsewhere.credentials, DENIED),
    ];

    let mut walked = 0;
    for service in [&discovery, &inventory, &mover, &manager] {
        let refused = refused.each_ref().map(|(credentials, answer)| (link(service, credentials), *answer));
        let (nobody, as_user) = (&refused[0].0, |user: String| link(service, &site.authority.issue(&user, "users")));
        for (path, request_type) in rpcs(&link(service, &stranger.credentials)).await {
            if path.starts_with("/grpc.health.v1.") {
                assert_eq!(outcome(nobody.clone(), &path, &[]).await, "Ok", "{path}");
                continue;
            }
            let Rpc { message, rights, answer } = table.remove(&request_type).expect(&path);
            let lacking = rights.iter().map(|right| (as_user(with_all_but(&site, right)), DENIED));
            for (at, (link, refusal)) in refused.iter().cloned().chain(lacking).enumerate() {
                let expected = if OPEN_TO_ALL.contains(&path.as_str()) && refusal == DENIED { "Ok" } else { refusal };
                assert_eq!(outcome(link, &path, &message).await, expected, "{path}, caller {at}");
            }
            assert_eq!(outcome(as_user(with_just(&site, &rights)), &path, &message).await, answer, "{path}");
            assert_eq!(web::code_over_tls(&site, service, &path, &message).await, "16", "{path}");
            walked += 1;
        }
        for path in ["v1", "v1alpha"].map(|it| format!("/grpc.reflection.{it}.ServerReflection/ServerReflectionInfo")) {
            assert_eq!(outcome(nobody.clone(), &path, &[]).await, UNKNOWN);
        }
        assert_eq!(outcome(nobody.clone(), "/no.Such/Service", &[]).await, UNKNOWN);
    }
    assert!(table.is_empty(), "after {walked} RPCs, reflection has not shown {:?}", table.keys());
    assert_eq!(outcome(link(&mover, &site.admin()), "/ferry.mover.v1.MoverService/Unmapped", &[]).await, DENIED);

    let changing = [
        "Backup CancelOperation CloneProviders DeleteProviders ExtractBackup Fence FollowSnapshots InstallProviders \
         Move PruneBackups Recover Restore ResumeOperation RevertOperation UpgradeProviders",
        "Deprovision Expire GetKubeconfig HandOver Import Migrate Provision Revert Update",
    ];
    for (service, expected) in [mover, manager].into_iter().zip(changing) {
        let log = service.stop().await;
        let lines = log.iter().filter(|line| line["message"] == "audit" && line["caller"] == stranger.name);
        let mut audited = Vec::from_iter(lines.map(|line| line["rpc"].as_str().unwrap()));
        audited.sort_unstable();
        assert_eq!(audited.join(" "), expected);
    }
}
