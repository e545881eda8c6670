//! Finds the Kubernetes programs, and installs them where they are missing.

mod bundle;
mod cache;
mod conda;

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fmt, io};

/// Why the Kubernetes programs could not be installed.
#[derive(Debug, thiserror::Error)]
pub enum InstallError {
    /// There is no directory to install into.
    #[error(
        "no cache directory to install etcd and kube-apiserver into: set HOME, XDG_CACHE_HOME or KUBEBUILDER_ASSETS"
    )]
    NoCache,
    /// No bundle is published for this platform.
    #[error("no envtest bundle for {0}: put etcd and kube-apiserver on PATH or in KUBEBUILDER_ASSETS")]
    Platform(String),
    /// A file operation failed.
    #[error("cannot install into {}", path.display())]
    Io {
        /// The directory being installed into.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
    /// The bundle could not be fetched.
    #[error("cannot download {url} (install micromamba, or put etcd and kube-apiserver in KUBEBUILDER_ASSETS)")]
    Download {
        /// The bundle's address.
        url: String,
        /// The cause.
        source: reqwest::Error,
    },
    /// The download is not the published bundle.
    #[error("{url} has the SHA-512 {actual}, not the published one; nothing was installed")]
    Checksum {
        /// The bundle's address.
        url: String,
        /// The digest of what arrived.
        actual: String,
    },
    /// micromamba failed.
    #[error("micromamba could not install etcd and kube-apiserver:\n{log_tail}")]
    Micromamba {
        /// The end of its output.
        log_tail: String,
    },
    /// The install ended without the required programs.
    #[error("the install left no etcd or no kube-apiserver in {}", .0.display())]
    Incomplete(PathBuf),
    /// A step took too long.
    #[error("timed out waiting for {0}")]
    Timeout(&'static str),
}

impl InstallError {
    fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { path: path.to_owned(), source }
    }
}

/// Where an install takes the programs from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Installer {
    /// conda-forge, through micromamba.
    Micromamba,
    /// The official envtest bundle, which has no garbage collector.
    Envtest,
}

/// An install that is about to start. It displays as a line for the user.
#[derive(Clone, Debug)]
pub struct Install {
    /// Where the programs come from.
    pub installer: Installer,
    /// Where they go.
    pub directory: PathBuf,
}

impl fmt::Display for Install {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let source = match self.installer {
            Installer::Micromamba => "conda-forge",
            Installer::Envtest => "the envtest bundle",
        };
        write!(f, "Installing etcd and kube-apiserver from {source} into {}", self.directory.display())
    }
}

/// The programs that make up a control plane.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Programs {
    /// The path of etcd.
    pub etcd: PathBuf,
    /// The path of kube-apiserver.
    pub api_server: PathBuf,
    /// The path of kube-controller-manager. Without it, no garbage is collected.
    pub controller_manager: Option<PathBuf>,
    /// The path of kubectl.
    pub kubectl: Option<PathBuf>,
}

impl Programs {
    /// Looks in `KUBEBUILDER_ASSETS`, on `PATH`, then in the user's cache, installing there once.
    ///
    /// Any number of threads and processes may call this at the same time.
    pub async fn locate() -> Result<Self, InstallError> {
        Self::locate_with(|_| {}).await
    }

    /// Like [`locate`](Self::locate), but calls `announce` before it installs anything or waits
    /// for another process to do so.
    pub async fn locate_with(announce: impl FnOnce(&Install)) -> Result<Self, InstallError> {
        let path = env::var_os("PATH").unwrap_or_default();
        let search: Vec<_> = absolute("KUBEBUILDER_ASSETS").into_iter().chain(env::split_paths(&path)).collect();
        if let Some(programs) = Self::among(&search) {
            return Ok(programs);
        }
        let root = cache_root().ok_or(InstallError::NoCache)?;
        let source = match find("micromamba", &search) {
            Some(micromamba) => cache::Source::Conda(micromamba),
            None => cache::Source::Bundle(bundle::Bundle::official()?),
        };
        cache::ensure(&root, &source, announce).await
    }

    fn among(directories: &[PathBuf]) -> Option<Self> {
        Some(Self {
            etcd: find("etcd", directories)?,
            api_server: find("kube-apiserver", directories)?,
            controller_manager: find("kube-controller-manager", directories),
            kubectl: find("kubectl", directories),
        })
    }
}

/// Ferry's directory in the user's cache.
pub(crate) fn cache_root() -> Option<PathBuf> {
    Some(absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))?.join("ferry"))
}

fn absolute(variable: &str) -> Option<PathBuf> {
    std::path::absolute(env::var_os(variable)?).ok()
}

pub(crate) fn find(name: &str, directories: &[PathBuf]) -> Option<PathBuf> {
    directories
        .iter()
        .filter_map(|directory| std::path::absolute(directory).ok())
        .map(|directory| directory.join(name))
        .find(|path| path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0))
}
