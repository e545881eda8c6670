//! Decides from the flags whether a command's service is embedded or deployed, and which clusters it works on.

use ferry_api::Credentials;

use super::{
    backups::IdentityFlags,
    clusters::{SourceFlags, SourceKubeconfig, StateFlags, TargetFlags, TargetKubeconfig},
    manager::ManagerFlags,
    server::{Address, Service},
    usage::Usage,
    values::given,
};

/// The name under which embedded services know the source.
pub const SOURCE: &str = "source";
/// The name under which embedded services know the target.
pub const TARGET: &str = "target";

/// A kubeconfig and a context in it. The default is the current context of the usual search.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Kubeconfig {
    pub path: Option<String>,
    pub context: Option<String>,
}

impl Kubeconfig {
    fn new(path: &Option<String>, context: &Option<String>) -> Self {
        Self { path: given(path).map(str::to_owned), context: given(context).map(str::to_owned) }
    }

    /// Whether any flag went into it.
    pub fn is_given(&self) -> bool {
        self.path.is_some() || self.context.is_some()
    }
}

/// What the flags say about one cluster.
#[derive(Debug, Default)]
pub struct Side {
    pub kubeconfig: Kubeconfig,
    pub name: Option<String>,
}

impl From<&SourceKubeconfig> for Side {
    fn from(flags: &SourceKubeconfig) -> Self {
        Self { kubeconfig: Kubeconfig::new(&flags.kubeconfig, &flags.kubeconfig_context), name: None }
    }
}

impl From<&TargetKubeconfig> for Side {
    fn from(flags: &TargetKubeconfig) -> Self {
        Self { kubeconfig: Kubeconfig::new(&flags.to_kubeconfig, &flags.to_kubeconfig_context), name: None }
    }
}

impl From<&SourceFlags> for Side {
    fn from(flags: &SourceFlags) -> Self {
        Self { name: given(&flags.from).map(str::to_owned), ..Self::from(&flags.kubeconfig) }
    }
}

impl From<&TargetFlags> for Side {
    fn from(flags: &TargetFlags) -> Self {
        Self { name: given(&flags.to).map(str::to_owned), ..Self::from(&flags.kubeconfig) }
    }
}

/// Where a command's service runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Placement {
    /// In this process, with only these clusters registered.
    Embedded {
        source: Option<Kubeconfig>,
        target: Option<Kubeconfig>,
        state_namespace: Option<String>,
        identities: Vec<String>,
    },
    /// At this address, where the clusters have these names.
    Deployed { url: String, credentials: Credentials, source: Option<String>, target: Option<String> },
}

impl Placement {
    /// Places a service. An embedded one gets the source always, and the target if a flag names it.
    pub fn new(
        service: Service,
        servers: &[Address],
        source: Side,
        target: Side,
        state: &StateFlags,
    ) -> Result<Self, Usage> {
        let state_namespace = given(&state.state_namespace).map(str::to_owned);
        if servers.is_empty() {
            for (side, flag, instead) in [(&source, "--from", "--kubeconfig"), (&target, "--to", "--to-kubeconfig")] {
                if side.name.is_some() {
                    return Err(Usage::DeployedOnly { flag, instead });
                }
            }
            let target = Some(target.kubeconfig).filter(Kubeconfig::is_given);
            return Ok(Self::Embedded {
                source: Some(source.kubeconfig),
                target,
                state_namespace,
                identities: Vec::new(),
            });
        }
        for (flag, value) in [
            ("--kubeconfig", &source.kubeconfig.path),
            ("--kubeconfig-context", &source.kubeconfig.context),
            ("--to-kubeconfig", &target.kubeconfig.path),
            ("--to-kubeconfig-context", &target.kubeconfig.context),
            ("--state-namespace", &state_namespace),
        ] {
            if value.is_some() {
                return Err(Usage::EmbeddedOnly(flag));
            }
        }
        let Address { url, credentials, .. } = address(service, servers)?;
        Ok(Self::Deployed { url, credentials, source: source.name, target: target.name })
    }

    /// Places the runtime-manager. An embedded one has one cluster, as its source.
    pub fn of_manager(servers: &[Address], flags: &ManagerFlags) -> Result<Self, Usage> {
        let ManagerFlags { kubeconfig, kubeconfig_context, state_namespace, files } = flags;
        if servers.is_empty() {
            let source = Some(Kubeconfig::new(kubeconfig, kubeconfig_context));
            return Ok(Self::Embedded {
                source,
                target: None,
                state_namespace: given(state_namespace).map(Into::into),
                identities: Vec::new(),
            });
        }
        let cluster = [
            ("--kubeconfig", kubeconfig),
            ("--kubeconfig-context", kubeconfig_context),
            ("--state-namespace", state_namespace),
        ];
        match cluster.into_iter().chain(files.named()).find(|(_, value)| given(value).is_some()) {
            Some((flag, _)) => Err(Usage::ManagerHasItsOwn(flag)),
            None => {
                let Address { url, credentials, .. } = address(Service::RuntimeManager, servers)?;
                Ok(Self::Deployed { url, credentials, source: None, target: None })
            }
        }
    }

    /// Gives an embedded mover the files of its private keys.
    pub fn with_keys(mut self, keys: &IdentityFlags) -> Result<Self, Usage> {
        match &mut self {
            Self::Embedded { identities, .. } => identities.clone_from(&keys.identities),
            Self::Deployed { .. } if keys.identities.is_empty() => {}
            Self::Deployed { .. } => {
                return Err(Usage::Inapplicable {
                    flag: "--identity",
                    form: "a deployed mover, which has its own keys",
                });
            }
        }
        Ok(self)
    }

    /// Drops the source from an embedded service.
    pub fn without_source(mut self) -> Self {
        if let Self::Embedded { source, .. } = &mut self {
            *source = None;
        }
        self
    }

    /// Drops the target from an embedded service.
    pub fn without_target(mut self) -> Self {
        if let Self::Embedded { target, .. } = &mut self {
            *target = None;
        }
        self
    }

    /// Lets an embedded service find its target by the usual search if no flag names one.
    pub fn with_default_target(mut self) -> Self {
        if let Self::Embedded { target, .. } = &mut self {
            target.get_or_insert_default();
        }
        self
    }

    /// The source's name in a request.
    pub fn source(&self) -> Result<String, Usage> {
        match self {
            Self::Embedded { .. } => Ok(SOURCE.to_owned()),
            Self::Deployed { source, .. } => source.clone().ok_or(Usage::Unnamed("--from")),
        }
    }

    /// The target's name in a request.
    pub fn target(&self) -> Result<String, Usage> {
        match self {
            Self::Embedded { target, .. } => target.as_ref().map(|_| TARGET.to_owned()).ok_or(Usage::NoTarget),
            Self::Deployed { target, .. } => target.clone().ok_or(Usage::Unnamed("--to")),
        }
    }

    pub fn is_embedded(&self) -> bool {
        matches!(self, Self::Embedded { .. })
    }
}

fn address(service: Service, servers: &[Address]) -> Result<Address, Usage> {
    for wanted in [Some(service), None] {
        let mut fitting = servers.iter().filter(|server| server.service == wanted);
        if let Some(first) = fitting.next() {
            let agree = fitting.all(|other| other.url == first.url);
            return if agree { Ok(first.clone()) } else { Err(Usage::TwoAddresses(service)) };
        }
    }
    Err(Usage::NoAddress(service))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mover_at(flags: &[&str]) -> Result<String, Usage> {
        address(Service::Mover, &flags.iter().map(|flag| flag.parse().unwrap()).collect::<Vec<_>>()).map(|it| it.url)
    }

    #[test]
    fn a_services_own_address_wins_in_any_order() {
        assert_eq!(mover_at(&["mover=http://m", "http://all"]).unwrap(), "http://m");
        assert_eq!(mover_at(&["http://all", "mover=http://m"]).unwrap(), "http://m");
        assert_eq!(mover_at(&["http://all/?a=b", "discovery=http://d"]).unwrap(), "http://all/?a=b");
    }

    #[test]
    fn a_service_needs_exactly_one_address() {
        assert_eq!(mover_at(&["discovery=http://d"]), Err(Usage::NoAddress(Service::Mover)));
        assert_eq!(mover_at(&["http://a", "http://b"]), Err(Usage::TwoAddresses(Service::Mover)));
    }

    #[test]
    fn an_address_needs_a_known_service_and_a_scheme() {
        for text in ["", "localhost:1", "http://", "ftp://m", "mover=", "movr=http://m"] {
            assert!(text.parse::<Address>().is_err(), "{text}");
        }
    }
}
