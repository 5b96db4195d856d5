//! The file format. A [`RequestFile`] holds [`Request`]s, which are templates; with variables each becomes a
//! [`Prepared`](crate::exchange::Prepared).

mod auth;
mod capture;
mod config;
mod contract;
pub(crate) mod data;
mod dotenv;
mod environment;
mod file;
pub(crate) mod flaws;
pub(crate) mod flow;
mod pairs;
mod prepare;
mod read;
mod render;
pub(crate) mod script;
mod step;
pub(crate) mod template;
pub(crate) mod used;
mod variables;

pub use auth::{ApiKey, Auth, AwsSigV4, Basic, ClientAuth, Grant, KeyPlace, OAuth};
pub use capture::{Capture, CaptureFrom};
pub use config::{ClientCert, Config, Redirects};
pub use contract::{Contract, Meant};
pub use environment::Environment;
pub use file::{Defaults, Grants, RequestFile};
pub use flow::{Message, Payload, Poll, Receive, Retry, Stream};
pub use pairs::Pairs;
pub(crate) use prepare::set_query;
pub use step::{Part, Request, Used};
pub(crate) use variables::{Scope, Variable};
