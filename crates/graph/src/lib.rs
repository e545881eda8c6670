//! The object graph of a Cluster API fleet: which objects belong to it, what a move does with each, and in what order.
//!
//! Nothing here does I/O. [`Facts::of`] reduces an [`Object`] to what selection needs, [`Graph::select`] turns facts
//! into a graph, and [`Graph::order`] turns a graph into the steps of a copy.

mod accepted;
mod audit;
mod choice;
mod code;
mod deprecated;
mod explanation;
mod facts;
mod fate;
mod finding;
mod graph;
mod hints;
mod inseparable;
mod key;
mod kind;
mod left_behind;
mod links;
mod metadata;
mod narrow;
mod object;
mod order;
mod pattern;
mod readable;
pub mod readiness;
mod references;
pub mod rules;
mod scope;
mod select;
mod selector;
#[cfg(test)]
mod tests;
mod waves;

pub use accepted::{Accepted, NotAcceptable};
pub use choice::Choice;
pub use code::Code;
pub use deprecated::reasons;
pub use explanation::Explanation;
pub use facts::{CLUSTER_NAME_LABEL, Facts};
pub use finding::{Finding, Severity};
pub use graph::{Edge, EdgeKind, Fate, Graph, Node, Reason};
pub use key::Key;
pub use kind::{CLUSTERCTL_LABEL, Contract, Definition, Kind, MoveLabel, OPERATOR_GROUP};
pub use metadata::{Manager, Meta, OwnerRef, PartialObjectMetadata};
pub use object::Object;
pub use order::{Stage, Step};
pub use pattern::{InvalidPattern, Pattern};
pub use rules::Rules;
pub use scope::{Namespaces, Scope};
pub use selector::{InvalidSelector, Selector};
