//! Logins from a netrc file.

use std::collections::HashMap;
use std::path::Path;

use crate::exchange::{Secret, Secrets};
use crate::request::{Auth, Basic};
use crate::text::files;
use crate::{Error, Result};

#[derive(Default)]
pub(crate) struct Netrc(HashMap<String, Basic>);

impl Netrc {
    /// The `default` entry is left out, since it would go to any host that a file names.
    pub fn read(path: &Path, secrets: &Secrets) -> Result<Self> {
        // The parser's own message quotes a word, which may be a password.
        let parsed = files::read_text(path)?.replace("\r\n", "\n").parse::<::netrc::Netrc>();
        let hosts = parsed
            .map_err(|_| {
                Error::new("is not a netrc file; expected `machine HOST login NAME password WORD`").in_file(path)
            })?
            .hosts;
        let mut logins = HashMap::new();
        for (host, entry) in hosts.into_iter().filter(|(host, _)| host != "default") {
            secrets.add(&entry.password);
            logins.insert(host.to_ascii_lowercase(), Basic { user: entry.login, pass: Secret(entry.password) });
        }
        Ok(Self(logins))
    }

    pub fn auth_for(&self, url: &str) -> Option<Auth> {
        if self.0.is_empty() {
            return None;
        }
        let url = url::Url::parse(url).ok()?;
        self.0.get(url.host_str()?.trim_matches(['[', ']'])).cloned().map(Auth::Basic)
    }
}
