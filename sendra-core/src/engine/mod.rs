//! Executes one step of a request file and judges its exchange. Tests, logins, campaigns and replays all go through
//! it, and it does not know which of them is calling.

mod api;
mod attempts;
mod call;
mod conclude;
mod conversation;
mod created;
mod credentials;
mod deferred;
mod documents;
mod file_run;
mod flow;
mod judge;
mod keep;
mod options;
mod publish;
mod rate_limit;
mod retries;
mod save_body;
mod sender;
mod session;
mod step_result;
mod stream;

pub use api::Api;
pub(crate) use call::Call;
pub(crate) use documents::{bind, bind_shared};
pub use file_run::Twice;
pub(crate) use file_run::{FileRun, Source};
pub(crate) use flow::Flow;
pub(crate) use judge::{Judged, Occasion, judge};
pub use options::Options;
pub(crate) use publish::{Detail, publish};
pub(crate) use sender::Sender;
pub(crate) use session::Session;
pub(crate) use step_result::{PendingSnapshot, StepResult};
