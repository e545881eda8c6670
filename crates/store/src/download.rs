//! Streams an archive from its store.

use std::io::{self, Read};

use bytes::{Buf, Bytes};
use futures::{StreamExt, stream::BoxStream};
use object_store::ObjectStoreExt;
use tokio::runtime::Handle;

use crate::{Error, Stores, Url, client::Pace};

impl Stores {
    /// Lets `consume` read an archive, on a thread that may block. A download that breaks is an error whatever
    /// `consume` makes of it, so it is never taken for a damaged archive.
    pub async fn get<T: Send + 'static>(
        &self,
        archive: &Url,
        consume: impl FnOnce(&mut dyn Read) -> T + Send + 'static,
    ) -> Result<T, Error> {
        // Opening a pipe would wait for ever.
        if archive.local_path().is_some_and(|path| path.metadata().is_ok_and(|it| !it.is_file())) {
            return Err(Error::Missing(archive.clone()));
        }
        let chunks = match self.client(archive, Pace::Patient)?.get(&archive.path).await {
            Err(object_store::Error::NotFound { .. }) => return Err(Error::Missing(archive.clone())),
            answer => answer.map_err(Error::failed("read", archive))?.into_stream().fuse().boxed(),
        };
        let mut download = Download { chunks, chunk: Bytes::new(), failure: None };
        let work = move || {
            let consumed = consume(&mut download);
            download.failure.map_or(Ok(consumed), Err)
        };
        let outcome = tokio::task::spawn_blocking(work).await.map_err(Error::failed("read", archive))?;
        outcome.map_err(Error::failed("read", archive))
    }
}

struct Download {
    chunks: BoxStream<'static, object_store::Result<Bytes>>,
    chunk: Bytes,
    failure: Option<object_store::Error>,
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.chunk.is_empty() {
            match Handle::current().block_on(self.chunks.next()) {
                None => return Ok(0),
                Some(Ok(chunk)) => self.chunk = chunk,
                Some(Err(failure)) => {
                    self.failure = Some(failure);
                    return Err(io::ErrorKind::BrokenPipe.into());
                }
            }
        }
        (&mut self.chunk).reader().read(buffer)
    }
}
