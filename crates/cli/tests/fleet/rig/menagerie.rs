//! The smallest fleet that has every sort of node, and what must hold of it.

use ferry_api::mover::MoveRequest;
use ferry_sandbox::{CLUSTERCTL_LABEL, Client, Crd, MOVE_HIERARCHY_LABEL, Scope, Snapshot};
use serde_json::{Value, json};

use super::{Case, only, owner_ref};

const CAPI: &str = "cluster.x-k8s.io/v1beta2";
const INFRA: &str = "infrastructure.cluster.x-k8s.io/v1beta2";
const ADDONS: &str = "addons.cluster.x-k8s.io/v1beta2";
const IPAM: &str = "ipam.cluster.x-k8s.io/v1beta2";
/// Under the cluster-scoped owner, so it is copied.
const COPIED: &str = "login";
const LEFT_BEHIND: &str = "unrelated";
const ADOPTED: &str = "addon";

/// What the Cluster `resting` shares with `running`, and so keeps on the source.
const SHARED: [&str; 4] = ["class", "template", "set", ADOPTED];
/// What `running` does not use.
const UNCHOSEN: [&str; 2] = ["resting", "pool"];

pub struct Menagerie {
    pub case: Case,
    before: Snapshot,
    target_before: Snapshot,
    credential: Value,
}

impl Menagerie {
    /// The cluster-scoped kind has no move label, so that only the move that names an object takes it.
    pub async fn install(case: &Case) {
        let crd =
            Crd::new("menagerie.example.com", "Credential", Scope::Cluster, &[CLUSTERCTL_LABEL]).version("v1").build();
        for plane in [&case.planes.source, &case.planes.target] {
            if plane.client().list("menagerie.example.com/v1", "Credential", "").await.is_err() {
                plane.install_crd(&crd).await.unwrap();
            }
        }
    }

    pub async fn seed(case: Case) -> Self {
        let (source, namespace) = (&case.source, case.namespace.as_str());
        let add = async |api_version: &str, kind: &str, name: &str, owners: &[&Value], spec: Value| {
            let owners: Vec<Value> = owners.iter().copied().map(owner_ref).collect();
            let mut metadata = json!({"name": name, "namespace": namespace, "ownerReferences": owners});
            metadata["finalizers"] =
                if kind.ends_with("Template") { json!([]) } else { json!(["example.com/machines"]) };
            metadata["labels"] = json!({if kind.ends_with("Pool") { MOVE_HIERARCHY_LABEL } else { "cni" }: ""});
            source
                .create(&json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}))
                .await
                .unwrap()
        };
        let template = json!({"apiVersion": INFRA, "kind": "DevClusterTemplate", "name": "template"});
        let class = add(CAPI, "ClusterClass", "class", &[], json!({"infrastructure": {"templateRef": template}})).await;
        add(INFRA, "DevClusterTemplate", "template", &[&class], json!({"template": {}})).await;
        let topology = json!({"classRef": {"name": "class"}});
        let running = add(CAPI, "Cluster", "running", &[], json!({"topology": topology})).await;
        let resting = add(CAPI, "Cluster", "resting", &[], json!({"paused": true, "topology": topology})).await;
        let machine =
            add(CAPI, "Machine", "machine", &[&running], json!({"bootstrap": {"dataSecretName": "data"}})).await;
        let selector = json!({"matchLabels": {"cni": ""}});
        let resources = json!({"clusterSelector": selector, "resources": [{"kind": "ConfigMap", "name": ADOPTED}]});
        let set = add(ADDONS, "ClusterResourceSet", "set", &[], resources).await;
        add(ADDONS, "ClusterResourceSetBinding", "running", &[&set], json!({"clusterName": "running"})).await;
        add(IPAM, "InClusterIPPool", "pool", &[], json!({"prefix": 24})).await;
        provision(source, &[&running, &resting], &machine).await;

        for name in ["data", "running-ca", LEFT_BEHIND] {
            case.add("Secret", name, &[]).await;
        }
        case.add("ConfigMap", ADOPTED, &[&set]).await;
        let chicken = case.add("ConfigMap", "chicken", &[&machine]).await;
        let egg = case.add("ConfigMap", "egg", &[&chicken]).await;
        source
            .patch(&chicken, &json!({"metadata": {"ownerReferences": [owner_ref(&machine), owner_ref(&egg)]}}))
            .await
            .unwrap();
        let credential =
            json!({"apiVersion": "menagerie.example.com/v1", "kind": "Credential", "metadata": {"name": namespace}});
        let credential = source.create(&credential).await.unwrap();
        case.add("Secret", COPIED, &[&credential]).await;

        case.target.create_namespace(&case.target_namespace).await.unwrap();
        let metadata = json!({"name": ADOPTED, "namespace": case.target_namespace});
        let adopted =
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"key": "dmFsdWU="}});
        case.target.create(&adopted).await.unwrap();
        Self { before: case.on_source().await, target_before: case.on_target().await, credential, case }
    }

    pub fn move_request(&self) -> MoveRequest {
        let mut request = self.case.move_request();
        request.selection.as_mut().unwrap().include_objects = vec![format!("Credential/{}", self.case.namespace)];
        request
    }

    /// Invariants 1 and 2, which hold at every moment.
    pub async fn assert_invariants(&self) {
        let (source, target) = (self.case.on_source().await, self.case.on_target().await);
        for object in self.before.iter() {
            let (kind, name) = (object["kind"].as_str().unwrap(), object["metadata"]["name"].as_str().unwrap());
            let sides = [source.get(kind, name), target.get(kind, name)];
            let live = || sides.iter().flatten().filter(|it| it["metadata"]["deletionTimestamp"].is_null());
            assert!(live().count() > 0, "{kind} {name} is on neither side");
            let unpaused = live().filter(|it| it["spec"]["paused"] != true).count();
            assert!(kind != "Cluster" || unpaused < 2, "{name} runs on both sides");
        }
    }

    pub async fn assert_moved(&self) {
        self.assert_arrived(&self.only(|name| [COPIED, LEFT_BEHIND].contains(&name)), &[]).await;
    }

    /// After a move of the Cluster `running` alone.
    pub async fn assert_parted(&self) {
        let stays = |name: &str| [&[COPIED, LEFT_BEHIND][..], &SHARED, &UNCHOSEN].concat().contains(&name);
        self.assert_arrived(&self.only(stays), &UNCHOSEN).await;
    }

    pub async fn assert_restored(&self) {
        self.assert_arrived(&self.before, &[]).await;
    }

    pub async fn assert_untouched(&self) {
        self.case.assert_holds(&self.before, &self.target_before).await;
        assert_eq!(self.case.target.get(&self.credential).await.unwrap(), None);
    }

    async fn assert_arrived(&self, on_source: &Snapshot, unchosen: &[&str]) {
        self.case.assert_holds(on_source, &self.only(|name| name != LEFT_BEHIND && !unchosen.contains(&name))).await;
        assert!(self.case.source.get(&self.credential).await.unwrap().is_some());
        let credential = self.case.target.get(&self.credential).await.unwrap().unwrap();
        let on_target = self.case.on_target().await;
        assert_eq!(
            on_target.get("Secret", COPIED).unwrap()["metadata"]["ownerReferences"],
            json!([owner_ref(&credential)])
        );
        let uid = |snapshot: &Snapshot| snapshot.get("ConfigMap", ADOPTED).unwrap()["metadata"]["uid"].clone();
        assert_eq!(uid(&on_target), uid(&self.target_before), "the adopted object was replaced");
    }

    fn only(&self, keep: impl Fn(&str) -> bool) -> Snapshot {
        only(&self.before, |object| keep(object["metadata"]["name"].as_str().unwrap()))
    }
}

async fn provision(client: &Client, clusters: &[&Value], machine: &Value) {
    let conditions = json!([{"type": "ControlPlaneInitialized", "status": "True"}]);
    let status = json!({"status": {"initialization": {"infrastructureProvisioned": true}, "conditions": conditions}});
    for cluster in clusters {
        client.patch_status(cluster, &status).await.unwrap();
    }
    client.patch_status(machine, &json!({"status": {"nodeRef": {"name": "node"}}})).await.unwrap();
}
