//! The editions of the demo API, and its document.

pub const DOCUMENT: &str = include_str!("openapi.yaml");

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Edition {
    /// With the planted bugs
    Buggy,
    /// With all of them fixed
    Fixed,
    /// A next release, with one change of each risk
    Next,
}
