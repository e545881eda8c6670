//! Bounds on what is read. The writer keeps to them too, so it never makes a backup that cannot be opened.

use serde_json::Value;

/// The largest file, in bytes.
pub const MAX_FILE_BYTES: u64 = 256 << 20;
/// The most levels of nesting in a document, with YAML aliases expanded.
pub const MAX_DEPTH: usize = 100;
/// The most objects in a backup.
pub const MAX_OBJECTS: usize = 500_000;
/// The most values in one object: more than fit in the 1.5 MiB that etcd accepts by default.
pub const MAX_VALUES: usize = 1_000_000;
/// The most bytes in an archive once it is decompressed.
pub const MAX_ARCHIVE_BYTES: u64 = 2 << 30;
/// The most memory that YAML anchors and aliases may copy in one file.
pub(crate) const MAX_ALIAS_BYTES: usize = 64 << 20;

/// The extent of a value, in the units of the limits.
#[derive(Clone, Copy)]
pub(crate) struct Size {
    pub depth: usize,
    pub values: usize,
    /// An estimate of the memory that a copy takes.
    pub bytes: usize,
}

impl Size {
    pub fn of(value: &Value) -> Self {
        const NODE: usize = size_of::<Value>();
        // A map allocates room for about a dozen entries at once.
        const MAP: usize = 20 * NODE;
        let holding = |parent: Self, child: &Value, key: usize| {
            let child = Self::of(child);
            Self {
                depth: parent.depth.max(child.depth + 1),
                values: parent.values + child.values,
                bytes: parent.bytes + child.bytes + key,
            }
        };
        let bare = |depth, bytes| Self { depth, values: 1, bytes };
        match value {
            Value::Array(items) => items.iter().fold(bare(1, NODE), |size, item| holding(size, item, 0)),
            Value::Object(map) => map.iter().fold(bare(1, MAP), |size, (key, item)| holding(size, item, key.len())),
            scalar => bare(0, NODE + scalar.as_str().map_or(0, str::len)),
        }
    }
}
