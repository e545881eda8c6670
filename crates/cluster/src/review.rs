//! Asks a cluster about someone else: who a token stands for, and what a user may do.

use std::collections::BTreeMap;

use http::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::call::Call;
use crate::redaction::Redaction;
use crate::{Cluster, Error};

/// A user, as Kubernetes knows one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct User {
    /// The name that RBAC binds.
    pub username: String,
    /// Tells it from an earlier user of that name.
    pub uid: String,
    /// Its groups.
    pub groups: Vec<String>,
    /// What else the authenticator says, such as a token's scopes.
    pub extra: BTreeMap<String, Vec<String>>,
}

/// What a user wants to do. An empty name or namespace stands for all.
#[derive(Serialize)]
#[allow(missing_docs, reason = "these are Kubernetes' ResourceAttributes")]
pub struct Access<'a> {
    pub verb: &'a str,
    pub group: &'a str,
    pub resource: &'a str,
    pub name: &'a str,
    pub namespace: &'a str,
}

impl Cluster {
    /// The user of a token, if it is valid and was issued for the audience.
    pub async fn review_token(&self, token: &str, audience: &str) -> Result<Option<User>, Error> {
        let spec = json!({"token": token, "audiences": [audience]});
        let call = review("authentication.k8s.io/v1/tokenreviews", "review a token", &spec);
        let call = Call { redaction: Redaction::of_value(token), ..call };
        let review: Value = self.decode(&call, &self.send(&call).await?)?;
        let status = &review["status"];
        // An authenticator that knows nothing of audiences answers for the API server's own.
        let is_ours = status["audiences"].as_array().is_some_and(|all| all.iter().any(|it| it == audience));
        let user = User::deserialize(&status["user"]).ok().filter(|user| !user.username.is_empty());
        Ok(user.filter(|_| status["authenticated"] == true && is_ours))
    }

    /// Whether the cluster's authorizers allow a user something.
    pub async fn review_access(&self, user: &User, access: Access<'_>) -> Result<bool, Error> {
        let User { username, uid, groups, extra } = user;
        let spec =
            json!({"user": username, "uid": uid, "groups": groups, "extra": extra, "resourceAttributes": access});
        let call = review("authorization.k8s.io/v1/subjectaccessreviews", "review a caller's right", &spec);
        let review: Value = self.decode(&call, &self.send(&call).await?)?;
        Ok(review["status"]["allowed"] == true)
    }
}

fn review(resource: &str, action: &str, spec: &Value) -> Call {
    let body = json!({"spec": spec}).to_string().into_bytes();
    Call { body, writes: false, ..Call::new(Method::POST, format!("/apis/{resource}"), action.into()) }
}
