//! All that a change of providers is to write, and all that it replaces. It holds credentials, so it is kept in
//! Secrets on the cluster itself, where any mover finds it without the request's repositories and variables.

use std::io::Write;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ferry_api::mover::Summary;
use ferry_cluster::{Cluster, Deletion, Error, Listing, MANAGER};
use ferry_graph::{Code, Finding, Key, Kind};
use ferry_providers::live::{Secrets, Stage};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::clusters::locked::Target;
use crate::context::Context;
use crate::failure::Failure;
use crate::steps::obstacles::PROVIDERS_NAMESPACE;

const SAVED_BY: &str = "ferry.dev/saved-by";
/// A Secret holds 1 MiB.
const PART_BYTES: usize = 900 << 10;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Work {
    /// cert-manager's, if it changes, and then the providers'.
    pub stages: Vec<Stage>,
    pub secrets: Secrets,
}

impl Work {
    pub fn summary(&self) -> Summary {
        let count = |of: fn(&Stage) -> usize| self.stages.iter().map(of).sum::<usize>() as u32;
        Summary {
            objects: count(|stage| stage.writes.len() + stage.deletes.len()),
            created: count(|stage| stage.writes.iter().filter(|write| write.before.is_none()).count()),
            deleted: count(|stage| stage.deletes.len()),
            ..Summary::default()
        }
    }

    /// A connection whose warnings hide the values of variables.
    pub fn client(&self, cx: &Context, target: &Target) -> Cluster {
        let events = cx.events.clone();
        let secrets = self.secrets.clone();
        let warn = move |text: &str| events.finding(Finding::warning(Code::ApiWarning, secrets.hide(text), ""));
        cx.client(target).reporting_warnings(warn)
    }

    pub fn hide(&self, failure: Failure) -> Failure {
        Failure { message: self.secrets.hide(&failure.message), ..failure }
    }

    /// Returns how many Secrets it took.
    pub async fn save(&self, client: &Cluster, operation: &str) -> Result<usize, Error> {
        let json = serde_json::to_vec(self).expect("it has only text keys");
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        let bytes = encoder.write_all(&json).and_then(|()| encoder.finish()).expect("writing to memory cannot fail");
        for (index, bytes) in bytes.chunks(PART_BYTES).enumerate() {
            let key = part(operation, index);
            let metadata = json!({"name": key.name, "labels": {SAVED_BY: operation}});
            let body = json!({"metadata": metadata, "data": {"part": BASE64_STANDARD.encode(bytes)}});
            match client.create(&Kind::secret(), &key, &body, MANAGER).await {
                // Only the first run saves, so a conflict is with its own attempt.
                Err(error) if !error.is_conflict() || error.is_denied() => return Err(error),
                _ => {}
            }
        }
        Ok(bytes.len().div_ceil(PART_BYTES))
    }

    pub async fn load(client: &Cluster, operation: &str, parts: usize) -> Result<Self, Error> {
        let damaged = |index| Error::Record {
            name: part(operation, index).to_string(),
            problem: "it is missing or damaged; see docs/runbook.md".into(),
        };
        let mut bytes = Vec::new();
        for index in 0..parts {
            let secret = client.get(&Kind::secret(), &part(operation, index)).await?;
            let decoded = secret.and_then(|it| BASE64_STANDARD.decode(it.part(&["data", "part"]).as_str()?).ok());
            bytes.extend(decoded.ok_or_else(|| damaged(index))?);
        }
        serde_json::from_reader(std::io::BufReader::new(GzDecoder::new(bytes.as_slice()))).map_err(|_| damaged(0))
    }

    pub async fn discard(client: &Cluster, operation: &str) -> Result<(), Error> {
        let labels = format!("{SAVED_BY}={operation}");
        let listing = Listing { labels: &labels, ..Listing::metadata(PROVIDERS_NAMESPACE) };
        for secret in client.list(&Kind::secret(), listing, Some).await? {
            client.delete(&secret, Deletion::Regardless).await?;
        }
        Ok(())
    }
}

fn part(operation: &str, index: usize) -> Key {
    Kind::secret().key(PROVIDERS_NAMESPACE, &format!("saved-{operation}-{index}"))
}
