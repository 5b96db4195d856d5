//! Splits a stream into events: server-sent ones by the WHATWG rules, or else one for each line.

use serde_json::{Value, json};

use super::media;
use crate::text::json::parse_or_text;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Event {
    /// Nothing for a line of JSON.
    pub name: Option<String>,
    /// The last id that the stream gave.
    pub id: Option<String>,
    pub data: String,
}

impl Event {
    pub fn to_json(&self) -> Value {
        match &self.name {
            Some(name) => json!({"event": name, "id": self.id, "data": parse_or_text(&self.data)}),
            None => json!({"data": parse_or_text(&self.data)}),
        }
    }
}

#[derive(Default)]
pub(crate) struct Splitter {
    is_server_sent: bool,
    line: Vec<u8>,
    /// The last line ended in CR, so an LF that comes next belongs to it.
    after_cr: bool,
    has_begun: bool,
    pending: Event,
}

impl Splitter {
    pub fn new(content_type: &str) -> Self {
        Self { is_server_sent: media::is_event_stream(content_type), ..Self::default() }
    }

    /// The events that these bytes complete.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Event> {
        let mut events = Vec::new();
        for &byte in bytes {
            let follows_cr = std::mem::replace(&mut self.after_cr, byte == b'\r');
            match byte {
                b'\n' if follows_cr => {}
                b'\r' | b'\n' => events.extend(self.end_line()),
                _ => self.line.push(byte),
            }
        }
        events
    }

    /// A last line of JSON needs no line break. A server-sent event that is not ended is dropped.
    pub fn finish(&mut self) -> Option<Event> {
        if self.is_server_sent { None } else { self.end_line() }
    }

    fn end_line(&mut self) -> Option<Event> {
        let bytes = std::mem::take(&mut self.line);
        let text = String::from_utf8_lossy(&bytes);
        let is_first = !std::mem::replace(&mut self.has_begun, true);
        let line = text.strip_prefix('\u{feff}').filter(|_| is_first).unwrap_or(&text);
        if !self.is_server_sent {
            // RFC 7464 starts each value with a record separator.
            let data = line.trim_start_matches('\u{1e}').trim();
            return (!data.is_empty()).then(|| Event { data: data.to_owned(), ..Event::default() });
        }
        if line.is_empty() {
            let (name, mut data) = (self.pending.name.take(), std::mem::take(&mut self.pending.data));
            data.pop()?;
            let name = name.filter(|name| !name.is_empty()).or(Some("message".into()));
            return Some(Event { name, id: self.pending.id.clone(), data });
        }
        let (field, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match field {
            "event" => self.pending.name = Some(value.to_owned()),
            "data" => self.pending.data.extend([value, "\n"]),
            "id" if !value.contains('\0') => self.pending.id = Some(value.to_owned()),
            _ => {}
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn events_are_the_same_however_the_bytes_arrive(size in 1..40_usize, end in "\n|\r|\r\n") {
            let stream = "\u{feff}: hi\n\nevent: add\nid: 1\ndata:{\"é\":\ndata: 1}\n\ndata\n\nevent: x\n\nid: \0\ndata:  b\n\ndata: cut";
            let mut splitter = Splitter::new("Text/Event-Stream; charset=utf-8");
            let mut events: Vec<_> = stream.replace('\n', &end).as_bytes().chunks(size).flat_map(|bytes| splitter.feed(bytes)).collect();
            events.extend(splitter.finish());
            let message = |data| json!({"event": "message", "id": "1", "data": data});
            let expected = [json!({"event": "add", "id": "1", "data": {"é": 1}}), message(""), message(" b")];
            assert_eq!(events.iter().map(Event::to_json).collect::<Vec<_>>(), expected);
        }
    }

    #[test]
    fn a_last_line_of_json_needs_no_line_break() {
        let mut splitter = Splitter::new("application/x-ndjson");
        assert_eq!(splitter.feed(b"1\r\n\r\n[2]").len(), 1);
        assert_eq!(splitter.finish().unwrap().to_json(), json!({"data": [2]}));
    }
}
