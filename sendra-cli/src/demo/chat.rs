//! The demo's WebSocket, which gives each message back.

use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tungstenite::WebSocket;
use tungstenite::protocol::Role;

pub fn is_asked_for(request: &Request<Incoming>) -> bool {
    request.uri().path() == "/chat" && request.headers().contains_key("sec-websocket-key")
}

pub fn accept(request: Request<Incoming>) -> Result<Response<Full<Bytes>>, hyper::http::Error> {
    let key = request.headers().get("sec-websocket-key").map(|key| key.as_bytes()).unwrap_or_default();
    let head = Response::builder().status(101).header("connection", "upgrade").header("upgrade", "websocket");
    let head = head.header("sec-websocket-accept", tungstenite::handshake::derive_accept_key(key));
    tokio::spawn(echo(request));
    head.body(Full::default())
}

async fn echo(request: Request<Incoming>) -> Option<()> {
    let parts = hyper::upgrade::on(request).await.ok()?.downcast::<TokioIo<tokio::net::TcpStream>>().ok()?;
    let stream = parts.io.into_inner().into_std().ok()?;
    stream.set_nonblocking(false).ok()?;
    let mut socket = WebSocket::from_partially_read(stream, parts.read_buf.into(), Role::Server, None);
    let talk = move || {
        while let Ok(message) = socket.read() {
            if (message.is_text() || message.is_binary()) && socket.send(message).is_err() {
                break;
            }
        }
    };
    std::thread::Builder::new().spawn(talk).ok().map(drop)
}
