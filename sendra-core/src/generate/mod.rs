//! Turns a document and a [`Plan`] into requests.
//!
//! A [`Generator`] makes drafts: the values of one request, with links to the earlier requests that they came from.
//! A campaign sends drafts as it makes them. [`Generator::suite`] cannot see replies, so it simulates them from the
//! document, and writes each draft with what it links to as a request file.

pub(crate) mod aim;
pub(crate) mod compose;
mod config;
mod consumer;
mod context;
#[cfg(test)]
mod cross_check_tests;
mod dictionary;
mod draft;
mod error_hints;
pub(crate) mod extract_values;
pub(crate) mod fill;
mod folder;
mod fuzz_values;
pub(crate) mod fuzzing;
mod generator;
mod guess;
mod hazards;
mod input;
mod input_roles;
mod mutations;
pub(crate) mod nominal;
mod observation;
mod operation_analysis;
mod ownership;
mod path_values;
mod plan;
pub(crate) mod prerequisites;
mod producers;
pub(crate) mod sequences;
mod simulate;
mod suite;
mod target;
pub(crate) mod undo;
mod unique_values;
mod value_pool;
mod value_sources;
pub(crate) mod wire;

pub use config::GeneratorConfig;
pub(crate) use context::Context;
pub use dictionary::{Dictionaries, Dictionary};
pub(crate) use draft::{Draft, Step, UNLIKELY_IDS, WireChange, is_invented};
pub(crate) use error_hints::ErrorHints;
pub use folder::{Folder, Written};
pub(crate) use fuzz_values::FuzzValue;
pub use generator::Generator;
pub(crate) use hazards::{Hazard, NOTHING_OF_ITS_OWN};
pub(crate) use observation::Observation;
pub(crate) use plan::Sources;
pub use plan::{BUILT_IN_PLAN, Plan, StrategyKind};
pub(crate) use sequences::Series;
pub use suite::{Case, Cases};
pub(crate) use target::Target;
pub(crate) use value_pool::ValuePool;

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
