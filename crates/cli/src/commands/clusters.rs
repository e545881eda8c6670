//! `ferry clusters`. It writes Secrets with the user's own rights, so no credential passes through a service.

use ferry_cluster::{
    Cluster, KubeconfigSource, PortableKubeconfig, Registration, RegistrationError, Registrations, Registry,
};
use serde_json::json;
use tonic::Status;

use crate::{
    args::{AddArgs, ClustersCommand, HomeFlags, RemoveArgs, given},
    outcome::{Error, Exit},
    output::{self, render::text::table, show},
};

/// What errors call the cluster that the services run in.
const HOME: &str = "the services' cluster";

#[derive(Debug, thiserror::Error)]
enum ClustersError {
    #[error("{}", Status::from(.0.clone()).message())]
    Cluster(#[from] ferry_cluster::Error),
    #[error(transparent)]
    Foreign(RegistrationError),
    #[error("{}. Nothing was registered; --no-check skips this check", Status::from(.0.clone()).message())]
    Check(ferry_cluster::Error),
    #[error("{name} is already registered, at {server}; pass --replace to overwrite that, or choose another name")]
    Taken { name: String, server: String },
    #[error("no cluster is registered as {name:?} in the namespace {namespace}; see `ferry clusters list`")]
    Unknown { name: String, namespace: String },
    #[error("{name} is needed by unfinished operations: {operations}; finish or cancel them, or pass --force")]
    Needed { name: String, operations: String },
    #[error("cannot tell whether an unfinished operation needs it: {0}; --force removes it anyway")]
    NeedUnknown(ferry_cluster::Error),
}

impl From<ClustersError> for Error {
    fn from(error: ClustersError) -> Self {
        let exit = match error {
            ClustersError::Foreign(_) | ClustersError::Taken { .. } | ClustersError::Needed { .. } => Exit::Refused,
            _ => Exit::Failed,
        };
        Self::Command { message: error.to_string(), exit }
    }
}

impl From<RegistrationError> for ClustersError {
    fn from(error: RegistrationError) -> Self {
        if let RegistrationError::Cluster(cause) = error { cause.into() } else { Self::Foreign(error) }
    }
}

pub async fn run(command: &ClustersCommand) -> Result<Exit, Error> {
    let flags = command.home();
    let home = connect(flags).await?;
    let registrations = Registrations::new(home.clone(), &flags.state_namespace);
    let (name, outcome) = match command {
        ClustersCommand::Add(args) => (&args.name, add(args, &registrations).await?),
        ClustersCommand::Remove(args) => (&args.name, remove(args, &registrations, home).await?),
        ClustersCommand::List(_) => {
            let all = registrations.list().await.map_err(ClustersError::from)?;
            show(flags.output, &json!({"clusters": all}), |_| listing(&all, &flags.state_namespace))?;
            return Ok(Exit::Done);
        }
    };
    let Outcome { result, server } = outcome;
    let answer = json!({"name": name, "server": server, "result": result});
    show(flags.output, &answer, |_| vec![format!("Cluster {name} at {server}: {result}.")])?;
    Ok(Exit::Done)
}

struct Outcome {
    result: &'static str,
    server: String,
}

async fn connect(flags: &HomeFlags) -> Result<Cluster, ClustersError> {
    let (path, context) = (given(&flags.kubeconfig), given(&flags.kubeconfig_context));
    let source = KubeconfigSource { path: path.map(Into::into), context: context.map(Into::into) };
    Ok(Registry::new([(HOME.into(), source)]).connect(HOME).await?.first_contact())
}

async fn add(args: &AddArgs, registrations: &Registrations) -> Result<Outcome, ClustersError> {
    let path = given(&args.cluster.cluster_kubeconfig).or(given(&args.home.kubeconfig));
    let source = KubeconfigSource { path: path.map(Into::into), context: args.cluster.cluster_context.clone() };
    let kubeconfig = PortableKubeconfig::extract(&args.name, &source)?;
    let cluster = kubeconfig.connect().await?;
    let existing = registrations.find(&args.name).await?;
    if let Some(other) = existing.as_ref().filter(|it| !args.replace && !it.holds(&kubeconfig)) {
        return Err(ClustersError::Taken { name: args.name.clone(), server: other.server.clone() });
    }
    if !args.no_check {
        match cluster.first_contact().identity().await {
            Err(ferry_cluster::Error::NoClusterApi { .. }) if args.empty => {}
            identity => _ = identity.map_err(ClustersError::Check)?,
        }
    }
    let result = match existing {
        Some(same) if same.holds(&kubeconfig) => "unchanged",
        Some(other) => registrations.replace(&other, &kubeconfig).await.map(|()| "replaced")?,
        None => registrations.add(&kubeconfig).await.map(|()| "registered")?,
    };
    kubeconfig.cautions().iter().for_each(|caution| output::note(&format!("warning: {caution}")));
    Ok(Outcome { result, server: cluster.server().into() })
}

async fn remove(args: &RemoveArgs, registrations: &Registrations, home: Cluster) -> Result<Outcome, ClustersError> {
    let (name, namespace) = (&args.name, &args.home.state_namespace);
    let unknown = || ClustersError::Unknown { name: name.clone(), namespace: namespace.clone() };
    let registration = registrations.find(name).await?.ok_or_else(unknown)?;
    let names = [registration.name.as_str(), &registration.secret];
    let operations = match ferry_mover::unfinished_on(home, namespace, &names).await {
        Err(_) if args.force => Vec::new(),
        found => found.map_err(ClustersError::NeedUnknown)?,
    };
    if !operations.is_empty() && !args.force {
        return Err(ClustersError::Needed { name: name.clone(), operations: operations.join(", ") });
    }
    registrations.remove(&registration).await?;
    for id in operations {
        output::note(&format!("warning: the operation {id} cannot be resumed until {name} is registered again"));
    }
    if let Ok(Some(next)) = registrations.find(name).await {
        output::note(&format!("warning: the Secret {} still registers {name}, at {}", next.secret, next.server));
    }
    Ok(Outcome { result: "removed", server: registration.server })
}

fn listing(all: &[Registration], namespace: &str) -> Vec<String> {
    if all.is_empty() {
        return vec![format!(
            "No cluster is registered in the namespace {namespace}. --state-namespace looks in another, and --kubeconfig on another cluster."
        )];
    }
    let row =
        |it: &Registration| [&it.name, &it.server, &it.secret, it.problem.as_deref().unwrap_or("-")].map(Into::into);
    table(["NAME", "SERVER", "SECRET", "PROBLEM"], all.iter().map(row))
}
