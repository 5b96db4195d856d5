//! Levels, keywords and gaps, worked out from their definitions.

use serde_json::{Value, json};

use crate::support::{Demo, Project, Reply, Server, column};

const DOCUMENT: &str = "
openapi: 3.0.3
servers: [{url: /v1}]
paths:
  /health: {get: {responses: {204: {description: up}}}}
  /pets:
    post:
      requestBody: {content: {application/json: {}, text/plain: {}}}
      responses: {201: {description: made}, 4XX: {description: refused}}
  /pets/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
    get:
      parameters: [{name: full, in: query, schema: {type: boolean}}]
      responses: {200: {content: {application/json: {schema: {properties: {id: {type: integer}, tag: {type: string, maxLength: 1}}}}}}}
    delete: {responses: {204: {description: gone}}}
";

/// A request line, its body's media type and text, then the status and the reply's JSON.
type Entry<'a> = (&'a str, (&'a str, &'a str), u16, &'a str);

fn archive(entries: &[Entry]) -> String {
    let entry = |(line, (sent_type, sent), status, reply): &Entry| {
        let (method, path) = line.split_once(' ').unwrap();
        let request = json!({"method": method, "url": format!("http://example.com/v1{path}"), "headers": [], "postData": {"mimeType": sent_type, "text": sent}});
        json!({"request": request, "response": {"status": status, "headers": [], "content": {"mimeType": "application/json", "text": reply}}})
    };
    json!({"log": {"entries": entries.iter().map(entry).collect::<Value>()}}).to_string()
}

fn measure(document: &str, entries: &[Entry]) -> Value {
    Project::with(&[("api.yaml", document), ("a.har", &archive(entries))])
        .run("coverage api.yaml a.har --json")
        .exits(0)
        .json()
}

#[test]
fn removing_one_exchange_drops_the_level_to_just_below_the_one_that_needs_it() {
    const NONE: (&str, &str) = ("", "");
    let traffic: [(Entry, u8); 8] = [
        (("GET /health", NONE, 204, ""), 0),
        (("POST /pets", ("application/json", "{}"), 201, r#"{"id": 7}"#), 3),
        (("POST /pets", ("text/plain", "a"), 201, r#"{"id": 8}"#), 2),
        (("POST /pets", ("application/json", "{"), 400, ""), 3),
        (("GET /pets/1?full=false", NONE, 200, r#"{"id": 1}"#), 4),
        (("GET /pets/1?full=true", NONE, 200, r#"{"tag": "a"}"#), 5),
        (("GET /pets/7?full=true", NONE, 200, "{}"), 6),
        (("DELETE /pets/8", NONE, 204, ""), 1),
    ];
    let without = |left_out: usize| {
        traffic
            .iter()
            .enumerate()
            .filter(|(index, _)| *index != left_out)
            .map(|(_, (entry, _))| *entry)
            .collect::<Vec<_>>()
    };
    assert_eq!(measure(DOCUMENT, &without(usize::MAX))["level"], 7);
    for (index, (entry, level)) in traffic.iter().enumerate().filter(|(index, _)| *index != 1) {
        assert_eq!(measure(DOCUMENT, &without(index))["level"], *level, "{entry:?}");
    }
    let mut other_id = without(7);
    other_id.extend([
        ("DELETE /pets/9", NONE, 204, ""),
        ("GET /nowhere", NONE, 404, ""),
        ("GET /health", NONE, 503, ""),
    ]);
    let report = measure(DOCUMENT, &other_id);
    assert_eq!(
        (&report["level"], &report["operations"][1]["gaps"]),
        (&json!(6), &json!(["flow: create, then delete"]))
    );
    assert_eq!(
        (column(&report["unmatched"], "/path"), &report["operations"][0]["undocumented_statuses"]),
        (json!(["/v1/nowhere"]), &json!([503]))
    );
}

#[test]
fn keywords_are_classed_and_credited_by_the_rules() {
    let document = "
openapi: 3.1.0
servers: [{url: /v1}]
paths:
  /a:
    post:
      parameters: [{name: q, in: query, required: true, schema: {type: string, minLength: 0}}]
      requestBody: {content: {application/json: {schema: {properties: {id: {readOnly: true, type: integer}, s: {type: string, minLength: 2}, no: {not: {}}, u: {oneOf: [{type: string}, {type: boolean}]}}}}}}
      responses: {200: {content: {application/json: {schema: {type: object, properties: {a: {maxLength: 1}, b: {type: string}}}}}}}
";
    let report =
        measure(document, &[("POST /a?q=1", ("application/json", r#"{"s": 5, "u": true}"#), 200, r#"{"a": "xx"}"#)]);
    let keywords = report["operations"][0]["rows"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|row| row["kind"].as_str().unwrap().ends_with("keyword"));
    let rows: Vec<_> = keywords
        .map(|row| {
            format!("{} {} {} {} {}", row["place"], row["what"], row["class"], row["kept"], row["broken"])
                .replace('"', "")
        })
        .collect();
    let expected = "query q required Normal true false|query q type Positive true false|query q minLength Positive true false|body.s type Normal false true|body.s minLength Normal false false|body.no not Negative false false|body.u oneOf Normal true false|\
        body.u type Normal false false|body.u type Normal true false|body.u value true Positive true false|body.u value false Positive false false|reply 200 type null true false|reply 200.a maxLength null false true|reply 200.b type null false false";
    assert_eq!(rows, expected.split('|').collect::<Vec<_>>());
}

#[test]
fn a_bad_archive_is_refused_and_a_floor_fails_the_run() {
    let whole = archive(&[("GET /health", ("", ""), 204, "")]);
    let project = Project::with(&[
        ("api.yaml", DOCUMENT),
        ("a.har", &format!("\u{feff}{whole}")),
        ("cut.har", &whole[..whole.len() - 3]),
        ("other.har", "{}"),
    ]);
    project.run("coverage api.yaml cut.har").exits(2).says("cut.har:1: is cut off");
    project.run("coverage api.yaml other.har").exits(2).says("is not a HAR file");
    project.run("coverage api.yaml a.har --fail-under operations=25").exits(0);
    project
        .run("coverage api.yaml a.har --fail-under operations=26,level=1")
        .exits(1)
        .says("operations is 25, under 26");
}

#[test]
fn generated_gaps_complete_the_keywords_of_hand_written_files() {
    let (demo, project) = (Demo::start("fixed"), Project::new());
    project.copy("requests", "requests");
    let (document, url) = (format!("{}/openapi.yaml", demo.url), format!("--url {}", demo.url));
    project.run(&format!("test requests {url} --spec {document} --har own.har")).exits(0);
    project.run(&format!("generate {document} --gaps own.har --out gaps")).exits(0);
    assert!(!project.path("gaps/getHealth").exists());
    project.run(&format!("test gaps {url} --har more.har")).exits(0);
    project.run(&format!("coverage {document} own.har --fail-under keywords=50")).exits(1);
    project
        .run(&format!("coverage {document} own.har more.har --fail-under keywords=100,parameters=100,operations=100"))
        .exits(0);
}

#[test]
fn a_member_that_allows_nothing_is_sent_once_and_never_awaited() {
    let schema = "{content: {application/json: {schema: {type: object, properties: {a: {not: {}}, b: false}}}}}";
    let document =
        format!("{{openapi: 3.1.0, paths: {{/a: {{post: {{requestBody: {schema}, responses: {{200: {schema}}}}}}}}}}}");
    let (project, server) = (Project::with(&[("api.yaml", &document)]), Server::start(|_| Reply::json(200, json!({}))));
    project.run("generate api.yaml --out suite --cases all").exits(0);
    project.run(&format!("test suite --url {} --coverage c.json", server.url)).exits(4);
    let coverage = project.json("c.json");
    assert_eq!((&coverage["summary"]["keywords"]["percent"], &coverage["level"]), (&json!(100.0), &json!(7)));
}
