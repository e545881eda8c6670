//! Moves between API servers whose caches lag behind for ever.

use ferry_api::mover::State;
use ferry_sandbox::{Fault, Relay};
use serde_json::{Value, json};

use crate::rig::script::{Script, on};
use crate::rig::world::Side::{Source, Target};
use crate::rig::{Case, assert_state, succeeded, without};

/// The Cluster to move is paused already, so that even the oldest answer shows it as a move wants it.
async fn behind_stale_caches(case: &Case) -> Script {
    let script = Script::with_clusters(case, 2).await;
    script.world.edit(Source, "Cluster", "wc0000", json!({"spec": {"paused": true}})).await;
    script.fail(usize::MAX, on(Source, ""), Fault::Stale);
    script.fail(usize::MAX, on(Target, ""), Fault::Stale);
    script
}

#[tokio::test]
async fn a_stale_relay_repeats_its_first_answer_only_to_reads_that_allow_it() {
    let case = Case::new().await;
    let relay = Relay::start(&case.planes.source, async |_| Fault::Stale).await.unwrap();
    let kubeconfig: Value = std::fs::read_to_string(relay.kubeconfig()).unwrap().parse().unwrap();
    let token = kubeconfig["users"][0]["user"]["token"].as_str().unwrap();
    let http = reqwest::Client::builder().no_proxy().build().unwrap();
    let count_secrets = async |query: &str| {
        let url = format!("{}/api/v1/namespaces/{}/secrets?{query}", relay.url(), case.namespace);
        let answer = http.get(url).bearer_auth(token).send().await.unwrap();
        let list: Value = answer.text().await.unwrap().parse().unwrap();
        list["items"].as_array().unwrap().len()
    };
    assert_eq!(count_secrets("").await, 0);

    let secret = case.add("Secret", "new", &[]).await;
    let version = secret["metadata"]["resourceVersion"].as_str().unwrap();
    assert_eq!(count_secrets("").await, 1);
    assert_eq!(count_secrets("resourceVersion=0").await, 0);
    assert_eq!(count_secrets("resourceVersion=1&resourceVersionMatch=NotOlderThan").await, 0);
    assert_eq!(count_secrets(&format!("resourceVersion={version}&resourceVersionMatch=NotOlderThan")).await, 1);
}

#[tokio::test]
async fn a_dependent_that_no_cache_shows_is_not_lost() {
    let case = Case::new().await;
    let script = behind_stale_caches(&case).await;
    script.once(on(Target, "POST clusters/wc0000"), async |world| {
        let fields = json!({"metadata": {"labels": {"cluster.x-k8s.io/cluster-name": "wc0000"}}, "spec": {"a": 1}});
        world.create_under(("DevMachine", "wc0000-cp-0"), "IPAddress", "wc0000-late", fields).await;
    });

    succeeded(&script.run(case.choosing("wc0000")).await);
    let fleet = script.world.expected();
    case.assert_holds(&without(&fleet, &["wc0000"]), &without(&fleet, &["wc0001"])).await;
}

#[tokio::test]
async fn a_block_that_no_cache_shows_still_holds_the_move_back() {
    let case = Case::new().await;
    let script = behind_stale_caches(&case).await;
    script.once(on(Target, "POST clusters/wc0000"), async |world| {
        let block = json!({"metadata": {"annotations": {"clusterctl.cluster.x-k8s.io/block-move": ""}}});
        world.edit(Source, "DevMachine", "wc0000-cp-0", block).await;
    });
    let mut request = case.choosing("wc0000");
    request.settling.as_mut().unwrap().timeout = Some(pbjson_types::Duration { seconds: 3, nanos: 0 });

    let operation = script.run(request).await;
    assert_state(&operation, State::Failed);
    let message = operation.failure.unwrap().message;
    assert!(message.contains("block-move"), "{message}");
    case.assert_not_moved(&script.world.expected()).await;
}
