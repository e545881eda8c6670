//! Lists and changes the Secrets that register clusters.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ferry_graph::{Kind, Object};
use serde::Serialize;
use serde_json::json;

use crate::portable::Summary;
use crate::{Cluster, Deletion, Error, Listing, MANAGER, PortableKubeconfig};

/// Cluster API names its kubeconfig Secrets `<cluster>-kubeconfig`, so a copy of one works as it is.
const SUFFIX: &str = "-kubeconfig";

/// The registered clusters of one state namespace.
pub struct Registrations {
    home: Cluster,
    namespace: String,
}

/// A registered cluster, without its credentials.
#[derive(Clone, Serialize)]
pub struct Registration {
    /// What requests call it.
    pub name: String,
    /// The name of its Secret, which requests may use too.
    pub secret: String,
    /// The host and port of its API server.
    pub server: String,
    /// Why the services will refuse its kubeconfig.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    #[serde(skip)]
    object: Object,
}

/// Why a registration cannot be read or changed.
#[derive(Debug, thiserror::Error)]
pub enum RegistrationError {
    /// The cluster with the state namespace failed or refused.
    #[error(transparent)]
    Cluster(#[from] Error),
    /// The Secret of that name has another use.
    #[error("the Secret {0} has no kubeconfig under `value`, so it is no registration and was left alone")]
    OtherSecret(String),
    /// The Secret is a controller's, such as the one that Cluster API keeps for a workload cluster.
    #[error("the Secret {secret} belongs to {owner}, and was left alone")]
    Owned {
        /// Its name.
        secret: String,
        /// Its owner's kind and name.
        owner: String,
    },
}

impl Registration {
    /// Whether a Secret can register a cluster under this name, and under no other.
    pub fn is_name(name: &str) -> bool {
        is_secret_name(name) && name.len() <= 63 && !name.ends_with(SUFFIX)
    }

    /// Whether it holds just this kubeconfig.
    pub fn holds(&self, kubeconfig: &PortableKubeconfig) -> bool {
        kubeconfig_in(&self.object).is_some_and(|text| text == kubeconfig.text())
    }

    fn of(object: Object) -> Option<Self> {
        let Summary { server, problem } = Summary::of(&kubeconfig_in(&object)?)?;
        let secret = object.key().name.clone();
        Some(Self { name: secret.strip_suffix(SUFFIX).unwrap_or(&secret).into(), secret, server, problem, object })
    }

    fn unowned(&self) -> Result<&Object, RegistrationError> {
        let Some(owner) = self.object.meta().owner_references.first() else { return Ok(&self.object) };
        Err(RegistrationError::Owned { secret: self.secret.clone(), owner: format!("{} {}", owner.kind, owner.name) })
    }
}

impl Registrations {
    /// The registrations in a namespace of the cluster that the services run in.
    pub fn new(home: Cluster, namespace: &str) -> Self {
        Self { home, namespace: namespace.into() }
    }

    /// All of them, in the order of their Secrets.
    pub async fn list(&self) -> Result<Vec<Registration>, Error> {
        let secrets = self.home.list(&Kind::secret(), Listing::whole(&self.namespace), Some).await?;
        let is_taken = |name: &str| secrets.iter().any(|secret| secret.key().name == name);
        let by_working_name = |it: Registration| Registration {
            name: if is_taken(&it.name) { it.secret.clone() } else { it.name },
            ..it
        };
        Ok(secrets.iter().cloned().filter_map(Registration::of).map(by_working_name).collect())
    }

    /// The one that the services would use for a name.
    pub async fn find(&self, name: &str) -> Result<Option<Registration>, RegistrationError> {
        let Some(secret) = secret_for(&self.home, &self.namespace, name).await? else { return Ok(None) };
        let other = RegistrationError::OtherSecret(secret.key().name.clone());
        Registration::of(secret).map(Some).ok_or(other)
    }

    /// Registers a cluster. It fails if another writer has taken the name.
    pub async fn add(&self, kubeconfig: &PortableKubeconfig) -> Result<(), RegistrationError> {
        let kind = Kind::secret();
        let name = kubeconfig.name();
        let secret = json!({"metadata": {"name": name}, "data": {"value": BASE64_STANDARD.encode(kubeconfig.text())}});
        match self.home.create(&kind, &kind.key(&self.namespace, name), &secret, MANAGER).await {
            Err(error) if error.is_not_found() => {
                Err(Error::unknown_namespace(self.home.name(), &self.namespace).into())
            }
            written => self.confirm(kubeconfig, written).await,
        }
    }

    /// Gives a registration another kubeconfig, unless it has changed since it was read.
    pub async fn replace(&self, old: &Registration, kubeconfig: &PortableKubeconfig) -> Result<(), RegistrationError> {
        let secret = old.unowned()?;
        let patch = json!({
            "metadata": {"resourceVersion": secret.meta().resource_version},
            "data": {"value": BASE64_STANDARD.encode(kubeconfig.text())},
        });
        self.confirm(kubeconfig, self.home.patch(secret, &patch).await).await
    }

    /// Deletes a registration's Secret, unless it has changed since it was read.
    pub async fn remove(&self, registration: &Registration) -> Result<(), RegistrationError> {
        self.home.delete(registration.unowned()?, Deletion::IfUnchanged).await?;
        Ok(())
    }

    /// A conflict may be with the write's own first attempt.
    async fn confirm(
        &self,
        sent: &PortableKubeconfig,
        written: Result<Object, Error>,
    ) -> Result<(), RegistrationError> {
        let Err(error) = written else { return Ok(()) };
        let is_stored = error.is_conflict() && self.find(sent.name()).await?.is_some_and(|it| it.holds(sent));
        if is_stored { Ok(()) } else { Err(error.into()) }
    }
}

/// The Secret that a cluster's name stands for.
pub(crate) async fn secret_for(home: &Cluster, namespace: &str, name: &str) -> Result<Option<Object>, Error> {
    let kind = Kind::secret();
    if !is_secret_name(name) {
        return Ok(None);
    }
    match home.get(&kind, &kind.key(namespace, name)).await? {
        None => home.get(&kind, &kind.key(namespace, &format!("{name}{SUFFIX}"))).await,
        found => Ok(found),
    }
}

/// The text under a Secret's `value`.
pub(crate) fn kubeconfig_in(secret: &Object) -> Option<String> {
    String::from_utf8(BASE64_STANDARD.decode(secret.value()["data"]["value"].as_str()?).ok()?).ok()
}

fn is_secret_name(name: &str) -> bool {
    name.split('.').all(ferry_api::is_dns_label)
}
