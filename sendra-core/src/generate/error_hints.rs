//! Hints from an operation's error replies: which inputs they blame or miss, and which values they offer.

use rand::RngExt;
use rand::seq::IndexedRandom;
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::Draft;
use super::guess::quoted;
use crate::exchange::Response;
use crate::openapi::Operation;
use crate::resources::plain;
use crate::schema::{FRESH, Rng};

#[derive(Debug, Clone, Default)]
struct Hint {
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
pub(crate) struct ErrorHints {
    by_name: FxHashMap<String, Hint>,
    /// The operation has been refused so often that any value is worth a try.
    pub tries_any_value: bool,
}

/// The words of a refusal. Frameworks echo the whole request under `input`, which names every field.
fn message(value: &Value, out: &mut String) {
    match value {
        Value::String(text) => out.extend([text, " "]),
        Value::Array(items) => {
            for item in items {
                message(item, out);
            }
        }
        Value::Object(map) => {
            for (key, member) in map
                .iter()
                .filter(|(key, _)| !matches!(key.as_str(), "input" | "url" | "link" | "info" | "path" | "instance"))
            {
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
            }
        }
        _ => {}
    }
}

fn names_in<'a>(value: &'a Value, found: &mut Vec<&'a str>) {
    for item in value.as_array().into_iter().flatten() {
        names_in(item, found);
    }
    for (name, member) in value.as_object().into_iter().flatten() {
        found.push(name);
        names_in(member, found);
    }
}

impl ErrorHints {
    /// Whether an optional input should be sent, if its refusals have said.
    pub fn should_send(&self, name: &str, rng: &mut Rng) -> Option<bool> {
        let hint = self.by_name.get(name)?;
        if hint.missed > 0 && rng.random_ratio(3, 4) {
            Some(true)
        } else {
            (hint.blamed > 0 && !hint.accepted && rng.random_ratio(5, 6)).then_some(false)
        }
    }

    pub fn offer(&self, name: &str, rng: &mut Rng) -> Option<&Value> {
        self.by_name.get(name)?.offered.choose(rng).filter(|_| rng.random())
    }

    /// Learns from the reply to a request that was meant to succeed.
    pub fn learn(&mut self, operation: &Operation, names: &[(String, String)], draft: &Draft, response: &Response) {
        const MAX_OFFERED: usize = 24;
        let mut sent: Vec<_> = operation
            .parameters
            .iter()
            .zip(&draft.parameters)
            .filter(|(_, value)| value.is_some())
            .map(|(parameter, _)| parameter.name.as_str())
            .collect();
        if let Some((_, body)) = &draft.body {
            names_in(body, &mut sent);
        }
        if response.is_success() {
            for name in sent {
                if let Some(hint) = self.by_name.get_mut(name) {
                    hint.accepted = true;
                }
            }
            return;
        }
        let mut text = String::new();
        match response.json() {
            Ok(body) => message(body, &mut text),
            Err(_) => text = response.text().into_owned(),
        }
        let text = crate::text::cut(&text, 2000);
        let words: Vec<_> = text
            .split(|c: char| !c.is_alphanumeric() && !"_-".contains(c))
            .map(plain)
            .filter(|word| !word.is_empty())
            .collect();
        let pairs: Vec<_> = words.windows(2).map(<[String]>::concat).collect();
        for (name, spelt) in names.iter().filter(|(_, spelt)| words.contains(spelt) || pairs.contains(spelt)) {
            let hint = self.by_name.entry(name.clone()).or_default();
            if !sent.contains(&name.as_str()) {
                hint.missed += 1;
                continue;
            }
            hint.blamed += 1;
            for word in quoted(&text)
                .filter(|word| !FRESH.is_match(word) && plain(word.rsplit('.').next().unwrap_or(word)) != *spelt)
                .map(Value::from)
            {
                if hint.offered.len() < MAX_OFFERED && !hint.offered.contains(&word) {
                    hint.offered.push(word);
                }
            }
        }
    }
}
