//! Clients with the settings that Ferry's messages and long streams need.

use std::time::Duration;

use tonic::transport::{Channel, Endpoint, Error};

/// A client of the discovery service.
pub type DiscoveryClient = crate::discovery::discovery_service_client::DiscoveryServiceClient<Channel>;
/// A client of the inventory service.
pub type InventoryClient = crate::inventory::inventory_service_client::InventoryServiceClient<Channel>;
/// A client of the mover service.
pub type MoverClient = crate::mover::mover_service_client::MoverServiceClient<Channel>;
/// A client of the runtime-manager service.
pub type RuntimeClient = crate::runtime::runtime_service_client::RuntimeServiceClient<Channel>;

/// A summary takes 80 bytes for each object's UIDs, so this is room for the largest backup that Ferry reads.
const MAX_REPLY_BYTES: usize = 64 << 20;

/// A channel to a service. It connects on first use, and notices a peer that has gone silent.
pub fn channel(url: &str) -> Result<Channel, Error> {
    let endpoint = Endpoint::from_shared(url.to_owned())?
        .connect_timeout(Duration::from_secs(5))
        .http2_keep_alive_interval(Duration::from_secs(10))
        .keep_alive_timeout(Duration::from_secs(10));
    Ok(endpoint.connect_lazy())
}

/// A client of the discovery service on a channel.
pub fn discovery_client(channel: Channel) -> DiscoveryClient {
    DiscoveryClient::new(channel).max_decoding_message_size(MAX_REPLY_BYTES)
}

/// A client of the inventory service on a channel.
pub fn inventory_client(channel: Channel) -> InventoryClient {
    InventoryClient::new(channel).max_decoding_message_size(MAX_REPLY_BYTES)
}

/// A client of the mover service on a channel.
pub fn mover_client(channel: Channel) -> MoverClient {
    MoverClient::new(channel).max_decoding_message_size(MAX_REPLY_BYTES)
}

/// A client of the runtime-manager service on a channel.
pub fn runtime_client(channel: Channel) -> RuntimeClient {
    RuntimeClient::new(channel).max_decoding_message_size(MAX_REPLY_BYTES)
}
