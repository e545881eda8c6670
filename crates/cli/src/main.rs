//! The `ferry` command: a gRPC client of Ferry's services, which it embeds unless `--server` names deployed ones.
//!
//! Each directory is a layer, and imports only from the lines above its own. The test in `layers.rs` enforces that.
//!
//! 1. `args`: the command line, and the requests that follow from it.
//! 2. `outcome`: errors and exit codes.
//! 3. `connection` reaches the services, and `output` shows their answers. Neither knows the other.
//! 4. `commands`: each takes its arguments, calls through a connection, and hands the answers to the output.

mod args;
mod commands;
mod connection;
#[cfg(test)]
mod layers;
mod outcome;
mod output;

use std::process::ExitCode;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use self::{
    args::Cli,
    outcome::{Error, Exit},
    output::{logging, render::json},
};

const OPEN_FILES: u64 = 4096;

fn main() -> ExitCode {
    ferry_cluster::set_up_tls();
    let cli = Cli::read(std::env::args_os().collect()).unwrap_or_else(|error| error.exit());
    logging::init(cli.globals.verbosity);
    allow_connections();
    let json = cli.command.prints_json();
    let exit = run(cli).unwrap_or_else(|error| {
        if json {
            // The same error goes to stderr next, so nothing is lost if stdout is what failed.
            let _ = output::line(&json::line(&error.to_json()));
        }
        output::note(&format!("error: {error}"));
        output::notes(&error.details());
        error.exit()
    });
    exit.into()
}

/// macOS starts a process with room for 256 files, and a move over a long link has more connections than that.
fn allow_connections() {
    let limit = getrlimit(Resource::Nofile);
    let current = limit.current.map(|current| current.max(limit.maximum.unwrap_or(u64::MAX).min(OPEN_FILES)));
    // Without it, a request that gets no socket is retried.
    let _ = setrlimit(Resource::Nofile, Rlimit { current, ..limit });
}

fn run(cli: Cli) -> Result<Exit, Error> {
    let runtime = tokio::runtime::Runtime::new().map_err(Error::Runtime)?;
    let result = runtime.block_on(commands::run(cli));
    // Dropping the runtime would wait for blocking work, such as a credential plugin that hangs.
    runtime.shutdown_background();
    result
}
