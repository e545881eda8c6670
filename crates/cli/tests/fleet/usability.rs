//! What helps a person at the command line: labels, short ids, hints where to look, and the manual's exit codes.

use std::fs;
use std::time::Duration;

use ferry_api::mover::State;
use ferry_sandbox::kyma;
use serde_json::{Value, json};
use tempfile::tempdir;

use crate::rig::wire::{Wire, decides, deletes_a_machine, interrupt_move};
use crate::rig::{Case, Finished, Setup, assert_state, ferry, is_paused};

const FIRST: &str = "abcd1000-0000-4000-8000-000000000000";
const SECOND: &str = "abcd2000-0000-4000-8000-000000000000";
const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/runtime");

async fn run(line: &str) -> Finished {
    Finished::run(ferry(line.split(' '))).await
}

/// The flags for the case's source, and those for its target, each with its state namespace.
fn sides(case: &Case) -> [String; 2] {
    [("--kubeconfig", &case.planes.source), ("--to-kubeconfig", &case.planes.target)].map(|(flag, plane)| {
        format!("{flag} {} --state-namespace {}", plane.kubeconfig().display(), case.state_namespace)
    })
}

/// Runs `ferry operations` with both clusters.
async fn operations(case: &Case, line: &str) -> Finished {
    run(&format!("operations {line} {}", sides(case).join(" "))).await
}

/// The ids that a list with these filters has.
async fn listed(case: &Case, filters: &str) -> Vec<String> {
    let finished = operations(case, &format!("list {filters}")).await;
    finished.assert(0, "");
    finished.stdout.lines().skip(1).map(|row| row[..FIRST.len()].to_owned()).collect()
}

#[tokio::test]
async fn operations_are_found_by_their_labels_and_by_the_start_of_their_ids() {
    let case = Case::new().await;
    let before = case.seed(1).await;
    let [source, target] = sides(&case);
    let directory = tempdir().unwrap();
    let backup =
        format!("backup {source} -n {} --settle 100ms --directory {}", case.namespace, directory.path().display());
    run(&format!("{backup} --label team=a --label no!key=a")).await.assert(2, "labels");
    run(&format!("{backup} --label team=a --request-id {FIRST}")).await.assert(0, "Backed up");
    let hold = ["--label", "team=b", "--label", "ticket=7", "--keep-paused", "--request-id", SECOND];
    case.move_with(&hold).await.assert(0, "still paused");

    let kubeconfig: Value = serde_json::from_slice(&fs::read(case.planes.target.kubeconfig()).unwrap()).unwrap();
    let server = kubeconfig["clusters"][0]["cluster"]["server"].as_str().unwrap().trim_start_matches("https://");
    let endpoint = format!("{} ({server})", kubeconfig["current-context"].as_str().unwrap());
    let list = operations(&case, "list").await;
    list.assert(0, &format!(" to {endpoint} "));
    list.assert(0, "team=b,ticket=7");
    let shown = operations(&case, "get ABCD2").await;
    shown.assert(0, &format!("Target:    {endpoint}"));
    shown.assert(0, "Labels:    team=b,ticket=7");
    assert_eq!(listed(&case, "-l team=a").await, [FIRST]);
    assert_eq!(listed(&case, "--kind backup,move").await, [SECOND, FIRST]);
    assert_eq!(listed(&case, "--kind backup").await, [FIRST]);
    assert_eq!(listed(&case, "--state held").await, [SECOND]);
    assert_eq!(listed(&case, &format!("--cluster {server}")).await, [SECOND]);
    operations(&case, "list --kind move -l team=a").await.assert(0, "No operation matches");

    for verb in ["get", "watch", "cancel", "resume", "revert"] {
        operations(&case, &format!("{verb} abcd")).await.assert(2, &format!("could be {SECOND}, {FIRST}"));
        operations(&case, &format!("{verb} ")).await.assert(2, "first characters");
    }
    operations(&case, "get abcd3").await.assert(2, "no operation's id begins with abcd3");

    // Without the source's records, the prefix seems to fit only the move.
    let in_part = format!("abcd {target} --kubeconfig {}", directory.path().join("missing").display());
    for verb in ["cancel", "resume", "revert"] {
        run(&format!("operations {verb} {in_part}")).await.assert(1, "give the whole id");
    }
    let guessed = run(&format!("operations get {in_part}")).await;
    guessed.assert(0, SECOND);
    guessed.assert(0, "warning: the operations that are recorded on one cluster are missing");
    let in_part = run(&format!("operations list --kind move {source} --to-kubeconfig missing")).await;
    in_part.assert(0, "No operation was found on the clusters that could be read.");
    let on_target = target.replace("--to-kubeconfig", "--kubeconfig");
    run(&format!("operations get {SECOND} {on_target}")).await.assert(0, "add --to-kubeconfig for the other one");
    run(&format!("operations resume {SECOND} {on_target}")).await.assert(1, "code: OTHER_CLUSTERS");
    assert!(is_paused(&case.on_target().await));

    operations(&case, "resume abcd2").await.assert(0, "Moved");
    case.assert_moved(&before).await;
    case.move_with(&[]).await.assert(0, &format!("the target has Clusters in {};", case.namespace));
    let reverted = operations(&case, "revert abcd2 --label way=back").await;
    reverted.assert(0, "Moved");
    assert!(!reverted.stderr.contains("already ended"), "{reverted:#?}");
    operations(&case, "revert abcd2").await.assert(0, "had already ended");
    assert_eq!(listed(&case, "-l way=back").await.len(), 1);
}

#[tokio::test]
async fn every_operation_that_a_command_starts_gets_its_labels() {
    let case = Case::new().await;
    case.seed(1).await;
    let delete = run(&format!("providers delete --all --dry-run --label a=b -o json {}", sides(&case)[0])).await;
    let clone = case.move_with(&["--with-providers", "--dry-run", "--label", "a=b", "-o", "json"]).await;
    for finished in [delete, clone] {
        let mut events = finished.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let ended = events.find(|event| event["ended"]["providers"].is_object());
        assert_eq!(ended.unwrap_or_default()["ended"]["labels"], json!({"a": "b"}), "{finished:#?}");
    }

    let there_and_back = ["--wait", "--wait-timeout", "1s", "--revert-on-timeout", "--label", "a=b"];
    case.move_with(&there_and_back).await.assert(1, "moved back");
    assert_eq!(listed(&case, "-l a=b").await.len(), 2);
}

#[tokio::test]
async fn an_empty_result_says_where_else_to_look() {
    let case = Case::new().await;
    case.another().await.seed(1).await;
    let [source, _] = sides(&case);

    let alone = run(&format!("operations list {source}")).await;
    alone.assert(0, &format!("looked in the namespace {}; --state-namespace", case.state_namespace));
    alone.assert(0, "--to-kubeconfig looks there too");
    assert!(!operations(&case, "list").await.stderr.contains("--to-kubeconfig"));

    let graph =
        format!("graph -o json -n {} --kubeconfig {}", case.namespace, case.planes.source.kubeconfig().display());
    for empty in [case.move_with(&[]).await, run(&graph).await] {
        empty.assert(0, "or take all with -A");
        assert!(empty.stderr.contains("the source has Clusters in ") && !empty.stderr.contains("the target has"));
    }
}

#[tokio::test]
async fn a_dead_movers_operation_is_marked_and_not_shown_in_a_phase_that_it_has_left() {
    let case = Case::new().await;
    case.seed(1).await;
    let id = interrupt_move(&case, case.move_request(), deletes_a_machine).await;
    // Spares the test half a minute of silence.
    let records = case.target.list("v1", "ConfigMap", &case.state_namespace).await.unwrap();
    let record = records.iter().find(|it| it["data"]["heartbeat"].is_string()).unwrap();
    case.target.patch(record, &json!({"data": {"heartbeat": "2020-01-01T00:00:00Z"}})).await.unwrap();

    let list = operations(&case, "list").await;
    list.assert(0, "running (its mover is dead, 1 Cluster paused)");
    list.assert(0, &format!("operations resume {id}"));
    // Which of the two depends on whether the new phase was recorded before the cut.
    assert!(list.stdout.contains(" past commit ") || list.stdout.contains(" delete "), "{list:#?}");
}

#[tokio::test]
async fn a_silent_source_mentions_its_flag_only_for_a_move_that_the_flag_would_finish() {
    let case = Case::new().await;
    let before = case.seed(1).await;
    let wire = Wire::cut_before(&case, |write| decides(write, "committed")).await;
    let setup = Setup { source: wire.source.kubeconfig().into(), patience: Duration::from_secs(5), ..case.setup() };
    let stopped = setup.start().run_move(case.move_request()).await;
    assert_state(&stopped, State::Stopped);

    let [_, target] = sides(&case);
    let silent = format!("--kubeconfig {} -n {}", wire.source.kubeconfig().display(), case.namespace);
    let lines = [
        format!("move {silent} {target} -o json"),
        format!("move {silent} {target} --state-namespace without-records"),
        format!("backup {silent} --directory missing --state-namespace {}", case.state_namespace),
    ];
    let (rerun, first_move, backup) = tokio::join!(run(&lines[0]), run(&lines[1]), run(&lines[2]));
    rerun.assert(1, &format!("operations resume {}", stopped.id));
    rerun.assert(1, "--source-is-gone");
    assert_eq!(serde_json::from_str::<Value>(&rerun.stdout).unwrap()["error"]["reason"], "CLUSTER_UNREACHABLE");
    for other in [first_move, backup] {
        other.assert(1, "no answer from");
        assert!(!other.stderr.contains("--source-is-gone"), "{other:#?}");
    }

    let shown = run(&format!("operations get {} {target}", stopped.id)).await;
    shown.assert(0, "only if the source will never run again: ");
    let advised = shown.stdout.trim_end().rsplit_once(" operations ").unwrap().1;
    run(&format!("operations {advised}")).await.assert(0, "Moved");
    assert_eq!(before.differences(&case.on_target().await), [""; 0]);
}

#[tokio::test]
async fn the_start_of_an_id_is_enough_for_an_operation_on_a_runtime() {
    let case = Case::new().await;
    kyma::install_crds(&case.source).await.unwrap();
    let directory = tempdir().unwrap();
    let config = directory.path().join("config.yaml");
    fs::write(&config, format!("{}\nnamespace: {}", ferry_runtime::EXAMPLE_CONFIG, case.namespace)).unwrap();
    let flags = format!("--config {} {}", config.display(), sides(&case)[0]);
    let runtime = async |line: &str| run(&format!("runtime {line} {flags}")).await;

    for list in ["list", "operations list"] {
        runtime(list).await.assert(0, &format!("looked in the namespace {};", case.state_namespace));
    }
    for (file, id) in [("provision.yaml", FIRST), ("trial.yaml", SECOND)] {
        runtime(&format!("provision -f {EXAMPLES}/{file} --no-wait --request-id {id}")).await.assert(0, id);
    }
    runtime("operations get abcd2").await.assert(0, SECOND);
    runtime("operations get ").await.assert(2, "first characters");
    let ambiguous = runtime("operations watch abcd").await;
    ambiguous.assert(2, FIRST);
    ambiguous.assert(2, SECOND);
}

#[tokio::test]
async fn the_version_is_printed_as_text_and_as_json() {
    let text = run("version").await;
    text.assert(0, env!("CARGO_PKG_VERSION"));
    assert_eq!(text.stdout, run("--version").await.stdout);
    let document: Value = serde_json::from_str(&run("version -o json").await.stdout).unwrap();
    assert_eq!(document, json!({"version": env!("CARGO_PKG_VERSION")}));
}

/// The cases of "Which code does a missing file give?" in docs/cli.md that need no cluster.
#[tokio::test]
async fn a_missing_file_gives_the_exit_code_that_the_manual_says() {
    let directory = tempdir().unwrap();
    fs::write(directory.path().join("config.yaml"), ferry_runtime::EXAMPLE_CONFIG).unwrap();
    let mut wrong = Vec::new();
    for (line, code) in [
        ("move --dry-run --kubeconfig missing", 1),
        ("graph --kubeconfig missing", 1),
        ("operations list --kubeconfig missing", 1),
        ("providers list --kubeconfig missing", 1),
        ("runtime list --config config.yaml --kubeconfig missing", 1),
        ("restore --dry-run --directory missing", 1),
        ("backup verify --directory missing", 1),
        ("backup diff missing missing", 1),
        ("move --dry-run --config missing", 1),
        ("move --dry-run --edits missing", 2),
        ("move --dry-run --rules missing", 2),
        ("backup --directory . --recipients-file missing", 2),
        ("restore --directory . --identity missing", 2),
        ("providers install --dry-run --config missing", 2),
        ("providers validate --repository missing", 2),
        ("runtime list --config missing", 2),
        ("runtime render -f missing", 2),
    ] {
        let mut command = ferry(line.split(' '));
        command.current_dir(&directory);
        let finished = Finished::run(command).await;
        if finished.code != Some(code) || !format!("{}{}", finished.stdout, finished.stderr).contains("missing") {
            wrong.push((line, finished));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}
