//! Finds the secrets that only their names, or their shape, give away.

use std::sync::LazyLock;

use base64::prelude::*;
use regex::Regex;
use serde_json::Value;

use super::media::{self, Syntax};
use super::{Headers, MASK, Prepared, Response, multipart};
use crate::text::{is_plain_word, json, names_password, names_secret, sounds_secret};

/// Who chose a value. What a user sends under such a name is a credential; a server also answers `"token": "USDC"`
/// or `"password": "is too short"`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Author {
    User,
    Server,
}

/// Whether a value under this name is a credential.
pub(crate) fn is_credential(name: &str, value: &str, author: Author) -> bool {
    const COMPLAINTS: [&str; 7] = ["required", "invalid", "missing", "blank", "incorrect", "string", "hidden"];
    // `password: password` would mask the name of its own field.
    let is_own_name = names_secret(value) && !names_secret(value.get(1..).unwrap_or_default());
    if !names_secret(name) || value.len() < 4 || is_own_name || value.contains(MASK) {
        return false;
    }
    let is_sentence = value.contains(' ')
        && value
            .split(|c: char| c.is_whitespace() || ".,:!'".contains(c))
            .all(|word| is_plain_word(word) || word.len() < 4);
    let is_blanked = value.chars().all(|c| matches!(c, '*' | 'x' | '•'));
    match author {
        Author::User => true,
        Author::Server if is_sentence || is_blanked || matches!(value, "true" | "false" | "null") => false,
        Author::Server if names_password(name) => !COMPLAINTS.contains(&value.to_ascii_lowercase().as_str()),
        Author::Server => value.len() >= 8 && !value.split('_').all(is_plain_word),
    }
}

/// Gathers the credentials of one message.
struct Search {
    author: Author,
    found: Vec<String>,
}

/// Whether text has the start of a telling name or of a JWT at all. Most has not, and is spared the search.
fn may_hold_one(text: &[u8]) -> bool {
    const STEMS: [&str; 11] =
        ["token", "secret", "pass", "pwd", "key", "authoriz", "credential", "cookie", "session", "jwt", "eyj"];
    let text = text.to_ascii_lowercase();
    STEMS.iter().any(|stem| memchr::memmem::find(&text, stem.as_bytes()).is_some())
}

impl Search {
    fn pair(&mut self, name: &str, value: &str) {
        if is_credential(name, value, self.author) {
            self.found.push(value.to_owned());
            self.found.extend(value.strip_prefix("Bearer ").map(str::to_owned));
        } else {
            self.text(value);
        }
    }

    fn form(&mut self, text: &[u8]) {
        for (name, value) in url::form_urlencoded::parse(text) {
            self.pair(name.trim_end_matches(']'), &value);
        }
    }

    fn json(&mut self, name: &str, value: &Value) {
        match value {
            Value::Array(items) => {
                let singular = name.strip_suffix('s').filter(|singular| names_secret(singular)).unwrap_or(name);
                for item in items {
                    self.json(singular, item);
                }
            }
            Value::Object(members) => {
                // As in `{"token": {"value": "…"}}` and `{"name": "DB_PASSWORD", "value": "…"}`.
                let named = ["name", "key"].iter().find_map(|key| members.get(*key)?.as_str());
                let holder = named.filter(|named| names_secret(named)).unwrap_or(name);
                for (inner, member) in members {
                    self.json(if inner == "value" { holder } else { inner }, member);
                }
            }
            Value::String(text) => self.pair(name, text),
            Value::Number(_) if self.author == Author::User => self.pair(name, &json::text(value)),
            _ => {}
        }
    }

    /// Text of any kind: XML, HTML, GraphQL, YAML, a URL, or JSON that was cut or quoted.
    fn text(&mut self, text: &str) {
        #[expect(clippy::unwrap_used, reason = "a constant pattern")]
        static NAMED: LazyLock<Regex> = LazyLock::new(|| {
            let name = r"(?i-u:[\w.-]*(?:token|secret|pass|pwd|key|authorization|credential|cookie|session|jwt)[\w-]*)";
            let before = r#"["'\]]?[ \t]*(?:[:=]|value=|content=)[ \t]*"#;
            let value = r#"(?:"((?:[^"\\\n]|\\.)*)|'([^'\n]*)|((?:Bearer )?[^ \t\r\n&"'<>,;(){}\[\]]+))"#;
            let element = r"(?: [^<>]*)?>(?:<!\[CDATA\[(.*?)\]\]|([^<]+))";
            let jwt = r"eyJ[A-Za-z0-9_-]{7,}\.[A-Za-z0-9_-]{10,}\.[A-Za-z0-9_-]*";
            Regex::new(&format!("({name})(?:{before}{value}|{element})|{jwt}")).unwrap()
        });
        if !text.contains([':', '=', '>', '.']) || !may_hold_one(text.as_bytes()) {
            return;
        }
        for found in NAMED.captures_iter(text) {
            let mut groups = found.iter().skip(1).flatten().map(|group| group.as_str());
            match (groups.next(), groups.next()) {
                (Some(name), Some(value))
                    if is_credential(name, value.trim(), self.author) && !value.starts_with('$') =>
                {
                    self.found.push(value.trim().to_owned());
                }
                (Some(_), Some(value)) if value.starts_with("eyJ") => self.text(value),
                (None, _) => self.found.push(found[0].to_owned()),
                _ => {}
            }
        }
    }

    fn body(&mut self, headers: &Headers, bytes: &[u8], text: &str) {
        let content_type = headers.get("content-type").unwrap_or_default();
        match media::syntax(content_type) {
            Syntax::Multipart => {
                for part in multipart::read(content_type, bytes).unwrap_or_default() {
                    let content = String::from_utf8_lossy(&part.content);
                    match json::parse(&content) {
                        Ok(value @ (Value::Object(_) | Value::Array(_))) => self.json(&part.name, &value),
                        _ => self.pair(&part.name, &content),
                    }
                }
            }
            syntax => match json::parse(text) {
                Ok(value) => self.json("", &value),
                Err(_) if syntax == Syntax::Form => self.form(bytes),
                Err(_) => self.text(text),
            },
        }
    }
}

pub(crate) fn in_query(url: &str) -> Vec<String> {
    let mut search = Search { author: Author::User, found: vec![] };
    if url.contains('?') {
        search.form(super::split_url(url).2.as_bytes());
    }
    search.found
}

pub(crate) fn in_text(text: &str) -> Vec<String> {
    let mut search = Search { author: Author::Server, found: vec![] };
    search.text(text);
    search.found
}

/// The credentials in a header that holds some: a token without its scheme, a password, or a session's cookie.
pub(crate) fn in_header(name: &str, value: &str) -> Vec<String> {
    let name = name.to_ascii_lowercase();
    match value.split_once(' ') {
        Some((scheme, token)) if name.ends_with("authorization") => {
            let login = BASE64_STANDARD.decode(token).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"));
            let login = login.and_then(|login| String::from_utf8(login).ok()).unwrap_or_default();
            // A password equal to the user's name would mask that name in every URL and reply.
            let password = login.split_once(':').filter(|(user, password)| user != password);
            [token].into_iter().chain(password.map(|(_, password)| password)).map(str::to_owned).collect()
        }
        // Beside the session, cookies hold short settings such as `theme=dark`.
        _ if name == "cookie" => value
            .split(';')
            .filter_map(|pair| pair.split_once('='))
            .filter(|(name, value)| value.len() >= 8 || sounds_secret(name))
            .map(|(_, value)| value.to_owned())
            .collect(),
        _ => vec![value.to_owned()],
    }
}

/// Those in the query and the body.
pub(crate) fn in_request(request: &Prepared) -> Vec<String> {
    let mut search = Search { author: Author::User, found: in_query(&request.url) };
    if request.body.as_deref().is_some_and(may_hold_one) {
        search.body(&request.headers, request.bytes(), &String::from_utf8_lossy(request.bytes()));
    }
    search.found
}

pub(crate) fn in_response(response: &Response) -> Vec<String> {
    let mut search = Search { author: Author::Server, found: vec![] };
    for headers in response.redirects.iter().map(|redirect| &redirect.headers).chain([&response.headers]) {
        for (name, value) in
            headers.iter().filter(|(name, _)| *name != "set-cookie" && !name.starts_with("access-control"))
        {
            search.pair(name, value);
        }
        let sessions = headers
            .set_cookies()
            .filter(|(name, value)| value.len() >= 16 || (value.len() >= 8 && sounds_secret(name)));
        search.found.extend(sessions.map(|(_, value)| value.to_owned()));
    }
    let text = if response.is_text() { response.text() } else { "".into() };
    if may_hold_one(text.as_bytes()) {
        search.body(&response.headers, response.body(), &text);
    }
    search.found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_found_in_any_kind_of_body() {
        for body in [
            r#"{"user": {"password": "hunter2"}}"#,
            r#"{"password": "hunter2", "cut"#,
            r#"{"query": "mutation { login(password: \"hunter2\") { id } }"}"#,
            r#"[{"name": "DB_PASSWORD", "value": "hunter2"}]"#,
            "<a><ns:Password type='x'>hunter2</ns:Password></a>",
            "<a><password><![CDATA[hunter2]]></password></a>",
            "<input name='password' value='hunter2'>",
            "user=a&password=hunter2&b=1",
            "user: a\npassword: hunter2\n",
        ] {
            assert_eq!(in_request(&Prepared { body: Some(body.into()), ..Prepared::default() }), ["hunter2"], "{body}");
        }
    }

    #[test]
    fn a_servers_words_are_no_credentials() {
        let body = r#"{"authorization": "approved", "token": "USDC", "errors": {"password": "is too short"},
            "next_page_token": "a1b2c3d4e5", "detail": "Invalid token: signature mismatch", "refresh_token": "a1b2c3d4"}"#;
        assert_eq!(in_response(&Response::new(200, Headers::default(), body)), ["a1b2c3d4"]);
    }
}
