//! A trigger: the conditions that a request must meet to crash, in words and as signatures.

use std::collections::BTreeSet;

use serde_json::Value;

use super::oddity::Oddity;
use super::spot::{Spot, is_within, spots};
use crate::generate::{Draft, WireChange};
use crate::openapi::{Document, Operation, RAW};
use crate::text::{cut, json};

/// What is so at one place of a request.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Fact {
    Odd(Oddity),
    WrongType,
    /// A boolean, or a value that the schema lists.
    Is(Value),
    /// Text that holds this character.
    Has(char),
    /// A value that crashes where an ordinary one does not, and is odd in no way that has a name.
    Unusual(Value),
    /// Any value.
    Given,
    Absent,
    LacksRequired,
    /// An id that names nothing. The text says of what.
    NamesNothing(String),
    /// How the request is sent, which its values do not say.
    Envelope(String),
    /// What earlier requests did, with the odd value that one of them stored.
    State(Option<Oddity>),
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Condition {
    pub place: String,
    pub fact: Fact,
    pub words: String,
}

/// All that must hold for a crash. With no condition, any request may do.
#[derive(Debug, Clone, Default, PartialEq)]
pub(in crate::campaign) struct Trigger(pub(super) Vec<Condition>);

/// The ways in which a request differs from one that is sent as usual.
pub(super) fn envelope(document: &Document, draft: &Draft) -> Vec<String> {
    let operation = &document.operations[draft.operation];
    let wire = draft.wire_change.as_ref().map(|change| match change {
        WireChange::Bytes(text) if text.is_empty() => "an empty body".into(),
        WireChange::Bytes(_) => "a body that is not JSON".into(),
        WireChange::ContentType(_) => "a Content-Type that the operation does not take".into(),
        WireChange::Moved(index, _) => format!("{} sent in the wrong place", operation.parameters[*index].name),
        WireChange::Method(method) => format!("the method {method}"),
    });
    let media = draft.body.as_ref().filter(|(media, _)| *media > 0);
    let media = media.map(|(media, _)| format!("a body of {}", operation.bodies[*media].media_type));
    let user = draft.user.map(|user| if user == 0 { "no credentials" } else { "another user's credentials" }.into());
    let accept = draft.accept.as_ref().map(|accept| format!("Accept: {accept}"));
    [wire, media, user, accept].into_iter().flatten().collect()
}

impl Condition {
    pub fn new(place: &str, fact: Fact, value: &Value) -> Self {
        let shown = || cut(&json::brief(value).replace(RAW, ""), 40).into_owned();
        let words = match &fact {
            Fact::Odd(oddity) => format!("{} in {place}", oddity.describe(value)),
            Fact::WrongType => format!("a value of the wrong type in {place}, such as {}", shown()),
            Fact::Is(_) => format!("{place} is {}", shown()),
            Fact::Has(character) => format!("the character {character} in {place}"),
            Fact::Unusual(_) => format!("{place} is a value such as {}", shown()),
            Fact::Given => format!("{place} is given"),
            Fact::Absent => format!("{place} is absent"),
            Fact::LacksRequired => format!("the required {place} is absent"),
            Fact::NamesNothing(_) => format!("{place} names nothing that exists"),
            Fact::Envelope(words) => words.clone(),
            Fact::State(_) => json::text(value).into_owned(),
        };
        Self { place: place.into(), fact, words }
    }

    /// What stands out about a value.
    pub fn of(spot: &Spot) -> Self {
        let fact = match spot.oddities.first() {
            Some(&oddity) if oddity.is_shared() => Fact::Odd(oddity),
            _ if spot.has_wrong_type => Fact::WrongType,
            _ if spot.is_listed => Fact::Is(spot.value.clone()),
            Some(&oddity) => Fact::Odd(oddity),
            None => Fact::Unusual(spot.value.clone()),
        };
        Self::new(&spot.place, fact, &spot.value)
    }

    pub fn shared_oddity(&self) -> Option<Oddity> {
        match self.fact {
            Fact::Odd(oddity) | Fact::State(Some(oddity)) => Some(oddity).filter(|oddity| oddity.is_shared()),
            _ => None,
        }
    }

    fn holds(&self, spots: &[Spot], envelope: &[String]) -> bool {
        let mut here = spots.iter().filter(|spot| spot.place == self.place);
        let is_given = || spots.iter().any(|spot| is_within(&spot.place, &self.place) && !spot.value.is_null());
        match &self.fact {
            Fact::Odd(oddity) => {
                // Elsewhere, a value that is odd in a worse way too may have found another bug.
                let is_just_so = |spot: &Spot| !spot.is_linked && spot.oddities.first() == Some(oddity);
                here.any(|spot| spot.oddities.contains(oddity)) || (oddity.is_shared() && spots.iter().any(is_just_so))
            }
            Fact::WrongType => here.any(|spot| spot.has_wrong_type),
            Fact::Is(value) => here.any(|spot| spot.value == *value),
            Fact::Has(character) => here.any(|spot| spot.value.as_str().is_some_and(|text| text.contains(*character))),
            Fact::Unusual(value) => {
                here.any(|spot| spot.value == *value || (spot.is_touched && spot.oddities.is_empty()))
            }
            Fact::Given => is_given(),
            Fact::Absent | Fact::LacksRequired => !is_given(),
            Fact::NamesNothing(_) => here.any(|spot| !spot.is_linked),
            Fact::Envelope(words) => envelope.contains(words),
            Fact::State(_) => false,
        }
    }

    /// The same for a field of this name in any operation, since they tend to share a schema or a parameter.
    fn signature(&self) -> Option<String> {
        let field = self.place.rsplit('.').next().unwrap_or_default();
        Some(match &self.fact {
            Fact::Odd(oddity) => format!("{} in {field}", oddity.label()),
            Fact::WrongType => format!("a wrong type in {field}"),
            Fact::Is(value) => format!("{field} is {value}"),
            Fact::Has(_) | Fact::Unusual(_) => format!("an unusual value in {field}"),
            Fact::Given => format!("{field} is given"),
            Fact::LacksRequired => format!("{field} is absent"),
            Fact::NamesNothing(what) => format!("an unknown {what}"),
            Fact::Envelope(words) => words.clone(),
            // Whether these are found is partly chance.
            Fact::Absent | Fact::State(_) => return None,
        })
    }

    /// A second way to meet the same bug.
    fn wider_signature(&self, operation: &Operation) -> Option<String> {
        match &self.fact {
            Fact::Has(character) => Some(format!("the character {character}")),
            // The other value that was tried may have been unusual in the same way.
            Fact::Given => Self { fact: Fact::Unusual(Value::Null), ..self.clone() }.signature(),
            // An operation that does not check one field's type seldom checks another's.
            Fact::WrongType | Fact::Odd(Oddity::Null) => Some(format!("a wrong type in {}", operation.name)),
            Fact::LacksRequired => Some(format!("a required value is absent in {}", operation.name)),
            // A run that has not yet made such a resource sends only ids that name nothing.
            Fact::NamesNothing(_) if self.place.starts_with("path.") => Some(any_request(operation)),
            _ => None,
        }
    }
}

fn any_request(operation: &Operation) -> String {
    format!("an ordinary request to {}", operation.name)
}

fn joined(parts: impl Iterator<Item = String>) -> String {
    Vec::from_iter(parts.collect::<BTreeSet<_>>()).join(" and ")
}

impl Trigger {
    /// The likeliest trigger, before any smaller request is tried. An oddity that one of `known` has is preferred.
    pub fn guess<'a>(document: &Document, draft: &Draft, known: impl Iterator<Item = &'a Self>) -> Self {
        let known: BTreeSet<_> = known.flat_map(|trigger| &trigger.0).filter_map(Condition::shared_oddity).collect();
        let spots = spots(document, draft);
        let odd = spots.iter().flat_map(|spot| spot.oddities.iter().map(move |oddity| (*oddity, spot)));
        let likeliest = odd
            .filter(|(oddity, spot)| oddity.is_shared() && !spot.is_linked)
            .min_by_key(|(oddity, spot)| (!known.contains(oddity), !spot.is_touched, *oddity));
        let touched: Vec<_> = spots.iter().filter(|spot| spot.is_touched).collect();
        let condition = match (likeliest, draft.violation(), &touched[..]) {
            _ if draft.wire_change.is_some() => envelope(document, draft)
                .into_iter()
                .next()
                .map(|words| Condition::new("", Fact::Envelope(words), &Value::Null)),
            (Some((oddity, spot)), ..) => Some(Condition::new(&spot.place, Fact::Odd(oddity), &spot.value)),
            (_, Some(violation), _) if violation.keyword == "required" => {
                Some(Condition::new(&violation.place, Fact::LacksRequired, &Value::Null))
            }
            (_, _, [only]) => Some(Condition::of(only)),
            _ => None,
        };
        Self(condition.into_iter().collect())
    }

    /// Whether nothing in the request itself is known to matter.
    pub fn is_blank(&self) -> bool {
        self.0.iter().all(|condition| matches!(condition.fact, Fact::Absent | Fact::State(_)))
    }

    /// Whether it is an oddity that does harm wherever it stands.
    pub fn is_shared(&self) -> bool {
        self.0.iter().any(|condition| condition.shared_oddity().is_some())
    }

    /// The index of the first of `triggers` that a request meets. A blank one says nothing, and is never met.
    pub fn first_met<'a>(
        document: &Document,
        draft: &Draft,
        triggers: impl Iterator<Item = (usize, &'a Self)>,
    ) -> Option<usize> {
        let (spots, envelope) = (spots(document, draft), envelope(document, draft));
        let is_met = |trigger: &Self| trigger.deciding().all(|condition| condition.holds(&spots, &envelope));
        { triggers }.find(|(_, trigger)| !trigger.is_blank() && is_met(trigger)).map(|(index, _)| index)
    }

    /// Beside a shared oddity, the other conditions only bring it to where it does harm.
    fn deciding(&self) -> impl Iterator<Item = &Condition> {
        let has_shared = self.is_shared();
        self.0.iter().filter(move |condition| !has_shared || condition.shared_oddity().is_some())
    }

    /// Crashes that share one of these are taken to have one cause. The first also tells problems apart.
    pub fn signatures(&self, operation: &Operation) -> Vec<String> {
        let shared = joined(self.0.iter().filter_map(Condition::shared_oddity).map(|oddity| oddity.label().to_owned()));
        if !shared.is_empty() {
            return vec![shared];
        }
        let telling: Vec<_> = self.0.iter().filter(|condition| condition.signature().is_some()).collect();
        match &telling[..] {
            [] => vec![any_request(operation)],
            [only] => only.signature().into_iter().chain(only.wider_signature(operation)).collect(),
            several => vec![joined(several.iter().filter_map(|condition| condition.signature()))],
        }
    }

    pub fn words(&self) -> String {
        if self.0.is_empty() {
            return "an ordinary request".into();
        }
        self.0.iter().map(|condition| condition.words.as_str()).collect::<Vec<_>>().join(" and ")
    }
}
