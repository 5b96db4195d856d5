//! What was written is what is sent, and what came is what is judged.

use base64::prelude::*;
use serde_json::json;

use crate::support::{Call, Project, Reply, Server};

/// The one request that running `a.yaml` sends.
fn sent(files: &[(&str, &str)], flags: &str) -> Call {
    let server = Server::echo();
    Project::with(files).run(&format!("run a.yaml --url {} {flags}", server.url)).exits(0);
    server.calls().remove(0)
}

#[test]
fn a_dollar_in_a_dotenv_value_is_itself() {
    let files = [
        (".env", "A=pa$sword1\nB=\"$2b$12$x\"\nC=${A}$\n"),
        (".sendra/environments/default.yaml", "{a: '${A}', b: '${B}', c: '${C}', all: '{{a}} {{b}} {{c}}'}"),
        ("a.yaml", "{method: POST, url: '{{base_url}}', body: '{{all}}'}"),
    ];
    assert_eq!(sent(&files, "--env-file .env").body, b"pa$sword1 $2b$12$x pa$sword1$");
}

#[test]
fn merges_and_long_decimals_reach_the_body() {
    let file = "{method: POST, url: '{{base_url}}', json: {a: &a {x: 1}, b: {<<: *a, y: 1.000000000000000001}}}";
    assert_eq!(sent(&[("a.yaml", file)], "").body, br#"{"a":{"x":1},"b":{"x":1,"y":1.000000000000000001}}"#);
}

#[test]
fn a_query_keeps_the_spelling_of_the_url() {
    let file = "{method: GET, url: '{{base_url}}/o?$filter=a%20b+c', query: {q: d e+f}}";
    assert_eq!(sent(&[("a.yaml", file)], "").target, "/o?$filter=a%20b+c&q=d%20e%2Bf");
}

#[test]
fn a_multipart_body_has_its_boundary_and_each_part_its_type() {
    let file = "{method: POST, url: '{{base_url}}', headers: {Content-Type: multipart/mixed}, multipart: [{name: f, path: p.png}]}";
    let call = sent(&[("a.yaml", file), ("p.png", "x")], "");
    let boundary = call.header("content-type").strip_prefix("multipart/mixed; boundary=").unwrap();
    let body = String::from_utf8_lossy(&call.body);
    assert!(body.starts_with(&format!("--{boundary}\r\n")) && body.contains("Content-Type: image/png"), "{body}");
}

#[test]
fn a_reply_is_read_in_its_coding_and_charset() {
    // One raw block that holds `"é"`.
    let zstd = b"\x28\xb5\x2f\xfd\x20\x04\x21\x00\x00\"\xc3\xa9\"";
    let replies: [(&str, &str, &[u8], &str); 4] = [
        ("application/json", "zstd", zstd, "json: {$: é}"),
        ("application/json", "identity", b"\xef\xbb\xbf\"\xc3\xa9\"", "json: {$: é}"),
        ("application/json", "identity", b"\xff\xfe\"\0\xe9\0\"\0", "json: {$: é}"),
        ("text/xml", "identity", b"<?xml version='1.0' encoding='ISO-8859-1'?><a>\xe9</a>", "xpath: {/a: é}"),
    ];
    for (content_type, coding, body, check) in replies {
        let server = Server::start(move |_| Reply::typed(200, content_type, body).with("Content-Encoding", coding));
        let checks = format!("{{{check}, headers: {{content-encoding: {coding}}}}}");
        let project =
            Project::with(&[("a.yaml", &format!("{{method: GET, url: '{}', assertions: {checks}}}", server.url))]);
        project.run("test a.yaml").exits(0);
    }
}

#[cfg(unix)]
#[test]
fn standard_output_takes_exact_bytes_and_reports() {
    let server = Server::start(|_| Reply::typed(200, "image/png", (0..=255).collect::<Vec<u8>>()));
    let project =
        Project::with(&[("a.yaml", &format!("{{method: GET, url: '{}', assertions: {{status: 200}}}}", server.url))]);
    assert_eq!(project.command("run a.yaml -o body").output().unwrap().stdout, (0..=255).collect::<Vec<u8>>());
    project.write("log", "earlier\n");
    let log = std::fs::File::options().append(true).open(project.path("log")).unwrap();
    assert!(project.command("test a.yaml --junit /dev/stdout").stdout(log).status().unwrap().success());
    assert!(project.read("log").starts_with("earlier\n") && project.read("log").contains("<testsuites"));
}

#[test]
fn an_oauth_client_logs_in_by_basic_where_the_server_asks_for_it() {
    let basic = format!("Basic {}", BASE64_STANDARD.encode("app:s%3Ac"));
    let server = Server::start(move |call| match call.path() {
        "/token" if call.header("authorization") == basic => Reply::json(200, json!({"access_token": "t1"})),
        "/token" => Reply::json(401, json!({"error": "invalid_client"})).with("WWW-Authenticate", "Basic"),
        _ => Reply::status(if call.header("authorization") == "Bearer t1" { 200 } else { 401 }),
    });
    for (choice, code) in [("", 0), ("client_auth: basic", 0), ("client_auth: body", 1)] {
        let oauth =
            "grant_type: client_credentials, token_url: '{{base_url}}/token', client_id: app, client_secret: 's:c'";
        let file = format!("{{method: GET, url: '{}', auth: {{oauth: {{{oauth}, {choice}}}}}}}", server.url);
        Project::with(&[("a.yaml", &file)]).run(&format!("run a.yaml --url {}", server.url)).exits(code);
    }
}

#[test]
fn granted_cookies_stay_with_their_host() {
    let server = Server::start(|_| Reply::status(200).with("Set-Cookie", "sid=s1234567"));
    let other = server.url.replace("127.0.0.1", "localhost");
    let project = Project::with(&[
        ("login.yaml", "{requests: [{name: in, method: POST, url: '{{base_url}}'}], grants: {cookies: true}}"),
        (
            "a.yaml",
            &format!(
                "{{setup: login.yaml, requests: [{{name: a, method: GET, url: '{}'}}, {{name: b, method: GET, url: '{other}'}}]}}",
                server.url
            ),
        ),
    ]);
    project.run(&format!("run a.yaml --url {}", server.url)).exits(0);
    let cookies: Vec<_> = server.calls().iter().map(|call| call.header("cookie").to_owned()).collect();
    assert_eq!(cookies, ["", "sid=s1234567", ""]);
}

#[test]
fn a_document_s_servers_links_discriminators_and_uploads_are_followed() {
    let document = "
openapi: 3.1.0
servers: [{url: /v1}]
x-any: &any {default: {description: x}}
paths:
  /health: {servers: [{url: /admin}], get: {responses: *any}}
  /things:
    post:
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Pet'}}}}
      responses: {201: {description: x, links: {drop: {operationId: drop, parameters: {key: '$response.body#/result/id'}}}}}
  /things/{key}:
    delete: {operationId: drop, parameters: [{name: key, in: path, required: true, schema: {type: integer}}], responses: *any}
  /files:
    post:
      requestBody:
        required: true
        content: {multipart/form-data: {schema: {required: [f], properties: {f: {contentMediaType: image/png}}}}}
      responses: *any
components:
  schemas:
    Pet: {required: [kind], properties: {kind: {type: string}}, discriminator: {propertyName: kind, mapping: {cat: Cat}}}
    Cat: {allOf: [{$ref: '#/components/schemas/Pet'}]}
";
    let server = Server::start(|_| Reply::json(201, json!({"id": 11, "result": {"id": 22}})));
    let project = Project::with(&[("api.yaml", document)]);
    project.run("generate api.yaml --out suite --cases 1").exits(0);
    project.run(&format!("test suite --url {}", server.url));
    let lines: std::collections::BTreeSet<_> = server.lines().into_iter().collect();
    assert_eq!(
        Vec::from_iter(lines),
        ["DELETE /v1/things/22", "GET /admin/health", "POST /v1/files", "POST /v1/things"]
    );
    let to = |path: &str| server.calls().into_iter().find(|call| call.path() == path).unwrap();
    assert_eq!(to("/v1/things").json()["kind"], "cat");
    let upload = String::from_utf8_lossy(&to("/v1/files").body).into_owned();
    assert!(upload.contains("filename=") && upload.contains("Content-Type: image/png"), "{upload}");
}
