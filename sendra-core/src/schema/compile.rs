//! Turns schema objects into [`Node`]s. A keyword of the wrong shape is ignored, as real documents have them.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::{Value, json};

use super::dialect::Dialect;
use super::references::address;
use super::{Bounds, Discriminator, Id, Node, Pattern, References, Rule, Schemas, Types, Xml};

pub(crate) struct Compiler<'a> {
    references: &'a References<'a>,
    dialect: Dialect,
    nodes: Vec<Node>,
    ids: FxHashMap<usize, Id>,
    /// Schemas that have an id and no node yet. A queue, since references may nest deeper than any stack.
    waiting: Vec<(Id, &'a Value)>,
    patterns: FxHashMap<&'a str, Arc<Pattern>>,
    flaws: Vec<String>,
}

impl<'a> Compiler<'a> {
    pub fn new(references: &'a References<'a>, dialect: Dialect) -> Self {
        Self {
            references,
            dialect,
            nodes: vec![Node::default()],
            ids: FxHashMap::default(),
            waiting: vec![],
            patterns: FxHashMap::default(),
            flaws: vec![],
        }
    }

    /// Compiles a schema and all that it refers to.
    pub fn schema(&mut self, value: &'a Value) -> Id {
        let root = self.id(value);
        while let Some((id, value)) = self.waiting.pop() {
            let node = self.node(value);
            let slot = &mut self.nodes[id.0 as usize];
            *slot = Node { name: slot.name.take(), ..node };
        }
        root
    }

    /// Whether a compiled schema, or the one that it refers to, stands for bytes of any kind.
    pub fn is_file(&self, id: Id) -> bool {
        let node = |id: Id| &self.nodes[id.0 as usize];
        node(id).is_file() || node(id).all_of.iter().any(|&inner| node(inner).is_file())
    }

    /// The schemas that a discriminator picks among without a `mapping`, by name: its alternatives, or else those
    /// that extend it.
    fn implied_mapping(&mut self, schema: &'a Value) -> Vec<(String, Id)> {
        let alternatives = ["oneOf", "anyOf"].iter().flat_map(|key| schema[key].as_array().into_iter().flatten());
        let mut named: Vec<_> =
            alternatives.filter_map(|branch| Some((branch, branch["$ref"].as_str()?.to_owned()))).collect();
        for home in ["#/components/schemas", "#/definitions"]
            .into_iter()
            .filter(|_| schema.get("oneOf").or(schema.get("anyOf")).is_none())
        {
            let all = self.references.resolve(schema, home).and_then(Value::as_object);
            let extends = |other: &'a Value| {
                let mut parts = other["allOf"].as_array().into_iter().flatten();
                parts.any(|part| self.references.follow(part).is_ok_and(|parent| address(parent) == address(schema)))
            };
            named.extend(
                all.into_iter()
                    .flatten()
                    .filter(|(_, other)| extends(other))
                    .map(|(name, _)| (schema, format!("{home}/{name}"))),
            );
        }
        let mapped = named.into_iter().filter_map(|(holder, reference)| {
            Some((reference.rsplit('/').next()?.to_owned(), self.target(holder, &reference)?.0))
        });
        mapped.collect()
    }

    /// Adds a schema that the document only implies.
    pub fn add(&mut self, node: Node) -> Id {
        self.nodes.push(node);
        Id(self.nodes.len() as u32 - 1)
    }

    /// What was wrong in the schemas compiled since the last call.
    pub fn take_flaws(&mut self) -> Vec<String> {
        std::mem::take(&mut self.flaws)
    }

    pub fn finish(self) -> (Schemas, Vec<Arc<Pattern>>) {
        (Schemas { nodes: self.nodes }, self.patterns.into_values().collect())
    }

    fn id(&mut self, value: &'a Value) -> Id {
        if let Some(id) = self.ids.get(&address(value)) {
            return *id;
        }
        let id = self.add(Node::default());
        self.ids.insert(address(value), id);
        self.waiting.push((id, value));
        id
    }

    fn ids(&mut self, list: &'a Value) -> Vec<Id> {
        list.as_array().into_iter().flatten().map(|item| self.id(item)).collect()
    }

    fn pattern(&mut self, source: &'a str) -> Arc<Pattern> {
        self.patterns.entry(source).or_insert_with(|| Arc::new(Pattern::new(source))).clone()
    }

    fn target(&mut self, holder: &'a Value, reference: &str) -> Option<(Id, &'a Value)> {
        let value = self.references.resolve(holder, reference)?;
        let id = self.id(value);
        let name =
            reference.rsplit(['/', '#']).next().map(|name| name.trim_end_matches(".yaml").trim_end_matches(".json"));
        self.nodes[id.0 as usize].name = name.filter(|name| !name.is_empty()).map(str::to_owned);
        Some((id, value))
    }

    fn node(&mut self, schema: &'a Value) -> Node {
        let mut node = Node { never: *schema == false, ..Node::default() };
        let Some(keywords) = schema.as_object() else { return node };
        if let Some(anchors) = self.references.dynamic_anchors(schema) {
            node.dynamic_anchors =
                Some(anchors.iter().map(|(name, value)| ((*name).to_owned(), self.id(value))).collect());
        }
        let siblings_count = self.dialect == Dialect::Draft2020 || !schema["$ref"].is_string();
        for (keyword, value) in keywords {
            if !self.annotation(&mut node, schema, keyword, value)
                && (siblings_count || keyword == "$ref")
                && !self.applicator(&mut node, schema, keyword, value)
            {
                self.assertion(&mut node, schema, keyword, value);
            }
        }
        node
    }

    fn annotation(&mut self, node: &mut Node, schema: &'a Value, keyword: &str, value: &'a Value) -> bool {
        match keyword {
            "description" => node.description = crate::text::cut(value.as_str().unwrap_or_default(), 1000).into_owned(),
            "nullable" | "x-nullable" => node.nullable |= *value == true,
            "readOnly" => node.read_only = *value == true,
            "writeOnly" => node.write_only = *value == true,
            "default" => node.default = Some(Box::new(value.clone())),
            "example" | "x-example" => node.examples.push(value.clone()),
            "examples" => node.examples.extend(value.as_array().into_iter().flatten().cloned()),
            "contentMediaType" if schema.get("contentEncoding").is_none() => {
                node.content_type = value.as_str().map(str::to_owned);
            }
            "contentEncoding" if schema.get("format").is_none() => {
                node.format = value.as_str().map(str::to_ascii_lowercase);
            }
            "xml" => node.xml = Xml::deserialize(value).ok().map(Box::new),
            "discriminator" => {
                let mut mapped = |(tag, reference): (&String, &Value)| {
                    let reference = reference.as_str()?;
                    let found = self
                        .target(value, reference)
                        .or_else(|| self.target(value, &format!("#/components/schemas/{reference}")));
                    Some((tag.clone(), found?.0))
                };
                let mut mapping: Vec<_> =
                    value["mapping"].as_object().into_iter().flatten().filter_map(&mut mapped).collect();
                let mut implied = self.implied_mapping(schema);
                implied.retain(|(_, id)| mapping.iter().all(|(_, mapped)| mapped != id));
                mapping.append(&mut implied);
                let property = schema[keyword].as_str().or(value["propertyName"].as_str());
                node.discriminator =
                    property.map(|property| Box::new(Discriminator { property: property.to_owned(), mapping }));
            }
            _ => return false,
        }
        true
    }

    /// The keywords that hold other schemas.
    fn applicator(&mut self, node: &mut Node, schema: &'a Value, keyword: &str, value: &'a Value) -> bool {
        let members = value.as_object().into_iter().flatten();
        match (keyword, value) {
            ("$ref" | "$dynamicRef", Value::String(reference)) => {
                if let Some((id, target)) = self.target(schema, reference) {
                    match reference
                        .split_once('#')
                        .filter(|(_, anchor)| keyword != "$ref" && target["$dynamicAnchor"] == *anchor)
                    {
                        Some((_, anchor)) => node.dynamic_ref = Some((anchor.to_owned(), id)),
                        None => node.all_of.insert(0, id),
                    }
                } else {
                    node.dangling = true;
                    self.flaws
                        .push(format!("the reference `{reference}` leads nowhere, so what it describes is not judged"));
                }
            }
            ("allOf", _) => node.all_of.extend(self.ids(value)),
            ("anyOf", _) => node.any_of = self.ids(value),
            ("oneOf", _) => node.one_of = self.ids(value),
            ("not", _) => node.not = Some(self.id(value)),
            ("if", _) => {
                node.condition = Some((
                    self.id(value),
                    ["then", "else"].map(|branch| schema.get(branch).map(|branch| self.id(branch))),
                ));
            }
            ("items" | "prefixItems", Value::Array(_)) => node.prefix_items = self.ids(value),
            ("items", _) => node.items = Some(self.id(value)),
            ("additionalItems", _) if schema["items"].is_array() => node.items = Some(self.id(value)),
            ("unevaluatedItems", _) => node.unevaluated_items = Some(self.id(value)),
            ("contains", _) => {
                node.contains = Some((
                    self.id(value),
                    Bounds { least: size(&schema["minContains"]).or(Some(1)), most: size(&schema["maxContains"]) },
                ));
            }
            ("properties", _) => {
                let members = members.filter(|(_, inner)| !inner.is_string());
                node.properties = members.map(|(name, inner)| (name.clone(), self.id(inner))).collect();
            }
            ("patternProperties", _) => {
                node.pattern_properties =
                    members.map(|(source, inner)| (self.pattern(source), self.id(inner))).collect();
            }
            ("additionalProperties", _) => node.additional = Some(self.id(value)),
            ("unevaluatedProperties", _) => node.unevaluated_properties = Some(self.id(value)),
            ("propertyNames", _) => node.property_names = Some(self.id(value)),
            ("dependencies" | "dependentRequired" | "dependentSchemas", _) => {
                for (name, needs) in members {
                    match needs {
                        Value::Array(_) => {
                            node.dependent_required.extend(names(needs).map(|needed| (name.clone(), needed)));
                        }
                        _ => node.dependent_schemas.push((name.clone(), self.id(needs))),
                    }
                }
            }
            _ => return false,
        }
        true
    }

    fn assertion(&mut self, node: &mut Node, schema: &Value, keyword: &str, value: &'a Value) {
        let or_exclusive = |flag: &str, inclusive, exclusive| if schema[flag] == true { exclusive } else { inclusive };
        match (keyword, value) {
            ("type", Value::String(name)) if name == "file" => {
                (node.types, node.format) = (Some(Types::STRING), Some("binary".into()));
            }
            ("type", _) => {
                let named = |name: &Value| {
                    Types::NAMED
                        .iter()
                        .find(|(known, _)| name.as_str().unwrap_or("null").eq_ignore_ascii_case(known))
                        .map(|(_, types)| *types)
                };
                node.types = value
                    .as_array()
                    .map_or(std::slice::from_ref(value), Vec::as_slice)
                    .iter()
                    .filter_map(named)
                    .reduce(Types::or);
            }
            // Documents write `enum: []` for "no list", and an array's enum for that of its items.
            ("enum", Value::Array(values))
                if self.dialect == Dialect::OpenApi30
                    && (values.is_empty() || (schema["type"] == "array" && !values.iter().any(Value::is_array))) => {}
            ("enum", Value::Array(values)) => node.allowed = Some(values.clone()),
            ("const", _) => node.constant = Some(Box::new(value.clone())),
            ("minimum", Value::Number(limit)) => node
                .limits
                .push((or_exclusive("exclusiveMinimum", Rule::Minimum, Rule::ExclusiveMinimum), limit.clone())),
            ("maximum", Value::Number(limit)) => node
                .limits
                .push((or_exclusive("exclusiveMaximum", Rule::Maximum, Rule::ExclusiveMaximum), limit.clone())),
            ("exclusiveMinimum", Value::Number(limit)) => node.limits.push((Rule::ExclusiveMinimum, limit.clone())),
            ("exclusiveMaximum", Value::Number(limit)) => node.limits.push((Rule::ExclusiveMaximum, limit.clone())),
            ("multipleOf", Value::Number(step)) if step.as_f64() > Some(0.0) => node.multiple_of = Some(step.clone()),
            ("minLength", _) => node.length.least = size(value),
            ("maxLength", _) => node.length.most = size(value),
            ("minItems", _) => node.item_count.least = size(value),
            ("maxItems", _) => node.item_count.most = size(value),
            ("minProperties", _) => node.property_count.least = size(value),
            ("maxProperties", _) => node.property_count.most = size(value),
            ("uniqueItems", _) => node.unique_items = *value == json!(true),
            ("pattern", Value::String(source)) => node.pattern = Some(self.pattern(source)),
            ("format", Value::String(format)) => node.format = Some(format.clone()),
            ("required", _) => node.required = names(value).collect::<indexmap::IndexSet<_>>().into_iter().collect(),
            _ => {}
        }
    }
}

fn size(value: &Value) -> Option<usize> {
    value.as_f64().filter(|size| *size >= 0.0).map(|size| size as usize)
}

fn names(list: &Value) -> impl Iterator<Item = String> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).map(str::to_owned)
}

/// Compiles a schema that stands alone.
pub fn standalone(schema: &Value, dialect: Dialect) -> (Schemas, Id) {
    let base = url::Url::parse("file:///schema.json").into_iter();
    let files: Vec<_> = base.map(|url| (url, schema.clone())).collect();
    let references = References::new(&files, dialect);
    let mut compiler = Compiler::new(&references, dialect);
    let root = files.first().map_or(Schemas::ANY, |(_, schema)| compiler.schema(schema));
    (compiler.finish().0, root)
}
