//! Plans the install of captured providers, for a clone or a recovery.

use ferry_api::mover::ProviderStep;
use ferry_graph::Code;
use ferry_providers::live::cert_manager::Installation;
use ferry_providers::live::{Capture, Captured, Obstacle};
use ferry_providers::{ProviderId, ProviderType, override_images};
use serde_json::Value;

use super::cert_manager;
use crate::failure::Failure;
use crate::providers::capture::objection;
use crate::providers::draft::Draft;
use crate::providers::site::Site;
use crate::providers::sources::Sources;

pub(crate) async fn plan(capture: &Capture, target: &Site, sources: &Sources) -> Result<Draft, Failure> {
    let mut draft = Draft::default();
    if capture.providers.is_empty() {
        draft.block(Code::NoProviders, "the source has no providers".into(), "check the kubeconfig");
    }
    for provider in &capture.providers {
        if is_wanted(&mut draft, target, provider) {
            let Captured { label, namespace, version, .. } = provider;
            let step = ProviderStep {
                label: label.clone(),
                namespace: namespace.clone(),
                to_version: version.clone(),
                ..Default::default()
            };
            let objects = objects(&mut draft, target, provider, sources).await?;
            draft.add_provider(step, objects);
        }
    }
    if draft.steps.is_empty() {
        return Ok(draft);
    }
    // A target of a later contract still runs providers of v1beta1.
    let has_core = target.providers.iter().any(|it| it.r#type == ProviderType::CORE.name);
    if has_core && target.contract < capture.contract {
        let message = format!("the source has the contract {}, and the target {}", capture.contract, target.contract);
        draft.block(Code::ContractDiffers, message, "see `ferry providers plan`");
    }
    if let Some(captured) = capture.cert_manager.as_ref().filter(|_| target.cert_manager == Installation::Missing) {
        draft.findings.extend(objection(captured));
        draft.cert_manager.objects = objects(&mut draft, target, captured, sources).await?;
        draft.steps.insert(0, cert_manager::step("", &captured.version));
    }
    Ok(draft)
}

fn is_wanted(draft: &mut Draft, target: &Site, provider: &Captured) -> bool {
    let Captured { label, version, obstacle, .. } = provider;
    let id = ProviderId::of_label(label);
    if let Some(installed) = target.installed(&id) {
        if installed.version != *version {
            let message = format!("the target keeps {label} {}; the source has {version}", installed.version);
            draft.warn(Code::ProviderKept, message, "to change it, run `ferry providers upgrade`");
        }
        return false;
    }
    let Some(finding) = objection(provider) else { return true };
    // The others cannot run without Cluster API. They can without this one, and a move checks what it needs.
    let is_essential = id.label() == "cluster-api" && target.contract.is_empty();
    let may_pass = matches!(obstacle, Some(Obstacle::ManagedElsewhere(_))) && !is_essential;
    draft.findings.push(if may_pass { finding.lenient() } else { finding });
    false
}

async fn objects(
    draft: &mut Draft,
    target: &Site,
    captured: &Captured,
    sources: &Sources,
) -> Result<Vec<Value>, Failure> {
    let mut wanted = Vec::from_iter(&captured.parts);
    for needed in &captured.needed {
        if target.get(&needed.kind, &needed.key()).await?.is_none() {
            wanted.push(needed);
        }
    }
    wanted.iter().for_each(|part| draft.secrets.extend_from(part));
    let mut objects = Vec::from_iter(wanted.iter().map(|part| part.body.clone()));
    if let Err(error) = override_images(&mut objects, &captured.label, &sources.config.images) {
        draft.block(Code::ReleaseUnusable, format!("{}: {error}", captured.label), "mend the image override");
    }
    Ok(objects)
}
