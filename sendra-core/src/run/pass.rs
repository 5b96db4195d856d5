//! One run through one file: its variables, its cookies, and each step's outcome.

use std::path::Path;
use std::time::{Duration, Instant};

use super::created::Created;
use super::lease::Granted;
use super::{Api, Call, Runner, Twice};
use crate::drift::{self, Category, Rating, Risk};
use crate::exchange::{Exchange, Headers, Intent, MASK, Response, is_safe_method, named};
use crate::faults::{self, Judgement, Past, Scope as Looks, Subject};
use crate::http::Jar;
use crate::openapi::Operation;
use crate::report::{CaptureFailure, Captured, Outcome, ScriptResult};
use crate::request::script::{self, Script};
use crate::request::{Meant, Request, RequestFile, Scope, Variable};
use crate::text::{did_you_mean, json};
use crate::{AssertionKind, AssertionReport, interrupt};

/// How long a store that is only eventually consistent gets, before a fault of state is believed.
const READ_AGAIN_AFTER: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(600)];

/// A file, and what it runs against.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub file: &'a RequestFile,
    pub folder: &'a Path,
    /// The document of each step, where it has one.
    pub api_of: &'a (dyn Fn(&Request) -> Option<&'a Api> + Sync),
    /// The API whose address is `base_url` for steps that have no document.
    pub home: Option<&'a Api>,
    pub is_login: bool,

    pub twice: Twice,
}

impl<'a> Source<'a> {
    pub fn new(file: &'a RequestFile, folder: &'a Path) -> Self {
        Self { file, folder, api_of: &|_| None, home: None, is_login: false, twice: Twice::Never }
    }
}

pub(super) struct Pass<'a> {
    runner: &'a Runner,
    source: Source<'a>,
    pub scope: Scope<'a>,
    pub jar: Jar,
    /// From a setup.
    pub granted: Option<std::sync::Arc<Granted>>,
    history: Vec<Past>,
    /// The steps that were answered 2xx.
    succeeded: Vec<&'a str>,
    /// The step or login whose refusal leaves the rest untestable.
    pub blocked_by: Option<String>,
    /// It was blocked before its first step.
    pub lacks_login: bool,
    /// The file was saved for one fault, and no other counts.
    is_saved_fault: bool,
    started: bool,
    pub created: Created,
}

impl<'a> Pass<'a> {
    pub fn new(runner: &'a Runner, source: Source<'a>) -> Self {
        let mut scope = Scope::new(&runner.options.environment, &runner.secrets);
        scope.secret_names.clone_from(&source.file.secret_variables);
        if let Some(origin) = runner
            .base_url_for(source.home, &scope)
            .filter(|_| source.is_login)
            .and_then(|url| url::Url::parse(url).ok())
        {
            scope.fallback.insert("origin".into(), Variable::Text(origin.origin().ascii_serialization()));
        }
        let is_saved_fault = source.file.saved_fault().is_some();
        let (jar, history, succeeded) = Default::default();
        Self {
            runner,
            source,
            scope,
            jar,
            granted: None,
            history,
            succeeded,
            blocked_by: None,
            lacks_login: false,
            is_saved_fault,
            started: false,
            created: Created::default(),
        }
    }

    /// Works out the file's variables, once its setups and its row are in the scope.
    fn start(&mut self) {
        if std::mem::replace(&mut self.started, true) {
            return;
        }
        for (name, text) in &self.source.file.variables {
            let value = self.scope.expand_and_render(text).map_or_else(Variable::Missing, Variable::Text);
            self.scope.fallback.insert(name.clone(), value);
        }
        self.scope.note_secrets_of_file();
    }

    /// The credentials that the file grants, once its requests have run.
    pub fn granted(&mut self) -> Result<Option<Granted>, String> {
        self.start();
        let Some(grants) = &self.source.file.grants else { return Ok(None) };
        let mut auth = grants.auth.clone();
        auth.iter_mut().try_for_each(|auth| self.scope.render_auth(auth))?;
        let headers = grants
            .headers
            .iter()
            .map(|(name, value)| Ok((name, self.scope.render(value)?)))
            .collect::<Result<Headers, String>>()?;

        headers.iter().for_each(|(name, value)| self.runner.secrets.add_at(name, value, MASK));
        Ok(Some(Granted::new(auth, headers, None).with_cookies(grants.cookies.then(|| self.jar.clone()))))
    }

    pub fn step(&mut self, written: &'a Request, index: usize) -> Outcome {
        let api = (self.source.api_of)(written);
        self.scope.base_url = self.runner.base_url_for(api.or(self.source.home), &self.scope);
        self.start();
        let is_teardown = index >= self.source.file.requests.len();
        let is_generated = written.is_generated();
        let mut outcome = Outcome::new(written.label(), index);
        outcome.is_unnamed = written.name.is_none();
        let unmet = written
            .needs
            .iter()
            .find(|name| is_teardown && !self.succeeded.contains(&name.as_str()) && !self.runner.options.dry_run);
        let obstacle = written.skip.clone().or_else(|| {
            unmet.or(self.blocked_by.as_ref().filter(|_| !is_teardown)).map(|name| format!("`{name}` did not succeed"))
        });
        let is_deleted = is_teardown && is_generated && self.created.is_deleted(written);
        if is_deleted {
            self.created.remove(written);
        }
        let obstacle = obstacle.or(is_deleted.then(|| "an earlier step has deleted it".into()));
        // A thing that the API created without a name cannot be asked for by it.
        let obstacle = obstacle.or_else(|| {
            let name = is_generated.then(|| self.scope.unusable_capture(&written.url))??;
            self.blocked_by = Some(outcome.name.clone());
            outcome.unjudged.extend((!is_teardown).then_some((0, "prerequisiteRefused")));
            Some(format!("the API gave no `{name}` that can stand in a path"))
        });
        match obstacle.clone().map_or_else(|| self.perform(written, api, &mut outcome), Err) {
            Ok(()) => {}
            Err(cause)
                if unmet.is_some()
                    || written.skip.is_some()
                    || (is_generated && (is_teardown || (obstacle.is_some() && !self.is_saved_fault))) =>
            {
                let contract = written.contract.as_deref().filter(|_| written.skip.is_none());
                if let Some(contract) = contract.filter(|contract| contract.meant == Some(Meant::ToSucceed)) {
                    (outcome.operation, outcome.meant_to_succeed) = (contract.operation.clone(), true);
                }
                outcome.skip(cause)
            }
            Err(cause) => outcome.error = Some(cause),
        }
        outcome.printed = script::take_printed();
        if outcome.capture.is_none() {
            self.capture(written, None, &mut outcome);
        }
        let is_success = outcome.exchange.as_ref().is_some_and(|exchange| exchange.success().is_some());
        let lacks_captures = outcome.capture.as_ref().is_some_and(|capture| !capture.failures.is_empty());
        self.succeeded.extend(written.name.as_deref().filter(|_| is_success && !lacks_captures));
        if is_generated && outcome.exchange.is_some() {
            // What an API refuses to create is untested, and no fault.
            outcome.capture.iter_mut().for_each(|capture| capture.failures.clear());
            if written.contract.as_ref().is_some_and(|contract| contract.meant == Some(Meant::ToPrepare))
                && (!is_success || lacks_captures)
            {
                self.blocked_by = Some(outcome.name.clone());
                outcome.unjudged.push((0, "prerequisiteRefused"));
            }
        }
        outcome.settle();
        outcome
    }

    fn perform(&mut self, written: &'a Request, api: Option<&'a Api>, outcome: &mut Outcome) -> Result<(), String> {
        let mut request = written.clone();
        self.scope.used_short_secret.set(false);
        self.scope.render_request(&mut request)?;
        outcome.label = request.label();

        if let Some(assertions) =
            written.assertions.as_ref().filter(|assertions| Some(*assertions) != request.assertions.as_ref())
        {
            outcome.written = assertions.expectations().collect();
        }
        for (key, script) in [("pre_request", &request.pre_request), ("post_request", &request.post_request)] {
            self.scope.check_script(key, script.as_deref().unwrap_or_default())?;
        }
        let (before, after) = (
            Script::compile("pre_request", request.pre_request.as_deref())?,
            Script::compile("post_request", request.post_request.as_deref())?,
        );
        let named =
            api.zip(request.contract.as_ref().and_then(|contract| contract.operation.as_deref())).map(|(api, name)| {
                api.document.operation(name).ok_or_else(|| {
                    format!(
                        "the document has no operation `{name}`{}",
                        did_you_mean(name, api.document.operation_names())
                    )
                })
            });
        let named = named.transpose()?;
        if let Some((api, operation)) = api.zip(named).filter(|(_, operation)| operation.base_path.is_some())
            && written.url.starts_with("{{base_url}}")
        {
            let base_url = self.scope.render("{{base_url}}")?;
            request.url.replace_range(..base_url.len(), &api.document.base_url_of(operation, &base_url));
        }
        let (runner, granted) = (self.runner, self.granted.clone());
        let call = Call {
            folder: self.source.folder,
            granted: granted.as_ref(),
            is_login: self.source.is_login,
            script: before.as_ref(),
            ..Call::new(&request, &self.scope, api, named)
        };
        if runner.options.dry_run {
            outcome.unsent = Some(self.shown(written, &call).map_or_else(|| runner.ready(&call), Ok)?.into());
            return Ok(());
        }
        let grants_cookies = self.source.file.grants.as_ref().is_some_and(|grants| grants.cookies);
        let keeps_cookies = runner.options.config.cookie_jar == Some(true) || self.source.is_login || grants_cookies;
        let mut jar = std::mem::take(&mut self.jar);
        let result = self.converse(&call, keeps_cookies.then_some(&mut jar), outcome);
        let (user, shown) = (call.user(), self.shown(written, &call));
        self.jar = jar;
        let mut exchange = result?;
        if let Some((api, operation)) = api.zip(named).filter(|_| written.is_generated()) {
            self.created.note(written, &api.document, operation, &exchange);
        }
        if let Some(response) = exchange.response().filter(|_| outcome.error.is_none()) {
            outcome.post_request = after
                .map(|script| script.after(response).err())
                .map(|failure| ScriptResult { passed: failure.is_none(), failure });
            self.capture(written, Some(response), outcome);

            // A login's reply may hold more than was captured, such as a refresh token.
            if self.source.is_login || self.source.file.grants.is_some() {
                self.runner.secrets.add_named(named::in_response(response));
            }
        }
        if self.source.twice != Twice::Never && !is_safe_method(&request.method) {
            self.note_created(&exchange);
        }
        if request.contract.is_some() {
            self.history.push(Past { exchange: exchange.clone(), user });
        }
        if let Some(shown) = shown {
            outcome.label = written.name.clone().unwrap_or_else(|| format!("{} {}", shown.method, shown.url));
            exchange.request = shown;
        }
        outcome.exchange = Some(exchange.into());
        Ok(())
    }

    /// The request with the mask where a secret was put that is too short to be found again.
    fn shown(&self, written: &Request, call: &Call) -> Option<crate::exchange::Prepared> {
        if !self.scope.used_short_secret.get() || self.runner.options.show_secrets {
            return None;
        }
        self.scope.masking.set(true);
        let mut request = written.clone();
        let shown = self
            .scope
            .render_request(&mut request)
            .and_then(|()| self.runner.ready(&Call { request: &request, script: None, ..*call }));
        self.scope.masking.set(false);
        shown.ok()
    }

    /// Sends the request, as often as polling and doubt require, and judges the last reply.
    fn converse(&self, call: &Call, mut jar: Option<&mut Jar>, outcome: &mut Outcome) -> Result<Exchange, String> {
        let request = call.request;
        let deadline = request.poll.map(|poll| {
            (
                Instant::now() + Duration::from_millis(poll.timeout_ms).min(crate::limits::WAIT),
                Duration::from_millis(poll.interval_ms.unwrap_or(250)),
            )
        });
        let mut doubts = READ_AGAIN_AFTER.into_iter();
        outcome.attempts = 0;
        let (exchange, operation, judgement, report) = loop {
            let (exchange, attempts) = self
                .runner
                .exchange(call, jar.as_deref_mut())
                .inspect_err(|_| outcome.attempts = outcome.attempts.max(1))?;
            outcome.attempts = outcome.attempts.saturating_add(attempts);
            let report = exchange
                .response()
                .zip(request.assertions.as_ref())
                .map(|(response, assertions)| assertions.evaluate(response))
                .unwrap_or_default();
            let operation = call.operation_of(&exchange.request);
            let judgement = self.judge(call, operation, &exchange);
            let is_doubtful = is_safe_method(&request.method)
                && judgement.faults.iter().any(|fault| fault.kind.scope == Looks::Series && fault.kind.code < 200);
            let polling = deadline
                .filter(|_| exchange.reply.is_err() || !report.passed())
                .and_then(|(end, pause)| Some(pause.min(end.checked_duration_since(Instant::now())?)));
            match polling.or_else(|| doubts.next().filter(|_| is_doubtful)) {
                Some(pause) if interrupt::sleep(pause) => {}
                _ => break (exchange, operation, judgement, report),
            }
        };
        let repeats = match self.source.twice {
            Twice::Never => false,
            Twice::SafeRequests => is_safe_method(&request.method),
            Twice::AllRequests => true,
        };
        if repeats && exchange.reply.is_ok() {
            outcome.twin = self.runner.exchange(call, jar)?.0.reply.ok().map(Box::new);
        }
        self.conclude(call, (&exchange, operation), judgement, report, outcome);
        Ok(exchange)
    }

    /// The id that a write is answered with is as new as a random value, wherever a later reply shows it.
    fn note_created(&self, exchange: &Exchange) {
        let Some(Ok(body)) = exchange.success().map(Response::json) else { return };
        let ids = crate::resources::unwrap(body).and_then(|members| members.get("id")).into_iter();
        self.scope
            .drawn
            .borrow_mut()
            .extend(ids.filter(|id| json::is_scalar(id)).map(|id| json::text(id).into_owned()));
    }

    fn judge(&self, call: &Call, operation: Option<&Operation>, exchange: &Exchange) -> Judgement {
        let Some(api) = call.api else { return Judgement::default() };
        // After a redirect, the reply is another URL's.
        let Some(operation) =
            operation.filter(|_| exchange.response().is_none_or(|response| response.redirects.is_empty()))
        else {
            if operation.is_none() {
                api.coverage.record(&api.document, exchange, api.base_path());
            }
            return Judgement { unjudged: vec![(0, "noOperation")], ..Judgement::default() };
        };
        let contract = call.request.contract.as_deref();
        let earlier = contract.and_then(|contract| contract.series.as_ref()).map(|_| self.history.as_slice());
        let subject = Subject::new(&api.document, operation, exchange).in_series(call.user(), earlier);
        if exchange.request.method == operation.method {
            api.coverage.record_for(&api.document, operation, exchange, subject.inputs());
        }
        let saved = contract.and_then(|contract| contract.fault);
        let mut judgement = self.runner.options.settings.checks.judge(&subject, saved);
        judgement.faults.retain(|fault| !self.is_saved_fault || Some(fault.kind.code) == saved);
        judgement
    }

    fn conclude(
        &self,
        call: &Call,
        (exchange, operation): (&Exchange, Option<&Operation>),
        judgement: Judgement,
        mut report: AssertionReport,
        outcome: &mut Outcome,
    ) {
        let (options, contract) = (&self.runner.options, call.request.contract.as_deref());
        let saved = contract.and_then(|contract| contract.fault);
        outcome.operation = operation.map(|operation| operation.name.clone());
        outcome.is_judged = operation.is_some() && !judgement.unjudged.contains(&(0, "noOperation"));
        outcome.meant_to_succeed = contract.is_some_and(|contract| contract.meant == Some(Meant::ToSucceed));
        outcome.redirected_as_declared =
            operation.zip(exchange.status()).is_some_and(|(operation, status)| operation.declares_redirect(status));
        outcome.unjudged = judgement.unjudged;
        for fault in judgement.faults {
            let is_known =
                options.baseline.knows(outcome.operation.as_deref().unwrap_or_default(), fault.kind.code, &fault.cause);
            let fails =
                !is_known && (options.settings.checks.fails(fault.kind.severity) || saved == Some(fault.kind.code));
            outcome.found.push((fault, fails, is_known));
        }
        let response = match &exchange.reply {
            Ok(response) => response,
            Err(none) => return outcome.error = Some(none.reason.clone()),
        };
        let status = response.status;
        if let Some(cause) = response.cut_short.as_ref().filter(|_| !call.request.is_generated()) {
            return outcome.error = Some(format!("the {status} reply is unusable: {cause}"));
        }
        if saved.is_some() && outcome.found.is_empty() && call.user() == 1 && matches!(status, 401 | 429) {
            return outcome.error = Some(format!(
                "the API answered {status}, so the fault was not put to the test; it may need credentials"
            ));
        }
        if contract.is_some() && outcome.is_judged && faults::explains_status(status, &exchange.intent) {
            fold_status(&mut report, outcome, &exchange.intent);
        }
        let mut rating = Rating::default();
        let guide = drift::guide(
            call.api.map(|api| &*api.document).zip(operation),
            status,
            response.headers.get("content-type").unwrap_or_default(),
        );
        report
            .failures()
            .map(|result| drift::rate_assertion(result, status, guide))
            .for_each(|(risk, category)| rating.add(risk, category));
        for (fault, ..) in outcome.found.iter().filter(|(_, fails, _)| *fails) {
            rating.add(
                Risk::High,
                match fault.kind.code {
                    200 => Category::SchemaBroken,
                    921 => Category::HeaderChanged,
                    _ => Category::StatusCodeChanged,
                },
            );
        }
        outcome.failure_info = rating.finish();
        outcome.assertions = report.into();
    }

    /// Without a reply, each variable is left with the reason why it has no value.
    fn capture(&mut self, request: &Request, response: Option<&Response>, outcome: &mut Outcome) {
        let mut captured = Captured::default();
        for (name, capture) in &request.capture {
            if let Some(response) = response.filter(|_| self.scope.is_secret(name)) {
                for value in capture.selected(response) {
                    self.runner.secrets.add_values_of(value);
                }
            }
            let taken = match response {
                _ if self.scope.is_taken(name) => {
                    Err("the environment or --var defines this variable, and a capture may not".to_owned())
                }
                Some(response) if request.is_generated() => capture.take_or_unwrap(response),
                Some(response) => capture.take(response),
                None if self.runner.options.dry_run => Ok(format!("CAPTURED-{name}").into()),
                None => Err("it got no reply".to_owned()),
            };
            match taken {
                Ok(value) => {
                    if self.scope.is_secret(name) && response.is_some() {
                        self.runner.secrets.add(&json::text(&value));
                    }
                    captured.values.insert(name.clone(), json::text(&value).into_owned());
                    self.scope.own.insert(name.clone(), Variable::Typed(value));
                }
                Err(failure) => {
                    if !self.scope.is_taken(name) && !self.scope.fallback.contains_key(name) {
                        self.scope
                            .own
                            .entry(name.clone())
                            .or_insert(Variable::Missing(format!("`{}` did not capture it ({failure})", outcome.name)));
                    }
                    captured.failures.push(CaptureFailure { variable: name.clone(), path: capture.source(), failure });
                }
            }
        }
        outcome.capture =
            (!request.capture.is_empty() && (response.is_some() || outcome.unsent.is_some())).then_some(captured);
    }

    pub fn is_accepting(&self) -> bool {
        self.source.twice != Twice::Never
    }

    /// What the file has captured or drawn at random, which will differ on its next run.
    pub fn run_values(&self) -> Vec<String> {
        let captured = self.scope.own.values().chain(self.scope.fallback.values()).filter_map(|variable| {
            if let Variable::Typed(value) = variable { Some(json::text(value).into_owned()) } else { None }
        });
        captured.chain(self.scope.drawn.borrow().iter().cloned()).collect()
    }
}

/// A failed `not: status…` that a check speaks about follows that check: its severity, its switch and the baseline.
fn fold_status(report: &mut AssertionReport, outcome: &Outcome, intent: &Intent) {
    let deciding = outcome.found.iter().find(|(fault, fails, _)| {
        *fails && (matches!(fault.kind.code, 100 | 121 | 205) || (fault.kind.code == 206 && *intent != Intent::Unknown))
    });
    for result in report.results.iter_mut().filter(|result| {
        !result.passed && result.negated && matches!(result.kind, AssertionKind::Status | AssertionKind::StatusIn)
    }) {
        result.passed = deciding.is_none();
        result.failure = deciding.map(|(fault, ..)| format!("got {}: see F{}", result.actual, fault.kind.code));
    }
}

impl Runner {
    /// Runs a file that exists only in memory, as `sendra test` would run it from disk. Also gives the operation of each
    /// creation that it leaves behind.
    pub(crate) fn replay(&self, file: &RequestFile, api: &Api) -> (Vec<Outcome>, Vec<String>) {
        let api_of = |_: &Request| Some(api);
        let mut pass = Pass::new(self, Source { api_of: &api_of, ..Source::new(file, Path::new(".")) });
        let outcomes = file.steps().enumerate().map(|(index, request)| pass.step(request, index)).collect();
        (outcomes, pass.created.leftovers())
    }
}
