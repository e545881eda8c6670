//! A provider's `metadata.yaml`, which gives each release series its contract.

use std::collections::BTreeMap;

use semver::Version;
use serde::Deserialize;

use crate::provider::is_plain_name;

const API_VERSION: &str = "clusterctl.cluster.x-k8s.io/v1alpha3";

#[derive(Debug, thiserror::Error)]
pub(crate) enum InvalidMetadata {
    #[error("{0:.300}")]
    Yaml(String),
    #[error("it holds {0} YAML documents, and must hold one")]
    Documents(usize),
    #[error("its apiVersion must be {API_VERSION}, and its kind Metadata")]
    Kind,
    #[error("its releaseSeries is missing or empty")]
    NoSeries,
    #[error("the series {0}.{1} needs a contract such as v1beta2")]
    Contract(u64, u64),
    #[error("the series {0}.{1} has two contracts")]
    TwoContracts(u64, u64),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    api_version: Option<String>,
    /// Several providers ship the file without it, and clusterctl accepts that.
    kind: Option<String>,
    release_series: Option<Vec<Series>>,
}

/// A number that is left out is zero, as in clusterctl.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Series {
    #[serde(default)]
    major: u64,
    #[serde(default)]
    minor: u64,
    contract: String,
}

/// The contract of each major and minor version.
pub(crate) struct Metadata(BTreeMap<(u64, u64), String>);

impl Metadata {
    pub fn parse(text: &str) -> Result<Self, InvalidMetadata> {
        // Read as a stream, since a stray `---` makes an empty document.
        let documents: Vec<Option<File>> = serde_saphyr::from_str_multiple(text)
            .map_err(|error| InvalidMetadata::Yaml(error.without_snippet().to_string()))?;
        let documents: Vec<File> = documents.into_iter().flatten().collect();
        let [file] = <[File; 1]>::try_from(documents).map_err(|all| InvalidMetadata::Documents(all.len()))?;
        if file.api_version.as_deref() != Some(API_VERSION) || file.kind.is_some_and(|kind| kind != "Metadata") {
            return Err(InvalidMetadata::Kind);
        }
        let mut contracts = BTreeMap::new();
        for Series { major, minor, contract } in file.release_series.unwrap_or_default() {
            if !is_plain_name(&contract) || !contract.starts_with('v') {
                return Err(InvalidMetadata::Contract(major, minor));
            }
            if contracts.insert((major, minor), contract.clone()).is_some_and(|other| other != contract) {
                return Err(InvalidMetadata::TwoContracts(major, minor));
            }
        }
        if contracts.is_empty() { Err(InvalidMetadata::NoSeries) } else { Ok(Self(contracts)) }
    }

    pub fn contract_of(&self, version: &Version) -> Option<&str> {
        self.0.get(&(version.major, version.minor)).map(String::as_str)
    }

    /// The contract that follows this one in the order of the series.
    pub fn contract_after(&self, contract: &str) -> Option<&str> {
        self.0.values().map(String::as_str).skip_while(|it| *it != contract).find(|it| *it != contract)
    }
}
