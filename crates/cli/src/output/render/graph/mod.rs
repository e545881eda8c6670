//! An object graph as a tree, DOT or Mermaid. A whole graph is a `StreamGraphResponse` with all chunks joined.

mod diagram;
mod nodes;
#[cfg(test)]
mod tests;
mod tree;

pub use self::{
    diagram::{dot, mermaid},
    tree::{Detail, tree},
};
