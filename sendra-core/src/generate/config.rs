//! What a generator is told beside the document: the plan, dictionaries, settings, reserved inputs and seed.

use super::dictionary::Dictionaries;
use super::plan::Plan;
use crate::settings::Settings;

/// What a generator is told beside the document.
#[derive(Default)]
pub struct GeneratorConfig {
    /// How to build requests, and for which operations.
    pub plan: Plan,
    /// Values of the user's own.
    pub dictionaries: Dictionaries,
    /// The switches and limits.
    pub settings: Settings,
    /// Inputs that credentials fill, as `header X-Key`.
    pub reserved: Vec<String>,
    /// Every choice by chance follows from this.
    pub seed: u64,
}
