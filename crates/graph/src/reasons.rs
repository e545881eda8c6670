//! Which findings are the fault of a request rather than of a fleet, by their [reasons](crate::Finding::reason).

/// The Clusters that were chosen cannot be had.
pub fn is_bad_choice(reason: &str) -> bool {
    matches!(reason, "CLUSTER_NOT_FOUND" | "CLUSTER_AMBIGUOUS" | "CLUSTERS_PARTED")
}

/// That, or something that was included cannot.
pub fn is_bad_selection(reason: &str) -> bool {
    is_bad_choice(reason) || matches!(reason, "INCLUDE_NOT_FOUND" | "KIND_NOT_PERMITTED")
}

/// Something that the request names is not on the source.
pub fn is_absence(reason: &str) -> bool {
    matches!(reason, "CLUSTER_NOT_FOUND" | "INCLUDE_NOT_FOUND" | "RENAMED_NOT_FOUND")
}
