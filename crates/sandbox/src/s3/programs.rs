//! Finds SeaweedFS and age, and installs them from conda-forge where they are missing.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, io};

use crate::PlaneError;
use crate::watchdog::Scratch;

const NAMES: [&str; 3] = ["weed", "age", "age-keygen"];
const REQUIRED: &str = "FERRY_REQUIRE_S3";
const INSTALL_TIMEOUT: Duration = Duration::from_secs(20 * 60);

/// The programs that off-site backups are tested with.
#[derive(Clone, Debug)]
pub struct S3Programs {
    /// The path of SeaweedFS.
    pub weed: PathBuf,
    /// The path of age.
    pub age: PathBuf,
    /// The path of age-keygen.
    pub age_keygen: PathBuf,
}

impl S3Programs {
    /// Looks on `PATH`, then in the user's cache, installing there once. Without micromamba it says on stderr that a
    /// test is skipped and returns `None`, unless `FERRY_REQUIRE_S3` is set, which makes that an error.
    pub async fn locate() -> Result<Option<Self>, PlaneError> {
        let mut search: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
        let home = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let cache = home.or_else(|| Some(env::home_dir()?.join(".cache"))).map(|home| home.join("ferry/s3"));
        search.extend(cache.clone());
        if let (None, Some(micromamba), Some(cache)) = (Self::among(&search), find("micromamba", &search), cache) {
            install(&micromamba, &cache).await.map_err(PlaneError::io("install SeaweedFS and age"))?;
        }
        let programs = Self::among(&search);
        if programs.is_none() {
            let advice = "put weed, age and age-keygen, or micromamba, on PATH";
            if env::var_os(REQUIRED).is_some() {
                return Err(PlaneError::io("find an S3 server")(io::Error::other(advice)));
            }
            // The test harness would swallow what `eprintln!` prints.
            let _ = io::Write::write_all(&mut io::stderr(), format!("SKIPPED: a test needs S3; {advice}\n").as_bytes());
        }
        Ok(programs)
    }

    fn among(directories: &[PathBuf]) -> Option<Self> {
        let [weed, age, age_keygen] = NAMES.map(|name| find(name, directories));
        Some(Self { weed: weed?, age: age?, age_keygen: age_keygen? })
    }
}

fn find(name: &str, directories: &[PathBuf]) -> Option<PathBuf> {
    directories.iter().map(|directory| directory.join(name)).find(|path| path.is_absolute() && path.is_file())
}

/// The programs are static, so each is taken out of a throwaway environment, and appears in the cache whole.
async fn install(micromamba: &Path, cache: &Path) -> io::Result<()> {
    fs::create_dir_all(cache)?;
    let lock = File::create(cache.join(".lock"))?;
    let _lock = tokio::task::spawn_blocking(move || lock.lock().map(|()| lock)).await??;
    if S3Programs::among(&[cache.to_owned()]).is_some() {
        return Ok(());
    }
    let scratch = Scratch::new()?;
    let prefix = scratch.path().join("environment");
    let mut command = Command::new(micromamba);
    command.args(["create", "--yes", "--override-channels", "--channel", "conda-forge", "--prefix"]).arg(&prefix);
    let mut process = scratch.spawn("micromamba", command.args(["seaweedfs", "age"]))?;
    let started = Instant::now();
    while process.exit_status().is_none() && started.elapsed() < INSTALL_TIMEOUT {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    if !process.exit_status().is_some_and(|status| status.success()) {
        return Err(io::Error::other(process.log_tail()));
    }
    let partial = cache.join(".partial");
    for name in NAMES {
        fs::copy(prefix.join("bin").join(name), &partial)?;
        fs::rename(&partial, cache.join(name))?;
    }
    Ok(())
}
