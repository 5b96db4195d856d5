//! Finds, when a reply is recorded, the values that will not be the same next time.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{Noise, Reply, twins};
use crate::text::json::{is_scalar, push_member, text};

#[expect(clippy::unwrap_used, reason = "a constant pattern")]
static UUID: LazyLock<Regex> = LazyLock::new(|| Regex::new("(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}").unwrap());

/// What is known about a reply beside its own content.
pub(super) struct Evidence<'a> {
    /// Of a second reply to the same request.
    pub twin_body: Option<&'a Reply>,
    pub twin_headers: Option<&'a BTreeMap<String, String>>,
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
        let seen_to_vary = match (&tree, self.twin_body.map(|twin| (twin, twin.tree()))) {
            (Some(first), Some((_, Some(second)))) => twins::learn(first, &second, self.given),
            (None, Some((twin, None))) if twin.body != reply.body => {
                Noise { ignore: vec!["$".into()], ..Noise::default() }
            }
            _ => Noise::default(),
        };
        let within = Evidence { given: &self.given.with(&seen_to_vary), ..*self };
        tree.inspect(|tree| within.search(tree, (&mut "$".into(), ""), &mut paths));
        let differs = |name: &str, value: &String| {
            self.twin_headers.and_then(|headers| headers.get(name)).is_some_and(|other| other != value)
        };
        let headers = reply.headers.iter().filter(|(name, value)| {
            differs(name, value) || (self.is_write && *name == "location") || self.varies(name, &value.as_str().into())
        });
        Noise {
            ignore: paths.into_iter().chain(seen_to_vary.ignore).collect::<BTreeSet<_>>().into_iter().collect(),
            ignore_headers: headers.map(|(name, _)| name.clone()).collect(),
            ..seen_to_vary
        }
    }

    fn search(&self, value: &Value, (path, name): (&mut String, &str), paths: &mut BTreeSet<String>) {
        let length = path.len();
        match value {
            Value::Array(items) => {
                path.push_str("[*]");
                items.iter().for_each(|item| self.search(item, (path, name), paths));
            }
            Value::Object(map) => {
                let is_keyed = self.given.keyed_by_id.contains(path);
                for (name, member) in map {
                    path.truncate(length);
                    if is_keyed {
                        path.push_str("[*]")
                    } else {
                        push_member(path, name)
                    }
                    self.search(member, (path, name), paths);
                }
            }
            _ if !paths.contains(path) && is_scalar(value) && self.varies(name, value) => {
                _ = paths.insert(path.clone())
            }
            _ => {}
        }
        path.truncate(length);
    }

    fn varies(&self, name: &str, value: &Value) -> bool {
        let text = text(value);
        let is_id = || {
            name.ends_with("Id")
                || matches!(name.to_ascii_lowercase().rsplit(['_', '-']).next(), Some("id" | "number" | "uid"))
        };
        // A short captured value, such as 1, turns up by chance, so it counts only as an id or a segment of a path.
        let holds = |variable: &String| {
            if variable.len() >= 6 {
                text.contains(variable)
            } else {
                (text == *variable && is_id())
                    || (text.contains('/') && text.split('/').any(|segment| segment == variable))
            }
        };
        self.variables.iter().any(holds)
            || self.is_recent(&text)
            || (self.is_write && (name.eq_ignore_ascii_case("id") || UUID.is_match(&text)))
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
