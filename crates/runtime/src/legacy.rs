//! The way between the Provisioner's `gardenerConfig` and a Runtime, in both directions.
//!
//! One table pairs the fields of the two. It builds the Provisioner's input from a Runtime, [migrates](migrate()) a
//! legacy runtime, and [compares](compare()) the two views, so the three cannot drift apart.

mod adopt;
mod compare;
mod fields;
mod gardener_cluster;
mod hand_over;
mod input;
mod live;
mod migrate;
mod revert;
mod subnets;
#[cfg(test)]
mod tests;
mod version;
mod view;

pub use self::adopt::adopt;
pub use self::compare::{Comparison, Difference, compare};
pub use self::gardener_cluster::gardener_cluster;
pub use self::hand_over::handed_over;
pub(crate) use self::hand_over::withdraw_old_issuer;
pub use self::input::{provision_input, revert_input, upgrade_input};
pub use self::live::Live;
pub use self::migrate::{MIGRATOR_LABEL, migrate};
pub use self::revert::{inexpressible, resized_volume, reverted};
pub use self::view::{VIEW_SELECTION, View};
