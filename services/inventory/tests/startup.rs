//! The binary does not outlive a failure to listen.

use std::net::TcpListener;
use std::process::Command;

#[test]
fn a_taken_port_stops_the_service_and_is_named_with_its_flag() {
    let squatter = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = squatter.local_addr().unwrap().to_string();
    let ended = Command::new(env!("CARGO_BIN_EXE_ferry-inventory")).args(["--listen", &address]).output().unwrap();
    let said = String::from_utf8_lossy(&ended.stderr);
    assert!(!ended.status.success() && said.contains(&address) && said.contains("--listen"), "{said}");
}
