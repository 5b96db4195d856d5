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

pub(super) struct Keeper<'a> {
    pub scope: &'a Scope<'a>,
    pub secrets: &'a Secrets,
    /// The step's name.
    pub step: &'a str,
    pub is_generated: bool,
    pub is_dry_run: bool,
}

impl Keeper<'_> {
    /// Without a reply, each variable is left with the reason why it has no value.
    pub fn keep(
        &self,
        captures: &BTreeMap<String, Capture>,
        set: &IndexMap<String, Value>,
        reply: Option<&Response>,
        captured: &mut Captured,
    ) {
        for (name, capture) in captures {
            let taken = reply.map(|reply| self.capture(name, capture, reply));
            self.store(name, taken, || capture.source(), captured);
        }
        self.set(set, reply.map(|reply| Context::new(self.scope, Some(reply))).as_ref(), captured);
    }

    pub fn set(&self, set: &IndexMap<String, Value>, context: Option<&Context>, captured: &mut Captured) {
        for (name, written) in set {
            let value = context.map(|context| self.scope.evaluate(written, context));
            self.store(name, value, || json::text(written).into_owned(), captured);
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
        found: Option<Result<Value, Failure>>,
        source: impl FnOnce() -> String,
        captured: &mut Captured,
    ) {
        let stored = match found {
            None if self.is_dry_run && !self.scope.is_taken(name) => {
                let stand_in = format!("CAPTURED-{name}");
                self.scope.own.borrow_mut().insert(name.to_owned(), Variable::Typed(stand_in.as_str().into()));
                Ok(stand_in)
            }
            None if !self.is_dry_run => Err("it got no reply".to_owned().into()),
            found => found.unwrap_or(Ok(Value::Null)).and_then(|value| {
                let text = Some(json::text(&value).into_owned())
                    .filter(|text| json::is_scalar(&value) || text.len() <= MAX_REPORTED_BYTES);
                let text = text.unwrap_or_else(|| format!("(a large {})", json::type_name(&value)));
                self.scope.assign(name, value).map(|()| text).map_err(Failure::mistake)
            }),
        };
        match stored {
            Ok(text) => drop(captured.values.insert(name.to_owned(), text)),
            Err(Failure { cause, is_mistake }) => {
                if !self.scope.is_taken(name) && !self.scope.fallback.contains_key(name) {
                    let reason = format!("`{}` did not capture it ({cause})", self.step);
                    self.scope.own.borrow_mut().entry(name.to_owned()).or_insert(Variable::Missing(reason));
                }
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
