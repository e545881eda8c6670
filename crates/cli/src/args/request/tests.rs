use serde_json::{Value, json};

use super::*;
use crate::args::{cli::Command, placement::Kubeconfig, tests::parse};

fn transfer(line: &str) -> Result<Transfer, Usage> {
    let cli = parse(line).unwrap();
    let args = match cli.command {
        Command::Move(args) => *args,
        Command::Backup(args) => (*args).into(),
        Command::Restore(args) => (*args).into(),
        other => panic!("{other:?} starts no operation"),
    };
    Transfer::new(&args, &cli.globals.servers)
}

fn request(line: &str) -> Value {
    match transfer(line).unwrap().request {
        Request::Move(request) => json!({ "move": request }),
        Request::Backup(request) => json!({ "backup": request }),
        Request::Restore(request) => json!({ "restore": request }),
        Request::Providers(request) => json!({ "providers": request }),
    }
}

#[test]
fn clusters_namespaces_and_waves_reach_the_request() {
    let moved =
        request("move --to-kubeconfig t --cluster a,n/b -l x=y --to-namespace m=n --to-namespace o=p --wave-size 2");
    assert_eq!(moved["move"]["selection"], json!({"clusters": ["a", "n/b"], "selector": "x=y"}));
    assert_eq!(moved["move"]["adaptation"], json!({"namespaces": {"m": "n", "o": "p"}}));
    assert_eq!(moved["move"]["waveSize"], 2);
    let restored = request("restore --directory d --cluster a --to-namespace n --copy-status Host");
    assert_eq!(restored["restore"]["clusters"], json!(["a"]));
    assert_eq!(restored["restore"]["adaptation"], json!({"namespace": "n", "copyStatus": ["Host"]}));
    for unclear in ["a,b", "a,b=c", "a=b,a=c"] {
        let error = transfer(&format!("move --to-kubeconfig t --to-namespace {unclear}")).unwrap_err();
        assert_eq!(error, Usage::UnclearRenaming);
    }
    for flag in ["--cluster=", "--selector=", "--to-namespace=", "--wave-size=0"] {
        assert!(parse(&format!("move --to-kubeconfig t {flag}")).is_err(), "{flag}");
    }
}

#[test]
fn every_flag_of_a_move_reaches_its_request() {
    let line = "move --to-kubeconfig t -n b -n a -n b --include-kind Widget --include Secret/s --drop-owner App \
                --accept-gitops --settle 0s --settle-timeout 1m --wait-for-machines 2m --leave-source \
                --source-is-gone --wait --request-id 7D444840-9DC0-11D1-B245-5FFDCE74FAD2";
    let expected = json!({ "move": {
        "source": "source",
        "target": "target",
        "selection": {
            "namespaces": ["a", "b"],
            "includeKinds": ["Widget"],
            "includeObjects": ["Secret/s"],
            "dropOwners": ["App"],
            "acceptGitops": true,
        },
        "settling": { "quietPeriod": "0s", "timeout": "60s", "provisioningTimeout": "120s" },
        "handover": { "leaveSource": true, "sourceIsGone": true, "readyTimeout": "600s" },
        "requestId": "7d444840-9dc0-11d1-b245-5ffdce74fad2",
    }});
    assert_eq!(request(line), expected);
}

#[test]
fn backup_and_restore_are_the_directory_forms_of_move() {
    assert_eq!(request("backup --directory d -A --settle 1s"), request("move --to-directory d -A --settle 1s"));
    let flags = "--accept-edits --drop-owner App --keep-paused";
    let restore = request(&format!("restore --directory d {flags}"));
    assert_eq!(restore, request(&format!("move --from-directory d {flags}")));
    let expected = json!({ "restore": {
        "location": { "directory": "d" },
        "target": "target",
        "acceptEdits": true,
        "dropOwners": ["App"],
        "handover": { "keepPaused": true },
    }});
    assert_eq!(restore, expected);
}

#[test]
fn a_dry_run_holds_in_every_form_and_needs_no_target() {
    assert_eq!(request("move --dry-run")["move"]["validateOnly"], true);
    assert_eq!(request("move --dry-run=T")["move"]["target"], Value::Null);
    assert_eq!(request("move --dry-run --to-kubeconfig t")["move"]["target"], "target");
    assert_eq!(request("move --dry-run --to-directory d")["backup"]["validateOnly"], true);
    assert_eq!(request("move --dry-run --from-directory d")["restore"]["validateOnly"], true);
    assert_eq!(transfer("move --dry-run=false").unwrap_err(), Usage::NoMoveTarget);
}

#[test]
fn an_empty_value_is_a_flag_not_given() {
    let line =
        "move --kubeconfig '' --kubeconfig-context '' --to-kubeconfig t -n '' --to-directory '' --from-directory=";
    assert_eq!(request(line), request("move --to-kubeconfig t"));
    assert_eq!(transfer(line).unwrap().placement, transfer("move --to-kubeconfig t").unwrap().placement);
}

#[test]
fn only_the_clusters_in_use_are_registered() {
    let default = Some(Kubeconfig::default());
    let backup = transfer("move --to-directory d --to-kubeconfig-context c").unwrap();
    assert_eq!(
        backup.placement,
        Placement::Embedded { source: default.clone(), target: None, state_namespace: None, identities: Vec::new() }
    );
    assert_eq!(backup.ignored, ["--to-kubeconfig-context"]);

    let restore = transfer("move --from-directory d --kubeconfig-context c -n fleet").unwrap();
    assert_eq!(
        restore.placement,
        Placement::Embedded { source: None, target: default, state_namespace: None, identities: Vec::new() }
    );
    assert_eq!(restore.ignored, ["--kubeconfig-context", "--namespace"]);
}

#[test]
fn deployed_services_get_registered_names() {
    let request = request("move --server http://m --from old --to new");
    assert_eq!((&request["move"]["source"], &request["move"]["target"]), (&json!("old"), &json!("new")));
}

#[test]
fn a_flag_that_does_not_belong_is_refused_by_name() {
    for (line, flag) in [
        ("move --to-directory d --to-kubeconfig t", "--to-kubeconfig"),
        ("move --to-directory d --from-directory e", "--from-directory"),
        ("move --from-directory d --kubeconfig k", "--kubeconfig"),
        ("move --to-kubeconfig-context c", "--to-kubeconfig"),
        ("move --dry-run -A -n fleet", "--all-namespaces"),
        ("move --dry-run --accept-edits", "--accept-edits"),
        ("move --to-directory d --keep-paused", "--keep-paused"),
        ("move --to-directory d --wait", "--wait"),
        ("move --from-directory d -A", "--all-namespaces"),
        ("move --from-directory d --settle 1s", "--settle"),
        ("move --from-directory d --leave-source", "--leave-source"),
        ("move --from a --to b", "--from"),
        ("move --server http://m --from a", "--to"),
        ("move --server http://m --to b", "--from"),
        ("move --server http://m --from a --to b --kubeconfig k", "--kubeconfig"),
        ("move --server http://m --from a --to b --state-namespace s", "--state-namespace"),
        ("move --server http://m --from a --to b --to-directory d", "--to"),
        ("move --server discovery=http://d --from a --to b", "mover=URL"),
    ] {
        let message = transfer(line).unwrap_err().to_string();
        assert!(message.split([' ', ',']).any(|word| word == flag), "{line}: {message}");
    }
    for line in ["move --wait --keep-paused", "move --wait-timeout 1m", "move --keep-paused --wait-timeout 1m"] {
        assert!(parse(line).is_err(), "{line}");
    }
}

#[test]
fn labels_reach_every_form_and_a_key_has_one_value() {
    let flags = "--label team=a --label bare= --label team=a";
    for (line, form) in
        [("move --dry-run", "move"), ("backup --directory d", "backup"), ("restore --directory d", "restore")]
    {
        assert_eq!(request(&format!("{line} {flags}"))[form]["labels"], json!({"team": "a", "bare": ""}));
    }
    assert_eq!(transfer("move --dry-run --label a=b --label a=c").unwrap_err(), Usage::TwoLabelValues("a".into()));
    assert!(parse("move --dry-run --label a").is_err());
    assert!(parse("backup --url file:///b --follow --label a=b").is_err(), "it starts no operation");
}
