//! HTTP Archives, read and written one entry at a time.

use std::borrow::Cow;
use std::fmt;
use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use base64::prelude::*;
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use super::multipart::{self, Part};
use super::{Exchange, Headers, NoReply, Prepared, Response, Stage, media};
use crate::text::files;
use crate::{Error, Result};

#[derive(Deserialize)]
struct Entry {
    request: EntryRequest,
    response: Option<EntryResponse>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct EntryRequest {
    method: String,
    url: String,
    #[serde(default)]
    headers: Headers,
    post_data: Option<Content>,
}

#[derive(Deserialize)]
struct EntryResponse {
    status: i64,
    #[serde(default)]
    headers: Headers,
    content: Option<Content>,
}

#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase")]
struct Content {
    mime_type: Option<String>,
    text: Option<String>,
    #[serde(alias = "_encoding")]
    encoding: Option<String>,
    params: Option<Vec<Field>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Field {
    name: String,
    value: Option<String>,
    file_name: Option<String>,
}

impl Content {
    /// The bytes, with the content type added to `headers` where they lack it.
    fn into_bytes(self, headers: &mut Headers) -> Option<Vec<u8>> {
        let mime_type = self.mime_type.unwrap_or_default();
        if !mime_type.is_empty() {
            headers.set_default("content-type", &mime_type);
        }
        let fields = self.params.unwrap_or_default();
        match self.text {
            Some(text) if self.encoding.as_deref() == Some("base64") => {
                Some(BASE64_STANDARD.decode(&text).unwrap_or_else(|_| text.into()))
            }
            Some(text) if !text.is_empty() || fields.is_empty() => Some(text.into()),
            _ if fields.is_empty() => None,
            _ if media::syntax(&mime_type) == media::Syntax::Multipart => {
                let part = |field: Field| Part {
                    name: field.name,
                    filename: field.file_name,
                    content_type: None,
                    content: field.value.unwrap_or_default().into(),
                };
                let (content_type, body) = multipart::write(&fields.into_iter().map(part).collect::<Vec<_>>());
                headers.set("content-type", content_type);
                Some(body)
            }
            _ => {
                let pairs = fields.into_iter().map(|field| (field.name, field.value.unwrap_or_default()));
                Some(url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish().into())
            }
        }
    }
}

impl From<Entry> for Exchange {
    fn from(Entry { request, response }: Entry) -> Self {
        let EntryRequest { mut method, mut url, mut headers, post_data } = request;
        method.make_ascii_uppercase();
        url.truncate(url.find('#').unwrap_or(url.len()));
        // HTTP/2 sends each cookie in a line of its own, and HTTP/1.1 allows only one line.
        if headers.all("cookie").nth(1).is_some() {
            headers.set("cookie", headers.all("cookie").collect::<Vec<_>>().join("; "));
        }
        let body = post_data.and_then(|content| content.into_bytes(&mut headers));
        let reply = response.and_then(|EntryResponse { status, mut headers, content }| {
            let is_decoded = content.as_ref().is_some_and(|content| content.encoding.as_deref() != Some("base64"));
            let body = content.and_then(|content| content.into_bytes(&mut headers));
            let cut_short = body.is_none().then(|| "the archive leaves the body out".to_owned());
            let status = u16::try_from(status).ok().filter(|status| *status > 0)?;
            Some(Response { cut_short, is_decoded, ..Response::new(status, headers, body.unwrap_or_default()) })
        });
        let unanswered = || NoReply { stage: Stage::Broken, reason: "the archive has no reply".into() };
        Self::new(Prepared { method, url, headers, body }, reply.ok_or_else(unanswered))
    }
}

/// Descends through `keys` to a list of entries, and hands each to `each` without keeping it.
struct Descend<'a> {
    keys: &'static [&'static str],
    each: &'a mut dyn FnMut(Exchange),
}

impl<'de> DeserializeSeed<'de> for Descend<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> std::result::Result<(), D::Error> {
        if self.keys.is_empty() { deserializer.deserialize_seq(self) } else { deserializer.deserialize_map(self) }
    }
}

impl<'de> Visitor<'de> for Descend<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("`log.entries`")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> std::result::Result<(), A::Error> {
        let (wanted, keys) = self.keys.split_first().unwrap_or((&"entries", &[]));
        let mut found = false;
        while let Some(key) = map.next_key::<String>()? {
            if key == *wanted {
                found = true;
                map.next_value_seed(Descend { keys, each: self.each })?;
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        if found { Ok(()) } else { Err(de::Error::missing_field(wanted)) }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut entries: A) -> std::result::Result<(), A::Error> {
        while let Some(entry) = entries.next_element::<Entry>()? {
            (self.each)(entry.into());
        }
        Ok(())
    }
}

/// Hands each exchange of an archive to `each`, in memory that does not grow with the file.
pub fn read(path: &Path, mut each: impl FnMut(Exchange)) -> Result<()> {
    let file = File::open(path).map_err(|error| Error::new(format!("cannot be read: {error}")).in_file(path))?;
    let text = encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
    let mut json = serde_json::Deserializer::from_reader(BufReader::with_capacity(1 << 16, text));
    Descend { keys: &["log", "entries"], each: &mut each }.deserialize(&mut json).and_then(|()| json.end()).map_err(
        |error| {
            let cause =
                if error.is_eof() { "is cut off before its end".into() } else { format!("is not a HAR file: {error}") };
            Error { line: Some(error.line()), ..Error::new(crate::text::cut(&cause, 300)) }.in_file(path)
        },
    )
}

/// An archive being written. It takes its name only when finished.
pub struct Writer {
    path: PathBuf,
    file: files::Pending,
    /// The first failure, kept for [`Writer::finish`].
    state: io::Result<()>,
    separator: &'static str,
}

impl Writer {
    /// Starts an archive.
    pub fn create(path: &Path) -> Result<Self> {
        let mut file = files::Pending::create(path).map_err(|error| files::unwritable(path, &error))?;
        let creator = json!({"name": "sendra", "version": env!("CARGO_PKG_VERSION")});
        let state = write!(file.out, r#"{{"log":{{"version":"1.2","creator":{creator},"entries":["#);
        Ok(Self { path: path.to_owned(), file, state, separator: "\n" })
    }

    /// Adds an entry made by [`entry`].
    pub fn add(&mut self, entry: &str) {
        if self.state.is_ok() {
            self.state = write!(self.file.out, "{}{entry}", std::mem::replace(&mut self.separator, ",\n"));
        }
    }

    /// Ends the archive and puts it in place.
    pub fn finish(self) -> Result<()> {
        let Self { path, mut file, state, .. } = self;
        let finished = state.and_then(|()| file.out.write_all(b"\n]}}\n")).and_then(|()| file.finish());
        finished.map_err(|error| files::unwritable(&path, &error))
    }
}

/// One exchange, already redacted, as the text of its entries: one for each redirect, and one for the reply.
pub fn entry(exchange: &Exchange) -> String {
    let no_reply = Response::default();
    let (mut sent, got) = (&exchange.request, exchange.response().unwrap_or(&no_reply));
    let mut entries = Vec::new();
    for redirect in &got.redirects {
        let hop = Response::new(redirect.status, redirect.headers.clone(), "");
        entries.push(single_entry(sent, &hop, exchange.sent_at, Duration::ZERO));
        sent = &redirect.next;
    }
    entries.push(single_entry(sent, got, exchange.sent_at, exchange.elapsed));
    entries.join(",\n")
}

fn listed<N: AsRef<str>, V: AsRef<str>>(pairs: impl Iterator<Item = (N, V)>) -> Value {
    pairs.map(|(name, value)| json!({"name": name.as_ref(), "value": value.as_ref()})).collect()
}

fn single_entry(sent: &Prepared, got: &Response, sent_at: SystemTime, elapsed: Duration) -> String {
    let content = |headers: &Headers, bytes: &[u8], encoding_key: &str| {
        let text = std::str::from_utf8(bytes).map_or_else(|_| Cow::from(BASE64_STANDARD.encode(bytes)), Cow::from);
        let mut content = json!({"mimeType": headers.get("content-type").unwrap_or_default(), "text": text});
        if matches!(text, Cow::Owned(_)) {
            content[encoding_key] = "base64".into();
        }
        content
    };
    let query = listed(url::form_urlencoded::parse(sent.url_parts().2.as_bytes()));
    let millis = elapsed.as_secs_f64() * 1000.0;
    let mut entry = json!({
        "startedDateTime": jiff::Timestamp::try_from(sent_at).unwrap_or_default(),
        "time": millis,
        "request": {
            "method": sent.method, "url": sent.url, "httpVersion": "HTTP/1.1", "cookies": listed(sent.headers.cookies()),
            "headers": sent.headers,
            "queryString": query, "headersSize": -1, "bodySize": sent.bytes().len(),
        },
        "response": {
            "status": got.status, "statusText": got.status_text(), "httpVersion": "HTTP/1.1",
            "cookies": listed(got.headers.set_cookies()), "headers": got.headers,
            "content": content(&got.headers, got.body(), "encoding"),
            "redirectURL": got.headers.get("location").unwrap_or_default(), "headersSize": -1, "bodySize": -1,
        },
        "cache": {},
        "timings": {"send": 0, "wait": millis, "receive": 0},
    });
    entry["response"]["content"]["size"] = got.body().len().into();
    if let Some(body) = &sent.body {
        entry["request"]["postData"] = content(&sent.headers, body, "_encoding");
    }
    entry.to_string()
}
