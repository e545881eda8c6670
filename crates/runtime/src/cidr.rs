//! Address ranges.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr};

/// A range in canonical form: its address has no host bits set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Cidr {
    pub address: IpAddr,
    pub prefix: u8,
}

pub(crate) const DEFAULT_NODES: Cidr = Cidr::v4([10, 250, 0, 0], 16);
pub(crate) const DEFAULT_PODS: Cidr = Cidr::v4([10, 96, 0, 0], 13);
pub(crate) const DEFAULT_SERVICES: Cidr = Cidr::v4([10, 104, 0, 0], 13);

impl Cidr {
    pub const fn v4([a, b, c, d]: [u8; 4], prefix: u8) -> Self {
        Self { address: IpAddr::V4(Ipv4Addr::new(a, b, c, d)), prefix }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (address, digits) = text.split_once('/')?;
        let cidr = Self { address: address.parse().ok()?, prefix: digits.parse().ok()? };
        let is_plain_number = digits == "0" || !digits.starts_with(['0', '+']);
        let longest = if cidr.address.is_ipv4() { 32 } else { 128 };
        let host_bits = cidr.bits().checked_shl(cidr.prefix.into()).unwrap_or(0);
        (is_plain_number && cidr.prefix <= longest && host_bits == 0).then_some(cidr)
    }

    /// Both ranges must be of one address family.
    pub fn overlaps(self, other: Self) -> bool {
        (self.bits() ^ other.bits()).leading_zeros() >= self.prefix.min(other.prefix).into()
    }

    /// The address, starting at the highest bit.
    fn bits(self) -> u128 {
        match self.address {
            IpAddr::V4(address) => u128::from(address.to_bits()) << 96,
            IpAddr::V6(address) => address.to_bits(),
        }
    }
}

impl fmt::Display for Cidr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.address, self.prefix)
    }
}
