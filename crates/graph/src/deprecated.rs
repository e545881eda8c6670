//! Public items that Ferry no longer uses, kept for programs that do.

use std::sync::Arc;

use serde_json::value::RawValue;

use crate::{Kind, Object, PartialObjectMetadata};

/// Which findings are the fault of a request rather than of a fleet, by their [reasons](crate::Finding::reason).
pub mod reasons {
    use crate::Code;

    /// The Clusters that were chosen cannot be had.
    #[deprecated(note = "use `Code::is_bad_choice`")]
    pub fn is_bad_choice(reason: &str) -> bool {
        Code::from(reason).is_bad_choice()
    }

    /// The chosen Clusters, or something that was included, cannot be had.
    #[deprecated(note = "use `Code::is_bad_selection`")]
    pub fn is_bad_selection(reason: &str) -> bool {
        Code::from(reason).is_bad_selection()
    }

    /// Something that the request names is not on the source.
    #[deprecated(note = "use `Code::is_absence`")]
    pub fn is_absence(reason: &str) -> bool {
        Code::from(reason).is_absence()
    }
}

impl Object {
    /// Like [`Object::parse`], but keeps only what an [outline](Object::outline) has.
    #[deprecated(note = "use `PartialObjectMetadata::parse`")]
    pub fn parse_outline(kind: Arc<Kind>, json: &RawValue) -> Result<Self, serde_json::Error> {
        PartialObjectMetadata::parse(kind, json).map(Self::without_body)
    }

    /// The same version with nothing but its metadata.
    #[deprecated(note = "use `Object::metadata`")]
    #[must_use]
    pub fn outline(&self) -> Self {
        Self::without_body(self.metadata())
    }

    /// Whether it has no body. [`Object::value`] and [`Object::part`] then panic, rather than show it as empty.
    #[deprecated(note = "hold a `PartialObjectMetadata` where there is no body")]
    pub fn is_outline(&self) -> bool {
        !self.has_body()
    }
}
