//! The real binary against real servers on loopback.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "tests")]

mod as_written;
mod assertions;
mod bad_input;
mod campaigns;
mod causes;
mod checks;
mod ci;
mod coverage;
mod docs;
mod drift;
mod evidence;
mod existing_data;
mod expressions;
mod false_green;
mod files;
mod flow;
mod fuzz;
mod generate;
mod getting_in;
mod import;
mod interrupted_writes;
mod limits;
mod long_integers;
mod odd_servers;
mod outputs;
mod planted_secrets;
mod secrets;
mod state_checks;
mod stored;
mod streams;
mod structure;
mod support;
mod transport;
