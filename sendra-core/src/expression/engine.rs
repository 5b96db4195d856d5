//! The Rhai engine of this thread, bounded in operations, time and size.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use rhai::{AST, Dynamic, Engine, ParseError, Scope};

use super::convert::Thrown;
use super::{collections, dates, encodings, fake, numbers};
use crate::{interrupt, limits};

thread_local! {
    static ENGINE: RefCell<Engine> = RefCell::new(engine());
    static DEADLINE: Cell<Instant> = Cell::new(Instant::now());
    static PRINTED: RefCell<Vec<String>> = RefCell::default();
}

pub(super) fn too_slow() -> String {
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
        .set_max_variables(400)
        // Or else the built-in operators would come before those of `numbers`.
        .set_fast_operators(false)
        .set_optimization_level(rhai::OptimizationLevel::None);
    engine
        .on_print(print)
        .on_debug(move |line, _, _| print(line))
        .on_progress(|_| (Instant::now() > DEADLINE.get() || interrupt::is_set()).then_some(Dynamic::UNIT));
    // Rhai locks a value while a method runs on it, so `json.items.all(|item| item.n < json.most)` needs two copies.
    engine.on_var(|name, _, context| {
        let is_given = context.call_level() == 0 && context.scope().is_constant(name) == Some(true);
        let captured = context.scope().get(name).filter(|value| is_given && value.is_shared());
        Ok(captured.map(|value| value.flatten_clone().into_shared()))
    });
    engine.register_fn("sleep", sleep).register_fn("sleep", |seconds: i64| sleep(seconds as f64));
    for register in [numbers::register, dates::register, encodings::register, collections::register, fake::register] {
        register(&mut engine);
    }
    engine
}

/// What this thread's scripts printed since the last call.
pub(crate) fn take_printed() -> Vec<String> {
    PRINTED.take()
}

pub(crate) fn compile(source: &str) -> Result<AST, ParseError> {
    ENGINE.with_borrow(|engine| engine.compile(source))
}

/// The cause, and how many bytes into `source` it lies.
pub(crate) fn check_syntax(source: &str) -> Result<(), (String, usize)> {
    if source.trim().is_empty() {
        return Err(("the expression is empty; empty text is written '\"\"'".into(), 0));
    }
    let Err(ParseError(cause, position)) = compile(source) else {
        return super::source::pitfall(source).map_or(Ok(()), Err);
    };
    let lines_before = source.split_inclusive('\n').take(position.line().unwrap_or(1) - 1);
    let line_start: usize = lines_before.map(str::len).sum();
    let column =
        source[line_start..].char_indices().skip(position.position().unwrap_or(1) - 1).find(|(_, c)| *c != ' ');
    let hint = match cause.to_string() {
        _ if source.contains("=>") => "; a function is written |x| x > 0",
        _ if source.contains("$.") || source.contains("$[") => "; the body is `json`, as in json.items[0]",
        _ if source.contains('\'') => "; text goes in double quotes",
        cause if cause.contains("null") || cause.contains("nil") => "; null is written ()",
        _ if source.contains(" and ") || source.contains(" or ") => "; write && for and, and || for or",
        _ => "",
    };
    Err((format!("{cause}{hint}"), column.map_or(source.len(), |(at, _)| line_start + at)))
}

/// `input_bytes` is the size of what it is given, which the limits allow for.
pub(super) fn run(ast: &AST, scope: &mut Scope, input_bytes: usize) -> Result<Dynamic, Thrown> {
    DEADLINE.set(Instant::now() + limits::SCRIPT_TIME);
    ENGINE.with_borrow_mut(|engine| {
        let items = limits::SCRIPT_ITEMS + input_bytes;
        engine
            .set_max_string_size(limits::SCRIPT_BYTES + 2 * input_bytes)
            .set_max_array_size(items)
            .set_max_map_size(items)
            .eval_ast_with_scope(scope, ast)
    })
}
