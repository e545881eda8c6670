//! Archives on a local disk, in a real S3 server, in Azure's emulator, and behind a stand-in for Google.

#![allow(clippy::unwrap_used, reason = "a test that cannot go on has failed")]

mod azure;
mod google;
mod local;
mod s3;

use std::num::NonZeroUsize;

use ferry_store::{Error, Listed, Stores, Url};
use tokio_util::sync::CancellationToken;

const SOUND: &[u8] = b"an archive, for all that a store can tell";

/// An archive of three parts.
fn large() -> Vec<u8> {
    (0..251).collect::<Vec<u8>>().repeat(44_000)
}

fn under(prefix: &Url, name: &str) -> Url {
    format!("{prefix}/{name}").parse().unwrap()
}

fn of_day(prefix: &Url, day: u8) -> Url {
    under(prefix, &format!("ferry-2026010{day}T000000.000Z-0123abcd.tar.zst"))
}

async fn put(stores: &Stores, url: &Url, bytes: impl Into<Vec<u8>>) -> Result<(), Error> {
    let bytes = bytes.into();
    stores.put(url, &CancellationToken::new(), move |sink| sink.write_all(&bytes).map_err(|_| Error::Interrupted)).await
}

async fn get(stores: &Stores, url: &Url) -> Result<Vec<u8>, Error> {
    let read = |source: &mut dyn std::io::Read| {
        let mut bytes = Vec::new();
        source.read_to_end(&mut bytes).map(|_| bytes)
    };
    stores.get(url, read).await.map(Result::unwrap)
}

fn urls(listed: &[Listed]) -> Vec<Url> {
    listed.iter().map(|archive| archive.url.clone()).collect()
}

/// What must hold in every store. The prefix starts empty, but for a folder named `deeper`.
async fn check_retention(stores: &Stores, prefix: &Url) {
    assert_eq!(stores.choose(prefix).await.unwrap_err().reason(), "ARCHIVE_NOT_FOUND");
    assert_eq!(get(stores, &of_day(prefix, 1)).await.unwrap_err().reason(), "ARCHIVE_NOT_FOUND");
    let day = |day| of_day(prefix, day);
    let others =
        [under(prefix, "before upgrade.tar.zst"), under(prefix, "notes.txt"), of_day(&under(prefix, "deeper"), 1)];
    for url in [4, 1, 3, 2].map(day).iter().chain(&others) {
        stores.check_writable(url, false).await.unwrap();
        put(stores, url, SOUND).await.unwrap();
    }
    assert_eq!(stores.choose(prefix).await.unwrap(), day(4));
    assert!(stores.exists(&others[0]).await.unwrap() && !stores.exists(&day(5)).await.unwrap());
    put(stores, &day(5), "something else under an archive's name").await.unwrap();
    put(stores, &day(6), "").await.unwrap();

    for (dry_run, left) in [(true, 7), (false, 5)] {
        let keep = NonZeroUsize::new(2).unwrap();
        let pruning = stores.prune(prefix, keep, |start| SOUND.starts_with(start), dry_run).await.unwrap();
        let lists = [pruning.suspect, pruning.kept, pruning.removed].map(|list| urls(&list));
        assert_eq!(lists, [[6, 5].map(day), [4, 3].map(day), [2, 1].map(day)]);
        assert_eq!(stores.list(prefix).await.unwrap().len(), left);
    }
    for url in [4, 3].map(day).iter().chain(&others) {
        assert_eq!(get(stores, url).await.unwrap(), SOUND);
    }
}

/// A producer that gives up after more than one part leaves the earlier archive.
async fn check_failed_producer(stores: &Stores, archive: &Url) {
    put(stores, archive, SOUND).await.unwrap();
    let give_up = |sink: &mut dyn std::io::Write| {
        sink.write_all(&vec![1; 6 << 20]).unwrap();
        Err(Error::Interrupted)
    };
    stores.put(archive, &CancellationToken::new(), give_up).await.unwrap_err();
    assert_eq!(get(stores, archive).await.unwrap(), SOUND);
}
