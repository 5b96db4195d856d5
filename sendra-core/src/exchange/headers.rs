//! Header lines in order, with names compared as HTTP compares them.

use serde::{Deserialize, Serialize};

/// One header line.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    /// The name, as written.
    pub name: String,
    /// The value.
    pub value: String,
}

/// Header lines in order. A name may repeat.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Headers(pub Vec<Header>);

impl Headers {
    /// Every name and value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|header| (header.name.as_str(), header.value.as_str()))
    }

    /// Every value of a name.
    pub fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.iter().filter(move |(found, _)| found.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    /// The first value of a name.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    /// Adds a line.
    pub fn push(&mut self, name: impl Into<String>, value: impl Into<String>) {
        self.0.push(Header { name: name.into(), value: value.into() });
    }

    /// Adds a line unless the name is there.
    pub(crate) fn set_default(&mut self, name: &str, value: &str) {
        if self.get(name).is_none() {
            self.push(name, value);
        }
    }

    /// Replaces every line of a name.
    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.remove(name);
        self.push(name, value);
    }

    /// Removes every line of a name.
    pub fn remove(&mut self, name: &str) {
        self.0.retain(|header| !header.name.eq_ignore_ascii_case(name));
    }

    /// The names and values in `Cookie` lines.
    pub(crate) fn cookies(&self) -> impl Iterator<Item = (&str, &str)> {
        self.all("cookie").flat_map(|line| line.split(';')).filter_map(|pair| pair.trim().split_once('='))
    }

    /// The names and values in `Set-Cookie` lines.
    pub(crate) fn set_cookies(&self) -> impl Iterator<Item = (&str, &str)> {
        self.all("set-cookie").filter_map(|line| line.split(';').next()?.trim().split_once('='))
    }

    /// Sets or removes one cookie in the `Cookie` line.
    pub(crate) fn set_cookie(&mut self, name: &str, value: Option<&str>) {
        let others = self.cookies().filter(|(found, _)| *found != name);
        let line: Vec<_> =
            others.chain(value.map(|value| (name, value))).map(|(name, value)| format!("{name}={value}")).collect();
        self.remove("cookie");
        if !line.is_empty() {
            self.push("Cookie", line.join("; "));
        }
    }
}

impl<N: Into<String>, V: Into<String>> FromIterator<(N, V)> for Headers {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(name, value)| Header { name: name.into(), value: value.into() }).collect())
    }
}
