//! One curl command.

use super::{Imported, Importer, is_automatic, set_body};
use crate::Result;
use crate::exchange::{Secret, media};
use crate::request::template::escape;
use crate::request::{Auth, Basic, Part, Redirects, Request, Retry};

/// Options that take a value, with their short forms.
const WITH_VALUE: [(&str, &str); 33] = [
    ("request", "X"),
    ("header", "H"),
    ("data", "d"),
    ("data-raw", ""),
    ("data-binary", ""),
    ("data-ascii", ""),
    ("data-urlencode", ""),
    ("json", ""),
    ("form", "F"),
    ("form-string", ""),
    ("user", "u"),
    ("oauth2-bearer", ""),
    ("cookie", "b"),
    ("user-agent", "A"),
    ("referer", "e"),
    ("url", ""),
    ("upload-file", "T"),
    ("retry", ""),
    ("max-redirs", ""),
    ("output", "o"),
    ("max-time", "m"),
    ("connect-timeout", ""),
    ("proxy", "x"),
    ("proxy-user", "U"),
    ("cacert", ""),
    ("cert", "E"),
    ("key", ""),
    ("write-out", "w"),
    ("cookie-jar", "c"),
    ("resolve", ""),
    ("dump-header", "D"),
    ("range", "r"),
    ("config", "K"),
];
const SWITCHES: [(&str, &str); 10] = [
    ("get", "G"),
    ("head", "I"),
    ("location", "L"),
    ("insecure", "k"),
    ("silent", "s"),
    ("show-error", "S"),
    ("include", "i"),
    ("verbose", "v"),
    ("globoff", "g"),
    ("fail", "f"),
];
/// These change what curl shows, or ask for what is done anyway.
const HARMLESS: [&str; 12] = [
    "silent",
    "show-error",
    "include",
    "verbose",
    "globoff",
    "fail",
    "compressed",
    "output",
    "write-out",
    "dump-header",
    "http1.1",
    "basic",
];

/// Browsers copy bodies in bash's `$'…'`, which the POSIX splitter does not know.
fn without_dollar_quotes(command: &str) -> String {
    let (mut out, mut chars, mut quote) = (String::new(), command.chars().peekable(), None);
    while let Some(c) = chars.next() {
        match (quote, c) {
            (None, '$') if chars.next_if_eq(&'\'').is_some() => {
                let mut text = String::new();
                while let Some(c) = chars.next().filter(|c| *c != '\'') {
                    text.extend(match (c == '\\').then(|| chars.next()).flatten() {
                        Some('n') => Some('\n'),
                        Some('r') => Some('\r'),
                        Some('t') => Some('\t'),
                        Some(kind @ ('x' | 'u')) => u32::from_str_radix(
                            &chars.by_ref().take(if kind == 'x' { 2 } else { 4 }).collect::<String>(),
                            16,
                        )
                        .ok()
                        .and_then(char::from_u32),
                        other => other.or(Some(c)),
                    });
                }
                out.push_str(&format!("'{}'", text.replace('\'', r"'\''")));
            }
            (None | Some('"'), '\\') => out.extend([Some(c), chars.next()].into_iter().flatten()),
            _ => {
                quote = if quote == Some(c) { None } else { quote.or(Some(c).filter(|c| "'\"".contains(*c))) };
                out.push(c);
            }
        }
    }
    out
}

/// Each option by its long name, with its value. A word that is no option is a `url`.
fn options(words: Vec<String>) -> Result<Vec<(String, String)>> {
    let (mut found, mut words) = (Vec::new(), words.into_iter());
    while let Some(word) = words.next() {
        let mut value_of = |name: &str, attached: &str| {
            if attached.is_empty() {
                words.next().ok_or_else(|| format!("--{name} has no value"))
            } else {
                Ok(attached.to_owned())
            }
        };
        if let Some(name) = word.strip_prefix("--") {
            found.push((
                name.to_owned(),
                if WITH_VALUE.iter().any(|(long, _)| *long == name) { value_of(name, "")? } else { String::new() },
            ));
            continue;
        }
        let Some(letters) = word.strip_prefix('-') else {
            found.push(("url".into(), word));
            continue;
        };
        for (at, letter) in letters.char_indices() {
            let (short, rest) = letters[at..].split_at(letter.len_utf8());
            if let Some((long, _)) = WITH_VALUE.iter().find(|(_, own)| *own == short) {
                found.push(((*long).into(), value_of(long, rest)?));
                break;
            }
            found.push((
                SWITCHES.iter().find(|(_, own)| *own == short).map_or(short, |(long, _)| long).into(),
                String::new(),
            ));
        }
    }
    Ok(found)
}

fn part(value: &str, reads_files: bool) -> Part {
    let (name, content) = value.split_once('=').unwrap_or((value, ""));
    let Some(file) = content.strip_prefix(['@', '<']).filter(|_| reads_files) else {
        return Part { name: name.into(), value: Some(content.into()), ..Part::default() };
    };
    let parameter = |name| media::parameter(file, name).map(str::to_owned);
    Part {
        name: name.into(),
        value: None,
        path: Some(media::essence(file).trim_matches('"').into()),
        filename: parameter("filename"),
        content_type: parameter("type"),
    }
}

/// Converts a command as a POSIX shell or a browser's "copy as cURL" writes it. No file is read.
pub fn curl(command: &str) -> Result<Imported> {
    let mut words = shlex::split(&without_dollar_quotes(&command.replace("\\\r\n", " ").replace("\\\n", " ")))
        .ok_or("the command has a quote that is never closed")?;
    let start = words
        .iter()
        .position(|word| matches!(word.rsplit(['/', '\\']).next(), Some("curl" | "curl.exe")))
        .filter(|&at| at < 2)
        .ok_or("the command does not start with `curl`")?;
    let (mut importer, mut request) =
        (Importer::default(), Request { follow_redirects: Some(Redirects::Follow(false)), ..Request::default() });
    let (mut data, mut in_query, mut usual_type, mut method) = (Vec::new(), false, media::FORM, None);
    for (name, value) in options(words.split_off(start + 1))? {
        let value = escape(&value).into_owned();
        let encoded = |text: &str| url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
        usual_type = if name == "json" { media::JSON } else { usual_type };
        match name.as_str() {
            "url" if request.url.is_empty() => {
                request.url = if value.contains("://") { value } else { format!("http://{value}") }
            }
            "request" => request.method = value.to_uppercase(),
            "head" => method = Some("HEAD"),
            "header" => match value.split_once(':').or(value.strip_suffix(';').map(|name| (name, " "))) {
                Some((name, value)) if !value.is_empty() && !is_automatic(name.trim()) => {
                    request.headers.push(name.trim(), value.trim());
                }
                _ => {}
            },
            "user-agent" => request.headers.push("User-Agent", value),
            "referer" => request.headers.push("Referer", value),
            "cookie" if value.contains('=') => request.headers.push("Cookie", value),
            "user" => {
                request.auth = value
                    .split_once(':')
                    .or(Some((&value, "")))
                    .map(|(user, pass)| Auth::Basic(Basic { user: user.into(), pass: Secret(pass.into()) }));
            }
            "oauth2-bearer" => request.auth = Some(Auth::Bearer(Secret(value))),
            "data" | "data-ascii" | "data-binary" | "json" if value.starts_with('@') => {
                request.body_file = Some(value[1..].into());
            }
            "data" | "data-ascii" | "data-binary" | "data-raw" | "json" => data.push(value),
            "data-urlencode" => data.push(value.split_once('=').map_or_else(
                || encoded(&value),
                |(name, text)| format!("{name}={}", encoded(text)).trim_start_matches('=').into(),
            )),
            "form" | "form-string" => request.multipart.push(part(&value, name == "form")),
            "upload-file" => (request.body_file, method, usual_type) = (Some(value), Some("PUT"), ""),
            "get" => in_query = true,
            "location" => request.follow_redirects = None,
            "retry" => {
                request.retry = value
                    .parse::<u32>()
                    .ok()
                    .map(|count| Retry { count: count.into(), delay_ms: None, on_status: None }.into());
            }
            name if HARMLESS.contains(&name) => {}
            "url" => importer.left_out.push("a second URL, or the value of an unknown option".into()),
            name => importer.left_out.push(format!("the option {}{name}", if name.len() > 1 { "--" } else { "-" })),
        }
    }
    if request.url.is_empty() {
        return Err("the command has no URL".into());
    }
    if in_query && !data.is_empty() {
        request.url = format!(
            "{}{}{}",
            request.url,
            if request.url.contains('?') { '&' } else { '?' },
            std::mem::take(&mut data).join("&")
        );
    }
    let has_data = !data.is_empty() || request.body_file.is_some();
    if [!data.is_empty(), request.body_file.is_some(), !request.multipart.is_empty()]
        .iter()
        .filter(|given| **given)
        .count()
        > 1
    {
        return Err("the command gives a body in more than one way".into());
    }
    let has_header =
        |request: &Request, wanted: &str| request.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case(wanted));
    for name in ["Content-Type", "Accept"]
        .into_iter()
        .filter(|name| has_data && !usual_type.is_empty() && (*name != "Accept" || usual_type == media::JSON))
    {
        if !has_header(&request, name) {
            request.headers.push(name, usual_type);
        }
    }
    if !data.is_empty() {
        set_body(&mut request, data.join("&"));
    }
    if request.method.is_empty() {
        request.method =
            method.unwrap_or(if has_data || !request.multipart.is_empty() { "POST" } else { "GET" }).into();
    }
    http::Method::try_from(request.method.as_str()).map_err(|_| "the command's method is not an HTTP method")?;
    importer.file.is_single = true;
    importer.add(request);
    importer.finish()
}
