//! Finds SeaweedFS and age.

use std::path::PathBuf;

use crate::tool;

/// The programs that off-site backups are tested with.
#[derive(Clone, Debug)]
pub struct S3Programs {
    /// The path of SeaweedFS.
    pub weed: PathBuf,
    /// The path of age.
    pub age: PathBuf,
    /// The path of age-keygen.
    pub age_keygen: PathBuf,
}

impl S3Programs {
    /// Finds each as [`tool`] does.
    pub fn locate() -> Option<Self> {
        Some(Self { weed: tool("weed")?, age: tool("age")?, age_keygen: tool("age-keygen")? })
    }
}
