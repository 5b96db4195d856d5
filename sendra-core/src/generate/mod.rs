//! Turns a document and a [`Plan`] into requests.
//!
//! A [`Generator`] makes drafts: the values of one request, with links to the earlier requests that they came from.
//! A campaign sends drafts as it makes them. [`Generator::suite`] cannot see replies, so it imagines them from the
//! document, and writes each draft with what it links to as a request file.

mod address;
mod awkward;
mod compose;
mod dictionary;
mod draft;
mod folder;
mod guess;
mod layout;
mod lessons;
mod memory;
mod mutations;
mod nominal;
mod observe;
#[cfg(test)]
mod oracle;
mod ownership;
mod plan;
mod prerequisites;
mod pretend;
mod pushing;
mod safety;
mod sequences;
mod sources;
mod suite;
mod targets;
mod wants;
mod wire;

use std::path::Path;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rand::SeedableRng;

use crate::Result;
use crate::openapi::{Document, Operation};
use crate::schema::Rng;
use crate::settings::Settings;
use crate::text::{Names, slug};
pub(crate) use awkward::Awkward;
pub use dictionary::{Dictionaries, Dictionary};
pub(crate) use draft::{Draft, Purpose, Step, is_invented};
pub use folder::{Folder, Written};
pub(crate) use lessons::Lessons;
pub(crate) use memory::Memory;
pub(crate) use observe::Sighting;
pub(crate) use plan::Sources;
pub use plan::{BUILT_IN_PLAN, Plan, StrategyKind};
pub(crate) use safety::{Hazard, NOTHING_OF_ITS_OWN};
pub(crate) use sequences::Series;
pub use suite::{Case, Cases};
pub(crate) use targets::Target;

/// What a generator is told beside the document.
#[derive(Default)]
pub struct Brief {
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

/// Makes requests for the operations of one document.
pub struct Generator {
    pub(crate) document: Arc<Document>,
    pub(crate) brief: Brief,
    /// What the user should know about the plan and the dictionaries.
    pub warnings: Vec<String>,
    /// For each operation, the dictionary entries that apply.
    entries: Vec<Vec<dictionary::Entry>>,
    layouts: Vec<OnceLock<layout::Layout>>,
    imagined: Vec<OnceLock<serde_json::Value>>,
}

/// What one request is drawn with.
pub(crate) struct Dice<'a> {
    pub rng: Rng,
    pub sources: &'a Sources,
    /// What earlier replies showed, if they may be used.
    pub memory: Option<&'a Mutex<Memory>>,
    pub lessons: Option<Arc<Lessons>>,
    /// The chance of each optional input.
    pub fullness: f64,
}

impl Generator {
    /// Fails on a plan that leaves nothing to test, or excludes an operation that the document lacks.
    pub fn new(document: Arc<Document>, brief: Brief) -> Result<Self> {
        let mut warnings = brief.plan.check_against(&document, &brief.dictionaries)?;
        let entries = brief.dictionaries.bind(&document, &mut warnings);
        let count = document.operations.len();
        Ok(Self {
            document,
            brief,
            warnings,
            entries,
            layouts: (0..count).map(|_| OnceLock::new()).collect(),
            imagined: (0..count).map(|_| OnceLock::new()).collect(),
        })
    }

    /// Whether the plan lets an operation be touched.
    pub fn is_planned(&self, operation: &Operation) -> bool {
        self.brief.plan.allows(operation)
    }

    /// The planned operations that are kept from existing data and cannot do their work in a suite, each with the reason.
    pub fn limited(&self) -> Vec<(&str, &'static str)> {
        let reason = |operation: &Operation| match self.hazard(operation, true) {
            Some(hazard) => Some(hazard.reason()),
            None => {
                let has_nothing = self.is_kept_to_own_data(operation)
                    && self.layout(operation).creators.is_empty()
                    && self.entries[operation.index].is_empty();
                let creates_its_own = self.document.family(operation.index).is_some()
                    && self.document.resource(operation.index).is_item();
                (has_nothing && !creates_its_own).then_some(NOTHING_OF_ITS_OWN)
            }
        };
        let planned = self.document.operations.iter().filter(|operation| self.is_planned(operation));
        planned.filter_map(|operation| Some((operation.name.as_str(), reason(operation)?))).collect()
    }

    /// Writes the cases of every planned operation into a folder of its own. Gives the operations that have none,
    /// each with the reason. `progress` is called as each operation is done.
    pub fn write_suite(
        &self,
        folder: &Folder,
        cases: Cases,
        progress: &(dyn Fn() + Sync),
    ) -> Result<Vec<(String, String)>> {
        let mut places = Names::default();
        let planned = self
            .document
            .operations
            .iter()
            .map(|operation| (operation, places.file(&slug(&operation.name))))
            .filter(|(operation, _)| self.is_planned(operation))
            .collect();
        let results = crate::workers::Workers::compute(planned, |(operation, place)| {
            let written = self.suite(operation, cases, &Folder::document_from(1)).map(|cases| {
                let width = cases.len().to_string().len().max(2);
                cases.iter().enumerate().try_for_each(|(index, case)| {
                    folder.add(
                        &Path::new(&place).join(format!("{:0width$}-{}.yaml", index + 1, slug(&case.strategy))),
                        1,
                        "",
                        &case.file,
                    )
                })
            });
            progress();
            written.map_or_else(|reason| Ok(Some((operation.name.clone(), reason))), |done| done.map(|()| None))
        })?;
        results.into_iter().filter_map(Result::transpose).collect()
    }

    pub(crate) fn operation(&self, index: usize) -> &Operation {
        &self.document.operations[index]
    }

    /// Chance follows from the seed, the operation and the case, never from the order in which threads ran.
    pub(crate) fn rng(&self, operation: &Operation, stream: usize, case: u64) -> Rng {
        let named = operation.method.bytes().chain(operation.path.bytes()).map(u64::from);
        let fold = |sum: u64, next: u64| (sum.rotate_left(23) ^ next).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Rng::seed_from_u64(named.chain([stream as u64, case]).fold(fold(1, self.brief.seed), fold))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::{MUTATIONS, SEQUENCES};

    #[test]
    fn each_mutation_and_series_has_its_switch() {
        assert_eq!(mutations::OPERATORS.map(|operator| operator.name).join(" "), MUTATIONS);
        assert_eq!(sequences::SERIES.map(|series| series.name).join(" "), SEQUENCES);
    }
}
