//! Says in words which earlier request a crash needs.

use super::condition::{Condition, Fact, Trigger};
use super::spot::spots;
use crate::generate::{Draft, Step};
use crate::openapi::{Document, Impact};

fn a(noun: &str) -> String {
    format!("{} {noun}", if noun.starts_with(['a', 'e', 'i', 'o']) { "an" } else { "a" })
}

fn stored_oddity(document: &Document, step: &Step) -> Option<Condition> {
    let spots = spots(document, &step.draft);
    let stored =
        spots.iter().filter(|spot| spot.is_touched).map(Condition::of).find(|one| one.shared_oddity().is_some())?;
    let words = format!("after {} took {}", document.operations[step.draft.operation].name, stored.words);
    Some(Condition::new("", Fact::State(stored.shared_oddity()), &words.into()))
}

/// For a crash that nothing in its own request explains, and that was replayed: what was done before it.
pub(in crate::campaign) fn after_earlier_requests(document: &Document, draft: &Draft) -> Option<Trigger> {
    let writes = || draft.after.iter().rev().filter(|step| !document.operations[step.draft.operation].is_safe());
    if let Some(stored) = writes().find_map(|step| stored_oddity(document, step)) {
        return Some(Trigger(vec![stored]));
    }
    let earlier = writes().find(|step| draft.links.iter().all(|link| link.known.serial != step.serial))?;
    let (own, other) = (document.conduct(draft.operation), document.conduct(earlier.draft.operation));
    let kind_of = |operation: usize| a(document.resource(operation).kinds.first().map_or("resource", String::as_str));
    let (own_kind, other_kind) = (kind_of(draft.operation), kind_of(earlier.draft.operation));
    let words = if own.removes
        && (earlier.created || earlier.status == 201 || other.impact == Impact::Adds)
        && own_kind != other_kind
    {
        format!("deleting {own_kind} that still has {other_kind}")
    } else if other.removes {
        format!("{other_kind} that has been deleted")
    } else if earlier.draft.operation == draft.operation {
        "the same request a second time".into()
    } else {
        format!("a request after {}", document.operations[earlier.draft.operation].name)
    };
    Some(Trigger(vec![Condition::new("", Fact::State(None), &words.into())]))
}
