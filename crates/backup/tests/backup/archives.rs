//! Archives, whole and damaged.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use age::secrecy::ExposeSecret;
use ferry_backup::{
    Error, Identities, MANIFEST_FILE, MAX_FILE_BYTES, Origin, Packer, Recipients, Unpacked, read, unpack,
};
use tar::EntryType;

use crate::scratch::{PASSWORD, Scratch, reasons, secret, values};

/// A public key, and the file of its private key.
#[allow(deprecated, reason = "age-keygen makes classic keys by default")]
pub fn key_pair() -> (String, String) {
    let identity = age::x25519::Identity::generate();
    (identity.to_public().to_string(), format!("# a comment\n{}\n", identity.to_string().expose_secret()))
}

pub fn identities(file: impl AsRef<[u8]>) -> Result<Identities, ferry_backup::KeyError> {
    let scratch = Scratch::empty();
    scratch.put("key", file);
    Identities::read(&[scratch.path().join("key")])
}

pub fn packed(recipients: &[String]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut packer = Packer::begin("new", &mut bytes, &Recipients::parse(recipients).expect("keys")).expect("begin");
    packer.add(&secret("a"), false).expect("add");
    packer.add(&secret(&"long".repeat(50)), true).expect("add");
    packer.finish(Origin { cluster: "here".into(), ..Origin::default() }).expect("finish");
    bytes
}

fn open(bytes: &[u8]) -> Result<Unpacked, Error> {
    unpack("x.tar.zst", bytes, &Identities::default(), false)
}

fn entry(name: &str, kind: EntryType, size: u64, data: &[u8]) -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_cksum();
    let mut bytes = [header.as_bytes(), data].concat();
    bytes.resize(bytes.len().next_multiple_of(512), 0);
    bytes
}

fn file(name: &str, data: &[u8]) -> Vec<u8> {
    entry(name, EntryType::Regular, data.len() as u64, data)
}

fn compressed(tar: &[u8]) -> Vec<u8> {
    zstd::encode_all(tar, 1).expect("zstd")
}

/// A directory as `tar c . | zstd` packs it, after one more entry.
fn repacked(scratch: &Scratch, first: Vec<u8>) -> Vec<u8> {
    let read = |name: &String| file(&format!("./{name}"), &fs::read(scratch.path().join(name)).expect("read"));
    let files = scratch.files().iter().flat_map(read).collect();
    compressed(&[entry("./", EntryType::Directory, 0, b""), first, files, vec![0; 10240]].concat())
}

#[test]
fn any_recipient_opens_an_archive_and_no_other_key_does() {
    let [first, second, stranger] = [(); 3].map(|()| key_pair());
    let bytes = packed(&[first.0, second.0]);
    let with = |file: &str| unpack("x.age", &bytes[..], &identities(file).unwrap(), false);
    for file in [&first.1, &(stranger.1.clone() + &second.1)] {
        let Unpacked { backup, encrypted, .. } = with(file).unwrap();
        assert_eq!(values(&backup), [secret("a"), secret(&"long".repeat(50))]);
        assert!(encrypted && backup.problems.is_empty() && backup.objects[1].paused_before);
    }
    let wrong = with(&stranger.1).unwrap_err();
    assert!(wrong.reason() == "KEY_WRONG" && wrong.to_string().contains("x.age"), "{wrong}");
    assert_eq!(open(&bytes).unwrap_err().reason(), "KEY_MISSING");
}

#[test]
fn no_cut_and_no_flipped_bit_goes_unnoticed() {
    let (public, private) = key_pair();
    let keys = identities(private).unwrap();
    // Each try of an encrypted archive costs a key exchange.
    for (whole, stride) in [(packed(&[]), 1), (packed(&[public]), 13)] {
        let open = |bytes: &[u8]| unpack("x", bytes, &keys, false);
        let expected = values(&open(&whole).unwrap().backup);
        assert_eq!(open(&[&whole[..], b"more"].concat()).unwrap_err().reason(), "ARCHIVE_DAMAGED");
        for at in (0..whole.len()).rev().step_by(stride) {
            assert_eq!(open(&whole[..at]).unwrap_err().reason(), "ARCHIVE_DAMAGED", "cut at {at}");
            let mut altered = whole.clone();
            altered[at] ^= 1 << (at % 8);
            match open(&altered) {
                Err(error) => assert!(!error.to_string().contains(PASSWORD)),
                // Some bits of zstd, such as those of its window size, do not bear on the content.
                Ok(it) => assert!(!it.encrypted && values(&it.backup) == expected, "flip at {at}"),
            }
        }
    }
}

#[test]
fn an_archive_that_was_edited_and_packed_again_is_held_to_its_manifest() {
    let scratch = Scratch::with(&[secret("a"), secret("b")]);
    assert_eq!(open(&repacked(&scratch, Vec::new())).unwrap().backup.problems, []);

    let added = repacked(&scratch, file("c.json", secret("c").to_string().as_bytes()));
    assert_eq!(reasons(&open(&added).unwrap().backup), [("OBJECT_UNLISTED", true)]);
    let accepted = unpack("x", &added[..], &Identities::default(), true).unwrap().backup;
    assert!(accepted.objects.len() == 3 && !accepted.is_blocked());

    let files = scratch.files();
    scratch.put(&files[0], scratch.take(&files[0]).replace(PASSWORD, "other"));
    scratch.take(&files[1]);
    let edited = open(&repacked(&scratch, Vec::new())).unwrap().backup;
    assert_eq!(reasons(&edited), [("OBJECT_CHANGED", true), ("OBJECT_MISSING", true)]);

    scratch.take(MANIFEST_FILE);
    assert!(open(&repacked(&scratch, Vec::new())).unwrap_err().to_string().contains("no manifest"));
}

#[test]
fn only_plain_files_directly_in_the_directory_are_taken() {
    let scratch = Scratch::with(&[secret("a")]);
    for (name, kind, flaw) in [
        ("../x.yaml", EntryType::Regular, "leaves the directory"),
        ("./a/../../x.yaml", EntryType::Regular, "leaves the directory"),
        ("..\\x.yaml", EntryType::Regular, "leaves the directory"),
        ("/x.yaml", EntryType::Regular, "leaves the directory"),
        ("a/x.yaml", EntryType::Regular, "not directly"),
        ("x.yaml", EntryType::Symlink, "is a link"),
        ("x.yaml", EntryType::Link, "is a link"),
        ("x.yaml", EntryType::Fifo, "no plain file"),
        ("x", EntryType::Directory, "no plain file"),
        (MANIFEST_FILE, EntryType::Regular, "appears twice"),
    ] {
        let error = open(&repacked(&scratch, entry(name, kind, 0, b""))).unwrap_err();
        let (message, name) = (error.to_string(), name.replace('\\', "\\\\"));
        assert!(error.reason() == "ARCHIVE_UNSAFE" && message.contains(&name) && message.contains(flaw), "{message}");
    }
}

#[test]
fn an_archive_cannot_expand_past_the_limits() {
    let mebibyte = compressed(&[0; 1 << 20]);
    let zeros = |name: &str, kind, size: u64| {
        [compressed(&entry(name, kind, size, b"")), mebibyte.repeat((size >> 20) as usize)].concat()
    };
    for (what, bytes) in [
        ("a file", zeros("x.yaml", EntryType::Regular, MAX_FILE_BYTES + 1)),
        ("a name", zeros("././@LongLink", EntryType::GNULongName, 1 << 30)),
        ("the padding", [packed(&[]), mebibyte.repeat(1024)].concat()),
        ("the whole", (0..257).flat_map(|it| zeros(&format!(".{it}"), EntryType::Regular, 8 << 20)).collect()),
    ] {
        assert_eq!(open(&bytes).unwrap_err().reason(), "ARCHIVE_TOO_LARGE", "{what}");
    }
}

#[test]
fn extracting_gives_the_files_that_tar_would_and_replaces_no_backup() {
    let (bytes, scratch) = (packed(&[]), Scratch::empty());
    let directory = scratch.path().join("new");
    open(&bytes).unwrap().extract(&directory).unwrap();
    let tar = zstd::decode_all(&bytes[..]).unwrap();
    for entry in tar::Archive::new(&tar[..]).entries().unwrap().map(Result::unwrap) {
        let path = directory.join(entry.path().unwrap());
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
        assert_eq!(fs::read_to_string(path).unwrap(), std::io::read_to_string(entry).unwrap());
    }
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 3);
    assert!(matches!(open(&bytes).unwrap().extract(&directory), Err(Error::Occupied(_))));
}

/// The fixtures are archives as the first release wrote them. Never regenerate them: every release has to open them.
#[test]
fn archives_in_format_1_open_whole() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    let directory = read(&fixtures.join("format-1"), false).unwrap();
    let keys = Identities::read(&[fixtures.join("format-1.key")]).unwrap();
    for name in ["format-1.tar.zst", "format-1.tar.zst.age"] {
        let backup = unpack(name, fs::File::open(fixtures.join(name)).unwrap(), &keys, false).unwrap().backup;
        assert_eq!((&backup.problems, &backup.origin), (&Vec::new(), &directory.origin));
        assert_eq!(values(&backup), values(&directory));
        let paused = backup.objects.iter().filter(|object| object.paused_before).map(|object| &object.id.name);
        assert_eq!(paused.collect::<Vec<_>>(), ["held"]);
    }
}
