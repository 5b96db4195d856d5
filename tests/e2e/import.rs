//! What is imported sends what the original sent, and holds no secret.

use serde_json::json;

use crate::support::{Project, Server};

#[test]
fn a_curl_command_becomes_a_request() {
    let (server, project) = (Server::echo(), Project::new());
    let command = format!(
        "curl -sS '{}/a?api_key=planted-1' \\\n -XPUT -H 'Authorization: Bearer planted-2' -H 'content-type: application/json' --data-raw $'{{\"a\":\"it\\'s {{{{x}}}}\"}}' -k",
        server.url
    );
    crate::support::Output::from(project.command("import curl -o a.yaml").arg(command).output().unwrap())
        .exits(0)
        .says("not carried over: the option --insecure");
    assert!(!project.read("a.yaml").contains("planted"));
    project.run_with("run a.yaml", &[("API_KEY", "planted-1"), ("TOKEN", "planted-2")]).exits(0);
    let call = &server.calls()[0];
    assert_eq!(
        (call.line().as_str(), call.header("authorization"), call.json()),
        ("PUT /a?api_key=planted-1", "Bearer planted-2", json!({"a": "it's {{x}}"}))
    );
    project.run("import curl 'curl example.com' -o a.yaml").exits(1).says("not overwritten");
}

#[test]
fn an_archive_becomes_a_collection_that_sends_the_same() {
    let (server, project) = (
        Server::echo(),
        Project::with(&[(
            "a.yaml",
            "requests:\n- {name: a, method: POST, url: '{{base_url}}/a?x=1', form: {a: b c}, assertions: {status: 200}}\n- {name: b, method: PUT, url: '{{base_url}}/b', body_base64: /wA=}",
        )]),
    );
    project.run(&format!("test a.yaml --har a.har --url {}", server.url)).exits(0);
    project.run("import har a.har -o b.yaml").exits(0);
    project.run("test b.yaml").exits(0).says("2 passed");
    let sent: Vec<_> = server.calls().into_iter().map(|call| (call.line(), call.body)).collect();
    assert_eq!(sent[..2], sent[2..]);
}

#[test]
fn a_postman_collection_and_environment_carry_over_and_name_what_they_lose() {
    let server = Server::echo();
    let script = [
        "pm.test(\"ok\", function () {",
        "pm.response.to.have.status(200);",
        "});",
        "var body = pm.response.json();",
        "pm.expect(body.json.n).to.eql(5);",
        "pm.environment.set(\"n\", body.json.n);",
        "console.log(body)",
    ];
    let collection = json!({"info": {"name": "Shop"}, "auth": {"type": "bearer", "bearer": [{"key": "token", "value": "{{access}}"}]}, "item": [{"name": "Orders", "item": [
        {"name": "create", "event": [{"listen": "test", "script": {"exec": script}}], "request": {"method": "POST", "url": "{{host}}/orders", "body": {"mode": "raw", "raw": "{\"n\": 5, \"password\": \"planted-1\"}", "options": {"raw": {"language": "json"}}}}},
        {"name": "read", "request": {"method": "GET", "auth": {"type": "digest"}, "header": [{"key": "X-Off", "value": "1", "disabled": true}], "url": {"raw": "{{host}}/orders/:id", "variable": [{"key": "id", "value": "{{n}}"}]}}},
    ]}]});
    let environment = json!({"values": [{"key": "host", "value": server.url}, {"key": "access", "value": "planted-2", "type": "secret"}]});
    let project = Project::with(&[("c.json", &collection.to_string()), ("e.json", &environment.to_string())]);
    project
        .run("import postman c.json -o a.yaml")
        .exits(0)
        .says("in `Orders / create`, 1 statement of its test script")
        .says("`digest` authentication");
    project.run("import postman e.json -o .sendra/environments/default.yaml").exits(0);
    assert!(!(project.read("a.yaml") + project.read(".sendra/environments/default.yaml").as_str()).contains("planted"));
    project.run_with("test a.yaml", &[("ACCESS", "planted-2"), ("PASSWORD", "planted-1")]).exits(0);
    assert_eq!(
        (server.lines(), server.calls()[0].header("authorization"), server.calls()[1].header("x-off")),
        (vec!["POST /orders".into(), "GET /orders/5".into()], "Bearer planted-2", "")
    );
}

#[test]
fn a_postman_variable_that_is_used_as_a_credential_is_a_secret_whatever_its_name() {
    let request = json!({"url": "http://127.0.0.1:1/?key={{b}}", "auth": {"type": "bearer", "bearer": [{"key": "token", "value": "{{a}}"}]}});
    let variables = json!([{"key": "a", "value": "planted-1"}, {"key": "b", "value": "planted-2"}]);
    let collection = json!({"item": [{"name": "n", "request": request}], "variable": variables}).to_string();
    let output = Project::with(&[("c.json", &collection)]).run("import postman c.json").exits(0).says("a: ${A}");
    assert!(!output.stdout.contains("planted"));
}

#[test]
fn a_secret_in_a_body_of_text_becomes_a_variable() {
    let (server, project) = (Server::echo(), Project::new());
    for (number, body) in [
        r#"{"n": 12345678901234567890123, "password": "planted-1"}"#,
        "<a><s:Password Type=\"x\">planted-1</s:Password><b>planted-1</b></a>",
        "--x\r\nContent-Disposition: form-data; name=\"password\"\r\n\r\nplanted-1\r\n--x--",
        "a&password=planted-1",
        "<a><data><![CDATA[<password>planted-1</password>]]></data></a>",
        r#"<data>{"password": "planted-1"}</data>"#,
        "<a>\n  <password>\n    planted-1\n  </password>\n</a>",
        "<a><password><![CDATA[planted-1]]></password></a>",
    ]
    .into_iter()
    .enumerate()
    {
        let command =
            shlex::try_join(["curl", &server.url, "-H", "Content-Type: text/plain", "--data-raw", body]).unwrap();
        assert!(
            project.command(&format!("import curl -o {number}.yaml")).arg(command).output().unwrap().status.success()
        );
        assert!(!project.read(&format!("{number}.yaml")).contains("planted"), "{body}");
        project.run_with(&format!("run {number}.yaml"), &[("PASSWORD", "planted-1")]).exits(0);
        assert_eq!(server.calls()[number].body, body.as_bytes());
    }
}

#[test]
fn a_password_that_is_a_field_s_name_spoils_nothing() {
    let imported = Project::new().run("import curl 'curl -u ana:password -d password=password example.com'");
    imported.exits(0).says("pass: '{{password}}'").says("password: '{{password}}'");
}
