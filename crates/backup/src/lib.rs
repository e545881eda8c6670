//! Ferry's backup format, which clusterctl can read.
//!
//! A backup is one flat directory: a JSON file for each object, and a manifest made of YAML comments.
//! [`Writer`] replaces the backup in a directory as a whole. [`read`] opens a backup of Ferry's or clusterctl's, and
//! reports everything that is wrong with it. [`Packer`] and [`unpack`] do the same with an archive: those files in one
//! stream. No error, problem or `Debug` output quotes an object's content or a key.
//!
//! ```
//! use ferry_backup::{Origin, Writer, read};
//!
//! let directory = tempfile::tempdir()?;
//! let mut writer = Writer::begin(directory.path())?;
//! writer.add(&serde_json::json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "cni"}}), false)?;
//! writer.finish(Origin::default())?;
//!
//! let backup = read(directory.path(), false)?;
//! assert!(backup.problems.is_empty());
//! assert_eq!(backup.objects[0].id.name, "cni");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod archive;
mod assemble;
mod canonical;
mod contents;
mod destination;
mod directory;
mod error;
mod intake;
mod keys;
mod limits;
mod manifest;
mod model;
mod names;
mod parse;
mod problem;
mod publish;
mod reader;
mod writer;

pub use archive::{ArchiveFault, Packer, Unpacked, starts_like_an_archive, unpack};
pub use destination::check_destination;
pub use error::Error;
pub use keys::{Identities, KeyError, Recipients};
pub use limits::{MAX_ARCHIVE_BYTES, MAX_DEPTH, MAX_FILE_BYTES, MAX_OBJECTS, MAX_VALUES};
pub use manifest::FORMAT_VERSION;
pub use model::{Backup, Components, NamespaceMetadata, ObjectId, Origin, Provider, StoredObject};
pub use names::MANIFEST_FILE;
pub use problem::Problem;
pub use reader::read;
pub use writer::Writer;
