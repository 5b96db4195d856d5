//! Where things stand in a YAML file, and how they were spelt, which serde does not tell.

use std::collections::HashMap;
use std::rc::Rc;

use saphyr_parser::{Event, Parser, ScalarStyle};
use serde_json::Value;

use crate::{Error, Result, limits};

/// One step down into a YAML or JSON value.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Key {
    /// A member of a mapping.
    Name(String),
    /// An item of a list.
    Index(usize),
}

impl From<&str> for Key {
    fn from(name: &str) -> Self {
        Self::Name(name.to_owned())
    }
}

impl Key {
    pub(crate) fn name(&self) -> Option<&str> {
        if let Self::Name(name) = self { Some(name) } else { None }
    }

    pub(crate) fn of<'a>(&self, value: &'a Value) -> Option<&'a Value> {
        match self {
            Self::Name(name) => value.get(name),
            Self::Index(index) => value.get(index),
        }
    }

    pub(crate) fn of_mut<'a>(&self, value: &'a mut Value) -> Option<&'a mut Value> {
        match self {
            Self::Name(name) => value.get_mut(name),
            Self::Index(index) => value.get_mut(index),
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Kind {
    /// A scalar without quotes, which may be a number, a boolean or null.
    #[default]
    Plain,
    Text,
    List,
    Mapping,
}

/// A YAML node with its line and spelling.
#[derive(Debug, Default)]
pub struct Outline {
    pub(super) line: usize,
    pub(super) text: String,
    pub(super) kind: Kind,
    /// For a mapping, keys and values in turn.
    pub(super) children: Vec<Rc<Outline>>,
    /// Roughly the bytes that it takes with every alias written out.
    weight: usize,
}

impl Outline {
    /// Reads as much of `source` as is well formed. Fails only past the limits on nesting and aliases.
    pub fn read(source: &str) -> Result<Rc<Self>> {
        Self::read_up_to_error(source).map(|(root, _)| root)
    }

    /// [`Self::read`], and the error that ended the reading early. This parser is stricter than `serde_yaml`.
    pub(super) fn read_up_to_error(source: &str) -> Result<(Rc<Self>, Option<Error>)> {
        let mut malformed = None;
        let mut open = vec![(0, Self::default())];
        let mut anchors: HashMap<usize, Rc<Self>> = HashMap::new();
        let mut aliased = 0;
        let too_deep = |line| {
            Error::new(format!("nests deeper than the limit of {} levels", limits::NESTING)).at_line(Some(line), source)
        };
        for parsed in Parser::new_from_str(source) {
            let (event, span) = match parsed {
                Ok(parsed) => parsed,
                // The scanner reads ahead through opening brackets, and so meets its own limit before ours.
                Err(error) if error.info().starts_with("recursion limit") => {
                    return Err(too_deep(error.marker().line()));
                }
                Err(error) => {
                    malformed = Some(Error::new(error.info()).at_line(Some(error.marker().line()), source));
                    break;
                }
            };
            let line = span.start.line();
            let past = |limit: String| Err(Error::new(limit).at_line(Some(line), source));
            let (anchor, node) = match event {
                Event::Scalar(text, style, anchor, tag) => {
                    let is_plain = style == ScalarStyle::Plain && tag.is_none_or(|tag| tag.suffix != "str");
                    let kind = if is_plain { Kind::Plain } else { Kind::Text };
                    (anchor, Rc::new(Self { line, kind, weight: text.len() + 32, text: text.into(), children: vec![] }))
                }
                Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                    if open.len() > limits::NESTING {
                        return Err(too_deep(line));
                    }
                    open.push((
                        anchor,
                        Self {
                            line,
                            weight: 32,
                            kind: if matches!(event, Event::MappingStart(..)) { Kind::Mapping } else { Kind::List },
                            ..Self::default()
                        },
                    ));
                    continue;
                }
                Event::SequenceEnd | Event::MappingEnd => {
                    open.pop().map(|(anchor, node)| (anchor, Rc::new(node))).unwrap_or_default()
                }
                Event::Alias(anchor) => {
                    let Some(node) = anchors.get(&anchor) else {
                        return past("has an alias inside its own anchor".into());
                    };
                    aliased += node.weight;
                    if aliased > limits::ALIAS_BYTES {
                        return past(format!(
                            "has aliases that expand past the limit of {} MiB",
                            limits::ALIAS_BYTES >> 20
                        ));
                    }
                    (0, node.clone())
                }
                _ => continue,
            };
            if anchor > 0 {
                anchors.insert(anchor, node.clone());
            }
            if let Some((_, parent)) = open.last_mut() {
                parent.weight += node.weight;
                parent.children.push(node);
            }
        }
        let root = open.first().and_then(|(_, stream)| stream.children.first().cloned());
        Ok((root.unwrap_or_default(), malformed))
    }

    fn step(&self, key: &Key) -> Option<(usize, &Self)> {
        match key {
            Key::Index(index) => self.children.get(*index).map(|item| (item.line, &**item)),
            Key::Name(name) => {
                let own = self.members().find(|(key, _)| key.text == *name).map(|(key, value)| (key.line, value));
                own.or_else(|| self.merged().find_map(|source| source.step(key)))
            }
        }
    }

    /// The mappings that `<<` merges into this one.
    fn merged(&self) -> impl Iterator<Item = &Self> {
        let values = self.members().filter(|(key, _)| key.text == "<<").map(|(_, value)| value);
        values.flat_map(|value| {
            let items = value.children.iter().filter(|_| value.kind == Kind::List).map(|item| &**item);
            items.chain([value])
        })
    }

    /// The keys and values of a mapping, as they are written.
    pub(super) fn members(&self) -> impl Iterator<Item = (&Self, &Self)> {
        self.children
            .as_chunks::<2>()
            .0
            .iter()
            .filter(|_| self.kind == Kind::Mapping)
            .map(|pair| (&*pair[0], &*pair[1]))
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &str> {
        self.members().map(|(key, _)| key.text.as_str())
    }

    pub(crate) fn each_repeated_key(&self, report: &mut impl FnMut(&str, usize)) {
        let mut seen = std::collections::HashSet::new();
        for (key, _) in self.members().filter(|(key, _)| !seen.insert(&key.text) && key.text != "<<") {
            report(&key.text, key.line);
        }
        for child in &self.children {
            child.each_repeated_key(report);
        }
    }

    /// The spelling of the scalar at `path`.
    pub(crate) fn spelling(&self, path: &[Key]) -> Option<&str> {
        path.iter().try_fold(self, |node, key| Some(node.step(key)?.1)).map(|node| node.text.as_str())
    }

    /// The line of `path`, or of as much of it as exists.
    pub fn line(&self, path: &[Key]) -> usize {
        let mut found = (self.line.max(1), self);
        for key in path {
            let Some(next) = found.1.step(key) else { break };
            found = next;
        }
        found.0
    }
}
