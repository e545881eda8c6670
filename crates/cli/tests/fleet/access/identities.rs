//! Certificates and tokens that rotate, rights that are withdrawn, and reviews that cannot be made.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use ferry_api::{Credentials, Link};
use ferry_sandbox::{Fault, Relay, RelayedRequest};

use super::pki::Authority;
use super::site::{Site, link, outcome};
use super::web::{GRAPH, graph_request};
use crate::rig::{Case, Finished, Service, eventually, ferry};

fn replace(old: &Credentials, new: &Credentials, file: fn(&Credentials) -> &Option<std::path::PathBuf>) {
    fs::copy(file(new).as_ref().unwrap(), file(old).as_ref().unwrap()).unwrap();
}

#[tokio::test]
async fn both_ends_follow_their_files_when_certificates_and_tokens_rotate() {
    let case = Case::new().await;
    let (site, successor) = (Site::new(&case), Authority::new());
    let service = site.start("discovery", &[]).await;
    let ask = async |link: Link| outcome(link, GRAPH, &graph_request(&case)).await;

    let (weak, strong) = tokio::join!(site.account("weak"), site.account("strong"));
    site.grant(&format!("get graphs source {}", case.namespace), &[&strong.name]).await;
    let bearer = link(&service, &weak.credentials);
    assert_eq!(ask(bearer.clone()).await, "PermissionDenied NOT_PERMITTED");
    replace(&weak.credentials, &strong.credentials, |it| &it.token_file);
    assert_eq!(ask(bearer).await, "Ok");
    let both = Credentials { token_file: site.bearing("expired").token_file, ..site.admin() };
    assert_eq!(ask(link(&service, &both)).await, "Unauthenticated TOKEN_REJECTED");

    let (old, new) = (site.admin(), successor.issue("admin", "system:masters"));
    assert_eq!(
        ask(link(&service, &Credentials { ca_file: old.ca_file.clone(), ..new.clone() })).await,
        "no connection"
    );
    assert_eq!(ask(link(&service, &new)).await, "no connection");

    let serving = successor.issue("ferry", "services");
    replace(&site.serving, &serving, |it| &it.cert_file);
    assert_eq!(ask(link(&service, &old)).await, "Ok", "a certificate without its key changes nothing");
    replace(&site.serving, &serving, |it| &it.key_file);
    replace(&site.serving, &serving, |it| &it.ca_file);
    assert_eq!(ask(link(&service, &new)).await, "Ok");
    let renewing = link(&service, &old);
    assert_eq!(ask(renewing.clone()).await, "no connection");
    replace(&old, &new, |it| &it.cert_file);
    replace(&old, &new, |it| &it.key_file);
    eventually("the new certificate used", async || (ask(renewing.clone()).await == "Ok").then_some(())).await;
}

#[tokio::test]
async fn a_call_is_refused_when_its_review_fails_and_soon_after_its_right_is_withdrawn() {
    let (case, is_down) = (Case::new().await, Arc::new(AtomicBool::new(true)));
    let seen = is_down.clone();
    let hook = move |request: RelayedRequest| {
        let fails = seen.load(SeqCst) && request.path.ends_with("reviews");
        let message = format!("refused: {}", request.body["spec"]["token"]);
        std::future::ready(if fails { Fault::Reply { status: 403, message } } else { Fault::None })
    };
    let relay = Relay::start(&case.planes.source, hook).await.unwrap();
    let site = Site { clusters: [relay.kubeconfig(); 2], ..Site::new(&case) };
    let (service, user) = tokio::join!(site.start("discovery", &[]), site.account("user"));
    let binding = site.grant(&format!("get graphs source {}", case.namespace), &[&user.name]).await;
    let ask = async |credentials| outcome(link(&service, credentials), GRAPH, &graph_request(&case)).await;

    let admin = site.admin();
    assert_eq!([ask(&user.credentials).await, ask(&admin).await], ["Unavailable REVIEW_FAILED"; 2]);
    is_down.store(false, SeqCst);
    assert_eq!(ask(&user.credentials).await, "Ok");
    case.source.delete(&binding).await.unwrap();
    // The service is not asked for a graph that it could build, which keeps the wait cheap.
    let unknown = [&graph_request(&case)[..], b"\x22\x01!"].concat();
    let is_denied =
        async || outcome(link(&service, &user.credentials), GRAPH, &unknown).await.contains("NOT_PERMITTED");
    eventually("the right withdrawn", async || is_denied().await.then_some(())).await;

    let (token, log) = (fs::read_to_string(user.credentials.token_file.unwrap()).unwrap(), service.stop().await);
    let log = serde_json::to_string(&log).unwrap();
    assert!(log.contains("cannot review a token") && !log.contains(token.trim()), "{log}");
}

#[tokio::test]
async fn settings_that_cannot_work_stop_a_service_and_the_cli_with_the_cause() {
    let authority = Authority::new();
    let (ours, theirs) = (authority.issue("a", "b"), authority.issue("c", "d"));
    let [certificate, key, other_key] =
        [ours.cert_file, ours.key_file, theirs.key_file].map(|it| it.unwrap().display().to_string());
    for (flags, cause) in [
        ("--token-audience=ferry".into(), "--in-cluster or --state-cluster"),
        (format!("--tls-cert-file={certificate} --tls-key-file={other_key}"), "not the certificate's key"),
        (format!("--tls-cert-file={key} --tls-key-file={key}"), "holds no certificate"),
        (format!("--client-ca-file={certificate}"), "--tls-cert-file"),
        ("--allow-origin=*".into(), "wildcard"),
    ] {
        let output = Service::command("inventory").args(flags.split(' ')).output().await.unwrap();
        let log = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && log.contains(cause), "{flags}: {log}");
    }
    for (flags, cause) in [
        (format!("--token-file={key}"), "add --server"),
        (format!("--server=http://127.0.0.1:1 --from=a --token-file={key}"), "one token and nothing else"),
        (format!("--server=http://127.0.0.1:1 --from=a --ca-file={certificate}"), "https://"),
        (
            format!("--server=https://127.0.0.1:1 --from=a --ca-file={certificate} --cert-file={certificate}"),
            "go together",
        ),
    ] {
        Finished::run(ferry(["graph"].into_iter().chain(flags.split(' ')))).await.assert(2, cause);
    }
}
