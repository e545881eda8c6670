//! The object graph of a Cluster API fleet: which objects belong to it, what a move does with each, and in what order.
//!
//! Nothing here does I/O. [`Facts::of`] reduces an [`Object`] to what selection needs, [`Graph::select`] turns facts
//! into a graph, and [`Graph::order`] turns a graph into the steps of a copy.

mod audit;
mod choice;
mod cohort;
mod facts;
mod fate;
mod finding;
mod graph;
mod key;
mod kind;
mod links;
mod narrow;
mod object;
mod order;
mod pattern;
mod readable;
pub mod readiness;
pub mod reasons;
mod references;
mod scope;
mod select;
mod selector;
#[cfg(test)]
mod tests;
mod waves;

pub use choice::Choice;
pub use facts::{CLUSTER_NAME_LABEL, Facts};
pub use finding::{Finding, Severity};
pub use graph::{Edge, EdgeKind, Fate, Graph, Node, Reason};
pub use key::Key;
pub use kind::{CLUSTERCTL_LABEL, Contract, Definition, Kind, MoveLabel, OPERATOR_GROUP};
pub use object::{Manager, Meta, Object, OwnerRef};
pub use order::{Stage, Step};
pub use pattern::{InvalidPattern, Pattern};
pub use scope::{Namespaces, Scope};
pub use selector::{InvalidSelector, Selector};
