//! The demo API: a small library with planted bugs, served on loopback.

mod chat;
mod edition;
mod library;

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Mutex};

use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::{Request, Response};

pub use edition::{DOCUMENT, Edition};
use library::{Call, Library};

/// Starts the API on a thread that lives as long as the process, and gives its address.
pub fn serve(edition: Edition, port: u16) -> io::Result<String> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
    listener.set_nonblocking(true)?;
    let (url, runtime) = (
        format!("http://{}", listener.local_addr()?),
        tokio::runtime::Builder::new_current_thread().enable_io().build()?,
    );
    let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
    let library = Arc::new(Mutex::new(Library::new(edition)));
    std::thread::Builder::new().spawn(move || {
        runtime.block_on(async {
            loop {
                let Ok((stream, _)) = listener.accept().await else { continue };
                let (library, _) = (library.clone(), stream.set_nodelay(true));
                let service = hyper::service::service_fn(move |request| answer(request, library.clone()));
                tokio::spawn(
                    hyper::server::conn::http1::Builder::new()
                        .serve_connection(hyper_util::rt::TokioIo::new(stream), service)
                        .with_upgrades(),
                );
            }
        });
    })?;
    Ok(url)
}

async fn answer(
    request: Request<Incoming>,
    library: Arc<Mutex<Library>>,
) -> Result<Response<Full<Bytes>>, hyper::http::Error> {
    if chat::is_asked_for(&request) {
        return chat::accept(request);
    }
    let (head, body) = request.into_parts();
    let body = Limited::new(body, 1 << 20).collect().await.map(http_body_util::Collected::to_bytes).unwrap_or_default();
    let header = |name| head.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let call = Call {
        method: head.method.as_str(),
        path: head.uri.path(),
        query: url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()).into_owned().collect(),
        authorization: header("authorization"),
        body: serde_json::from_slice(&body).ok().filter(|_| header("content-type").starts_with("application/json")),
    };
    let (status, content_type, text) = library.lock().unwrap_or_else(std::sync::PoisonError::into_inner).answer(&call);
    let head = Response::builder().status(status);
    if text.is_empty() { head } else { head.header("content-type", content_type) }.body(text.into())
}
