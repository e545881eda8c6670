//! The archives under a prefix: which there are, which is the newest, and which may go.

use std::{cmp::Reverse, num::NonZeroUsize};

use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use object_store::{ObjectMeta, ObjectStoreExt};

use crate::{Error, Retention, Stores, Url, client::Pace, name};

const SNIFFED_BYTES: u64 = 16;

/// An archive, as a listing shows it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listed {
    /// Where it is.
    pub url: Url,
    /// Its size.
    pub bytes: u64,
    /// The time in its name if that is dated, and otherwise when the store last changed it.
    pub time: Timestamp,
    /// Whether Ferry named it. No other archive counts as a prefix's newest, or is pruned.
    pub dated: bool,
}

/// What becomes of the dated archives under a prefix. Each list has the newest first.
#[derive(Debug, Default)]
pub struct Pruning {
    /// Those that stay.
    pub kept: Vec<Listed>,
    /// Those that would have stayed, but are no archives inside. They stay too, and do not count.
    pub suspect: Vec<Listed>,
    /// Those that go.
    pub removed: Vec<Listed>,
}

impl Stores {
    /// The archives directly under a prefix, newest first.
    pub async fn list(&self, prefix: &Url) -> Result<Vec<Listed>, Error> {
        if let Some(directory) = prefix.local_path() {
            // `object_store` lists a missing directory as empty, which would hide a disk that is not mounted.
            directory.read_dir().map_err(Error::failed("list", prefix))?;
        }
        let listing = self.client(prefix, Pace::Brief)?.list_with_delimiter(Some(&prefix.path)).await;
        let listed = |object: ObjectMeta| {
            let url = prefix.at(object.location);
            let named = name::time(url.name());
            let modified = Timestamp::from_millisecond(object.last_modified.timestamp_millis()).unwrap_or_default();
            Listed { url, bytes: object.size, time: named.unwrap_or(modified), dated: named.is_some() }
        };
        let objects = listing.map_err(Error::failed("list", prefix))?.objects.into_iter().map(listed);
        let mut archives: Vec<_> = objects.filter(|it| it.url.is_archive() && it.url.parent() == *prefix).collect();
        archives.sort_by_cached_key(|archive| Reverse((archive.time, archive.url.path.clone())));
        Ok(archives)
    }

    /// The archive that a URL names, or the newest under it if it is a prefix.
    pub async fn choose(&self, url: &Url) -> Result<Url, Error> {
        if url.is_archive() {
            return Ok(url.clone());
        }
        let newest = self.list(url).await?.into_iter().find(|archive| archive.dated);
        newest.map(|archive| archive.url).ok_or_else(|| Error::NoneDated(url.clone()))
    }

    /// Removes the dated archives that are older than the newest `keep` whose first bytes pass `is_archive`.
    pub async fn prune(
        &self,
        prefix: &Url,
        keep: NonZeroUsize,
        is_archive: fn(&[u8]) -> bool,
        dry_run: bool,
    ) -> Result<Pruning, Error> {
        self.retain(prefix, Retention { latest: keep, hourly: 0, daily: 0 }, is_archive, dry_run).await
    }

    /// The same, also keeping older ones by the hour and the day.
    pub async fn retain(
        &self,
        prefix: &Url,
        retention: Retention,
        is_archive: fn(&[u8]) -> bool,
        dry_run: bool,
    ) -> Result<Pruning, Error> {
        let mut kept = Vec::new();
        let client = self.client(prefix, Pace::Brief)?;
        let mut pruning = Pruning::default();
        for archive in self.list(prefix).await?.into_iter().filter(|archive| archive.dated) {
            let start = || client.get_range(&archive.url.path, 0..SNIFFED_BYTES);
            if !retention.keeps(archive.time, &kept) {
                pruning.removed.push(archive);
            } else if archive.bytes >= SNIFFED_BYTES
                && is_archive(&start().await.map_err(Error::failed("read", &archive.url))?)
            {
                kept.push(archive.time);
                pruning.kept.push(archive);
            } else {
                pruning.suspect.push(archive);
            }
        }
        if !dry_run {
            let paths: Vec<_> = pruning.removed.iter().rev().map(|archive| Ok(archive.url.path.clone())).collect();
            let deletes = client.delete_stream(stream::iter(paths).boxed()).map(|deleted| match deleted {
                Err(object_store::Error::NotFound { .. }) => Ok(()),
                deleted => deleted.map(drop),
            });
            deletes.try_collect::<()>().await.map_err(Error::failed("remove all the old archives in", prefix))?;
        }
        Ok(pruning)
    }
}
