//! What a process has used, as Linux counts it.

use std::fs;
use std::process::Stdio;
use std::time::{Duration, Instant};

use tokio::process::Command;

use crate::Outcome;

const TICKS_A_SECOND: f64 = 100.0;
const POLL: Duration = Duration::from_millis(20);

/// A command that has succeeded.
pub struct Usage {
    pub seconds: f64,
    pub cpu_seconds: f64,
    pub peak_mib: f64,
    pub stdout: String,
}

pub async fn run(command: &mut Command) -> Outcome<Usage> {
    // Files, because a pipe would wake this process for every line.
    let (stdout, stderr) = (tempfile::NamedTempFile::new()?, tempfile::NamedTempFile::new()?);
    command.stdin(Stdio::null()).stdout(stdout.reopen()?).stderr(stderr.reopen()?).kill_on_drop(true);
    let (cpu_before, started) = (cpu_seconds_of_children()?, Instant::now());
    let mut child = command.spawn()?;
    let (pid, mut peak) = (child.id().ok_or("it ended at once")?, 0.0);
    let status = loop {
        peak = peak_mib(pid).unwrap_or(peak);
        if let Ok(status) = tokio::time::timeout(POLL, child.wait()).await {
            break status?;
        }
    };
    let (seconds, cpu_seconds) = (started.elapsed().as_secs_f64(), cpu_seconds_of_children()? - cpu_before);
    if !status.success() {
        return Err(format!("{command:?} failed: {}", fs::read_to_string(stderr)?).into());
    }
    Ok(Usage { seconds, cpu_seconds, peak_mib: peak, stdout: fs::read_to_string(stdout)? })
}

pub fn cpu_seconds(pid: u32) -> Outcome<f64> {
    user_and_system_time(pid, 11)
}

fn cpu_seconds_of_children() -> Outcome<f64> {
    user_and_system_time(std::process::id(), 13)
}

/// `first` counts from the field after the program's name.
fn user_and_system_time(pid: u32, first: usize) -> Outcome<f64> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat"))?;
    let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
    Ok(fields.skip(first).take(2).map(str::parse::<f64>).sum::<Result<f64, _>>()? / TICKS_A_SECOND)
}

pub fn peak_mib(pid: u32) -> Outcome<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    Ok(peak.ok_or("the process has ended")?.trim().parse::<f64>()? / 1024.0)
}
