//! Reads an archive into memory. The name of an entry is never used as a path.

use std::{
    collections::HashSet,
    fs::DirBuilder,
    io::{self, BufReader, ErrorKind, Read},
    os::unix::fs::DirBuilderExt,
    path::Path,
};

use age::DecryptError;
use tar::EntryType;

use super::{AGE_MAGIC, ArchiveFault, ZSTD_MAGIC, meter::Meter};
use crate::{
    Backup, Error, Identities, MAX_ARCHIVE_BYTES, MAX_FILE_BYTES, MAX_OBJECTS, Writer,
    assemble::{Assembly, LaterFormat},
    contents::Contents,
    destination,
    manifest::Header,
    names::Role,
};

/// Room for the headers of one entry, for the padding after the last, or for age's header.
const MAX_HEADER_BYTES: u64 = 1 << 20;
const MAX_NAME_BYTES: usize = 255;

/// An archive as it was read.
#[derive(Debug)]
pub struct Unpacked {
    /// What it holds.
    pub backup: Backup,
    /// Whether it was encrypted.
    pub encrypted: bool,
    header: Option<Header>,
}

/// Reads an archive to its very end, and writes nothing. Errors call it `name`.
///
/// As with [`read`](crate::read), objects that differ from the manifest are reported in [`Backup::problems`].
pub fn unpack(name: &str, source: impl Read, identities: &Identities, accept_edits: bool) -> Result<Unpacked, Error> {
    let (outer, inner) = (Meter::new(MAX_ARCHIVE_BYTES), Meter::new(MAX_ARCHIVE_BYTES));
    let refuse =
        |fault| if outer.is_exceeded() || inner.is_exceeded() { ArchiveFault::TooLarge } else { fault }.of(name);
    outer.allow(MAX_HEADER_BYTES);
    let (compressed, encrypted) = decrypt(outer.reading(source), identities).map_err(refuse)?;
    outer.allow(u64::MAX);

    let mut assembly = Assembly::default();
    let mut later_format = None;
    read_files(compressed, &inner, |file, bytes| {
        if Role::of(file) != Role::Stray
            && let Err(LaterFormat(version)) = assembly.add(file, Contents::of(Role::of(file), bytes))
        {
            later_format = Some(version);
        }
        if assembly.object_count() > MAX_OBJECTS { Err(ArchiveFault::TooLarge) } else { Ok(()) }
    })
    .map_err(refuse)?;
    if let Some(version) = later_format {
        return Err(Error::LaterFormat { path: name.into(), version });
    }
    if !assembly.saw_manifest() {
        return Err(refuse(ArchiveFault::Damaged("it has no manifest")));
    }
    let header = assembly.header().cloned();
    let mut backup = assembly.finish(accept_edits);
    backup.problems = backup.problems.into_iter().map(|problem| problem.in_archive(accept_edits)).collect();
    backup.problems.sort_by_key(|problem| !problem.blocks);
    Ok(Unpacked { backup, encrypted, header })
}

impl Unpacked {
    /// Writes the backup to a directory that holds none, and creates that if its parent exists.
    ///
    /// # Panics
    ///
    /// If the backup [is blocked](Backup::is_blocked): new checksums would hide the damage.
    pub fn extract(self, directory: &Path) -> Result<(), Error> {
        let header = self.header.filter(|_| !self.backup.is_blocked()).expect("only a sound archive is extracted");
        match DirBuilder::new().mode(0o700).create(directory) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Err(Error::Missing(directory.parent().unwrap_or(directory).to_owned()));
            }
            Err(cause) if cause.kind() != ErrorKind::AlreadyExists => {
                return Err(Error::NotWritable { path: directory.to_owned(), cause });
            }
            _ => {}
        }
        let mut writer = Writer::begin(directory)?;
        if !destination::replaced_files(directory)?.is_empty() {
            return Err(Error::Occupied(directory.to_owned()));
        }
        for object in &self.backup.objects {
            let value = serde_json::from_str(object.json.get()).expect("it was read within the limits");
            writer.add(&value, object.paused_before)?;
        }
        writer.publish(header, &mut || Ok(()))
    }
}

/// The compressed stream, and whether it was encrypted.
fn decrypt<'a>(
    mut source: impl Read + 'a,
    identities: &Identities,
) -> Result<(Box<dyn Read + 'a>, bool), ArchiveFault> {
    let mut magic = [0; 4];
    source.read_exact(&mut magic).map_err(damaged)?;
    let source = io::Cursor::new(magic).chain(source);
    match &magic {
        ZSTD_MAGIC => return Ok((Box::new(source), false)),
        AGE_MAGIC => {}
        _ => return Err(ArchiveFault::Foreign),
    }
    let decryptor = age::Decryptor::new_buffered(BufReader::new(source));
    match decryptor.and_then(|decryptor| decryptor.decrypt(identities.iter())) {
        Ok(plain) => Ok((Box::new(plain), true)),
        Err(DecryptError::NoMatchingKeys) if identities.is_empty() => Err(ArchiveFault::NoKey),
        Err(DecryptError::NoMatchingKeys) => Err(ArchiveFault::WrongKey),
        Err(DecryptError::Io(error)) => Err(damaged(error)),
        Err(_) => Err(ArchiveFault::Damaged("its age header is not valid")),
    }
}

fn read_files(
    compressed: impl Read,
    meter: &Meter,
    mut each: impl FnMut(&str, &[u8]) -> Result<(), ArchiveFault>,
) -> Result<(), ArchiveFault> {
    let mut tar = tar::Archive::new(meter.reading(zstd::Decoder::new(compressed).map_err(damaged)?));
    let mut seen = HashSet::new();
    meter.allow(MAX_HEADER_BYTES);
    for entry in tar.entries().map_err(damaged)? {
        let mut entry = entry.map_err(damaged)?;
        let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let refuse = |flaw| ArchiveFault::Entry { entry: path.chars().take(MAX_NAME_BYTES).collect(), flaw };
        let Some(file) = file_name(&path, entry.header().entry_type()).map_err(refuse)? else { continue };
        if !seen.insert(file.to_owned()) {
            return Err(refuse("appears twice"));
        }
        if entry.size() > MAX_FILE_BYTES || seen.len() > MAX_OBJECTS + 1 {
            return Err(ArchiveFault::TooLarge);
        }
        meter.allow(entry.size());
        let mut bytes = Vec::new();
        entry.read_to_end(&mut bytes).map_err(damaged)?;
        if bytes.len() as u64 != entry.size() {
            return Err(damaged(ErrorKind::UnexpectedEof.into()));
        }
        each(file, &bytes)?;
        meter.allow(MAX_HEADER_BYTES);
    }
    // zstd's checksum and age's last chunk come after the end of the tar.
    let mut rest = Vec::new();
    tar.into_inner().read_to_end(&mut rest).map_err(damaged)?;
    if rest.iter().all(|&byte| byte == 0) { Ok(()) } else { Err(ArchiveFault::Damaged("data follows its end")) }
}

/// The name of a plain file in the directory. `None` for the directory itself, which `tar c .` puts first.
fn file_name(path: &str, kind: EntryType) -> Result<Option<&str>, &'static str> {
    let name = path.strip_prefix("./").unwrap_or(path);
    match kind {
        _ if path.starts_with('/') || name.split(['/', '\\']).any(|part| part == "..") => Err("leaves the directory"),
        EntryType::Symlink | EntryType::Link => Err("is a link"),
        EntryType::Directory if matches!(name, "" | ".") => Ok(None),
        _ if name.contains(['/', '\\']) => Err("is not directly in the directory"),
        _ if name.len() > MAX_NAME_BYTES => Err("has too long a name"),
        EntryType::Regular => Ok(Some(name)),
        _ => Err("is no plain file"),
    }
}

/// The libraries' own messages can quote the data, so they are never passed on.
fn damaged(error: io::Error) -> ArchiveFault {
    ArchiveFault::Damaged(match error.kind() {
        ErrorKind::UnexpectedEof => "it ends too soon",
        _ => "its data fails a check",
    })
}
