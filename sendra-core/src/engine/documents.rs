//! The documents of a run, each loaded once.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::api::Api;
use super::sender::Sender;
use crate::coverage::Coverage;
use crate::exchange::Prepared;
use crate::http::{Client, Transport};
use crate::openapi::Document;
use crate::{Error, Result, auth, http, limits};

/// Loaded by the first worker that needs it.
type LazyApi = Arc<OnceLock<Result<Arc<Api>>>>;

#[derive(Default)]
pub(crate) struct Documents(Mutex<HashMap<String, LazyApi>>);

impl Documents {
    /// `source` is a path or a URL.
    pub fn get(&self, sender: &Sender, source: &str) -> Result<Arc<Api>> {
        let identity = std::fs::canonicalize(source).map_or(source.to_owned(), |path| path.display().to_string());
        let slot = self.0.lock().entry(identity).or_default().clone();
        let load = || {
            sender.secrets.add_url(source);
            match Document::load(source, &|url| fetch(sender, url)) {
                Ok(document) => bind(sender, document),
                Err(error) => Err(Error { file: error.file.map(|file| sender.redactor().masked(&file)), ..error }),
            }
        };
        slot.get_or_init(load).clone()
    }

    pub fn add(&self, api: Arc<Api>) {
        self.0.lock().insert(String::new(), Arc::new(Ok(api).into()));
    }

    pub fn any_loaded(&self) -> Option<Arc<Api>> {
        self.0.lock().values().find_map(|slot| slot.get()?.as_ref().ok().cloned())
    }
}

pub(crate) fn bind(sender: &Sender, document: Document) -> Result<Arc<Api>> {
    bind_shared(sender, document.into())
}

pub(crate) fn bind_shared(sender: &Sender, document: Arc<Document>) -> Result<Arc<Api>> {
    Ok(Arc::new(Api {
        coverage: Coverage::new(&document),
        base_url: document.base_url(sender.options.url.as_deref()).ok(),
        keys: auth::scheme_keys(&sender.options.keys, &document, &sender.secrets)?,
        document,
    }))
}

/// Gets a document. Credentials go along only to the API's own origin.
fn fetch(sender: &Sender, url: &str) -> Result<Vec<u8>> {
    let mut request = Prepared { method: "GET".into(), url: url.to_owned(), ..Prepared::default() };
    let origin = |url: &str| url::Url::parse(url).ok().map(|url| url.origin());
    if sender.base_url.as_deref().is_none_or(|base| origin(base) == origin(url)) {
        sender.add_credentials(&mut request, None, 1);
    }
    request.headers.set_default("Accept", "application/json, application/yaml, */*");
    let client = Client::new(&http::Options { most_bytes: limits::FILE_BYTES, ..sender.options.transport() })?;
    let reply = client.follow(request, &mut http::Trip::plain(&sender.secrets)).reply;
    match reply.map_err(|none| Error::new(none.reason))? {
        response if !response.is_success() => {
            Err(format!("cannot be fetched: the server answered {}", response.status).into())
        }
        response => response.cut_short.clone().map_or_else(|| Ok(response.body().to_vec()), |cause| Err(cause.into())),
    }
}
