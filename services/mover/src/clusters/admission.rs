//! Which requests a cluster's admission webhooks and policies look at.

use ferry_cluster::{Cluster, Error, Listing};
use ferry_graph::{Kind, Object};
use ferry_transfer::deletion::Mark;
use serde_json::Value;

/// The rules of one cluster. `None` where the caller may not list them, which counts as watching everything.
pub(crate) struct Admission {
    webhooks: Option<Vec<Value>>,
    policies: Option<Vec<Value>>,
}

impl Admission {
    pub async fn read(cluster: &Cluster) -> Result<Self, Error> {
        let (validating, mutating, policies) = tokio::try_join!(
            rules(cluster, "ValidatingWebhookConfiguration", "validatingwebhookconfigurations"),
            rules(cluster, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations"),
            rules(cluster, "ValidatingAdmissionPolicy", "validatingadmissionpolicies"),
        )?;
        Ok(Self { webhooks: validating.zip(mutating).map(|(a, b)| [a, b].concat()), policies })
    }

    /// An object without finalizers needs `delete-for-move` only if something could see it.
    pub fn mark_for(&self, kind: &Kind) -> Mark {
        let is_guarded =
            covers(self.webhooks.as_deref(), "DELETE", kind) || covers(self.policies.as_deref(), "DELETE", kind);
        if is_guarded { Mark::Always } else { Mark::WithFinalizers }
    }

    pub fn has_webhook_on_creates(&self, kind: &Kind) -> bool {
        covers(self.webhooks.as_deref(), "CREATE", kind)
    }
}

async fn rules(cluster: &Cluster, kind: &str, plural: &str) -> Result<Option<Vec<Value>>, Error> {
    let rules_of = |object: Object| {
        let value = object.value();
        let webhooks = value["webhooks"].as_array().into_iter().flatten().map(|webhook| &webhook["rules"]);
        let lists = webhooks.chain([&value["spec"]["matchConstraints"]["resourceRules"]]);
        Some(lists.filter_map(Value::as_array).flatten().cloned().collect::<Vec<_>>())
    };
    let kind = Kind::cluster_scoped("admissionregistration.k8s.io", "v1", kind, plural);
    match cluster.list(&kind, Listing::default(), rules_of).await {
        Ok(rules) => Ok(Some(rules.concat())),
        // A cluster too old for this version of the API may have the policies at another.
        Err(error) if error.is_forbidden() || error.is_not_found() => Ok(None),
        Err(error) => Err(error),
    }
}

/// Selectors and conditions are not evaluated: a needless mark costs one request.
fn covers(rules: Option<&[Value]>, operation: &str, kind: &Kind) -> bool {
    let lists = |rule: &Value, field: &str, name: &str| {
        let entries = rule[field].as_array().into_iter().flatten().filter_map(Value::as_str);
        entries.map(|entry| entry.trim_end_matches("/*")).any(|entry| entry == "*" || entry == name)
    };
    let matches = |rule: &Value| {
        lists(rule, "operations", operation)
            && lists(rule, "apiGroups", &kind.group)
            && lists(rule, "resources", &kind.plural)
    };
    rules.is_none_or(|rules| rules.iter().any(matches))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_rule_covers_by_name_or_wildcard_and_unknown_rules_cover_all() {
        let deletes = |operations: &str, group: &str, resource: &str| {
            let rule = json!({"operations": [operations], "apiGroups": [group], "resources": [resource]});
            covers(Some(&[rule]), "DELETE", &Kind::secret())
        };
        assert!(deletes("DELETE", "", "secrets") && deletes("*", "*", "*") && deletes("*", "", "*/*"));
        assert!(!deletes("CREATE", "", "secrets") && !deletes("*", "apps", "*") && !deletes("*", "", "configmaps"));
        assert!(covers(None, "DELETE", &Kind::secret()));
    }
}
