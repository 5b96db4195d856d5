//! Recognises the operations to skip, such as a logout or a shutdown, and gives the reason.

use crate::exchange::alters;
use crate::openapi::Operation;
use crate::resources::plain;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hazard {
    LocksOut,
    StopsTheServer,
    /// It changes a singleton or a whole collection, and takes no id that could keep it to the run's own.
    ChangesExistingData,
}

/// Why a request that would have to name existing data is not made.
pub(crate) const NOTHING_OF_ITS_OWN: &str = "it may only change what the run created, and the run has nothing for it; \
    name what it may change in a --dictionary, or set safety.onlyOwnData=false";

impl Hazard {
    /// What an operation whose path names no resource could do to the run itself, as far as the path tells.
    pub fn to_the_run(operation: &Operation, has_credentials: bool) -> Option<Self> {
        let last = plain(operation.path.trim_end_matches('/').rsplit('/').next().unwrap_or_default());
        let ends_with = |words: &[&str]| words.iter().any(|word| last.ends_with(word));
        if !operation.is_safe() && ends_with(&["shutdown", "restart", "reboot", "quit"]) {
            return Some(Self::StopsTheServer);
        }
        let is_about_caller =
            ["me", "self", "user", "account", "session", "sessions", "token", "current"].contains(&last.as_str());
        let locks_out = ends_with(&["logout", "signout", "logoff"])
            || (!operation.is_safe() && ends_with(&["password", "revoke", "rotate", "deactivate"]))
            || (is_about_caller && alters(&operation.method));
        (has_credentials && locks_out).then_some(Self::LocksOut)
    }

    pub fn reason(self) -> &'static str {
        match self {
            Self::LocksOut => "it could lock the run out (safety.skipLockOuts)",
            Self::StopsTheServer => "it could stop the server (safety.skipLockOuts)",
            Self::ChangesExistingData => {
                "it could change data that the run did not create; set safety.onlyOwnData=false to send it"
            }
        }
    }
}
