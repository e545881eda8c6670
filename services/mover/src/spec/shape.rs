//! The options that shape an operation's result, and that a rerun therefore cannot change.

use std::collections::BTreeSet;

use ferry_graph::{Namespaces, Pattern};

use super::types::Spec;

/// The flags in which two requests of one kind differ. How they wait, and how they end, is not among them.
pub(crate) fn differences(recorded: &Spec, asked: &Spec) -> Vec<&'static str> {
    let pairs = options(recorded).into_iter().zip(options(asked));
    pairs.filter(|(recorded, asked)| recorded != asked).map(|((flag, _), _)| flag).collect()
}

/// Each flag with its value, in a form that does not depend on the order or the case in which it was typed.
fn options(spec: &Spec) -> Vec<(&'static str, String)> {
    let set = |patterns: &[Pattern]| {
        format!("{:?}", BTreeSet::from_iter(patterns.iter().map(|it| it.to_string().trim().to_lowercase())))
    };
    let scope = spec.scope();
    let adaptation = spec.adaptation();
    let (renaming, wave_size) = match (spec, &scope.namespaces) {
        (Spec::Providers(spec), _) => return vec![("choice of providers or options", spec.shape())],
        (Spec::Move(spec), Namespaces::Only(chosen)) => (adaptation.renaming_of(chosen.clone()), spec.wave_size),
        (Spec::Move(spec), Namespaces::All) => (adaptation.renaming.clone(), spec.wave_size),
        // The namespaces are in the backup, so any name stands for them.
        (Spec::Backup(_) | Spec::Restore(_), _) => (adaptation.renaming_of([String::new()]), 0),
    };
    let own = match spec {
        Spec::Backup(spec) => {
            vec![("--snapshot", spec.snapshot.to_string()), ("--with-providers", spec.with_providers.to_string())]
        }
        Spec::Restore(spec) => vec![
            ("--before", format!("{:?}", spec.before)),
            ("--compare", spec.compares.to_string()),
            ("--only-missing", spec.only_missing.to_string()),
        ],
        Spec::Move(_) | Spec::Providers(_) => Vec::new(),
    };
    let shared = vec![
        ("--namespace", format!("{:?}", scope.namespaces)),
        ("--cluster", format!("{:?}", scope.choice.names)),
        ("--selector", format!("{:?}", scope.choice.selector)),
        ("--include-kind", set(&scope.include_kinds)),
        ("--include", set(&scope.include_objects)),
        ("--leave-kind", set(&spec.overrides().leave_kinds)),
        ("--rules", format!("{:?}", Vec::from_iter(spec.overrides().rules.iter().flat_map(|file| &file.rules)))),
        ("--drop-owner", set(&scope.drop_owners)),
        ("--to-namespace", format!("{renaming:?}")),
        ("--edits", format!("{:?}", adaptation.edits_digest())),
        ("--copy-status", set(&adaptation.with_status)),
        ("--wave-size", wave_size.to_string()),
    ];
    [shared, own].concat()
}

#[cfg(test)]
mod tests {
    use ferry_api::mover::operation::Request;
    use ferry_transfer::object::merge;
    use serde_json::{Value, json};

    use super::*;
    use crate::spec::parse::parse;

    fn moving(patch: &Value) -> Spec {
        let selection = json!({"namespaces": ["a"], "dropOwners": ["Flux", "Argo"]});
        let mut request = json!({"source": "old", "target": "new", "selection": selection});
        merge::apply(&mut request, patch);
        parse(&Request::Move(serde_json::from_value(request).unwrap())).unwrap()
    }

    #[test]
    fn each_option_that_shapes_the_copies_is_named() {
        for (patch, flag) in [
            (json!({"selection": {"namespaces": ["b"]}}), "--namespace"),
            (json!({"selection": {"clusters": ["c"]}}), "--cluster"),
            (json!({"selection": {"selector": "a=b"}}), "--selector"),
            (json!({"selection": {"includeKinds": ["Host"]}}), "--include-kind"),
            (json!({"selection": {"includeObjects": ["Secret/s"]}}), "--include"),
            (json!({"selection": {"dropOwners": null}}), "--drop-owner"),
            (json!({"adaptation": {"namespace": "z"}}), "--to-namespace"),
            (json!({"adaptation": {"edits": [{"kind": "Machine", "mergePatchJson": "{}"}]}}), "--edits"),
            (json!({"adaptation": {"copyStatus": ["Host"]}}), "--copy-status"),
            (json!({"waveSize": 2}), "--wave-size"),
        ] {
            assert_eq!(differences(&moving(&json!({})), &moving(&patch)), [flag]);
        }
    }

    #[test]
    fn spelling_waiting_and_the_handover_are_no_difference() {
        let recorded = moving(&json!({"adaptation": {"namespace": "z"}}));
        let asked = moving(&json!({
            "source": "alias",
            "selection": {"dropOwners": ["argo", "Flux"], "acceptGitops": true},
            "adaptation": {"namespaces": {"a": "z"}},
            "settling": {"quietPeriod": "9s"},
            "handover": {"leaveSource": true},
        }));
        assert_eq!(differences(&recorded, &asked), [""; 0]);
    }
}
