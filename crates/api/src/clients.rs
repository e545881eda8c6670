//! Clients with the settings that Ferry's messages and long streams need.

use crate::Link;

/// A client of the discovery service.
pub type DiscoveryClient = crate::discovery::discovery_service_client::DiscoveryServiceClient<Link>;
/// A client of the inventory service.
pub type InventoryClient = crate::inventory::inventory_service_client::InventoryServiceClient<Link>;
/// A client of the mover service.
pub type MoverClient = crate::mover::mover_service_client::MoverServiceClient<Link>;
/// A client of the runtime-manager service.
pub type RuntimeClient = crate::runtime::runtime_service_client::RuntimeServiceClient<Link>;

/// A summary takes 80 bytes for each object's UIDs, so this is room for the largest backup that Ferry reads.
const MAX_REPLY_BYTES: usize = 64 << 20;

/// Makes a client of the discovery service.
pub fn discovery_client(link: impl Into<Link>) -> DiscoveryClient {
    DiscoveryClient::new(link.into()).max_decoding_message_size(MAX_REPLY_BYTES)
}

/// Makes a client of the inventory service.
pub fn inventory_client(link: impl Into<Link>) -> InventoryClient {
    InventoryClient::new(link.into()).max_decoding_message_size(MAX_REPLY_BYTES)
}

/// Makes a client of the mover service.
pub fn mover_client(link: impl Into<Link>) -> MoverClient {
    MoverClient::new(link.into()).max_decoding_message_size(MAX_REPLY_BYTES)
}

/// Makes a client of the runtime-manager service.
pub fn runtime_client(link: impl Into<Link>) -> RuntimeClient {
    RuntimeClient::new(link.into()).max_decoding_message_size(MAX_REPLY_BYTES)
}
