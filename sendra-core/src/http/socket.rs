//! TCP for ureq. Its own transport blocks until the time limit; this one waits in ticks, between which it notices a
//! signal, an early refusal, or that the server is busy with our other connections.

use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use ureq::Error;
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, Either, LazyBuffers, NextTimeout, Transport, time,
};

use super::progress;
use super::rotation::{Open, PATIENCE, Rotation};
use crate::interrupt::{self, TICK};

/// After a signal, a write in flight gets this long to be answered, so that teardown knows what it created.
const GRACE_FOR_WRITES: Duration = Duration::from_secs(1);
/// The longest single attempt to connect, which a signal cannot cut short.
const LONGEST_ATTEMPT: Duration = Duration::from_millis(1500);
/// A connection that answered no longer ago than this is not probed before a request that can be sent again.
const MOMENT: Duration = Duration::from_millis(1);

/// One wait, with its limit.
struct Wait {
    started: Instant,
    limit: NextTimeout,
    signal_seen: Option<Instant>,
}

impl Wait {
    fn new(limit: NextTimeout) -> Self {
        Self { started: Instant::now(), limit, signal_seen: None }
    }

    /// The time that is left, or why there is none.
    fn left(&mut self) -> Result<Duration, Error> {
        let (now, request) = (Instant::now(), progress::get());
        if interrupt::is_set() {
            let grace = if request.written && !request.is_safe { GRACE_FOR_WRITES } else { Duration::ZERO };
            if now >= *self.signal_seen.get_or_insert(now) + grace {
                return Err(io::Error::other(super::INTERRUPTED).into());
            }
        }
        let left = match self.limit.after {
            time::Duration::Exact(limit) => limit.saturating_sub(now - self.started),
            time::Duration::NotHappening => Duration::MAX,
        };
        if left.is_zero() || request.cut_off.is_some_and(|cut_off| now >= cut_off) {
            return Err(Error::Timeout(self.limit.reason));
        }
        Ok(left)
    }
}

/// Whether a call ended only because its tick was over.
fn is_tick(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted)
}

#[derive(Debug)]
pub(super) struct Tcp {
    pub rotation: Arc<Rotation>,
    /// Where every connection goes instead.
    pub unix_socket: Option<PathBuf>,
}

/// The calls that are made on a connection are the same for both kinds of socket.
#[cfg(unix)]
fn open_unix(path: &Path) -> io::Result<TcpStream> {
    let stream = std::os::unix::net::UnixStream::connect(path)
        .map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))?;
    Ok(std::os::fd::OwnedFd::from(stream).into())
}

#[cfg(not(unix))]
fn open_unix(_: &Path) -> io::Result<TcpStream> {
    Err(io::Error::other("this system has no Unix sockets"))
}

impl Tcp {
    /// Tries each address in turn. A full backlog drops the attempt without a word, so it is begun anew.
    fn open(&self, details: &ConnectionDetails) -> Result<TcpStream, Error> {
        let (mut wait, mut attempt) = (Wait::new(details.timeout), PATIENCE);
        loop {
            let (mut refusal, mut is_slow) = (io::Error::from(ErrorKind::ConnectionRefused), false);
            for address in &details.addrs {
                match TcpStream::connect_timeout(address, attempt.min(wait.left()?)) {
                    Ok(stream) => return Ok(stream.set_nodelay(true).map(|()| stream)?),
                    Err(error) if is_tick(&error) => is_slow = true,
                    Err(error) => refusal = error,
                }
            }
            if !is_slow {
                return Err(refusal.into());
            }
            self.rotation.make_room();
            if !details.addrs.iter().all(|address| address.ip().is_loopback()) {
                attempt = (attempt * 2).min(LONGEST_ATTEMPT);
            }
        }
    }
}

impl<Tunnel: Transport> Connector<Tunnel> for Tcp {
    type Out = Either<Tunnel, Socket>;

    fn connect(&self, details: &ConnectionDetails, tunnel: Option<Tunnel>) -> Result<Option<Self::Out>, Error> {
        if let Some(tunnel) = tunnel {
            return Ok(Some(Either::A(tunnel)));
        }
        progress::mark(|marks| &mut marks.lookup);
        let stream = match &self.unix_socket {
            Some(path) => open_unix(path)?,
            None => self.open(details)?,
        };
        progress::mark(|marks| &mut marks.connection);
        stream.set_read_timeout(Some(TICK))?;
        stream.set_write_timeout(Some(TICK))?;
        let (number, open) = self.rotation.add(stream);
        Ok(Some(Either::B(Socket {
            open,
            number,
            rotation: self.rotation.clone(),
            buffers: LazyBuffers::new(details.config.input_buffer_size(), details.config.output_buffer_size()),
            unanswered_since: Some(Instant::now()),
            just_read: false,
            pooled_at: None,
            stopped_writing: false,
        })))
    }
}

#[derive(Debug)]
pub(super) struct Socket {
    open: Arc<Open>,
    number: u64,
    rotation: Arc<Rotation>,
    buffers: LazyBuffers,
    /// When it was opened, until its first byte arrives.
    unanswered_since: Option<Instant>,
    just_read: bool,
    pooled_at: Option<Instant>,
    /// The server takes no more of the request. Its reason may be waiting to be read.
    stopped_writing: bool,
}

impl Socket {
    fn after_tick(&self) {
        if self.unanswered_since.is_some_and(|since| since.elapsed() >= PATIENCE) {
            self.rotation.make_room();
        }
    }

    /// Looks at the bytes that are waiting, without waiting for any.
    fn peek(&self, start: &mut [u8]) -> io::Result<usize> {
        self.open.stream.set_nonblocking(true)?;
        let peeked = self.open.stream.peek(start);
        self.open.stream.set_nonblocking(false)?;
        peeked
    }

    fn has_refusal(&self) -> bool {
        let mut start = [0; 10];
        self.peek(&mut start).is_ok() && start.starts_with(b"HTTP/1.") && start[9] >= b'3'
    }
}

impl Transport for Socket {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        let (mut wait, mut sent) = (Wait::new(timeout.for_write()), 0);
        while sent < amount && !self.stopped_writing {
            wait.left()?;
            match (&self.open.stream).write(&self.buffers.output()[sent..amount]) {
                Ok(written) => sent += written,
                Err(error) if is_tick(&error) => {
                    self.after_tick();
                    self.stopped_writing = self.has_refusal();
                }
                // Reading gives the server's reply if there is one, and fails if there is none.
                Err(_) => self.stopped_writing = true,
            }
        }
        Ok(())
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        let mut wait = Wait::new(timeout.for_read());
        loop {
            wait.left()?;
            match (&self.open.stream).read(self.buffers.input_append_buf()) {
                Ok(amount) => {
                    self.buffers.input_appended(amount);
                    (self.just_read, self.unanswered_since) = (amount > 0, None);
                    return Ok(amount > 0);
                }
                Err(error) if is_tick(&error) => self.after_tick(),
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// ureq asks when it pools a connection and again when it takes it out. Only the second is worth a probe.
    fn is_open(&mut self) -> bool {
        let enters_pool = std::mem::take(&mut self.just_read);
        if self.stopped_writing || !self.rotation.set_idle(self.number, &self.open, enters_pool) {
            return false;
        }
        if enters_pool {
            self.pooled_at = Some(Instant::now());
            return true;
        }
        let is_recent = progress::get().is_safe && self.pooled_at.is_some_and(|then| then.elapsed() < MOMENT);
        is_recent || self.peek(&mut [0]).is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        self.rotation.remove(self.number);
    }
}
