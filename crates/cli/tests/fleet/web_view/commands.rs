//! The commands that the page suggests, pasted into a shell as they stand.

use std::fs;

use tokio::process::Command;

use super::browser::Browser;
use super::stage::{Gate, View, cluster_flags, run};
use crate::access::site::{Site, cli};
use crate::rig::script::reply;
use crate::rig::{Case, Finished, ferry};

#[tokio::test]
#[cfg_attr(not(feature = "test-tools"), ignore = "needs Chromium")]
async fn the_resume_command_of_embedded_services_works_in_another_directory() {
    let case = Case::new().await;
    let (browser, fleet) = tokio::join!(Browser::start(), case.seed(2));
    let deleting = Gate::before(&case.planes.source, "DELETE", "/clusters/wc0001").await;
    deleting.set(Some(reply(403, "not today")));
    let flags = cluster_flags(&case, deleting.relay.kubeconfig(), case.planes.target.kubeconfig());
    run(&format!("move {flags} -n {} --wave-size 1 --settle 100ms", case.namespace)).await.assert(4, "not today");

    let directory = tempfile::Builder::new().prefix("it's $HOME; \"a\" ").tempdir().unwrap();
    fs::copy(case.planes.source.kubeconfig(), directory.path().join("old")).unwrap();
    fs::copy(case.planes.target.kubeconfig(), directory.path().join("new")).unwrap();
    let mut command = ferry(["ui", "--to-kubeconfig", "new", "--state-namespace", &case.state_namespace]);
    let view = View::spawn(command.env("KUBECONFIG", "old").current_dir(&directory)).await;
    browser.open(&view.link_to("/operations/latest")).await;
    browser.shows("[role=alert]", "stopped halfway in wave 2 of 2").await;
    browser.shows(".notice.warn", &format!("Not finished: Cluster {}/wc0001", case.namespace)).await;
    browser.shows(".card:first-child", "wc000024 objects, all done").await;
    browser.assert_readable("stopped").await;

    paste(&browser.text(".command code").await).await.assert(0, "Moved");
    // Another process has finished it, and has kept the objects of the first wave.
    browser.shows_exactly(".legend li", &format!("Moved {}", fleet.len())).await;
    case.assert_moved(&fleet).await;
    browser.assert_no_errors().await;
}

#[tokio::test]
#[cfg_attr(not(feature = "test-tools"), ignore = "needs Chromium")]
async fn over_tls_a_tenant_sees_and_resumes_its_own_move_and_nothing_else() {
    let case = Case::new().await;
    let site = Site::new(&case);
    let (browser, fleet, ([discovery, inventory], flags), tenant) =
        tokio::join!(Browser::start(), case.seed(1), site.start_peers(), site.account("tenant"));
    let namespace = &case.namespace;
    let mover = site.start("mover", &flags).await;
    site.grant(&format!("move-from,move-to clusters - {namespace}"), &[&tenant.name]).await;
    site.grant(&format!("get operations,graphs - {namespace}"), &[&tenant.name]).await;
    site.grant("get providers source -", &[&tenant.name]).await;

    let line = format!("move --from source --to target -n {namespace} --settle 100ms --keep-paused");
    Finished::run(cli(&mover.url, &tenant.credentials, &line)).await.assert(0, "paused");
    let foreign = uuid::Uuid::new_v4();
    let line = format!("move --from source --to target -n {} --request-id {foreign}", case.another().await.namespace);
    Finished::run(cli(&mover.url, &site.admin(), &line)).await.assert(0, "");

    let line = format!("ui --from source --server=discovery={} --server=inventory={}", discovery.url, inventory.url);
    let url_with_password = mover.url.replace("://", "://someone:hunter2@");
    let view = View::spawn(&mut cli(&url_with_password, &tenant.credentials, &line)).await;
    browser.open(&view.link).await;
    browser.shows_exactly(".row-link", &format!("Move of {namespace}")).await;
    for (address, text) in [
        (format!("/operations/{foreign}"), "Not allowed"),
        ("/providers".into(), "docker"),
        ("/providers?target=target".into(), "Not allowed"),
        (format!("/objects?namespaces={namespace}"), "Read at"),
        ("/objects".into(), "Not allowed"),
    ] {
        browser.open(&view.link_to(&address)).await;
        browser.shows("main", text).await;
    }

    browser.open(&view.link_to("/operations/latest")).await;
    browser.shows(".heading", &format!("by {}", tenant.name)).await;
    let command = browser.text(".command code").await;
    let token = fs::read_to_string(tenant.credentials.token_file.as_ref().unwrap()).unwrap();
    assert!(!command.contains(token.trim()) && !command.contains("hunter2"), "{command}");
    paste(&command).await.assert(0, "Moved");
    browser.shows(".title", "Succeeded").await;
    browser.shows_exactly(".legend li", &format!("Moved {}", fleet.len())).await;
    case.assert_moved(&fleet).await;

    mover.stop().await;
    browser.shows_exactly("#connection", "No answer from mover").await;
    browser.shows("main [role=alert]", "Check that it runs").await;
    browser.assert_no_errors().await;
}

/// Runs a line in a shell that has neither the view's directory nor its environment.
async fn paste(line: &str) -> Finished {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", line]).current_dir("/").env_clear().env("HOME", "/nonexistent").kill_on_drop(true);
    shell.stdout(std::process::Stdio::piped()).stderr(std::process::Stdio::piped());
    Finished::run(shell).await
}
