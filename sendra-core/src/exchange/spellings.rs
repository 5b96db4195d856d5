//! The ways in which a request, a reply or a message may spell a secret.

use base64::prelude::*;
use serde_json::Value;

use crate::exchange::is_short;
use crate::text::path_segment;

/// Shorter pieces of a secret could be any word.
const SHORTEST_PIECE: usize = 6;

pub(super) fn spellings(secret: &str) -> Vec<String> {
    // Put in a URL as it stands, a secret is cut at `&` and `#`, and then decoded.
    // A diff shows each of its lines by itself.
    let pieces = secret.split(['&', '#']).chain(secret.lines().map(str::trim));
    let pieces = pieces.filter(|piece| piece.len() >= SHORTEST_PIECE).chain([secret]);
    let mut readings: Vec<_> = pieces
        .flat_map(|piece| [piece.to_owned(), piece.replace('+', " ")])
        .flat_map(|piece| [percent_encoding::percent_decode_str(&piece).decode_utf8_lossy().into_owned(), piece])
        .collect();
    readings.sort();
    readings.dedup();
    readings.iter().flat_map(|reading| encodings(reading)).collect()
}

/// Inside a JSON string, as different encoders write it, and inside JSON that is itself quoted in JSON.
fn in_json(secret: &str) -> Vec<String> {
    let layer = |text: &String| {
        let quoted = Value::from(text.as_str()).to_string();
        let json = &quoted[1..quoted.len() - 1];
        let units = |c: char| c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect();
        let escaping = |escaped: fn(char) -> bool| {
            json.chars().map(|c| if escaped(c) { units(c) } else { c.to_string() }).collect::<String>()
        };
        [json.to_owned(), json.replace('/', "\\/"), escaping(|c| !c.is_ascii()), escaping(|c| "<>&".contains(c))]
    };
    let mut forms = std::collections::BTreeSet::from([secret.to_owned()]);
    for _ in 0..3 {
        forms.extend(forms.iter().flat_map(layer).collect::<Vec<_>>());
    }
    forms.into_iter().collect()
}

fn encodings(secret: &str) -> Vec<String> {
    let mut forms = vec![secret.to_owned()];
    if !secret.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        let percent = path_segment(secret).into_owned();
        let lower_percent = percent
            .split('%')
            .enumerate()
            .map(|(n, part)| if n == 0 { part.into() } else { format!("%{}{}", part[..2].to_lowercase(), &part[2..]) })
            .collect();
        let html = crate::text::xml::escape(secret);
        forms.extend(["&#39;", "&#x27;", "&apos;", "'"].map(|apostrophe| html.replace('\'', apostrophe)));
        forms.extend(in_json(secret));
        forms.extend([
            url::form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
            percent.replace("%2F", "/"),
            percent,
            lower_percent,
        ]);
        // As a URL's parser writes it, in a path and in a query.
        if let Ok(mut url) = url::Url::parse("http://x/") {
            url.set_path(secret);
            url.set_query(Some(secret));
            forms.extend([url.path().trim_start_matches('/').to_owned(), url.query().unwrap_or_default().to_owned()]);
        }
    }
    // Inside longer base64, a secret reads one of three ways, by its offset.
    for offset in 0..3_usize {
        let shifted = [&[0; 2][..offset], secret.as_bytes()].concat();
        for encoded in [BASE64_STANDARD.encode(&shifted), BASE64_URL_SAFE.encode(&shifted)] {
            let own = encoded.get((offset * 4).div_ceil(3)..shifted.len() * 4 / 3).unwrap_or_default().to_owned();
            forms.extend(
                [own, if offset == 0 { encoded } else { String::new() }].into_iter().filter(|form| form.len() >= 8),
            );
        }
    }
    forms.retain(|form| !is_short(form));
    forms
}
