//! How large the input may be.

/// The bytes of a request's `parameters`.
pub const MAX_PARAMETERS_BYTES: usize = 65_536;
/// The bytes of a request's `context`.
pub const MAX_CONTEXT_BYTES: usize = 65_536;
/// The bytes of all machine types and zone names in `discoveredZones`.
pub const MAX_DISCOVERED_BYTES: usize = 65_536;
/// The discovered zones of one machine type.
pub const MAX_ZONES: usize = 64;
/// The bytes of a JSON or YAML file, and of what its aliases expand to.
pub const MAX_DOCUMENT_BYTES: usize = 4 << 20;
/// The nesting of a YAML file. The JSON reader stops at the same depth.
pub const MAX_DEPTH: usize = 127;
/// The bytes of either side of a machine type alias.
pub const MAX_TEMPLATE_BYTES: usize = 256;
/// The violations that one rejection lists. The rest are counted.
pub const MAX_VIOLATIONS: usize = 100;
