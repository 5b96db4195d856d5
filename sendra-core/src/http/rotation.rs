//! Makes room at a server that serves only a few connections at a time.
//!
//! Such a server takes no new connection while we keep another alive. So when a new connection has waited too long
//! for its first byte, all that are open are closed: at once if they are idle, or else after their reply.

use std::collections::BTreeMap;
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;

/// How long a new connection waits before the others make room.
pub(super) const PATIENCE: Duration = Duration::from_millis(300);

/// The open connections of one client, numbered in the order in which they were made.
#[derive(Debug, Default)]
pub(super) struct Rotation {
    next: AtomicU64,
    /// No connection with a lower number is used again.
    oldest_kept: AtomicU64,
    open: Mutex<BTreeMap<u64, Arc<Open>>>,
}

#[derive(Debug)]
pub(super) struct Open {
    pub stream: TcpStream,
    is_idle: Mutex<bool>,
}

impl Rotation {
    pub fn add(&self, stream: TcpStream) -> (u64, Arc<Open>) {
        let open = Arc::new(Open { stream, is_idle: Mutex::new(false) });
        let mut all = self.open.lock();
        let number = self.next.fetch_add(1, Relaxed);
        all.insert(number, open.clone());
        (number, open)
    }

    pub fn remove(&self, number: u64) {
        self.open.lock().remove(&number);
    }

    /// Notes that a connection enters or leaves the pool, and tells whether it may be used again.
    pub fn set_idle(&self, number: u64, open: &Open, is_idle: bool) -> bool {
        let mut state = open.is_idle.lock();
        *state = is_idle;
        number >= self.oldest_kept.load(Relaxed)
    }

    pub fn make_room(&self) {
        let number = self.next.load(Relaxed);
        if self.oldest_kept.fetch_max(number, Relaxed) >= number {
            return;
        }
        for (_, open) in self.open.lock().range(..number) {
            let is_idle = open.is_idle.lock();
            if *is_idle {
                // It fails only if the server has closed it already.
                let _ = open.stream.shutdown(Shutdown::Both);
            }
        }
    }
}
