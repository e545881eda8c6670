//! The order of Kubernetes and machine image versions.

/// Whether `version` is known to be later than `other`. A suffix such as `-gen2` has no say.
pub(super) fn is_newer(version: &str, other: &str) -> bool {
    numbers(version).zip(numbers(other)).is_some_and(|(version, other)| version > other)
}

fn numbers(version: &str) -> Option<Vec<u64>> {
    version.split(['-', '+']).next()?.split('.').map(|number| number.parse().ok()).collect()
}
