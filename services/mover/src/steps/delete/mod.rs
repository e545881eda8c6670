//! Delete: empties the source in batches, dependents first, and carries every late write to the target.

pub mod batch;
pub mod carry;
pub mod late_writes;
pub mod rounds;
