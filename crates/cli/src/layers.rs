//! Checks that the layers, which `main.rs` describes, import one way.

use std::{
    fs,
    path::{Path, PathBuf},
};

/// Each layer, with those that it may import from.
const LAYERS: [(&str, &[&str]); 5] = [
    ("args", &[]),
    ("outcome", &["args"]),
    ("connection", &["args", "outcome"]),
    ("output", &["args", "outcome"]),
    ("commands", &["args", "outcome", "connection", "output"]),
];

fn files_under(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files_under(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

/// The first name of every path that begins with `root`. For `crate::{a::{b, c}, d}` those are `a` and `d`.
fn names_after<'a>(root: &str, source: &'a str) -> Vec<&'a str> {
    let first_name = |text: &'a str| text.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next();
    let mut names = Vec::new();
    for path in source.split(root).skip(1) {
        names.extend(first_name(path));
        let mut depth = 0;
        for (at, character) in path.char_indices() {
            depth += i32::from(character == '{') - i32::from(character == '}');
            if depth <= 0 {
                break;
            }
            if depth == 1 && matches!(character, '{' | ',') {
                names.extend(first_name(&path[at + 1..]));
            }
        }
    }
    names.retain(|name| !name.is_empty());
    names
}

#[test]
fn every_branch_of_an_import_is_read() {
    let source = "use crate::{a::{b, c}, d,\n};\nfn f() { crate::e::g(h, i) }";
    assert_eq!(names_after("crate::", source), ["a", "d", "e"]);
}

#[test]
fn no_layer_imports_from_one_that_it_must_not_know() {
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for file in files_under(&sources) {
        let path = file.strip_prefix(&sources).unwrap();
        let Some((layer, allowed)) = LAYERS.iter().find(|(layer, _)| path.starts_with(layer)) else {
            assert!(path == "main.rs" || path == "layers.rs", "{path:?} is in no layer");
            continue;
        };
        let text = fs::read_to_string(&file).unwrap();
        let depth = path.components().count() - usize::from(path.ends_with("mod.rs"));
        for root in ["crate::".to_owned(), "super::".repeat(depth)] {
            for name in names_after(&root, &text) {
                assert!(name == *layer || allowed.contains(&name), "{path:?} imports from {name}");
            }
        }
    }
}
