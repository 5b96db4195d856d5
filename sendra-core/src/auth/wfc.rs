//! A Web Fuzzing Commons auth file, as one login file for each user.

use serde::Deserialize;
use serde_json::Value;

use crate::exchange::{Header, Secret, media};
use crate::request::template::escape;
use crate::request::{ApiKey, Auth, Capture, CaptureFrom, Grants, KeyPlace, Pairs, Request, RequestFile};
use crate::{Error, Result};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct User {
    name: String,
    #[serde(default)]
    fixed_headers: Vec<Header>,
    login_endpoint_auth: Option<Endpoint>,
    create_users: Option<Endpoint>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Endpoint {
    verb: String,
    endpoint: Option<String>,
    #[serde(rename = "externalEndpointURL")]
    external: Option<String>,
    content_type: Option<String>,
    #[serde(default)]
    headers: Vec<Header>,
    payload_raw: Option<String>,
    payload_user_pwd: Option<UserAndPassword>,
    #[serde(default)]
    expect_cookies: bool,
    token: Option<Token>,
    #[serde(default)]
    generators: Vec<Generator>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct UserAndPassword {
    username: String,
    password: String,
    username_field: String,
    password_field: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Token {
    extract_from: String,
    extract_selector: String,
    send_in: KeyPlace,
    send_name: String,
    send_template: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Generator {
    place_holder: String,
    min_length: usize,
    max_length: Option<usize>,
    prefix: String,
    postfix: String,
}

/// Fills what `own` omits from `template`, at every level.
fn fill(own: &mut Value, template: &Value) {
    let (Some(own), Some(template)) = (own.as_object_mut(), template.as_object()) else { return };
    for (key, value) in template {
        fill(own.entry(key).or_insert_with(|| value.clone()), value);
    }
}

pub(crate) fn logins(mut file: Value) -> Result<Vec<RequestFile>> {
    let template = file["authTemplate"].clone();
    let read = |user: &mut Value| {
        fill(user, &template);
        login(
            serde_json::from_value(user.take())
                .map_err(|error| Error::new(format!("a user is incomplete: {error}")))?,
        )
    };
    file["auth"].as_array_mut().into_iter().flatten().map(read).collect()
}

fn login(user: User) -> Result<RequestFile> {
    let mut grants = Grants { headers: pairs(&user.fixed_headers), ..Grants::default() };
    let mut file = RequestFile { name: Some(user.name), ..RequestFile::default() };
    file.requests.extend(
        user.create_users.as_ref().map(|create| request("create the user", create, &mut file.variables)).transpose()?,
    );
    if let Some(endpoint) = &user.login_endpoint_auth {
        let mut login = request("log in", endpoint, &mut file.variables)?;
        grants.cookies = endpoint.expect_cookies;
        if let Some(token) = &endpoint.token {
            let from_header = || {
                Capture::From(CaptureFrom { header: Some(token.extract_selector.clone()), ..CaptureFrom::default() })
            };
            login.capture.insert(
                "token".into(),
                if token.extract_from == "header" {
                    from_header()
                } else {
                    Capture::Path(crate::text::json::path_of_pointer(&token.extract_selector))
                },
            );
            let value = Secret(token.send_template.as_deref().unwrap_or("{token}").replace("{token}", "{{token}}"));
            grants.auth = Some(Auth::ApiKey(ApiKey { place: token.send_in, name: token.send_name.clone(), value }));
        }
        file.requests.push(login);
    }
    for generator in user
        .create_users
        .iter()
        .flat_map(|create| &create.generators)
        .filter(|generator| !generator.place_holder.is_empty())
    {
        let room = |length: usize| length.saturating_sub(generator.prefix.len() + generator.postfix.len()).min(1000);
        let letters = std::iter::repeat_with(|| crate::schema::word(&mut rand::rng()))
            .flat_map(|word| word.into_bytes().into_iter().skip(2).map(char::from));
        let middle: String = letters
            .take(room(generator.min_length).max(8).min(room(generator.max_length.unwrap_or(usize::MAX))))
            .collect();
        for request in &mut file.requests {
            request.each_text(&mut |text| {
                *text = text
                    .replace(&generator.place_holder, &format!("{}{middle}{}", generator.prefix, generator.postfix));
            });
        }
    }
    Ok(RequestFile { grants: Some(grants.into()), ..file })
}

fn pairs(headers: &[Header]) -> Pairs {
    headers.iter().map(|header| (escape(&header.name), escape(&header.value))).collect()
}

fn request(
    name: &str,
    endpoint: &Endpoint,
    variables: &mut indexmap::IndexMap<String, serde_json::Value>,
) -> Result<Request> {
    let on_api = endpoint.endpoint.as_ref().map(|path| format!("{{{{origin}}}}{path}"));
    let url = on_api.or(endpoint.external.clone()).ok_or("a login needs `endpoint` or `externalEndpointURL`")?;
    let body = endpoint.payload_raw.as_deref().map(|text| escape(text).into_owned());
    let mut request = Request {
        name: Some(name.into()),
        method: endpoint.verb.to_uppercase(),
        url,
        headers: pairs(&endpoint.headers),
        body,
        ..Request::default()
    };
    if let Some(content_type) = &endpoint.content_type {
        request.headers.push("Content-Type", content_type);
    }
    if let Some(login) = endpoint.payload_user_pwd.as_ref().filter(|_| request.body.is_none()) {
        // As a variable of this name, it is masked.
        variables.insert("wfc_password".into(), escape(&login.password).into());
        let fields = [
            (&login.username_field, escape(&login.username).into_owned()),
            (&login.password_field, "{{wfc_password}}".to_owned()),
        ];
        match endpoint.content_type.as_deref().map(media::syntax) {
            Some(media::Syntax::Form) => request.form = fields.into_iter().collect(),
            _ => {
                request.json =
                    Some(fields.into_iter().map(|(name, value)| (name.clone(), Value::from(value))).collect());
            }
        }
    }
    Ok(request)
}
