//! Providers and their comparison as tables.

use ferry_api::inventory::{CompareClustersResponse, ListProvidersResponse};

use super::text::{count, finding, table, words};

pub fn list(response: &ListProvidersResponse) -> Vec<String> {
    let rows = response.providers.iter().cloned().map(|it| [it.name, it.r#type, it.version, it.namespace]);
    let mut lines = table(["NAME", "TYPE", "VERSION", "NAMESPACE"], rows);
    lines.extend([String::new(), format!("Contract: {}", response.contract)]);
    lines
}

/// Every provider's verdict. Kinds that the target lacks are among the findings.
pub fn comparison(response: &CompareClustersResponse) -> Vec<String> {
    let rows = response.providers.iter().map(|verdict| {
        let source = verdict.source.clone().unwrap_or_default();
        let target = verdict.target.as_ref().map_or("-", |target| &target.version).to_owned();
        [source.name, source.r#type, source.version, target, words(verdict.fit().as_str_name())]
    });
    let mut lines = table(["NAME", "TYPE", "SOURCE", "TARGET", "VERDICT"], rows);
    let served = response.kinds.iter().filter(|kind| kind.served).count();
    lines.extend([
        String::new(),
        format!("Contract: {} on the source, {} on the target", response.source_contract, response.target_contract),
        format!("The target serves {served} of {}.", count(response.kinds.len(), "kind")),
    ]);
    lines.extend(response.findings.iter().map(finding));
    lines.push(format!("The target is {}.", if response.compatible { "compatible" } else { "not compatible" }));
    lines
}

#[cfg(test)]
mod tests {
    use ferry_api::inventory::{Fit, Provider, ProviderVerdict};

    use super::*;

    #[test]
    fn a_missing_provider_has_a_row_and_a_verdict() {
        let source =
            Provider { name: "docker".into(), r#type: "Infra".into(), version: "v1".into(), ..Provider::default() };
        let providers = vec![ProviderVerdict { source: Some(source), target: None, fit: Fit::Missing.into() }];
        let lines = comparison(&CompareClustersResponse { providers, ..CompareClustersResponse::default() });
        assert_eq!(lines[1], "docker   Infra   v1       -        missing");
        assert_eq!(lines.last().unwrap(), "The target is not compatible.");
    }
}
