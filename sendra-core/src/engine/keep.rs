//! Keeps the values of `capture` and `set`.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde_json::Value;

use crate::exchange::{Response, Secrets};
use crate::expression::{Context, Failure};
use crate::report::{CaptureFailure, Captured};
use crate::request::{Capture, Scope, Variable};
use crate::text::json;

/// A list that grows in each round of a loop would otherwise be reported whole for each.
const MAX_REPORTED_BYTES: usize = 4096;
/// In a dry run, what stands for a capture or for an item of a list starts with one of these.
pub(super) const CAPTURED: &str = "CAPTURED-";
pub(super) const EACH: &str = "EACH-";

pub(super) struct Keeper<'a> {
    pub scope: &'a Scope<'a>,
    pub secrets: &'a Secrets,
    /// The step's name.
    pub step: &'a str,
    pub is_generated: bool,
    pub is_dry_run: bool,
}

impl Keeper<'_> {
    /// Leaves a variable that has no value with the reason. A dry run gives it one that stands for any.
    pub fn leave(&self, name: &str, cause: &str) {
        if self.scope.is_taken(name) {
            return;
        }
        let mut own = self.scope.own.borrow_mut();
        if self.is_dry_run {
            own.insert(name.to_owned(), Variable::Typed(format!("{CAPTURED}{name}").into()));
        } else if !self.scope.fallback.contains_key(name) {
            own.entry(name.to_owned()).or_insert(Variable::Missing(self.reason(cause)));
        }
    }

    /// What an earlier step captured under this name is not what later ones mean by it.
    pub fn outdate(&self, name: &str, cause: &str) {
        if !self.is_dry_run
            && !self.scope.is_taken(name)
            && matches!(self.scope.own.borrow().get(name), Some(Variable::Typed(_)))
        {
            self.scope.outdated.borrow_mut().insert(name.to_owned(), self.reason(cause));
        }
    }

    fn reason(&self, cause: &str) -> String {
        format!("`{}` did not capture it ({cause})", self.step)
    }

    pub fn keep(
        &self,
        captures: &BTreeMap<String, Capture>,
        set: &IndexMap<String, Value>,
        reply: &Response,
        captured: &mut Captured,
    ) {
        for (name, capture) in captures {
            let taken = self.capture(name, capture, reply).inspect_err(|failure| self.outdate(name, &failure.cause));
            self.store(name, taken, || capture.source(), captured);
        }
        self.set(set, &Context::new(self.scope, Some(reply)), captured);
    }

    pub fn set(&self, set: &IndexMap<String, Value>, context: &Context, captured: &mut Captured) {
        for (name, written) in set {
            self.store(name, self.scope.evaluate(written, context), || json::text(written).into_owned(), captured);
        }
    }

    fn capture(&self, name: &str, capture: &Capture, reply: &Response) -> Result<Value, Failure> {
        if self.scope.is_secret(name) {
            for value in capture.selected(reply) {
                self.secrets.add_values_of(value);
            }
        }
        Ok(if self.is_generated { capture.take_or_unwrap(reply) } else { capture.take(reply) }?)
    }

    fn store(
        &self,
        name: &str,
        found: Result<Value, Failure>,
        source: impl FnOnce() -> String,
        captured: &mut Captured,
    ) {
        let stored = found.and_then(|value| {
            let text = Some(json::text(&value).into_owned())
                .filter(|text| json::is_scalar(&value) || text.len() <= MAX_REPORTED_BYTES);
            let text = text.unwrap_or_else(|| format!("(a large {})", json::type_name(&value)));
            self.scope.assign(name, value).map(|()| text).map_err(Failure::mistake)
        });
        match stored {
            Ok(text) => drop(captured.values.insert(name.to_owned(), text)),
            Err(Failure { cause, is_mistake }) => {
                self.leave(name, &cause);
                captured.failures.push(CaptureFailure {
                    variable: name.to_owned(),
                    path: source(),
                    failure: cause,
                    is_mistake,
                });
            }
        }
    }
}
