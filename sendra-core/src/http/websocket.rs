//! A WebSocket over a connection that ureq has made, so that proxies and TLS are those of any request.

use std::cell::RefCell;
use std::io;
use std::time::{Duration, Instant};

use tungstenite::client::IntoClientRequest;
use tungstenite::handshake::HandshakeError;
use tungstenite::protocol::WebSocketConfig;
use tungstenite::{Error, Message};
use ureq::http::{self, Uri};
use ureq::unversioned::transport::{ConnectionDetails, Transport, TransportAdapter};
use ureq::{Agent, Proxy};

use super::{Arrival, progress};
use crate::exchange::{Prepared, Response};

/// How long the server gets to take a goodbye.
const FAREWELL: Duration = Duration::from_millis(200);

thread_local! {
    /// The address whose next connection is taken from ureq, which has no way to give one up.
    static WANTED: RefCell<Option<Uri>> = const { RefCell::new(None) };
    static TAKEN: RefCell<Option<TransportAdapter>> = const { RefCell::new(None) };
}

/// Takes a new connection if it is the one that is wanted, and otherwise gives it back.
pub(super) fn offer(details: &ConnectionDetails, made: Box<dyn Transport>) -> Result<Box<dyn Transport>, ureq::Error> {
    if WANTED.with_borrow(|wanted| wanted.as_ref() != Some(details.uri)) {
        return Ok(made);
    }
    TAKEN.set(Some(TransportAdapter::new(made, details.current_time.clone())));
    Err(ureq::Error::ConnectionFailed)
}

/// A proxy forwards a plain request, and a WebSocket needs a tunnel.
fn tunnel(proxy: &Proxy) -> Result<Proxy, ureq::Error> {
    let mut builder =
        Proxy::builder(proxy.protocol()).host(proxy.host()).port(proxy.port()).resolve_target(proxy.resolve_target());
    if let Some(name) = proxy.username() {
        builder = builder.username(name).password(proxy.password().unwrap_or_default());
    }
    builder.force_tunnel(true).build()
}

fn connect(agent: &Agent, uri: &Uri, time: Duration) -> Result<TransportAdapter, ureq::Error> {
    let head = http::Request::builder().uri(uri).body(())?;
    let proxy = agent.config().proxy().map(tunnel).transpose()?;
    let head =
        agent.configure_request(head).proxy(proxy).timeout_global(Some(time)).max_idle_age(Duration::ZERO).build();
    WANTED.set(Some(uri.clone()));
    let failure = agent.run(head).err();
    WANTED.set(None);
    TAKEN.take().ok_or(failure.unwrap_or(ureq::Error::ConnectionFailed))
}

fn response<T>(head: &http::Response<T>, body: &[u8]) -> Response {
    Response::new(head.status().as_u16(), super::head::headers(head.headers()), body)
}

pub(crate) struct WebSocket(tungstenite::WebSocket<TransportAdapter>);

impl WebSocket {
    /// A server that declines gives a reply, and no socket.
    pub(super) fn open(
        agent: &Agent,
        request: &Prepared,
        time: Duration,
        most_bytes: usize,
    ) -> Result<(Response, Option<Self>), ureq::Error> {
        let (deadline, other) = (Instant::now() + time, |error: Error| ureq::Error::Io(io::Error::other(error)));
        let uri: Uri = request.url.parse().map_err(http::Error::from)?;
        let mut upgrade = request.url.replacen("http", "ws", 1).into_client_request().map_err(other)?;
        let mut own = http::HeaderMap::new();
        for (name, value) in request.headers.iter() {
            let name = http::HeaderName::try_from(name).map_err(http::Error::from)?;
            own.append(name, http::HeaderValue::from_bytes(value.as_bytes()).map_err(http::Error::from)?);
        }
        upgrade.headers_mut().extend(own);
        progress::begin(true);
        let connection = connect(agent, &uri, time)?;
        progress::update(|request| (request.written, request.cut_off) = (true, Some(deadline)));
        let config = WebSocketConfig::default().max_message_size(Some(most_bytes)).max_frame_size(Some(most_bytes));
        match tungstenite::client::client_with_config(upgrade, connection, Some(config)) {
            Ok((socket, head)) => Ok((response(&head, &[]), Some(Self(socket)))),
            Err(HandshakeError::Failure(Error::Http(head))) => {
                Ok((response(&head, head.body().as_deref().unwrap_or_default()), None))
            }
            Err(HandshakeError::Failure(Error::Io(error))) => Err(error.into()),
            Err(HandshakeError::Failure(error)) => Err(other(error)),
            Err(HandshakeError::Interrupted(_)) => Err(ureq::Error::Timeout(ureq::Timeout::Global)),
        }
    }

    /// Text is sent as a text message.
    pub fn send(&mut self, message: Result<String, Vec<u8>>, deadline: Instant) -> Result<(), String> {
        progress::update(|request| request.cut_off = Some(deadline));
        self.0.send(message.map_or_else(Message::binary, Message::text)).map_err(|error| error.to_string())
    }

    /// The next text or binary message. Pings are answered on the way.
    pub fn next(&mut self, deadline: Instant) -> Arrival {
        progress::update(|request| request.cut_off = Some(deadline));
        loop {
            return match self.0.read() {
                Ok(message @ (Message::Text(_) | Message::Binary(_))) => Arrival::Bytes(message.into_data().into()),
                Ok(Message::Close(Some(frame))) => Arrival::Closed(
                    format!("the server closed the connection with {} {}", frame.code, frame.reason).trim_end().into(),
                ),
                Ok(Message::Close(None)) | Err(Error::ConnectionClosed) => {
                    Arrival::Closed("the server closed the connection".into())
                }
                Ok(_) => continue,
                Err(Error::Io(error)) => Arrival::failed(&error),
                Err(error) => Arrival::Broken(error.to_string()),
            };
        }
    }

    pub fn close(mut self) {
        let deadline = Instant::now() + FAREWELL;
        progress::update(|request| request.cut_off = Some(deadline));
        // Dropped with unread bytes, the connection would be reset, and the last messages could be lost.
        if self.0.close(None).is_ok() {
            while matches!(self.next(deadline), Arrival::Bytes(_)) {}
        }
    }
}
