//! New API servers with a fleet on one, so that no run inherits anything from another.

use std::fs;
use std::time::Duration;

use ferry_sandbox::{Contract, ControlPlane, Distance, Fleet, Method, Programs, Snapshot};
use futures::future::try_join_all;

use crate::{Outcome, process};

pub const NAMESPACE: &str = "bench";
const IDLE_POLL: Duration = Duration::from_millis(500);
const IDLE_CPU_SECONDS: f64 = 0.05;

/// One management cluster, without a garbage collector, and the link to it.
pub struct Site {
    pub plane: ControlPlane,
    pub link: Distance,
}

impl Site {
    pub async fn start(clusters: usize, round_trip: Duration) -> Outcome<Self> {
        let programs = Programs { controller_manager: None, ..Programs::locate().await? };
        let plane = ControlPlane::start(&programs, Contract::V1Beta2).await?;
        if clusters > 0 {
            Fleet::new(NAMESPACE, Contract::V1Beta2).clusters(clusters).seed(plane.client()).await?;
        }
        Ok(Self { link: Distance::start(&plane, round_trip).await?, plane })
    }

    pub async fn snapshot(&self) -> Outcome<Snapshot> {
        Ok(Snapshot::take(self.plane.client(), NAMESPACE).await?)
    }

    /// One list for each CRD, and for Secrets and ConfigMaps.
    pub async fn list_paths(&self) -> Outcome<Vec<String>> {
        let client = self.plane.client();
        let mut kinds = vec![("v1".into(), "Secret".into()), ("v1".into(), "ConfigMap".into())];
        for crd in client.list("apiextensions.k8s.io/v1", "CustomResourceDefinition", "").await? {
            let text = |pointer| crd.pointer(pointer).and_then(|it| it.as_str()).unwrap_or_default().to_owned();
            let version = format!("{}/{}", text("/spec/group"), text("/spec/versions/0/name"));
            kinds.push((version, text("/spec/names/kind")));
        }
        Ok(try_join_all(kinds.iter().map(|(version, kind)| client.collection(version, kind, NAMESPACE))).await?)
    }

    pub fn cpu_seconds(&self) -> Outcome<f64> {
        process::cpu_seconds(fs::read_to_string(self.plane.directory().join("kube-apiserver.pid"))?.trim().parse()?)
    }

    /// An API server goes on working for a while after it is given kinds.
    pub async fn until_idle(&self) -> Outcome {
        loop {
            let before = self.cpu_seconds()?;
            tokio::time::sleep(IDLE_POLL).await;
            if self.cpu_seconds()? - before <= IDLE_CPU_SECONDS {
                return Ok(());
            }
        }
    }

    /// The requests for objects that the API server has counted, and the watches that it has ended.
    pub async fn served(&self) -> Outcome<[f64; 2]> {
        let metrics = self.plane.client().request(Method::GET, "/metrics", None).await?;
        let mut counts = [0.0; 2];
        let lines = metrics.as_str().unwrap_or_default().lines();
        for line in lines.filter(|it| it.starts_with("apiserver_request_total{") && !it.contains(r#",resource="""#)) {
            let count: f64 = line.rsplit(' ').next().unwrap_or_default().parse()?;
            counts[usize::from(line.contains(r#"verb="WATCH""#))] += count;
        }
        Ok(counts)
    }
}

pub struct Stage {
    pub source: Site,
    pub target: Site,
    pub fleet: Snapshot,
}

impl Stage {
    pub async fn set(clusters: usize, round_trip: Duration) -> Outcome<Self> {
        let (source, target) = tokio::try_join!(Site::start(clusters, round_trip), Site::start(0, round_trip))?;
        let fleet = source.snapshot().await?;
        tokio::try_join!(source.until_idle(), target.until_idle())?;
        Ok(Self { source, target, fleet })
    }

    /// The requests and the watches that both sides have served.
    pub async fn served(&self) -> Outcome<[f64; 2]> {
        let (source, target) = tokio::try_join!(self.source.served(), self.target.served())?;
        Ok([0, 1].map(|at| source[at] + target[at]))
    }

    /// A time counts only if the target has the fleet, and the source has nothing.
    pub async fn require_moved(&self) -> Outcome {
        let (source, target) = tokio::try_join!(self.source.snapshot(), self.target.snapshot())?;
        let wrong = [self.fleet.differences(&target), Snapshot::default().differences(&source)].concat();
        wrong.first().map_or(Ok(()), |first| Err(format!("{} things are wrong, such as: {first}", wrong.len()).into()))
    }
}
