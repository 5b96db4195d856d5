//! Server-sent events, lines of JSON, and WebSockets.

use std::time::Duration;

use serde_json::json;
use tungstenite::Message;

use crate::support::{Project, Reply, Server, column};

/// Sends these bytes, and then keeps the connection open.
fn endless(content_type: &'static str, text: &'static str) -> Reply {
    Reply::Raw(Box::new(move |out| {
        write!(out, "HTTP/1.1 200 OK\r\nContent-Type: {content_type}\r\n\r\n{text}")?;
        std::thread::sleep(Duration::from_secs(20));
        Ok(())
    }))
}

fn events() -> Server {
    Server::start(|call| match call.path() {
        "/events" => endless(
            "text/event-stream",
            "data: {\"state\": \"queued\"}\n\n: hi\n\nevent: ping\ndata: x\n\nid: 3\ndata: {\"state\": \"done\"}\n\ndata: 4\n\n",
        ),
        "/lines" => endless("application/x-ndjson", "{\"n\": 1}\n{\"n\": \"2\"}\n{\"n\""),
        _ => Reply::status(404),
    })
}

#[test]
fn a_stream_ends_on_its_condition_count_or_time() {
    let (project, server) = (Project::new(), events());
    let run = |path: &str, rest: &str| {
        project.write("a.yaml", format!("method: GET\nurl: '{{{{base_url}}}}/{path}'\n{rest}"));
        project.run_on(&server, "test a.yaml")
    };
    let checks = "assertions: {json: {'$[0].data.state': queued, '$[-1].id': '3', '$[1].event': ping}}";
    run("events", &format!("stream: {{until: event.data.state == \"done\", timeout_ms: 60000}}\n{checks}")).exits(0);
    run("lines", "stream: {count: 2}\nassertions: {json: {$: [{data: {n: 1}}, {data: {n: '2'}}]}}").exits(0);
    run("lines", "stream: {timeout_ms: 200}\nassertions: {json_count: {'$[*]': 2}}").exits(0);
    run("lines", "stream: {count: 3, timeout_ms: 200}")
        .exits(4)
        .says("expected 3 events, but 200 ms passed after 2 events");
    run("events", "stream: {until: event.id == \"9\", count: 2}").exits(4).says("`count` was reached");
    run("events", "stream: {until: evnt.id == \"9\"}").exits(4).says("MISTAKE");
    run("nothing", "stream: {count: 1}").exits(4).says("expected a stream, but got 404");
}

#[test]
fn a_campaign_checks_the_first_events() {
    let document = "
openapi: 3.2.0
paths:
  /events: {get: {responses: {200: {content: {text/event-stream: {itemSchema: {required: [data], properties: {data: {type: string, contentSchema: {type: object}}}}}}}}}}
  /lines: {get: {responses: {200: {content: {application/x-ndjson: {schema: {properties: {n: {type: integer}}}}}}}}}
";
    let project = Project::with(&[("api.yaml", document)]);
    project.run_on(&events(), "campaign api.yaml --budget 2s").exits(0);
    let report = project.json("sendra-out/report.json");
    let summaries = column(&report["problems"], "/summary").to_string();
    assert_eq!(summaries.matches("event 2 of the 200 reply").count(), 2, "{summaries}");
}

const CHAT: &str = r#"
url: '{{ws_url}}/chat'
auth: {bearer: s3cret-value}
websocket:
  - send: {json: {say: hello}}
  - receive:
      until: json.say != ()
      assertions: {json: {$.say: hello}}
      capture: {word: $.say}
  - send: {text: '{{word}} again'}
  - receive: {until: body.ends_with("again"), timeout_ms: 500}
  - send: {base64: /wA=}
  - receive: {until: 'bytes.len() == 2'}
assertions:
  status: 101
  json: {'$[-1].received.base64': /wA=}
"#;

#[test]
fn a_conversation_is_held_checked_and_masked() {
    let server = Server::start(|call| match call.header("authorization") {
        "Bearer s3cret-value" => Reply::WebSocket(|socket| {
            loop {
                let message = socket.read()?;
                socket.send(Message::Ping("".into()))?;
                if message.is_text() || message.is_binary() {
                    socket.send(r#"{"token": "s3cret-value"}"#.into())?;
                    socket.send(message)?;
                }
            }
        }),
        _ => Reply::status(401),
    });
    let project = Project::new();
    let run = |file: &str| {
        project.write("a.yaml", file);
        project.run(&format!("test a.yaml -v --var ws_url={}", server.url.replace("http", "ws")))
    };
    assert!(!run(CHAT).exits(0).says("hello again").stderr.contains("s3cret"));
    run(&CHAT.replace("{$.say: hello}", "{$.say: bye}")).exits(4).says("expected that in turn 2, $.say is");
    run(&CHAT.replace("(\"again\")", "(\"never\")")).exits(4).says("turn 4: expected a message for which");
    run(&CHAT.replace("s3cret-value", "another-value")).exits(4).says("expected that the WebSocket opens, but got 401");
    run("{url: '{{ws_url}}', websocket: [], assertions: {status: 401}}").exits(0);
}

#[test]
fn a_server_that_closes_ends_the_conversation() {
    let server = Server::start(|_| Reply::WebSocket(|socket| socket.close(None)));
    let project = Project::with(&[("a.yaml", "url: '{{base_url}}'\nwebsocket:\n  - receive:\n")]);
    let report = project.run_on(&server, "test a.yaml --json").exits(4).json();
    assert_eq!(
        report["requests"][0]["failures"],
        json!(["turn 1: expected a message, but the server closed the connection"])
    );
}
