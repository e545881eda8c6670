//! The commands that carry a plan out. They are lists of words, so no shell has a say in them.

use ferry_api::inventory::{Action, Command, Provider, Step};
use ferry_graph::{Code, Finding, OPERATOR_GROUP};
use serde_json::json;

use crate::provider::{ProviderType, is_core, is_operated, title};

/// A provider and the version that it goes to.
type Change<'a> = (&'a Provider, &'a str);

/// The commands in the order to run them, and a warning for each step that has none.
///
/// Upgrades come first: a new provider is checked against the contract that the core provider has by then.
pub(super) fn commands(steps: &[Step]) -> (Vec<Command>, Vec<Finding>) {
    let changes = |action: Action, operated: bool| -> Vec<Change<'_>> {
        let chosen = steps.iter().filter(|step| step.action() == action);
        let changes = chosen.filter_map(|step| Some((step.provider.as_ref()?, step.version.as_str())));
        changes.filter(|(provider, _)| is_operated(provider) == operated).collect()
    };
    let upgrades = changes(Action::Upgrade, false);
    let installs = changes(Action::Install, false);
    let mut commands = Vec::new();
    let mut findings = Vec::new();
    if steps.iter().flat_map(|step| &step.provider).any(|it| is_core(it) && is_operated(it)) {
        findings.extend(upgrades.into_iter().map(stranded));
    } else if !upgrades.is_empty() {
        commands.push(clusterctl(&["upgrade", "apply"], &upgrades));
    }
    commands.extend(changes(Action::Upgrade, true).into_iter().map(patch));
    if !installs.is_empty() {
        commands.push(init(&installs));
    }
    commands.extend(changes(Action::Install, true).into_iter().map(create));
    (commands, findings)
}

fn command(words: &[&str]) -> Command {
    Command { words: words.iter().map(|&word| word.to_owned()).collect(), input: String::new() }
}

fn clusterctl(verb: &[&str], changes: &[Change<'_>]) -> Command {
    let mut command = command(&[&["clusterctl"], verb].concat());
    for sort in ProviderType::ALL {
        for (provider, version) in changes.iter().filter(|(provider, _)| provider.r#type == sort.name) {
            command.words.extend([format!("--{}", sort.word), format!("{}:{version}", provider.name)]);
        }
    }
    command
}

/// With the core provider, `clusterctl init` also installs kubeadm's two, unless it is given others or `-`.
fn init(installs: &[Change<'_>]) -> Command {
    let has = |sort: ProviderType| installs.iter().any(|(provider, _)| provider.r#type == sort.name);
    let mut command = clusterctl(&["init"], installs);
    for sort in [ProviderType::BOOTSTRAP, ProviderType::CONTROL_PLANE] {
        if has(ProviderType::CORE) && !has(sort) {
            command.words.extend([format!("--{}", sort.word), "-".into()]);
        }
    }
    command
}

fn patch((Provider { name, r#type: kind, namespace, .. }, version): Change<'_>) -> Command {
    let resource = format!("{}s.{OPERATOR_GROUP}", kind.to_lowercase());
    let patch = json!({"spec": {"version": version}}).to_string();
    command(&["kubectl", "patch", &resource, name, "--namespace", namespace, "--type", "merge", "--patch", &patch])
}

fn create((Provider { name, r#type: kind, namespace, .. }, version): Change<'_>) -> Command {
    let items = json!([
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}},
        {
            "apiVersion": format!("{OPERATOR_GROUP}/v1alpha2"),
            "kind": kind,
            "metadata": {"name": name, "namespace": namespace},
            "spec": {"version": version},
        },
    ]);
    let input = json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string();
    Command { input, ..command(&["kubectl", "apply", "--server-side", "--filename", "-"]) }
}

/// clusterctl upgrades nothing unless its own records have the core provider, at the version that runs.
fn stranded((provider, version): Change<'_>) -> Finding {
    let message =
        format!("no command upgrades {}: clusterctl installed it, but not the core provider", title(provider));
    let remedy = format!("hand it to the operator, with an object in {} at {version}", provider.namespace);
    Finding::warning(Code::UpgradeByHand, message, remedy)
}
