//! The flags that name providers.

use clap::Args;
use ferry_api::inventory::Install;
use ferry_inventory::ProviderType;

/// The flags of `clusterctl init`, in the order of `ProviderType::ALL`.
#[derive(Debug, Args)]
#[command(next_help_heading = "Providers")]
#[group(multiple = true)]
pub struct InstallFlags {
    /// The core provider. Without a version, an install takes the latest that fits
    #[arg(long, value_name = "NAME[:VERSION]")]
    core: Option<String>,
    /// Bootstrap providers
    #[arg(short, long, value_name = "NAME[:VERSION]", value_delimiter = ',')]
    bootstrap: Vec<String>,
    /// Control-plane providers
    #[arg(short, long, value_name = "NAME[:VERSION]", value_delimiter = ',')]
    control_plane: Vec<String>,
    /// Infrastructure providers
    #[arg(short, long, value_name = "NAME[:VERSION]", value_delimiter = ',')]
    infrastructure: Vec<String>,
    /// IPAM providers
    #[arg(long, value_name = "NAME[:VERSION]", value_delimiter = ',')]
    ipam: Vec<String>,
    /// Runtime extensions
    #[arg(long, value_name = "NAME[:VERSION]", value_delimiter = ',')]
    runtime_extension: Vec<String>,
    /// Add-on providers
    #[arg(long, value_name = "NAME[:VERSION]", value_delimiter = ',')]
    addon: Vec<String>,
}

impl InstallFlags {
    /// As in clusterctl, `-` stands for no provider.
    pub fn installs(&self) -> Vec<Install> {
        self.as_typed().into_iter().filter(|it| it.name != "-").collect()
    }

    /// With each `-`. As in clusterctl, a name is read in any case, and an empty one is not given.
    pub fn as_typed(&self) -> Vec<Install> {
        let Self { core, bootstrap, control_plane, infrastructure, ipam, runtime_extension, addon } = self;
        let values = [core.as_slice(), bootstrap, control_plane, infrastructure, ipam, runtime_extension, addon];
        let typed =
            ProviderType::ALL.into_iter().zip(values).flat_map(|(sort, all)| all.iter().map(move |it| (sort, it)));
        let install = |(sort, value): (ProviderType, &String)| {
            let (name, version) = value.trim().split_once(':').unwrap_or((value.trim(), ""));
            // clusterctl once had several instances, and took a namespace before the name.
            let name = name.rsplit_once('/').map_or(name, |(_, name)| name);
            Install { name: name.to_lowercase(), r#type: sort.name.into(), version: version.into() }
        };
        typed.filter(|(_, value)| !value.is_empty()).map(install).collect()
    }
}
