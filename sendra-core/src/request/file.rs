//! A whole file: one request, or a collection.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use serde_json::Value;

use super::{Auth, Pairs, Request, template};
use crate::drift::Snapshotting;
use crate::text::Key;
use crate::text::yaml::Words;
use crate::text::yaml::{self, is_default};
use crate::{Assertions, Result};

/// Requests that run in order. A file of one request loads as a collection of one.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a collection")]
pub struct RequestFile {
    /// The collection's name.
    #[serde(skip_serializing_if = "is_default")]
    pub name: Option<String>,
    /// What it is for.
    #[serde(skip_serializing_if = "is_default")]
    pub description: Option<String>,
    /// Marks a file that others name under `setup` or `use`, so that a run of its folder passes over it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub shared: bool,
    /// Tags for every request.
    #[serde(default, deserialize_with = "yaml::one_or_many", skip_serializing_if = "is_default")]
    #[schemars(with = "Words")]
    pub tags: Vec<String>,
    /// Shared files to run first, once for the whole run, whose captures this file may use.
    #[serde(default, deserialize_with = "yaml::one_or_many", skip_serializing_if = "is_default")]
    #[schemars(with = "Words")]
    pub setup: Vec<String>,
    /// A CSV or JSON file, for each row of which this file is run.
    #[serde(skip_serializing_if = "is_default")]
    pub data: Option<String>,
    /// Variables that the environment and `--var` may override. Each is worked out once for a run of the file.
    #[serde(default, deserialize_with = "yaml::unique_json", skip_serializing_if = "is_default")]
    pub variables: IndexMap<String, Value>,
    /// The names of variables and captures whose values are masked in all output.
    #[serde(default, deserialize_with = "yaml::one_or_many", skip_serializing_if = "is_default")]
    #[schemars(with = "Words")]
    pub secret_variables: Vec<String>,
    /// What each request takes unless it says otherwise.
    #[serde(skip_serializing_if = "is_default")]
    pub defaults: Option<Box<Defaults>>,
    /// The requests. No failure stops the later ones.
    pub requests: Vec<Request>,
    /// Requests that run last, whatever happened before.
    #[serde(default, skip_serializing_if = "is_default")]
    pub teardown: Vec<Request>,
    /// For a login: the credentials that it gives to those who use it.
    #[serde(skip_serializing_if = "is_default")]
    pub grants: Option<Box<Grants>>,
    /// The file is one request, with no `requests` key.
    #[serde(skip)]
    pub is_single: bool,
}

/// What the requests of a collection share.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Defaults {
    /// Headers for each request that lacks them.
    #[serde(skip_serializing_if = "is_default")]
    pub headers: Pairs,
    /// Credentials for each request that has none.
    #[serde(skip_serializing_if = "is_default")]
    pub auth: Option<Auth>,
    /// Checks for each request that does not make the same one. Teardown takes none.
    #[serde(skip_serializing_if = "is_default")]
    pub assertions: Option<Assertions>,
    /// `true`, or noise rules, to snapshot each request.
    #[serde(skip_serializing_if = "is_default")]
    pub snapshot: Option<Snapshotting>,
}

impl Defaults {
    pub(super) fn as_request(&self) -> Request {
        let Self { headers, auth, assertions, .. } = self.clone();
        Request { headers, auth, assertions: assertions.map(Box::new), ..Request::default() }
    }
}

/// The credentials that a login yields. Their texts may use its captures.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Grants {
    /// As a request's `auth`.
    #[serde(skip_serializing_if = "is_default")]
    pub auth: Option<Auth>,
    /// Headers to send.
    #[serde(skip_serializing_if = "is_default")]
    pub headers: Pairs,
    /// Sends the cookies that the login's replies set.
    #[serde(skip_serializing_if = "is_default")]
    pub cookies: bool,
}

impl RequestFile {
    /// A file of one request.
    pub fn single(mut request: Request) -> Self {
        Self {
            setup: std::mem::take(&mut request.setup),
            data: request.data.take(),
            variables: std::mem::take(&mut request.variables),
            secret_variables: std::mem::take(&mut request.secret_variables),
            shared: std::mem::take(&mut request.shared),
            requests: vec![request],
            is_single: true,
            ..Self::default()
        }
    }

    /// The file as YAML.
    pub fn to_yaml(&self) -> Result<String> {
        match &self.requests[..] {
            [one] if self.is_single => {
                let Self { setup, data, variables, secret_variables, shared, .. } = self.clone();
                yaml::to_string(&Request { setup, data, variables, secret_variables, shared, ..one.clone() })
            }
            _ => yaml::to_string(self),
        }
    }

    /// The requests, then the teardown.
    pub fn steps(&self) -> impl Iterator<Item = &Request> {
        self.requests.iter().chain(&self.teardown)
    }

    /// The variables that its steps capture or set.
    pub(crate) fn assigned(&self) -> impl Iterator<Item = &str> {
        self.steps().flat_map(Request::assigned)
    }

    /// The files that its steps use, and those that they use.
    pub(crate) fn used_files(&self) -> Vec<&super::Used> {
        self.steps().flat_map(Request::used_files).collect()
    }

    /// The contract of the step that shows a fault, if the file was saved for one.
    pub(crate) fn saved_fault(&self) -> Option<&super::Contract> {
        self.steps().filter_map(|step| step.contract.as_deref()).find(|contract| contract.fault.is_some())
    }

    /// The names of the variables that it uses, defines or captures.
    pub(crate) fn mentioned(&self) -> Vec<String> {
        let mut names: Vec<_> = self.variables.keys().chain(&self.secret_variables).cloned().collect();
        for value in self.variables.values() {
            names.extend(template::variables(&crate::text::json::text(value)).map(str::to_owned));
        }
        let defaults = self.defaults.as_deref().map(Defaults::as_request);
        let grants = self.grants.as_deref().cloned();
        let grants = grants.map(|Grants { headers, auth, .. }| Request { headers, auth, ..Request::default() });
        for request in self.steps().chain(&defaults).chain(&grants) {
            names.extend(request.used_variables());
            names.extend(request.assigned().into_iter().map(str::to_owned));
            let scripts = request.pre_request.iter().chain(&request.post_request);
            names.extend(scripts.flat_map(|script| template::names(script)).map(str::to_owned));
        }
        names
    }

    /// Where in the YAML the step of this index stands.
    pub(crate) fn place(&self, index: usize) -> Vec<Key> {
        place(self.is_single, self.requests.len(), index)
    }

    /// Hands the collection's tags and defaults to each request.
    pub(crate) fn apply_defaults(&mut self) {
        for request in &mut self.requests {
            request.tags.extend_from_slice(&self.tags);
        }
        let Some(defaults) = self.defaults.take() else { return };
        for request in &mut self.requests {
            // A 101 could never meet a default status.
            if let Some(assertions) = defaults.assertions.as_ref().filter(|_| request.websocket.is_none()) {
                request.assertions.get_or_insert_default().inherit(assertions);
            }
            request.snapshot = Snapshotting::inherit(request.snapshot.take(), defaults.snapshot.as_ref());
        }
        for request in self.requests.iter_mut().chain(&mut self.teardown) {
            if request.auth.is_none() {
                request.auth = defaults.auth.clone().filter(|auth| auth.clash(request).is_none());
            }
            let mut headers = defaults.headers.clone();
            if request.auth.is_some() {
                headers = headers.iter().filter(|(name, _)| !name.eq_ignore_ascii_case("authorization")).collect();
            }
            request.headers.inherit(&headers);
        }
    }
}

pub(super) fn place(is_single: bool, requests: usize, index: usize) -> Vec<Key> {
    match index.checked_sub(requests) {
        _ if is_single => vec![],
        None => vec!["requests".into(), Key::Index(index)],
        Some(index) => vec!["teardown".into(), Key::Index(index)],
    }
}
