//! Each check of one reply: what it reports, what it leaves alone, and what it cannot judge.

use serde_json::{Value, json};

use crate::support::{Project, Reply, Server, column};

const DOCUMENT: &str = "
openapi: 3.0.3
paths:
  /typed:
    post:
      requestBody: {content: {application/json: {schema: {properties: {n: {type: integer}}}}}}
      responses:
        200:
          content:
            application/json:
              schema: {required: [id, pin], properties: {id: {type: integer, multipleOf: 0.01}, pin: {writeOnly: true}, day: {format: date}, kind: {nullable: true, enum: [a]}}}
            text/*: {schema: {type: string}}
        201: {description: in words}
        202: {content: {application/json: {}}}
        203: {content: {application/json: {schema: {$ref: '#/nowhere'}}}}
        206: {headers: {X-Left: {required: true, schema: {type: integer}}}}
        4XX: {content: {'*/*': {}}}
  /silent: {post: {}}
  /partial: {post: {responses: {200: {description: fine}, 404: {$ref: '#/nowhere'}}}}
  /any: {get: &any {responses: {default: {description: anything}}}, post: *any, patch: *any, delete: *any}
";

/// The codes of the faults, then the reasons for not judging.
fn judged(request: &str, contract: &str, flags: &str, reply: impl Fn() -> Reply + Send + Sync + 'static) -> Value {
    let (server, (method, path)) = (Server::start(move |_| reply()), request.split_once(' ').unwrap());
    let project = Project::with(&[
        ("api.yaml", DOCUMENT),
        ("a.yaml", &format!("{{method: {method}, url: '{{{{base_url}}}}{path}', {contract}}}")),
    ]);
    let report = project.run(&format!("test a.yaml --json --spec api.yaml --url {} {flags}", server.url)).json();
    [column(&report["faults"], "/code"), column(&report["notChecked"], "/reason")]
        .iter()
        .flat_map(|list| list.as_array().unwrap().clone())
        .collect()
}

#[test]
fn replies_are_judged_against_the_document() {
    const JSON: &str = "application/json";
    for (path, status, content_type, body, expected) in [
        ("/typed", 200, "Application/JSON; charset=UTF-8", r#"{"id": 1, "day": "never", "kind": null}"#, json!([])),
        ("/typed", 200, JSON, r#"{"id": "1"}"#, json!([200])),
        ("/typed", 200, JSON, "{", json!([200])),
        ("/typed", 200, JSON, "", json!([])),
        ("/typed", 206, JSON, "", json!([200])),
        ("/typed", 200, "application/problem+json", "{}", json!([921])),
        ("/typed", 200, "", "{}", json!([921])),
        ("/typed", 200, "text/csv", "a", json!(["notJson"])),
        ("/typed", 200, "application/json; charset=latin1", "{}", json!(["notUtf8"])),
        ("/typed", 201, JSON, "{}", json!(["noShapeDeclared", "noContentTypeDeclared"])),
        ("/typed", 202, JSON, "{}", json!(["noShapeDeclared"])),
        ("/typed", 203, JSON, "{}", json!(["shapeUnusable"])),
        ("/typed", 404, "text/html", "x", json!(["noShapeDeclared"])),
        ("/typed", 302, "text/html", "x", json!([920])),
        ("/typed", 500, "text/html", "x", json!([100])),
        ("/typed", 501, JSON, "", json!([205])),
        ("/typed", 503, JSON, "", json!([121])),
        ("/typed", 600, JSON, "", json!([101])),
        ("/silent", 200, JSON, "{}", json!(["noReplyDeclared"])),
        ("/partial", 404, JSON, "{}", json!(["readInPart"])),
        ("/elsewhere", 500, JSON, "{}", json!(["noOperation"])),
    ] {
        let reply = move || {
            if content_type.is_empty() {
                Reply::Whole(status, vec![], body.into())
            } else {
                Reply::typed(status, content_type, body)
            }
        };
        assert_eq!(judged(&format!("POST {path}"), "", "", reply), expected, "{path} {status} {content_type} {body}");
    }
    assert_eq!(
        judged("POST /typed", "contract: {meant: to_push}", "--set engine.maxRetainedResponseBytes=3", || Reply::json(
            200,
            json!({"id": 1})
        )),
        json!(["cutShort"])
    );
    let stall = || {
        Reply::Raw(Box::new(|_| {
            std::thread::sleep(std::time::Duration::from_secs(2));
            Ok(())
        }))
    };
    assert_eq!(judged("POST /typed", "", "--set engine.readTimeout=200ms", stall), json!([312]));
    assert_eq!(judged("POST /typed", "", "", || Reply::raw(b"")), json!([]));
}

#[test]
fn each_check_of_http_finds_its_bug_and_is_silent_on_the_corrected_reply() {
    type Answer = fn() -> Reply;
    let cases: [(u16, &str, Answer, Answer); 17] = [
        (102, "DELETE", || Reply::status(201), || Reply::status(204)),
        (103, "GET", || Reply::status(201), || Reply::status(200)),
        (104, "PATCH", || Reply::status(201), || Reply::status(200)),
        (105, "GET", || Reply::raw(b"HTTP/1.1 204 X\r\nContent-Length: 1\r\n\r\nx"), || Reply::status(204)),
        (106, "GET", || Reply::status(413), || Reply::status(414)),
        (107, "GET", || Reply::status(415), || Reply::status(409)),
        (108, "POST", || Reply::status(304), || Reply::status(412)),
        (109, "GET", || Reply::status(401), || Reply::status(401).with("WWW-Authenticate", "Basic")),
        (110, "GET", || Reply::status(405), || Reply::status(405).with("Allow", "POST")),
        (111, "GET", || Reply::typed(205, "text/plain", "x"), || Reply::status(205)),
        (112, "GET", || Reply::status(426), || Reply::status(426).with("Upgrade", "TLS/1.2")),
        (
            120,
            "POST",
            || Reply::status(201).with("Location", "/nowhere/1"),
            || Reply::status(201).with("Location", "/any"),
        ),
        (202, "GET", || Reply::status(401), || Reply::status(200)),
        (203, "POST /partial", || Reply::status(403), || Reply::status(200)),
        (204, "GET", || Reply::status(406), || Reply::status(200)),
        (207, "GET", || Reply::status(422), || Reply::status(409)),
        (
            309,
            "GET",
            || Reply::typed(400, "text/plain", "at a.B.c(B.java:12)"),
            || Reply::typed(400, "text/plain", "bad input"),
        ),
    ];
    for (code, request, buggy, fixed) in cases {
        let request = if request.contains(' ') { request.to_owned() } else { format!("{request} /any") };
        let finds = |reply| {
            judged(&request, "contract: {meant: to_succeed}", "--set checks.all=true", reply)
                .as_array()
                .unwrap()
                .contains(&code.into())
        };
        assert_eq!((finds(buggy), finds(fixed)), (true, false), "F{code}");
    }
}

#[test]
fn invalid_data_counts_only_if_it_was_broken_on_purpose_and_still_is() {
    let broken = "contract: {breaks: body.n type}, json: {n: x}";
    assert_eq!(judged("POST /typed", broken, "", || Reply::status(201)), json!([206]));
    assert_eq!(judged("POST /typed", broken, "", || Reply::status(422)), json!([]));
    assert_eq!(judged("POST /typed", broken, "", || Reply::status(403)), json!(["inconclusive"]));
    assert_eq!(judged("POST /typed", "json: {n: x}", "", || Reply::status(201)), json!([]));
    assert_eq!(
        judged("POST /typed", "contract: {breaks: body.n type}, json: {n: 1}", "", || Reply::status(201)),
        json!(["noLongerInvalid"])
    );
    assert_eq!(
        judged("POST /typed", "contract: {breaks: body contentType}, form: {n: 1}", "", || Reply::status(303)),
        json!([])
    );
}

#[test]
fn a_status_assertion_follows_the_severity_and_switch_of_its_fault() {
    for (status, flags, code) in [
        (500, "", 4),
        (500, "--set checks.internalServerError=false", 0),
        (500, "--set 'checks.internalServerError.GET /any=false'", 0),
        (501, "", 0),
        (501, "--set checks.failOnWarnings=true", 4),
    ] {
        let server = Server::start(move |_| Reply::status(status));
        let project = Project::with(&[
            ("api.yaml", DOCUMENT),
            (
                "a.yaml",
                "{method: GET, url: '{{base_url}}/any', contract: {document: api.yaml}, assertions: {not: {status_in: [5xx]}}}",
            ),
        ]);
        project.run(&format!("test a.yaml --url {} {flags}", server.url)).exits(code);
    }
}

#[cfg(unix)]
#[test]
fn a_curl_command_sends_the_same_bytes() {
    let server = Server::start(|_| Reply::status(500));
    let project = Project::with(&[("api.yaml", DOCUMENT)]);
    for body in [
        r#"json: {a: "it's $(x) é"}"#,
        "body_base64: AP8KJVwn",
        "body: '@file'",
        "body: \"a\\nb\"",
        "multipart: [{name: a, value: b}]",
    ] {
        project.write("a.yaml", format!("{{method: POST, url: \"{{{{base_url}}}}/any?a[]='\", headers: {{X-Empty: ''}}, contract: {{document: api.yaml, meant: to_push}}, {body}}}"));
        let report = project.run(&format!("test a.yaml --json --url {}", server.url)).json();
        let ran = std::process::Command::new("sh")
            .args(["-c", report["faults"][0]["curl"].as_str().unwrap()])
            .env("no_proxy", "*")
            .output()
            .unwrap();
        // The README promises tests that need no curl.
        if ran.status.code() == Some(127) {
            return;
        }
        let mut calls = server.calls();
        for call in &mut calls {
            call.headers.sort();
        }
        assert_eq!(calls[calls.len() - 1], calls[calls.len() - 2]);
    }
}
