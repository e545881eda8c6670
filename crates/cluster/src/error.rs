//! What can go wrong on the way to a cluster.

use ferry_api::status;
use ferry_graph::Code;
use tonic::{Code as Grpc, Status};

/// A failure to reach or use a cluster. No message holds a credential or a Secret's value.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// No cluster has that name.
    #[error("no cluster is registered as {cluster:?}; {known}")]
    UnknownCluster {
        /// The name asked for.
        cluster: String,
        /// Which names would do.
        known: String,
    },
    /// The kubeconfig is missing, broken or not allowed.
    #[error("cannot use the kubeconfig for {cluster}: {problem}")]
    Kubeconfig {
        /// The cluster's name.
        cluster: String,
        /// The cause and the remedy.
        problem: String,
    },
    /// The server gave no answer, however often it was asked. A load balancer may have answered in its place.
    #[error("cannot {action} on {cluster}: no answer from {server}: {cause}")]
    Unreachable {
        /// The cluster's name.
        cluster: String,
        /// Its host and port.
        server: String,
        /// What was tried.
        action: String,
        /// The last attempt's failure.
        cause: String,
    },
    /// The server answered with an error.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// The server's answer was not what Kubernetes sends.
    #[error("cannot {action} on {cluster}: the answer is not a Kubernetes API server's; check the kubeconfig's server")]
    Garbled {
        /// The cluster's name.
        cluster: String,
        /// What was tried.
        action: String,
    },
    /// The cluster lacks Cluster API, or has a release that Ferry does not know.
    #[error("{cluster} is not a management cluster: {problem}")]
    NoClusterApi {
        /// The cluster's name.
        cluster: String,
        /// The cause and the remedy.
        problem: String,
    },
    /// A namespace that was asked for is not there.
    #[error("the namespace {namespace} does not exist on {cluster}; check its name, and the kubeconfig's context")]
    UnknownNamespace {
        /// The cluster's name.
        cluster: String,
        /// The namespace.
        namespace: String,
    },
    /// A stored record cannot be read.
    #[error("cannot read the record {name}: {problem}")]
    Record {
        /// Its namespace and name.
        name: String,
        /// The cause.
        problem: String,
    },
    /// A lock could not be renewed in time, so writing has stopped.
    #[error("cannot {action} on {cluster}: the operation's locks could not be renewed")]
    LockExpired {
        /// The cluster's name.
        cluster: String,
        /// What was tried.
        action: String,
    },
    /// A lock or a record was taken or removed by someone else, so writing has stopped for good.
    #[error("the operation's lock was taken over or removed")]
    LockLost,
    /// The caller asked for the work to stop.
    #[error("interrupted")]
    Interrupted,
}

/// An error from an API server, in its own words.
#[derive(Clone, Debug, thiserror::Error)]
#[error("cannot {action} on {cluster}: {message}")]
pub struct Refusal {
    /// The cluster's name.
    pub cluster: String,
    /// What was tried.
    pub action: String,
    /// The HTTP status.
    pub code: u16,
    /// The server's message.
    pub message: String,
    /// Whether the request had been sent before, so that this may be the answer to its own effect.
    pub repeated: bool,
}

impl Error {
    /// The error for a namespace that is not there.
    pub fn unknown_namespace(cluster: &str, namespace: &str) -> Self {
        Self::UnknownNamespace { cluster: cluster.into(), namespace: namespace.into() }
    }

    /// The HTTP status, if the server answered.
    pub fn code(&self) -> Option<u16> {
        if let Self::Refused(refusal) = self { Some(refusal.code) } else { None }
    }

    /// Whether the object changed, or already exists.
    pub fn is_conflict(&self) -> bool {
        self.code() == Some(409)
    }

    /// Whether the object or its kind is not there.
    pub fn is_not_found(&self) -> bool {
        self.code() == Some(404)
    }

    /// Whether the caller lacks a right.
    pub fn is_forbidden(&self) -> bool {
        // A missing right and an exceeded quota have the same reason and details. Only the message tells them apart.
        matches!(self, Self::Refused(refusal) if refusal.code == 403 && refusal.message.contains(" cannot "))
            && !self.is_denied()
    }

    /// Whether an admission webhook or policy turned the request down.
    pub fn is_denied(&self) -> bool {
        matches!(self, Self::Refused(refusal) if refusal.is_denial())
    }

    /// Whether an admission webhook did, which unlike a policy can look at other objects.
    pub fn is_webhook_denial(&self) -> bool {
        matches!(self, Self::Refused(refusal) if refusal.is_webhook_denial())
    }

    /// Whether the kind's conversion webhook failed, so that some of its objects cannot be read.
    pub fn is_conversion_failure(&self) -> bool {
        matches!(self, Self::Refused(refusal) if refusal.is_conversion_failure())
    }

    /// Whether the server found the object invalid.
    pub fn is_invalid(&self) -> bool {
        self.code() == Some(422)
    }

    /// Whether the object has a field that its kind's schema lacks.
    pub fn is_unknown_field(&self) -> bool {
        matches!(self, Self::Refused(refusal) if refusal.message.contains("unknown field"))
    }

    /// Whether an update changes a field that can only be set when the object is created.
    pub fn is_immutable(&self) -> bool {
        let says = |words| matches!(self, Self::Refused(refusal) if refusal.message.contains(words));
        self.is_invalid() && (says("field is immutable") || says("cannot change roleRef"))
    }

    /// Whether the request, or the object or the annotations that it would make, are over a size limit.
    pub fn is_too_large(&self) -> bool {
        matches!(self, Self::Refused(refusal) if refusal.is_too_large())
    }

    /// Whether nothing answered as a Kubernetes API server: there was no connection, only silence, or only a load
    /// balancer's 502, 503 or 504. A refusal, a TLS failure or a broken kubeconfig is no sign that a server is gone.
    pub fn is_unanswered(&self) -> bool {
        matches!(self, Self::Unreachable { .. })
    }

    /// Whether the same request may succeed later, with nothing changed but the cluster's health or the credentials.
    pub fn may_pass(&self) -> bool {
        matches!(
            self.failure_code(),
            Code::ClusterUnreachable | Code::CredentialsRejected | Code::KubeconfigUnusable | Code::NotKubernetes
        )
    }

    /// The cause.
    pub fn failure_code(&self) -> Code {
        self.classify().1.clone()
    }

    /// The [cause](Self::failure_code) as a string.
    pub fn reason(&self) -> &'static str {
        self.classify().1.as_str()
    }

    /// What to do about it, where the message does not say.
    pub fn remedy(&self) -> &'static str {
        match self.failure_code() {
            Code::ClusterUnreachable => "check the API server, its webhooks and the network",
            Code::CredentialsRejected => "renew the credentials in the kubeconfig",
            Code::RightMissing => "grant that right to the kubeconfig's user",
            _ => "",
        }
    }

    fn classify(&self) -> (Grpc, &'static Code) {
        match self {
            Self::UnknownCluster { .. } => (Grpc::NotFound, &Code::ClusterNotRegistered),
            Self::Kubeconfig { .. } => (Grpc::FailedPrecondition, &Code::KubeconfigUnusable),
            Self::Unreachable { .. } | Self::LockExpired { .. } => (Grpc::Unavailable, &Code::ClusterUnreachable),
            Self::Refused(refusal) if refusal.is_transient() => (Grpc::Unavailable, &Code::ClusterUnreachable),
            Self::Refused(Refusal { code: 401, .. }) => (Grpc::FailedPrecondition, &Code::CredentialsRejected),
            Self::Refused(_) if self.is_forbidden() => (Grpc::FailedPrecondition, &Code::RightMissing),
            Self::Refused(_) => (Grpc::FailedPrecondition, &Code::RequestRefused),
            Self::Garbled { .. } => (Grpc::FailedPrecondition, &Code::NotKubernetes),
            Self::NoClusterApi { .. } => (Grpc::FailedPrecondition, &Code::NoClusterApi),
            Self::UnknownNamespace { .. } => (Grpc::NotFound, &Code::NamespaceNotFound),
            Self::Record { .. } => (Grpc::DataLoss, &Code::RecordUnreadable),
            Self::LockLost => (Grpc::Aborted, &Code::LockLost),
            Self::Interrupted => (Grpc::Cancelled, &Code::Interrupted),
        }
    }

    fn cluster(&self) -> Option<&str> {
        match self {
            Self::UnknownCluster { cluster, .. }
            | Self::Kubeconfig { cluster, .. }
            | Self::Unreachable { cluster, .. }
            | Self::Refused(Refusal { cluster, .. })
            | Self::Garbled { cluster, .. }
            | Self::NoClusterApi { cluster, .. }
            | Self::UnknownNamespace { cluster, .. }
            | Self::LockExpired { cluster, .. } => Some(cluster),
            Self::Record { .. } | Self::LockLost | Self::Interrupted => None,
        }
    }
}

impl Refusal {
    pub(crate) fn is_denial(&self) -> bool {
        self.is_webhook_denial() || self.message.contains("denied request")
    }

    /// Unlike an admission policy, a webhook can look at other objects, so its denial may pass as those go.
    pub fn is_webhook_denial(&self) -> bool {
        self.message.contains("denied the request")
    }

    pub(crate) fn is_conversion_failure(&self) -> bool {
        is_transient(self.code) && self.message.contains("conversion webhook for")
    }

    /// An unreachable webhook is a 500. So is an object that etcd will never take.
    pub(crate) fn is_transient(&self) -> bool {
        is_transient(self.code) && !self.is_too_large()
    }

    /// The API server passes on the errors of etcd and of its gRPC client as text, without a reason or details.
    fn is_too_large(&self) -> bool {
        match self.code {
            413 => true,
            422 => self.message.contains("metadata.annotations: Too long"),
            500 => self.message.contains("request is too large") || self.message.contains("larger than max"),
            _ => false,
        }
    }
}

/// Whether an HTTP status stands for throttling, a timeout or a server fault.
pub(crate) fn is_transient(code: u16) -> bool {
    matches!(code, 408 | 429 | 500 | 502..=504)
}

pub(crate) fn unusable(name: &str, problem: String) -> Error {
    Error::Kubeconfig { cluster: name.into(), problem }
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        let (code, reason) = error.classify();
        let message = match error.remedy() {
            "" => error.to_string(),
            remedy => format!("{error}; {remedy}"),
        };
        status::error(code, reason.as_str(), message, error.cluster().map(|name| ("cluster", name)).as_slice())
    }
}
