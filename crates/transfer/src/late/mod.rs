//! What the source takes after the commit: changes to the plan's objects, and new objects that belong with them.

pub mod changes;
pub mod objects;
#[cfg(test)]
mod tests;
