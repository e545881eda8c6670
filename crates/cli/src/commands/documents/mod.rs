//! The files that commands read, as the messages that they stand for.

mod config;
mod edits;
mod file;
mod requests;
mod rules;
mod targets;

pub use self::{
    config::preview_config,
    edits::edits,
    file::check_distinct,
    requests::{provision, update},
    rules::rules,
    targets::targets,
};
