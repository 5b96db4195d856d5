//! What an operation's refusals said about its inputs.

use rand::RngExt;
use rand::seq::IndexedRandom;
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::guess::quoted;
use super::{Draft, Generator};
use crate::exchange::Response;
use crate::resources::plain;
use crate::schema::{FRESH, Rng};

#[derive(Debug, Clone, Default)]
struct Lesson {
    /// Refusals that named it when it was sent.
    blamed: u32,
    /// Refusals that named it when it was not.
    missed: u32,
    /// It was part of a request that was accepted.
    accepted: bool,
    /// Values that refusals listed.
    offered: Vec<Value>,
}

/// By the input's name.
#[derive(Debug, Clone, Default)]
pub(crate) struct Lessons {
    by_name: FxHashMap<String, Lesson>,
    /// The operation has been refused so often that any value is worth a try.
    pub is_desperate: bool,
}

/// The words of a refusal. Frameworks echo the whole request under `input`, which names every field.
fn message(value: &Value, out: &mut String) {
    match value {
        Value::String(text) => out.extend([text, " "]),
        Value::Array(items) => items.iter().for_each(|item| message(item, out)),
        Value::Object(map) => map
            .iter()
            .filter(|(key, _)| !matches!(key.as_str(), "input" | "url" | "link" | "info" | "path" | "instance"))
            .for_each(|(key, member)| {
                out.extend([key, " "].into_iter().filter(|_| {
                    ![
                        "message",
                        "detail",
                        "error",
                        "type",
                        "code",
                        "name",
                        "title",
                        "description",
                        "status",
                        "location",
                    ]
                    .contains(&key.as_str())
                }));
                message(member, out);
            }),
        _ => {}
    }
}

fn names_in<'a>(value: &'a Value, found: &mut Vec<&'a str>) {
    value.as_array().into_iter().flatten().for_each(|item| names_in(item, found));
    for (name, member) in value.as_object().into_iter().flatten() {
        found.push(name);
        names_in(member, found);
    }
}

impl Lessons {
    /// Whether an optional input should be sent, if its refusals have said.
    pub fn wants(&self, name: &str, rng: &mut Rng) -> Option<bool> {
        let lesson = self.by_name.get(name)?;
        match () {
            () if lesson.missed > 0 && rng.random_ratio(3, 4) => Some(true),
            () => (lesson.blamed > 0 && !lesson.accepted && rng.random_ratio(5, 6)).then_some(false),
        }
    }

    pub fn offer(&self, name: &str, rng: &mut Rng) -> Option<&Value> {
        self.by_name.get(name)?.offered.choose(rng).filter(|_| rng.random())
    }

    /// Learns from the reply to a request that was meant to succeed.
    pub fn learn(&mut self, generator: &Generator, draft: &Draft, response: &Response) {
        const MOST_OFFERED: usize = 24;
        let operation = generator.operation(draft.operation);
        let mut sent: Vec<_> = operation
            .parameters
            .iter()
            .zip(&draft.parameters)
            .filter(|(_, value)| value.is_some())
            .map(|(parameter, _)| parameter.name.as_str())
            .collect();
        draft.body.iter().for_each(|(_, body)| names_in(body, &mut sent));
        if response.is_success() {
            return sent
                .iter()
                .for_each(|name| self.by_name.get_mut(*name).into_iter().for_each(|lesson| lesson.accepted = true));
        }
        let mut text = String::new();
        response.json().map_or_else(|_| text = response.text().into_owned(), |_| ());
        response.json().inspect(|body| message(body, &mut text)).ok();
        let text = crate::text::cut(&text, 2000);
        let words: Vec<_> = text
            .split(|c: char| !c.is_alphanumeric() && !"_-".contains(c))
            .map(plain)
            .filter(|word| !word.is_empty())
            .collect();
        let pairs: Vec<_> = words.windows(2).map(<[String]>::concat).collect();
        let names = &generator.layout(operation).names;
        for (name, spelt) in names.iter().filter(|(_, spelt)| words.contains(spelt) || pairs.contains(spelt)) {
            let lesson = self.by_name.entry(name.clone()).or_default();
            if !sent.contains(&name.as_str()) {
                lesson.missed += 1;
                continue;
            }
            lesson.blamed += 1;
            for word in quoted(&text)
                .filter(|word| !FRESH.is_match(word) && plain(word.rsplit('.').next().unwrap_or(word)) != *spelt)
                .map(Value::from)
            {
                if lesson.offered.len() < MOST_OFFERED && !lesson.offered.contains(&word) {
                    lesson.offered.push(word);
                }
            }
        }
    }
}
