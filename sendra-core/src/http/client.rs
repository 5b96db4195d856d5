//! Sends one request with ureq.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use ureq::unversioned::transport::{ConnectProxyConnector, Connector, SocksConnector};
use ureq::{Agent, http};

use super::body::Streams;
use super::progress::INTERRUPTED;
use super::{
    OpenBody, Pins, WebSocket, body, connection, head, progress, proxy, resolver, rotation, socket, tls, trust,
};
use crate::exchange::{Exchange, NoReply, Prepared, Response, Secret, Stage, is_safe_method};
use crate::{Result, limits};

/// How a [`Client`] connects and how long it waits.
#[derive(Debug, Clone)]
pub struct Options {
    /// For a whole request, through the end of its body.
    pub timeout: Duration,
    /// For making a connection.
    pub connect_timeout: Option<Duration>,
    /// For anything to arrive.
    pub read_timeout: Option<Duration>,
    /// For the server to take what is sent.
    pub write_timeout: Option<Duration>,
    /// The most bytes of a body to keep.
    pub most_bytes: usize,
    /// How many connections to keep open to one host.
    pub connections: usize,
    /// Whether to skip certificate checks.
    pub insecure: bool,
    /// A proxy for every request, in place of the environment's.
    pub proxy: Option<Secret>,
    /// PEM certificates to trust in place of the system's.
    pub ca_cert: Option<PathBuf>,
    /// A PEM certificate and key to present.
    pub client_cert: Option<(PathBuf, PathBuf)>,
    /// A socket to connect to, whatever host a URL names.
    pub unix_socket: Option<PathBuf>,
    /// Addresses for hosts, each as `HOST:PORT:ADDRESS`.
    pub resolve: Vec<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(30),
            connect_timeout: None,
            read_timeout: None,
            write_timeout: None,
            most_bytes: limits::REPLY_BYTES,
            connections: 16,
            insecure: false,
            proxy: None,
            ca_cert: None,
            client_cert: None,
            unix_socket: None,
            resolve: vec![],
        }
    }
}

/// A connection that stays open after its reply's head.
pub(crate) enum Live {
    Body(OpenBody),
    WebSocket(Box<WebSocket>),
}

/// Sends requests over kept-alive HTTP/1.1 connections. It adds no header but `Host` and `Content-Length`.
pub struct Client {
    pub(super) direct: Agent,
    pub(super) proxied: proxy::Routes<Agent>,
    pub(super) timeout: Duration,
    pub(super) most_bytes: usize,
    pins: Pins,
}

impl Client {
    /// Fails on a certificate or proxy that cannot be used.
    pub fn new(options: &Options) -> Result<Self> {
        let client_cert = options.client_cert.as_ref().map(|(cert, key)| (cert.as_path(), key.as_path()));
        let trust = Arc::new(trust::Trust::new(options.ca_cert.as_deref(), client_cert, options.insecure)?);
        let rotation = Arc::new(rotation::Rotation::default());
        let timeout = options.timeout.min(limits::WAIT);
        let pins = Pins::new(&options.resolve, options.unix_socket.is_some())?;
        let agent = |proxy| {
            let config = Agent::config_builder()
                .http_status_as_error(false)
                .max_redirects(0)
                .allow_non_standard_methods(true)
                .user_agent("")
                .accept("")
                .accept_encoding("")
                .proxy(proxy)
                .timeout_global(Some(timeout))
                .timeout_connect(options.connect_timeout)
                .timeout_per_read(options.read_timeout)
                .timeout_per_write(options.write_timeout)
                .max_idle_connections(options.connections * 4)
                .max_idle_connections_per_host(options.connections)
                .build();
            let connector =
                ().chain(SocksConnector::default())
                    .chain(ConnectProxyConnector::default())
                    .chain(socket::Tcp { rotation: rotation.clone(), unix_socket: options.unix_socket.clone() })
                    .chain(tls::Tls(trust.clone()))
                    .chain(connection::Watcher);
            Agent::with_parts(config, connector, resolver::Cached::new(pins.clone()))
        };
        let proxied = proxy::Routes::new(options.proxy.as_ref(), |proxy| agent(Some(proxy)))?;
        Ok(Self { direct: agent(None), proxied, timeout, most_bytes: options.most_bytes, pins })
    }

    /// Sends one request and reads its reply. A redirect is not followed.
    pub fn send(&self, request: Prepared) -> Exchange {
        let (sent_at, started) = (SystemTime::now(), Instant::now());
        let reply = self.call(&request, None, Streams::Whole).map(|(response, _)| response);
        timed(Exchange { sent_at, ..Exchange::new(request, reply) }, started)
    }

    /// A proxy would look a pinned host up by itself.
    fn agent_for(&self, uri: &http::Uri) -> &Agent {
        self.proxied.to(uri).filter(|_| self.pins.address(uri).is_none()).unwrap_or(&self.direct)
    }

    /// `time_left` replaces the client's time limit.
    pub(super) fn call(
        &self,
        request: &Prepared,
        time_left: Option<Duration>,
        streams: Streams,
    ) -> std::result::Result<(Response, Option<Live>), NoReply> {
        if streams == Streams::WebSocket {
            let agent = self.agent_for(&request.url.parse().unwrap_or_default());
            let opened = WebSocket::open(agent, request, time_left.unwrap_or(self.timeout), self.most_bytes);
            let (mut response, socket) = opened.map_err(|error| self.no_reply(&error))?;
            response.timings = progress::timings();
            return Ok((response, socket.map(|socket| Live::WebSocket(socket.into()))));
        }
        let attempt = |fresh| self.attempt(request, time_left, fresh);
        let mut result = attempt(false);
        // A kept connection can close just as it is used. Only a request that changes nothing is sent again.
        if let Err(error @ ureq::Error::Io(_)) = &result
            && progress::get().was_stale()
            && !crate::interrupt::is_set()
            && is_safe_method(&request.method)
        {
            let broken = self.no_reply(error);
            result = attempt(true);
            // If the server is gone now, the first attempt may be what killed it.
            if result.as_ref().is_err_and(|error| self.no_reply(error).stage == Stage::Unreachable) {
                return Err(broken);
            }
        }
        let (head, body) = result.map_err(|error| self.no_reply(&error))?.into_parts();
        let headers = head::take_set_aside().unwrap_or_else(|| head::headers(&head.headers));
        let (status, timings) = (head.status.as_u16(), progress::timings());
        let (mut response, live) = if streams == Streams::Open && head.status.is_success() {
            (Response::new(status, headers, vec![]), Some(Live::Body(OpenBody(Box::new(body.into_reader())))))
        } else {
            (body::read(status, headers, body.into_reader(), self.most_bytes, streams), None)
        };
        response.timings = timings;
        Ok((response, live))
    }

    pub(super) fn attempt(
        &self,
        request: &Prepared,
        time_left: Option<Duration>,
        fresh: bool,
    ) -> std::result::Result<http::Response<ureq::Body>, ureq::Error> {
        progress::begin(is_safe_method(&request.method));
        head::take_set_aside();
        let mut builder = http::Request::builder().method(request.method.as_str()).uri(&request.url);
        for (name, value) in request.headers.iter() {
            builder = builder.header(name, value.as_bytes());
        }
        let mut head = builder.body(())?;
        let agent = self.agent_for(head.uri());
        if fresh || time_left.is_some() {
            let config = agent.configure_request(head).timeout_global(time_left.or(Some(self.timeout)));
            head = if fresh { config.max_idle_age(Duration::ZERO) } else { config }.build();
        }
        // Without a body of known length, ureq sends these methods chunked.
        if request.body.is_some() || matches!(request.method.as_str(), "POST" | "PUT" | "PATCH") {
            agent.run(head.map(|()| request.bytes()))
        } else {
            agent.run(head)
        }
    }

    pub(super) fn no_reply(&self, error: &ureq::Error) -> NoReply {
        use ureq::Error::{BadUri, Http, Io, Protocol, Timeout};
        let detail = if let Io(error) = error { error.to_string() } else { error.to_string() };
        let (was_written, advice) = (progress::get().written, trust::advice(&detail));
        let (stage, reason) = match error {
            _ if detail == INTERRUPTED => (Stage::Broken, detail),
            Timeout(_) if was_written => (Stage::TimedOut, "no reply began before the time limit".into()),
            Timeout(_) => (Stage::Unreachable, "no connection was made before the time limit".into()),
            _ if was_written => (Stage::Broken, format!("the connection gave no valid reply: {detail}{advice}")),
            Http(_) | BadUri(_) | Protocol(_) => {
                (Stage::Unsendable, format!("HTTP cannot carry this request: {detail}"))
            }
            _ => (Stage::Unreachable, format!("cannot connect: {detail}{advice}")),
        };
        NoReply { stage, reason }
    }
}

pub(super) fn timed(mut exchange: Exchange, started: Instant) -> Exchange {
    exchange.elapsed = started.elapsed();
    if let Ok(response) = &mut exchange.reply {
        response.elapsed = exchange.elapsed;
    }
    exchange
}
