//! Finds the outside programs that some tests need. `.ci/install` installs them.
//!
//! A test cannot skip itself once it runs, and would count as passed. So such a test is marked
//! `#[cfg_attr(not(feature = "test-tools"), ignore = "needs …")]`, and fails if it is run without its program.

use std::env;
use std::path::PathBuf;

use crate::programs::{cache_root, find};

/// A program in `ferry/tools/bin` of the user's cache, or else on `PATH`.
pub fn tool(name: &str) -> Option<PathBuf> {
    let installed = cache_root().map(|root| root.join("tools/bin"));
    let path = env::var_os("PATH").unwrap_or_default();
    find(name, &Vec::from_iter(installed.into_iter().chain(env::split_paths(&path))))
}

/// The same, for a test that cannot do without it.
///
/// # Panics
///
/// If there is no such program.
pub fn required_tool(name: &str) -> PathBuf {
    tool(name).unwrap_or_else(|| panic!("this test needs {name}, which .ci/install installs"))
}
