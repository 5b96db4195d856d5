//! Watches each connection, to learn how far a failed request came and to spare system calls.

use std::cell::Cell;
use std::time::{Duration, Instant};

use ureq::Error;
use ureq::unversioned::transport::{Buffers, ConnectionDetails, Connector, NextTimeout, Transport, time};

#[derive(Clone, Copy, Default)]
struct Progress {
    /// It is sent again if a kept connection turns out to be closed.
    is_repeatable: bool,
    connected_now: bool,
    written: bool,
    answered: bool,
}

thread_local! {
    // ureq runs a request wholly on its caller's thread, and its errors do not say any of this.
    static PROGRESS: Cell<Progress> = Cell::default();
}

pub(super) fn begin(is_repeatable: bool) {
    PROGRESS.set(Progress { is_repeatable, ..Progress::default() });
}

pub(super) fn was_written() -> bool {
    PROGRESS.get().written
}

/// Whether the request went out on a kept connection that gave nothing back.
pub(super) fn was_stale() -> bool {
    let progress = PROGRESS.get();
    progress.written && !progress.connected_now && !progress.answered
}

#[derive(Debug)]
pub(super) struct Watcher;

impl Connector<Box<dyn Transport>> for Watcher {
    type Out = Watched;

    fn connect(&self, _: &ConnectionDetails, made: Option<Box<dyn Transport>>) -> Result<Option<Watched>, Error> {
        // A proxy's tunnel is watched too, and its handshake is not the request.
        PROGRESS.set(Progress { connected_now: true, ..Progress::default() });
        Ok(made.map(|inner| Watched { inner, just_read: false, pooled_at: None, saw_crash: false }))
    }
}

#[derive(Debug)]
pub(super) struct Watched {
    inner: Box<dyn Transport>,
    just_read: bool,
    pooled_at: Option<Instant>,
    /// Servers often close a connection a moment after a crash, without saying so. The next write would be lost.
    saw_crash: bool,
}

/// Rounds the time left up, so that the socket's timeout need not be set anew for every read and write.
fn coarse(mut timeout: NextTimeout) -> NextTimeout {
    const STEP_MS: u128 = 50;
    if let time::Duration::Exact(left) = timeout.after {
        let rounded = left.as_millis().div_ceil(STEP_MS) * STEP_MS;
        timeout.after = time::Duration::Exact(Duration::from_millis(rounded as u64));
    }
    timeout
}

impl Transport for Watched {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.inner.buffers()
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        PROGRESS.set(Progress { written: true, ..PROGRESS.get() });
        self.inner.transmit_output(amount, coarse(timeout))
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.just_read = self.inner.await_input(coarse(timeout))?;
        if self.just_read {
            self.saw_crash |= self.inner.buffers().input().starts_with(b"HTTP/1.1 5");
            PROGRESS.set(Progress { answered: true, ..PROGRESS.get() });
        }
        Ok(self.just_read)
    }

    /// ureq probes a connection when it pools it and again when it takes it out. The second is enough, and
    /// even that, which holds the pool's lock, says little about a connection that answered a moment ago.
    fn is_open(&mut self) -> bool {
        const MOMENT: Duration = Duration::from_millis(1);
        if std::mem::take(&mut self.just_read) {
            self.pooled_at = Some(Instant::now());
            return !self.saw_crash;
        }
        (PROGRESS.get().is_repeatable && self.pooled_at.is_some_and(|then| then.elapsed() < MOMENT))
            || self.inner.is_open()
    }

    fn is_tls(&self) -> bool {
        self.inner.is_tls()
    }
}
