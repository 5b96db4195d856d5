//! A campaign as a merge gate: triggers, causes, the baseline, the previous release and the server's log.

use std::collections::BTreeSet;
use std::io::Write;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use serde_json::{Value, json};

use crate::support::{Call, Output, Project, Reply, Server, column};

const TASKS: &str = "
openapi: 3.0.0
paths:
  /tasks/search: &search
    post:
      requestBody:
        required: true
        content:
          application/json:
            schema:
              required: [title]
              properties: {title: {type: string}, urgent: {type: boolean}, due: {type: string, format: date}}
      responses: {default: {description: any}}
  /notes/search: *search
";

fn project(document: &str) -> Project {
    Project::with(&[("api.yaml", document), ("settings.yaml", "checks.invalidDataAccepted: false")])
}

fn campaign(project: &Project, server: &Server, flags: &str) -> Output {
    let usual = "--settings settings.yaml --seed 1 --set schedule.requestsBeforeStopping=1500";
    project.run(&format!("campaign api.yaml --url {} {usual} {flags}", server.url))
}

fn report(project: &Project) -> Value {
    project.json("sendra-out/report.json")
}

fn has_foreign_title(call: &Call) -> bool {
    call.json()["title"].as_str().is_some_and(|title| !title.is_ascii())
}

fn is_urgent_without_date(call: &Call) -> bool {
    call.path() == "/tasks/search" && call.json()["urgent"] == true && call.json()["due"].is_null()
}

/// Every crash gets the same reply, with the title in it.
fn crashing(when: impl Fn(&Call) -> bool + Send + Sync + 'static) -> Server {
    Server::start(move |call| {
        let message = format!("cannot save {} today", call.json()["title"].as_str().unwrap_or_default());
        Reply::json(if when(call) { 500 } else { 200 }, json!({"message": message}))
    })
}

#[test]
fn one_reply_with_two_triggers_is_two_causes_each_told_once_with_one_file() {
    let (project, server) = (project(TASKS), crashing(|call| has_foreign_title(call) || is_urgent_without_date(call)));
    let output = campaign(&project, &server, "--junit j.xml --markdown m.md").exits(1);
    assert_eq!(output.stdout.matches("the API answered 500").count(), 2, "{}", output.stdout);
    let triggers = ["a character outside ASCII in body.title", "body.urgent is true and body.due is absent"];
    let found = report(&project);
    assert_eq!(column(&found["causes"], "/trigger"), json!(triggers));
    let operations = json!([["POST /notes/search", "POST /tasks/search"], ["POST /tasks/search"]]);
    assert_eq!((column(&found["causes"], "/operations"), &found["causes"][1]["problems"]), (operations, &json!([2])));
    assert_eq!(column(&found["problems"], "/cause"), json!(vec!["cannot save today"; 3]));
    let files = || project.tree("sendra-out/faults").iter().filter(|(name, _)| name.ends_with(".yaml")).count();
    assert_eq!(files(), 2);
    for text in [project.read("j.xml"), project.read("m.md")] {
        assert!(text.find(triggers[0]) < text.find(triggers[1]) && text.contains(triggers[0]), "{text}");
    }
    campaign(&project, &server, "").exits(1);
    assert_eq!(files(), 2);
    campaign(&project, &server, "--save-all").exits(1);
    assert_eq!(files(), 3);
}

#[test]
fn a_baseline_knows_its_cause_elsewhere_and_not_another_trigger_and_only_grows() {
    let project = project(TASKS);
    let run = |server: Server, flags: &str| campaign(&project, &server, &format!("--baseline known.yaml {flags}"));
    run(crashing(|call| call.path() == "/tasks/search" && has_foreign_title(call)), "--update-baseline").exits(0);
    run(crashing(|call| call.path() == "/notes/search" && has_foreign_title(call)), "")
        .exits(0)
        .says("1 in the baseline");
    run(crashing(|call| has_foreign_title(call) || is_urgent_without_date(call)), "")
        .exits(1)
        .says("1 new cause of errors");
    run(crashing(is_urgent_without_date), "--update-baseline").exits(0);
    assert_eq!(column(&project.json("known.yaml")["causes"], "/signatures/0").as_array().unwrap().len(), 2);
    run(crashing(|call| has_foreign_title(call) || is_urgent_without_date(call)), "").exits(0);
}

#[test]
fn only_what_the_previous_release_lacks_fails_the_run() {
    let (project, previous) = (project(TASKS), crashing(has_foreign_title));
    let against = format!("--against {}", previous.url);
    campaign(&project, &crashing(has_foreign_title), &against).exits(0).says("1 in the previous release");
    let next = crashing(|call| has_foreign_title(call) || is_urgent_without_date(call));
    campaign(&project, &next, &against).exits(1).says("a regression");
    assert_eq!(column(&report(&project)["problems"], "/onPreviousRelease"), json!(["passes", "fails", "fails"]));
    let refusing = Server::start(|_| Reply::status(401));
    campaign(&project, &next, &format!("--against {}", refusing.url)).exits(1).says("could not be tested");
    let sent = next.calls().len();
    campaign(&project, &next, &format!("--against {}/", next.url)).exits(2).says("the address under test");
    campaign(&project, &next, "--against http://127.0.0.1:1").exits(3).says("nothing answers");
    campaign(&project, &next, "--against http://old.invalid").exits(2).says("--allow-writes");
    assert_eq!(next.calls().len(), sent);
}

#[test]
fn the_servers_log_joins_triggers_that_share_a_stack_and_keeps_its_secrets() {
    let project = project(TASKS);
    let log = Mutex::new(std::fs::File::create(project.path("server.log")).unwrap());
    let server = crashing(move |call| {
        let crashes = has_foreign_title(call) || is_urgent_without_date(call);
        if crashes {
            let frame = "  File \"/app/store.py\", line 7, in save";
            let trace = format!(
                "Traceback (most recent call last):\n{frame}\nValueError: bad row for '{}'\n",
                call.header("authorization")
            );
            log.lock().unwrap().write_all(trace.as_bytes()).unwrap();
        }
        crashes
    });
    campaign(&project, &server, "--server-log server.log -H 'Authorization: Bearer open-sesame'").exits(1);
    let found = report(&project);
    assert_eq!(
        column(&found["causes"], "/title"),
        json!(["Internal server error: ValueError in store.py:save: bad row for"])
    );
    assert!(found["problems"][2]["trace"]["text"].as_str().unwrap().contains("line 7, in save"));
    assert!(project.tree("sendra-out").iter().all(|(_, text)| !text.contains("open-sesame")));
    campaign(&project, &server, "--server-log missing.log").exits(2).says("missing.log");
}

fn bad_gateway() -> Reply {
    Reply::typed(502, "text/html", "<h1>502 Bad Gateway</h1>")
}

#[test]
fn a_server_that_dies_behind_a_proxy_stops_the_run_and_blames_no_operation() {
    let (project, is_dead) = (project(TASKS), AtomicBool::new(false));
    let server = Server::start(move |call| {
        let kills = is_urgent_without_date(call);
        if is_dead.fetch_or(kills, SeqCst) || kills { bad_gateway() } else { Reply::status(200) }
    });
    campaign(&project, &server, "--set schedule.requestsBeforeStopping=1000000").exits(1).says("as from a gateway");
    let found = report(&project);
    assert_eq!(
        (&found["serverDied"], &found["causes"], &found["totals"]["errors"]),
        (&json!(true), &json!([]), &json!(0))
    );
    assert!(found["lastInFlight"].to_string().contains(r#"urgent\":true"#), "{}", found["lastInFlight"]);
    campaign(&project, &server, "").exits(3).says("Only a gateway answered");
}

#[test]
fn a_gateways_reply_and_a_crash_that_does_not_replay_are_no_errors() {
    let calls = AtomicUsize::new(0);
    let server = Server::start(move |call| {
        if call.json()["title"] == "-1" {
            return bad_gateway();
        }
        match calls.fetch_add(1, SeqCst) {
            20 => Reply::status(500),
            30 => bad_gateway(),
            _ => Reply::status(200),
        }
    });
    let project = project(TASKS);
    campaign(&project, &server, "").exits(0).says("did not replay");
    let problems = report(&project)["problems"].take();
    assert_eq!(
        BTreeSet::from_iter(column(&problems, "/severity").as_array().unwrap().iter().map(Value::to_string)).len(),
        1
    );
}

#[test]
fn a_deletion_that_crashes_over_a_child_says_so() {
    let document = "
openapi: 3.0.0
paths:
  /orgs: {post: &create {responses: {201: {content: {application/json: {schema: {properties: {id: {type: integer}}}}}}}}}
  /orgs/{org}: {parameters: [&org {name: org, in: path, required: true, schema: {type: integer}}], delete: {}}
  /orgs/{org}/repos: {parameters: [*org], post: *create}
";
    let (last, with_repos) = (AtomicUsize::new(1000), Mutex::new(BTreeSet::new()));
    let server = Server::start(move |call| {
        let org = call.path().split('/').nth(2).and_then(|id| id.parse::<usize>().ok());
        match (call.method.as_str(), org) {
            ("POST", None) if call.path() == "/orgs" => Reply::json(201, json!({"id": last.fetch_add(1, SeqCst)})),
            (_, org) if org.is_none_or(|org| !(1000..last.load(SeqCst)).contains(&org)) => Reply::status(404),
            ("POST", _) => Reply::json(201, json!({"id": with_repos.lock().unwrap().insert(org) as u8})),
            _ => Reply::status(if with_repos.lock().unwrap().contains(&org) { 500 } else { 204 }),
        }
    });
    let project = project(document);
    campaign(&project, &server, "--set schedule.requestsBeforeStopping=300").exits(1);
    assert_eq!(report(&project)["causes"][0]["trigger"], "deleting an org that still has a repo");
}

#[test]
fn fault_files_run_alone_twice_and_together_though_a_code_must_be_unique() {
    let document = "
openapi: 3.0.0
paths:
  /items:
    post:
      requestBody: {required: true, content: {application/json: {schema: {required: [sku], properties: {sku: {type: string, pattern: '^[A-Z]{9}$'}}}}}}
      responses: {201: {content: {application/json: {schema: {properties: {id: {type: integer}}}}}}, default: {}}
  /items/{id}:
    parameters: [&id {name: id, in: path, required: true, schema: {type: integer}}]
    get: {responses: {200: {content: {application/json: {schema: {$ref: '#/components/schemas/Item'}}}}, default: {}}}
  /items/{id}/price: {parameters: [*id], get: {responses: {default: {}}}}
components: {schemas: {Item: {required: [name]}}}
";
    let serve = || {
        let skus = Mutex::new(BTreeSet::new());
        Server::start(move |call| {
            let mut skus = skus.lock().unwrap();
            let id = call.path().split('/').nth(2).and_then(|id| id.parse::<usize>().ok());
            match id.filter(|id| (5001..=5000 + skus.len()).contains(id)) {
                None if call.method != "POST" => Reply::status(404),
                None if !skus.insert(call.json()["sku"].to_string()) => Reply::status(409),
                None => Reply::json(201, json!({"id": 5000 + skus.len()})),
                Some(_) => Reply::json(if call.path().ends_with("price") { 500 } else { 200 }, json!({})),
            }
        })
    };
    let (project, fresh) = (project(document), serve());
    campaign(&project, &serve(), "--set schedule.requestsBeforeStopping=200").exits(1);
    let elsewhere = Project::new();
    for (name, text) in project.tree("sendra-out/faults").iter().filter(|(name, _)| name.ends_with(".yaml")) {
        elsewhere.write(name, text);
    }
    for _ in 0..2 {
        elsewhere.run(&format!("test . --url {}", fresh.url)).exits(4).says("(F100)").says("(F200)");
    }
}

#[test]
fn invalid_data_is_an_error_only_where_a_write_took_it() {
    let document = "
openapi: 3.0.0
paths:
  /books:
    get: {parameters: [{name: limit, in: query, schema: {type: integer}}]}
    post: {requestBody: {content: {application/json: {schema: {properties: {n: {type: integer, maximum: 9}}}}}}}
";
    let project = Project::with(&[("api.yaml", document), ("settings.yaml", "{}")]);
    let serve = |most: i64| {
        Server::start(move |call| Reply::json(200, json!({"n": call.json()["n"].as_i64().unwrap_or(0).min(most)})))
    };
    let acceptances = || {
        let all = column(&report(&project)["problems"], "/acceptance");
        BTreeSet::from_iter(all.as_array().unwrap().iter().filter_map(|one| one.as_str().map(str::to_owned)))
    };
    campaign(&project, &serve(9), "").exits(0);
    assert_eq!(acceptances(), ["coerced".into(), "ignored".into()].into());
    campaign(&project, &serve(9), "--set checks.strictInvalidData=true").exits(1);
    campaign(&project, &serve(99), "").exits(1).says("body.n maximum").says("the server stored the value");
}
