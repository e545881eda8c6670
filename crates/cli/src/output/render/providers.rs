//! Providers, their validation, plans and comparisons as tables.

use ferry_api::inventory::{
    Action, Command, CompareClustersResponse, GetProviderResponse, ListProvidersResponse, PlanProvidersResponse,
    Provider, ProviderOrigin, SimulateInstallResponse, ValidateProvidersResponse,
};
use ferry_api::types::Finding;

use super::text::{count, finding, shell_word, table, words};

pub fn list(response: &ListProvidersResponse) -> Vec<String> {
    let mut lines = report(providers(&response.providers), &response.contract, &[]);
    if response.providers.is_empty() {
        lines.push("warning: neither clusterctl nor cluster-api-operator records a provider here".into());
    }
    lines
}

pub fn one(response: &GetProviderResponse) -> Vec<String> {
    providers(response.provider.as_slice())
}

pub fn validation(response: &ValidateProvidersResponse) -> Vec<String> {
    let mut lines = report(providers(&response.providers), &response.contract, &response.findings);
    lines.push(format!("The cluster is {}.", if response.valid { "valid" } else { "not valid" }));
    lines
}

pub fn simulation(response: &SimulateInstallResponse) -> Vec<String> {
    let rows = response.added.iter().cloned().map(|it| [it.name, it.r#type, it.version, it.contract]);
    let added = table(["WOULD ADD", "TYPE", "VERSION", "CONTRACT"], rows);
    let mut lines = report(added, &response.contract, &response.findings);
    lines.push(format!("The cluster would {} valid.", if response.valid { "be" } else { "not be" }));
    lines
}

/// `registered` is the cluster's name in a deployed service, whose kubeconfig the commands cannot name.
pub fn plan(response: &PlanProvidersResponse, registered: Option<&str>) -> Vec<String> {
    let rows = response.steps.iter().map(|step| {
        let provider = step.provider.clone().unwrap_or_default();
        let (origin, action) = (origin(&provider), words(step.action().as_str_name()));
        [provider.name, provider.r#type, origin, cell(&provider.version), action, cell(&step.version)]
    });
    let steps = table(["NAME", "TYPE", "ORIGIN", "VERSION", "ACTION", "TO"], rows);
    let mut lines = report(steps, &response.contract, &response.findings);
    if !response.feasible {
        lines.push("There is no plan until the blockers are settled.".into());
    } else if response.steps.iter().all(|step| step.action() == Action::Keep) {
        lines.push("There is nothing to do.".into());
    } else if !response.commands.is_empty() {
        let mut how = registered.map(|name| format!(", with the kubeconfig of {name}")).unwrap_or_default();
        if response.commands.iter().any(|it| it.words.first().is_some_and(|program| program == "clusterctl")) {
            how += &format!(", with a clusterctl of the contract {}", response.contract);
        }
        lines.push(format!("To carry it out{how}:"));
        lines.extend(response.commands.iter().map(|it| format!("  {}", command(it))));
    }
    lines
}

/// A line for a POSIX shell.
fn command(command: &Command) -> String {
    let line = command.words.iter().map(|word| shell_word(word)).collect::<Vec<_>>().join(" ");
    if command.input.is_empty() { line } else { format!("printf %s {} | {line}", shell_word(&command.input)) }
}

fn providers(providers: &[Provider]) -> Vec<String> {
    let row = |it: &Provider| {
        [it.name.clone(), it.r#type.clone(), cell(&it.version), it.namespace.clone(), cell(&it.contract), origin(it)]
    };
    table(["NAME", "TYPE", "VERSION", "NAMESPACE", "CONTRACT", "ORIGIN"], providers.iter().map(row))
}

fn report(mut lines: Vec<String>, contract: &str, findings: &[Finding]) -> Vec<String> {
    lines.extend([String::new(), format!("Contract: {}", cell(contract))]);
    lines.extend(findings.iter().map(finding));
    lines
}

fn origin(provider: &Provider) -> String {
    match provider.origin() {
        ProviderOrigin::Clusterctl => "clusterctl",
        ProviderOrigin::Operator => "operator",
        ProviderOrigin::Unspecified => "-",
    }
    .into()
}

fn cell(text: &str) -> String {
    if text.is_empty() { "-" } else { text }.into()
}

/// Every provider's verdict. Kinds that the target lacks are among the findings.
pub fn comparison(response: &CompareClustersResponse) -> Vec<String> {
    let rows = response.providers.iter().map(|verdict| {
        let source = verdict.source.clone().unwrap_or_default();
        let target = cell(verdict.target.as_ref().map_or("", |target| &target.version));
        [source.name, source.r#type, cell(&source.version), target, words(verdict.fit().as_str_name())]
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
    use ferry_api::inventory::{Fit, ProviderVerdict};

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

    #[test]
    fn a_shell_reads_a_command_back_word_for_word() {
        let texts = ["it's $(echo x)", "a b; `c` \\n %s", "*"];
        let words = ["sh", "-c", r#"cat; printf '|%s' "$@""#, "sh"].iter().chain(&texts).map(|&it| it.into());
        let line = command(&Command { words: words.collect(), input: texts.concat() });
        let output = std::process::Command::new("sh").args(["-c", &line]).output().unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap(), format!("{}|{}", texts.concat(), texts.join("|")));
    }
}
