//! The `ferry` binary, run as a user would.

use std::ffi::OsStr;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use tokio::process::{Child, Command};

/// The command, with no kubeconfig but those that its arguments name. It is killed when its child is dropped.
pub fn ferry(arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ferry"));
    command.args(arguments).env_clear().env("HOME", "/nonexistent").kill_on_drop(true);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

pub fn signal(child: &Child, signal: Signal) {
    kill_process(Pid::from_raw(child.id().unwrap() as i32).unwrap(), signal).unwrap();
}

#[derive(Debug)]
pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    pub async fn run(mut command: Command) -> Self {
        Self::of(command.spawn().unwrap()).await
    }

    pub async fn of(child: Child) -> Self {
        let output = child.wait_with_output().await.unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// What the output advises for a flag, as arguments.
    pub fn advised<'a>(&'a self, flag: &'a str) -> Vec<&'a str> {
        let words = Vec::from_iter(self.stdout.split_whitespace().chain(self.stderr.split_whitespace()));
        let values = words.windows(2).filter(|pair| pair[0] == flag).map(|pair| pair[1].trim_end_matches([',', ';']));
        values.flat_map(|value| [flag, value]).collect()
    }

    /// Asserts the exit code, and that the output holds a text.
    #[track_caller]
    pub fn assert(&self, code: i32, text: &str) {
        let found = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(self.code == Some(code) && found, "expected exit code {code} and {text:?}, got {self:#?}");
    }
}
