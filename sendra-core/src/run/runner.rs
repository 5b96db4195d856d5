//! The entry to everything that sends or judges.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::collector::Run;
use super::event::{ProgressOnly, Sink};
use super::suite::Suite;
use super::suite_run;
use crate::engine::{Api, Occasion, Options, Session, judge};
use crate::exchange::{Exchange, Prepared, Redactor};
use crate::http::Client;
use crate::openapi::Document;
use crate::report::FaultReport;
use crate::settings::Settings;
use crate::{Result, http};

/// Sends requests on a user's behalf. It holds what every request of a run shares: connections, credentials, documents
/// and secrets.
pub struct Runner {
    pub(crate) session: Session,
}

impl Runner {
    /// Fails on a key, login file, certificate or address that cannot be used. Sends nothing.
    pub fn new(options: Options) -> Result<Self> {
        Ok(Self { session: Session::new(options)? })
    }

    /// The settings in force.
    pub fn settings(&self) -> &Settings {
        &self.session.sender.options.settings
    }

    /// Masks every secret met so far, unless they are to be shown.
    pub fn redactor(&self) -> Redactor {
        self.session.sender.redactor()
    }

    /// Loads a document from a path or URL, once.
    pub fn api(&self, source: &str) -> Result<Arc<Api>> {
        self.session.api(source)
    }

    /// Binds a document that is held in memory to this runner's address and keys.
    pub fn api_from(&self, document: Document) -> Result<Arc<Api>> {
        crate::engine::bind(&self.session.sender, document)
    }

    /// The inputs that credentials fill, and that are therefore never generated.
    pub fn reserved_inputs(&self, api: &Api) -> Vec<String> {
        self.session.sender.reserved_inputs(api)
    }

    /// Runs a suite. Fails only if it cannot start; a file that is refused is part of the report.
    /// `progress` is told how many requests are done, and of how many.
    pub fn test(&self, suite: &Suite, progress: &(dyn Fn(usize, usize) + Sync)) -> Result<Run> {
        self.stream(suite, &ProgressOnly(progress))
    }

    /// As [`Self::test`], and gives a sink each file's result as soon as those before it are there.
    pub fn stream(&self, suite: &Suite, sink: &dyn Sink) -> Result<Run> {
        suite_run::run(&self.session, suite, sink).map_err(|mut error| {
            self.redactor().text(&mut error.cause);
            error
        })
    }

    /// The faults in an exchange from anywhere, by the checks that tests and campaigns use. It also adds to the
    /// API's coverage.
    pub fn judge(&self, api: &Api, exchange: &Exchange) -> Vec<FaultReport> {
        let request = &exchange.request;
        let route = api.document.route(Some(&request.method), request.url_parts().1, api.base_path());
        let operation = route.map(|(operation, _)| operation);
        let occasion = Occasion { operation, user: 1, earlier: None, saved_for: None };
        let judged = judge(api, &self.session.sender.options, exchange, occasion);
        let (redactor, mut masked) = (self.redactor().with_named_in(exchange), exchange.clone());
        redactor.exchange(&mut masked);
        let name = operation.map_or("", |operation| &operation.name);
        judged.faults.iter().map(|rated| rated.report(name, &masked, &redactor)).collect()
    }

    /// Sends GET to a URL until it answers anything below 500, or until `interrupted` is set.
    pub fn wait_for(&self, url: &str, patience: Duration, interrupted: &Arc<AtomicBool>) -> Result<()> {
        let url = url::Url::parse(url).map_err(|error| format!("--wait-for takes a URL: {error}"))?.to_string();
        let client = Client::new(&http::Options {
            timeout: patience.min(Duration::from_secs(5)),
            most_bytes: 0,
            ..self.session.sender.options.transport()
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
                self.session.sender.secrets.add_url(&url);
                let url = self.redactor().masked(&url);
                return Err(format!("{url} was not ready after {}: {last}", crate::settings::Span(patience)).into());
            }
            std::thread::sleep(Duration::from_millis(100));
        }
    }
}
