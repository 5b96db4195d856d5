//! Waits for more on a connection that stays open.

use std::io::{self, Read};
use std::time::Instant;

use super::{body, progress};

/// What came of waiting on an open connection.
pub(crate) enum Arrival {
    Bytes(Vec<u8>),
    /// The server has ended it, as it should.
    Closed(String),
    TimedOut,
    Broken(String),
}

impl Arrival {
    pub(super) fn failed(error: &io::Error) -> Self {
        if body::is_timeout(error) { Self::TimedOut } else { Self::Broken(error.to_string()) }
    }
}

/// A body that is read as it arrives.
pub(crate) struct OpenBody(pub(super) Box<dyn Read>);

impl OpenBody {
    pub fn next(&mut self, deadline: Instant) -> Arrival {
        progress::update(|request| request.cut_off = Some(deadline));
        let mut bytes = [0; 16 << 10];
        match self.0.read(&mut bytes) {
            Ok(0) => Arrival::Closed("the server ended the stream".into()),
            Ok(length) => Arrival::Bytes(bytes[..length].to_vec()),
            Err(error) => Arrival::failed(&error),
        }
    }
}
