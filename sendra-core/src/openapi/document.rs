//! A document that has been read.

use std::borrow::Cow;
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use super::families::{Family, Resource};
use super::impact::{Conduct, Conducts};
use super::operation::{Location, Operation};
use super::{families, impact, routes};
use crate::schema::{Pattern, Schemas};

/// An API's description.
#[derive(Debug)]
pub struct Document {
    /// `info.title`.
    pub title: String,
    /// The path of the first server, without a final slash.
    pub base_path: String,
    /// The origin that served the document, if one did.
    pub origin: Option<String>,
    /// Every operation that could be read, in the document's order.
    pub operations: Vec<Operation>,
    /// What is wrong with the document.
    pub issues: Vec<Issue>,
    pub(crate) schemas: Schemas,
    pub(crate) schemes: Vec<Scheme>,
    pub(super) patterns: Vec<Arc<Pattern>>,
    pub(super) routes: routes::Routes,
    pub(super) resources: Vec<families::Resource>,
    pub(super) conducts: std::sync::OnceLock<impact::Conducts>,
    /// The base paths of the operations that have their own.
    pub(super) other_base_paths: Vec<String>,
    pub(super) files: Vec<(url::Url, Value)>,
}

impl Document {
    pub(crate) fn resource(&self, operation: usize) -> &Resource {
        &self.resources[operation]
    }

    /// The family of resources that an operation creates, if they have a path of their own.
    pub(crate) fn family(&self, operation: usize) -> Option<&Family> {
        self.resources[operation].family()
    }

    /// The operation that a request is for, with the values in its path, still encoded. `base_path` is that of the
    /// address in use, where one is known. With no `method`, any operation on the path will do.
    pub fn route<'a>(
        &self,
        method: Option<&str>,
        path: &'a str,
        base_path: Option<&str>,
    ) -> Option<(&Operation, Vec<&'a str>)> {
        let wanted = |index: usize| method.is_none_or(|method| self.operations[index].method == method);
        // An operation with a base path of its own is under the gateway's prefix too.
        let prefix = base_path.and_then(|base| base.strip_suffix(&self.base_path)).unwrap_or_default();
        let own = self.other_base_paths.iter().find_map(|own| {
            let rest = path.strip_prefix(prefix).unwrap_or(path).strip_prefix(own)?.strip_prefix('/')?;
            let is_its_own = |index: usize| wanted(index) && self.operations[index].base_path.as_ref() == Some(own);
            let mut values = Vec::new();
            self.routes.find(Some(rest), &is_its_own, &mut values).map(|index| (&self.operations[index], values))
        });
        if own.is_some() {
            return own;
        }
        [base_path, Some(&self.base_path), Some("")].into_iter().flatten().find_map(|base| {
            let rest = path.strip_prefix(base)?;
            let rest = if rest.is_empty() { rest } else { rest.strip_prefix('/')? };
            let mut values = Vec::new();
            self.routes.find(Some(rest), &wanted, &mut values).map(|index| (&self.operations[index], values))
        })
    }

    /// Whether some operation creates resources of this kind, or of one that it ends in, as `parenttask` does in `task`.
    pub(crate) fn can_create(&self, kind: &str) -> bool {
        let creatable = &self.conducts().creatable;
        kind.char_indices().any(|(start, _)| creatable.contains(&kind[start..]))
    }

    /// Whether resources of this kind have a path of their own.
    pub(crate) fn has_kind(&self, kind: &str) -> bool {
        self.conducts().kinds.contains(kind)
    }

    fn conducts(&self) -> &Conducts {
        self.conducts.get_or_init(|| Conducts::of(&self.operations, &self.resources, &self.schemas))
    }

    pub(crate) fn conduct(&self, operation: usize) -> &Conduct {
        &self.conducts().operations[operation]
    }
}

/// A flaw in a document.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, serde::Deserialize)]
pub struct Issue {
    /// A JSON Pointer to it.
    pub location: String,
    /// What is wrong.
    pub message: String,
    /// The operation that it concerns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operation: Option<String>,
    /// What it costs.
    pub effect: Effect,
}

/// What a flaw costs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Effect {
    /// The operation is not tested.
    OperationSkipped,
    /// Part of the operation is not judged.
    Degraded,
    /// The operation goes by its method and path.
    Renamed,
    /// It concerns no one operation.
    Document,
}

/// A security scheme.
#[derive(Debug)]
pub(crate) struct Scheme {
    pub name: String,
    /// Where an `apiKey` goes. Other kinds use `Authorization`.
    pub key: Option<(Location, String)>,
    /// It is a client certificate, which goes with every request.
    pub is_mutual_tls: bool,
}

impl Document {
    /// The operation of this `operationId` or `METHOD /path`.
    pub fn operation(&self, name: &str) -> Option<&Operation> {
        self.operations
            .iter()
            .find(|operation| operation.name == name)
            .or_else(|| self.operations.iter().find(|operation| operation.is_called(name)))
    }

    /// The names of all operations, for suggestions.
    pub(crate) fn operation_names(&self) -> impl Iterator<Item = &str> {
        self.operations.iter().map(|operation| operation.name.as_str())
    }

    /// The patterns that cannot be compiled, and so are not judged.
    pub fn unusable_patterns(&self) -> Vec<Issue> {
        let mut sources: Vec<_> = self
            .patterns
            .iter()
            .filter(|pattern| pattern.matches("").is_none())
            .map(|pattern| crate::text::cut(&pattern.source, 100))
            .collect();
        sources.sort();
        sources
            .iter()
            .map(|source| Issue {
                location: "#".into(),
                message: format!("the pattern `{source}` cannot be compiled, so it is not judged"),
                operation: None,
                effect: Effect::Document,
            })
            .collect()
    }

    /// The address that requests start with: `url`, or else the origin that served the document. Without a path of
    /// its own it gets the document's base path.
    pub fn base_url(&self, url: Option<&str>) -> crate::Result<String> {
        let url = url.or(self.origin.as_deref()).ok_or("there is no address to send to: give one with --url")?;
        with_base_path(url, &self.base_path)
    }

    /// The address that an operation's path follows, given that of the document.
    pub(crate) fn base_url_of<'a>(&self, operation: &Operation, base_url: &'a str) -> Cow<'a, str> {
        let Some(own) = &operation.base_path else { return base_url.into() };
        // Whatever the user put before the document's base path, such as a gateway's prefix, stays.
        match (base_url.strip_suffix(&self.base_path), own.strip_prefix(&self.base_path)) {
            (Some(start), _) => format!("{start}{own}"),
            (None, Some(rest)) => format!("{base_url}{rest}"),
            (None, None) => format!("{}{own}", crate::exchange::split_url(base_url).0),
        }
        .into()
    }

    /// Whether a request without a key, token or cookie lacks what the document demands.
    pub(crate) fn needs_credentials(&self, operation: &Operation) -> bool {
        let is_certificate =
            |name: &String| self.schemes.iter().any(|scheme| scheme.name == *name && scheme.is_mutual_tls);
        let is_open = |needs: &Vec<String>| needs.iter().all(is_certificate);
        operation
            .security
            .as_ref()
            .is_some_and(|alternatives| !alternatives.is_empty() && !alternatives.iter().any(is_open))
    }
}

/// `url` without a final slash, and with `base_path` unless it has a path of its own.
pub fn with_base_path(url: &str, base_path: &str) -> crate::Result<String> {
    let parsed = url::Url::parse(url)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or("--url must start with http:// or https://")?;
    if parsed.query().is_some()
        || parsed.fragment().is_some()
        || !parsed.username().is_empty()
        || parsed.password().is_some()
    {
        return Err("--url cannot hold a query or a password: hand credentials over with --auth or -H".into());
    }
    let path = parsed.path().trim_end_matches('/');
    Ok(format!("{}{}", parsed.origin().ascii_serialization(), if path.is_empty() { base_path } else { path }))
}
