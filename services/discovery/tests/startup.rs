//! The binary reads its kubeconfigs before it listens.

use std::process::Command;

#[test]
fn a_missing_kubeconfig_stops_the_service_with_a_json_line_that_names_it() {
    let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/absent.kubeconfig");
    let mut service = Command::new(env!("CARGO_BIN_EXE_ferry-discovery"));
    let output = service.args(["--listen=127.0.0.1:0", &format!("--kubeconfig=old={path}")]).output().unwrap();
    let log = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(log.starts_with('{') && log.contains(path), "{log}");
}
