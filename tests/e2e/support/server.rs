//! An HTTP/1.1 server that can also misbehave, as no library's will.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::Value;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Call {
    pub method: String,
    pub target: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Call {
    pub fn path(&self) -> &str {
        self.target.split('?').next().unwrap()
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.iter().find(|(own, _)| own == name).map_or("", |(_, value)| value)
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    pub fn line(&self) -> String {
        format!("{} {}", self.method, self.target)
    }
}

type Writer = Box<dyn FnOnce(&mut dyn Write) -> std::io::Result<()>>;

pub trait Duplex: Read + Write {}

impl<T: Read + Write> Duplex for T {}

pub type Socket<'a> = tungstenite::WebSocket<&'a mut dyn Duplex>;

pub enum Reply {
    /// Accepts a WebSocket, and holds this conversation.
    WebSocket(fn(&mut Socket) -> tungstenite::Result<()>),
    Whole(u16, Vec<(&'static str, String)>, Vec<u8>),
    /// Writes what it likes, then closes the connection.
    Raw(Writer),
    /// Closes the connection, and stops listening.
    Die,
}

impl Reply {
    pub fn status(status: u16) -> Self {
        Self::Whole(status, vec![], vec![])
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::typed(status, "application/json", body.to_string())
    }

    pub fn typed(status: u16, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self::Whole(status, vec![("Content-Type", content_type.into())], body.into())
    }

    pub fn raw(bytes: &'static [u8]) -> Self {
        Self::Raw(Box::new(|out| out.write_all(bytes)))
    }

    pub fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        if let Self::Whole(_, headers, _) = &mut self {
            headers.push((name, value.to_string()));
        }
        self
    }
}

struct Shared {
    answer: Box<dyn Fn(&Call) -> Reply + Send + Sync>,
    calls: Mutex<Vec<Call>>,
    is_dead: AtomicBool,
    address: std::net::SocketAddr,
}

pub struct Server {
    pub url: String,
    shared: Arc<Shared>,
}

impl Server {
    pub fn start(answer: impl Fn(&Call) -> Reply + Send + Sync + 'static) -> Self {
        Self::with_tls(None, answer)
    }

    /// Answers 200 with the request's method, target, headers and body.
    pub fn echo() -> Self {
        Self::start(|call| {
            let headers: serde_json::Map<_, _> =
                call.headers.iter().map(|(name, value)| (name.clone(), value.as_str().into())).collect();
            Reply::json(
                200,
                serde_json::json!({"line": call.line(), "headers": headers, "text": String::from_utf8_lossy(&call.body), "json": call.json()}),
            )
        })
    }

    pub fn with_tls(
        tls: Option<Arc<rustls::ServerConfig>>,
        answer: impl Fn(&Call) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let shared =
            Arc::new(Shared { answer: Box::new(answer), calls: Mutex::default(), is_dead: false.into(), address });
        let (url, serving) = (format!("{}://{address}", if tls.is_some() { "https" } else { "http" }), shared.clone());
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !serving.is_dead.load(Ordering::SeqCst)) {
                let (shared, tls, _) = (serving.clone(), tls.clone(), stream.set_nodelay(true));
                std::thread::spawn(move || match tls {
                    Some(tls) => {
                        serve(rustls::StreamOwned::new(rustls::ServerConnection::new(tls).unwrap(), stream), &shared)
                    }
                    None => serve(stream, &shared),
                });
            }
        });
        Self { url, shared }
    }

    pub fn calls(&self) -> Vec<Call> {
        self.shared.calls.lock().unwrap().clone()
    }

    pub fn lines(&self) -> Vec<String> {
        self.calls().iter().map(Call::line).collect()
    }
}

impl Shared {
    fn die(&self) {
        self.is_dead.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(self.address);
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shared.die();
    }
}

fn read(stream: &mut impl BufRead) -> Option<Call> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        stream.read_until(b'\n', &mut head).ok().filter(|read| *read > 0)?;
    }
    let mut headers = [httparse::EMPTY_HEADER; 100];
    let mut parsed = httparse::Request::new(&mut headers);
    parsed.parse(&head).ok()?;
    let headers = parsed
        .headers
        .iter()
        .map(|header| (header.name.to_lowercase(), String::from_utf8_lossy(header.value).into()))
        .collect();
    let mut call = Call { method: parsed.method?.into(), target: parsed.path?.into(), headers, body: vec![] };
    stream.take(call.header("content-length").parse().unwrap_or(0)).read_to_end(&mut call.body).ok()?;
    Some(call)
}

fn serve(stream: impl Read + Write, shared: &Shared) -> Option<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let call = read(&mut stream).filter(|_| !shared.is_dead.load(Ordering::SeqCst))?;
        shared.calls.lock().unwrap().push(call.clone());
        match (shared.answer)(&call) {
            Reply::Whole(status, headers, body) => {
                let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
                let head = format!("HTTP/1.1 {status} X\r\n{headers}Content-Length: {}\r\n\r\n", body.len());
                stream
                    .get_mut()
                    .write_all(&[head.as_bytes(), if call.method == "HEAD" { &[] } else { &body }].concat())
                    .ok()?;
            }
            Reply::WebSocket(talk) => {
                let key = tungstenite::handshake::derive_accept_key(call.header("sec-websocket-key").as_bytes());
                let stream: &mut dyn Duplex = stream.get_mut();
                write!(
                    stream,
                    "HTTP/1.1 101 X\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Accept: {key}\r\n\r\n"
                )
                .ok()?;
                return talk(&mut Socket::from_raw_socket(stream, tungstenite::protocol::Role::Server, None)).ok();
            }
            Reply::Raw(write) => return write(stream.get_mut()).ok(),
            Reply::Die => {
                shared.die();
                return None;
            }
        }
    }
}
