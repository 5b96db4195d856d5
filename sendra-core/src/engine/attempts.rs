//! Sends a request as often as polling and doubt require.

use std::time::{Duration, Instant};

use super::call::Call;
use super::judge::Judged;
use super::keep::Keeper;
use super::sender::{Sender, Sent};
use super::step_result::Remarks;
use super::{conversation, stream};
use crate::exchange::{Exchange, is_safe_method};
use crate::expression::Context;
use crate::http::{Jar, Live};
use crate::request::flow::milliseconds;
use crate::{AssertionReport, interrupt};

/// How long a store that is only eventually consistent gets, before a fault of state is believed.
const READ_AGAIN_AFTER: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(600)];
const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// An exchange, and all that is said of it.
pub(super) struct Attempt {
    pub exchange: Exchange,
    pub judged: Judged,
    pub report: AssertionReport,
    pub remarks: Remarks,
}

pub(super) struct Attempts<'a> {
    pub sender: &'a Sender,
    pub call: &'a Call<'a>,
    pub keeper: &'a Keeper<'a>,
    pub jar: Option<&'a mut Jar>,
    pub count: u32,
}

impl Attempts<'_> {
    /// Sends the request, and reads a stream or holds a conversation to its end.
    pub fn one(&mut self) -> Result<(Exchange, Remarks), String> {
        let Sent { mut exchange, attempts, live } = self.sender.exchange(self.call, self.jar.as_deref_mut())?;
        self.count = self.count.saturating_add(attempts);
        let request = self.call.request;
        let Ok(response) = &mut exchange.reply else { return Ok((exchange, Remarks::default())) };
        let most_bytes = || self.sender.options.transport().most_bytes;
        let mut remarks = Remarks::default();
        match (live, &request.stream, &request.websocket) {
            (Some(Live::Body(body)), Some(stream), _) => {
                remarks = stream::listen(stream, body, response, self.call.scope, most_bytes())?;
            }
            (Some(Live::WebSocket(socket)), _, Some(turns)) => {
                remarks = conversation::hold(turns, *socket, response, self.keeper, most_bytes());
            }
            (_, Some(stream), _) if stream.until.is_some() || stream.count.is_some() => {
                remarks.failures.push(format!("expected a stream, but got {}", response.status));
            }
            (_, _, Some(turns)) if !turns.is_empty() || request.assertions.is_none() => {
                remarks.failures.push(format!("expected that the WebSocket opens, but got {}", response.status));
            }
            _ => {}
        }
        Ok((exchange, remarks))
    }

    pub fn until_settled(&mut self, judge: impl Fn(&Exchange) -> Judged) -> Result<Attempt, String> {
        let (request, scope) = (self.call.request, self.call.scope);
        if let Some(delay) = milliseconds(request.delay_ms.as_ref(), "delay_ms")?
            && !interrupt::sleep(delay)
        {
            return Err("the run was interrupted".into());
        }
        let poll = request.poll.as_deref();
        let deadline =
            milliseconds(poll.map(|poll| &poll.timeout_ms), "poll.timeout_ms")?.map(|time| Instant::now() + time);
        let interval =
            milliseconds(poll.and_then(|poll| poll.interval_ms.as_ref()), "poll.interval_ms")?.unwrap_or(POLL_INTERVAL);
        let mut rereads = READ_AGAIN_AFTER.into_iter();
        loop {
            let (exchange, mut remarks) = self.one()?;
            let context = Context::new(scope, exchange.response());
            let checked = exchange.response().zip(request.assertions.as_ref());
            let report =
                checked.map(|(response, assertions)| assertions.evaluate_among(response, &context)).unwrap_or_default();
            let mut is_waiting = exchange.reply.is_err() || !report.passed() || !remarks.hold();
            if let Some(condition) =
                poll.and_then(|poll| poll.give_up_when.as_ref()).filter(|_| is_waiting && exchange.reply.is_ok())
            {
                match stream::is_awaited(condition, &context, &mut None) {
                    Ok(false) => {}
                    Ok(true) => {
                        remarks.failures.push(format!("gave up waiting, since {condition}"));
                        is_waiting = false;
                    }
                    Err(cause) => remarks.mistake("poll.give_up_when", &cause),
                }
            }
            drop(context);
            // No later reply would mend a mistake.
            is_waiting &= !remarks.has_mistake && !report.results.iter().any(|result| result.is_mistake);
            let judged = judge(&exchange);
            let is_doubtful =
                is_safe_method(&request.method) && judged.faults.iter().any(|rated| rated.fault.kind.is_about_state());
            let time_left = deadline.filter(|_| is_waiting).and_then(|end| end.checked_duration_since(Instant::now()));
            let pause = time_left.map(|left| left.min(interval)).or_else(|| rereads.next().filter(|_| is_doubtful));
            if !pause.is_some_and(interrupt::sleep) {
                return Ok(Attempt { exchange, judged, report, remarks });
            }
        }
    }
}
