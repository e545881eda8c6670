//! The age keys that archives are encrypted to, and opened with. No error or `Debug` output shows one.

use std::{
    fmt,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

use age::{EncryptError, Encryptor, pq, x25519};

const MAX_RECIPIENTS: usize = 50;
const MAX_KEY_FILE_BYTES: u64 = 1 << 20;

/// Why keys cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum KeyError {
    /// A key file cannot be read.
    #[error("cannot read the key file {path}: {cause}")]
    File {
        /// The file.
        path: PathBuf,
        /// What the system answered.
        cause: io::Error,
    },
    /// A key file has only comments, or nothing.
    #[error("the key file {0} holds no key; age-keygen makes one")]
    Empty(PathBuf),
    /// Something is not the key that it should be.
    #[error("{place} {flaw}")]
    Invalid {
        /// Where it stands.
        place: String,
        /// What it is, and what to give instead.
        flaw: &'static str,
    },
    /// There are too many recipients.
    #[error("there are more than {MAX_RECIPIENTS} recipients")]
    TooMany,
    /// age refuses to mix the recipients.
    #[error("post-quantum recipients (age1pq1…) cannot be mixed with classic ones")]
    Mixed,
}

/// The public keys that an archive is encrypted to. There may be none.
#[derive(Clone, Default)]
pub struct Recipients(Vec<Arc<dyn age::Recipient + Send + Sync>>);

impl Recipients {
    /// Parses public keys, as `age-keygen -y` prints them.
    pub fn parse(keys: &[String]) -> Result<Self, KeyError> {
        if keys.len() > MAX_RECIPIENTS {
            return Err(KeyError::TooMany);
        }
        let parse = |(key, number): (&String, usize)| {
            recipient(key.trim()).map_err(|flaw| KeyError::Invalid { place: format!("recipient {number}"), flaw })
        };
        let recipients = Self(keys.iter().zip(1..).map(parse).collect::<Result<_, _>>()?);
        recipients.encryptor().map_err(|_| KeyError::Mixed)?;
        Ok(recipients)
    }

    /// The public keys in a file that has one on each line.
    pub fn listed_in(path: &Path) -> Result<Vec<String>, KeyError> {
        read_keys(path, |key| recipient(key).map(|_| key.to_owned()))
    }

    /// Whether an archive would be left unencrypted.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn encryptor(&self) -> Result<Option<Encryptor>, EncryptError> {
        (!self.is_empty()).then(|| Encryptor::with_recipients(self.0.iter().map(|it| &**it as _))).transpose()
    }
}

/// The private keys that may open an archive. There may be none.
#[derive(Clone, Default)]
pub struct Identities(Vec<Arc<dyn age::Identity + Send + Sync>>);

impl Identities {
    /// Reads files as `age-keygen` writes them.
    pub fn read(paths: &[impl AsRef<Path>]) -> Result<Self, KeyError> {
        let files = paths.iter().map(|path| read_keys(path.as_ref(), identity));
        Ok(Self(files.collect::<Result<Vec<_>, _>>()?.concat()))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &dyn age::Identity> {
        self.0.iter().map(|it| &**it as _)
    }
}

impl fmt::Debug for Recipients {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Recipients({})", self.0.len())
    }
}

impl fmt::Debug for Identities {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Identities({})", self.0.len())
    }
}

#[allow(deprecated, reason = "age-keygen makes classic keys by default")]
fn recipient(key: &str) -> Result<Arc<dyn age::Recipient + Send + Sync>, &'static str> {
    match (key.parse::<x25519::Recipient>(), key.parse::<pq::Recipient>()) {
        (Ok(classic), _) => Ok(Arc::new(classic)),
        (_, Ok(hybrid)) => Ok(Arc::new(hybrid)),
        _ if key.to_ascii_uppercase().contains("AGE-SECRET-KEY-") => {
            Err("is a private key; give its public key, which `age-keygen -y` prints")
        }
        _ => Err("is no age public key (age1…); SSH and plugin keys are not supported"),
    }
}

fn identity(key: &str) -> Result<Arc<dyn age::Identity + Send + Sync>, &'static str> {
    match (key.parse::<x25519::Identity>(), key.parse::<pq::Identity>()) {
        (Ok(classic), _) => Ok(Arc::new(classic)),
        (_, Ok(hybrid)) => Ok(Arc::new(hybrid)),
        _ if key.starts_with("age1") => Err("is a public key; give the file that age-keygen wrote"),
        _ => Err("is no age private key (AGE-SECRET-KEY-…); SSH, plugin and encrypted keys are not supported"),
    }
}

/// One key from each line that has more than a comment.
fn read_keys<T>(path: &Path, parse: impl Fn(&str) -> Result<T, &'static str>) -> Result<Vec<T>, KeyError> {
    if path.to_string_lossy().contains("AGE-SECRET-KEY-") {
        return Err(KeyError::Invalid {
            place: "the name of a key file".into(),
            flaw: "is a private key; give a path",
        });
    }
    let unreadable = |cause| KeyError::File { path: path.to_owned(), cause };
    let mut bytes = Vec::new();
    File::open(path).and_then(|file| file.take(MAX_KEY_FILE_BYTES + 1).read_to_end(&mut bytes)).map_err(unreadable)?;
    if bytes.len() as u64 > MAX_KEY_FILE_BYTES {
        return Err(unreadable(io::Error::other("it is larger than the limit of 1 MiB")));
    }
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let lines = text.lines().flat_map(|line| line.split('\r')).zip(1..);
    let keys = lines.filter_map(|(line, number)| {
        let key = line.split('#').next().map(str::trim).filter(|key| !key.is_empty())?;
        Some(
            parse(key)
                .map_err(|flaw| KeyError::Invalid { place: format!("line {number} of {}", path.display()), flaw }),
        )
    });
    let keys = keys.collect::<Result<Vec<_>, _>>()?;
    if keys.is_empty() { Err(KeyError::Empty(path.to_owned())) } else { Ok(keys) }
}
