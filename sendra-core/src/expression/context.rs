//! Evaluates expressions and runs scripts among a file's variables and, after a request, its reply.

use std::cell::RefCell;

use rhai::{AST, Dynamic, EvalAltResult, Map, Scope};
use serde_json::Value;

use super::convert::{Mistake, to_json, to_rhai};
use super::numbers::IS_STRICT;
use super::{engine, source};
use crate::exchange::Response;
use crate::interrupt;
use crate::text::did_you_mean;
use crate::text::json::{brief, type_name};

/// Those of ours, for suggestions. Rhai has more.
const FUNCTIONS: &str = "now date from_unix unix format_date days hours minutes seconds milliseconds int float text uuid \
    base64_encode base64_decode base64url_encode base64url_decode hex_encode hex_decode url_encode url_decode url_query \
    md5 sha1 sha256 sha512 hmac_md5 hmac_sha1 hmac_sha256 hmac_sha512 jwt_header jwt_claims jwt_sign matches regex_find \
    regex_find_all regex_replace jsonpath xpath from_json to_json trimmed replaced sorted reversed unique sum fake_name fake_first_name \
    fake_last_name fake_email fake_phone fake_address len contains starts_with ends_with map filter all some";

/// The variables of a file.
pub(crate) trait Variables {
    /// Fails with the reason why it has no value.
    fn value(&self, name: &str) -> Result<Value, String>;
    fn has(&self, name: &str) -> bool;
    fn names(&self) -> Vec<String>;
    fn is_secret(&self, name: &str) -> bool;
}

pub(crate) struct NoVariables;

impl Variables for NoVariables {
    fn value(&self, name: &str) -> Result<Value, String> {
        Err(format!("the variable `{name}` is not defined"))
    }

    fn has(&self, _: &str) -> bool {
        false
    }

    fn names(&self) -> Vec<String> {
        vec![]
    }

    fn is_secret(&self, _: &str) -> bool {
        false
    }
}

/// Why an expression has no value.
#[derive(Debug, Clone)]
pub(crate) struct Failure {
    pub cause: String,
    /// It is wrong whatever the reply.
    pub is_mistake: bool,
}

impl From<String> for Failure {
    fn from(cause: String) -> Self {
        Self { cause, is_mistake: false }
    }
}

impl Failure {
    pub fn mistake(cause: String) -> Self {
        Self { cause, is_mistake: true }
    }
}

pub(crate) struct Context<'a> {
    variables: &'a dyn Variables,
    reply: Option<&'a Response>,
    /// The parts of the reply that have been asked for. Each is converted once, since a body may be large.
    converted: RefCell<Scope<'static>>,
}

fn joined<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>, between: Option<&str>) -> Dynamic {
    let mut map = Map::new();
    for (name, value) in pairs {
        let earlier = between.and_then(|between| Some(format!("{}{between}", map.get(name)?)));
        map.insert(name.into(), format!("{}{value}", earlier.unwrap_or_default()).into());
    }
    map.into()
}

fn part_of(reply: &Response, name: &str) -> Option<Result<Dynamic, String>> {
    Some(Ok(match name {
        "status" => i64::from(reply.status).into(),
        "headers" => joined(reply.headers.iter(), Some(", ")),
        "cookies" => joined(reply.set_cookies(), None),
        "body" => reply.text().as_ref().into(),
        "bytes" => Dynamic::from_blob(reply.body().to_vec()),
        "elapsed_ms" => (reply.elapsed.as_millis() as i64).into(),
        "redirects" => Dynamic::from_array(reply.redirects.iter().map(|hop| hop.location.as_str().into()).collect()),
        "json" => match reply.json() {
            Ok(json) => to_rhai(reply.exact_json().unwrap_or(json)),
            Err(error) => return Some(Err(format!("the body is not JSON: {error}"))),
        },
        _ => return None,
    }))
}

impl<'a> Context<'a> {
    pub fn new(variables: &'a dyn Variables, reply: Option<&'a Response>) -> Self {
        Self { variables, reply, converted: RefCell::default() }
    }

    /// Gives expressions one more value, which outranks a variable of its name.
    pub fn with(self, name: &str, value: &Value) -> Self {
        self.converted.borrow_mut().push_constant_dynamic(name, to_rhai(value));
        self
    }

    /// Runs `ast` with the values that `source` names, and `own`, which it may change. Also gives what it has set in `vars`,
    /// even if it then failed.
    pub fn run(
        &self,
        source: &str,
        ast: &AST,
        own: Option<(&str, &mut Dynamic)>,
    ) -> (Result<Dynamic, Failure>, Vec<(String, Value)>) {
        let (mut scope, names) = (self.converted.borrow_mut(), source::names(source));
        let mut is_strict = own.is_none();
        for name in &names {
            if !scope.contains(name)
                && let Some(Ok(part)) = self.reply.and_then(|reply| part_of(reply, name))
            {
                scope.push_constant_dynamic(*name, part);
            }
        }
        let (kept, mut size) = (scope.len(), self.reply.map_or(0, |reply| reply.body().len()));
        for name in names.iter().filter(|name| self.variables.has(name) && !(**name == "json" && self.reply.is_some()))
        {
            if !scope.contains(name)
                && let Ok(value) = self.variables.value(name)
            {
                size += value.as_str().map_or(0, str::len);
                scope.push_constant_dynamic(*name, to_rhai(&value));
                is_strict |= !source.contains(&format!("let {name}"));
            }
        }
        let uses_all = names.contains(&"vars");
        let all = if uses_all { self.variables.names() } else { vec![] };
        let before: serde_json::Map<_, _> = all
            .into_iter()
            .filter_map(|name| Some((self.variables.value(&name).ok()?, name)))
            .map(|(value, name)| (name, value))
            .collect();
        let (before, vars_at) = (Value::Object(before), scope.len());
        scope.push_dynamic("vars", to_rhai(&before));
        let own = own.map(|(name, value)| {
            size += value
                .as_map_ref()
                .ok()
                .and_then(|map| Some(map.get("body")?.as_immutable_string_ref().ok()?.len()))
                .unwrap_or(0);
            scope.push_dynamic(name, std::mem::take(value));
            (name, value)
        });
        IS_STRICT.set(is_strict || uses_all);
        let result = engine::run(ast, &mut scope, size);
        if let Some((name, value)) = own {
            *value = scope.remove(name).unwrap_or_default();
        }
        scope.rewind(vars_at + 1);
        let after = scope.remove::<Dynamic>("vars").filter(|_| uses_all);
        scope.rewind(kept);
        let result = result.map_err(|error| self.explain(&error, source));
        let is_changed =
            |(name, value): &(String, Value)| before.get(name).is_none_or(|old| !crate::text::json::equal(old, value));
        match after.as_ref().map(to_json) {
            Some(Ok(Value::Object(after))) => (result, after.into_iter().filter(is_changed).collect()),
            Some(Err(cause)) => (result.and(Err(Failure::mistake(format!("vars: {cause}")))), vec![]),
            _ => (result, vec![]),
        }
    }

    fn undefined(&self, name: &str, source: &str) -> Failure {
        let Err(cause) = self.variables.value(name) else {
            return Failure::mistake(format!("`{name}` is not known here"));
        };
        // An earlier step has failed to give it, which is no mistake of this one.
        if self.variables.has(name) {
            return cause.into();
        }
        Failure::mistake(match name {
            "event" => "`event` is known only in `stream.until`; a reply or a message is `json`".into(),
            "json" | "body" | "status" | "headers" => format!(
                "there is no reply yet to give `{name}`; use `event` in `stream.until`, and elsewhere a variable from `set`"
            ),
            _ if source.trim() == name && !cause.ends_with('?') => {
                format!("the variable `{name}` is not defined; as text it is written '\"{name}\"'")
            }
            _ => cause,
        })
    }

    fn explain(&self, error: &EvalAltResult, source: &str) -> Failure {
        match error.unwrap_inner() {
            EvalAltResult::ErrorRuntime(thrown, _) => match thrown.read_lock::<Mistake>() {
                Some(mistake) => Failure::mistake(mistake.0.clone()),
                None => thrown.to_string().into(),
            },
            EvalAltResult::ErrorVariableNotFound(name, _) => match self.reply.and_then(|reply| part_of(reply, name)) {
                Some(Err(cause)) => cause.into(),
                _ => self.undefined(name, source),
            },
            EvalAltResult::ErrorFunctionNotFound(signature, _) => {
                let (name, types) = signature.split_once(" (").unwrap_or((signature, ""));
                let types = types
                    .strip_suffix(')')
                    .unwrap_or(types)
                    .replace("()", "null")
                    .replace("&str | ImmutableString | String", "text");
                let suggestion = did_you_mean(name, FUNCTIONS.split(' ').filter(|known| *known != name));
                let is_known =
                    !name.starts_with(char::is_alphabetic) || FUNCTIONS.split(' ').any(|known| known == name);
                if is_known || types.contains("null") {
                    format!("`{name}` cannot take {types}").into()
                } else {
                    Failure::mistake(format!("there is no function `{name}` for ({types}){suggestion}"))
                }
            }
            EvalAltResult::ErrorAssignmentToConstant(name, _) => {
                Failure::mistake(format!("`{name}` cannot be changed; compare with ==, or in a script set vars.{name}"))
            }
            EvalAltResult::ErrorDotExpr(cause, _) if cause.contains("'length'") && !cause.contains("'()'") => {
                Failure::mistake("the length is `len()`".into())
            }
            EvalAltResult::ErrorNonPureMethodCallOnConstant(name, _) => {
                Failure::mistake(format!("`{name}` changes a value in place; copy the value with `let` first"))
            }
            EvalAltResult::ErrorDataRace(..) => Failure::mistake(
                "a function uses the very value that it is called on; copy what it needs with `let` first".into(),
            ),
            EvalAltResult::ErrorTerminated(..) if interrupt::is_set() => "the run was interrupted".to_owned().into(),
            EvalAltResult::ErrorTerminated(..) => engine::too_slow().into(),
            _ if source.contains('\n') => error.to_string().into(),
            other => other.to_string().split(" (line ").next().unwrap_or_default().replace("type '()'", "null").into(),
        }
    }

    fn dynamic(&self, source: &str) -> Result<Dynamic, Failure> {
        let ast = engine::compile(source).map_err(|error| Failure::mistake(error.0.to_string()))?;
        self.run(source, &ast, None).0
    }

    pub fn value(&self, source: &str) -> Result<Value, Failure> {
        Ok(to_json(&self.dynamic(source)?)?)
    }

    pub fn condition(&self, source: &str) -> Result<bool, Failure> {
        match self.value(source)? {
            Value::Bool(holds) => Ok(holds),
            Value::Null => Err("it gives null, and must give true or false".to_owned().into()),
            other => Err(Failure::mistake(format!(
                "it gives the {} {}, and must give true or false",
                type_name(&other),
                brief(&other)
            ))),
        }
    }

    /// Such as `json.free is 7, and stock - 3 is 8`. Nothing, if it compares only literals.
    pub fn sides(&self, source: &str) -> Option<String> {
        let shown = |side: &str| {
            // What is made of a secret would not be known as one.
            if source::names(side).iter().any(|name| self.variables.has(name) && self.variables.is_secret(name)) {
                return None;
            }
            let value = self.dynamic(side).ok()?;
            let duration = value.read_lock::<jiff::SignedDuration>().map(|duration| format!("{:#}", *duration));
            Some(format!("{side} is {}", duration.or_else(|| to_json(&value).ok().as_ref().map(brief))?))
        };
        let sides: indexmap::IndexSet<_> = source::sides(source).into_iter().filter_map(shown).collect();
        (!sides.is_empty()).then(|| Vec::from_iter(sides).join(", and "))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn value(source: &str) -> Result<Value, Failure> {
        let body = r#"{"n": 7, "text": "7", "big": 18446744073709551615, "at": "2027-01-08T02:00:00+02:00", "list": [3, 1, 3]}"#;
        Context::new(&NoVariables, Some(&Response::new(200, Default::default(), body))).value(source)
    }

    #[test]
    fn each_function_gives_its_known_answer() {
        let token = "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.eyJzdWIiOiIxIn0";
        for (source, expected) in [
            ("int(json.text) + json.n + int(1.9)", json!(15)),
            (r#"text(json.n) + json.text + "-" + 1"#, json!("77-1")),
            ("[json.big, json.big > 1, json.big == json.big]", json!([u64::MAX, true, true])),
            ("date(json.at) + days(1) - minutes(30)", json!("2027-01-08T23:30:00Z")),
            (
                r#"[json.at == date("2027-01-08"), now() + seconds(5) > now(), json.none == date(0)]"#,
                json!([true, true, false]),
            ),
            (r#"date("8.1.2027", "%d.%m.%Y") - from_unix(1799366400 - 90) == minutes(1.5)"#, json!(true)),
            (r#"[format_date(json.at, "%F"), unix(json.at)]"#, json!(["2027-01-08", 1_799_366_400])),
            (
                r#"[base64_encode("??>"), base64url_encode("??>a"), base64url_decode("Pz8-YQ==")]"#,
                json!(["Pz8+", "Pz8-YQ", "??>a"]),
            ),
            (
                r#"[url_encode("a b/é"), url_decode("a%20b"), url_query("/x?a=1+2#f", "a")]"#,
                json!(["a%20b%2F%C3%A9", "a b", "1 2"]),
            ),
            (
                r#"[md5("abc"), sha1("abc")]"#,
                json!(["900150983cd24fb0d6963f7d28e17f72", "a9993e364706816aba3e25717850c26c9cd0d89d"]),
            ),
            (
                r#"base64_encode(hex_decode(hmac_sha256("Jefe", "what do ya want for nothing?")))"#,
                json!("W9zBRr9gdU5qBCQmCJV1x1oAPwidJzmDnexYuWTsOEM="),
            ),
            (&format!(r#"jwt_sign(#{{sub: "1"}}, "k").starts_with("{token}.")"#), json!(true)),
            (r#"jwt_claims(jwt_sign(#{sub: "1"}, "k", "HS512")).sub"#, json!("1")),
            (
                r#"[matches("ab1", `\d`), regex_find("id=12", `=(\d+)`), regex_replace("a1b2", `\d`, "")]"#,
                json!([true, "12", "ab"]),
            ),
            (r#"[jsonpath(json, "$.list[?@ > 1]"), xpath("<a><b>x</b></a>", "//b")]"#, json!([[3, 3], "x"])),
            (
                "[sorted(json.list), unique(json.list), sum(json.list), reversed([1, 2])]",
                json!([[1, 3, 3], [3, 1], 7, [2, 1]]),
            ),
            (
                "[fake_name(1) == fake_name(1), fake_email(1) != fake_email(2), fake_address(1).len()]",
                json!([true, true, 3]),
            ),
            (r#"replaced(trimmed(" a.b "), ".", "$1")"#, json!("a$1b")),
            ("json.list.filter(|n| n < json.list[0] && json.list.some(|m| m > n))", json!([1])),
            ("from_json(to_json([json.n, ()]))", json!([7, null])),
        ] {
            assert_eq!(value(source).map_err(|failure| failure.cause), Ok(expected), "{source}");
        }
    }

    #[test]
    fn a_mistake_is_told_from_a_reply_that_lacks_something() {
        for (source, is_mistake, cause) in [
            ("json.text + 1", true, "int(…)"),
            ("1 != json.text", true, "compares a number and the text"),
            ("sortd(json.list)", true, "did you mean `sorted`?"),
            ("stock", true, "`stock` is not defined"),
            ("!(json.none > 5)", false, "`>` cannot take null"),
            ("json.list.filter(|n| json.none < n) == []", false, "`<` cannot take null"),
            ("json.at > 5", false, "cannot take text and a number"),
            ("json.none < date(0)", false, "null"),
            ("json.text.length", true, "`len()`"),
            ("json.none + 1", false, "`+` cannot take null"),
            ("date(json.n > 1)", false, "true is not a date"),
        ] {
            let failure = value(source).unwrap_err();
            assert!(failure.is_mistake == is_mistake && failure.cause.contains(cause), "{source}: {failure:?}");
        }
    }
}
