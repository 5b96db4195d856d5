//! The inputs of an operation: each schema within its parameters and its body.

use crate::coverage::Root;
use crate::exchange::media::Syntax;
use crate::openapi::{Document, Operation, Parameter, Style};
use crate::schema::{Direction, Hop, Id, Schemas, Site, Types};
use crate::text::Key;

/// One schema within a parameter or the body.
pub(crate) struct Input {
    pub root: Root,
    /// For the body, its media type.
    pub media: usize,
    pub site: Site,
    pub as_text: bool,
    /// Such as `query.limit` or `body.tags[]`.
    pub place: String,
    /// The name of the nearest member or parameter.
    pub name: String,
    /// The types that its value is declared to have.
    pub types: Types,
}

impl Input {
    pub fn parameter<'a>(&self, operation: &'a Operation) -> Option<&'a Parameter> {
        self.root.parameter(operation)
    }

    /// Whether it is the outermost schema of its value.
    pub fn is_place(&self) -> bool {
        self.site.node == self.site.outer && self.site.branches().is_empty()
    }

    /// The path to its first value.
    pub fn path(&self) -> Vec<Key> {
        let key = |hop: &Hop| match hop {
            Hop::Member(name) => Some(Key::Name(name.clone())),
            Hop::Item(index) => Some(Key::Index(*index)),
            _ => None,
        };
        self.site.route.iter().filter_map(key).collect()
    }

    pub fn is_root(&self) -> bool {
        self.site.route.is_empty() && self.is_place()
    }
}

/// Shallow ones first. `reserved` marks the parameters that credentials fill.
pub(super) fn inputs(document: &Document, operation: &Operation, reserved: &[bool]) -> Vec<Input> {
    let schemas = &document.schemas;
    let parameters =
        (0..operation.parameters.len()).filter(|&index| !reserved[index]).map(|index| (Root::Parameter(index), 0));
    let is_new = |&media: &usize| {
        operation.bodies[..media].iter().all(|earlier| earlier.schema != operation.bodies[media].schema)
    };
    let bodies =
        (0..operation.bodies.len()).filter(|_| sends_body(operation)).filter(is_new).map(|media| (Root::Body, media));
    let mut inputs = Vec::new();
    for (root, media) in parameters.chain(bodies) {
        let (schema, as_text) = schema_of(operation, root, media);
        let parameter = root.parameter(operation);
        let start =
            parameter.map_or("body".into(), |parameter| format!("{}.{}", parameter.location.name(), parameter.name));
        inputs.extend(schemas.sites(schema, Direction::Request).into_iter().map(|site| {
            let name =
                site.name().or(parameter.map(|parameter| parameter.name.as_str())).unwrap_or_default().to_owned();

            Input {
                root,
                media,
                as_text,
                place: format!("{start}{}", site.place()),
                name,
                types: schemas.declared_types(site.node),
                site,
            }
        }));
    }
    inputs.sort_by_key(|input| input.site.depth().saturating_sub(usize::from(input.root == Root::Body)));
    inputs
}

/// Whether a body is ever sent with this operation.
pub(super) fn sends_body(operation: &Operation) -> bool {
    !operation.bodies.is_empty() && (operation.body_required || !matches!(operation.method.as_str(), "GET" | "HEAD"))
}

/// The schema of a parameter or of the body in one media type, and whether its values travel as text.
pub(super) fn schema_of(operation: &Operation, root: Root, media: usize) -> (Id, bool) {
    match root {
        Root::Parameter(index) => {
            (operation.parameters[index].schema, operation.parameters[index].style != Style::Json)
        }
        _ => (operation.bodies[media].schema.unwrap_or(Schemas::ANY), operation.bodies[media].syntax != Syntax::Json),
    }
}
