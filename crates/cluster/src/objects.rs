//! Reads and writes objects of any kind as raw JSON.

use std::sync::Arc;
use std::time::Duration;

use ferry_graph::{CLUSTER_NAME_LABEL, Key, Kind, Object, PartialObjectMetadata};
use http::Method;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, PercentEncode, utf8_percent_encode};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::call::Call;
use crate::redaction::Redaction;
use crate::retry::Failure;
use crate::{Cluster, Error, Refusal};

/// The field manager of Ferry's own edits.
pub const MANAGER: &str = "ferry";

const PAGE_LENGTH: usize = 500;
/// A CRD can have a megabyte of schemas, and a page that breaks off is fetched again whole.
const CRD_PAGE_LENGTH: usize = 50;
/// That of serde_json.
const MAX_DEPTH: usize = 127;
const LIST_RESTARTS: usize = 2;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
pub(crate) const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";
pub(crate) const METADATA_LIST: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";

/// Which objects of a kind to list, and how much of each.
#[derive(Clone, Copy, Debug, Default)]
pub struct Listing<'a> {
    /// Empty for all namespaces.
    pub namespace: &'a str,
    /// A label selector. Empty for all objects.
    pub labels: &'a str,
    /// Leave out everything but the metadata.
    pub metadata_only: bool,
    /// Let the server answer from its cache, if that has reached this resourceVersion; "0" takes any. That spares
    /// it decoding every object, but such a list is not paged. Empty reads from etcd, as does a list of
    /// whole built-in objects: those are cheap to decode, and Secrets are too large to list unpaged.
    pub not_older_than: &'a str,
}

impl<'a> Listing<'a> {
    /// The whole objects of a namespace.
    pub fn whole(namespace: &'a str) -> Self {
        Self { namespace, ..Self::default() }
    }

    /// The metadata of the objects of a namespace.
    pub fn metadata(namespace: &'a str) -> Self {
        Self { namespace, metadata_only: true, ..Self::default() }
    }

    /// The label selectors whose lists, made in this order, have all objects of a kind but those that are labelled for
    /// other Clusters than the named ones. No names is no limit.
    pub fn selectors_for(kind: &Kind, clusters: &[String]) -> Vec<String> {
        // The Clusters that stay decide what must stay with them, so they are always listed.
        if clusters.is_empty() || !kind.namespaced || kind.key("", "").is_cluster() {
            return vec![String::new()];
        }
        // In this order, an object that gets its label in between is seen twice rather than never.
        vec![format!("!{CLUSTER_NAME_LABEL}"), format!("{CLUSTER_NAME_LABEL} in ({})", clusters.join(","))]
    }
}

/// How to delete. Every delete is bound to the object's UID.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deletion {
    /// Only if the object has not changed since it was read.
    IfUnchanged,
    /// Whatever has changed.
    Regardless,
    /// Run authorization and admission, and delete nothing.
    DryRun,
}

#[derive(Deserialize)]
struct Page<'a> {
    metadata: PageMeta,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Deserialize)]
struct PageMeta {
    #[serde(default, rename = "continue")]
    next: String,
    #[serde(default, rename = "resourceVersion")]
    version: String,
}

impl Cluster {
    /// Reads one object, or `None` if the API server says that it is not there. Any other 404, as for a version that
    /// is not served or from a proxy, is an error.
    pub async fn get(&self, kind: &Arc<Kind>, key: &Key) -> Result<Option<Object>, Error> {
        if self.revision_for(kind).is_some() {
            return self.get_at_revision(kind, key).await;
        }
        self.fetch(kind, key, Call::new(Method::GET, object_path(kind, key), format!("read {key}"))).await
    }

    /// Reads one object's metadata, or `None` if it is not there.
    pub async fn get_metadata(&self, kind: &Arc<Kind>, key: &Key) -> Result<Option<Object>, Error> {
        // Whether a namespace exists is no part of a snapshot, and few users may list namespaces.
        if self.revision_for(kind).is_some() && *kind != Kind::namespace() {
            return self.get_at_revision(kind, key).await;
        }
        let call = Call::new(Method::GET, object_path(kind, key), format!("read {key}"));
        self.fetch(kind, key, Call { accept: METADATA, ..call }).await
    }

    /// Only a list can be asked for an exact resourceVersion.
    async fn get_at_revision(&self, kind: &Arc<Kind>, key: &Key) -> Result<Option<Object>, Error> {
        let name = key.name.replace('\\', "\\\\").replace(',', "\\,").replace('=', "\\=");
        let query =
            format!("fieldSelector=metadata.name%3D{}&{}", encoded(&name), self.exactly(kind).unwrap_or_default());
        let call =
            Call::new(Method::GET, format!("{}?{query}", collection_path(kind, &key.namespace)), format!("read {key}"));
        let body = self.send(&call).await?;
        let page: Page<'_> = self.decode(&call, &body)?;
        page.items.unwrap_or_default().first().map(|item| self.object(kind, &call, item.get().as_bytes())).transpose()
    }

    fn exactly(&self, kind: &Kind) -> Option<String> {
        Some(format!("resourceVersionMatch=Exact&resourceVersion={}", self.revision_for(kind)?))
    }

    /// Lists objects page by page, and keeps what `keep` makes of each.
    pub async fn list<T>(
        &self,
        kind: &Arc<Kind>,
        listing: Listing<'_>,
        keep: impl Fn(Object) -> Option<T>,
    ) -> Result<Vec<T>, Error> {
        Ok(self.list_versioned(kind, listing, keep).await?.0)
    }

    /// Like [`Cluster::list`], and also returns the list's resourceVersion, from which a watch goes on.
    pub async fn list_versioned<T>(
        &self,
        kind: &Arc<Kind>,
        listing: Listing<'_>,
        keep: impl Fn(Object) -> Option<T>,
    ) -> Result<(Vec<T>, String), Error> {
        let keep = |json: &RawValue| Object::parse(kind.clone(), json.to_owned()).map(&keep);
        self.list_in_focus(kind, listing, keep).await
    }

    /// Like [`Cluster::list_versioned`], for the metadata alone, whatever the listing's `metadata_only` says.
    pub async fn list_metadata<T>(
        &self,
        kind: &Arc<Kind>,
        listing: Listing<'_>,
        keep: impl Fn(PartialObjectMetadata) -> Option<T>,
    ) -> Result<(Vec<T>, String), Error> {
        let keep = |json: &RawValue| PartialObjectMetadata::parse(kind.clone(), json).map(&keep);
        self.list_in_focus(kind, Listing { metadata_only: true, ..listing }, keep).await
    }

    /// One plain list, unless the deprecated `focused_on` has narrowed the connection.
    pub(crate) async fn list_in_focus<T>(
        &self,
        kind: &Kind,
        listing: Listing<'_>,
        keep: impl Fn(&RawValue) -> Result<Option<T>, serde_json::Error>,
    ) -> Result<(Vec<T>, String), Error> {
        if self.focus.is_empty() || !listing.labels.is_empty() {
            return self.list_with_version(kind, listing, keep).await;
        }
        let mut kept = Vec::new();
        let mut first_version = None;
        for labels in &Listing::selectors_for(kind, &self.focus) {
            let (listed, version) = self.list_with_version(kind, Listing { labels, ..listing }, &keep).await?;
            kept.extend(listed);
            first_version.get_or_insert(version);
        }
        Ok((kept, first_version.unwrap_or_default()))
    }

    pub(crate) async fn list_raw<T>(
        &self,
        kind: &Kind,
        listing: Listing<'_>,
        keep: impl Fn(&RawValue) -> Result<Option<T>, serde_json::Error>,
    ) -> Result<Vec<T>, Error> {
        Ok(self.list_with_version(kind, listing, keep).await?.0)
    }

    /// Also returns the resourceVersion from which a watch goes on.
    pub(crate) async fn list_with_version<T>(
        &self,
        kind: &Kind,
        listing: Listing<'_>,
        keep: impl Fn(&RawValue) -> Result<Option<T>, serde_json::Error>,
    ) -> Result<(Vec<T>, String), Error> {
        let mut kept = Vec::new();
        let mut token = String::new();
        let mut restarts = 0;
        let page_length = if kind.group == "apiextensions.k8s.io" { CRD_PAGE_LENGTH } else { PAGE_LENGTH };
        loop {
            // Where tokens keep expiring, one unpaged list is the only way to get a consistent one.
            let limit = if restarts < LIST_RESTARTS { page_length } else { 0 };
            let path = collection_path(kind, listing.namespace);
            let fits_in_one = kind.group.contains('.') || listing.metadata_only || !self.focus.is_empty();
            let page = if let Some(exactly) = self.exactly(kind).filter(|_| token.is_empty()) {
                format!("limit={limit}&{exactly}")
            } else if listing.not_older_than.is_empty() || !fits_in_one {
                format!("limit={limit}&continue={}", encoded(&token))
            } else {
                format!("resourceVersionMatch=NotOlderThan&resourceVersion={}", encoded(listing.not_older_than))
            };
            let query = format!("labelSelector={}&{page}", encoded(listing.labels));
            let mut call = Call::new(Method::GET, format!("{path}?{query}"), format!("list {kind}"));
            if listing.metadata_only {
                call.accept = METADATA_LIST;
            }
            let body = match self.send(&call).await {
                Err(failure) if failure.error.code() == Some(410) && !token.is_empty() => {
                    kept.clear();
                    token.clear();
                    restarts += 1;
                    continue;
                }
                reply => reply?,
            };
            let page: Page<'_> = self.decode(&call, &body)?;
            for item in page.items.unwrap_or_default() {
                kept.extend(keep(item).map_err(|cause| self.unreadable(&call, item.get().as_bytes(), &cause))?);
            }
            token = page.metadata.next;
            if token.is_empty() {
                return Ok((kept, page.metadata.version));
            }
        }
    }

    /// Creates an object. A field that the server does not know is an error, so that it is not pruned in silence.
    ///
    /// A conflict may be this call's own first attempt.
    pub async fn create(&self, kind: &Arc<Kind>, key: &Key, body: &Value, manager: &str) -> Result<Object, Error> {
        let call = Call::new(Method::POST, collection_path(kind, &key.namespace), format!("create {key}"));
        let call = Call { redaction: Redaction::new(key, None, body), ..call };
        Ok(self.write(kind, call, body, manager).await?)
    }

    /// Runs all that a [create](Self::create) does, admission included, and stores nothing.
    pub async fn try_create(&self, kind: &Arc<Kind>, key: &Key, body: &Value) -> Result<(), Error> {
        let call = Call::new(Method::POST, collection_path(kind, &key.namespace), format!("create {key}"));
        Ok(self.send(&dry_run(call, key, body)).await.map(drop)?)
    }

    /// The same for a [replace](Self::replace). Returns the object as it would be stored.
    pub async fn try_replace(&self, kind: &Arc<Kind>, key: &Key, body: &Value) -> Result<Object, Error> {
        let call = dry_run(Call::new(Method::PUT, object_path(kind, key), format!("update {key}")), key, body);
        self.object(kind, &call, &self.send(&call).await?)
    }

    /// Offers the admission webhooks of a kind an empty object, and fails unless they answer. A denial is an answer.
    pub async fn probe_admission(&self, kind: &Arc<Kind>, namespace: &str) -> Result<(), Error> {
        let key = kind.key(namespace, "ferry-probe");
        let body =
            json!({"apiVersion": kind.api_version(), "kind": kind.name, "metadata": {"name": key.name}, "spec": {}});
        let call = Call::new(Method::POST, collection_path(kind, &key.namespace), format!("try to create {kind}"));
        let call = Call { denial_timeout: Duration::ZERO, ..dry_run(call, &key, &body) };
        match self.send(&call).await {
            Err(Failure { error, .. }) if !error.is_denied() && !matches!(error.code(), Some(400 | 422)) => Err(error),
            _ => Ok(()),
        }
    }

    /// Replaces an object, if it still has the resourceVersion that `body` names.
    ///
    /// A conflict may be with this call's own first attempt.
    pub async fn replace(&self, kind: &Arc<Kind>, key: &Key, body: &Value) -> Result<Object, Error> {
        let call = Call::new(Method::PUT, object_path(kind, key), format!("update {key}"));
        let call = Call { redaction: Redaction::new(key, None, body), ..call };
        Ok(self.write(kind, call, body, MANAGER).await?)
    }

    /// Sends one JSON merge patch. See [`Cluster::edit`] for one that survives conflicts.
    pub async fn patch(&self, object: &Object, patch: &Value) -> Result<Object, Error> {
        Ok(self.send_patch(object, patch).await?)
    }

    /// Like [`Cluster::patch`], but `None` if the object is not there.
    pub(crate) async fn patch_if_present(&self, object: &Object, patch: &Value) -> Result<Option<Object>, Error> {
        if_present(object.kind(), object.key(), self.send_patch(object, patch).await)
    }

    async fn send_patch(&self, object: &Object, patch: &Value) -> Result<Object, Failure> {
        let kind = object.kind();
        let key = object.key();
        let mut call = Call::new(Method::PATCH, object_path(kind, key), format!("update {key}"));
        call.redaction = Redaction::new(key, Some(object), patch);
        if self.outlines_patched && !kind.group.is_empty() {
            call.accept = METADATA;
        }
        self.write(kind, call, patch, MANAGER).await
    }

    /// Sends a JSON merge patch to the status subresource, or to the object itself if its kind has none.
    pub async fn patch_status(&self, object: &Object, patch: &Value, manager: &str) -> Result<Object, Error> {
        let kind = object.kind();
        let key = object.key();
        let call = |path| Call::new(Method::PATCH, path, format!("update the status of {key}"));
        match self.write(kind, call(object_path(kind, key) + "/status"), patch, manager).await {
            Err(failure) if failure.error.is_not_found() => {
                Ok(self.write(kind, call(object_path(kind, key)), patch, manager).await?)
            }
            written => Ok(written?),
        }
    }

    /// Deletes an object, leaving its dependents to the garbage collector. Returns it if finalizers keep it.
    pub async fn delete(&self, object: &Object, deletion: Deletion) -> Result<Option<Object>, Error> {
        let mut options = json!({"propagationPolicy": "Background", "preconditions": {"uid": object.uid()}});
        match deletion {
            Deletion::IfUnchanged => {
                options["preconditions"]["resourceVersion"] = object.meta().resource_version.as_str().into();
            }
            Deletion::DryRun => options["dryRun"] = json!(["All"]),
            Deletion::Regardless => {}
        }
        let kind = object.kind();
        let key = object.key();
        let real = deletion != Deletion::DryRun;
        let path = object_path(kind, key) + if real { "" } else { "?dryRun=All" };
        let mut call = Call {
            body: options.to_string().into_bytes(),
            writes: real,
            redaction: Redaction::new(key, Some(object), &options),
            ..Call::new(Method::DELETE, path, format!("delete {key}"))
        };
        if !real {
            call.denial_timeout = Duration::ZERO;
        } else if self.outlasts_denials || key.is_class() {
            call.denial_timeout = self.retry_timeout;
        }
        // The reply is the object, or a Status, whose metadata has no finalizers.
        Ok(self.fetch(kind, key, call).await?.filter(|reply| !reply.meta().finalizers.is_empty()))
    }

    /// Creates a namespace unless it is there. A user who may not see namespaces is taken to have one.
    pub async fn ensure_namespace(&self, name: &str) -> Result<(), Error> {
        self.ensure_namespace_as(name, &json!({"metadata": {"name": name}})).await
    }

    /// The same, with the body to create it from.
    pub async fn ensure_namespace_as(&self, name: &str, body: &Value) -> Result<(), Error> {
        let kind = Kind::namespace();
        let key = kind.key("", name);
        match self.get_metadata(&kind, &key).await {
            Ok(None) => {}
            Err(error) if !error.is_forbidden() => return Err(error),
            _ => return Ok(()),
        }
        match self.create(&kind, &key, body, MANAGER).await {
            Err(error) if !error.is_conflict() => Err(error),
            _ => Ok(()),
        }
    }

    async fn fetch(&self, kind: &Arc<Kind>, key: &Key, call: Call) -> Result<Option<Object>, Error> {
        let body = if_present(kind, key, self.send(&call).await)?;
        body.map(|body| self.object(kind, &call, &body)).transpose()
    }

    async fn write(&self, kind: &Arc<Kind>, mut call: Call, body: &Value, manager: &str) -> Result<Object, Failure> {
        // Looking for unknown fields costs the server a second decoding, and Ferry's own metadata has none.
        let has_content = body.as_object().is_some_and(|fields| fields.keys().any(|field| field != "metadata"));
        let validation = if has_content { "Strict" } else { "Ignore" };
        call.path += &format!("?fieldValidation={validation}&fieldManager={}", encoded(manager));
        call.body = body.to_string().into_bytes();
        let reply = self.send(&call).await?;
        let written = self.object(kind, &call, &reply)?;
        #[expect(deprecated, reason = "only `outlining_patched` asks for the metadata of a write")]
        Ok(if call.accept == METADATA { written.outline() } else { written })
    }

    fn object(&self, kind: &Arc<Kind>, call: &Call, body: &[u8]) -> Result<Object, Error> {
        Object::parse(kind.clone(), self.decode(call, body)?).map_err(|cause| self.unreadable(call, body, &cause))
    }

    /// An object's text is valid JSON by now, so only its depth can fail the parser's syntax.
    fn unreadable(&self, call: &Call, json: &[u8], cause: &serde_json::Error) -> Error {
        #[derive(Deserialize)]
        struct Named {
            metadata: Name,
        }
        #[derive(Deserialize)]
        struct Name {
            namespace: Option<String>,
            name: String,
        }
        let Some(Named { metadata }) = serde_json::from_slice(json).ok().filter(|_| cause.is_syntax()) else {
            return self.garbled(call);
        };
        let name = metadata.namespace.map_or(metadata.name.clone(), |it| format!("{it}/{}", metadata.name));
        let message = format!("{name} is nested deeper than Ferry's limit of {MAX_DEPTH} levels");
        let (cluster, action) = (self.name.to_string(), call.action.clone());
        Refusal { cluster, action, code: 200, message, repeated: false }.into()
    }
}

fn dry_run(call: Call, key: &Key, body: &Value) -> Call {
    Call {
        path: format!("{}?dryRun=All&fieldValidation=Strict&fieldManager={MANAGER}", call.path),
        body: body.to_string().into_bytes(),
        writes: false,
        redaction: Redaction::new(key, None, body),
        ..call
    }
}

/// Turns the API server's word that the object is absent into `None`.
fn if_present<T>(kind: &Kind, key: &Key, result: Result<T, Failure>) -> Result<Option<T>, Error> {
    let Failure { error, status } = match result {
        Ok(found) => return Ok(Some(found)),
        Err(failure) => failure,
    };
    // A webhook chooses the Status of its denial, and may choose this one.
    let is_absent = error.is_not_found() && !error.is_denied() && status.is_some_and(|it| it.says_absent(kind, key));
    if is_absent { Ok(None) } else { Err(error) }
}

pub(crate) fn encoded(text: &str) -> PercentEncode<'_> {
    utf8_percent_encode(text, RESERVED)
}

pub(crate) fn collection_path(kind: &Kind, namespace: &str) -> String {
    let root = if kind.group.is_empty() { "/api".into() } else { format!("/apis/{}", encoded(&kind.group)) };
    let scoped = kind.namespaced && !namespace.is_empty();
    let scope = if scoped { format!("/namespaces/{}", encoded(namespace)) } else { String::new() };
    format!("{root}/{}{scope}/{}", encoded(&kind.version), encoded(&kind.plural))
}

fn object_path(kind: &Kind, key: &Key) -> String {
    format!("{}/{}", collection_path(kind, &key.namespace), encoded(&key.name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_leave_its_place_in_a_path() {
        let key = Key::new("", "Secret", "a/b", "../x?watch=1");
        assert_eq!(object_path(&Kind::secret(), &key), "/api/v1/namespaces/a%2Fb/secrets/..%2Fx%3Fwatch%3D1");
    }
}
