//! Operations that could harm the run or somebody's data.

use super::Generator;
use crate::exchange::alters;
use crate::openapi::{Operation, plain};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Hazard {
    LocksOut,
    StopsTheServer,
    /// It deletes without naming one thing.
    Wipes,
}

impl Hazard {
    pub fn reason(self) -> &'static str {
        match self {
            Self::LocksOut => "it could lock the run out (safety.skipLockOuts)",
            Self::StopsTheServer => "it could stop the server (safety.skipLockOuts)",
            Self::Wipes => "it could delete data that the run did not create (safety.onlyOwnData)",
        }
    }
}

impl Generator {
    /// Whether an operation may only aim at what the run created.
    pub(crate) fn is_careful(&self, operation: &Operation) -> bool {
        self.brief.settings.safety.only_own_data && alters(&operation.method)
    }

    pub(crate) fn hazard(&self, operation: &Operation, has_credentials: bool) -> Option<Hazard> {
        let safety = &self.brief.settings.safety;
        let is_listed = |parameter: &crate::openapi::Parameter| {
            self.document.schemas.find(parameter.schema, &mut |node| node.allowed.as_ref()).is_some()
        };
        let names_nothing = operation.path_parameters().iter().all(is_listed);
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
            () => (safety.only_own_data && names_nothing && operation.method == "DELETE").then_some(Hazard::Wipes),
        }
    }
}
