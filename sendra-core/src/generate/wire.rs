//! Encodes a draft as a request of the file format.

use std::path::Path;

use serde_json::Value;

use super::Draft;
use super::draft::WireChange;
use crate::exchange::media::Syntax;
use crate::exchange::{Headers, Intent, Prepared, Secrets};
use crate::openapi::{Document, Encoded, Location, Parameter, Piece, Style, literal_path, pieces};
use crate::request::template::escape;
use crate::request::{Contract, Meant, Part, Request};
use crate::text::is_unprintable;

const LONGEST_URL: usize = 60_000;

/// What a front server would refuse, or take for something else, before the API saw it.
fn is_sendable(location: Location, text: &str, is_pushing: bool) -> bool {
    let is_plain = |c: char| (' '..='~').contains(&c) || (is_pushing && !is_unprintable(c) && !c.is_whitespace());
    match location {
        Location::Path => {
            !crate::text::is_no_segment(text) && text.is_ascii() && !text.contains([' ', '/', '?', '#', '"', '\\'])
        }
        Location::Header => text.chars().all(is_plain) && text.trim() == text,
        Location::Cookie => text.chars().all(is_plain) && !text.contains([';', '"', '\\']) && text.trim() == text,
        _ => text.bytes().all(|byte| byte.is_ascii_graphic() && !b"#\"<>\\".contains(&byte)),
    }
}

/// The request with `base_url` in front and nothing left to replace. Nothing, if HTTP could not carry it as meant.
pub(crate) fn request(document: &Document, draft: &Draft, base_url: &str) -> Option<Request> {
    let operation = &document.operations[draft.operation];
    let is_pushing = matches!(draft.intent, Intent::Pushing);
    let mut request = Request {
        method: operation.method.clone(),
        url: base_url.to_owned(),
        verbatim: true,
        contract: Some(contract(document, draft).into()),
        ..Request::default()
    };
    for piece in pieces(&operation.path) {
        let text = match piece {
            Piece::Literal(text) => literal_path(text).into_owned(),
            Piece::Parameter(name) => {
                let index = operation.parameters.iter().position(|parameter| parameter.name == name)?;
                Some(operation.parameters[index].joined(draft.parameters[index].as_ref()?))
                    .filter(|text| is_sendable(Location::Path, text, is_pushing))?
            }
        };
        request.url.push_str(&text);
    }
    let (mut query, mut cookies, mut headers) = (Vec::new(), Vec::new(), Headers::default());
    for (index, (parameter, value)) in
        operation.parameters.iter().zip(&draft.parameters).enumerate().skip(operation.path_parameters().len())
    {
        let Some(value) = value else { continue };
        let moved = if let Some(WireChange::Moved(moved, location)) = draft.wire_change {
            (moved == index).then(|| Parameter { location, ..parameter.clone() })
        } else {
            None
        };
        let parameter = moved.as_ref().unwrap_or(parameter);
        match parameter.location {
            Location::Header => headers.push(
                http::HeaderName::try_from(&parameter.name).ok().map(|_| &parameter.name)?,
                parameter.joined(value),
            ),
            Location::Cookie => parameter.pairs(value, &mut cookies),
            Location::QueryString if parameter.style == Style::Json => {
                query.push((String::new(), parameter.joined(value)));
            }
            _ => parameter.pairs(value, &mut query),
        }
    }
    let all_sendable = |location, pairs: &[(String, String)]| {
        pairs
            .iter()
            .all(|(name, value)| is_sendable(location, name, is_pushing) && is_sendable(location, value, is_pushing))
    };
    if !all_sendable(Location::Query, &query)
        || !all_sendable(Location::Cookie, &cookies)
        || !headers.iter().all(|(_, value)| is_sendable(Location::Header, value, is_pushing))
    {
        return None;
    }
    let joined = |pairs: &[(String, String)], between| {
        pairs
            .iter()
            .map(|(name, value)| if name.is_empty() { value.clone() } else { format!("{name}={value}") })
            .collect::<Vec<_>>()
            .join(between)
    };
    if !query.is_empty() {
        request.url.extend(["?", &joined(&query, "&")]);
    }
    if !cookies.is_empty() {
        headers.push("Cookie", joined(&cookies, "; "));
    }
    if let Some(media_type) = &draft.accept {
        headers.push("Accept", media_type);
    }
    add_body(document, draft, &mut request, &mut headers);
    if let Some(WireChange::Method(method)) = draft.wire_change {
        request.method = method.into();
    }
    request.headers = headers.iter().collect();
    (request.url.len() <= LONGEST_URL && headers.iter().all(|(_, value)| http::HeaderValue::try_from(value).is_ok()))
        .then_some(request)
}

fn add_body(document: &Document, draft: &Draft, request: &mut Request, headers: &mut Headers) {
    let Some((index, value)) = &draft.body else { return };
    let media = &document.operations[draft.operation].bodies[*index];
    let content_type =
        if let Some(WireChange::ContentType(other)) = draft.wire_change { other } else { media.content_type() };
    let encoded = if let Some(WireChange::Bytes(text)) = &draft.wire_change {
        Encoded::Text(text.clone())
    } else {
        document.encode_body(media, value)
    };
    if !matches!(encoded, Encoded::Parts(_) | Encoded::Json(_))
        || (media.syntax == Syntax::Json && content_type != crate::exchange::media::JSON)
        || matches!(draft.wire_change, Some(WireChange::ContentType(_)))
    {
        headers.set("Content-Type", content_type);
    }
    match encoded {
        Encoded::Json(value) => request.json = Some(value),
        Encoded::Text(text) => request.body = Some(text),
        Encoded::Parts(parts) if content_type.starts_with("multipart/form-data") => {
            let part = |part: crate::exchange::multipart::Part| Part {
                name: part.name,
                value: Some(String::from_utf8_lossy(&part.content).into_owned()),
                path: None,
                filename: part.filename,
                content_type: part.content_type,
            };
            request.multipart = parts.into_iter().map(part).collect();
        }
        Encoded::Parts(parts) => {
            let (standard, bytes) = crate::exchange::multipart::write(&parts);
            headers.set(
                "Content-Type",
                standard.replace("multipart/form-data", crate::exchange::media::essence(content_type)),
            );
            request.body = Some(String::from_utf8_lossy(&bytes).into_owned());
        }
    }
}

fn contract(document: &Document, draft: &Draft) -> Contract {
    let (meant, breaks) = match &draft.intent {
        Intent::Acceptable => (Some(Meant::ToSucceed), None),
        Intent::Broken(what) => (None, Some(what.clone())),
        Intent::Pushing => (Some(Meant::ToPush), None),
        Intent::Unknown => (Some(Meant::ToObserve), None),
    };
    Contract {
        document: None,
        operation: Some(document.operations[draft.operation].name.clone()),
        meant,
        breaks,
        series: draft.series.map(str::to_owned),
        user: draft.user,
        fault: None,
        base_path: None,
        excerpt: None,
    }
}

/// The request as a file writes it: its data escaped, so that none is taken for a template.
pub(super) fn template(document: &Document, draft: &Draft) -> Option<Request> {
    let mut request = request(document, draft, "")?;
    request.each_text(&mut |text| *text = escape(text).into_owned());
    request.url.insert_str(0, "{{base_url}}");
    // Most URLs need no such care, and read better without the key.
    let plain = format!("http://x{}", &request.url["{{base_url}}".len()..]);
    request.verbatim = !url::Url::parse(&plain).is_ok_and(|url| url.as_str() == plain);
    Some(request)
}

/// The bytes of a draft, without credentials.
pub(super) fn prepared(document: &Document, draft: &Draft) -> Option<Prepared> {
    request(document, draft, "http://localhost")?.prepare(Path::new("."), &Secrets::default()).ok()
}

/// Whether the draft breaks the document as it goes on the wire. Nothing, if it cannot be sent.
pub(super) fn is_invalid(document: &Document, draft: &Draft) -> Option<bool> {
    let operation = &document.operations[draft.operation];
    Some(!document.violations(operation, &document.decode(operation, &prepared(document, draft)?)).is_empty())
}

/// Whether a value can stand in this place at all.
pub(super) fn can_travel(parameter: &Parameter, value: &Value) -> bool {
    parameter.location == Location::Query || is_sendable(parameter.location, &parameter.joined(value), false)
}
