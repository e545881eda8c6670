//! The releases that need no entry in clusterctl.yaml.

use crate::ProviderId;

/// The version of cert-manager that clusterctl v1.13 installs.
pub const CERT_MANAGER_VERSION: &str = "v1.20.3";
/// The address of cert-manager's manifest. The version to install replaces `latest`.
pub const CERT_MANAGER_URL: &str = "https://github.com/cert-manager/cert-manager/releases/latest/cert-manager.yaml";

/// Every well-known provider with the address of its components, in the order of their types.
pub fn well_known_providers() -> impl Iterator<Item = (ProviderId, String)> {
    include_str!("well-known.txt").lines().filter(|line| !line.starts_with('#')).filter_map(|line| {
        let mut words = line.split_whitespace();
        let provider = ProviderId::of_label(words.next()?);
        let repository = words.next()?;
        let file = words.next().map_or_else(|| format!("{}-components.yaml", provider.sort.word), String::from);
        Some((provider, format!("https://github.com/{repository}/releases/latest/{file}")))
    })
}

/// The address of a well-known provider's components.
pub fn well_known_url(provider: &ProviderId) -> Option<String> {
    well_known_providers().find(|(known, _)| known == provider).map(|(_, url)| url)
}
