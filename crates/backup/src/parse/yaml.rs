//! YAML documents, built from parser events so that scalars and merges mean what they mean to Kubernetes.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};
use serde_saphyr::granit_parser::{Event, Marker, Options, Parser, ScalarStyle, StrInput, StructureStyle::Flow, Tag};

use super::{Cause, Document, Position, Sink, SyntaxError, scalar};
use crate::limits::{MAX_ALIAS_BYTES, Size};

pub(super) fn parse(text: &str, sink: Sink<'_>) -> Result<(), SyntaxError> {
    let mut options = Options::default();
    options.emit_comments = false;
    let mut reader = Reader {
        parser: Parser::new_from_str_with_options(text, options),
        at: Marker::default(),
        document: Document::default(),
        anchors: HashMap::new(),
        copied: 0,
        is_json: None,
    };
    reader.stream(sink).map_err(|cause| SyntaxError { line: reader.at.line(), column: reader.at.col() + 1, cause })
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    /// Where the latest event or error starts.
    at: Marker,
    document: Document,
    anchors: HashMap<usize, (Value, Size)>,
    /// The bytes that anchors and aliases have copied.
    copied: usize,
    /// Whether the document starts like JSON; `None` until its first scalar tells. Bare words are then mistakes:
    /// after a lost comma or quote, YAML would read the rest as a string.
    is_json: Option<bool>,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<Event<'a>, Cause> {
        match self.parser.next().ok_or(Cause::Truncated)? {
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

    fn stream(&mut self, sink: Sink<'_>) -> Result<(), Cause> {
        loop {
            match self.next()? {
                Event::StreamEnd => return Ok(()),
                Event::StreamStart | Event::DocumentStart(..) | Event::DocumentEnd => {}
                event => {
                    let is_flow = matches!(event, Event::MappingStart(Flow, ..) | Event::SequenceStart(Flow, ..));
                    self.is_json = if is_flow { None } else { Some(false) };
                    self.document.root = self.node(event, Position::ROOT)?;
                    self.anchors.clear();
                    sink(std::mem::take(&mut self.document))?;
                }
            }
        }
    }

    fn node(&mut self, event: Event<'a>, mut position: Position) -> Result<Value, Cause> {
        let anchor = event.anchor_id();
        // An alias needs the whole of an anchored list.
        position.holds_items &= anchor.is_none();
        let value = match event {
            Event::Scalar(text, style, _, tag) => {
                self.document.grow(position.depth, 1)?;
                self.scalar(&text, style, tag.as_deref())?
            }
            Event::SequenceStart(..) => self.sequence(position)?,
            Event::MappingStart(..) => self.mapping(position)?,
            Event::Alias(anchor) => {
                // An alias inside its own anchor would nest without end.
                let size = self.anchors.get(&anchor).ok_or(Cause::TooDeep)?.1;
                self.copy(size)?;
                self.document.grow(position.depth + size.depth, size.values)?;
                self.anchors[&anchor].0.clone()
            }
            _ => return Err(Cause::Syntax),
        };
        if let Some(anchor) = anchor {
            let size = Size::of(&value);
            self.copy(size)?;
            self.anchors.insert(anchor, (value.clone(), size));
        }
        Ok(value)
    }

    fn copy(&mut self, size: Size) -> Result<(), Cause> {
        self.copied += size.bytes;
        if self.copied > MAX_ALIAS_BYTES { Err(Cause::Aliases) } else { Ok(()) }
    }

    fn scalar(&mut self, text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value, Cause> {
        let is_json = *self.is_json.get_or_insert(style == ScalarStyle::DoubleQuoted);
        match (tag, style) {
            (Some(tag), _) => {
                scalar::resolve_tagged(&tag.suffix_in_namespace("tag:yaml.org,2002:").ok_or(Cause::Tag)?, text)
            }
            (None, ScalarStyle::Plain) if is_json => serde_json::from_str(text).map_err(|_| Cause::Syntax),
            (None, ScalarStyle::Plain) => scalar::resolve(text),
            (None, _) => Ok(text.into()),
        }
    }

    fn sequence(&mut self, position: Position) -> Result<Value, Cause> {
        self.document.grow(position.depth + 1, 1)?;
        let values_before = self.document.values;
        let mut array = Vec::new();
        loop {
            let element = match self.next()? {
                Event::SequenceEnd => return Ok(Value::Array(array)),
                event => self.node(event, position.element())?,
            };
            if position.holds_items {
                self.document.set_aside(&element, values_before)?;
            } else {
                array.push(element);
            }
        }
    }

    fn mapping(&mut self, position: Position) -> Result<Value, Cause> {
        self.document.grow(position.depth + 1, 1)?;
        let mut map = Map::new();
        // Only keys that came from a merge may be set again.
        let mut merged = HashSet::new();
        loop {
            match self.next()? {
                Event::MappingEnd => return Ok(Value::Object(map)),
                Event::Scalar(key, ScalarStyle::Plain, _, None) if key == "<<" => {
                    let event = self.next()?;
                    let sources = match self.node(event, position.element())? {
                        Value::Array(sources) => sources,
                        source => vec![source],
                    };
                    // As in Kubernetes, the first source wins, also over keys that stand before the merge.
                    for source in sources.into_iter().rev() {
                        let Value::Object(source) = source else { return Err(Cause::Merge) };
                        merged.extend(source.keys().cloned());
                        map.extend(source);
                    }
                }
                event => {
                    let key = self.key(event, position)?;
                    if map.contains_key(&key) && !merged.remove(&key) {
                        return Err(Cause::DuplicateKey);
                    }
                    let event = self.next()?;
                    let value = self.node(event, position.field(&key))?;
                    map.insert(key, value);
                }
            }
        }
    }

    fn key(&mut self, event: Event<'a>, mapping: Position) -> Result<String, Cause> {
        let values_before = self.document.values;
        let key = self.node(event, mapping.element())?;
        self.document.values = values_before;
        match key {
            Value::String(key) => Ok(key),
            Value::Bool(key) => Ok(key.to_string()),
            Value::Number(key) => Ok(key.to_string()),
            _ => Err(Cause::Key),
        }
    }
}
