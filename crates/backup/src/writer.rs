//! Collects objects, and makes a backup of them.

use std::{
    collections::BTreeMap,
    fs::File,
    io,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use serde_json::Value;

use crate::{
    Components, Error, MANIFEST_FILE, NamespaceMetadata, ObjectId, Origin, destination, directory::Lock,
    intake::Intake, manifest::Header, names, publish::Publisher,
};

/// Writes one backup, which replaces the earlier one in its directory.
///
/// Nothing appears in the directory before [`finish`](Self::finish), so a writer that is dropped, or whose process is
/// killed, leaves it as it was.
pub struct Writer {
    directory: PathBuf,
    intake: Intake,
    /// Holds the objects until the end. It has no name, so it cannot be left behind.
    spool: File,
    spooled_bytes: u64,
    objects: BTreeMap<ObjectId, Spooled>,
    _lock: Lock,
}

struct Spooled {
    offset: u64,
    length: usize,
}

impl Writer {
    /// Locks the directory, and cleans up after an interrupted backup. Fails where
    /// [`check_destination`](crate::check_destination) does, and while anyone else reads or writes the directory.
    pub fn begin(directory: &Path) -> Result<Writer, Error> {
        destination::check_access(directory)?;
        let lock = Lock::for_writing(directory)?;
        let mut publisher = Publisher { directory, checkpoint: &mut || Ok(()) };
        publisher.discard()?;
        publisher.settle()?;
        destination::replaced_files(directory)?;
        let spool = tempfile::tempfile_in(directory)
            .map_err(|cause| Error::NotWritable { path: directory.to_owned(), cause })?;
        Ok(Self {
            directory: directory.to_owned(),
            intake: Intake::new(directory),
            spool,
            spooled_bytes: 0,
            objects: BTreeMap::new(),
            _lock: lock,
        })
    }

    /// Adds a whole object, with its `apiVersion` and `kind`. Adding the same again changes nothing.
    ///
    /// `paused_before` says that it was paused on purpose before Ferry came, so that a restore leaves it paused.
    pub fn add(&mut self, object: &Value, paused_before: bool) -> Result<(), Error> {
        let Some((id, text)) = self.intake.admit(object, paused_before)? else { return Ok(()) };
        let offset = self.spooled_bytes;
        self.spool.write_all_at(text.as_bytes(), offset).map_err(Error::io("write to", &self.directory))?;
        self.spooled_bytes += text.len() as u64;
        self.objects.insert(id, Spooled { offset, length: text.len() });
        Ok(())
    }

    /// Adds the providers' objects.
    pub fn add_components(&mut self, components: Components) {
        self.intake.components = Some(components);
    }

    /// Puts the backup in place of the earlier one, and flushes it to disk. After an error the directory holds one
    /// of the two, whole.
    pub fn finish(self, origin: Origin) -> Result<(), Error> {
        self.finish_with(origin, BTreeMap::new())
    }

    /// The same, with the labels and annotations of the namespaces.
    pub fn finish_with(self, origin: Origin, namespaces: BTreeMap<String, NamespaceMetadata>) -> Result<(), Error> {
        self.publish(Header { namespace_metadata: namespaces, ..Header::now(origin) }, &mut || Ok(()))
    }

    pub(crate) fn publish(self, header: Header, checkpoint: &mut dyn FnMut() -> io::Result<()>) -> Result<(), Error> {
        let directory = &self.directory;
        let manifest = self.intake.close(header)?;
        // Files may have come or gone since the backup began.
        let replaced = destination::replaced_files(directory)?;
        let objects = self.objects.iter().map(|(id, spooled)| {
            let mut bytes = vec![0; spooled.length];
            self.spool.read_exact_at(&mut bytes, spooled.offset).map_err(Error::io("read from", directory))?;
            Ok((names::file_name(id), bytes))
        });
        let files = objects.chain([Ok((MANIFEST_FILE.to_owned(), manifest.into_bytes()))]);
        let mut publisher = Publisher { directory, checkpoint };
        if let Err(error) = publisher.commit(files, &replaced) {
            // The first error is the one that matters, and the next backup discards what stays.
            let _ = publisher.discard();
            return Err(error);
        }
        publisher.settle()
    }
}

#[cfg(test)]
mod tests;
