//! Rules for kinds, in requests and in a service's files.

use std::path::PathBuf;

use ferry_graph::rules::RuleFile;
use ferry_graph::{Accepted, Rules};
use tonic::Status;

use crate::discovery as wire;
use crate::status::invalid;

/// Of the rules that a user adds to a request, which is part of a record.
pub const MAX_RULE_BYTES: usize = 64 << 10;
/// Of all rules in force, which a mover passes on to discovery.
pub const MAX_RULE_BYTES_IN_FORCE: usize = 1 << 20;
const MAX_SERVICE_RULE_BYTES: usize = 256 << 10;
const MAX_NAME_BYTES: usize = 4096;

/// Parses the rules in one field of a request.
pub fn parse_rules(field: &str, files: &[wire::RuleFile], max_bytes: usize) -> Result<Vec<RuleFile>, Status> {
    let bytes: usize = files.iter().map(|file| file.name.len() + file.text.len()).sum();
    if bytes > max_bytes || files.iter().any(|file| file.name.len() > MAX_NAME_BYTES) {
        return Err(invalid(field, format!("give at most {} KiB of rules", max_bytes >> 10)));
    }
    let parse = |wire::RuleFile { name, text }: &wire::RuleFile| {
        let name = if name.is_empty() { "the request" } else { name };
        RuleFile::parse(name, text).map_err(|error| invalid(field, format!("{name:.200}: {error}")))
    };
    files.iter().map(parse).collect()
}

/// Parses the codes in one field of a request.
pub fn parse_accepted(field: &str, codes: &[String]) -> Result<Accepted, Status> {
    Accepted::parse(codes).map_err(|error| invalid(field, error.to_string()))
}

/// Rules as a request or a response holds them.
pub fn rule_files(rules: &Rules) -> Vec<wire::RuleFile> {
    rules.files().iter().map(|file| wire::RuleFile { name: file.name.to_string(), text: file.text() }).collect()
}

/// The shipped rules, and those of a service's `--rules` flags.
pub fn read_rules(paths: &[PathBuf]) -> Result<Rules, String> {
    let read = |path: &PathBuf| {
        let text = std::fs::read_to_string(path).map_err(|error| format!("--rules {}: {error}", path.display()))?;
        Ok(wire::RuleFile { name: path.file_name().unwrap_or_default().to_string_lossy().into(), text })
    };
    let files = paths.iter().map(read).collect::<Result<Vec<_>, String>>()?;
    let files = parse_rules("--rules", &files, MAX_SERVICE_RULE_BYTES).map_err(|status| status.message().to_owned())?;
    Ok(Rules::default().with(files))
}
