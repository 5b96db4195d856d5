//! Files to outcomes. A [`Runner`] holds what every request of a run shares: connections, credentials, documents
//! and secrets. [`Runner::test`] runs a [`Suite`] with it, and a campaign sends through it too.

mod call;
mod created;
mod credentials;
mod discover;
mod finish;
mod lease;
mod load;
mod login;
mod oauth;
mod pass;
mod select;
mod snapshots;
mod suite;
mod unused;
mod wfc_auth;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::coverage::Coverage;
use crate::exchange::{Headers, Prepared, Redactor, Secret, Secrets, split_url};
use crate::faults::Baseline;
use crate::http::{self, Client};
use crate::openapi::Document;
use crate::request::{Config, Environment, Scope};
use crate::settings::Settings;
use crate::{Error, Result, limits};
pub(crate) use call::Call;
pub(crate) use credentials::Key;
pub use discover::yaml_files;
pub use select::Selection;
pub use snapshots::{Acceptance, Proposal};
pub use suite::{Run, Suite, Twice};

/// A document, loaded by the first worker that needs it.
type LazyApi = Arc<OnceLock<Result<Arc<Api>>>>;

/// What the user chose, from files and flags.
#[derive(Clone, Default)]
pub struct Options {
    /// The config files, with flags laid over them.
    pub config: Config,
    /// The variables.
    pub environment: Environment,
    /// The settings.
    pub settings: Settings,
    /// The API's address, which becomes the variable `base_url`.
    pub url: Option<String>,
    /// Headers that replace those of the same name in every request.
    pub headers: Headers,
    /// API keys, in the forms that `--auth` takes.
    pub keys: Vec<Secret>,
    /// Login files: one user each, or several for a Web Fuzzing Commons auth file.
    pub logins: Vec<PathBuf>,
    /// How many files run at once; 16 by default.
    pub jobs: Option<usize>,
    /// Lets generated writes go to a host other than loopback.
    pub allow_writes: bool,
    /// Known problems.
    pub baseline: Baseline,
    /// Leaves secrets unmasked.
    pub show_secrets: bool,
    /// Resolves requests and sends nothing.
    pub dry_run: bool,
    /// Takes time and size limits from the `engine` settings.
    pub is_campaign: bool,
}

impl Options {
    fn jobs(&self) -> usize {
        if self.is_campaign {
            self.settings.engine.max_concurrency
        } else {
            self.jobs.unwrap_or(16).clamp(1, limits::JOBS)
        }
    }

    fn transport(&self) -> http::Options {
        let (config, engine) = (&self.config, &self.settings.engine);
        let applies = |key: &str| self.is_campaign || self.settings.is_given(key);
        let wait = |key, span: crate::settings::Span| applies(key).then_some(span.0);
        let read_timeout = wait("engine.readTimeout", engine.read_timeout);
        let by_engine = wait("engine.callTimeout", engine.call_timeout).or(read_timeout.map(|_| engine.call_timeout.0));
        let most_bytes = applies("engine.maxRetainedResponseBytes").then_some(engine.max_retained_response_bytes);
        let usual = http::Options::default();
        http::Options {
            timeout: config.timeout_seconds.map(Duration::from_secs).or(by_engine).unwrap_or(usual.timeout),
            connect_timeout: wait("engine.connectTimeout", engine.connect_timeout),
            read_timeout,
            write_timeout: wait("engine.writeTimeout", engine.write_timeout),
            most_bytes: most_bytes.or(config.max_response_bytes).unwrap_or(usual.most_bytes).min(limits::STORED_BYTES),
            connections: self.jobs(),
            insecure: config.insecure == Some(true),
            proxy: config.proxy.clone(),
            ca_cert: config.ca_cert.clone(),
            client_cert: config.client_cert.as_ref().map(|pair| (pair.cert.clone(), pair.key.clone())),
        }
    }
}

/// A document, bound to an address and to the keys that were given for it.
pub struct Api {
    /// The document.
    pub document: Arc<Document>,
    /// What this run has covered of it.
    pub coverage: Coverage,
    /// What requests start with, if an address is known.
    pub base_url: Option<String>,
    /// The keys that were given for its security schemes.
    keys: Vec<Key>,
}

impl Api {
    /// Adds an exchange from elsewhere to the coverage.
    pub fn record(&self, exchange: &crate::exchange::Exchange) {
        self.coverage.record(&self.document, exchange, self.base_path());
    }
    pub(crate) fn base_path(&self) -> Option<&str> {
        self.base_url.as_deref().map(|url| split_url(url).1)
    }
}

/// Sends requests on a user's behalf.
pub struct Runner {
    pub(crate) options: Options,
    pub(crate) secrets: Secrets,
    client: Client,
    /// `--url` as it is, for requests that have no document.
    base_url: Option<String>,
    /// The keys that go with every request.
    keys: Vec<Key>,
    users: Vec<login::User>,
    tokens: oauth::Tokens,
    apis: Mutex<HashMap<String, LazyApi>>,
    /// When the rate limit lets the next request go.
    next_slot: Mutex<Instant>,
}

impl Runner {
    /// Fails on a key, login file, certificate or address that cannot be used. Sends nothing.
    pub fn new(options: Options) -> Result<Self> {
        let secrets = Secrets::default();
        let keys = credentials::placed_keys(&options, &secrets)?;
        Scope::new(&options.environment, &secrets).note_secrets_of_environment();
        let users = options
            .logins
            .iter()
            .map(|path| login::users(path))
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .flatten()
            .collect();
        let base_url = options.url.as_deref().map(|url| crate::openapi::with_base_path(url, "")).transpose()?;
        let client = Client::new(&options.transport())?;
        Ok(Self {
            options,
            secrets,
            client,
            base_url,
            keys,
            users,
            tokens: oauth::Tokens::default(),
            apis: Mutex::default(),
            next_slot: Mutex::new(Instant::now()),
        })
    }

    /// The settings in force.
    pub fn settings(&self) -> &Settings {
        &self.options.settings
    }

    /// Masks every secret met so far, unless they are to be shown.
    pub fn redactor(&self) -> Redactor {
        if self.options.show_secrets { Redactor::default() } else { self.secrets.redactor() }
    }

    /// Loads a document from a path or URL, once.
    pub fn api(&self, source: &str) -> Result<Arc<Api>> {
        let identity = std::fs::canonicalize(source).map_or(source.to_owned(), |path| path.display().to_string());
        let slot = self.apis.lock().entry(identity).or_default().clone();
        slot.get_or_init(|| {
            self.secrets.add_url(source);
            let document = Document::load(source, &|url| self.fetch(url)).map_err(|mut error| {
                error.file.iter_mut().for_each(|file| self.redactor().text(file));
                error
            })?;
            let unknown =
                self.options.settings.checks.off_for.iter().find(|(_, name)| document.operation(name).is_none());
            if let Some((_, name)) = unknown.filter(|_| self.options.is_campaign) {
                return Err(format!(
                    "a check is switched off for `{name}`, which the document lacks{}",
                    crate::text::did_you_mean(name, document.operation_names())
                )
                .into());
            }
            self.bind(document)
        })
        .clone()
    }

    fn bind(&self, document: Document) -> Result<Arc<Api>> {
        Ok(Arc::new(Api {
            coverage: Coverage::new(&document),
            base_url: document.base_url(self.options.url.as_deref()).ok(),
            keys: credentials::scheme_keys(&self.options, &document, &self.secrets)?,
            document: document.into(),
        }))
    }

    /// Gets a document. Credentials go along only to the API's own origin.
    fn fetch(&self, url: &str) -> Result<Vec<u8>> {
        let mut request = Prepared { method: "GET".into(), url: url.to_owned(), ..Prepared::default() };
        let origin = |url: &str| url::Url::parse(url).ok().map(|url| url.origin());
        if self.base_url.as_deref().is_none_or(|base| origin(base) == origin(url)) {
            self.add_credentials(&mut request, None, 1);
        }
        request.headers.set_default("Accept", "application/json, application/yaml, */*");
        let client = Client::new(&http::Options { most_bytes: limits::FILE_BYTES, ..self.options.transport() })?;
        let reply = client.follow(request, &mut http::Trip::plain(&self.secrets)).reply;
        match reply.map_err(|none| Error::new(none.reason))? {
            response if !response.is_success() => {
                Err(format!("cannot be fetched: the server answered {}", response.status).into())
            }
            response => {
                response.cut_short.clone().map_or_else(|| Ok(response.body().to_vec()), |cause| Err(cause.into()))
            }
        }
    }

    /// Sends GET to a URL until it answers anything below 500, or until `interrupted` is set.
    pub fn wait_for(&self, url: &str, patience: Duration, interrupted: &Arc<AtomicBool>) -> Result<()> {
        let url = url::Url::parse(url).map_err(|error| format!("--wait-for takes a URL: {error}"))?.to_string();
        let client = Client::new(&http::Options {
            timeout: patience.min(Duration::from_secs(5)),
            most_bytes: 0,
            ..self.options.transport()
        })?;
        let started = Instant::now();
        loop {
            let request = Prepared { method: "GET".into(), url: url.clone(), ..Prepared::default() };
            let last = match crate::interrupt::watching(interrupted, || client.send(request)).reply {
                Ok(response) if response.status < 500 => return Ok(()),
                Ok(response) => format!("it answers {}", response.status),
                Err(none) => none.reason,
            };
            if started.elapsed() >= patience || interrupted.load(Ordering::Relaxed) {
                self.secrets.add_url(&url);
                let url = self.redactor().masked(&url);
                return Err(format!("{url} was not ready after {}: {last}", crate::settings::Span(patience)).into());
            }
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    /// Refuses a generated write to a host other than this machine, unless the user allowed it.
    pub(crate) fn guard_writes(&self, method: &str, url: &str) -> std::result::Result<(), String> {
        if self.options.allow_writes || self.options.dry_run || crate::exchange::is_safe_method(method) {
            return Ok(());
        }
        let authority = url
            .split('/')
            .nth(2)
            .and_then(|authority| authority.split('?').next()?.parse::<::http::uri::Authority>().ok());
        match authority.filter(|authority| !http::is_loopback(authority.host())) {
            None => Ok(()),
            Some(authority) => Err(format!(
                "generated {method} requests would change data on {}, which is not this machine. Pass --allow-writes if that is a test server, \
                 or use a read-only plan, with `operations: {{methods: [GET, HEAD, OPTIONS]}}`",
                authority.host()
            )),
        }
    }

    /// Waits for this request's turn under the rate limit, which all workers share. There is no catching up.
    fn keep_to_the_rate(&self) {
        let engine = &self.options.settings.engine;
        if engine.limit_the_rate {
            let mut next = self.next_slot.lock();
            let slot = (*next).max(Instant::now());
            *next = slot + Duration::from_secs(60) / engine.most_requests_per_minute.max(1);
            drop(next);
            crate::interrupt::sleep(slot.saturating_duration_since(Instant::now()));
        }
    }
}
