//! The random numbers, value sources and feedback that one request is generated with.

use std::sync::Arc;

use parking_lot::Mutex;

use super::error_hints::ErrorHints;
use super::plan::Sources;
use super::value_pool::ValuePool;
use crate::schema::Rng;

/// What one request is drawn with.
pub(crate) struct Context<'a> {
    pub rng: Rng,
    pub sources: &'a Sources,
    /// What earlier replies showed, if they may be used.
    pub pool: Option<&'a Mutex<ValuePool>>,
    pub hints: Option<Arc<ErrorHints>>,
    /// The chance of each optional input.
    pub optional_chance: f64,
}
