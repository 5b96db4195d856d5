//! Executes one step of a request file and judges its exchange. Tests, logins, campaigns and replays all go through
//! it, and it does not know which of them is calling.

mod api;
mod call;
mod conclude;
mod created;
mod credentials;
mod documents;
mod file_run;
mod judge;
mod options;
mod publish;
mod rate_limit;
mod sender;
mod session;
mod step_result;

pub use api::Api;
pub(crate) use call::Call;
pub(crate) use documents::{bind, bind_shared};
pub use file_run::Twice;
pub(crate) use file_run::{FileRun, Source};
pub(crate) use judge::{Judged, Occasion, judge};
pub use options::Options;
pub(crate) use publish::publish;
pub(crate) use sender::Sender;
pub(crate) use session::Session;
pub(crate) use step_result::{PendingSnapshot, StepResult};
