//! Asks a cluster what the caller may do.

use ferry_graph::Kind;
use http::Method;
use serde_json::{Value, json};

use crate::call::Call;
use crate::{Cluster, Error};

impl Cluster {
    /// Whether the caller may use a verb on a kind in a namespace. The empty namespace stands for all, and the
    /// plural may name a subresource, as in RBAC rules.
    pub async fn may(&self, verb: &str, kind: &Kind, namespace: &str) -> Result<bool, Error> {
        let (resource, subresource) = kind.plural.split_once('/').unwrap_or((&kind.plural, ""));
        let mut attributes = json!({"verb": verb, "group": kind.group, "resource": resource, "namespace": namespace});
        attributes["subresource"] = subresource.into();
        self.review(attributes).await
    }

    /// Whether the caller may do everything in a namespace. The empty namespace stands for all.
    pub async fn may_do_anything(&self, namespace: &str) -> Result<bool, Error> {
        self.review(json!({"verb": "*", "group": "*", "resource": "*", "namespace": namespace})).await
    }

    async fn review(&self, attributes: Value) -> Result<bool, Error> {
        let path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews".into();
        let body = json!({"spec": {"resourceAttributes": attributes}}).to_string().into_bytes();
        let call = Call { body, writes: false, ..Call::new(Method::POST, path, "review access".into()) };
        let review: Value = self.decode(&call, &self.send(&call).await?)?;
        Ok(review["status"]["allowed"] == true)
    }
}
