//! Secrets in stored replies.
//!
//! A secret that a variable holds is stored as `{{secret NAME}}`, and compared with what that variable holds now. Any
//! other is stored as a mask, which any value fits, and is named as not compared. So a verdict follows from the
//! snapshot and the real reply, and never from what else a run has met.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::{Body, Reply};
use crate::exchange::named::{self, Author};
use crate::exchange::{MASK, Redactor};
use crate::text::json::{self, push_member};

const REFERENCE_START: &str = "{{secret ";
/// Ends a reference that stands for a number.
const AS_NUMBER: &str = " | json}}";

/// Takes the secrets out of a reply that is to be stored.
pub(crate) struct Concealer<'a> {
    redactor: Redactor,
    /// The name of each secret variable, by its value.
    variables: &'a BTreeMap<String, String>,
}

impl<'a> Concealer<'a> {
    pub fn new(redactor: &Redactor, variables: &'a BTreeMap<String, String>) -> Self {
        Self { redactor: redactor.with(&variables.keys().cloned().collect::<Vec<_>>()), variables }
    }

    pub fn conceal(&self, reply: &mut Reply) {
        for (name, value) in reply.headers.iter_mut().filter(|(name, _)| *name != "set-cookie") {
            self.text(if name.starts_with("access-control") { "" } else { name }, value);
        }
        match &mut reply.body {
            Body::Json(value) => self.json("", value),
            Body::Text(lines) => change_lines(lines, |text| self.text("", text)),
            Body::Sha256(_) => {}
        }
    }

    fn text(&self, name: &str, text: &mut String) {
        let is_credential = named::is_credential(name, text, Author::Server);
        self.redactor.replace(text, |secret, _| match self.variables.get(secret) {
            Some(variable) => format!("{REFERENCE_START}{variable}}}}}"),
            // Each line is fitted by itself.
            None => vec![MASK; secret.lines().count()].join("\n"),
        });
        if is_credential && !text.contains(REFERENCE_START) && !text.contains(MASK) {
            MASK.clone_into(text);
        }
    }

    fn json(&self, name: &str, value: &mut Value) {
        match value {
            Value::String(text) => self.text(name, text),
            Value::Number(number) => {
                let mut text = number.to_string();
                self.text("", &mut text);
                if let Some(variable) = self.variables.get(&number.to_string()).filter(|_| text.contains("{{")) {
                    *value = format!("{REFERENCE_START}{variable}{AS_NUMBER}").into();
                } else if text == MASK {
                    *value = text.into();
                }
            }
            Value::Array(items) => {
                for item in items.iter_mut() {
                    self.json(name, item);
                }
            }
            Value::Object(members) => {
                let concealed = std::mem::take(members).into_iter().map(|(mut name, mut member)| {
                    self.json(&name, &mut member);
                    self.text("", &mut name);
                    (name, member)
                });
                *members = concealed.collect();
            }
            Value::Bool(_) | Value::Null => {}
        }
    }
}

pub(super) fn change_lines(lines: &mut Vec<String>, change: impl FnOnce(&mut String)) {
    let mut text = lines.concat();
    change(&mut text);
    *lines = text.split_inclusive('\n').map(str::to_owned).collect();
}

/// Whether `stored` has masks, and `real` is the same with something in the place of each.
pub(crate) fn fits_masked(stored: &str, real: &str) -> bool {
    #[expect(clippy::unwrap_used, reason = "a constant pattern")]
    static ANY_MASK: LazyLock<Regex> = LazyLock::new(|| Regex::new(&format!(r"{MASK}(\.[-A-Za-z0-9._~]+)?")).unwrap());
    if !stored.contains(MASK) {
        return false;
    }
    let pieces: Vec<_> = ANY_MASK.split(stored).collect();
    let [first, between @ .., last] = &pieces[..] else { return false };
    let Some(mut rest) = real.strip_prefix(first).and_then(|rest| rest.strip_suffix(last)) else { return false };
    for piece in between {
        match rest.split_once(piece) {
            Some((_, after)) => rest = after,
            None => return false,
        }
    }
    !rest.is_empty()
}

/// Calls `visit` on each string, number and member's name, with a JSONPath that has `*` for indexes.
fn each_scalar(value: &mut Value, path: &mut String, visit: &mut impl FnMut(&str, &mut Value)) {
    let length = path.len();
    match value {
        Value::Array(items) => {
            path.push_str("[*]");
            for item in items.iter_mut() {
                each_scalar(item, path, visit);
            }
        }
        Value::Object(members) => {
            for (name, mut member) in std::mem::take(members) {
                path.truncate(length);
                path.push_str(".*");
                let mut key = Value::from(name);
                visit(path, &mut key);
                let name = json::text(&key).into_owned();
                path.truncate(length);
                push_member(path, &name);
                each_scalar(&mut member, path, visit);
                members.insert(name, member);
            }
        }
        Value::String(_) | Value::Number(_) => visit(path, value),
        Value::Bool(_) | Value::Null => {}
    }
    path.truncate(length);
}

/// [`each_scalar`] for a whole reply: its headers, and its JSON or each line of its text.
fn each_place(reply: &mut Reply, visit: &mut impl FnMut(&str, &mut Value)) {
    let mut on_text = |place: &str, text: &mut String| {
        let mut value = Value::from(std::mem::take(text));
        visit(place, &mut value);
        *text = json::text(&value).into_owned();
    };
    for (name, value) in &mut reply.headers {
        on_text(&format!("the header {name}"), value);
    }
    match &mut reply.body {
        Body::Json(value) => each_scalar(value, &mut "$".into(), visit),
        Body::Text(lines) => {
            for line in lines.iter_mut() {
                on_text("parts of the body", line);
            }
        }
        Body::Sha256(_) => {}
    }
}

fn holds(reply: &Reply, part: &str) -> bool {
    fn in_json(value: &Value, part: &str) -> bool {
        match value {
            Value::String(text) => text.contains(part),
            Value::Array(items) => items.iter().any(|item| in_json(item, part)),
            Value::Object(members) => members.iter().any(|(name, member)| name.contains(part) || in_json(member, part)),
            _ => false,
        }
    }
    reply.headers.values().any(|value| value.contains(part))
        || match &reply.body {
            Body::Json(value) => in_json(value, part),
            Body::Text(lines) => lines.iter().any(|line| line.contains(part)),
            Body::Sha256(_) => false,
        }
}

/// The places where a reply holds masks.
pub(crate) fn masked_places(reply: &Reply) -> Vec<String> {
    let mut places = BTreeSet::new();
    if holds(reply, MASK) {
        each_place(&mut reply.clone(), &mut |place, value| {
            places.extend(json::text(value).contains(MASK).then(|| place.to_owned()));
        });
    }
    places.into_iter().collect()
}

/// Makes a stored reply and a real one comparable: gives the stored one with what its variables hold now, and puts
/// its masks where the real one fits them. Nothing, if it has no secret.
pub(crate) fn align(stored: &Reply, real: &mut Reply, variable: &dyn Fn(&str) -> Option<String>) -> Option<Reply> {
    #[expect(clippy::unwrap_used, reason = "a constant pattern")]
    static REFERENCE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{\{secret ([^|{}]+?)( \| json)?\}\}").unwrap());
    if !holds(stored, MASK) && !holds(stored, REFERENCE_START) {
        return None;
    }
    let mut resolved = stored.clone();
    let (mut masked, mut plain) = (HashMap::<String, BTreeSet<String>>::new(), HashSet::new());
    each_place(&mut resolved, &mut |place, value| {
        let mut text = json::text(value).into_owned();
        if text.contains(REFERENCE_START) {
            let is_number = text.ends_with(AS_NUMBER);
            text =
                REFERENCE.replace_all(&text, |found: &Captures| variable(&found[1]).unwrap_or(found[0].into())).into();
            *value = json::parse_exact(&text).ok().filter(|_| is_number).unwrap_or_else(|| text.as_str().into());
        }
        if text.contains(MASK) {
            masked.entry(place.to_owned()).or_default().insert(text);
        } else {
            plain.insert(json::hash(&(place, text)));
        }
    });
    if let Body::Text(lines) = &mut resolved.body {
        change_lines(lines, |_| ());
    }
    each_place(real, &mut |place, value| {
        let text = json::text(value).into_owned();
        let fitting = masked.get(place).into_iter().flatten().filter(|stored| fits_masked(stored, &text));
        // In a list, only some of the elements may be masked.
        if let Some(stored) =
            fitting.max_by_key(|stored| stored.len()).filter(|_| !plain.contains(&json::hash(&(place, &text))))
        {
            *value = stored.as_str().into();
        }
    });
    Some(resolved)
}

/// Whether a value holds something in the place of a secret.
pub(super) fn has_stand_in(text: &str) -> bool {
    text.contains(MASK) || text.contains(REFERENCE_START)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_variable_is_compared_and_another_secret_is_named() {
        let reply = |owner: &str, pin: u32, token: &str| Reply {
            status: 200,
            headers: BTreeMap::new(),
            body: Body::Json(json!({"owner": format!("<{owner}>"), "pin": pin, "list": [{"token": token}]})),
        };
        let variables = [("ada@x.io".to_owned(), "me".to_owned()), ("4711".to_owned(), "pin".to_owned())].into();
        let mut stored = reply("ada@x.io", 4711, "a1b2c3d4e5");
        Concealer::new(&Redactor::empty(), &variables).conceal(&mut stored);
        let expected = json!({"owner": "<{{secret me}}>", "pin": "{{secret pin | json}}", "list": [{"token": MASK}]});
        assert_eq!((&stored.body, masked_places(&stored)), (&Body::Json(expected), vec!["$.list[*].token".to_owned()]));

        let now = |name: &str| Some(if name == "me" { "bob@x.io" } else { "1234" }.to_owned());
        let agrees = |mut real: Reply| align(&stored, &mut real, &now) == Some(real);
        assert!(agrees(reply("bob@x.io", 1234, "another")));
        assert!(!agrees(reply("ada@x.io", 1234, "another")));
        assert!(!agrees(reply("bob@x.io", 1234, "")));
    }
}
