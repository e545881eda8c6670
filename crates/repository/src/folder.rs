//! Reads local repositories and overrides.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use tokio::fs;
use tokio::io::AsyncReadExt;

use crate::{Allowed, Error};

/// The names of the folders in a folder.
pub(crate) async fn list(folder: &Path, allowed: &Allowed) -> Result<Vec<String>, Error> {
    let resolved = resolve(folder, allowed).await?;
    let mut entries = fs::read_dir(resolved).await.map_err(|error| failed(folder, error))?;
    let mut names = Vec::new();
    while let Some(entry) = entries.next_entry().await.map_err(|error| failed(folder, error))? {
        if fs::metadata(entry.path()).await.is_ok_and(|it| it.is_dir()) {
            names.extend(entry.file_name().into_string());
        }
    }
    Ok(names)
}

pub(crate) async fn file(path: &Path, allowed: &Allowed, limit: usize) -> Result<Vec<u8>, Error> {
    let resolved = resolve(path, allowed).await?;
    // Opening a pipe could block for ever.
    if !fs::metadata(&resolved).await.map_err(|error| failed(path, error))?.is_file() {
        return Err(Error::unreadable(path.display(), "it is no regular file"));
    }
    read(&resolved, limit).await
}

pub(crate) async fn read(path: &Path, limit: usize) -> Result<Vec<u8>, Error> {
    let file = fs::File::open(path).await.map_err(|error| failed(path, error))?;
    let mut bytes = Vec::new();
    file.take(limit as u64 + 1).read_to_end(&mut bytes).await.map_err(|error| failed(path, error))?;
    if bytes.len() > limit {
        return Err(Error::TooLarge { place: path.display().to_string(), limit });
    }
    Ok(bytes)
}

async fn resolve(path: &Path, allowed: &Allowed) -> Result<PathBuf, Error> {
    allowed.check_path(path)?;
    let resolved = fs::canonicalize(path).await.map_err(|error| failed(path, error))?;
    if !allowed.holds_resolved(&resolved) {
        return Err(Error::NotAllowed(path.display().to_string()));
    }
    Ok(resolved)
}

fn failed(path: &Path, error: io::Error) -> Error {
    match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => Error::NotFound(path.display().to_string()),
        _ => Error::unreadable(path.display(), error),
    }
}
