//! All that the user sees: text, JSON, progress bars and logs. It calls no service.

pub mod gauge;
pub mod logging;
pub mod render;
pub mod report;
mod stdio;

pub use self::stdio::{line, lines, note, notes, program, show, write};
