//! Holds the conversation of a WebSocket.

use std::time::{Duration, Instant};

use base64::prelude::*;
use serde_json::{Value, json};

use super::keep::Keeper;
use super::step_result::Remarks;
use super::stream::is_awaited;
use crate::exchange::{Response, named};
use crate::expression::Context;
use crate::http::{Arrival, WebSocket};
use crate::request::{Message, Payload, Receive};
use crate::text::count;
use crate::text::json::parse_or_text;

/// How long the server gets to take a message.
const SEND_TIME: Duration = Duration::from_secs(30);

struct Conversation<'a> {
    socket: WebSocket,
    handshake: &'a Response,
    keeper: &'a Keeper<'a>,
    /// Each message, as `{sent: …}` or `{received: …}`.
    transcript: Vec<Value>,
    bytes_left: usize,
    remarks: Remarks,
}

fn shown(bytes: &[u8]) -> Value {
    std::str::from_utf8(bytes).map_or_else(|_| json!({"base64": BASE64_STANDARD.encode(bytes)}), parse_or_text)
}

/// Puts the transcript in the place of the reply's body. A turn that fails ends the conversation.
pub(super) fn hold(
    turns: &[Message],
    socket: WebSocket,
    response: &mut Response,
    keeper: &Keeper,
    most_bytes: usize,
) -> Remarks {
    let started = Instant::now();
    let (transcript, remarks) = Default::default();
    let mut conversation =
        Conversation { socket, handshake: response, keeper, transcript, bytes_left: most_bytes, remarks };
    for (turn, number) in turns.iter().zip(1..) {
        let failure = conversation.take(turn, number).err();
        let remarks = &mut conversation.remarks;
        remarks.failures.extend(failure.map(|cause| format!("turn {number}: {cause}")));
        if !remarks.hold() || !remarks.captured.failures.is_empty() {
            remarks.failed_turn = Some(number - 1);
            break;
        }
    }
    let Conversation { socket, transcript, remarks, .. } = conversation;
    response.elapsed += started.elapsed();
    socket.close();
    response.set_events(transcript);
    remarks
}

impl Conversation<'_> {
    fn take(&mut self, written: &Message, number: usize) -> Result<(), String> {
        let mut turn = written.clone();
        self.keeper.scope.render_slots(|visit| turn.each_template(visit))?;
        if let Some(payload) = turn.send {
            return self.send(payload);
        }
        let Some((mut receive, written)) = turn.receive.zip(written.receive.as_ref()) else { return Ok(()) };
        self.remarks.is_check = true;
        receive.assertions.iter_mut().try_for_each(|assertions| assertions.take_numbers())?;
        let message = self.wait(&receive)?;
        if let Some((assertions, written)) = receive.assertions.as_ref().zip(written.assertions.as_ref()) {
            let report = assertions.evaluate_among(&message, &Context::new(self.keeper.scope, Some(&message)));
            for (mut result, as_written) in report.results.into_iter().zip(written.expectations()) {
                result.expectation = format!("in turn {number}, {}", result.expectation);
                self.remarks.checks.push((result, format!("in turn {number}, {as_written}")));
            }
        }
        self.keeper.keep(&receive.capture, &receive.set, &message, &mut self.remarks.captured);
        Ok(())
    }

    fn send(&mut self, Payload { json, text, base64 }: Payload) -> Result<(), String> {
        let message = match json.as_ref().map(crate::text::json::written).or(text) {
            Some(text) => Ok(text),
            None => Err(BASE64_STANDARD
                .decode(base64.unwrap_or_default())
                .map_err(|error| format!("`base64` is not base64: {error}"))?),
        };
        if let Ok(text) = &message {
            self.keeper.secrets.add_named(named::in_text(text));
        }
        self.transcript.push(json!({"sent": shown(message.as_ref().map_or_else(Vec::as_slice, String::as_bytes))}));
        self.socket
            .send(message, Instant::now() + SEND_TIME)
            .map_err(|cause| format!("the message was not sent: {cause}"))
    }

    /// The awaited message, as a reply with the handshake's status and headers.
    fn wait(&mut self, receive: &Receive) -> Result<Response, String> {
        let (time, started, before) = (receive.time()?, Instant::now(), self.transcript.len());
        let mut last_failure = None;
        let end = loop {
            let bytes = match self.socket.next(started + time) {
                Arrival::Bytes(bytes) => bytes,
                Arrival::TimedOut => break format!("{} ms passed", time.as_millis()),
                Arrival::Closed(how) => break how,
                Arrival::Broken(cause) => break format!("the connection broke ({cause})"),
            };
            let is_too_many = self.transcript.len() > crate::limits::LOOP_ITEMS;
            self.bytes_left = self
                .bytes_left
                .checked_sub(bytes.len())
                .filter(|_| !is_too_many)
                .ok_or("the messages are past the limit on their size or number")?;
            self.transcript.push(json!({"received": shown(&bytes)}));
            let mut message = Response::new(self.handshake.status, self.handshake.headers.clone(), bytes);
            message.elapsed = started.elapsed();
            let Some(until) = &receive.until else { return Ok(message) };
            let is_it = is_awaited(until, &Context::new(self.keeper.scope, Some(&message)), &mut last_failure);
            self.remarks.has_mistake |= is_it.is_err();
            if is_it.map_err(|cause| format!("mistake in `until`: {cause}"))? {
                return Ok(message);
            }
        };
        let note = last_failure.map(|cause| format!(" (for one, {cause})")).unwrap_or_default();
        Err(match &receive.until {
            Some(until) => format!(
                "expected a message for which {until}, but {end} after {}{note}",
                count(self.transcript.len() - before, "other")
            ),
            None => format!("expected a message, but {end}"),
        })
    }
}
