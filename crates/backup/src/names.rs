//! File names: the ones that Ferry gives, and what any name says about its file.

use serde_json::json;

use crate::{ObjectId, canonical::Checksum};

/// The name of the manifest in a backup directory.
pub const MANIFEST_FILE: &str = "ferry-manifest.yaml";

const HASH_DIGITS: usize = 16;

/// The file of an object. The hash keeps names apart; the rest is for people, and may be cut.
pub(crate) fn file_name(id: &ObjectId) -> String {
    let part = |text: &str, length: usize, dots: bool| -> String {
        let keeps = |c: char| c.is_ascii_alphanumeric() || (dots && c == '.');
        text.chars().take(length).map(|c| if keeps(c) { c } else { '-' }).collect()
    };
    let hash = Checksum::of(&json!([id.group, id.kind, id.namespace, id.name]));
    // A dot in the kind could hide the file, or make a Windows device name of it.
    let (kind, namespace, name) = (part(&id.kind, 40, false), part(&id.namespace, 40, true), part(&id.name, 80, true));
    format!("{kind}_{namespace}_{name}_{}.yaml", &hash.as_str()[..HASH_DIGITS])
}

/// The file that clusterctl gives an object.
pub(crate) fn clusterctl_file_name(id: &ObjectId) -> String {
    format!("{}_{}_{}.yaml", id.kind, id.namespace, id.name)
}

/// What a file's name promises.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// The manifest.
    Manifest,
    /// Named like a file of a backup, so it has to hold an object.
    Object,
    /// Some other JSON or YAML file.
    Data,
    /// Only its content can tell.
    Unknown,
    /// Hidden, documentation, or left by an editor or an operating system.
    Stray,
}

impl Role {
    pub fn of(name: &str) -> Self {
        const STRAY_EXTENSIONS: [&str; 11] =
            ["bak", "backup", "old", "orig", "rej", "save", "swp", "swo", "tmp", "md", "ini"];
        let lower = name.to_ascii_lowercase();
        let (stem, extension) = lower.rsplit_once('.').unwrap_or((&lower, ""));
        let is_data = matches!(extension, "yaml" | "yml" | "json");
        if lower == MANIFEST_FILE {
            Self::Manifest
        } else if name.starts_with('.') || name.ends_with(['~', '#']) || STRAY_EXTENSIONS.contains(&extension) {
            Self::Stray
        } else if is_data && name.starts_with(|c: char| c.is_ascii_uppercase()) && stem.matches('_').count() >= 2 {
            Self::Object
        } else if is_data {
            Self::Data
        } else if stem == "readme" {
            Self::Stray
        } else {
            Self::Unknown
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn names_are_distinct_short_and_portable() {
        let long = "n".repeat(252);
        let ids = [
            ("a.io", "Cluster", "ns", "x"),
            ("b.io", "Cluster", "ns", "x"),
            ("a.io", "Cluster", "ns", "X"),
            ("a.io", "Cluster", "ns_x", "y"),
            ("a.io", "Cluster", "ns", "x_y"),
            ("", "CON.x", "", "../a:b\\c*é "),
            ("", &long, &long, &format!("{long}a")),
            ("", &long, &long, &format!("{long}b")),
        ];
        let mut seen = HashSet::new();
        for (group, kind, namespace, name) in ids {
            let id =
                ObjectId { group: group.into(), kind: kind.into(), namespace: namespace.into(), name: name.into() };
            let file = file_name(&id);
            assert!(file.len() <= 184 && file.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)));
            assert!(matches!(Role::of(&file), Role::Object | Role::Data), "{file}");
            assert!(seen.insert(file.to_lowercase()));
        }
    }
}
