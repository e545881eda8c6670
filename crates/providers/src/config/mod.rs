//! Reads clusterctl.yaml.

mod as_written;
#[cfg(test)]
mod tests;
mod well_known;

use std::collections::BTreeMap;

use ferry_api::mover::{CertManagerSource, ImageOverride, ProviderConfig, ProviderRepository};
use serde_json::Value;
pub use well_known::{CERT_MANAGER_URL, CERT_MANAGER_VERSION, well_known_providers, well_known_url};

use crate::template::Template;
use crate::{Error, ProviderType};

type Environment = BTreeMap<String, String>;

/// Reads the text of a clusterctl.yaml. The result has only the file's variables, each with the environment's value if
/// there is one.
pub fn parse_config(text: &str, environment: &BTreeMap<String, String>) -> Result<ProviderConfig, Error> {
    let file = as_written::parse(text)?;
    let mut config = ProviderConfig::default();
    for (key, value) in Setting::root(&file).entries()? {
        match key {
            "providers" => config.repositories = repositories(&value, environment)?,
            "images" => config.images = images(&value)?,
            "cert-manager" => config.cert_manager = Some(cert_manager(&value, environment)?),
            "overridesfolder" => config.overrides_folder = value.expanded(environment)?,
            _ => {
                let name = key.to_uppercase().replace('-', "_");
                // Lists and mappings are other tools' settings, and a key without a value is not set.
                let text = environment.get(&name).map(String::as_str).or(value.value.as_str());
                config.variables.extend(text.map(|text| (name, text.to_owned())));
            }
        }
    }
    if let Some(folder) = environment.get("OVERRIDESFOLDER") {
        let folder = Value::from(folder.as_str());
        config.overrides_folder = Setting { key: "OVERRIDESFOLDER".into(), value: &folder }.expanded(environment)?;
    }
    Ok(config)
}

fn repositories(list: &Setting<'_>, environment: &Environment) -> Result<Vec<ProviderRepository>, Error> {
    list.items()?.iter().map(|entry| repository(entry, environment)).collect()
}

fn repository(entry: &Setting<'_>, environment: &Environment) -> Result<ProviderRepository, Error> {
    let name = entry.field("name")?.text()?;
    let is_allowed = |it: char| it.is_ascii_lowercase() || it.is_ascii_digit() || it == '-' || it == '.';
    if !name.starts_with(char::is_alphanumeric) || !name.chars().all(is_allowed) {
        return Err(entry.field("name")?.invalid("write a name of lower-case letters, digits and dashes, such as aws"));
    }
    let Some(sort) = ProviderType::parse(&entry.field("type")?.text()?) else {
        return Err(entry.field("type")?.invalid("write a type such as CoreProvider or InfrastructureProvider"));
    };
    if (sort == ProviderType::CORE) != (name == "cluster-api") {
        return Err(entry.invalid("the name cluster-api and the type CoreProvider go only with each other"));
    }
    let url = entry.field("url")?;
    if url.text()?.is_empty() {
        return Err(url.invalid("write the address of the components file"));
    }
    Ok(ProviderRepository { name, r#type: sort.name.into(), url: url.expanded(environment)? })
}

fn images(map: &Setting<'_>) -> Result<BTreeMap<String, ImageOverride>, Error> {
    let mut images = BTreeMap::new();
    for (key, entry) in map.entries()? {
        let repository = entry.field("repository")?.text()?;
        let name = entry.field("name")?.text()?;
        let tag = entry.field("tag")?.text()?;
        images.insert(key.to_owned(), ImageOverride { repository, name, tag });
    }
    Ok(images)
}

fn cert_manager(map: &Setting<'_>, environment: &Environment) -> Result<CertManagerSource, Error> {
    let setting = map.field("timeout")?;
    let timeout = match setting.text()?.as_str() {
        "" => None,
        text => Some(humantime::parse_duration(text).map_err(|_| setting.invalid("write a duration such as 10m"))?),
    };
    Ok(CertManagerSource {
        url: map.field("url")?.expanded(environment)?,
        version: map.field("version")?.text()?,
        timeout: timeout.map(Into::into),
    })
}

/// A value with its place in the file, so that an error can name the place and need not quote the value.
struct Setting<'a> {
    key: String,
    value: &'a Value,
}

impl<'a> Setting<'a> {
    fn root(value: &'a Value) -> Self {
        Self { key: String::new(), value }
    }

    fn entries(&self) -> Result<Vec<(&'a str, Self)>, Error> {
        let keys = self.mapping()?.as_object().into_iter().flat_map(|fields| fields.keys());
        keys.map(|key| Ok((key.as_str(), self.field(key)?))).collect()
    }

    fn field(&self, name: &str) -> Result<Self, Error> {
        let key = if self.key.is_empty() { name.to_owned() } else { format!("{}.{name}", self.key) };
        Ok(Self { key, value: &self.mapping()?[name] })
    }

    fn mapping(&self) -> Result<&'a Value, Error> {
        match self.value {
            Value::Null | Value::Object(_) => Ok(self.value),
            _ => Err(self.invalid("write a mapping, with lines such as `key: value`")),
        }
    }

    fn items(&self) -> Result<Vec<Self>, Error> {
        let item = |(index, value)| Self { key: format!("{}[{index}]", self.key), value };
        match self.value {
            Value::Null => Ok(Vec::new()),
            Value::Array(items) => Ok(items.iter().enumerate().map(item).collect()),
            _ => Err(self.invalid("write a list, with a dash before each entry")),
        }
    }

    fn text(&self) -> Result<String, Error> {
        match self.value {
            Value::Null => Ok(String::new()),
            Value::String(text) => Ok(text.trim().into()),
            _ => Err(self.invalid("write one value, not a list or a mapping")),
        }
    }

    fn expanded(&self, environment: &Environment) -> Result<String, Error> {
        let template = Template::parse(&self.text()?).map_err(|_| self.invalid("write a variable as ${NAME}"))?;
        Ok(template.expand(&|name| environment.get(name).cloned()))
    }

    fn invalid(&self, problem: &'static str) -> Error {
        Error::config(if self.key.is_empty() { "the top level" } else { &self.key }, problem)
    }
}
