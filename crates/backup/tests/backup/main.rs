//! Backups as a caller writes and reads them.

mod archives;
mod format_1;
mod keys;
mod reading;
mod round_trip;
mod scratch;
mod writing;
