use base64::prelude::*;
use tempfile::TempDir;

use super::*;

const SECRET: &str = "hunter2";

/// A user whose plugin counts its runs, and gives the token `run-N`. From the second on it runs `later` instead.
fn user_with_plugin(directory: &TempDir, later: &str) -> Value {
    let script = format!(
        r#"echo >>"$1/runs"; run=$(($(wc -l <"$1/runs")))
        give() {{ echo '{{"status": {{"token": "run-'$run'", "expirationTimestamp": "2001-01-01T00:00:00Z"}}}}'; }}
        if [ $run = 1 ]; then give; else {later}; fi"#
    );
    let path = directory.path().join("plugin.sh");
    std::fs::write(&path, script).unwrap();
    let env = json!([{"name": "PASSWORD", "value": format!("{SECRET}!")}]);
    json!({"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "sh", "args": [path, directory.path()], "env": env}})
}

fn runs(directory: &TempDir) -> usize {
    std::fs::read(directory.path().join("runs")).unwrap().len()
}

async fn rejecting_the_first_token() -> Server {
    Server::start(|request| match request.headers.contains("Bearer run-1") {
        true => Reply::status(401, "Unauthorized"),
        false => Reply::new(200, object().value()),
    })
    .await
}

fn assert_hides_the_secret(error: &Error) {
    let shown = format!("{error} {error:?} {:?}", tonic::Status::from(error.clone()));
    let as_numbers = format!("{:?}", SECRET.as_bytes());
    assert!(!shown.contains(SECRET) && !shown.contains(as_numbers.trim_matches(['[', ']'])), "{shown}");
    assert!(matches!(error, Error::Kubeconfig { .. }), "{shown}");
}

#[tokio::test]
async fn requests_that_are_rejected_together_share_one_run_of_the_plugin() {
    let server = rejecting_the_first_token().await;
    let directory = tempfile::tempdir().unwrap();
    let cluster = connect(&server.url(), user_with_plugin(&directory, "give")).await.unwrap();
    let object = object();
    futures::future::try_join_all((0..20).map(|_| cluster.patch(&object, &Value::Null))).await.unwrap();
    assert_eq!(runs(&directory), 2);
}

#[tokio::test]
async fn a_failing_plugin_is_named_with_its_stderr_but_not_its_stdout_and_is_not_run_for_each_attempt() {
    let server = rejecting_the_first_token().await;
    for failure in [
        r#"echo '{"status": {"token": "hunter2"}}'; exit 1"#,
        r#"echo '{"status": {"token": "hunter2"}}' | tee /dev/stderr; exit 1"#,
        r#"echo '{"status": {"token": "hunter2"'"#,
        r#"echo '{"status": "hunter2"}'"#,
        r#"echo "+ curl -u ada:$PASSWORD" >&2; exit 1"#,
        r#"echo '{"status": {"token": "t", "expirationTimestamp": "hunter2"}}'"#,
    ] {
        let directory = tempfile::tempdir().unwrap();
        let user = user_with_plugin(&directory, &format!("echo log in again >&2; {failure}"));
        let cluster = connect(&server.url(), user.clone()).await.unwrap().with_retry_timeout(A_FEW_RETRIES * 2);
        let at_a_renewal = cluster.reread(&object()).await.unwrap_err();
        assert_eq!(runs(&directory), 2);
        for error in [at_a_renewal, connect(&server.url(), user).await.err().unwrap()] {
            assert_hides_the_secret(&error);
            assert!(
                ["its exec plugin sh ", ": log in again"].iter().all(|it| error.to_string().contains(it)),
                "{error}"
            );
        }
    }
}

#[tokio::test]
async fn a_token_that_is_still_good_outlasts_a_stray_rejection_while_its_plugin_fails() {
    let mut first = Some(Reply::status(401, "Unauthorized"));
    let server = Server::start(move |_| first.take().unwrap_or(Reply::new(200, object().value()))).await;
    let directory = tempfile::tempdir().unwrap();
    let cluster = connect(&server.url(), user_with_plugin(&directory, "exit 1")).await.unwrap();
    cluster.reread(&object()).await.unwrap();
    assert_eq!(runs(&directory), 2);
}

#[tokio::test]
async fn an_oidc_token_is_used_if_it_can_outlast_a_move_and_else_the_plugin_is_named_that_replaces_it() {
    let server = Server::always(Reply::new(200, object().value())).await;
    let token =
        |expiry: u64| format!("e30.{}.{SECRET}", BASE64_URL_SAFE_NO_PAD.encode(json!({"exp": expiry}).to_string()));
    let user = |token: &str| json!({"auth-provider": {"name": "oidc", "config": {"id-token": token}}});
    let valid = token(1 << 33);
    connect(&server.url(), user(&valid)).await.unwrap().reread(&object()).await.unwrap();
    assert!(server.requests()[0].headers.contains(&valid));

    let error =
        connect(&server.url(), user(&token(jiff::Timestamp::now().as_second() as u64 + 120))).await.err().unwrap();
    assert_hides_the_secret(&error);
    assert!(error.to_string().contains("kubelogin"), "{error}");
}

#[tokio::test]
async fn a_key_that_has_lost_its_line_breaks_is_not_quoted() {
    let server = Server::always(Reply::new(200, "")).await;
    let pem = BASE64_STANDARD.encode("-----BEGIN PRIVATE KEY----- hunter2 -----END PRIVATE KEY-----\n");
    let user = json!({"client-certificate-data": pem, "client-key-data": pem});
    assert_hides_the_secret(&connect(&server.url(), user).await.err().unwrap());
}
