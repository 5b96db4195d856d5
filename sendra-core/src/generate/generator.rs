//! A document with a plan, and what is worked out once for each operation. It never changes, and the other files
//! of this folder build requests from it.

use std::sync::{Arc, OnceLock};

use rand::SeedableRng;

use super::config::GeneratorConfig;
use super::dictionary;
use super::draft::Draft;
use super::hazards::Hazard;
use super::operation_analysis::OperationAnalysis;
use super::ownership::Ownership;
use crate::Result;
use crate::openapi::{Document, Impact, Operation};
use crate::schema::Rng;

/// Makes requests for the operations of one document.
pub struct Generator {
    pub(crate) document: Arc<Document>,
    pub(crate) config: GeneratorConfig,
    /// What the user should know about the plan and the dictionaries.
    pub warnings: Vec<String>,
    /// For each operation, the dictionary entries that apply.
    pub(super) entries: Vec<Vec<dictionary::DictionaryEntry>>,
    pub(super) analyses: Vec<OnceLock<OperationAnalysis>>,
    pub(super) simulated: Vec<OnceLock<serde_json::Value>>,
}

impl Generator {
    /// Fails on a plan that leaves nothing to test, or excludes an operation that the document lacks.
    pub fn new(document: Arc<Document>, config: GeneratorConfig) -> Result<Self> {
        let mut warnings = config.plan.check_against(&document, &config.dictionaries)?;
        let entries = config.dictionaries.bind(&document, &mut warnings);
        let count = document.operations.len();
        Ok(Self {
            document,
            config,
            warnings,
            entries,
            analyses: (0..count).map(|_| OnceLock::new()).collect(),
            simulated: (0..count).map(|_| OnceLock::new()).collect(),
        })
    }

    /// Whether the plan lets an operation be touched.
    pub fn is_planned(&self, operation: &Operation) -> bool {
        self.config.plan.allows(operation)
    }

    pub(super) fn ownership<'a>(&'a self, operation: &'a Operation) -> Ownership<'a> {
        let is_on = self.config.settings.safety.only_own_data;
        Ownership {
            document: &self.document,
            operation,
            dictionary: &self.entries[operation.index],
            impact: if is_on { self.document.conduct(operation.index).impact } else { Impact::Reads },
        }
    }

    /// Whether a draft leaves alone all that was there before the run.
    pub(crate) fn spares_existing_data(&self, draft: &Draft) -> bool {
        draft.is_probe() || self.ownership(self.operation(draft.operation)).allows(draft)
    }

    pub(super) fn has_entry(&self, operation: &Operation, place: &str) -> bool {
        self.entries[operation.index].iter().any(|entry| entry.place == place)
    }

    /// Whether an operation's path or inputs may only name what the run created.
    pub(crate) fn is_kept_to_own_data(&self, operation: &Operation) -> bool {
        matches!(self.ownership(operation).impact, Impact::ChangesByPath | Impact::ChangesByInputs)
    }

    pub(crate) fn analysis(&self, operation: &Operation) -> &OperationAnalysis {
        let new = || OperationAnalysis::new(&self.document, &self.config, operation, &self.ownership(operation));
        self.analyses[operation.index].get_or_init(new)
    }

    /// Why an operation is not sent, if so.
    pub(crate) fn hazard(&self, operation: &Operation, has_credentials: bool) -> Option<Hazard> {
        let names_a_resource = !self.document.conduct(operation.index).naming.is_empty();
        if self.config.settings.safety.skip_lock_outs
            && !names_a_resource
            && let Some(hazard) = Hazard::to_the_run(operation, has_credentials)
        {
            return Some(hazard);
        }
        let ownership = self.ownership(operation);
        let is_unbounded = ownership.impact == Impact::ChangesByInputs
            && !ownership.is_singleton_in_dictionary()
            && self.analysis(operation).selector.is_none();
        is_unbounded.then_some(Hazard::ChangesExistingData)
    }

    pub(crate) fn operation(&self, index: usize) -> &Operation {
        &self.document.operations[index]
    }

    /// Chance follows from the seed, the operation and the case, never from the order in which threads ran.
    pub(crate) fn rng(&self, operation: &Operation, stream: usize, case: u64) -> Rng {
        let named = operation.method.bytes().chain(operation.path.bytes()).map(u64::from);
        let fold = |sum: u64, next: u64| (sum.rotate_left(23) ^ next).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Rng::seed_from_u64(named.chain([stream as u64, case]).fold(fold(1, self.config.seed), fold))
    }
}
