//! A whole file: one request, or a collection.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::path::Path;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::pairs::Words;
use super::{Auth, Pairs, Request, template};
use crate::drift::Snapshotting;
use crate::text::yaml::{self, is_default};
use crate::text::{Key, Outline, files};
use crate::{Assertions, Result};

/// Requests that run in order. A file of one request loads as a collection of one.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a collection")]
pub struct RequestFile {
    /// The collection's name.
    #[serde(skip_serializing_if = "is_default")]
    pub name: Option<String>,
    /// Marks a file that others name under `setup`, so that a run of its folder passes over it.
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
    #[serde(default, deserialize_with = "yaml::unique", skip_serializing_if = "is_default")]
    #[schemars(with = "IndexMap<String, serde_json::Value>")]
    pub variables: IndexMap<String, String>,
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
    /// Loads a file, all or nothing.
    pub fn load(path: &Path) -> Result<Self> {
        Self::parse(&files::read_text(path)?).map_err(|error| error.in_file(path))
    }

    /// Reads the text of a file.
    pub fn parse(source: &str) -> Result<Self> {
        let outline = LazyCell::new(|| Outline::read(source).unwrap_or_default());
        let read = |as_collection| {
            if as_collection {
                yaml::parse(source)
            } else {
                yaml::parse::<Option<Request>>(source)?.map(Self::single).ok_or("is empty".into())
            }
        };
        // A glance tells nearly every file's kind, which spares reading it twice.
        let glance = source.starts_with("requests:") || source.contains("\nrequests:");
        let mut file = read(glance).or_else(|error| {
            let is_collection = outline.keys().any(|key| crate::text::closest(key, ["requests"]).is_some());
            if is_collection == glance || outline.keys().next().is_none() { Err(error) } else { read(is_collection) }
        })?;
        if let Some((path, cause)) = file.flaw() {
            return Err(yaml::error_at(source, &path, cause));
        }
        let respell = |pairs: &mut Pairs, at: &dyn Fn() -> Vec<Key>, key: &str| {
            pairs.respell(|name| outline.spelling(&[at(), vec![key.into(), name.into()]].concat()).map(str::to_owned));
        };
        let (count, is_single) = (file.requests.len(), file.is_single);
        for (index, request) in file.requests.iter_mut().chain(&mut file.teardown).enumerate() {
            for (key, pairs) in
                [("headers", &mut request.headers), ("query", &mut request.query), ("form", &mut request.form)]
            {
                respell(pairs, &|| place(is_single, count, index), key);
            }
        }
        if let Some(defaults) = &mut file.defaults {
            respell(&mut defaults.headers, &|| vec!["defaults".into()], "headers");
        }
        if let Some(grants) = &mut file.grants {
            respell(&mut grants.headers, &|| vec!["grants".into()], "headers");
        }
        Ok(file)
    }

    /// A file of one request.
    pub fn single(mut request: Request) -> Self {
        Self {
            setup: std::mem::take(&mut request.setup),
            data: request.data.take(),
            requests: vec![request],
            is_single: true,
            ..Self::default()
        }
    }

    /// The file as YAML.
    pub fn to_yaml(&self) -> Result<String> {
        match &self.requests[..] {
            [one] if self.is_single => {
                yaml::to_string(&Request { setup: self.setup.clone(), data: self.data.clone(), ..one.clone() })
            }
            _ => yaml::to_string(self),
        }
    }

    /// The requests, then the teardown.
    pub fn steps(&self) -> impl Iterator<Item = &Request> {
        self.requests.iter().chain(&self.teardown)
    }

    /// The contract of the step that shows a fault, if the file was saved for one.
    pub(crate) fn saved_fault(&self) -> Option<&super::Contract> {
        self.steps().filter_map(|step| step.contract.as_deref()).find(|contract| contract.fault.is_some())
    }

    /// The names of the variables that it uses, defines or captures.
    pub(crate) fn mentioned(&self) -> Vec<String> {
        let mut names: Vec<_> = self.variables.keys().chain(&self.secret_variables).cloned().collect();
        names.extend(self.variables.values().flat_map(|text| template::names(text)).map(str::to_owned));
        let defaults = self.defaults.as_deref().cloned().map(|Defaults { headers, auth, assertions, .. }| Request {
            headers,
            auth,
            assertions: assertions.map(Box::new),
            ..Request::default()
        });
        let grants = self.grants.as_deref().cloned();
        let grants = grants.map(|Grants { headers, auth, .. }| Request { headers, auth, ..Request::default() });
        for request in self.steps().chain(&defaults).chain(&grants) {
            names.extend(request.variables());
            names.extend(request.capture.keys().cloned());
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
            if let Some(assertions) = &defaults.assertions {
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

    fn flaw(&self) -> Option<(Vec<Key>, String)> {
        if self.requests.is_empty() {
            return Some((vec!["requests".into()], "a collection needs at least one request".into()));
        }
        let mut names = HashSet::new();
        self.steps().enumerate().find_map(|(index, request)| {
            let unknown_need = request.needs.iter().find(|name| !names.contains(name));
            let (key, cause) = match (&request.name, unknown_need) {
                (None, _) if !self.is_single => ("name", "each request of a collection needs a `name`".into()),
                (Some(name), _) if !names.insert(name) => ("name", format!("another request is called `{name}` too")),
                (_, Some(name)) => ("needs", format!("no earlier request is called `{name}`")),
                _ if !request.setup.is_empty() => ("setup", "`setup` belongs at the top of the file".into()),
                _ if request.data.is_some() => {
                    ("data", "`data` belongs at the top of the file; a body goes under `json`, `form` or `body`".into())
                }
                _ => request.flaw()?,
            };
            Some(([self.place(index), vec![key.into()]].concat(), cause))
        })
    }
}

fn place(is_single: bool, requests: usize, index: usize) -> Vec<Key> {
    match index.checked_sub(requests) {
        _ if is_single => vec![],
        None => vec!["requests".into(), Key::Index(index)],
        Some(index) => vec!["teardown".into(), Key::Index(index)],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_in_pairs_keep_their_spelling() {
        let file =
            RequestFile::parse("method: get\nurl: x\nheaders: &h {a: 1.10, b: 0x10, c: [1.0], d: True}\nquery: *h\n")
                .unwrap();
        assert_eq!(
            file.requests[0].query.iter().collect::<Vec<_>>(),
            [("a", "1.10"), ("b", "0x10"), ("c", "1.0"), ("d", "True")]
        );
    }

    #[test]
    fn errors_name_the_line_and_the_likely_word() {
        for (source, line, cause) in [
            ("method: GET\nurl: x\nasertions: {}\n", 3, "did you mean `assertions`?"),
            ("reqests:\n  - {name: a, method: GET, url: x}\n", 1, "did you mean `requests`?"),
            (
                "requests:\n  - {name: a, method: GET, url: x}\n  - name: b\n    method: GET\n    url: x\n    body: x\n    json: 1\n",
                7,
                "both `body` and `json`",
            ),
            ("method: GET\nurl: {{base}}/x\n", 2, "needs quotes"),
            ("method: GET\nurl: x\nheaders:\n\ta: b\n", 4, "tab"),
        ] {
            let error = RequestFile::parse(source).unwrap_err();
            assert!(error.line == Some(line) && error.cause.contains(cause), "{error}");
        }
    }

    #[test]
    fn an_error_does_not_quote_a_credential() {
        assert!(
            !RequestFile::parse("method: GET\nurl: x\nauth: {basic: hunter2}\n")
                .unwrap_err()
                .to_string()
                .contains("hunter2")
        );
    }
}
