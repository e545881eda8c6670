//! The commands: each makes its calls and prints the answers.

mod backups;
mod clusters;
mod demo;
mod fence;
mod graph;
mod operations;
mod providers;
mod revert;
mod rules;
mod runtime;
mod snapshots;
mod transfer;
mod ui;

use clap::CommandFactory;
use tonic::Status;

pub use self::{clusters::ClustersError, demo::DemoError};
use crate::{
    args::{Cli, Command, Format},
    error::{Error, Usage},
    exit::Exit,
    output,
    render::json,
};

pub async fn run(Cli { command, globals }: Cli) -> Result<Exit, Error> {
    let local_only = |form| match globals.servers[..] {
        [] => Ok(()),
        _ => Err(Usage::Inapplicable { flag: "--server", form }),
    };
    match command {
        Command::Move(args) => transfer::run(&args, &globals).await,
        Command::Backup(args) => match &args.command {
            Some(command) => backups::run(command, &globals).await,
            None => {
                args.location.text()?;
                transfer::run(&(*args).into(), &globals).await
            }
        },
        Command::Restore(args) => {
            args.location.text()?;
            transfer::run(&(*args).into(), &globals).await
        }
        Command::Recover(args) => {
            args.restore.location.text()?;
            transfer::run(&(*args).into(), &globals).await
        }
        Command::Fence(args) => fence::run(&args, &globals).await,
        Command::Operations(command) => operations::run(command, &globals).await,
        Command::Graph(args) => graph::run(&args, &globals).await,
        Command::Rules(args) => rules::run(&args, &globals).await,
        Command::Providers(command) => providers::run(&command, &globals).await,
        Command::Runtime(command) => runtime::run(&command, &globals).await,
        Command::Clusters(command) => {
            local_only("`ferry clusters`, which works through --kubeconfig")?;
            clusters::run(&command).await
        }
        Command::Ui(args) => ui::run(&args, &globals).await,
        Command::Demo(args) => {
            local_only("the demo")?;
            demo::run(&args, &globals).await
        }
        Command::Completions { shell } => {
            local_only("completions")?;
            // The generator panics if its writer fails, so it gets one that cannot.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "ferry", &mut script);
            output::write(&script).map(|()| Exit::Done)
        }
    }
}

/// The path by which this program was run, for commands that the user is to copy.
pub fn program() -> String {
    std::env::args_os().next().map_or_else(|| "ferry".to_owned(), |path| path.to_string_lossy().into_owned())
}

/// The items of every page. `page` takes a page's token, and gives its items and the next token.
async fn all_pages<T>(mut page: impl AsyncFnMut(String) -> Result<(Vec<T>, String), Status>) -> Result<Vec<T>, Status> {
    let (mut all, mut token) = page(String::new()).await?;
    while !token.is_empty() {
        let (mut items, next) = page(token).await?;
        all.append(&mut items);
        token = next;
    }
    Ok(all)
}

/// Prints an answer as JSON, or as the lines that `text` makes of it.
fn show<T: serde::Serialize>(format: Format, answer: &T, text: impl FnOnce(&T) -> Vec<String>) -> Result<(), Error> {
    match format {
        Format::Json => output::line(&json::document(answer)),
        Format::Text => output::lines(&text(answer)),
    }
}
