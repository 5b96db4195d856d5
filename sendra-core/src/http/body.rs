//! Reads and decompresses a body under a cap.

use std::io::{self, Read};
use std::time::{Duration, Instant};

use flate2::bufread::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};

use super::progress;
use crate::exchange::{Headers, Response, media};

/// How long a stream is listened to under [`Streams::Sample`].
const SAMPLE_TIME: Duration = Duration::from_millis(250);

const OTHER_STREAMS: [&str; 5] = [
    "application/x-ndjson",
    "application/jsonl",
    "application/json-seq",
    "application/stream+json",
    "multipart/x-mixed-replace",
];

/// How much is read of a body that may never end.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Streams {
    /// All that comes within the time limit.
    #[default]
    Whole,
    /// Its first moments.
    Sample,
    /// None of a 2xx: the caller reads it as it arrives.
    Open,
    /// The request opens a WebSocket.
    WebSocket,
}

/// The headers stay as they came, so they describe the bytes on the wire and not the body that is given.
pub(super) fn read(status: u16, headers: Headers, wire: impl Read, most: usize, streams: Streams) -> Response {
    let announced = headers.get("content-length").and_then(|length| length.parse::<usize>().ok());
    let is_type = |name: &&str| {
        announced.is_none()
            && media::essence(headers.get("content-type").unwrap_or_default()).eq_ignore_ascii_case(name)
    };
    let is_endless = is_type(&media::EVENT_STREAM) || (streams == Streams::Sample && OTHER_STREAMS.iter().any(is_type));
    if is_endless && streams == Streams::Sample {
        progress::update(|request| request.cut_off = Some(Instant::now() + SAMPLE_TIME));
    }

    let mut body = Vec::with_capacity(announced.unwrap_or(0).min(1 << 20) + 1);
    let mut failure = wire.take(most as u64 + 1).read_to_end(&mut body).err();
    let is_open_stream = is_endless && failure.take_if(|error| is_timeout(error)).is_some();
    let mut cut_short = failure.map(|error| format!("the body did not arrive whole: {error}"));
    let mut is_too_large = body.len() > most;

    let codings: Vec<_> = headers.all("content-encoding").flat_map(|line| line.split(',')).collect();
    for coding in codings.iter().rev().map(|coding| coding.trim().to_ascii_lowercase()) {
        let mut decoded = Vec::new();
        match decode(&coding, &body, most as u64 + 1, &mut decoded) {
            None => continue,
            Some(Err(error)) if !is_open_stream && !is_too_large => {
                cut_short.get_or_insert(format!("the body did not arrive whole, or is not {coding}: {error}"));
            }
            Some(_) => {}
        }
        is_too_large |= decoded.len() > most;
        body = decoded;
    }
    body.truncate(most);
    let mut response = Response::new(status, headers, body);
    response.cut_short =
        if is_too_large { Some(format!("the body is larger than the limit of {most} bytes")) } else { cut_short };
    response
}

pub(super) fn is_timeout(error: &io::Error) -> bool {
    matches!(error.get_ref().and_then(|inner| inner.downcast_ref()), Some(ureq::Error::Timeout(_)))
}

/// Nothing, for a word that names no compression, and for no bytes, as in a reply to HEAD.
fn decode(coding: &str, mut bytes: &[u8], most: u64, out: &mut Vec<u8>) -> Option<io::Result<usize>> {
    let first = *bytes.first()?;
    Some(match coding {
        "gzip" | "x-gzip" => MultiGzDecoder::new(bytes).take(most).read_to_end(out),
        // RFC 9110 means zlib by `deflate`, and notes that some servers leave its wrapper out.
        "deflate" if first & 0x0f == 8 => ZlibDecoder::new(bytes).take(most).read_to_end(out),
        "deflate" => DeflateDecoder::new(bytes).take(most).read_to_end(out),
        "br" => brotli_decompressor::Decompressor::new(bytes, 4096).take(most).read_to_end(out),
        // The decoder reads one frame, and a body may have several.
        "zstd" => loop {
            let room = most - out.len() as u64;
            let frame = ruzstd::decoding::StreamingDecoder::new(&mut bytes).map_err(io::Error::other);
            match frame.and_then(|frame| frame.take(room).read_to_end(out)) {
                Ok(_) if !bytes.is_empty() && (out.len() as u64) < most => {}
                done => break done,
            }
        },
        _ => return None,
    })
}
