//! The risk of each kind of change, snapshots, and `diff`.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use rand::{RngExt, SeedableRng, rngs::StdRng};
use sendra_core::Response;
use sendra_core::drift::{FailureInfo, Noise, Reply as Stored, Risk, compare};
use sendra_core::openapi::Document;
use serde_json::{Value, json};

use crate::support::{Project, Reply, Server, column};

/// A reply written as `STATUS; header: value; ... | body`, or as a JSON body alone.
fn reply(text: &str) -> Stored {
    let (head, body) = text.split_once(" | ").unwrap_or(("200; content-type: application/json", text));
    let (status, headers) = head.split_once("; ").unwrap_or((head, ""));
    Stored::of(&Response::new(
        status.parse().unwrap(),
        headers.split(";; ").filter_map(|line| line.split_once(": ")).collect(),
        body,
    ))
}

fn change(old: &str, new: &str, noise: Value, has_schema: bool) -> Option<FailureInfo> {
    let schema = "{required: [id, nick], properties: {id: {type: integer}, nick: {type: string, nullable: true}, note: {type: string}, kind: {enum: [a, b]}, kinds: {items: {enum: [a, b]}}, day: {format: date}}}";
    let document = Document::parse(&format!("{{openapi: 3.0.0, paths: {{/: {{get: {{responses: {{200: {{content: {{application/json: {{schema: {schema}}}}}}}}}}}}}}}}}")).unwrap();
    compare(
        &reply(old),
        &reply(new),
        &serde_json::from_value::<Noise>(noise).unwrap(),
        has_schema.then_some((&document, &document.operations[0])),
    )
    .change
}

fn rating(change: Option<FailureInfo>) -> String {
    change
        .map(|info| format!("{} {}", json!(info.risk), json!(info.category)).replace(['"', '[', ']'], ""))
        .unwrap_or_default()
}

#[test]
fn each_change_has_its_risk() {
    const BROKEN: &str = "HIGH SCHEMA_BROKEN";
    const VALUES: &str = "MEDIUM SCHEMA_UNCHANGED";
    for (old, new, expected) in [
        ("200 | ", "201 | ", "HIGH STATUS_CODE_CHANGED"),
        ("200; content-type: a/b | ", "200; content-type: a/c | ", "HIGH HEADER_CHANGED"),
        ("200; content-type: a/b | ", "200 | ", "HIGH HEADER_CHANGED"),
        ("200; content-type: application/json | {}", "200; content-type: Application/JSON; charset=UTF-8 | {}", ""),
        ("200; vary: a | ", "200; vary: b | ", "MEDIUM HEADER_CHANGED"),
        ("200; vary: a | ", "200 | ", "MEDIUM HEADER_CHANGED"),
        ("200 | ", "200; vary: a | ", "LOW HEADER_CHANGED"),
        ("201; location: /a | ", "201 | ", "HIGH HEADER_CHANGED"),
        ("200; date: a;; x-request-id: a | ", "200; date: b | ", ""),
        ("200; content-length: 7 | {\"a\":1}", "200; content-length: 13 | {\"a\":1,\"b\":2}", "LOW SCHEMA_ADDED"),
        (
            "200; vary: a | {\"a\":1}",
            "404; vary: b | {\"b\":1}",
            "HIGH STATUS_CODE_CHANGED,HEADER_CHANGED,SCHEMA_BROKEN",
        ),
        (r#"{"a":1}"#, r#"{"a":2,"b":2}"#, "MEDIUM SCHEMA_ADDED"),
        (r#"{"a":1}"#, r#"{"a":1.5}"#, VALUES),
        (r#"{"a":1,"b":[]}"#, r#"{ "b":[], "a":1.0 }"#, ""),
        (r#"{"a":1,"b":2}"#, r#"{"a":1}"#, BROKEN),
        (r#"{"a":"1"}"#, r#"{"a":1}"#, BROKEN),
        (r#"{"a":1}"#, r#"{"a":null}"#, BROKEN),
        (r#"[{"a":1,"b":1},{"a":2,"b":2}]"#, r#"[{"a":1},{"a":2,"b":2}]"#, BROKEN),
        (r#"[{"a":1},{"a":2}]"#, r#"[{"a":"1"},{"a":2}]"#, BROKEN),
        (r#"[{"id":1,"x":1},{"id":2}]"#, r#"[{"id":2}]"#, VALUES),
        (r#"[{"id":1}]"#, r#"[{"id":1},{"id":2,"x":1}]"#, "MEDIUM SCHEMA_ADDED"),
        ("[1,2]", r#"[1,2,"3"]"#, BROKEN),
        (r#"[{"id":1,"v":"a"}]"#, r#"[{"id":1,"v":"a"},{"id":2,"v":5}]"#, BROKEN),
        (r#"[{"id":1,"v":"a"}]"#, r#"[{"id":1,"v":"a"},{"id":2,"v":null},{"id":3}]"#, VALUES),
        (r#"[{"id":2,"x":1},{"id":1}]"#, r#"[{"id":1},{"id":3}]"#, VALUES),
        (r#"[{"id":1,"x":1}]"#, r#"[{"id":2}]"#, BROKEN),
        (r#"[{"a":1,"x":1},{"a":2}]"#, r#"[{"a":1},{"a":2}]"#, BROKEN),
        (r#"[{"sku":"a","q":1,"note":"x"}]"#, r#"[{"sku":"z","q":1},{"sku":"a","q":2,"note":"x"}]"#, VALUES),
        (r#"[1,null,"a"]"#, r#"["a",1,null]"#, VALUES),
        ("[1,2,3]", "[9,2,3]", VALUES),
        ("[1,2,3]", "[2,3]", VALUES),
        ("[1,2,3]", "[3,2,1]", VALUES),
        (r#"[{"a":1}]"#, "[]", VALUES),
        ("[]", r#"[{"a":1}]"#, VALUES),
        (r#"{"tags":[]}"#, "{}", BROKEN),
        (r#"{"tags":[]}"#, r#"{"tags":{}}"#, BROKEN),
        ("9007199254740993", "9007199254740992", VALUES),
        ("{}", "", BROKEN),
        ("{}", "oops", BROKEN),
        ("200 | a", "200 | b", VALUES),
        (
            "200; content-type: text/xml | <a x='1' y='2'><b>1</b></a>",
            "200; content-type: text/xml | <a y='2' x='1'>\n <b>1</b></a>",
            "",
        ),
        ("200; content-type: text/xml | <a><b>1</b></a>", "200; content-type: text/xml | <a><b>2</b></a>", VALUES),
        ("200; content-type: text/xml | <a><b>1</b><c/></a>", "200; content-type: text/xml | <a><b>1</b></a>", BROKEN),
    ] {
        assert_eq!(rating(change(old, new, json!({}), false)), expected, "{old} to {new}");
    }
    for (old, new, expected) in [
        (r#"{"nick":"a"}"#, r#"{"nick":null}"#, VALUES),
        (r#"{"nick":null}"#, r#"{"nick":"a"}"#, VALUES),
        (r#"{"nick":null}"#, r#"{"nick":1}"#, BROKEN),
        (r#"{"id":1}"#, r#"{"id":123456789012345678901}"#, VALUES),
        (r#"{"kinds":["a"]}"#, r#"{"kinds":["b","a"]}"#, VALUES),
        (r#"{"kinds":["a"]}"#, r#"{"kinds":["c","a"]}"#, BROKEN),
        (r#"{"kinds":[]}"#, r#"{"kinds":[1]}"#, BROKEN),
        (r#"{"note":"a"}"#, "{}", VALUES),
        (r#"{"nick":"a"}"#, "{}", BROKEN),
        (r#"{"id":1}"#, r#"{"id":null}"#, BROKEN),
        (r#"{"id":1}"#, r#"{"id":1.5}"#, BROKEN),
        (r#"{"kind":"a"}"#, r#"{"kind":"b"}"#, VALUES),
        (r#"{"kind":"a"}"#, r#"{"kind":"c"}"#, BROKEN),
        (r#"{"day":"2020-01-01"}"#, r#"{"day":"soon"}"#, BROKEN),
    ] {
        assert_eq!(rating(change(old, new, json!({}), true)), expected, "{old} to {new}");
    }
    for (old, new, noise, expected) in [
        (r#"{"id":1,"paid":1}"#, r#"{"id":2,"paid":1}"#, json!({"ignore": ["$.id"]}), ""),
        (r#"{"id":1,"paid":1}"#, r#"{"id":2,"paid":2}"#, json!({"ignore": ["$..id"]}), VALUES),
        (r#"{"id":1}"#, r#"{"id":"2"}"#, json!({"ignore": ["$.id"]}), BROKEN),
        (r#"{"a":1,"b":2}"#, r#"{"a":2,"b":1}"#, json!({"keyed_by_id": ["$"]}), VALUES),
        (r#"{"a":1,"b":2}"#, r#"{"b":1,"c":2}"#, json!({"keyed_by_id": ["$"]}), ""),
        (r#"{"b":{"x":1,"y":1}}"#, r#"{"a":{"x":5},"b":{"x":2,"y":1}}"#, json!({"keyed_by_id": ["$"]}), VALUES),
        (r#"[{"t":null},{"t":1}]"#, r#"[{"t":2},{"t":null}]"#, json!({"unordered": ["$"], "ignore": ["$[*].t"]}), ""),
        (r#"{"o":{"id":1}}"#, r#"{"o":{}}"#, json!({"ignore": ["$.o"]}), BROKEN),
        (r#"{"items":[{"ts":1}]}"#, r#"{"items":[{"ts":2}]}"#, json!({"ignore": ["$.items[*].ts"]}), ""),
        ("[1,2,2]", "[2,1,2]", json!({"unordered": ["$"]}), ""),
        ("[1,2,2]", "[2,1,1]", json!({"unordered": ["$"]}), VALUES),
        (r#"{"k1":{"a":1}}"#, r#"{"k2":{"a":1}}"#, json!({"keyed_by_id": ["$"]}), ""),
        (r#"{"k1":{"a":1}}"#, r#"{"k2":{}}"#, json!({"keyed_by_id": ["$"]}), BROKEN),
        (
            "200; x-candidate-id: 1 | ",
            "200; x-candidate-id: 2 | ",
            json!({"ignore_headers": ["date"]}),
            "MEDIUM HEADER_CHANGED",
        ),
    ] {
        assert_eq!(rating(change(old, new, noise, false)), expected, "{old} to {new}");
    }
    let lists = change(r#"500 | {"a":[{"old":"x","n":1}]}"#, r#"200 | {"a":[{"new":"x","n":"1"}]}"#, json!({}), false)
        .unwrap()
        .assessment;
    assert_eq!(
        json!(lists),
        json!({"added_fields": ["$.a[0].new"], "removed_fields": ["$.a[0].old"], "type_changes": ["$.a[0].n"], "value_changes": [], "reasons": ["the status went from 500 to 200, which is a recovery", "in $.a[0], `old` was renamed to `new`"]})
    );
}

fn random(rng: &mut StdRng, depth: u8) -> Value {
    match rng.random_range(if depth == 0 {
        5..6
    } else if depth < 4 {
        0..6
    } else {
        0..4
    }) {
        0 => Value::Null,
        1 => rng.random::<bool>().into(),
        2 => rng.random_range(0..3).into(),
        3 => ["a", "b"][rng.random_range(0..2)].into(),
        4 => (0..rng.random_range(0..4)).map(|_| random(rng, depth + 1)).collect(),
        _ => (0..rng.random_range(0..4))
            .map(|_| (["id", "x", "y", "z"][rng.random_range(0..4)], random(rng, depth + 1)))
            .collect(),
    }
}

fn objects(value: &Value, pointer: String) -> Vec<String> {
    let inner = value
        .as_array()
        .into_iter()
        .flatten()
        .enumerate()
        .map(|(index, item)| (index.to_string(), item))
        .chain(value.as_object().into_iter().flatten().map(|(key, member)| (key.clone(), member)));
    inner
        .flat_map(|(step, inner)| objects(inner, format!("{pointer}/{step}")))
        .chain(value.is_object().then(|| pointer.clone()))
        .collect()
}

#[test]
fn order_never_matters_adding_is_low_and_removing_never_is() {
    let mut rng = StdRng::seed_from_u64(1);
    let risk = |old: &Value, new: &Value| {
        compare(&reply(&old.to_string()), &reply(&new.to_string()), &Noise::default(), None)
            .change
            .map(|change| change.risk)
    };
    for _ in 0..3000 {
        let old = random(&mut rng, 0);
        let (mut sorted, mut more) = (old.clone(), old.clone());
        sorted.sort_all_objects();
        let places = objects(&old, String::new());
        more.pointer_mut(&places[rng.random_range(0..places.len())]).unwrap()["added"] = random(&mut rng, 3);
        assert_eq!(
            [risk(&old, &old), risk(&old, &sorted), risk(&old, &more), risk(&more, &old)],
            [None, None, Some(Risk::Low), Some(Risk::High)],
            "{old} {more}"
        );
    }
}

#[test]
fn plain_assertions_carry_a_risk_and_fail_on_sets_the_bar() {
    let server = Server::start(|_| Reply::json(200, json!({"a": 1, "o": {"x": 1, "y": 2}})));
    let checks = [
        "status: 201",
        "json: {$.gone: 1}",
        "json: {$.a: '1'}",
        "json: {$.a: 2}",
        "headers: {vary: x}",
        "json: {$.o: {x: 1}}",
    ];
    let requests: String = checks
        .iter()
        .enumerate()
        .map(|(n, check)| format!("- {{name: n{n}, method: GET, url: '{}', assertions: {{{check}}}}}\n", server.url))
        .collect();
    let project = Project::with(&[("a.yaml", &format!("requests:\n{requests}"))]);
    project.run("test a.yaml --report r.json").exits(4).says("risk: 3 high, 2 medium, 1 low");
    assert_eq!(
        column(&project.json("r.json")["tests"], "/failure_info/category/0"),
        json!([
            "STATUS_CODE_CHANGED",
            "SCHEMA_BROKEN",
            "SCHEMA_BROKEN",
            "SCHEMA_UNCHANGED",
            "HEADER_CHANGED",
            "SCHEMA_ADDED"
        ])
    );
    project.run("test a.yaml n3 --fail-on high").exits(0);
    project.run("test a.yaml n3 --fail-on medium").exits(4);
}

#[test]
fn snapshots_learn_noise_and_high_risk_needs_consent() {
    let (body, count) =
        (Arc::new(Mutex::new(json!({"name": "Ada", "born": "1815-12-10"}))), Arc::new(AtomicUsize::new(0)));
    let serve = || {
        let (body, count) = (body.clone(), count.clone());
        Server::start(move |call| {
            let (mut reply, n) = (body.lock().unwrap().clone(), count.fetch_add(1, SeqCst));
            (reply["id"], reply["link"]) = (n.into(), format!("http://{}/a", call.header("host")).into());
            Reply::json(200, reply)
        })
    };
    let file = "defaults: {snapshot: {ignore: [$.nope]}}\nrequests:\n- {name: write, method: POST, url: '{{base_url}}'} # mine\n- {name: read, method: GET, url: '{{base_url}}'}\n";
    let (project, server) = (Project::with(&[("a.yaml", file)]), serve());
    let run = |command: &str| {
        let fresh = serve();
        project.run(&format!("{command} a.yaml --url {}", fresh.url))
    };
    run("test").exits(4).says("record one with `sendra accept a.yaml`");
    project.run(&format!("accept a.yaml --url {}", server.url)).exits(0);
    assert_eq!(server.lines(), ["POST /", "GET /", "GET /"]);
    run("test").exits(0).says("the noise rule `$.nope` matches nothing");
    body.lock().unwrap()["born"] = "1815-12-11".into();
    run("test").exits(4).says("MEDIUM");
    run("accept").exits(0).says("+  \"born\": \"1815-12-11\"");
    let stored = project.read("a.yaml.snap.json");
    body.lock().unwrap()["name"] = 1.into();
    run("accept").exits(4).says("--allow-high-risk");
    assert_eq!((project.read("a.yaml.snap.json"), project.read("a.yaml")), (stored.clone(), file.into()));
    run("accept --allow-high-risk").exits(0);
    run("test").exits(0);
    for (spoilt, cause) in [
        (stored.replace("\"version\": 1", "\"version\": 2"), "upgrade sendra"),
        (stored[..40].into(), "not valid JSON"),
    ] {
        project.write("a.yaml.snap.json", &spoilt);
        run("accept").exits(1).says(cause);
        assert_eq!(project.read("a.yaml.snap.json"), spoilt);
    }
}

#[test]
fn diff_tells_what_changed_between_two_runs() {
    let project = Project::new();
    for (name, version, requests) in [
        ("old", 1, ["same", "breaks", "heals", "drifts", "dropped"]),
        ("new", 2, ["same", "breaks", "heals", "drifts", "added"]),
    ] {
        let server = Server::start(move |call| match (call.path(), version) {
            ("/breaks", 2) | ("/heals", 1) => Reply::json(500, json!({})),
            ("/drifts", _) => Reply::json(200, json!({"v": version})),
            _ => Reply::json(200, json!({"self": format!("http://{}", call.header("host"))})),
        });
        project.write(
            "a.yaml",
            format!(
                "requests:\n{}",
                requests
                    .map(|name| format!(
                        "- {{name: {name}, method: GET, url: '{{{{base_url}}}}/{name}', assertions: {{status: 200}}}}\n"
                    ))
                    .concat()
            ),
        );
        project.write(
            &format!("{name}.json"),
            project.run(&format!("test a.yaml --json --report {name}.yaml --url {}", server.url)).stdout,
        );
    }
    let changes = |flags: &str| {
        project.run(&format!("diff {flags} --json")).exits(1).json()["changes"]
            .as_array()
            .unwrap()
            .iter()
            .map(|change| {
                format!("{} {} {}", change["label"], change["change"], change["failure_info"]["risk"]).replace('"', "")
            })
            .collect::<Vec<_>>()
    };
    assert_eq!(
        changes("old.json new.json"),
        [
            "breaks newly_failing HIGH",
            "heals fixed HIGH",
            "drifts changed MEDIUM",
            "added added LOW",
            "dropped removed LOW"
        ]
    );
    assert_eq!(
        changes("old.yaml new.json"),
        ["breaks newly_failing HIGH", "heals fixed LOW", "added added LOW", "dropped removed LOW"]
    );
    assert_eq!(changes("old.json new.json --ignore $.v").len(), 4);
    project.run("diff old.json old.yaml").exits(0);
    project.run("diff old.json new.json --html d.html").exits(1).says("+  \"v\": 2");
    project.run("diff old.json a.yaml").exits(2).says("is not a report");
}

#[test]
fn the_id_of_a_new_thing_is_noise_in_later_reads() {
    let last = AtomicUsize::new(0);
    let server = Server::start(move |call| match call.method.as_str() {
        "POST" => Reply::json(201, json!({"id": last.fetch_add(1, SeqCst) + 1})),
        _ => Reply::json(200, json!([{"id": last.load(SeqCst), "stars": 1}])),
    });
    let file = "requests:\n- {name: write, method: POST, url: '{{base_url}}'}\n- {name: list, method: GET, url: '{{base_url}}'}";
    let project = Project::with(&[("a.yaml", file)]);
    project.run(&format!("accept a.yaml --snapshots --url {}", server.url)).exits(0);
    project.run(&format!("test a.yaml --snapshots --url {}", server.url)).exits(0);
    assert!(!project.read("a.yaml.snap.json").contains("$[*].stars"));
}

#[test]
fn skipping_a_failing_test_is_no_fix() {
    let (server, project) = (Server::echo(), Project::new());
    for (report, key) in [("old", "tags"), ("new", "skip")] {
        project.write(
            "a.yaml",
            format!("{{name: a, {key}: later, method: GET, url: '{}', assertions: {{status: 1}}}}", server.url),
        );
        project.write("b.yaml", format!("{{method: GET, url: '{}', assertions: {{status: 200}}}}", server.url));
        project.run(&format!("test a.yaml b.yaml --report {report}.json"));
    }
    assert_eq!(
        column(&project.run("diff old.json new.json --json").exits(1).json()["changes"], "/change"),
        json!(["changed"])
    );
}

#[test]
fn accept_learns_no_more_noise_than_it_saw() {
    for (rules, [first, second, same, different]) in [
        (
            "true",
            [
                r#"[{"id":1,"p":1},{"id":2,"p":2}]"#,
                r#"[{"id":2,"p":2},{"id":1,"p":1}]"#,
                r#"[{"id":2,"p":2},{"id":1,"p":1}]"#,
                r#"[{"id":1,"p":0},{"id":2,"p":2}]"#,
            ],
        ),
        (
            "true",
            [
                r#"[{"id":1,"p":1},{"id":2,"p":2}]"#,
                r#"[{"id":2,"p":2},{"id":1,"p":5}]"#,
                r#"[{"id":2,"p":2},{"id":1,"p":7}]"#,
                r#"[{"id":2,"p":3},{"id":1,"p":1}]"#,
            ],
        ),
        (
            "true",
            [
                r#"[{"id":1,"n":"a","p":1},{"id":2,"n":"b","p":2},{"id":3,"n":"c","p":3}]"#,
                r#"[{"id":4,"n":"b","p":2},{"id":5,"n":"a","p":1},{"id":6,"n":"c","p":3}]"#,
                r#"[{"id":7,"n":"c","p":3},{"id":8,"n":"a","p":1},{"id":9,"n":"b","p":2}]"#,
                r#"[{"id":7,"n":"a","p":1},{"id":8,"n":"b","p":9},{"id":9,"n":"c","p":3}]"#,
            ],
        ),
        (
            "true",
            [
                r#"[{"name":"a","p":1,"t":1},{"name":"a","p":2,"t":2}]"#,
                r#"[{"name":"a","p":2,"t":3},{"name":"a","p":1,"t":4}]"#,
                r#"[{"name":"a","p":2,"t":5},{"name":"a","p":1,"t":6}]"#,
                r#"[{"name":"a","p":1,"t":1},{"name":"a","p":3,"t":2}]"#,
            ],
        ),
        ("true", ["[[1,10],[2,20]]", "[[2,21],[1,11]]", "[[2,22],[1,12]]", "[[1,10],[3,20]]"]),
        (
            "true",
            [
                r#"{"u101":{"p":1},"u102":{"p":2}}"#,
                r#"{"u103":{"p":2},"u104":{"p":1}}"#,
                r#"{"u105":{"p":2},"u106":{"p":1}}"#,
                r#"{"u107":{"p":1},"u108":{"p":3}}"#,
            ],
        ),
        ("true", [r#"{"ipv4":1}"#, r#"{"ipv6":1}"#, r#"{"ipv4":1}"#, r#"{"error":1}"#]),
        (
            "true",
            [r#"[{"id":2},{"id":1}]"#, r#"[{"id":3},{"id":2}]"#, r#"[{"id":2},{"id":1}]"#, r#"[{"id":2},{"id":9}]"#],
        ),
        ("true", ["[1,2,0,9]", "[2,3,0,9]", "[7,8,0,9]", "[1,2,9,0]"]),
        ("true", [r#"{"p":1}"#, "slow down", r#"{"p":1}"#, r#"{"p":2}"#]),
        ("true", [r#"["a","b"]"#, r#"["b","a"]"#, r#"["b","a"]"#, r#"["a","c"]"#]),
        ("true", [r#"[{"id":1}]"#, r#"[{"id":2},{"id":1}]"#, r#"[{"id":1}]"#, r#"[{"id":2}]"#]),
        (
            "true",
            [
                r#"[{"k":"a","v":1},{"k":"b","v":3}]"#,
                r#"[{"k":"a","v":2},{"k":"b","v":3}]"#,
                r#"[{"k":"a","v":9},{"k":"b","v":3}]"#,
                r#"[{"k":"a","v":1},{"k":"b","v":4}]"#,
            ],
        ),
        (
            "true",
            [
                "<a><t>1</t><p>1</p></a>",
                "<a><t>2</t><p>1</p></a>",
                "<a><t>3</t><p>1</p></a>",
                "<a><t>1</t><p>9</p></a>",
            ],
        ),
        (
            "{keyed_by_id: [$]}",
            [r#"{"a":{"t":1,"p":1}}"#, r#"{"b":{"t":2,"p":1}}"#, r#"{"c":{"t":3,"p":1}}"#, r#"{"c":{"t":1,"p":2}}"#],
        ),
    ] {
        let (turn, kind) = (AtomicUsize::new(0), if first.starts_with('<') { "text/xml" } else { "application/json" });
        let server = Server::start(move |_| {
            Reply::typed(200, kind, [first, second, same, different][turn.fetch_add(1, SeqCst)])
        });
        let project =
            Project::with(&[("a.yaml", &format!("{{method: GET, url: '{}', snapshot: {rules}}}", server.url))]);
        let codes = ["accept", "test", "test"].map(|command| project.run(&format!("{command} a.yaml")).code);
        assert_eq!(codes, [0, 0, 4].map(Some), "{}", project.read("a.yaml.snap.json"));
    }
}

#[test]
fn accept_says_what_no_rule_explains() {
    let turn = AtomicUsize::new(1);
    let server = Server::start(move |_| Reply::json(200, json!({"log": vec![0; turn.fetch_add(1, SeqCst)]})));
    let project = Project::with(&[("a.yaml", &format!("{{method: GET, url: '{}', snapshot: true}}", server.url))]);
    project.run("accept a.yaml").exits(0).says("a second reply differed").says("$.log");
}

#[test]
fn a_twin_of_another_kind_teaches_nothing() {
    for (status, media_type) in [(429, "application/json"), (200, "application/problem+json")] {
        let turn = AtomicUsize::new(0);
        let server = Server::start(move |_| match turn.fetch_add(1, SeqCst) {
            0 => Reply::json(200, json!({"state": "open"})),
            _ => Reply::typed(status, media_type, r#"{"state": "slow down"}"#),
        });
        let project = Project::with(&[("a.yaml", &format!("{{method: GET, url: '{}', snapshot: true}}", server.url))]);
        project.run("accept a.yaml").exits(0);
        assert!(!project.read("a.yaml.snap.json").contains("noise"));
    }
}

#[test]
fn a_snapshot_does_not_depend_on_what_other_files_call_a_password() {
    let server = Server::start(|_| Reply::json(200, json!({"role": "administrator"})));
    let project = Project::with(&[
        ("t/a.yaml", "{method: GET, url: '{{base_url}}', snapshot: true}"),
        ("t/b.yaml", "{method: POST, url: '{{base_url}}', json: {password: [administrator]}, snapshot: true}"),
    ]);
    project.run(&format!("accept t --url {}", server.url)).exits(0);
    project.run(&format!("test t/a.yaml --url {}", server.url)).exits(0);
    project.run(&format!("test t/b.yaml --url {}", server.url)).exits(0);
    let holds = |name| project.read(name).contains("administrator");
    assert_eq!(["t/a.yaml.snap.json", "t/b.yaml.snap.json"].map(holds), [true, false]);
}

#[test]
fn a_secret_within_another_leaves_no_part_of_it_in_a_snapshot() {
    for (token, password) in [("planted-1", "planted-1-remnant"), ("planted-1-remnant", "planted-1")] {
        let file = format!(
            "{{method: POST, url: '{{{{base_url}}}}', auth: {{bearer: {token}}}, json: {{password: {password}}}, snapshot: true}}"
        );
        let server = Server::start(|_| Reply::json(200, json!({"seen": "planted-1-remnant"})));
        let project = Project::with(&[("a.yaml", &file)]);
        project.run(&format!("accept a.yaml --url {}", server.url)).exits(0);
        assert!(project.read("a.yaml.snap.json").contains(r#""seen": "REDACTED-AUTH""#));
    }
}

#[test]
fn a_link_that_moves_to_the_server_itself_breaks_no_format() {
    let turn = AtomicUsize::new(0);
    let server = Server::start(move |call| {
        let host = if turn.fetch_add(1, SeqCst) < 2 { "cdn.test" } else { call.header("host") };
        Reply::json(200, json!({"link": format!("http://{host}/a")}))
    });
    let schema = "{type: object, properties: {link: {type: string, format: uri}}}";
    let reply = format!("{{'200': {{description: a, content: {{application/json: {{schema: {schema}}}}}}}}}");
    let project = Project::with(&[
        ("api.yaml", &format!("{{openapi: 3.0.3, paths: {{/a: {{get: {{responses: {reply}}}}}}}}}")),
        ("a.yaml", "{method: GET, url: '{{base_url}}/a', snapshot: true}"),
    ]);
    project.run(&format!("accept a.yaml --url {}", server.url)).exits(0);
    let report = project.run(&format!("test a.yaml --spec api.yaml --json --url {}", server.url)).exits(4).json();
    assert_eq!(report["requests"][0]["failure_info"]["risk"], "MEDIUM");
}

#[test]
fn a_run_that_never_ran_passes_no_diff() {
    let (server, project) =
        (Server::echo(), Project::with(&[("a.yaml", "{method: GET, url: '{{base_url}}', assertions: {status: 200}}")]));
    project.run(&format!("test a.yaml --url {} --report good.json", server.url)).exits(0);
    project.run("test typo.yaml --report refused.json").exits(1);
    project.run("test a.yaml --report unsent.json").exits(1);
    project.run("diff good.json refused.json --fail-on high").exits(1);
    project.run("diff unsent.json unsent.json").exits(2).says("got no reply at all");
}

#[test]
fn nothing_is_sent_or_recorded_after_a_failed_login() {
    let login = "requests: [{name: a, method: POST, url: '{{base_url}}/in', capture: {t: $.t}}]\ngrants: {auth: {bearer: '{{t}}'}}";
    let project = Project::with(&[
        ("login.yaml", login),
        (
            "a.yaml",
            "setup: login.yaml\nrequests: [{name: b, method: GET, url: '{{base_url}}', snapshot: true}]\nteardown: [{name: c, method: DELETE, url: '{{base_url}}'}]",
        ),
    ]);
    let server = Server::start(|_| Reply::status(401));
    project.run(&format!("accept a.yaml --url {}", server.url)).exits(1).says("`login.yaml` did not succeed");
    assert_eq!((server.lines(), project.path("a.yaml.snap.json").exists()), (vec!["POST /in".into()], false));
}

#[test]
fn a_damaged_snapshot_stops_only_the_files_that_need_it() {
    let file = "{method: GET, url: '{{base_url}}/own', snapshot: true}";
    for damage in ["<<<<<<< ours\n{", r#"{"version": 1, "replies": 5}"#] {
        let server = Server::echo();
        let project = Project::with(&[
            ("login.yaml", file),
            ("login.yaml.snap.json", damage),
            ("t/a.yaml", file),
            ("t/a.yaml.snap.json", damage),
            ("t/b.yaml", "{setup: ../login.yaml, method: GET, url: '{{base_url}}/own'}"),
            ("t/c.yaml", "{method: GET, url: '{{base_url}}/sound', assertions: {status: 200}}"),
        ]);
        let output = project.run(&format!("test t --json --url {}", server.url)).exits(1);
        let summary = output.says("a.yaml.snap.json").says("login.yaml.snap.json").json()["summary"].clone();
        assert_eq!((&summary["passed"], &summary["not_run"]), (&json!(1), &json!(0)), "{damage}");
        assert_eq!(server.lines(), ["GET /sound"]);
    }
}
