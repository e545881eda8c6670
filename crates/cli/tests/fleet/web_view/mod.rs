//! `ferry ui` and its page, in a real browser and on real moves.

mod browser;
mod commands;
mod finished;
mod lookups;
mod stage;

use std::convert::Infallible;

use ferry_sandbox::{Fault, Programs};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use rustix::process::Signal;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use self::browser::{Browser, ENTER, ESCAPE, RIGHT};
use self::stage::{Gate, Tunnel, View, cluster_flags, run};
use crate::rig::script::reply;
use crate::rig::world::{Side, World};
use crate::rig::{Case, Finished, Service, ferry, registering, signal};

const MARKUP: &str = "<img src=x onerror=document.title='ran'><b>bold</b>";
const CURRENT_PHASE: &str = ".timeline [aria-current]";

#[tokio::test]
#[cfg_attr(not(feature = "test-tools"), ignore = "needs Chromium")]
async fn the_page_follows_a_move_through_a_dropped_connection_and_keeps_markup_as_text() {
    let case = Case::new().await;
    let browser = Browser::start().await;
    let fleet = case.seed(2).await;
    let paused = json!({"metadata": {"annotations": {"ferry.dev/paused-by": MARKUP}}, "spec": {"paused": true}});
    World::new(&case, &fleet).meddle(Side::Source, "Cluster", "wc0001", &paused).await;
    let copying = Gate::before(&case.planes.target, "POST", "/machines").await;
    let deleting = Gate::before(&case.planes.source, "DELETE", "/clusters/").await;
    let flags = vec![
        registering("old", deleting.relay.kubeconfig()),
        registering("new", copying.relay.kubeconfig()),
        format!("--state-namespace={}", case.state_namespace),
    ];
    let (discovery, inventory) = tokio::join!(Service::start("discovery", &flags), Service::start("inventory", &flags));
    let peers = [&discovery, &inventory].map(|peer| format!("--{}={}", peer.name, peer.url));
    let mover = Service::start("mover", [&flags, &peers[..]].concat()).await;
    let servers = [&discovery, &inventory, &mover].map(|it| format!("--server={}={}", it.name, it.url));
    let start = |line: &str| ferry(line.split(' ')).args(&servers).spawn().unwrap();
    let move_line = format!("move --from old --to new -n {} --settle 100ms", case.namespace);
    let view = View::start(&servers).await;
    let tunnel = Tunnel::to(&view).await;
    browser.open(&tunnel.link).await;
    browser.shows("main", "No operations yet").await;

    // The target refuses the first move, in words that hold markup.
    copying.set(Some(reply(422, MARKUP)));
    Finished::of(start(&move_line)).await.assert(1, MARKUP);
    browser.shows("td .clipped", MARKUP).await;
    assert_no_markup(&browser).await;
    browser.tab_to(".row-link").await;
    browser.press(ENTER).await;
    browser.shows("[role=alert]", MARKUP).await;
    browser.shows(".findings", &format!("the operation {MARKUP} paused it")).await;
    browser.shows(".activity", MARKUP).await;
    browser.shows_exactly(".legend li", &format!("Not moved {}", fleet.len())).await;
    assert_no_markup(&browser).await;

    copying.set(None);
    let mut moving = start(&move_line);
    browser.command("/back", json!({})).await;
    browser.shows("tbody tr:first-child", "Running").await;
    browser.tab_to("tbody tr:first-child .row-link").await;
    browser.press(ENTER).await;
    browser.shows(CURRENT_PHASE, "Copy").await;
    browser.shows(".pauses", "wc0000Paused").await;
    browser.shows(".pauses", "wc0001Stays paused").await;

    // The rest of the copy, the commit and most of the deletes happen while the page is cut off.
    tunnel.is_cut.send_replace(true);
    browser.shows("#connection", "Disconnected").await;
    copying.set(Some(Fault::None));
    deleting.reached().await;
    browser.shows(CURRENT_PHASE, "Copy").await;
    tunnel.is_cut.send_replace(false);
    browser.shows(CURRENT_PHASE, "Delete").await;
    deleting.set(Some(Fault::None));
    browser.shows(".title", "Succeeded").await;
    assert!(moving.wait().await.unwrap().success());

    let sequence = view.call("mover/ListOperations", json!({})).await["result"]["operations"][0]["sequence"].take();
    assert_eq!(browser.text("[aria-label=Activity] .aside").await, format!("{} events, none missed", text(&sequence)));
    browser.shows("[data-mark=moved] strong", &fleet.len().to_string()).await;
    browser.shows(".pauses", "wc0000Resumed").await;
    assert!(!browser.text("main").await.contains("Disconnected"));

    browser.tab_to(".card").await;
    browser.press(RIGHT).await;
    browser.press(ENTER).await;
    browser.shows("dialog[open] .tree li:first-child", "Cluster wc0001").await;
    browser.shows_exactly("dialog[open] .tree li:first-child .fate", "Moved").await;
    browser.press(ESCAPE).await;
    browser.shows(".card:focus", "wc0001").await;

    let origin = tunnel.link.split_once('#').unwrap().0;
    browser.open(&format!("{origin}#/providers?source=old&target=new")).await;
    browser.shows("tr[data-key='InfrastructureProvider/docker']", "Same version").await;
    browser.open(&format!("{origin}#/runtimes")).await;
    browser.shows("main", "--server runtime-manager=URL").await;

    // A dry run has no record, so its objects come from the mover's memory.
    let other = case.another().await;
    let objects = other.seed(1).await.len();
    let mut request = other.move_request();
    (request.source, request.target) = ("old".into(), "new".into());
    request.validate_only = true;
    request.labels.insert("ticket".into(), "ops-7".into());
    ferry_api::mover_client(ferry_api::channel(&mover.url).unwrap()).r#move(request).await.unwrap();
    browser.open(&format!("{origin}#/operations?filter=ticket=ops-7")).await;
    browser.shows_exactly(".row-link", &format!("Move of {} (dry run)", other.namespace)).await;
    browser.click(".row-link").await;
    browser.shows_exactly(".legend li", &format!("Would move {objects}")).await;
    browser.shows_exactly(".heading .labels", "ticket=ops-7").await;

    // The fleet that has just moved still uses this provider.
    Finished::of(start("providers delete -i docker --from new --dry-run")).await.assert(3, "PROVIDER_IN_USE");
    browser.open(&format!("{origin}#/operations/latest")).await;
    browser.shows(".title", "Delete of providers (dry run)Failed").await;
    browser.shows("[aria-label=Providers] tbody", "infrastructure-docker").await;
    browser.assert_readable("provider-change").await;
    browser.assert_no_errors().await;
}

#[tokio::test]
#[cfg_attr(not(feature = "test-tools"), ignore = "needs Chromium")]
async fn the_page_shows_the_move_of_another_process_late_and_no_other_origin_can_read_it() {
    let case = Case::new().await.renamed();
    let browser = Browser::start().await;
    let fleet = case.seed(2).await;
    let deleting = Gate::before(&case.planes.source, "DELETE", "/clusters/wc0001").await;
    let flags = cluster_flags(&case, deleting.relay.kubeconfig(), case.planes.target.kubeconfig());
    let options = format!("-n {} --to-namespace {} --wave-size 1", case.namespace, case.target_namespace);
    let moving = ferry(format!("move {flags} {options} --settle 100ms").split(' ')).spawn().unwrap();

    // By now the source has lost one Cluster, and all that the other owned.
    deleting.reached().await;
    let view = View::start(flags.split(' ')).await;
    browser.open(&view.link_to("/operations/latest")).await;
    browser.shows(CURRENT_PHASE, "Delete").await;
    browser.shows(".card:first-child", "wc000024 objects, all done").await;
    browser.shows(".card.paused", "wc0001").await;
    browser.shows(".pauses", "wc0000 wave 1Resumed").await;
    deleting.set(Some(Fault::None));
    Finished::of(moving).await.assert(0, "Moved");
    browser.shows(".title", "Succeeded").await;

    // Loaded anew, it has only the record to go by.
    browser.command("/refresh", json!({})).await;
    browser.shows("[data-mark=moved] strong", &fleet.len().to_string()).await;
    assert_eq!(browser.evaluate("document.querySelectorAll('[data-phase=PHASE_COPY] .bar').length").await, 2);
    assert!(!browser.text(".pauses").await.contains('≈'));
    browser.assert_no_errors().await;

    let (origin, token) = (format!("http://{}", view.address()), view.token());
    let read = |options: &str| {
        let call = format!("fetch('{origin}/api/mover/ListOperations', {{method: 'POST', body: '{{}}', {options}}})");
        format!("{call}.then((reply) => reply.text()).catch((error) => error.name)")
    };
    let with_token = read(&format!("headers: {{authorization: 'Bearer {token}'}}"));
    let traces = "JSON.stringify([location.href, document.cookie, document.referrer])";
    assert!(text(&browser.evaluate(&with_token).await).contains(&case.namespace));
    assert!(!text(&browser.evaluate(traces).await).contains(token));

    browser.evaluate(&format!("void (location.href = '{}')", serve(format!("<iframe src='{origin}'>")).await)).await;
    browser.shows("h1", "Another page").await;
    assert_eq!(browser.evaluate("document.referrer + document.cookie + localStorage.length").await, "0");
    for attempt in [with_token, read("credentials: 'include'"), read("mode: 'no-cors'")] {
        assert_eq!(browser.evaluate(&attempt).await, "TypeError", "{attempt}");
    }
    browser.command("/frame", json!({"id": 0})).await;
    browser.shows("body", "refused to connect").await;

    // At another port the page has an origin of its own, and so no token from before.
    browser.open(&Tunnel::to(&view).await.link.replace(token, "wrong")).await;
    browser.shows("#outage", "This page is locked").await;
}

#[tokio::test]
#[cfg_attr(not(feature = "test-tools"), ignore = "needs Chromium")]
async fn a_recovery_has_a_verdict_for_each_cluster_and_its_snapshot_an_age() {
    let case = Case::new().await;
    let (browser, _) = tokio::join!(Browser::start(), case.seed(2));
    let directory = tempfile::tempdir().unwrap();
    let [source, target] = [&case.planes.source, &case.planes.target].map(|it| it.kubeconfig().display());
    let url = format!("file://{}", directory.path().display());
    run(&format!("backup --snapshot --kubeconfig={source} -n {} --url={url}", case.namespace)).await.assert(0, "");
    let flags = format!("--to-kubeconfig={target} --state-namespace={}", case.state_namespace);
    // The generated kubeconfigs are placeholders, so the workload clusters are out of reach.
    run(&format!("recover --source-is-fenced --accept wc0000 {flags} --url={url}")).await.assert(4, "wc0001");

    let view = View::start(flags.split(' ')).await;
    browser.open(&view.link_to("/operations/latest")).await;
    browser.shows(".title", "Recovery").await;
    browser.shows("[role=alert]", "1 Cluster held, and still paused").await;
    let verdicts = "[aria-label=Verdicts] tbody :is(strong, .badge)";
    browser.shows_exactly(verdicts, "wc0001\nHeld\nwc0000\nPassed with warnings").await;
    browser.shows("[aria-label=Verdicts] tbody tr:first-child [data-label=Why]", "wc0001").await;
    browser.shows("[data-phase=PHASE_COMPARE]:not(.ahead)", "Compare").await;
    browser.assert_readable("recovery").await;

    let id = browser.text(".heading.operation p > code").await;
    run(&format!("operations resume {id} --accept wc0001 {flags}")).await.assert(0, "");
    browser.shows(".title", "Succeeded").await;
    browser.shows_exactly(verdicts, "wc0000\nPassed with warnings\nwc0001\nPassed with warnings").await;
    assert!(!browser.text("main").await.contains("still paused"));

    // Both copies are stored now. Only a name tells how old the contents are.
    let snapshot = directory.path().read_dir().unwrap().next().unwrap().unwrap().path();
    let earlier = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(73);
    let dated = format!("ferry-{}.000Z-0123abcd.tar.zst", earlier.strftime("%Y%m%dT%H%M%S"));
    std::fs::copy(&snapshot, directory.path().join("copy.tar.zst")).unwrap();
    std::fs::rename(&snapshot, directory.path().join(dated)).unwrap();
    browser.open(&view.link_to("/snapshots")).await;
    browser.shows("main", "Name a prefix").await;
    browser.fill("input[name=url]", &url).await;
    browser.press(ENTER).await;
    browser.shows_exactly("td[data-label=Age]", "Unknown\n3 days").await;
    assert!(browser.figure("Age of the newest").await.starts_with("3 days: "));
    browser.assert_readable("snapshots").await;
    browser.assert_no_errors().await;
}

#[tokio::test]
#[cfg_attr(not(feature = "test-tools"), ignore = "needs Chromium")]
async fn the_demo_moves_its_fleet_without_a_false_alarm_and_leaves_runtimes_to_look_at() {
    let programs = Programs::locate().await.unwrap();
    let mut command = ferry(["demo", "--ui", "--clusters", "1"]);
    command.env("KUBEBUILDER_ASSETS", programs.etcd.parent().unwrap());
    let (browser, mut demo) = tokio::join!(Browser::start(), View::spawn(&mut command));
    let collect = "document.querySelectorAll('.notice, .findings li').forEach((it) => alarms.add(it.textContent))";
    let everything = "{subtree: true, childList: true, characterData: true}";
    let script = format!("alarms = new Set(); new MutationObserver(() => {collect}).observe(document, {everything})");
    browser.devtools("Page.addScriptToEvaluateOnNewDocument", json!({"source": script})).await;
    browser.open(&demo.link).await;
    browser.shows_exactly(".legend li", "Moved 56").await;
    assert_eq!(browser.evaluate("[...alarms]").await, json!([]));
    assert!(!browser.text(".activity").await.contains("finalizer"));
    let id = browser.text(".heading.operation p > code").await;
    let findings = demo.call("mover/GetOperation", json!({"id": id})).await["result"]["operation"]["findings"].take();
    assert!(findings.to_string().contains("finalizer"), "there was no warning to hide");
    browser.assert_no_errors().await;
    demo.printed("runtime operations list").await;

    let operations = demo.call("mover/ListOperations", json!({})).await;
    assert_eq!(operations["result"]["operations"][0]["state"], "STATE_SUCCEEDED");
    let runtimes = demo.call("runtime/ListRuntimes", json!({})).await["result"]["runtimes"].take();
    let facts = |it: &Value| json!([it["instanceId"], it["state"], it["driver"], it["specJson"]]);
    let expected = ["playground", "shop"].map(|id| json!([id, "RUNTIME_STATE_READY", "DRIVER_KIM", null]));
    assert_eq!(runtimes.as_array().unwrap().iter().map(facts).collect::<Vec<_>>(), expected);
    signal(&demo.child, Signal::INT);
    assert!(demo.child.wait().await.unwrap().success());
}

#[tokio::test]
async fn flags_that_cannot_work_are_refused_at_once() {
    for (line, text) in [
        ("ui --listen 192.0.2.1:0", "not a loopback address"),
        ("ui --from old", "add --server"),
        ("ui --server http://127.0.0.1:1 --kubeconfig a", "cannot be used with --server"),
        ("ui --config /nonexistent", "/nonexistent"),
    ] {
        run(line).await.assert(2, text);
    }
}

async fn assert_no_markup(browser: &Browser) {
    let found = browser.evaluate("document.querySelectorAll('main img, main b').length").await;
    assert_eq!((found, browser.evaluate("document.title").await), (json!(0), json!("Operations · Ferry")));
}

/// Serves a page on another port of loopback, and returns its URL.
async fn serve(content: String) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let page = format!("<!doctype html><h1>Another page</h1>{content}");
    let answer = service_fn(move |_| std::future::ready(Ok::<_, Infallible>(http::Response::new(page.clone()))));
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(socket), answer.clone()));
        }
    });
    url
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}
