//! Turns broker parameters into Kyma Runtime resources. It has no I/O, no clock and no randomness.
//!
//! [`admit()`] validates a request and yields the [`Instance`] to store, [`render()`] builds its Runtime, and
//! [`update()`] changes both. [`import()`] goes the other way, from a Runtime to its instance.
//!
//! ```
//! use ferry_runtime::{Config, Driver, EXAMPLE_CONFIG, Generated, ProvisionRequest, admit, render};
//!
//! let config = Config::load(EXAMPLE_CONFIG.as_bytes(), None, None)?;
//! let request = ProvisionRequest::from_document(b"
//!     instanceId: shop
//!     plan: aws
//!     secretBindingName: aws-pool-1
//!     context: { globalaccount_id: acme, subaccount_id: retail, user_id: ada@example.com }
//!     parameters: { name: shop, region: eu-central-1 }
//! ")?;
//! let instance = admit(&config, &request, &Generated::from_random([7; 20]))?;
//! let runtime = render(&config, &instance, Driver::Kim)?;
//! assert_eq!(runtime["spec"]["shoot"]["provider"]["type"], "aws");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod admit;
mod catalog;
mod cidr;
mod config;
mod context;
mod document;
mod driver;
mod edit;
mod error;
mod expressible;
mod format;
mod import;
mod instance;
mod json;
pub mod legacy;
pub mod limits;
mod oidc;
mod parameters;
mod plan;
mod provider;
mod region;
mod render;
mod report;
mod request;
mod rules;
mod update;
mod validate;
mod worker;
mod zones;

pub use admit::{admit, can_be_ordered, warnings};
pub use config::{Config, DnsProvider, EXAMPLE_CONFIG, ProvisionerConfig, Timeouts};
pub use context::Context;
pub use document::document_to_json;
pub use driver::{DRIVER_LABEL, Driver, Mode};
pub use error::{ConfigError, DocumentError, Rejection, Violation};
pub use expressible::check_for_provisioner;
pub use format::MAIN_POOL;
pub use import::{Imported, import};
pub use instance::{Generated, Instance};
pub use parameters::{AccessControlList, Gvisor, Networking, Oidc, OidcEntry, Parameters, Pool, Taint};
pub use plan::{Plan, SERVICE_ID};
pub use provider::Provider;
pub use render::{API_VERSION, GLOBAL_ACCOUNT_LABEL, INSTANCE_LABEL, PLAN_NAME_LABEL, SUBACCOUNT_LABEL, render};
pub use request::{DiscoveredZones, ProvisionRequest, UpdateRequest, check_instance_id};
pub use rules::{Purpose, schema};
pub use update::{Update, Updated, update};
