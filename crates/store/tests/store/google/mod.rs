//! `gs://` URLs and `external_account` credentials, against a stand-in for Google in front of SeaweedFS.

mod stand_in;

use std::fs;

use ferry_sandbox::{S3Programs, S3Server};
use ferry_store::{Stores, Url};
use serde_json::{Value, json};
use tempfile::TempDir;

use self::stand_in::{AUDIENCE, SUBJECT, SUBJECT_TYPE, StandIn};
use crate::{check_failed_producer, check_retention, get, large, put, under};

struct Case {
    google: StandIn,
    files: TempDir,
    prefix: Url,
}

impl Case {
    fn set_subject(&self, token: &str) {
        fs::write(self.files.path().join("token"), format!("{token}\n")).unwrap();
    }

    /// Stores with an account that reads its token from a file, but for these fields.
    fn stores(&self, fields: &Value, variables: &[(&str, &str)]) -> Stores {
        let mut account = json!({
            "type": "external_account", "audience": AUDIENCE, "subject_token_type": SUBJECT_TYPE,
            "token_url": format!("{}/token", self.google.address), "universe_domain": "googleapis.com",
            "credential_source": {"file": self.files.path().join("token"), "format": {"type": "text"}},
        });
        account.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let path = self.files.path().join("account.json");
        fs::write(&path, account.to_string()).unwrap();
        let own = [
            ("GOOGLE_APPLICATION_CREDENTIALS", path.to_str().unwrap()),
            ("GOOGLE_BASE_URL", &self.google.address),
            ("GOOGLE_ALLOW_HTTP", "true"),
        ];
        Stores::new(own.iter().chain(variables).map(|&(name, value)| (name.into(), value.into())))
    }

    /// How many tokens two lists take.
    async fn exchanges_of(&self, stores: &Stores) -> usize {
        self.google.state.lock().unwrap().exchanges = 0;
        for _ in 0..2 {
            assert!(!stores.list(&self.prefix).await.unwrap().is_empty());
        }
        self.google.state.lock().unwrap().exchanges
    }

    async fn refusal(&self, stores: &Stores) -> String {
        stores.list(&self.prefix).await.unwrap_err().to_string()
    }
}

/// One test, as the server is slow to start.
#[tokio::test]
#[cfg_attr(not(feature = "test-tools"), ignore = "needs SeaweedFS and age")]
async fn an_external_account_keeps_archives_under_a_gs_url() {
    let programs = S3Programs::locate().expect(".ci/install installs SeaweedFS and age");
    let server = S3Server::start_open(&programs).await.unwrap();
    let case = Case {
        google: StandIn::start(server.endpoint()).await,
        files: tempfile::tempdir().unwrap(),
        prefix: format!("gs://{}/team", S3Server::BUCKET).parse().unwrap(),
    };
    case.set_subject(SUBJECT);
    let stores = case.stores(&json!({}), &[]);
    check_retention(&stores, &case.prefix).await;
    let archive = under(&case.prefix, "large.tar.zst");
    check_failed_producer(&stores, &archive).await;
    put(&stores, &archive, large()).await.unwrap();
    assert!(get(&stores, &archive).await.unwrap() == large());
    assert_eq!(server.open_uploads().await.unwrap(), 0);
    assert_eq!(case.google.state.lock().unwrap().exchanges, 1);

    check_impersonation(&case).await;
    check_renewal(&case).await;
    check_refusals(&case).await;
}

async fn check_impersonation(case: &Case) {
    let address = &case.google.address;
    let format = json!({"type": "json", "subject_token_field_name": "id_token"});
    let fields = json!({
        "service_account_impersonation_url": format!("{address}/impersonate"),
        "credential_source": {"url": format!("{address}/identity"), "headers": {"Metadata": "True"}, "format": format},
    });
    case.google.state.lock().unwrap().admits = "impersonated";
    assert_eq!(case.exchanges_of(&case.stores(&fields, &[])).await, 1);
    // As for any other file, a credential that is given outright comes first.
    assert_eq!(case.exchanges_of(&case.stores(&fields, &[("GOOGLE_BEARER_TOKEN", "impersonated")])).await, 0);
    case.google.state.lock().unwrap().admits = "federated";
}

/// A token that is about to expire is replaced, through an outage, with what the file holds by then.
async fn check_renewal(case: &Case) {
    case.google.state.lock().unwrap().lifetime = 60;
    case.google.state.lock().unwrap().outages = 2;
    let stores = case.stores(&json!({}), &[]);
    assert_eq!(case.exchanges_of(&stores).await, 2);

    case.set_subject("hunter2");
    let refusal = case.refusal(&stores).await;
    assert!(refusal.contains("token_url: 400 Bad Request: The token is stale"), "{refusal}");
    assert!(!refusal.contains("hunter2"), "{refusal}");
    case.set_subject(SUBJECT);
    assert_eq!(case.exchanges_of(&stores).await, 2);
}

async fn check_refusals(case: &Case) {
    let address = &case.google.address;
    let source = |source: Value| json!({"credential_source": source});
    let wrong_field = json!({"type": "json", "subject_token_field_name": "absent"});
    for (fields, expected) in [
        (source(json!({"file": case.files.path().join("absent")})), "absent: No such file"),
        (source(json!({"file": case.files.path().join("token"), "format": wrong_field})), "it holds none"),
        (source(json!({"executable": {"command": "true"}})), "must be a file or a url"),
        (source(json!({"environment_id": "aws1", "url": format!("{address}/identity")})), "must be a file or a url"),
        (json!({"service_account_impersonation_url": format!("{address}/forbidden")}), "Permission denied"),
    ] {
        let refusal = case.refusal(&case.stores(&fields, &[])).await;
        assert!(refusal.contains(expected), "{refusal}");
    }
    let in_the_clear = case.refusal(&case.stores(&json!({}), &[("GOOGLE_ALLOW_HTTP", "false")])).await;
    assert!(in_the_clear.contains("cannot get a token from the token_url"), "{in_the_clear}");
}
