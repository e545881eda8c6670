//! An operation's id as the user types it: whole, or its first characters.

use ferry_api::status::invalid;
use tonic::Status;
use uuid::Uuid;

use crate::output::render::text::some_of;

#[derive(Debug, PartialEq, Eq)]
pub enum TypedId {
    Whole(String),
    Prefix(String),
}

impl TypedId {
    pub fn parse(text: &str) -> Result<Self, Status> {
        let text = text.trim();
        if let Ok(id) = Uuid::parse_str(text) {
            return Ok(Self::Whole(id.to_string()));
        }
        // An empty prefix, as from an unset variable, would match whichever operation there is.
        if text.is_empty() || !text.chars().all(|c| c.is_ascii_hexdigit() || c == '-') {
            return Err(invalid("id", "give an operation's UUID, or its first characters"));
        }
        Ok(Self::Prefix(text.to_ascii_lowercase()))
    }
}

/// The one id that begins with a prefix.
pub fn only_match<'a>(prefix: &str, ids: impl Iterator<Item = &'a String>) -> Result<String, Status> {
    let candidates = Vec::from_iter(ids.filter(|id| id.starts_with(prefix)));
    match candidates[..] {
        [] => Err(invalid(
            "id",
            format!("no operation's id begins with {prefix}; check the cluster and the state namespace"),
        )),
        [only] => Ok(only.clone()),
        _ => Err(invalid("id", format!("{prefix} could be {}; give more of it", some_of(&candidates)))),
    }
}

#[cfg(test)]
mod tests {
    use tonic::Code;

    use super::*;

    const ID: &str = "7d444840-9dc0-11d1-b245-5ffdce74fad2";

    #[test]
    fn an_id_is_whole_in_any_spelling_or_a_prefix_or_refused() {
        for whole in [ID.to_uppercase(), ID.replace('-', ""), format!(" {ID}\n")] {
            assert_eq!(TypedId::parse(&whole).unwrap(), TypedId::Whole(ID.into()));
        }
        assert_eq!(TypedId::parse("7D444840-9").unwrap(), TypedId::Prefix("7d444840-9".into()));
        for bad in ["", " ", "latest", "7d*"] {
            assert_eq!(TypedId::parse(bad).unwrap_err().code(), Code::InvalidArgument, "{bad:?}");
        }
    }

    #[test]
    fn a_prefix_must_begin_exactly_one_id() {
        let ids = ["7d44", "7d55", "a7d4"].map(String::from);
        assert_eq!(only_match("7d4", ids.iter()).unwrap(), "7d44");
        assert_eq!(only_match("d4", ids.iter()).unwrap_err().code(), Code::InvalidArgument);
        assert_eq!(only_match("7d", ids.iter()).unwrap_err().message(), "id: 7d could be 7d44, 7d55; give more of it");
    }
}
