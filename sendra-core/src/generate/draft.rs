//! The values of one request, and where they came from.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use rand::RngExt;
use serde_json::Value;

use crate::coverage::Root;
use crate::exchange::Intent;
use crate::openapi::{Document, Location};
use crate::request::Capture;
use crate::schema::{FRESH, Rng, sample_format, word};
use crate::text::Key;
use crate::text::json::each_leaf;

/// A request in the terms of its operation.
#[derive(Debug, Clone, Default)]
pub(crate) struct Draft {
    pub operation: usize,
    /// One for each of the operation's parameters.
    pub parameters: Vec<Option<Value>>,
    /// The index of the media type, and the value.
    pub body: Option<(usize, Value)>,
    pub wire_change: Option<WireChange>,
    pub accept: Option<String>,
    pub intent: Intent,
    /// What was broken, if the intent is [`Intent::Broken`].
    pub violation: Option<Arc<Violation>>,
    /// What sets it apart, to follow the operation's name in a title.
    pub remark: String,
    pub links: Vec<Link>,
    /// Requests that must come first, though no value is theirs.
    pub after: Vec<Arc<Step>>,
    pub series: Option<&'static str>,
    /// Whose credentials, if not the first user's.
    pub user: Option<usize>,
    /// The places that were changed on purpose, which minimising tries to keep.
    pub touched: Vec<(Root, Vec<Key>)>,
    /// Each value that came from the document or a dictionary, by the name of its source.
    pub origins: Vec<(Root, &'static str)>,
}

/// A change that values cannot express.
#[derive(Debug, Clone)]
pub(crate) enum WireChange {
    Moved(usize, Location),
    Bytes(String),
    ContentType(&'static str),
    Method(&'static str),
}

/// The one rule that a mutation broke.
#[derive(Debug, Clone)]
pub(crate) struct Violation {
    pub operator: &'static str,
    /// Such as `body.name`.
    pub place: String,
    pub keyword: String,
    /// What was sent, in words.
    pub how: String,
}

/// A value that an earlier request supplied or was given.
#[derive(Debug, Clone)]
pub(crate) struct SourcedValue {
    pub value: Value,
    /// The serial number of that request, or 0 if the value needs none.
    pub serial: u64,
    /// The request itself. A step's own clean-up leaves it out, since that would be a cycle.
    pub source: Option<Arc<Step>>,
    /// How to take the value from its reply. Nothing, if we supplied it.
    pub capture: Option<Arc<Capture>>,
    /// It identifies something that this run created.
    pub is_ours: bool,
    /// It identifies something that was listed inside what this run created.
    pub is_inside_ours: bool,
}

impl SourcedValue {
    pub fn plain(value: Value) -> Self {
        Self { value, serial: 0, source: None, capture: None, is_ours: false, is_inside_ours: false }
    }

    pub fn is_alive(&self) -> bool {
        self.source.as_ref().is_none_or(|step| step.is_alive())
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Link {
    pub root: Root,
    pub path: Vec<Key>,
    pub known: SourcedValue,
    /// The consumer and the option that chose it, to be credited with the reply.
    pub choice: Option<(usize, usize)>,
}

/// A request that was answered, or is simulated to have been.
#[derive(Debug)]
pub(crate) struct Step {
    pub draft: Draft,
    /// Rises with time, so that steps can be replayed in their order.
    pub serial: u64,
    /// How many steps it rests on, in the longest chain.
    pub depth: usize,
    pub status: u16,
    pub elapsed: Duration,
    pub created: bool,
    /// The request that deletes what it created.
    pub undo: OnceLock<Draft>,
    pub gone: AtomicBool,
    /// Rises when requests about its resource succeed, and falls when they do not find it.
    pub score: AtomicI32,
}

impl Step {
    pub fn new(draft: Draft, status: u16, elapsed: Duration, created: bool) -> Arc<Self> {
        static SERIALS: AtomicU64 = AtomicU64::new(1);
        let depth = draft.needs().map(|step| step.depth + 1).max().unwrap_or(0);
        Arc::new(Self {
            draft,
            serial: SERIALS.fetch_add(1, Relaxed),
            depth,
            status,
            elapsed,
            created,
            undo: OnceLock::new(),
            gone: false.into(),
            score: 0.into(),
        })
    }

    /// A copy for a file, which takes this step's place in the order of steps.
    pub fn with_draft(&self, draft: Draft) -> Arc<Self> {
        Arc::new(Self { draft, undo: OnceLock::new(), gone: false.into(), score: 0.into(), ..*self })
    }

    pub fn is_alive(&self) -> bool {
        !self.gone.load(Relaxed) && self.parent().is_none_or(|parent| parent.is_alive())
    }

    /// The nearest creation whose resource this one's lies under.
    pub fn created_parent(&self) -> Option<&Arc<Self>> {
        std::iter::successors(self.parent(), |step| step.parent()).find(|step| step.created)
    }

    /// The latest step that a parameter of this one came from.
    pub fn parent(&self) -> Option<&Arc<Self>> {
        let of_parameters = self.draft.links.iter().filter(|link| link.root != Root::Body);
        of_parameters.filter_map(|link| link.known.source.as_ref()).max_by_key(|step| step.serial)
    }
}

impl Draft {
    /// The one rule that it breaks on purpose, if any.
    pub fn violation(&self) -> Option<&Violation> {
        match self.intent {
            Intent::Broken(_) => self.violation.as_deref(),
            _ => None,
        }
    }

    /// Whether it is sent with a safe method in the place of its operation's.
    pub fn is_probe(&self) -> bool {
        matches!(self.wire_change, Some(WireChange::Method(_)))
    }

    pub fn root(&self, root: Root) -> Option<&Value> {
        match root {
            Root::Parameter(index) => self.parameters[index].as_ref(),
            _ => self.body.as_ref().map(|(_, value)| value),
        }
    }

    pub fn root_mut(&mut self, root: Root) -> Option<&mut Value> {
        match root {
            Root::Parameter(index) => self.parameters[index].as_mut(),
            _ => self.body.as_mut().map(|(_, value)| value),
        }
    }

    pub fn at(&self, root: Root, path: &[Key]) -> Option<&Value> {
        path.iter().try_fold(self.root(root)?, |value, key| key.of(value))
    }

    pub fn at_mut(&mut self, root: Root, path: &[Key]) -> Option<&mut Value> {
        path.iter().try_fold(self.root_mut(root)?, |value, key| key.of_mut(value))
    }

    /// Whether the document lets a parameter, the body or a member be left out.
    pub fn is_optional(&self, document: &Document, root: Root, path: &[Key]) -> bool {
        let operation = &document.operations[self.operation];
        let (schema, is_required) = match root.parameter(operation) {
            Some(parameter) => (Some(parameter.schema), parameter.required),
            None => {
                (self.body.as_ref().and_then(|(media, _)| operation.bodies[*media].schema), operation.body_required)
            }
        };
        match path.split_last() {
            None => !is_required,
            Some((Key::Name(name), parents)) => {
                !schema.is_some_and(|schema| document.schemas.requires(schema, parents, name))
            }
            Some((Key::Index(_), _)) => false,
        }
    }

    /// Takes out a parameter, the body, or a member.
    pub fn remove(&mut self, root: Root, path: &[Key]) {
        match (path.split_last(), root) {
            (Some((last, parent)), _) => drop(
                self.at_mut(root, parent).and_then(Value::as_object_mut).and_then(|map| map.shift_remove(last.name()?)),
            ),
            (None, Root::Parameter(index)) => self.parameters[index] = None,
            (None, _) => self.body = None,
        }
        self.drop_stale_links();
    }

    /// Forgets the origin of each value that has since been changed.
    pub fn drop_stale_links(&mut self) {
        let mut links = std::mem::take(&mut self.links);
        links.retain(|link| self.at(link.root, &link.path) == Some(&link.known.value));
        self.links = links;
    }

    pub fn link_at(&self, root: Root, path: &[Key]) -> Option<&Link> {
        self.links.iter().find(|link| link.root == root && link.path == path)
    }

    /// The value of a parameter, with its origin if it has one.
    pub fn known(&self, parameter: usize) -> Option<SourcedValue> {
        let linked = self.link_at(Root::Parameter(parameter), &[]).map(|link| link.known.clone());
        linked.or_else(|| self.parameters[parameter].clone().map(SourcedValue::plain))
    }

    /// The steps that it rests on directly.
    pub fn needs(&self) -> impl Iterator<Item = &Arc<Step>> {
        self.links.iter().filter_map(|link| link.known.source.as_ref()).chain(&self.after)
    }

    /// Every step that it rests on, in the order in which they were sent.
    pub fn history(&self) -> Vec<Arc<Step>> {
        let mut found = std::collections::BTreeMap::new();
        let mut waiting: Vec<_> = self.needs().collect();
        while let Some(step) = waiting.pop() {
            if found.insert(step.serial, step.clone()).is_none() {
                waiting.extend(step.draft.needs());
            }
        }
        found.into_values().collect()
    }

    /// Draws each invented word anew, so that a creation can be sent again without a conflict.
    pub fn refresh(&mut self, rng: &mut Rng) {
        let kept: Vec<_> = self.links.iter().filter_map(|link| link.known.value.as_str().map(str::to_owned)).collect();
        let anew = |old: &str, rng: &mut Rng| {
            if old.starts_with("zq") { word(rng) } else { sample_format("uuid", rng).unwrap_or_default() }
        };
        for value in self.parameters.iter_mut().flatten().chain(self.body.iter_mut().map(|(_, value)| value)) {
            each_leaf(value, &mut |leaf| match leaf {
                Value::String(text) if !kept.contains(text) && FRESH.is_match(text) => {
                    *text = FRESH.replace_all(text, |found: &regex::Captures| anew(&found[0], rng)).into_owned();
                }
                Value::Number(number)
                    if number.as_u64().is_some_and(|number| UNLIKELY_IDS.contains(&number))
                        && !self.links.iter().any(|link| link.known.value.as_number() == Some(number)) =>
                {
                    *leaf = rng.random_range(UNLIKELY_IDS).into();
                }
                _ => {}
            });
        }
    }
}

/// Invented ids come from here: they fit 32 bits, and no one's data is likely to have them.
pub(crate) const UNLIKELY_IDS: std::ops::Range<u64> = 1_900_000_000..2_100_000_000;

/// Whether a value was invented here, and so names nothing of anyone else's.
pub(crate) fn is_invented(value: &Value) -> bool {
    value.as_str().is_some_and(|text| FRESH.is_match(text))
        || value.as_u64().is_some_and(|number| UNLIKELY_IDS.contains(&number))
}
