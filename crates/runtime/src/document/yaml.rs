//! YAML, built from parser events so that repeated keys and the spelling of numbers survive.

use std::collections::{HashMap, HashSet};

use serde_saphyr::granit_parser::{Event, Marker, Options, Parser, ScalarStyle, StrInput, Tag};

use crate::DocumentError;
use crate::json::{Json, Members};
use crate::limits::{MAX_DEPTH, MAX_DOCUMENT_BYTES};

/// The parser's own messages can quote input, so they are never passed on.
#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error("this is not valid JSON or YAML; check the indentation (spaces only), quotes and brackets")]
    Syntax,
    #[error("a second document starts here; the file may hold only one")]
    SecondDocument,
    #[error("this key is no string; put it in quotes")]
    Key,
    #[error("this YAML tag is not supported")]
    Tag,
    #[error("only mappings can be merged with `<<`")]
    Merge,
    #[error("the nesting is deeper than the limit of {MAX_DEPTH} levels")]
    TooDeep,
    #[error("YAML aliases expand beyond the limit of {} MiB", MAX_DOCUMENT_BYTES >> 20)]
    Aliases,
}

pub(super) fn parse(text: &str) -> Result<Json, DocumentError> {
    let mut options = Options::default();
    options.emit_comments = false;
    let parser = Parser::new_from_str_with_options(text, options);
    let mut reader = Reader { parser, at: Marker::default(), anchors: HashMap::new(), copied: 0 };
    reader.stream().map_err(|cause| DocumentError::at(reader.at.line(), reader.at.col() + 1, cause))
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    /// Where the latest event or error starts.
    at: Marker,
    anchors: HashMap<usize, Json>,
    /// The bytes that anchors and aliases have copied.
    copied: usize,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<Event<'a>, Cause> {
        match self.parser.next().ok_or(Cause::Syntax)? {
            Ok((event, span)) => {
                self.at = span.start;
                Ok(event)
            }
            Err(error) => {
                self.at = *error.marker();
                Err(Cause::Syntax)
            }
        }
    }

    fn stream(&mut self) -> Result<Json, Cause> {
        let mut root = Json::Null;
        loop {
            match self.next()? {
                Event::StreamEnd => return Ok(root),
                Event::StreamStart | Event::DocumentStart(..) | Event::DocumentEnd => {}
                event => {
                    let start = self.at;
                    match (&root, self.node(event, 0)?) {
                        (_, Json::Null) => {}
                        (Json::Null, document) => root = document,
                        _ => {
                            self.at = start;
                            return Err(Cause::SecondDocument);
                        }
                    }
                }
            }
        }
    }

    fn node(&mut self, event: Event<'a>, depth: usize) -> Result<Json, Cause> {
        if depth >= MAX_DEPTH {
            return Err(Cause::TooDeep);
        }
        let anchor = event.anchor_id();
        let json = match event {
            Event::Scalar(text, style, _, tag) => scalar(&text, style, tag.as_deref())?,
            Event::SequenceStart(..) => self.sequence(depth)?,
            Event::MappingStart(..) => self.mapping(depth)?,
            Event::Alias(anchor) => {
                // An alias inside its own anchor would nest without end.
                let json = self.anchors.get(&anchor).ok_or(Cause::TooDeep)?;
                account(json, depth, &mut self.copied)?;
                json.clone()
            }
            _ => return Err(Cause::Syntax),
        };
        if let Some(anchor) = anchor {
            account(&json, depth, &mut self.copied)?;
            self.anchors.insert(anchor, json.clone());
        }
        Ok(json)
    }

    fn sequence(&mut self, depth: usize) -> Result<Json, Cause> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                Event::SequenceEnd => return Ok(Json::List(items)),
                event => items.push(self.node(event, depth + 1)?),
            }
        }
    }

    fn mapping(&mut self, depth: usize) -> Result<Json, Cause> {
        let (mut members, mut merged) = (Members::new(), Members::new());
        loop {
            let (key, style) = match self.next()? {
                Event::MappingEnd => break,
                Event::Scalar(key, style, ..) => (key.to_string(), style),
                _ => return Err(Cause::Key),
            };
            let event = self.next()?;
            let value = self.node(event, depth + 1)?;
            if key != "<<" || style != ScalarStyle::Plain {
                members.push((key, value));
                continue;
            }
            for source in if let Json::List(sources) = value { sources } else { vec![value] } {
                let Json::Object(source) = source else { return Err(Cause::Merge) };
                merged.extend(source);
            }
        }
        if !merged.is_empty() {
            // A mapping's own keys beat merged ones, and the first source beats later ones.
            let mut taken: HashSet<String> = members.iter().map(|(key, _)| key.clone()).collect();
            members.extend(merged.into_iter().filter(|(key, _)| taken.insert(key.clone())));
        }
        Ok(Json::Object(members))
    }
}

/// Only what JSON would read as a number is one, and only `true` and `false` are booleans: `007` and `no` are text.
fn scalar(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Json, Cause> {
    let is_text = match tag {
        Some(tag) if tag.suffix_in_namespace("tag:yaml.org,2002:").is_some_and(|suffix| suffix == "str") => true,
        Some(_) => return Err(Cause::Tag),
        None => style != ScalarStyle::Plain,
    };
    Ok(match text {
        _ if is_text => Json::Text(text.to_owned()),
        "" | "~" | "null" | "Null" | "NULL" => Json::Null,
        "true" | "True" | "TRUE" => Json::Bool(true),
        "false" | "False" | "FALSE" => Json::Bool(false),
        _ => {
            text.parse().map_or_else(|_| Json::Text(text.to_owned()), |number| Json::Number(number, Some(text.into())))
        }
    })
}

/// Adds the size of a value that is about to be copied to `depth`.
fn account(json: &Json, depth: usize, copied: &mut usize) -> Result<(), Cause> {
    *copied += size_of::<Json>();
    match json {
        _ if depth >= MAX_DEPTH => return Err(Cause::TooDeep),
        Json::Text(text) => *copied += text.len(),
        Json::Number(_, Some(spelling)) => *copied += spelling.len(),
        Json::List(items) => items.iter().try_for_each(|item| account(item, depth + 1, copied))?,
        Json::Object(members) => members.iter().try_for_each(|(key, value)| {
            *copied += key.len();
            account(value, depth + 1, copied)
        })?,
        _ => {}
    }
    if *copied > MAX_DOCUMENT_BYTES { Err(Cause::Aliases) } else { Ok(()) }
}
