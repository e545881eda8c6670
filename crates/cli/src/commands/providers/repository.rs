//! Reads a clusterctl local repository: `<label>/<version>/metadata.yaml`.

use std::{
    fmt::Display,
    fs::{self, File},
    io::Read,
    path::Path,
};

use ferry_api::inventory::ProviderReleases;
use ferry_inventory::{ProviderType, limits::MAX_METADATA_BYTES, parse_version};

use crate::outcome::Error;

pub fn read(root: &Path) -> Result<Vec<ProviderReleases>, Error> {
    let mut providers = Vec::new();
    for label in directories(root)? {
        providers.extend(releases(root, &label)?);
    }
    if providers.is_empty() {
        let layout = "it holds no provider; a repository has files such as infrastructure-aws/v2.9.1/metadata.yaml";
        return Err(unreadable(root, layout));
    }
    Ok(providers)
}

/// `None` for a directory that is no provider's, such as `overrides` or `cert-manager`.
fn releases(root: &Path, label: &str) -> Result<Option<ProviderReleases>, Error> {
    let mut versions = directories(&root.join(label))?;
    // As in clusterctl, `latest` is a way to ask for a version, and a directory of that name is not one.
    versions.retain(|name| parse_version(name).is_some());
    versions.sort_by_cached_key(|name| parse_version(name));
    let Some(latest) = versions.last() else { return Ok(None) };

    // The latest file knows the most series, and it is the one that clusterctl plans with.
    let path = root.join(label).join(latest).join("metadata.yaml");
    let (sort, name) = ProviderType::of_label(label);
    if sort == ProviderType::CORE && name != "cluster-api" && !path.exists() {
        return Ok(None);
    }
    Ok(Some(ProviderReleases { name: name.into(), r#type: sort.name.into(), versions, metadata_yaml: text(&path)? }))
}

fn directories(parent: &Path) -> Result<Vec<String>, Error> {
    let mut names = Vec::new();
    for entry in fs::read_dir(parent).map_err(|error| unreadable(parent, error))? {
        let entry = entry.map_err(|error| unreadable(parent, error))?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if !name.starts_with('.') && entry.path().is_dir() {
            names.push(name);
        }
    }
    names.sort_unstable();
    Ok(names)
}

fn text(path: &Path) -> Result<String, Error> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_METADATA_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| unreadable(path, error))?;
    if bytes.len() > MAX_METADATA_BYTES {
        return Err(unreadable(path, format!("it is larger than the limit of {} KiB", MAX_METADATA_BYTES >> 10)));
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

fn unreadable(path: &Path, problem: impl Display) -> Error {
    Error::Document { path: path.display().to_string(), problem: problem.to_string() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_of(files: &[(&str, &[u8])]) -> Result<Vec<ProviderReleases>, Error> {
        let root = tempfile::tempdir().unwrap();
        for (path, content) in files {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        read(root.path())
    }

    #[test]
    fn a_repository_gives_each_providers_versions_and_latest_metadata() {
        let providers = read_of(&[
            ("clusterctl.yaml", b""),
            ("cert-manager/v1.19.0/cert-manager.yaml", b""),
            ("overrides/infrastructure-aws/v2.0.0/metadata.yaml", b""),
            ("cluster-api/v1.9.0/metadata.yaml", b"old"),
            ("cluster-api/v1.10.0-rc.1/metadata.yaml", b"new"),
            ("cluster-api/latest/metadata.yaml", b"link"),
            ("control-plane-k0s-k0smotron/v1.0.0/metadata.yaml", b"\xff\xfew\0i\0d\0e\0"),
        ]);
        let shown = |it: ProviderReleases| [it.r#type, it.name, it.versions.join(","), it.metadata_yaml].join(" ");
        assert_eq!(
            providers.unwrap().into_iter().map(shown).collect::<Vec<_>>(),
            ["CoreProvider cluster-api v1.9.0,v1.10.0-rc.1 new", "ControlPlaneProvider k0s-k0smotron v1.0.0 wide"]
        );
    }

    #[test]
    fn what_cannot_be_read_is_named() {
        for (path, content, expected) in [
            ("v1.0.0/metadata.yaml", &b""[..], "it holds no provider"),
            ("ipam-a/v1.0.0/ipam-components.yaml", b"", "ipam-a/v1.0.0/metadata.yaml: No such file"),
            ("ipam-a/v1.0.0/metadata.yaml", &[b'#'; MAX_METADATA_BYTES + 1], "limit of 64 KiB"),
        ] {
            let error = read_of(&[(path, content)]).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
