//! The real Provisioner and its PostgreSQL, as processes.

use std::path::Path;
use std::process::Command;

use ferry_sandbox::kyma::{Gardener, Program};
use tokio::net::TcpStream;
use tokio::sync::{Mutex, MutexGuard};

use super::folder;
use crate::rig::until;

/// The Provisioner's defaults. PostgreSQL's port and user are the defaults of both.
pub const URL: &str = "http://127.0.0.1:3000/graphql";
const ADDRESS: &str = "127.0.0.1:3000";

/// The Provisioner also listens on port 8080, which no setting changes.
static TURN: Mutex<()> = Mutex::const_new(());

pub struct Provisioner {
    _program: Program,
    _database: Program,
    _turn: MutexGuard<'static, ()>,
}

impl Provisioner {
    pub async fn start(gardener: &Gardener) -> Self {
        let _turn = TURN.lock().await;
        let _database = start_database().await;
        let prepare = |_: &Path| {
            let mut command = Command::new(folder::path("provisioner/provisioner"));
            command.env("APP_GARDENER_KUBECONFIG_PATH", gardener.kubeconfig()).envs([
                ("APP_GARDENER_PROJECT", Gardener::PROJECT),
                ("APP_DATABASE_HOST", "127.0.0.1"),
                ("APP_DATABASE_NAME", "postgres"),
                ("APP_DATABASE_SECRET_KEY", "a key of 32 bytes for AES-256..."),
                ("APP_OPERATOR_ROLE_BINDING_CREATING_FOR_ADMIN", "true"),
            ]);
            command
        };
        let mut program = Program::start("provisioner", prepare).unwrap();
        until("the Provisioner listen", async || {
            assert!(program.is_running());
            TcpStream::connect(ADDRESS).await.is_ok()
        })
        .await;
        Self { _program: program, _database, _turn }
    }
}

async fn start_database() -> Program {
    let prepare = |directory: &Path| {
        run(postgres("initdb").args(["--username=postgres", "--auth=trust", "--no-sync"]).arg(directory.join("data")));
        let mut command = postgres("postgres");
        command.arg("-D").arg(directory.join("data"));
        // The server is killed in the end, so it must keep nothing outside its directory.
        command.args(["--listen_addresses=127.0.0.1", "--unix_socket_directories=", "--fsync=off"]);
        command.arg("--dynamic_shared_memory_type=mmap");
        command
    };
    let mut database = Program::start("postgres", prepare).unwrap();
    let login = ["--host=127.0.0.1", "--username=postgres"];
    until("PostgreSQL answer", async || {
        assert!(database.is_running());
        postgres("pg_isready").args(login).output().unwrap().status.success()
    })
    .await;
    let schema = folder::path("provisioner/provisioner.sql");
    run(postgres("psql").args(login).args(["--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file"]).arg(schema));
    database
}

/// PostgreSQL refuses to run as root, which the suite is in its user namespace.
fn postgres(program: &str) -> Command {
    let mut command = Command::new("unshare");
    command.args(["--map-user=65534", "--map-group=65534"]).arg(folder::path("postgres/bin").join(program));
    command
}

fn run(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
}
