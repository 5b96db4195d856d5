//! Generated requests against a lenient server that already holds data.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::{Call, Project, Reply, Server};

const DOCUMENT: &str = "
openapi: 3.0.3
x-id: &id {name: id, in: path, required: true, schema: {type: integer, minimum: 1}}
x-note: &note {type: object, properties: {id: {type: integer}, parent_note_id: {type: integer}, title: {type: string}}}
x-body: &body {required: true, content: {application/json: {schema: *note}}}
x-one: &one {description: x, content: {application/json: {schema: {properties: {data: *note}}}}}
x-any: &any {default: {description: x}}
paths:
  /notes:
    get: {responses: *any}
    post: {requestBody: *body, responses: {201: *one, default: {description: x}}}
    patch: {requestBody: {required: true, content: {application/json: {schema: {type: array, items: *note}}}}, responses: *any}
    delete:
      parameters:
        - {name: _sort, in: query, schema: {type: array, items: {type: string}}}
        - {name: request_id, in: query, schema: {type: string}}
        - {name: ids, in: query, schema: {type: array, items: {type: integer}}}
      responses: *any
  /notes/bulk-delete:
    post:
      requestBody:
        required: true
        content: {application/json: {schema: {properties: {data: {properties: {ids: {type: array, items: {type: integer}}}}}}}}
      responses: *any
  /notes/{id}:
    parameters: [*id]
    get: {responses: *any}
    put: {requestBody: *body, responses: *any}
    delete: {responses: *any}
  /notes/{id}/archive:
    post: {parameters: [*id], responses: *any}
  /settings:
    put: {requestBody: {content: {application/json: {schema: {properties: {theme: {type: string}}}}}}, responses: *any}
";

/// Row 0 stands for the settings.
type Rows = BTreeMap<i64, Value>;

fn seeded() -> Rows {
    (0..=8).map(|id| (id, json!({"id": id, "title": "theirs"}))).collect()
}

/// Reads an id as loosely as real servers do.
fn coerced(value: &Value) -> Option<i64> {
    match value {
        Value::Bool(flag) => Some(i64::from(*flag)),
        Value::String(text) => text.trim().parse::<f64>().ok().map(|number| number as i64),
        Value::Array(items) => coerced(items.first()?),
        other => other.as_f64().map(|number| number as i64),
    }
    .filter(|id| *id != 0)
}

/// Without ids, it removes everything.
fn remove(rows: &mut Rows, ids: &[Value]) -> Reply {
    let before = rows.len();
    rows.retain(|id, _| !ids.is_empty() && ids.iter().all(|named| coerced(named) != Some(*id)));
    Reply::json(200, json!({"removed": before - rows.len()}))
}

fn answer(call: &Call, rows: &mut Rows, next_id: &mut i64) -> Reply {
    let (body, parts) = (call.json(), call.path().split('/').skip(1).collect::<Vec<_>>());
    match (call.method.as_str(), &parts[..]) {
        ("PUT", ["settings"]) => rows.insert(0, body).map_or(Reply::status(201), |_| Reply::status(200)),
        ("GET", ["notes"]) => Reply::json(200, json!({"data": rows.values().skip(1).take(20).collect::<Vec<_>>()})),
        ("POST", ["notes"]) => {
            *next_id += 1;
            if let Some(parent) = coerced(&body["parent_note_id"]).and_then(|id| rows.get_mut(&id)) {
                parent["title"] = "has children".into();
            }
            let id = coerced(&body["id"]).filter(|id| rows.contains_key(id)).unwrap_or(*next_id);
            rows.insert(id, json!({"id": id, "title": "ours"}));
            Reply::json(201, json!({"data": rows[&id]}))
        }
        ("PATCH", ["notes"]) => {
            for item in body.as_array().into_iter().flatten() {
                if let Some(row) = coerced(&item["id"]).and_then(|id| rows.get_mut(&id)) {
                    row["title"] = "patched".into();
                }
            }
            Reply::status(204)
        }
        ("DELETE", ["notes"]) => {
            let query = call.target.split_once('?').map_or("", |(_, query)| query);
            let ids = url::form_urlencoded::parse(query.as_bytes())
                .filter(|(name, _)| name == "ids")
                .map(|(_, id)| Value::from(id));
            remove(rows, &ids.collect::<Vec<_>>())
        }
        ("POST", ["notes", "bulk-delete"]) => remove(rows, body["data"]["ids"].as_array().map_or(&[], Vec::as_slice)),
        (method, ["notes", id, ..]) => {
            let Some(id) = coerced(&Value::from(*id)).filter(|id| rows.contains_key(id)) else {
                return Reply::status(404);
            };
            match method {
                "GET" => return Reply::json(200, json!({"data": rows[&id]})),
                "DELETE" => rows.remove(&id),
                _ => rows.insert(id, json!({"id": id, "title": "changed"})),
            };
            // A planted crash, so that there is a saved fault that writes.
            Reply::status(if method == "PUT" && body["title"] == "" { 500 } else { 204 })
        }
        _ => Reply::status(404),
    }
}

fn notes() -> (Project, Server, impl Fn() -> Rows) {
    let state = Arc::new(Mutex::new((seeded(), 8)));
    let shared = state.clone();
    let server = Server::start(move |call| {
        let (rows, next_id) = &mut *shared.lock().unwrap();
        answer(call, rows, next_id)
    });
    (Project::with(&[("api.yaml", DOCUMENT)]), server, move || state.lock().unwrap().0.clone())
}

fn theirs(rows: Rows) -> Rows {
    rows.into_iter().filter(|(id, _)| *id <= 8).collect()
}

#[test]
fn a_campaign_and_its_saved_faults_change_only_what_they_create() {
    for seed in 1..=3 {
        let (project, server, rows) = notes();
        let url = &server.url;
        project
            .run(&format!("campaign api.yaml --url {url} --seed {seed} --set schedule.requestsBeforeStopping=3000"))
            .exits(1)
            .says("PUT /settings: it could change data that the run did not create; set safety.onlyOwnData=false");
        assert_eq!(theirs(rows()), seeded(), "seed {seed}");
        for start in ["PATCH /notes", "DELETE /notes?", "POST /notes/bulk-delete", "PUT /notes/"] {
            assert!(server.lines().iter().any(|line| line.starts_with(start)), "seed {seed} sent no {start}");
        }
        project.run(&format!("test sendra-out/faults --url {url}")).exits(4);
        assert_eq!(theirs(rows()), seeded(), "seed {seed}");
    }
}

#[test]
fn a_suite_changes_only_what_it_creates_and_deletes_each_id_once() {
    let (project, server, rows) = notes();
    project.run("generate api.yaml --out suite --cases all").exits(0).says("PUT /settings");
    project.run(&format!("test suite --url {}", server.url));
    assert_eq!(theirs(rows()), seeded());
    let is_of_a_row = |line: &String| line.strip_prefix("DELETE /notes/").is_some_and(|id| id.len() < 4);
    let deletions: Vec<_> = server.lines().into_iter().filter(is_of_a_row).collect();
    assert!(deletions.len() > 10, "the id is in an envelope: {deletions:?}");
    assert_eq!(deletions.iter().collect::<std::collections::BTreeSet<_>>().len(), deletions.len());
}

#[test]
fn a_dictionary_or_the_setting_lifts_the_rule() {
    let hunt = |flags: &str| {
        let (project, server, rows) = notes();
        let words = "{version: 1, name: w, keyedBy: operationAndParameter, values: {'PUT /notes/{id}': {id: [3]}}}";
        project.write("words.yaml", words);
        project.run(&format!(
            "campaign api.yaml --url {} --seed 1 --set schedule.requestsBeforeStopping=1500 {flags}",
            server.url
        ));
        let after = rows();
        seeded().into_iter().filter(|(id, row)| after.get(id) != Some(row)).map(|(id, _)| id).collect::<Vec<_>>()
    };
    assert_eq!(hunt("--dictionary words.yaml"), [3]);
    assert!(hunt("--set safety.onlyOwnData=false").contains(&0));
}

#[test]
fn what_cannot_be_deleted_is_reported() {
    let project = Project::with(&[("api.yaml", "{openapi: 3.0.0, paths: {/events: {post: {responses: {201: {}}}}}}")]);
    let server = Server::start(|_| Reply::json(201, json!({"ok": true})));
    let output =
        project.run(&format!("campaign api.yaml --url {} --set schedule.requestsBeforeStopping=20", server.url));
    output.says("left behind").says(&format!("{} from POST /events", server.calls().len()));
}

#[test]
fn a_saved_fault_goes_only_when_it_has_passed() {
    const STRATEGY: &str = "{name: valid, kind: nominal, share: 100, sources: [{source: random}]}";
    let get = "{get: {responses: {default: {description: x}}}}";
    let project = Project::with(&[("api.yaml", &format!("{{openapi: 3.0.0, paths: {{/a: {get}, /b: {get}}}}}"))]);
    project
        .write("plan.yaml", format!("{{version: 2, strategies: [{STRATEGY}], operations: {{exclude: ['GET /b']}}}}"));
    let is_fixed = Arc::new(AtomicBool::new(false));
    let fixed = is_fixed.clone();
    let server =
        Server::start(move |call| Reply::status(if call.path() == "/a" || fixed.load(SeqCst) { 200 } else { 500 }));
    let hunt = format!("campaign api.yaml --url {} --set schedule.requestsBeforeStopping=20", server.url);
    let is_saved = || project.path("sendra-out/faults/F100-GET-b.yaml").exists();

    project.run(&hunt).exits(1);
    project.write("kept/b.yaml", project.read("sendra-out/faults/F100-GET-b.yaml"));
    project.run(&format!("test kept --url {}", server.url)).exits(4);
    is_fixed.store(true, SeqCst);
    project.run(&format!("{hunt} --campaign plan.yaml")).exits(0);
    assert!(is_saved());
    project.run(&hunt).exits(0);
    assert!(!is_saved());
}
