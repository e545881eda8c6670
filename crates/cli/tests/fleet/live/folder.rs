//! The folder with the real programs and their repository.

use std::path::PathBuf;
use std::{env, fs};

use tokio::sync::{Mutex, MutexGuard};

/// The live tests take turns, because they measure time and listen on fixed ports.
static TURN: Mutex<()> = Mutex::const_new(());

pub struct Folder {
    path: PathBuf,
    /// The two newest releases of Cluster API in the repository.
    pub old_release: String,
    pub new_release: String,
    _turn: MutexGuard<'static, ()>,
}

impl Folder {
    pub async fn open() -> Self {
        let path =
            PathBuf::from(env::var_os("FERRY_LIVE").expect("FERRY_LIVE names no folder: see docs/live-suite.md"));
        assert_no_network();
        let entries = fs::read_dir(path.join("repository/cluster-api")).unwrap();
        let mut releases = Vec::from_iter(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()));
        releases.sort_by_key(|release| version_numbers(release));
        let new_release = releases.pop().unwrap();
        let old_release = releases.pop().expect("an upgrade needs two releases of Cluster API");
        Self { path, old_release, new_release, _turn: TURN.lock().await }
    }

    pub fn config(&self) -> PathBuf {
        self.path.join("clusterctl.yaml")
    }

    pub fn clusterctl(&self) -> PathBuf {
        self.path.join("clusterctl")
    }

    pub fn programs(&self) -> PathBuf {
        self.path.join("programs")
    }
}

/// The flags, the same for both tools, that choose a release of Cluster API and of its kubeadm providers.
pub fn core_and_kubeadm(release: &str) -> String {
    format!("--core cluster-api:{release} -b kubeadm:{release} -c kubeadm:{release}")
}

/// The same with the test provider, whose in-memory backend needs no Docker.
pub fn all_of_cluster_api(release: &str) -> String {
    format!("{} -i docker:{release}", core_and_kubeadm(release))
}

fn version_numbers(release: &str) -> Vec<u32> {
    release.split(['v', '.']).filter_map(|number| number.parse().ok()).collect()
}

/// The folder's configuration could name any host, and a provider that it does not name is looked up on the internet.
fn assert_no_network() {
    let table = fs::read_to_string("/proc/net/route").unwrap();
    let routes = table.lines().skip(1).count();
    assert_eq!(routes, 0, "the live suite needs a network namespace with only loopback: see docs/live-suite.md");
}
