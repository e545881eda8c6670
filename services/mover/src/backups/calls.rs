//! What can be done with backups outside any operation: list, verify, compare, extract and prune them.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use ferry_api::discovery::{Selection, StreamGraphRequest};
use ferry_api::mover::diff_backup_request::Other;
use ferry_api::mover::{self as api, *};
use ferry_api::operation::newest_first;
use ferry_api::parse_selection;
use ferry_api::status::invalid;
use ferry_graph::{Code, Finding, Kind, Object, Rules, Scope};
use ferry_server::{Caller, Right};
use ferry_store::{Listed, Retention, Url};
use tonic::Status;

use super::archive::{Archive, blocking, download};
use super::difference;
use super::permit::Permit;
use crate::clusters::read::read;
use crate::config::Config;
use crate::failure::Failure;
use crate::location::{Location, parse_directory, parse_url};
use crate::peers::Peers;

// These keep each answer within the 4 MiB that gRPC clients take by default.
const MOST_LISTED: usize = 1000;
const MOST_SUSPECTS: usize = 100;
const DIFFERENCES_IN_A_MESSAGE: usize = 50;

pub(crate) async fn list(config: &Config, request: ListBackupsRequest) -> Result<ListBackupsResponse, Status> {
    let prefix = prefix(config, &request.url)?;
    let listed = config.stores.list(&prefix).await.map_err(Failure::from)?;
    let (archives, next_page_token) = ferry_api::page(
        listed.iter().map(to_archive).collect(),
        |it| newest_first(it.time, &it.url),
        &prefix.to_string(),
        request.page_size,
        &request.page_token,
    )?;
    Ok(ListBackupsResponse { archives, next_page_token })
}

pub(crate) async fn verify(config: &Config, request: VerifyBackupRequest) -> Result<VerifyBackupResponse, Status> {
    let location = Archive::find(config, &Location::parse("location", request.location.as_ref())?).await?;
    let mut response = VerifyBackupResponse { archive: location.archive_url(), ..Default::default() };
    let mut findings = match Archive::open(config, &location, false).await {
        Ok(archive) => {
            // No rule, so that every object is checked and counted.
            let snapshot = archive.snapshot(&[], &Scope { everything: true, ..Scope::default() }, &Rules::only([]));
            response.has_manifest = archive.inventory.is_some();
            response.object_count = snapshot.objects.len() as u32;
            snapshot.graph.findings
        }
        // Here the archive is at fault, and not the mover's keys or its way to the store.
        Err(failure) if matches!(failure.code, Code::ArchiveDamaged | Code::ArchiveUnsafe | Code::ArchiveTooLarge) => {
            vec![Finding::blocker(failure.code, failure.message, "")]
        }
        Err(failure) => return Err(failure.into()),
    };
    findings.sort_by_key(|finding| !finding.blocks());
    response.valid = !findings.iter().any(Finding::blocks);
    response.omitted_findings = findings.len().saturating_sub(MOST_LISTED) as u32;
    response.findings = findings.into_iter().take(MOST_LISTED).map(Into::into).collect();
    Ok(response)
}

pub(crate) async fn diff(
    config: &Config,
    caller: &Caller,
    request: DiffBackupRequest,
) -> Result<Vec<DiffBackupResponse>, Status> {
    let permit = Permit::take_for(caller).await?;
    let open = async |field: &str, location: Option<&BackupLocation>| {
        let location = Archive::find(config, &Location::parse(field, location)?).await?;
        let config = config.clone();
        let found = location.clone();
        let accept_edits = request.accept_edits;
        let archive = permit.spend(async move { Ok(Archive::open(&config, &found, accept_edits).await?) }).await?;
        match archive.damage() {
            Some(finding) => Err(damaged(&location, finding.code(), &finding.message)),
            None => Ok((archive, location.archive_url())),
        }
    };
    let other = request.other.as_ref().ok_or_else(|| invalid("other", "name another backup, or a cluster"))?;
    let (old, old_archive) = open("location", request.location.as_ref()).await?;
    let (new, new_archive) = match other {
        Other::OtherLocation(_) if request.selection.is_some() => {
            return Err(invalid("selection", "it applies only to a comparison with a cluster"));
        }
        Other::OtherLocation(location) => {
            let (archive, url) = open("other_location", Some(location)).await?;
            (archive.into_objects(), url)
        }
        Other::Cluster(cluster) => {
            let mut selection = request.selection.clone().unwrap_or_default();
            if selection.namespaces.is_empty() && !selection.all_namespaces {
                selection.namespaces = old.home_namespaces();
                selection.namespaces.sort_unstable();
                selection.namespaces.dedup();
            }
            parse_selection(Some(&selection))?;
            let right = Right::to("backup", "clusters").named(cluster);
            caller.require(&right.clone().within_each(&selection.namespaces)).await?;
            if !selection.rules.is_empty() {
                caller.require(std::slice::from_ref(&right)).await?;
            }
            selection.confined |= !caller.may(&[right]).await?;
            (live_objects(config, cluster, &selection).await?, String::new())
        }
    };
    let comparing = blocking(move || Ok(difference::between(&old.into_objects(), &new)));
    let (differences, same_count) = permit.spend(async move { Ok(comparing.await?) }).await?;
    let header = DiffBackupResponse { differences: Vec::new(), same_count, old_archive, new_archive };
    let batch = |batch: &[ObjectDifference]| DiffBackupResponse { differences: batch.into(), ..header.clone() };
    Ok(differences.chunks(DIFFERENCES_IN_A_MESSAGE).chain([&[][..]]).map(batch).collect())
}

/// What a backup of this selection would hold.
async fn live_objects(config: &Config, name: &str, selection: &Selection) -> Result<Vec<Object>, Status> {
    let cluster = config.registry.connect(name).await?;
    let peers = Peers::new(config, Duration::ZERO);
    let request = StreamGraphRequest { cluster: name.into(), selection: Some(selection.clone()), ..Default::default() };
    let (header, graph) = peers.graph(request).await?;
    let kinds: Vec<Arc<Kind>> = header.kinds.into_iter().map(|kind| Arc::new(kind.into())).collect();
    let selected = graph.nodes.into_iter().filter(|node| node.is_selected());
    let wanted = selected.filter_map(|node| Some((kinds.iter().find(|kind| kind.has(&node.key))?.clone(), node.key)));
    Ok(read(&cluster, wanted.collect()).await?.into_values().collect())
}

pub(crate) async fn extract(config: &Config, request: ExtractBackupRequest) -> Result<ExtractBackupResponse, Status> {
    let directory = config.backup_root.permit_directory(&parse_directory("directory", &request.directory)?)?;
    let location = Archive::find(config, &Location::Url(parse_url("url", &request.url)?)).await?;
    let unpacked = download(config, location.url().expect("a URL leads to an archive"), false).await?;
    if let Some(problem) = unpacked.backup.problems.iter().find(|problem| problem.blocks) {
        return Err(damaged(&location, problem.reason.into(), &problem.message));
    }
    let object_count = unpacked.backup.objects.len() as u32;
    blocking(move || unpacked.extract(&directory)).await?;
    Ok(ExtractBackupResponse { archive: location.archive_url(), object_count })
}

pub(crate) async fn prune(config: &Config, request: PruneBackupsRequest) -> Result<PruneBackupsResponse, Status> {
    let keep = NonZeroUsize::new(request.keep as usize).ok_or_else(|| invalid("keep", "keep at least 1 archive"))?;
    let retention =
        Retention { latest: keep, hourly: request.keep_hourly as usize, daily: request.keep_daily as usize };
    let prefix = prefix(config, &request.url)?;
    let pruning = config.stores.retain(&prefix, retention, ferry_backup::starts_like_an_archive, request.validate_only);
    let pruning = pruning.await.map_err(Failure::from)?;
    Ok(PruneBackupsResponse {
        removed: pruning.removed.iter().take(MOST_LISTED).map(to_archive).collect(),
        removed_count: pruning.removed.len() as u32,
        kept_count: pruning.kept.len() as u32,
        suspect: pruning.suspect.iter().take(MOST_SUSPECTS).map(to_archive).collect(),
    })
}

fn prefix(config: &Config, url: &str) -> Result<Url, Status> {
    let url = parse_url("url", url)?;
    if url.is_archive() {
        return Err(invalid("url", format!("it names one archive; give its prefix, {}", url.parent())));
    }
    config.backup_root.permit_url(&url).map(|()| url)
}

fn damaged(location: &Location, code: Code, first_problem: &str) -> Status {
    let message = format!("the backup in {location} is not valid: {first_problem}; `ferry backup verify` tells all");
    Failure::new(code, message, "").into()
}

fn to_archive(Listed { url, bytes, time, dated }: &Listed) -> api::Archive {
    api::Archive {
        url: url.to_string(),
        size_bytes: *bytes,
        time: Some(pbjson_types::Timestamp { seconds: time.as_second(), nanos: time.subsec_nanosecond() }),
        encrypted: url.is_named_encrypted(),
        dated: *dated,
    }
}
