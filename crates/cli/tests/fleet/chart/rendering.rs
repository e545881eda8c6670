//! What the chart makes of its values, without a cluster.

use ferry_graph::Rules;
use ferry_graph::rules::RuleFile;
use serde_json::{Value, json};

use super::release::{Helm, items};

fn named<'a>(objects: &'a [Value], kind: &str, name: &str) -> &'a Value {
    let found = objects.iter().find(|it| it["kind"] == kind && it["metadata"]["name"] == name);
    found.unwrap_or_else(|| panic!("there is no {kind} {name}"))
}

/// Whether a direction of a component's policy lets a port through, to or from another component or a stranger.
fn admits(objects: &[Value], component: &str, direction: &str, other: &str, port: u16) -> bool {
    let peers = if direction == "ingress" { "from" } else { "to" };
    let is_other = |peer: &Value| peer["podSelector"]["matchLabels"]["app.kubernetes.io/component"] == other;
    items(&named(objects, "NetworkPolicy", &format!("ferry-{component}"))["spec"][direction]).any(|rule| {
        let is_open = |list: &Value| items(list).next().is_none();
        (is_open(&rule["ports"]) || items(&rule["ports"]).any(|it| it["port"] == port))
            && (is_open(&rule[peers]) || items(&rule[peers]).any(is_other))
    })
}

#[tokio::test]
#[cfg_attr(not(feature = "test-tools"), ignore = "needs Helm")]
async fn it_lints_and_each_service_can_be_turned_off() {
    let helm = Helm::find();
    helm.run("lint --strict", &Value::Null, None).await.assert(0, "0 chart(s) failed");
    let all = helm.template("ferry", &Value::Null).await;
    assert_eq!(named(&all, "Service", "ferry-discovery-headless")["spec"]["clusterIP"], "None");
    let own = json!({"tlsSecret": "own"});
    let with_own_certificates = json!({
        "tls": {"source": "secrets"}, "discovery": own, "inventory": own, "mover": own, "runtimeManager": own,
    });
    for (objects, name) in
        [(&all, "discovery-headless"), (&helm.template("ferry", &with_own_certificates).await, "discovery")]
    {
        let mover = named(objects, "Deployment", "ferry-mover").to_string();
        assert!(mover.contains(&format!("--discovery=https://ferry-{name}.")), "{mover}");
    }
    let scaled = &named(&all, "HorizontalPodAutoscaler", "ferry-discovery")["spec"]["scaleTargetRef"]["name"];
    assert!(named(&all, "Deployment", scaled.as_str().unwrap())["spec"]["replicas"].is_null());

    for (key, service) in [
        ("discovery", "discovery"),
        ("inventory", "inventory"),
        ("mover", "mover"),
        ("runtimeManager", "runtime-manager"),
    ] {
        for kind in ["Deployment", "Service", "ServiceAccount", "NetworkPolicy", "PodDisruptionBudget"] {
            named(&all, kind, &format!("ferry-{service}"));
        }
        let pod = &named(&all, "Deployment", &format!("ferry-{service}"))["spec"]["template"]["spec"];
        assert_eq!(pod["containers"][0]["image"], concat!("ferry:", env!("CARGO_PKG_VERSION")));
        let is_kept = |it: &&Value| it["metadata"]["labels"]["app.kubernetes.io/component"] != service;
        let no_secret = |it: &&Value| it["kind"] != "Secret";
        let rest = helm.template("ferry", &json!({key: {"enabled": false}})).await;
        assert!(rest.iter().filter(no_secret).eq(all.iter().filter(no_secret).filter(is_kept)), "{service}");
    }
}

#[tokio::test]
#[cfg_attr(not(feature = "test-tools"), ignore = "needs Helm")]
async fn the_options_add_certificates_monitoring_and_only_the_paths_that_are_needed() {
    let helm = Helm::find();
    let config =
        json!({"kubernetesVersion": "1.30", "oidcDefaults": {}, "provisioner": {"url": "http://old:3000/graphql"}});
    let schedule = json!({"schedule": "@daily", "cluster": "east", "unencrypted": true});
    let values = json!({
        "tls": {"source": "certManager"}, "metrics": {"podMonitor": true, "alerts": true, "labels": {"team": "a"}},
        "tracing": {"otlpEndpoint": "https://collector:4317", "caSecret": "collector"},
        "networkPolicy": {"callers": [], "extraEgress": [{"ports": [{"port": 15012}]}]},
        "runtimeManager": {"config": config, "plans": "aws:\r\n  regions: {}\r\n"},
        "backups": {"url": "s3://vault/ferry/", "schedules": {"daily": schedule}},
    });
    let all = helm.template("ferry", &values).await;
    assert!(!all.iter().any(|it| it["kind"] == "Secret"));
    let certificate = &named(&all, "Certificate", "ferry-mover")["spec"];
    assert!(items(&certificate["dnsNames"]).any(|name| name == "ferry-mover.ferry.svc"));
    named(&all, "Issuer", certificate["issuerRef"]["name"].as_str().unwrap());
    let volumes = &named(&all, "Deployment", "ferry-mover")["spec"]["template"]["spec"]["volumes"];
    assert!(items(volumes).any(|volume| volume["secret"]["secretName"] == certificate["secretName"]));

    let alerts: Value = serde_saphyr::from_str(include_str!("../../../../../deploy/chart/files/alerts.yaml")).unwrap();
    assert_eq!(named(&all, "PrometheusRule", "ferry-monitoring")["spec"], alerts);
    assert_eq!(named(&all, "PodMonitor", "ferry-monitoring")["metadata"]["labels"]["team"], "a");
    assert_eq!(
        named(&all, "ConfigMap", "ferry-runtime-manager")["data"]["plans.yaml"],
        values["runtimeManager"]["plans"]
    );
    assert!(named(&all, "Role", "ferry-runtime-manager-runtimes").to_string().contains("gardenerclusters"));
    let job = named(&all, "CronJob", "ferry-backup-daily").to_string();
    assert!(
        ["--all-namespaces", "--keep=14", "--url=s3://vault/ferry/daily"].iter().all(|it| job.contains(it)),
        "{job}"
    );

    for (from, to, port, expected) in [
        ("mover", "discovery", 7401, true),
        ("mover", "inventory", 7402, true),
        ("backup-daily", "mover", 7403, true),
        ("backup-daily", "discovery", 7401, false),
        ("discovery", "mover", 7403, false),
    ] {
        let ends = [admits(&all, from, "egress", to, port), admits(&all, to, "ingress", from, port)];
        assert_eq!(ends, [expected; 2], "{from} to {to}");
    }
    for (port, expected) in [(6443, true), (4317, true), (3000, true), (80, false)] {
        assert_eq!(admits(&all, "runtime-manager", "egress", "stranger", port), expected, "{port}");
    }
    for component in ["mover", "backup-daily"] {
        assert!(
            [53, 5353, 15012].iter().all(|port| admits(&all, component, "egress", "stranger", *port)),
            "{component}"
        );
    }
    assert!(named(&all, "Deployment", "ferry-mover").to_string().contains("--otlp-ca-file=/etc/ferry/otlp/ca.crt"));
    assert!([7404, 9090].iter().all(|port| !admits(&all, "runtime-manager", "ingress", "stranger", *port)));
}

#[tokio::test]
#[cfg_attr(not(feature = "test-tools"), ignore = "needs Helm")]
async fn each_entry_of_snapshots_has_a_follower_a_path_to_the_mover_and_an_expected_series() {
    let helm = Helm::find();
    let snapshots = json!({
        "east": {"cluster": "a", "recipients": ["age1x"], "withProviders": true, "keepDaily": 0},
        "west": {"cluster": "b", "unencrypted": true},
    });
    let values = json!({
        "metrics": {"enabled": true, "alerts": true}, "backups": {"url": "gs://vault/ferry/", "snapshots": snapshots},
    });
    let all = helm.template("ferry", &values).await;
    let groups = &named(&all, "PrometheusRule", "ferry-monitoring")["spec"]["groups"];
    for (at, name, cluster, flags) in [
        (0, "east", "a", "--recipient=age1x --snapshot --follow --with-providers --keep-daily=0"),
        (1, "west", "b", "--snapshot --follow"),
    ] {
        let (component, url) = (format!("snapshots-{name}"), format!("gs://vault/ferry/{name}"));
        let pod = &named(&all, "Deployment", &format!("ferry-{component}"))["spec"]["template"]["spec"];
        let line = Vec::from_iter(items(&pod["containers"][0]["args"]).filter_map(Value::as_str)).join(" ");
        assert!(line.starts_with(&format!("backup --from={cluster} --all-namespaces {flags} --url={url} ")), "{line}");

        assert!(
            admits(&all, &component, "egress", "mover", 7403) && admits(&all, "mover", "ingress", &component, 7403)
        );
        assert!(!admits(&all, &component, "egress", "stranger", 443));

        let rule = &groups[1]["rules"][at];
        assert_eq!(rule["labels"], json!({"namespace": "ferry", "management_cluster": cluster, "prefix": url}));
        assert!(groups[0].to_string().contains(&format!("({})", rule["record"].as_str().unwrap())));
    }
}

#[tokio::test]
#[cfg_attr(not(feature = "test-tools"), ignore = "needs Helm")]
async fn values_that_cannot_work_are_refused_by_name() {
    let helm = Helm::find();
    let scheduled = |more: Value| {
        let mut schedule = json!({"schedule": "@daily", "cluster": "east"});
        schedule.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        json!({"backups": {"url": "s3://vault", "schedules": {"daily": schedule}}})
    };
    let mut homeless = scheduled(json!({"unencrypted": true}));
    homeless["backups"]["url"] = "".into();
    let followed = |entry: Value| json!({"backups": {"url": "s3://vault", "snapshots": {"daily": entry}}});
    let sound = json!({"cluster": "east", "unencrypted": true});
    let mut clashing = scheduled(json!({"unencrypted": true}));
    clashing["backups"]["snapshots"] = json!({"daily": sound});
    let mut respelled = followed(sound);
    respelled["backups"]["url"] = "s3://vault/é".into();
    respelled["metrics"] = json!({"enabled": true, "alerts": true});
    for (values, named) in [
        (followed(json!({"cluster": "east"})), "backups.snapshots.daily needs either recipients"),
        (followed(json!({"cluster": "east", "unencrypted": true, "intervalSeconds": 900})), "intervalSeconds"),
        (clashing, "each would prune the other's archives"),
        (respelled, "in ASCII"),
        (json!({"mover": {"replica": 3}}), "replica"),
        (json!({"image": {"tag": 20240101}}), "tag"),
        (json!({"runtimeManager": {"config": {"kubernetesVersion": 1.30, "oidcDefaults": {}}}}), "kubernetesVersion"),
        (json!({"tls": {"source": "secrets"}}), ".tlsSecret"),
        (json!({"mover": {"tlsSecret": "own"}}), "tls.source=secrets"),
        (json!({"metrics": {"alerts": true}}), "metrics.alerts needs"),
        (scheduled(json!({})), "recipients or unencrypted"),
        (scheduled(json!({"unencrypted": true, "keep": 0})), "keep"),
        (homeless, "needs backups.url or backups.claim"),
    ] {
        helm.run("template ferry", &values, None).await.assert(1, named);
    }
}

#[tokio::test]
#[cfg_attr(not(feature = "test-tools"), ignore = "needs Helm")]
async fn rules_in_the_values_reach_discovery_and_the_mover() {
    let helm = Helm::find();
    let objects = helm.template("ferry", &json!({"rules": [{"kind": "*.example.com", "moves": "never"}]})).await;
    let text = named(&objects, "ConfigMap", "ferry-rules")["data"]["chart"].as_str().unwrap();
    let rules = Rules::only([RuleFile::parse("chart", text).unwrap()]);
    assert!(rules.of_kind("example.com", "Report").stays());
    let reads_them = |name| named(&objects, "Deployment", name).to_string().contains("--rules=/etc/ferry/rules/chart");
    assert_eq!(["ferry-discovery", "ferry-mover", "ferry-inventory"].map(reads_them), [true, true, false]);
}
