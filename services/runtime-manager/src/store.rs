//! Ledgers in ConfigMaps, one for each instance id.

use std::collections::{BTreeSet, HashSet};
use std::sync::{Arc, Mutex, MutexGuard};

use ferry_cluster::{Cluster, Deletion, Error, Listing, MANAGER, Projection, Reflector, version_of};
use ferry_graph::{Key, Kind, Object};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::sync::{Notify, OnceCell};

use crate::ledger::{FORMAT, Ledger};

const SORT: (&str, &str) = ("ferry.dev/record", "instance");
const INSTANCE: &str = "ferry.dev/instance-id";
/// With an operation's id, the label by which any replica finds its ledger.
const OPERATION: &str = "operation.ferry.dev/";
const MOST_CONFLICTS: usize = 100;

pub(crate) struct Store {
    cluster: Cluster,
    namespace: String,
    mirror: OnceCell<Reflector<Indexer>>,
    index: Arc<Index>,
}

/// One version of a ledger.
#[derive(Clone, Debug)]
pub(crate) struct Stored {
    pub ledger: Arc<Ledger>,
    /// Zero for one that has not been written.
    version: u64,
}

/// What should belong to one instance at most.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Claim {
    Operation(String),
    Shoot(String),
    Runtime(String),
}

#[derive(Default)]
struct Index {
    /// Orders that arrive together can make the same claim, so it may have several owners.
    owners: Mutex<BTreeSet<(Claim, String)>>,
    /// The instances that were written with operations pending, since the leader last looked.
    due: Mutex<HashSet<String>>,
    any_due: Notify,
}

struct Indexer(Arc<Index>);

impl Stored {
    pub fn empty(instance_id: &str) -> Self {
        Self { ledger: Arc::new(Ledger { instance_id: instance_id.into(), ..Ledger::default() }), version: 0 }
    }

    fn decode(object: &Object) -> Result<Self, Error> {
        let unreadable = |problem: String| Error::Record { name: object.key().to_string(), problem };
        let data = object.part(&["data"]);
        if data["format"] != FORMAT {
            return Err(unreadable(format!("it has format {}, and this release reads {FORMAT}", data["format"])));
        }
        let ledger = serde_json::from_str(data["ledger"].as_str().unwrap_or_default());
        let ledger = ledger.map_err(|error| unreadable(format!("it is broken at column {}", error.column())))?;
        Ok(Self { ledger: Arc::new(ledger), version: version_of(object) })
    }
}

impl Store {
    pub fn new(cluster: Cluster, namespace: &str) -> Self {
        Self { cluster, namespace: namespace.into(), mirror: OnceCell::new(), index: Arc::default() }
    }

    /// Starts the watch if need be. Until then, only [`Store::read`] and [`Store::find`] know of any ledger.
    pub async fn watch(&self) -> Result<(), Error> {
        self.mirror().await.map(drop)
    }

    /// Makes the cache hold every write that was made before now.
    pub async fn refresh(&self) -> Result<(), Error> {
        self.mirror().await?.refresh().await
    }

    /// The ledger as it is now; an empty one if there is none.
    pub async fn read(&self, instance_id: &str) -> Result<Stored, Error> {
        self.read_through(&self.cluster, instance_id).await
    }

    /// The ledger with every write of this process, and perhaps without the latest of others.
    pub fn cached(&self, instance_id: &str) -> Option<Stored> {
        self.mirror.get()?.get(&name_of(instance_id))?.ok()
    }

    /// Every ledger that this release can read, as cached.
    pub async fn all(&self) -> Result<Vec<Stored>, Error> {
        Ok(self.mirror().await?.all().into_iter().flatten().collect())
    }

    /// How many of a user's operations run or wait, as far as the cache knows.
    pub fn pending_of(&self, user: &str) -> usize {
        let all = self.mirror.get().into_iter().flat_map(Reflector::all).flatten();
        all.map(|stored| stored.ledger.pending().filter(|entry| entry.operation.started_by == user).count()).sum()
    }

    /// Whether an instance other than this one has something, as far as the cache knows.
    pub fn is_taken(&self, claim: &Claim, instance_id: &str) -> bool {
        self.owners(claim).iter().any(|owner| owner != instance_id)
    }

    /// The ledger that holds an operation, perhaps a moment old.
    pub async fn find(&self, operation: &str) -> Result<Option<Stored>, Error> {
        if let Some(stored) = self.owners(&Claim::Operation(operation.into())).first().and_then(|it| self.cached(it)) {
            return Ok(Some(stored));
        }
        let labels = format!("{}={},{OPERATION}{operation}", SORT.0, SORT.1);
        let listing = Listing { labels: &labels, ..Listing::whole(&self.namespace) };
        self.cluster.list(&Kind::config_map(), listing, Some).await?.first().map(Stored::decode).transpose()
    }

    /// Waits for a later version. `None` if the ledger was deleted.
    pub async fn next(&self, stored: &Stored) -> Result<Option<Stored>, Error> {
        self.mirror().await?.newer_than(&name_of(&stored.ledger.instance_id), stored.version).await.transpose()
    }

    /// Waits until some instances have been written with operations pending, and returns their ids.
    pub async fn due(&self) -> HashSet<String> {
        self.index.any_due.notified().await;
        std::mem::take(&mut *lock(&self.index.due))
    }

    /// Writes what `change` makes of a ledger, and asks `change` again after each conflict. A conflict may be with
    /// this call's own write, whose reply was lost, so `change` must recognize its own work.
    pub async fn change<T, E: From<Error>>(
        &self,
        cluster: &Cluster,
        mut stored: Stored,
        mut change: impl FnMut(&mut Ledger) -> Result<T, E>,
    ) -> Result<(Stored, T), E> {
        let mut conflicts = 0;
        loop {
            let mut ledger = Ledger::clone(&stored.ledger);
            let outcome = change(&mut ledger)?;
            if ledger == *stored.ledger {
                return Ok((stored, outcome));
            }
            match self.write(cluster, ledger, stored.version).await {
                Ok(written) => return Ok((written, outcome)),
                Err(error) if error.is_denied() || conflicts == MOST_CONFLICTS => return Err(error.into()),
                Err(error) if error.is_conflict() || (error.is_not_found() && stored.version > 0) => conflicts += 1,
                Err(error) => return Err(error.into()),
            }
            stored = self.read_through(cluster, &stored.ledger.instance_id).await?;
        }
    }

    /// Deletes a ledger, unless it has changed.
    pub async fn delete(&self, cluster: &Cluster, stored: &Stored) -> Result<(), Error> {
        let found = cluster.get_metadata(&Kind::config_map(), &self.key(&stored.ledger.instance_id)).await?;
        let Some(object) = found.filter(|object| version_of(object) == stored.version) else { return Ok(()) };
        cluster.delete(&object, Deletion::IfUnchanged).await.map(drop)
    }

    async fn read_through(&self, cluster: &Cluster, instance_id: &str) -> Result<Stored, Error> {
        match cluster.get(&Kind::config_map(), &self.key(instance_id)).await? {
            Some(object) => Ok(self.remember(Stored::decode(&object)?)),
            None => Ok(Stored::empty(instance_id)),
        }
    }

    async fn write(&self, cluster: &Cluster, ledger: Ledger, version: u64) -> Result<Stored, Error> {
        let (kind, key) = (Kind::config_map(), self.key(&ledger.instance_id));
        let mut body = encode(&key, &ledger);
        let written = if version == 0 {
            cluster.create(&kind, &key, &body, MANAGER).await?
        } else {
            body["metadata"]["resourceVersion"] = version.to_string().into();
            cluster.replace(&kind, &key, &body).await?
        };
        Ok(self.remember(Stored { ledger: Arc::new(ledger), version: version_of(&written) }))
    }

    fn owners(&self, claim: &Claim) -> Vec<String> {
        let owners = lock(&self.index.owners);
        let claimed = owners.range((claim.clone(), String::new())..).take_while(|(it, _)| it == claim);
        claimed.map(|(_, owner)| owner.clone()).collect()
    }

    fn remember(&self, stored: Stored) -> Stored {
        if let Some(mirror) = self.mirror.get() {
            mirror.offer(&name_of(&stored.ledger.instance_id), stored.version, Ok(stored.clone()));
        }
        stored
    }

    async fn mirror(&self) -> Result<&Reflector<Indexer>, Error> {
        let labels = format!("{}={}", SORT.0, SORT.1);
        let start = || {
            Reflector::start(&self.cluster, Kind::config_map(), &self.namespace, &labels, Indexer(self.index.clone()))
        };
        self.mirror.get_or_try_init(start).await
    }

    fn key(&self, instance_id: &str) -> Key {
        Kind::config_map().key(&self.namespace, &name_of(instance_id))
    }
}

impl Projection for Indexer {
    type Image = Result<Stored, Error>;

    fn image(&self, object: Object) -> Self::Image {
        Stored::decode(&object).inspect_err(|error| tracing::warn!(%error, "a record was passed over"))
    }

    fn changed(&self, _: &str, before: Option<&Self::Image>, after: Option<&Self::Image>) {
        let mut owners = lock(&self.0.owners);
        if let Some(Ok(Stored { ledger, .. })) = before {
            for claim in claims(ledger) {
                owners.remove(&(claim, ledger.instance_id.clone()));
            }
        }
        let Some(Ok(Stored { ledger, .. })) = after else { return };
        owners.extend(claims(ledger).map(|claim| (claim, ledger.instance_id.clone())));
        if ledger.running().is_some() {
            lock(&self.0.due).insert(ledger.instance_id.clone());
            self.0.any_due.notify_one();
        }
    }
}

fn claims(ledger: &Ledger) -> impl Iterator<Item = Claim> {
    let instance = ledger.state.as_ref().map(|state| &state.instance);
    let operations = ledger.entries.iter().map(|entry| Claim::Operation(entry.operation.id.clone()));
    let shoot = instance.map(|it| Claim::Shoot(it.shoot_name.clone()));
    operations.chain(shoot).chain(instance.and_then(|it| it.runtime_name()).map(Claim::Runtime))
}

/// An instance id may have capitals and underscores, which a name may not.
fn name_of(instance_id: &str) -> String {
    format!("ferry-instance-{}", hex::encode(&Sha256::digest(instance_id)[..16]))
}

fn encode(key: &Key, ledger: &Ledger) -> Value {
    let mut labels = json!({SORT.0: SORT.1, INSTANCE: ledger.instance_id});
    ledger.entries.iter().for_each(|entry| labels[format!("{OPERATION}{}", entry.operation.id)] = "".into());
    let text = serde_json::to_string(ledger).expect("a ledger is plain data");
    json!({"metadata": {"name": key.name, "labels": labels}, "data": {"format": FORMAT, "ledger": text}})
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("no code panics while it holds the index")
}
