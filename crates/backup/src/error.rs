//! Failures that stop a whole read or write.

use std::{
    io,
    path::{Path, PathBuf},
};

use crate::{ArchiveFault, FORMAT_VERSION, MAX_OBJECTS, ObjectId};

/// Why a backup could not be written or opened. Each message names its cause and its remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The directory is not there.
    #[error("the directory {0} does not exist; check the path, or create the directory for a new backup")]
    Missing(PathBuf),
    /// The path is something else than a directory.
    #[error("{0} is not a directory; give the directory of the backup")]
    NotADirectory(PathBuf),
    /// The directory's permissions or file system forbid writing.
    #[error("cannot write to the directory {path}: {cause}; make it writable, or choose another")]
    NotWritable {
        /// The directory.
        path: PathBuf,
        /// What the system answered.
        cause: io::Error,
    },
    /// Another reader or writer holds the directory.
    #[error("another backup or restore is using {0}; wait for it to end, or choose another directory")]
    Busy(PathBuf),
    /// Files that are not Ferry's to delete would be restored along with a new backup, or would block it.
    #[error(
        "{path} holds files that a restore could take for objects, and that Ferry will not delete: {}; \
         move them away, or choose an empty directory",
        some_of(files)
    )]
    ForeignFiles {
        /// The directory.
        path: PathBuf,
        /// The names of the files.
        files: Vec<String>,
    },
    /// The directory holds neither objects nor a manifest.
    #[error("{0} holds no backup; give the directory that holds the object files, as folders are not searched")]
    Empty(PathBuf),
    /// The manifest is of a later format.
    #[error("{path} is in backup format {version}, and this Ferry reads up to format {FORMAT_VERSION}; upgrade Ferry")]
    LaterFormat {
        /// The manifest.
        path: PathBuf,
        /// Its format version.
        version: u32,
    },
    /// The backup is beyond [`MAX_OBJECTS`].
    #[error("the backup in {0} has more than {MAX_OBJECTS} objects; use a directory for each namespace")]
    TooManyObjects(PathBuf),
    /// A value given to the writer has no identity.
    #[error("cannot back up an object without {field} to {path}; pass whole objects")]
    Unidentified {
        /// The directory.
        path: PathBuf,
        /// The field that is missing or no string.
        field: &'static str,
    },
    /// An object could not be read back if it were written.
    #[error("cannot back up {object} to {path}: {cause}")]
    Unstorable {
        /// The directory.
        path: PathBuf,
        /// The object.
        object: Box<ObjectId>,
        /// What is wrong with it, and the remedy.
        cause: String,
    },
    /// The directory for an archive's files holds a backup.
    #[error("{0} already holds a backup; extract into an empty directory")]
    Occupied(PathBuf),
    /// An archive cannot be written or read.
    #[error("the archive {name} {fault}")]
    Archive {
        /// Where it is.
        name: String,
        /// What is wrong.
        fault: ArchiveFault,
    },
    /// A file operation failed.
    #[error("cannot {action} {path}: {cause}; check the permissions and the free space, then try again")]
    Io {
        /// The step that failed.
        action: &'static str,
        /// The file or directory.
        path: PathBuf,
        /// What the system answered.
        cause: io::Error,
    },
}

impl Error {
    /// A stable code in `UPPER_SNAKE_CASE`.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::Archive { fault, .. } => fault.reason(),
            _ => "BACKUP_UNUSABLE",
        }
    }

    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.to_owned(), cause }
    }
}

fn some_of(files: &[String]) -> String {
    const SHOWN: usize = 10;
    match files.split_at_checked(SHOWN) {
        Some((shown, rest)) if !rest.is_empty() => format!("{} and {} more", shown.join(", "), rest.len()),
        _ => files.join(", "),
    }
}
