//! Puts the contents of a directory's files together into a backup, and checks it against its manifest.

use std::collections::{BTreeMap, btree_map};

use serde_json::value::RawValue;

use crate::{
    Backup, ObjectId, Problem, StoredObject,
    canonical::Checksum,
    contents::Contents,
    manifest::{Header, Manifest, ManifestError},
    names,
};

#[derive(Default)]
pub(crate) struct Assembly {
    manifest: Option<(String, Manifest)>,
    saw_manifest: bool,
    objects: BTreeMap<ObjectId, Located>,
    problems: Vec<Problem>,
}

struct Located {
    file: String,
    json: Box<RawValue>,
    checksum: Checksum,
}

/// The version of a manifest that this release cannot read.
pub(crate) struct LaterFormat(pub u32);

impl Assembly {
    pub fn object_count(&self) -> usize {
        self.objects.len()
    }

    pub fn is_empty(&self) -> bool {
        !self.saw_manifest && self.objects.is_empty() && !self.problems.iter().any(|problem| problem.blocks)
    }

    pub fn saw_manifest(&self) -> bool {
        self.saw_manifest
    }

    pub fn header(&self) -> Option<&Header> {
        self.manifest.as_ref().map(|(_, manifest)| &manifest.header)
    }

    pub fn report(&mut self, problem: Problem) {
        self.problems.push(problem);
    }

    pub fn add(&mut self, file: &str, contents: Contents) -> Result<(), LaterFormat> {
        self.saw_manifest |= contents.manifest.is_some();
        match (contents.manifest, &self.manifest) {
            (Some(Err(ManifestError::Later(version))), _) => return Err(LaterFormat(version)),
            (Some(Err(ManifestError::Damaged(cause))), _) => self.report(Problem::manifest_damaged(file, &cause)),
            (Some(Ok(manifest)), None) => self.manifest = Some((file.to_owned(), manifest)),
            (Some(Ok(manifest)), Some((first, known))) if manifest != *known => {
                self.report(Problem::manifests_differ(first, file));
            }
            _ => {}
        }
        self.problems.extend(contents.faults.iter().map(|cause| Problem::unreadable(file, cause)));
        self.problems.extend(contents.has_other_data.then(|| Problem::skipped(file)));
        for object in contents.objects {
            match self.objects.entry(object.id) {
                btree_map::Entry::Vacant(slot) => {
                    slot.insert(Located { file: file.to_owned(), json: object.json, checksum: object.checksum });
                }
                btree_map::Entry::Occupied(first) if first.get().checksum != object.checksum => {
                    self.problems.push(Problem::conflict(first.key(), &first.get().file, file));
                }
                btree_map::Entry::Occupied(_) => {}
            }
        }
        Ok(())
    }

    pub fn finish(self, accept_edits: bool) -> Backup {
        let Self { manifest, saw_manifest, objects: found, mut problems } = self;
        if !saw_manifest && found.iter().any(|(id, object)| object.file == names::file_name(id)) {
            problems.push(Problem::manifest_missing());
        }
        let (mut header, mut listed) = manifest.map(|(_, manifest)| (manifest.header, manifest.entries)).unzip();
        let components = header.as_mut().and_then(|header| header.components.take());
        let (origin, namespaces) = header.map(|header| (header.origin, header.namespace_metadata)).unzip();
        let mut objects = Vec::with_capacity(found.len());
        for (id, Located { file, json, checksum }) in found {
            let paused_before = match listed.as_mut().map(|entries| entries.remove(&id)) {
                None => false,
                Some(Some(entry)) => {
                    problems.extend((entry.sha256 != checksum).then(|| Problem::changed(&id, &file, accept_edits)));
                    entry.paused_before
                }
                Some(None) => {
                    problems.push(Problem::unlisted(&id, &file, accept_edits));
                    if !accept_edits {
                        continue;
                    }
                    false
                }
            };
            objects.push(StoredObject { id, json, paused_before });
        }
        problems.extend(listed.iter().flat_map(BTreeMap::keys).map(|id| Problem::missing(id, accept_edits)));
        problems.sort_by_key(|problem| !problem.blocks);
        Backup { origin, namespaces: namespaces.unwrap_or_default(), components, objects, problems }
    }
}
