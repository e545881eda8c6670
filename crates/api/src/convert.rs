//! Conversions between the shared messages and the domain's types.

use std::fmt;

use ferry_graph::{Finding, Key, Kind, Severity};

use crate::types;

impl From<&Key> for types::ObjectRef {
    fn from(key: &Key) -> Self {
        let Key { group, kind, namespace, name } = key.clone();
        Self { group, kind, namespace, name }
    }
}

impl From<types::ObjectRef> for Key {
    fn from(types::ObjectRef { group, kind, namespace, name }: types::ObjectRef) -> Self {
        Self { group, kind, namespace, name }
    }
}

impl From<&Kind> for types::ResourceKind {
    fn from(kind: &Kind) -> Self {
        let Kind { group, version, name, plural, namespaced } = kind.clone();
        Self { group, version, kind: name, plural, namespaced }
    }
}

impl From<types::ResourceKind> for Kind {
    fn from(types::ResourceKind { group, version, kind, plural, namespaced }: types::ResourceKind) -> Self {
        Self { group, version, name: kind, plural, namespaced }
    }
}

impl From<Finding> for types::Finding {
    fn from(Finding { severity, reason, object, message, remedy }: Finding) -> Self {
        let severity = match severity {
            Severity::Warning => types::Severity::Warning,
            Severity::Blocker => types::Severity::Blocker,
        };
        Self { severity: severity.into(), reason, object: object.as_ref().map(Into::into), message, remedy }
    }
}

impl From<types::Finding> for Finding {
    fn from(finding: types::Finding) -> Self {
        // A severity from a later release counts as a blocker.
        let is_warning = finding.severity() == types::Severity::Warning;
        let severity = if is_warning { Severity::Warning } else { Severity::Blocker };
        let types::Finding { reason, object, message, remedy, .. } = finding;
        Self { severity, reason, object: object.map(Into::into), message, remedy }
    }
}

impl fmt::Display for types::ObjectRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Key::from(self.clone()).fmt(f)
    }
}

impl fmt::Display for types::Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(object) = &self.object {
            write!(f, "{object}: ")?;
        }
        f.write_str(&self.message)?;
        if self.remedy.is_empty() { Ok(()) } else { write!(f, "; {}", self.remedy) }
    }
}
