//! Headless Chromium, driven through WebDriver.

use std::path::Path;
use std::process::Stdio;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rustix::process::{Pid, Signal, geteuid, kill_process_group};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use crate::rig::eventually;

pub const TAB: char = '\u{e004}';
pub const ENTER: char = '\u{e007}';
pub const ESCAPE: char = '\u{e00c}';
pub const RIGHT: char = '\u{e014}';

/// It talks to nothing but the pages that a test serves.
const FLAGS: [&str; 9] = [
    "--headless",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-dev-shm-usage",
    "--window-size=1300,1000",
];

pub struct Browser {
    http: reqwest::Client,
    session: String,
    driver: Child,
    _home: TempDir,
}

impl Browser {
    pub async fn start() -> Self {
        let chromium = ferry_sandbox::required_tool("chromium");
        let driver = ferry_sandbox::required_tool("chromedriver");
        let home = tempfile::tempdir().unwrap();
        let mut command = Command::new(driver);
        command.arg("--port=0").envs(["HOME", "TMPDIR"].map(|name| (name, home.path())));
        let mut driver = command.process_group(0).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(driver.stdout.take().unwrap()).lines();
        let port = loop {
            let line = lines.next_line().await.unwrap().expect("chromedriver ended before it listened");
            if let Some((_, port)) = line.split_once("started successfully on port ") {
                break port.trim_end_matches('.').to_owned();
            }
        };
        tokio::spawn(async move { while let Ok(Some(_)) = lines.next_line().await {} });

        let mut flags = FLAGS.map(String::from).to_vec();
        flags.push(format!("--user-data-dir={}", home.path().join("profile").display()));
        flags.extend(geteuid().is_root().then(|| "--no-sandbox".into()));
        let mut browser =
            Self { http: http(), session: format!("http://127.0.0.1:{port}/session"), driver, _home: home };
        let options = json!({"goog:chromeOptions": {"binary": chromium, "args": flags}});
        let created = browser.command("", json!({"capabilities": {"alwaysMatch": options}})).await;
        browser.session += &format!("/{}", created["sessionId"].as_str().unwrap());
        browser
    }

    pub async fn command(&self, path: &str, body: Value) -> Value {
        let reply = self.http.post(format!("{}{path}", self.session)).json(&body).send().await.unwrap();
        let (status, mut answer) = (reply.status(), reply.json::<Value>().await.unwrap());
        assert!(status.is_success(), "{path}: {}", answer["value"]["message"]);
        answer["value"].take()
    }

    pub async fn open(&self, url: &str) {
        self.command("/url", json!({"url": url})).await;
    }

    /// The value of an expression in the page, awaited if it is a promise.
    pub async fn evaluate(&self, expression: &str) -> Value {
        self.command("/execute/sync", json!({"script": format!("return {expression}"), "args": []})).await
    }

    /// The text of all that a selector finds.
    pub async fn text(&self, selector: &str) -> String {
        let all =
            format!("[...document.querySelectorAll({})].map((it) => it.textContent).join('\\n')", json!(selector));
        self.evaluate(&all).await.as_str().unwrap().into()
    }

    /// Waits until what a selector finds holds a text.
    pub async fn shows(&self, selector: &str, text: &str) {
        self.wait_for(selector, text, |seen| seen.contains(text)).await;
    }

    /// Waits until what a selector finds is a text, with a line for each element.
    pub async fn shows_exactly(&self, selector: &str, text: &str) {
        self.wait_for(selector, text, |seen| seen == text).await;
    }

    async fn wait_for(&self, selector: &str, text: &str, fits: impl Fn(&str) -> bool) {
        let mut seen = String::new();
        eventually(&format!("{text:?} in {selector}"), async || {
            let before = std::mem::replace(&mut seen, self.text(selector).await);
            if before != seen {
                eprintln!("{selector}: {seen}");
            }
            fits(&seen).then_some(())
        })
        .await;
    }

    /// One of the headline figures, as "VALUE: DETAIL".
    pub async fn figure(&self, label: &str) -> String {
        let parts = self.text(".figure > *").await;
        let parts = Vec::from_iter(parts.split('\n'));
        let figure = parts.chunks(3).find(|figure| figure[0] == label).expect(label);
        figure[1..].join(": ")
    }

    pub async fn click(&self, selector: &str) {
        self.command(&format!("{}/click", self.element(selector).await), json!({})).await;
    }

    /// Types a text into a field, in place of what it holds.
    pub async fn fill(&self, selector: &str, text: &str) {
        let element = self.element(selector).await;
        self.command(&format!("{element}/clear"), json!({})).await;
        self.command(&format!("{element}/value"), json!({"text": text})).await;
    }

    /// The path of the first element that a selector finds.
    async fn element(&self, selector: &str) -> String {
        let found = self.command("/element", json!({"using": "css selector", "value": selector})).await;
        format!("/element/{}", found.as_object().unwrap().values().next().unwrap().as_str().unwrap())
    }

    /// Goes to a new tab, and returns the handle of the one that it leaves.
    pub async fn new_tab(&self) -> Value {
        let current = self.http.get(format!("{}/window", self.session)).send().await.unwrap();
        let created = self.command("/window/new", json!({"type": "tab"})).await;
        self.command("/window", json!({"handle": created["handle"]})).await;
        current.json::<Value>().await.unwrap()["value"].take()
    }

    /// A command of the Chrome DevTools Protocol.
    pub async fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.command("/goog/cdp/execute", json!({"cmd": command, "params": parameters})).await
    }

    /// Asserts that the page can be read on a phone, in half a window and in a whole one. If `FERRY_SCREENSHOTS` names
    /// a directory, it gets a picture of each.
    pub async fn assert_readable(&self, name: &str) {
        for width in [375, 700, 1280] {
            let window = json!({"width": width, "height": 1400, "deviceScaleFactor": 1, "mobile": false});
            self.devtools("Emulation.setDeviceMetricsOverride", window).await;
            if let Some(directory) = std::env::var_os("FERRY_SCREENSHOTS") {
                let picture = self.devtools("Page.captureScreenshot", json!({})).await;
                let picture = BASE64_STANDARD.decode(picture["data"].as_str().unwrap()).unwrap();
                std::fs::write(Path::new(&directory).join(format!("{name}-{width}.png")), picture).unwrap();
            }
            let faults = self.evaluate(concat!("(", include_str!("readable.js"), ")")).await;
            assert_eq!(faults, json!([]), "{name} at {width} px");
        }
    }

    pub async fn press(&self, key: char) {
        let actions = ["keyDown", "keyUp"].map(|action| json!({"type": action, "value": key}));
        self.command("/actions", json!({"actions": [{"type": "key", "id": "keyboard", "actions": actions}]})).await;
    }

    /// Presses Tab until the focus is on an element that fits a selector.
    pub async fn tab_to(&self, selector: &str) {
        eventually(&format!("the focus on {selector}"), async || {
            self.press(TAB).await;
            (self.evaluate(&format!("document.activeElement.matches({})", json!(selector))).await == true).then_some(())
        })
        .await;
    }

    /// Asserts that no script has thrown, and that the page has not tried what its policy forbids.
    pub async fn assert_no_errors(&self) {
        let log = self.command("/se/log", json!({"type": "browser"})).await;
        let errors = log.as_array().unwrap().iter().filter(|it| it["level"] == "SEVERE" && it["source"] != "network");
        assert_eq!(errors.collect::<Vec<_>>(), [&Value::Null; 0]);
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // The browser's processes are in the driver's group.
        let _ = kill_process_group(Pid::from_raw(self.driver.id().unwrap() as i32).unwrap(), Signal::KILL);
    }
}

pub fn http() -> reqwest::Client {
    ferry_cluster::set_up_tls();
    reqwest::Client::builder().no_proxy().build().unwrap()
}
