//! Writes an archive to a local disk. `object_store` would leave it readable by all, and it may hold Secrets.

use std::{
    fs::File,
    io::{self, BufWriter, Write},
    path::Path,
};

use rustix::fs::Access;

use crate::{Error, Url};

pub(crate) fn check_writable(directory: &Path) -> io::Result<()> {
    Ok(rustix::fs::access(directory, Access::WRITE_OK | Access::EXEC_OK)?)
}

pub(crate) fn write<E: From<Error>>(
    archive: &Url,
    path: &Path,
    produce: impl FnOnce(&mut dyn Write) -> Result<(), E>,
) -> Result<(), E> {
    let directory = path.parent().expect("an archive's path ends in its name");
    let partial = tempfile::Builder::new().prefix(".ferry-").suffix(".partial").tempfile_in(directory);
    let mut partial = BufWriter::new(partial.map_err(Error::failed("write", archive))?);
    produce(&mut partial)?;
    let publish = || -> io::Result<()> {
        let whole = partial.into_inner()?;
        whole.as_file().sync_all()?;
        whole.persist(path)?;
        File::open(directory)?.sync_all()
    };
    Ok(publish().map_err(Error::failed("write", archive))?)
}
