//! Finds, when a reply is recorded, the values that will not be the same next time.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{Noise, Reply, noise_learning};
use crate::resources;
use crate::text::json::{is_scalar, push_member, text};

#[expect(clippy::unwrap_used, reason = "a constant pattern")]
static UUID: LazyLock<Regex> = LazyLock::new(|| Regex::new("(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}").unwrap());

/// A value that the run holds in more elements of a list than this is let vary in all.
const MAX_SINGLED_OUT: usize = 100;

/// A JSONPath to a place in all the elements of its lists, and one to this very place.
struct Position {
    general: String,
    exact: String,
}

impl Position {
    fn truncate(&mut self, (general, exact): (usize, usize)) {
        self.general.truncate(general);
        self.exact.truncate(exact);
    }
}

/// What was found at each general path.
type Places = BTreeMap<String, Place>;

#[derive(Default)]
struct Place {
    /// Some element has a recent time or a new id here, so any may.
    is_fresh: bool,
    has_stable_values: bool,
    /// The exact paths of the values that the file captured or drew.
    holding_run_values: BTreeSet<String>,
}

impl Place {
    fn varies_everywhere(&self) -> bool {
        self.is_fresh || !self.has_stable_values || self.holding_run_values.len() > MAX_SINGLED_OUT
    }
}

/// What is known about a reply beside its own content.
pub(super) struct Evidence<'a> {
    /// Of a second reply to the same request.
    pub second_body: Option<&'a Reply>,
    pub second_headers: Option<&'a BTreeMap<String, String>>,
    /// The user's own rules.
    pub given: &'a Noise,
    /// What the file captured or drew at random.
    pub variables: &'a [String],
    /// The reply is to a write, which was not sent twice.
    pub is_write: bool,
    pub now: jiff::Timestamp,
}

impl Evidence<'_> {
    pub fn learn(&self, reply: &Reply) -> Noise {
        let (tree, mut paths) = (reply.tree(), BTreeSet::new());
        let seen_to_vary = match (&tree, self.second_body.map(|second| (second, second.tree()))) {
            (Some(first), Some((_, Some(second)))) => noise_learning::learn(first, &second, self.given),
            (None, Some((second, None))) if second.body != reply.body => {
                Noise { ignore: vec!["$".into()], ..Noise::default() }
            }
            _ => Noise::default(),
        };
        let within = Evidence { given: &self.given.with(&seen_to_vary), ..*self };
        if let Some(tree) = &tree {
            let mut places = Places::new();
            within.search(tree, &mut Position { general: "$".into(), exact: "$".into() }, "", &mut places);
            for (general, place) in places {
                if place.varies_everywhere() {
                    paths.insert(general);
                } else {
                    paths.extend(place.holding_run_values);
                }
            }
        }
        let differs = |name: &str, value: &String| {
            self.second_headers.and_then(|headers| headers.get(name)).is_some_and(|other| other != value)
        };
        let headers = reply.headers.iter().filter(|(name, value)| {
            differs(name, value)
                || (self.is_write && *name == "location")
                || self.is_fresh(name, value)
                || self.holds_run_value(name, value)
        });
        Noise {
            ignore: paths.into_iter().chain(seen_to_vary.ignore).collect::<BTreeSet<_>>().into_iter().collect(),
            ignore_headers: headers.map(|(name, _)| name.clone()).collect(),
            ..seen_to_vary
        }
    }

    fn search(&self, value: &Value, at: &mut Position, name: &str, places: &mut Places) {
        let lengths = (at.general.len(), at.exact.len());
        match value {
            Value::Array(items) => {
                let is_ordered = !self.given.unordered.contains(&at.general);
                for (index, item) in items.iter().enumerate() {
                    at.truncate(lengths);
                    at.general.push_str("[*]");
                    let selector = if is_ordered { index.to_string() } else { self.filter_for(item) };
                    at.exact.extend(["[", &selector, "]"]);
                    self.search(item, at, name, places);
                }
            }
            Value::Object(map) => {
                let is_keyed = self.given.keyed_by_id.contains(&at.general);
                for (name, member) in map {
                    at.truncate(lengths);
                    for path in [&mut at.general, &mut at.exact] {
                        if is_keyed { path.push_str("[*]") } else { push_member(path, name) }
                    }
                    self.search(member, at, name, places);
                }
            }
            _ if is_scalar(value) => {
                if !places.contains_key(&at.general) {
                    places.insert(at.general.clone(), Place::default());
                }
                if let Some(place) = places.get_mut(&at.general).filter(|place| !place.is_fresh) {
                    let text = text(value);
                    place.is_fresh = self.is_fresh(name, &text);
                    if !self.holds_run_value(name, &text) {
                        place.has_stable_values = true;
                    } else if place.holding_run_values.len() <= MAX_SINGLED_OUT {
                        place.holding_run_values.insert(at.exact.clone());
                    }
                }
            }
            _ => {}
        }
        at.truncate(lengths);
    }

    /// A filter that finds an element of a list without an order, by text of its own that will stay.
    fn filter_for(&self, element: &Value) -> String {
        let stable = resources::TELLING_APART.iter().chain(&["title"]).find_map(|name| {
            let text = element.get(name)?.as_str()?;
            (!self.holds_run_value(name, text) && !self.is_fresh(name, text))
                .then(|| format!("?@.{name} == {}", element[name]))
        });
        stable.unwrap_or("*".into())
    }

    fn is_fresh(&self, name: &str, text: &str) -> bool {
        self.is_recent(text) || (self.is_write && (name.eq_ignore_ascii_case("id") || UUID.is_match(text)))
    }

    fn holds_run_value(&self, name: &str, text: &str) -> bool {
        let is_id = || {
            name.ends_with("Id")
                || matches!(name.to_ascii_lowercase().rsplit(['_', '-']).next(), Some("id" | "number" | "uid"))
        };
        // A short captured value, such as 1, turns up by chance, so it counts only as an id or a segment of a path.
        let holds = |variable: &String| {
            if variable.len() >= 6 {
                text.contains(variable)
            } else {
                (text == variable && is_id())
                    || (text.contains('/') && text.split('/').any(|segment| segment == variable))
            }
        };
        self.variables.iter().any(holds)
    }

    /// A time within two days of now. A date of birth is none.
    fn is_recent(&self, text: &str) -> bool {
        const NEAR_SECONDS: f64 = 2.0 * 86_400.0;
        let is_near = |seconds: f64| (seconds - self.now.as_second() as f64).abs() < NEAR_SECONDS;
        let as_date = text
            .get(..10)
            .filter(|date| date.starts_with(|c: char| c.is_ascii_digit()))
            .and_then(|date| format!("{date}T12:00:00Z").parse::<jiff::Timestamp>().ok());
        let as_http_date =
            || httpdate::parse_http_date(text).ok().and_then(|time| jiff::Timestamp::try_from(time).ok());
        as_date.or_else(as_http_date).is_some_and(|time| is_near(time.as_second() as f64))
            || text.parse::<f64>().is_ok_and(|number| [1.0, 1e3, 1e6, 1e9].iter().any(|unit| is_near(number / unit)))
    }
}
