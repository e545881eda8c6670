//! Finds the outside programs that some tests need. `.ci/install` installs them.

use std::io::Write;
use std::path::PathBuf;
use std::{env, io};

use crate::programs::{cache_root, find};

/// Set by `.ci/run`, where no test may be skipped.
const REQUIRED: &str = "FERRY_REQUIRE_TOOLS";

/// A program in `ferry/tools/bin` of the user's cache, or else on `PATH`. If there is none, it says on stderr that a
/// test is skipped.
///
/// # Panics
///
/// If there is none and `FERRY_REQUIRE_TOOLS` is set.
pub fn tool(name: &str) -> Option<PathBuf> {
    let (installed, path) = (cache_root().map(|root| root.join("tools/bin")), env::var_os("PATH").unwrap_or_default());
    let found = find(name, &installed.into_iter().chain(env::split_paths(&path)).collect::<Vec<_>>());
    if found.is_none() {
        let problem = format!("a test needs {name}, which .ci/install installs");
        assert!(env::var_os(REQUIRED).is_none(), "{problem}");
        // The test harness would swallow what `eprintln!` prints.
        let _ = writeln!(io::stderr(), "SKIPPED: {problem}");
    }
    found
}
