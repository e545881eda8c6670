//! Microsoft's emulator of Azure's blob storage, on loopback.

use std::io;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::hmac;

use crate::client::http_builder;
use crate::watchdog::{Process, Scratch};
use crate::{PlaneError, background};

const SERVER: &str = "azurite-blob";
const ACCOUNT: &str = "sandbox";
const READY_TIMEOUT: Duration = Duration::from_secs(180);

/// An account with one empty container, which checks signatures. It goes when it is dropped or when this process ends.
#[derive(Debug)]
pub struct Azurite {
    endpoint: String,
    key: [u8; 16],
    _process: Process,
}

impl Azurite {
    /// The name of the container.
    pub const CONTAINER: &str = "backups";

    /// Runs the script `azurite-blob` with Node.js, and creates the container.
    pub async fn start(node: &Path, script: &Path) -> Result<Self, PlaneError> {
        let scratch = Scratch::new().map_err(PlaneError::io("create a temporary directory"))?;
        let key = uuid::Uuid::new_v4().into_bytes();
        let mut command = Command::new(node);
        command
            .arg(script)
            .args(["--blobHost", "127.0.0.1", "--blobPort", "0", "--disableTelemetry", "--silent", "--location"])
            .arg(scratch.path())
            .env("AZURITE_ACCOUNTS", format!("{ACCOUNT}:{}", BASE64_STANDARD.encode(key)));
        let mut process = scratch.spawn(SERVER, &command).map_err(PlaneError::io("start a server"))?;
        let endpoint = format!("{}/{ACCOUNT}", address_of(&mut process).await?);
        let server = Self { endpoint, key, _process: process };

        let http = http_builder().no_proxy().timeout(Duration::from_secs(30)).build().map_err(PlaneError::Client)?;
        let request = http.put(format!("{}/{}?restype=container&{}", server.endpoint, Self::CONTAINER, server.sas()));
        background::run(async { request.send().await?.error_for_status() }).await.map_err(PlaneError::Client)?;
        Ok(server)
    }

    /// The environment of a client: this server as its endpoint, and the account's key.
    pub fn variables(&self) -> Vec<(String, String)> {
        self.variables_with("AZURE_STORAGE_ACCOUNT_KEY", &BASE64_STANDARD.encode(self.key))
    }

    /// The same with a shared access signature in place of the key.
    pub fn variables_with_sas(&self) -> Vec<(String, String)> {
        self.variables_with("AZURE_STORAGE_SAS_KEY", &self.sas())
    }

    fn variables_with(&self, name: &str, credential: &str) -> Vec<(String, String)> {
        let variables = [
            ("AZURE_STORAGE_ENDPOINT", &*self.endpoint),
            ("AZURE_ALLOW_HTTP", "true"),
            ("AZURE_STORAGE_ACCOUNT_NAME", ACCOUNT),
            (name, credential),
        ];
        variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into()
    }

    /// An account SAS with every right on containers and blobs.
    fn sas(&self) -> String {
        let (rights, expiry, version) = ("rwdlac", "2200-01-01T00:00:00Z", "2019-12-12");
        // The empty lines are the start, the addresses and the protocols.
        let signed = format!("{ACCOUNT}\n{rights}\nb\nsco\n\n{expiry}\n\n\n{version}\n");
        let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &self.key), signed.as_bytes());
        let signature = BASE64_STANDARD.encode(signature).replace('+', "%2B").replace('=', "%3D");
        format!("sv={version}&ss=b&srt=sco&sp={rights}&se={expiry}&sig={signature}")
    }
}

/// The server picks its port, and its log tells which.
async fn address_of(process: &mut Process) -> Result<String, PlaneError> {
    let started = Instant::now();
    while started.elapsed() < READY_TIMEOUT {
        if process.exit_status().is_some() {
            return Err(PlaneError::Exited { program: SERVER, log_tail: process.log_tail() });
        }
        if let Some((_, address)) = process.log_tail().lines().find_map(|line| line.split_once(" listens on ")) {
            return Ok(address.into());
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    let cause = io::Error::new(io::ErrorKind::TimedOut, process.log_tail());
    Err(PlaneError::io("start Azurite in time")(cause))
}
