//! A real program of the live suite, as a process.

use std::path::Path;
use std::process::Command;
use std::{io, thread};

use crate::watchdog::{Process, Scratch};

/// A program with a directory of its own. Both go when it is dropped or when this process ends, however it ends.
#[derive(Debug)]
pub struct Program(Process);

impl Program {
    /// Starts the command that `prepare` gives. `prepare` may put files into the directory.
    pub fn start(name: &'static str, prepare: impl FnOnce(&Path) -> Command) -> io::Result<Self> {
        let scratch = Scratch::new()?;
        scratch.spawn(name, &prepare(scratch.path())).map(Self)
    }

    /// Whether it has not ended yet.
    pub fn is_running(&mut self) -> bool {
        self.0.exit_status().is_none()
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("the end of the log of {}:\n{}", self.0.name(), self.0.log_tail());
        }
    }
}
