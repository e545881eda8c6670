//! `ferry runtime` through the real binary, with the service embedded and stand-ins for KIM and the Provisioner.

use std::process::Stdio;

use ferry_sandbox::kyma::{self, Kim, KimOptions, Provisioner, sample_gardener_config};
use rustix::process::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::{io::AsyncWriteExt, process::Command};

use crate::rig::{Case, Finished, eventually, ferry, signal};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/runtime");
const POOL: &str = "/spec/shoot/provider/workers/0";

/// A working directory with the shipped examples, and the flags that every command in it gets.
struct Desk {
    directory: TempDir,
    flags: Vec<String>,
}

impl Desk {
    fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        for name in ["config.yaml", "provision.yaml", "trial.yaml", "update.yaml"] {
            std::fs::copy(format!("{EXAMPLES}/{name}"), directory.path().join(name)).unwrap();
        }
        Self { directory, flags: Vec::new() }
    }

    /// A desk at the case's namespace, with more keys in its configuration, and KIM's stand-in.
    async fn at(case: &Case, keys: &str) -> (Self, Kim) {
        kyma::install_crds(&case.source).await.unwrap();
        let options = KimOptions { honours_label: !keys.is_empty(), ..KimOptions::default() };
        let kim = Kim::start(&case.source, &case.namespace, options).await.unwrap();
        let mut desk = Self::new();
        let own_keys = format!("namespace: {}\ntimeouts: {{settle: 1s}}\n{keys}", case.namespace);
        desk.write("config.yaml", format!("{}\n{own_keys}", ferry_runtime::EXAMPLE_CONFIG));
        let (kubeconfig, state) = (case.planes.source.kubeconfig().to_str().unwrap(), &case.state_namespace);
        desk.flags =
            ["--config=config.yaml", "--kubeconfig", kubeconfig, "--state-namespace", state].map(Into::into).into();
        (desk, kim)
    }

    fn write(&self, name: &str, content: impl ToString) {
        std::fs::write(self.directory.path().join(name), content.to_string()).unwrap();
    }

    fn command(&self, line: &str) -> Command {
        let mut command = ferry(["runtime"]);
        command.args(line.split(' ')).args(&self.flags).current_dir(&self.directory);
        command
    }

    async fn run(&self, line: &str) -> Finished {
        Finished::run(self.command(line)).await
    }

    /// The one document that a command prints, as JSON or as YAML.
    async fn document(&self, line: &str) -> Value {
        let finished = self.run(line).await;
        finished.assert(0, "");
        serde_saphyr::from_str(&finished.stdout).unwrap()
    }
}

fn order(parameters: Value) -> Value {
    let context = json!({"globalaccount_id": "acme", "subaccount_id": "retail", "user_id": "ada"});
    json!({
        "instanceId": "shop", "plan": "aws", "platformRegion": "cf-eu10", "secretBindingName": "aws-account-7",
        "runtimeId": "r-1", "shootName": "c-1", "context": context, "parameters": parameters,
    })
}

#[tokio::test]
async fn the_shipped_examples_render_without_a_cluster() {
    let desk = Desk::new();
    let line = "render -f provision.yaml --config config.yaml";
    assert_eq!(desk.run(line).await.stderr, "");
    assert_eq!(desk.document(line).await.pointer(POOL).unwrap()["machine"]["type"], "m7i.large");
    let updated = desk.run(&format!("{line} --update update.yaml -o json")).await;
    let updated: Value = serde_json::from_str(&updated.stdout).unwrap();
    assert_eq!(updated.pointer(POOL).unwrap()["machine"]["type"], "m7i.xlarge");

    desk.write("own.yaml", "{kubernetesVersion: '1.30', oidcDefaults: {clientID: a, issuerURL: 'https://b'}}");
    let mut command = desk.command("plans -o json");
    command.env("FERRY_RUNTIME_CONFIG", "own.yaml");
    let plans: Value = serde_json::from_str(&Finished::run(command).await.stdout).unwrap();
    let plans = plans["plans"].as_array().unwrap();
    // This configuration gives no plan a region, and only a trial needs none.
    assert_eq!((plans.len(), plans.iter().filter(|plan| plan["enabled"] == true).count()), (14, 1));
    assert!(desk.document("plans --schema aws").await["properties"]["region"].is_object());
    assert!(desk.document("plans --schema aws --for update").await["properties"]["region"].is_null());
}

#[tokio::test]
async fn only_a_preview_fills_in_what_the_configuration_lacks() {
    let desk = Desk::new();
    let bare = desk.run("render -f provision.yaml").await;
    for text in ["no --config", "example's plans and providers", "purpose: development", "clientID: default-client"] {
        bare.assert(0, text);
    }

    let zones = r#""providers": {"azure": {"regions": {"eastus": {"zones": ["1"]}}}}"#;
    desk.write("silent.json", format!("{{{zones}}}"));
    desk.write("half.json", format!(r#"{{"kubernetesVersion": "1.30", {zones}}}"#));
    desk.write("twice.json", format!("{{{zones}, {zones}}}"));
    for (file, version) in [("silent.json", "1.33"), ("half.json", "1.30")] {
        let line = format!("render -f trial.yaml --config {file}");
        assert_eq!(desk.document(&line).await["spec"]["shoot"]["kubernetes"]["version"], version);
        desk.run(&line).await.assert(0, "note: oidcDefaults is not configured");
    }
    desk.write("empty.yaml", "# Nothing yet.\n");
    desk.run("plans --config empty.yaml").await.assert(0, "note: kubernetesVersion is not configured");
    desk.run("render -f trial.yaml --config twice.json").await.assert(2, "twice.json: providers: appears twice");
    let order = "provision -f trial.yaml --config silent.json --kubeconfig missing";
    desk.run(order).await.assert(2, "kubernetesVersion: is required");
}

#[tokio::test]
async fn yaml_from_standard_input_keeps_every_string_a_string() {
    let desk = Desk::new();
    let words = ["1.30", "2", "no", "on", "1e3", "0o7", "null", "1_000", "2026-01-02"];
    let mut annotations: Value = words.iter().map(|word| (*word, *word)).collect();
    annotations["odd"] = "a\u{1b}[2J\u{202e}\u{2028}\u{85}\u{feff} #b\n: c\n".into();
    let pool = json!({"name": "p", "machineType": "mi.large", "haZones": false, "autoScalerMin": 0, "autoScalerMax": 1, "annotations": annotations});
    let request = order(json!({"name": "a", "region": "eu-west-1", "additionalWorkerNodePools": [pool]}));

    let mut child = desk.command("render -f -").stdin(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(request.to_string().as_bytes()).await.unwrap();
    let yaml = Finished::of(child).await.stdout;
    words.iter().for_each(|word| assert!(yaml.contains(&format!("\"{word}\": \"{word}\"")), "{word} in {yaml}"));
    assert!(!yaml.contains(['\u{1b}', '\u{2028}', '\u{85}']));
    desk.write("request.json", request);
    assert_eq!(serde_saphyr::from_str::<Value>(&yaml).unwrap(), desk.document("render -f request.json -o json").await);
}

#[tokio::test]
async fn a_rejection_lists_every_violation_and_leaves_stdout_empty() {
    let desk = Desk::new();
    desk.write("bad.json", order(json!({"name": "a b", "region": "moon", "additionalWorkerNodePools": [{}]})));
    for format in ["yaml", "json"] {
        let rejected = desk.run(&format!("render -f bad.json --config config.yaml -o {format}")).await;
        for start in ["\nname: ", "\nregion: ", "\nadditionalWorkerNodePools[0].name: ", "eu-central-1"] {
            rejected.assert(2, start);
        }
        assert_eq!(rejected.stdout, "");
    }
}

#[tokio::test]
async fn bad_files_and_flags_are_refused_before_any_cluster_is_asked() {
    let desk = Desk::new();
    desk.write("torn.json", r#"{"instanceId": "a", "context": {"password": "hunter2""#);
    desk.write("typo.yaml", "instanceID: a");
    desk.write("huge.yaml", "#".repeat(5 << 20));
    desk.write("plans.yaml", "lunar: {}");
    for (line, text) in [
        ("render -f missing.yaml", "cannot read missing.yaml"),
        ("render -f .", "cannot read ."),
        ("render -f -", "cannot read standard input"),
        ("render -f torn.json -o json", "line 1"),
        ("render -f typo.yaml", "instanceID"),
        ("render -f huge.yaml", "limit of 4 MiB"),
        ("render -f - --update -", "only one file"),
        ("render -f trial.yaml --config - --plans -", "only one file"),
        ("render -f trial.yaml --config missing.yaml", "missing.yaml"),
        ("render -f trial.yaml --config huge.yaml", "limit"),
        ("render -f trial.yaml --plans plans.yaml", "lunar"),
        ("plans --schema lunar", "azure_lite"),
        ("list --kubeconfig missing", "--config"),
        ("plans --server http://ferry.invalid --plans plans.yaml", "--plans cannot be used with --server"),
        ("list --server http://ferry.invalid --kubeconfig missing", "--kubeconfig cannot be used with --server"),
        ("list --server mover=http://ferry.invalid", "--server runtime-manager=URL"),
        ("migrate a b --pods-cidr 10.0.0.0/16", "one instance"),
        ("compare -f typo.yaml", "must be a list"),
    ] {
        let refused = desk.run(line).await;
        refused.assert(2, text);
        assert!(refused.stdout.is_empty() && !refused.stderr.contains("hunter2"), "{line}: {refused:?}");
    }
}

#[tokio::test]
async fn a_trial_lives_its_whole_life() {
    let case = Case::new().await;
    let (desk, kim) = Desk::at(&case, "").await;
    assert_eq!(desk.document("provision -f trial.yaml --dry-run").await["kind"], "Runtime");
    desk.run("get playground -o json").await.assert(1, r#""exitCode":1"#);

    desk.run("provision -f trial.yaml").await.assert(0, "Provisioned playground.");
    desk.run("kubeconfig playground").await.assert(0, "kind: Config");
    desk.write("admins.yaml", "{instanceId: playground, parameters: {administrators: [grace]}}");
    let updated = desk.run("update -f admins.yaml -o json").await;
    let last: Value = serde_json::from_str(updated.stdout.lines().last().unwrap()).unwrap();
    assert_eq!(last["operation"]["state"], "OPERATION_STATE_SUCCEEDED");
    desk.run("update -f admins.yaml").await.assert(0, "There is nothing to do.");
    desk.run("get playground").await.assert(0, "- grace");

    desk.run("suspend playground").await.assert(0, "Suspended playground.");
    desk.run("list --state suspended --plan trial").await.assert(0, "suspend: succeeded");
    desk.run("list --state ready").await.assert(0, "There are no runtimes.");
    desk.run("unsuspend playground").await.assert(0, "Unsuspended playground.");
    desk.run("expire playground").await.assert(0, "Expired playground.");
    desk.run("unsuspend playground").await.assert(1, "expired");
    assert_eq!(desk.document("operations list playground -o json").await["operations"].as_array().unwrap().len(), 5);
    desk.run("deprovision playground").await.assert(0, "Deprovisioned playground.");
    desk.run("list").await.assert(0, "There are no runtimes.");
    assert_eq!(kim.shoots().values().map(|it| (it.built, it.removed)).collect::<Vec<_>>(), [(2, 2)]);
}

#[tokio::test]
async fn a_watch_finishes_an_interrupted_operation_and_explains_its_failure() {
    const ID: &str = "0b8f3c52-6a41-4d7e-9c15-2f6d8e1a7b30";
    let case = Case::new().await;
    let (desk, kim) = Desk::at(&case, "").await;
    desk.write("order.json", order(json!({"name": "a", "region": "eu-west-1"})));
    kim.stall("c-1", "still trying");
    let child = desk.command(&format!("provision -f order.json --request-id {ID}")).spawn().unwrap();
    let runtimes = async || case.source.list(kyma::API_VERSION, "Runtime", &case.namespace).await.unwrap();
    eventually("a status", async || runtimes().await.pop().filter(|it| it["status"].is_object())).await;
    signal(&child, Signal::INT);
    Finished::of(child).await.assert(130, &format!("runtime operations watch {ID} --kubeconfig"));
    desk.run("provision -f order.json --no-wait").await.assert(0, &format!("Operation {ID}: provision shop"));
    desk.run("suspend shop").await.assert(1, "only a trial");

    kim.fail("c-1", "the quota is \u{1b}[2Jused up");
    let failed = desk.run(&format!("operations watch {ID}")).await;
    for text in ["the quota is [2Jused up", "\ncondition: Provisioned=False"] {
        failed.assert(1, text);
    }
    desk.run(&format!("operations get {ID}")).await.assert(0, "failed");
}

#[tokio::test]
async fn a_runtime_from_another_broker_is_imported_and_then_updated_with_a_warning() {
    let case = Case::new().await;
    let (desk, _kim) = Desk::at(&case, "").await;
    desk.write("order.json", order(json!({"name": "shop", "region": "eu-central-1"})));
    let runtime = desk.document("provision -f order.json --dry-run").await;
    case.source.create(&runtime).await.unwrap();

    desk.run("deprovision shop").await.assert(1, "ferry runtime import shop");
    desk.run("import --all --plan aws --dry-run").await.assert(0, "shop: would be imported\n  note: name: is unknown");
    desk.run("import shop --pods-cidr 10.0.0.0/8").await.assert(3, "takes neither live values nor a Shoot");
    desk.run("import shop --order order.json").await.assert(0, "1 runtime: 1 imported.");
    desk.write("change.json", json!({"instanceId": "shop", "parameters": {"autoscalerMax": 9, "colour": "red"}}));
    desk.run("update -f change.json").await.assert(0, "warning: colour: is unknown");
    assert_eq!(case.source.get(&runtime).await.unwrap().unwrap().pointer(POOL).unwrap()["maximum"], 9);
}

#[tokio::test]
async fn a_legacy_runtime_is_migrated_compared_handed_over_and_reverted() {
    let case = Case::new().await;
    let provisioner = Provisioner::start().await.unwrap();
    let keys = format!("provisioner: {{url: '{}', shootDomain: example.com, pollInterval: 50ms}}", provisioner.url());
    let (desk, kim) = Desk::at(&case, &keys).await;
    let id = provisioner.seed("acme", sample_gardener_config("c-1"));
    let mut order = order(json!({"name": "shop"}));
    order["runtimeId"] = id.as_str().into();
    desk.write("order.json", &order);
    desk.run("migrate shop --order order.json --egress-filter true").await.assert(3, "podsCidr");

    let live = json!({
        "podsCidr": "10.96.0.0/13", "servicesCidr": "10.104.0.0/13", "egressFilter": true,
        "kubernetesVersion": "1.33", "machineImageVersion": "1592.4.0", "administrators": ["ada"],
    });
    desk.write("list.json", json!([{"instanceId": "shop", "live": live, "order": order}]));
    assert_eq!(desk.document("migrate -f list.json --dry-run").await["metadata"]["name"], id.as_str());
    desk.run("migrate -f list.json").await.assert(0, "[1/1] shop: migrated");
    desk.run("migrate -f list.json").await.assert(0, "1 runtime: 1 skipped.");

    let set_maximum = |maximum: u32| provisioner.edit(&id, |it| it.gardener_config["autoScalerMax"] = maximum.into());
    set_maximum(21);
    desk.run("compare --all").await.assert(3, "maximum: the Provisioner has 21, the Runtime has 20");
    desk.run("hand-over shop -o json").await.assert(3, r#""verdict":"VERDICT_REFUSED""#);
    set_maximum(20);
    desk.run("hand-over shop unknown").await.assert(3, "2 runtimes: 1 handed over, 1 refused.");
    desk.run("list --driver kim").await.assert(0, "hand over: succeeded");
    desk.run("revert --all --driver kim").await.assert(0, "[1/1] shop: reverted");
    desk.run("get shop").await.assert(0, "The Provisioner's view:");
    assert_eq!((kim.shoot("c-1").built, provisioner.count("upgradeShoot")), (0, 1));
}

#[tokio::test]
async fn the_demo_takes_a_runtime_through_its_life() {
    // With an empty environment, the demo would download its servers.
    let programs = ferry_sandbox::Programs::locate().await.unwrap();
    let mut command = ferry(["demo", "--clusters", "1"]);
    command.env("KUBEBUILDER_ASSETS", programs.etcd.parent().unwrap());
    let demo = Finished::run(command).await;
    for text in ["a stand-in for Kyma", "Provisioned shop.", "Updated shop.", "Deprovisioned shop.", "are removed."] {
        demo.assert(0, text);
    }
}
