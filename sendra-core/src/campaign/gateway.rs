//! Tells a gateway's own replies from the API's, and notices when nothing else comes any more.

use std::collections::BTreeSet;
use std::time::{Duration, Instant, SystemTime};

use crate::exchange::Exchange;

/// So many failures in a row, over so long, mean that the server behind the gateway is gone.
const REPLIES: u64 = 10;
const TIME: Duration = Duration::from_secs(1);
/// A reply that could be the API's own must come from this many operations.
const OPERATIONS: usize = 3;

/// Whether a proxy or load balancer wrote the reply: they answer in HTML or plain text, whatever the API speaks.
pub(super) fn is_gateways_own(exchange: &Exchange) -> bool {
    const NO_BACKEND: [&str; 5] =
        ["upstream", "no server is available", "no available server", "temporarily un", "backend fetch failed"];
    let Some(response) = exchange.response() else { return false };
    match response.status {
        502 | 504 => response.json().is_err(),
        503 if response.json().is_err() => {
            let text = response.text().to_lowercase();
            NO_BACKEND.iter().any(|words| text.contains(words))
        }
        _ => false,
    }
}

/// Whether the API itself dealt with a request.
pub(super) fn is_conclusive(exchange: &Exchange) -> bool {
    exchange.status().is_some_and(|status| status != 429) && !is_gateways_own(exchange)
}

/// An unbroken run of 502, 503 and 504.
pub(super) struct Outage {
    pub since: Instant,
    first_reply: SystemTime,
    replies: u64,
    operations: BTreeSet<usize>,
    is_all_gateways: bool,
}

impl Outage {
    /// A server that asks for a pause is alive.
    pub fn may_explain(exchange: &Exchange) -> bool {
        exchange
            .response()
            .is_some_and(|reply| (502..=504).contains(&reply.status) && reply.headers.get("retry-after").is_none())
    }

    pub fn starting_with(exchange: &Exchange) -> Self {
        let first_reply = exchange.sent_at + exchange.elapsed;
        Self { since: Instant::now(), first_reply, replies: 0, operations: BTreeSet::new(), is_all_gateways: true }
    }

    pub fn add(&mut self, operation: usize, exchange: &Exchange) {
        self.replies += 1;
        self.operations.insert(operation);
        self.is_all_gateways &= is_gateways_own(exchange);
    }

    /// Whether a request was already on its way when the first failure came.
    pub fn began_after(&self, exchange: &Exchange) -> bool {
        exchange.sent_at <= self.first_reply
    }

    pub fn is_likely(&self) -> bool {
        self.replies >= REPLIES && (self.is_all_gateways || self.operations.len() >= OPERATIONS)
    }

    pub fn is_certain(&self) -> bool {
        self.is_likely() && self.since.elapsed() >= TIME
    }
}
