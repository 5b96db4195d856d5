//! Rhai scripts, bounded in operations, time and size.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use rhai::{AST, Array, Dynamic, Engine, EvalAltResult, Map, Scope};

use crate::exchange::{Headers, Prepared, Response};
use crate::{interrupt, limits};

type Thrown = Box<EvalAltResult>;

thread_local! {
    static ENGINE: RefCell<Engine> = RefCell::new(engine());
    static DEADLINE: Cell<Instant> = Cell::new(Instant::now());
    static PRINTED: RefCell<Vec<String>> = RefCell::default();
}

fn too_slow() -> String {
    format!("it ran past the limit of {} seconds", limits::SCRIPT_TIME.as_secs())
}

fn sleep(seconds: f64) -> Result<(), Thrown> {
    let time = Duration::try_from_secs_f64(seconds.max(0.0))
        .ok()
        .filter(|time| *time <= DEADLINE.get().saturating_duration_since(Instant::now()));
    interrupt::sleep(time.ok_or_else(too_slow)?);
    Ok(())
}

fn engine() -> Engine {
    const MAX_PRINTED: usize = 1000;
    // Printed lines wait for the end of the run, when every secret is known.
    let print = |line: &str| {
        PRINTED.with_borrow_mut(|lines| {
            lines.extend((lines.len() < MAX_PRINTED).then(|| crate::text::cut(line, 10_000).into_owned()));
        });
    };
    let mut engine = Engine::new();
    engine
        .disable_symbol("eval")
        .set_max_operations(limits::SCRIPT_OPERATIONS)
        .set_max_call_levels(32)
        .set_max_expr_depths(64, 32)
        .set_max_variables(200);
    engine
        .on_print(print)
        .on_debug(move |line, _, _| print(line))
        .on_progress(|_| (Instant::now() > DEADLINE.get() || interrupt::is_set()).then_some(Dynamic::UNIT));
    engine
        .register_fn("sleep", sleep)
        .register_fn("sleep", |seconds: i64| sleep(seconds as f64))
        .register_fn("uuid", || uuid::Uuid::new_v4().to_string())
        .register_fn("now", || jiff::Timestamp::now().as_millisecond())
        .register_fn("base64_encode", |text: &str| BASE64_STANDARD.encode(text))
        .register_fn("base64_decode", |text: &str| -> Result<String, Thrown> {
            BASE64_STANDARD
                .decode(text)
                .ok()
                .and_then(|bytes| String::from_utf8(bytes).ok())
                .ok_or_else(|| "not base64 of UTF-8 text".into())
        })
        .register_fn("hmac_sha256", |key: &str, message: &str| -> Result<String, Thrown> {
            let mac = Hmac::<sha2::Sha256>::new_from_slice(key.as_bytes()).map_err(|error| error.to_string())?;
            Ok(crate::text::hex(&mac.chain_update(message).finalize().into_bytes()))
        });
    engine
}

pub(crate) struct Script(AST);

/// What this thread's scripts printed since the last call.
pub(crate) fn take_printed() -> Vec<String> {
    PRINTED.take()
}

impl Script {
    pub fn compile(key: &str, source: Option<&str>) -> Result<Option<Self>, String> {
        source
            .map(|source| {
                ENGINE.with_borrow(|engine| engine.compile(source)).map(Self).map_err(|error| format!("{key}: {error}"))
            })
            .transpose()
    }

    fn run(&self, scope: &mut Scope, body_bytes: usize) -> Result<(), String> {
        DEADLINE.set(Instant::now() + limits::SCRIPT_TIME);
        let result = ENGINE.with_borrow_mut(|engine| {
            let items = limits::SCRIPT_ITEMS + body_bytes;
            engine
                .set_max_string_size(limits::SCRIPT_BYTES + 2 * body_bytes)
                .set_max_array_size(items)
                .set_max_map_size(items)
                .run_ast_with_scope(scope, &self.0)
        });
        result.map_err(|error| match error.unwrap_inner() {
            EvalAltResult::ErrorRuntime(thrown, _) => thrown.to_string(),
            EvalAltResult::ErrorTerminated(..) if interrupt::is_set() => "the run was interrupted".into(),
            EvalAltResult::ErrorTerminated(..) => too_slow(),
            _ => error.to_string(),
        })
    }

    /// Lets the script change the URL, headers and body.
    pub fn before(&self, request: &mut Prepared) -> Result<(), String> {
        let body = request.body.as_ref().map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        let headers: Map = request.headers.iter().map(|(name, value)| (name.into(), value.into())).collect();
        let given = [
            ("method", request.method.as_str().into()),
            ("url", request.url.as_str().into()),
            ("headers", headers.into()),
            ("body", body.clone().map_or(Dynamic::UNIT, Dynamic::from)),
        ];
        let mut scope = Scope::new();
        scope.push("request", object(given));
        self.run(&mut scope, request.bytes().len())?;
        let mut changed: Map = scope.remove("request").ok_or("`request` must stay a map")?;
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
    pub fn after(&self, response: &Response) -> Result<(), String> {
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
        self.run(Scope::new().push_constant("response", object(given)), response.body().len())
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
