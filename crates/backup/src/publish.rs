//! Replaces the backup in a directory, so that a crash at any step leaves the old or the new one whole.
//!
//! The directory itself cannot be swapped: it may be a mount point, or hold `.git`. So the new backup is built in a
//! folder inside it, and renaming that folder is the commit. Settling then deletes the old files and moves the new
//! ones up, the manifest last. Until then the folder tells a reader where the backup is, and stops clusterctl, which
//! fails on any folder, from restoring a mixture.

use std::{
    collections::HashSet,
    fs::{self, DirBuilder, File, OpenOptions},
    io::{self, ErrorKind, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::Path,
};

use crate::{
    Error, MANIFEST_FILE,
    directory::{self, Entry},
    names,
};

const STAGING: &str = ".ferry-staging";
const COMMITTED: &str = ".ferry-committed";
/// The names of the old backup's files, as a JSON array.
const REPLACED: &str = ".replaced";

/// Makes the changes to one directory.
pub(crate) struct Publisher<'a> {
    pub directory: &'a Path,
    /// Runs before every change, so that tests can cut the work off there.
    pub checkpoint: &'a mut dyn FnMut() -> io::Result<()>,
}

impl Publisher<'_> {
    /// Writes the files of a new backup and commits it.
    pub fn commit(
        &mut self,
        files: impl Iterator<Item = Result<(String, Vec<u8>), Error>>,
        replaced: &[String],
    ) -> Result<(), Error> {
        let (directory, staging) = (self.directory, self.directory.join(STAGING));
        self.step("create", &staging, |path| DirBuilder::new().mode(0o700).create(path))?;
        let replaced = (REPLACED.to_owned(), serde_json::to_vec(replaced).expect("names are strings"));
        for file in std::iter::once(Ok(replaced)).chain(files) {
            let (name, bytes) = file?;
            let create = |path: &Path| OpenOptions::new().write(true).create_new(true).mode(0o600).open(path);
            let path = staging.join(name);
            let mut file = self.step("create", &path, create)?;
            self.step("write", &path, |_| file.write_all(&bytes))?;
        }
        // Flushing after all the writes lets the file system put many files into one journal commit.
        for entry in directory::list(&staging)? {
            self.sync(&entry.path)?;
        }
        self.sync(&staging)?;
        self.step("commit", &staging, |path| fs::rename(path, directory.join(COMMITTED)))
    }

    /// Removes a backup that was not committed.
    pub fn discard(&mut self) -> Result<(), Error> {
        let staging = self.directory.join(STAGING);
        if exists(&staging)? { self.step("remove", &staging, |path| fs::remove_dir_all(path)) } else { Ok(()) }
    }

    /// Moves a committed backup into place, if there is one. It is safe to repeat.
    pub fn settle(&mut self) -> Result<(), Error> {
        let (directory, committed) = (self.directory, self.directory.join(COMMITTED));
        if !exists(&committed)? {
            return Ok(());
        }
        // The commit has to be on disk before anything old goes.
        self.sync(directory)?;
        self.remove_replaced(&committed)?;
        let (manifest, objects): (Vec<_>, _) =
            directory::list(&committed)?.into_iter().partition(|entry| entry.name == MANIFEST_FILE);
        for entries in [objects, manifest] {
            for entry in entries {
                self.step("move", &entry.path, |path| fs::rename(path, directory.join(&entry.name)))?;
            }
            self.sync(directory)?;
        }
        self.step("remove", &committed, |path| fs::remove_dir(path))?;
        self.sync(directory)
    }

    fn remove_replaced(&mut self, committed: &Path) -> Result<(), Error> {
        let list = committed.join(REPLACED);
        if exists(&list)? {
            let names: HashSet<String> = fs::read(&list)
                .and_then(|bytes| Ok(serde_json::from_slice(&bytes)?))
                .map_err(Error::io("read", &list))?;
            // Matching against the listing keeps a damaged list from naming anything outside the directory.
            for entry in directory::list(self.directory)?.iter().filter(|entry| names.contains(&entry.name)) {
                self.step("remove", &entry.path, |path| fs::remove_file(path))?;
            }
            self.sync(self.directory)?;
            self.step("remove", &list, |path| fs::remove_file(path))?;
        }
        // New files reuse old names, so the list has to be gone for good before the first of them moves.
        self.sync(committed)
    }

    fn sync(&mut self, path: &Path) -> Result<(), Error> {
        self.step("flush", path, |path| File::open(path)?.sync_all())
    }

    fn step<T>(
        &mut self,
        action: &'static str,
        path: &Path,
        run: impl FnOnce(&Path) -> io::Result<T>,
    ) -> Result<T, Error> {
        (self.checkpoint)().and_then(|()| run(path)).map_err(Error::io(action, path))
    }
}

/// The files of a backup that was committed but not settled, wherever each now is.
pub(crate) fn unsettled_files(directory: &Path) -> Result<Option<Vec<Entry>>, Error> {
    let committed = directory.join(COMMITTED);
    let manifest = Entry::new(&committed, MANIFEST_FILE);
    if !exists(&manifest.path)? {
        return Ok(None);
    }
    let listed = manifest.load().manifest.and_then(Result::ok).map(|manifest| manifest.entries).unwrap_or_default();
    let mut entries = vec![manifest];
    for name in listed.keys().map(names::file_name) {
        let folder = if exists(&committed.join(&name))? { &committed } else { directory };
        entries.push(Entry::new(folder, &name));
    }
    Ok(Some(entries))
}

fn exists(path: &Path) -> Result<bool, Error> {
    match fs::symlink_metadata(path) {
        Ok(_) => Ok(true),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        Err(error) => Err(Error::io("open", path)(error)),
    }
}
