//! The `Status` object with which an API server explains an error.

use ferry_graph::{Key, Kind};
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Status {
    kind: String,
    pub code: u16,
    reason: String,
    details: Option<Details>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Details {
    /// The resource's plural, despite the field's name.
    kind: String,
    name: String,
}

impl Status {
    /// `None` if the body is something else, such as a proxy's error page.
    pub fn parse(body: &[u8]) -> Option<Self> {
        serde_json::from_slice::<Self>(body).ok().filter(|status| status.kind == "Status")
    }

    /// Whether it says that this object, or its namespace, does not exist. The 404 for a version that is not served
    /// names neither, and the object may well exist.
    pub fn says_absent(&self, kind: &Kind, key: &Key) -> bool {
        let Some(details) = &self.details else { return false };
        let names_object = details.kind == kind.plural && details.name == key.name;
        let names_namespace = details.kind == "namespaces" && details.name == key.namespace;
        self.reason == "NotFound" && (names_object || names_namespace)
    }
}
