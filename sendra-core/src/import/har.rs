//! The requests of an HTTP Archive, each asserting the status that was recorded.

use std::path::Path;

use base64::prelude::*;

use super::{Imported, Importer, is_automatic, set_body};
use crate::exchange::Exchange;
use crate::request::template::escape;
use crate::request::{Redirects, Request};
use crate::text::count;
use crate::{Assertions, Result};

/// What a browser loads to draw a page.
fn is_asset(exchange: &Exchange) -> bool {
    let content_type =
        exchange.response().and_then(|response| response.headers.get("content-type")).unwrap_or_default();
    exchange.request.method == "GET"
        && (["image/", "font/", "audio/", "video/", "text/css"].iter().any(|start| content_type.starts_with(start))
            || content_type.contains("javascript"))
}

/// Converts an archive to one collection. The origin of its first request becomes `base_url`.
pub fn har(path: &Path) -> Result<Imported> {
    let (mut importer, mut assets, mut others) = (Importer::default(), 0, 0);
    crate::exchange::har::read(path, |exchange| {
        let (sent, (origin, path, _)) = (&exchange.request, exchange.request.url_parts());
        if is_asset(&exchange) || !origin.starts_with("http") || http::Method::try_from(sent.method.as_str()).is_err() {
            return if is_asset(&exchange) { assets += 1 } else { others += 1 };
        }
        let is_base = !origin.contains('@')
            && *importer.file.variables.entry("base_url".into()).or_insert_with(|| origin.into()) == origin;
        let url = if is_base {
            format!("{{{{base_url}}}}{}", escape(&sent.url[origin.len()..]))
        } else {
            escape(&sent.url).into_owned()
        };
        let headers = sent
            .headers
            .iter()
            .filter(|(name, _)| !is_automatic(name) && !name.to_ascii_lowercase().starts_with("sec-"))
            .map(|(name, value)| (name, escape(value)))
            .collect();
        let mut request = Request {
            name: Some(format!("{} {path}", sent.method)),
            method: sent.method.clone(),
            url,
            headers,
            ..Request::default()
        };
        // The archive has each hop of a redirect as an entry of its own.
        request.follow_redirects =
            exchange.status().filter(|status| status / 100 == 3).map(|_| Redirects::Follow(false));
        request.assertions =
            exchange.status().map(|status| Assertions { status: Some(status), ..Assertions::default() }.into());
        match std::str::from_utf8(sent.bytes()) {
            Ok("") => {}
            Ok(text) => set_body(&mut request, escape(text).into_owned()),
            Err(_) => request.body_base64 = Some(BASE64_STANDARD.encode(sent.bytes())),
        }
        importer.add(request);
    })?;
    importer
        .left_out
        .extend((assets > 0).then(|| format!("{} for images, fonts, styles and scripts", count(assets, "request"))));
    importer.left_out.extend((others > 0).then(|| format!("{} not made over HTTP", count(others, "request"))));
    importer.finish().map_err(|error| error.in_file(path))
}
