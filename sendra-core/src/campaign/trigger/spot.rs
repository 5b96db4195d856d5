//! The single values of a draft, each with its place and schema.

use serde_json::Value;

use super::oddity::{Oddity, oddities};
use crate::coverage::Root;
use crate::generate::Draft;
use crate::openapi::{Document, RAW};
use crate::schema::{Id, Schemas, Types};
use crate::text::Key;

/// A value that is not looked into: a plain one, or a list or object that is odd as a whole.
#[derive(Debug, Clone)]
pub(super) struct Spot {
    pub root: Root,
    pub path: Vec<Key>,
    /// Such as `body.tags[]`.
    pub place: String,
    pub value: Value,
    pub schema: Id,
    pub oddities: Vec<Oddity>,
    pub is_in_path: bool,
    pub has_wrong_type: bool,
    /// It is a boolean, or one of the values that its schema lists.
    pub is_listed: bool,
    /// It was changed on purpose.
    pub is_touched: bool,
    /// It came from an earlier request or its reply.
    pub is_linked: bool,
}

pub(super) fn place_of(document: &Document, draft: &Draft, root: Root, path: &[Key]) -> String {
    let parameter = root.parameter(&document.operations[draft.operation]);
    let mut place = parameter.map_or("body".into(), |one| format!("{}.{}", one.location.name(), one.name));
    for key in path {
        match key {
            Key::Name(name) => place.extend([".", name]),
            Key::Index(_) => place.push_str("[]"),
        }
    }
    place
}

/// Whether `inner` is the place `outer`, or lies within it.
pub(super) fn is_within(inner: &str, outer: &str) -> bool {
    inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

struct Walk<'a> {
    document: &'a Document,
    draft: &'a Draft,
    found: Vec<Spot>,
}

impl Walk<'_> {
    fn visit(&mut self, root: Root, path: &mut Vec<Key>, value: &Value, schema: Id) {
        let (document, draft) = (self.document, self.draft);
        let (schemas, is_raw) = (&document.schemas, value.as_str().is_some_and(|text| text.starts_with(RAW)));
        let declared = schemas.declared_types(schema);
        let has_wrong_type = declared != Types::NONE && !declared.has(Types::of(value)) && !is_raw && !value.is_null();
        let mut oddities = oddities(value);
        let is_whole_body = root == Root::Body && path.is_empty();
        oddities.retain(|oddity| !(is_whole_body && *oddity == Oddity::Empty));
        let inner: Vec<_> = match value {
            _ if has_wrong_type || !oddities.is_empty() => vec![],
            Value::Object(members) => members
                .iter()
                .map(|(name, member)| (name.as_str().into(), member, schemas.member(schema, name)))
                .collect(),
            Value::Array(items) => {
                items.iter().enumerate().map(|(index, item)| (Key::Index(index), item, schemas.item(schema))).collect()
            }
            _ => vec![],
        };
        if inner.is_empty() {
            let lists_it = |node: &crate::schema::Node| node.allowed.as_ref()?.contains(value).then_some(());
            let path_parameters = document.operations[draft.operation].path_parameters().len();
            self.found.push(Spot {
                root,
                path: path.clone(),
                place: place_of(document, draft, root, path),
                value: value.clone(),
                schema,
                oddities,
                is_in_path: matches!(root, Root::Parameter(index) if index < path_parameters),
                has_wrong_type,
                is_listed: value.is_boolean() || schemas.find_in_any(schema, &mut |node| lists_it(node)).is_some(),
                is_touched: draft.touched.iter().any(|(own, touched)| *own == root && path.starts_with(touched)),
                is_linked: draft.link_at(root, path).is_some(),
            });
        }
        for (key, value, schema) in inner {
            path.push(key);
            self.visit(root, path, value, schema);
            path.pop();
        }
    }
}

pub(super) fn spots(document: &Document, draft: &Draft) -> Vec<Spot> {
    let (operation, mut walk) = (&document.operations[draft.operation], Walk { document, draft, found: vec![] });
    for (index, (parameter, value)) in operation.parameters.iter().zip(&draft.parameters).enumerate() {
        if let Some(value) = value {
            walk.visit(Root::Parameter(index), &mut vec![], value, parameter.schema);
        }
    }
    if let Some((media, body)) = &draft.body {
        walk.visit(Root::Body, &mut vec![], body, operation.bodies[*media].schema.unwrap_or(Schemas::ANY));
    }
    walk.found
}
