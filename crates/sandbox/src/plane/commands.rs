//! The command lines of a control plane's servers.

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::process::{Command, Stdio};

use super::credentials::{AUTHORITY, CERTIFICATE, KEY, PUBLIC_KEY, TOKENS};

#[derive(Clone, Copy)]
pub(super) struct Ports {
    pub(super) api: u16,
    pub(super) etcd: u16,
    peer: u16,
}

impl Ports {
    /// Picks ports that are free now. They are below the ephemeral range, so that no outgoing
    /// connection takes one while its server is down.
    pub(super) fn pick() -> io::Result<Self> {
        let bind = || TcpListener::bind((Ipv4Addr::LOCALHOST, fastrand::u16(12_000..32_000)));
        let reserve = || (0..100).find_map(|_| bind().ok()).map_or_else(bind, Ok);
        let (api, etcd, peer) = (reserve()?, reserve()?, reserve()?);
        Ok(Self { api: api.local_addr()?.port(), etcd: etcd.local_addr()?.port(), peer: peer.local_addr()?.port() })
    }
}

pub(super) fn etcd(program: &Path, directory: &Path, ports: Ports) -> Command {
    let base = || {
        let mut command = Command::new(program);
        if cfg!(target_arch = "aarch64") {
            // etcd 3.4 refuses to start on Arm without this.
            command.env("ETCD_UNSUPPORTED_ARCH", "arm64");
        }
        command
    };
    let client = format!("http://127.0.0.1:{}", ports.etcd);
    let peer = format!("http://127.0.0.1:{}", ports.peer);
    let mut command = base();
    command.arg("--data-dir").arg(directory.join("etcd")).args([
        format!("--listen-client-urls={client}"),
        format!("--advertise-client-urls={client}"),
        format!("--listen-peer-urls={peer}"),
        format!("--initial-advertise-peer-urls={peer}"),
        format!("--initial-cluster=default={peer}"),
    ]);
    // Some versions accept the flag without listing it in their help.
    let probe = base().args(["--unsafe-no-fsync", "--version"]).stdin(Stdio::null()).output();
    if probe.is_ok_and(|output| output.status.success()) {
        command.arg("--unsafe-no-fsync");
    }
    command
}

pub(super) fn api_server(program: &Path, directory: &Path, ports: Ports) -> Command {
    // Each plane has a range of its own, so that the Services of two planes can be served side by side.
    let [high, low] = ports.api.to_be_bytes();
    let mut command = Command::new(program);
    command
        .arg(format!("--service-cluster-ip-range=127.{high}.{low}.0/24"))
        .arg(format!("--etcd-servers=http://127.0.0.1:{}", ports.etcd))
        // If another plane's etcd wins the port, its data must stay untouched until we notice.
        .arg(format!("--etcd-prefix=/{}", directory.file_name().unwrap_or_default().display()))
        .arg(format!("--secure-port={}", ports.api))
        .args([
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://localhost",
            "--allow-privileged=true",
        ]);
    for (flag, file) in [
        ("--client-ca-file", AUTHORITY),
        ("--tls-cert-file", CERTIFICATE),
        ("--tls-private-key-file", KEY),
        ("--service-account-key-file", PUBLIC_KEY),
        ("--service-account-signing-key-file", KEY),
        ("--token-auth-file", TOKENS),
    ] {
        command.arg(flag).arg(directory.join(file));
    }
    command
}

pub(super) fn garbage_collector(program: &Path, kubeconfig: &Path) -> Command {
    controller_manager(program, kubeconfig, "garbagecollector,namespace")
}

/// The controllers that turn a Deployment into Pods, and give those their logins and rights.
pub(super) fn workload_controllers(program: &Path, kubeconfig: &Path) -> Command {
    let controllers = "deployment,replicaset,serviceaccount,root-ca-cert-publisher,clusterrole-aggregation";
    controller_manager(program, kubeconfig, controllers)
}

fn controller_manager(program: &Path, kubeconfig: &Path, controllers: &str) -> Command {
    let mut command = Command::new(program);
    command.arg("--kubeconfig").arg(kubeconfig).arg(format!("--controllers={controllers}")).args([
        "--secure-port=0",
        "--leader-elect=false",
        "--kube-api-qps=200",
        "--kube-api-burst=400",
    ]);
    command
}
