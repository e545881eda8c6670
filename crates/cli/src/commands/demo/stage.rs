//! The demo's two management clusters, with a fleet on the source.

use ferry_sandbox::{ControlPlane, Fleet, Snapshot};

use super::{
    life::Life,
    steps::{CONTRACT, DemoError, NAMESPACE, heading, kubeconfig, programs, snapshot},
};
use crate::{
    args::MoveArgs,
    outcome::Error,
    output::{
        self, program,
        render::text::{count, shell_word},
    },
};

/// Where `--keep` puts a second fleet. The first cannot move again: no controller reports it provisioned on the target.
const PLAYGROUND: &str = "playground";

/// Both clusters stop when this is dropped.
pub struct Stage {
    /// First, so that the stand-in stops before its cluster.
    pub life: Option<Life>,
    pub source: ControlPlane,
    pub target: ControlPlane,
}

impl Stage {
    pub async fn with_fleet(clusters: u16) -> Result<Self, Error> {
        heading("Starting two management clusters (etcd and kube-apiserver)")?;
        let stage = Self::start().await?;
        output::line(&format!("source: {}\ntarget: {}", stage.source.server(), stage.target.server()))?;

        heading(&format!("Creating {} on the source", count(clusters, "workload cluster")))?;
        stage.seed(NAMESPACE, clusters).await?;
        Ok(stage)
    }

    pub async fn start() -> Result<Self, DemoError> {
        let programs = programs().await?;
        let start = || ControlPlane::start(&programs, CONTRACT);
        let (source, target) = tokio::try_join!(start(), start())?;
        Ok(Self { life: None, source, target })
    }

    async fn seed(&self, namespace: &str, clusters: u16) -> Result<(), DemoError> {
        Fleet::new(namespace, CONTRACT)
            .clusters(clusters.into())
            .seed(self.source.client())
            .await
            .map_err(DemoError::Seed)
    }

    pub fn move_flags(&self) -> MoveArgs {
        let mut flags = MoveArgs::default();
        flags.source.kubeconfig.kubeconfig = Some(kubeconfig(&self.source));
        flags.target.kubeconfig.to_kubeconfig = Some(kubeconfig(&self.target));
        flags.selection.namespaces = vec![NAMESPACE.to_owned()];
        flags
    }

    /// Leaves the user a second fleet, and commands to try.
    pub async fn invite(&self, life: &Life, clusters: u16) -> Result<(), Error> {
        self.seed(PLAYGROUND, clusters).await?;
        heading(&format!("The clusters stay up until Ctrl-C. The source has another fleet, in {PLAYGROUND}. Try:"))?;
        output::lines(&self.suggestions()?)?;
        heading("The stand-in for KIM goes on running. Try:")?;
        output::lines(&life.suggestions())
    }

    /// Compares both sides with what the source held, without any of Ferry's own code.
    pub async fn check(&self, before: &Snapshot) -> Result<(), Error> {
        let (left, arrived) = tokio::try_join!(snapshot(&self.source), snapshot(&self.target))?;
        let on_target = before.differences(&arrived).into_iter().map(|line| format!("target: {line}"));
        let on_source = Snapshot::default().differences(&left).into_iter().map(|line| format!("source: {line}"));
        let differences: Vec<_> = on_target.chain(on_source).collect();
        if !differences.is_empty() {
            output::lines(&differences)?;
            return Err(DemoError::Inexact(differences.len()).into());
        }
        output::line(&format!(
            "The target has all {}, with the same content, owners and field managers. The source has none.",
            count(before.len(), "object")
        ))
    }

    /// Commands that work in this order.
    fn suggestions(&self) -> Result<Vec<String>, DemoError> {
        let path = self.source.directory().join("backup");
        let backup = shell_word(&path.to_string_lossy());
        std::fs::create_dir(&path).map_err(|source| DemoError::Create { path, source })?;
        let source = format!("--kubeconfig {}", shell_word(&kubeconfig(&self.source)));
        let both = format!("{source} --to-kubeconfig {}", shell_word(&kubeconfig(&self.target)));
        let ferry = shell_word(&program());
        let commands = [
            format!("graph {source} -n {PLAYGROUND}"),
            format!("providers compare {both}"),
            format!("backup {source} -n {PLAYGROUND} --directory {backup}"),
            format!("backup verify --directory {backup}"),
            format!("move {both} -n {PLAYGROUND} --dry-run"),
            format!("move {both} -n {PLAYGROUND}"),
            format!("operations list {both}"),
        ];
        Ok(commands.iter().map(|command| format!("  {ferry} {command}")).collect())
    }
}
