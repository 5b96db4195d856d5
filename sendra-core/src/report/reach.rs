//! How far the generated requests that were meant to succeed got, by which a suite is told that tested nothing.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Outcome;

/// From the best to the worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reach {
    Accepted,
    /// For another reason than the credentials, which shows that they were let in.
    Refused,
    Unauthorized,
    /// By a 403 or a rate limit.
    Forbidden,
    /// What it needs could not be created.
    NotSent,
}

/// The best that each operation's requests reached.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Reached(BTreeMap<String, Reach>);

impl Reached {
    pub(super) fn of(outcomes: &[Outcome]) -> Self {
        Self::best(outcomes.iter().filter(|outcome| outcome.meant_to_succeed).filter_map(|outcome| {
            let reach = match outcome.response.as_ref().map(|response| response.status) {
                None if outcome.verdict == super::Verdict::Skipped => Reach::NotSent,
                None => return None,
                Some(status) if status < 300 || outcome.redirected_as_declared => Reach::Accepted,
                Some(401) => Reach::Unauthorized,
                Some(403 | 429) => Reach::Forbidden,
                Some(_) => Reach::Refused,
            };
            Some((outcome.operation.clone().unwrap_or_default(), reach))
        }))
    }

    pub(super) fn join(parts: impl Iterator<Item = Self>) -> Self {
        Self::best(parts.flat_map(|part| part.0))
    }

    fn best(attempts: impl Iterator<Item = (String, Reach)>) -> Self {
        let mut all = BTreeMap::<_, Reach>::new();
        for (operation, reach) in attempts {
            all.entry(operation).and_modify(|best| *best = reach.min(*best)).or_insert(reach);
        }
        Self(all)
    }

    /// Why the run proves nothing, if so.
    pub(super) fn shortfall(&self) -> Option<&'static str> {
        let count = |wanted| self.0.values().filter(|reach| **reach == wanted).count();
        let kept_from = count(Reach::Unauthorized) + count(Reach::Forbidden) + count(Reach::NotSent);
        if !self.0.is_empty() && count(Reach::Accepted) == 0 {
            Some(
                "every generated request that was meant to succeed was refused or redirected; check the address and the credentials",
            )
        } else if count(Reach::Unauthorized) * 2 > self.0.len() {
            Some("most operations only answered 401; give credentials with --auth, -H or --login")
        } else if kept_from * 2 > self.0.len() {
            Some(
                "most operations only answered 401, 403 or 429, or were skipped because what they need could not be created",
            )
        } else {
            None
        }
    }
}
