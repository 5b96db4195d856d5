//! Runs the files of new problems on the previous release. One that fails there too is no regression.

use std::sync::Arc;

use super::gateway::is_gateways_own;
use super::problem::{OnPreviousRelease, Problem};
use super::replay::Replayed;
use super::setup::Setup;
use crate::engine::{Api, Options, Session, bind_shared};
use crate::exchange::Prepared;
use crate::request::RequestFile;
use crate::{Error, Result, http};

/// A crash may depend on timing, or a proxy may drop a request.
const ATTEMPTS: usize = 2;

/// The same document, credentials and settings at another address.
pub(super) struct PreviousRelease {
    session: Session,
    api: Arc<Api>,
}

impl PreviousRelease {
    /// Fails, having sent nothing, on a bad address or on writes to another host that were not allowed.
    pub fn new(setup: &Setup, url: &str) -> Result<Self> {
        let at_fault = |cause: String| Error::usage(format!("--against: {cause}"));
        let options = Options { url: Some(url.to_owned()), ..setup.sender().options.clone() };
        let session = Session::new(options).map_err(|error| at_fault(error.cause))?;
        let api = bind_shared(&session.sender, setup.api.document.clone())?;
        let base_url = api.base_url.as_deref().unwrap_or(url);
        if base_url == setup.base_url {
            return Err(at_fault(
                "this is the address under test, where every problem would pass as an old one".into(),
            ));
        }
        for operation in api.document.operations.iter().filter(|one| setup.skip_reasons[one.index].is_none()) {
            session.sender.guard_writes(&operation.method, base_url).map_err(at_fault)?;
        }
        session.add_api(api.clone());
        Ok(Self { session, api })
    }

    /// Fails if nothing answers or a login fails, so that no campaign is run in vain.
    pub fn greet(&self) -> Result<()> {
        let sender = &self.session.sender;
        let at_fault = |cause: &str| Error::new(sender.redactor().masked(&format!("--against: {cause}")));
        let url = self.api.base_url.clone().unwrap_or_default();
        let request = Prepared { method: "HEAD".into(), url: format!("{url}/"), ..Prepared::default() };
        let exchange = http::Client::new(&sender.options.transport())?.send(request);
        if let Some(none) = exchange.reply.err().filter(|none| none.stage == crate::exchange::Stage::Unreachable) {
            return Err(at_fault(&format!("nothing answers at {url}: {}", none.reason)));
        }
        self.session.log_all_in().map_err(|error| at_fault(&error.cause))
    }

    /// Also gives the operation of each creation that is left behind there.
    pub fn run(&self, problem: &Problem, file: &RequestFile) -> (OnPreviousRelease, Vec<String>) {
        let (mut outcome, mut left) = (OnPreviousRelease::NotTested, Vec::new());
        for _ in 0..ATTEMPTS {
            let (results, leftovers) = self.session.replay(file, &self.api, &mut |_, _| {});
            left.extend(leftovers);
            let Replayed::Tested(trial) = Replayed::of(file, results) else { continue };
            if is_gateways_own(&trial.exchange) {
                continue;
            }
            let is_harmless = problem.acceptance.is_some_and(|acceptance| acceptance.is_harmless());
            let was_as_bad =
                |fault: &crate::faults::Fault| is_harmless || fault.acceptance.is_none_or(|old| !old.is_harmless());
            if trial.faults.iter().any(was_as_bad) {
                return (OnPreviousRelease::Fails, left);
            }
            outcome = OnPreviousRelease::Passes;
        }
        (outcome, left)
    }
}
