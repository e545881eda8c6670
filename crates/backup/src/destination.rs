//! Decides whether a backup may go into a directory, and which files it replaces.

use std::{
    collections::{BTreeMap, HashSet},
    path::Path,
};

use rustix::fs::Access;

use crate::{
    Error, MANIFEST_FILE, ObjectId,
    contents::{Contents, FoundObject},
    directory::{self, Entry},
    manifest::{self, ManifestError},
    names::{self, Role},
    publish,
};

/// Checks that a backup could be written to `directory`, and writes nothing at all.
///
/// Fails if it is missing, is no directory, cannot be written, or holds objects that belong to no earlier backup.
pub fn check_destination(directory: &Path) -> Result<(), Error> {
    check_access(directory)?;
    // The files of an interrupted backup can be judged only once a writer has put them in place.
    if publish::unsettled_files(directory)?.is_none() {
        replaced_files(directory)?;
    }
    Ok(())
}

pub(crate) fn check_access(directory: &Path) -> Result<(), Error> {
    directory::require(directory)?;
    rustix::fs::access(directory, Access::READ_OK | Access::WRITE_OK | Access::EXEC_OK)
        .map_err(|errno| Error::NotWritable { path: directory.to_owned(), cause: errno.into() })
}

/// The files of the earlier backup. Fails if any other file could add objects to a restore, or block one.
pub(crate) fn replaced_files(directory: &Path) -> Result<Vec<String>, Error> {
    let manifest = Entry::new(directory, MANIFEST_FILE);
    let earlier = Earlier::new(match manifest.load().manifest {
        Some(Ok(manifest)) => manifest.entries,
        Some(Err(ManifestError::Later(version))) => return Err(Error::LaterFormat { path: manifest.path, version }),
        _ => BTreeMap::new(),
    });
    let (mut replaced, mut foreign) = (Vec::new(), Vec::new());
    // Strays are read too: clusterctl would restore an editor's copy of a Machine that is long gone.
    for entry in directory::list(directory)? {
        let verdict = match entry.role() {
            // A folder in the place of a new file would stop the backup after its commit.
            Role::Manifest | Role::Object if entry.path.is_dir() => Verdict::Foreign,
            _ => earlier.judge(&entry.name, &entry.load()),
        };
        match verdict {
            Verdict::Unrelated => {}
            Verdict::Replaced if entry.path.ends_with(&entry.name) => replaced.push(entry.name),
            // A name that is not UTF-8 cannot be put on the list.
            Verdict::Replaced | Verdict::Foreign => foreign.push(entry.name),
        }
    }
    if foreign.is_empty() {
        Ok(replaced)
    } else {
        Err(Error::ForeignFiles { path: directory.to_owned(), files: foreign })
    }
}

enum Verdict {
    Unrelated,
    Replaced,
    Foreign,
}

/// What the earlier backup's manifest vouches for.
struct Earlier {
    entries: BTreeMap<ObjectId, manifest::Entry>,
    files: HashSet<String>,
}

impl Earlier {
    fn new(entries: BTreeMap<ObjectId, manifest::Entry>) -> Self {
        Self { files: entries.keys().map(names::file_name).collect(), entries }
    }

    fn judge(&self, name: &str, contents: &Contents) -> Verdict {
        let role = Role::of(name);
        let only_objects = contents.faults.is_empty() && !contents.has_other_data;
        let is_ours = |object: &FoundObject| {
            name == names::file_name(&object.id)
                || (object.has_uid && name == names::clusterctl_file_name(&object.id))
                || self.entries.get(&object.id).is_some_and(|entry| entry.sha256 == object.checksum)
        };
        if contents.objects.is_empty() {
            if self.files.contains(name) || (name == MANIFEST_FILE && !contents.has_other_data) {
                Verdict::Replaced
            } else if contents.faults.is_empty() && (contents.manifest.is_none() || role == Role::Stray) {
                Verdict::Unrelated
            } else {
                Verdict::Foreign
            }
        } else if role != Role::Stray && only_objects && contents.objects.iter().all(is_ours) {
            Verdict::Replaced
        } else {
            Verdict::Foreign
        }
    }
}
