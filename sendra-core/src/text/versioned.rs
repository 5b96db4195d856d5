//! A stored file, whose kind and version are known before the rest is read.

use std::path::{Path, PathBuf};

use serde::de::{DeserializeOwned, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::Value;

use super::{files, json, yaml};
use crate::{Error, Result, limits};

/// A report, snapshot or baseline, as YAML or JSON.
pub struct Versioned {
    path: PathBuf,
    head: Head,
    content: Content,
}

#[derive(Default)]
struct Head {
    version: Option<Value>,
    keys: Vec<String>,
}

impl<'de> Visitor<'de> for Head {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a mapping")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> std::result::Result<Self, A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "version" => self.version = map.next_value()?,
                _ => map.next_value::<IgnoredAny>().map(|_| self.keys.push(key))?,
            }
        }
        Ok(self)
    }
}

enum Content {
    /// It stays text, since a tree of it would take twenty times the memory, only to be copied.
    Json(String),
    Yaml(Value),
}

impl Versioned {
    /// Fails on a file that is neither YAML nor JSON.
    pub fn read(path: &Path) -> Result<Self> {
        let at_fault = |error: Error| error.without_excerpt().in_file(path);
        let text = files::decode(&files::read_bytes(path, limits::STORED_BYTES)?).map_err(at_fault)?;
        let (head, content) =
            if let Ok(head) = serde_json::Deserializer::from_str(&text).deserialize_map(Head::default()) {
                (head, Content::Json(text))
            } else {
                let tree = yaml::any_value(&text).map_err(at_fault)?;
                ((&tree).deserialize_map(Head::default()).unwrap_or_default(), Content::Yaml(tree))
            };
        Ok(Self { path: path.to_owned(), head, content })
    }

    /// Whether it has this key at its top.
    pub fn has(&self, key: &str) -> bool {
        self.head.keys.iter().any(|own| own == key)
    }

    pub(crate) fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::new(cause).in_file(&self.path)
    }

    /// Fails unless it has a `version`, which may be at most `newest`.
    pub(crate) fn check_version(&self, what: &str, newest: u64) -> Result<()> {
        let major = |version: &Value| json::text(version).split('.').next()?.parse::<u64>().ok();
        match self.head.version.as_ref().and_then(major) {
            None => Err(self.error(format!("is not a {what}: it has no `version`"))),
            Some(version) if version > newest => Err(self.error(format!(
                "is a {what} of version {version}, and this sendra reads up to {newest}; upgrade sendra"
            ))),
            Some(_) => Ok(()),
        }
    }

    /// Reads it as `what`, whose `version` may be at most `newest`.
    pub fn into_format<T: DeserializeOwned>(self, what: &str, newest: u64) -> Result<T> {
        self.check_version(what, newest)?;
        let read = match &self.content {
            Content::Json(text) => serde_json::from_str(text),
            Content::Yaml(tree) => T::deserialize(tree),
        };
        read.map_err(|error| self.error(format!("is a damaged {what}: {error}")))
    }
}
