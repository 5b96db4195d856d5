//! AWS's Signature Version 4, in the `Authorization` header.

use std::collections::BTreeMap;

use percent_encoding::{percent_decode_str, percent_encode};

use crate::exchange::Prepared;
use crate::request::AwsSigV4;
use crate::text::hashes::{Algorithm::Sha256, hmac};
use crate::text::{RESERVED, hex, path_segment, sha256};

/// Proxies change these, so they are not signed.
const UNSIGNED: [&str; 7] =
    ["accept", "accept-encoding", "authorization", "connection", "cookie", "expect", "user-agent"];

fn encoded_once(text: &str) -> String {
    percent_encode(&percent_decode_str(text).collect::<Vec<_>>(), RESERVED).to_string()
}

/// S3 takes a path as it is. Every other service normalises it, and encodes what was sent once more.
fn canonical_path(path: &str, is_s3: bool) -> String {
    if is_s3 {
        return path.split('/').map(encoded_once).collect::<Vec<_>>().join("/");
    }
    let mut segments = Vec::new();
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop()),
            _ => segments.push(path_segment(segment)),
        }
    }
    let end = if path.ends_with('/') && !segments.is_empty() { "/" } else { "" };
    format!("/{}{end}", segments.join("/"))
}

fn canonical_query(query: &str) -> String {
    let pairs = query.split('&').filter(|pair| !pair.is_empty()).map(|pair| pair.split_once('=').unwrap_or((pair, "")));
    let mut pairs: Vec<_> = pairs.map(|(name, value)| (encoded_once(name), encoded_once(value))).collect();
    pairs.sort();
    pairs.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join("&")
}

/// An `X-Amz-Date` or `X-Amz-Content-Sha256` that the request already has is signed as it is.
pub(crate) fn sign(aws: &AwsSigV4, request: &mut Prepared) {
    let is_s3 = aws.service.starts_with("s3");
    request.headers.set_default("X-Amz-Date", &jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ").to_string());
    if let Some(token) = aws.session_token.as_ref().filter(|token| !token.0.is_empty()) {
        request.headers.set("X-Amz-Security-Token", &token.0);
    }
    let payload = request.headers.get("x-amz-content-sha256").map_or_else(|| sha256(request.bytes()), str::to_owned);
    if is_s3 {
        request.headers.set_default("X-Amz-Content-Sha256", &payload);
    }
    let (origin, path, query) = request.url_parts();
    let mut signed = BTreeMap::<String, Vec<String>>::new();
    for (name, value) in request.headers.iter() {
        signed
            .entry(name.to_ascii_lowercase())
            .or_default()
            .push(value.split_whitespace().collect::<Vec<_>>().join(" "));
    }
    signed.retain(|name, _| !UNSIGNED.contains(&name.as_str()));
    signed.entry("host".into()).or_insert_with(|| vec![origin.rsplit('/').next().unwrap_or_default().to_owned()]);
    let lines: String = signed.iter().map(|(name, values)| format!("{name}:{}\n", values.join(","))).collect();
    let names = signed.into_keys().collect::<Vec<_>>().join(";");
    let canonical =
        [request.method.clone(), canonical_path(path, is_s3), canonical_query(query), lines, names.clone(), payload];

    let time = request.headers.get("x-amz-date").unwrap_or_default();
    let scope = [time.get(..8).unwrap_or(time), &aws.region, &aws.service, "aws4_request"];
    let key = scope
        .iter()
        .fold(format!("AWS4{}", aws.secret_key.0).into_bytes(), |key, part| hmac(Sha256, &key, part.as_bytes()));
    let scope = scope.join("/");
    let to_sign = format!("AWS4-HMAC-SHA256\n{time}\n{scope}\n{}", sha256(canonical.join("\n").as_bytes()));
    let signature = hex(&hmac(Sha256, &key, to_sign.as_bytes()));
    let line =
        format!("AWS4-HMAC-SHA256 Credential={}/{scope}, SignedHeaders={names}, Signature={signature}", aws.access_key);
    request.headers.set("Authorization", line);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exchange::Secret;

    #[test]
    fn a_request_has_the_signature_that_aws_publishes() {
        let aws = AwsSigV4 {
            access_key: "AKIDEXAMPLE".into(),
            secret_key: Secret("wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY".into()),
            session_token: None,
            region: "us-east-1".into(),
            service: "service".into(),
        };
        let headers = [("X-Amz-Date", "20150830T123600Z")].into_iter().collect();
        let mut request =
            Prepared { method: "GET".into(), url: "https://example.amazonaws.com/a/..//".into(), headers, body: None };
        sign(&aws, &mut request);
        assert!(
            request
                .headers
                .get("authorization")
                .unwrap()
                .ends_with("5fa00fa31553b73ebf1942676e86291e8372ff2a2260956d9b8aae1d763fbf31")
        );
        assert_eq!(
            [canonical_path("/a%20b//c", false), canonical_path("/a%20b//c!", true)],
            ["/a%2520b/c", "/a%20b//c%21"]
        );
        assert_eq!(canonical_query("b=%7e&a-b&a=2&a=1"), "a=1&a=2&a-b=&b=~");
    }
}
