//! OAuth 2 tokens, kept for each client and user.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::prelude::*;
use parking_lot::Mutex;

use super::lease::{Granted, Lease};
use crate::exchange::{Headers, Prepared, Secret, Secrets, media};
use crate::http::{Transport, Trip};
use crate::request::{Auth, ClientAuth, Grant, OAuth};
use crate::text::{json, path_segment};

/// A token with no more than this left to live is fetched again.
const MARGIN: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(crate) struct Tokens(Mutex<HashMap<OAuth, Arc<Lease>>>);

impl Tokens {
    pub fn lease(&self, oauth: &OAuth) -> Arc<Lease> {
        self.0.lock().entry(oauth.clone()).or_default().clone()
    }
}

pub(crate) fn fetch_token(oauth: &OAuth, transport: &dyn Transport, secrets: &Secrets) -> Result<Granted, String> {
    let [client_secret, password] =
        [&oauth.client_secret, &oauth.password].map(|secret| secret.clone().map(|secret| secret.0));
    let bearer =
        |token: &str, expires| Granted::new(Some(Auth::Bearer(Secret(token.to_owned()))), Headers::default(), expires);
    let (grant_type, user) =
        match oauth.grant_type {
            Grant::ClientCredentials => ("client_credentials", None),
            Grant::Password => ("password", oauth.username.clone().zip(password)),
            Grant::AuthorizationCode => return Err(
                "the authorization_code grant needs a browser; get a token some other way and send it with `bearer`"
                    .into(),
            ),
        };
    let (username, password) = user.unzip();
    let failed = |cause: &str| format!("no OAuth token from {}: {cause}", oauth.token_url);
    let url: String = url::Url::parse(&oauth.token_url).map_err(|error| failed(&error.to_string()))?.into();
    let ask = |how: ClientAuth| {
        let mut headers: Headers = [("Content-Type", media::FORM), ("Accept", media::JSON)].into_iter().collect();
        let mut form = url::form_urlencoded::Serializer::new(String::new());
        form.append_pair("grant_type", grant_type);
        if how == ClientAuth::Basic {
            // RFC 6749, 2.3.1: both parts are encoded first.
            let secret = path_segment(client_secret.as_deref().unwrap_or_default());
            let login = BASE64_STANDARD.encode(format!("{}:{secret}", path_segment(&oauth.client_id)));
            secrets.add(&login);
            headers.push("Authorization", format!("Basic {login}"));
        } else {
            form.append_pair("client_id", &oauth.client_id);
            form.extend_pairs(client_secret.iter().map(|secret| ("client_secret", secret)));
        }
        for (name, value) in [("scope", &oauth.scope), ("username", &username), ("password", &password)] {
            form.extend_pairs(value.iter().map(|value| (name, value)));
        }
        let request = Prepared { method: "POST".into(), url: url.clone(), headers, body: Some(form.finish().into()) };
        transport.follow(request, &mut Trip::plain(secrets)).reply.map_err(|none| failed(&none.reason))
    };
    let mut response = ask(oauth.client_auth.unwrap_or(ClientAuth::Body))?;
    // RFC 6749, 5.2: the challenge names the scheme that the server takes.
    let challenge = response.headers.get("www-authenticate").unwrap_or_default().to_ascii_lowercase();
    let asks_for_basic = response.status == 401 && challenge.starts_with("basic");
    if asks_for_basic && oauth.client_auth.is_none() && client_secret.is_some() {
        response = ask(ClientAuth::Basic)?;
    }
    if !response.is_success() {
        return Err(failed(&format!("it answered {} {}", response.status, crate::text::cut(&response.text(), 200))));
    }
    let body = response.json().map_err(|_| failed("the answer is not JSON"))?;
    let token = body["access_token"].as_str().ok_or_else(|| failed("the answer has no `access_token`"))?;
    // Some providers write the number as text.
    let seconds = json::text(&body["expires_in"]).parse().ok();
    let lifetime = seconds.map(|seconds| Duration::from_secs(seconds).min(crate::limits::WAIT));
    Ok(bearer(token, lifetime.map(|lifetime| Instant::now() + lifetime.saturating_sub(MARGIN))))
}
