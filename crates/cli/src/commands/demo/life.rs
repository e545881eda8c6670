//! A runtime's life, on a real API server with a stand-in for KIM.

use std::path::PathBuf;

use ferry_runtime::EXAMPLE_CONFIG;
use ferry_sandbox::{
    Client, ControlPlane,
    kyma::{self, Kim, KimOptions},
};
use serde_json::{Value, json};

use super::steps::{DemoError, check, heading, kubeconfig};
use crate::{
    args::{
        ChangeFlags, ConfigFlags, Format, Globals, InstanceArgs, ManagerFlags, RequestArgs, RunFlags, RuntimeCommand,
    },
    commands::runtime,
    outcome::{Error, Exit},
    output::{self, program, render::text::shell_word},
};

/// Where the example configuration has its Runtimes.
const NAMESPACE: &str = "kcp-system";
const INSTANCE: &str = "shop";
pub const FILES: [(&str, &str); 4] = [
    ("config.yaml", EXAMPLE_CONFIG),
    ("provision.yaml", include_str!("../../../samples/provision.yaml")),
    ("update.yaml", include_str!("../../../samples/update.yaml")),
    ("trial.yaml", include_str!("../../../samples/trial.yaml")),
];

/// The stand-in stops when this is dropped.
pub struct Life {
    kim: Kim,
    client: Client,
    kubeconfig: String,
    directory: PathBuf,
}

impl Life {
    pub async fn prepare(plane: &ControlPlane) -> Result<Self, DemoError> {
        let (client, directory) = (plane.client().clone(), plane.directory().to_owned());
        for (name, text) in FILES {
            let path = directory.join(name);
            std::fs::write(&path, text).map_err(|source| DemoError::Create { path, source })?;
        }
        let start = async {
            tokio::try_join!(kyma::install_crds(&client), client.create_namespace(NAMESPACE))?;
            Kim::start(&client, NAMESPACE, KimOptions::default()).await
        };
        let kim = start.await.map_err(DemoError::StandIn)?;
        Ok(Self { kim, client, kubeconfig: kubeconfig(plane), directory })
    }

    /// Runs the real commands, and reads the result of each from the API server.
    pub async fn live(&self, globals: &Globals) -> Result<(), Error> {
        let request = |name| RequestArgs { file: self.path(name), change: self.flags() };
        let perform = async |title, command| {
            heading(title)?;
            Ok::<_, Error>(check("the exit code", runtime::run(&command, globals).await?, Exit::Done)?)
        };

        perform("Provisioning a runtime on AWS", RuntimeCommand::Provision(request("provision.yaml"))).await?;
        self.check_ready("m7i.large", 10).await?;

        perform("Updating it to larger machines", RuntimeCommand::Update(request("update.yaml"))).await?;
        self.check_ready("m7i.xlarge", 15).await?;

        let instance = InstanceArgs { instance: INSTANCE.to_owned(), change: self.flags() };
        perform("Deprovisioning it", RuntimeCommand::Deprovision(instance)).await?;
        check("the number of Runtimes", self.runtimes().await?.len(), 0)?;
        let shoots: Vec<_> = self.kim.shoots().values().map(|it| [it.built, it.patched, it.removed]).collect();
        check("how often each Shoot was built, changed and removed", shoots, vec![[1, 1, 1]])?;
        output::line("The API server has no Runtime. The stand-in built, changed and removed one Shoot, once each.")
    }

    /// Provisions the example runtimes, and leaves them there to be looked at.
    pub async fn populate(&self, globals: &Globals) -> Result<(), Error> {
        for name in ["provision.yaml", "trial.yaml"] {
            let command = RuntimeCommand::Provision(RequestArgs { file: self.path(name), change: self.flags() });
            check("the exit code", runtime::run(&command, globals).await?, Exit::Done)?;
        }
        Ok(())
    }

    /// Commands that work in this order.
    pub fn suggestions(&self) -> Vec<String> {
        let file = |name| shell_word(&self.path(name));
        let config = format!("--config {}", file("config.yaml"));
        let both = format!("{config} --kubeconfig {}", shell_word(&self.kubeconfig));
        let commands = [
            format!("render -f {} {config}", file("provision.yaml")),
            format!("provision -f {} {both}", file("trial.yaml")),
            format!("get playground {both}"),
            format!("suspend playground {both}"),
            format!("list {both}"),
            format!("unsuspend playground {both}"),
            format!("operations list {both}"),
        ];
        let ferry = shell_word(&program());
        commands.iter().map(|command| format!("  {ferry} runtime {command}")).collect()
    }

    async fn check_ready(&self, machine: &str, maximum: u32) -> Result<(), Error> {
        let facts = |runtime: &Value| {
            let pool = &runtime["spec"]["shoot"]["provider"]["workers"][0];
            json!([runtime["status"]["state"], pool["machine"]["type"], pool["maximum"]])
        };
        let found: Value = self.runtimes().await?.iter().map(facts).collect();
        let expected = json!([["Ready", machine, maximum]]);
        check("each Runtime's state, machine type and maximum", found.to_string(), expected.to_string())?;
        output::line(&format!(
            "The API server has one Runtime. It is Ready, with up to {maximum} machines of type {machine}."
        ))
    }

    async fn runtimes(&self) -> Result<Vec<Value>, DemoError> {
        self.client.list(kyma::API_VERSION, "Runtime", NAMESPACE).await.map_err(DemoError::Runtimes)
    }

    pub fn flags(&self) -> ChangeFlags {
        let files = ConfigFlags { config: Some(self.path("config.yaml")), ..ConfigFlags::default() };
        let manager = ManagerFlags { kubeconfig: Some(self.kubeconfig.clone()), files, ..ManagerFlags::default() };
        ChangeFlags { run: RunFlags::default(), no_wait: false, output: Format::Text, manager }
    }

    fn path(&self, name: &str) -> String {
        self.directory.join(name).to_string_lossy().into_owned()
    }
}
