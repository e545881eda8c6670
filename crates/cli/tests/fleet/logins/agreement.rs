//! Runs each of a table of kubeconfigs and environments through kubectl and through Ferry.

use std::fs;
use std::path::PathBuf;
use std::process::Stdio;

use base64::prelude::{BASE64_STANDARD, Engine};
use ferry_sandbox::{Contract, ControlPlane, Programs, required_tool};
use serde_json::{Value, json};
use tokio::process::Command;

use super::proxy::Proxy;
use super::{exec_credential, kubeconfig, plugin, section};
use crate::rig::{Finished, eventually, ferry};

/// Run beside the plane's authority. From 3.2 on, openssl makes version 1 only when asked, and before it has no such flag.
const CERTIFICATES: &str = r#"
set -e
admin=/O=system:masters/CN=admin
issue() { "$OPENSSL" req -x509 -new -key "$1" -subj "$2" -CA "$3.crt" -CAkey "$3.key" -addext basicConstraints=CA:FALSE -addext "$4"; }
"$OPENSSL" genrsa -traditional -out rsa.key 2048
"$OPENSSL" req -x509v1 -config /dev/null -new -key rsa.key -subj $admin -CA ca.crt -CAkey ca.key -out v1.crt ||
  "$OPENSSL" req -new -key rsa.key -subj $admin | "$OPENSSL" x509 -req -CA ca.crt -CAkey ca.key -out v1.crt
"$OPENSSL" x509 -in v1.crt -text | grep -q 'Version: 1'
"$OPENSSL" ecparam -name secp521r1 -genkey -out p521.key
"$OPENSSL" pkey -in p521.key -out p521-pkcs8.key
"$OPENSSL" genpkey -algorithm ed25519 -out ed25519.key
for key in p521 ed25519; do issue $key.key $admin ca extendedKeyUsage=clientAuth >$key.crt; done
"$OPENSSL" req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-521 -nodes -keyout own.key -out own.crt -subj /CN=own \
  -addext subjectAltName=IP:127.0.0.1
issue p521.key /CN=server own subjectAltName=IP:127.0.0.1 >under-own.crt
"#;

#[derive(Debug, PartialEq)]
enum Outcome {
    Refused,
    Direct,
    /// With these credentials for the proxy.
    Proxied(String),
}

use Outcome::{Direct, Proxied, Refused};

struct Judges {
    plane: ControlPlane,
    kubectl: PathBuf,
    proxy: Proxy,
}

impl Judges {
    /// `cluster` is laid over the plane's server and authority.
    fn kubeconfig(&self, cluster: &Value, user: &Value) -> PathBuf {
        let mut whole = json!({"server": self.plane.server(), "certificate-authority": "ca.crt"});
        whole.as_object_mut().unwrap().extend(cluster.as_object().unwrap().clone());
        kubeconfig(self.plane.directory(), "row.kubeconfig", &whole, user)
    }

    fn kubectl(&self) -> Command {
        let mut kubectl = Command::new(&self.kubectl);
        kubectl.args(["get", "--raw", "/api/v1/namespaces/default"]).env_clear().env("HOME", self.plane.directory());
        kubectl.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        kubectl
    }

    /// Returns Ferry's output.
    async fn agree(&self, expected: Outcome, cluster: Value, user: &Value, environment: &[(&str, &str)]) -> Finished {
        let path = self.kubeconfig(&cluster, user);
        let judge = async |mut command: Command| {
            command.arg("--kubeconfig").arg(&path).envs(environment.iter().copied());
            let finished = Finished::run(command).await;
            let used = self.proxy.take_use();
            let outcome = if finished.code == Some(0) { used.map_or(Direct, Proxied) } else { Refused };
            assert_eq!(outcome, expected, "{cluster} {user} {environment:?}: {finished:#?}");
            finished
        };
        judge(self.kubectl()).await;
        judge(ferry(["providers", "list"])).await
    }

    fn text(&self, file: &str) -> String {
        fs::read_to_string(self.plane.directory().join(file)).unwrap()
    }

    fn admin(&self) -> Value {
        section(self.plane.kubeconfig(), "user")
    }

    /// The API server reloads its certificate by itself.
    async fn serve_with(&self, certificate: &str, key: &str) {
        for (name, source) in [("tls.key", key), ("tls.crt", certificate)] {
            fs::write(self.plane.directory().join(name), self.text(source)).unwrap();
        }
        let path = self.kubeconfig(&json!({"certificate-authority": certificate}), &self.admin());
        let is_served = async || self.kubectl().arg("--kubeconfig").arg(&path).output().await.unwrap().status.success();
        eventually("the new certificate served", async || is_served().await.then_some(())).await;
    }
}

/// One test, because it needs a server of its own, whose certificate it replaces.
#[tokio::test]
#[cfg_attr(not(feature = "test-tools"), ignore = "needs kubectl and openssl")]
async fn kubectl_and_ferry_agree() {
    let kubectl = required_tool("kubectl");
    let openssl = required_tool("openssl");
    let plane = ControlPlane::start(&Programs::locate().await.unwrap(), Contract::V1Beta2).await.unwrap();
    let mut script = Command::new("sh");
    let made = script.args(["-c", CERTIFICATES]).env("OPENSSL", openssl).current_dir(plane.directory()).output();
    let made = made.await.unwrap();
    assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
    let proxy = Proxy::start(plane.server().trim_start_matches("https://")).await;
    let judges = Judges { plane, kubectl, proxy };

    on_proxies(&judges).await;
    on_spelling(&judges).await;
    on_plugins(&judges).await;
    on_client_certificates(&judges).await;
    on_server_certificates(&judges).await;
}

async fn on_proxies(judges: &Judges) {
    let (admin, address) = (&judges.admin(), judges.proxy.address.as_str());
    let url = &format!("http://{address}");
    let port = judges.plane.server().rsplit(':').next().unwrap();
    // The first two lead to the plane, and Go takes neither for loopback. Only the proxy ever sees the third.
    let [by_address, by_name, far] = ["0.0.0.0", "LOCALHOST", "api.cluster.invalid"]
        .map(|host| json!({"server": format!("https://{host}:{port}"), "tls-server-name": "localhost"}));
    let proxied = || Proxied(String::new());
    for (expected, cluster, no_proxy) in [
        (Direct, &json!({}), ""),
        (proxied(), &by_address, ""),
        (Direct, &by_address, "0.0.0.0,"),
        (Direct, &by_address, &format!("a.invalid, 0.0.0.0:{port}")),
        (proxied(), &by_address, "0.0.0.0:1"),
        (Direct, &by_address, "0.0.0.0/8"),
        (Direct, &by_address, "*"),
        (Direct, &by_name, "localhost"),
        (proxied(), &by_name, ".localhost"),
        (proxied(), &far, "luster.invalid,,<local>"),
    ] {
        judges.agree(expected, cluster.clone(), admin, &[("HTTPS_PROXY", url), ("NO_PROXY", no_proxy)]).await;
    }
    for (expected, cluster, variable, value) in [
        (proxied(), &far, "https_proxy", address),
        (Direct, &by_address, "HTTP_PROXY", url),
        (Proxied(BASE64_STANDARD.encode("ada:p@ss")), &far, "HTTPS_PROXY", &format!("http://ada:p%40ss@{address}")),
        (Proxied("ada:p@ss".into()), &far, "HTTPS_PROXY", &format!("socks5://ada:p%40ss@{address}")),
        (proxied(), &json!({"proxy-url": url}), "NO_PROXY", "127.0.0.1"),
    ] {
        judges.agree(expected, cluster.clone(), admin, &[(variable, value)]).await;
    }
    // Bound but not listening, so that the port refuses connections.
    let dead = tokio::net::TcpSocket::new_v4().unwrap();
    dead.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let dead = dead.local_addr().unwrap();
    let refused = judges.agree(Refused, far, admin, &[("HTTPS_PROXY", &format!("ada:hunter2@{dead}"))]).await;
    refused.assert(1, &format!("through the proxy {dead}"));
    assert!(!refused.stderr.contains("hunter2"));
}

async fn on_spelling(judges: &Judges) {
    let token = judges.admin()["token"].as_str().unwrap().to_owned();
    fs::write(judges.plane.directory().join("token"), format!("{token}\r\n")).unwrap();
    let encoded = BASE64_STANDARD.encode(judges.text("ca.crt"));
    let wrapped = Vec::from_iter(encoded.as_bytes().chunks(64).map(String::from_utf8_lossy)).join("\n") + "\n";
    let cluster = json!({
        "server": format!("{}/", judges.plane.server()), "certificate-authority-data": wrapped,
        "certificate-authority": "", "proxy-url": "", "tls-server-name": "",
    });
    let empty = [
        "tokenFile",
        "client-certificate",
        "client-certificate-data",
        "client-key",
        "client-key-data",
        "as",
        "username",
        "password",
    ];
    let mut user = judges.admin();
    empty.iter().for_each(|field| user[field] = "".into());
    judges.agree(Direct, cluster, &user, &[]).await;
    for (expected, user) in [
        (Direct, json!({"token": "stale", "tokenFile": "token"})),
        (Direct, json!({"token": token, "tokenFile": "absent"})),
        (Direct, json!({"token": token, "client-key": "rsa.key"})),
        (Refused, json!({"tokenFile": "absent"})),
        (Refused, json!({"token": "stale"})),
        (Refused, json!({"token": token, "as": "nobody"})),
    ] {
        judges.agree(expected, json!({}), &user, &[]).await;
    }
}

async fn on_plugins(judges: &Judges) {
    let print = |status: Value| format!("printf %s '{}'", exec_credential(status));
    let token = print(judges.admin());
    let if_told = |text: &str| format!(r#"case "$KUBERNETES_EXEC_INFO" in *'{text}'*) {token};; esac"#);
    let with = |script: &str, field: &str, value: Value| {
        let mut user = plugin(script);
        user["exec"][field] = value;
        user
    };
    let certificate = json!({"clientCertificateData": judges.text("v1.crt"), "clientKeyData": judges.text("rsa.key")});
    let expired = json!({"token": judges.admin()["token"], "expirationTimestamp": "2001-01-01T00:00:00Z"});
    for (expected, user) in [
        (Direct, plugin(&if_told(r#""interactive":false"#))),
        (Direct, with(&if_told(judges.plane.server()), "provideClusterInfo", true.into())),
        (Direct, with(r#"eval "$PRINT""#, "env", json!([{"name": "PRINT", "value": token}]))),
        (Direct, plugin(&print(certificate))),
        (Direct, plugin(&print(expired))),
        (Direct, json!({"token": judges.admin()["token"], "exec": plugin("exit 1")["exec"]})),
        (Refused, with(&token, "interactiveMode", "Always".into())),
        (Refused, plugin(&print(json!({})))),
        (Refused, plugin(&format!("{token}; exit 1"))),
    ] {
        judges.agree(expected, json!({}), &user, &[]).await;
    }
}

async fn on_client_certificates(judges: &Judges) {
    for (expected, certificate, key) in [
        (Direct, "v1.crt", "rsa.key"),
        (Direct, "p521.crt", "p521.key"),
        (Direct, "p521.crt", "p521-pkcs8.key"),
        (Direct, "ed25519.crt", "ed25519.key"),
        (Refused, "ed25519.crt", "rsa.key"),
        (Refused, "p521.crt", ""),
    ] {
        judges.agree(expected, json!({}), &json!({"client-certificate": certificate, "client-key": key}), &[]).await;
    }
}

async fn on_server_certificates(judges: &Judges) {
    let agree = async |expected, authority: &str, name: &str| {
        let cluster = json!({"certificate-authority": authority, "tls-server-name": name});
        judges.agree(expected, cluster, &judges.admin(), &[]).await;
    };
    agree(Direct, "tls.crt", "").await;
    agree(Refused, "tls.crt", "another.invalid").await;
    agree(Refused, "own.crt", "").await;
    let unchecked = json!({"certificate-authority": "", "insecure-skip-tls-verify": true});
    judges.agree(Direct, unchecked, &judges.admin(), &[]).await;
    for (certificate, key) in [("own.crt", "own.key"), ("under-own.crt", "p521.key")] {
        judges.serve_with(certificate, key).await;
        agree(Direct, "own.crt", "").await;
        agree(Refused, "ca.crt", "").await;
    }
}
