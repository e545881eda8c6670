//! Admits objects to a new backup, within the limits, and makes its manifest.

use std::{collections::BTreeMap, io, path::PathBuf};

use serde_json::Value;

use crate::{
    Components, Error, MAX_DEPTH, MAX_FILE_BYTES, MAX_OBJECTS, MAX_VALUES, ObjectId,
    canonical::{Checksum, yaml_safe_json},
    limits::Size,
    manifest::{Entry, Header, Manifest},
};

pub(crate) struct Intake {
    /// What errors call the backup.
    path: PathBuf,
    entries: BTreeMap<ObjectId, Entry>,
    pub components: Option<Components>,
}

impl Intake {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), entries: BTreeMap::new(), components: None }
    }

    /// The object's identity and the text of its file, unless the same was admitted before.
    pub fn admit(&mut self, object: &Value, paused_before: bool) -> Result<Option<(ObjectId, String)>, Error> {
        let id = ObjectId::of(object).map_err(|field| Error::Unidentified { path: self.path.clone(), field })?;
        let refuse = |cause| Err(Error::Unstorable { path: self.path.clone(), object: id.clone().into(), cause });
        let (size, text) = (Size::of(object), yaml_safe_json(object) + "\n");
        if size.depth > MAX_DEPTH || size.values > MAX_VALUES || text.len() as u64 > MAX_FILE_BYTES {
            return refuse(format!(
                "it is beyond the limits of {MAX_DEPTH} levels, {MAX_VALUES} values and {} MiB; make it smaller",
                MAX_FILE_BYTES >> 20
            ));
        }
        let entry = Entry { paused_before, sha256: Checksum::of(object) };
        match self.entries.get(&id) {
            Some(first) if *first == entry => return Ok(None),
            Some(_) => return refuse("it was already added with other content; add each object once".to_owned()),
            None if self.entries.len() == MAX_OBJECTS => return Err(Error::TooManyObjects(self.path.clone())),
            None => {}
        }
        self.entries.insert(id.clone(), entry);
        Ok(Some((id, text)))
    }

    /// The text of the manifest.
    pub fn close(self, header: Header) -> Result<String, Error> {
        let header = Header { components: self.components, ..header };
        let manifest = Manifest { header, entries: self.entries }.render();
        if manifest.len() as u64 > MAX_FILE_BYTES {
            return Err(Error::io("write the manifest in", &self.path)(io::ErrorKind::FileTooLarge.into()));
        }
        Ok(manifest)
    }
}
