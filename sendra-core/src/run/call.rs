//! Sends one request whose variables are replaced: credentials, script, guard, retries, and a second attempt when a
//! token has expired.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::lease::{Granted, Lease};
use super::{Api, Runner};
use crate::exchange::{Exchange, Prepared, Stage, named};
use crate::http::{Jar, Streams, Trip};
use crate::interrupt;
use crate::openapi::Operation;
use crate::request::script::Script;
use crate::request::{Auth, Redirects, Request, Scope};

pub(crate) struct Call<'a> {
    pub request: &'a Request,
    pub folder: &'a Path,
    pub scope: &'a Scope<'a>,
    pub api: Option<&'a Api>,
    /// Without one, it is looked up by the request's path.
    pub operation: Option<&'a Operation>,
    pub(super) granted: Option<&'a Arc<Granted>>,
    /// It is a login's own request, which no user's credentials go with.
    pub(super) is_login: bool,
    pub(super) script: Option<&'a Script>,
}

impl<'a> Call<'a> {
    pub fn new(
        request: &'a Request,
        scope: &'a Scope<'a>,
        api: Option<&'a Api>,
        operation: Option<&'a Operation>,
    ) -> Self {
        Self { request, folder: Path::new("."), scope, api, operation, granted: None, is_login: false, script: None }
    }

    /// Whose credentials it carries: 0 for nobody's.
    pub(super) fn user(&self) -> usize {
        if self.request.auth == Some(Auth::None) {
            0
        } else {
            self.request.contract.as_ref().and_then(|contract| contract.user).unwrap_or(1)
        }
    }

    pub(super) fn operation_of(&self, prepared: &Prepared) -> Option<&'a Operation> {
        let api = self.api?;
        self.operation
            .or_else(|| Some(api.document.route(Some(&prepared.method), prepared.url_parts().1, api.base_path())?.0))
    }
}

/// What a request's credentials came from.
#[derive(Default)]
struct Credentials<'a> {
    renewable: Option<Borrowed<'a>>,
    /// A login's or setup's grant, whose cookies are added hop by hop.
    granted: Option<Arc<Granted>>,
}

/// Credentials in use that can be fetched again.
struct Borrowed<'a> {
    lease: Result<&'a Lease, Arc<Lease>>,
    granted: Arc<Granted>,
}

impl Runner {
    /// The bytes to send.
    pub(super) fn ready(&self, call: &Call) -> Result<Prepared, String> {
        self.dressed(call).map(|(prepared, _)| prepared)
    }

    fn dressed(&self, call: &Call) -> Result<(Prepared, Credentials<'_>), String> {
        let mut prepared = call.request.prepare(call.folder, &self.secrets)?;
        let credentials = self.authorise(call, &mut prepared)?;
        let target =
            call.api.filter(|api| !api.keys.is_empty()).and_then(|api| Some((api, call.operation_of(&prepared)?)));
        self.add_credentials(&mut prepared, target, call.user());
        if let Some(script) = call.script {
            script.before(&mut prepared).map_err(|cause| format!("pre_request: {cause}"))?;
            self.secrets.add_headers(prepared.headers.iter());
        }
        if !call.request.is_generated() {
            self.secrets.add_named(named::in_request(&prepared));
        }
        prepared.headers.set_default("Accept", "*/*");
        if call.request.is_generated() {
            self.guard_writes(&prepared.method, &prepared.url)?;
            prepared.headers.set_default("User-Agent", &self.options.settings.engine.user_agent);
        } else {
            prepared.headers.set_default("Accept-Encoding", "gzip,deflate,br");
        }
        Ok((prepared, credentials))
    }

    /// The request's own `auth` comes first, then a setup's grant, a login's, and the environment's.
    fn authorise(&self, call: &Call, prepared: &mut Prepared) -> Result<Credentials<'_>, String> {
        let mut credentials = Credentials::default();
        let auth = match (&call.request.auth, call.user()) {
            (Some(auth), _) => Some(auth.clone()),
            (None, 0) => None,
            (None, user) => {
                let login = self.users.get(user - 1).filter(|_| !call.is_login && (user > 1 || call.granted.is_none()));
                if user > 1 && login.is_none() {
                    return Err(format!("it is sent as user {user}, so it needs {user} users from --login"));
                }
                credentials.granted = call.granted.cloned();
                if let Some(login) = login {
                    let granted = login.lease.get(|| self.log_in(login))?;
                    credentials.granted = Some(granted.clone());
                    credentials.renewable = Some(Borrowed { lease: Ok(&login.lease), granted });
                }
                match &credentials.granted {
                    Some(_) if call.request.headers.header("authorization").is_some() => {
                        return Ok(Credentials::default());
                    }
                    Some(granted) => {
                        granted.apply(prepared, &self.secrets);
                        granted.auth.clone()
                    }
                    None => self.default_auth(call, prepared)?,
                }
            }
        };
        let Some(Auth::Oauth(oauth)) = auth else { return Ok(credentials) };
        let lease = self.tokens.lease(&oauth);
        let granted = lease.get(|| self.fetch_token(&oauth))?;
        granted.apply(prepared, &self.secrets);
        Ok(Credentials { renewable: Some(Borrowed { lease: Err(lease), granted }), ..credentials })
    }

    fn default_auth(&self, call: &Call, prepared: &mut Prepared) -> Result<Option<Auth>, String> {
        let Some(mut auth) = self.options.environment.auth.clone().filter(|_| !call.is_login) else { return Ok(None) };
        call.scope.render_auth(&mut auth)?;
        auth.clash(call.request).map_or(Ok(()), |clash| Err(format!("the environment's {clash}")))?;
        auth.apply(prepared, &self.secrets);
        Ok(Some(auth))
    }

    /// The exchange, and how many attempts it took. Fails if the request cannot be made at all.
    pub(crate) fn exchange(&self, call: &Call, mut jar: Option<&mut Jar>) -> Result<(Exchange, u32), String> {
        let (prepared, credentials) = self.dressed(call)?;
        let (mut exchange, mut attempts) =
            self.deliver(call, prepared, credentials.granted.as_deref(), jar.as_deref_mut());
        if let Some(Borrowed { lease, granted }) = credentials
            .renewable
            .filter(|borrowed| exchange.status().is_some_and(|status| borrowed.granted.answered(status)))
        {
            let (prepared, fresh) = self.dressed(call)?;
            if let Some(renewed) = fresh.renewable.filter(|renewed| !Arc::ptr_eq(&renewed.granted, &granted)) {
                let (again, more) = self.deliver(call, prepared, fresh.granted.as_deref(), jar);
                (exchange, attempts) = (again, attempts + more);
                exchange.status().map(|status| renewed.granted.answered(status));
                if exchange.status() == Some(401) {
                    lease.as_ref().map_or_else(|shared| &**shared, |own| *own).renewal_was_futile();
                }
            }
        }
        exchange.intent = call.request.contract.as_ref().map(|contract| contract.intent()).unwrap_or_default();
        exchange.is_generated = call.request.is_generated();
        Ok((exchange, attempts))
    }

    fn deliver(
        &self,
        call: &Call,
        prepared: Prepared,
        granted: Option<&Granted>,
        jar: Option<&mut Jar>,
    ) -> (Exchange, u32) {
        let request = call.request;
        let usual = match request.contract {
            Some(_) => Redirects::Follow(self.options.settings.engine.follow_redirects),
            None => self.options.config.follow_redirects.unwrap_or(Redirects::Follow(true)),
        };
        let mut trip = Trip {
            hops: request.follow_redirects.unwrap_or(usual).hops(),
            jar: jar.filter(|_| call.user() == 1 || request.contract.is_none()),
            granted: granted.and_then(|granted| granted.cookies.as_ref()),
            streams: if request.is_generated() { Streams::Sample } else { Streams::Whole },
            secrets: &self.secrets,
        };
        let retry = request.retry.unwrap_or_default();
        for attempt in 1..=retry.count {
            self.keep_to_the_rate();
            let exchange = self.client.follow(prepared.clone(), &mut trip);
            let is_unanswered = exchange.reply.as_ref().is_err_and(|none| none.stage != Stage::Unsendable);
            if !is_unanswered || !interrupt::sleep(Duration::from_millis(retry.delay_ms.unwrap_or(0))) {
                return (exchange, attempt);
            }
        }
        self.keep_to_the_rate();
        (self.client.follow(prepared, &mut trip), retry.count.saturating_add(1))
    }
}
