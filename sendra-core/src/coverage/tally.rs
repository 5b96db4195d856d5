//! The rows of one operation, and which cases of each have been seen.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64};

use indexmap::IndexMap;
use parking_lot::Mutex;
use serde_json::Value;

use super::report::{Kind, OperationReport, Row};
use crate::exchange::media::{self, Syntax};
use crate::exchange::{Response, StatusPattern};
use crate::openapi::{Document, Inputs, Location, Operation, Received, Style, closest_media};
use crate::schema::{Class, Direction, Id, Mode, Rule, Schemas, Site, Types};

const KEPT: u8 = 1;
const BROKEN: u8 = 2;

/// A value that has a schema of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Root {
    Parameter(usize),
    /// Media types that share a schema share its rows.
    Body,
    Reply(usize),
}

impl Root {
    pub fn parameter(self, operation: &Operation) -> Option<&crate::openapi::Parameter> {
        if let Self::Parameter(index) = self { operation.parameters.get(index) } else { None }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Key {
    /// Without a rule: the root is required, and is present or left out.
    Keyword(Root, Id, Option<Rule>),
    Used(Root),
    RequestType(usize),
    ResponseType(String),
    Success,
    Error,
    Status(usize),
    Header(usize, usize),
}

/// What is needed to name a row when it is reported.
struct Counter {
    marks: AtomicU8,
    site: Option<(usize, bool)>,
}

pub(super) struct Tally {
    entries: IndexMap<Key, Counter, rustc_hash::FxBuildHasher>,
    sites: Vec<Site>,
    requests: AtomicU64,
    successes: AtomicU64,
    undocumented: Mutex<BTreeSet<u16>>,
}

impl Tally {
    pub fn new(document: &Document, operation: &Operation) -> Self {
        let mut tally = Self {
            entries: IndexMap::default(),
            sites: vec![],
            requests: 0.into(),
            successes: 0.into(),
            undocumented: Mutex::default(),
        };
        let schemas = &document.schemas;
        for (index, parameter) in operation.parameters.iter().enumerate() {
            tally.add_root(Root::Parameter(index), parameter.required);
            tally.add_keywords(schemas, Root::Parameter(index), parameter.schema, parameter.style != Style::Json);
        }
        for (index, body) in operation.bodies.iter().enumerate() {
            tally.add_root(Root::Body, operation.body_required);
            // A server cannot tell two media types apart by a parameter, so they are one row.
            if closest_media(&operation.bodies, &body.media_type).is_none_or(|(first, _)| first == index) {
                tally.add(Key::RequestType(index));
            }
            let is_readable = |schema: &Id| {
                body.syntax != Syntax::Plain || !schemas.declared_types(*schema).has(Types::OBJECT.or(Types::ARRAY))
            };
            body.schema
                .filter(is_readable)
                .inspect(|&schema| tally.add_keywords(schemas, Root::Body, schema, body.syntax != Syntax::Json));
        }
        tally.add(Key::Success);
        for (index, reply) in operation.replies.iter().enumerate() {
            tally.add(Key::Status(index));
            if reply.status.is_none_or(|status| (400..600).any(|code| status.matches(code))) {
                tally.add(Key::Error);
            }
            for header in 0..reply.headers.len() {
                tally.add(Key::Header(index, header));
            }
            let has_body = operation.method != "HEAD" && !matches!(reply.status, Some(StatusPattern::Code(204 | 304)));
            for content in reply.content.iter().filter(|_| has_body) {
                tally.add(Key::ResponseType(media::essence(&content.media_type).to_ascii_lowercase()));
                content
                    .schema
                    .filter(|_| content.syntax == Syntax::Json)
                    .inspect(|&schema| tally.add_keywords(schemas, Root::Reply(index), schema, false));
            }
        }
        tally
    }

    fn add(&mut self, key: Key) {
        self.entries.entry(key).or_insert(Counter { marks: 0.into(), site: None });
    }

    fn add_root(&mut self, root: Root, required: bool) {
        self.add(Key::Used(root));
        if required {
            self.add(Key::Keyword(root, Schemas::ANY, None));
        }
    }

    fn add_keywords(&mut self, schemas: &Schemas, root: Root, schema: Id, as_text: bool) {
        let direction = if matches!(root, Root::Reply(_)) { Direction::Response } else { Direction::Request };
        for site in schemas.sites(schema, direction) {
            let node = &schemas[site.node];
            let properties = (0..)
                .zip(node.properties.values())
                .filter(|(_, id)| {
                    direction == Direction::Response
                        && !schemas.is_hidden(**id, direction)
                        && !schemas.allows_nothing(**id)
                })
                .map(|(index, _)| Rule::Property(index));
            // Text has no way to say null.
            let can_travel = |rule: &Rule| {
                !as_text
                    || (node.types != Some(Types::NULL)
                        && !matches!(rule, Rule::EnumValue(index) if node.allowed.iter().flatten().nth(*index as usize).is_some_and(Value::is_null)))
            };
            for rule in schemas.rules(&site, direction).into_iter().filter(can_travel).chain(properties) {
                self.entries
                    .entry(Key::Keyword(root, site.node, Some(rule)))
                    .or_insert(Counter { marks: 0.into(), site: Some((self.sites.len(), as_text)) });
            }
            self.sites.push(site);
        }
    }

    fn mark(&self, key: &Key, kept: bool) {
        let mark = if kept { KEPT } else { BROKEN };
        // Reading first keeps workers from fighting over the cache line of a row that is long covered.
        if let Some(entry) = self.entries.get(key).filter(|entry| entry.marks.load(Relaxed) & mark == 0) {
            entry.marks.fetch_or(mark, Relaxed);
        }
    }

    /// Of a row that does not exist, nothing is lacking.
    pub fn has_key(&self, key: &Key, kept: bool) -> bool {
        self.entries.get(key).is_none_or(|entry| entry.marks.load(Relaxed) & if kept { KEPT } else { BROKEN } != 0)
    }

    fn trace(&self, schemas: &Schemas, root: Root, schema: Id, value: &Value) {
        let is_reply = matches!(root, Root::Reply(_));
        let mode = Mode {
            trace: true,
            formats: !is_reply,
            ..Mode::new(if is_reply { Direction::Response } else { Direction::Request })
        };
        for hit in &schemas.check(schema, value, mode).hits {
            self.mark(&Key::Keyword(root, hit.node, Some(hit.rule)), hit.kept);
        }
    }

    fn presence(&self, root: Root, present: bool) {
        self.mark(&Key::Keyword(root, Schemas::ANY, None), present);
        if present {
            self.mark(&Key::Used(root), true);
        }
    }

    pub fn record(&self, document: &Document, operation: &Operation, inputs: &Inputs, response: &Response) {
        self.requests.fetch_add(1, Relaxed);
        self.successes.fetch_add(response.is_success().into(), Relaxed);
        self.record_inputs(document, operation, inputs);
        self.record_reply(&document.schemas, operation, response);
    }

    pub fn record_inputs(&self, document: &Document, operation: &Operation, inputs: &Inputs) {
        let schemas = &document.schemas;
        for (index, (parameter, value)) in operation.parameters.iter().zip(&inputs.parameters).enumerate() {
            self.presence(Root::Parameter(index), value.is_some());
            if let Some(value) = value {
                self.trace(schemas, Root::Parameter(index), parameter.schema, value);
            }
        }
        self.presence(Root::Body, !matches!(inputs.body, Received::Nothing));
        if let Received::Value(index, _) | Received::Opaque(index) | Received::Malformed(index) = inputs.body {
            self.mark(&Key::RequestType(index), true);
            if let (Received::Value(_, value), Some(schema)) = (&inputs.body, operation.bodies[index].schema) {
                self.trace(schemas, Root::Body, schema, value);
            }
        }
    }

    fn record_reply(&self, schemas: &Schemas, operation: &Operation, response: &Response) {
        let declared = operation.reply(response.status);
        match response.status {
            400.. => self.mark(&Key::Error, true),
            300.. if declared.is_none_or(|(_, reply)| reply.status.is_none()) => {}
            _ => self.mark(&Key::Success, true),
        }
        let Some((index, reply)) = declared else {
            self.undocumented.lock().insert(response.status);
            return;
        };
        self.mark(&Key::Status(index), true);
        for (position, header) in reply.headers.iter().enumerate() {
            let value = response.headers.get(&header.name).map(|text| header.split(schemas, text, false));
            value.inspect(|value| {
                self.mark(
                    &Key::Header(index, position),
                    schemas.check(header.schema, value, Mode::new(Direction::Response)).valid,
                );
            });
        }
        let content_type = response.headers.get("content-type").unwrap_or_default();
        if let Some((_, content)) = closest_media(&reply.content, content_type) {
            self.mark(&Key::ResponseType(media::essence(&content.media_type).to_ascii_lowercase()), true);
            if let Some((schema, body)) = content
                .schema
                .filter(|_| media::syntax(content_type) == Syntax::Json)
                .and_then(|schema| Some((schema, response.json().ok()?)))
            {
                self.trace(schemas, Root::Reply(index), schema, body);
            }
        }
    }

    pub fn report(&self, document: &Document, operation: &Operation) -> OperationReport {
        let rows = self.entries.iter().map(|(key, entry)| {
            let (marks, (kind, place, what, class)) =
                (entry.marks.load(Relaxed), self.describe(document, operation, key, entry));
            Row { kind, place, what, class, kept: marks & KEPT != 0, broken: marks & BROKEN != 0 }
        });
        OperationReport {
            operation: operation.name.clone(),
            method: operation.method.clone(),
            path: operation.path.clone(),
            requests: self.requests.load(Relaxed),
            successes: self.successes.load(Relaxed),
            undocumented_statuses: self.undocumented.lock().clone(),
            rows: rows.collect(),
            ..OperationReport::default()
        }
    }

    fn describe(
        &self,
        document: &Document,
        operation: &Operation,
        key: &Key,
        entry: &Counter,
    ) -> (Kind, String, String, Option<Class>) {
        let name = |root: Root| match root {
            Root::Parameter(index) => {
                format!("{} {}", operation.parameters[index].location.name(), operation.parameters[index].name)
            }
            Root::Body => "body".into(),
            Root::Reply(index) => format!("reply {}", operation.replies[index].key),
        };
        let plain = |kind, place: &str, what: &str| (kind, place.to_owned(), what.to_owned(), None);
        let in_path =
            |root| matches!(root, Root::Parameter(index) if operation.parameters[index].location == Location::Path);
        match (key, entry.site) {
            (&Key::Keyword(root, node, Some(rule)), Some((site, as_text))) => {
                let (site, node) = (&self.sites[site], &document.schemas[node]);
                let kind = match (root, rule) {
                    (Root::Reply(_), Rule::Property(_)) => Kind::ResponseProperty,
                    (Root::Reply(_), _) => Kind::ResponseKeyword,
                    (Root::Parameter(_), Rule::EnumValue(_) | Rule::Boolean(_)) => Kind::ParameterValue,
                    _ => Kind::Keyword,
                };
                // A path with an empty value is another path.
                let cannot_be_empty = in_path(root) && rule == Rule::MinLength && node.length.least == Some(1);
                let class = matches!(kind, Kind::Keyword | Kind::ParameterValue).then(|| {
                    if cannot_be_empty { Class::Positive } else { document.schemas.class(site, rule, as_text) }
                });
                (kind, name(root) + site.place().as_str(), rule.label(node), class)
            }
            (&Key::Keyword(root, ..), _) => (
                Kind::Keyword,
                name(root),
                "required".into(),
                Some(if in_path(root) { Class::Positive } else { Class::Normal }),
            ),
            (&Key::Used(root), _) => plain(Kind::Parameter, &name(root), "used"),
            (&Key::RequestType(index), _) => plain(Kind::RequestType, "body", &operation.bodies[index].media_type),
            (Key::ResponseType(media_type), _) => plain(Kind::ResponseType, "reply", media_type),
            (Key::Success, _) => plain(Kind::StatusClass, "reply", "a success"),
            (Key::Error, _) => plain(Kind::StatusClass, "reply", "an error"),
            (&Key::Status(index), _) => {
                plain(Kind::Status, "reply", &format!("status {}", operation.replies[index].key))
            }
            (&Key::Header(index, header), _) => plain(
                Kind::ResponseKeyword,
                &name(Root::Reply(index)),
                &format!("header {}", operation.replies[index].headers[header].name),
            ),
        }
    }
}
