//! The keys that repeat a request, or keep its connection open.

use std::collections::BTreeMap;
use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;

use super::Capture;
use crate::assertions::Slot;
use crate::text::Templated;
use crate::text::yaml::{self, is_default};
use crate::{Assertions, StatusPattern, limits};

/// How long a stream or a message is waited for, unless the file says.
const PATIENCE: Duration = Duration::from_secs(10);

/// Extra attempts for a request that got no reply, or one of some statuses.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a mapping such as {count: 3}")]
pub struct Retry {
    /// How many.
    pub count: Templated<u32>,
    /// The pause before each. Without it, a reply's `Retry-After` is obeyed.
    #[serde(skip_serializing_if = "is_default")]
    pub delay_ms: Option<Templated<u64>>,
    /// Codes and classes, such as `[429, 5xx]`, that are worth another attempt too.
    #[serde(skip_serializing_if = "is_default")]
    pub on_status: Option<Templated<Vec<StatusPattern>>>,
}

/// Repeats a request until its assertions hold.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a mapping such as {timeout_ms: 5000}")]
pub struct Poll {
    /// When to give up.
    pub timeout_ms: Templated<u64>,
    /// The pause between attempts; 250 by default.
    #[serde(skip_serializing_if = "is_default")]
    pub interval_ms: Option<Templated<u64>>,
    /// An expression on the reply that, once true, ends the waiting and fails the request.
    #[serde(skip_serializing_if = "is_default")]
    pub give_up_when: Option<String>,
}

/// Reads the reply as server-sent events or lines of JSON. Its checks then see the list of events.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a mapping such as {count: 3}")]
pub struct Stream {
    /// An expression on `event` that ends the stream. It must become true.
    #[serde(skip_serializing_if = "is_default")]
    pub until: Option<String>,
    /// How many events to wait for or, beside `until`, the most.
    #[serde(skip_serializing_if = "is_default")]
    pub count: Option<Templated<std::num::NonZeroUsize>>,
    /// How long to listen; 10000 by default.
    #[serde(skip_serializing_if = "is_default")]
    pub timeout_ms: Option<Templated<u64>>,
}

/// One turn of a WebSocket conversation: `send` or `receive`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "`send` or `receive`")]
pub struct Message {
    /// A message to send.
    #[serde(skip_serializing_if = "is_default")]
    pub send: Option<Payload>,
    /// A message to wait for.
    #[serde(deserialize_with = "present", skip_serializing_if = "is_default")]
    pub receive: Option<Receive>,
}

/// A message, with exactly one of these.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "one of `json`, `text` and `base64`")]
pub struct Payload {
    /// A text message of JSON.
    #[serde(deserialize_with = "yaml::optional_json", skip_serializing_if = "is_default")]
    pub json: Option<Value>,
    /// A text message.
    #[serde(skip_serializing_if = "is_default")]
    pub text: Option<String>,
    /// A binary message.
    #[serde(skip_serializing_if = "is_default")]
    pub base64: Option<String>,
}

/// A message to wait for, which is checked as a reply's body is.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Receive {
    /// An expression on `json` or `body`. Messages are passed over until it is true.
    #[serde(skip_serializing_if = "is_default")]
    pub until: Option<String>,
    /// How long to wait; 10000 by default.
    #[serde(skip_serializing_if = "is_default")]
    pub timeout_ms: Option<Templated<u64>>,
    /// What the message must be like.
    #[serde(skip_serializing_if = "is_default")]
    pub assertions: Option<Box<Assertions>>,
    /// Values to keep from it, by variable name.
    #[serde(deserialize_with = "yaml::unique", skip_serializing_if = "is_default")]
    pub capture: BTreeMap<String, Capture>,
    /// Variables to set from it, each by an expression.
    #[serde(deserialize_with = "yaml::unique_json", skip_serializing_if = "is_default")]
    pub set: IndexMap<String, Value>,
}

/// A bare key, such as `receive:` or `stream:`, means its defaults, and must not be taken for none.
pub(super) fn present<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    Ok(Some(Option::deserialize(deserializer)?.unwrap_or_default()))
}

pub(super) fn messages<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<Message>>, D::Error> {
    let messages = Option::<Vec<Message>>::deserialize(deserializer)?.unwrap_or_default();
    for (message, number) in messages.iter().zip(1..) {
        let forms = |send: &Payload| {
            [send.json.is_some(), send.text.is_some(), send.base64.is_some()].into_iter().filter(|given| *given).count()
        };
        if message.send.is_some() == message.receive.is_some() {
            return Err(de::Error::custom(format!("turn {number} needs either `send` or `receive`")));
        }
        if message.send.as_ref().is_some_and(|send| forms(send) != 1) {
            return Err(de::Error::custom(format!(
                "turn {number} must send exactly one of `json`, `text` and `base64`"
            )));
        }
    }
    Ok(Some(messages))
}

/// The time under `key`, once its variables are replaced.
pub(crate) fn milliseconds(written: Option<&Templated<u64>>, key: &str) -> Result<Option<Duration>, String> {
    written.map(|written| Ok(Duration::from_millis(written.get(key)?).min(limits::WAIT))).transpose()
}

impl Stream {
    pub(crate) fn time(&self) -> Result<Duration, String> {
        Ok(milliseconds(self.timeout_ms.as_ref(), "stream.timeout_ms")?.unwrap_or(PATIENCE))
    }
}

impl Receive {
    pub(crate) fn time(&self) -> Result<Duration, String> {
        Ok(milliseconds(self.timeout_ms.as_ref(), "receive.timeout_ms")?.unwrap_or(PATIENCE))
    }
}

impl Message {
    pub(crate) fn each_template(&mut self, visit: &mut dyn FnMut(Slot)) {
        if let Some(Payload { json, text, base64 }) = &mut self.send {
            let texts = [text, base64].into_iter().flatten().map(Slot::Text);
            texts.chain(json.as_mut().map(Slot::Json)).for_each(&mut *visit);
        }
        let Some(receive) = &mut self.receive else { return };
        let timeout = receive.timeout_ms.as_mut().and_then(Templated::template).map(Slot::Number);
        receive.capture.values_mut().flat_map(Capture::texts).map(Slot::Text).chain(timeout).for_each(&mut *visit);
        if let Some(assertions) = &mut receive.assertions {
            assertions.each_template(visit);
        }
    }
}
