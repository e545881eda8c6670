//! The files of `--rules`.

use ferry_api::discovery::RuleFile;
use ferry_runtime::document_to_json;

use super::file::load;
use crate::{args::RuleFlags, outcome::Error};

/// The service checks what they say.
pub fn rules(flags: &RuleFlags) -> Result<Vec<RuleFile>, Error> {
    let file = |path: &String| Ok(RuleFile { name: path.clone(), text: load(path, document_to_json)? });
    flags.rule_files.iter().map(file).collect()
}
