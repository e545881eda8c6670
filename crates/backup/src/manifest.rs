//! The manifest: one `# key: value` record on each line. To a YAML reader it is all comments.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{
    Components, NamespaceMetadata, ObjectId, Origin,
    canonical::{Checksum, yaml_safe_json},
};

/// The format that this release writes, and the latest that it reads.
pub const FORMAT_VERSION: u32 = 1;

/// The key of the first record. Every later format has to start with it too.
const FORMAT_KEY: &str = "ferry-backup-format";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Manifest {
    pub header: Header,
    pub entries: BTreeMap<ObjectId, Entry>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Header {
    pub ferry_version: String,
    pub created_at: String,
    pub origin: Origin,
    /// They are no objects of the backup, since clusterctl and a restore create namespaces by themselves.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub namespace_metadata: BTreeMap<String, NamespaceMetadata>,
    /// They lie here, among the comments, since clusterctl would restore any object in a file of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub components: Option<Components>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Entry {
    pub paused_before: bool,
    pub sha256: Checksum,
}

#[derive(Serialize, Deserialize)]
struct ObjectRecord<I, E> {
    #[serde(flatten)]
    id: I,
    #[serde(flatten)]
    entry: E,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum ManifestError {
    Later(u32),
    Damaged(String),
}

impl Header {
    /// The header of a backup that this release makes at this moment.
    pub fn now(origin: Origin) -> Self {
        let created_at = format!("{:.0}", jiff::Timestamp::now());
        let ferry_version = env!("CARGO_PKG_VERSION").to_owned();
        Self { ferry_version, created_at, origin, namespace_metadata: BTreeMap::new(), components: None }
    }
}

impl Manifest {
    pub fn render(&self) -> String {
        let mut text =
            String::from("# The manifest of a Ferry backup. It is all comments, so that clusterctl skips it.\n");
        let mut hash = Sha256::new();
        let mut record = |key: &str, value: String| {
            hash_record(&mut hash, key, &value);
            text.extend(["# ", key, ": ", &value, "\n"]);
        };
        record(FORMAT_KEY, FORMAT_VERSION.to_string());
        record("backup", yaml_safe_json(&self.header));
        for (id, entry) in &self.entries {
            record("object", yaml_safe_json(&ObjectRecord { id, entry }));
        }
        text + &format!("# end: {}\n", hex::encode(hash.finalize()))
    }

    /// The manifest in a text, if it has one. It may stand among objects, as after files were joined.
    pub fn find(text: &str) -> Option<Result<Self, ManifestError>> {
        if !text.contains(FORMAT_KEY) {
            return None;
        }
        let lines = text.lines().flat_map(|line| line.split('\r')).zip(1..);
        // An indented comment could be part of a multi-line string in an object.
        let mut records = lines.filter_map(|(line, number)| {
            let (key, value) = line.strip_prefix('#')?.split_once(':')?;
            Some((number, key.trim(), value.trim()))
        });
        let (number, _, version) = records.find(|(_, key, _)| *key == FORMAT_KEY)?;
        Some(match version.parse() {
            Ok(FORMAT_VERSION) => Self::parse_format_1(records),
            Ok(later) if later > FORMAT_VERSION => Err(ManifestError::Later(later)),
            _ => Err(invalid(number)),
        })
    }

    fn parse_format_1<'a>(mut records: impl Iterator<Item = (usize, &'a str, &'a str)>) -> Result<Self, ManifestError> {
        let mut hash = Sha256::new();
        hash_record(&mut hash, FORMAT_KEY, "1");
        let (mut header, mut entries) = (None, BTreeMap::new());
        while let Some((number, key, value)) = records.next() {
            match key {
                "backup" => header = Some(serde_json::from_str(value).map_err(|_| invalid(number))?),
                "object" => {
                    let ObjectRecord { id, entry } = serde_json::from_str(value).map_err(|_| invalid(number))?;
                    entries.insert(id, entry);
                }
                "end" => {
                    if let Some((number, ..)) = records.find(|(_, key, _)| *key == FORMAT_KEY) {
                        return Err(ManifestError::Damaged(format!("a second manifest starts on line {number}")));
                    }
                    let header = header.filter(|_| value == hex::encode(hash.finalize()));
                    let mismatch = || ManifestError::Damaged("its records do not match its checksum".to_owned());
                    return header.map(|header| Self { header, entries }).ok_or_else(mismatch);
                }
                _ => continue,
            }
            hash_record(&mut hash, key, value);
        }
        Err(ManifestError::Damaged("it is cut short".to_owned()))
    }
}

fn hash_record(hash: &mut Sha256, key: &str, value: &str) {
    for part in [key, ": ", value, "\n"] {
        hash.update(part);
    }
}

fn invalid(line: usize) -> ManifestError {
    ManifestError::Damaged(format!("line {line} is no valid record"))
}
