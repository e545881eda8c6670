//! The folder with the real programs.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::rig::LIVE_FOLDER;

/// A path in the folder. No program is found where it could reach another host.
pub fn path(name: &str) -> PathBuf {
    let folder = env::var_os(LIVE_FOLDER).expect("FERRY_LIVE_KYMA names no folder: see docs/live-kyma.md");
    assert_no_network();
    let path = Path::new(&folder).join(name);
    assert!(path.exists(), "there is no {}: see docs/live-kyma.md", path.display());
    path
}

/// The Provisioner listens on every interface, and the stand-in for Gardener asks for no login.
pub fn assert_no_network() {
    let table = fs::read_to_string("/proc/net/route").unwrap();
    let routes = table.lines().skip(1).count();
    assert_eq!(routes, 0, "the live suite needs a network namespace with only loopback: see docs/live-kyma.md");
}
