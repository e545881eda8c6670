//! Reads and writes objects of any kind as raw JSON.

use std::sync::Arc;

use ferry_graph::{CLUSTER_NAME_LABEL, Key, Kind, Object};
use http::Method;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, PercentEncode, utf8_percent_encode};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::redaction::Redaction;
use crate::retry::Call;
use crate::{Cluster, Error};

/// The field manager of Ferry's own edits.
pub const MANAGER: &str = "ferry";

const PAGE_LENGTH: usize = 500;
const LIST_RESTARTS: usize = 2;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
pub(crate) const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";
const METADATA_LIST: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";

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
    /// it decoding every object, but such a list is not paged. Empty reads from etcd, as does an unfocused list of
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
    /// Reads one object, or `None` if it is not there.
    pub async fn get(&self, kind: &Arc<Kind>, key: &Key) -> Result<Option<Object>, Error> {
        self.fetch(kind, Call::new(Method::GET, object_path(kind, key), format!("read {key}"))).await
    }

    /// Reads one object's metadata, or `None` if it is not there.
    pub async fn get_metadata(&self, kind: &Arc<Kind>, key: &Key) -> Result<Option<Object>, Error> {
        let call = Call::new(Method::GET, object_path(kind, key), format!("read {key}"));
        self.fetch(kind, Call { accept: METADATA, ..call }).await
    }

    /// Lists objects page by page, and keeps what `keep` makes of each.
    pub async fn list<T>(
        &self,
        kind: &Arc<Kind>,
        listing: Listing<'_>,
        keep: impl Fn(Object) -> Option<T>,
    ) -> Result<Vec<T>, Error> {
        let keep = |json: &RawValue| Ok(keep(Object::parse(kind.clone(), json.to_owned())?));
        Ok(self.list_in_focus(kind, listing, keep).await?.0)
    }

    /// The same for [outlines](Object::outline), which cost the server a third as much from its cache.
    pub async fn list_outlines<T>(
        &self,
        kind: &Arc<Kind>,
        listing: Listing<'_>,
        keep: impl Fn(Object) -> Option<T>,
    ) -> Result<Vec<T>, Error> {
        Ok(self.list_to_watch(kind, Listing { metadata_only: true, ..listing }, keep).await?.0)
    }

    /// Either of the two, as the listing says, with the resourceVersion from which a watch goes on.
    pub async fn list_to_watch<T>(
        &self,
        kind: &Arc<Kind>,
        listing: Listing<'_>,
        keep: impl Fn(Object) -> Option<T>,
    ) -> Result<(Vec<T>, String), Error> {
        let parse = |json: &RawValue| match listing.metadata_only {
            true => Object::parse_outline(kind.clone(), json),
            false => Object::parse(kind.clone(), json.to_owned()),
        };
        self.list_in_focus(kind, listing, |json| parse(json).map(&keep)).await
    }

    async fn list_in_focus<T>(
        &self,
        kind: &Kind,
        listing: Listing<'_>,
        keep: impl Fn(&RawValue) -> Result<Option<T>, serde_json::Error>,
    ) -> Result<(Vec<T>, String), Error> {
        // The Clusters that stay decide what must stay with them, so they are always listed.
        if !self.is_focused() || !kind.namespaced || !listing.labels.is_empty() || kind.key("", "").is_cluster() {
            return self.list_with_version(kind, listing, keep).await;
        }
        // In this order, an object that gets its label in between is seen twice rather than never.
        let labels = &format!("!{CLUSTER_NAME_LABEL}");
        let (mut kept, version) = self.list_with_version(kind, Listing { labels, ..listing }, &keep).await?;
        let labels = &format!("{CLUSTER_NAME_LABEL} in ({})", self.focus.join(","));
        kept.extend(self.list_raw(kind, Listing { labels, ..listing }, &keep).await?);
        Ok((kept, version))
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
        let (mut kept, mut token, mut restarts) = (Vec::new(), String::new(), 0);
        loop {
            // Where tokens keep expiring, one unpaged list is the only way to get a consistent one.
            let limit = if restarts < LIST_RESTARTS { PAGE_LENGTH } else { 0 };
            let path = collection_path(kind, listing.namespace);
            let fits_in_one = kind.group.contains('.') || listing.metadata_only || self.is_focused();
            let page = if listing.not_older_than.is_empty() || !fits_in_one {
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
                Err(error) if error.code() == Some(410) && !token.is_empty() => {
                    (kept, token, restarts) = (Vec::new(), String::new(), restarts + 1);
                    continue;
                }
                reply => reply?,
            };
            let page: Page<'_> = self.decode(&call, &body)?;
            for item in page.items.unwrap_or_default() {
                kept.extend(keep(item).map_err(|_| self.garbled(&call))?);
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
        self.write(kind, Call { redaction: Redaction::new(key, None, body), ..call }, body, manager).await
    }

    /// Replaces an object, if it still has the resourceVersion that `body` names.
    ///
    /// A conflict may be with this call's own first attempt.
    pub async fn replace(&self, kind: &Arc<Kind>, key: &Key, body: &Value) -> Result<Object, Error> {
        let call = Call::new(Method::PUT, object_path(kind, key), format!("update {key}"));
        self.write(kind, Call { redaction: Redaction::new(key, None, body), ..call }, body, MANAGER).await
    }

    /// Sends one JSON merge patch. See [`Cluster::edit`] for one that survives conflicts.
    pub async fn patch(&self, object: &Object, patch: &Value) -> Result<Object, Error> {
        let (kind, key) = (object.kind(), object.key());
        let mut call = Call::new(Method::PATCH, object_path(kind, key), format!("update {key}"));
        call.redaction = Redaction::new(key, Some(object), patch);
        if self.outlines_patched && !kind.group.is_empty() {
            call.accept = METADATA;
        }
        self.write(kind, call, patch, MANAGER).await
    }

    /// Sends a JSON merge patch to the status subresource, or to the object itself if its kind has none.
    pub async fn patch_status(&self, object: &Object, patch: &Value, manager: &str) -> Result<Object, Error> {
        let (kind, key) = (object.kind(), object.key());
        let call = |path| Call::new(Method::PATCH, path, format!("update the status of {key}"));
        match self.write(kind, call(object_path(kind, key) + "/status"), patch, manager).await {
            Err(error) if error.is_not_found() => self.write(kind, call(object_path(kind, key)), patch, manager).await,
            written => written,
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
        let (kind, key, real) = (object.kind(), object.key(), deletion != Deletion::DryRun);
        let path = object_path(kind, key) + if real { "" } else { "?dryRun=All" };
        let call = Call {
            body: options.to_string().into_bytes(),
            writes: real,
            redaction: Redaction::new(key, Some(object), &options),
            outlasts_denials: real && (key.is_class() || key.is_ip_pool()),
            ..Call::new(Method::DELETE, path, format!("delete {key}"))
        };
        // The reply is the object, or a Status, whose metadata has no finalizers.
        Ok(self.fetch(kind, call).await?.filter(|reply| !reply.meta().finalizers.is_empty()))
    }

    /// Creates a namespace unless it is there. A user who may not see namespaces is taken to have one.
    pub async fn ensure_namespace(&self, name: &str) -> Result<(), Error> {
        let kind = Kind::namespace();
        let key = kind.key("", name);
        match self.get_metadata(&kind, &key).await {
            Ok(None) => {}
            Err(error) if !error.is_forbidden() => return Err(error),
            _ => return Ok(()),
        }
        match self.create(&kind, &key, &json!({"metadata": {"name": name}}), MANAGER).await {
            Err(error) if !error.is_conflict() => Err(error),
            _ => Ok(()),
        }
    }

    async fn fetch(&self, kind: &Arc<Kind>, call: Call) -> Result<Option<Object>, Error> {
        match self.send(&call).await {
            Ok(body) => self.object(kind, &call, &body).map(Some),
            Err(error) if error.is_not_found() && !error.is_denied() => Ok(None),
            Err(error) => Err(error),
        }
    }

    async fn write(&self, kind: &Arc<Kind>, mut call: Call, body: &Value, manager: &str) -> Result<Object, Error> {
        // Looking for unknown fields costs the server a second decoding, and Ferry's own metadata has none.
        let has_content = body.as_object().is_some_and(|fields| fields.keys().any(|field| field != "metadata"));
        let validation = if has_content { "Strict" } else { "Ignore" };
        call.path += &format!("?fieldValidation={validation}&fieldManager={}", encoded(manager));
        call.body = body.to_string().into_bytes();
        let reply = self.send(&call).await?;
        if call.accept == METADATA {
            return Object::parse_outline(kind.clone(), self.decode(&call, &reply)?).map_err(|_| self.garbled(&call));
        }
        self.object(kind, &call, &reply)
    }

    fn object(&self, kind: &Arc<Kind>, call: &Call, body: &[u8]) -> Result<Object, Error> {
        Object::parse(kind.clone(), self.decode(call, body)?).map_err(|_| self.garbled(call))
    }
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
