//! One request whose variables are replaced, with all that is needed to send it.

use std::path::Path;
use std::sync::Arc;

use super::api::Api;
use crate::auth::{Granted, User};
use crate::exchange::Prepared;
use crate::openapi::Operation;
use crate::request::script::Script;
use crate::request::{Auth, Request, Scope};

/// Logs a user in. A login is itself a request file, so this is done above the sender.
pub(crate) trait Logins: Sync {
    fn log_in(&self, user: &User) -> Result<Granted, String>;
}

pub(crate) struct Call<'a> {
    pub request: &'a Request,
    pub folder: &'a Path,
    pub scope: &'a Scope<'a>,
    pub api: Option<&'a Api>,
    /// Without one, it is looked up by the request's path.
    pub operation: Option<&'a Operation>,
    pub granted: Option<&'a Arc<Granted>>,
    /// Nothing for a login's own request, which no user's credentials go with.
    pub logins: Option<&'a dyn Logins>,
    pub script: Option<&'a Script<'a>>,
}

impl<'a> Call<'a> {
    pub fn new(
        request: &'a Request,
        scope: &'a Scope<'a>,
        api: Option<&'a Api>,
        operation: Option<&'a Operation>,
    ) -> Self {
        Self { request, folder: Path::new("."), scope, api, operation, granted: None, logins: None, script: None }
    }

    /// Whose credentials it carries: 0 for nobody's.
    pub(super) fn user(&self) -> usize {
        if self.request.auth == Some(Auth::None) {
            0
        } else {
            self.request.contract.as_ref().and_then(|contract| contract.user).unwrap_or(1)
        }
    }

    pub(super) fn operation_of(&self, prepared: &Prepared) -> Option<&'a Operation> {
        let api = self.api?;
        self.operation
            .or_else(|| Some(api.document.route(Some(&prepared.method), prepared.url_parts().1, api.base_path())?.0))
    }
}
