//! What one file holds, judged from its name and its bytes.

use serde_json::{Value, value::RawValue};

use crate::{
    ObjectId,
    canonical::Checksum,
    manifest::{Manifest, ManifestError},
    names::Role,
    parse,
};

#[derive(Default)]
pub(crate) struct Contents {
    pub manifest: Option<Result<Manifest, ManifestError>>,
    pub objects: Vec<FoundObject>,
    /// Why something that could be an object cannot be read.
    pub faults: Vec<String>,
    /// Whether it has documents that are plainly no objects.
    pub has_other_data: bool,
}

pub(crate) struct FoundObject {
    pub id: ObjectId,
    pub json: Box<RawValue>,
    pub checksum: Checksum,
    /// An object from an API server has a uid; one that a person wrote has none.
    pub has_uid: bool,
}

enum Document {
    Object(FoundObject),
    Lacks(&'static str),
    Other,
}

impl Contents {
    /// The contents of a file whose bytes are not to be had.
    pub fn unavailable(role: Role, cause: String) -> Self {
        match role {
            Role::Manifest => Self { manifest: Some(Err(ManifestError::Damaged(cause))), ..Self::default() },
            Role::Object | Role::Data => Self { faults: vec![cause], ..Self::default() },
            Role::Unknown | Role::Stray => Self::default(),
        }
    }

    pub fn of(role: Role, bytes: &[u8]) -> Self {
        let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
        let role = if role == Role::Unknown && starts_like_an_object(&text) { Role::Data } else { role };
        if malformed || text.contains('\0') {
            let cause = "it is neither UTF-8 text nor UTF-16 with a byte-order mark; save it as UTF-8";
            return Self::unavailable(role, cause.to_owned());
        }
        let mut contents = Self { manifest: Manifest::find(&text), ..Self::default() };
        if role == Role::Manifest && contents.manifest.is_none() {
            return Self::unavailable(role, "it has no format record".to_owned());
        }
        match parse::values(&text, Document::of) {
            Ok(documents) => contents.sort_in(documents, role),
            Err(error) => contents.faults.push(error.to_string()),
        }
        if matches!(role, Role::Unknown | Role::Stray) && contents.objects.is_empty() {
            contents.faults.clear();
            contents.has_other_data = false;
        }
        contents
    }

    fn sort_in(&mut self, documents: Vec<Document>, role: Role) {
        if role == Role::Object && documents.is_empty() {
            self.faults.push("it is empty".to_owned());
        }
        for (document, number) in documents.into_iter().zip(1..) {
            match document {
                Document::Object(object) => self.objects.push(object),
                Document::Lacks(field) => {
                    self.faults.push(format!("{field} of object {number} is missing or no string"))
                }
                Document::Other if role == Role::Object => {
                    self.faults.push(format!("document {number} is no Kubernetes object"));
                }
                Document::Other => self.has_other_data = true,
            }
        }
    }
}

impl Document {
    fn of(value: Value) -> Self {
        // Files of these kinds configure tools, and are often kept beside a backup.
        let is_tool_config = matches!(
            (value["apiVersion"].as_str().and_then(|version| version.split('/').next()), value["kind"].as_str()),
            (Some("v1"), Some("Config")) | (Some("kustomize.config.k8s.io"), _) | (None, Some("Kustomization"))
        );
        match ObjectId::of(&value) {
            _ if is_tool_config => Self::Other,
            Ok(id) => Self::Object(FoundObject {
                id,
                json: serde_json::value::to_raw_value(&value).expect("a Value is valid JSON"),
                checksum: Checksum::of(&value),
                has_uid: value["metadata"]["uid"].is_string(),
            }),
            Err(field) if could_be_objects(&value) => Self::Lacks(field),
            Err(_) => Self::Other,
        }
    }
}

fn could_be_objects(value: &Value) -> bool {
    ["apiVersion", "kind", "metadata"].iter().any(|key| value.get(key).is_some())
        || value["items"].as_array().is_some_and(|items| items.iter().any(could_be_objects))
}

fn starts_like_an_object(text: &str) -> bool {
    let is_content = |line: &&str| !line.is_empty() && !line.starts_with('#') && *line != "---";
    text.split(['\n', '\r']).map(str::trim).find(is_content).is_some_and(|line| {
        line.starts_with("apiVersion:")
            || line.starts_with("kind:")
            || (line.starts_with('{') && text.contains("\"apiVersion\""))
    })
}
