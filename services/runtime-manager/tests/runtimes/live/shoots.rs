//! The Shoots that the Provisioner and KIM 1.22.1 make of one order, and what a hand-over changes in a Shoot.

use std::collections::{BTreeMap, BTreeSet};

use ferry_api::runtime::{Driver, ProvisionRequest};
use futures::future::join_all;
use serde_json::{Value, json};

use super::kim;
use super::landscape::Landscape;
use super::provisioner::Provisioner;
use crate::rig::*;

/// Its two tables of differences are what is expected.
const PAGE: &str = include_str!("../../../../../docs/live-kyma.md");

/// Each plan that the Provisioner can build, with a region.
const PLANS: [(&str, &str); 7] = [
    ("aws", "eu-central-1"),
    ("azure", "eastus"),
    ("azure_lite", "eastus"),
    ("gcp", "us-central1"),
    ("sap-converged-cloud", "eu-de-1"),
    ("free", "eu-west-1"),
    ("trial", "us"),
];

/// The plans whose Shoots differ at each path.
type Differences = BTreeMap<String, BTreeSet<&'static str>>;

#[tokio::test]
#[ignore = "needs the folder of docs/live-kyma.md"]
async fn the_shoots_of_the_provisioner_and_of_kim_differ_only_as_documented() {
    let plane = start_plane().await;
    let mut landscape = Landscape::on(&plane, kim::MIGRATING).await;
    let _provisioner = Provisioner::start(&landscape.gardener).await;

    // Zones depend on the instance id, so the two build under the same one, in turn.
    let service = landscape.serve(Row::Mirrored).await;
    let (provisioners, kept) = tokio::join!(build(&landscape, &service, "twin"), build(&landscape, &service, "kept"));
    let remove = async |(plan, _)| service.deprovisioned(&id("twin", plan)).await;
    assert!(join_all(PLANS.map(remove)).await.iter().all(|it| it.driver() == Driver::Provisioner));

    let service = landscape.restart(service, Row::Kim).await;
    let hand_over = async |(plan, _)| {
        landscape.hand_over(&service, &id("kept", plan)).await;
        landscape.shoot(&id("kept", plan)).await
    };
    let (kims, handed_over) = tokio::join!(build(&landscape, &service, "twin"), join_all(PLANS.map(hand_over)));

    let found = [differences(&provisioners, &kims), differences(&kept, &handed_over)];
    assert_eq!(found, [documented("### One order, built by each"), documented("### Before and after a hand-over")]);
}

fn id(prefix: &str, plan: &str) -> String {
    format!("{prefix}-{}", plan.replace("sap-converged-", "").replace('_', "-"))
}

/// Orders each plan, and gives the Shoots.
async fn build(landscape: &Landscape<'_>, service: &Service, prefix: &str) -> Vec<Value> {
    let build = async |(plan, region): (&str, &str)| {
        let order = ProvisionRequest { plan: plan.into(), ..trial(&id(prefix, plan)) };
        service.provisioned(with_parameters(order, json!({"region": region}))).await;
        landscape.shoot(&id(prefix, plan)).await
    };
    join_all(PLANS.map(build)).await
}

fn differences(left: &[Value], right: &[Value]) -> Differences {
    let mut found = Differences::new();
    for ((plan, _), (left, right)) in PLANS.into_iter().zip(left.iter().zip(right)) {
        for (path, left, right) in differing("", &comparable(left), &comparable(right)) {
            println!("{plan}: {path}: {left} / {right}");
            found.entry(path).or_default().insert(plan);
        }
    }
    found
}

/// What a Shoot's author decides. The order of extensions means nothing, so they go by their types.
fn comparable(shoot: &Value) -> Value {
    let mut spec = shoot["spec"].clone();
    let extensions = shoot["spec"]["extensions"].as_array().unwrap();
    spec["extensions"] = extensions.iter().map(|it| (it["type"].as_str().unwrap(), it.clone())).collect();
    json!({"labels": shoot["metadata"]["labels"], "annotations": shoot["metadata"]["annotations"], "spec": spec})
}

fn differing(path: &str, left: &Value, right: &Value) -> Vec<(String, Value, Value)> {
    match (left, right) {
        _ if left == right => Vec::new(),
        (Value::Object(one), Value::Object(other)) => {
            let keys = BTreeSet::from_iter(one.keys().chain(other.keys()));
            let below = |key: &String| differing(&format!("{path}.{key}"), &left[key], &right[key]);
            keys.into_iter().flat_map(below).collect()
        }
        (Value::Array(one), Value::Array(other)) if one.len() == other.len() => {
            one.iter().zip(other).flat_map(|(left, right)| differing(&format!("{path}[]"), left, right)).collect()
        }
        _ => vec![(path.trim_start_matches('.').to_owned(), left.clone(), right.clone())],
    }
}

/// Reads the table under a heading. A row has paths in its first cell, and plans or "all" in its second.
fn documented(heading: &str) -> Differences {
    let section = PAGE.split_once(heading).unwrap().1.split("\n#").next().unwrap();
    let quoted = |cell: &'static str| cell.split('`').skip(1).step_by(2);
    let mut expected = Differences::new();
    for row in section.lines().filter(|line| line.starts_with("| `")) {
        let cells = Vec::from_iter(row.split('|').map(str::trim));
        let plans: BTreeSet<_> =
            if cells[2] == "all" { PLANS.map(|(plan, _)| plan).into() } else { quoted(cells[2]).collect() };
        expected.extend(quoted(cells[1]).map(|path| (path.to_owned(), plans.clone())));
    }
    expected
}
