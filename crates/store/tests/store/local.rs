//! `file://` URLs.

use std::{fs, os::unix::fs::PermissionsExt};

use ferry_store::{Stores, Url};

use crate::{SOUND, check_failed_producer, check_retention, put, under};

fn scratch() -> (tempfile::TempDir, Url) {
    let directory = tempfile::tempdir().unwrap();
    let url = format!("file://{}", directory.path().display()).parse().unwrap();
    (directory, url)
}

#[tokio::test]
async fn pruning_removes_only_old_dated_archives() {
    let (directory, prefix) = scratch();
    fs::create_dir(directory.path().join("deeper")).unwrap();
    check_retention(&Stores::default(), &prefix).await;
}

#[tokio::test]
async fn an_archive_is_private_and_a_failed_one_leaves_nothing() {
    let (directory, prefix) = scratch();
    check_failed_producer(&Stores::default(), &under(&prefix, "a.tar.zst")).await;
    let files = fs::read_dir(&directory).unwrap().map(|entry| entry.unwrap().metadata().unwrap());
    assert_eq!(files.map(|file| file.permissions().mode() & 0o777).collect::<Vec<_>>(), [0o600]);
}

#[tokio::test]
async fn a_missing_directory_is_neither_empty_nor_created() {
    let (stores, (_directory, prefix)) = (Stores::default(), scratch());
    let archive = under(&prefix, "unmounted/a.tar.zst");
    put(&stores, &archive, SOUND).await.unwrap_err();
    assert!(stores.exists(&archive).await.unwrap_err().to_string().contains("unmounted"));
}
