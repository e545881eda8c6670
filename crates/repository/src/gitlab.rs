//! Generic packages on GitLab. `package` is always `https://HOST/api/v4/projects/PROJECT/packages/generic/NAME`.

use reqwest::Url;
use serde::Deserialize;

use crate::Error;
use crate::address::decoded;
use crate::http::{Session, child, parent, segments};

#[derive(Deserialize)]
struct Package {
    name: String,
    version: String,
}

pub(crate) async fn versions(session: Session<'_>, package: &Url) -> Result<Vec<String>, Error> {
    let name = decoded(segments(package).last().copied().unwrap_or_default());
    let mut list = parent(package, 2);
    // Newest first, so that the limit on pages drops the oldest.
    list.query_pairs_mut().extend_pairs([("package_type", "generic"), ("package_name", &name), ("sort", "desc")]);
    let listed: Vec<Package> = session.list(&list).await?;
    // GitLab's filter also matches names that only contain this one.
    Ok(listed.into_iter().filter(|it| it.name == name).map(|it| it.version).collect())
}

pub(crate) async fn file(
    session: Session<'_>,
    package: &Url,
    version: &str,
    name: &str,
    limit: usize,
) -> Result<Vec<u8>, Error> {
    session.file(&child(package, &[version, name]), limit).await
}
