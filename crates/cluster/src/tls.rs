//! The process's TLS settings.

use rustls::crypto::{CryptoProvider, ring};

/// Chooses the cryptography for all TLS clients, unless that is done already. Connecting to a cluster does it too.
///
/// A client computes a key for its first group in every handshake, and each request in flight has a connection of its
/// own. X25519 costs both ends a small part of what the default, P-384, does.
pub fn set_up_tls() {
    let kx_groups = vec![ring::kx_group::X25519, ring::kx_group::SECP256R1, ring::kx_group::SECP384R1];
    #[allow(deprecated, reason = "ring is the only provider that the workspace builds")]
    let _ = CryptoProvider { kx_groups, ..ring::default_provider() }.install_default();
}
