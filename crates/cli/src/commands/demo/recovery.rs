//! `ferry demo --recover`: a management cluster is lost, and its fleet comes back from a snapshot.

use ferry_sandbox::{ApiError, Client, ControlPlane, Fleet, Programs};
use serde_json::{Value, json};

use super::steps::{CONTRACT, DemoError, NAMESPACE, check, heading, kubeconfig, programs, snapshot};
use crate::{
    args::{DemoArgs, Globals, MoveArgs, RecoveryFlags},
    commands::transfer,
    outcome::{Error, Exit},
    output::{
        self, program,
        render::text::{count, shell_word},
    },
};

const UNCHANGED: &str = "wc0000";
const GROWN: &str = "wc0001";
const NEW_NODE: &str = "wc0001-late";

/// What outlives the source. The clusters stop when this is dropped.
pub struct Survivors {
    target: ControlPlane,
    unchanged: ControlPlane,
    grown: ControlPlane,
}

pub async fn perform(args: &DemoArgs, globals: &Globals) -> Result<(Survivors, Exit), Error> {
    heading("Starting two management clusters and two workload clusters (etcd and kube-apiserver)")?;
    let (source, survivors) = Survivors::start(&programs().await?).await?;
    let Survivors { target, unchanged, grown } = &survivors;
    for (name, plane) in [("source", &source), ("target", target), (UNCHANGED, unchanged), (GROWN, grown)] {
        output::line(&format!("{name}: {}", plane.server()))?;
    }

    heading("Creating both Clusters on the source, and a Node for each Machine; no controller or kubelet runs")?;
    Fleet::new(NAMESPACE, CONTRACT).clusters(2).seed(source.client()).await.map_err(DemoError::Seed)?;
    tokio::try_join!(connect(source.client(), UNCHANGED, unchanged), connect(source.client(), GROWN, grown))?;
    let objects = snapshot(&source).await?.len();

    heading("Taking a snapshot, which pauses nothing")?;
    let url = format!("file://{}", target.directory().display());
    let exit = transfer::run(&snapshot_flags(&source, &url), globals).await?;
    check("the snapshot's exit code", exit, Exit::Done)?;

    heading(&format!("{GROWN} gains a Node that the snapshot does not know, and then the source is destroyed"))?;
    add_node(grown, NEW_NODE, &format!("in-memory://{NEW_NODE}").into()).await.map_err(DemoError::Seed)?;
    drop(source);

    heading(&format!("Recovering on the target; it ends with an error, since it must hold {GROWN}"))?;
    let exit = transfer::run(&recovery_flags(target, &url), globals).await?;
    check("the recovery's exit code", exit, Exit::Stopped)?;

    heading("Checking the result")?;
    survivors.check(objects).await?;
    if args.keep {
        heading("The clusters stay up until Ctrl-C. Try:")?;
        output::lines(&survivors.suggestions().await?)?;
    }
    Ok((survivors, Exit::Done))
}

impl Survivors {
    /// Also starts the source.
    async fn start(programs: &Programs) -> Result<(ControlPlane, Self), DemoError> {
        let management = || ControlPlane::start(programs, CONTRACT);
        let workload = || ControlPlane::start_bare(programs);
        let (source, target, unchanged, grown) = tokio::try_join!(management(), management(), workload(), workload())?;
        Ok((source, Self { target, unchanged, grown }))
    }

    /// Reads the target without any of Ferry's own code.
    async fn check(&self, objects: usize) -> Result<(), Error> {
        check("the number of objects on the target", snapshot(&self.target).await?.len(), objects)?;
        for (name, is_held) in [(UNCHANGED, false), (GROWN, true)] {
            check(&format!("the pause of {name}"), self.cluster(name).await?["spec"]["paused"] == true, is_held)?;
        }
        output::lines(&[
            format!(
                "The target has all {}. {UNCHANGED} runs, since its Nodes match its Machines.",
                count(objects, "object")
            ),
            format!("{GROWN} is held: it stays paused until someone has decided about the Node {NEW_NODE}."),
        ])
    }

    /// Commands that work in this order.
    async fn suggestions(&self) -> Result<Vec<String>, DemoError> {
        let recovered = self.cluster(UNCHANGED).await?;
        let id = recovered["metadata"]["annotations"]["ferry.dev/recovered-by"].as_str().unwrap_or_default();
        let target = format!("--to-kubeconfig {}", shell_word(&kubeconfig(&self.target)));
        let ferry = shell_word(&program());
        Ok(vec![
            format!("  {ferry} operations list {target}"),
            format!("  kubectl --kubeconfig {} delete node {NEW_NODE}", shell_word(&kubeconfig(&self.grown))),
            format!("  {ferry} operations resume {id} {target}"),
        ])
    }

    async fn cluster(&self, name: &str) -> Result<Value, DemoError> {
        let found = self.target.client().get(&named(&CONTRACT.api_version("Cluster"), "Cluster", name)).await;
        found.map_err(DemoError::Read)?.ok_or_else(|| DemoError::Unexpected(format!("the target lacks {name}")))
    }
}

/// Makes a real API server the workload cluster of a generated Cluster.
async fn connect(management: &Client, cluster: &str, workload: &ControlPlane) -> Result<(), DemoError> {
    let path = workload.kubeconfig();
    let text = std::fs::read_to_string(path).map_err(|source| DemoError::Open { path: path.into(), source })?;
    let writes = async {
        let secret = named("v1", "Secret", &format!("{cluster}-kubeconfig"));
        management.patch(&secret, &json!({"stringData": {"value": text}})).await?;
        let machines = management.list(&CONTRACT.api_version("Machine"), "Machine", NAMESPACE).await?;
        for machine in machines.iter().filter(|machine| machine["spec"]["clusterName"] == cluster) {
            let name = machine["metadata"]["name"].as_str().unwrap_or_default();
            add_node(workload, name, &machine["spec"]["providerID"]).await?;
        }
        Ok(())
    };
    writes.await.map_err(DemoError::Seed)
}

async fn add_node(workload: &ControlPlane, name: &str, provider_id: &Value) -> Result<(), ApiError> {
    let node =
        json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "spec": {"providerID": provider_id}});
    workload.client().create(&node).await.map(drop)
}

fn snapshot_flags(source: &ControlPlane, url: &str) -> MoveArgs {
    let mut flags = MoveArgs { to_directory: Some(url.into()), ..MoveArgs::default() };
    flags.source.kubeconfig.kubeconfig = Some(kubeconfig(source));
    flags.selection.namespaces = vec![NAMESPACE.to_owned()];
    flags.snapshots.snapshot = true;
    flags
}

fn recovery_flags(target: &ControlPlane, url: &str) -> MoveArgs {
    let recovery = RecoveryFlags { source_is_fenced: true, config: None, provider_timeout: None };
    let mut flags = MoveArgs { from_directory: Some(url.into()), recovery: Some(recovery), ..MoveArgs::default() };
    flags.target.kubeconfig.to_kubeconfig = Some(kubeconfig(target));
    flags
}

fn named(api_version: &str, kind: &str, name: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": NAMESPACE}})
}
