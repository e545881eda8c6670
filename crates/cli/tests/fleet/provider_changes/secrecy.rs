//! The values of variables reach the providers' objects, and nothing else.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use ferry_sandbox::{Fault, Relay, RelayedRequest};
use flate2::read::GzDecoder;
use uuid::Uuid;

use super::fixtures::{Cluster, INSTALL, Release};
use crate::rig::Finished;
use crate::rig::script::reply;

/// Each value holds this.
const MARK: &str = "s3cr3t";
/// The first goes into a Secret, and the second into a Deployment.
const FIRST: [(&str, &str); 2] = [("ACME_PASSWORD", "s3cr3t-first"), ("ACME_REGION", "s3cr3t-north")];
const SECOND: [(&str, &str); 2] = [("ACME_PASSWORD", "s3cr3t-second"), ("ACME_REGION", "s3cr3t-south")];
/// Both forms of output, with every object and every log line.
const LOUDLY: [&str; 2] = ["-v 6", "-v 6 -o json"];

#[track_caller]
fn assert_hides(text: &str) {
    for mark in [MARK.to_owned(), BASE64_STANDARD.encode(MARK)] {
        let leaks = Vec::from_iter(text.lines().filter(|line| line.contains(&mark)));
        assert_eq!(leaks, [""; 0]);
    }
}

#[track_caller]
fn assert_discreet(finished: &Finished, code: i32, text: &str) {
    finished.assert(code, text);
    assert_hides(&finished.stdout);
    assert_hides(&finished.stderr);
}

/// Also asserts that there are records, and that they can be read here.
async fn assert_records_are_discreet(cluster: &Cluster) {
    let mut text = String::new();
    for record in cluster.client.list("v1", "ConfigMap", "ferry-system").await.unwrap() {
        text += &record.to_string();
        for packed in record["binaryData"].as_object().unwrap().values() {
            let packed = BASE64_STANDARD.decode(packed.as_str().unwrap()).unwrap();
            GzDecoder::new(packed.as_slice()).read_to_string(&mut text).unwrap();
        }
    }
    assert!(text.contains("infrastructure-acme"), "{text}");
    assert_hides(&text);
    cluster.assert_released().await;
}

#[tokio::test]
async fn no_value_shows_in_a_dry_run_an_install_an_upgrade_or_their_records() {
    let cluster = Cluster::empty().await;
    cluster.repository.publish(Release::acme("v1.1.0"));
    for (line, variables) in [(INSTALL, FIRST), ("providers upgrade", SECOND)] {
        for loudly in LOUDLY {
            let dry_run = cluster.run_configured(&format!("{line} {loudly} --dry-run"), &variables).await;
            assert_discreet(&dry_run, 0, "acme-credentials");
        }
        let id = Uuid::new_v4();
        let run = cluster.run_configured(&format!("{line} -v 6 -o json --request-id {id}"), &variables).await;
        assert_discreet(&run, 0, "acme-credentials");
        assert_discreet(&cluster.run(&format!("operations get {id} -o json")).await, 0, "ACME_PASSWORD");
        assert_eq!(cluster.acme_password().await, variables[0].1);
    }

    // These values are known only from the cluster.
    cluster.repository.publish(Release::acme("v1.2.0").replacing("name: REGION", "name: ZONE"));
    assert_discreet(&cluster.run_configured("providers upgrade -v 6 --dry-run", &[]).await, 0, "ZONE");
    assert_discreet(&cluster.run("providers delete -i acme -v 6 --dry-run").await, 0, "acme-credentials");
    assert_records_are_discreet(&cluster).await;
}

#[tokio::test]
async fn no_value_shows_when_the_api_server_or_the_parser_quotes_it() {
    let cluster = Cluster::empty().await;
    let no_label = [FIRST[0], ("ACME_TEAM", "s3cr3t is no label")];
    // The namespace does not exist yet, so the API server cannot be asked before the first write.
    let install = cluster.run_configured(&format!("{INSTALL} -v 6"), &no_label).await;
    assert_discreet(&install, 1, "spec.template.labels");

    cluster.run_configured(INSTALL, &FIRST).await.assert(0, "");
    cluster.repository.publish(Release::acme("v1.1.0"));
    let before = cluster.contents().await;
    for loudly in LOUDLY {
        let line = format!("providers upgrade {loudly}");
        for value in ["s3cr3t is no label", r#"s3cr3t \"in quotes\""#, r"s3cr3t\\with a backslash"] {
            let refused = cluster.run_configured(&line, &[("ACME_TEAM", value)]).await;
            assert_discreet(&refused, 3, "spec.template.labels");
        }
        let no_yaml = cluster.run_configured(&line, &[("ACME_PASSWORD", "s3cr3t: [s3cr3t")]).await;
        assert_discreet(&no_yaml, 3, "acme");
    }
    cluster.contents().await.assert_untouched_since(&before);
    assert_records_are_discreet(&cluster).await;
}

#[tokio::test]
async fn no_value_of_the_source_shows_when_the_target_refuses_a_clone() {
    let (source, target) = Cluster::pair().await;
    source.edit_acme(|pod| pod["containers"][0]["env"][0]["value"] = "s3cr3t-north".into()).await;
    // It plays a policy that quotes what it refuses.
    let policy = |request: RelayedRequest| {
        let region = request.body["spec"]["template"]["spec"]["containers"][0]["env"][0]["value"].as_str();
        std::future::ready(region.map_or(Fault::None, |it| reply(422, &format!("the region {it} is not allowed"))))
    };
    let relay = Relay::start(target.plane(), policy).await.unwrap();

    let mut clone = source.command("providers clone -v 6");
    clone.arg("--to-kubeconfig").arg(relay.kubeconfig());
    assert_discreet(&Finished::run(clone).await, 1, "is not allowed");
    assert!(!target.has("Secret acme-system/acme-credentials").await);
    assert_records_are_discreet(&target).await;
}
