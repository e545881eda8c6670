//! Reads a file or standard input, and names it in errors.

use std::{
    fmt::Display,
    fs::File,
    io::{self, Read},
};

use ferry_runtime::limits::MAX_DOCUMENT_BYTES;

use crate::{args::Usage, outcome::Error};

const STANDARD_INPUT: &str = "-";

/// Refuses files of which one would find standard input used up.
pub fn check_distinct<'a>(paths: impl IntoIterator<Item = Option<&'a str>>) -> Result<(), Usage> {
    let readers = paths.into_iter().filter(|path| *path == Some(STANDARD_INPUT)).count();
    if readers > 1 { Err(Usage::TwoStandardInputs) } else { Ok(()) }
}

/// A file's bytes, up to one more than the parsers take, so that they refuse an endless file as too large.
pub fn read(path: &str) -> Result<Vec<u8>, Error> {
    let limit = MAX_DOCUMENT_BYTES as u64 + 1;
    let mut bytes = Vec::new();
    match path {
        STANDARD_INPUT => io::stdin().take(limit).read_to_end(&mut bytes),
        _ => File::open(path).and_then(|file| file.take(limit).read_to_end(&mut bytes)),
    }
    .map_err(|error| unreadable(path, error))?;
    Ok(bytes)
}

pub fn load<T, E: Display>(path: &str, parse: impl FnOnce(&[u8]) -> Result<T, E>) -> Result<T, Error> {
    parse(&read(path)?).map_err(|error| unreadable(path, error))
}

pub fn unreadable(path: &str, problem: impl Display) -> Error {
    let path = if path == STANDARD_INPUT { "standard input" } else { path };
    Error::Document { path: path.to_owned(), problem: problem.to_string() }
}
