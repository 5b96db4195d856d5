//! Values that the user hands over, by operation and place.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::openapi::{Document, Operation};
use crate::schema::Direction;
use crate::text::yaml::{self, Json};
use crate::text::{did_you_mean, files};
use crate::{Error, Result};

/// A dictionary file, in RESTest's format 1.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "a dictionary")]
pub struct Dictionary {
    /// Always 1.
    version: u64,
    /// What a plan calls it.
    pub name: String,
    /// What it holds.
    pub description: Option<String>,
    #[serde(rename = "keyedBy")]
    _keyed_by: KeyedBy,
    /// For each operation, for each place such as `id` or `body.tags[].label`, a list of values.
    #[serde(deserialize_with = "yaml::unique")]
    #[schemars(with = "IndexMap<String, Option<IndexMap<String, Vec<Value>>>>")]
    values: IndexMap<String, Option<Places>>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum KeyedBy {
    OperationAndParameter,
}

#[derive(Debug, Clone)]
struct Places(IndexMap<String, Vec<Value>>);

impl<'de> Deserialize<'de> for Places {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        let list = |(place, values): (String, Json)| match crate::text::long::rounded(&values.0) {
            Value::Array(values) => Ok((place, values)),
            _ => Err(serde::de::Error::custom(format!("`{place}` needs a list of values"))),
        };
        yaml::unique::<_, Json, Vec<_>>(deserializer)?
            .into_iter()
            .map(list)
            .collect::<std::result::Result<_, _>>()
            .map(Self)
    }
}

/// The dictionaries of a run. One that cannot be read is reported, and the run goes on without it.
#[derive(Debug, Clone, Default)]
pub struct Dictionaries {
    /// Those that were read, each with its file.
    pub read: Vec<(Dictionary, PathBuf)>,
    /// Why the others were not.
    pub refused: Vec<Error>,
}

/// The values for one place of one operation.
#[derive(Debug, Clone)]
pub(super) struct DictionaryEntry {
    pub dictionary: String,
    pub place: String,
    pub values: Vec<Value>,
}

impl Dictionary {
    fn load(path: &Path) -> Result<Self> {
        let dictionary: Self = yaml::load(path)?;
        if dictionary.version != 1 {
            Err(Error::new(format!("is a dictionary of version {}, and sendra reads version 1", dictionary.version))
                .in_file(path))
        } else if dictionary.name == "fuzzing" {
            Err(Error::new("a dictionary cannot be called `fuzzing`").in_file(path))
        } else {
            Ok(dictionary)
        }
    }
}

impl Dictionaries {
    /// Reads files, and the YAML and JSON files of folders.
    pub fn load(paths: &[PathBuf]) -> Self {
        let inside = |folder: &Path| {
            let mut found: Vec<_> = folder
                .read_dir()
                .ok()?
                .filter_map(|entry| Some(entry.ok()?.path()))
                .filter(|path| files::is_yaml(path) || files::has_extension(path, "json"))
                .collect();
            found.sort();
            Some(found)
        };
        let mut all = Self::default();
        for path in paths.iter().flat_map(|path| inside(path).unwrap_or_else(|| vec![path.clone()])) {
            match Dictionary::load(&path) {
                Ok(dictionary) => all.read.push((dictionary, path)),
                Err(error) => all.refused.push(error),
            }
        }
        all
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.read.iter().any(|(dictionary, _)| dictionary.name == name)
    }

    /// The entries of each operation. Those that can never be used become warnings.
    pub(super) fn bind(&self, document: &Document, warnings: &mut Vec<String>) -> Vec<Vec<DictionaryEntry>> {
        warnings.extend(self.refused.iter().map(|error| format!("a dictionary is left out: {error}")));
        let mut entries = vec![Vec::new(); document.operations.len()];
        for (dictionary, _) in &self.read {
            for (name, places) in &dictionary.values {
                let mut dead = |what: String| warnings.push(format!("in the dictionary `{}`, {what}", dictionary.name));
                let Some(operation) = document.operation(name) else {
                    dead(format!(
                        "the document has no operation `{name}`{}",
                        did_you_mean(name, document.operation_names())
                    ));
                    continue;
                };
                let places = places.iter().flat_map(|places| &places.0);
                for (place, values) in places.clone() {
                    let overridden = (*name != operation.name && dictionary.values.contains_key(&operation.name))
                        || (place.starts_with("body")
                            && place != "body"
                            && places.clone().any(|(other, _)| other == "body"));
                    match flaw(document, operation, place)
                        .or(overridden.then(|| "is overridden by another entry".into()))
                    {
                        Some(flaw) => dead(format!("`{place}` of `{name}` {flaw}")),
                        None => entries[operation.index].push(DictionaryEntry {
                            dictionary: dictionary.name.clone(),
                            place: place.clone(),
                            values: values.clone(),
                        }),
                    }
                }
            }
        }
        entries
    }
}

fn flaw(document: &Document, operation: &Operation, place: &str) -> Option<String> {
    let schemas = &document.schemas;
    let bodies = operation
        .bodies
        .iter()
        .filter(|_| !matches!(operation.method.as_str(), "GET" | "HEAD"))
        .map(|media| ("body", media.schema.unwrap_or(crate::schema::Schemas::ANY)));
    let roots = operation.parameters.iter().map(|parameter| (parameter.name.as_str(), parameter.schema)).chain(bodies);
    let descend = |(name, root): (&str, _)| {
        let rest = place
            .strip_prefix(name)
            .filter(|rest| rest.is_empty() || rest.starts_with(['.', '[']))?
            .replace("[]", ".[]");
        rest.split('.')
            .skip(1)
            .try_fold(root, |id, step| if step == "[]" { Some(schemas.item(id)) } else { schemas.property(id, step) })
    };
    match { roots }.find_map(descend) {
        None => Some("is no input of that operation".into()),
        Some(id) if schemas.is_hidden(id, Direction::Request) => Some("is readOnly, and never sent".into()),
        Some(id) => schemas
            .find(id, &mut |node| node.allowed.as_ref())
            .map(|_| "has an enum, from which its values come".into()),
    }
}
