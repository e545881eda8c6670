//! Access to a backup directory: its lock, its listing and its files.

use std::{
    fs::{self, File, TryLockError},
    io::{self, ErrorKind, Read},
    path::{Path, PathBuf},
};

use crate::{Error, MAX_FILE_BYTES, contents::Contents, names::Role};

pub(crate) fn require(directory: &Path) -> Result<(), Error> {
    match fs::metadata(directory) {
        Ok(metadata) if metadata.is_dir() => Ok(()),
        Err(error) if error.kind() == ErrorKind::NotFound => Err(Error::Missing(directory.to_owned())),
        Err(error) if error.kind() != ErrorKind::NotADirectory => Err(Error::io("open", directory)(error)),
        _ => Err(Error::NotADirectory(directory.to_owned())),
    }
}

/// A lock on the directory itself: it leaves no file for clusterctl to trip on, and ends with its process.
pub(crate) struct Lock(File);

impl Lock {
    pub fn for_writing(directory: &Path) -> Result<Self, Error> {
        let file = File::open(directory).map_err(Error::io("open", directory))?;
        match file.try_lock() {
            Ok(()) => Ok(Self(file)),
            Err(TryLockError::WouldBlock) => Err(Error::Busy(directory.to_owned())),
            Err(TryLockError::Error(error)) => Err(Error::io("lock", directory)(error)),
        }
    }

    pub fn for_reading(directory: &Path) -> Result<Self, Error> {
        let file = File::open(directory).map_err(Error::io("open", directory))?;
        match file.try_lock_shared() {
            Err(TryLockError::WouldBlock) => Err(Error::Busy(directory.to_owned())),
            // A file system without locks has no writer either, and must not stand in the way of a restore.
            Ok(()) | Err(TryLockError::Error(_)) => Ok(Self(file)),
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child process that is just starting shares the descriptor.
        let _ = self.0.unlock();
    }
}

/// An entry of a directory.
pub(crate) struct Entry {
    pub name: String,
    pub path: PathBuf,
}

impl Entry {
    pub fn new(directory: &Path, name: &str) -> Self {
        Self { name: name.to_owned(), path: directory.join(name) }
    }

    pub fn role(&self) -> Role {
        Role::of(&self.name)
    }

    pub fn load(&self) -> Contents {
        if self.path.is_dir() {
            return Contents::default();
        }
        match self.bytes() {
            Ok(bytes) => Contents::of(self.role(), &bytes),
            Err(error) => Contents::unavailable(self.role(), error.to_string()),
        }
    }

    fn bytes(&self) -> io::Result<Vec<u8>> {
        let within_limit = |length: u64| match length {
            ..=MAX_FILE_BYTES => Ok(()),
            _ => Err(io::Error::other(format!("it is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20))),
        };
        let metadata = fs::metadata(&self.path)?;
        // Opening a pipe would wait for ever.
        if !metadata.is_file() {
            return Err(io::Error::other("it is no regular file"));
        }
        within_limit(metadata.len())?;
        let mut bytes = Vec::with_capacity(metadata.len() as usize);
        File::open(&self.path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
        within_limit(bytes.len() as u64)?;
        Ok(bytes)
    }
}

/// The entries of a directory, in order of name.
pub(crate) fn list(directory: &Path) -> Result<Vec<Entry>, Error> {
    let entry =
        |entry: fs::DirEntry| Entry { name: entry.file_name().to_string_lossy().into_owned(), path: entry.path() };
    let mut entries = fs::read_dir(directory)
        .and_then(|entries| entries.map(|result| result.map(entry)).collect::<io::Result<Vec<_>>>())
        .map_err(Error::io("list", directory))?;
    entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    Ok(entries)
}
