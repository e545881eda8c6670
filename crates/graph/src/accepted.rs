//! The blockers that a user may overrule.

use crate::{Code, Finding};

/// These rest on a guess, or on a fact that the user may know better. Passing one loses no object.
const MATTERS_OF_JUDGEMENT: [Code; 7] = [
    Code::GitopsManaged,
    Code::NotProvisioned,
    Code::PoolShared,
    Code::ProviderOlder,
    Code::ProviderUnavailable,
    Code::TargetRefuses,
    Code::VersionSkew,
];

/// The blockers that a request turns into warnings.
#[derive(Clone, Debug, Default)]
pub struct Accepted(Vec<Code>);

/// A code that cannot be accepted.
#[derive(Debug, thiserror::Error)]
#[error("\"{0:.64}\" is none of {codes}", codes = MATTERS_OF_JUDGEMENT.map(|it| it.to_string()).join(", "))]
pub struct NotAcceptable(String);

impl Accepted {
    /// Reads codes, in any case.
    pub fn parse(texts: &[String]) -> Result<Self, NotAcceptable> {
        let code = |text: &String| {
            let code = Code::from(text.trim().to_uppercase().replace('-', "_").as_str());
            if MATTERS_OF_JUDGEMENT.contains(&code) { Ok(code) } else { Err(NotAcceptable(text.clone())) }
        };
        texts.iter().map(code).collect::<Result<_, _>>().map(Self)
    }

    /// Whether a blocker with this code passes.
    pub fn has(&self, code: &Code) -> bool {
        self.0.contains(code)
    }

    /// Lets a finding pass if it is accepted. Otherwise it says that it could be, where that is so.
    pub fn judge(&self, finding: Finding) -> Finding {
        let code = finding.code();
        if !finding.blocks() || !MATTERS_OF_JUDGEMENT.contains(&code) {
            finding
        } else if self.has(&code) {
            finding.lenient()
        } else if finding.remedy.contains("--accept") {
            finding
        } else {
            Finding { remedy: format!("{}; to go on regardless, pass --accept {code}", finding.remedy), ..finding }
        }
    }
}
