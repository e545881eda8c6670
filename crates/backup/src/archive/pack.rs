//! Writes an archive, one object at a time.

use std::collections::BTreeMap;
use std::io::{self, Write};

use age::stream::StreamWriter;
use serde_json::Value;

use super::ArchiveFault;
use crate::{
    Components, Error, MANIFEST_FILE, MAX_ARCHIVE_BYTES, NamespaceMetadata, Origin, Recipients, intake::Intake,
    manifest::Header, names,
};

const TAR_BLOCK: u64 = 512;

/// Writes one archive to a stream. What it has written is of no use unless [`finish`](Self::finish) succeeds.
pub struct Packer<W: Write> {
    name: String,
    intake: Intake,
    tar: tar::Builder<zstd::Encoder<'static, Envelope<W>>>,
    /// At least the size of the tar so far, with its end mark.
    expanded: u64,
    modified: u64,
}

impl<W: Write> Packer<W> {
    /// Starts an archive that errors call `name`. With no recipients it is not encrypted.
    pub fn begin(name: &str, sink: W, recipients: &Recipients) -> Result<Self, Error> {
        let open = || {
            let envelope = match recipients.encryptor().map_err(io::Error::other)? {
                Some(encryptor) => Envelope::Sealed(Box::new(encryptor.wrap_output(sink)?)),
                None => Envelope::Open(sink),
            };
            let mut zstd = zstd::Encoder::new(envelope, zstd::DEFAULT_COMPRESSION_LEVEL)?;
            zstd.include_checksum(true)?;
            Ok(tar::Builder::new(zstd))
        };
        Ok(Self {
            name: name.to_owned(),
            intake: Intake::new(name),
            tar: open().map_err(unwritable(name))?,
            expanded: 2 * TAR_BLOCK,
            modified: jiff::Timestamp::now().as_second().try_into().unwrap_or_default(),
        })
    }

    /// Adds an object, as [`Writer::add`](crate::Writer::add) does.
    pub fn add(&mut self, object: &Value, paused_before: bool) -> Result<(), Error> {
        let Some((id, text)) = self.intake.admit(object, paused_before)? else { return Ok(()) };
        self.append(&names::file_name(&id), &text)
    }

    /// Adds the providers' objects.
    pub fn add_components(&mut self, components: Components) {
        self.intake.components = Some(components);
    }

    /// Writes the manifest, and closes each layer.
    pub fn finish(self, origin: Origin) -> Result<(), Error> {
        self.finish_with(origin, BTreeMap::new())
    }

    /// The same, with the labels and annotations of the namespaces.
    pub fn finish_with(mut self, origin: Origin, namespaces: BTreeMap<String, NamespaceMetadata>) -> Result<(), Error> {
        let header = Header { namespace_metadata: namespaces, ..Header::now(origin) };
        let intake = std::mem::replace(&mut self.intake, Intake::new(""));
        self.append(MANIFEST_FILE, &intake.close(header)?)?;
        let close = || match self.tar.into_inner()?.finish()? {
            Envelope::Sealed(sealed) => sealed.finish()?.flush(),
            Envelope::Open(mut sink) => sink.flush(),
        };
        close().map_err(unwritable(&self.name))
    }

    fn append(&mut self, file: &str, text: &str) -> Result<(), Error> {
        // A header, and two more blocks if the name is long.
        self.expanded += 3 * TAR_BLOCK + (text.len() as u64).next_multiple_of(TAR_BLOCK);
        if self.expanded > MAX_ARCHIVE_BYTES {
            return Err(ArchiveFault::TooLarge.of(&self.name));
        }
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(tar::EntryType::Regular);
        header.set_size(text.len() as u64);
        header.set_mode(0o600);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(self.modified);
        self.tar.append_data(&mut header, file, text.as_bytes()).map_err(unwritable(&self.name))
    }
}

fn unwritable(name: &str) -> impl FnOnce(io::Error) -> Error {
    move |cause| ArchiveFault::Unwritable(cause).of(name)
}

enum Envelope<W> {
    Sealed(Box<StreamWriter<W>>),
    Open(W),
}

impl<W: Write> Envelope<W> {
    fn stream(&mut self) -> &mut dyn Write {
        match self {
            Self::Sealed(sealed) => sealed,
            Self::Open(sink) => sink,
        }
    }
}

impl<W: Write> Write for Envelope<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream().flush()
    }
}
