//! Fills the `{{ }}` of a request with variables and expressions.

use std::borrow::Cow;

use serde_json::Value;

use super::template::{self, Token};
use super::{Auth, Request, Scope, Variable};
use crate::assertions::Slot;
use crate::expression::{Context, Failure, Variables};
use crate::text::{is_no_segment, json};

/// What stands between `{{` and `}}`, worked out.
struct Filled {
    value: Value,
    /// In text it is written as JSON, so a string has quotes.
    as_json: bool,
    /// As a whole JSON value it keeps its type.
    is_typed: bool,
}

impl Scope<'_> {
    fn computed(&self, source: &str) -> Result<Value, String> {
        let value = Context::new(self, None).value(source).map_err(|failure| {
            // `api-key` is more likely a name than a subtraction.
            let name = self.value(source).err().filter(|_| failure.is_mistake && template::may_be_a_name(source));
            name.unwrap_or_else(|| format!("{{{{ {source} }}}}: {}", failure.cause))
        })?;
        // A function may give another value on each run, which a snapshot must allow for.
        if source.contains('(') && json::is_scalar(&value) {
            self.drawn.borrow_mut().push(json::text(&value).into_owned());
        }
        Ok(value)
    }

    fn fill(&self, hole: &str) -> Result<Filled, String> {
        let (name, filter) = if self.is_taken(hole) { (hole, None) } else { template::split(hole) };
        let is_variable = template::is_word(name) || self.has(name);
        let as_json = filter == Some("json");
        let mut value = if is_variable { self.value_of(name, as_json)? } else { self.computed(name)? };
        let what = || if is_variable { format!("the variable `{name}`") } else { format!("`{name}`") };
        match filter {
            None | Some("json") => {}
            Some("url") => match json::text(&value).as_ref() {
                text if is_no_segment(text) || value.is_null() => {
                    return Err(format!("{} is `{text}`, which as a path segment would reach another route", what()));
                }
                text => value = crate::text::path_segment(text).into(),
            },
            Some("sample") => {
                value = crate::schema::sample(&json::text(&value))
                    .ok_or_else(|| format!("{} is not a JSON Schema that a value can be drawn from", what()))?;
            }
            Some(other) => return Err(format!("`{other}` is no filter; there are `json`, `sample` and `url`")),
        }
        Ok(Filled { value, as_json, is_typed: as_json || !is_variable })
    }

    fn text_in(&self, hole: &str) -> Result<String, String> {
        match self.fill(hole)? {
            Filled { value, as_json: true, .. } => Ok(json::written(&value)),
            Filled { value: Value::Null, is_typed: true, .. } => {
                Err(format!("{{{{ {hole} }}}} gives null, as a missing member does; for empty text add ?? \"\""))
            }
            Filled { value, .. } => Ok(json::text(&value).into_owned()),
        }
    }

    /// Text with its holes filled. What is put in is not searched again.
    pub fn render<'t>(&self, text: &'t str) -> Result<Cow<'t, str>, String> {
        if !text.contains("{{") {
            return Ok(text.into());
        }
        let piece = |token| match token {
            Token::Text(text) => Ok(Cow::from(text)),
            Token::Hole(hole) => self.text_in(hole).map(Cow::from),
        };
        template::tokens(text).map(piece).collect::<Result<String, _>>().map(Cow::from)
    }

    /// A name with its holes filled, or as it stands if one cannot be. Secrets that are too short to be found again
    /// are masked at once.
    pub fn render_name(&self, name: &str) -> String {
        self.masking.set(true);
        let rendered = self.render(name).map_or_else(|_| name.to_owned(), Cow::into_owned);
        self.masking.set(false);
        rendered
    }

    /// Text in which both `${NAME}` and `{{name}}` are replaced.
    pub(super) fn expand_and_render(&self, text: &str) -> Result<String, String> {
        let piece = |token| match token {
            Token::Text(text) => self.expand(text),
            Token::Hole(hole) => self.fill(hole).map(|filled| json::text(&filled.value).into_owned()),
        };
        template::tokens(text).map(piece).collect()
    }

    /// Works out one of a file's own `variables`.
    pub fn declared(&self, written: &Value) -> Variable {
        let worked_out = match written.as_str().filter(|text| text.contains('{')) {
            Some(text) => {
                match template::only_hole(text).filter(|hole| !hole.contains('|') && !template::is_word(hole)) {
                    Some(hole) if !self.has(hole) => self.computed(hole).map(Variable::Written),
                    _ => self.expand_and_render(text).map(Variable::Text),
                }
            }
            None if written.is_string() && crate::text::long::digits(written).is_none() => {
                Ok(Variable::Text(json::text(written).into_owned()))
            }
            None => self.rendered(written).map(Variable::Written),
        };
        worked_out.unwrap_or_else(Variable::Missing)
    }

    /// The value of a key that takes an expression. What is no string stands for itself.
    pub fn evaluate(&self, written: &Value, context: &Context) -> Result<Value, Failure> {
        match written.as_str() {
            Some(source) => context.value(source),
            None => Ok(self.rendered(written)?),
        }
    }

    /// A value under `with`, where a lone variable keeps its type.
    pub fn argument(&self, written: &Value) -> Result<Value, String> {
        match written.as_str().and_then(template::only_hole) {
            Some(hole) => Ok(self.fill(hole)?.value),
            None => self.rendered(written),
        }
    }

    fn rendered(&self, written: &Value) -> Result<Value, String> {
        let mut value = written.clone();
        self.render_json(&mut value, false)?;
        Ok(value)
    }

    /// With `wants_numbers`, a variable's text that spells a number becomes one.
    fn render_json(&self, value: &mut Value, wants_numbers: bool) -> Result<(), String> {
        match value {
            Value::Array(items) => items.iter_mut().try_for_each(|item| self.render_json(item, wants_numbers))?,
            Value::Object(members) => {
                members.values_mut().try_for_each(|member| self.render_json(member, wants_numbers))?;
            }
            Value::String(text) if text.contains("{{") => {
                *value = match template::only_hole(text).map(|hole| self.fill(hole)).transpose()? {
                    Some(Filled { value, is_typed: true, .. }) => value,
                    Some(Filled { value, .. }) if wants_numbers => {
                        json::parse_exact(&json::text(&value)).unwrap_or(value)
                    }
                    Some(Filled { value, .. }) => json::text(&value).into_owned().into(),
                    None => self.render(text)?.into_owned().into(),
                };
            }
            _ => {}
        }
        Ok(())
    }

    /// Fills each place that `each` leads to, and gives the first failure.
    pub fn render_slots(&self, each: impl FnOnce(&mut dyn FnMut(Slot))) -> Result<(), String> {
        let mut failure = None;
        each(&mut |slot| {
            let result = match slot {
                Slot::Text(text) if !text.contains("{{") => Ok(()),
                Slot::Text(text) => self.render(text).map(Cow::into_owned).map(|rendered| *text = rendered),
                Slot::Json(value) => self.render_json(value, false),
                Slot::Number(value) => self.render_json(value, true),
            };
            failure = failure.take().or(result.err());
        });
        failure.map_or(Ok(()), Err)
    }

    pub fn render_auth(&self, auth: &mut Auth) -> Result<(), String> {
        self.render_slots(|visit| auth.texts().into_iter().map(Slot::Text).for_each(visit))
    }

    /// The messages of a conversation are left, since each may use what an earlier one captured.
    pub fn render_request(&self, request: &mut Request) -> Result<(), String> {
        request.auth.iter_mut().try_for_each(|auth| self.render_auth(auth))?;
        self.render_slots(|visit| request.each_template(visit))?;
        request.assertions.iter_mut().try_for_each(|assertions| assertions.take_numbers())
    }
}
