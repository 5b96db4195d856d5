//! HTTP digest authentication, by RFC 7616.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use crate::exchange::{Headers, Prepared};
use crate::request::Basic;
use crate::text::hashes::{Algorithm, hash};
use crate::text::{hex, path_segment};

/// A parameter, or else the name of a scheme.
#[expect(clippy::unwrap_used, reason = "a constant pattern")]
static PIECE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"([\w*-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*))|([\w-]+)"#).unwrap());

type Challenge = HashMap<String, String>;

/// One line may hold challenges of several schemes.
fn challenges(headers: &Headers) -> Vec<Challenge> {
    let (mut found, mut is_digest) = (Vec::<Challenge>::new(), false);
    let lines = headers.all("www-authenticate");
    for piece in lines.flat_map(|line| PIECE.captures_iter(line)) {
        if let Some(scheme) = piece.get(4) {
            is_digest = scheme.as_str().eq_ignore_ascii_case("digest");
            found.extend(is_digest.then(Challenge::new));
        } else if let Some((challenge, value)) =
            found.last_mut().filter(|_| is_digest).zip(piece.get(2).or(piece.get(3)))
        {
            challenge.insert(piece[1].to_ascii_lowercase(), value.as_str().replace("\\\"", "\"").replace("\\\\", "\\"));
        }
    }
    found
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

/// The `Authorization` that answers the first challenge among `headers` that can be answered.
pub(crate) fn answer(login: &Basic, request: &Prepared, headers: &Headers, cnonce: &str) -> Option<String> {
    challenges(headers).iter().find_map(|challenge| answer_one(login, request, challenge, cnonce))
}

fn answer_one(login: &Basic, request: &Prepared, challenge: &Challenge, cnonce: &str) -> Option<String> {
    const COUNT: &str = "00000001";
    let name = challenge.get("algorithm").map_or("MD5", String::as_str);
    let lower = name.to_ascii_lowercase();
    let algorithm = match lower.trim_end_matches("-sess") {
        "md5" => Algorithm::Md5,
        "sha-256" => Algorithm::Sha256,
        "sha-512-256" => Algorithm::Sha512_256,
        _ => return None,
    };
    let digest = |parts: &[&str]| hex(&hash(algorithm, parts.join(":").as_bytes()));
    let (realm, nonce) = (challenge.get("realm")?, challenge.get("nonce")?);
    let qop = match challenge.get("qop") {
        Some(offered) => {
            Some(["auth", "auth-int"].into_iter().find(|known| offered.split(',').any(|one| one.trim() == *known))?)
        }
        None => None,
    };
    let (_, path, query) = request.url_parts();
    let uri = if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") };
    let mut secret = digest(&[&login.user, realm, &login.pass.0]);
    if lower.ends_with("-sess") {
        secret = digest(&[&secret, nonce, cnonce]);
    }
    let target = match qop {
        Some("auth-int") => digest(&[&request.method, &uri, &hex(&hash(algorithm, request.bytes()))]),
        _ => digest(&[&request.method, &uri]),
    };
    let response = match qop {
        Some(qop) => digest(&[&secret, nonce, COUNT, cnonce, qop, &target]),
        None => digest(&[&secret, nonce, &target]),
    };
    let mut fields = vec![if challenge.get("userhash").is_some_and(|flag| flag.eq_ignore_ascii_case("true")) {
        format!("username={}, userhash=true", quoted(&digest(&[&login.user, realm])))
    } else if login.user.is_ascii() {
        format!("username={}", quoted(&login.user))
    } else {
        format!("username*=UTF-8''{}", path_segment(&login.user))
    }];
    fields.push(format!("realm={}, uri={}, algorithm={name}, nonce={}", quoted(realm), quoted(&uri), quoted(nonce)));
    fields.extend(qop.map(|qop| format!("nc={COUNT}, cnonce={}, qop={qop}", quoted(cnonce))));
    fields.push(format!("response={}", quoted(&response)));
    fields.extend(challenge.get("opaque").map(|opaque| format!("opaque={}", quoted(opaque))));
    Some(format!("Digest {}", fields.join(", ")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exchange::Secret;

    fn answered(user: &str, password: &str, path: &str, challenge: &str, cnonce: &str) -> String {
        let login = Basic { user: user.into(), pass: Secret(password.into()) };
        let request = Prepared { method: "GET".into(), url: format!("http://localhost{path}"), ..Prepared::default() };
        answer(&login, &request, &[("www-authenticate", challenge)].into_iter().collect(), cnonce).unwrap()
    }

    #[test]
    fn the_examples_of_rfc_7616_are_met() {
        for (algorithm, response) in [
            ("SHA-256", "753927fa0e85d155564e2e272a28d1802ca10daf4496794697cf8db5856cb6c1"),
            ("MD5", "8ca523f5e9506fed4657c9700eebdbec"),
        ] {
            let challenge = format!(
                r#"Basic realm="x", Digest realm="http-auth@example.org", qop="auth, auth-int", algorithm={algorithm}, nonce="7ypf/xlj9XXwfDPEoM4URrv/xwf94BcCAzFZH4GiTo0v", Bearer realm="y""#
            );
            let line = answered(
                "Mufasa",
                "Circle of Life",
                "/dir/index.html",
                &challenge,
                "f2/wE4q74E6zIJEtWaHKaf5wv/H5QzzpXusqGemxURZJ",
            );
            assert!(line.contains(&format!("response=\"{response}\"")), "{line}");
        }
        // Section 3.9.2, with the values that its erratum 4897 corrects.
        let challenge = r#"Digest realm="api@example.org", qop="auth", algorithm=SHA-512-256, nonce="5TsQWLVdgBdmrQ0XsxbDODV+57QdFR34I9HAbC/RVvkK", userhash=true"#;
        let line = answered(
            "Jäsøn Doe",
            "Secret, or not?",
            "/doe.json",
            challenge,
            "NTg6RKcb9boFIAS3KrFK9BGeh+iDa/sm6jUMp2wds69v",
        );
        assert!(line.contains("793263caabb707a56211940d90411ea4a575adeccb7e360aeb624ed06ece9b0b"), "{line}");
        assert!(line.contains("3798d4131c277846293534c3edc11bd8a5e4cdcbff78b05db9d95eeb1cec68a5"), "{line}");
    }
}
