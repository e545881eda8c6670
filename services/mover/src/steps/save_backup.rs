//! Copy, for a backup: writes the settled source to a directory or an archive.

use std::collections::{BTreeMap, HashSet};
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use ferry_api::mover::{Outcome, Phase};
use ferry_backup::{Components, NamespaceMetadata, Origin, Packer, Provider, Recipients, Writer};
use ferry_cluster::{Error, Fence};
use ferry_graph::{Code, Finding, Object, Rules};
use ferry_providers::live::Capture;
use ferry_store::Url;
use ferry_transfer::SourceSnapshot;
use ferry_transfer::object::unpaused::answer_to_pause;
use ferry_transfer::object::{managers, marks, merge, owners};
use serde_json::Value;
use tokio::runtime::Handle;

use crate::backups::archive::is_paused_in_backups;
use crate::backups::destination::Destination;
use crate::clusters::locked::Source;
use crate::clusters::namespaces;
use crate::context::Context;
use crate::events::tracker::Count;
use crate::failure::Failure;
use crate::providers::capture;
use crate::spec::types::BackupSpec;

/// The objects of a backup, on their way to the thread that writes them.
pub(crate) struct Contents {
    cx: Context,
    snapshot: SourceSnapshot,
    origin: Origin,
    namespaces: BTreeMap<String, NamespaceMetadata>,
    providers: Option<Arc<Capture>>,
    /// A snapshot has no lock.
    fence: Option<Fence>,
    /// Whether the providers have not been waited for, so that their answers to a pause must be made up.
    is_unanswered: bool,
    runtime: Handle,
}

impl Contents {
    /// Of a source that is paused, as far as that was possible.
    pub async fn new(
        cx: &Context,
        source: &Source,
        snapshot: SourceSnapshot,
        providers: Option<Arc<Capture>>,
    ) -> Result<Self, Failure> {
        let is_unanswered = snapshot.blocking().is_some() || snapshot.clusters().any(|it| !marks::is_paused(it));
        Ok(Self {
            fence: Some(source.fence.clone()),
            is_unanswered,
            ..Self::unlocked(cx, source, snapshot, providers).await?
        })
    }

    pub async fn unlocked(
        cx: &Context,
        source: &Source,
        snapshot: SourceSnapshot,
        providers: Option<Arc<Capture>>,
    ) -> Result<Self, Failure> {
        let client = cx.client(source);
        let metadata = async { Ok(namespaces::metadata_of(&client, snapshot.namespaces()).await?) };
        let (origin, namespaces) = tokio::try_join!(origin(cx, source, &snapshot), metadata)?;
        let runtime = Handle::current();
        Ok(Self { cx: cx.clone(), snapshot, origin, namespaces, providers, fence: None, is_unanswered: true, runtime })
    }

    /// Returns the URL of the archive, if it is one.
    pub async fn write(self, destination: Destination, recipients: &Recipients) -> Result<String, Failure> {
        match destination {
            Destination::Directory(directory) => self.write_directory(directory).await.map(|()| String::new()),
            Destination::Archive { url, .. } => {
                self.upload_archive(&url, recipients.clone()).await.map(|()| url.to_string())
            }
        }
    }

    async fn write_directory(self, directory: PathBuf) -> Result<(), Failure> {
        self.cx.events.phase(Phase::Copy, self.snapshot.objects.len());
        let write = move || {
            let mut writer = Writer::begin(&directory)?;
            self.add_each(|object, paused| writer.add(object, paused))?;
            self.components().into_iter().for_each(|it| writer.add_components(it));
            self.require_lock()?;
            Ok(writer.finish_with(self.origin, self.namespaces)?)
        };
        tokio::task::spawn_blocking(write).await.map_err(|_| Failure::interrupted())?
    }

    async fn upload_archive(self, url: &Url, recipients: Recipients) -> Result<(), Failure> {
        let cx = self.cx.clone();
        cx.events.phase(Phase::Copy, self.snapshot.objects.len());
        let name = url.to_string();
        let pack = move |sink: &mut dyn Write| {
            let mut packer = Packer::begin(&name, sink, &recipients)?;
            self.add_each(|object, paused| packer.add(object, paused))?;
            self.components().into_iter().for_each(|it| packer.add_components(it));
            packer.finish_with(self.origin.clone(), self.namespaces.clone())?;
            self.require_lock()
        };
        cx.config.stores.put(url, &cx.interrupt, pack).await
    }

    fn components(&self) -> Option<Components> {
        Some(Components(serde_json::to_string(self.providers.as_ref()?).expect("a capture has only text keys")))
    }

    fn add_each(&self, mut add: impl FnMut(&Value, bool) -> Result<(), ferry_backup::Error>) -> Result<(), Failure> {
        let unchosen = self.snapshot.unchosen();
        for (object, _) in self.snapshot.selected() {
            if self.cx.interrupt.is_cancelled() {
                return Err(Failure::interrupted());
            }
            let on_purpose = marks::is_paused_on_purpose(self.cx.rules(), object, &self.cx.id);
            let mut value = stored(self.cx.rules(), object, on_purpose, &unchosen);
            if let Some(answer) = answer_to_pause(self.cx.rules(), object).filter(|_| self.is_unanswered) {
                merge::apply(&mut value, &answer);
            }
            add(&value, on_purpose)?;
            self.cx.events.object(object.key(), Outcome::Saved, Count::InPhase);
        }
        Ok(())
    }

    /// A run that slept through a takeover must not replace a newer backup. It knows that it has not only while its
    /// last renewal is recent.
    fn require_lock(&self) -> Result<(), Failure> {
        let Some(fence) = &self.fence else { return Ok(()) };
        self.runtime.block_on(self.cx.interruptible(pass_within(fence, self.cx.config.patience, &self.origin.cluster)))
    }
}

/// The source's providers, if the request asks for them. One that cannot be taken is no reason to save nothing.
pub(crate) async fn providers(
    cx: &Context,
    spec: &BackupSpec,
    source: &Source,
) -> Result<Option<Arc<Capture>>, Failure> {
    if !spec.with_providers {
        return Ok(None);
    }
    let captured = capture::read(cx, source).await?;
    let objections = captured.providers.iter().chain(&captured.cert_manager).filter_map(capture::objection);
    cx.report(objections.map(Finding::lenient))?;
    Ok(Some(Arc::new(captured)))
}

async fn pass_within(fence: &Fence, timeout: Duration, cluster: &str) -> Result<(), Failure> {
    let expired = |_| Error::LockExpired { cluster: cluster.into(), action: "finish the backup".into() };
    Ok(tokio::time::timeout(timeout, fence.pass()).await.map_err(expired)??)
}

async fn origin(cx: &Context, source: &Source, snapshot: &SourceSnapshot) -> Result<Origin, Failure> {
    let providers = match cx.interruptible(cx.peers().providers(source.name())).await {
        // Discovery has already warned that they cannot be listed.
        Err(failure) if failure.code == Code::RightMissing => Vec::new(),
        providers => providers?,
    };
    let providers = providers.into_iter().map(|it| Provider {
        name: it.name,
        kind: it.r#type,
        version: it.version,
        namespace: it.namespace,
    });
    Ok(Origin {
        cluster: source.name().into(),
        namespaces: snapshot.namespaces().into_iter().collect(),
        contract: snapshot.contract.clone(),
        providers: providers.collect(),
    })
}

/// The object as its file holds it: with no trace of Ferry, paused only where a restore expects it, and without the
/// Clusters that share it but are not chosen among its owners.
fn stored(rules: &Rules, object: &Object, paused_on_purpose: bool, unchosen: &HashSet<&str>) -> Value {
    let key = object.key();
    let pause = if paused_on_purpose || is_paused_in_backups(key) {
        Some(marks::paused(rules, object, None))
    } else {
        marks::own_pause(object).map(|_| marks::unpaused(object))
    };
    let patches = [owners::detach(object, |uid| unchosen.contains(uid)), pause, managers::erase_trace(object)];
    let mut value = object.value();
    for patch in patches.into_iter().flatten() {
        merge::apply(&mut value, &patch);
    }
    value
}
