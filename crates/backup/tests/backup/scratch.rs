//! A temporary backup directory, and objects to put in it.

use std::{fs, path::Path};

use ferry_backup::{Backup, Origin, Writer, read};
use serde_json::{Value, json};

pub const PASSWORD: &str = "hunter2";

pub fn secret(name: &str) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": name, "namespace": "ns", "uid": name},
        "stringData": {"password": PASSWORD},
    })
}

pub fn values(backup: &Backup) -> Vec<Value> {
    backup.objects.iter().map(|object| serde_json::from_str(object.json.get()).expect("JSON")).collect()
}

pub fn reasons(backup: &Backup) -> Vec<(&'static str, bool)> {
    backup.problems.iter().map(|problem| (problem.reason, problem.blocks)).collect()
}

pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn empty() -> Self {
        Self(tempfile::tempdir().expect("a temporary directory"))
    }

    pub fn with(objects: &[Value]) -> Self {
        let scratch = Self::empty();
        scratch.back_up(objects);
        scratch
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn back_up(&self, objects: &[Value]) {
        let mut writer = Writer::begin(self.path()).expect("begin");
        objects.iter().for_each(|object| writer.add(object, false).expect("add"));
        writer.finish(Origin::default()).expect("finish");
    }

    pub fn read(&self) -> Backup {
        read(self.path(), false).expect("a backup")
    }

    pub fn files(&self) -> Vec<String> {
        let entries = fs::read_dir(self.path()).expect("a listing");
        let mut names: Vec<_> = entries.flatten().map(|entry| entry.file_name().to_string_lossy().into()).collect();
        names.sort();
        names
    }

    pub fn put(&self, file: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path().join(file), bytes).expect("write");
    }

    /// Removes a file and returns its text.
    pub fn take(&self, file: &str) -> String {
        let text = fs::read_to_string(self.path().join(file)).expect("read");
        fs::remove_file(self.path().join(file)).expect("remove");
        text
    }
}
