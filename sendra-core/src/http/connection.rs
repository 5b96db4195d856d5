//! Watches the HTTP on each connection: how far a request came, where its reply begins, and whether the connection
//! is fit for another.

use memchr::memmem;
use ureq::Error;
use ureq::unversioned::transport::{Buffers, ConnectionDetails, Connector, NextTimeout, Transport};

use super::{head, progress};

const START: &[u8] = b"HTTP/1.";

#[derive(Debug)]
pub(super) struct Watcher;

impl<Inner: Transport> Connector<Inner> for Watcher {
    type Out = Watched;

    fn connect(&self, details: &ConnectionDetails, made: Option<Inner>) -> Result<Option<Watched>, Error> {
        // A proxy's tunnel is watched too, and its handshake is not the request.
        progress::update(|request| (request.connected_now, request.written, request.answered) = (true, false, false));
        let made = made.map(|inner| super::websocket::offer(details, inner.boxed())).transpose()?;
        Ok(made.map(|inner| Watched {
            inner,
            max_head_bytes: details.config.max_response_header_size(),
            awaits_head: false,
            sent_head_method: false,
            last_had_no_body: false,
            is_spoilt: false,
        }))
    }
}

#[derive(Debug)]
pub(super) struct Watched {
    inner: Box<dyn Transport>,
    max_head_bytes: usize,
    awaits_head: bool,
    sent_head_method: bool,
    /// Some servers send a body after a 204, a 304 or a reply to HEAD all the same.
    last_had_no_body: bool,
    /// It is not used again.
    is_spoilt: bool,
}

impl Watched {
    /// Reads until a whole head is there, or until it is plain that none is coming.
    fn await_head(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        while self.inner.await_input(timeout)? {
            let buffers = self.inner.buffers();
            if self.last_had_no_body {
                let input = buffers.input();
                let stray = memmem::find(input, START).unwrap_or(input.len().saturating_sub(START.len()));
                buffers.input_consume(stray);
            }
            let input = buffers.input();
            let is_http = input.starts_with(START) || START.starts_with(input);
            if !is_http && self.last_had_no_body {
                continue;
            }
            progress::update(|request| request.answered = true);
            progress::mark(|marks| &mut marks.first_byte);
            match head::length(input) {
                Some(length) if is_http => self.take_head(length),
                None if is_http && input.len() <= self.max_head_bytes => continue,
                _ => {}
            }
            return Ok(true);
        }
        Ok(false)
    }

    fn take_head(&mut self, length: usize) {
        let buffers = self.inner.buffers();
        let (head, rest) = buffers.input().split_at(length);
        let status = head.get(9..12).unwrap_or_default();
        self.last_had_no_body = self.sent_head_method || matches!(status, b"204" | b"304");
        // Servers often close a connection a moment after a crash, without saying so. The next write would be lost.
        self.is_spoilt |= status.starts_with(b"5") || (self.last_had_no_body && head::announces_body(head));
        if status.starts_with(b"1") {
            return;
        }
        if let Some(simple) = head::simplified(head).filter(|simple| simple.len() <= length) {
            let input = [&simple, rest].concat();
            buffers.input_consume(length + input.len() - simple.len());
            if let Some(room) = buffers.input_append_buf().get_mut(..input.len()) {
                room.copy_from_slice(&input);
                buffers.input_appended(input.len());
            }
        }
    }
}

impl Transport for Watched {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.inner.buffers()
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        if !self.awaits_head {
            self.awaits_head = true;
            self.sent_head_method = self.inner.buffers().output().starts_with(b"HEAD ");
        }
        progress::update(|request| request.written = true);
        self.inner.transmit_output(amount, timeout)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        if std::mem::take(&mut self.awaits_head) { self.await_head(timeout) } else { self.inner.await_input(timeout) }
    }

    fn is_open(&mut self) -> bool {
        !self.is_spoilt && self.inner.is_open()
    }

    fn is_tls(&self) -> bool {
        self.inner.is_tls()
    }
}
