//! Records that outlive a process, kept in ConfigMaps.
//!
//! A record is a header and a body. The header has a small summary and names the process that holds the record. The body
//! is compressed; it lies in the header while it is small, and otherwise in parts that are written before the header
//! points to them. So every change is one guarded write to the header.

use std::io::{Read, Write};
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ferry_graph::{Kind, Object};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::lease::now;
use crate::{Cluster, Deletion, Error, Guard, Listing, MANAGER};

const SORT: &str = "ferry.dev/record";
const FINISHED: &str = "ferry.dev/finished";
const PART_OF: &str = "ferry.dev/part-of";
const CANCEL: &str = "ferry.dev/cancel";
/// Every heartbeat makes etcd write the whole header again.
const LARGEST_INLINE_BODY: usize = 32 << 10;
/// A ConfigMap holds 1 MiB.
const PART_BYTES: usize = 900 << 10;
/// About two million objects' worth of plan.
const LARGEST_BODY: u64 = 1 << 30;

/// The records of one sort in one namespace.
#[derive(Clone)]
pub struct Records {
    cluster: Cluster,
    namespace: String,
    sort: &'static str,
}

/// One version of a record's header.
#[derive(Clone, Debug)]
pub struct RecordHeader {
    object: Object,
    data: Value,
}

/// What a holder writes to its record.
#[derive(Clone, Copy, Debug)]
pub struct Revision<'a> {
    /// The version of the format of the summary and the body.
    pub format: u32,
    /// Small, and read by every list.
    pub summary: &'a str,
    /// `None` keeps the body that is there.
    pub body: Option<&'a [u8]>,
    /// Whether the holder goes on.
    pub standing: RecordState,
}

/// Whether a record is in use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordState {
    /// Its holder is at work.
    Held,
    /// Its holder has stopped writing, and another may take it at once.
    Released,
    /// It will never change again.
    Finished,
}

impl RecordHeader {
    fn new(object: Object) -> Self {
        Self { data: object.value()["data"].take(), object }
    }

    fn text(&self, field: &str) -> &str {
        self.data[field].as_str().unwrap_or_default()
    }

    /// The version of the format of the summary and the body.
    pub fn format(&self) -> Option<u32> {
        self.text("format").parse().ok()
    }

    /// The summary.
    pub fn summary(&self) -> &str {
        self.text("summary")
    }

    /// Who wrote it last.
    pub fn holder(&self) -> &str {
        self.text("holder")
    }

    /// Whether it is in use.
    pub fn standing(&self) -> RecordState {
        match (self.object.meta().labels.contains_key(FINISHED), self.text("released")) {
            (true, _) => RecordState::Finished,
            (false, "") => RecordState::Held,
            (false, _) => RecordState::Released,
        }
    }

    /// A value that changes with every write by a holder. Compare two of them; never compare clocks.
    pub fn heartbeat(&self) -> &str {
        self.text("heartbeat")
    }

    /// The time since its holder last wrote, by two machines' clocks. No lock may rest on it.
    pub fn silence(&self) -> Duration {
        let written = self.heartbeat().parse::<jiff::Timestamp>().ok();
        written.and_then(|it| it.duration_until(jiff::Timestamp::now()).try_into().ok()).unwrap_or_default()
    }

    /// Whether someone has asked the holder to cancel.
    pub fn cancel_requested(&self) -> bool {
        self.object.annotation(CANCEL).is_some()
    }

    /// The error for a record that makes no sense.
    pub fn unreadable(&self, problem: impl ToString) -> Error {
        Error::Record { name: self.object.key().to_string(), problem: problem.to_string() }
    }

    fn parts(&self) -> impl Iterator<Item = &str> {
        self.text("parts").split_whitespace()
    }
}

impl Records {
    /// The records of one sort, such as `operation`, in a namespace.
    pub fn new(cluster: Cluster, namespace: &str, sort: &'static str) -> Self {
        Self { cluster, namespace: namespace.into(), sort }
    }

    /// The cluster that holds them.
    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    /// The namespace that holds them.
    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// The same records, through another connection to their cluster.
    #[must_use]
    pub fn through(&self, cluster: Cluster) -> Self {
        Self { cluster, ..self.clone() }
    }

    /// One record's header.
    pub async fn get(&self, id: &str) -> Result<Option<RecordHeader>, Error> {
        Ok(self.config_map(&self.name(id)).await?.map(RecordHeader::new))
    }

    /// Every record's header.
    pub async fn list(&self) -> Result<Vec<RecordHeader>, Error> {
        self.select(&format!("{SORT}={}", self.sort)).await
    }

    /// The headers of the records that are not finished.
    pub async fn list_unfinished(&self) -> Result<Vec<RecordHeader>, Error> {
        self.select(&format!("{SORT}={},!{FINISHED}", self.sort)).await
    }

    /// Creates a record with a small body, and the namespace if need be. If the id is taken, that record is
    /// returned: check its holder.
    pub async fn create(&self, id: &str, holder: &str, revision: Revision<'_>) -> Result<RecordHeader, Error> {
        self.cluster.ensure_namespace(&self.namespace).await?;
        let mut header = header_patch(holder, revision);
        header["metadata"]["labels"][SORT] = self.sort.into();
        header["binaryData"]["body"] = BASE64_STANDARD.encode(compress(revision.body.unwrap_or_default())).into();
        self.put(&self.name(id), header).await.map(RecordHeader::new)
    }

    /// Takes a record from a holder that is dead or has released it. Fails if a holder has written since `header`.
    pub async fn take(&self, header: &RecordHeader, holder: &str) -> Result<RecordHeader, Error> {
        let patch = json!({"data": {"holder": holder, "heartbeat": now(), "released": null}});
        self.change(header, holder, patch, |current| current.heartbeat() == header.heartbeat()).await
    }

    /// Writes to a record, if the holder still holds it.
    pub async fn update(
        &self,
        header: &RecordHeader,
        holder: &str,
        revision: Revision<'_>,
    ) -> Result<RecordHeader, Error> {
        let mut patch = header_patch(holder, revision);
        if let Some(body) = revision.body.map(compress) {
            let inline = body.len() <= LARGEST_INLINE_BODY;
            patch["binaryData"]["body"] = inline.then(|| BASE64_STANDARD.encode(&body)).into();
            patch["data"]["parts"] = if inline { Value::Null } else { self.put_parts(header, &body).await?.into() };
        }
        let updated = self.change(header, holder, patch, |current| current.holder() == holder).await?;
        if header.text("parts") != updated.text("parts") {
            self.delete_parts(&updated, |name| header.parts().any(|old| old == name)).await?;
        }
        Ok(updated)
    }

    /// Asks whoever holds a record, now or later, to cancel.
    pub async fn request_cancel(&self, header: &RecordHeader) -> Result<(), Error> {
        self.cluster.patch(&header.object, &json!({"metadata": {"annotations": {CANCEL: ""}}})).await.map(drop)
    }

    /// The body that a header points to, or `None` if a later write has replaced it.
    pub async fn body(&self, header: &RecordHeader) -> Result<Option<Vec<u8>>, Error> {
        let bytes_of = |object: &Object| {
            let decoded = BASE64_STANDARD.decode(object.value()["binaryData"]["body"].as_str().unwrap_or_default());
            decoded.map_err(|error| header.unreadable(error))
        };
        let mut compressed = bytes_of(&header.object)?;
        for name in header.parts() {
            let Some(part) = self.config_map(name).await? else { return Ok(None) };
            compressed.extend(bytes_of(&part)?);
        }
        let mut body = Vec::new();
        let mut reader = GzDecoder::new(compressed.as_slice()).take(LARGEST_BODY);
        reader.read_to_end(&mut body).map_err(|error| header.unreadable(error))?;
        Ok(Some(body))
    }

    /// Deletes the records that finished longer ago than `age`.
    pub async fn expire(&self, age: Duration) -> Result<(), Error> {
        let is_old = |header: &RecordHeader| header.silence() > age;
        for header in self.select(&format!("{SORT}={},{FINISHED}", self.sort)).await?.into_iter().filter(is_old) {
            self.cluster.delete(&header.object, Deletion::Regardless).await?;
        }
        Ok(())
    }

    fn name(&self, id: &str) -> String {
        format!("ferry-{}-{id}", self.sort)
    }

    async fn config_map(&self, name: &str) -> Result<Option<Object>, Error> {
        self.cluster.get(&Kind::config_map(), &Kind::config_map().key(&self.namespace, name)).await
    }

    async fn select(&self, labels: &str) -> Result<Vec<RecordHeader>, Error> {
        let listing = Listing { labels, ..Listing::whole(&self.namespace) };
        self.cluster.list(&Kind::config_map(), listing, |object| Some(RecordHeader::new(object))).await
    }

    async fn change(
        &self,
        header: &RecordHeader,
        holder: &str,
        patch: Value,
        may: impl Fn(&RecordHeader) -> bool,
    ) -> Result<RecordHeader, Error> {
        let change = |object: &Object| may(&RecordHeader::new(object.clone())).then(|| patch.clone());
        let edited = self.cluster.edit(&header.object, Guard::Strict, change).await?;
        edited.map(RecordHeader::new).filter(|header| header.holder() == holder).ok_or(Error::LockLost)
    }

    async fn put(&self, name: &str, mut body: Value) -> Result<Object, Error> {
        body["metadata"]["name"] = name.into();
        let kind = Kind::config_map();
        match self.cluster.create(&kind, &kind.key(&self.namespace, name), &body, MANAGER).await {
            Err(error) if error.is_conflict() => self.config_map(name).await?.ok_or(error),
            created => created,
        }
    }

    /// The header owns its parts, so the garbage collector removes those that a crash or an expiry leaves.
    async fn put_parts(&self, header: &RecordHeader, body: &[u8]) -> Result<String, Error> {
        let owner = &header.object.key().name;
        let generation = fastrand::u32(..);
        let mut names = Vec::new();
        for (index, bytes) in body.chunks(PART_BYTES).enumerate() {
            let name = format!("{owner}-{generation:08x}-{index}");
            let metadata = json!({
                "labels": {PART_OF: header.object.uid()},
                "ownerReferences": [{"apiVersion": "v1", "kind": "ConfigMap", "name": owner, "uid": header.object.uid()}],
            });
            self.put(&name, json!({"metadata": metadata, "binaryData": {"body": BASE64_STANDARD.encode(bytes)}}))
                .await?;
            names.push(name);
        }
        Ok(names.join(" "))
    }

    async fn delete_parts(&self, header: &RecordHeader, is_obsolete: impl Fn(&str) -> bool) -> Result<(), Error> {
        let labels = format!("{PART_OF}={}", header.object.uid());
        let listing = Listing { labels: &labels, ..Listing::metadata(&self.namespace) };
        let keep = |part: Object| is_obsolete(&part.key().name).then_some(part);
        for part in self.cluster.list(&Kind::config_map(), listing, keep).await? {
            self.cluster.delete(&part, Deletion::Regardless).await?;
        }
        Ok(())
    }
}

fn header_patch(holder: &str, revision: Revision<'_>) -> Value {
    let data = json!({"format": revision.format.to_string(), "summary": revision.summary, "holder": holder, "heartbeat": now()});
    let mut patch = json!({"data": data});
    match revision.standing {
        RecordState::Held => {}
        RecordState::Released => patch["data"]["released"] = "true".into(),
        RecordState::Finished => patch["metadata"]["labels"][FINISHED] = "true".into(),
    }
    patch
}

fn compress(body: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(body).and_then(|()| encoder.finish()).expect("writing to memory cannot fail")
}
