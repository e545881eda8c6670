//! The binary checks its flags before it listens.

use std::process::Command;

#[test]
fn a_bad_flag_stops_the_service_and_is_named() {
    for (flag, named) in [
        ("--discovery=not a URL", "--discovery"),
        ("--inventory=not a URL", "--inventory"),
        ("--kubeconfig=nameless", "--kubeconfig"),
        ("--context=old=admin", "--context"),
        ("--state-cluster=unregistered", "unregistered"),
        ("--state-namespace=Not_A_Name", "--state-namespace"),
    ] {
        let run = Command::new(env!("CARGO_BIN_EXE_ferry-mover")).args(["--listen=127.0.0.1:0", flag]).output();
        let run = run.unwrap();
        assert!(!run.status.success() && String::from_utf8_lossy(&run.stderr).contains(named), "{flag}: {run:?}");
    }
}
