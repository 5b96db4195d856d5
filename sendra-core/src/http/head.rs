//! The head of a reply, before ureq parses it. ureq refuses folded lines, a space before the colon and more than 128
//! headers, all of which curl and browsers take.

use std::cell::RefCell;

use memchr::memmem;

use crate::exchange::Headers;

/// The most headers that ureq parses.
const MAX_PARSED: usize = 128;
const FRAMING: [&str; 3] = ["content-length", "transfer-encoding", "connection"];

thread_local!(static SET_ASIDE: RefCell<Option<Headers>> = const { RefCell::new(None) });

/// All the headers of this thread's last reply, if ureq was given only some.
pub(super) fn take_set_aside() -> Option<Headers> {
    SET_ASIDE.take()
}

/// The headers that ureq has parsed.
pub(super) fn headers(parsed: &ureq::http::HeaderMap) -> Headers {
    parsed.iter().map(|(name, value)| (name.as_str(), String::from_utf8_lossy(value.as_bytes()))).collect()
}

/// The length of the head at the start of `input`, once all of it is there.
pub(super) fn length(input: &[u8]) -> Option<usize> {
    memchr::memchr_iter(b'\n', input).find_map(|at| match input[at + 1..] {
        [b'\r', b'\n', ..] => Some(at + 3),
        [b'\n', ..] => Some(at + 2),
        _ => None,
    })
}

/// Whether a reply of this head has no body by the rules, and yet speaks of one that the server may go on to send.
pub(super) fn announces_body(head: &[u8]) -> bool {
    let head = head.to_ascii_lowercase();
    let has = |text: &[u8]| memmem::find(&head, text).is_some();
    has(b"\ntransfer-encoding:") || (has(b"\ncontent-length:") && !has(b"\ncontent-length: 0\r"))
}

fn is_ordinary(head: &[u8]) -> bool {
    let is_plain_line = |start: usize| {
        let mut name = head[start..].iter().take_while(|byte| !matches!(byte, b':' | b'\n'));
        !name.any(|byte| matches!(byte, b' ' | b'\t'))
    };
    memchr::memchr_iter(b'\n', head).enumerate().all(|(line, at)| line <= MAX_PARSED && is_plain_line(at + 1))
}

/// For a head that ureq would refuse: one with only the lines that frame the body. The others are set aside.
pub(super) fn simplified(head: &[u8]) -> Option<Vec<u8>> {
    if is_ordinary(head) {
        return None;
    }
    let mut room = vec![httparse::EMPTY_HEADER; memchr::memchr_iter(b'\n', head).count()];
    let mut parsed = httparse::Response::new(&mut room);
    httparse::ParserConfig::default()
        .allow_obsolete_multiline_headers_in_responses(true)
        .allow_spaces_after_header_name_in_responses(true)
        .parse_response(&mut parsed, head)
        .ok()?;
    let mut simple = format!("HTTP/1.{} {} \r\n", parsed.version?, parsed.code?);
    let mut all = Headers::default();
    for header in parsed.headers.iter() {
        let name = header.name.to_ascii_lowercase();
        let value = String::from_utf8_lossy(header.value).lines().map(str::trim).collect::<Vec<_>>().join(" ");
        if FRAMING.contains(&name.as_str()) {
            simple.push_str(&format!("{name}:{value}\r\n"));
        }
        all.push(name, value);
    }
    SET_ASIDE.set(Some(all));
    Some(format!("{simple}\r\n").into_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folded_line_is_joined_and_an_ordinary_head_is_left_alone() {
        assert_eq!(simplified(b"HTTP/1.1 200 OK\r\nA: b c\r\n\r\n"), None);
        let simple = simplified(b"HTTP/1.1 200 OK\r\nA : b\r\n\tc\r\nContent-Length: 2\r\n\r\n").unwrap();
        assert_eq!(simple, b"HTTP/1.1 200 \r\ncontent-length:2\r\n\r\n");
        assert_eq!(take_set_aside().unwrap().get("a"), Some("b c"));
    }
}
