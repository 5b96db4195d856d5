//! One run through one file: its variables, its cookies, and the result of each step.

use std::path::Path;

use super::api::Api;
use super::attempts::{Attempt, Attempts};
use super::call::{Call, Logins};
use super::conclude::conclude;
use super::created::Created;
use super::deferred::Deferred;
use super::judge::{Judged, Occasion, judge};
use super::keep::{CAPTURED, Keeper};
use super::save_body;
use super::sender::Sender;
use super::step_result::StepResult;
use crate::auth::Granted;
use crate::exchange::{Exchange, Headers, MASK, Response, is_safe_method, named};
use crate::faults::Past;
use crate::http::Jar;
use crate::report::{Captured, ScriptResult, Verdict};
use crate::request::script::Script;
use crate::request::{Meant, Request, RequestFile, Scope, Used, Variable};
use crate::text::{did_you_mean, json};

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
pub(super) enum Stopped {
    Skipped(String),
    Failed(String),
}

impl Stopped {
    pub fn end(self, written: &Request, result: &mut StepResult) {
        match self {
            Self::Failed(cause) => result.withhold(cause),
            Self::Skipped(cause) => {
                if written.skip.is_none() && meant(written) == Some(Meant::ToSucceed) {
                    result.outcome.operation =
                        written.contract.as_ref().and_then(|contract| contract.operation.clone());
                    result.outcome.meant_to_succeed = true;
                }
                result.skip(cause);
            }
        }
    }
}

fn meant(request: &Request) -> Option<Meant> {
    request.contract.as_ref()?.meant
}

pub(crate) struct FileRun<'a> {
    sender: &'a Sender,
    pub(super) source: Source<'a>,
    /// That of the file whose step is running, which may be a used one.
    pub(super) folder: &'a Path,
    pub(super) deferred: Vec<Deferred<'a>>,
    pub scope: Scope<'a>,
    pub jar: Jar,
    /// From a setup.
    pub granted: Option<std::sync::Arc<Granted>>,
    history: Vec<Past>,
    /// The steps that were answered 2xx.
    pub(super) succeeded: Vec<&'a str>,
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
            folder: source.folder,
            deferred: vec![],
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
        for (name, written) in &self.source.file.variables {
            let value = self.scope.declared(written);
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

    /// Makes the variables ready for a step.
    pub(super) fn begin(&mut self, written: &Request) {
        let api = (self.source.api_of)(written);
        self.scope.base_url = self.sender.base_url_for(api.or(self.source.home), &self.scope);
        self.start();
    }

    pub(super) fn is_dry_run(&self) -> bool {
        self.sender.options.dry_run
    }

    pub(super) fn keeper<'k>(&'k self, request: &Request, step: &'k str) -> Keeper<'k> {
        let (scope, secrets) = (&self.scope, &self.sender.secrets);
        Keeper { scope, secrets, step, is_generated: request.is_generated(), is_dry_run: self.is_dry_run() }
    }

    /// Leaves each variable that a step did not come to with the reason why it has no value.
    pub(super) fn leave_without_values(&self, written: &Request, result: &StepResult) {
        let names = written.assigned();
        if names.is_empty() {
            return;
        }
        let keeper = self.keeper(written, &result.outcome.name);
        let is_answered = result.exchange.is_some() && result.outcome.error.is_none();
        let is_skipped = result.outcome.verdict == Verdict::Skipped;
        let cause = match &result.exchange {
            _ if is_skipped => "it was skipped",
            _ if is_answered => "it ended before that",
            Some(_) => "it got no reply",
            None => "it was not sent",
        };
        for name in names {
            keeper.leave(name, cause);
        }
        let used = written.used_files().into_iter().flat_map(Used::steps);
        for name in used.chain([written]).filter(|_| !is_skipped && !is_answered).flat_map(|step| step.capture.keys()) {
            keeper.outdate(name, cause);
        }
    }

    /// Sends one request that nothing stands in the way of.
    pub(super) fn send(&mut self, written: &'a Request, is_teardown: bool) -> StepResult {
        let mut result = StepResult::new(written, 0);
        self.begin(written);
        let stopped = match self.unusable_capture(written, is_teardown, &mut result) {
            Some(stopped) => Some(stopped),
            None => match self.perform(written, (self.source.api_of)(written), &mut result) {
                Ok(()) => None,
                Err(cause) if written.is_generated() && is_teardown => Some(Stopped::Skipped(cause)),
                Err(cause) => Some(Stopped::Failed(cause)),
            },
        };
        if let Some(stopped) = stopped {
            stopped.end(written, &mut result);
        }
        result.outcome.printed = crate::expression::take_printed();
        self.leave_without_values(written, &result);
        if result.unsent.is_some() {
            let values =
                written.assigned().into_iter().map(|name| (name.to_owned(), format!("{CAPTURED}{name}"))).collect();
            result.outcome.capture =
                Some(Captured { values, failures: vec![] }).filter(|captured| !captured.is_empty());
        }
        self.note_for_later_steps(written, &mut result);
        result.settle();
        result
    }

    /// A generated case that cannot be prepared is untested. A saved fault or a person's test must not pass that way.
    fn stopped(&self, written: &Request, is_teardown: bool, cause: String) -> Stopped {
        if written.is_generated() && (is_teardown || !self.is_saved_fault) {
            Stopped::Skipped(cause)
        } else {
            Stopped::Failed(cause)
        }
    }

    pub(super) fn obstacle(&mut self, written: &Request, is_teardown: bool) -> Option<Stopped> {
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
        let name = self.blocked_by.as_ref().filter(|_| !is_teardown)?;
        Some(self.stopped(written, is_teardown, format!("`{name}` did not succeed")))
    }

    /// A resource that the API created without a name cannot be asked for by it.
    fn unusable_capture(&mut self, written: &Request, is_teardown: bool, result: &mut StepResult) -> Option<Stopped> {
        if written.is_generated()
            && let Some(name) = self.scope.unusable_capture(&written.url)
        {
            self.blocked_by = Some(result.outcome.name.clone());
            if !is_teardown {
                result.judged.unjudged.push((0, "prerequisiteRefused"));
            }
            return Some(self.stopped(
                written,
                is_teardown,
                format!("the API gave no `{name}` that can stand in a path"),
            ));
        }
        None
    }

    fn note_for_later_steps(&mut self, written: &'a Request, result: &mut StepResult) {
        let Some(exchange) = &result.exchange else { return };
        let lacks_captures = result.outcome.capture.as_ref().is_some_and(|capture| !capture.failures.is_empty());
        let is_success = (exchange.success().is_some()
            || (written.websocket.is_some() && exchange.status() == Some(101)))
            && !lacks_captures;
        if is_success && self.succeeded.last().copied() != written.name.as_deref() {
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
        if written.uses.is_some() {
            return Err("`use` is not possible in this file".into());
        }
        let mut request = written.clone();
        self.scope.used_short_secret.set(false);
        self.scope.render_request(&mut request)?;
        result.outcome.label = request.label();

        if let Some(assertions) = written
            .assertions
            .as_ref()
            .filter(|assertions| written.websocket.is_some() || Some(*assertions) != request.assertions.as_ref())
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
            folder: self.folder,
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
        let sent = self.send_and_check(written, &call, keeps_cookies.then_some(&mut jar), result);
        let (user, shown) = (call.user(), self.shown(written, &call));
        self.jar = jar;
        let mut exchange = sent?;
        if let Some((api, operation)) = api.zip(named).filter(|_| written.is_generated()) {
            self.created.note(written, &api.document, operation, &exchange);
        }
        if let Some(response) = exchange.response().filter(|_| result.outcome.error.is_none()) {
            let mut captured = result.outcome.capture.take().unwrap_or_default();
            self.keeper(written, &result.outcome.name).keep(&request.capture, &written.set, response, &mut captured);
            result.outcome.capture = Some(captured).filter(|captured| !captured.is_empty());
            if let Some(script) = after {
                let failure = script.after(response, &self.scope).err();
                result.has_mistake |= failure.as_ref().is_some_and(|failure| failure.is_mistake);
                result.outcome.post_request =
                    Some(ScriptResult { passed: failure.is_none(), failure: failure.map(|failure| failure.cause) });
            }
            if let Some((as_written, path)) = written.save_body.as_deref().zip(request.save_body.as_deref())
                && let Err(cause) = save_body::save(response, self.folder, [as_written, path], &self.scope)
            {
                result.outcome.failures.push(format!("save_body: {cause}"));
                result.has_mistake = true;
            }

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

    /// Sends the request as often as it takes, and puts what is said of the last reply into the result.
    fn send_and_check(
        &self,
        written: &Request,
        call: &Call,
        jar: Option<&mut Jar>,
        result: &mut StepResult,
    ) -> Result<Exchange, String> {
        let step = written.label();
        let mut attempts = Attempts { sender: self.sender, call, keeper: &self.keeper(written, &step), jar, count: 0 };
        let settled = attempts.until_settled(|exchange| self.judge(call, exchange));
        result.outcome.attempts = attempts.count.max(1);
        let Attempt { exchange, judged, mut report, remarks } = settled?;
        let repeats = match self.source.twice {
            Twice::Never => false,
            Twice::SafeRequests => is_safe_method(&written.method) && written.websocket.is_none(),
            Twice::AllRequests => true,
        };
        if repeats && exchange.reply.is_ok() {
            result.second_reply = attempts.one()?.0.reply.ok().map(Box::new);
        }
        result.failed_turn = remarks.failed_turn;
        for (check, as_written) in remarks.checks {
            report.results.push(check);
            result.outcome.written.push(as_written);
        }
        (result.outcome.failures, result.has_mistake, result.has_waited) =
            (remarks.failures, remarks.has_mistake, remarks.is_check);
        result.outcome.capture = Some(remarks.captured).filter(|captured| !captured.is_empty());
        conclude(call, (&exchange, call.operation_of(&exchange.request)), judged, report, result);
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

    fn judge(&self, call: &Call, exchange: &Exchange) -> Judged {
        let Some(api) = call.api.filter(|_| call.request.websocket.is_none()) else { return Judged::default() };
        let operation = call.operation_of(&exchange.request);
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

    /// Notes the secrets that the file, its row and its requests hold, without sending anything.
    pub fn note_secrets(mut self) {
        const MAX_FILE_BYTES: u64 = 1 << 20;
        let (file, folder, secrets) = (self.source.file, self.source.folder, &self.sender.secrets);
        self.scope.base_url = Some("http://localhost");
        self.start();
        for name in file.assigned() {
            // Too short to be taken for a secret, and nothing that a real one would be spelt with.
            self.scope.own.borrow_mut().entry(name.to_owned()).or_insert(Variable::Text("^".into()));
        }
        let used = file.used_files().into_iter().flat_map(|used| used.steps());
        for mut request in file.steps().chain(used).filter(|step| !step.is_generated()).cloned() {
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
        let (own, local) = (self.scope.own.borrow(), self.scope.local.borrow());
        let captured = own.values().chain(local.values()).chain(self.scope.fallback.values()).filter_map(|variable| {
            if let Variable::Typed(value) = variable { Some(json::text(value).into_owned()) } else { None }
        });
        captured.chain(self.scope.drawn.borrow().iter().cloned()).collect()
    }
}
