//! What a failure shows.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::json;

use crate::support::{Project, Reply, Server};

#[test]
fn each_report_shows_what_was_sent_and_what_came_back() {
    let server = Server::start(|call| match call.path() {
        "/old" => Reply::status(307).with("Location", "/new"),
        _ => Reply::json(
            422,
            json!({"filler": "x".repeat(9000), "error": {"field": "isbn", "token": "tok-9f8e7d6c5b4a3921"}}),
        ),
    });
    let file = "{name: add, description: Needs an ISBN, method: POST, url: '{{base_url}}/old', auth: {bearer: s3cret-value}, \
        json: {title: Emma}, assertions: {json: {$.error.field: title}, expect: status + 1 == 202}}";
    let project = Project::with(&[("a.yaml", file)]);
    let output = project.run_on(&server, "test a.yaml --junit r.xml --markdown r.md --html r.html").exits(4);
    for text in [output.stdout, project.read("r.xml"), project.read("r.md"), project.read("r.html")] {
        for part in
            ["expected that", "status + 1 is 423", "Needs an ISBN", "Emma", "/new", "at $.error:", "curl -i -X POST"]
        {
            assert!(text.contains(part), "{part} in {text}");
        }
        assert!(!text.contains("s3cret") && !text.contains("9f8e7d"), "{text}");
    }
    let report = project.run_on(&server, "test a.yaml --json").exits(4).json();
    assert_eq!(report["requests"][0]["request"]["body"], r#"{"title":"Emma"}"#);
    let verbose =
        project.run_on(&server, "test a.yaml -v").exits(4).says("> Authorization: Bearer REDACTED").says("< 307 to");
    assert!(verbose.stderr.contains("first byte") && !verbose.stderr.contains("9f8e7d"));
}

#[test]
fn a_mistake_is_called_that_and_fails_at_any_risk() {
    let server = Server::start(|_| Reply::json(200, json!({"count": "7"})));
    let project =
        Project::with(&[("a.yaml", "{method: GET, url: '{{base_url}}', assertions: {expect: json.count + 1 == 8}}")]);
    let output = project.run_on(&server, "test a.yaml --fail-on high").exits(4).says("MISTAKE").says("int(");
    assert!(!output.stdout.contains("risk"));
    project.write("a.yaml", "{method: GET, url: '{{base_url}}', assertions: {status: 200}}");
    project.run_on(&server, "test a.yaml --report old.json").exits(0);
    project.write("a.yaml", "{method: GET, url: '{{base_url}}', query: {a: '{{b}}'}, assertions: {status: 200}}");
    let output = project.run_on(&server, "test a.yaml --report new.json").exits(1).says("1 not sent");
    assert!(!output.stdout.contains("risk") && !output.stdout.contains("response"));
    project.run("diff old.json new.json --fail-on high").exits(1);
}

#[test]
fn diff_uses_learnt_noise_and_tells_of_a_list_once() {
    let count = AtomicUsize::new(0);
    let server = Server::start(move |_| {
        let seen = count.fetch_add(1, SeqCst);
        let item = |id| if seen < 4 { json!({"id": id, "price": 1}) } else { json!({"id": id}) };
        Reply::json(200, json!({"served": seen, "items": [item(1), item(2), item(3)]}))
    });
    let project = Project::with(&[("a.yaml", "{method: GET, url: '{{base_url}}', assertions: {status: 200}}")]);
    project.run_on(&server, "accept --snapshots a.yaml").exits(0);
    for name in ["1.json", "2.json", "3.json"] {
        project.write(name, project.run_on(&server, "test a.yaml --json").exits(0).stdout);
    }
    project.run("diff 1.json 2.json").exits(0);
    let changes = project.run("diff 1.json 3.json --json").exits(1).json();
    assert_eq!(changes["changes"][0]["failure_info"]["assessment"]["removed_fields"], json!(["$.items[*].price"]));
}
