//! Requests that are repeated, previewed, queued or turned down.

use std::sync::Arc;

use ferry_api::runtime::*;
use ferry_runtime::INSTANCE_LABEL;
use ferry_sandbox::{Fault, RelayedRequest};
use futures::future::join_all;
use serde_json::{Value, json};
use tokio::sync::Barrier;
use tonic::Code;
use uuid::Uuid;

use crate::rig::*;

const ID: &str = "shop";

#[tokio::test]
async fn a_repeated_order_or_request_id_gets_the_first_operation_and_does_no_work() {
    let case = Case::new(Row::Phase3).await;
    let service = case.start().await;
    let orders = join_all([aws(ID), aws(ID), aws(ID)].map(|order| service.provision(order))).await;
    let first = service.succeeds(orders[0].as_ref().unwrap()).await;
    assert!(orders.into_iter().all(|operation| operation.unwrap().id == first.id));
    let request_id = Uuid::new_v4().to_string();
    let update = UpdateRequest { request_id: request_id.clone(), ..change(ID, json!({"autoScalerMax": 9})) };
    let resized = service.updated(update.clone()).await;
    assert_eq!(resized.id, request_id);
    service.updated(change(ID, json!({"autoScalerMax": 8}))).await;

    case.wire.forget();
    assert_eq!(service.begin(update.clone()).await, resized);
    let no_pools = with_parameters(aws(ID), json!({"additionalWorkerNodePools": []}));
    assert_eq!(service.provision(no_pools).await.unwrap(), first);
    let other = with_parameters(aws(ID), json!({"autoScalerMax": 8}));
    assert_refused(service.provision(other).await, Code::AlreadyExists, "INSTANCE_EXISTS");
    assert_invalid(service.provision(ProvisionRequest { service_id: "x".into(), ..aws(ID) }).await, &["serviceId"]);
    assert_invalid(service.provision(ProvisionRequest { request_id, ..aws("other") }).await, &["request_id"]);
    assert_invalid(service.update(UpdateRequest { request_id: "1".into(), ..update }).await, &["request_id"]);
    assert_eq!(case.wire.writes(), [""; 0]);
}

#[tokio::test]
async fn validate_only_shows_the_runtime_refuses_what_the_real_call_would_and_writes_nothing() {
    let case = Case::new(Row::Phase3).await;
    let service = case.start().await;
    tokio::join!(service.provisioned(aws(ID)), service.provisioned(trial("play")));
    case.wire.forget();
    let (mut client, validate_only) = (service.client(), true);
    let maximum =
        |json: &str| json.parse::<Value>().unwrap()["spec"]["shoot"]["provider"]["workers"][0]["maximum"].take();

    let ordered = client.provision(ProvisionRequest { validate_only, ..aws("new") }).await.unwrap().into_inner();
    assert_eq!((ordered.operation, maximum(&ordered.runtime_json)), (None, json!(20)));
    let resize = |to: u32| UpdateRequest { validate_only, ..change(ID, json!({"autoScalerMax": to})) };
    let updated = client.update(resize(9)).await.unwrap().into_inner();
    assert_eq!((updated.operation, maximum(&updated.runtime_json)), (None, json!(9)));
    assert_invalid(client.update(resize(999)).await, &["autoScalerMax"]);
    assert_eq!(service.update(UpdateRequest { validate_only, ..switch("play", false) }).await.unwrap(), None);
    let expire = |id: &str| ExpireRequest { instance_id: id.into(), validate_only, ..Default::default() };
    assert_eq!(client.expire(expire("play")).await.unwrap().into_inner().operation, None);
    assert_invalid(client.expire(expire(ID)).await, &["plan"]);
    assert_refused(client.expire(expire("new")).await, Code::NotFound, "INSTANCE_NOT_FOUND");
    let removal = DeprovisionRequest { instance_id: ID.into(), validate_only, ..Default::default() };
    assert_eq!(client.deprovision(removal).await.unwrap().into_inner().operation, None);
    assert_eq!(case.wire.writes(), [""; 0]);
}

#[tokio::test]
async fn operations_run_in_order_and_a_queued_update_is_validated_again() {
    let case = Case::new(Row::Phase3).await;
    let service = case.start().await;
    case.kim.hold();
    service.provision(aws(ID)).await.unwrap();
    service.begin(change(ID, json!({"autoScalerMax": 5}))).await;
    service.begin(change(ID, json!({"autoScalerMin": 10}))).await;
    service.begin(change(ID, json!({"autoScalerMin": 4}))).await;
    let removal = service.deprovision(ID).await.unwrap();
    assert_eq!(service.deprovision(ID).await.unwrap(), removal);
    assert_refused(service.update(change(ID, json!({}))).await, Code::FailedPrecondition, "DEPROVISIONING");
    assert_eq!(case.main_pool(ID).await["maximum"], 20);
    case.kim.release();
    service.succeeds(&removal).await;

    let operations = service.operations(ID).await;
    assert_failed(&operations[2], "INVALID_FIELD", "autoScalerMin");
    let time = |time: Option<pbjson_types::Timestamp>| time.map(|it| (it.seconds, it.nanos)).unwrap();
    assert!(operations.windows(2).all(|pair| time(pair[0].update_time) <= time(pair[1].start_time)));
    let written = case.wire.log().into_iter().filter(|request| describe(request) == "PUT runtimes");
    let pool = |request: RelayedRequest| request.body["spec"]["shoot"]["provider"]["workers"][0].clone();
    let mut bounds = Vec::from_iter(written.map(pool).map(|pool| json!([pool["minimum"], pool["maximum"]])));
    bounds.dedup();
    assert_eq!(bounds, [json!([3, 5]), json!([4, 5])]);
}

/// <https://github.com/kyma-project/control-plane/issues/682>
#[tokio::test]
async fn a_minimum_above_the_maximum_is_rejected_and_nothing_is_stored_or_sent() {
    let case = Case::new(Row::Mirrored).await;
    let service = case.start().await;
    service.provisioned(aws(ID)).await;
    case.wire.forget();
    let order = with_parameters(aws("new"), json!({"autoScalerMin": 9, "autoScalerMax": 4}));
    assert_invalid(service.provision(order).await, &["autoScalerMin"]);
    assert_invalid(service.update(change(ID, json!({"autoScalerMin": 21}))).await, &["autoScalerMin"]);
    assert_eq!((case.wire.writes(), case.mutations(ID).len(), case.mutations("new").len()), (vec![], 1, 0));
}

/// <https://github.com/SAP/crossplane-provider-btp/issues/682>
#[tokio::test]
async fn an_untouched_form_starts_no_operation_and_writes_nothing_under_any_driver() {
    let check = async |row| {
        let case = Case::new(row).await;
        let service = case.start().await;
        service.provisioned(aws(ID)).await;
        case.wire.forget();
        let form = json!({
            "name": ID, "ingressFiltering": false, "machineType": "mi.large", "autoScalerMin": 3, "autoScalerMax": 20,
            "administrators": [], "additionalWorkerNodePools": [], "oidc": {},
        });
        assert_eq!(service.update(change(ID, form)).await.unwrap(), None, "{row:?}");
        assert_eq!((case.wire.writes(), case.provisioner.count("upgradeShoot")), (vec![], 0), "{row:?}");
    };
    join_all(Row::BESIDE_A_PROVISIONER.map(check)).await;
}

/// <https://github.com/SAP/terraform-provider-btp/issues/1631>
#[tokio::test]
async fn a_feature_that_the_plan_or_the_driver_lacks_fails_the_call_itself() {
    let mut case = Case::new(Row::Kim).await;
    case.config["kim"]["plans"] = json!(["trial"]);
    let service = case.start().await;
    service.provisioned(aws(ID)).await;
    case.wire.forget();
    let (ingress, colocation) = (json!({"ingressFiltering": true}), json!({"colocateControlPlane": true}));
    assert_invalid(service.provision(with_parameters(trial("new"), ingress.clone())).await, &["ingressFiltering"]);
    assert_invalid(service.provision(with_parameters(aws("new"), colocation)).await, &["colocateControlPlane"]);
    assert_invalid(service.update(change(ID, ingress)).await, &["ingressFiltering"]);
    assert_eq!((case.wire.writes(), case.mutations(ID).len(), case.mutations("new").len()), (vec![], 1, 0));
}

#[tokio::test]
async fn a_users_text_reaches_the_provisioner_unchanged_and_only_as_a_variable() {
    let case = Case::new(Row::Legacy).await;
    let service = case.start().await;
    let text = "O'Neil \"the admin\" \\ {x} $id # é\n";
    let oidc = json!({"clientID": text, "issuerURL": "https://login.example.com"});
    service.provisioned(with_parameters(aws(ID), json!({"administrators": [text], "oidc": oidc}))).await;
    service.updated(change(ID, json!({"administrators": [text, "b"]}))).await;
    let legacy = case.provisioner.runtimes().remove(0);
    assert_eq!(legacy.administrators, [text, "b"]);
    assert_eq!(legacy.gardener_config["oidcConfig"]["clientID"], text);
    assert!(case.provisioner.calls().iter().all(|call| !call.query.contains('"') && !call.query.contains("Neil")));
}

#[tokio::test]
async fn credentials_in_the_context_reach_no_log_record_resource_answer_or_provisioner() {
    const MARKER: &str = "marker-5f3a";
    let secret = |context: &str| {
        let mut context = context.parse().unwrap_or(json!({}));
        context["sm_operator_credentials"] = json!({"clientsecret": MARKER});
        context["token"] = MARKER.into();
        context.to_string()
    };
    let case = Case::new(Row::Mirrored).await;
    let service = case.start().await;
    let order = ProvisionRequest { context_json: secret(&trial(ID).context_json), ..trial(ID) };
    let cut_short = order.context_json.trim_end_matches('}').to_owned();
    let refusal = service.provision(ProvisionRequest { context_json: cut_short, ..order.clone() }).await.unwrap_err();
    case.provisioner.hold();
    service.provision(order).await.unwrap();
    for update in [change(ID, json!({"maxSurge": 2})), switch(ID, false), switch(ID, true)] {
        service.begin(UpdateRequest { context_json: secret(&update.context_json), ..update }).await;
    }
    case.provisioner.release();
    assert_succeeded(&service.at_rest(ID).await);

    let written = Value::from_iter(case.wire.log().into_iter().map(|request| request.body)).to_string();
    let answers = format!("{} {:?} {:?}", refusal.message(), service.get(ID).await, service.operations(ID).await);
    for seen in [written, answers, format!("{:?}", case.provisioner.calls()), service.log()] {
        assert!(seen.contains(ID) && !seen.contains(MARKER), "{seen}");
    }
}

#[tokio::test]
async fn an_order_cannot_take_the_runtime_id_or_the_shoot_of_another() {
    let case = Case::new(Row::Phase3).await;
    let service = case.start().await;
    service.provisioned(aws(ID)).await;
    let with_id = |runtime_id: &str| ProvisionRequest { runtime_id: runtime_id.into(), ..aws("new") };
    let taken = service.get(ID).await.unwrap().runtime_id.to_uppercase();
    assert_refused(service.provision(with_id(&taken)).await, Code::AlreadyExists, "RUNTIME_ID_TAKEN");
    let same_shoot = ProvisionRequest { shoot_name: ID.into(), ..aws("new") };
    assert_refused(service.provision(same_shoot).await, Code::AlreadyExists, "SHOOT_NAME_TAKEN");

    let mut foreign = case.runtime(ID).await;
    foreign["spec"]["shoot"]["name"] = "foreign".into();
    foreign["metadata"] = json!({"name": "unlabelled", "namespace": case.namespace});
    case.client.create(&foreign).await.unwrap();
    let preview = ProvisionRequest { validate_only: true, ..with_id("unlabelled") };
    until("it refused", async || service.client().provision(preview.clone()).await.is_err()).await;
    assert_refused(service.provision(with_id("unlabelled")).await, Code::AlreadyExists, "RUNTIME_ID_TAKEN");

    // This one appears between the check and the write.
    foreign["metadata"] = json!({"name": "late", "namespace": case.namespace, "labels": {INSTANCE_LABEL: "theirs"}});
    let mut rival = Some((case.client.clone(), foreign));
    case.wire.intercept(move |request| {
        let rival = rival.take_if(|_| describe(&request) == "POST runtimes");
        async move {
            if let Some((client, runtime)) = rival {
                client.create(&runtime).await.unwrap();
            }
            Fault::None
        }
    });
    assert_failed(&service.ended(&service.provision(with_id("late")).await.unwrap()).await, "RUNTIME_ID_TAKEN", "late");
    service.deprovisioned("new").await;
    assert_eq!((case.wire.count("DELETE runtimes"), case.all("Runtime").await.len()), (0, 3));
}

#[tokio::test]
async fn the_id_and_the_kubeconfig_of_a_runtime_that_is_not_migrated_are_not_to_be_had() {
    let case = Case::new(Row::Kim).await;
    let service = case.start().await;
    let secret = json!({"name": "kubeconfig-old", "namespace": case.namespace, "key": "config"});
    let request = json!({
        "apiVersion": ferry_sandbox::kyma::API_VERSION, "kind": "GardenerCluster",
        "metadata": {"name": "old", "namespace": case.namespace, "labels": {INSTANCE_LABEL: "theirs"}},
        "spec": {"shoot": {"name": "old"}, "kubeconfig": {"secret": secret}},
    });
    case.client.create(&request).await.unwrap();
    let with_id = |runtime_id: &str| ProvisionRequest { runtime_id: runtime_id.into(), ..aws("mine") };
    assert_refused(service.provision(with_id("OLD")).await, Code::AlreadyExists, "RUNTIME_ID_TAKEN");

    service.provisioned(with_id("new")).await;
    service.kubeconfig("mine").await.unwrap();
    let disowning = json!({"metadata": {"labels": {INSTANCE_LABEL: "theirs"}}});
    case.client.patch(&case.find("GardenerCluster", "mine").await.unwrap(), &disowning).await.unwrap();
    assert_refused(service.kubeconfig("mine").await, Code::FailedPrecondition, "KUBECONFIG_NOT_AVAILABLE");
}

/// Holds back the records of two orders until both have passed the checks on arrival, and waits for their ends.
async fn order_together(case: &Case<'_>, service: &Service, orders: [ProvisionRequest; 2]) -> Vec<Operation> {
    let both = Arc::new(Barrier::new(2));
    case.wire.intercept(move |request| {
        let both = both.clone();
        async move {
            if request.method == "POST" && request.path.ends_with("configmaps") {
                both.wait().await;
            }
            Fault::None
        }
    });
    let ended = join_all(orders.map(async |order| service.ended(&service.provision(order).await.unwrap()).await)).await;
    case.wire.mend();
    ended
}

#[tokio::test]
async fn orders_that_arrive_together_with_one_shoot_name_build_at_most_one_cluster() {
    let check = async |row| {
        let case = Case::new(row).await;
        let service = case.start().await;
        let order = |id| ProvisionRequest { shoot_name: ID.into(), ..aws(id) };
        let mut failed = order_together(&case, &service, ["a", "b"].map(order)).await;
        failed.retain(|it| it.failure.is_some());
        failed.iter().for_each(|it| assert_failed(it, "SHOOT_NAME_TAKEN", ID));
        let built = case.wire.count("POST runtimes") + case.provisioner.count("provisionRuntime");
        assert!(built < 2 && built + failed.len() == 2, "{row:?} built {built}");

        service.deprovisioned(&failed[0].instance_id).await;
        assert_refused(service.provision(order("c")).await, Code::AlreadyExists, "SHOOT_NAME_TAKEN");
    };
    tokio::join!(check(Row::Phase3), check(Row::Legacy));
}

#[tokio::test]
async fn of_orders_that_arrive_together_with_one_runtime_id_one_gets_it() {
    let case = Case::new(Row::Phase3).await;
    let service = case.start().await;
    let order = |id| ProvisionRequest { runtime_id: "shared".into(), ..aws(id) };
    let mut ended = order_together(&case, &service, ["a", "b"].map(order)).await;
    ended.sort_by_key(|it| it.failure.is_some());
    assert_succeeded(&ended[0]);
    assert_failed(&ended[1], "RUNTIME_ID_TAKEN", "shared");
    service.deprovisioned(&ended[1].instance_id).await;
    assert_eq!(service.get(&ended[0].instance_id).await.unwrap().state(), RuntimeState::Ready);
}
