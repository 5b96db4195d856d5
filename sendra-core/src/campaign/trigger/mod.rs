//! What in a request sets a crash off.

mod condition;
mod oddity;
mod search;
mod spot;
mod state;

pub(super) use condition::Trigger;
pub(super) use search::find;
pub(super) use state::after_earlier_requests;
