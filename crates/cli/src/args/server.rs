//! Ferry's services, and the addresses that `--server` gives them.

use std::{fmt, str::FromStr};

use ferry_api::Credentials;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    Discovery,
    Inventory,
    Mover,
    RuntimeManager,
}

impl fmt::Display for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Discovery => "discovery",
            Self::Inventory => "inventory",
            Self::Mover => "mover",
            Self::RuntimeManager => "runtime-manager",
        })
    }
}

/// One `--server` flag.
#[derive(Clone, Debug)]
pub struct Address {
    /// `None` stands for every service that has no address of its own.
    pub service: Option<Service>,
    pub url: String,
    /// From the other global flags.
    pub credentials: Credentials,
}

#[derive(Debug, thiserror::Error)]
pub enum InvalidAddress {
    #[error("the services are discovery, inventory, mover and runtime-manager")]
    Service,
    #[error("write a URL such as https://mover.example:7403")]
    Url,
}

impl FromStr for Address {
    type Err = InvalidAddress;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (service, url) = match text.split_once('=').filter(|(name, _)| !name.contains("://")) {
            Some(("discovery", url)) => (Some(Service::Discovery), url),
            Some(("inventory", url)) => (Some(Service::Inventory), url),
            Some(("mover", url)) => (Some(Service::Mover), url),
            Some(("runtime-manager", url)) => (Some(Service::RuntimeManager), url),
            Some(_) => return Err(InvalidAddress::Service),
            None => (None, text),
        };
        match url.split_once("://") {
            Some(("http" | "https", host)) if !host.is_empty() => {
                Ok(Self { service, url: url.to_owned(), credentials: Credentials::default() })
            }
            _ => Err(InvalidAddress::Url),
        }
    }
}
