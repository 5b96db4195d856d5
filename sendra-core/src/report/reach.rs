//! How far the generated requests of each operation got. One rule tells from that, for a suite and for a campaign,
//! whether a run tested too little to pass.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Outcome;

/// From the best to the worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reach {
    Accepted,
    /// For another reason than the credentials. A suite's few requests may just not suit the operation.
    Refused,
    Unauthorized,
    /// By a 403 or a rate limit, or by refusing all that a campaign tried.
    Forbidden,
    /// What it needs could not be created, or the run spent its time waiting.
    NotSent,
    /// No resource was found to ask for, which says nothing for or against the run.
    LacksAnId,
}

/// Why a run that found nothing wrong proves too little.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shortfall {
    /// No request that was meant to succeed did, as at a wrong address.
    NothingAccepted,
    /// Most operations only answered 401. A public health check does not make up for them.
    Unauthorized,
    /// Refusals or a rate limit kept the run from most operations.
    KeptFromMost {
        /// How many operations.
        kept_from: usize,
        /// Of how many.
        total: usize,
    },
}

impl Shortfall {
    /// As the report of a test run says it.
    pub(super) fn reason(self) -> &'static str {
        match self {
            Self::NothingAccepted => {
                "every generated request that was meant to succeed was refused or redirected; check the address and the credentials"
            }
            Self::Unauthorized => "most operations only answered 401; give credentials with --auth, -H or --login",
            Self::KeptFromMost { .. } => {
                "most operations only answered 401, 403 or 429, or were skipped because what they need could not be created"
            }
        }
    }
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

    pub(crate) fn best(attempts: impl Iterator<Item = (String, Reach)>) -> Self {
        let mut all = BTreeMap::<_, Reach>::new();
        for (operation, reach) in attempts {
            all.entry(operation).and_modify(|best| *best = reach.min(*best)).or_insert(reach);
        }
        Self(all)
    }

    pub(crate) fn shortfall(&self) -> Option<Shortfall> {
        let count = |wanted| self.0.values().filter(|reach| **reach == wanted).count();
        let total = self.0.len() - count(Reach::LacksAnId);
        let kept_from = count(Reach::Unauthorized) + count(Reach::Forbidden) + count(Reach::NotSent);
        if !self.0.is_empty() && count(Reach::Accepted) == 0 {
            Some(Shortfall::NothingAccepted)
        } else if count(Reach::Unauthorized) * 2 > total {
            Some(Shortfall::Unauthorized)
        } else if kept_from * 2 > total {
            Some(Shortfall::KeptFromMost { kept_from, total })
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Reach::*;
    use super::*;

    #[test]
    fn a_run_falls_short_when_most_operations_kept_it_out() {
        for (reaches, expected) in [
            (&[][..], None),
            (&[Refused, LacksAnId], Some(Shortfall::NothingAccepted)),
            (&[Accepted, Unauthorized], None),
            (&[Accepted, Refused, Refused, LacksAnId], None),
            (&[Accepted, Unauthorized, Unauthorized, LacksAnId], Some(Shortfall::Unauthorized)),
            (&[Accepted, Forbidden, NotSent], Some(Shortfall::KeptFromMost { kept_from: 2, total: 3 })),
        ] {
            let named = reaches.iter().enumerate().map(|(index, reach)| (index.to_string(), *reach));
            assert_eq!(Reached::best(named).shortfall(), expected, "{reaches:?}");
        }
    }
}
