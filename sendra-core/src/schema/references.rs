//! Finds what each `$ref` points at, across files, `$id`s and anchors.

use std::collections::BTreeSet;
use std::rc::Rc;

use percent_encoding::percent_decode_str;
use rustc_hash::FxHashMap;
use serde_json::Value;
use url::Url;

use super::Dialect;
use crate::limits;

/// Keys whose members are names that the author chose, and so are never keywords.
const NAME_MAPS: [&str; 9] = [
    "properties",
    "patternProperties",
    "dependentSchemas",
    "$defs",
    "definitions",
    "schemas",
    "responses",
    "parameters",
    "headers",
];
/// Keys whose values are data, in which a `$ref` means nothing.
const DATA: [&str; 5] = ["enum", "const", "default", "example", "value"];

/// A value's identity: no two places in a loaded document share one.
pub(super) fn address(value: &Value) -> usize {
    std::ptr::from_ref(value).addr()
}

pub(crate) struct References<'a> {
    dialect: Dialect,
    /// By URL, with `#name` for an anchor.
    resources: FxHashMap<String, &'a Value>,
    /// The base URL of each object that holds a reference or starts a resource.
    bases: FxHashMap<usize, Rc<Url>>,
    dynamic_anchors: FxHashMap<Rc<Url>, Vec<(&'a str, &'a Value)>>,
    other_files: BTreeSet<Url>,
}

impl<'a> References<'a> {
    pub fn new(files: &'a [(Url, Value)], dialect: Dialect) -> Self {
        let mut this = Self {
            dialect,
            resources: FxHashMap::default(),
            bases: FxHashMap::default(),
            dynamic_anchors: FxHashMap::default(),
            other_files: BTreeSet::new(),
        };
        for (url, value) in files {
            this.resources.insert(url.to_string(), value);
            this.scan(value, &Rc::new(url.clone()), false);
        }
        this
    }

    /// The files that are referred to and not here.
    pub fn missing_files(&self) -> impl Iterator<Item = &Url> {
        self.other_files.iter().filter(|url| !self.resources.contains_key(url.as_str()))
    }

    fn scan(&mut self, value: &'a Value, base: &Rc<Url>, holds_names: bool) {
        let map = match value {
            Value::Array(items) => return items.iter().for_each(|item| self.scan(item, base, false)),
            Value::Object(map) => map,
            _ => return,
        };
        let has_keyword = !holds_names
            && (self.dialect == Dialect::Draft4 || map.keys().any(|key| key.starts_with('$') || key == "mapping"));
        let base = if has_keyword { self.note(value, base) } else { base.clone() };
        for (key, inner) in map.iter().filter(|(key, _)| holds_names || !DATA.contains(&key.as_str())) {
            self.scan(inner, &base, !holds_names && NAME_MAPS.contains(&key.as_str()));
        }
    }

    /// Notes the identifiers and references of one object, and gives the base URL inside it.
    fn note(&mut self, value: &'a Value, outer: &Rc<Url>) -> Rc<Url> {
        let text = |key| value.get(key).and_then(Value::as_str);
        let id = match self.dialect {
            Dialect::Draft2020 => text("$id"),
            Dialect::Draft4 => text("id").filter(|_| text("$ref").is_none()),
            Dialect::OpenApi30 => None,
        };
        let mut base = outer.clone();
        if let Some(mut url) = id.and_then(|id| outer.join(id).ok()) {
            if url.fragment().is_some_and(|anchor| !anchor.is_empty()) {
                self.resources.insert(url.to_string(), value);
            }
            url.set_fragment(None);
            self.resources.entry(url.to_string()).or_insert(value);
            base = Rc::new(url);
        }
        for anchor in [text("$anchor"), text("$dynamicAnchor")].into_iter().flatten() {
            self.resources.insert(format!("{base}#{anchor}"), value);
        }
        if let Some(anchor) = text("$dynamicAnchor") {
            self.dynamic_anchors.entry(base.clone()).or_default().push((anchor, value));
        }
        if let Some(mut file) =
            text("$ref").filter(|reference| !reference.starts_with('#')).and_then(|reference| base.join(reference).ok())
        {
            file.set_fragment(None);
            self.other_files.insert(file);
        }
        self.bases.insert(address(value), base.clone());
        base
    }

    /// What `reference`, written in the object `holder`, points at.
    pub fn resolve(&self, holder: &Value, reference: &str) -> Option<&'a Value> {
        let base = self.bases.get(&address(holder))?;
        let (file, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let joined = (!file.is_empty()).then(|| base.join(file).ok());
        let file = joined.as_ref().map_or(Some(&**base), Option::as_ref)?.as_str();
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        if fragment.is_empty() || fragment.starts_with('/') {
            self.resources.get(file)?.pointer(&fragment)
        } else {
            self.resources.get(&format!("{file}#{fragment}")).copied()
        }
    }

    /// The object that a chain of references ends at, or the value itself.
    pub fn follow(&self, mut value: &'a Value) -> Result<&'a Value, String> {
        for _ in 0..limits::REFERENCE_DEPTH {
            let Some(reference) = value.get("$ref").and_then(Value::as_str) else { return Ok(value) };
            value =
                self.resolve(value, reference).ok_or_else(|| format!("the reference `{reference}` leads nowhere"))?;
        }
        Err(format!("references go round in a circle, or past the limit of {}", limits::REFERENCE_DEPTH))
    }

    /// The dynamic anchors of the resource that an object lies in.
    pub(super) fn dynamic_anchors(&self, holder: &Value) -> Option<&[(&'a str, &'a Value)]> {
        self.dynamic_anchors.get(self.bases.get(&address(holder))?).map(Vec::as_slice)
    }
}
