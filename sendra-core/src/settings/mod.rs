//! How the tool behaves, whatever the API: `--set`, `SENDRA_*` variables and a settings file, over the defaults.

mod groups;
mod span;
mod switches;
mod table;

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Result;
use crate::faults::Checks;
use crate::text::{files, json};
pub use groups::{Engine, Mutation, Report, Safety, Schedule};
pub use span::Span;
#[cfg(test)]
pub(crate) use switches::{MUTATIONS, SEQUENCES};
use table::Table;

/// One setting, and where its value came from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    /// Such as `engine.maxConcurrency`.
    pub key: String,
    /// Its value.
    pub value: Value,
    /// `default`, `worked out`, `file`, `environment` or `command line`.
    pub source: String,
}

/// Every setting, resolved.
#[derive(Debug, Clone)]
pub struct Settings {
    /// Sending.
    pub engine: Engine,
    /// The course of a campaign.
    pub schedule: Schedule,
    /// What a campaign leaves alone.
    pub safety: Safety,
    /// How much is shown and kept.
    pub report: Report,
    /// Breaking requests.
    pub mutation: Mutation,
    /// Which checks are made.
    pub checks: Checks,
    table: Table,
}

impl Default for Settings {
    fn default() -> Self {
        let (engine, schedule, safety, report, mutation) = Default::default();
        let table = Table::defaults();
        Self { engine, schedule, safety, report, mutation, checks: table.checks(), table }
    }
}

impl Settings {
    /// Later sources win: `file`, then the `SENDRA_*` among `variables`, then each `key=value` of `assignments`.
    pub fn resolve(
        file: Option<&Path>,
        variables: impl Iterator<Item = (String, String)>,
        assignments: &[String],
    ) -> Result<Self> {
        let mut table = Table::defaults();
        if let Some(path) = file {
            table.read_file(&files::read_text(path)?).map_err(|error| error.in_file(path))?;
        }
        let squeezed = |name: &str| name.replace(['.', '_'], "").to_ascii_lowercase();
        for (name, value) in variables.filter(|(name, value)| name.starts_with("SENDRA_") && !value.is_empty()) {
            if let Some(key) = table.0.keys().find(|key| squeezed(key) == squeezed(&name["SENDRA_".len()..])).cloned() {
                table.set(&key, &value, "environment").map_err(|cause| format!("${name}: {cause}"))?;
            }
        }
        for assignment in assignments {
            let (key, value) =
                assignment.split_once('=').ok_or_else(|| format!("--set takes key=value, not `{assignment}`"))?;
            table.set(key.trim(), value.trim(), "command line")?;
        }
        table.work_out()?;
        let (engine, schedule, safety) = (table.group("engine")?, table.group("schedule")?, table.group("safety")?);
        Ok(Self {
            engine,
            schedule,
            safety,
            report: table.group("report")?,
            mutation: table.group("mutation")?,
            checks: table.checks(),
            table,
        })
    }

    /// Every setting with its origin.
    pub fn entries(&self) -> impl Iterator<Item = Setting> {
        self.table.0.iter().map(|(key, (value, source))| Setting {
            key: key.clone(),
            value: value.clone(),
            source: (*source).into(),
        })
    }

    /// Whether somebody gave this setting.
    pub(crate) fn is_given(&self, key: &str) -> bool {
        self.table.is_given(key)
    }

    /// The switch of a mutation or a sequence.
    pub(crate) fn is_on(&self, group: &str, name: &str) -> bool {
        self.table.is_on(&format!("{group}.{name}"))
    }

    /// The JSON Schema of a settings file, whose keys may be nested or dotted.
    pub fn json_schema() -> Value {
        let mut properties = serde_json::Map::new();
        for (key, (default, _)) in Table::defaults().0 {
            let types =
                if default.is_string() { json!(["string", "number"]) } else { json::type_name(&default).into() };
            let (group, name) = key.split_once('.').unwrap_or_default();
            let schema = json!({"type": types, "default": default});
            properties.entry(group).or_insert(json!({"type": "object", "additionalProperties": false, "patternProperties": {"\\.": {"type": "boolean"}}}))["properties"][name] = schema.clone();
            properties.insert(key.clone(), schema);
        }
        json!({"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "Settings", "type": "object", "properties": properties, "patternProperties": {"^checks\\..+\\.": {"type": "boolean"}}, "additionalProperties": false})
    }
}
