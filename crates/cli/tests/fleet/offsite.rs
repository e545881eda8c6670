//! Archives: in a real S3 server, and at `file://` URLs.

use std::fs;
use std::path::Path;

use ferry_api::mover::backup_location::Place;
use ferry_api::mover::diff_backup_request::Other;
use ferry_api::mover::*;
use ferry_cluster::{KubeconfigSource, Registry};
use ferry_mover::{BackupRoot, Config, Mover};
use ferry_sandbox::{S3Programs, S3Server, Snapshot, Tap};
use ferry_server::in_memory;
use rustix::process::Signal;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};
use tokio::process::Command;

use crate::rig::world::{Side, World};
use crate::rig::{Case, Finished, ferry, signal};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../backup/tests/fixtures");

/// A user with a working directory, and perhaps the environment of an S3 server.
struct User {
    home: TempDir,
    variables: Vec<(String, String)>,
}

impl User {
    fn new(variables: Vec<(String, String)>) -> Self {
        Self { home: tempdir().unwrap(), variables }
    }

    fn command(&self, line: &str) -> Command {
        let mut command = ferry(line.split(' '));
        command.current_dir(&self.home).envs(self.variables.clone());
        command
    }

    async fn run(&self, line: &str) -> Finished {
        Finished::run(self.command(line)).await
    }

    async fn json(&self, line: &str) -> Value {
        let finished = self.run(&format!("{line} -o json")).await;
        finished.assert(0, "{");
        serde_json::from_str(&finished.stdout).unwrap()
    }

    async fn archives(&self, prefix: &str) -> Vec<String> {
        let list = self.json(&format!("backup list --url {prefix}")).await;
        list["archives"].as_array().into_iter().flatten().map(|it| it["url"].as_str().unwrap().into()).collect()
    }

    async fn tool(&self, program: &Path, line: &str) {
        let output = Command::new(program).args(line.split(' ')).current_dir(&self.home).output().await.unwrap();
        assert!(output.status.success(), "{output:?}");
    }

    fn url(&self, name: &str) -> String {
        format!("file://{}", self.home.path().join(name).display())
    }
}

fn backup(case: &Case, url: &str) -> String {
    let (source, Case { namespace, state_namespace, .. }) = (case.planes.source.kubeconfig().display(), case);
    format!(
        "backup --kubeconfig {source} -n {namespace} --state-namespace {state_namespace} --settle 100ms --url {url}"
    )
}

fn restore(case: &Case, url: &str) -> String {
    let target = case.planes.target.kubeconfig().display();
    format!("restore --to-kubeconfig {target} --state-namespace {} --url {url}", case.state_namespace)
}

#[tokio::test]
#[cfg_attr(not(feature = "test-tools"), ignore = "needs SeaweedFS and age")]
async fn an_encrypted_backup_goes_to_s3_whole_or_not_at_all_and_comes_back() {
    let programs = S3Programs::locate().expect(".ci/install installs SeaweedFS and age");
    let (server, case) = tokio::join!(S3Server::start(&programs), Case::new());
    let (server, before) = (server.unwrap(), case.seed(1).await);
    let (user, prefix) = (User::new(server.variables()), format!("s3://{}/nightly", S3Server::BUCKET));
    for line in ["-o key", "-o stranger", "-y -o team key"] {
        user.tool(&programs.age_keygen, line).await;
    }
    let backup = backup(&case, &prefix) + " --recipients-file team";

    let mut unauthorized = user.command(&backup);
    unauthorized.env("AWS_SECRET_ACCESS_KEY", "wrong");
    Finished::run(unauthorized).await.assert(1, "SignatureDoesNotMatch");
    user.run(&format!("{backup} --dry-run")).await.assert(0, "would back up");
    let versions = |all: &Snapshot| Vec::from_iter(all.iter().map(|it| it["metadata"]["resourceVersion"].clone()));
    assert_eq!(versions(&case.on_source().await), versions(&before), "something was paused");

    let tap = Tap::start(&server, 2000).await.unwrap();
    let upload = user.command(&backup).envs(server.variables_via(&tap)).spawn().unwrap();
    let (cut_off, ()) = tokio::join!(Finished::of(upload), async {
        tap.stalled().await;
        assert!(World::new(&case, &before).runs(Side::Source, "wc0000").await, "the upload is within the pause");
        tap.cut();
    });
    cut_off.assert(1, "cannot upload s3://");

    let tap = Tap::start(&server, 2000).await.unwrap();
    let upload = user.command(&backup).envs(server.variables_via(&tap)).spawn().unwrap();
    tap.stalled().await;
    signal(&upload, Signal::INT);
    Finished::of(upload).await.assert(130, "cancelled");
    assert_eq!((user.archives(&prefix).await, server.open_uploads().await.unwrap()), (vec![], 0));
    case.assert_not_moved(&before).await;

    let written = user.run(&backup).await;
    let [archive] = &user.archives(&prefix).await[..] else { panic!("{written:#?}") };
    written.assert(0, archive);
    assert!(!written.stderr.contains("not encrypted"), "{written:#?}");

    let key = archive.splitn(4, '/').last().unwrap();
    fs::write(user.home.path().join("copy"), server.object(key).await.unwrap()).unwrap();
    user.tool(&programs.age, "-d -i key -o copy.tar.zst copy").await;
    let decrypted = user.json(&format!("backup verify --url {}", user.url("copy.tar.zst"))).await;
    assert_eq!((&decrypted["valid"], &decrypted["objectCount"]), (&json!(true), &json!(before.iter().count())));

    let restore = restore(&case, &prefix);
    user.run(&restore).await.assert(1, "--identity");
    user.run(&format!("{restore} --identity stranger")).await.assert(1, &format!("{archive} is not encrypted to"));
    case.assert_not_moved(&before).await;
    user.run(&format!("{restore} --identity stranger --identity key")).await.assert(0, archive);
    case.assert_holds(&before, &before).await;
}

#[tokio::test]
async fn a_restore_from_a_prefix_stays_with_its_archive_and_diff_tells_what_came_since() {
    let (case, user) = (Case::new().await, User::new(Vec::new()));
    let (before, prefix) = (case.seed(1).await, user.url(""));
    let against = |kubeconfig: &Path| format!("backup diff {prefix} --exit-code --kubeconfig {}", kubeconfig.display());
    user.run(&backup(&case, &prefix)).await.assert(0, "is not encrypted, and holds Secrets");
    user.run(&against(case.planes.source.kubeconfig())).await.assert(0, "No differences");
    user.run(&format!("{} --keep-paused", restore(&case, &prefix))).await.assert(0, "still paused");

    let world = World::new(&case, &before);
    let applied = json!({"kubectl.kubernetes.io/last-applied-configuration": "aHVudGVy"});
    let rotation = json!({"metadata": {"annotations": applied}, "data": {"value": "aHVudGVy"}});
    world.edit(Side::Source, "Secret", "wc0000-kubeconfig", rotation).await;
    world.create_under(("Cluster", "wc0000"), "ConfigMap", "later", json!({})).await;
    let live = user.run(&against(case.planes.source.kubeconfig())).await;
    user.run(&backup(&case, &prefix)).await.assert(0, "Backed up");
    let [newer, older] = &user.archives(&prefix).await[..] else { panic!("there are not two archives") };
    let stored = user.run(&format!("backup diff {older} {prefix} --exit-code")).await;
    for diff in [live, stored] {
        diff.assert(3, &format!("+ ConfigMap {}/later", case.namespace));
        diff.assert(3, "data.value: (not shown)");
        diff.assert(3, "1 added, 0 removed, 1 changed");
        assert!(!diff.stdout.contains("aHVudGVy"), "{diff:#?}");
    }

    user.run(&restore(&case, &prefix)).await.assert(0, older);
    case.assert_holds(&world.expected(), &before).await;
    user.run(&format!("backup extract --url {older} --directory out")).await.assert(0, "Extracted");
    let target = case.planes.target.kubeconfig().display();
    user.run(&format!("backup diff out --exit-code --kubeconfig {target}")).await.assert(0, "No differences");

    user.run(&format!("backup prune --url {prefix} --keep 1 --dry-run")).await.assert(0, older);
    user.run(&format!("backup prune --url {prefix} --keep 1")).await.assert(0, "Removed 1 archive and kept 1");
    assert_eq!(user.archives(&prefix).await, [newer.as_str()]);
    user.run(&backup(&case, newer)).await.assert(0, "exists, and is replaced");
}

#[tokio::test]
async fn damaged_archives_and_misplaced_secrets_are_refused_before_any_write() {
    let (case, user) = (Case::new().await, User::new(Vec::new()));
    let whole = fs::read(format!("{FIXTURES}/format-1.tar.zst")).unwrap();
    fs::write(user.home.path().join("cut.tar.zst"), &whole[..whole.len() - 1]).unwrap();
    let (cut, here) = (user.url("cut.tar.zst"), user.url(""));
    let key = fs::read_to_string(format!("{FIXTURES}/format-1.key")).unwrap().lines().last().unwrap().to_owned();
    let public = "age15rmhfz9h5xvcpypasfsvwt0dx9pvgs4xucj0slr06dqdh6e48ctq30rq8w";
    for (line, code, text) in [
        (format!("backup verify --url {cut}"), 3, "cut.tar.zst is truncated or altered"),
        (format!("backup extract --url {cut} --directory out"), 1, "cut.tar.zst is truncated or altered"),
        (restore(&case, &cut), 1, "cut.tar.zst is truncated or altered"),
        (restore(&case, &here), 1, "no archive with a dated name"),
        (restore(&case, "file://user:hunter2@localhost/x"), 2, "credentials belong in the mover's environment"),
        (backup(&case, &format!("{here}?sig=hunter2")), 2, "credentials belong in the mover's environment"),
        (backup(&case, &here) + " --recipient " + &key, 2, "is a private key"),
        (backup(&case, &cut) + " --recipient " + public, 2, "must end in .tar.zst.age"),
        (backup(&case, &format!("{cut}.age")), 2, "needs a recipient"),
        (backup(&case, ".").replace("--url", "--directory") + " --recipient " + public, 2, "cannot be encrypted"),
        (backup(&case, &user.url("absent")), 1, "absent"),
        (format!("backup prune --keep 1 --url {cut}"), 2, "give its prefix"),
        (format!("backup prune --keep 0 --url {here}"), 2, "--keep"),
    ] {
        let finished = user.run(&line).await;
        finished.assert(code, text);
        assert!(!finished.stderr.contains("hunter2") && !finished.stderr.contains(&key), "{finished:#?}");
    }
    assert_eq!(fs::read_dir(&user.home).unwrap().count(), 1);
}

#[tokio::test]
async fn every_call_keeps_to_the_backup_roots() {
    let (case, root) = (Case::new().await, tempdir().unwrap());
    fs::copy(format!("{FIXTURES}/format-1.tar.zst"), root.path().join("a.tar.zst")).unwrap();
    let source = KubeconfigSource { path: Some(case.planes.source.kubeconfig().into()), context: None };
    let registry = Registry::new([("source".into(), source)]);
    let [discovery, inventory] =
        [ferry_discovery::routes, ferry_inventory::routes].map(|it| in_memory(it(registry.clone())));
    let backup_root = BackupRoot::Under(vec![root.path().to_str().unwrap().parse().unwrap()]);
    let mover = Mover::new(Config { backup_root, ..Config::new(registry, discovery, inventory) });
    let mut client = ferry_api::mover_client(in_memory(mover.routes()));

    let inside = format!("file://{}/a.tar.zst", root.path().display());
    let url = format!("file://{}", fs::canonicalize(FIXTURES).unwrap().display());
    let at = |url: &str| BackupLocation { place: Some(Place::Url(url.into())) };
    let (outside, validate_only) = (format!("{url}/format-1.tar.zst"), true);
    let diff = |old, new| DiffBackupRequest {
        location: Some(at(old)),
        other: Some(Other::OtherLocation(at(new))),
        ..Default::default()
    };
    let extract = |url: &str, directory: &str| ExtractBackupRequest { url: url.into(), directory: directory.into() };
    let MoveRequest { source, selection, .. } = case.move_request();
    let backup = BackupRequest { source, selection, location: Some(at(&url)), validate_only, ..Default::default() };
    let restore = |url| RestoreRequest { location: Some(at(url)), validate_only, ..Default::default() };
    let refusals = [
        client.backup(backup).await.err(),
        client.restore(restore(&url)).await.err(),
        client.restore(restore(&outside)).await.err(),
        client.verify_backup(VerifyBackupRequest { location: Some(at(&outside)) }).await.err(),
        client.list_backups(ListBackupsRequest { url: url.clone(), ..Default::default() }).await.err(),
        client
            .prune_backups(PruneBackupsRequest { url: url.clone(), keep: 1, validate_only, ..Default::default() })
            .await
            .err(),
        client.diff_backup(diff(&inside, &outside)).await.err(),
        client.diff_backup(diff(&outside, &inside)).await.err(),
        client.extract_backup(extract(&outside, "out")).await.err(),
        client.extract_backup(extract(&inside, "absent/../../out")).await.err(),
    ];
    assert_eq!(refusals.map(|it| it.map(|status| status.code())), [Some(tonic::Code::PermissionDenied); 10]);
    client.extract_backup(extract(&inside, "out")).await.unwrap();
    assert!(root.path().join("out/ferry-manifest.yaml").exists());
}
