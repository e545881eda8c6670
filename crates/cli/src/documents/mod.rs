//! The files that commands read, as the messages that they stand for.

mod config;
mod edits;
mod targets;

use std::{
    fmt::Display,
    fs::File,
    io::{self, Read},
};

use ferry_api::discovery::RuleFile;
use ferry_api::runtime::{ProvisionRequest, UpdateRequest, Zones};
use ferry_runtime::{DiscoveredZones, DocumentError, document_to_json, limits::MAX_DOCUMENT_BYTES};

pub use self::{config::preview_config, edits::edits, targets::targets};
use crate::args::RuleFlags;
use crate::error::{Error, Usage};

const STANDARD_INPUT: &str = "-";

pub fn provision(path: &str) -> Result<ProvisionRequest, Error> {
    load(path, parse_provision)
}

pub fn update(path: &str) -> Result<UpdateRequest, Error> {
    let request = load(path, ferry_runtime::UpdateRequest::from_document)?;
    Ok(UpdateRequest {
        instance_id: request.instance_id,
        plan: request.plan,
        context_json: request.context,
        parameters_json: request.parameters,
        discovered_zones: zones(request.discovered_zones),
        ..UpdateRequest::default()
    })
}

/// The files of `--rules`. The service checks what they say.
pub fn rules(flags: &RuleFlags) -> Result<Vec<RuleFile>, Error> {
    let file = |path: &String| Ok(RuleFile { name: path.clone(), text: load(path, document_to_json)? });
    flags.rule_files.iter().map(file).collect()
}

/// Refuses files of which one would find standard input used up.
pub fn check_distinct<'a>(paths: impl IntoIterator<Item = Option<&'a str>>) -> Result<(), Usage> {
    let readers = paths.into_iter().filter(|path| *path == Some(STANDARD_INPUT)).count();
    if readers > 1 { Err(Usage::TwoStandardInputs) } else { Ok(()) }
}

/// A file's bytes, up to one more than the parsers take, so that they refuse an endless file as too large.
fn read(path: &str) -> Result<Vec<u8>, Error> {
    let limit = MAX_DOCUMENT_BYTES as u64 + 1;
    let mut bytes = Vec::new();
    match path {
        STANDARD_INPUT => io::stdin().take(limit).read_to_end(&mut bytes),
        _ => File::open(path).and_then(|file| file.take(limit).read_to_end(&mut bytes)),
    }
    .map_err(|error| unreadable(path, error))?;
    Ok(bytes)
}

fn load<T, E: Display>(path: &str, parse: impl FnOnce(&[u8]) -> Result<T, E>) -> Result<T, Error> {
    parse(&read(path)?).map_err(|error| unreadable(path, error))
}

fn unreadable(path: &str, problem: impl Display) -> Error {
    let path = if path == STANDARD_INPUT { "standard input" } else { path };
    Error::Document { path: path.to_owned(), problem: problem.to_string() }
}

fn parse_provision(bytes: &[u8]) -> Result<ProvisionRequest, DocumentError> {
    let request = ferry_runtime::ProvisionRequest::from_document(bytes)?;
    Ok(ProvisionRequest {
        instance_id: request.instance_id,
        service_id: request.service_id,
        plan: request.plan,
        platform_region: request.platform_region,
        context_json: request.context,
        parameters_json: request.parameters,
        secret_binding_name: request.secret_binding_name,
        discovered_zones: zones(request.discovered_zones),
        runtime_id: request.runtime_id,
        shoot_name: request.shoot_name,
        ..ProvisionRequest::default()
    })
}

fn zones<M: FromIterator<(String, Zones)>>(discovered: DiscoveredZones) -> M {
    discovered.into_iter().map(|(machine, names)| (machine, Zones { names })).collect()
}
