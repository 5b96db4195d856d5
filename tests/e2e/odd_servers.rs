//! Servers that are unusual and yet healthy, and waits that a signal must end.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use serde_json::json;

use crate::support::{Project, Reply, Server};

const OK: &[u8] = b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";

/// Serves each connection to its end before it takes the next. `answer` gets the request line.
fn one_at_a_time(answer: fn(&str, &mut TcpStream) -> bool) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut lines = BufReader::new(stream.try_clone().unwrap()).lines().map_while(Result::ok);
            while let Some(first) = lines.next() {
                lines.find(String::is_empty);
                if !answer(&first, &mut stream) {
                    break;
                }
            }
        }
    });
    url
}

#[test]
fn a_server_with_one_connection_serves_every_job() {
    let url = one_at_a_time(|_, stream| stream.write_all(OK).is_ok());
    let project = Project::new();
    for number in 0..12 {
        project.write(&format!("t/{number}.yaml"), "{method: POST, url: '{{base_url}}', assertions: {status: 200}}");
    }
    project.run(&format!("test t --jobs 6 --url {url}")).exits(0).says("12 passed");
}

#[test]
fn stray_bytes_after_a_204_do_not_reach_the_next_request() {
    let url = one_at_a_time(|line, stream| {
        let stray = b"HTTP/1.1 204 No Content\r\nContent-Length: 4\r\n\r\nnull";
        stream.write_all(if line.starts_with("DELETE") { stray } else { OK }).is_ok()
    });
    let pair = |number| {
        format!(
            "- {{name: d{number}, method: DELETE, url: '{url}', assertions: {{status: 204}}}}\n\
             - {{name: p{number}, method: POST, url: '{url}', assertions: {{status: 200}}}}\n"
        )
    };
    let project = Project::with(&[("a.yaml", &format!("requests:\n{}", (0..10).map(pair).collect::<String>()))]);
    project.run("test a.yaml").exits(0).says("20 passed");
}

#[test]
fn a_refusal_that_comes_before_the_upload_ends_is_the_reply() {
    let url = one_at_a_time(|_, stream| {
        let _ = stream.write_all(b"HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
        std::thread::sleep(Duration::from_millis(100));
        false
    });
    let project =
        Project::with(&[("a.yaml", "{method: PUT, url: '{{base_url}}', body_file: b, assertions: {status: 413}}")]);
    project.write("b", vec![0; 30 << 20]);
    project.run(&format!("test a.yaml --url {url}")).exits(0);
}

#[test]
fn an_event_stream_is_judged_by_what_came() {
    let server = Server::start(|_| {
        Reply::Raw(Box::new(|out| {
            out.write_all(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")?;
            loop {
                out.write_all(b"data: tick\n\n")?;
                std::thread::sleep(Duration::from_millis(50));
            }
        }))
    });
    let project = Project::with(&[
        ("a.yaml", "{method: GET, url: '{{base_url}}/events', assertions: {status: 200, body_contains: tick}}"),
        (
            "api.yaml",
            "{openapi: 3.0.0, paths: {/events: {get: {responses: {200: {content: {text/event-stream: {}}}}}}}}",
        ),
        (".sendra/config.yaml", "timeout_seconds: 1"),
    ]);
    project.run(&format!("test a.yaml --url {}", server.url)).exits(0);
    project.run(&format!("campaign api.yaml --budget 2s --url {}", server.url)).exits(0).says("1 of 1 operation");
}

#[cfg(unix)]
#[test]
fn a_signal_ends_any_wait_and_teardown_still_runs() {
    for waiting in [
        "url: '{{base_url}}/job', poll: {timeout_ms: 3600000, interval_ms: 600000}",
        "url: '{{base_url}}/hang'",
        "url: '{{base_url}}/drop', retry: {count: 9, delay_ms: 600000}",
    ] {
        let server = Server::start(|call| match call.path() {
            "/hang" => Reply::Raw(Box::new(|_| {
                loop {
                    std::thread::park();
                }
            })),
            "/drop" => Reply::raw(b""),
            _ => Reply::json(202, json!({})),
        });
        let file = format!(
            "requests: [{{name: a, method: GET, {waiting}, assertions: {{status: 200}}}}]\n\
             teardown: [{{name: z, method: DELETE, url: '{{{{base_url}}}}/mine'}}]"
        );
        let project = Project::with(&[("a.yaml", &file), (".sendra/config.yaml", "timeout_seconds: 3600")]);
        let mut command = project.command(&format!("test a.yaml --junit j.xml --url {}", server.url));
        let mut running = crate::support::Running(command.stdout(std::process::Stdio::null()).spawn().unwrap());
        while server.calls().is_empty() {
            std::thread::sleep(Duration::from_millis(10));
        }
        std::process::Command::new("sh").args(["-c", &format!("kill -INT {}", running.0.id())]).status().unwrap();
        let ended = (0..600).find_map(|_| {
            std::thread::sleep(Duration::from_millis(50));
            running.0.try_wait().unwrap()
        });
        assert_eq!(ended.and_then(|status| status.code()), Some(130), "{waiting}");
        assert_eq!(server.lines().last().unwrap(), "DELETE /mine");
        assert!(project.read("j.xml").contains("<testcase"));
    }
}
