//! What can be wrong with a backup, and how it is worded.

use crate::{MANIFEST_FILE, ObjectId};

/// One thing that is wrong with a backup.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// Whether it forbids a restore. Otherwise it is a warning.
    pub blocks: bool,
    /// A stable code in `UPPER_SNAKE_CASE`.
    pub reason: &'static str,
    /// The object concerned, if it is known.
    pub object: Option<ObjectId>,
    /// What is wrong. It never quotes an object's content.
    pub message: String,
    /// What to do about it.
    pub remedy: String,
}

const ACCEPTED: &str = "Nothing, if the edit was deliberate.";

impl Problem {
    fn warning(reason: &'static str, message: String, remedy: &str) -> Self {
        Self { blocks: false, reason, object: None, message, remedy: remedy.to_owned() }
    }

    fn blocking(reason: &'static str, message: String, remedy: &str) -> Self {
        Self { blocks: true, ..Self::warning(reason, message, remedy) }
    }

    fn about(self, id: &ObjectId) -> Self {
        Self { object: Some(id.clone()), ..self }
    }

    fn edit(reason: &'static str, message: String, accepted: bool, remedy: &str) -> Self {
        if accepted { Self::warning(reason, message, ACCEPTED) } else { Self::blocking(reason, message, remedy) }
    }

    pub(crate) fn unreadable(file: &str, cause: &str) -> Self {
        let remedy = "Repair the file, or move it out of the directory if it is no part of the backup.";
        Self::blocking("FILE_UNREADABLE", format!("{file} cannot be read: {cause}"), remedy)
    }

    pub(crate) fn skipped(file: &str) -> Self {
        let message = format!("{file} has content that is no Kubernetes object, which is skipped");
        Self::warning("CONTENT_SKIPPED", message, "Nothing, if it is no part of the backup.")
    }

    pub(crate) fn manifest_damaged(file: &str, cause: &str) -> Self {
        let remedy = "Put back an intact copy of the manifest. Or delete it: the objects are then restored \
                      unchecked, and all of them are unpaused.";
        Self::blocking("MANIFEST_DAMAGED", format!("the manifest in {file} is damaged: {cause}"), remedy)
    }

    pub(crate) fn manifests_differ(first: &str, second: &str) -> Self {
        let message = format!("{first} and {second} are manifests of different backups");
        Self::blocking("MANIFEST_CONFLICT", message, "Keep each backup in a directory of its own.")
    }

    pub(crate) fn manifest_missing() -> Self {
        let message = format!(
            "the files are named like Ferry's, but {MANIFEST_FILE} is missing, so nothing is checked and every \
             object is unpaused"
        );
        Self::warning("MANIFEST_MISSING", message, "Put the manifest back, if there is a copy.")
    }

    pub(crate) fn interrupted() -> Self {
        let message = "the backup is whole, but was interrupted while its files were moved into place".to_owned();
        let remedy = "Copy the directory only with its hidden folder. The next backup tidies it.";
        Self::warning("BACKUP_INTERRUPTED", message, remedy)
    }

    pub(crate) fn conflict(id: &ObjectId, first: &str, second: &str) -> Self {
        let message = format!("{id} appears twice with different content, in {first} and in {second}");
        Self::blocking("OBJECT_CONFLICT", message, "Remove the copy that should not be restored.").about(id)
    }

    pub(crate) fn missing(id: &ObjectId, accepted: bool) -> Self {
        let message = format!("{id} is in the manifest, but in no readable file");
        let remedy = "Put its file back, or pass --accept-edits to restore without it.";
        Self::edit("OBJECT_MISSING", message, accepted, remedy).about(id)
    }

    pub(crate) fn changed(id: &ObjectId, file: &str, accepted: bool) -> Self {
        let message = format!("{id} in {file} has changed since the backup");
        let remedy = "Put the original back, or pass --accept-edits to restore it as it now is.";
        Self::edit("OBJECT_CHANGED", message, accepted, remedy).about(id)
    }

    /// No stray file gets into an archive by accident, so an object that its manifest lacks is an alteration.
    pub(crate) fn in_archive(self, accepted: bool) -> Self {
        match self.reason {
            "OBJECT_UNLISTED" => Self { blocks: !accepted, ..self },
            _ => self,
        }
    }

    pub(crate) fn unlisted(id: &ObjectId, file: &str, accepted: bool) -> Self {
        let (fate, remedy) = if accepted {
            ("is restored too", ACCEPTED)
        } else {
            ("is not restored", "Pass --accept-edits to restore it.")
        };
        Self::warning("OBJECT_UNLISTED", format!("{id} in {file} is not in the manifest, and {fate}"), remedy).about(id)
    }
}
