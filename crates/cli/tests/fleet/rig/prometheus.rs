//! A real Prometheus on loopback, and scrapes without one.

use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use super::{Service, eventually};

pub const ALERTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy/chart/files/alerts.yaml");
pub const SERVE_METRICS: &str = "--metrics-listen=127.0.0.1:0";

pub struct Prometheus {
    address: String,
    _child: Child,
    _directory: TempDir,
}

impl Prometheus {
    /// Starts one that has the example alerts, and a job named after each service.
    pub async fn start(program: &Path, services: &[&Service]) -> Self {
        let (directory, mut jobs) = (tempfile::tempdir().unwrap(), Vec::new());
        for service in services {
            let targets = [service.address("serving metrics").await];
            jobs.push(json!({"job_name": service.name, "static_configs": [{"targets": targets}]}));
        }
        let global = json!({"scrape_interval": "1s", "evaluation_interval": "1s"});
        let config = json!({"global": global, "rule_files": [ALERTS], "scrape_configs": jobs});
        std::fs::write(directory.path().join("config.yaml"), config.to_string()).unwrap();

        let mut command = Command::new(program);
        command.args(["--config.file=config.yaml", "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0"]);
        command.arg("--log.format=json").current_dir(&directory).env_clear();
        let mut child = command.stderr(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
        let address = loop {
            let line = log.next_line().await.unwrap().expect("Prometheus ended before it listened");
            eprintln!("prometheus: {line}");
            let entry: Value = line.parse().unwrap_or_default();
            if entry["msg"] == "Listening on" {
                break entry["address"].as_str().unwrap().to_owned();
            }
        };
        // A full pipe would stop it.
        tokio::spawn(async move { tokio::io::copy(&mut log.into_inner(), &mut tokio::io::sink()).await });
        Self { address, _child: child, _directory: directory }
    }

    /// Waits until a query has a result, and returns its first value.
    pub async fn value(&self, query: &str) -> f64 {
        eventually(query, async || {
            let mut url: reqwest::Url = format!("http://{}/api/v1/query", self.address).parse().unwrap();
            url.query_pairs_mut().append_pair("query", query);
            let reply: Value = get(url.as_str()).await.parse().ok()?;
            assert_ne!(reply["errorType"], "bad_data", "{reply}");
            reply["data"]["result"][0]["value"][1].as_str()?.parse().ok()
        })
        .await
    }
}

/// Waits until a service has a series, written as it is served, and returns its value.
pub async fn scraped(service: &Service, series: &str) -> f64 {
    eventually(series, async || {
        scrape(service).await.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
    })
    .await
}

pub async fn scrape(service: &Service) -> String {
    get(&format!("http://{}/metrics", service.address("serving metrics").await)).await
}

async fn get(url: &str) -> String {
    ferry_cluster::set_up_tls();
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    client.get(url).send().await.unwrap().text().await.unwrap()
}
