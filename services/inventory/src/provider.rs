//! The entries of an inventory: their names, their order and what manages them.

use ferry_api::inventory::{Provider, ProviderOrigin};
pub use ferry_providers::{ProviderType, parse_version};

/// Whether a name means only itself in a command: no comma, colon or slash, and no leading dash.
pub(crate) fn is_plain_name(name: &str) -> bool {
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-.".contains(c);
    (1..=63).contains(&name.len()) && name.chars().all(allowed) && !name.starts_with(['-', '.'])
}

/// Sorts providers by type, then name.
pub(crate) fn position(provider: &Provider) -> String {
    let rank = ProviderType::ALL.iter().position(|it| it.name == provider.r#type).unwrap_or(ProviderType::ALL.len());
    format!("{rank} {} {} {} {}", provider.r#type, provider.name, provider.namespace, provider.version)
}

/// Whether two entries are instances of one provider. The namespace plays no part.
pub(crate) fn is_same(one: &Provider, other: &Provider) -> bool {
    one.name == other.name && one.r#type == other.r#type
}

pub(crate) fn is_core(provider: &Provider) -> bool {
    provider.r#type == ProviderType::CORE.name
}

pub(crate) fn is_operated(provider: &Provider) -> bool {
    provider.origin() == ProviderOrigin::Operator
}

/// Whether the operator has been asked for it, and has not installed it yet.
pub(crate) fn is_pending(provider: &Provider) -> bool {
    is_operated(provider) && provider.version.is_empty()
}

/// "the InfrastructureProvider aws".
pub(crate) fn title(provider: &Provider) -> String {
    format!("the {} {}", provider.r#type, provider.name)
}

/// The version that a target must have for this provider of a source. `None` if no version of it was ever chosen.
pub(crate) fn needed_version(provider: &Provider) -> Option<&str> {
    let version = if provider.version.is_empty() { &provider.requested_version } else { &provider.version };
    (!version.is_empty() || provider.origin() == ProviderOrigin::Clusterctl).then_some(version)
}
