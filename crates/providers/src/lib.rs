//! The decisions about providers' components, without I/O.

mod carry;
mod config;
mod error;
pub mod live;
mod provider;
mod render;
mod template;
mod yaml;

pub use config::{CERT_MANAGER_URL, CERT_MANAGER_VERSION, parse_config, well_known_providers, well_known_url};
pub use error::Error;
pub use provider::{ProviderId, ProviderType, parse_version};
pub use render::{Release, Rendered, override_images, render, render_cert_manager};
