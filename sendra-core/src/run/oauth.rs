//! OAuth 2 tokens, kept for each client and user.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Runner;
use super::lease::{Granted, Lease};
use crate::exchange::{Headers, Prepared, Secret, media};
use crate::request::{Auth, Grant, OAuth};

/// A token with no more than this left to live is fetched again.
const MARGIN: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct Tokens(Mutex<HashMap<OAuth, Arc<Lease>>>);

impl Tokens {
    pub fn lease(&self, oauth: &OAuth) -> Arc<Lease> {
        self.0.lock().entry(oauth.clone()).or_default().clone()
    }
}

impl Runner {
    pub(super) fn fetch_token(&self, oauth: &OAuth) -> Result<Granted, String> {
        let secret = |secret: &'_ Option<Secret>| {
            secret.as_ref().inspect(|secret| self.secrets.add(&secret.0)).map(|secret| secret.0.clone())
        };
        let (client_secret, password) = (secret(&oauth.client_secret), secret(&oauth.password));
        let bearer = |token: &str, expires| {
            Granted::new(Some(Auth::Bearer(Secret(token.to_owned()))), Headers::default(), expires)
        };
        let (grant_type, user) = match oauth.grant_type {
            _ if self.options.dry_run => return Ok(bearer("OAUTH-TOKEN", None)),
            Grant::ClientCredentials => ("client_credentials", None),
            Grant::Password => ("password", oauth.username.clone().zip(password)),
            Grant::AuthorizationCode => return Err(
                "the authorization_code grant needs a browser; get a token some other way and send it with `bearer`"
                    .into(),
            ),
        };
        let (username, password) = user.unzip();
        let fields = [
            ("grant_type", Some(grant_type.into())),
            ("client_id", Some(oauth.client_id.clone())),
            ("client_secret", client_secret),
            ("scope", oauth.scope.clone()),
            ("username", username),
            ("password", password),
        ];
        let form = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs(fields.into_iter().filter_map(|(name, value)| Some((name, value?))))
            .finish();
        let failed = |cause: &str| format!("no OAuth token from {}: {cause}", oauth.token_url);
        let url = url::Url::parse(&oauth.token_url).map_err(|error| failed(&error.to_string()))?.into();
        let request = Prepared {
            method: "POST".into(),
            url,
            headers: [("Content-Type", media::FORM), ("Accept", media::JSON)].into_iter().collect(),
            body: Some(form.into()),
        };
        let response = self
            .client
            .follow(request, &mut crate::http::Trip { hops: 10, jar: None, secrets: &self.secrets })
            .reply
            .map_err(|none| failed(&none.reason))?;
        if !response.is_success() {
            return Err(failed(&format!(
                "it answered {} {}",
                response.status,
                crate::text::cut(&response.text(), 200)
            )));
        }
        let body = response.json().map_err(|_| failed("the answer is not JSON"))?;
        let token = body["access_token"].as_str().ok_or_else(|| failed("the answer has no `access_token`"))?;
        let lifetime = body["expires_in"].as_u64().map(|seconds| Duration::from_secs(seconds).min(crate::limits::WAIT));
        Ok(bearer(token, lifetime.map(|lifetime| Instant::now() + lifetime.saturating_sub(MARGIN))))
    }
}
