//! The places that hold Ferry's archives: S3, Google Cloud Storage, Azure and local files.
//!
//! A [`Url`] names one archive, or a prefix that holds archives with dated names. [`Stores`] reaches either. An
//! archive appears whole or not at all, and no error shows a credential. What is in an archive is not known here.

mod catalog;
mod client;
mod download;
mod error;
mod external_account;
mod local;
mod name;
mod retention;
mod upload;
mod url;

pub use catalog::{Listed, Pruning};
pub use client::Stores;
pub use error::Error;
pub use retention::Retention;
pub use url::{InvalidUrl, Url};
