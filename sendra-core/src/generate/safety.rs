//! Operations that could harm the run or somebody's data.

use super::Generator;
use crate::exchange::alters;
use crate::openapi::{Impact, Operation};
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

impl Generator {
    /// Whether an operation's path or inputs may only name what the run created.
    pub(crate) fn is_kept_to_own_data(&self, operation: &Operation) -> bool {
        matches!(self.ownership(operation).impact, Impact::ChangesByPath | Impact::ChangesByInputs)
    }

    pub(crate) fn hazard(&self, operation: &Operation, has_credentials: bool) -> Option<Hazard> {
        let safety = &self.brief.settings.safety;
        let names_nothing = self.document.conduct(operation.index).naming.is_empty();
        let last = plain(operation.path.trim_end_matches('/').rsplit('/').next().unwrap_or_default());
        let ends_with = |words: &[&str]| names_nothing && words.iter().any(|word| last.ends_with(word));
        let is_about_caller = names_nothing
            && ["me", "self", "user", "account", "session", "sessions", "token", "current"].contains(&last.as_str());
        let locks_out = ends_with(&["logout", "signout", "logoff"])
            || (!operation.is_safe() && ends_with(&["password", "revoke", "rotate", "deactivate"]))
            || (is_about_caller && alters(&operation.method));
        match () {
            () if safety.skip_lock_outs
                && !operation.is_safe()
                && ends_with(&["shutdown", "restart", "reboot", "quit"]) =>
            {
                Some(Hazard::StopsTheServer)
            }
            () if safety.skip_lock_outs && has_credentials && locks_out => Some(Hazard::LocksOut),
            () => {
                let ownership = self.ownership(operation);
                let is_unbounded = ownership.impact == Impact::ChangesByInputs
                    && !ownership.is_singleton_in_dictionary()
                    && self.layout(operation).selector.is_none();
                is_unbounded.then_some(Hazard::ChangesExistingData)
            }
        }
    }
}
