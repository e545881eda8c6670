//! What Ferry knows about providers' kinds, as data. docs/rules.md describes the format.

mod file;
mod in_force;
mod name;

pub use file::{InvalidRules, Moves, OnPause, Rule, RuleFile};
pub use in_force::{KindRules, Rules};
pub(crate) use name::Namer;
pub use name::{Name, Place, Relation};
