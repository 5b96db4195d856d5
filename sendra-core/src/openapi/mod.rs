//! Swagger 2.0 and OpenAPI 3.0 to 3.2 as one model. A flaw costs one operation, or less, and is listed.

mod decode;
mod document;
mod encode;
mod excerpt;
mod families;
mod impact;
mod links;
mod load;
mod operation;
mod read;
mod routes;
mod scalar;
mod xml;

pub(crate) use decode::{Inputs, Received};
pub(crate) use document::Scheme;
pub use document::{Document, Effect, Issue, with_base_path};
pub(crate) use encode::Encoded;
pub(crate) use excerpt::excerpt;
pub(crate) use families::{Family, Slot};
pub(crate) use impact::Impact;
pub(crate) use links::{Link, LinkSource};
pub use load::Fetch;
pub use operation::Operation;
pub(crate) use operation::{Location, Media, Parameter, Reply, Style, closest_media};
pub(crate) use routes::{Piece, literal_path, pieces};
pub(crate) use scalar::RAW;
