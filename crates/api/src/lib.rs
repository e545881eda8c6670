//! Ferry's gRPC messages, clients and servers, generated from `proto/`, with conversions to the domain's types.
//!
//! Every message also serializes as canonical protobuf JSON.

mod clients;
mod convert;
pub mod deadline;
mod graph;
mod link;
pub mod operation;
mod paging;
mod redacted;
#[cfg(test)]
mod rpc_page;
mod rules;
mod selection;
pub mod status;
pub mod tls;

pub use clients::{
    DiscoveryClient, InventoryClient, MoverClient, RuntimeClient, discovery_client, inventory_client, mover_client,
    runtime_client,
};
pub use generated::discovery::v1 as discovery;
pub use generated::inventory::v1 as inventory;
pub use generated::mover::v1 as mover;
pub use generated::runtime::v1 as runtime;
pub use generated::types::v1 as types;
pub use graph::{BrokenGraph, assemble_graph, graph_chunks, shared_graph_chunks};
pub use link::{Credentials, Link, LinkError, channel, foreign_channel, is_loopback};
pub use paging::page;
pub use rules::{MAX_RULE_BYTES, MAX_RULE_BYTES_IN_FORCE, parse_accepted, parse_rules, read_rules, rule_files};
pub use selection::{
    MAX_ENTRIES, MAX_FOCUS, check_focus, is_cluster_label, is_dns_label, parse_choice, parse_kinds, parse_left_kinds,
    parse_patterns, parse_selection, parse_selector,
};

/// The encoded descriptors of all the contracts, for server reflection.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

#[allow(missing_docs, clippy::all, reason = "generated code")]
mod generated {
    macro_rules! package {
        ($name:ident) => {
            pub mod $name {
                /// Version 1 of the package.
                pub mod v1 {
                    include!(concat!(env!("OUT_DIR"), "/ferry.", stringify!($name), ".v1.rs"));
                    include!(concat!(env!("OUT_DIR"), "/ferry.", stringify!($name), ".v1.serde.rs"));
                }
            }
        };
    }

    package!(types);
    package!(discovery);
    package!(inventory);
    package!(mover);
    package!(runtime);
}
