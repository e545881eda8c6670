//! An upgrade of named providers to named versions. The others stay, and must fit the result.

use ferry_api::inventory::{Inventory, PlanProvidersResponse, Provider};
use ferry_graph::{Code, Finding};

use super::{Draft, baseline};
use crate::provider::{is_same, title};
use crate::repository::{Release, Repository};
use crate::simulate::Wanted;
use crate::validate::contract;

pub(crate) fn named(cluster: Inventory, repository: &Repository, wanted: &[Wanted]) -> PlanProvidersResponse {
    let mut draft = Draft::new(cluster, repository);
    let installed = draft.before.providers.clone();
    for absent in wanted.iter().filter(|it| !installed.iter().any(|provider| is_same(provider, &it.provider))) {
        let message = format!("the cluster lacks {}", title(&absent.provider));
        draft.findings.push(Finding::blocker(Code::ProviderMissing, message, "run `ferry providers install`"));
    }
    for provider in &installed {
        let wanted = wanted.iter().find(|it| is_same(provider, &it.provider));
        match wanted.map(|it| it.release(repository, contract(&draft.before))).transpose() {
            Ok(release) => {
                let objection = release.and_then(|release| objection(&draft, provider, release));
                draft.findings.extend(objection);
                draft.choose(provider, release.cloned());
            }
            Err(finding) => draft.findings.push(*finding),
        }
    }
    draft.finish()
}

fn objection(draft: &Draft<'_>, provider: &Provider, release: &Release) -> Option<Finding> {
    let step = format!("{} from {} to {}", title(provider), provider.version, release.tag);
    if baseline(provider).is_some_and(|installed| release.version < installed) {
        let message = format!("that would take {step}, and no provider supports a downgrade");
        Some(Finding::blocker(Code::Downgrade, message, "name the installed version, or a later one"))
    } else if !draft.reaches(provider, release) {
        let message = format!("one upgrade cannot take {step}");
        Some(Finding::blocker(Code::UpgradeInSteps, message, "upgrade to a version in between first"))
    } else {
        None
    }
}
