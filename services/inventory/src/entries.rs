//! Makes one inventory of clusterctl's records, the operator's objects and the CRDs. No I/O.

use ferry_api::inventory::{Inventory, Provider, ProviderOrigin};
use ferry_graph::{Contract, Definition, Kind, Object};

use crate::provider::{ProviderType, is_core, is_operated, is_pending, is_same, position};
use crate::validate::accepts;

/// The entry for one of clusterctl's Provider objects, or for an object of cluster-api-operator.
pub(crate) fn entry(object: &Object) -> Provider {
    let fields = object.value();
    let text = |pointer| fields.pointer(pointer).and_then(|it| it.as_str()).unwrap_or_default().to_owned();
    let key = object.key();
    if *object.kind() == Kind::provider() {
        return Provider {
            name: text("/providerName"),
            r#type: text("/type"),
            version: text("/version"),
            namespace: key.namespace.clone(),
            origin: ProviderOrigin::Clusterctl.into(),
            watched_namespace: text("/watchedNamespace"),
            ..Provider::default()
        };
    }
    Provider {
        name: key.name.clone(),
        r#type: key.kind.clone(),
        version: text("/status/installedVersion"),
        namespace: key.namespace.clone(),
        origin: ProviderOrigin::Operator.into(),
        watched_namespace: text("/spec/manager/cacheNamespace"),
        contract: text("/status/contract"),
        requested_version: text("/spec/version"),
    }
}

pub(crate) fn inventory(entries: Vec<Provider>, definitions: &[Definition]) -> Inventory {
    let contract = Contract::stored_version(definitions).unwrap_or_default().to_owned();
    let mut providers = merge(entries);
    for provider in providers.iter_mut().filter(|it| it.contract.is_empty() && !is_pending(it)) {
        provider.contract =
            if is_core(provider) { contract.clone() } else { labelled_contract(provider, &contract, definitions) };
    }
    providers.sort_by_cached_key(position);
    Inventory { contract, providers }
}

/// The operator leaves clusterctl's record behind when it takes a provider over. In one namespace, the two are one
/// instance, and the record counts only until the operator has installed a version.
fn merge(entries: Vec<Provider>) -> Vec<Provider> {
    let (mut operated, mut recorded): (Vec<_>, Vec<_>) = entries.into_iter().partition(is_operated);
    for provider in &mut operated {
        let at = recorded.iter().position(|it| is_same(it, provider) && it.namespace == provider.namespace);
        if let Some(record) = at.map(|at| recorded.swap_remove(at)).filter(|_| is_pending(provider)) {
            provider.version = record.version;
            if provider.watched_namespace.is_empty() {
                provider.watched_namespace = record.watched_namespace;
            }
        }
    }
    operated.extend(recorded);
    operated
}

/// CRDs often name several contracts. The cluster uses the latest one that it accepts.
fn labelled_contract(provider: &Provider, cluster: &str, definitions: &[Definition]) -> String {
    let own = definitions.iter().filter(|definition| {
        let (sort, name) = ProviderType::of_label(&definition.provider);
        sort.name == provider.r#type && name == provider.name
    });
    let contracts = own.flat_map(|definition| &definition.contracts);
    contracts.max_by_key(|contract| (accepts(cluster, contract), *contract)).cloned().unwrap_or_default()
}
