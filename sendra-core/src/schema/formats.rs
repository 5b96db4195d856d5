//! The `format`s that are known here: how to check one, make one and just miss one.

use std::sync::OnceLock;

use base64::prelude::*;
use rand::RngExt;
use serde_json::{Value, json};

use super::{Rng, word};
use crate::text::json::{float, integer, is_whole};

/// Each checked format, with near misses that no reading of it allows.
const CHECKED: [(&str, &[&str]); 11] = [
    ("date", &["2021-02-30", "2021-13-01", "30/01/2021"]),
    ("date-time", &["2021-02-30T10:00:00Z", "2021-01-30T25:00:00Z", "2021-01-30T10:00:00"]),
    ("time", &["25:00:00Z", "10:61:00Z"]),
    ("duration", &["PT", "P1X"]),
    ("email", &["name.example.com", "name@", "a@b@example.com"]),
    ("uuid", &["123e4567-e89b-12d3-a456-42661417400g", "123e4567-e89b-12d3-a456"]),
    ("uri", &["://example.com", "http://exa mple.com"]),
    ("url", &["://example.com", "http://exa mple.com"]),
    ("ipv4", &["192.0.2.256", "192.0.2"]),
    ("ipv6", &["2001:db8::1::2", "2001:db8::g"]),
    ("hostname", &["-a.example.com", "a..example.com"]),
];

pub(crate) fn near_misses(format: &str) -> &'static [&'static str] {
    CHECKED.iter().find(|(name, _)| *name == format).map_or(&[], |(_, misses)| misses)
}

pub(super) fn is_width(format: &str) -> bool {
    matches!(format, "int32" | "int64" | "float" | "double")
}

/// Nothing, if the format is unknown or does not speak of this type.
pub(super) fn holds(format: &str, value: &Value) -> Option<bool> {
    static VALIDATORS: [OnceLock<Option<jsonschema::Validator>>; CHECKED.len()] =
        [const { OnceLock::new() }; CHECKED.len()];
    match value {
        Value::Number(number) => {
            let whole = || {
                is_whole(number).then(|| {
                    integer(number).unwrap_or(if float(number).abs() < 9e18 {
                        float(number) as i128
                    } else {
                        i128::MAX
                    })
                })
            };
            match format {
                "int32" => whole().map(|whole| i32::try_from(whole).is_ok()),
                "int64" => whole().map(|whole| i64::try_from(whole).is_ok()),
                "float" => Some(float(number).abs() <= 3.402_823_5e38),
                "double" => Some(true),
                _ => None,
            }
        }
        Value::String(_) => {
            let index = CHECKED.iter().position(|(name, _)| *name == format)?;
            let build = || {
                jsonschema::draft202012::options()
                    .should_validate_formats(true)
                    .build(&json!({"format": format.replace("url", "uri")}))
                    .ok()
            };
            Some(VALIDATORS[index].get_or_init(build).as_ref()?.is_valid(value))
        }
        _ => None,
    }
}

/// Text of a format. Hosts and addresses are ones reserved for examples.
pub(crate) fn sample(format: &str, rng: &mut Rng) -> Option<String> {
    let date = |rng: &mut Rng| {
        format!("{}-{:02}-{:02}", rng.random_range(2020..2040), rng.random_range(1..=12), rng.random_range(1..=28))
    };
    let time = |rng: &mut Rng| format!("{:02}:{:02}:00Z", rng.random_range(0..24), rng.random_range(0..60));
    Some(match format {
        "date" => date(rng),
        "time" => time(rng),
        "date-time" => format!("{}T{}", date(rng), time(rng)),
        "duration" => format!("PT{}M", rng.random_range(1..60)),
        "email" | "idn-email" => format!("{}@example.com", word(rng)),
        "uuid" | "uuid4" | "guid" => format!(
            "5e4d7a00-{:04x}-4{:03x}-a{:03x}-{:012x}",
            rng.random::<u16>(),
            rng.random_range(0..1 << 12),
            rng.random_range(0..1 << 12),
            rng.random_range(0..1_u64 << 48)
        ),
        "uri" | "url" | "iri" | "uri-reference" | "iri-reference" | "uri-template" => {
            format!("https://example.com/{}", word(rng))
        }
        "hostname" | "idn-hostname" => format!("{}.example.com", word(rng)),
        "ipv4" => format!("192.0.2.{}", rng.random_range(1..255)),
        "ipv6" => format!("2001:db8::{:x}", rng.random::<u16>()),
        "byte" | "base64" => BASE64_STANDARD.encode(word(rng)),
        "base64url" => BASE64_URL_SAFE.encode(word(rng)),
        "base16" => crate::text::hex(word(rng).as_bytes()),
        "json-pointer" => format!("/{}", word(rng)),
        "relative-json-pointer" => format!("0/{}", word(rng)),
        "password" => format!("A1!{}", word(rng)),
        "int32" | "int64" => rng.random_range(1..100).to_string(),
        _ => return None,
    })
}
