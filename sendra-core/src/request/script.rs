//! `pre_request` and `post_request`.

use rhai::{AST, Array, Dynamic, Map};

use super::Scope;
use crate::exchange::{Headers, Prepared, Response};
use crate::expression::{self, Context, Failure};

pub(crate) struct Script<'a> {
    source: &'a str,
    ast: AST,
}

impl<'a> Script<'a> {
    pub fn compile(key: &str, source: Option<&'a str>) -> Result<Option<Self>, String> {
        let Some(source) = source else { return Ok(None) };
        let ast = expression::compile(source).map_err(|error| format!("{key}: {error}"))?;
        Ok(Some(Self { source, ast }))
    }

    /// Keeps what the script has set in `vars`.
    fn run(&self, scope: &Scope, reply: Option<&Response>, own: (&str, &mut Dynamic)) -> Result<Dynamic, Failure> {
        let (result, assigned) = Context::new(scope, reply).run(self.source, &self.ast, Some(own));
        for (name, value) in assigned {
            scope.assign(&name, value).map_err(|cause| Failure::mistake(format!("vars.{name}: {cause}")))?;
        }
        result
    }

    /// Lets the script change the URL, headers and body.
    pub fn before(&self, request: &mut Prepared, scope: &Scope) -> Result<(), String> {
        let body = request.body.as_ref().map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        let headers: Map = request.headers.iter().map(|(name, value)| (name.into(), value.into())).collect();
        let given = [
            ("method", request.method.as_str().into()),
            ("url", request.url.as_str().into()),
            ("headers", headers.into()),
            ("body", body.clone().map_or(Dynamic::UNIT, Dynamic::from)),
        ];
        let mut changed = Dynamic::from_map(object(given));
        let _ = self.run(scope, None, ("request", &mut changed)).map_err(|failure| failure.cause)?;
        let mut changed: Map = changed.try_cast().ok_or("`request` must stay a map")?;
        let mut take = |key: &str| changed.remove(key).unwrap_or_default();
        let text = |value: Dynamic, what: &str| {
            value.into_string().map_err(|found| format!("{what} must be a string, not {found}"))
        };
        if text(take("method"), "request.method")? != request.method {
            return Err("request.method cannot be changed".into());
        }
        request.url = url::Url::parse(&text(take("url"), "request.url")?)
            .map_err(|error| format!("request.url: {error}"))?[..url::Position::AfterQuery]
            .to_owned();
        let new_body =
            Some(take("body")).filter(|value| !value.is_unit()).map(|value| text(value, "request.body")).transpose()?;
        // Bytes that are not text survive a script that leaves them alone.
        if new_body != body {
            request.body = new_body.map(String::into_bytes);
        }
        let headers = take("headers").try_cast::<Map>().ok_or("request.headers must stay a map")?;
        let headers = headers
            .into_iter()
            .map(|(name, value)| Ok((name.to_string(), text(value, &format!("the header {name}"))?)))
            .collect::<Result<Vec<_>, String>>()?;
        request.headers = merged(&request.headers, &headers);
        changed.keys().next().map_or(Ok(()), |extra| Err(format!("a request has no field `{extra}`")))
    }

    /// Lets the script judge the reply.
    pub fn after(&self, response: &Response, scope: &Scope) -> Result<(), Failure> {
        let headers: Array = response
            .headers
            .iter()
            .map(|(name, value)| object([("name", name.into()), ("value", value.into())]).into())
            .collect();
        let given = [
            ("status", i64::from(response.status).into()),
            ("status_text", response.status_text().into()),
            ("headers", headers.into()),
            ("body", response.text().as_ref().into()),
            ("elapsed_ms", (response.elapsed.as_millis() as i64).into()),
        ];
        let last =
            self.run(scope, Some(response), ("response", &mut Dynamic::from_map(object(given)).into_read_only()))?;
        // Whoever ends a script on a comparison means it as a check.
        if last.as_bool() == Ok(false) { Err("it ends on a condition that is false".to_owned().into()) } else { Ok(()) }
    }
}

fn object<const N: usize>(fields: [(&str, Dynamic); N]) -> Map {
    fields.into_iter().map(|(name, value)| (name.into(), value)).collect()
}

/// A header that was left alone keeps all its lines, a changed one becomes one line, and new ones come last.
fn merged(old: &Headers, new: &[(String, String)]) -> Headers {
    let last = |wanted: &str| old.iter().filter(|(name, _)| *name == wanted).last().map(|(_, value)| value);
    let mut changed = Vec::new();
    let kept = old.iter().filter_map(|(name, value)| {
        let (_, now) = new.iter().find(|(known, _)| known == name)?;
        if last(name) == Some(now) {
            return Some((name, value));
        }
        (!changed.contains(&name)).then(|| changed.push(name)).map(|()| (name, now.as_str()))
    });
    kept.chain(new.iter().filter(|(name, _)| last(name).is_none()).map(|(name, value)| (name.as_str(), value.as_str())))
        .collect()
}
