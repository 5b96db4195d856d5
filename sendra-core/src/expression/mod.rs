//! The one language of expressions and scripts: Rhai, with JSON values, dates, and functions for testing.

mod collections;
mod context;
mod convert;
mod dates;
mod encodings;
mod engine;
mod fake;
mod numbers;
pub(crate) mod source;

pub(crate) use context::{Context, Failure, NoVariables, Variables};
pub(crate) use engine::{check_syntax, compile, take_printed};
