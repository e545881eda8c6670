//! The clouds, and everything that differs between them.

use serde::{Deserialize, Serialize};

/// A cloud. It is stored as its provider type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    /// Amazon Web Services.
    Aws,
    /// Microsoft Azure.
    Azure,
    /// Google Cloud.
    Gcp,
    /// SAP Converged Cloud.
    OpenStack,
    /// Alibaba Cloud.
    Alicloud,
    /// Google Distributed Cloud Hosted.
    Gdch,
}

pub(crate) struct ProviderFacts {
    type_name: &'static str,
    label: &'static str,
    /// The first digit of the platform regions that this cloud hosts.
    platform_digit: Option<char>,
    zone_naming: ZoneNaming,
    pub volume_type: Option<&'static str>,
    pub default_maximum: i32,
    pub can_discover_zones: bool,
    /// KIM refuses a nodes range with a shorter prefix.
    pub shortest_nodes_prefix: u8,
    pub is_known_to_provisioner: bool,
    /// A platform region whose runtimes all go to one region, whatever they ask for.
    pub pinned_region: Option<(&'static str, &'static str)>,
    pub evaluation: Option<Evaluation>,
}

/// What the unpaid plans get on a cloud.
pub(crate) struct Evaluation {
    pub machine: &'static str,
    pub smaller_machine: &'static str,
    pub volume_type: &'static str,
    /// The region for each of [`TRIAL_AREAS`].
    pub trial_regions: [&'static str; 3],
    pub default_trial_region: &'static str,
    pub trial_eu_access_region: Option<&'static str>,
    pub hosts_free: bool,
    pub free_eu_access_region: Option<&'static str>,
}

/// The parts of the world that a trial may ask for.
pub(crate) const TRIAL_AREAS: [&str; 3] = ["europe", "us", "asia"];

enum ZoneNaming {
    Appended,
    Dashed,
    SuffixAlone,
    DashedUnlessDigit,
}

const AWS: ProviderFacts = ProviderFacts {
    type_name: "aws",
    label: "AWS",
    platform_digit: Some('1'),
    zone_naming: ZoneNaming::Appended,
    volume_type: Some("gp3"),
    default_maximum: 20,
    can_discover_zones: true,
    shortest_nodes_prefix: 16,
    is_known_to_provisioner: true,
    pinned_region: None,
    evaluation: Some(Evaluation {
        machine: "mi.xlarge",
        smaller_machine: "mi.large",
        volume_type: "gp3",
        trial_regions: ["eu-west-1", "us-east-1", "ap-southeast-1"],
        default_trial_region: "eu-west-1",
        trial_eu_access_region: Some("eu-central-1"),
        hosts_free: true,
        free_eu_access_region: Some("eu-central-1"),
    }),
};

const AZURE: ProviderFacts = ProviderFacts {
    type_name: "azure",
    label: "Azure",
    platform_digit: Some('2'),
    zone_naming: ZoneNaming::SuffixAlone,
    volume_type: Some("StandardSSD_LRS"),
    default_maximum: 20,
    can_discover_zones: true,
    shortest_nodes_prefix: 16,
    is_known_to_provisioner: true,
    pinned_region: None,
    evaluation: Some(Evaluation {
        machine: "Standard_D4s_v5",
        smaller_machine: "Standard_D2s_v5",
        volume_type: "Standard_LRS",
        trial_regions: ["westeurope", "eastus", "southeastasia"],
        default_trial_region: "eastus",
        trial_eu_access_region: Some("switzerlandnorth"),
        hosts_free: true,
        free_eu_access_region: None,
    }),
};

const GCP: ProviderFacts = ProviderFacts {
    type_name: "gcp",
    label: "GCP",
    platform_digit: Some('3'),
    zone_naming: ZoneNaming::Dashed,
    volume_type: Some("pd-balanced"),
    default_maximum: 20,
    can_discover_zones: false,
    shortest_nodes_prefix: 0,
    is_known_to_provisioner: true,
    pinned_region: Some(("cf-sa30", "me-central2")),
    evaluation: Some(Evaluation {
        machine: "n2-standard-4",
        smaller_machine: "n2-standard-4",
        volume_type: "pd-standard",
        trial_regions: ["europe-west3", "us-central1", "asia-south1"],
        default_trial_region: "europe-west3",
        trial_eu_access_region: None,
        hosts_free: false,
        free_eu_access_region: None,
    }),
};

const OPENSTACK: ProviderFacts = ProviderFacts {
    type_name: "openstack",
    label: "SapConvergedCloud",
    platform_digit: Some('0'),
    zone_naming: ZoneNaming::Appended,
    volume_type: None,
    default_maximum: 20,
    can_discover_zones: false,
    shortest_nodes_prefix: 0,
    is_known_to_provisioner: true,
    pinned_region: None,
    evaluation: None,
};

const ALICLOUD: ProviderFacts = ProviderFacts {
    type_name: "alicloud",
    label: "Alicloud",
    platform_digit: Some('4'),
    zone_naming: ZoneNaming::DashedUnlessDigit,
    volume_type: Some("cloud_essd"),
    default_maximum: 20,
    can_discover_zones: false,
    shortest_nodes_prefix: 16,
    is_known_to_provisioner: false,
    pinned_region: None,
    evaluation: None,
};

const GDCH: ProviderFacts = ProviderFacts {
    type_name: "gdch",
    label: "GDCH",
    platform_digit: None,
    zone_naming: ZoneNaming::Dashed,
    volume_type: Some("Standard"),
    default_maximum: 10,
    can_discover_zones: false,
    shortest_nodes_prefix: 0,
    is_known_to_provisioner: false,
    pinned_region: None,
    evaluation: None,
};

impl Provider {
    /// Every cloud.
    pub const ALL: [Self; 6] = [Self::Aws, Self::Azure, Self::Gcp, Self::OpenStack, Self::Alicloud, Self::Gdch];

    pub(crate) fn facts(self) -> &'static ProviderFacts {
        match self {
            Self::Aws => &AWS,
            Self::Azure => &AZURE,
            Self::Gcp => &GCP,
            Self::OpenStack => &OPENSTACK,
            Self::Alicloud => &ALICLOUD,
            Self::Gdch => &GDCH,
        }
    }

    /// Gardener's provider type, such as `openstack`.
    pub fn type_name(self) -> &'static str {
        self.facts().type_name
    }

    /// The value of the provider label, such as `SapConvergedCloud`.
    pub fn label(self) -> &'static str {
        self.facts().label
    }

    /// The cloud with this provider type or label, compared without case and dashes.
    pub fn find(name: &str) -> Option<Self> {
        let name = name.replace('-', "");
        let is_named = |cloud: &Self| [cloud.type_name(), cloud.label()].iter().any(|n| n.eq_ignore_ascii_case(&name));
        Self::ALL.into_iter().find(is_named)
    }

    /// The cloud that hosts a platform region.
    pub(crate) fn of_platform(platform_region: &str) -> Option<Self> {
        let digit = platform_region.chars().find(char::is_ascii_digit)?;
        Self::ALL.into_iter().find(|cloud| cloud.facts().platform_digit == Some(digit))
    }

    /// The full name of a zone.
    pub(crate) fn zone(self, region: &str, suffix: &str) -> String {
        match self.facts().zone_naming {
            ZoneNaming::SuffixAlone => suffix.to_owned(),
            ZoneNaming::Appended => [region, suffix].concat(),
            ZoneNaming::DashedUnlessDigit if region.ends_with(|c: char| c.is_ascii_digit()) => {
                [region, suffix].concat()
            }
            ZoneNaming::Dashed | ZoneNaming::DashedUnlessDigit => [region, "-", suffix].concat(),
        }
    }
}
