//! The commands: each makes its calls and prints the answers.

mod backups;
mod clusters;
mod demo;
mod documents;
mod fence;
mod follow;
mod graph;
mod hints;
mod ids;
mod lookup;
mod manager;
mod operations;
mod providers;
mod revert;
mod rules;
mod runtime;
mod signals;
mod snapshots;
mod transfer;
mod ui;
mod version;

use clap::CommandFactory;

use crate::{
    args::{Cli, Command, Usage},
    outcome::{Error, Exit},
    output,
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
        Command::Version { output } => {
            local_only("`ferry version`, which shows the version of this program")?;
            version::run(output)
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
