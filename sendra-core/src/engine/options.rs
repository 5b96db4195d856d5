//! What the user chose for a run.

use std::path::PathBuf;
use std::time::Duration;

use crate::exchange::{Headers, Secret};
use crate::faults::Baseline;
use crate::request::{Config, Environment};
use crate::settings::Settings;
use crate::{http, limits};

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
    /// Sends a person to the page where they sign in. Without it, only a stored OAuth token can be used.
    pub sign_in: Option<fn(&str)>,
    /// Takes every time and size limit from the `engine` settings, and not only those that the user gave.
    pub uses_engine_limits: bool,
    /// Keeps a variable called `base_url` from taking the place of the API's address.
    pub ignores_base_url_variable: bool,
}

impl Options {
    pub(crate) fn jobs(&self) -> usize {
        self.jobs.unwrap_or(16).clamp(1, limits::JOBS)
    }

    pub(crate) fn transport(&self) -> http::Options {
        let (config, engine) = (&self.config, &self.settings.engine);
        let applies = |key: &str| self.uses_engine_limits || self.settings.is_given(key);
        let wait = |key, span: crate::settings::Span| applies(key).then_some(span.0);
        let read_timeout = wait("engine.readTimeout", engine.read_timeout);
        let by_engine = wait("engine.callTimeout", engine.call_timeout).or(read_timeout.map(|_| engine.call_timeout.0));
        let most_bytes = applies("engine.maxRetainedResponseBytes").then_some(engine.max_retained_response_bytes);
        let default = http::Options::default();
        http::Options {
            timeout: config.timeout_seconds.map(Duration::from_secs).or(by_engine).unwrap_or(default.timeout),
            connect_timeout: wait("engine.connectTimeout", engine.connect_timeout),
            read_timeout,
            write_timeout: wait("engine.writeTimeout", engine.write_timeout),
            most_bytes: most_bytes
                .or(config.max_response_bytes)
                .unwrap_or(default.most_bytes)
                .min(limits::STORED_BYTES),
            connections: self.jobs(),
            insecure: config.insecure == Some(true),
            proxy: config.proxy.clone(),
            ca_cert: config.ca_cert.clone(),
            unix_socket: config.unix_socket.clone(),
            resolve: config.resolve.clone(),
            client_cert: config.client_cert.as_ref().map(|pair| (pair.cert.clone(), pair.key.clone())),
        }
    }
}
