//! Installs the programs from the official envtest bundle.

use std::env::consts::{ARCH, OS};
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use bytes::Bytes;
use sha2::{Digest, Sha512};

use super::InstallError;

const RELEASES: &str = "https://github.com/kubernetes-sigs/controller-tools/releases/download";
const RELEASE: &str = "envtest-v1.34.1";
const PROGRAMS: [&str; 3] = ["etcd", "kube-apiserver", "kubectl"];
const SILENCE: Duration = Duration::from_secs(30);

/// An archive of programs and its published digest.
pub(super) struct Bundle {
    pub(super) url: String,
    pub(super) sha512: String,
}

impl Bundle {
    pub(super) fn official() -> Result<Self, InstallError> {
        let (platform, sha512) = match (OS, ARCH) {
            ("linux", "x86_64") => (
                "linux-amd64",
                "c5e7c237ae18a8c65d0df1214b864ecd19aa9ff4f1383dbd477c202546d778c0f74efe15750ec38f57d8de26ba17cd62f404446cdd3c975399a5d4589de35cdd",
            ),
            ("linux", "aarch64") => (
                "linux-arm64",
                "bf13d2456183e66d084e28e1c9eed6a408fb77a06d8d1fd0461a7d9bc0c90b63d29ea67870b28f80d1f992acb026007d6f43987753c859c81d6a78bc1ca2c903",
            ),
            ("macos", "x86_64") => (
                "darwin-amd64",
                "d9e0464dc1708c36ab41147b5e364c8b8e201eafc14c299dcbe58ebeaa82c651b8e834647167a951ded8c6d08c616aadbae1673a54743f9c8fa15a278c78c0c0",
            ),
            ("macos", "aarch64") => (
                "darwin-arm64",
                "43d7c10b74100d20044df7c73be03e26f8243a9cb7c1d3035e581ee7bb0c7ffcaf759b9e182186b5bb2f47d1608835414ca443181a02d9ecb6c9cf04b43e3809",
            ),
            _ => return Err(InstallError::Platform(format!("{OS} on {ARCH}"))),
        };
        Ok(Self { url: format!("{RELEASES}/{RELEASE}/{RELEASE}-{platform}.tar.gz"), sha512: sha512.to_owned() })
    }

    /// Fetches the archive and checks its digest.
    pub(super) async fn download(&self) -> Result<Bytes, InstallError> {
        let url = self.url.clone();
        let archive = match self.fetch().await {
            Ok(archive) => archive,
            Err(source) => return Err(InstallError::Download { url, source }),
        };
        let actual = hex::encode(Sha512::digest(&archive));
        if actual != self.sha512 {
            return Err(InstallError::Checksum { url, actual });
        }
        Ok(archive)
    }

    async fn fetch(&self) -> reqwest::Result<Bytes> {
        let mut http = crate::client::http_builder().connect_timeout(SILENCE).read_timeout(SILENCE);
        if self.url.starts_with("http://127.0.0.1:") {
            http = http.no_proxy();
        }
        http.build()?.get(&self.url).send().await?.error_for_status()?.bytes().await
    }
}

/// Writes the known programs into `bin`. The archive's own paths are never used.
pub(super) fn unpack(archive: &[u8], bin: &Path) -> io::Result<()> {
    fs::create_dir_all(bin)?;
    for entry in tar::Archive::new(flate2::read::GzDecoder::new(archive)).entries()? {
        let mut entry = entry?;
        let path = entry.path()?.into_owned();
        if let Some(name) = PROGRAMS.iter().find(|name| path.ends_with(name)) {
            let mut file = File::create(bin.join(name))?;
            io::copy(&mut entry, &mut file)?;
            file.set_permissions(Permissions::from_mode(0o755))?;
            file.sync_all()?;
        }
    }
    Ok(())
}
