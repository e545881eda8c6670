//! Nothing outlives a control plane's owner.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use ferry_sandbox::ControlPlane;
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process};

use crate::{config_map, eventually, programs};

const OWNER: &str = "FERRY_SANDBOX_TEST_OWNER";
const ANNOUNCEMENT: &str = "plane at ";

async fn running_servers(directory: &Path) -> Vec<Pid> {
    let mut names = vec!["etcd", "kube-apiserver"];
    names.extend(programs().await.controller_manager.map(|_| "kube-controller-manager"));
    let pid = |name: &str| {
        let text = std::fs::read_to_string(directory.join(format!("{name}.pid"))).ok()?;
        Pid::from_raw(text.trim().parse().ok()?).filter(|pid| is_alive(*pid))
    };
    eventually("the servers run", async || names.iter().all(|name| pid(name).is_some())).await;
    names.into_iter().filter_map(pid).collect()
}

fn is_alive(pid: Pid) -> bool {
    test_kill_process(pid).is_ok()
}

#[tokio::test]
async fn data_survives_a_restart_and_nothing_survives_a_drop() {
    let plane = ControlPlane::start_bare(&programs().await).await.unwrap();
    let (client, kept) = (plane.client(), config_map("default", "kept"));
    client.create(&kept).await.unwrap();
    plane.stop_api_server();
    assert_eq!(client.get(&kept).await.unwrap_err().code(), None);
    plane.start_api_server().await.unwrap();
    assert!(client.get(&kept).await.unwrap().is_some());

    let directory = plane.directory().to_owned();
    let servers = running_servers(&directory).await;
    drop(plane);
    assert!(!servers.into_iter().any(is_alive));
    assert!(!directory.exists());
}

#[tokio::test]
#[ignore = "the child process of the next test"]
async fn owner() {
    if std::env::var_os(OWNER).is_some() {
        let plane = ControlPlane::start_bare(&programs().await).await.unwrap();
        println!("{ANNOUNCEMENT}{}", plane.directory().display());
        std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
    }
}

fn announced_directory(owner: &mut Child) -> PathBuf {
    let mut lines = BufReader::new(owner.stdout.as_mut().unwrap()).lines();
    lines.find_map(|line| Some(line.unwrap().split_once(ANNOUNCEMENT)?.1.into())).unwrap()
}

#[tokio::test]
async fn nothing_survives_a_sigkill_of_the_owner() {
    let mut owner = Command::new(std::env::current_exe().unwrap())
        .args(["cleanup::owner", "--exact", "--ignored", "--nocapture"])
        .env(OWNER, "1")
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let directory = announced_directory(&mut owner);
    let servers = running_servers(&directory).await;
    // The whole group, which is also what a terminal sends Ctrl-C to.
    kill_process_group(Pid::from_child(&owner), Signal::KILL).unwrap();
    assert!(!owner.wait().unwrap().success());
    eventually("the directory is gone", async || !directory.exists()).await;
    assert!(!servers.into_iter().any(is_alive));
}
