//! A backup, read as the source of a restore.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use ferry_api::inventory::{Inventory, Provider};
use ferry_backup::{Backup, NamespaceMetadata, ObjectId, Problem, StoredObject, Unpacked};
use ferry_graph::rules::Moves;
use ferry_graph::{Code, Facts, Fate, Finding, Graph, Key, Kind, Object, Rules, Scope};
use ferry_providers::live::Capture;
use ferry_store::Url;
use ferry_transfer::SourceSnapshot;
use ferry_transfer::object::{marks, merge};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tonic::Status;

use super::dump;
use crate::config::Config;
use crate::failure::Failure;
use crate::location::Location;

pub(crate) struct Archive {
    /// With guessed plurals, until a target has named the real ones.
    objects: Vec<Object>,
    problems: Vec<Finding>,
    /// `None` for a backup without a manifest.
    pub inventory: Option<Inventory>,
    pub namespace_metadata: BTreeMap<String, NamespaceMetadata>,
    /// The source's providers, if they were saved.
    pub providers: Option<Arc<Capture>>,
}

/// The RPC error for a directory that cannot be used at all.
pub(crate) fn unusable(cause: impl ToString) -> Status {
    Failure::new(Code::BackupUnusable, cause.to_string(), "").into()
}

/// Does the work of the backup format on a thread that may block.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, ferry_backup::Error> + Send + 'static,
) -> Result<T, Failure> {
    Ok(tokio::task::spawn_blocking(work).await.map_err(unusable)??)
}

pub(crate) async fn download(config: &Config, archive: &Url, accept_edits: bool) -> Result<Unpacked, Failure> {
    let name = archive.to_string();
    let identities = config.identities.clone();
    Ok(config
        .stores
        .get(archive, move |source| ferry_backup::unpack(&name, source, &identities, accept_edits))
        .await??)
}

impl Archive {
    /// The directory or the one archive that a location stands for, if requests may use it.
    pub async fn find(config: &Config, location: &Location) -> Result<Location, Status> {
        Ok(match config.backup_root.permit(location)? {
            Location::Url(url) => Location::Url(config.stores.choose(&url).await.map_err(Failure::from)?),
            directory => directory,
        })
    }

    /// Reads what [`find`](Self::find) has found.
    pub async fn open(config: &Config, location: &Location, accept_edits: bool) -> Result<Self, Failure> {
        let backup = match location.clone() {
            Location::Directory(directory) => blocking(move || ferry_backup::read(&directory, accept_edits)).await?,
            Location::Url(url) => download(config, &url, accept_edits).await?.backup,
        };
        blocking(move || Ok(Self::new(backup))).await
    }

    fn new(Backup { origin, namespaces, components, objects: stored, problems }: Backup) -> Self {
        let mut problems: Vec<Finding> = problems.into_iter().map(finding).collect();
        let mut objects = Vec::new();
        let mut uids = BTreeSet::new();
        for stored in stored {
            let problem =
                |message| Finding::blocker(Code::ObjectInvalid, message, "repair its file").about(&key(&stored.id));
            match restorable(&stored) {
                Some(object) if uids.insert(object.uid().to_owned()) => objects.push(object),
                Some(_) => problems.push(problem("another object in the backup has the same uid")),
                None => problems.push(problem("its metadata is not valid: labels, annotations and names are strings")),
            }
        }
        let provider = |it: ferry_backup::Provider| Provider {
            name: it.name,
            r#type: it.kind,
            version: it.version,
            namespace: it.namespace,
            ..Provider::default()
        };
        let inventory = origin
            .map(|it| Inventory { contract: it.contract, providers: it.providers.into_iter().map(provider).collect() });
        let providers = components.map(|it| serde_json::from_str(&it.0)).transpose().unwrap_or_else(|_| {
            let message = "the providers in the manifest cannot be read, so a recovery cannot install them";
            problems.push(Finding::warning(
                Code::ManifestDamaged,
                message,
                "install them with `ferry providers install`",
            ));
            None
        });
        Self { objects: dump::relinked(objects), problems, inventory, namespace_metadata: namespaces, providers }
    }

    /// Tells this backup from others, wherever it lies and however it is formatted.
    pub fn fingerprint(&self) -> String {
        let names: BTreeSet<String> = self.objects.iter().map(|it| format!("{} {}\n", it.key(), it.uid())).collect();
        hex::encode(names.into_iter().fold(Sha256::new(), Digest::chain_update).finalize())
    }

    pub fn is_damaged(&self) -> bool {
        self.damage().is_some()
    }

    /// The first problem that forbids a restore.
    pub fn damage(&self) -> Option<&Finding> {
        self.problems.iter().find(|problem| problem.blocks())
    }

    pub fn into_objects(self) -> Vec<Object> {
        self.objects
    }

    /// The name of a Cluster that a scope does not cover.
    pub fn cluster_outside(&self, scope: &Scope) -> Option<&Key> {
        let is_covered = |it: &Object| {
            scope.namespaces.contains(&it.key().namespace) && scope.choice.covers(it.key(), &it.meta().labels)
        };
        self.objects.iter().find(|it| it.key().is_cluster() && !is_covered(it)).map(Object::key)
    }

    /// The namespaces that were backed up, as opposed to those of shared classes and of providers' credentials.
    pub fn home_namespaces(&self) -> Vec<String> {
        let holding = |test: fn(&Key) -> bool| {
            Vec::from_iter(
                self.objects.iter().map(Object::key).filter(|key| test(key)).map(|key| key.namespace.clone()),
            )
        };
        let tests: [fn(&Key) -> bool; 3] =
            [Key::is_cluster, |key| key.is_class() || key.is_resource_set(), |key| !key.namespace.is_empty()];
        tests.into_iter().map(holding).find(|namespaces| !namespaces.is_empty()).unwrap_or_default()
    }

    /// The namespace of each object. That of a cluster-scoped one is empty.
    pub fn namespaces(&self) -> impl Iterator<Item = &str> {
        self.objects.iter().map(|object| object.key().namespace.as_str())
    }

    pub fn kinds(&self) -> BTreeSet<Arc<Kind>> {
        self.objects.iter().map(|object| object.kind().clone()).collect()
    }

    /// The backup's graph, with each kind as the target knows it.
    pub fn snapshot(&self, target_kinds: &[Arc<Kind>], scope: &Scope, rules: &Rules) -> SourceSnapshot {
        let mut findings = self.problems.clone();
        let mut objects = HashMap::new();
        let mut skipped = BTreeSet::new();
        for object in &self.objects {
            if let Some((_, file)) = rules.of(object.key()).moves.filter(|(moves, _)| *moves == Moves::Never)
                && skipped.insert(object.kind())
            {
                let message = format!("the backup's {} are not restored, by {file}", object.kind());
                findings.push(Finding::warning(Code::ContentSkipped, message, "if they are needed, say so in --rules"));
            }
            if self.inventory.is_none() && dump::belongs_to_its_cluster(object) {
                let message = "every cluster makes its own, so it is not restored";
                findings.push(Finding::warning(Code::ContentSkipped, message, "").about(object.key()));
                continue;
            }
            let guessed = object.kind();
            let known = target_kinds.iter().find(|kind| kind.has(object.key()) && kind.version == guessed.version);
            let object = match known {
                Some(kind) if kind.namespaced != guessed.namespaced => {
                    let message = "its namespace does not fit the scope of its kind on the target";
                    findings
                        .push(Finding::blocker(Code::ObjectInvalid, message, "repair its file").about(object.key()));
                    object.clone()
                }
                Some(kind) => Object::from_value(kind.clone(), &object.value()).expect("it has been parsed before"),
                None => object.clone(),
            };
            objects.insert(object.key().clone(), object);
        }
        let kinds: BTreeSet<Arc<Kind>> = objects.values().map(|object| object.kind().clone()).collect();
        let facts = objects.values().map(|object| Facts::alone_by_rules(rules, object));
        let mut graph = Graph::select(facts.collect(), scope);
        // No source is left for a GitOps tool to write to, and what is terminating is left out below.
        graph.findings.retain(|finding| !matches!(finding.code(), Code::GitopsManaged | Code::Terminating));
        findings.append(&mut graph.findings);
        for node in graph.nodes.iter().filter(|node| !node.is_selected()) {
            objects.remove(&node.key);
        }
        findings.extend(leave_out_terminating(&mut graph, &mut objects));
        graph.findings = findings;
        SourceSnapshot { graph, kinds: kinds.into_iter().collect(), objects, ..SourceSnapshot::default() }
    }
}

/// A create would bring them back to life. Their dependents would have gone with them.
fn leave_out_terminating(graph: &mut Graph, objects: &mut HashMap<Key, Object>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for step in graph.order() {
        let orphaned = !step.after.is_empty() && step.after.iter().all(|&owner| !graph.nodes[owner].is_selected());
        let node = &mut graph.nodes[step.node];
        if (orphaned && !node.key.is_cluster()) || objects[&node.key].meta().deletion_timestamp.is_some() {
            node.fate = Fate::LeftBehind;
            objects.remove(&node.key);
            let message = "it or its owner was being deleted when the backup was made, so it is not restored";
            findings.push(
                Finding::warning(Code::Terminating, message, "check that what it stood for is gone").about(&node.key),
            );
        }
    }
    findings
}

/// The object as it was before the backup paused it.
fn restorable(stored: &StoredObject) -> Option<Object> {
    let ObjectId { group, kind: name, namespace, .. } = stored.id.clone();
    let mut value: Value = serde_json::from_str(stored.json.get()).ok()?;
    let version = value["apiVersion"].as_str()?.rsplit('/').next()?.to_owned();
    let kind =
        Arc::new(Kind { group, version, plural: Kind::usual_plural(&name), name, namespaced: !namespace.is_empty() });
    if value["metadata"]["uid"].as_str().is_none_or(str::is_empty) {
        merge::apply(&mut value, &json!({"metadata": {"uid": dump::made_up_uid(&kind, &namespace, &stored.id.name)}}));
    }
    let object = Object::from_value(kind.clone(), &value).ok()?;
    let key = object.key();
    // Any other object's file has it as it was.
    if is_paused_in_backups(key) {
        let on_purpose = stored.paused_before.then(|| marks::paused(&Rules::default(), &object, None));
        merge::apply(&mut value, &on_purpose.unwrap_or_else(|| marks::unpaused(&object)));
    }
    Object::from_value(kind, &value).ok()
}

/// clusterctl's restore relies on finding these paused, and lifts no other pause.
pub(crate) fn is_paused_in_backups(key: &Key) -> bool {
    key.is_cluster() || key.is_class()
}

fn key(id: &ObjectId) -> Key {
    Key::new(&id.group, &id.kind, &id.namespace, &id.name)
}

fn finding(Problem { blocks, reason, object, message, remedy }: Problem) -> Finding {
    let finding = Finding { object: object.as_ref().map(key), ..Finding::blocker(reason, message, remedy) };
    if blocks { finding } else { finding.lenient() }
}
