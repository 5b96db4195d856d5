//! Listens to a stream until it has given what its request waits for.

use std::time::Instant;

use serde_json::Value;

use super::step_result::Remarks;
use crate::exchange::Response;
use crate::exchange::events::Splitter;
use crate::expression::Context;
use crate::http::{Arrival, OpenBody};
use crate::request::{Scope, Stream};
use crate::text::count;

/// Whether what has arrived is what `until` waits for. Something of another shape, such as a ping, is not.
pub(super) fn is_awaited(until: &str, context: &Context, last_failure: &mut Option<String>) -> Result<bool, String> {
    match context.condition(until) {
        Ok(holds) => Ok(holds),
        Err(failure) if failure.is_mistake => Err(failure.cause),
        Err(failure) => {
            *last_failure = Some(failure.cause);
            Ok(false)
        }
    }
}

/// Puts the events in the place of the reply's body.
pub(super) fn listen(
    stream: &Stream,
    mut body: OpenBody,
    response: &mut Response,
    scope: &Scope,
    most_bytes: usize,
) -> Result<Remarks, String> {
    let time = stream.time()?;
    let most = stream.count.as_ref().map(|most| most.get("stream.count")).transpose()?.map(usize::from);
    let (started, mut splitter) =
        (Instant::now(), Splitter::new(response.headers.get("content-type").unwrap_or_default()));
    let (mut events, mut remarks) = (Vec::<Value>::new(), Remarks::default());
    let (mut size, mut last_failure) = (0, None);
    let unmet_because = 'listening: loop {
        let (arrived, end) = match body.next(started + time) {
            Arrival::Bytes(bytes) => {
                size += bytes.len();
                (splitter.feed(&bytes), None)
            }
            Arrival::Closed(how) => (Vec::from_iter(splitter.finish()), Some(how)),
            Arrival::TimedOut => (vec![], Some(format!("{} ms passed", time.as_millis()))),
            Arrival::Broken(cause) => {
                remarks.failures.push(format!("the stream broke after {}: {cause}", count(events.len(), "event")));
                break None;
            }
        };
        for event in arrived.iter().map(|event| event.to_json()) {
            let is_last = stream
                .until
                .as_ref()
                .map(|until| is_awaited(until, &Context::new(scope, None).with("event", &event), &mut last_failure));
            events.push(event);
            match is_last {
                Some(Ok(true)) => break 'listening None,
                Some(Err(cause)) => {
                    remarks.mistake("stream.until", &cause);
                    break 'listening None;
                }
                _ if Some(events.len()) == most => break 'listening is_last.map(|_| "`count` was reached".to_owned()),
                _ => {}
            }
        }
        if end.is_some() {
            break end;
        }
        if size > most_bytes || events.len() > crate::limits::LOOP_ITEMS {
            let most_events = crate::limits::LOOP_ITEMS;
            remarks
                .failures
                .push(format!("the stream is past the limit of {most_bytes} bytes or {most_events} events"));
            break None;
        }
    };
    let wanted = stream
        .until
        .as_ref()
        .map(|until| format!("an event for which {until}"))
        .or(most.map(|most| count(most, "event")));
    if let Some((wanted, end)) = wanted.zip(unmet_because) {
        let note = last_failure.map(|cause| format!(" (for one, {cause})")).unwrap_or_default();
        remarks.failures.push(format!("expected {wanted}, but {end} after {}{note}", count(events.len(), "event")));
    }
    remarks.is_check = stream.until.is_some() || most.is_some();
    response.elapsed += started.elapsed();
    response.set_events(events);
    Ok(remarks)
}
