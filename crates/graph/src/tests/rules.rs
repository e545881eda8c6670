//! Rules: their format, and what the shipped ones do.

use serde_json::{Value, json};

use super::{World, assert_selects, found, node, scope};
use crate::Fate::{Copied, LeftBehind, Moved};
use crate::Reason::{MoveHierarchyLabel, Owned, Referenced, Root, SoftOwned};
use crate::rules::{Moves, RuleFile};
use crate::{Accepted, Choice, Code, Finding, Graph, Key, Kind, Rules, Scope, Stage};

fn with(rules: &str) -> Rules {
    Rules::default().with([RuleFile::parse("mine", &format!("rules: [{rules}]")).unwrap()])
}

fn choosing(name: &str) -> Scope {
    Scope { choice: Choice { names: [Key::cluster("", name)].into(), selector: None }, ..scope(&["a"]) }
}

fn deciders(world: &World, scope: &Scope) -> Vec<String> {
    let rules = Graph::explain(world.facts.clone(), scope).1.rules;
    let mut lines = Vec::from_iter(rules.iter().map(|(key, file)| format!("{} {file}", key.name)));
    lines.sort();
    lines
}

#[test]
fn every_shipped_file_is_read_and_every_rule_names_its_source() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/rules")).unwrap();
    let shipped = Rules::default();
    assert_eq!(shipped.files().len(), files.count());
    for file in shipped.files() {
        assert!(file.rules.iter().all(|rule| rule.source.starts_with("https://github.com/")), "{}", file.name);
        assert_eq!(RuleFile::parse(&file.name, &file.text()).unwrap(), *file);
    }
}

#[test]
fn a_rule_that_could_not_work_is_refused_with_its_cause() {
    for (rule, cause) in [
        ("{kind: Gadget}", "Kind.group"),
        ("{kind: gadgets.example.com}", "as in a manifest"),
        ("{kind: Gadget.example.com/v1}", "without a version"),
        ("{kind: Gadget.example.com, move: never}", "unknown field `move`"),
        ("{kind: Gadget.example.com, moves: sometimes}", "sometimes"),
        ("{kind: Gadget.example.com, moves: never, moves: always}", "moves"),
        ("{kind: Machine.cluster.x-k8s.io, moves: never}", "Cluster API's own"),
        ("{kind: IPAddress.ipam.cluster.x-k8s.io, moves: never}", "Cluster API's own"),
        ("{kind: Gadget.example.com, pause: 'a b'}", "key of an annotation"),
        ("{kind: Gadget.example.com, names: [{relation: needs}]}", "exactly one"),
        ("{kind: Gadget.example.com, names: [{label: a, relation: needs}]}", "needs a kind"),
        ("{kind: Gadget.example.com, names: [{field: status.host, relation: needs}]}", "status.host"),
        ("{kind: Gadget.example.com, names: [{field: 'spec.a[0]', relation: needs}]}", "spec.a[0]"),
    ] {
        let error = RuleFile::parse("mine", &format!("rules: [{rule}]")).unwrap_err().to_string();
        assert!(error.contains(cause), "{rule}: {error}");
    }
}

#[test]
fn a_later_rule_wins_key_by_key_unless_it_replaces_the_earlier() {
    let host = |rules: Rules| {
        let host = rules.of_kind("metal3.io", "BareMetalHost");
        (host.moves.map(|(moves, _)| moves), host.copies_status, host.pause.is_some())
    };
    assert_eq!(host(Rules::default()), (Some(Moves::Always), true, true));
    assert_eq!(host(with("{kind: '*.metal3.io', moves: whenTied}")), (Some(Moves::WhenTied), true, true));
    assert_eq!(host(with("{kind: BareMetalHost.metal3.io, replaces: true}")), (None, false, false));
}

#[test]
fn no_rule_or_option_leaves_cluster_apis_own_kinds_or_secrets_behind() {
    let rules = with("{kind: '*.*', moves: never, copyStatus: true}");
    for (group, kind) in [("cluster.x-k8s.io", "Machine"), ("cluster.x-k8s.io", "Cluster"), ("", "Secret")] {
        assert!(!rules.of_kind(group, kind).stays() && !rules.of_kind(group, kind).copies_status, "{kind}");
    }
    for (group, name) in [("cluster.x-k8s.io", "Machine"), ("ipam.cluster.x-k8s.io", "IPAddress")] {
        assert!(!rules.of_kind(group, name).stays(), "{name}");
        let kind = Kind::namespaced(group, "v1beta2", name, &Kind::usual_plural(name));
        let (_, refusals) = Rules::default().with_options(&[&kind], &[], &[name.parse().unwrap()]);
        assert!(matches!(&refusals[..], [refusal] if refusal.blocks()), "{name}");
    }
}

#[test]
fn the_options_win_over_the_rules() {
    let workflow = Kind::namespaced("tinkerbell.org", "v1alpha1", "Workflow", "workflows");
    let host = Kind::namespaced("metal3.io", "v1alpha1", "BareMetalHost", "baremetalhosts");
    let options = [["workflows".parse().unwrap()], ["BareMetalHost".parse().unwrap()]];
    let (rules, refusals) = Rules::default().with_options(&[&workflow, &host], &options[0], &options[1]);
    assert!(refusals.is_empty());
    assert!(!rules.of_kind("tinkerbell.org", "Workflow").stays());
    assert!(rules.of_kind("metal3.io", "BareMetalHost").stays());
}

fn add_metal3_machine(world: &mut World, cluster: &str, host: &str) {
    let annotations = json!({"metal3.io/BareMetalHost": host});
    let machine = format!("Metal3Machine a/{cluster}");
    world.add_with(&machine, &[&format!("Cluster a/{cluster}")], json!({"metadata": {"annotations": annotations}}));
    let consumer = json!({"kind": "Metal3Machine", "name": cluster, "namespace": "a"});
    let spec = json!({"consumerRef": consumer, "bmc": {"credentialsName": "bmc"}});
    world.add_with(&format!("BareMetalHost {host}"), &[], json!({"spec": spec}));
}

#[test]
fn unlabelled_hosts_move_with_their_credentials_and_in_a_partial_move_with_their_cluster() {
    let mut world = World::with_cluster();
    world.add("Cluster a/two", &[]);
    add_metal3_machine(&mut world, "one", "a/first");
    add_metal3_machine(&mut world, "two", "a/second");
    world.add("BareMetalHost a/spare", &[]);
    world.add("Secret a/bmc", &[]);
    assert!(world.graph().nodes.iter().all(|node| node.fate == Moved));
    assert_eq!(deciders(&world, &scope(&["a"])), ["bmc metal3", "first metal3", "second metal3", "spare metal3"]);

    let partial = world.graph_of(&choosing("one"));
    let expected = [
        ("Cluster a/one", Root, Moved),
        ("Metal3Machine a/one", Owned, Moved),
        ("BareMetalHost a/first", MoveHierarchyLabel, Moved),
        ("Secret a/bmc", Referenced, Copied),
    ];
    assert_selects(&partial, &expected);
    assert_eq!(found(&partial), ["Warning LABELLED_OBJECT_STAYS BareMetalHost a/spare"]);
}

#[test]
fn a_host_in_another_namespace_blocks_until_that_moves_too() {
    let mut world = World::with_cluster();
    add_metal3_machine(&mut world, "one", "hosts/first");
    assert_eq!(found(&world.graph()), ["Blocker MANAGED_TWICE BareMetalHost hosts/first"]);
    assert_eq!(found(&world.graph_of(&scope(&["hosts"])))[0], "Blocker CLUSTERS_PARTED BareMetalHost hosts/first");
    assert_eq!(found(&world.graph_of(&scope(&["a", "hosts"]))), [""; 0]);
}

#[test]
fn a_needed_kind_that_is_left_is_reported() {
    let mut world = World::with_cluster();
    world.rules = with("{kind: BareMetalHost.metal3.io, moves: never}");
    add_metal3_machine(&mut world, "one", "a/first");
    assert_eq!(found(&world.graph()), ["Warning DEPENDENT_STAYS BareMetalHost a/first"]);
}

#[test]
fn hardware_goes_with_the_machine_in_its_labels_and_a_workflow_stays() {
    let mut world = World::with_cluster();
    world.add("Cluster a/two", &[]);
    for name in ["one", "two"] {
        world.add(&format!("TinkerbellMachine a/{name}"), &[&format!("Cluster a/{name}")]);
        let labels = json!({"v1alpha1.tinkerbell.org/ownerName": name, "v1alpha1.tinkerbell.org/ownerNamespace": "a"});
        world.add_with(&format!("Hardware a/of-{name}"), &[], json!({"metadata": {"labels": labels}}));
    }
    world.add("Workflow a/done", &["TinkerbellMachine a/one"]);
    world.add("PolicyReport a/report", &["Cluster a/one"]);
    let graph = world.graph_of(&choosing("one"));
    let fates = ["Hardware a/of-one", "Hardware a/of-two", "Workflow a/done"].map(|id| node(&graph, id).unwrap().fate);
    assert_eq!(fates, [Moved, LeftBehind, LeftBehind]);
    assert_eq!(found(&graph), [""; 0]);
    assert_eq!(deciders(&world, &choosing("one")), ["done tinkerbell", "of-one tinkerbell", "report policy-reports"]);
}

#[test]
fn a_cluster_scoped_identity_is_copied_before_what_needs_it() {
    let mut world = World::with_cluster();
    let spec = json!({"identityRef": {"kind": "VSphereClusterIdentity", "name": "red"}});
    world.add_with("VSphereCluster a/one", &["Cluster a/one"], json!({"spec": spec}));
    world.add("VSphereClusterIdentity red", &[]);
    world.add("VSphereClusterIdentity blue", &[]);
    world.add("Secret capv/red", &["VSphereClusterIdentity red"]);
    let graph = world.graph();
    let expected = [
        ("Cluster a/one", Root, Moved),
        ("VSphereCluster a/one", Owned, Moved),
        ("VSphereClusterIdentity red", Referenced, Copied),
        ("Secret capv/red", Owned, Copied),
    ];
    assert_selects(&graph, &expected);
    let stage = |kind| graph.order().iter().find(|step| graph.nodes[step.node].key.kind == kind).unwrap().stage;
    assert_eq!([stage("VSphereClusterIdentity"), stage("VSphereCluster")], [Stage::Clusters, Stage::Members]);
}

#[test]
fn a_users_rule_follows_names_through_lists_and_into_other_namespaces() {
    let mut world = World::with_cluster();
    world.rules = with(
        "{kind: Gadget.example.com, moves: whenTied, names: [
            {annotation: example.com/cluster, kind: Cluster.cluster.x-k8s.io, relation: belongsTo},
            {field: spec.disks.key, kind: ConfigMap, namespace: {field: spec.vault}, relation: needs}]}",
    );
    let spec = json!({"vault": "b", "disks": [{"key": "first"}, {"key": "c/second"}, {}]});
    world.add_with(
        "Gadget a/g",
        &[],
        json!({"metadata": {"annotations": {"example.com/cluster": "one"}}, "spec": spec}),
    );
    for id in ["Gadget a/other", "ConfigMap b/first", "ConfigMap c/second", "ConfigMap c/first"] {
        world.add(id, &[]);
    }
    let expected = [
        ("Cluster a/one", Root, Moved),
        ("Gadget a/g", SoftOwned, Moved),
        ("ConfigMap b/first", Referenced, Copied),
        ("ConfigMap c/second", Referenced, Copied),
    ];
    assert_selects(&world.graph(), &expected);
}

#[test]
fn a_kind_that_cluster_api_refers_to_cannot_stay() {
    let mut world = World::with_cluster();
    world.rules = with("{kind: DevMachine.infrastructure.cluster.x-k8s.io, moves: never}");
    world.add("DevMachine a/m", &["Machine a/m"]);
    let spec = json!({"infrastructureRef": world.reference("DevMachine a/m")});
    world.add_with("Machine a/m", &["Cluster a/one"], json!({"spec": spec}));
    assert_eq!(found(&world.graph()), ["Blocker NEEDED_KIND_STAYS DevMachine a/m"]);
}

#[test]
fn only_machines_that_could_get_a_node_are_waited_for_and_a_rollout_warns() {
    let mut world = World::with_cluster();
    world.add("EtcdadmCluster a/etcd", &["Cluster a/one"]);
    world.add("Machine a/member", &["EtcdadmCluster a/etcd"]);
    world.add("Machine a/worker", &["Cluster a/one"]);
    for (name, new) in [("rolling", 1), ("steady", 3)] {
        let status = json!({"status": {"replicas": 3, "upToDateReplicas": new}});
        world.add_with(&format!("MachineDeployment a/{name}"), &["Cluster a/one"], status);
    }
    let findings = Graph::explain(world.facts, &scope(&["a"])).1.unready;
    let expected = [
        "Blocker NOT_PROVISIONED Cluster a/one",
        "Blocker NOT_PROVISIONED Machine a/worker",
        "Warning ROLLING_OUT MachineDeployment a/rolling",
    ];
    assert_eq!(found(&Graph { findings, ..Graph::default() }), expected);
}

#[test]
fn only_matters_of_judgement_can_be_accepted() {
    let accepted = Accepted::parse(&[" not-provisioned".into()]).unwrap();
    let judged = |code: Code| accepted.judge(Finding::blocker(code, "", "wait"));
    assert!(!judged(Code::NotProvisioned).blocks());
    assert!(judged(Code::ProviderOlder).remedy.ends_with("--accept PROVIDER_OLDER"));
    assert_eq!(judged(Code::UnlabelledKind).remedy, "wait");
    for code in ["UNLABELLED_KIND", "FOREIGN_OWNER", "TERMINATING", "TARGET_DIFFERS", "RUNNING_ON_TARGET", ""] {
        assert!(Accepted::parse(&[code.into()]).is_err(), "{code}");
    }
}

fn crds_under(path: &std::path::Path) -> Vec<Value> {
    if path.is_dir() {
        return path.read_dir().unwrap().flat_map(|entry| crds_under(&entry.unwrap().path())).collect();
    }
    let documents: Vec<Value> = serde_saphyr::from_str_multiple(&std::fs::read_to_string(path).unwrap()).unwrap();
    documents.into_iter().filter(|it| it["kind"] == "CustomResourceDefinition").collect()
}

fn has_path(crd: &Value, path: &[&str]) -> bool {
    let step = |schema: &Value, field: &&str| {
        let object = if schema["type"] == "array" { &schema["items"] } else { schema };
        object["properties"].get(field).or(object.get("additionalProperties")).cloned()
    };
    let mut versions = crd["spec"]["versions"].as_array().unwrap().iter();
    versions
        .any(|it| path.iter().try_fold(it["schema"]["openAPIV3Schema"].clone(), |at, field| step(&at, field)).is_some())
}

#[test]
#[ignore = "needs FERRY_PROVIDER_CRDS, a folder with the providers' CRDs"]
fn every_kind_and_path_of_the_shipped_rules_is_in_the_providers_crds() {
    let crds = crds_under(std::env::var("FERRY_PROVIDER_CRDS").unwrap().as_ref());
    let name =
        |crd: &Value| [&crd["spec"]["group"], &crd["spec"]["names"]["kind"]].map(|it| it.as_str().unwrap().to_owned());
    let mut lacking = Vec::new();
    for rule in Rules::default().files().iter().flat_map(|file| &file.rules) {
        let covered = Vec::from_iter(crds.iter().filter(|crd| rule.covers(&name(crd)[0], &name(crd)[1])));
        if covered.is_empty() {
            lacking.push(rule.kind.clone());
        }
        for named in &rule.names {
            let path = named.path();
            if path.first() == Some(&"spec") && !covered.iter().any(|crd| has_path(crd, &path)) {
                lacking.push(format!("{} {}", rule.kind, path.join(".")));
            }
            let custom = named.kind.as_ref().and_then(|kind| kind.split_once('.'));
            if custom.is_some_and(|(kind, group)| !crds.iter().any(|crd| name(crd) == [group, kind])) {
                lacking.extend(named.kind.clone());
            }
        }
    }
    assert_eq!(lacking, [""; 0]);
}
