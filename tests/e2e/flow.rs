//! Loops, conditions, used files, and waiting.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use serde_json::json;

use crate::support::{Project, Reply, Server, column};

fn pages() -> Server {
    Server::start(|call| match call.target.as_str() {
        "/orders?after=" => Reply::json(200, json!({"ids": [1, 2], "next": "b"})),
        "/orders?after=b" => Reply::json(200, json!({"ids": [-3, 4], "next": null})),
        _ => Reply::status(204),
    })
}

const PAGING: &str = "
variables: {cursor: '', seen: []}
requests:
  - name: every page
    method: GET
    url: '{{base_url}}/orders'
    query: {after: '{{cursor}}'}
    assertions: {status: 200}
    set: {cursor: json.next, seen: seen + json.ids}
    repeat_while: cursor != ()
  - name: cancel {{id}}
    for_each: {id: seen}
    when: id > 0
    method: DELETE
    url: '{{base_url}}/orders/{{id}}'
    assertions: {status: 204}
";

#[test]
fn pages_are_gathered_and_each_item_is_visited() {
    let (project, server) = (Project::with(&[("a.yaml", PAGING)]), pages());
    let report = project.run_on(&server, "test a.yaml --json --report r.json").exits(0).json();
    let labels = ["every page (round 1)", "every page (round 2)", "cancel 1", "cancel 2", "cancel -3", "cancel 4"];
    assert_eq!(column(&report["requests"], "/label"), json!(labels));
    assert_eq!(server.lines()[2..], ["DELETE /orders/1", "DELETE /orders/2", "DELETE /orders/4"]);
    assert_eq!(project.json("r.json")["tests"][5]["name"], "cancel {{id}} (item 4)");
    // The request that fills the list runs with the one that is selected.
    project.run_on(&server, "test a.yaml 'cancel {{id}}'").exits(0).says("6 requests");
    project.run_on(&server, "run a.yaml --dry-run").exits(0).says("/orders/EACH-id");
}

#[test]
fn a_loop_fails_at_its_bound_and_ends_at_a_failure() {
    let project = Project::with(&[("a.yaml", &PAGING.replace("cursor != ()", "cursor != ()\n    max_rounds: 1"))]);
    project.run_on(&pages(), "test a.yaml").exits(4).says("after 1 round it is still true that cursor != ()");
    let server = Server::start(|_| Reply::json(200, json!({"ids": [], "next": "again"})));
    project.write("a.yaml", PAGING);
    project.run_on(&server, "test a.yaml").exits(4).says("`for_each` has no items");
    assert_eq!(server.calls().len(), 100);
    let broken = Server::start(|_| Reply::status(500));
    project.run_on(&broken, "test a.yaml").exits(4);
    assert_eq!(broken.calls().len(), 1);
}

const ORDER: &str = "
shared: true
variables: {quantity: 1}
requests:
  - name: order
    method: POST
    url: '{{base_url}}/orders'
    json: {quantity: '{{quantity | json}}'}
    assertions: {status: 201}
    capture: {order: $.id}
teardown:
  - {name: cancel, needs: order, method: DELETE, url: '{{base_url}}/orders/{{order}}?n={{quantity}}'}
";

#[test]
fn a_used_file_runs_afresh_and_is_torn_down_at_the_end() {
    let next = AtomicUsize::new(7);
    let server = Server::start(move |call| match call.json()["quantity"].as_u64() {
        Some(0) => Reply::status(422),
        Some(_) => Reply::json(201, json!({"id": next.fetch_add(1, SeqCst)})),
        None => Reply::status(200),
    });
    let file = "
defaults: {headers: {X-Team: blue}}
requests:
  - {use: fixtures/order.yaml, with: {quantity: 3}, set: {first: order}}
  - {name: another, use: fixtures/order.yaml}
  - {name: read, method: GET, url: '{{base_url}}/orders/{{first}}/{{order}}'}
  - {name: none, use: fixtures/order.yaml, with: {quantity: 0}}
teardown:
  - {name: own, method: DELETE, url: '{{base_url}}/own'}
";
    let project = Project::with(&[("t/a.yaml", file), ("t/fixtures/order.yaml", ORDER)]);
    project.run_on(&server, "test t").exits(4).says("FAIL  none > order").says("another > cancel");
    let lines = server.lines();
    assert_eq!(
        lines[2..],
        ["GET /orders/7/8", "POST /orders", "DELETE /own", "DELETE /orders/8?n=1", "DELETE /orders/7?n=3"]
    );
    assert!(server.calls().iter().all(|call| call.header("x-team") == "blue"));

    for (step, cause) in [
        ("{use: a.yaml}", "in a circle"),
        ("{use: nowhere.yaml}", "a.yaml:2:6: `nowhere.yaml` cannot be read"),
        ("{use: fixtures/order.yaml, with: {quantty: 1}}", "did you mean `quantity`?"),
        ("{use: fixtures/order.yaml, assertions: {status: 200}}", "takes no `assertions`"),
    ] {
        project.write("t/a.yaml", format!("requests:\n  - {step}"));
        project.run_on(&server, "test t").exits(1).says(cause);
    }
    assert_eq!(server.lines(), lines);
}

#[test]
fn polling_gives_up_and_statuses_are_retried() {
    let count = AtomicUsize::new(0);
    let server = Server::start(move |call| match (call.path(), count.fetch_add(1, SeqCst)) {
        ("/busy", 0 | 1) => Reply::status(503).with("Retry-After", 0),
        ("/slow", _) => {
            std::thread::sleep(Duration::from_secs(2));
            Reply::status(200)
        }
        (_, seen) => Reply::json(200, json!({"state": if seen < 4 { "queued" } else { "failed" }})),
    });
    let file = "
requests:
  - {name: busy, method: GET, url: '{{base_url}}/busy', retry: {count: '{{tries}}', on_status: [5xx]}, assertions: {status: 200}}
  - name: job
    method: GET
    url: '{{base_url}}/job'
    delay_ms: 1
    poll: {timeout_ms: 60000, interval_ms: 1, give_up_when: json.state == \"failed\"}
    assertions: {json: {$.state: done}}
  - {name: slow, method: GET, url: '{{base_url}}/slow', timeout_ms: 50}
";
    let report = Project::with(&[("a.yaml", file)]).run_on(&server, "test a.yaml --json --var tries=5").exits(1).json();
    assert_eq!(column(&report["requests"], "/attempts"), json!([3, 2, 1]));
    assert_eq!(column(&report["requests"], "/verdict"), json!(["passed", "failed", "no_response"]));
    assert_eq!(report["requests"][1]["failures"], json!(["gave up waiting, since json.state == \"failed\""]));
}

#[test]
fn a_body_is_saved_where_the_file_says_and_nowhere_else() {
    let server = Server::start(|call| Reply::typed(200, "image/png", [0xff, 0]).with("X-Name", &call.path()[1..]));
    let file = "{method: GET, url: '{{base_url}}/{{name}}', verbatim: true, capture: {own: {header: x-name}}}";
    let project = Project::new();
    let run = |name: &str, path: &str| {
        let first = file.replace("{method", "{name: a, method");
        let second = format!(
            "{{name: b, method: GET, url: '{{{{base_url}}}}/', save_body: '{path}', assertions: {{status: 200}}}}"
        );
        project.write("t/a.yaml", format!("requests: [{first}, {second}]"));
        project.run_on(&server, &format!("test t/a.yaml --var name={name}"))
    };
    run("logo.png", "out/{{own}}").exits(0);
    assert_eq!(std::fs::read(project.path("t/out/logo.png")).unwrap(), [0xff, 0]);
    run("../../x", "out/{{own}}").exits(4).says("would lead out of the folder");
    run("/tmp/x", "{{own}}").exits(4).says("would lead out of the folder");
    run("a.yaml", "{{own}}").exits(4).says("is not overwritten");
}

#[test]
fn a_file_comes_from_standard_input() {
    let (project, server) = (Project::with(&[("in", PAGING)]), pages());
    let mut command = project.command(&format!("test - --url {}", server.url));
    let output = command.stdin(std::fs::File::open(project.path("in")).unwrap()).output().unwrap();
    crate::support::Output::from(output).exits(0).says("(standard input)").says("6 requests");
}
