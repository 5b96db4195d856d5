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

#![warn(missing_docs)]

pub mod assertions;
pub mod campaign;
pub mod coverage;
pub mod drift;
mod error;
pub mod exchange;
pub mod faults;
pub mod generate;
pub mod http;
pub mod import;
mod interrupt;
pub mod limits;
pub mod openapi;
pub mod report;
pub mod request;
mod resources;
pub mod run;
pub mod schema;
pub mod settings;
pub mod text;
mod workers;

pub use assertions::{AssertionKind, AssertionReport, AssertionResult, Assertions, NotAssertions, StatusPattern};
pub use error::{Error, Result};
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
