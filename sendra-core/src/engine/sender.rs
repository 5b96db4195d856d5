//! Sends one request whose variables are replaced: credentials, script, guard, retries, and a second attempt when a
//! token has expired.

use std::sync::Arc;
use std::time::Instant;

use super::api::Api;
use super::call::Call;
use super::options::Options;
use super::rate_limit::RateLimit;
use super::retries::Retries;
use crate::auth::{Granted, Key, Lease, Netrc, Tokens, User};
use crate::exchange::{Exchange, Headers, Prepared, Redactor, Secret, Secrets, named};
use crate::http::{Jar, Live, Pins, Streams, Transport, Trip};
use crate::request::flow::milliseconds;
use crate::request::{Auth, Redirects, Scope};
use crate::{auth, http, interrupt};

/// What a request's credentials came from.
#[derive(Default)]
struct Credentials {
    renewable: Option<Renewable>,
    /// A login's or setup's grant, whose cookies are added hop by hop.
    granted: Option<Arc<Granted>>,
    /// The `auth` in force, which may have to sign the request or answer a challenge.
    auth: Option<Auth>,
}

/// What came of sending a request.
pub(crate) struct Sent {
    pub exchange: Exchange,
    pub attempts: u32,
    /// For a stream or a WebSocket, its connection.
    pub live: Option<Live>,
}

/// Credentials in use that can be fetched again.
struct Renewable {
    lease: Arc<Lease>,
    granted: Arc<Granted>,
}

/// What every request of a run shares: connections, credentials and secrets.
pub(crate) struct Sender {
    pub options: Options,
    pub secrets: Secrets,
    /// `--url` as it is, for requests that have no document.
    pub base_url: Option<String>,
    /// The keys that go with every request.
    pub keys: Vec<Key>,
    pub users: Vec<User>,
    transport: Box<dyn Transport>,
    tokens: Tokens,
    netrc: Netrc,
    pins: Pins,
    rate_limit: Option<RateLimit>,
}

impl Sender {
    pub fn new(options: Options, transport: Box<dyn Transport>) -> crate::Result<Self> {
        let secrets = Secrets::default();
        auth::note_headers(&options.headers, &secrets);
        secrets.add_headers(options.config.headers.iter().map(|(name, value)| (name.as_str(), value.as_str())));
        let proxy = options.config.proxy.as_ref().and_then(|proxy| url::Url::parse(&proxy.0).ok());
        if let Some(password) = proxy.as_ref().and_then(url::Url::password) {
            secrets.add(password);
        }
        let keys = auth::placed_keys(&options.keys, &secrets)?;
        Scope::new(&options.environment, &secrets).note_secrets_of_environment();
        let mut users = Vec::new();
        for path in &options.logins {
            users.extend(auth::read_users(path)?);
        }
        let base_url = options.url.as_deref().map(|url| crate::openapi::with_base_path(url, "")).transpose()?;
        let engine = &options.settings.engine;
        let rate_limit = engine.limit_the_rate.then(|| RateLimit::per_minute(engine.most_requests_per_minute));
        let netrc =
            options.config.netrc.as_ref().map(|path| Netrc::read(path, &secrets)).transpose()?.unwrap_or_default();
        let pins = Pins::new(&options.config.resolve, options.config.unix_socket.is_some())?;
        Ok(Self {
            options,
            secrets,
            base_url,
            keys,
            users,
            transport,
            tokens: Tokens::default(),
            netrc,
            pins,
            rate_limit,
        })
    }

    /// Masks every secret met so far, unless they are to be shown.
    pub fn redactor(&self) -> Redactor {
        if self.options.show_secrets { Redactor::default() } else { self.secrets.redactor() }
    }

    /// Refuses a generated write to a host other than this machine, unless the user allowed it.
    pub fn guard_writes(&self, method: &str, url: &str) -> Result<(), String> {
        if self.options.allow_writes || self.options.dry_run || crate::exchange::is_safe_method(method) {
            return Ok(());
        }
        let origin = crate::exchange::split_url(url).0.parse::<::http::Uri>().ok();
        let host = origin.and_then(|uri| {
            self.pins.address(&uri).map(|pinned| pinned.ip().to_string()).or(uri.host().map(str::to_owned))
        });
        match host.filter(|host| !http::is_loopback(host)) {
            None => Ok(()),
            Some(host) => Err(format!(
                "generated {method} requests would change data on {host}, which is not this machine. Pass --allow-writes if that is a test server, \
                 or use a read-only plan, with `operations: {{methods: [GET, HEAD, OPTIONS]}}`"
            )),
        }
    }

    /// `--url` outranks a variable called `base_url`, which outranks the origin that served the document.
    pub fn base_url_for<'a>(&'a self, api: Option<&'a Api>, scope: &Scope) -> Option<&'a str> {
        api.and_then(|api| api.base_url.as_deref()).or(self.base_url.as_deref()).filter(|_| {
            self.options.url.is_some() || self.options.ignores_base_url_variable || !scope.is_taken("base_url")
        })
    }

    fn keep_to_the_rate(&self) {
        if let Some(limit) = &self.rate_limit {
            interrupt::sleep(limit.book(Instant::now()));
        }
    }

    /// The bytes to send.
    pub(super) fn ready(&self, call: &Call) -> Result<Prepared, String> {
        self.with_credentials(call).map(|(prepared, _)| prepared)
    }

    fn with_credentials(&self, call: &Call) -> Result<(Prepared, Credentials), String> {
        let mut prepared = call.request.prepare(call.folder, &self.secrets)?;
        let credentials = self.authorise(call, &mut prepared)?;
        let target =
            call.api.filter(|api| !api.keys.is_empty()).and_then(|api| Some((api, call.operation_of(&prepared)?)));
        self.add_credentials(&mut prepared, target, call.user());
        if let Some(script) = call.script {
            script.before(&mut prepared, call.scope).map_err(|cause| format!("pre_request: {cause}"))?;
            self.secrets.add_headers(prepared.headers.iter());
        }
        if !call.request.is_generated() {
            self.secrets.add_named(named::in_request(&prepared));
        }
        prepared.headers.set_default("Accept", "*/*");
        if call.request.is_generated() {
            self.guard_writes(&prepared.method, &prepared.url)?;
            prepared.headers.set_default("User-Agent", &self.options.settings.engine.user_agent);
        } else if call.request.stream.is_none() && call.request.websocket.is_none() {
            prepared.headers.set_default("Accept-Encoding", "gzip,deflate,br");
        }
        let is_anonymous = credentials.auth.is_none()
            && credentials.granted.is_none()
            && prepared.headers.get("authorization").is_none();
        if is_anonymous
            && call.user() == 1
            && let Some(auth) = self.netrc.auth_for(&prepared.url)
        {
            auth.apply(&mut prepared, &self.secrets);
        }
        if let Some(Auth::AwsSigV4(aws)) = &credentials.auth {
            auth::sigv4::sign(aws, &mut prepared);
        }
        Ok((prepared, credentials))
    }

    /// The request's own `auth` comes first, then a setup's grant, a login's, and the environment's.
    fn authorise(&self, call: &Call, prepared: &mut Prepared) -> Result<Credentials, String> {
        let mut credentials = Credentials::default();
        let auth = match (&call.request.auth, call.user()) {
            (Some(auth), _) => Some(auth.clone()),
            (None, 0) => None,
            (None, user) => {
                let login = self.users.get(user - 1).zip(call.logins).filter(|_| user > 1 || call.granted.is_none());
                if user > 1 && login.is_none() {
                    return Err(format!("it is sent as user {user}, so it needs {user} users from --login"));
                }
                credentials.granted = call.granted.cloned();
                if let Some((login, logins)) = login {
                    let granted = login.lease.get(|| logins.log_in(login))?;
                    credentials.granted = Some(granted.clone());
                    credentials.renewable = Some(Renewable { lease: login.lease.clone(), granted });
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
        if let Some(auth @ (Auth::Oauth(_) | Auth::Digest(_) | Auth::AwsSigV4(_))) = &auth {
            auth.note_secrets(&self.secrets);
        }
        let Some(Auth::Oauth(oauth)) = &auth else { return Ok(Credentials { auth, ..credentials }) };
        let lease = self.tokens.lease(oauth);
        let granted = lease.get(|| {
            if self.options.dry_run {
                return Ok(Granted::new(Some(Auth::Bearer(Secret("OAUTH-TOKEN".into()))), Headers::default(), None));
            }
            self.tokens.fetch(oauth, &*self.transport, &self.secrets, self.options.sign_in)
        })?;
        granted.apply(prepared, &self.secrets);
        Ok(Credentials { renewable: Some(Renewable { lease, granted }), ..credentials })
    }

    fn default_auth(&self, call: &Call, prepared: &mut Prepared) -> Result<Option<Auth>, String> {
        let Some(mut auth) = self.options.environment.auth.clone().filter(|_| call.logins.is_some()) else {
            return Ok(None);
        };
        call.scope.render_auth(&mut auth)?;
        auth.clash(call.request).map_or(Ok(()), |clash| Err(format!("the environment's {clash}")))?;
        auth.apply(prepared, &self.secrets);
        Ok(Some(auth))
    }

    /// Fails if the request cannot be made at all.
    pub(crate) fn exchange(&self, call: &Call, mut jar: Option<&mut Jar>) -> Result<Sent, String> {
        let (prepared, credentials) = self.with_credentials(call)?;
        let mut sent = self.deliver(call, prepared, &credentials, jar.as_deref_mut())?;
        let is_spent =
            |borrowed: &Renewable| sent.exchange.status().is_some_and(|status| borrowed.granted.answered(status));
        if let Some(Renewable { lease, granted }) = credentials.renewable.filter(is_spent) {
            let (prepared, fresh) = self.with_credentials(call)?;
            if let Some(renewed) = fresh.renewable.as_ref().filter(|renewed| !Arc::ptr_eq(&renewed.granted, &granted)) {
                let again = self.deliver(call, prepared, &fresh, jar)?;
                sent = Sent { attempts: sent.attempts + again.attempts, ..again };
                if let Some(status) = sent.exchange.status() {
                    renewed.granted.answered(status);
                }
                if sent.exchange.status() == Some(401) {
                    lease.renewal_was_futile();
                }
            }
        }
        sent.exchange.intent = call.request.contract.as_ref().map(|contract| contract.intent()).unwrap_or_default();
        sent.exchange.is_generated = call.request.is_generated();
        Ok(sent)
    }

    fn deliver(
        &self,
        call: &Call,
        prepared: Prepared,
        credentials: &Credentials,
        jar: Option<&mut Jar>,
    ) -> Result<Sent, String> {
        let request = call.request;
        let usual = match request.contract {
            Some(_) => Redirects::Follow(self.options.settings.engine.follow_redirects),
            None => self.options.config.follow_redirects.unwrap_or(Redirects::Follow(true)),
        };
        let mut trip = Trip {
            hops: request.follow_redirects.unwrap_or(usual).hops(),
            jar: jar.filter(|_| call.user() == 1 || request.contract.is_none()),
            granted: credentials.granted.as_ref().and_then(|granted| granted.cookies.as_ref()),
            streams: if request.is_generated() { Streams::Sample } else { Streams::Whole },
            timeout: milliseconds(request.timeout_ms.as_ref(), "timeout_ms")?,
            ..Trip::plain(&self.secrets)
        };
        if let Some(stream) = &request.stream {
            let for_head = trip.timeout.unwrap_or_else(|| self.options.transport().timeout.min(crate::limits::WAIT));
            (trip.streams, trip.timeout) = (Streams::Open, Some(for_head + stream.time()?));
        } else if request.websocket.is_some() {
            trip.streams = Streams::WebSocket;
        }
        let retries = Retries::of(request.retry.as_deref())?;
        for attempts in 1..=retries.count {
            let exchange = self.send(prepared.clone(), credentials, &mut trip);
            if !retries.pause_after(&exchange).is_some_and(interrupt::sleep) {
                return Ok(Sent { exchange, attempts, live: trip.live });
            }
        }
        let exchange = self.send(prepared, credentials, &mut trip);
        Ok(Sent { exchange, attempts: retries.count.saturating_add(1), live: trip.live })
    }

    /// One attempt, in which a digest challenge is answered if the origin that was asked gives one.
    fn send(&self, mut prepared: Prepared, credentials: &Credentials, trip: &mut Trip) -> Exchange {
        self.keep_to_the_rate();
        let Some(Auth::Digest(login)) = &credentials.auth else { return self.transport.follow(prepared, trip) };
        let first = self.transport.follow(prepared.clone(), trip);
        let Some(challenge) = first.response().filter(|response| response.status == 401) else { return first };
        if let Some(last) = challenge.redirects.last() {
            prepared = last.next.clone();
        }
        let answer =
            auth::digest::answer(login, &prepared, &challenge.headers, &uuid::Uuid::new_v4().simple().to_string());
        let Some(answer) = answer.filter(|_| prepared.url_parts().0 == first.request.url_parts().0) else {
            return first;
        };
        prepared.headers.set("Authorization", answer);
        self.keep_to_the_rate();
        self.transport.follow(prepared, trip)
    }
}
