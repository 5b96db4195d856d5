//! The runner, API, generator, masking and log that all workers share, fixed when a campaign starts.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::time::Instant;

use parking_lot::Mutex;

use super::config::CampaignConfig;
use super::event::Event;
use super::gateway::is_gateways_own;
use super::server_log::{ServerLog, Trace, Traffic};
use crate::exchange::{Exchange, GrowingRedactor, Redactor};
use crate::generate::{Generator, Hazard};
use crate::openapi::Operation;
use crate::run::{Api, Runner};
use crate::settings::Settings;
use crate::{Error, Result};

pub(super) struct Setup {
    pub runner: Arc<Runner>,
    pub api: Arc<Api>,
    pub base_url: String,
    pub generator: Generator,
    pub config: CampaignConfig,
    /// Whether replies decide what is sent next.
    pub steers: bool,
    /// How many users it has credentials for.
    pub users: usize,
    /// For each operation, why it is never sent, if so.
    pub skip_reasons: Vec<Option<&'static str>>,
    server_log: Option<ServerLog>,
    redactor: Mutex<GrowingRedactor>,
    events: mpsc::Sender<Event>,
}

impl Setup {
    pub fn new(
        runner: Arc<Runner>,
        api: Arc<Api>,
        generator: Generator,
        config: CampaignConfig,
        events: mpsc::Sender<Event>,
    ) -> Result<Self> {
        let (sender, document) = (&runner.session.sender, &api.document);
        let base_url = document.base_url(sender.options.url.as_deref())?;
        if let Some((_, name)) =
            runner.settings().checks.off_for.iter().find(|(_, name)| document.operation(name).is_none())
        {
            let suggestion = crate::text::did_you_mean(name, document.operation_names());
            return Err(Error::usage(format!(
                "a check is switched off for `{name}`, which the document lacks{suggestion}"
            )));
        }
        let (users, mut skip_reasons) = (sender.user_count(), Vec::new());
        for operation in &document.operations {
            if generator.is_planned(operation) {
                sender.guard_writes(&operation.method, &base_url).map_err(Error::usage)?;
                skip_reasons.push(generator.hazard(operation, users > 0).map(Hazard::reason));
            } else {
                skip_reasons.push(Some("the plan leaves it alone"));
            }
        }
        let steers = runner.settings().schedule.steer && generator.config.plan.depends_on_replies();
        Ok(Self {
            runner,
            api,
            base_url,
            generator,
            server_log: config.server_log.as_deref().map(ServerLog::open).transpose()?,
            config,
            steers,
            users,
            skip_reasons,
            redactor: Mutex::default(),
            events,
        })
    }

    pub fn settings(&self) -> &Settings {
        self.runner.settings()
    }

    pub fn sender(&self) -> &crate::engine::Sender {
        &self.runner.session.sender
    }

    pub fn operation(&self, index: usize) -> &Operation {
        self.generator.operation(index)
    }

    pub fn redactor(&self) -> Redactor {
        let sender = self.sender();
        if sender.options.show_secrets { Redactor::default() } else { self.redactor.lock().current(&sender.secrets) }
    }

    /// A copy without the run's secrets or its own, and the redactor that knows both.
    pub fn masked(&self, exchange: &Exchange) -> (Exchange, Redactor) {
        let (redactor, mut exchange) = (self.redactor().with_named_in(exchange), exchange.clone());
        redactor.exchange(&mut exchange);
        (exchange, redactor)
    }

    pub fn end_of_server_log(&self) -> u64 {
        self.server_log.as_ref().map_or(0, ServerLog::end)
    }

    /// For a crash, what the server has logged of it since `start`.
    pub fn trace_of(&self, exchange: &Exchange, start: u64, traffic: Traffic) -> Option<Trace> {
        let log = self.server_log.as_ref()?;
        let is_crash = match exchange.status() {
            Some(500) => true,
            // These are seldom logged, so among other traffic a trace would be another request's.
            Some(502..600) => traffic == Traffic::Alone && !is_gateways_own(exchange),
            _ => false,
        };
        is_crash.then(|| log.trace_of(&exchange.request, start, traffic))?
    }

    pub fn tell(&self, event: Event) {
        // It fails only for a request that outlives the run, and has nobody to tell.
        let _ = self.events.send(event);
    }

    pub fn log(&self, line: std::fmt::Arguments) {
        if self.config.is_verbose {
            let seconds = self.config.started.elapsed().as_secs_f64();
            self.tell(Event::Log(self.redactor().masked(&format!("{seconds:7.2}s  {line}"))));
        }
    }

    pub fn deadline(&self) -> Instant {
        self.config.started + self.config.budget
    }

    pub fn is_interrupted(&self) -> bool {
        self.config.interrupted.load(Relaxed)
    }

    /// The time since the start, which is never 0.
    pub fn micros(&self) -> u64 {
        self.config.started.elapsed().as_micros() as u64 + 1
    }
}
