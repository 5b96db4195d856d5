//! `sendra campaign`.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::{Demo, Project, Reply, Server, alone, column};

/// A document of GET operations that each take a number.
fn reads(names: &[&str]) -> Project {
    let operation = |name| {
        format!(
            "  /{name}: {{get: {{operationId: {name}, parameters: [{{name: n, in: query, schema: {{type: integer}}}}], responses: {{default: {{description: any}}}}}}}}\n"
        )
    };
    let project = Project::with(&[(
        "api.yaml",
        &format!("openapi: 3.0.0\npaths:\n{}", names.iter().map(operation).collect::<String>()),
    )]);
    project.write("settings.yaml", "checks: {invalidDataAccepted: false}");
    project
}

fn hunt(project: &Project, server: &Server, flags: &str, code: i32) -> Value {
    project.run(&format!("campaign api.yaml --url {} --settings settings.yaml {flags}", server.url)).exits(code);
    project.json("sendra-out/report.json")
}

#[test]
fn every_planted_bug_of_the_demo_is_found_for_ten_seeds_and_none_in_its_twin() {
    let _turn = alone();
    let planted = json!([
        [100, "createReview"],
        [100, "listBooks"],
        [113, "getReview"],
        [121, "exportBooks"],
        [206, "createBook"],
        [200, "getStatistics"],
        [205, "exportBooks"],
        [920, "deleteReview"],
        [921, "getBook"]
    ]);
    for seed in 1..=10 {
        for (edition, code, expected) in [("buggy", 1, &planted), ("fixed", 0, &json!([]))] {
            let (demo, project) = (Demo::start(edition), Project::new());
            // A count of requests, not the clock, bounds the run. The release binary sends these in a quarter of a second.
            project
                .run(&format!(
                    "campaign {}/openapi.yaml --seed {seed} --set schedule.requestsBeforeStopping={}",
                    demo.url,
                    if edition == "buggy" { 6000 } else { 2000 }
                ))
                .exits(code);
            let report = project.json("sendra-out/report.json");
            assert_eq!(
                &report["problems"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|problem| json!([problem["code"], problem["operation"]]))
                    .collect::<Value>(),
                expected,
                "seed {seed}"
            );
        }
    }
}

#[test]
fn saved_faults_fail_on_a_fresh_server_and_pass_once_fixed_and_a_baseline_accepts_them() {
    let _turn = alone();
    let (demo, project) = (Demo::start("buggy"), Project::new());
    let campaign = format!("campaign {}/openapi.yaml --seed 1 --set schedule.requestsBeforeStopping=6000", demo.url);
    project
        .run(&format!("{campaign} --store --junit j.xml"))
        .exits(1)
        .says("9 causes, worst first")
        .says("the server stored the value");
    let report = project.json("sendra-out/report.json");
    let keys = "tool faultCatalogue createdAt api run cutShort verdict unauthorized toldToWait totals operations skippedOperations documentIssues keysNotGiven notChecked dictionaries limits settings engine phases timeline replies serverErrors faultsByCategory faultsByStatus faultsByOperation findings";
    assert!(report.as_object().unwrap().keys().take(27).eq(keys.split(' ')));
    assert_eq!(
        report["totals"]["requests"],
        project.json("sendra-out/run.har")["log"]["entries"].as_array().unwrap().len()
    );
    assert_eq!(
        (column(&report["problems"], "/replay"), &report["problems"][1]["url"]),
        (json!(vec!["confirmed"; 9]), &json!(format!("{}/books?limit=0", demo.url)))
    );
    std::fs::rename(project.path("sendra-out/faults"), project.path("moved")).unwrap();
    let (fresh, fixed) = (Demo::start("buggy"), Demo::start("fixed"));
    project.run(&format!("test moved --url {}", fresh.url)).exits(4).says("9 failed");
    project.run(&format!("test moved --url {}", fixed.url)).exits(0);
    project.run(&format!("{campaign} --baseline known.yaml --update-baseline")).exits(0);
    project
        .run(&format!("{campaign} --baseline known.yaml --set checks.failOnWarnings=true"))
        .exits(0)
        .says("9 in the baseline");
}

#[test]
fn a_seed_repeats_a_run_that_does_not_depend_on_replies() {
    let sent = |seed| {
        let (server, project) = (Server::echo(), reads(&["a", "b", "c"]));
        project.write("plan.yaml", "version: 2\nstrategies:\n- {name: n, kind: nominal, share: 70, sources: [{source: random}]}\n- {name: f, kind: fuzzing, share: 30, sources: [{source: random}]}");
        hunt(
            &project,
            &server,
            &format!("--campaign plan.yaml --seed {seed} --set schedule.requestsBeforeStopping=300"),
            0,
        );
        let mut lines = server.lines();
        lines.sort();
        lines
    };
    let first = sent(1);
    assert!(first.len() == 300 && first == sent(1) && first != sent(2));
}

#[test]
fn each_way_to_end_has_its_code() {
    let project = reads(&["a", "b"]);
    let answering = |status| Server::start(move |_| Reply::status(status));
    let few = "--set schedule.requestsBeforeStopping=50";
    assert_eq!(hunt(&project, &answering(401), "", 5)["verdict"], "unauthorized");
    assert_eq!(hunt(&project, &answering(404), few, 3)["operations"][0]["refusal"]["status"], 404);
    assert_eq!(hunt(&project, &Server::start(|_| Reply::raw(b"")), few, 3)["verdict"], "nothingAnswered");
    assert_eq!(hunt(&project, &answering(501), few, 0)["totals"]["errors"], 0);
    assert_eq!(
        hunt(&project, &answering(501), &format!("{few} --set checks.failOnWarnings=true"), 1)["verdict"],
        "failedOnWarnings"
    );
    project.run("campaign api.yaml").exits(3).says("--url");
    for (flag, cause) in [
        ("--set engine.maxConcurency=2", "did you mean `engine.maxConcurrency`?"),
        ("--set memory.mostNames=5", "RESTest's tuning knobs"),
        ("--auth header:K=abc", "fewer than four"),
        ("--auth abcdef", "apiKey schemes"),
    ] {
        project.run(&format!("campaign api.yaml --url http://127.0.0.1:1 {flag}")).exits(2).says(cause);
    }
    let settings = project
        .run_with(
            "campaign --print-settings --settings settings.yaml --set engine.readTimeout=2m",
            &[("SENDRA_ENGINE_MAX_CONCURRENCY", "2")],
        )
        .stdout
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    assert!(
        [
            "readTimeout: 2m # command line",
            "callTimeout: 4m # worked out",
            "maxConcurrency: 2 # environment",
            "invalidDataAccepted: false # file"
        ]
        .iter()
        .all(|line| settings.contains(line)),
        "{settings}"
    );
}

#[test]
fn an_operation_that_hangs_starves_no_other_and_the_run_ends_on_time() {
    let _turn = alone();
    let server = Server::start(|call| {
        if call.path() == "/slow" {
            Reply::Raw(Box::new(|_| {
                std::thread::sleep(Duration::from_secs(60));
                Ok(())
            }))
        } else {
            Reply::status(200)
        }
    });
    let (project, started) = (reads(&["slow", "quick"]), Instant::now());
    let report = hunt(&project, &server, "--budget 3s --set engine.maxConcurrency=2", 0);
    assert!(started.elapsed() < Duration::from_secs(15) && report["operations"][1]["requests"].as_u64() > Some(50));
    assert_eq!(report["stillWaiting"], json!(["slow"]));
    assert_eq!(
        column(&hunt(&project, &server, "--budget 2s --set engine.readTimeout=300ms", 1)["problems"], "/code"),
        json!([312])
    );
}

#[test]
fn a_dead_server_stops_the_run_and_the_last_request_is_named() {
    let server = Server::start(|call| if call.target == "/b?n=-1" { Reply::Die } else { Reply::status(200) });
    let report = hunt(&reads(&["a", "b"]), &server, "--budget 60s", 1);
    assert!(
        report["serverDied"] == true && report["lastInFlight"].to_string().contains("/b?n=-1'"),
        "{}",
        report["lastInFlight"]
    );
}

#[test]
fn retry_after_and_the_rate_limit_are_kept() {
    let server = Server::start(|call| {
        if call.path() == "/busy" { Reply::status(429).with("Retry-After", 60) } else { Reply::status(200) }
    });
    let report = hunt(&reads(&["busy", "free"]), &server, "--budget 2s --set engine.mostRequestsPerMinute=600", 0);
    assert_eq!(
        (&report["operations"][0]["requests"], &report["toldToWait"]["operations"][0]["operation"]),
        (&json!(1), &json!("busy"))
    );
    assert!(server.calls().len() <= 26, "{}", server.calls().len());
}

#[test]
fn a_wait_of_any_length_holds_for_replay_and_is_told() {
    let (_turn, project) = (alone(), reads(&["a", "b", "c", "d"]));
    let is_first = std::sync::atomic::AtomicBool::new(true);
    let server = Server::start(move |_| {
        if is_first.swap(false, std::sync::atomic::Ordering::SeqCst) {
            Reply::status(500)
        } else {
            Reply::status(429).with("Retry-After", "9".repeat(30))
        }
    });
    let one_at_a_time = "--set engine.initialConcurrency=1 --set engine.minConcurrency=1 --set engine.maxConcurrency=1";
    let output = project.run(&format!("campaign api.yaml --budget 2s {one_at_a_time} --url {}", server.url));
    output.says("asked the run to wait").says("ended before trying").says("not replayed");
    assert_eq!(server.lines().len(), 3, "{:?}", server.lines());
}

#[cfg(unix)]
#[test]
fn an_interrupted_run_still_writes_its_reports() {
    for (signal, code) in [("-INT", 130), ("-TERM", 143)] {
        let (server, project) = (Server::echo(), reads(&["a"]));
        let child = project
            .command(&format!("campaign api.yaml --url {}", server.url))
            .stdout(std::process::Stdio::null())
            .stderr(std::process::Stdio::null())
            .spawn()
            .unwrap();
        while server.calls().is_empty() {
            std::thread::sleep(Duration::from_millis(10));
        }
        project.run(&format!("campaign api.yaml --url {}", server.url)).exits(3).says("another sendra is writing");
        std::process::Command::new("sh").args(["-c", &format!("kill {signal} {}", child.id())]).status().unwrap();
        assert_eq!(
            (child.wait_with_output().unwrap().status.code(), &project.json("sendra-out/report.json")["verdict"]),
            (Some(code), &json!("stopped"))
        );
    }
}

const SHOP: &str = "
openapi: 3.0.0
paths:
  /orders:
    get: &any {responses: {default: {description: any}}}
    post: &write {requestBody: {content: {application/json: {schema: {properties: {id: {type: integer, example: 1}, note: {type: string}}}}}}, responses: {201: {description: made}, default: {description: any}}}
    delete: *any
  /orders/{id}: {parameters: [{name: id, in: path, required: true, example: 2, schema: {type: integer, minimum: 1}}], get: *any, put: *write, delete: *any}
  /users/{id}: {parameters: [{name: id, in: path, required: true, schema: {type: integer}}], delete: *any}
  /logout: {post: *any}
";

#[test]
fn a_run_touches_only_what_it_created_and_removes_it() {
    let orders = std::sync::Arc::new(Mutex::new((BTreeSet::from([1, 2, 3]), 100)));
    let shared = orders.clone();
    let server = Server::start(move |call| {
        let ((orders, last), id) =
            (&mut *shared.lock().unwrap(), call.path().rsplit('/').next().unwrap().parse().unwrap_or(0));
        match (call.method.as_str(), call.path()) {
            ("GET", "/orders") => Reply::json(200, orders.iter().map(|id| json!({"id": id})).collect()),
            ("POST", "/orders") => {
                *last += 1;
                orders.insert(*last);
                Reply::json(201, json!({"id": *last, "user": {"id": 1}}))
            }
            (_, path) if !orders.contains(&id) || path.starts_with("/users") => Reply::status(404),
            (method, _) => Reply::json(200, json!({"id": id, "gone": method == "DELETE" && orders.remove(&id)})),
        }
    });
    let project = Project::with(&[("api.yaml", SHOP), ("settings.yaml", "checks.invalidDataAccepted: false")]);
    let report =
        hunt(&project, &server, "-H 'Authorization: Bearer abcd' --set schedule.requestsBeforeStopping=3000", 0);
    let is_foreign = |line: &&String| {
        !line.starts_with("GET")
            && *line != "POST /orders"
            && line
                .rsplit('/')
                .next()
                .unwrap()
                .parse::<i64>()
                .map_or(line.ends_with("/orders") || line.ends_with("logout"), |id| {
                    (1..=100).contains(&id) || (line.contains("users") && (1..5000).contains(&id))
                })
    };
    assert_eq!(server.lines().iter().find(is_foreign), None);
    assert_eq!((orders.lock().unwrap().0.clone(), &report["leftovers"]), (BTreeSet::from([1, 2, 3]), &json!([])));
    assert_eq!(column(&report["skippedOperations"], "/operation"), json!(["DELETE /orders", "POST /logout"]));
}

#[test]
fn a_login_is_renewed_when_its_token_expires() {
    let wfc = "auth: [{name: a}]\nauthTemplate: {loginEndpointAuth: {verb: POST, endpoint: /login, payloadUserPwd: {username: a, password: open-sesame, usernameField: u, passwordField: p}, token: {extractFrom: body, extractSelector: /token, sendIn: header, sendName: Authorization, sendTemplate: 'Bearer {token}'}}}";
    for login in ["{method: POST, url: '{{base_url}}/login', json: {p: open-sesame}, capture: {token: $.token}}", wfc] {
        let (issued, served) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let server = Server::start(move |call| match call.path() {
            "/login" if call.json()["p"] == "open-sesame" => {
                Reply::json(200, json!({"token": format!("token-{}", issued.fetch_add(1, SeqCst))}))
            }
            _ => Reply::status(
                if call.header("authorization")
                    == format!("Bearer token-{}", usize::from(served.fetch_add(1, SeqCst) >= 100))
                {
                    200
                } else {
                    401
                },
            ),
        });
        let project = reads(&["a", "b"]);
        project.write("login.yaml", login);
        let report = hunt(&project, &server, "--login login.yaml --set schedule.requestsBeforeStopping=300", 0);
        assert_eq!(
            (&report["replies"]["byClass"]["4xx"], server.lines().iter().filter(|line| *line == "POST /login").count()),
            (&json!(0), 2)
        );
    }
}

#[test]
fn invalid_data_that_was_only_coerced_is_told_from_a_missing_check() {
    let server = Server::start(|call| {
        Reply::status(
            if call.json()["loose"].is_array() || call.json()["loose"].is_object() || !call.json().is_object() {
                400
            } else {
                200
            },
        )
    });
    let document = "{openapi: 3.0.0, paths: {/a: {post: {requestBody: {content: {application/json: {schema: {properties: {loose: {type: string}, free: {type: string}}}}}}}}}}";
    let report = hunt(
        &Project::with(&[("api.yaml", document), ("settings.yaml", "{}")]),
        &server,
        "--set schedule.requestsBeforeStopping=600",
        1,
    );
    let acceptance = |cause: &str| {
        report["problems"].as_array().unwrap().iter().find(|problem| problem["cause"] == cause).unwrap()["acceptance"]
            .clone()
    };
    assert_eq!(["body.loose type", "body.free type"].map(acceptance), ["coerced", "noCheck"]);
}

#[test]
fn a_filter_without_entries_allows_nothing() {
    let (server, project) = (Server::echo(), reads(&["a"]));
    let plan = project.run("campaign --print-campaign").stdout;
    for filter in ["only", "methods"] {
        project.write("plan.yaml", format!("{plan}operations:\n  {filter}:\n  # - GET\n"));
        project.run(&format!("campaign api.yaml --url {} --campaign plan.yaml", server.url)).exits(3);
    }
    assert_eq!(server.lines(), [""; 0]);
}

#[test]
fn a_status_of_no_class_is_no_success_and_no_redirect() {
    let server = Server::start(|_| Reply::status(600));
    let replies =
        hunt(&reads(&["a"]), &server, "--set schedule.requestsBeforeStopping=20", 3)["replies"]["byClass"].take();
    assert!(replies["3xx"] == 0 && replies["other"].as_u64() >= Some(20), "{replies}");
}

#[test]
fn the_file_for_a_crash_in_a_deletion_creates_the_thing_first() {
    let serve = || {
        let last = std::sync::atomic::AtomicU64::new(0);
        Server::start(move |call| {
            let count = last.fetch_add((call.method == "POST").into(), std::sync::atomic::Ordering::SeqCst);
            match call.path().strip_prefix("/notes/").and_then(|id| id.parse::<u64>().ok()) {
                _ if call.method == "POST" => Reply::json(201, json!({"id": count + 1000})),
                Some(id) if (1000..count + 1000).contains(&id) => Reply::status(500),
                _ => Reply::status(404),
            }
        })
    };
    let (server, fresh, project) = (serve(), serve(), reads(&[]));
    let delete = "{delete: {parameters: [{name: id, in: path, required: true, schema: {type: integer}}]}}";
    project.write("api.yaml", format!("openapi: 3.0.0\npaths:\n  /notes: {{post: {{}}}}\n  /notes/{{id}}: {delete}"));
    // The one request of the hunt creates a note, so only the clean-up deletes.
    hunt(&project, &server, "--set schedule.requestsBeforeStopping=1", 1);
    project.run(&format!("test sendra-out/faults --url {}", fresh.url)).exits(4).says("F100");
}

#[test]
fn a_crash_on_a_listed_thing_is_saved_with_the_steps_that_create_one() {
    // Creation fails during the hunt, so the only note that the run knows is one that was there before.
    let serve = |old_notes: Vec<u64>| {
        let (notes, is_hunting) = (std::sync::Mutex::new(old_notes.clone()), !old_notes.is_empty());
        let calls = std::sync::atomic::AtomicU64::new(0);
        Server::start(move |call| {
            let (mut notes, count) = (notes.lock().unwrap(), calls.fetch_add(1, std::sync::atomic::Ordering::SeqCst));
            match call.path().strip_prefix("/notes/").map(|id| id.parse().is_ok_and(|id| notes.contains(&id))) {
                Some(exists) => Reply::status(if exists { 500 } else { 404 }),
                None if call.method == "GET" => Reply::json(200, notes.iter().map(|id| json!({"id": id})).collect()),
                None if is_hunting && count < 3 => Reply::status(409),
                None => {
                    notes.push(count + 5000);
                    Reply::json(201, json!({"id": count + 5000}))
                }
            }
        })
    };
    let (server, fresh, project) = (serve(vec![4242]), serve(vec![]), reads(&[]));
    let create = "{responses: {201: {content: {application/json: {schema: {properties: {id: {type: integer}}}}}}}}";
    let read = "{parameters: [{name: id, in: path, required: true, schema: {type: integer}}]}";
    project.write(
        "api.yaml",
        format!("openapi: 3.0.0\npaths:\n  /notes: {{get: {{}}, post: {create}}}\n  /notes/{{id}}: {{get: {read}}}"),
    );
    hunt(&project, &server, "--seed 1 --set schedule.requestsBeforeStopping=3", 1);
    project.run(&format!("test sendra-out/faults --url {}", fresh.url)).exits(4).says("F100");
}

#[test]
fn an_address_that_only_redirects_tests_nothing_unless_the_document_says_so() {
    let (project, server) = (reads(&["a"]), Server::start(|_| Reply::status(301).with("Location", "/elsewhere")));
    let test = |code| {
        project.run("generate api.yaml --out suite").exits(0);
        project.run(&format!("test suite --url {}", server.url)).exits(code);
    };
    hunt(&project, &server, "--set schedule.requestsBeforeStopping=30", 3);
    test(1);
    project.write("api.yaml", project.read("api.yaml").replace("default:", "301:"));
    hunt(&project, &server, "--set schedule.requestsBeforeStopping=30", 0);
    test(0);
}

#[test]
fn adding_somebody_to_a_team_does_not_make_them_ours_to_delete() {
    let document = "openapi: 3.0.0
paths:
  /teams/{team}/users:
    parameters: [{name: team, in: path, required: true, schema: {type: integer}}]
    post: {requestBody: {required: true, content: {application/json: {schema: {required: [userId], properties: {userId: {enum: [7]}}}}}}, responses: {201: {}}}
  /teams: {post: {responses: {201: {}}}}
  /users/{id}:
    delete: {parameters: [{name: id, in: path, required: true, schema: {type: integer}}], responses: {204: {}}}";
    let project = Project::with(&[("api.yaml", document), ("settings.yaml", "checks: {invalidDataAccepted: false}")]);
    let server = Server::start(|call| match call.json()["userId"] == 7 {
        true => Reply::json(201, json!({"id": 7})),
        false if call.line() == "POST /teams" => Reply::json(201, json!({"id": 41})),
        false => Reply::status(404),
    });
    hunt(&project, &server, "--set schedule.requestsBeforeStopping=500", 0);
    assert!(server.lines().iter().any(|line| line.starts_with("POST")));
    assert!(
        server.lines().iter().any(|line| line.starts_with("DELETE"))
            && !server.lines().contains(&"DELETE /users/7".into())
    );
}

#[test]
fn a_document_cannot_send_the_run_to_another_origin() {
    let other = Server::echo();
    let document =
        json!({"openapi": "3.0.0", "x-sendra-name": format!("{}/api.json", other.url), "paths": {"/a": {"get": {}}}});
    let server = Server::start(move |_| Reply::json(200, document.clone()));
    Project::new().run(&format!("campaign {}/api.json --set schedule.requestsBeforeStopping=5", server.url)).exits(0);
    assert_eq!((other.lines(), server.lines().contains(&"GET /a".into())), (vec![], true));
}

#[test]
fn a_public_health_check_does_not_make_refused_credentials_green() {
    let project = reads(&["health", "a", "b"]);
    let server = Server::start(|call| Reply::status(if call.path() == "/health" { 200 } else { 401 }));
    hunt(&project, &server, "--set schedule.requestsBeforeStopping=60", 5);
    project.run("generate api.yaml --out suite --cases 4").exits(0);
    project
        .run(&format!("test suite --url {} --settings settings.yaml", server.url))
        .exits(1)
        .says("only answered 401");
}

#[test]
fn a_plan_s_own_shares_and_methods_are_kept_while_steering() {
    let document = "{openapi: 3.0.0, paths: {/a: {get: {parameters: [{name: v, in: query, required: true, example: E, schema: {type: string}}]}}}}";
    let plan = "version: 2\noperations: {methods: [GET]}\nstrategies:
- {name: a, kind: nominal, share: 90, sources: [{source: example}, {source: observed}]}
- {name: b, kind: sequences, share: 10, sources: [{source: example}]}";
    let project = Project::with(&[("api.yaml", document), ("plan.yaml", plan), ("settings.yaml", "checks.all: true")]);
    let server = Server::start(|_| Reply::status(200));
    hunt(&project, &server, "--campaign plan.yaml --set schedule.requestsBeforeStopping=200", 0);
    assert_eq!(BTreeSet::from_iter(server.lines()), ["GET /a?v=E".to_owned()].into());
}

#[test]
fn a_login_goes_to_the_server_under_test() {
    let document = json!({"openapi": "3.0.0", "paths": {"/a": {"get": {}}}, "token": "abcdefgh"});
    let (other, server) = (Server::echo(), Server::start(move |_| Reply::json(200, document.clone())));
    let project = Project::with(&[
        ("login.yaml", "{method: POST, url: '{{base_url}}/login', capture: {token: $.token}}"),
        (".sendra/environments/default.yaml", &format!("base_url: {}", other.url)),
    ]);
    project
        .run(&format!("campaign {}/api --login login.yaml --set schedule.requestsBeforeStopping=5", server.url))
        .exits(0);
    assert_eq!((other.lines(), server.lines().contains(&"POST /login".into())), (vec![], true));
}

#[test]
fn verbose_logs_why_a_campaign_does_what_it_does() {
    let server = Server::start(|call| match call.path() {
        "/a" => Reply::status(500),
        _ => Reply::status(429).with("Retry-After", 3600),
    });
    reads(&["a", "b"])
        .run(&format!("campaign api.yaml --url {} -v --set schedule.requestsBeforeStopping=20", server.url))
        .says("a: first 500")
        .says("b: paused for 3600.0s")
        .says("a: F100 confirmed by replay");
}
