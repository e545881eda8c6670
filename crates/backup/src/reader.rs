//! Opens a backup.

use std::path::Path;

use crate::{
    Backup, Error, MAX_OBJECTS, Problem,
    assemble::{Assembly, LaterFormat},
    directory::{self, Lock},
    names::Role,
    publish,
};

/// Reads a backup of Ferry's or clusterctl's, and changes nothing.
///
/// Damage is reported in [`Backup::problems`], all at once; an error means that there is no backup to judge.
/// `accept_edits` turns a changed, missing or added object into a warning, and takes the directory as it now is.
pub fn read(directory: &Path, accept_edits: bool) -> Result<Backup, Error> {
    directory::require(directory)?;
    let _lock = Lock::for_reading(directory)?;
    let mut assembly = Assembly::default();
    let entries = match publish::unsettled_files(directory)? {
        Some(entries) => {
            assembly.report(Problem::interrupted());
            entries
        }
        None => directory::list(directory)?,
    };
    for entry in entries.into_iter().filter(|entry| entry.role() != Role::Stray) {
        assembly
            .add(&entry.name, entry.load())
            .map_err(|LaterFormat(version)| Error::LaterFormat { path: entry.path, version })?;
        if assembly.object_count() > MAX_OBJECTS {
            return Err(Error::TooManyObjects(directory.to_owned()));
        }
    }
    if assembly.is_empty() {
        return Err(Error::Empty(directory.to_owned()));
    }
    Ok(assembly.finish(accept_edits))
}
