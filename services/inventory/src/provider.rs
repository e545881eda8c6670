//! Types of providers, their names and their versions.

use ferry_api::inventory::{Provider, ProviderOrigin};
use semver::{BuildMetadata, Version};

/// A type of provider, under the names that clusterctl has for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProviderType {
    /// In objects and in the API, such as `ControlPlaneProvider`.
    pub name: &'static str,
    /// In flags and labels, such as `control-plane`.
    pub word: &'static str,
}

impl ProviderType {
    /// Cluster API itself.
    pub const CORE: Self = Self { name: "CoreProvider", word: "core" };
    /// Turns a machine into a node.
    pub const BOOTSTRAP: Self = Self { name: "BootstrapProvider", word: "bootstrap" };
    /// Runs control planes.
    pub const CONTROL_PLANE: Self = Self { name: "ControlPlaneProvider", word: "control-plane" };
    /// Every type, in the order in which clusterctl lists and installs them.
    pub const ALL: [Self; 7] = [
        Self::CORE,
        Self::BOOTSTRAP,
        Self::CONTROL_PLANE,
        Self { name: "InfrastructureProvider", word: "infrastructure" },
        Self { name: "IPAMProvider", word: "ipam" },
        Self { name: "RuntimeExtensionProvider", word: "runtime-extension" },
        Self { name: "AddonProvider", word: "addon" },
    ];

    /// The type with that name or word, in any case.
    pub fn parse(text: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|it| text.eq_ignore_ascii_case(it.name) || text.eq_ignore_ascii_case(it.word))
    }

    /// The type and name in a label such as `infrastructure-aws`. A label with no prefix is a core provider's.
    pub fn of_label(label: &str) -> (Self, &str) {
        let prefixed = |it: &Self| Some((*it, label.strip_prefix(it.word)?.strip_prefix('-')?));
        Self::ALL[1..].iter().find_map(prefixed).unwrap_or((Self::CORE, label))
    }
}

/// A semantic version, with or without a leading `v`. Build metadata is dropped, as it has no precedence.
pub fn parse_version(text: &str) -> Option<Version> {
    let version: Version = text.strip_prefix('v').unwrap_or(text).parse().ok()?;
    Some(Version { build: BuildMetadata::EMPTY, ..version })
}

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
