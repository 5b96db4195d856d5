//! Each check of state and access finds its planted bug in a campaign, and is silent on the corrected API.

use std::collections::BTreeMap;
use std::sync::Mutex;

use serde_json::{Value, json};

use crate::support::{Call, Project, Reply, Server, alone};

const DOCUMENT: &str = "
openapi: 3.0.3
security: [{user: []}]
components:
  securitySchemes: {user: {type: http, scheme: bearer}}
  schemas: {Note: {type: object, properties: {text: {type: string}, label: {type: string}, stars: {type: integer, minimum: 1, maximum: 100}}}}
paths:
  /notes:
    post: &write
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Note'}}}}
      responses: &any {default: {description: anything}}
  /notes/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
    get: {responses: *any}
    put: *write
    patch: *write
    delete: {responses: *any}
";
const USERS: &str = "auth:\n- {name: ana, fixedHeaders: [{name: Authorization, value: Bearer ana-key}]}\n- {name: bob, fixedHeaders: [{name: Authorization, value: Bearer bob-key}]}";

/// By id: the owner, the note, how often it was replaced, and until when a deleted one still shows.
type Notes = BTreeMap<u64, (String, Value, u32, Option<std::time::Instant>)>;

/// Notes that only their owner may touch, with the bug of one code. Code 1 is a deletion that takes a moment.
fn answer(bug: u16, call: &Call, (notes, last): &mut (Notes, u64)) -> Reply {
    let (user, body, method) = (call.header("authorization"), call.json(), call.method.as_str());
    let fits = |name: &str, fits: fn(&Value) -> bool| body.get(name).is_none_or(fits);
    let is_valid = call.header("content-type") == "application/json"
        && body.is_object()
        && fits("text", Value::is_string)
        && fits("label", Value::is_string)
        && fits("stars", |stars| (1..=100).contains(&stars.as_i64().unwrap_or(0)));
    match (method, call.path() == "/notes") {
        ("OPTIONS", is_list) => {
            return Reply::status(204)
                .with("Allow", if is_list || bug == 201 { "POST" } else { "GET, PUT, PATCH, DELETE" });
        }
        ("GET", true) => return Reply::status(if bug == 310 { 200 } else { 405 }).with("Allow", "POST"),
        _ if user.is_empty() && !matches!((bug, method), (308, "DELETE") | (307 | 311, "GET")) => {
            return Reply::status(401).with("WWW-Authenticate", "Bearer");
        }
        ("POST", _) if is_valid => {
            *last += 1;
            notes.extend((bug != 122).then(|| (*last, (user.to_owned(), body, 0, None))));
            return Reply::json(201, json!({"id": *last}));
        }
        ("POST", _) => return Reply::status(409),
        _ => {}
    }
    let id = call.path()[7..].parse().unwrap_or(0);
    let Some((owner, note, replaced, lingers)) = notes
        .get_mut(&id)
        .filter(|(.., lingers)| lingers.is_none_or(|until| method == "GET" && std::time::Instant::now() < until))
    else {
        return Reply::status(404);
    };
    if !user.is_empty() && user != owner && (bug, method) != (306, "DELETE") {
        return Reply::status(match bug {
            304 | 306 | 307 => 403,
            305 => 401,
            _ => 404,
        });
    }
    let merge = |note: &mut Value| note.as_object_mut().unwrap().extend(body.as_object().cloned().unwrap_or_default());
    match method {
        "GET" => {
            let mut shown = note.clone();
            shown["id"] = id.into();
            return Reply::json(200, shown);
        }
        "DELETE" if bug == 1 => *lingers = Some(std::time::Instant::now() + std::time::Duration::from_millis(50)),
        "DELETE" => _ = (bug != 113).then(|| notes.remove(&id)),
        _ if !is_valid => {
            (bug == 114).then(|| merge(note));
            return Reply::status(409);
        }
        "PATCH" if bug == 119 => *note = body,
        "PATCH" => merge(note),
        _ => {
            let sum = note["stars"].as_i64().unwrap_or(0).wrapping_add(body["stars"].as_i64().unwrap_or(0));
            if bug == 117 {
                merge(note);
            } else {
                *note = body;
            }
            note.get_mut("stars").filter(|_| bug == 118).into_iter().for_each(|stars| *stars = sum.into());
            *replaced += 1;
            return Reply::status(if bug == 115 || (bug == 116 && *replaced == 1) { 201 } else { 200 });
        }
    }
    Reply::status(204)
}

fn serve(bug: u16) -> Server {
    // Ids that no guess hits, so that every file has the steps that create its note.
    let state = Mutex::new((Notes::new(), 7_654_000));
    Server::start(move |call| answer(bug, call, &mut state.lock().unwrap()))
}

fn hunt(bug: u16) -> (Project, Vec<Value>) {
    let (server, project) = (serve(bug), Project::with(&[("api.yaml", DOCUMENT), ("users.yaml", USERS)]));
    project.run(&format!("campaign api.yaml --url {} --login users.yaml --seed 1 --budget 30s --set schedule.requestsBeforeStopping=3000 --set checks.all=true --set checks.unauthorizedWithoutChallenge=false", server.url));
    let problems = project.json("sendra-out/report.json")["problems"].as_array().unwrap().clone();
    (project, problems)
}

#[test]
fn each_planted_bug_is_found_and_its_file_fails_until_it_is_fixed() {
    let _turn = alone();
    for bug in [113, 114, 115, 116, 117, 118, 119, 122, 201, 304, 305, 306, 307, 308, 310, 311] {
        let (project, problems) = hunt(bug);
        let problem = problems
            .iter()
            .find(|problem| problem["code"] == bug && problem["file"].is_string())
            .unwrap_or_else(|| panic!("F{bug} was not found"));
        let test = |server: Server| {
            project.run(&format!(
                "test sendra-out/{} --login users.yaml --url {}",
                problem["file"].as_str().unwrap(),
                server.url
            ))
        };
        test(serve(bug)).exits(4).says(&format!("F{bug}"));
        test(serve(0)).exits(0);
    }
}

#[test]
fn the_corrected_api_shows_nothing_even_if_it_deletes_a_moment_late() {
    let _turn = alone();
    for edition in [0, 1] {
        assert_eq!(hunt(edition).1.iter().map(|problem| problem["summary"].to_string()).collect::<Vec<_>>(), [""; 0]);
    }
}
