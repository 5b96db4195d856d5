//! JSON Schema, in every dialect that OpenAPI uses, as one graph of [`Node`]s.
//!
//! [`Schemas::check`] is the one walker: it gives the verdict, the reasons, and the keywords that a value met, which
//! is what no validation library reports. A [`Maker`] builds values, and [`Site`]s list where they can be changed.

mod compile;
mod dialect;
mod formats;
mod maker;
mod mode;
mod node;
mod numbers;
mod pattern;
mod pattern_quirks;
mod random;
mod references;
mod rule;
mod rules;
mod shape;
mod sites;
mod strings;
mod walk;

pub(crate) use compile::Compiler;
pub use compile::standalone;
pub use dialect::Dialect;
pub(crate) use formats::{near_misses, sample as sample_format};
pub(crate) use maker::{Advisor, Maker, sample};
pub use mode::{Direction, Mode};
pub(crate) use node::{Bounds, Discriminator, Types, Xml};
pub use node::{Id, Node, Schemas};
pub(crate) use numbers::step_from;
pub(crate) use pattern::Pattern;
pub(crate) use random::{FRESH, Rng, word};
pub(crate) use references::References;
pub use rule::Rule;
pub use rules::Class;
pub(crate) use rules::probes;
pub(crate) use shape::Shape;
pub(crate) use sites::{Hop, Site};
pub use walk::{Hit, Outcome};
