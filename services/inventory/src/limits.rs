//! How much one request may hold.

use ferry_api::status::invalid;
use tonic::Status;

/// Providers in a repository, in an install or in a recorded inventory.
pub const MAX_PROVIDERS: usize = 200;
/// Versions of one provider.
pub const MAX_VERSIONS: usize = 1000;
/// The length of one version.
pub const MAX_VERSION_BYTES: usize = 128;
/// The length of one `metadata.yaml`.
pub const MAX_METADATA_BYTES: usize = 64 * 1024;
/// Kinds in one comparison.
pub const MAX_KINDS: usize = 5000;

pub(crate) fn at_most(field: &str, count: usize, limit: usize, unit: &str) -> Result<(), Status> {
    if count > limit { Err(invalid(field, format!("it has {count} {unit}, and the limit is {limit}"))) } else { Ok(()) }
}
