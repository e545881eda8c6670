//! A prefix on the local disk, and the commands that use it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use ferry_backup::{Backup, Identities};
use ferry_sandbox::Snapshot;
use tempfile::{TempDir, tempdir};

use crate::rig::{Finished, ferry};

pub struct Shelf(TempDir);

impl Shelf {
    pub fn new() -> Self {
        Self(tempdir().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn url(&self) -> String {
        format!("file://{}", self.path().display())
    }

    /// Newest first.
    pub fn archives(&self) -> Vec<PathBuf> {
        let mut archives = Vec::from_iter(fs::read_dir(self.path()).unwrap().map(|entry| entry.unwrap().path()));
        archives.sort();
        archives.reverse();
        archives
    }

    /// The objects in the newest archive.
    pub fn newest(&self) -> Snapshot {
        objects(&open(&self.archives()[0], &Identities::default()))
    }

    /// Runs `ferry backup` of a cluster to this prefix.
    pub async fn backup(&self, kubeconfig: &Path, flags: &str) -> Finished {
        run(&format!("backup --kubeconfig {} --url {} {flags}", kubeconfig.display(), self.url())).await
    }

    /// Runs `ferry restore` from this prefix to a cluster.
    pub async fn restore(&self, kubeconfig: &Path, flags: &str) -> Finished {
        run(&format!("restore --to-kubeconfig {} --url {} {flags}", kubeconfig.display(), self.url())).await
    }
}

pub async fn run(line: &str) -> Finished {
    Finished::run(ferry(line.split_whitespace())).await
}

/// Runs the `ferry operations cancel` that a command has advised, word for word.
pub async fn cancel_as_advised(advising: &Finished) -> Finished {
    let (_, advice) = advising.stderr.split_once(" operations cancel ").expect("no cancel is advised");
    run(&format!("operations cancel {}", advice.split([';', '\n']).next().unwrap())).await
}

pub fn open(archive: &Path, identities: &Identities) -> Backup {
    let backup = ferry_backup::unpack("it", File::open(archive).unwrap(), identities, false).unwrap().backup;
    assert!(backup.problems.is_empty(), "{:?}", backup.problems);
    backup
}

pub fn objects(backup: &Backup) -> Snapshot {
    backup.objects.iter().map(|it| serde_json::from_str(it.json.get()).unwrap()).collect()
}

/// Equal for two reads only if nothing was written in between.
pub fn versions(objects: &Snapshot) -> Vec<&str> {
    objects.iter().map(|it| it["metadata"]["resourceVersion"].as_str().unwrap()).collect()
}
