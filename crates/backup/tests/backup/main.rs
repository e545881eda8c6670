//! Backups as a caller writes and reads them.

mod format_1;
mod reading;
mod round_trip;
mod scratch;
mod writing;
