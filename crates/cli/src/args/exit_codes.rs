//! The exit codes, as `--help` lists them.

pub const EXIT_CODES: &str = "\
Exit codes:
    0  Done, or held by --keep-paused
    1  Failed; nothing was changed, or it was undone. Finished waves stay moved.
       Also: a kubeconfig, a context or a backup directory is missing
    2  Wrong usage, or a bad value or input file
    3  Refused by the checks; nothing was changed
    4  Stopped halfway; it needs a resume. Also: the connection was lost, so the outcome is unknown
    5  Done, but some Clusters were not ready within --wait-timeout
  130  Cancelled or interrupted";

/// What the same codes mean for `ferry runtime`.
pub const RUNTIME_EXIT_CODES: &str = "\
Exit codes:
    0  Done, or there was nothing to do
    1  The call or its operation failed, or the kubeconfig is missing
    2  Wrong usage, or a bad request, file or configuration; nothing was changed
    3  An import or a migration command refused a runtime, or found differences
    4  The connection was lost, so the outcome is unknown
  130  Interrupted";
