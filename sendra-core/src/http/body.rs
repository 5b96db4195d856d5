//! Reads and decompresses a body under a cap.

use std::io::{BufRead, BufReader, Read};

use flate2::bufread::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};

use crate::exchange::{Headers, Response};

pub(super) fn read(status: u16, mut headers: Headers, wire: impl Read, most: usize) -> Response {
    let announced = headers.get("content-length").and_then(|length| length.parse::<usize>().ok());
    let mut body = Vec::with_capacity(announced.unwrap_or(0).min(1 << 20) + 1);
    let result = decoder(&mut headers, wire).take(most as u64 + 1).read_to_end(&mut body);
    let cut_short = match result {
        Err(error) => Some(format!("the body did not arrive whole: {error}")),
        Ok(length) => (length > most).then(|| format!("the body is larger than the limit of {most} bytes")),
    };
    body.truncate(most);
    let mut response = Response::new(status, headers, body);
    response.cut_short = cut_short;
    response
}

fn decoder<'a>(headers: &mut Headers, wire: impl Read + 'a) -> Box<dyn Read + 'a> {
    let Some(coding) = headers.get("content-encoding").map(str::to_ascii_lowercase) else { return Box::new(wire) };
    let mut wire = BufReader::new(wire);
    // A reply to HEAD names its coding and has no bytes.
    let Some(&first) = wire.fill_buf().ok().and_then(<[u8]>::first) else { return Box::new(wire) };
    let decoded: Box<dyn Read> = match coding.as_str() {
        "gzip" | "x-gzip" => Box::new(MultiGzDecoder::new(wire)),
        // RFC 9110 means zlib by `deflate`, and notes that some servers leave its wrapper out.
        "deflate" if first & 0x0f == 8 => Box::new(ZlibDecoder::new(wire)),
        "deflate" => Box::new(DeflateDecoder::new(wire)),
        "br" => Box::new(brotli_decompressor::Decompressor::new(wire, 4096)),
        _ => return Box::new(wire),
    };
    headers.remove("content-encoding");
    headers.remove("content-length");
    decoded
}
