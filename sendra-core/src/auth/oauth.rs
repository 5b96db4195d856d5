//! OAuth 2 tokens, kept for each client and user.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::prelude::*;
use parking_lot::Mutex;

use super::lease::{Granted, Lease};
use super::sign_in::sign_in;
use super::token_store::{Slot, Token};
use crate::exchange::{Headers, Prepared, Secret, Secrets, media};
use crate::http::{Transport, Trip};
use crate::request::{Auth, ClientAuth, Grant, OAuth};
use crate::text::{json, path_segment};

/// A token with no more seconds than this left to live is fetched again.
const MARGIN: i64 = 30;

#[derive(Default)]
pub(crate) struct Tokens {
    leases: Mutex<HashMap<OAuth, Arc<Lease>>>,
    /// The stored tokens that this run has had. It asks again only when one is spent.
    used: Mutex<HashSet<String>>,
}

struct Endpoint<'a> {
    oauth: &'a OAuth,
    transport: &'a dyn Transport,
    secrets: &'a Secrets,
}

fn seconds_left(token: &Token) -> Option<u64> {
    let left = token.expires_at?.saturating_sub(jiff::Timestamp::now().as_second() + MARGIN);
    Some(left.max(0).unsigned_abs())
}

fn granted(token: Token) -> Granted {
    let expires = seconds_left(&token).map(|left| Instant::now() + Duration::from_secs(left).min(crate::limits::WAIT));
    Granted::new(Some(Auth::Bearer(Secret(token.access_token))), Headers::default(), expires)
}

impl Tokens {
    pub fn lease(&self, oauth: &OAuth) -> Arc<Lease> {
        self.leases.lock().entry(oauth.clone()).or_default().clone()
    }

    /// `show` sends a person to a page. Nothing, if nobody is there.
    pub fn fetch(
        &self,
        oauth: &OAuth,
        transport: &dyn Transport,
        secrets: &Secrets,
        show: Option<fn(&str)>,
    ) -> Result<Granted, String> {
        let endpoint = Endpoint { oauth, transport, secrets };
        let password = oauth.password.as_ref().map_or("", |password| &password.0);
        let scope = oauth.scope.as_deref().map(|scope| ("scope", scope));
        let fetched = match oauth.grant_type {
            Grant::ClientCredentials => endpoint.ask("client_credentials", scope.as_slice()).map(granted),
            Grant::Password => {
                let user = [("username", oauth.username.as_deref().unwrap_or_default()), ("password", password)];
                endpoint.ask("password", &[scope.as_slice(), &user].concat()).map(granted)
            }
            Grant::AuthorizationCode => self.of_a_person(&endpoint, show),
        };
        fetched.map_err(|cause| format!("no OAuth token from {}: {cause}", oauth.token_url))
    }

    /// The stored token, or else a refreshed one, or else one from a new sign-in.
    fn of_a_person(&self, endpoint: &Endpoint, show: Option<fn(&str)>) -> Result<Granted, String> {
        let unkept = |error| format!("a token cannot be kept: {error}");
        let slot = Slot::lock(endpoint.oauth).map_err(unkept)?;
        let stored = slot.read();
        if let Some(token) = stored
            .clone()
            .filter(|token| seconds_left(token) != Some(0) && self.used.lock().insert(token.access_token.clone()))
        {
            let granted = granted(token);
            // It has worked before, so a 401 means that it is spent.
            granted.answered(200);
            return Ok(granted);
        }
        let refreshed = stored.and_then(|token| token.refresh_token).map(|refresh_token| {
            endpoint.secrets.add(&refresh_token);
            let token = endpoint.ask("refresh_token", &[("refresh_token", &refresh_token)])?;
            Ok::<_, String>(Token { refresh_token: token.refresh_token.or(Some(refresh_token)), ..token })
        });
        let token = match (refreshed, show) {
            (Some(Ok(token)), _) => token,
            (_, Some(show)) => {
                let given = sign_in(endpoint.oauth, show)?;
                endpoint.secrets.add(&given.code);
                let fields =
                    [("code", &*given.code), ("code_verifier", &given.verifier), ("redirect_uri", &given.redirect_uri)];
                endpoint.ask("authorization_code", &fields)?
            }
            (failed, None) => {
                let cause = failed
                    .and_then(Result::err)
                    .map(|cause| format!("the stored token was not refreshed ({cause}), and "))
                    .unwrap_or_default();
                return Err(format!("{cause}signing in needs a browser; run this once in a terminal, or set $BROWSER"));
            }
        };
        slot.write(&token).map_err(unkept)?;
        self.used.lock().insert(token.access_token.clone());
        Ok(granted(token))
    }
}

impl Endpoint<'_> {
    fn request(&self, how: ClientAuth, grant_type: &str, fields: &[(&str, &str)]) -> Result<Prepared, String> {
        let oauth = self.oauth;
        let client_secret = oauth.client_secret.as_ref().map(|secret| secret.0.as_str());
        let mut headers: Headers = [("Content-Type", media::FORM), ("Accept", media::JSON)].into_iter().collect();
        let mut form = url::form_urlencoded::Serializer::new(String::new());
        form.append_pair("grant_type", grant_type);
        if how == ClientAuth::Basic {
            // RFC 6749, 2.3.1: both parts are encoded first.
            let secret = path_segment(client_secret.unwrap_or_default());
            let login = BASE64_STANDARD.encode(format!("{}:{secret}", path_segment(&oauth.client_id)));
            self.secrets.add(&login);
            headers.push("Authorization", format!("Basic {login}"));
        } else {
            form.append_pair("client_id", &oauth.client_id);
            form.extend_pairs(client_secret.map(|secret| ("client_secret", secret)));
        }
        form.extend_pairs(fields).extend_pairs(&oauth.params);
        let url = url::Url::parse(&oauth.token_url).map_err(|error| error.to_string())?.into();
        Ok(Prepared { method: "POST".into(), url, headers, body: Some(form.finish().into()) })
    }

    fn ask(&self, grant_type: &str, fields: &[(&str, &str)]) -> Result<Token, String> {
        let send = |how| {
            let exchange =
                self.transport.follow(self.request(how, grant_type, fields)?, &mut Trip::plain(self.secrets));
            exchange.reply.map_err(|none| none.reason)
        };
        let mut response = send(self.oauth.client_auth.unwrap_or(ClientAuth::Body))?;
        // RFC 6749, 5.2: the challenge names the scheme that the server takes.
        let challenge = response.headers.get("www-authenticate").unwrap_or_default().to_ascii_lowercase();
        let asks_for_basic = response.status == 401 && challenge.starts_with("basic");
        if asks_for_basic && self.oauth.client_auth.is_none() && self.oauth.client_secret.is_some() {
            response = send(ClientAuth::Basic)?;
        }
        if !response.is_success() {
            return Err(format!("it answered {} {}", response.status, crate::text::cut(&response.text(), 200)));
        }
        let body = response.json().map_err(|_| "the answer is not JSON")?;
        // Some providers write the number as text.
        let seconds = json::text(&body["expires_in"]).parse::<i64>().ok();
        Ok(Token {
            access_token: body["access_token"].as_str().ok_or("the answer has no `access_token`")?.to_owned(),
            refresh_token: body["refresh_token"].as_str().map(str::to_owned),
            expires_at: seconds.map(|seconds| jiff::Timestamp::now().as_second().saturating_add(seconds)),
        })
    }
}
