use ferry_api::mover::ImageOverride;
use serde_json::json;

use super::*;

const COMPONENTS: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: toys.example.com, annotations: {cert-manager.io/inject-ca-from: toy-system/serving}}
spec: {conversion: {webhook: {clientConfig: {service: {name: hooks, namespace: toy-system}}}}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: manager, labels: {own: label}}
subjects: [{kind: ServiceAccount, name: manager, namespace: elsewhere}, {kind: Group, name: admins}]
--- # Nothing follows.
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: manager, namespace: toy-system}
spec:
  template:
    spec:
      containers:
      - image: registry.example/toy/manager:v1
        args: [--namespace=toy-system, '--password=${password}', '--gate=${GATE:=false}']
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: serving, namespace: toy-system}
spec: {dnsNames: [hooks.toy-system.svc, toy-system.example]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: hooks}
webhooks: [{clientConfig: {service: {namespace: toy-system}}}, {clientConfig: {url: 'https://hooks.example'}}]
---
apiVersion: v1
kind: Namespace
metadata: {name: toy-system}
";
const CONFIG_MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";

pub(crate) fn release(components: &str) -> Release {
    Release {
        provider: ProviderId::of_label("infrastructure-toy"),
        version: "v1.0.0".into(),
        components: components.into(),
    }
}

pub(crate) fn config(variables: &[(&str, &str)]) -> ProviderConfig {
    let variables = variables.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    ProviderConfig { variables, ..ProviderConfig::default() }
}

fn image(repository: &str, name: &str, tag: &str) -> ImageOverride {
    ImageOverride { repository: repository.into(), name: name.into(), tag: tag.into() }
}

#[test]
fn objects_are_labelled_and_ordered_and_have_their_variables() {
    let release = release(COMPONENTS);
    let rendered = render(&release, &config(&[("PASSWORD", "hunter2"), ("UNUSED", "x")]), "", &[]).unwrap();
    let kinds: Vec<&Value> = rendered.objects.iter().map(|it| &it["kind"]).collect();
    assert_eq!(kinds[..4], ["Namespace", "Certificate", "CustomResourceDefinition", "ClusterRoleBinding"]);
    let labels =
        json!({"own": "label", "clusterctl.cluster.x-k8s.io": "", "cluster.x-k8s.io/provider": "infrastructure-toy"});
    assert_eq!(rendered.objects[3]["metadata"]["labels"], labels);
    let args = ["--namespace=toy-system", "--password=hunter2", "--gate=false"];
    let pod = json!({"spec": {"containers": [{"image": "registry.example/toy/manager:v1", "args": args}]}});
    assert_eq!(rendered.objects[4]["spec"]["template"], pod);
    assert_eq!(rendered.namespace, "toy-system");
    assert_eq!(rendered.secrets, ["hunter2"]);
    assert_eq!(release.variables().unwrap(), ["GATE", "password"]);
    assert!(!format!("{rendered:?}").contains("hunter2"));
}

#[test]
fn a_target_namespace_replaces_every_reference_to_the_own_one() {
    let objects = render(&release(COMPONENTS), &config(&[("PASSWORD", "")]), "new", &[]).unwrap().objects;
    let [namespace, certificate, crd, binding, deployment, webhooks] = objects.try_into().unwrap();
    assert_eq!(namespace["metadata"]["name"], "new");
    assert_eq!(certificate["spec"]["dnsNames"], json!(["hooks.new.svc", "toy-system.example"]));
    assert_eq!(crd["metadata"]["annotations"]["cert-manager.io/inject-ca-from"], "new/serving");
    assert_eq!(crd["spec"]["conversion"]["webhook"]["clientConfig"]["service"]["namespace"], "new");
    assert_eq!(crd["metadata"].get("namespace"), None);
    assert_eq!(binding["subjects"][0]["namespace"], "new");
    assert_eq!(binding["subjects"][1].get("namespace"), None);
    assert_eq!(deployment["metadata"]["namespace"], "new");
    assert_eq!(webhooks["webhooks"][0]["clientConfig"]["service"]["namespace"], "new");
    assert_eq!(webhooks["webhooks"][1]["clientConfig"].get("service"), None);
}

#[test]
fn a_missing_namespace_is_added() {
    let objects = render(&release(CONFIG_MAP), &config(&[]), "new", &[]).unwrap().objects;
    assert_eq!([&objects[0]["kind"], &objects[0]["metadata"]["name"]], ["Namespace", "new"]);
}

#[test]
fn scalars_mean_what_they_mean_to_kubernetes() {
    let data = "data: {mode: 0644, 'yes': yes, 'off': Off, whole: 1e3, half: 0.5, text: '0644', day: 2026-01-02, 8: ~, a: 1, a: 2}";
    let objects = yaml::objects(&format!("{CONFIG_MAP}{data}").replace('\n', "\r\n")).unwrap();
    let expected = json!({
        "mode": 420, "yes": true, "off": false, "whole": 1000, "half": 0.5, "text": "0644", "day": "2026-01-02",
        "8": null, "a": 2,
    });
    assert_eq!(objects[0]["data"], expected);
}

#[test]
fn many_documents_and_deep_schemas_are_within_the_limits() {
    assert_eq!(yaml::objects(&format!("---\n{CONFIG_MAP}").repeat(1100)).unwrap().len(), 1100);
    let nested = |depth| format!("{CONFIG_MAP}data: {}1{}", "{a: ".repeat(depth), "}".repeat(depth));
    assert_eq!(yaml::objects(&nested(yaml::MAX_DEPTH - 1)).unwrap().len(), 1);
    assert_eq!(yaml::objects(&nested(yaml::MAX_DEPTH + 1)), Err(Error::Yaml { line: 4 }));
}

#[test]
fn components_that_cannot_be_installed_are_refused_without_a_value() {
    let namespace = "---\napiVersion: v1\nkind: Namespace\nmetadata: {name: a}\n";
    for (components, expected) in [
        ("${B} ${SECRET} ${A} ${C:=c}".into(), Error::MissingVariables(vec!["A".into(), "B".into()])),
        (format!("{namespace}---\n{CONFIG_MAP}data: ${{SECRET}}: ["), Error::Yaml { line: 9 }),
        (format!("{namespace}---\n${{SECRET}}"), Error::NotAnObject { line: 5 }),
        (CONFIG_MAP.replace("{name: a}", "{name: a, annotations: ${SECRET}}"), Error::NoMapping { line: 1 }),
        ("# Empty.".into(), Error::NoObjects),
        (CONFIG_MAP.into(), Error::NoNamespace),
        (namespace.repeat(2), Error::SeveralNamespaces),
    ] {
        assert_eq!(render(&release(&components), &config(&[("SECRET", "hunter2")]), "", &[]).unwrap_err(), expected);
    }
}

#[test]
fn the_most_specific_override_sets_each_part_of_an_image() {
    let images = [
        ("all", image("mirror.example:5000/all/", "", "")),
        ("toy", image("", "", "v2")),
        ("toy/manager", image("", "renamed", "v3")),
        ("other", image("wrong.example", "wrong", "wrong")),
    ];
    let images = images.map(|(key, entry)| (key.to_owned(), entry)).into();
    let pod = |images: [&str; 3]| {
        let [first, second, init] = images.map(|image| json!({"image": image}));
        json!({"template": {"spec": {"containers": [first, second], "initContainers": [init]}}})
    };
    let before = pod(["registry.example:443/a/manager:v1", "registry.example/proxy@sha256:00", "busybox"]);
    let mut objects = ["DaemonSet", "Job"].map(|kind| json!({"kind": kind, "spec": before}));
    override_images(&mut objects, "toy", &images).unwrap();
    let after = ["renamed:v3", "proxy:v2@sha256:00", "busybox:v2"].map(|it| format!("mirror.example:5000/all/{it}"));
    assert_eq!(objects[0]["spec"], pod(after.each_ref().map(String::as_str)));
    assert_eq!(objects[1]["spec"], before);

    let wrong = [("all".to_owned(), image("https://mirror.example", "", ""))].into();
    let error = override_images(&mut objects, "toy", &wrong).unwrap_err();
    assert!(error.to_string().starts_with("images.all.repository:"), "{error}");
}

#[test]
fn cert_manager_gets_labels_a_version_and_images_but_no_variables() {
    let mut config = config(&[("PASSWORD", "hunter2")]);
    config.images.insert("cert-manager".into(), image("", "", "v9"));
    let deployment = &render_cert_manager(COMPONENTS, "v1.20.3", &config).unwrap()[2];
    let metadata = json!({
        "name": "manager",
        "namespace": "toy-system",
        "labels": {"clusterctl.cluster.x-k8s.io": "", "clusterctl.cluster.x-k8s.io/core": "cert-manager"},
        "annotations": {"cert-manager.clusterctl.cluster.x-k8s.io/version": "v1.20.3"},
    });
    assert_eq!(deployment["metadata"], metadata);
    let container = &deployment["spec"]["template"]["spec"]["containers"][0];
    assert_eq!(
        [&container["image"], &container["args"][1]],
        ["registry.example/toy/manager:v9", "--password=${password}"]
    );
}
