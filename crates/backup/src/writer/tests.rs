//! Cuts a backup off before each of its changes to the directory.

use std::fs;

use serde_json::json;

use super::*;
use crate::{check_destination, directory, read};

fn objects(names: &[&str], version: &str) -> Vec<Value> {
    let object = |name| json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name, "uid": version}});
    names.iter().map(object).collect()
}

fn writer(directory: &Path, objects: &[Value]) -> Writer {
    let mut writer = Writer::begin(directory).unwrap();
    objects.iter().for_each(|object| writer.add(object, false).unwrap());
    writer
}

fn stored(directory: &Path) -> Vec<Value> {
    let backup = read(directory, false).unwrap();
    assert!(backup.problems.iter().all(|problem| problem.reason == "BACKUP_INTERRUPTED"), "{:?}", backup.problems);
    backup.objects.iter().map(|object| serde_json::from_str(object.json.get()).unwrap()).collect()
}

fn listing(directory: &Path) -> Vec<String> {
    directory::list(directory).unwrap().into_iter().map(|entry| entry.name).collect()
}

/// Fails at step `cut`. A killed process takes no later step either, so it cannot clean up.
fn cut_at(cut: usize, killed: bool) -> impl FnMut() -> io::Result<()> {
    let mut steps = 0..;
    move || match steps.next() {
        Some(step) if step == cut || (killed && step > cut) => Err(io::ErrorKind::StorageFull.into()),
        _ => Ok(()),
    }
}

fn sweep(killed: bool, write_old: impl Fn(&Path, &[Value])) {
    let (old, new, next) = (objects(&["a", "b"], "old"), objects(&["b", "c"], "new"), objects(&["d"], "next"));
    let mut outcomes = Vec::new();
    for cut in 0.. {
        let temporary = tempfile::tempdir().unwrap();
        let directory = temporary.path();
        fs::write(directory.join("README"), "Nightly backups").unwrap();
        write_old(directory, &old);
        let before = listing(directory);

        let result = writer(directory, &new).publish(Header::now(Origin::default()), &mut cut_at(cut, killed));
        let found = stored(directory);
        assert!(found == new || (found == old && result.is_err()), "step {cut}");
        assert!(killed || found == new || listing(directory) == before, "step {cut}");
        outcomes.push(found == new);
        check_destination(directory).unwrap();

        // The clean-up may be killed too, again and again.
        for cut in 0.. {
            let settled = Publisher { directory, checkpoint: &mut cut_at(cut, true) }.settle();
            assert_eq!(stored(directory), found);
            if settled.is_ok() {
                break;
            }
        }
        writer(directory, &next).finish(Origin::default()).unwrap();
        assert_eq!(stored(directory), next);
        assert_eq!(listing(directory), ["README", &names::file_name(&ObjectId::of(&next[0]).unwrap()), MANIFEST_FILE]);
        if result.is_ok() {
            break;
        }
    }
    assert!(outcomes.is_sorted() && !outcomes[0] && outcomes.len() > 25, "{outcomes:?}");
}

fn by_ferry(directory: &Path, objects: &[Value]) {
    writer(directory, objects).finish(Origin::default()).unwrap();
}

fn by_clusterctl(directory: &Path, objects: &[Value]) {
    for object in objects {
        let name = names::clusterctl_file_name(&ObjectId::of(object).unwrap());
        fs::write(directory.join(name), object.to_string()).unwrap();
    }
}

#[test]
fn a_kill_at_any_step_leaves_one_whole_backup() {
    sweep(true, by_ferry);
    sweep(true, by_clusterctl);
}

#[test]
fn a_failure_at_any_step_leaves_one_whole_backup() {
    sweep(false, by_ferry);
    sweep(false, by_clusterctl);
}

#[test]
fn the_next_backup_finishes_an_interrupted_one() {
    for cut in 0.. {
        let directory = tempfile::tempdir().unwrap();
        by_ferry(directory.path(), &objects(&["a", "b"], "old"));
        let new = writer(directory.path(), &objects(&["b", "c"], "new"));
        if new.publish(Header::now(Origin::default()), &mut cut_at(cut, true)).is_ok() {
            break;
        }
        let found = stored(directory.path());
        drop(Writer::begin(directory.path()).unwrap());
        assert_eq!(stored(directory.path()), found);
        assert_eq!(listing(directory.path()).len(), 3);
    }
}
