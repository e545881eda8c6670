//! What a change of providers is for, and what it did.

use ferry_api::mover::{ProviderAction, ProviderChange, ProviderStep, Summary};

use super::text::count;

/// Such as "upgrade aws:v2.9.1 on prod".
pub fn purpose(change: &ProviderChange, source: &str, target: &str) -> String {
    let named = change.providers.iter().filter(|it| it.name != "-");
    let names = Vec::from_iter(named.map(|it| format!("{}:{}", it.name, it.version).trim_end_matches(':').to_owned()));
    let what = if names.is_empty() { "the providers".into() } else { names.join(", ") };
    match change.action() {
        ProviderAction::Clone => format!("clone the providers from {source} to {target}"),
        _ => format!("{} {what} on {target}", verb(change)),
    }
}

pub fn summary(change: &ProviderChange, steps: &[ProviderStep], summary: &Summary) -> Vec<String> {
    let run = change.run.clone().unwrap_or_default();
    let objects = count(summary.objects, "object");
    let headline = match change.action() {
        _ if summary.objects == 0 => format!("There is nothing to {}.", verb(change)),
        _ if run.validate_only => {
            format!("Dry run: would {} these, with {objects}. Nothing was changed.", verb(change))
        }
        ProviderAction::Delete => format!("Deleted {objects}."),
        ProviderAction::Upgrade => format!("Upgraded these, with {objects}, and they serve."),
        _ if run.no_wait => format!("Installed {objects}, without waiting for the providers to serve."),
        _ => format!("Installed {objects}, and the providers serve."),
    };
    [headline].into_iter().chain(steps.iter().map(step)).collect()
}

fn step(ProviderStep { label, namespace, from_version, to_version, .. }: &ProviderStep) -> String {
    let versions = Vec::from_iter([from_version.as_str(), to_version].into_iter().filter(|it| !it.is_empty()));
    format!("  {label} {} in {namespace}", versions.join(" -> "))
}

fn verb(change: &ProviderChange) -> &'static str {
    match change.action() {
        ProviderAction::Install => "install",
        ProviderAction::Upgrade => "upgrade",
        ProviderAction::Delete => "delete",
        ProviderAction::Clone => "clone",
        ProviderAction::Unspecified => "change",
    }
}
