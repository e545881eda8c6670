//! Backups that pause nothing.
