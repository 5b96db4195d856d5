//! Integers beyond 64 bits keep every digit.

use crate::support::{Project, Reply, Server};

const ID: &str = "123456789012345678901234567890";
const NEXT: &str = "123456789012345678901234567891";

fn server(id: &'static str) -> Server {
    Server::start(move |_| {
        Reply::typed(
            200,
            "application/json",
            format!(r#"{{"id": {id}, "all": [{id}, 1], "e": 100000000000000000000}}"#),
        )
    })
}

#[test]
fn assertions_tell_neighbours_apart() {
    let (server, project) = (server(ID), Project::new());
    for (check, code) in [
        (format!("json: {{$.id: {ID}, $.e: 1e20, '$.all[?@ > 5]': {ID}}}"), 0),
        (format!("json: {{$.id: {NEXT}}}"), 4),
        ("json: {$.e: 100000000000000000001}".into(), 4),
        (format!("json: {{$.id: '{ID}'}}"), 4),
        (format!("json: {{$.id: {{less_than: {NEXT}}}, $.all: {{contains: {ID}}}}}"), 0),
        (format!("json: {{$.id: {{greater_than_or_equal: {NEXT}}}}}"), 4),
        (format!("json_includes: {{$: {{all: [{NEXT}]}}}}"), 4),
        ("json: {$.id: {matches: '1'}}".into(), 4),
        (format!("json_type: {{$.id: integer}}, json_schema: {{$.id: {{type: integer, maximum: {NEXT}}}}}"), 0),
    ] {
        project.write("a.yaml", format!("{{method: GET, url: '{}', assertions: {{{check}}}}}", server.url));
        project.run("test a.yaml").exits(code);
    }
    project.write("a.yaml", format!("{{method: GET, url: '{}', assertions: {{json: {{$.id: {NEXT}}}}}}}", server.url));
    project.run("test a.yaml").says(&format!("is {NEXT}, but got {ID}"));
}

#[test]
fn captures_rows_and_bodies_send_every_digit() {
    let requests = format!(
        "data: rows.json\nrequests:
- {{name: a, method: GET, url: '{{{{base_url}}}}', capture: {{id: $.id}}}}
- {{name: b, method: PUT, url: '{{{{base_url}}}}/{{{{id}}}}', json: ['{{{{id | json}}}}', '{{{{id}}}}', '{{{{n | json}}}}', {NEXT}, 100000000000000000000]}}"
    );
    let (server, project) =
        (server(ID), Project::with(&[("a.yaml", &requests), ("rows.json", &format!(r#"[{{"n": -{ID}}}]"#))]));
    project.run(&format!("run a.yaml --url {}", server.url)).exits(0);
    let sent = &server.calls()[1];
    assert_eq!(sent.target, format!("/{ID}"));
    assert_eq!(String::from_utf8_lossy(&sent.body), format!(r#"[{ID},"{ID}",-{ID},{NEXT},100000000000000000000]"#));
}

#[test]
fn a_snapshot_sees_the_last_digit_change() {
    let project = Project::with(&[("a.yaml", "{method: GET, url: '{{base_url}}', snapshot: true}")]);
    let servers = [ID, NEXT, "7"].map(server);
    project.run(&format!("accept a.yaml --url {}", servers[0].url)).exits(0);
    project.run(&format!("test a.yaml --url {}", servers[0].url)).exits(0);
    project.run(&format!("test a.yaml --url {}", servers[1].url)).exits(4).says(&format!("+  \"id\": {NEXT}"));
    project.run(&format!("test a.yaml --url {}", servers[2].url)).exits(4).says("MEDIUM SCHEMA_UNCHANGED");
}
