//! Writes to stdout and stderr. `println!` would panic once a reader such as `head` has gone.

use std::io::{self, ErrorKind, Write};

use super::render::{json, text::clean};
use crate::{args::Format, outcome::Error};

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

/// Writes lines to stderr.
pub fn notes(lines: &[String]) {
    lines.iter().for_each(|line| note(line));
}

/// Prints an answer as JSON, or as the lines that `text` makes of it.
pub fn show<T: serde::Serialize>(
    format: Format,
    answer: &T,
    text: impl FnOnce(&T) -> Vec<String>,
) -> Result<(), Error> {
    match format {
        Format::Json => line(&json::document(answer)),
        Format::Text => lines(&text(answer)),
    }
}

/// The path by which this program was run, for commands that the user is to copy.
pub fn program() -> String {
    std::env::args_os().next().map_or_else(|| "ferry".to_owned(), |path| path.to_string_lossy().into_owned())
}
