//! `ferry providers`. The inventory service answers the commands that only read, and the mover the others.

mod change;
pub mod config;
mod inspect;
mod render;
mod repository;

use crate::{
    args::{Globals, ProvidersCommand},
    outcome::{Error, Exit},
};

pub async fn run(command: &ProvidersCommand, globals: &Globals) -> Result<Exit, Error> {
    match command {
        ProvidersCommand::Inspect(command) => inspect::run(command, globals).await,
        ProvidersCommand::Render(args) => render::run(args, globals).await,
        ProvidersCommand::Change(command) => change::run(command, globals).await,
    }
}
