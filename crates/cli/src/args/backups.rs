//! The flags that name backups and their keys, and the commands that work on backups alone.

use clap::{Args, Subcommand, ValueHint};

use super::{
    clusters::SourceFlags,
    options::{Format, SelectionFlags},
    usage::Usage,
    values::given,
};

#[derive(Debug, Args)]
#[group(required = true, multiple = false)]
pub struct LocationFlags {
    /// The directory of the backup, which must exist
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub directory: Option<String>,
    /// An archive (*.tar.zst, or *.tar.zst.age if encrypted) at an s3://, gs://, az:// or file:// URL. Any other name is a
    /// prefix: a backup gets a dated name under it, and a read takes the newest
    #[arg(long, value_name = "URL", value_parser = url)]
    pub url: Option<String>,
}

impl LocationFlags {
    /// The one that was given. A URL is known by its `://`.
    pub fn text(&self) -> Result<&str, Usage> {
        given(&self.url).or(given(&self.directory)).ok_or(Usage::NoDirectory)
    }
}

/// The rest is checked later: clap repeats a value that it refuses, and a URL may hold a credential.
fn url(text: &str) -> Result<String, &'static str> {
    if text.contains("://") { Ok(text.to_owned()) } else { Err("write a URL such as s3://BUCKET/PATH or file:///PATH") }
}

#[derive(Debug, Default, Args)]
pub struct RecipientFlags {
    /// Encrypt the archive to this age public key. Repeatable
    #[arg(long = "recipient", value_name = "KEY")]
    pub recipients: Vec<String>,
    /// Encrypt the archive to the age public keys in this file, one on each line. Repeatable
    #[arg(long = "recipients-file", value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub recipients_files: Vec<String>,
}

#[derive(Debug, Default, Args)]
pub struct IdentityFlags {
    /// A file of age private keys, for encrypted archives. A deployed mover has its own. Repeatable
    #[arg(long = "identity", value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub identities: Vec<String>,
}

#[derive(Debug, Subcommand)]
pub enum BackupCommand {
    /// List the archives under a URL, newest first
    List(ListArgs),
    /// Check a backup without any cluster; exits with 3 if it is not valid
    Verify(VerifyArgs),
    /// Compare a backup with another, or with a cluster; never shows a Secret's values
    Diff(Box<DiffArgs>),
    /// Unpack an archive into a directory that clusterctl can restore
    Extract(ExtractArgs),
    /// Remove all but the newest archives under a URL; those that Ferry did not name by date stay
    Prune(PruneArgs),
}

impl BackupCommand {
    pub fn format(&self) -> Format {
        match self {
            Self::List(ListArgs { output, .. })
            | Self::Verify(VerifyArgs { output, .. })
            | Self::Extract(ExtractArgs { output, .. })
            | Self::Prune(PruneArgs { prefix: ListArgs { output, .. }, .. }) => *output,
            Self::Diff(args) => args.output,
        }
    }
}

#[derive(Debug, Args)]
pub struct ListArgs {
    /// The URL that the archives are under, such as s3://BUCKET/PATH
    #[arg(long, value_name = "URL", value_parser = url)]
    pub url: String,
    /// The form of the output
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    pub output: Format,
}

#[derive(Debug, Args)]
pub struct VerifyArgs {
    #[command(flatten)]
    pub location: LocationFlags,
    #[command(flatten)]
    pub keys: IdentityFlags,
    /// The form of the output
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    pub output: Format,
}

#[derive(Debug, Args)]
pub struct DiffArgs {
    /// A backup's directory or URL
    #[arg(value_hint = ValueHint::DirPath)]
    pub old: String,
    /// Another backup [default: the cluster, in the namespaces of the backup's Clusters]
    #[arg(value_hint = ValueHint::DirPath)]
    pub new: Option<String>,
    /// Compare the files as they are, although they were edited after the backup was written
    #[arg(long)]
    pub accept_edits: bool,
    /// Exit with 3 if there are differences
    #[arg(long)]
    pub exit_code: bool,
    #[command(flatten)]
    pub keys: IdentityFlags,
    /// The form of the output
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    pub output: Format,
    #[command(flatten)]
    pub source: SourceFlags,
    #[command(flatten)]
    pub selection: SelectionFlags,
}

#[derive(Debug, Args)]
pub struct ExtractArgs {
    /// An archive, or a URL with archives under it, of which the newest is taken
    #[arg(long, value_name = "URL", value_parser = url)]
    pub url: String,
    /// The directory to write to, on the mover's machine if there is a --server. It is created, or must hold no backup
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub directory: String,
    #[command(flatten)]
    pub keys: IdentityFlags,
    /// The form of the output
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    pub output: Format,
}

#[derive(Debug, Args)]
pub struct PruneArgs {
    /// How many of the newest archives to keep
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub keep: u32,
    /// Also keep the newest of each hour, for this many hours that have one
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub keep_hourly: u32,
    /// Also keep the newest of each day, for this many days that have one
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub keep_daily: u32,
    /// List what would be removed, and remove nothing
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub prefix: ListArgs,
}
