//! Runs that prove nothing, or hide a change, and so must not pass.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::json;

use crate::support::{Project, Reply, Server};

const GET: &str = "{method: GET, url: '{{base_url}}/a', assertions: {status: 200}}";
const SNAPSHOT: &str = "{method: GET, url: '{{base_url}}/a', snapshot: true}";

fn serving(body: serde_json::Value) -> Server {
    Server::start(move |_| Reply::json(200, body.clone()))
}

fn on(project: &Project, server: &Server, line: &str) -> crate::support::Output {
    project.run(&format!("{line} --url {}", server.url))
}

#[test]
fn a_file_that_git_ignores_is_run() {
    let project = Project::with(&[(".git/HEAD", ""), (".gitignore", "b*"), ("t/a.yaml", GET)]);
    project.write("t/b.yaml", GET.replace("200", "201"));
    on(&project, &Server::echo(), "test t").exits(4).says("2 requests");
}

#[test]
fn a_compressed_body_that_never_came_is_no_reply() {
    let server =
        Server::start(|_| Reply::raw(b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: 90\r\n\r\n"));
    on(&Project::with(&[("a.yaml", GET)]), &server, "test a.yaml").exits(1).says("NO RESPONSE");
}

#[test]
fn a_campaign_that_was_kept_from_most_operations_fails() {
    let paths: String = (0..10).map(|n| format!("/p{n}: {{get: {{responses: {{default: {{}}}}}}}},")).collect();
    let project = Project::with(&[("api.yaml", &format!("{{openapi: 3.0.0, paths: {{{paths}}}}}"))]);
    let count = AtomicUsize::new(0);
    let limited = Server::start(move |_| match count.fetch_add(1, SeqCst) {
        0..2 => Reply::status(200),
        _ => Reply::status(429).with("Retry-After", 3600),
    });
    let refusing = Server::start(|call| Reply::status(if call.path() == "/p0" { 200 } else { 403 }));
    for server in [limited, refusing] {
        on(&project, &server, "campaign api.yaml --budget 1s").exits(3).says("of 10 operations");
    }
}

#[test]
fn diff_sees_binary_changes_and_refuses_to_compare_nothing() {
    let project = Project::with(&[("a.yaml", GET), ("b.yaml", &GET.replace("/a", "/b"))]);
    for (file, out, byte) in [("a", "old", 0xfe), ("a", "new", 0xff), ("b", "other", 0xff)] {
        let server = Server::start(move |_| Reply::typed(200, "image/png", [0x89, byte]));
        project.write(&format!("{out}.json"), on(&project, &server, &format!("test {file}.yaml --json")).stdout);
    }
    project.run("diff old.json old.json").exits(0);
    project.run("diff old.json new.json").exits(1);
    project.run("diff old.json other.json --fail-on high").exits(2);
}

#[test]
fn a_capture_lets_off_only_its_own_element() {
    let project = Project::with(&[("a.yaml", &SNAPSHOT.replace("true", "true, capture: {id: '$[0].id'}"))]);
    on(&project, &serving(json!([{"id": 101}, {"id": 102}])), "accept a.yaml").exits(0);
    on(&project, &serving(json!([{"id": 109}, {"id": 102}])), "test a.yaml").exits(0);
    on(&project, &serving(json!([{"id": 101}, {"id": 0}])), "test a.yaml").exits(4);
}

#[test]
fn a_field_with_a_secret_s_name_is_still_compared() {
    let project = Project::with(&[("a.yaml", SNAPSHOT)]);
    on(&project, &serving(json!({"authorization": "approved"})), "accept a.yaml").exits(0);
    on(&project, &serving(json!({"authorization": "declined"})), "test a.yaml").exits(4).says("declined");
    on(&project, &serving(json!({"access_token": "a1b2c3d4e5"})), "accept a.yaml --allow-high-risk").exits(0);
    on(&project, &serving(json!({"access_token": "f6e5d4c3b2"})), "test a.yaml")
        .exits(0)
        .says("not compared: $.access_token");
}

#[test]
fn accept_records_no_reply_that_fails_its_checks() {
    let project = Project::with(&[("a.yaml", &GET.replace("assertions", "snapshot: true, assertions"))]);
    on(&project, &Server::start(|_| Reply::status(500)), "accept a.yaml --allow-high-risk").exits(4);
    assert!(!project.path("a.yaml.snap.json").exists());
}

#[test]
fn ranges_and_long_decimals_are_exact() {
    let server = Server::start(|_| Reply::typed(200, "application/json", r#"{"n": 5, "d": 12345678901234567.89}"#));
    for (check, code) in [
        ("json: {$.n: {greater_than: 0, less_than: 10}}", 0),
        ("json: {$.n: {greater_than: 0, less_than: 5}}", 4),
        ("not: {json: {$.n: {greater_than: 0, less_than: 10}}}", 4),
        ("json: {$.d: 12345678901234567.890}", 0),
        ("json: {$.d: 12345678901234567.01}", 4),
        ("json: {$.d: {greater_than: 12345678901234567.88}}", 0),
    ] {
        on(&Project::with(&[("a.yaml", &GET.replace("status: 200", check))]), &server, "test a.yaml").exits(code);
    }
}

#[test]
fn a_variable_that_would_go_unused_sends_nothing() {
    let server = Server::echo();
    let project = Project::with(&[
        (
            "a.yaml",
            "{variables: {tenant: prod}, requests: [{name: a, method: DELETE, url: '{{base_url}}/{{tenant}}'}]}",
        ),
        ("b.yaml", "{method: GET, url: '{{base_url}}', post_request: 'if response.body == \"{{x}}\" { throw 1 }'}"),
    ]);
    on(&project, &server, "test a.yaml --var tennant=staging").exits(1).says("`tenant`");
    on(&project, &server, "test b.yaml --var x=1").exits(1).says("{{x}}");
    assert_eq!(server.calls(), []);
}

#[test]
fn junit_names_never_collide() {
    let file = "requests: [{name: create, method: GET, url: '{{base_url}}', assertions: {status: 200}}]";
    let project = Project::with(&[("t/a/create.yaml", file), ("t/b/create.yaml", file)]);
    on(&project, &Server::echo(), "test t --junit j.xml").exits(0);
    let report = project.read("j.xml");
    for class in ["a/create.yaml\"", "b/create.yaml\""] {
        assert_eq!(
            report.lines().filter(|line| line.contains("<testcase") && line.contains(class)).count(),
            1,
            "{report}"
        );
    }
}

#[test]
fn a_crash_behind_a_redirect_is_a_crash() {
    let server = Server::start(|call| match call.path() {
        "/a" => Reply::status(307).with("Location", "/a/"),
        _ => Reply::status(500),
    });
    let project = Project::with(&[
        ("api.yaml", "{openapi: 3.0.0, paths: {/a: {get: {responses: {200: {}}}}}}"),
        ("a.yaml", "{method: GET, url: '{{base_url}}/a'}"),
    ]);
    on(&project, &server, "test a.yaml --spec api.yaml").exits(4).says("F100");
    let following = "--set engine.followRedirects=true --set schedule.requestsBeforeStopping=5";
    on(&project, &server, &format!("campaign api.yaml {following}")).exits(1).says("F100");
}
