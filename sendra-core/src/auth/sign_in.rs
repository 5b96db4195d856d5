//! The browser's part of the authorization-code grant, with PKCE (RFC 7636) and a loopback redirect (RFC 8252).

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::{Duration, Instant};

use base64::prelude::*;
use url::Url;

use crate::interrupt::{self, TICK};
use crate::request::OAuth;
use crate::text::hashes::{Algorithm, hash};

const PATIENCE: Duration = Duration::from_secs(300);

/// What the token endpoint is given for a token.
pub(super) struct Code {
    pub code: String,
    pub verifier: String,
    pub redirect_uri: String,
}

fn unguessable() -> String {
    BASE64_URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>())
}

/// Has `show` send a person to the provider, and waits for their browser to come back.
pub(super) fn sign_in(oauth: &OAuth, show: fn(&str)) -> Result<Code, String> {
    let (listener, redirect_uri) = listen(oauth.redirect_uri.as_deref().unwrap_or_default())?;
    let (state, verifier) = (unguessable(), unguessable());
    let page = Url::parse(oauth.authorization_url.as_deref().unwrap_or_default()).ok();
    let mut page =
        page.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or("`authorization_url` is not an HTTP URL")?;
    page.query_pairs_mut()
        .extend_pairs([
            ("response_type", "code"),
            ("client_id", &oauth.client_id),
            ("redirect_uri", &redirect_uri),
            ("state", &state),
        ])
        .append_pair("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(hash(Algorithm::Sha256, verifier.as_bytes())))
        .append_pair("code_challenge_method", "S256")
        .extend_pairs(oauth.scope.iter().map(|scope| ("scope", scope)));
    show(page.as_str());
    let deadline = Instant::now() + PATIENCE;
    while Instant::now() < deadline && interrupt::sleep(TICK) {
        let Some(mut given) = listener.accept().ok().and_then(|(browser, _)| take_visit(browser, &state)) else {
            continue;
        };
        return match (given.remove("code"), given.remove("error_description").or(given.remove("error"))) {
            (Some(code), _) => Ok(Code { code, verifier, redirect_uri }),
            (None, cause) => Err(format!("the sign-in was refused: {}", cause.unwrap_or_default())),
        };
    }
    Err("nobody finished signing in".into())
}

/// Port 0 stands for any that is free. Any other address is kept as it is spelt, since providers compare it so.
fn listen(written: &str) -> Result<(TcpListener, String), String> {
    let is_here = |url: &Url| url.scheme() == "http" && url.host_str().is_some_and(crate::http::is_loopback);
    let mut url = Url::parse(written)
        .ok()
        .filter(is_here)
        .ok_or("`redirect_uri` must be on this machine, as in http://127.0.0.1:8765/callback")?;
    let unusable = |error| format!("cannot listen at {written}: {error}");
    let listener = url.socket_addrs(|| None).and_then(|addresses| TcpListener::bind(&*addresses)).map_err(unusable)?;
    listener.set_nonblocking(true).map_err(unusable)?;
    if url.port() != Some(0) {
        return Ok((listener, written.to_owned()));
    }
    let _ = url.set_port(Some(listener.local_addr().map_err(unusable)?.port()));
    Ok((listener, url.into()))
}

/// The query of a visit that belongs to this sign-in. Browsers also ask for icons, and open connections in advance.
fn take_visit(mut browser: TcpStream, state: &str) -> Option<HashMap<String, String>> {
    browser.set_nonblocking(false).and_then(|()| browser.set_read_timeout(Some(Duration::from_secs(1)))).ok()?;
    let head: Vec<_> = BufReader::new((&browser).take(64 << 10))
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let query = head.first()?.split(' ').nth(1)?.split_once('?').unwrap_or_default().1;
    let given: HashMap<_, _> = url::form_urlencoded::parse(query.as_bytes()).into_owned().collect();
    let is_ours = given.get("state").is_some_and(|given| given == state);
    let (status, text) =
        if is_ours { ("200 OK", "You can close this page, and go back to sendra.") } else { ("404 Not Found", "") };
    // The code counts even if the page cannot be shown.
    let _ = write!(
        browser,
        "HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{text}",
        text.len()
    );
    is_ours.then_some(given)
}
