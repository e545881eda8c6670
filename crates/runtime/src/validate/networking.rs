//! Whether a cluster's address ranges fit together, and beside Gardener's own.

use serde_json::Value;

use crate::Provider;
use crate::cidr::{Cidr, DEFAULT_NODES, DEFAULT_PODS, DEFAULT_SERVICES};
use crate::report::{Report, listing};

const LONGEST_NODES_PREFIX: u8 = 23;

const SEED_RANGES: [Cidr; 6] = [
    Cidr::v4([10, 64, 0, 0], 11),
    Cidr::v4([10, 242, 0, 0], 16),
    Cidr::v4([10, 243, 0, 0], 16),
    Cidr::v4([10, 254, 0, 0], 16),
    Cidr::v4([192, 168, 123, 0], 24),
    Cidr::v4([240, 0, 0, 0], 8),
];

pub(super) fn check(provider: Provider, networking: &Value, report: &mut Report) {
    let given = |key: &str| networking[key].as_str().and_then(Cidr::parse);
    let shortest = provider.facts().shortest_nodes_prefix;
    if given("nodes").is_some_and(|nodes| !(shortest..=LONGEST_NODES_PREFIX).contains(&nodes.prefix)) {
        report.add(
            "networking.nodes",
            format_args!("must have a prefix length from {shortest} to {LONGEST_NODES_PREFIX}"),
        );
    }
    let ranges = [("nodes", DEFAULT_NODES), ("pods", DEFAULT_PODS), ("services", DEFAULT_SERVICES)];
    for (index, (key, _)) in ranges.into_iter().enumerate() {
        let Some(range) = given(key) else { continue };
        let mut blame = |problem: String| report.add(format_args!("networking.{key}"), problem);
        if SEED_RANGES.iter().any(|seed| seed.overlaps(range)) {
            let reserved = listing(SEED_RANGES.map(|seed| seed.to_string()));
            blame(format!("must not overlap the ranges that Gardener reserves: {reserved}"));
        }
        // Of two given ranges the later one is blamed, and a default never is.
        for (other_key, _) in &ranges[..index] {
            if let Some(other) = given(other_key).filter(|other| other.overlaps(range)) {
                blame(format!("must not overlap the {other_key} range {other}"));
            }
        }
        for (other_key, default) in &ranges[1..] {
            if networking.get(other_key).is_none() && default.overlaps(range) {
                blame(format!(
                    "must not overlap the default {other_key} range {default}, unless {other_key} is set too"
                ));
            }
        }
    }
}
