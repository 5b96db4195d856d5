//! A Postman v2.1 collection or environment.

use std::collections::HashSet;
use std::path::Path;

use serde_json::{Value, json};

use super::{Imported, Importer, Product, from_process, is_automatic, postman_scripts, set_body};
use crate::Result;
use crate::exchange::{Secret, media};
use crate::request::{
    ApiKey, Auth, Basic, ClientAuth, Environment, Grant, KeyPlace, OAuth, Pairs, Part, Request, template,
};
use crate::text::{names_secret, stored};

const BUILT_INS: [(&str, &str); 4] = [
    ("{{$guid}}", "{{$uuid}}"),
    ("{{$randomUUID}}", "{{$uuid}}"),
    ("{{$isoTimestamp}}", "{{$now}}"),
    ("{{$randomInt}}", "{{$random_int}}"),
];

fn text(value: &Value) -> String {
    if value.is_null() { String::new() } else { crate::text::json::text(value).into_owned() }
}

/// The entries of a list that are switched on.
fn enabled(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten().filter(|entry| entry["disabled"] != true && entry["enabled"] != false)
}

fn pairs(list: &Value) -> Pairs {
    enabled(list)
        .map(|entry| (text(&entry["key"]), text(&entry["value"])))
        .filter(|(name, _)| !name.is_empty())
        .collect()
}

/// Each variable's name, its text, and whether it is a secret, in which case the text reads the process's environment.
fn variables(list: &Value, used_as_secrets: &HashSet<String>) -> impl Iterator<Item = (String, String, bool)> {
    enabled(list).map(|entry| {
        let (name, value) = (text(&entry["key"]), text(&entry["value"]));
        let is_secret = entry["type"] == "secret" || names_secret(&name) || used_as_secrets.contains(&name);
        let value = if is_secret { from_process(&name) } else { value };
        (name, value, is_secret)
    })
}

/// Converts a collection, or an environment.
pub fn postman(path: &Path) -> Result<Imported> {
    let root = stored::read_value(path)?;
    let root = root.get("collection").or(root.get("environment")).unwrap_or(&root);
    if root["values"].is_array() {
        return Ok(environment(&root["values"]));
    }
    if !root["item"].is_array() {
        return Err(crate::Error::new(
            "is neither a Postman v2.1 collection nor an environment; export it again in that format",
        )
        .in_file(path));
    }
    let mut importer = Importer::default();
    importer.file.name = root["info"]["name"].as_str().map(str::to_owned);
    importer.folder(root, "", &Value::Null);
    let mut secrets = Vec::new();
    for (name, value, is_secret) in variables(&root["variable"], &importer.hider.secret_names) {
        secrets.extend(is_secret.then(|| name.clone()));
        importer.file.variables.insert(name, value.into());
    }
    importer.file.secret_variables.clone_from(&secrets);
    let mut imported = importer.finish().map_err(|error| error.in_file(path))?;
    imported.secrets.append(&mut secrets);
    Ok(imported)
}

fn environment(values: &Value) -> Imported {
    let (mut environment, mut left_out) = (Environment::default(), Vec::new());
    for ((name, value, is_secret), entry) in variables(values, &HashSet::new()).zip(enabled(values)) {
        if text(&entry["value"]).is_empty() && !is_secret {
            left_out.push(format!("the empty variable `{name}`"));
        } else if name == "auth" || name == "secret_variables" {
            left_out.push(format!("the variable `{name}`, whose name is reserved"));
        } else {
            left_out.extend(template::names(&value).next().map(|inner| {
                format!("the use of `{inner}` in the variable `{name}`: an environment's values are plain text")
            }));
            environment.secret_variables.extend(is_secret.then(|| name.clone()));
            environment.variables.insert(name, value);
        }
    }
    Imported {
        secrets: environment.secret_variables.clone(),
        product: Product::Environment(environment.into()),
        left_out,
    }
}

impl Importer {
    fn folder(&mut self, folder: &Value, prefix: &str, inherited: &Value) {
        let auth = folder.get("auth").filter(|auth| !auth.is_null()).unwrap_or(inherited);
        if enabled(&folder["event"]).any(|event| !postman_scripts::source(event).trim().is_empty()) {
            self.left_out.push(format!(
                "the scripts of {}",
                if prefix.is_empty() {
                    "the collection".into()
                } else {
                    format!("the folder `{}`", prefix.trim_end_matches(" / "))
                }
            ));
        }
        for item in enabled(&folder["item"]) {
            let name = format!("{prefix}{}", text(&item["name"]));
            if item["item"].is_array() {
                self.folder(item, &format!("{name} / "), auth);
            } else {
                self.item(item, name, auth);
            }
        }
    }

    fn item(&mut self, item: &Value, name: String, inherited: &Value) {
        let source = &item["request"];
        let (url, mut lost) = (if source.is_string() { source } else { &source["url"] }, Vec::new());
        let method = source["method"]
            .as_str()
            .filter(|method| http::Method::try_from(*method).is_ok())
            .unwrap_or("GET")
            .to_uppercase();
        let headers = pairs(&source["header"]).iter().filter(|(name, _)| !is_automatic(name)).collect();
        let mut request =
            Request { name: Some(name.clone()), method, url: address(url), headers, ..Request::default() };
        request.auth = auth(source.get("auth").filter(|auth| !auth.is_null()).unwrap_or(inherited))
            .map_err(|kind| lost.push(format!("its `{kind}` authentication")))
            .unwrap_or_default();
        body(&source["body"], &mut request);
        for event in enabled(&item["event"]) {
            lost.extend(postman_scripts::translate(event, &mut request));
        }
        request.each_text(&mut |text| {
            *text = BUILT_INS.iter().fold(text.clone(), |text, (theirs, ours)| text.replace(theirs, ours));
            lost.extend(
                template::names(text)
                    .filter(|name| {
                        name.starts_with('$') && !["$uuid", "$now", "$timestamp", "$random_int"].contains(name)
                    })
                    .map(|name| format!("the built-in value `{name}`")),
            );
        });
        self.left_out.extend(lost.into_iter().map(|what| format!("in `{name}`, {what}")));
        self.add(request);
    }
}

fn address(url: &Value) -> String {
    let joined = |key: &str, between| {
        url[key]
            .as_array()
            .map_or_else(|| text(&url[key]), |parts| parts.iter().map(text).collect::<Vec<_>>().join(between))
    };
    let raw = url.as_str().or(url["raw"].as_str()).map(str::to_owned).unwrap_or_else(|| {
        let query: Vec<_> = pairs(&url["query"]).iter().map(|(name, value)| format!("{name}={value}")).collect();
        let (scheme, port) = (
            url["protocol"].as_str().map(|scheme| format!("{scheme}://")),
            url["port"].as_str().map(|port| format!(":{port}")),
        );
        format!(
            "{}{}{}/{}?{}",
            scheme.unwrap_or_default(),
            joined("host", "."),
            port.unwrap_or_default(),
            joined("path", "/"),
            query.join("&")
        )
        .trim_end_matches('?')
        .to_owned()
    });
    let (path, query) = raw.split_at(raw.find('?').unwrap_or(raw.len()));
    let values = pairs(&url["variable"]);
    let filled = path.split('/').map(|segment| {
        segment.strip_prefix(':').map_or(segment.to_owned(), |name| {
            values
                .iter()
                .find(|(own, value)| *own == name && !value.is_empty())
                .map_or(format!("{{{{{name}}}}}"), |(_, value)| value.into())
        })
    });
    format!(
        "{}{}{query}",
        if path.contains("://") || path.starts_with("{{") { "" } else { "http://" },
        filled.collect::<Vec<_>>().join("/")
    )
}

/// Fails with the name of a kind that has no equal here.
fn auth(source: &Value) -> std::result::Result<Option<Auth>, String> {
    let Some(kind) = source["type"].as_str() else { return Ok(None) };
    let fields = pairs(&source[kind]);
    let optional = |name: &str| {
        fields.iter().find(|(own, value)| *own == name && !value.is_empty()).map(|(_, value)| value.to_owned())
    };
    let field = |name| optional(name).unwrap_or_default();
    let oauth = |grant_type| {
        let (client_secret, username, password) =
            (Some(Secret(field("clientSecret"))), optional("username"), optional("password").map(Secret));
        Auth::Oauth(Box::new(OAuth {
            params: Default::default(),
            grant_type,
            token_url: field("accessTokenUrl"),
            client_id: field("clientId"),
            client_secret,
            scope: optional("scope"),
            client_auth: match field("client_authentication").as_str() {
                "header" => Some(ClientAuth::Basic),
                "body" => Some(ClientAuth::Body),
                _ => None,
            },
            username,
            password,
            authorization_url: None,
            redirect_uri: None,
        }))
    };
    Ok(Some(match (kind, field("grant_type").as_str()) {
        ("noauth", _) => Auth::None,
        ("bearer", _) => Auth::Bearer(Secret(field("token"))),
        ("basic", _) => Auth::Basic(Basic { user: field("username"), pass: Secret(field("password")) }),
        ("apikey", _) => Auth::ApiKey(ApiKey {
            place: if field("in") == "query" { KeyPlace::Query } else { KeyPlace::Header },
            name: field("key"),
            value: Secret(field("value")),
        }),
        ("oauth2", "client_credentials") => oauth(Grant::ClientCredentials),
        ("oauth2", "password_credentials") if optional("username").and(optional("password")).is_some() => {
            oauth(Grant::Password)
        }
        _ => return Err(kind.to_owned()),
    }))
}

fn body(source: &Value, request: &mut Request) {
    match source["mode"].as_str().filter(|_| source["disabled"] != true) {
        Some("raw") if !text(&source["raw"]).is_empty() => {
            let implied = match source["options"]["raw"]["language"].as_str() {
                Some("json") => media::JSON,
                Some("xml") => "application/xml",
                _ => "text/plain",
            };
            if request.headers.header("content-type").is_none() {
                request.headers.push("Content-Type", implied);
            }
            set_body(request, text(&source["raw"]));
        }
        Some("urlencoded") => request.form = pairs(&source["urlencoded"]),
        Some("formdata") => {
            let part = |entry: &Value| {
                let path = (entry["type"] == "file").then(|| text(entry["src"].get(0).unwrap_or(&entry["src"])));
                Part {
                    name: text(&entry["key"]),
                    value: path.is_none().then(|| text(&entry["value"])),
                    path,
                    filename: None,
                    content_type: entry["contentType"].as_str().map(str::to_owned),
                }
            };
            request.multipart = enabled(&source["formdata"]).map(part).collect();
        }
        Some("file") => request.body_file = Some(text(&source["file"]["src"])),
        Some("graphql") => {
            let (query, variables) = (
                &source["graphql"]["query"],
                Some(text(&source["graphql"]["variables"])).filter(|text| !text.trim().is_empty()),
            );
            request.headers.push("Content-Type", media::JSON);
            set_body(
                request,
                variables.map_or_else(
                    || json!({"query": query}).to_string(),
                    |variables| format!(r#"{{"query":{query},"variables":{variables}}}"#),
                ),
            );
        }
        _ => {}
    }
}
