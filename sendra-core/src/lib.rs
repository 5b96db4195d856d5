//! The library behind `sendra`. It prints nothing and never exits.
//!
//! Every test is a request file, and every verdict is a fold over exchanges:
//!
//! - A [`request::RequestFile`] holds templates. A [`run::Runner`] resolves each into an [`exchange::Prepared`], sends
//!   it, and gets an [`exchange::Exchange`].
//! - Four pure judges look at exchanges: [`Assertions`], [`faults`], [`coverage`] and [`drift`].
//! - [`generate`] turns an [`openapi::Document`] and a plan into request files, and a [`campaign`] does so live,
//!   learning from the replies.
//!
//! To check a reply that you got yourself, see [`Assertions`]. To run files:
//!
//! ```
//! use sendra_core::run::{Options, Runner, Suite};
//! # use std::io::{BufRead, BufReader, Write};
//! # let server = std::net::TcpListener::bind("127.0.0.1:0")?;
//! # let address = format!("http://{}", server.local_addr()?);
//! # std::thread::spawn(move || {
//! #     let (mut stream, _) = server.accept().unwrap();
//! #     BufReader::new(&stream).lines().take_while(|line| !line.as_ref().unwrap().is_empty()).count();
//! #     stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 11\r\n\r\n{\"ok\":true}").unwrap();
//! # });
//! let folder = tempfile::tempdir()?;
//! let request = "{method: GET, url: '{{base_url}}/health', assertions: {status: 200, json: {$.ok: true}}}";
//! std::fs::write(folder.path().join("health.yaml"), request)?;
//!
//! let runner = Runner::new(Options { url: Some(address), ..Options::default() })?;
//! let run = runner.test(&Suite { paths: vec![folder.path().into()], ..Suite::default() }, &|_, _| {})?;
//! assert_eq!((run.report.summary.passed, run.report.summary.failed), (1, 0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! To parse a file that is held in memory, and see the request that it would send:
//!
//! ```
//! use sendra_core::request::RequestFile;
//! use sendra_core::run::{Options, Runner, Suite};
//!
//! let file = RequestFile::parse("{method: GET, url: '{{base_url}}/books', query: {q: a b}}")?;
//! let runner = Runner::new(Options { url: Some("http://localhost".into()), dry_run: true, ..Options::default() })?;
//! let run = runner.test(&Suite { files: vec![("books.yaml".into(), file)], ..Suite::default() }, &|_, _| {})?;
//! assert_eq!(run.report.requests[0].resolved.as_ref().unwrap().url, "http://localhost/books?q=a%20b");
//! # Ok::<(), sendra_core::Error>(())
//! ```
//!
//! Without `dry_run` it is sent, and [`run::Runner::stream`] gives each file's result as it comes. To judge an
//! exchange from anywhere, and to generate request files:
//!
//! ```
//! use sendra_core::exchange::{Exchange, Prepared, Response};
//! use sendra_core::generate::{Cases, Generator, GeneratorConfig};
//! use sendra_core::openapi::Document;
//! use sendra_core::run::{Options, Runner};
//!
//! let runner = Runner::new(Options::default())?;
//! let api = runner.api_from(Document::parse("{openapi: 3.0.0, paths: {/books: {get: {}}}}")?)?;
//! let request = Prepared { method: "GET".into(), url: "http://localhost/books".into(), ..Prepared::default() };
//! let faults = runner.judge(&api, &Exchange::new(request, Ok(Response::new(500, Default::default(), ""))));
//! assert_eq!(faults[0].kind.code, 100);
//!
//! let generator = Generator::new(api.document.clone(), GeneratorConfig::default())?;
//! let cases = generator.suite(&api.document.operations[0], Cases::Count(5), "openapi.yaml")?;
//! assert!(cases[0].file.to_yaml()?.contains("{{base_url}}/books"));
//! # Ok::<(), sendra_core::Error>(())
//! ```
//!
//! The modules that this page does not list are the command's own plumbing, and change without notice.
#![warn(missing_docs)]

pub mod assertions;
mod auth;
pub mod campaign;
pub mod coverage;
pub mod drift;
mod engine;
mod error;
pub mod exchange;
mod expression;
pub mod faults;
pub mod generate;
#[doc(hidden)]
pub mod http;
pub mod import;
mod interrupt;
#[doc(hidden)]
pub mod limits;
pub mod openapi;
pub mod report;
pub mod request;
mod resources;
pub mod run;
#[doc(hidden)]
pub mod schema;
pub mod settings;
#[doc(hidden)]
pub mod text;
mod workers;

pub use assertions::{AssertionKind, AssertionReport, AssertionResult, Assertions, NotAssertions, StatusPattern};
pub use error::{Error, ErrorKind, Result};
pub use exchange::Response;

/// The JSON Schema of each kind of file that users write, by the kind's name.
pub fn schemas() -> [(&'static str, serde_json::Value); 7] {
    fn of<T: schemars::JsonSchema>() -> serde_json::Value {
        schemars::schema_for!(T).into()
    }
    [
        ("request", of::<request::Request>()),
        ("collection", of::<request::RequestFile>()),
        ("config", of::<request::Config>()),
        ("environment", of::<request::Environment>()),
        ("plan", of::<generate::Plan>()),
        ("dictionary", of::<generate::Dictionary>()),
        ("settings", settings::Settings::json_schema()),
    ]
}
