//! Rates the difference between two replies. [`compare`] is the one classifier, and is pure.

mod assertions;
mod body;
mod comparison;
mod element_types;
mod guide;
mod headers;
mod masked;
mod noise;
mod noise_learning;
mod pairing;
mod portable;
mod rating;
mod reply;
mod snapshot;
mod stable_pairs;
mod telling_headers;
mod volatile;

pub(crate) use assertions::rate_assertion;
pub use comparison::{Comparison, compare, diff};
pub(crate) use guide::{Guide, guide};
pub(crate) use masked::{Concealer, align, fits_masked, masked_places};
pub use noise::{Noise, Snapshotting};
pub(crate) use portable::portable;
pub(crate) use rating::Rating;
use rating::note;
pub use rating::{Assessment, Category, FailureInfo, Risk};
pub use reply::{Body, Reply};
pub use snapshot::{Snapshot, Snapshots};
