//! Extracts the values that a request and its reply show, each with the capture that gets it again.

use std::sync::Arc;

use serde_json::Value;

use super::consumer::Label;
use super::draft::{SourcedValue, is_invented};
use super::observation::{Argument, Observation};
use super::{Draft, Step};
use crate::coverage::Root;
use crate::exchange::Headers;
use crate::openapi::{Document, Impact, Link, LinkSource, RAW};
use crate::request::{Capture, CaptureFrom};
use crate::resources::{self, identifier, is_envelope_key, is_id, kind, plain, split_name};
use crate::text::json::{is_scalar, path_of_pointer, push_member};

const MAX_DEPTH: usize = 4;
const MAX_ITEMS: usize = 3;
const MAX_SIGHTINGS: usize = 200;
const LONGEST_VALUE: usize = 300;

struct Observer<'a> {
    step: &'a Arc<Step>,
    scope: Arc<[Argument]>,
    found: Vec<Observation>,
}

fn is_worth_keeping(value: &Value) -> bool {
    value.is_number()
        || value.as_str().is_some_and(|text| !text.is_empty() && text.len() <= LONGEST_VALUE && !text.starts_with(RAW))
}

fn identifies(member: &str, kind: &str) -> bool {
    resources::identifies(member, kind).is_some()
}

/// Whether a 2xx to this request means that it made something new, which the run may then change and delete.
pub(crate) fn has_created(document: &Document, draft: &Draft, status: u16, body: Option<&Value>) -> bool {
    let (operation, resource) = (&document.operations[draft.operation], document.resource(draft.operation));
    let conduct = document.conduct(draft.operation);
    let is_action = conduct.removes || matches!(conduct.impact, Impact::Reads | Impact::ChangesByInputs);
    if document.family(draft.operation).is_none() || is_action || draft.is_probe() {
        return false;
    }
    if resource.is_item() {
        let last = operation.path_parameters().len() - 1;
        return draft.link_at(Root::Parameter(last), &[]).is_none_or(|link| link.known.serial == 0)
            && (status == 201 || draft.parameters[last].as_ref().is_some_and(is_invented));
    }
    // A 200 may be "get or create" or "insert or update" meeting somebody else's resource, unless we named it ourselves.
    let members = || draft.body.iter().filter_map(|(_, body)| resources::unwrap(body)).flatten();
    let is_key = |name: &str| is_id(name) || matches!(name, "name" | "key" | "slug");
    let names = || members().filter(|(name, value)| is_scalar(value) && is_key(&plain(name)));
    let is_named_by_us = names().all(|(name, value)| {
        is_invented(value) || (plain(name) != "id" && names().any(|(_, other)| is_invented(other)))
    });
    (matches!(status, 201 | 202)
        || (!operation.names_status(201) && is_named_by_us && !body.is_some_and(Value::is_array)))
        && !only_attaches(document, draft)
}

/// `POST /teams/1/users` with a `userId` adds a user who is already there, and `/users/{id}` is not ours to delete.
fn only_attaches(document: &Document, draft: &Draft) -> bool {
    let (operation, resource) = (&document.operations[draft.operation], document.resource(draft.operation));
    let lives_elsewhere =
        document.family(draft.operation).is_some_and(|family| !family.item.starts_with(&resource.shape));
    let Some(own) = resource.kinds.first().filter(|_| lives_elsewhere && !resource.slots.is_empty()) else {
        return false;
    };
    let names_one = |name: &str| {
        let name = plain(name);
        kind(&name) == *own
            || matches!(name.as_str(), "id" | "uuid")
            || name.strip_prefix(own).is_some_and(|rest| identifier(rest).is_some())
    };
    let in_body = draft.body.iter().filter_map(|(_, body)| resources::unwrap(body)).flatten();
    let parameters = operation.parameters.iter().zip(&draft.parameters).skip(resource.slots.len());
    in_body
        .chain(parameters.filter_map(|(parameter, value)| Some((&parameter.name, value.as_ref()?))))
        .any(|(name, value)| names_one(name) && !is_invented(value))
}

/// What a step that got a 2xx shows.
pub(crate) fn observe(
    document: &Document,
    step: &Arc<Step>,
    body: Option<&Value>,
    headers: &Headers,
) -> Vec<Observation> {
    let (draft, resource) = (&step.draft, document.resource(step.draft.operation));
    let operation = &document.operations[draft.operation];
    let argument = |(index, slot): (usize, &crate::openapi::Slot)| {
        let mut known = draft.known(index)?;
        // An invented name that a write accepted exists from this step on.
        if known.serial == 0
            && !operation.is_safe()
            && (is_invented(&known.value) || (step.created && resource.is_item()))
        {
            known = SourcedValue { serial: step.serial, source: Some(step.clone()), is_ours: true, ..known };
        }
        Some(Argument { shape: slot.shape.clone(), name: plain(&operation.parameters[index].name), known })
    };
    let mut observer =
        Observer { step, scope: resource.slots.iter().enumerate().filter_map(argument).collect(), found: vec![] };
    for (index, (argument, slot)) in observer
        .scope
        .iter()
        .zip(&resource.slots)
        .enumerate()
        .filter(|(_, (argument, _))| is_worth_keeping(&argument.known.value))
    {
        // A read that finds nothing wrong with an invented name, as a search does, proves nothing.
        if argument.known.serial > 0 || !is_invented(&argument.known.value) {
            let label = Label {
                kind: slot.kinds.first().cloned().unwrap_or_default(),
                member: argument.name.clone(),
                shape: Some(slot.shape.clone()),
                created: argument.known.is_ours,
            };
            observer.found.push(Observation {
                label,
                known: argument.known.clone(),
                scope: observer.scope[..index].into(),
                relatives: [].into(),
            });
        }
    }
    let kinds = kinds_shown(document, draft.operation, step.status);
    if let Some(body) = &body {
        observer.value(body, &kinds, ("$", 0), step.created);
    }
    if step.created {
        observer.supplied(&kinds[0], headers.get("location"));
    }
    for link in operation.reply(step.status).iter().flat_map(|(_, reply)| &reply.links) {
        follow_link(document, link, body, headers, &mut observer);
    }
    observer.found
}

/// Adds the value that a link of the document points to. A link to the path of what was created says which value is
/// its id, and no other is then taken for that.
fn follow_link(
    document: &Document,
    link: &Link,
    body: Option<&Value>,
    headers: &Headers,
    observer: &mut Observer,
) -> Option<()> {
    let (value, capture) = match &link.source {
        LinkSource::Body(pointer) => (body?.pointer(pointer)?.clone(), Capture::Path(path_of_pointer(pointer))),
        LinkSource::Header(name) => {
            let text = headers.get(name).filter(|text| !text.contains('/'))?;
            let capture = Capture::From(CaptureFrom { header: Some(name.clone()), ..CaptureFrom::default() });
            (text.parse::<u64>().map_or_else(|_| text.into(), Value::from), capture)
        }
    };
    let target = document.operation(&link.operation).filter(|_| is_worth_keeping(&value))?;
    let index = target.parameters.iter().position(|parameter| parameter.name == link.parameter)?;
    let slot = document.resource(target.index).slots.get(index);
    let family = document.family(observer.step.draft.operation).filter(|_| observer.step.created);
    let is_ours = slot.zip(family).is_some_and(|(slot, family)| slot.shape == family.item);
    if is_ours {
        let is_rival = |seen: &Observation| {
            seen.label.shape.is_none() && seen.known.is_ours && seen.known.value != value && is_id(&seen.label.member)
        };
        observer.found.retain(|seen| !is_rival(seen));
    }
    let label = Label {
        kind: slot.and_then(|slot| slot.kinds.first().cloned()).unwrap_or_default(),
        member: plain(&link.parameter),
        shape: slot.map(|slot| slot.shape.clone()),
        created: is_ours,
    };
    let known = observer.known(&value, Some(capture), is_ours);
    let relatives = observer.found.last().map_or_else(|| [].into(), |seen| seen.relatives.clone());
    observer.found.push(Observation { label, known, scope: observer.scope.clone(), relatives });
    Some(())
}

/// The kinds that a reply's resources are filed under: by the path, and by the name of their schema.
fn kinds_shown(document: &Document, index: usize, status: u16) -> Vec<String> {
    let (resource, schemas) = (document.resource(index), &document.schemas);
    // In `/flows/filter`, the last segment is a verb.
    let by_path =
        resource.kinds.iter().take(if resource.is_item() || document.family(index).is_some() { 1 } else { 2 }).cloned();
    let schema = document.operations[index].reply(status).and_then(|(_, reply)| reply.content.first()?.schema);
    let by_schema = schema.and_then(|id| {
        [id, schemas.item(id)]
            .into_iter()
            .find_map(|id| schemas.find(id, &mut |node| node.name.as_deref().filter(|_| node.items.is_none())))
    });
    let by_schema = by_schema.map(|name| {
        kind(["Response", "Dto", "DTO", "Model", "Out"].iter().fold(name, |name, ending| name.trim_end_matches(ending)))
    });
    let mut kinds: Vec<_> = by_path.collect();
    kinds.extend(by_schema.filter(|name| !kinds.contains(name)));
    kinds.extend(kinds.is_empty().then(String::new));
    kinds
}

impl Observer<'_> {
    fn known(&self, value: &Value, capture: Option<Capture>, is_ours: bool) -> SourcedValue {
        SourcedValue {
            value: value.clone(),
            serial: self.step.serial,
            source: Some(self.step.clone()),
            capture: capture.map(Arc::new),
            is_ours,
            is_inside_ours: false,
        }
    }

    fn add(&mut self, kind: &str, member: &str, known: SourcedValue, relatives: &Arc<[(Label, SourcedValue)]>) {
        let label = Label { kind: kind.to_owned(), member: member.to_owned(), shape: None, created: known.is_ours };
        self.found.push(Observation { label, known, scope: self.scope.clone(), relatives: relatives.clone() });
    }

    fn value(&mut self, value: &Value, kinds: &[String], (path, depth): (&str, usize), created: bool) {
        match value {
            _ if depth > MAX_DEPTH || self.found.len() > MAX_SIGHTINGS => {}
            Value::Array(items) => {
                for (index, item) in items.iter().take(MAX_ITEMS).enumerate() {
                    self.value(item, kinds, (&format!("{path}[{index}]"), depth), false);
                }
            }
            Value::Object(map) => self.item(map, kinds, (path, depth), created),
            _ if is_worth_keeping(value) => self.add(
                &kinds[0],
                if value.is_string() && !created { "name" } else { "id" },
                self.known(value, Some(Capture::Path(path.into())), created),
                &[].into(),
            ),
            _ => {}
        }
    }

    fn item(
        &mut self,
        map: &serde_json::Map<String, Value>,
        kinds: &[String],
        (path, depth): (&str, usize),
        created: bool,
    ) {
        let inside = |name: &str| {
            let mut path = path.to_owned();
            push_member(&mut path, name);
            path
        };
        let members: Vec<_> = map
            .iter()
            .filter(|(name, value)| is_worth_keeping(value) && !crate::text::names_secret(name))
            .map(|(name, value)| (plain(name), inside(name), value))
            .collect();
        let is_wrapper = !members.iter().any(|(name, ..)| identifies(name, &kinds[0]) && name != "code");
        let before = self.found.len();
        for (name, inner) in map.iter().filter(|(_, inner)| inner.is_object() || inner.is_array()) {
            let own = kind(name);
            let is_content = is_wrapper && (is_envelope_key(name) || kinds.contains(&own) || map.len() == 1);
            let inner_kinds: Vec<_> = kinds
                .iter()
                .filter(|_| is_content || (is_wrapper && inner.is_array()))
                .cloned()
                .chain((!kinds.contains(&own) || !is_content).then_some(own))
                .collect();
            self.value(inner, &inner_kinds, (&inside(name), depth + 1), created && is_content);
        }
        let nested = self.found[before..]
            .iter()
            .filter(|seen| identifies(&seen.label.member, &seen.label.kind) && !kinds.contains(&seen.label.kind))
            .take(16)
            .map(|seen| (seen.label.clone(), seen.known.clone()));
        let knowns: Vec<_> = members
            .into_iter()
            .map(|(name, path, value)| {
                (self.known(value, Some(Capture::Path(path)), created && identifies(&name, &kinds[0])), name)
            })
            .collect();
        let referring = knowns.iter().filter(|(_, name)| split_name(name).is_some() || name == "owner");
        let relatives = nested
            .chain(referring.map(|(known, name)| {
                (Label { kind: String::new(), member: name.clone(), shape: None, created: false }, known.clone())
            }))
            .collect();
        for (known, name) in knowns {
            // A second kind is another way to find the resource, which only its identifiers are good for.
            for kind in kinds.iter().take(if identifies(&name, &kinds[0]) { 3 } else { 1 }) {
                self.add(kind, &name, known.clone(), &relatives);
            }
        }
    }

    /// The identifiers that a creation supplied and its reply does not repeat, and the end of its `Location`.
    fn supplied(&mut self, kind: &str, location: Option<&str>) {
        let step = self.step;
        let members = step.draft.body.iter().filter_map(|(_, body)| resources::unwrap(body)).flatten();
        let relatives = self.found.last().map_or_else(|| [].into(), |seen| seen.relatives.clone());
        for (name, value) in members.filter(|(_, value)| is_worth_keeping(value) && is_invented(value)) {
            let name = plain(name);
            let member =
                split_name(&name).filter(|(stem, _)| stem.ends_with(kind)).map_or(name.as_str(), |(_, member)| member);
            if identifies(member, kind)
                && !self
                    .found
                    .iter()
                    .any(|seen| seen.label.created && (seen.label.member == member || seen.known.value == *value))
            {
                self.add(kind, member, self.known(value, None, true), &relatives);
            }
        }
        let tail = location.and_then(crate::exchange::last_segment).filter(|tail| !tail.contains('%'));
        if let Some(tail) =
            tail.filter(|_| !self.found.iter().any(|seen| seen.label.created && seen.label.member.ends_with("id")))
        {
            let capture = Capture::From(CaptureFrom {
                header: Some("Location".into()),
                regex: Some("([^/?#]+)/?(?:[?#]|$)".into()),
                ..CaptureFrom::default()
            });
            let value = tail.parse::<u64>().map_or_else(|_| tail.into(), Value::from);
            self.add(kind, "id", self.known(&value, Some(capture), true), &relatives);
        }
    }
}
