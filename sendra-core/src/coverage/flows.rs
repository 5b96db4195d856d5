//! Operation flows: a resource is created, and that same resource is then read, listed, updated or deleted.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use serde_json::Value;

use super::report::{Kind, Row};
use crate::exchange::{Exchange, Response};
use crate::openapi::{Document, Operation};
use crate::resources::{plain, split_name};
use crate::text::json::{hash, is_scalar, text};

const FLOWS: [&str; 4] = ["read", "list", "update", "delete"];
const LIST: usize = 1;
/// Two generations of this many identifiers are remembered for each creating operation.
const GENERATION: usize = 20_000;

#[derive(Default)]
pub(super) struct Flows {
    /// One for each operation, of which those that create something have flows.
    creators: Vec<Creator>,
    /// For each operation, the creators and flows that it can complete.
    completes: Vec<Vec<(usize, usize)>>,
}

#[derive(Default)]
struct Creator {
    possible: [bool; 4],
    done: AtomicU8,
    /// The operations that create the parent of its resources.
    parents: Vec<usize>,
    /// Members that may identify one of its resources.
    members: Vec<String>,
    created: Mutex<[FxHashSet<u64>; 2]>,
}

impl Creator {
    fn knows(&self, parents: &[&str], id: &str) -> bool {
        let key = hash(&(parents, id));
        self.created.lock().iter().any(|generation| generation.contains(&key))
    }

    /// The identifiers of the resources in a reply, which may be wrapped or listed.
    fn identifiers(&self, value: &Value, depth: usize, found: &mut Vec<String>) {
        let own = value
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(name, member)| is_scalar(member) && self.members.contains(&plain(name)));
        let before = found.len();
        found.extend(own.map(|(_, member)| crate::text::path_segment(&text(member)).into_owned()));
        if found.len() == before && depth < 3 {
            for inner in
                value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|map| map.values()))
            {
                self.identifiers(inner, depth + 1, found);
            }
        }
    }
}

impl Flows {
    pub fn new(document: &Document) -> Self {
        let mut flows = Self {
            creators: document.operations.iter().map(|_| Creator::default()).collect(),
            completes: vec![vec![]; document.operations.len()],
        };
        let families: Vec<_> = document
            .operations
            .iter()
            .filter(|operation| operation.method == "POST")
            .filter_map(|operation| Some((operation.index, document.family(operation.index)?)))
            .collect();
        for &(index, family) in families.iter().filter(|(index, _)| !document.resource(*index).is_item()) {
            let creator = &mut flows.creators[index];
            for (flow, operation) in
                [(0, family.read), (LIST, family.list), (2, family.replace), (2, family.amend), (3, family.delete)]
            {
                let Some(operation) = operation else { continue };
                creator.possible[flow] = true;
                flows.completes[operation].push((index, flow));
                let name = document.operations[operation]
                    .path_parameters()
                    .last()
                    .filter(|_| flow != LIST)
                    .map_or("id", |parameter| &parameter.name);
                let kind = document.resource(index).kinds.first().cloned().unwrap_or_default();
                let by_any_name = ["name", "number", "slug", "key", "uid", "uuid"]
                    .into_iter()
                    .filter(|_| !plain(name).ends_with("id"));
                creator.members.extend([plain(name), format!("{kind}id"), "id".into()].into_iter().chain(
                    split_name(name).map(|(_, member)| member).into_iter().chain(by_any_name).map(str::to_owned),
                ));
            }
            let parent = document.resource(index).slots.last().map(|slot| &slot.shape);
            creator.parents = families
                .iter()
                .filter(|(other, family)| Some(&family.item) == parent && !document.resource(*other).is_item())
                .map(|(other, _)| *other)
                .collect();
        }
        flows
    }

    pub fn record(&self, document: &Document, operation: &Operation, exchange: &Exchange, response: &Response) {
        let (creator, completes) = (&self.creators[operation.index], &self.completes[operation.index]);
        let pending: Vec<_> = completes
            .iter()
            .filter(|(index, flow)| self.creators[*index].done.load(Relaxed) & 1 << flow == 0)
            .collect();
        let creates = document.family(operation.index).is_some() && operation.method == "POST";
        if pending.is_empty() && !creates {
            return;
        }
        let values = operation.path_values(exchange.request.url_parts().1).unwrap_or_default();
        let in_reply = |creator: &Creator| {
            let mut found = Vec::new();
            if let Ok(body) = response.json() {
                creator.identifiers(body, 0, &mut found);
            }
            found
        };
        if creates
            && (creator.parents.is_empty()
                || creator.parents.iter().any(|&parent| self.is_of(document, parent, &values)))
        {
            let fallback = Creator { members: vec!["id".into()], ..Creator::default() };
            let location = response.headers.get("location").and_then(crate::exchange::last_segment).map(str::to_owned);
            let keys: Vec<_> = in_reply(if creator.members.is_empty() { &fallback } else { creator })
                .into_iter()
                .chain(location)
                .map(|id| hash(&(&values[..], id.as_str())))
                .collect();
            let mut created = creator.created.lock();
            if created[0].len() >= GENERATION {
                created.swap(0, 1);
                created[0].clear();
            }
            created[0].extend(keys);
        }
        for &(index, flow) in pending {
            let creator = &self.creators[index];
            let is_done = if flow == LIST {
                in_reply(creator).iter().any(|id| creator.knows(&values, id))
            } else {
                self.is_of(document, index, &values)
            };
            if is_done {
                creator.done.fetch_or(1 << flow, Relaxed);
            }
        }
    }

    /// Whether the values of a path name a resource that this operation created.
    fn is_of(&self, document: &Document, creator: usize, values: &[&str]) -> bool {
        let parents = values.get(..document.resource(creator).slots.len());
        parents.zip(values.last()).is_some_and(|(parents, id)| self.creators[creator].knows(parents, id))
    }

    pub fn rows(&self, operation: usize) -> impl Iterator<Item = Row> {
        let creator = &self.creators[operation];
        let row = |flow: usize| Row {
            kind: Kind::Flow,
            place: "flow".into(),
            what: format!("create, then {}", FLOWS[flow]),
            class: None,
            kept: creator.done.load(Relaxed) & 1 << flow != 0,
            broken: false,
        };
        (0..FLOWS.len()).filter(|&flow| creator.possible[flow]).map(row)
    }
}
