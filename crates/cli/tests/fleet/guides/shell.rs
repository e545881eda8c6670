//! The terminal of a guide's reader.

use std::path::Path;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdout, Command};

use crate::rig::in_time;

const END: &str = "the command has ended with ";

/// One bash for a whole guide, so that variables and background jobs last. Its jobs are killed when it is dropped.
pub struct Shell {
    bash: Child,
    stdout: BufReader<ChildStdout>,
}

impl Shell {
    /// The directory is the home too, so no command finds a kubeconfig or a configuration of the machine's.
    pub fn start(directory: &Path) -> Self {
        let kubectl = ferry_sandbox::required_tool("kubectl");
        let programs = [Path::new(env!("CARGO_BIN_EXE_ferry")), &kubectl].map(|it| it.parent().unwrap().display());
        let path = format!("{}:{}:{}", programs[0], programs[1], std::env::var("PATH").unwrap());
        let mut command = Command::new("bash");
        command.env_clear().env("PATH", path).env("HOME", directory).current_dir(directory);
        command.args(["-o", "pipefail"]).process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut bash = command.spawn().unwrap();
        Self { stdout: BufReader::new(bash.stdout.take().unwrap()), bash }
    }

    /// Returns the exit code, and both streams as a terminal would mix them.
    pub async fn run(&mut self, command: &str) -> (i32, String) {
        // The last part keeps `$?` for the next command.
        let script = format!("{{ {command}\n}} </dev/null 2>&1; code=$?; echo \"{END}$code\"; (exit $code)\n");
        self.bash.stdin.as_mut().unwrap().write_all(script.as_bytes()).await.unwrap();
        let mut output = String::new();
        loop {
            let mut line = String::new();
            let read = in_time(&format!("the end of `{command}`"), self.stdout.read_line(&mut line)).await;
            assert_ne!(read.unwrap(), 0, "bash ended in `{command}`: {output}");
            if let Some((rest, code)) = line.split_once(END) {
                return (code.trim().parse().unwrap(), output + rest);
            }
            // Bash reports a killed job whenever it notices, which may be during any later command.
            if !(line.starts_with("bash: line ") && line.contains(" Killed ")) {
                output += &line;
            }
        }
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        if let Some(group) = self.bash.id().and_then(|id| Pid::from_raw(id as i32)) {
            // It fails only if all of them have ended.
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}
