//! The answer to one check, before `not` is applied to it.

use std::cell::RefCell;
use std::rc::Rc;

use regex::{Regex, RegexBuilder};
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::Mismatch;

/// The answer to a check that could be asked.
pub(super) struct Answer {
    pub holds: bool,
    pub actual: Value,
    /// Why it does not hold, where `got <actual>` would not say enough.
    pub why: Option<String>,
    pub mismatch: Mismatch,
    /// It fails only for a misspelt operator, which `not:` must not turn into a pass.
    pub is_slip: bool,
}

impl Answer {
    pub fn new(holds: bool, actual: impl Into<Value>) -> Self {
        Self { holds, actual: actual.into(), why: None, mismatch: Mismatch::Value, is_slip: false }
    }

    pub fn because(mut self, why: impl FnOnce() -> String) -> Self {
        self.why = (!self.holds).then(why);
        self
    }

    pub fn of(self, mismatch: Mismatch) -> Self {
        Self { mismatch, ..self }
    }
}

/// An error is a hard one: the check could not be asked, so it fails whether negated or not.
pub(super) type Asked = Result<Answer, String>;

/// Compiles `source` once on each thread, since many files repeat the same few paths and patterns.
pub(super) fn cached<T>(
    cache: &RefCell<FxHashMap<String, Rc<T>>>,
    source: &str,
    compile: impl FnOnce() -> Result<T, String>,
) -> Result<Rc<T>, String> {
    const MAX_KEPT: usize = 256;
    let mut cache = cache.borrow_mut();
    if let Some(found) = cache.get(source) {
        return Ok(found.clone());
    }
    if cache.len() >= MAX_KEPT {
        cache.clear();
    }
    let compiled = Rc::new(compile()?);
    cache.insert(source.to_owned(), compiled.clone());
    Ok(compiled)
}

pub(crate) fn pattern(source: &str) -> Result<Rc<Regex>, String> {
    thread_local!(static PATTERNS: RefCell<FxHashMap<String, Rc<Regex>>> = RefCell::default());
    let invalid = |error: regex::Error| {
        format!(
            "invalid regular expression: {}",
            error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ")
        )
    };
    PATTERNS.with(|cache| {
        cached(cache, source, || {
            RegexBuilder::new(source).size_limit(crate::limits::PATTERN_BYTES).build().map_err(invalid)
        })
    })
}
