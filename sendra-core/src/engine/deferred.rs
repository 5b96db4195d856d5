//! What is kept of a used file until its teardown.

use std::collections::BTreeMap;

use crate::request::{Used, Variable};

pub(super) type Variables = BTreeMap<String, Variable>;

/// The teardown of a used file, which waits for the end of the file that used it.
pub(super) struct Deferred<'a> {
    pub used: &'a Used,
    /// The variables as the used file left them.
    pub variables: Variables,
    pub succeeded: Vec<&'a str>,
    pub place: Place,
}

/// Where a request stands among the loops and uses that lead to it.
#[derive(Clone, Default)]
pub(super) struct Place {
    /// Of the outermost step.
    pub index: usize,
    pub is_teardown: bool,
    /// The steps that use its file: as they are written, and with their variables replaced.
    pub names: String,
    pub labels: String,
}
