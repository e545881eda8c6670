//! The views in which a user looks something up: objects and runtimes.

use std::fs;

use ferry_sandbox::kyma::{self, Kim, KimOptions};
use serde_json::json;

use super::browser::{Browser, ENTER, ESCAPE};
use super::stage::{View, run};
use crate::rig::Case;

const SEARCH: &str = "input[type=search]";

#[tokio::test]
#[cfg_attr(not(feature = "test-tools"), ignore = "needs Chromium")]
async fn an_object_has_its_fate_reason_and_owner_as_of_the_latest_read() {
    let case = Case::new().await;
    let (browser, fleet) = tokio::join!(Browser::start(), case.seed(1));
    let cluster = fleet.get("Cluster", "wc0000").unwrap();
    let view = View::start([format!("--kubeconfig={}", case.planes.source.kubeconfig().display())]).await;
    browser.open(&view.link_to(&format!("/objects?namespaces={}", case.namespace))).await;
    browser.shows_exactly("[data-mark=toMove]", &format!("Would move {}", fleet.len())).await;
    let read_time = async || browser.evaluate("Date.parse(document.querySelector('main time').dateTime)").await;
    let first_read = read_time().await;

    // Every Machine has "x-k8s" in its API group, which the page does not show.
    browser.fill(SEARCH, "x-k8s").await;
    browser.shows(".notes", "Nothing found").await;

    case.add("Secret", "added", &[cluster]).await;
    case.add("ConfigMap", "stray", &[]).await;
    let by_flux = json!({"metadata": {"labels": {"kustomize.toolkit.fluxcd.io/name": "fleet"}}});
    case.source.patch(cluster, &by_flux).await.unwrap();
    // Show changes the address the first time, and leaves it as it is the second time.
    browser.click("button.primary").await;
    browser.shows("[role=alert]", "A move would be refused").await;
    let second_read = read_time().await;
    case.add("Secret", "added-too", &[cluster]).await;
    browser.click("button.primary").await;
    browser.shows_exactly("[data-mark=toMove]", &format!("Would move once unblocked {}", fleet.len() + 1)).await;
    assert!(first_read.as_u64() < second_read.as_u64() && second_read.as_u64() < read_time().await.as_u64());

    for (typed, texts) in [
        ("secret added-too", ["Would move once unblocked", "Selected with its owner. Owned by Cluster wc0000."]),
        ("stray", ["Would be left behind", "Nothing that is selected owns or names it."]),
        ("cluster wc0000", ["Blocks the move", "Flux"]),
    ] {
        browser.fill(SEARCH, typed).await;
        browser.click(".card:not([hidden])").await;
        for text in texts {
            browser.shows("dialog[open] li:first-child", text).await;
        }
        browser.press(ESCAPE).await;
    }
    browser.shows(".card:not([hidden]) .badge", "Blocked").await;
    browser.assert_readable("objects").await;

    // Tabs share the token, so a link that was cut off must not replace it.
    let working_tab = browser.new_tab().await;
    browser.open(&view.link[..view.link.len() - 5]).await;
    browser.shows("main h1", "Operations").await;
    browser.command("/window", json!({"handle": working_tab})).await;
    browser.click("button.primary").await;
    browser.shows(".card:not([hidden]) .badge", "Blocked").await;
    assert_eq!(browser.evaluate("localStorage.token").await, view.token());
    browser.assert_no_errors().await;
}

#[tokio::test]
#[cfg_attr(not(feature = "test-tools"), ignore = "needs Chromium")]
async fn a_failed_runtime_shows_its_whole_cause_and_the_filter_finds_what_is_shown() {
    let case = Case::new().await;
    let browser = Browser::start().await;
    kyma::install_crds(&case.source).await.unwrap();
    let kim = Kim::start(&case.source, &case.namespace, KimOptions::default()).await.unwrap();
    let directory = tempfile::tempdir().unwrap();
    let file = |name: &str, text: String| {
        fs::write(directory.path().join(name), text).unwrap();
        directory.path().join(name).display().to_string()
    };
    let own_keys = format!("namespace: {}\ntimeouts: {{settle: 1s}}", case.namespace);
    let config = file("config.yaml", format!("{}\n{own_keys}", ferry_runtime::EXAMPLE_CONFIG));
    let kubeconfig = case.planes.source.kubeconfig().display();
    let flags = format!("--config={config} --kubeconfig={kubeconfig} --state-namespace={}", case.state_namespace);
    let provision = async |id: &str| {
        let context = json!({"globalaccount_id": "acme", "subaccount_id": id, "user_id": "ada"});
        let order = json!({
            "instanceId": id, "shootName": id, "plan": "trial", "platformRegion": "cf-us10",
            "secretBindingName": "pool", "context": context, "parameters": {"name": id},
        });
        run(&format!("runtime provision -f {} {flags}", file(id, order.to_string()))).await
    };
    let cause = format!("{}and that is the last word", "the quota of the region is used up, ".repeat(8));
    kim.fail("shop", &cause);
    provision("shop").await.assert(1, "last word");
    provision("play").await.assert(0, "");
    run(&format!("runtime expire play {flags}")).await.assert(0, "Expired");

    let view = View::start(flags.split(' ')).await;
    browser.open(&view.link_to("/runtimes")).await;
    browser.shows("[data-key=shop] .cause", &cause).await;
    // Nothing is cut off, so it takes no pointer to read it.
    let is_cut = "[...document.querySelectorAll('[data-key=shop] *')].some((it) => it.title || \
                  getComputedStyle(it).overflow !== 'visible' && !it.closest('svg'))";
    assert_eq!(browser.evaluate(is_cut).await, false);
    let runtimes = view.call("runtime/ListRuntimes", json!({})).await["result"]["runtimes"].take();
    let shop = runtimes.as_array().unwrap().iter().find(|it| it["instanceId"] == "shop").unwrap();
    let shown_time = browser.evaluate("document.querySelector('[data-key=shop] time').dateTime").await;
    assert_eq!(shown_time, shop["lastOperation"]["updateTime"]);
    browser.assert_readable("runtimes").await;

    browser.fill(SEARCH, "expired").await;
    browser.shows_exactly("tbody strong", "play").await;
    browser.tab_to("nav a[href='#/providers']").await;
    browser.press(ENTER).await;
    browser.shows("tbody", "docker").await;
    browser.assert_readable("providers").await;
    browser.command("/back", json!({})).await;
    browser.shows_exactly("tbody strong", "play").await;
    assert_eq!(browser.evaluate(&format!("document.querySelector('{SEARCH}').value")).await, "expired");
    browser.assert_no_errors().await;
}
