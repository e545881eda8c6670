//! The user's cache of programs, filled once however many processes ask.
//!
//! Installs hold a file lock, which the kernel frees if they are killed, and write a marker last.
//! A directory without the marker is debris, and is replaced.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::bundle::{self, Bundle};
use super::{Install, InstallError, Installer, Programs, conda};

const MARKER: &str = ".complete";
const LOCK_TIMEOUT: Duration = Duration::from_secs(30 * 60);

pub(super) enum Source {
    /// The path of micromamba.
    Conda(PathBuf),
    Bundle(Bundle),
}

/// Returns the programs cached under `root`, installing them from `source` if there are none.
pub(super) async fn ensure(
    root: &Path,
    source: &Source,
    announce: impl FnOnce(&Install),
) -> Result<Programs, InstallError> {
    let directory = root.join("kubernetes");
    if let Some(programs) = installed(&directory) {
        return Ok(programs);
    }
    let installer = match source {
        Source::Conda(_) => Installer::Micromamba,
        Source::Bundle(_) => Installer::Envtest,
    };
    announce(&Install { installer, directory: directory.clone() });

    let mut lock = lock(root).await?;
    if let Some(programs) = installed(&directory) {
        return Ok(programs);
    }
    if directory.exists() {
        fs::remove_dir_all(&directory).map_err(InstallError::io(&directory))?;
    }
    let bin = directory.join("bin");
    match source {
        Source::Conda(micromamba) => conda::install(micromamba, &directory).await?,
        Source::Bundle(bundle) => {
            let (archive, bin) = (bundle.download().await?, bin.clone());
            // The thread takes the lock along, because it runs on if this future is dropped.
            lock = tokio::task::spawn_blocking(move || bundle::unpack(&archive, &bin).map(|()| lock))
                .await
                .unwrap_or_else(|error| Err(error.into()))
                .map_err(InstallError::io(&directory))?;
        }
    }
    let programs = Programs::among(std::slice::from_ref(&bin)).ok_or(InstallError::Incomplete(bin))?;
    fs::write(directory.join(MARKER), "").map_err(InstallError::io(&directory))?;
    drop(lock);
    Ok(programs)
}

fn installed(directory: &Path) -> Option<Programs> {
    directory.join(MARKER).exists().then(|| Programs::among(&[directory.join("bin")]))?
}

async fn lock(root: &Path) -> Result<File, InstallError> {
    let file = fs::create_dir_all(root)
        .and_then(|()| File::create(root.join("kubernetes.lock")))
        .map_err(InstallError::io(root))?;
    let started = Instant::now();
    while started.elapsed() < LOCK_TIMEOUT {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => tokio::time::sleep(Duration::from_millis(100)).await,
            Err(TryLockError::Error(error)) => return Err(InstallError::io(root)(error)),
        }
    }
    Err(InstallError::Timeout("another process to install etcd and kube-apiserver"))
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use flate2::{Compression, write::GzEncoder};
    use sha2::{Digest, Sha512};

    use super::*;

    /// A bundle on a loopback server that answers one request only.
    fn served_once(programs: &[&str]) -> Bundle {
        let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
        for name in programs {
            let mut header = tar::Header::new_gnu();
            header.set_size(name.len() as u64);
            tar.append_data(&mut header, format!("controller-tools/envtest/{name}"), name.as_bytes()).unwrap();
        }
        let archive = tar.into_inner().unwrap().finish().unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let bundle = Bundle {
            url: format!("http://{}/envtest.tar.gz", listener.local_addr().unwrap()),
            sha512: hex::encode(Sha512::digest(&archive)),
        };
        std::thread::spawn(move || {
            let (mut socket, _) = listener.accept().unwrap();
            BufReader::new(&socket).lines().find(|line| line.as_ref().unwrap().is_empty());
            write!(socket, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", archive.len()).unwrap();
            socket.write_all(&archive).unwrap();
        });
        bundle
    }

    #[tokio::test]
    async fn concurrent_callers_share_one_download() {
        let root = tempfile::tempdir().unwrap();
        let source = Source::Bundle(served_once(&["etcd", "kube-apiserver", "kubectl"]));
        let callers = (0..4).map(|_| ensure(root.path(), &source, |_| {}));
        let found = futures::future::try_join_all(callers).await.unwrap();
        assert_eq!(fs::read_to_string(&found[3].etcd).unwrap(), "etcd");
        assert!(found[0].kubectl.is_some() && found[0].controller_manager.is_none());
        ensure(root.path(), &source, |_| panic!("announced a second install")).await.unwrap();
    }

    #[tokio::test]
    async fn a_wrong_checksum_installs_nothing() {
        let root = tempfile::tempdir().unwrap();
        let bundle = Bundle { sha512: "0".repeat(128), ..served_once(&["etcd", "kube-apiserver"]) };
        let error = ensure(root.path(), &Source::Bundle(bundle), |_| {}).await.unwrap_err();
        assert!(matches!(error, InstallError::Checksum { .. }), "{error}");
        assert!(!root.path().join("kubernetes").exists());
    }

    #[tokio::test]
    async fn an_unfinished_install_is_replaced() {
        let root = tempfile::tempdir().unwrap();
        let source = Source::Bundle(served_once(&["etcd", "kube-apiserver"]));
        let first = ensure(root.path(), &source, |_| {}).await.unwrap();
        fs::write(&first.etcd, "cut short").unwrap();
        fs::remove_file(root.path().join("kubernetes").join(MARKER)).unwrap();

        let mut announced = None;
        let source = Source::Bundle(served_once(&["etcd", "kube-apiserver"]));
        let second = ensure(root.path(), &source, |install| announced = Some(install.installer)).await.unwrap();
        assert_eq!(announced, Some(Installer::Envtest));
        assert_eq!(fs::read_to_string(second.etcd).unwrap(), "etcd");
    }

    #[tokio::test]
    async fn a_failed_micromamba_is_reported_with_its_output() {
        let root = tempfile::tempdir().unwrap();
        let source = Source::Conda(root.path().join("absent-micromamba"));
        let error = ensure(root.path(), &source, |_| {}).await.unwrap_err();
        assert!(error.to_string().contains("absent-micromamba"), "{error}");
    }
}
