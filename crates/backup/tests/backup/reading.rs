//! Backups that people and tools have touched.

use std::fs;

use ferry_backup::{Error, MANIFEST_FILE, MAX_FILE_BYTES, read};

use crate::scratch::{PASSWORD, Scratch, reasons, secret, values};

#[test]
fn encodings_and_line_endings_change_nothing() {
    let savers: [fn(String) -> Vec<u8>; 5] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| text.replace('\n', "\r").into(),
        |text| format!("\u{feff}{}", text.trim_end()).into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for save in savers {
        let scratch = Scratch::with(&[secret("é")]);
        scratch.files().iter().for_each(|file| scratch.put(file, save(scratch.take(file))));
        let backup = scratch.read();
        assert_eq!((reasons(&backup), values(&backup)), (vec![], vec![secret("é")]));
    }
}

#[test]
fn objects_match_by_identity_in_any_file_and_form() {
    let scratch = Scratch::with(&[secret("a"), secret("b")]);
    scratch.files()[..2].iter().for_each(|file| drop(scratch.take(file)));
    let list = serde_json::json!({"apiVersion": "v1", "kind": "List", "items": [secret("b"), secret("a")]});
    scratch.put("all.yaml.txt", serde_saphyr::to_string(&list).unwrap());
    scratch.put("copy.JSON", format!("{:#}", secret("a")));
    let backup = scratch.read();
    assert_eq!((reasons(&backup), values(&backup)), (vec![], vec![secret("a"), secret("b")]));
}

#[test]
fn strays_are_skipped() {
    let scratch = Scratch::with(&[secret("a")]);
    fs::create_dir(scratch.path().join(".git")).unwrap();
    fs::create_dir(scratch.path().join("old.yaml")).unwrap();
    for file in ["README", "notes.txt", ".DS_Store", "._Secret_ns_a.yaml", "Thumbs.db"] {
        scratch.put(file, b"a: b: \0\xff");
    }
    for file in ["Secret_ns_b.yaml~", "Secret_ns_b.yaml.bak", "#Secret_ns_b.yaml#", "README.md"] {
        scratch.put(file, secret("b").to_string());
    }
    assert_eq!(scratch.read().problems, []);
    scratch.put("kustomization.yaml", "kind: Kustomization\nresources: []\n");
    assert_eq!(reasons(&scratch.read()), [("CONTENT_SKIPPED", false)]);
}

#[test]
fn edits_are_reported_together_and_can_be_accepted() {
    let scratch = Scratch::with(&[secret("a"), secret("b")]);
    let files = scratch.files();
    scratch.put(&files[0], scratch.take(&files[0]).replace(PASSWORD, "new"));
    scratch.take(&files[1]);
    scratch.put("c.yaml", secret("c").to_string());

    let strict = scratch.read();
    assert_eq!(reasons(&strict), [("OBJECT_CHANGED", true), ("OBJECT_MISSING", true), ("OBJECT_UNLISTED", false)]);
    assert_eq!(strict.objects.len(), 1);

    let accepted = read(scratch.path(), true).unwrap();
    assert!(!accepted.is_blocked() && accepted.problems.len() == 3);
    assert_eq!(values(&accepted)[0]["stringData"]["password"], "new");
    assert_eq!(values(&accepted)[1], secret("c"));
}

#[test]
fn a_broken_file_blocks_and_is_never_quoted() {
    let whole = secret("b").to_string();
    for (file, text) in [
        ("Secret_ns_b.yaml", ""),
        ("Secret_ns_b.yaml", PASSWORD),
        ("b.json", &whole[..whole.len() - 3]),
        ("b", &whole[..whole.len() - 3]),
        ("b.yaml", "kind: Secret\ndata: hunter2"),
        ("b.yaml", "data: *hunter2"),
        ("b.yaml", "hunter2: 1\nhunter2: 2"),
    ] {
        let scratch = Scratch::with(&[secret("a")]);
        scratch.put(file, text);
        let backup = read(scratch.path(), true).unwrap();
        assert_eq!(reasons(&backup), [("FILE_UNREADABLE", true)], "{text}");
        assert!(backup.problems[0].message.starts_with(file) && !format!("{backup:?}").contains(PASSWORD));
    }
}

#[test]
fn an_oversized_file_is_refused_unread() {
    let scratch = Scratch::empty();
    fs::File::create(scratch.path().join("big.yaml")).unwrap().set_len(MAX_FILE_BYTES + 1).unwrap();
    assert!(scratch.read().problems[0].message.contains("limit of 256 MiB"));
}

#[test]
fn two_different_copies_of_an_object_block() {
    let scratch = Scratch::empty();
    scratch.put("a.yaml", secret("a").to_string());
    scratch.put("b.yaml", secret("a").to_string().replace(PASSWORD, "new"));
    assert_eq!(reasons(&scratch.read()), [("OBJECT_CONFLICT", true)]);
}

#[test]
fn a_manifest_that_is_cut_or_altered_blocks() {
    let scratch = Scratch::with(&[secret("a"), secret("b")]);
    let whole = scratch.take(MANIFEST_FILE);
    let cut = (0..whole.len() - 1).map(|length| whole[..length].to_owned());
    let without_b = whole.lines().filter(|line| !line.contains("\"b\"")).collect::<Vec<_>>().join("\n");
    for text in cut.chain([without_b, whole.replace("false", "true"), whole.repeat(2)]) {
        scratch.put(MANIFEST_FILE, &text);
        assert_eq!(reasons(&read(scratch.path(), true).unwrap()), [("MANIFEST_DAMAGED", true)], "{text}");
    }
    scratch.put(MANIFEST_FILE, whole.replace("format: 1", "format: 2"));
    assert!(matches!(read(scratch.path(), false), Err(Error::LaterFormat { version: 2, .. })));
    scratch.take(MANIFEST_FILE);
    assert_eq!(reasons(&scratch.read()), [("MANIFEST_MISSING", false)]);
}

#[test]
fn a_backup_by_clusterctl_has_no_origin_and_no_problems() {
    let scratch = Scratch::empty();
    scratch.put("Secret_ns_a.yaml", secret("a").to_string());
    let backup = scratch.read();
    assert!(backup.origin.is_none() && backup.problems.is_empty() && !backup.objects[0].paused_before);
}

#[test]
fn a_directory_without_a_backup_is_an_error() {
    let scratch = Scratch::empty();
    assert!(matches!(read(scratch.path(), false), Err(Error::Empty(_))));
    scratch.put("README", "Backups");
    assert!(matches!(read(scratch.path(), false), Err(Error::Empty(_))));
    assert!(Scratch::with(&[]).read().objects.is_empty());
}
