//! The keys and headers that go with every request.

use super::api::Api;
use super::sender::Sender;
use crate::auth::{Key, keys_for};
use crate::exchange::Prepared;
use crate::openapi::Operation;

impl Sender {
    /// Whether some key needs a document to find its place.
    pub fn has_scheme_keys(&self) -> bool {
        self.options.keys.len() > self.keys.len()
    }

    pub fn keys<'a>(&'a self, api: &'a Api) -> impl Iterator<Item = &'a Key> {
        self.keys.iter().chain(&api.keys)
    }

    /// The inputs that credentials fill, and that are therefore never generated.
    pub fn reserved_inputs(&self, api: &Api) -> Vec<String> {
        let headers = self
            .options
            .headers
            .iter()
            .map(|(name, _)| name)
            .chain(self.options.config.headers.keys().map(String::as_str));
        self.keys(api)
            .map(|key| format!("{} {}", key.location.name(), key.name))
            .chain(headers.map(|name| format!("header {name}")))
            .collect()
    }

    /// How many users the run has credentials for.
    pub fn user_count(&self) -> usize {
        let options = &self.options;
        let has_credentials = !options.keys.is_empty()
            || options.environment.auth.is_some()
            || options.headers.iter().any(|(name, _)| crate::text::sounds_secret(name));
        self.users.len().max(has_credentials.into())
    }

    /// Adds the config's and the command line's headers, and the keys. Credentials are the first user's.
    pub fn add_credentials(&self, request: &mut Prepared, target: Option<(&Api, &Operation)>, user: usize) {
        let is_allowed = |name: &str| user == 1 || !crate::text::sounds_secret(name);
        for (name, value) in self.options.config.headers.iter().filter(|(name, _)| is_allowed(name)) {
            request.headers.set_default(name, value);
        }
        for key in self
            .keys
            .iter()
            .chain(target.into_iter().flat_map(|(api, operation)| keys_for(&api.keys, &api.document, operation)))
            .filter(|_| user == 1)
        {
            key.add_to(request);
        }
        for (name, value) in self.options.headers.iter().filter(|(name, _)| is_allowed(name)) {
            request.headers.set(name, value);
        }
    }
}
