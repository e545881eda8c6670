//! `ferry version`.

use serde_json::json;

use crate::{
    args::Format,
    outcome::{Error, Exit},
    output::show,
};

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn run(format: Format) -> Result<Exit, Error> {
    show(format, &json!({ "version": VERSION }), |_| vec![format!("ferry {VERSION}")])?;
    Ok(Exit::Done)
}
