//! `ferry demo --recover`. The demo's other forms are tested with the runtimes and the web view.

use std::process::Stdio;

use rustix::process::Signal;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

use crate::rig::{Finished, ferry, signal};

#[tokio::test]
#[cfg_attr(not(feature = "test-tools"), ignore = "needs kubectl")]
async fn the_demo_recovers_one_cluster_and_holds_the_other_until_its_advice_is_followed() {
    let kubectl = ferry_sandbox::required_tool("kubectl");
    // With an empty environment, the demo would download its servers.
    let programs = ferry_sandbox::Programs::locate().await.unwrap();
    let mut command = ferry(["demo", "--recover", "--keep"]);
    command.env("KUBEBUILDER_ASSETS", programs.etcd.parent().unwrap());
    let mut demo = command.spawn().unwrap();
    let mut lines = BufReader::new(demo.stdout.take().unwrap()).lines();
    let mut story = String::new();
    while !story.contains("Ctrl-C") {
        let Some(line) = lines.next_line().await.unwrap() else { panic!("{story}{:#?}", Finished::of(demo).await) };
        story += &format!("{line}\n");
    }
    for text in ["the Node wc0001-late has no Machine", "wc0000 runs", "wc0001 is held"] {
        assert!(story.contains(text), "{story}");
    }

    for expected in ["1 Cluster paused", "deleted", "No Cluster is held."] {
        let line = lines.next_line().await.unwrap().unwrap();
        let mut words = line.split_whitespace();
        let mut advised = if words.next() == Some("kubectl") { Command::new(&kubectl) } else { ferry([""; 0]) };
        advised.args(words).env("HOME", "/nonexistent").stdout(Stdio::piped()).stderr(Stdio::piped());
        Finished::run(advised).await.assert(0, expected);
    }
    signal(&demo, Signal::INT);
    assert!(demo.wait().await.unwrap().success());
}
