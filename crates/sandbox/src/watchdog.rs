//! Processes and directories that cannot outlive their owner.
//!
//! `Drop` does not run after a signal or for a `static`, but the kernel always closes a dead
//! process's pipes. So each resource has a shell that waits for the end of a pipe and then cleans
//! up. The shells have process groups of their own, out of the reach of Ctrl-C.

use std::fs::{self, File, Permissions};
use std::io::{self, PipeWriter};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;

const REMOVE_ON_EOF: &str = r#"trap '' HUP INT TERM; read -r _; command -p rm -rf -- "$1""#;

const KILL_ON_EOF: &str = r#"
pid_file=$1; shift
exec 3<&0
"$@" </dev/null >&2 3<&- &
program=$!
trap '' HUP INT TERM
echo "$program" >"$pid_file"
{ read -r _ <&3; kill -KILL "$program"; } >/dev/null 2>&1 &
reader=$!
wait "$program"
status=$?
kill -KILL "$reader" 2>/dev/null
wait 2>/dev/null
exit "$status"
"#;

const LOG_TAIL_LINES: usize = 15;

fn shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script, "ferry-watchdog"]).process_group(0);
    command
}

/// A private temporary directory, removed once its owner and all its processes are gone.
#[derive(Debug)]
pub(crate) struct Scratch {
    path: PathBuf,
    lifeline: Option<PipeWriter>,
    watchdog: Child,
}

impl Scratch {
    pub(crate) fn new() -> io::Result<Arc<Self>> {
        let directory =
            tempfile::Builder::new().prefix("ferry-sandbox-").permissions(Permissions::from_mode(0o700)).tempdir()?;
        let (reader, lifeline) = io::pipe()?;
        let watchdog = shell(REMOVE_ON_EOF)
            .arg(directory.path())
            .stdin(reader)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        Ok(Arc::new(Self { path: directory.keep(), lifeline: Some(lifeline), watchdog }))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Starts `command`, which leaves `<name>.log` and `<name>.pid` in this directory.
    pub(crate) fn spawn(self: &Arc<Self>, name: &'static str, command: &Command) -> io::Result<Process> {
        let log = self.path.join(format!("{name}.log"));
        let lifeline = self.lifeline.as_ref().expect("only `drop` takes the lifeline");
        let watchdog = shell(KILL_ON_EOF)
            .arg(self.path.join(format!("{name}.pid")))
            .arg(command.get_program())
            .args(command.get_args())
            .envs(command.get_envs().filter_map(|(key, value)| Some((key, value?))))
            .stdin(Stdio::piped())
            // Holding the lifeline delays the removal until the program can write no more.
            .stdout(lifeline.try_clone()?)
            .stderr(File::create(&log)?)
            .spawn()?;
        Ok(Process { name, log, watchdog, _scratch: Arc::clone(self) })
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.lifeline = None;
        let _ = self.watchdog.wait();
    }
}

/// A running program, killed on drop or when this process ends.
#[derive(Debug)]
pub(crate) struct Process {
    name: &'static str,
    log: PathBuf,
    watchdog: Child,
    _scratch: Arc<Scratch>,
}

impl Process {
    pub(crate) fn name(&self) -> &'static str {
        self.name
    }

    pub(crate) fn exit_status(&mut self) -> Option<ExitStatus> {
        self.watchdog.try_wait().ok().flatten()
    }

    pub(crate) fn log_tail(&self) -> String {
        let log = fs::read(&self.log).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let lines: Vec<_> = log.lines().collect();
        lines[lines.len().saturating_sub(LOG_TAIL_LINES)..].join("\n")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        drop(self.watchdog.stdin.take());
        let _ = self.watchdog.wait();
    }
}
