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
mod pairs;
mod prepare;
pub(crate) mod script;
mod step;
pub(crate) mod template;
mod variables;

pub use auth::{ApiKey, Auth, Basic, ClientAuth, Grant, KeyPlace, OAuth};
pub use capture::{Capture, CaptureFrom};
pub use config::{ClientCert, Config, Redirects};
pub use contract::{Contract, Meant};
pub use environment::Environment;
pub use file::{Defaults, Grants, RequestFile};
pub use pairs::Pairs;
pub(crate) use prepare::set_query;
pub use step::{Part, Poll, Request, Retry};
pub(crate) use variables::{Scope, Variable};
