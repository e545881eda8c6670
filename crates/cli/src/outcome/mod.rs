//! How a command ends: with an exit code, or with an error that has one.

mod error;
mod exit;

pub use self::{
    error::{Error, causes, root_cause},
    exit::Exit,
};
