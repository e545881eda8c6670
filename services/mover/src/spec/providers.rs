//! The four requests that change providers, as one.

use std::collections::BTreeSet;
use std::time::Duration;

use ferry_api::inventory::Install;
use ferry_api::is_dns_label;
use ferry_api::mover::{
    CloneProvidersRequest, DeleteProvidersRequest, InstallProvidersRequest, ProviderAction, ProviderChange,
    ProviderConfig, UpgradeProvidersRequest,
};
use ferry_api::status::invalid;
use ferry_providers::{ProviderId, ProviderType, parse_version};
use tonic::Status;

use super::fields::{duration, required};

const WAIT_TIMEOUT: Duration = Duration::from_secs(300);
const MAX_PROVIDERS: usize = 200;
const LONGEST_VERSION: usize = 128;
/// As in clusterctl, this name turns down the default provider of its type.
const NONE: &str = "-";

/// A request, split into what is recorded and what may hold credentials.
pub(crate) struct ProviderRequest {
    pub change: ProviderChange,
    pub config: ProviderConfig,
}

#[derive(Clone, Debug)]
pub(crate) struct ProviderSpec {
    pub change: ProviderChange,
    pub named: Named,
    /// How long the providers may take to serve. `None` does not wait.
    pub timeout: Option<Duration>,
    pub dry_run: bool,
}

/// The providers that a request names.
#[derive(Clone, Debug, Default)]
pub(crate) struct Named {
    pub wanted: Vec<Wanted>,
    /// The types that it names, if only to turn their default down.
    types: Vec<ProviderType>,
}

#[derive(Clone, Debug)]
pub(crate) struct Wanted {
    pub provider: ProviderId,
    /// `None` for the latest.
    pub version: Option<String>,
}

pub(crate) fn parse(change: &ProviderChange) -> Result<ProviderSpec, Status> {
    let is_clone = change.action() == ProviderAction::Clone;
    required(if is_clone { "target" } else { "cluster" }, &change.cluster)?;
    if is_clone {
        required("source", &change.source)?;
    }
    check_namespace(&change.target_namespace)?;
    let named = Named::parse(&change.providers)?;
    let run = change.run.clone().unwrap_or_default();
    let names_any = !named.wanted.is_empty();
    match change.action() {
        ProviderAction::Upgrade if run.no_wait => {
            return Err(invalid("run.no_wait", "an upgrade waits, so that it can roll back"));
        }
        ProviderAction::Upgrade if names_any && (change.patch_only || !change.contract.is_empty()) => {
            return Err(invalid("providers", "they cannot be given with a contract or with patch_only"));
        }
        ProviderAction::Upgrade
            if named.types.len() > named.wanted.len() || named.wanted.iter().any(|it| it.version.is_none()) =>
        {
            return Err(invalid("providers", "give each a name and a version, as in aws:v2.9.1"));
        }
        ProviderAction::Delete if change.all == names_any => {
            return Err(invalid("providers", "name the providers to delete, or else set all"));
        }
        _ => {}
    }
    let timeout = duration("run.wait_timeout", run.wait_timeout)?.unwrap_or(WAIT_TIMEOUT);
    Ok(ProviderSpec {
        change: change.clone(),
        named,
        timeout: (!run.no_wait).then_some(timeout),
        dry_run: run.validate_only,
    })
}

pub(crate) fn check_namespace(name: &str) -> Result<(), Status> {
    if name.is_empty() || is_dns_label(name) {
        Ok(())
    } else {
        Err(invalid("target_namespace", "it is no namespace's name"))
    }
}

impl ProviderSpec {
    /// The clone that a recovery makes from its backup.
    pub fn of_backup(target: &str, timeout: Option<Duration>, dry_run: bool) -> Self {
        let change = ProviderChange { cluster: target.into(), ..of(ProviderAction::Clone) };
        Self { change, named: Named::default(), timeout: timeout.or(Some(WAIT_TIMEOUT)), dry_run }
    }

    /// All that decides its result, whatever the clusters are called and in whatever order it was typed.
    pub fn shape(&self) -> String {
        let wanted = BTreeSet::from_iter(self.named.wanted.iter().map(|it| (it.provider.label(), &it.version)));
        let types = BTreeSet::from_iter(self.named.types.iter().map(|it| it.name));
        let options = ProviderChange {
            cluster: String::new(),
            source: String::new(),
            providers: Vec::new(),
            run: None,
            ..self.change.clone()
        };
        format!("{wanted:?} {types:?} {options:?}")
    }
}

impl Named {
    pub fn parse(installs: &[Install]) -> Result<Self, Status> {
        if installs.len() > MAX_PROVIDERS {
            return Err(invalid("providers", format!("give at most {MAX_PROVIDERS}")));
        }
        let mut named = Self::default();
        for (at, Install { name, r#type, version }) in installs.iter().enumerate() {
            let bad = |field: &str, problem: &str| invalid(&format!("providers[{at}].{field}"), problem);
            let sort = ProviderType::parse(r#type).ok_or_else(|| bad("type", "it is no type of provider"))?;
            named.types.push(sort);
            if name == NONE {
                continue;
            }
            if !is_dns_label(name) {
                return Err(bad("name", "use 1 to 63 of a-z, 0-9 and '-'"));
            }
            let provider = ProviderId { sort, name: name.clone() };
            if named.wanted.iter().any(|it| it.provider == provider) {
                return Err(bad("name", "it is given twice"));
            }
            let version = Some(version.clone()).filter(|it| !it.is_empty() && it != "latest");
            if version.as_ref().is_some_and(|it| it.len() > LONGEST_VERSION || parse_version(it).is_none()) {
                return Err(bad("version", "it is not a semantic version such as v1.13.0"));
            }
            named.wanted.push(Wanted { provider, version });
        }
        Ok(named)
    }

    /// What a cluster without a core provider gets: these, and the default of each type that they do not name.
    pub fn with_defaults(&self) -> Vec<Wanted> {
        let defaults = ["cluster-api", "bootstrap-kubeadm", "control-plane-kubeadm"].map(ProviderId::of_label);
        let missing = defaults.into_iter().filter(|it| !self.types.contains(&it.sort));
        missing.map(|provider| Wanted { provider, version: None }).chain(self.wanted.clone()).collect()
    }
}

impl Wanted {
    pub fn to_install(&self) -> Install {
        let version = self.version.clone().unwrap_or_default();
        Install { name: self.provider.name.clone(), r#type: self.provider.sort.name.into(), version }
    }
}

impl From<InstallProvidersRequest> for ProviderRequest {
    fn from(request: InstallProvidersRequest) -> Self {
        let InstallProvidersRequest { cluster, providers, target_namespace, config, run } = request;
        let change = ProviderChange { cluster, providers, target_namespace, run, ..of(ProviderAction::Install) };
        Self { change, config: config.unwrap_or_default() }
    }
}

impl From<UpgradeProvidersRequest> for ProviderRequest {
    fn from(request: UpgradeProvidersRequest) -> Self {
        let UpgradeProvidersRequest { cluster, providers, contract, patch_only, config, run } = request;
        let change = ProviderChange { cluster, providers, contract, patch_only, run, ..of(ProviderAction::Upgrade) };
        Self { change, config: config.unwrap_or_default() }
    }
}

impl From<DeleteProvidersRequest> for ProviderRequest {
    fn from(request: DeleteProvidersRequest) -> Self {
        let DeleteProvidersRequest { cluster, providers, all, include_crds, include_namespaces, run } = request;
        let change = ProviderChange {
            cluster,
            providers,
            all,
            include_crds,
            include_namespaces,
            run,
            ..of(ProviderAction::Delete)
        };
        Self { change, config: ProviderConfig::default() }
    }
}

impl From<CloneProvidersRequest> for ProviderRequest {
    fn from(CloneProvidersRequest { source, target, images, run }: CloneProvidersRequest) -> Self {
        let change = ProviderChange { cluster: target, source, run, ..of(ProviderAction::Clone) };
        Self { change, config: ProviderConfig { images, ..ProviderConfig::default() } }
    }
}

fn of(action: ProviderAction) -> ProviderChange {
    ProviderChange { action: action.into(), ..ProviderChange::default() }
}
