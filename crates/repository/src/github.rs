//! Releases on GitHub and on GitHub Enterprise Server. `releases` is always `https://HOST/OWNER/REPOSITORY/releases`.

use reqwest::Url;
use serde::Deserialize;

use crate::Error;
use crate::http::{Session, child, shown};

#[derive(Deserialize)]
struct Release {
    tag_name: String,
    #[serde(default)]
    draft: bool,
    assets: Option<Vec<Asset>>,
}

#[derive(Deserialize)]
struct Asset {
    #[serde(default)]
    id: u64,
    name: String,
}

/// The tags of the published releases that have `file`. A release is often published before its files are uploaded.
pub(crate) async fn tags(session: Session<'_>, releases: &Url, file: &str) -> Result<Vec<String>, Error> {
    let mut listed: Vec<Release> = session.list(&api(releases)).await?;
    listed.retain(|it| !it.draft && it.assets.as_ref().is_none_or(|assets| assets.iter().any(|it| it.name == file)));
    Ok(listed.into_iter().map(|release| release.tag_name).collect())
}

pub(crate) async fn file(
    session: Session<'_>,
    releases: &Url,
    tag: &str,
    name: &str,
    limit: usize,
) -> Result<Vec<u8>, Error> {
    // A public download does not count against the API's rate limit.
    let download = child(releases, &["download", tag, name]);
    let public = Session { token: None, ..session }.file(&download, limit).await;
    let may_be_private = match &public {
        // An Enterprise Server in private mode redirects to its page for signing in.
        Ok(body) => body.trim_ascii_start().starts_with(b"<"),
        Err(error) => matches!(error, Error::NotFound(_) | Error::Refused { .. }),
    };
    if !may_be_private || session.token.is_none() {
        return public;
    }
    let api = api(releases);
    let release: Release = session.json(&child(&api, &["tags", tag])).await?;
    let asset = release.assets.into_iter().flatten().find(|asset| asset.name == name);
    let asset = asset.ok_or_else(|| Error::NotFound(shown(&download)))?;
    session.file(&child(&api, &["assets", &asset.id.to_string()]), limit).await
}

fn api(releases: &Url) -> Url {
    let mut api = releases.clone();
    if releases.host_str() == Some("github.com") {
        api.set_host(Some("api.github.com")).expect("the host is valid");
        api.set_path(&format!("/repos{}", releases.path()));
    } else {
        api.set_path(&format!("/api/v3/repos{}", releases.path()));
    }
    api
}
