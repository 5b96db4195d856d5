//! Variables and expressions, wherever a file may have them.

use serde_json::json;

use crate::support::{Project, Reply, Server};

#[test]
fn any_value_is_captured_and_variables_stand_anywhere() {
    let file = r#"
variables: {code: 200, version: 1.10, empty: , limit: '2', wanted: b}
requests:
  - name: first
    method: POST
    url: '{{base_url}}/{{version}}{{empty}}'
    json: {items: [{id: 1, k: a}, {id: 2, k: b}], b: '{{ code + 1 }}', '{{wanted}}': '{{code}}'}
    capture: {item: '$.json.items[?@.k == "{{wanted}}"]', ids: {all: '$.json.items[*].id'}}
    assertions:
      status: '{{code}}'
      json_count: {'$.json.items[*]': '{{limit}}'}
      json: {'$.json.{{wanted}}': 201, '$.json.items[1].id': {less_than_or_equal: '{{limit}}'}}
    post_request: vars.twice = ids.map(|id| id * 2);
  - name: item {{ item.id }}
    method: POST
    url: '{{base_url}}/{{ item.k.to_upper() | url }}'
    json: {item: '{{item | json}}', all: '{{ twice + ids }}', token: '{{ jwt_claims(jwt_sign(#{a: #{b: 1}}, "k")).a }}'}
    pre_request: request.headers["X-Sum"] = text(sum(ids));
    assertions:
      expect: [json.json.item == item, 'json.headers["x-sum"] == "3"', date(headers.date ?? "2020-01-01") < now()]
"#;
    let server = Server::echo();
    Project::with(&[("a.yaml", file)]).run_on(&server, "test a.yaml").exits(0).says("pass  item 2");
    assert_eq!(server.lines(), ["POST /1.10", "POST /B"]);
    assert_eq!(server.calls()[0].json()["{{wanted}}"], "200");
    assert_eq!(server.calls()[1].json(), json!({"item": {"id": 2, "k": "b"}, "all": [2, 4, 1, 2], "token": {"b": 1}}));
}

#[test]
fn a_single_request_has_variables_and_secrets() {
    let file = "{variables: {pin: '${PIN}'}, secret_variables: made, method: GET, url: '{{base_url}}/', \
        pre_request: 'vars.made = sha1(pin); request.url += vars.made', assertions: {status: 201}}";
    let (project, server) = (Project::with(&[("a.yaml", file)]), Server::echo());
    let output = project.run_with(&format!("test a.yaml -v --url {}", server.url), &[("PIN", "abc")]).exits(4);
    assert_eq!(server.lines(), ["GET /a9993e364706816aba3e25717850c26c9cd0d89d"]);
    assert!(!format!("{}{}", output.stdout, output.stderr).contains("a9993e36"));
}

#[test]
fn a_missing_member_is_never_sent_as_the_word_null() {
    let file = "{variables: {user: {id: 1}}, method: DELETE, url: '{{base_url}}/users/{{ user.idd }}'}";
    let server = Server::echo();
    Project::with(&[("a.yaml", file)]).run_on(&server, "test a.yaml").exits(1).says("NOT SENT").says("gives null");
    assert_eq!(server.calls(), []);
}

#[test]
fn every_error_of_a_file_is_told_before_anything_is_sent() {
    let file = "requests:
  - name: a
    method: GET
    url: '{{base_url}}/{{ 1 + * 2 }}'
    asertions:
      status: 200
  - name: b
    method: GET
    url: '{{base_url}}'
    stream: {cont: 1}
    when: a and b
    assertions:
      expect: json.id == {{id}}
";
    let server = Server::start(|_| Reply::status(200));
    let output = Project::with(&[("a.yaml", file)]).run_on(&server, "test a.yaml").exits(1);
    let output = output.says("a.yaml:4:31: this expression cannot be read").says("a.yaml:5:5: ").says("a.yaml:10:14: ");
    output.says("a.yaml:11:13: ").says("write && for and").says("a.yaml:13:26: ").says("write id without braces");
    assert_eq!(server.calls(), []);
}

#[test]
fn a_column_may_look_like_a_broken_expression() {
    let file = "{data: rows.csv, method: GET, url: '{{base_url}}/{{Price (in USD)}}', assertions: {status: 200}}";
    let (project, server) = (Project::with(&[("a.yaml", file), ("rows.csv", "Price (in USD)\n5\n")]), Server::echo());
    project.run_on(&server, "test a.yaml").exits(0);
    project.write("rows.csv", "Price\n5\n");
    project.run_on(&server, "test a.yaml").exits(1).says("cannot be read");
    assert_eq!(server.lines(), ["GET /5"]);
}

#[test]
fn what_a_script_set_before_it_threw_is_masked_and_torn_down() {
    let file = "
secret_variables: code
requests:
  - {name: make, method: POST, url: '{{base_url}}/', post_request: 'vars.code = json.code; vars.id = json.id; throw 1'}
teardown:
  - {name: delete, method: DELETE, url: '{{base_url}}/{{id}}'}
";
    let server = Server::start(|_| Reply::json(200, json!({"id": 5, "code": "zq81Xw77Lmn0Pq"})));
    let project = Project::with(&[("a.yaml", file)]);
    assert!(!project.run_on(&server, "test a.yaml").exits(4).stdout.contains("zq81"));
    assert_eq!(server.lines(), ["POST /", "DELETE /5"]);
    project.run_on(&server, "run a.yaml --dry-run").exits(0).says("/CAPTURED-id");
    for (script, code) in [("jsn.id == 5", 4), ("json.id == 5", 0)] {
        project.write("a.yaml", format!("{{method: GET, url: '{{{{base_url}}}}', post_request: {script}}}"));
        project.run_on(&server, "test a.yaml --fail-on high").exits(code);
    }
    project.write("a.yaml", "{method: GET, url: '{{base_url}}', post_request: status == 500}");
    project.run_on(&server, "test a.yaml").exits(4);
}

#[test]
fn only_teardown_uses_a_value_that_was_not_captured_anew() {
    let file = "
requests:
  - {name: a, method: POST, url: '{{base_url}}/a', capture: {id: $.id}}
  - {name: maybe, when: false, method: POST, url: '{{base_url}}/a', capture: {id: $.id}}
  - {name: read, method: GET, url: '{{base_url}}/{{id}}'}
  - {name: b, method: POST, url: '{{base_url}}/b', capture: {id: $.none}}
  - {name: change b, method: PUT, url: '{{base_url}}/{{id}}'}
teardown:
  - {name: delete, method: DELETE, url: '{{base_url}}/{{id}}'}
";
    let server = Server::start(|_| Reply::json(200, json!({"id": 5})));
    Project::with(&[("a.yaml", file)]).run_on(&server, "test a.yaml").exits(1).says("`b` did not capture it");
    assert_eq!(server.lines(), ["POST /a", "GET /5", "POST /b", "DELETE /5"]);
}
