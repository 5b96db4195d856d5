//! Credentials: API keys, OAuth tokens, and the users of `--login`.

pub(crate) mod digest;
mod keys;
mod lease;
mod netrc;
mod oauth;
mod sign_in;
pub(crate) mod sigv4;
mod token_store;
mod users;
mod wfc;

pub(crate) use keys::{Key, keys_for, note_headers, placed_keys, scheme_keys};
pub(crate) use lease::{Granted, Lease};
pub(crate) use netrc::Netrc;
pub(crate) use oauth::Tokens;
pub(crate) use users::{User, read_users};
