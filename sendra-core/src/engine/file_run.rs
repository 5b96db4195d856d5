//! One run through one file: its variables, its cookies, and the result of each step.

use std::path::Path;
use std::time::{Duration, Instant};

use super::api::Api;
use super::call::{Call, Logins};
use super::conclude::conclude;
use super::created::Created;
use super::judge::{Judged, Occasion, judge};
use super::sender::Sender;
use super::step_result::StepResult;
use crate::auth::Granted;
use crate::exchange::{Exchange, Headers, MASK, Response, is_safe_method, named};
use crate::faults::Past;
use crate::http::Jar;
use crate::interrupt;
use crate::openapi::Operation;
use crate::report::{CaptureFailure, Captured, ScriptResult};
use crate::request::script::{self, Script};
use crate::request::{Meant, Request, RequestFile, Scope, Variable};
use crate::text::{did_you_mean, json};

/// How long a store that is only eventually consistent gets, before a fault of state is believed.
const READ_AGAIN_AFTER: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(600)];

/// Which requests are sent twice.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Twice {
    /// None.
    #[default]
    Never,
    /// Those that change nothing.
    SafeRequests,
    /// Writes too.
    AllRequests,
}

/// A file, and what it runs against.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub file: &'a RequestFile,
    pub folder: &'a Path,
    /// The document of each step, where it has one.
    pub api_of: &'a (dyn Fn(&Request) -> Option<&'a Api> + Sync),
    /// The API whose address is `base_url` for steps that have no document.
    pub home: Option<&'a Api>,
    /// Nothing for a login itself.
    pub logins: Option<&'a dyn Logins>,

    pub twice: Twice,
}

impl<'a> Source<'a> {
    pub fn new(file: &'a RequestFile, folder: &'a Path, logins: Option<&'a dyn Logins>) -> Self {
        Self { file, folder, api_of: &|_| None, home: None, logins, twice: Twice::Never }
    }
}

/// Why a step has no reply.
enum Stopped {
    Skipped(String),
    Failed(String),
}

fn meant(request: &Request) -> Option<Meant> {
    request.contract.as_ref()?.meant
}

pub(crate) struct FileRun<'a> {
    sender: &'a Sender,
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
    /// Why none of its requests can be judged, and so none is sent.
    pub flaw: Option<String>,
    /// It was blocked before its first step.
    pub lacks_login: bool,
    /// The file was saved for one fault, and no other counts.
    is_saved_fault: bool,
    started: bool,
    pub created: Created,
}

impl<'a> FileRun<'a> {
    pub fn new(sender: &'a Sender, source: Source<'a>) -> Self {
        let mut scope = Scope::new(&sender.options.environment, &sender.secrets);
        scope.secret_names.clone_from(&source.file.secret_variables);
        if let Some(origin) = sender
            .base_url_for(source.home, &scope)
            .filter(|_| source.logins.is_none())
            .and_then(|url| url::Url::parse(url).ok())
        {
            scope.fallback.insert("origin".into(), Variable::Text(origin.origin().ascii_serialization()));
        }
        let is_saved_fault = source.file.saved_fault().is_some();
        let (jar, history, succeeded) = Default::default();
        Self {
            sender,
            source,
            scope,
            jar,
            granted: None,
            history,
            succeeded,
            blocked_by: None,
            flaw: None,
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

        for (name, value) in headers.iter() {
            self.sender.secrets.add_at(name, value, MASK);
        }
        Ok(Some(Granted::new(auth, headers, None).with_cookies(grants.cookies.then(|| self.jar.clone()))))
    }

    /// Runs one step, unless something stands in its way.
    pub fn step(&mut self, written: &'a Request, index: usize) -> StepResult {
        let api = (self.source.api_of)(written);
        self.scope.base_url = self.sender.base_url_for(api.or(self.source.home), &self.scope);
        self.start();
        let is_teardown = index >= self.source.file.requests.len();
        let mut result = StepResult::new(written, index);
        let stopped = match self.obstacle(written, is_teardown, &mut result) {
            Some(obstacle) => Some(obstacle),
            None => match self.perform(written, api, &mut result) {
                Ok(()) => None,
                Err(cause) if written.is_generated() && is_teardown => Some(Stopped::Skipped(cause)),
                Err(cause) => Some(Stopped::Failed(cause)),
            },
        };
        match stopped {
            None => {}
            Some(Stopped::Failed(cause)) => result.outcome.error = Some(cause),
            Some(Stopped::Skipped(cause)) => {
                if written.skip.is_none() && meant(written) == Some(Meant::ToSucceed) {
                    result.outcome.operation =
                        written.contract.as_ref().and_then(|contract| contract.operation.clone());
                    result.outcome.meant_to_succeed = true;
                }
                result.skip(cause);
            }
        }
        result.outcome.printed = script::take_printed();
        if result.outcome.capture.is_none() {
            self.capture(written, None, &mut result);
        }
        self.note_for_later_steps(written, &mut result);
        result.settle();
        result
    }

    fn obstacle(&mut self, written: &Request, is_teardown: bool, result: &mut StepResult) -> Option<Stopped> {
        if let Some(reason) = &written.skip {
            return Some(Stopped::Skipped(reason.clone()));
        }
        if let Some(flaw) = &self.flaw {
            return Some(Stopped::Failed(flaw.clone()));
        }
        if is_teardown {
            let is_deleted = written.is_generated() && self.created.is_deleted(written);
            if is_deleted {
                self.created.remove(written);
            }
            let unmet = written.needs.iter().find(|name| !self.succeeded.contains(&name.as_str()));
            if !self.sender.options.dry_run
                && let Some(name) = unmet
            {
                return Some(Stopped::Skipped(format!("`{name}` did not succeed")));
            }
            if is_deleted {
                return Some(Stopped::Skipped("an earlier step has deleted it".into()));
            }
        }
        // A generated case that cannot be prepared is untested. A saved fault or a person's test must not pass that way.
        let may_be_skipped = written.is_generated() && (is_teardown || !self.is_saved_fault);
        let stopped = if may_be_skipped { Stopped::Skipped } else { Stopped::Failed };
        if !is_teardown && let Some(name) = &self.blocked_by {
            return Some(stopped(format!("`{name}` did not succeed")));
        }
        // A resource that the API created without a name cannot be asked for by it.
        if written.is_generated()
            && let Some(name) = self.scope.unusable_capture(&written.url)
        {
            self.blocked_by = Some(result.outcome.name.clone());
            if !is_teardown {
                result.judged.unjudged.push((0, "prerequisiteRefused"));
            }
            return Some(stopped(format!("the API gave no `{name}` that can stand in a path")));
        }
        None
    }

    fn note_for_later_steps(&mut self, written: &'a Request, result: &mut StepResult) {
        let Some(exchange) = &result.exchange else { return };
        let lacks_captures = result.outcome.capture.as_ref().is_some_and(|capture| !capture.failures.is_empty());
        let is_success = exchange.success().is_some() && !lacks_captures;
        if is_success {
            self.succeeded.extend(written.name.as_deref());
        }
        if !written.is_generated() {
            return;
        }
        // What an API refuses to create is untested, and no fault.
        if let Some(capture) = &mut result.outcome.capture {
            capture.failures.clear();
        }
        if !is_success && meant(written) == Some(Meant::ToPrepare) {
            self.blocked_by = Some(result.outcome.name.clone());
            result.judged.unjudged.push((0, "prerequisiteRefused"));
        }
    }

    fn perform(&mut self, written: &'a Request, api: Option<&'a Api>, result: &mut StepResult) -> Result<(), String> {
        let mut request = written.clone();
        self.scope.used_short_secret.set(false);
        self.scope.render_request(&mut request)?;
        result.outcome.label = request.label();

        if let Some(assertions) =
            written.assertions.as_ref().filter(|assertions| Some(*assertions) != request.assertions.as_ref())
        {
            result.outcome.written = assertions.expectations().collect();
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
        let (sender, granted) = (self.sender, self.granted.clone());
        let call = Call {
            folder: self.source.folder,
            granted: granted.as_ref(),
            logins: self.source.logins,
            script: before.as_ref(),
            ..Call::new(&request, &self.scope, api, named)
        };
        if sender.options.dry_run {
            result.unsent = Some(self.shown(written, &call).map_or_else(|| sender.ready(&call), Ok)?.into());
            return Ok(());
        }
        let grants_cookies = self.source.file.grants.as_ref().is_some_and(|grants| grants.cookies);
        let keeps_cookies =
            sender.options.config.cookie_jar == Some(true) || self.source.logins.is_none() || grants_cookies;
        let mut jar = std::mem::take(&mut self.jar);
        let sent = self.send_until_settled(&call, keeps_cookies.then_some(&mut jar), result);
        let (user, shown) = (call.user(), self.shown(written, &call));
        self.jar = jar;
        let mut exchange = sent?;
        if let Some((api, operation)) = api.zip(named).filter(|_| written.is_generated()) {
            self.created.note(written, &api.document, operation, &exchange);
        }
        if let Some(response) = exchange.response().filter(|_| result.outcome.error.is_none()) {
            result.outcome.post_request = after
                .map(|script| script.after(response).err())
                .map(|failure| ScriptResult { passed: failure.is_none(), failure });
            self.capture(written, Some(response), result);

            // A login's reply may hold more than was captured, such as a refresh token.
            if self.source.logins.is_none() || self.source.file.grants.is_some() {
                self.sender.secrets.add_named(named::in_response(response));
            }
        }
        if self.source.twice != Twice::Never && !is_safe_method(&request.method) {
            self.note_created(&exchange);
        }
        if request.contract.is_some() {
            self.history.push(Past { exchange: exchange.clone(), user });
        }
        if let Some(shown) = shown {
            result.outcome.label = written.name.clone().unwrap_or_else(|| format!("{} {}", shown.method, shown.url));
            exchange.request = shown;
        }
        result.exchange = Some(exchange.into());
        Ok(())
    }

    /// The request with the mask where a secret was put that is too short to be found again.
    fn shown(&self, written: &Request, call: &Call) -> Option<crate::exchange::Prepared> {
        if !self.scope.used_short_secret.get() || self.sender.options.show_secrets {
            return None;
        }
        self.scope.masking.set(true);
        let mut request = written.clone();
        let shown = self
            .scope
            .render_request(&mut request)
            .and_then(|()| self.sender.ready(&Call { request: &request, script: None, ..*call }));
        self.scope.masking.set(false);
        shown.ok()
    }

    /// Sends the request, as often as polling and doubt require, and judges the last reply.
    fn send_until_settled(
        &self,
        call: &Call,
        mut jar: Option<&mut Jar>,
        result: &mut StepResult,
    ) -> Result<Exchange, String> {
        let request = call.request;
        let deadline = request.poll.map(|poll| {
            (
                Instant::now() + Duration::from_millis(poll.timeout_ms).min(crate::limits::WAIT),
                Duration::from_millis(poll.interval_ms.unwrap_or(250)),
            )
        });
        let mut rereads = READ_AGAIN_AFTER.into_iter();
        result.outcome.attempts = 0;
        let (exchange, operation, judged, report) = loop {
            let (exchange, attempts) = self
                .sender
                .exchange(call, jar.as_deref_mut())
                .inspect_err(|_| result.outcome.attempts = result.outcome.attempts.max(1))?;
            result.outcome.attempts = result.outcome.attempts.saturating_add(attempts);
            let report = exchange
                .response()
                .zip(request.assertions.as_ref())
                .map(|(response, assertions)| assertions.evaluate(response))
                .unwrap_or_default();
            let operation = call.operation_of(&exchange.request);
            let judged = self.judge(call, operation, &exchange);
            let is_doubtful =
                is_safe_method(&request.method) && judged.faults.iter().any(|rated| rated.fault.kind.is_about_state());
            let polling = deadline
                .filter(|_| exchange.reply.is_err() || !report.passed())
                .and_then(|(end, pause)| Some(pause.min(end.checked_duration_since(Instant::now())?)));
            match polling.or_else(|| rereads.next().filter(|_| is_doubtful)) {
                Some(pause) if interrupt::sleep(pause) => {}
                _ => break (exchange, operation, judged, report),
            }
        };
        let repeats = match self.source.twice {
            Twice::Never => false,
            Twice::SafeRequests => is_safe_method(&request.method),
            Twice::AllRequests => true,
        };
        if repeats && exchange.reply.is_ok() {
            result.second_reply = self.sender.exchange(call, jar)?.0.reply.ok().map(Box::new);
        }
        conclude(call, (&exchange, operation), judged, report, result);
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

    fn judge(&self, call: &Call, operation: Option<&Operation>, exchange: &Exchange) -> Judged {
        let Some(api) = call.api else { return Judged::default() };
        let contract = call.request.contract.as_deref();
        let earlier = contract.and_then(|contract| contract.series.as_ref()).map(|_| self.history.as_slice());
        let saved_for = contract.and_then(|contract| contract.fault);
        let occasion = Occasion { operation, user: call.user(), earlier, saved_for };
        let mut judged = judge(api, &self.sender.options, exchange, occasion);
        if self.is_saved_fault {
            judged.faults.retain(|rated| Some(rated.fault.kind.code) == saved_for);
        }
        judged
    }

    /// Without a reply, each variable is left with the reason why it has no value.
    fn capture(&mut self, request: &Request, response: Option<&Response>, result: &mut StepResult) {
        let mut captured = Captured::default();
        for (name, capture) in &request.capture {
            if let Some(response) = response.filter(|_| self.scope.is_secret(name)) {
                for value in capture.selected(response) {
                    self.sender.secrets.add_values_of(value);
                }
            }
            let taken = match response {
                _ if self.scope.is_taken(name) => {
                    Err("the environment or --var defines this variable, and a capture may not".to_owned())
                }
                Some(response) if request.is_generated() => capture.take_or_unwrap(response),
                Some(response) => capture.take(response),
                None if self.sender.options.dry_run => Ok(format!("CAPTURED-{name}").into()),
                None => Err("it got no reply".to_owned()),
            };
            match taken {
                Ok(value) => {
                    if self.scope.is_secret(name) && response.is_some() {
                        self.sender.secrets.add(&json::text(&value));
                    }
                    captured.values.insert(name.clone(), json::text(&value).into_owned());
                    self.scope.own.insert(name.clone(), Variable::Typed(value));
                }
                Err(failure) => {
                    if !self.scope.is_taken(name) && !self.scope.fallback.contains_key(name) {
                        self.scope.own.entry(name.clone()).or_insert(Variable::Missing(format!(
                            "`{}` did not capture it ({failure})",
                            result.outcome.name
                        )));
                    }
                    captured.failures.push(CaptureFailure { variable: name.clone(), path: capture.source(), failure });
                }
            }
        }
        result.outcome.capture =
            (!request.capture.is_empty() && (response.is_some() || result.unsent.is_some())).then_some(captured);
    }

    /// Notes the secrets that the file, its row and its requests hold, without sending anything.
    pub fn note_secrets(mut self) {
        const MAX_FILE_BYTES: u64 = 1 << 20;
        let (file, folder, secrets) = (self.source.file, self.source.folder, &self.sender.secrets);
        self.scope.base_url = Some("http://localhost");
        self.start();
        for name in file.steps().flat_map(|step| step.capture.keys()) {
            // Too short to be taken for a secret, and nothing that a real one would be spelt with.
            self.scope.own.entry(name.clone()).or_insert(Variable::Text("^".into()));
        }
        for mut request in file.steps().filter(|step| !step.is_generated()).cloned() {
            // An upload is not worth reading twice.
            request.multipart.retain(|part| part.path.is_none());
            request
                .body_file
                .take_if(|path| folder.join(path).metadata().is_ok_and(|found| found.len() > MAX_FILE_BYTES));
            // A request that cannot be made fails when its turn comes.
            if self.scope.render_request(&mut request).is_ok()
                && let Ok(prepared) = request.prepare(folder, secrets)
            {
                secrets.add_named(named::in_request(&prepared));
                if let Some(auth) = &request.auth {
                    auth.note_secrets(secrets);
                }
            }
        }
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
