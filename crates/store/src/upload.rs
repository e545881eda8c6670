//! Streams an archive to its store, where it appears with the last request or never.

use std::{
    io::{self, Write},
    mem,
    sync::Arc,
    time::Duration,
};

use object_store::{MultipartUpload, ObjectStore, ObjectStoreExt};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use crate::{Error, Stores, Url, client::Pace, local};

/// The least that S3 takes. Some stores also want all parts but the last to be equal.
const PART_BYTES: usize = 5 << 20;
const ABORT_TIMEOUT: Duration = Duration::from_secs(10);

impl Stores {
    /// Tells whether an archive is there already, which also shows that its store answers. It writes nothing.
    pub async fn exists(&self, archive: &Url) -> Result<bool, Error> {
        Ok(self.list(&archive.parent()).await?.iter().any(|listed| listed.url == *archive))
    }

    /// Checks the right to write an archive, and leaves nothing behind. In a remote store it begins an upload and
    /// aborts it, which a dry run leaves out.
    pub async fn check_writable(&self, archive: &Url, dry_run: bool) -> Result<(), Error> {
        if let Some(directory) = archive.parent().local_path() {
            return local::check_writable(&directory).map_err(Error::failed("write", archive));
        }
        if !dry_run {
            let client = self.client(archive, Pace::Brief)?;
            abort(client.put_multipart(&archive.path).await.map_err(Error::failed("write", archive))?).await;
        }
        Ok(())
    }

    /// Makes an archive of what `produce` writes, on a thread that may block. Unless `produce` succeeds, nothing
    /// appears, and an earlier archive of that name stays.
    pub async fn put<E: From<Error> + Send + 'static>(
        &self,
        archive: &Url,
        stop: &CancellationToken,
        produce: impl FnOnce(&mut dyn Write) -> Result<(), E> + Send + 'static,
    ) -> Result<(), E> {
        let mut upload = Upload {
            client: self.client(archive, Pace::Patient)?,
            archive: archive.clone(),
            stop: stop.clone(),
            part: Vec::new(),
            multipart: None,
            failure: None,
        };
        let work = move || {
            if let Some(path) = upload.archive.local_path() {
                return local::write(&upload.archive, &path, produce);
            }
            let produced = produce(&mut upload);
            // The producer knows only that its stream broke.
            let outcome = upload.failure.take().map_or(produced, |failure| Err(failure.into()));
            let outcome = outcome.and_then(|()| Ok(upload.send(true)?));
            if let (Err(_), Some(multipart)) = (&outcome, upload.multipart) {
                Handle::current().block_on(abort(multipart));
            }
            outcome
        };
        tokio::task::spawn_blocking(work).await.map_err(Error::failed("write", archive))?
    }
}

/// Parts that stay behind are no archive, so a store that does not answer is not waited for.
async fn abort(mut multipart: Box<dyn MultipartUpload>) {
    let _ = tokio::time::timeout(ABORT_TIMEOUT, multipart.abort()).await;
}

struct Upload {
    client: Arc<dyn ObjectStore>,
    archive: Url,
    stop: CancellationToken,
    part: Vec<u8>,
    /// `None` while all fits into one part.
    multipart: Option<Box<dyn MultipartUpload>>,
    failure: Option<Error>,
}

impl Upload {
    fn send(&mut self, is_last: bool) -> Result<(), Error> {
        let (part, path) = (mem::take(&mut self.part).into(), &self.archive.path);
        let requests = async {
            let multipart = match &mut self.multipart {
                Some(multipart) => multipart,
                None if is_last => return self.client.put(path, part).await.map(drop),
                none => none.insert(self.client.put_multipart(path).await?),
            };
            multipart.put_part(part).await?;
            if is_last { multipart.complete().await.map(drop) } else { Ok(()) }
        };
        let sent = Handle::current().block_on(self.stop.run_until_cancelled(requests));
        sent.ok_or(Error::Interrupted)?.map_err(Error::failed("upload", &self.archive))
    }
}

impl Write for Upload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.failure.is_none() && self.part.len() == PART_BYTES && !bytes.is_empty() {
            self.failure = self.send(false).err();
        }
        if self.failure.is_some() {
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        let taken = bytes.len().min(PART_BYTES - self.part.len());
        self.part.extend_from_slice(&bytes[..taken]);
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
