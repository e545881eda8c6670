//! Points containers at other images.

use std::collections::BTreeMap;

use ferry_api::mover::ImageOverride;
use serde_json::Value;

use super::items;
use crate::Error;

/// Changes the images of Deployments and DaemonSets by the entries `all`, `LABEL` and `LABEL/IMAGE`. For each part of
/// an image's name, the last of these that sets it wins.
pub fn override_images(
    objects: &mut [Value],
    label: &str,
    images: &BTreeMap<String, ImageOverride>,
) -> Result<(), Error> {
    for (key, entry) in images {
        check(key, entry)?;
    }
    for workload in objects.iter_mut().filter(|it| it["kind"] == "Deployment" || it["kind"] == "DaemonSet") {
        for list in ["/spec/template/spec/containers", "/spec/template/spec/initContainers"] {
            for container in items(workload, list) {
                if let Some(Value::String(image)) = container.get_mut("image") {
                    *image = overridden(image, label, images);
                }
            }
        }
    }
    Ok(())
}

/// The API server takes any text as an image, so a mistake would show only when a Pod fails to start.
fn check(key: &str, entry: &ImageOverride) -> Result<(), Error> {
    let parts = [
        ("repository", &entry.repository, "._-/:[]", "write a registry and a path, such as registry.example/capi"),
        ("name", &entry.name, "._-/", "write an image's name without its tag"),
        ("tag", &entry.tag, "._-@:", "a tag has letters, digits, dots, dashes and underscores"),
    ];
    for (field, text, punctuation, problem) in parts {
        if text.contains("://") || !text.chars().all(|it| it.is_ascii_alphanumeric() || punctuation.contains(it)) {
            return Err(Error::config(format!("images.{key}.{field}"), problem));
        }
    }
    Ok(())
}

fn overridden(image: &str, label: &str, images: &BTreeMap<String, ImageOverride>) -> String {
    let (tagged, digest) = image.split_once('@').unwrap_or((image, ""));
    let (mut repository, last) = tagged.rsplit_once('/').unwrap_or(("", tagged));
    let (mut name, mut tag) = last.split_once(':').unwrap_or((last, ""));
    for key in ["all", label, &format!("{label}/{name}")] {
        let Some(entry) = images.get(key) else { continue };
        replace(&mut repository, entry.repository.trim_end_matches('/'));
        replace(&mut name, &entry.name);
        replace(&mut tag, &entry.tag);
    }
    let mut image = if repository.is_empty() { name.to_owned() } else { format!("{repository}/{name}") };
    for (separator, part) in [(':', tag), ('@', digest)] {
        if !part.is_empty() {
            image = format!("{image}{separator}{part}");
        }
    }
    image
}

fn replace<'a>(part: &mut &'a str, new: &'a str) {
    if !new.is_empty() {
        *part = new;
    }
}
