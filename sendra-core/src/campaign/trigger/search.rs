//! Finds a crash's trigger: it moves the request towards an ordinary one, and notes what cannot be changed.

use serde_json::Value;

use super::super::reducer::{Miss, Reducer};
use super::condition::{Condition, Fact, Trigger, envelope};
use super::oddity::{Oddity, TWO_TO_THE_31, TWO_TO_THE_63, number_in, oddities};
use super::spot::{Spot, is_within, place_of, spots};
use crate::coverage::Root;
use crate::exchange::Intent;
use crate::generate::{Context, Draft, Generator, UNLIKELY_IDS, WireChange, fill, is_invented};
use crate::openapi::{Document, Location, RAW};
use crate::schema::{Maker, Types, word};

/// How many requests may go to finding what must be absent, and how many inputs are considered.
const ATTEMPTS_FOR_ABSENT: usize = 10;
const MAX_ABSENT: usize = 24;
/// How many characters of an unusual text are tried by themselves.
const MAX_CHARACTERS: usize = 3;

struct Search<'a, 'r, 'c, T> {
    generator: &'a Generator,
    document: &'a Document,
    /// A request of the same operation that is accepted, as far as is known.
    ordinary: &'a Draft,
    reducer: &'a mut Reducer<'r, T>,
    context: &'a mut Context<'c>,
    conditions: Vec<Condition>,
}

/// Leaves the smallest request in `reducer`. Nothing, if the crash does not come again.
pub(in crate::campaign) fn find<T>(
    generator: &Generator,
    ordinary: &Draft,
    reducer: &mut Reducer<T>,
    context: &mut Context,
) -> Option<Trigger> {
    // What was broken on purpose is about to be mended, and no longer says what the request is.
    reducer.best.intent = Intent::Pushing;
    // The resource that it named may be gone by now.
    let moved = with_path_of(&generator.document, &reducer.best, ordinary);
    [Some(reducer.best.clone()), moved].into_iter().flatten().find_map(|draft| reducer.attempt(draft).ok())?;
    let mut search =
        Search { generator, document: &generator.document, ordinary, reducer, context, conditions: vec![] };
    search.envelope();
    if !matches!(search.reducer.best.wire_change, Some(WireChange::Bytes(_))) {
        search.inputs();
    }
    Some(Trigger(search.conditions))
}

/// Nothing, if it has that path already.
fn with_path_of(document: &Document, draft: &Draft, other: &Draft) -> Option<Draft> {
    let count = document.operations[draft.operation].path_parameters().len();
    let is_in_path = |root: Root| matches!(root, Root::Parameter(index) if index < count);
    let mut moved = draft.clone();
    moved.parameters[..count].clone_from_slice(&other.parameters[..count]);
    moved.links.retain(|link| !is_in_path(link.root));
    moved.links.extend(other.links.iter().filter(|link| is_in_path(link.root)).cloned());
    moved.touched.retain(|(root, _)| !is_in_path(*root));
    (moved.parameters != draft.parameters).then_some(moved)
}

fn with_value(draft: &Draft, spot: &Spot, value: Value) -> Draft {
    let mut changed = draft.clone();
    if let Some(place) = changed.at_mut(spot.root, &spot.path) {
        *place = value;
    }
    changed.drop_stale_links();
    changed
}

impl<T> Search<'_, '_, '_, T> {
    fn inputs(&mut self) {
        let needed = self.reducer.remove_optional(self.document, false);
        self.path();
        self.values();
        // The innermost first: a member that is needed says more than the object around it.
        // A body without a member may just be invalid. A parameter that is optional is needed even if all else is refused.
        let is_telling = |root, miss| miss == Miss::Accepted || (root != Root::Body && self.conditions.is_empty());
        let needed: Vec<_> = needed.into_iter().rev().filter(|((root, _), miss)| is_telling(*root, *miss)).collect();
        for ((root, path), _) in needed {
            let place = place_of(self.document, &self.reducer.best, root, &path);
            if place != "body" && !self.conditions.iter().any(|condition| is_within(&condition.place, &place)) {
                self.conditions.push(Condition::new(&place, Fact::Given, &Value::Null));
            }
        }
        if self.conditions.iter().all(|condition| condition.shared_oddity().is_none()) {
            self.absent();
        }
        // No request with an id that exists could be compared, so this is only said, and sets no cause apart.
        let guessed = spots(self.document, &self.reducer.best)
            .into_iter()
            .rfind(|spot| spot.is_in_path && !spot.is_linked && !spot.is_listed);
        if let Some(spot) = guessed.filter(|_| self.conditions.is_empty()) {
            let words = format!("an ordinary request with a made-up {}", spot.place);
            self.conditions.push(Condition::new("", Fact::State(None), &words.into()));
        }
    }

    fn envelope(&mut self) {
        let changes: [fn(&mut Draft, &Draft); 4] = [
            |draft, _| draft.wire_change = None,
            |draft, ordinary| {
                if let Some(((media, _), (usual, _))) = draft.body.as_mut().zip(ordinary.body.as_ref()) {
                    *media = *usual;
                }
            },
            |draft, _| draft.user = None,
            |draft, _| draft.accept = None,
        ];
        for change in changes {
            let mut usual = self.reducer.best.clone();
            change(&mut usual, self.ordinary);
            let left = envelope(self.document, &usual);
            let lost = envelope(self.document, &self.reducer.best).into_iter().find(|words| !left.contains(words));
            let is_broken = usual.wire_change.is_none() && self.reducer.best.wire_change.is_some();
            if let Some(words) = lost
                && self.reducer.attempt(usual).is_err_and(|miss| miss == Miss::Accepted || is_broken)
            {
                self.conditions.push(Condition::new("", Fact::Envelope(words), &Value::Null));
            }
        }
    }

    /// The path changes as a whole, since a child's id is no use under another parent.
    fn path(&mut self) {
        let best = &self.reducer.best;
        let suspects: Vec<_> =
            spots(self.document, best).into_iter().filter(|spot| spot.is_in_path && !spot.is_linked).collect();
        let Some(usual) = with_path_of(self.document, best, self.ordinary).filter(|_| !suspects.is_empty()) else {
            return;
        };
        let Err(miss) = self.reducer.attempt(usual) else { return };
        let odd = suspects.iter().find(|spot| spot.is_touched || spot.is_listed);
        let Some(spot) = odd.or(suspects.last().filter(|_| miss == Miss::Accepted)) else { return };
        let is_number = self.document.schemas.declared_types(spot.schema).has(Types::NUMBER);
        let invented = if is_number { UNLIKELY_IDS.start.into() } else { word(&mut self.context.rng).into() };
        let names_nothing = odd.is_none()
            || (!spot.is_listed && self.reducer.attempt(with_value(&self.reducer.best, spot, invented)).is_ok());
        let condition = match spot.root {
            Root::Parameter(index) if names_nothing => {
                let slots = &self.document.resource(self.ordinary.operation).slots;
                let what = slots.get(index).map_or(&spot.place, |slot| &slot.shape);
                Condition::new(&spot.place, Fact::NamesNothing(what.clone()), &Value::Null)
            }
            _ => self.mildest(spot),
        };
        self.conditions.push(condition);
    }

    /// Another value for a spot, which is odd in no way.
    fn ordinary_value(&mut self, spot: &Spot) -> Option<Value> {
        let is_fit = |value: &Value| {
            *value != spot.value && oddities(value).iter().all(|oddity| value.is_object() && *oddity == Oddity::Empty)
        };
        if let Some(value) = self.ordinary.at(spot.root, &spot.path).filter(|value| is_fit(value)) {
            return Some(value.clone());
        }
        let mut unadvised = ();
        let mut maker = Maker::new(&self.document.schemas, &mut self.context.rng, &mut unadvised);
        (0..12).filter_map(|_| maker.make(spot.schema, None)).find(is_fit)
    }

    fn values(&mut self) {
        let ordinary = self.ordinary;
        let is_suspect = |spot: &Spot| {
            let is_plain =
                !spot.is_touched && spot.oddities.is_empty() && (is_invented(&spot.value) || spot.value.is_object());
            !spot.is_in_path && !spot.is_linked && (!is_plain || ordinary.link_at(spot.root, &spot.path).is_some())
        };
        let mut changes = Vec::new();
        for spot in spots(self.document, &self.reducer.best).into_iter().filter(is_suspect) {
            match self.ordinary_value(&spot) {
                Some(value) => changes.push((spot, value)),
                // Nothing else is valid there, so it is taken for what it looks like.
                None if spot.oddities.iter().any(|oddity| oddity.is_shared()) => {
                    self.conditions.push(Condition::of(&spot));
                }
                None => {}
            }
        }
        let (touched, others) = changes.into_iter().partition(|(spot, _)| spot.is_touched);
        let needed = self.reducer.apply(vec![touched, others], |draft, (spot, value)| {
            *draft = with_value(draft, spot, value.clone());
            draft
                .links
                .extend(ordinary.link_at(spot.root, &spot.path).filter(|link| link.known.value == *value).cloned());
            true
        });
        for ((spot, _), miss) in needed {
            // An ordinary value that the server refuses says nothing about the one that it replaced.
            if miss == Miss::Refused && !spot.is_touched && spot.oddities.is_empty() {
                continue;
            }
            let is_unknown = spot.oddities.is_empty() && ordinary.link_at(spot.root, &spot.path).is_some();
            let condition = if is_unknown && !spot.is_touched && !spot.is_listed {
                let field = spot.place.rsplit('.').next().unwrap_or_default();
                Condition::new(&spot.place, Fact::NamesNothing(field.into()), &Value::Null)
            } else {
                self.mildest(&spot)
            };
            self.conditions.push(condition);
        }
    }

    /// Less odd values of the same sort, the mildest first, so that one bug gets one trigger whatever showed it.
    fn milder_values(&mut self, spot: &Spot) -> Vec<(Value, Option<char>)> {
        let stem = word(&mut self.context.rng);
        let text = spot.value.as_str().unwrap_or_default();
        if let Some(number) = number_in(&spot.value).filter(|_| spot.oddities.first() == Some(&Oddity::HugeNumber)) {
            let steps = [
                (number < 0.0, (-1).into()),
                (number > TWO_TO_THE_31, (1_u64 << 31).into()),
                (number > TWO_TO_THE_63, Value::from(1_u64 << 63)),
            ];
            let as_sent =
                |value: Value| if text.is_empty() || text.starts_with(RAW) { value } else { format!("{stem}~").into() };
            let mut values: Vec<_> =
                steps.into_iter().filter(|(applies, _)| *applies).map(|(_, value)| (as_sent(value), None)).collect();
            values.dedup();
            return values;
        }
        let is_raw_structure = text.strip_prefix(RAW).is_some_and(|raw| !raw.starts_with(['"', '%']));
        if text.is_empty() || is_raw_structure || spot.is_listed || spot.has_wrong_type {
            return vec![];
        }
        let mut values = vec![(format!("{stem}~").into(), None)];
        if spot.oddities.len() > 1 && spot.oddities.contains(&Oddity::NonAscii) {
            values.push((format!("{stem}é😀").into(), None));
        }
        if spot.oddities.is_empty() {
            let characters: indexmap::IndexSet<_> = text.chars().filter(char::is_ascii_punctuation).collect();
            values.extend(characters.into_iter().take(MAX_CHARACTERS).map(|c| (format!("{stem}{c}").into(), Some(c))));
        }
        values
    }

    fn mildest(&mut self, spot: &Spot) -> Condition {
        for (value, character) in self.milder_values(spot) {
            if self.reducer.attempt(with_value(&self.reducer.best, spot, value.clone())).is_ok() {
                return match character {
                    Some(character) => Condition::new(&spot.place, Fact::Has(character), &value),
                    None => Condition::of(&Spot { oddities: oddities(&value), value, ..spot.clone() }),
                };
            }
        }
        Condition::of(spot)
    }

    /// Adds the inputs that the request lacks, to see whether one of them ends the crash. The request stays as it is.
    fn absent(&mut self) {
        let (generator, best) = (self.generator, self.reducer.best.clone());
        let (operation, schemas) = (generator.operation(best.operation), &self.document.schemas);
        let (mut required, mut optional) = (Vec::new(), Vec::new());
        for input in generator.analysis(operation).inputs.iter().filter(|input| input.is_place()) {
            let path = input.path();
            if best.at(input.root, &path).is_some() || path.len() < input.site.route.len() {
                continue;
            }
            let is_required = match (path.split_last(), input.parameter(operation)) {
                (None, Some(parameter)) if parameter.required => true,
                (None, Some(parameter)) if parameter.location == Location::Query => false,
                (None, None) => operation.body_required,
                (Some((crate::text::Key::Name(name), parents)), None) if best.at(Root::Body, parents).is_some() => {
                    operation.bodies[input.media].schema.is_some_and(|body| schemas.requires(body, parents, name))
                }
                _ => continue,
            };
            if is_required { &mut required } else { &mut optional }.push((input, is_required));
        }
        optional.truncate(MAX_ABSENT);
        let context = &mut *self.context;
        let needed = self.reducer.explore(ATTEMPTS_FOR_ABSENT, vec![optional, required], |draft, (input, _)| {
            let with_it = (0..6).find_map(|_| {
                let mut fuller = draft.clone();
                let path = fill::ensure_value_at(generator, &mut fuller, input, context)?;
                fuller.at(input.root, &path).is_some_and(|value| !value.is_null()).then_some(fuller)
            });
            with_it.map(|fuller| *draft = fuller).is_some()
        });
        // If nearly any change ends the crash, it comes and goes by itself.
        let is_telling = needed.iter().filter(|(_, miss)| *miss == Miss::Accepted).count() <= 2;
        for ((input, is_required), miss) in needed {
            if is_required || (miss == Miss::Accepted && is_telling) {
                let fact = if is_required { Fact::LacksRequired } else { Fact::Absent };
                self.conditions.push(Condition::new(&input.place, fact, &Value::Null));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::generate::{GeneratorConfig, Sources};

    type Crashes = fn(&Value) -> bool;

    /// The words and the first signature for a body that makes `crashes` true.
    fn trigger(body: Value, crashes: Crashes) -> [String; 2] {
        let members = "title: {type: string}, urgent: {type: boolean}, due: {type: string, format: date}, n: {type: integer}, \
                       tags: {type: array, items: {type: string}}, kind: {enum: [a, b]}";
        let content = format!("{{application/json: {{schema: {{required: [title], properties: {{{members}}}}}}}}}");
        let paths = format!("{{/a: {{post: {{requestBody: {{required: true, content: {content}}}}}}}}}");
        let document = Document::parse(&format!("{{openapi: 3.0.0, paths: {paths}}}")).unwrap();
        let generator = Generator::new(document.into(), GeneratorConfig::default()).unwrap();
        let draft = |body| Draft { body: Some((0, body)), ..Draft::default() };
        let mut try_out =
            |draft: &Draft| if crashes(&draft.body.as_ref().unwrap().1) { Ok(()) } else { Err(Miss::Accepted) };
        let (operation, sources) = (generator.operation(0), Sources::default());
        let rng = generator.rng(operation, 0, 0);
        let mut context = Context { rng, sources: &sources, pool: None, hints: None, optional_chance: 0.0 };
        let mut reducer = Reducer::new(draft(body), 60, &mut try_out);
        let found = find(&generator, &draft(json!({"title": "zqabcdef"})), &mut reducer, &mut context).unwrap();
        [found.words(), found.signatures(operation).remove(0)]
    }

    #[test]
    fn one_thing_is_left_and_said_in_words() {
        let odd =
            || json!({"title": "é\0", "urgent": true, "n": u64::MAX, "tags": ["a", "it's", "", "b"], "kind": "b"});
        let cases: [(Crashes, _); 8] = [
            (
                |body| body["n"].as_f64() >= Some(TWO_TO_THE_63),
                ["an integer of 2^63 or more in body.n", "a huge number"],
            ),
            (|body| body["n"].as_f64() > Some(3e9), ["an integer of 2^63 or more in body.n", "a huge number"]),
            (
                |body| !body["title"].to_string().is_ascii(),
                ["a character outside ASCII in body.title", "a character outside ASCII"],
            ),
            (
                |body| body["urgent"] == true && body["due"].is_null(),
                ["body.urgent is true and body.due is absent", "urgent is true"],
            ),
            (
                |body| body["tags"].to_string().contains('\''),
                ["the character ' in body.tags[]", "an unusual value in tags[]"],
            ),
            (|body| body["kind"] == "b", ["body.kind is \"b\"", "kind is \"b\""]),
            (|body| !body["n"].is_null(), ["body.n is given", "n is given"]),
            (|_| true, ["an ordinary request", "an ordinary request to POST /a"]),
        ];
        for (crashes, expected) in cases {
            assert_eq!(trigger(odd(), crashes), expected);
        }
        assert_eq!(trigger(json!({}), |body| body["title"].is_null())[0], "the required body.title is absent");
    }
}
