//! Writes to stdout and stderr. `println!` would panic once a reader such as `head` has gone.

use std::io::{self, ErrorKind, Write};

use crate::{error::Error, render::text::clean};

/// Writes to stdout. A reader that has had enough is no error; a full disk is.
pub fn write(bytes: &[u8]) -> Result<(), Error> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Error::Stdout(error)),
        _ => Ok(()),
    }
}

/// Writes text that is already safe for a terminal, and a line end.
pub fn line(text: &str) -> Result<(), Error> {
    write(format!("{text}\n").as_bytes())
}

/// Writes lines to stdout, without their control characters.
pub fn lines(lines: &[String]) -> Result<(), Error> {
    write(lines.iter().map(|line| clean(line) + "\n").collect::<String>().as_bytes())
}

/// Writes one line to stderr, without its control characters.
pub fn note(text: &str) {
    // There is nowhere left to report a failure.
    let _ = writeln!(io::stderr(), "{}", clean(text));
}
