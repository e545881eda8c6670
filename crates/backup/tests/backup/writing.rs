//! What a backup does to its directory.

use std::{fs, os::unix::fs::PermissionsExt};

use ferry_backup::{Error, MANIFEST_FILE, MAX_DEPTH, Writer, check_destination, read};
use serde_json::json;

use crate::scratch::{Scratch, secret, values};

#[test]
fn files_are_private_and_the_manifest_is_all_comments() {
    let scratch = Scratch::with(&[secret("a\nb")]);
    for file in scratch.files() {
        assert_eq!(fs::metadata(scratch.path().join(file)).unwrap().permissions().mode() & 0o777, 0o600);
    }
    assert!(scratch.take(MANIFEST_FILE).lines().all(|line| line.starts_with("# ")));
}

#[test]
fn a_destination_is_checked_without_a_write() {
    let scratch = Scratch::empty();
    let modified = || fs::metadata(scratch.path()).unwrap().modified().unwrap();
    let before = modified();
    check_destination(scratch.path()).unwrap();
    assert!(matches!(check_destination(&scratch.path().join("none")), Err(Error::Missing(_))));
    assert_eq!(modified(), before);
    scratch.put("file", "");
    assert!(matches!(check_destination(&scratch.path().join("file")), Err(Error::NotADirectory(_))));
}

#[test]
fn a_read_only_destination_is_refused_unless_the_user_may_write_anyway() {
    let scratch = Scratch::empty();
    fs::set_permissions(scratch.path(), fs::Permissions::from_mode(0o500)).unwrap();
    let refused = matches!(check_destination(scratch.path()), Err(Error::NotWritable { .. }));
    assert_eq!(refused, tempfile::tempfile_in(scratch.path()).is_err());
}

#[test]
fn an_unfinished_writer_holds_the_directory_and_leaves_no_trace() {
    let scratch = Scratch::with(&[secret("a")]);
    let before = scratch.files();
    let mut writer = Writer::begin(scratch.path()).unwrap();
    writer.add(&secret("b"), false).unwrap();
    assert!(matches!(Writer::begin(scratch.path()), Err(Error::Busy(_))));
    assert!(matches!(read(scratch.path(), false), Err(Error::Busy(_))));
    assert_eq!(scratch.files(), before);
    std::thread::spawn(move || drop(writer)).join().unwrap();
    assert_eq!(values(&scratch.read()), [secret("a")]);
}

#[test]
fn a_reused_directory_loses_its_stale_objects_and_nothing_else() {
    let scratch = Scratch::with(&[secret("a"), secret("b")]);
    let files = scratch.files();
    scratch.put("renamed.json", scratch.take(&files[0]));
    scratch.put(&files[1], "{broken");
    scratch.put("Secret_ns_c.yaml", secret("c").to_string());
    scratch.put("notes.yaml", "owner: platform");
    scratch.back_up(&[]);
    assert_eq!(scratch.files(), [MANIFEST_FILE, "notes.yaml"]);
}

#[test]
fn files_of_doubtful_origin_are_refused_by_name() {
    let handwritten = "apiVersion: v1\nkind: Secret\nmetadata: {name: b, namespace: ns}".to_owned();
    for (file, text) in [
        ("mine.yaml", secret("b").to_string()),
        ("Secret_ns_a.yaml~", secret("a").to_string()),
        ("Secret_ns_b.yaml", handwritten),
        ("broken.yaml", "{".to_owned()),
    ] {
        let scratch = Scratch::with(&[secret("a")]);
        let writer = Writer::begin(scratch.path()).unwrap();
        scratch.put(file, text);
        let before = scratch.files();
        let late = writer.finish(Default::default());
        for result in [late, check_destination(scratch.path()), Writer::begin(scratch.path()).map(drop)] {
            assert!(matches!(result, Err(Error::ForeignFiles { files, .. }) if files == [file]), "{file}");
        }
        assert_eq!(scratch.files(), before);
    }
}

#[test]
fn what_could_not_be_read_back_is_not_written() {
    let scratch = Scratch::empty();
    let mut writer = Writer::begin(scratch.path()).unwrap();
    assert!(matches!(writer.add(&json!({"kind": "Secret"}), false), Err(Error::Unidentified { .. })));
    let mut deep = secret("a");
    deep["spec"] = (0..MAX_DEPTH).fold(json!(0), |inner, _| json!([inner]));
    assert!(matches!(writer.add(&deep, false), Err(Error::Unstorable { .. })));
    deep["spec"] = deep["spec"][0].take();
    writer.add(&deep, false).unwrap();
    assert!(matches!(writer.add(&secret("a"), false), Err(Error::Unstorable { .. })));
    writer.finish(Default::default()).unwrap();
    assert_eq!(values(&scratch.read()), [deep]);
}
