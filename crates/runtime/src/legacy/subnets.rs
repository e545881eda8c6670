//! The `providerSpecificConfig`. KIM divides the nodes range among the zones itself; the Provisioner must be told.

use std::net::{IpAddr, Ipv4Addr};

use serde_json::{Value, json};

use crate::cidr::Cidr;
use crate::plan::Tier;
use crate::{Plan, Provider, Rejection};

pub(super) fn provider_config(
    provider: Provider,
    plan: Plan,
    nodes: &str,
    zones: &[String],
) -> Result<Value, Rejection> {
    let subnet = |first, length| {
        sixteenths(nodes, first, length).ok_or_else(|| {
            Rejection::Gap(format!("the nodes range {nodes} cannot be divided among {} zones", zones.len()))
        })
    };
    let aws_zone = |(index, name): (u32, &String)| {
        let (workers, public, internal) = (subnet(4 * index, 2)?, subnet(4 * index + 2, 1)?, subnet(4 * index + 3, 1)?);
        Ok(json!({ "name": name, "workerCidr": workers, "publicCidr": public, "internalCidr": internal }))
    };
    let azure_zone = |(index, name): (u32, &String)| {
        let not_a_number = |_| Rejection::Gap(format!("the Provisioner needs a number for the Azure zone {name}"));
        let has_whole_range = plan.tier() != Tier::Standard && zones.len() == 1;
        let cidr = if has_whole_range { nodes.to_owned() } else { subnet(2 * index, 2)? };
        Ok(json!({ "name": name.parse::<i32>().map_err(not_a_number)?, "cidr": cidr }))
    };
    Ok(match provider {
        Provider::Aws => {
            let zones = (0..).zip(zones).map(aws_zone).collect::<Result<Value, Rejection>>()?;
            json!({ "awsConfig": { "vpcCidr": nodes, "awsZones": zones } })
        }
        Provider::Azure => {
            let zones = (0..).zip(zones).map(azure_zone).collect::<Result<Value, Rejection>>()?;
            json!({ "azureConfig": { "vnetCidr": nodes, "enableNatGateway": plan.is_paid(), "azureZones": zones } })
        }
        Provider::Gcp => json!({ "gcpConfig": { "zones": zones } }),
        Provider::OpenStack => json!({ "openStackConfig": { "zones": zones, "loadBalancerProvider": "f5" } }),
        Provider::Alicloud | Provider::Gdch => {
            let problem =
                format!("must be on another cloud, since the Provisioner cannot express {}", provider.label());
            return Err(Rejection::of("plan", problem));
        }
    })
}

/// The subnet that is `length` sixteenths of an IPv4 range, after the `first` ones. `length` is a power of two.
fn sixteenths(range: &str, first: u32, length: u32) -> Option<String> {
    let Cidr { address: IpAddr::V4(base), prefix } = Cidr::parse(range)? else { return None };
    let host_bits = 28u32.checked_sub(prefix.into()).filter(|_| first + length <= 16)?;
    let address = Ipv4Addr::from_bits(base.to_bits() + (first << host_bits));
    Some(format!("{address}/{}", 32 - host_bits - length.ilog2()))
}
