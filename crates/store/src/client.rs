//! Makes a client for a URL, from the settings of the process.

use std::{str::FromStr, sync::Arc, time::Duration};

use object_store::{
    ClientOptions, ObjectStore, RetryConfig,
    aws::AmazonS3Builder,
    azure::MicrosoftAzureBuilder,
    gcp::{GoogleCloudStorageBuilder, GoogleConfigKey},
    local::LocalFileSystem,
};

use crate::{
    Error, Url,
    external_account::{ExternalAccount, TokenCache},
    url::Backend,
};

/// The endpoints and credentials of all stores. TLS needs a default rustls provider to be installed.
#[derive(Clone, Default)]
pub struct Stores {
    variables: Arc<[(String, String)]>,
    google_token: TokenCache,
}

/// How long a store is given.
#[derive(Clone, Copy)]
pub(crate) enum Pace {
    /// For small requests, with a caller waiting.
    Brief,
    /// For the bytes of an archive, perhaps on a slow line.
    Patient,
}

impl Stores {
    /// Takes the `AWS_*`, `GOOGLE_*` and `AZURE_*` variables of this process.
    pub fn from_environment() -> Self {
        Self::new(std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok())))
    }

    /// Takes these variables in place of the environment. An empty one counts as unset.
    pub fn new(variables: impl IntoIterator<Item = (String, String)>) -> Self {
        let variables = variables.into_iter().filter(|(_, value)| !value.trim().is_empty()).collect();
        Self { variables, google_token: TokenCache::default() }
    }

    pub(crate) fn client(&self, url: &Url, pace: Pace) -> Result<Arc<dyn ObjectStore>, Error> {
        let (timeout, max_retries) = match pace {
            Pace::Brief => (Duration::from_secs(30), 3),
            Pace::Patient => (Duration::from_secs(300), 10),
        };
        let options = ClientOptions::new().with_timeout(timeout);
        let retry = RetryConfig { max_retries, retry_timeout: 2 * timeout, ..RetryConfig::default() };
        macro_rules! build {
            ($builder:expr, $prefix:literal) => {{
                let builder = $builder.with_url(&url.base).with_client_options(options).with_retry(retry);
                let builder = self.settings($prefix).fold(builder, |it, (key, value)| it.with_config(key, value));
                Arc::new(builder.build().map_err(Error::failed("set up a client for", url))?)
            }};
        }
        Ok(match url.backend {
            Backend::Local => Arc::new(LocalFileSystem::new()),
            Backend::S3 => build!(AmazonS3Builder::new(), "AWS_"),
            Backend::Google => build!(self.google(url, options.clone())?, "GOOGLE_"),
            Backend::Azure => build!(MicrosoftAzureBuilder::new(), "AZURE_"),
        })
    }

    /// A builder that has the credentials already, if they are an `external_account`.
    fn google(&self, url: &Url, mut options: ClientOptions) -> Result<GoogleCloudStorageBuilder, Error> {
        let builder = GoogleCloudStorageBuilder::new();
        let mut account = Ok(None);
        for (key, value) in self.settings("GOOGLE_") {
            match key {
                GoogleConfigKey::ApplicationCredentials => account = ExternalAccount::read(value),
                GoogleConfigKey::Client(key) => options = options.with_config(key, value),
                // These come before the file, whatever its type.
                GoogleConfigKey::ServiceAccount | GoogleConfigKey::ServiceAccountKey | GoogleConfigKey::BearerToken => {
                    return Ok(builder);
                }
                _ => {}
            }
        }
        let Some(account) = account.map_err(Error::failed("set up a client for", url))? else { return Ok(builder) };
        let login = account.login(options, self.google_token.clone());
        Ok(builder.with_credentials(Arc::new(login.map_err(Error::failed("set up a client for", url))?)))
    }

    /// A value that came from a file often ends in a line break, which no header may hold.
    fn settings<Key: FromStr>(&self, prefix: &str) -> impl Iterator<Item = (Key, &str)> {
        let own = self.variables.iter().filter(move |(name, _)| name.starts_with(prefix));
        own.filter_map(|(name, value)| Some((name.to_ascii_lowercase().parse().ok()?, value.trim())))
    }
}
