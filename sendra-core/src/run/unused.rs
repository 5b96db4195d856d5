//! Finds a `--var` that nothing uses. A slip in its name would leave a default in force, and test something else.

use std::collections::BTreeSet;

use parking_lot::Mutex;

use crate::Result;
use crate::request::{Environment, RequestFile};
use crate::text::{closest, did_you_mean};

/// The names that the files of a run mention, gathered only while some variable from the command line is not one.
pub(super) struct Mentions<'a> {
    environment: &'a Environment,
    names: Mutex<BTreeSet<String>>,
}

impl<'a> Mentions<'a> {
    /// A name that the environment defines is no slip, even if these files have no use for it.
    pub fn new(environment: &'a Environment) -> Self {
        Self { environment, names: Mutex::new(environment.mentioned()) }
    }

    fn unused(&self) -> Vec<&'a String> {
        let names = self.names.lock();
        self.environment.overrides.keys().filter(|name| !names.contains(*name)).collect()
    }

    pub fn are_complete(&self) -> bool {
        self.environment.overrides.is_empty() || self.unused().is_empty()
    }

    pub fn add(&self, file: &RequestFile) {
        if !self.are_complete() {
            let names = file.mentioned();
            self.names.lock().extend(names);
        }
    }

    /// A `--secret` may be given only to be masked, so it is refused only if it nearly spells a name in use.
    pub fn check(&self) -> Result<()> {
        let unused = self.unused();
        let names = self.names.lock();
        let unset = || names.iter().filter(|name| !self.environment.overrides.contains_key(*name)).map(String::as_str);
        for name in unused {
            let is_secret = self.environment.secret_variables.contains(name);
            if !is_secret || closest(name, unset()).is_some() {
                let flag = if is_secret { "--secret" } else { "--var" };
                return Err(
                    format!("no file uses the variable `{name}` of {flag}{}", did_you_mean(name, unset())).into()
                );
            }
        }
        Ok(())
    }
}
