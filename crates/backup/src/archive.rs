//! A backup as one stream: the files of its directory in a tar, compressed with zstd and perhaps encrypted with age.

mod meter;
mod pack;
mod unpack;

use std::io;

pub use self::pack::Packer;
pub use self::unpack::{Unpacked, unpack};
use crate::{Error, MAX_ARCHIVE_BYTES, MAX_FILE_BYTES, MAX_OBJECTS};

const AGE_MAGIC: &[u8; 4] = b"age-";
const ZSTD_MAGIC: &[u8; 4] = &[0x28, 0xb5, 0x2f, 0xfd];

/// Whether these could be the first bytes of an archive. Four are enough.
pub fn starts_like_an_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(AGE_MAGIC) || bytes.starts_with(ZSTD_MAGIC)
}

/// What is wrong with an archive. Each message continues a sentence that names the archive.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ArchiveFault {
    /// It is encrypted, and there is no key to try.
    #[error("is encrypted, and the mover has no key; give it one with --identity")]
    NoKey,
    /// It is encrypted to other keys.
    #[error("is not encrypted to any key that the mover has; give it the right one with --identity")]
    WrongKey,
    /// It is something else altogether.
    #[error("is neither zstd nor binary age data, so Ferry did not write it; check the URL")]
    Foreign,
    /// A layer of it ends early or fails its check.
    #[error("is truncated or altered: {0}; use another copy, or an earlier backup")]
    Damaged(&'static str),
    /// An entry is not a plain file directly in the backup's directory.
    #[error("has the entry {entry:?}, which {flaw}; Ferry writes no such entry, so use another copy")]
    Entry {
        /// The start of the entry's name.
        entry: String,
        /// What is wrong with it.
        flaw: &'static str,
    },
    /// It is beyond a limit.
    #[error(
        "expands past the limits of {} GiB in all, {} MiB for a file and {MAX_OBJECTS} objects; \
         back up fewer namespaces at a time",
        MAX_ARCHIVE_BYTES >> 30,
        MAX_FILE_BYTES >> 20
    )]
    TooLarge,
    /// Its stream did not take what was written.
    #[error("cannot be written: {0}")]
    Unwritable(io::Error),
}

impl ArchiveFault {
    pub(crate) fn reason(&self) -> &'static str {
        match self {
            Self::NoKey => "KEY_MISSING",
            Self::WrongKey => "KEY_WRONG",
            Self::Foreign | Self::Damaged(_) => "ARCHIVE_DAMAGED",
            Self::Entry { .. } => "ARCHIVE_UNSAFE",
            Self::TooLarge => "ARCHIVE_TOO_LARGE",
            Self::Unwritable(_) => "BACKUP_UNUSABLE",
        }
    }

    fn of(self, name: &str) -> Error {
        Error::Archive { name: name.to_owned(), fault: self }
    }
}
