//! Credentials: API keys, OAuth tokens, and the users of `--login`.

mod keys;
mod lease;
mod oauth;
mod users;
mod wfc;

pub(crate) use keys::{Key, keys_for, note_headers, placed_keys, scheme_keys};
pub(crate) use lease::{Granted, Lease};
pub(crate) use oauth::{Tokens, fetch_token};
pub(crate) use users::{User, read_users};
