//! Hand-written files: variables, setups, selection, data, and the reports.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::json;

use crate::support::{Project, Reply, Server, column};

#[test]
fn captures_keep_their_type_and_data_is_never_a_template() {
    let server = Server::echo();
    let project = Project::with(&[(
        "a.yaml",
        r#"
requests:
  - {name: a, method: post, url: '{{base_url}}/', json: {id: 7, text: "a/b {{'{{'}}x}} ${HOME}"}, capture: {id: $.json.id, text: $.json.text, verb: {regex: '"line":"(\w+)'}}}
  - name: b
    method: PURGE
    url: '{{base_url}}/{{text | url}}'
    query: {v: 1.10}
    json: ['{{id}}', '{{id | json}}', '{{text}}', '{{verb}}', '{{n | json}}']
    assertions: {json: {$.json: ['7', 7, '{{text}}', POST, 2.5]}}
"#,
    )]);
    project.run(&format!("test a.yaml --url {} --var n=2.5", server.url)).exits(0);
    assert_eq!(server.lines()[1], "PURGE /a%2Fb%20%7B%7Bx%7D%7D%20%24%7BHOME%7D?v=1.10");
}

#[test]
fn binary_files_are_uploaded_whole() {
    let server = Server::echo();
    let project = Project::with(&[(
        "a.yaml",
        "requests:\n- {name: a, method: PUT, url: '{{base_url}}', body_file: x.png}\n- {name: b, method: PUT, url: '{{base_url}}', multipart: [{name: 'a\"b', path: x.png, content_type: image/png}]}",
    )]);
    project.write("x.png", [0xff, 0, 0xfe]);
    project.run(&format!("run a.yaml --url {}", server.url)).exits(0);
    let part = b"--sendra-boundary-0\r\nContent-Disposition: form-data; name=\"a%22b\"; filename=\"x.png\"\r\nContent-Type: image/png\r\n\r\n\xff\0\xfe\r\n--sendra-boundary-0--\r\n";
    assert_eq!(
        server.calls().into_iter().map(|call| call.body).collect::<Vec<_>>(),
        [vec![0xff, 0, 0xfe], part.to_vec()]
    );
}

const CHAIN: &str = "
setup: ../login.yaml
defaults: {headers: {X-Team: blue}, assertions: {status_in: [2xx]}}
requests:
  - {name: create, method: POST, url: '{{base_url}}/things', capture: {id: $.id}}
  - {name: unrelated, tags: slow, method: GET, url: '{{base_url}}/missing', assertions: {status: 404}}
  - {name: read, method: GET, url: '{{base_url}}/things/{{id}}', capture: {size: $.size}}
  - {name: use, method: GET, url: '{{base_url}}/sizes/{{size}}'}
teardown:
  - {name: delete, method: DELETE, url: '{{base_url}}/things/{{id}}'}
";
const LOGIN: &str = "shared: true\nrequests: [{name: in, method: POST, url: '{{base_url}}/in', capture: {token: $.id}}]\nteardown: [{name: out, method: POST, url: '{{base_url}}/out'}]\ngrants: {auth: {bearer: 't{{token}}'}}";

fn things() -> Server {
    Server::start(
        |call| if call.path() == "/missing" { Reply::status(404) } else { Reply::json(200, json!({"id": 5})) },
    )
}

#[test]
fn a_setup_runs_once_and_teardown_runs_after_a_failure() {
    let (server, project) =
        (things(), Project::with(&[("t/login.yaml", LOGIN), ("t/x/a.yaml", CHAIN), ("t/x/b.yaml", CHAIN)]));
    let report = project.run(&format!("test t --url {} --json --jobs 1", server.url)).exits(1).json();
    let file = ["POST /things", "GET /missing", "GET /things/5", "DELETE /things/5"];
    assert_eq!(server.lines(), [&["POST /in"][..], &file, &file, &["POST /out"]].concat());
    assert_eq!((server.calls()[1].header("authorization"), server.calls()[4].header("x-team")), ("Bearer t5", "blue"));
    assert_eq!(
        report["requests"][4]["error"],
        "the variable `size` has no value: `read` did not capture it (the path selects nothing)"
    );
    assert_eq!([&report["summary"]["failed"], &report["summary"]["no_response"]], [2, 2]);
}

#[test]
fn selection_runs_what_a_request_depends_on() {
    for (flags, code, expected) in [
        ("x/a.yaml read", 4, vec!["POST /in", "POST /things", "GET /things/5", "DELETE /things/5", "POST /out"]),
        ("x --tag slow", 0, vec!["POST /in", "GET /missing", "POST /out"]),
        (
            "x --exclude-tag slow --fail-fast",
            4,
            vec!["POST /in", "POST /things", "GET /things/5", "DELETE /things/5", "POST /out"],
        ),
        ("x --tag slwo", 1, vec![]),
    ] {
        let server = things();
        Project::with(&[("login.yaml", LOGIN), ("x/a.yaml", CHAIN)])
            .run(&format!("test {flags} --url {}", server.url))
            .exits(code);
        assert_eq!(server.lines(), expected, "{flags}");
    }
}

#[test]
fn a_dry_run_shows_the_chain_and_sends_nothing() {
    let server = things();
    Project::with(&[("login.yaml", LOGIN), ("x/a.yaml", CHAIN)])
        .run(&format!("run x/a.yaml --dry-run --url {}", server.url))
        .exits(0)
        .says("/things/CAPTURED-id")
        .says("captures size");
    assert_eq!(server.lines(), [""; 0]);
}

#[test]
fn polling_ends_when_the_assertions_hold_or_at_its_deadline() {
    let count = AtomicUsize::new(0);
    let server = Server::start(move |_| Reply::json(200, json!(count.fetch_add(1, SeqCst))));
    let poll = |name, value| {
        format!(
            "- {{name: {name}, method: GET, url: '{{{{base_url}}}}', poll: {{timeout_ms: 900, interval_ms: 10}}, assertions: {{json: {{$: {value}}}}}}}\n"
        )
    };
    let report = Project::with(&[("a.yaml", &format!("requests:\n{}{}", poll("soon", 2), poll("never", -1)))])
        .run(&format!("test a.yaml --json --url {}", server.url))
        .exits(4)
        .json();
    assert_eq!(
        (&report["requests"][0]["attempts"], column(&report["requests"], "/verdict")),
        (&json!(3), json!(["passed", "failed"]))
    );
}

#[test]
fn a_refused_file_fails_the_run_and_the_others_still_run() {
    let server = Server::echo();
    let good = "{method: GET, url: '{{base_url}}', assertions: {status: 200}}";
    let project = Project::with(&[
        ("t/a.yaml", "method: GET\nurl: x\nheders: {}"),
        ("t/b.YML", good),
        ("t/.hidden.yaml", "x"),
        ("t/.gitignore", "old.yaml"),
        ("t/old.yaml", "x"),
        ("t/api.yaml", "openapi: 3.0.0"),
        ("t/notes.txt", "x"),
    ]);
    let report = project
        .run(&format!("test t --json --url {}", server.url))
        .exits(1)
        .says("a.yaml:3:1: unknown key `heders`; did you mean `headers`?")
        .json();
    assert_eq!(
        (column(&report["refused"], "/file"), column(&report["requests"], "/file")),
        (json!(["a.yaml"]), json!(["b.YML"]))
    );
}

#[test]
fn a_run_that_tested_nothing_is_never_green() {
    let (server, project) =
        (Server::echo(), Project::with(&[("empty/notes.txt", ""), ("a.yaml", "{method: GET, url: '{{base_url}}'}")]));
    project.run("test empty").exits(1).says("no request was selected");
    project.run(&format!("test a.yaml --url {}", server.url)).exits(1).says("no request has a check");
}

#[test]
fn equal_verdicts_give_equal_reports_at_any_jobs_port_and_place() {
    let report = |jobs| {
        let (server, project) = (
            Server::start(|_| Reply::json(200, json!({"now": format!("{:?}", std::time::Instant::now())}))),
            Project::new(),
        );
        (0..40).for_each(|n| {
            project.write(
                &format!("t/{n}.yaml"),
                "{method: GET, url: '{{base_url}}/{{$uuid}}', assertions: {json: {$.now: '{{base_url}}'}}}",
            );
        });
        project
            .run(&format!("test {} --jobs {jobs} --url {} --report r.yaml", project.path("t").display(), server.url))
            .exits(4);
        project.read("r.yaml")
    };
    let first = report(1);
    assert_eq!(first, report(16));
    let start = "version: 2.0.0\nname: sendra test\nstatus: FAILED\nsuccess: 0\nfailure: 40\nhigh-risk: 0\nmedium-risk: 40\nlow-risk: 0\nignored: 0\ntotal: 40\ntests:\n- name: GET {{base_url}}/{{$uuid}}\n  status: FAILED\n  file: 0.yaml\n  verdict: failed\n  failure_info:\n    risk: MEDIUM\n    category:\n    - SCHEMA_UNCHANGED\n  assertions:\n  - kind: json_path\n    expectation: $.now is \"{{base_url}}\"\n    passed: false\n";
    assert_eq!(&first[..start.len()], start);
}

#[test]
fn files_as_editors_and_spreadsheets_save_them_give_the_clean_result() {
    let files = [
        (".sendra/environments/default.yaml", "who: Zoë\n"),
        ("t/one.yaml", "method: GET\nurl: '{{base_url}}/{{who}}'\nassertions:\n  status: 200\n"),
        (
            "t/many.yaml",
            "data: rows.csv\nrequests:\n  - name: a\n    method: POST\n    url: '{{base_url}}/{{id}}'\n    body: |\n      {{text}}\n    assertions: {status: 200}\n",
        ),
        ("t/rows.csv", "id,text\n1,é\n2,b\n"),
    ];
    let sent = |save: &dyn Fn(&str) -> Vec<u8>| {
        let (server, project) = (Server::echo(), Project::new());
        for (name, text) in files {
            project.write(name, save(text));
        }
        project.run(&format!("test t --jobs 1 --url {}", server.url)).exits(0);
        server.calls().into_iter().map(|call| (call.line(), call.body)).collect::<Vec<_>>()
    };
    let clean = sent(&|text| text.into());
    assert_eq!(
        clean,
        [("POST /1".into(), "é\n".into()), ("POST /2".into(), "b\n".into()), ("GET /Zo%C3%AB".into(), vec![])]
    );
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect();
    assert_eq!(sent(&|text| format!("\u{feff}{text}").into()), clean);
    assert_eq!(sent(&|text| utf16(&text.replace('\n', "\r\n"), u16::to_le_bytes)), clean);
    assert_eq!(sent(&|text| utf16(text, u16::to_be_bytes)), clean);
    assert_eq!(
        sent(&|text| text
            .replace("GET", "get")
            .replace("POST", "Post")
            .replace(',', ";")
            .replace("1;é\n", "\n1;é\n;\n")
            .into()),
        clean
    );
}

#[test]
fn init_writes_files_that_load_and_schemas_that_accept_the_examples() {
    let project = Project::new();
    project.run("init").exits(0);
    project.run("init").exits(1);
    project.copy("requests", "requests");
    project.run("run requests/health.yaml --dry-run --url http://localhost").exits(0);
    for (name, text) in project.tree("requests").iter().filter(|(name, _)| name.ends_with(".yaml")) {
        let schema = project.json(&format!(
            ".sendra/schema/{}.schema.json",
            if text.contains("\nrequests:") { "collection" } else { "request" }
        ));
        jsonschema::validate(&schema, &project.json(&format!("requests/{name}"))).unwrap();
    }
    project.write("plan.yaml", project.run("campaign --print-campaign").stdout);
    project.write("settings.yaml", project.run("campaign --print-settings").stdout);
    for name in ["plan", "settings"] {
        jsonschema::validate(
            &project.json(&format!(".sendra/schema/{name}.schema.json")),
            &project.json(&format!("{name}.yaml")),
        )
        .unwrap();
    }
}

#[test]
fn watch_runs_again_when_a_file_changes() {
    let (server, project) = (Server::echo(), Project::new());
    let save = |path: &str| {
        project
            .write("t/a.yaml", format!("{{method: GET, url: '{}/{path}', assertions: {{status: 200}}}}", server.url));
    };
    save("first");
    let _watching = crate::support::Running(
        project
            .command("test t --watch --report t/report.yaml")
            .stdout(std::process::Stdio::null())
            .stderr(std::process::Stdio::null())
            .spawn()
            .unwrap(),
    );
    let arrives = |path: &str| {
        (0..100).any(|_| {
            save(path);
            std::thread::sleep(std::time::Duration::from_millis(200));
            server.lines().contains(&format!("GET /{path}"))
        })
    };
    assert!(arrives("first") && arrives("second"));
}

#[test]
fn a_slip_in_an_excluded_tag_sends_nothing() {
    let (server, project) = (
        Server::echo(),
        Project::with(&[("a.yaml", "{tags: writes, method: PUT, url: '{{base_url}}', assertions: {status: 200}}")]),
    );
    project
        .run(&format!("test a.yaml --exclude-tag write --url {}", server.url))
        .exits(1)
        .says("did you mean `writes`?");
    assert!(server.lines().is_empty());
    project.run(&format!("test a.yaml --exclude-tag slow --url {}", server.url)).exits(0);
}

#[test]
fn a_file_s_result_is_printed_while_later_files_still_run() {
    use std::io::BufRead;

    let (release, held) = std::sync::mpsc::channel::<()>();
    let held = std::sync::Mutex::new(held);
    let server = Server::start(move |call| {
        if call.path() == "/held" {
            let _ = held.lock().unwrap().recv();
        }
        Reply::status(200)
    });
    let file = |path: &str| format!("{{method: GET, url: '{}/{path}', assertions: {{status: 200}}}}", server.url);
    // A pass shows no value, so it need not wait for a token that a later file captures.
    let capturing = file("held").replace("assertions", "capture: {token: {status: true}}, assertions");
    let project = Project::with(&[("t/a.yaml", &file("at-once")), ("t/b.yaml", &capturing)]);
    let mut running =
        crate::support::Running(project.command("test t").stdout(std::process::Stdio::piped()).spawn().unwrap());
    let mut lines = std::io::BufReader::new(running.0.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line.contains("pass") && line.contains("/at-once")));
    drop(release);
    // It would have timed out, had the first result waited for it.
    assert!(lines.any(|line| line.contains("pass") && line.contains("/held")));
}
