//! Compiled schemas, as nodes that refer to one another by index.

use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Number, Value};

use super::mode::Direction;
use super::pattern::Pattern;
use super::rule::Rule;
use crate::text::Key;

/// A schema in a [`Schemas`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id(pub(super) u32);

/// A set of JSON types. A number is an `INTEGER` or a `FRACTION`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Types(u8);

impl Types {
    pub const STRING: Self = Self(1);
    pub const INTEGER: Self = Self(2);
    pub const FRACTION: Self = Self(4);
    pub const NUMBER: Self = Self(6);
    pub const BOOLEAN: Self = Self(8);
    pub const OBJECT: Self = Self(16);
    pub const ARRAY: Self = Self(32);
    pub const NULL: Self = Self(64);
    pub const ANY: Self = Self(127);
    pub const NONE: Self = Self(0);
    pub(super) const NAMED: [(&str, Self); 7] = [
        ("string", Self::STRING),
        ("number", Self::NUMBER),
        ("integer", Self::INTEGER),
        ("boolean", Self::BOOLEAN),
        ("object", Self::OBJECT),
        ("array", Self::ARRAY),
        ("null", Self::NULL),
    ];

    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::NULL,
            Value::Bool(_) => Self::BOOLEAN,
            Value::Number(number) if crate::text::json::is_whole(number) => Self::INTEGER,
            Value::Number(_) => Self::FRACTION,
            Value::String(_) => Self::STRING,
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
        }
    }

    pub fn has(self, any_of: Self) -> bool {
        self.0 & any_of.0 != 0
    }

    pub fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn names(self) -> String {
        let listed = |(name, types): &&(&str, Self)| {
            self.and(*types) == *types && (*name != "integer" || !self.has(Self::FRACTION))
        };
        Self::NAMED.iter().filter(listed).map(|(name, _)| *name).collect::<Vec<_>>().join(" or ")
    }
}

/// The least and most of a length or count.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Bounds {
    pub least: Option<usize>,
    pub most: Option<usize>,
}

/// How a value is named in XML.
#[derive(Debug, Clone, Default, serde::Deserialize)]
#[serde(default)]
pub(crate) struct Xml {
    pub name: Option<String>,
    pub namespace: Option<String>,
    pub prefix: Option<String>,
    pub attribute: bool,
    pub wrapped: bool,
}

/// The property that tells alternatives apart, and the schema that each of its values names: by the document's
/// `mapping`, or else by the schema's own name.
#[derive(Debug)]
pub(crate) struct Discriminator {
    pub property: String,
    pub mapping: Vec<(String, Id)>,
}

/// One schema object, with its dialect translated away.
#[derive(Debug, Default)]
pub struct Node {
    /// The name that references call it by.
    pub(crate) name: Option<String>,
    /// A reference in it leads nowhere, so nothing can be said of a value here.
    pub(crate) dangling: bool,
    pub(crate) never: bool,
    pub(crate) types: Option<Types>,
    pub(crate) nullable: bool,
    /// The target of `$ref`, then the members of `allOf`.
    pub(crate) all_of: Vec<Id>,
    pub(crate) any_of: Vec<Id>,
    pub(crate) one_of: Vec<Id>,
    pub(crate) not: Option<Id>,
    pub(crate) condition: Option<(Id, [Option<Id>; 2])>,
    pub(crate) dynamic_ref: Option<(String, Id)>,
    /// The dynamic anchors of the resource that it lies in.
    pub(crate) dynamic_anchors: Option<Arc<[(String, Id)]>>,
    pub(crate) allowed: Option<Vec<Value>>,
    pub(crate) constant: Option<Box<Value>>,
    /// One of the four rules for limits, with its limit.
    pub(crate) limits: Vec<(Rule, Number)>,
    pub(crate) multiple_of: Option<Number>,
    pub(crate) length: Bounds,
    pub(crate) pattern: Option<Arc<Pattern>>,
    pub(crate) format: Option<String>,
    /// `contentMediaType`, for a string that is not encoded and so stands for a file.
    pub(crate) content_type: Option<String>,
    pub(crate) prefix_items: Vec<Id>,
    pub(crate) items: Option<Id>,
    pub(crate) item_count: Bounds,
    pub(crate) unique_items: bool,
    pub(crate) contains: Option<(Id, Bounds)>,
    pub(crate) unevaluated_items: Option<Id>,
    pub(crate) properties: IndexMap<String, Id, rustc_hash::FxBuildHasher>,
    pub(crate) pattern_properties: Vec<(Arc<Pattern>, Id)>,
    pub(crate) additional: Option<Id>,
    pub(crate) unevaluated_properties: Option<Id>,
    pub(crate) property_names: Option<Id>,
    pub(crate) property_count: Bounds,
    pub(crate) required: Vec<String>,
    /// If the first is present, so must the second be.
    pub(crate) dependent_required: Vec<(String, String)>,
    pub(crate) dependent_schemas: Vec<(String, Id)>,
    pub(crate) read_only: bool,
    pub(crate) write_only: bool,
    pub(crate) default: Option<Box<Value>>,
    pub(crate) examples: Vec<Value>,
    pub(crate) description: String,
    pub(crate) discriminator: Option<Box<Discriminator>>,
    pub(crate) xml: Option<Box<Xml>>,
}

/// All the schemas of one document.
#[derive(Debug, Default)]
pub struct Schemas {
    pub(super) nodes: Vec<Node>,
}

impl std::ops::Index<Id> for Schemas {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id.0 as usize]
    }
}

impl Schemas {
    /// The schema that accepts anything.
    pub(crate) const ANY: Id = Id(0);

    /// Whether a property never travels in this direction.
    pub(crate) fn is_hidden(&self, property: Id, direction: Direction) -> bool {
        self.find(property, &mut |node| match direction {
            Direction::Request => node.read_only.then_some(()),
            Direction::Response => node.write_only.then_some(()),
            Direction::Neither => None,
        })
        .is_some()
    }

    /// Whether a schema is a reference that leads nowhere, or round in a circle.
    pub(crate) fn is_unreachable(&self, id: Id) -> bool {
        let chain =
            std::iter::successors(Some(id), |&id| if let [only] = self[id].all_of[..] { Some(only) } else { None });
        chain
            .take(crate::limits::REFERENCE_DEPTH + 1)
            .enumerate()
            .any(|(depth, id)| self[id].dangling || depth == crate::limits::REFERENCE_DEPTH)
    }

    /// A JSONPath into a value of this schema, with `*` for each index and each key that the schema does not name.
    pub(crate) fn general_path(&self, root: Id, path: &str) -> String {
        let steps = path.split(['.', '[']).skip(1).map(|step| step.trim_end_matches(']'));
        let general = steps.scan(root, |id, step| {
            let (next, text) = match self.property(*id, step.trim_matches('"')) {
                Some(property) => (property, format!(".{}", step.trim_matches('"'))),
                None if step.parse::<usize>().is_ok() => (self.item(*id), "[*]".into()),
                None => (self.member(*id, step), ".*".into()),
            };
            *id = next;
            Some(text)
        });
        format!("${}", general.collect::<String>())
    }

    /// The first answer from a schema or from those that always apply with it.
    pub(crate) fn find<'a, T>(&'a self, id: Id, ask: &mut impl FnMut(&'a Node) -> Option<T>) -> Option<T> {
        // Fuel, not a set of those seen, ends a cycle: this runs for every property of every value.
        fn search<'a, T>(
            schemas: &'a Schemas,
            id: Id,
            ask: &mut impl FnMut(&'a Node) -> Option<T>,
            fuel: &mut usize,
        ) -> Option<T> {
            *fuel = fuel.checked_sub(1)?;
            ask(&schemas[id]).or_else(|| schemas[id].all_of.iter().find_map(|&inner| search(schemas, inner, ask, fuel)))
        }
        search(self, id, ask, &mut 200)
    }

    /// Like [`Self::find`], and through one level of alternatives too.
    pub(crate) fn find_in_any<'a, T>(&'a self, id: Id, ask: &mut impl FnMut(&'a Node) -> Option<T>) -> Option<T> {
        self.find(id, ask).or_else(|| {
            self.find(id, &mut |node| node.any_of.iter().chain(&node.one_of).find_map(|&branch| self.find(branch, ask)))
        })
    }

    /// Whether a schema stands for bytes of any kind, not for a JSON string.
    pub(crate) fn is_file(&self, id: Id) -> bool {
        self.find_in_any(id, &mut |node| node.is_file().then_some(())).is_some()
    }

    /// The schema of a declared property.
    pub(crate) fn property(&self, object: Id, name: &str) -> Option<Id> {
        self.find_in_any(object, &mut |node| node.properties.get(name).copied())
    }

    /// The schema of a member, declared by name or not.
    pub(crate) fn member(&self, object: Id, name: &str) -> Id {
        self.property(object, name)
            .or_else(|| self.find_in_any(object, &mut |node| node.additional))
            .unwrap_or(Self::ANY)
    }

    /// The schema of an array's items.
    pub(crate) fn item(&self, array: Id) -> Id {
        self.find_in_any(array, &mut |node| node.items).unwrap_or(Self::ANY)
    }

    /// Whether the object that `path` leads to must have the member `name`.
    pub(crate) fn requires<'k>(&self, root: Id, path: impl IntoIterator<Item = &'k Key>, name: &str) -> bool {
        let object = path.into_iter().fold(root, |id, key| match key {
            Key::Name(name) => self.member(id, name),
            Key::Index(_) => self.item(id),
        });
        self.find_in_any(object, &mut |node| node.required.iter().find(|own| *own == name)).is_some()
    }

    /// Every type that a schema or one of its alternatives declares or implies.
    pub(crate) fn declared_types(&self, id: Id) -> Types {
        let mut types = Types::NONE;
        self.find_in_any::<()>(id, &mut |node| {
            types = types.or(node.types.unwrap_or_else(|| node.implied_types()));
            None
        });
        types
    }
}

impl Node {
    pub(super) fn is_file(&self) -> bool {
        let is_json =
            |media_type: &String| crate::exchange::media::syntax(media_type) == crate::exchange::media::Syntax::Json;
        self.format.as_deref() == Some("binary")
            || self.content_type.as_ref().is_some_and(|media_type| !is_json(media_type))
    }

    /// The types that its keywords speak of.
    pub(crate) fn implied_types(&self) -> Types {
        let bounded = |bounds: Bounds| bounds.least.is_some() || bounds.most.is_some();
        let of_values = self
            .allowed
            .iter()
            .flatten()
            .chain(self.constant.as_deref())
            .fold(Types::NONE, |types, value| types.or(Types::of(value)));
        let objects = !self.properties.is_empty()
            || !self.required.is_empty()
            || !self.pattern_properties.is_empty()
            || self.additional.is_some()
            || bounded(self.property_count);
        let arrays = self.items.is_some()
            || !self.prefix_items.is_empty()
            || self.contains.is_some()
            || bounded(self.item_count);
        [
            (objects, Types::OBJECT),
            (arrays, Types::ARRAY),
            (bounded(self.length) || self.pattern.is_some(), Types::STRING),
            (!self.limits.is_empty() || self.multiple_of.is_some(), Types::NUMBER),
        ]
        .into_iter()
        .fold(of_values, |types, (spoken, kind)| if spoken { types.or(kind) } else { types })
    }
}
