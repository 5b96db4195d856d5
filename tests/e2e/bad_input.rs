//! Bad servers, bad files and bad places to write: a clear error, in bounded time, with nothing lost.

use std::io::Write;
use std::process::Stdio;
use std::time::Duration;

use crate::support::{Output, Project, Reply, Server};

const GET: &str = "{method: GET, url: '{{base_url}}', assertions: {status: 200}}";

#[test]
fn a_misbehaving_server_is_no_pass() {
    let server = Server::start(|call| {
        let forever = |chunk: &'static [u8], pause| {
            Reply::Raw(Box::new(move |out| {
                out.write_all(b"HTTP/1.1 200 OK\r\n\r\n").and_then(|()| {
                    std::iter::repeat(chunk)
                        .try_for_each(|chunk| out.write_all(chunk).map(|()| std::thread::sleep(pause)))
                })
            }))
        };
        match call.path() {
            "/endless" => forever(&[b'x'; 65536], Duration::ZERO),
            "/drip" => forever(b"x", Duration::from_millis(100)),
            "/stall" => Reply::Raw(Box::new(|_| {
                std::thread::sleep(Duration::from_secs(5));
                Ok(())
            })),
            "/short" => Reply::raw(b"HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\nabc"),
            "/junk" => Reply::raw(b"SSH-2.0-OpenSSH\r\n"),
            "/loop" => Reply::status(302).with("Location", "/loop"),
            "/bomb" => {
                let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
                packed.write_all(&[0; 2 << 20]).unwrap();
                Reply::typed(200, "text/plain", packed.finish().unwrap().repeat(500)).with("Content-Encoding", "gzip")
            }
            _ => Reply::raw(b""),
        }
    });
    let project =
        Project::with(&[("a.yaml", GET), (".sendra/config.yaml", "{max_response_bytes: 1000000, timeout_seconds: 1}")]);
    for (path, cause) in [
        ("endless", "larger than the limit"),
        ("bomb", "larger than the limit"),
        ("drip", "did not arrive whole"),
        ("short", "did not arrive whole"),
        ("stall", "no reply began"),
        ("junk", "no valid reply"),
        ("reset", "no valid reply"),
        ("loop", "more than 10 redirects"),
    ] {
        project.run(&format!("test a.yaml --url {}/{path}", server.url)).exits(1).says(cause);
    }
}

#[test]
fn a_server_s_escape_codes_reach_no_output() {
    let server = Server::start(|_| Reply::typed(200, "text/plain", b"\x1b]0;x\x07\xc2\x9b2J\xff".to_vec()));
    let project = Project::with(&[(
        "a.yaml",
        "{method: GET, url: '{{base_url}}', assertions: {body_equals: x}, post_request: 'print(response.body); throw response.body'}",
    )]);
    let shown = project
        .run(&format!("test a.yaml -o full --junit j.xml --markdown m.md --annotations --url {}", server.url))
        .exits(4)
        .says("?]0;x??2J");
    assert!(
        ![shown.stdout, shown.stderr, project.read("j.xml"), project.read("m.md")]
            .concat()
            .contains(['\x1b', '\x07', '\u{9b}'])
    );
}

#[test]
fn a_file_in_another_encoding_is_refused_at_its_line() {
    let project = Project::new();
    project.write("a.yaml", b"method: GET\nurl: caf\xe9");
    project.run("test a.yaml").exits(1).says("a.yaml:2: is not UTF-8");
}

#[test]
fn a_report_that_cannot_be_written_fails_the_run_and_spoils_nothing() {
    let (server, project) = (Server::echo(), Project::with(&[("a.yaml", GET), ("b.yaml", GET)]));
    for flag in ["--report", "--junit", "--har", "--html", "--markdown"] {
        project.run(&format!("test a.yaml --url {} {flag} a.yaml/x", server.url)).exits(1).says("cannot be written");
    }
    project.run(&format!("test --url {} --report a.yaml b.yaml", server.url)).exits(2).says("is a request file");
    assert_eq!(project.tree("."), [("a.yaml".into(), GET.into()), ("b.yaml".into(), GET.into())]);
    if cfg!(target_os = "linux") {
        project.run(&format!("test a.yaml --url {} --report /dev/full", server.url)).exits(1).says("cannot be written");
        Output::from(
            project
                .command(&format!("test a.yaml --json --url {}", server.url))
                .stdout(std::fs::File::create("/dev/full").unwrap())
                .output()
                .unwrap(),
        )
        .exits(1)
        .says("cannot be written");
    }
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_verdict() {
    let (server, project) = (Server::start(|_| Reply::status(500)), Project::with(&[("a.yaml", GET)]));
    let mut child = project
        .command(&format!("test a.yaml --repeat 2000 --url {}", server.url))
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    assert_eq!(Output::from(child.wait_with_output().unwrap()).exits(4).stderr, "");
}

#[test]
#[cfg(unix)]
fn a_report_goes_through_a_pipe_and_leaves_it_a_pipe() {
    let (server, project) = (Server::echo(), Project::with(&[("a.yaml", GET)]));
    assert!(std::process::Command::new("mkfifo").arg(project.path("pipe")).status().unwrap().success());
    for flag in ["--report", "--junit", "--har", "--html", "--markdown"] {
        let pipe = project.path("pipe");
        let reader = std::thread::spawn(|| std::fs::read(pipe).unwrap());
        project.run(&format!("test a.yaml --url {} {flag} pipe", server.url)).exits(0);
        assert!(!project.path("pipe").is_file() && !reader.join().unwrap().is_empty(), "{flag}");
    }
}

#[test]
fn a_report_replaces_neither_an_input_nor_another_report() {
    let (server, project) =
        (Server::echo(), Project::with(&[("a.yaml", &GET.replacen('{', "{data: d.csv, ", 1)), ("d.csv", "a\n1")]));
    project.run(&format!("test a.yaml --url {} --junit ./d.csv", server.url)).exits(1).says("is read by this run");
    project.run(&format!("test a.yaml --url {} --junit x --html x", server.url)).exits(2).says("two reports");
    assert_eq!(project.read("d.csv"), "a\n1");
}

#[test]
fn a_teardown_alone_is_no_test() {
    let get = "method: GET, url: '{{base_url}}', assertions: {status: 200}";
    let file = format!("requests: [{{name: a, skip: later, {get}}}]\nteardown: [{{name: b, {get}}}]");
    let (server, project) = (Server::echo(), Project::with(&[("a.yaml", &file)]));
    project.run(&format!("test a.yaml --url {}", server.url)).exits(1).says("nothing was tested");
}
