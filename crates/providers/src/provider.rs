//! Types of providers, their names and their versions.

use ferry_api::inventory::Provider;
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

/// Names a provider. A cluster runs one instance of each.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProviderId {
    /// Its type.
    pub sort: ProviderType,
    /// Its name, such as `aws`.
    pub name: String,
}

impl ProviderId {
    /// The provider that an entry of the inventory stands for. `None` if its type is unknown.
    pub fn of(provider: &Provider) -> Option<Self> {
        Some(Self { sort: ProviderType::parse(&provider.r#type)?, name: provider.name.clone() })
    }

    /// The provider with a label such as `infrastructure-aws`.
    pub fn of_label(label: &str) -> Self {
        let (sort, name) = ProviderType::of_label(label);
        Self { sort, name: name.into() }
    }

    /// What clusterctl and the operator put on all of its objects.
    pub fn label(&self) -> String {
        if self.sort == ProviderType::CORE { self.name.clone() } else { format!("{}-{}", self.sort.word, self.name) }
    }
}
