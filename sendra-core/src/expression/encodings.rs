//! Base64, URL coding, hashes, HMACs and JSON Web Tokens.

use base64::Engine as _;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::prelude::*;
use rhai::{Dynamic, Engine};
use rustls::SignatureScheme;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;

use super::convert::{Thrown, bytes_of, mistake, to_json, to_rhai};
use crate::text::hashes::{self, Algorithm};
use crate::text::{hex, json, path_segment};

/// It reads with and without padding, since tokens have none and much else has.
const BASE64_URL: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::URL_SAFE,
    GeneralPurposeConfig::new().with_encode_padding(false).with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

fn decoded(alphabet: &GeneralPurpose, text: &str) -> Result<String, Thrown> {
    let bytes = alphabet.decode(text).ok();
    bytes.and_then(|bytes| String::from_utf8(bytes).ok()).ok_or_else(|| "not base64 of UTF-8 text".into())
}

fn from_hex(text: &str) -> Result<rhai::Blob, Thrown> {
    let byte = |at| u8::from_str_radix(text.get(at..at + 2)?, 16).ok();
    (0..text.len()).step_by(2).map(byte).collect::<Option<_>>().ok_or_else(|| "not hexadecimal text".into())
}

fn jwt_part(token: &str, index: usize) -> Result<Dynamic, Thrown> {
    let part = token.split('.').nth(index).filter(|_| token.split('.').count() == 3);
    let value = part.and_then(|part| json::parse_exact(&decoded(&BASE64_URL, part).ok()?).ok());
    value.map(|value| to_rhai(&value)).ok_or_else(|| "not a JSON Web Token".into())
}

fn rsa_signature(pem: &[u8], message: &[u8]) -> Option<Vec<u8>> {
    let key = rustls::crypto::aws_lc_rs::sign::any_supported_type(&PrivateKeyDer::from_pem_slice(pem).ok()?).ok()?;
    key.choose_scheme(&[SignatureScheme::RSA_PKCS1_SHA256])?.sign(message).ok()
}

fn jwt_sign(claims: Dynamic, key: Dynamic, algorithm: &str) -> Result<String, Thrown> {
    let header = serde_json::json!({"alg": algorithm, "typ": "JWT"});
    let message = [header, to_json(&claims)?].map(|part| BASE64_URL.encode(json::written(&part))).join(".");
    let (key, bytes) = (bytes_of(&key)?, message.as_bytes());
    let signature = match algorithm {
        "HS256" => hashes::hmac(Algorithm::Sha256, &key, bytes),
        "HS384" => hashes::hmac(Algorithm::Sha384, &key, bytes),
        "HS512" => hashes::hmac(Algorithm::Sha512, &key, bytes),
        "RS256" => rsa_signature(&key, bytes).ok_or_else(|| mistake("RS256 needs a private RSA key in PEM form"))?,
        other => return Err(mistake(format!("`{other}` is none of HS256, HS384, HS512 and RS256"))),
    };
    Ok(format!("{message}.{}", BASE64_URL.encode(signature)))
}

pub(super) fn register(engine: &mut Engine) {
    engine
        .register_fn("uuid", || uuid::Uuid::new_v4().to_string())
        .register_fn("base64_encode", |value: Dynamic| bytes_of(&value).map(|bytes| BASE64_STANDARD.encode(bytes)))
        .register_fn("base64_decode", |text: &str| decoded(&BASE64_STANDARD, text))
        .register_fn("base64url_encode", |value: Dynamic| bytes_of(&value).map(|bytes| BASE64_URL.encode(bytes)))
        .register_fn("base64url_decode", |text: &str| decoded(&BASE64_URL, text))
        .register_fn("hex_encode", |value: Dynamic| bytes_of(&value).map(|bytes| hex(&bytes)))
        .register_fn("hex_decode", from_hex)
        .register_fn("url_encode", |value: Dynamic| {
            Ok::<_, Thrown>(path_segment(&json::text(&to_json(&value)?)).into_owned())
        })
        .register_fn("url_decode", |text: &str| {
            percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
        })
        .register_fn("url_query", |url: &str, name: &str| {
            let mut pairs = url::form_urlencoded::parse(url.split(['?', '#']).nth(1).unwrap_or_default().as_bytes());
            pairs.find(|(own, _)| own == name).map_or(Dynamic::UNIT, |(_, value)| value.as_ref().into())
        })
        .register_fn("jwt_header", |token: &str| jwt_part(token, 0))
        .register_fn("jwt_claims", |token: &str| jwt_part(token, 1))
        .register_fn("jwt_sign", jwt_sign)
        .register_fn("jwt_sign", |claims: Dynamic, key: Dynamic| jwt_sign(claims, key, "HS256"));
    let algorithms = [
        ("md5", Algorithm::Md5),
        ("sha1", Algorithm::Sha1),
        ("sha256", Algorithm::Sha256),
        ("sha512", Algorithm::Sha512),
    ];
    for (name, algorithm) in algorithms {
        engine.register_fn(name, move |value: Dynamic| {
            bytes_of(&value).map(|bytes| hex(&hashes::hash(algorithm, &bytes)))
        });
        engine.register_fn(format!("hmac_{name}"), move |key: Dynamic, message: Dynamic| {
            Ok::<_, Thrown>(hex(&hashes::hmac(algorithm, &bytes_of(&key)?, &bytes_of(&message)?)))
        });
    }
}
