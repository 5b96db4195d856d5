//! The forms of `auth`.

use std::fmt;

use schemars::JsonSchema;
use serde::de::{self, MapAccess, Visitor, value::MapAccessDeserializer};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::exchange::Secret;
use crate::text::yaml::is_default;

/// Credentials: exactly one of these.
#[derive(Debug, Clone, PartialEq, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Auth {
    /// None, whatever the defaults, the environment and the command line give.
    None,
    /// Sends `Authorization: Bearer …`.
    Bearer(Secret),
    /// HTTP basic authentication.
    Basic(Basic),
    /// A key in a header or the query.
    ApiKey(ApiKey),
    /// HTTP digest authentication.
    Digest(Basic),
    /// Signs the request as AWS asks.
    #[serde(rename = "aws_sigv4")]
    AwsSigV4(Box<AwsSigV4>),
    /// Fetches a bearer token.
    Oauth(Box<OAuth>),
}

/// A user and a password.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Basic {
    /// The user's name.
    pub user: String,
    /// The password.
    pub pass: Secret,
}

/// What AWS's Signature Version 4 needs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AwsSigV4 {
    /// The access key's id.
    pub access_key: String,
    /// Its secret.
    pub secret_key: Secret,
    /// The token of temporary credentials.
    #[serde(skip_serializing_if = "is_default")]
    pub session_token: Option<Secret>,
    /// Such as `eu-west-1`.
    pub region: String,
    /// Such as `execute-api` or `s3`.
    pub service: String,
}

/// A key, and where it goes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ApiKey {
    /// `header` or `query`.
    #[serde(rename = "in")]
    pub place: KeyPlace,
    /// The name of the header or parameter.
    pub name: String,
    /// The key.
    pub value: Secret,
}

/// Where an API key goes.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum KeyPlace {
    /// In a header.
    Header,
    /// In the query.
    Query,
}

/// How to get an OAuth 2 token.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[expect(missing_docs, reason = "the parameters of RFC 6749")]
pub struct OAuth {
    pub grant_type: Grant,
    pub token_url: String,
    pub client_id: String,
    #[serde(skip_serializing_if = "is_default")]
    pub client_secret: Option<Secret>,
    #[serde(skip_serializing_if = "is_default")]
    pub scope: Option<String>,
    /// How the client's secret is sent. By default in the body and, if that is refused, as HTTP Basic.
    #[serde(skip_serializing_if = "is_default")]
    pub client_auth: Option<ClientAuth>,
    #[serde(skip_serializing_if = "is_default")]
    pub username: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub password: Option<Secret>,
    #[serde(skip_serializing_if = "is_default")]
    pub authorization_url: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub redirect_uri: Option<String>,
    /// More parameters for the token request, such as `audience`.
    #[serde(default, deserialize_with = "crate::text::yaml::unique", skip_serializing_if = "is_default")]
    pub params: std::collections::BTreeMap<String, String>,
}

/// How a client proves who it is to the token endpoint.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ClientAuth {
    /// As HTTP Basic.
    Basic,
    /// As fields of the form.
    Body,
}

/// An OAuth 2 grant type.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Grant {
    /// Needs `client_secret`.
    ClientCredentials,
    /// Needs `username` and `password`.
    Password,
    /// Needs `authorization_url` and `redirect_uri`. A person signs in once, and the token is kept.
    AuthorizationCode,
}

impl Auth {
    pub(crate) fn texts(&mut self) -> Vec<&mut String> {
        match self {
            Self::None => vec![],
            Self::Bearer(token) => vec![&mut token.0],
            Self::Basic(basic) | Self::Digest(basic) => vec![&mut basic.user, &mut basic.pass.0],
            Self::AwsSigV4(aws) => [&mut aws.access_key, &mut aws.secret_key.0, &mut aws.region, &mut aws.service]
                .into_iter()
                .chain(aws.session_token.as_mut().map(|token| &mut token.0))
                .collect(),
            Self::ApiKey(key) => vec![&mut key.name, &mut key.value.0],
            Self::Oauth(oauth) => {
                let secrets =
                    [&mut oauth.client_secret, &mut oauth.password].into_iter().flatten().map(|secret| &mut secret.0);
                [&mut oauth.token_url, &mut oauth.client_id]
                    .into_iter()
                    .chain(&mut oauth.scope)
                    .chain(&mut oauth.username)
                    .chain(&mut oauth.authorization_url)
                    .chain(&mut oauth.redirect_uri)
                    .chain(oauth.params.values_mut())
                    .chain(secrets)
                    .collect()
            }
        }
    }

    pub(crate) fn note_secrets(&self, known: &crate::exchange::Secrets) {
        for secret in self.secrets() {
            known.add(&secret.0);
        }
        if let Self::Oauth(oauth) = self {
            for (_, value) in
                oauth.params.iter().filter(|(name, _)| crate::text::names_secret(name) || name.contains("assertion"))
            {
                known.add(value);
            }
        }
    }

    fn secrets(&self) -> Vec<&Secret> {
        match self {
            Self::None => vec![],
            Self::Bearer(token) => vec![token],
            Self::Basic(basic) | Self::Digest(basic) if basic.user == basic.pass.0 => vec![],
            Self::Basic(basic) | Self::Digest(basic) => vec![&basic.pass],
            Self::AwsSigV4(aws) => std::iter::once(&aws.secret_key).chain(&aws.session_token).collect(),
            Self::ApiKey(key) => vec![&key.value],
            Self::Oauth(oauth) => oauth.client_secret.iter().chain(&oauth.password).collect(),
        }
    }
}

/// `auth` as a file writes it. YAML would write an enum with a tag.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    #[serde(skip_serializing_if = "is_default")]
    bearer: Option<Secret>,
    #[serde(skip_serializing_if = "is_default")]
    basic: Option<Basic>,
    #[serde(skip_serializing_if = "is_default")]
    api_key: Option<ApiKey>,
    #[serde(skip_serializing_if = "is_default")]
    digest: Option<Basic>,
    #[serde(skip_serializing_if = "is_default")]
    aws_sigv4: Option<Box<AwsSigV4>>,
    #[serde(skip_serializing_if = "is_default")]
    oauth: Option<Box<OAuth>>,
}

impl Serialize for Auth {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut written = Written::default();
        match self.clone() {
            Self::None => return serializer.serialize_str("none"),
            Self::Bearer(token) => written.bearer = Some(token),
            Self::Basic(basic) => written.basic = Some(basic),
            Self::ApiKey(key) => written.api_key = Some(key),
            Self::Digest(digest) => written.digest = Some(digest),
            Self::AwsSigV4(aws) => written.aws_sigv4 = Some(aws),
            Self::Oauth(oauth) => written.oauth = Some(oauth),
        }
        written.serialize(serializer)
    }
}

const FORMS: &str = "`none`, or exactly one of `bearer`, `basic`, `digest`, `api_key`, `aws_sigv4` and `oauth`";

struct AuthVisitor;

impl<'de> Visitor<'de> for AuthVisitor {
    type Value = Auth;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(FORMS)
    }

    fn visit_str<E: de::Error>(self, word: &str) -> Result<Auth, E> {
        if word.eq_ignore_ascii_case("none") { Ok(Auth::None) } else { Err(E::custom(format!("expected {FORMS}"))) }
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Auth, A::Error> {
        let Written { bearer, basic, api_key, digest, aws_sigv4, oauth } =
            Written::deserialize(MapAccessDeserializer::new(map))?;
        let lacking = oauth.as_ref().and_then(|oauth| match oauth.grant_type {
            Grant::ClientCredentials => oauth.client_secret.is_none().then_some("`client_secret`"),
            Grant::Password => {
                (oauth.username.is_none() || oauth.password.is_none()).then_some("`username` and `password`")
            }
            Grant::AuthorizationCode => (oauth.authorization_url.is_none() || oauth.redirect_uri.is_none())
                .then_some("`authorization_url` and `redirect_uri`"),
        });
        let mut given = [
            bearer.map(Auth::Bearer),
            basic.map(Auth::Basic),
            api_key.map(Auth::ApiKey),
            digest.map(Auth::Digest),
            aws_sigv4.map(Auth::AwsSigV4),
            oauth.map(Auth::Oauth),
        ]
        .into_iter()
        .flatten();
        match (given.next(), given.next(), lacking) {
            (_, _, Some(keys)) => Err(de::Error::custom(format!("this grant type needs {keys}"))),
            (Some(auth), None, _) => Ok(auth),
            _ => Err(de::Error::custom(format!("expected {FORMS}"))),
        }
    }
}

impl<'de> Deserialize<'de> for Auth {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AuthVisitor)
    }
}
