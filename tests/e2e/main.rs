//! The real binary against real servers on loopback.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "tests")]

mod assertions;
mod bad_input;
mod campaigns;
mod checks;
mod ci;
mod coverage;
mod docs;
mod drift;
mod files;
mod fuzz;
mod generate;
mod import;
mod interrupted_writes;
mod limits;
mod long_integers;
mod secrets;
mod state_checks;
mod stored;
mod support;
mod transport;
