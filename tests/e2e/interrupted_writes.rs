//! A process that dies in the middle of a write leaves each file as it was, or whole.
#![cfg(target_os = "linux")]

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::json;

use crate::support::{Project, Reply, Server};

const DOCUMENT: &str = "{openapi: 3.0.0, paths: {/a: {get: {parameters: [{name: n, in: query, schema: {type: integer}}], responses: {200: {}}}}}}";

#[test]
fn no_writer_damages_the_file_that_it_replaces() {
    let count = AtomicUsize::new(0);
    let server = Server::start(move |_| {
        Reply::json(500, json!({"text": "x".repeat(2000), "n": count.fetch_add(1, SeqCst) / 2}))
    });
    let requests: String = (0..20)
        .map(|n| format!("- {{name: r{n}, method: GET, url: '{{{{base_url}}}}/a', assertions: {{status: 200}}}}\n"))
        .collect();
    let project = Project::with(&[("a.yaml", &format!("requests:\n{requests}")), ("api.yaml", DOCUMENT)]);
    project.write("b.yaml", project.read("a.yaml").replace("200", "500"));
    let visible =
        || project.tree(".").into_iter().filter(|(name, _)| !name.contains(".sendra-")).collect::<BTreeMap<_, _>>();
    let test = |flags: &str| format!("test a.yaml --url {} {flags}", server.url);
    let hunt = |flags: &str| {
        format!("campaign api.yaml --url {} --set schedule.requestsBeforeStopping=30 {flags}", server.url)
    };
    for line in [
        test("--shard 1/1 --report r.yaml"),
        test("--report r.json"),
        test("--junit r.xml"),
        test("--markdown r.md"),
        test("--html r.html"),
        test("--har r.har"),
        test("--spec api.yaml --coverage c.json"),
        "merge r.yaml --out merged.yaml".into(),
        "diff r.json merged.yaml --html d.html".into(),
        format!("accept b.yaml --snapshots --allow-high-risk --url {}", server.url),
        "generate api.yaml --out generated".into(),
        "schema --output schemas".into(),
        hunt(""),
        hunt("--store"),
        hunt("--baseline known.yaml --update-baseline"),
        "import har r.har -o imported.yaml".into(),
    ] {
        if !line.starts_with("import") {
            project.run(&line);
        }
        // A generated file that would not change is not written.
        project.write("api.yaml", format!("{{x-padding: '{}', {}", line.repeat(30), &DOCUMENT[1..]));
        let before = visible();
        // The kernel kills it, with no chance to tidy up, as it writes past 512 bytes of a file.
        let killed = project.run_under("ulimit -f 1; ulimit -c 0", &line);
        assert_eq!(killed.code, None, "{line}: {}", killed.stderr);
        assert!(visible() == before, "{line}");
        assert!(project.run(&line).code.is_some_and(|code| [0, 1, 4].contains(&code)), "{line}");
    }
}

#[test]
fn an_interrupted_test_run_does_not_report_a_pass() {
    let (arrived, has_arrived) = std::sync::mpsc::channel();
    let server = Server::start(move |_| {
        let _ = arrived.send(());
        std::thread::sleep(std::time::Duration::from_millis(100));
        Reply::status(200)
    });
    let project = Project::with(&[("a.yaml", "{method: GET, url: '{{base_url}}', assertions: {status: 200}}")]);
    let line = format!("test a.yaml --repeat 1000 --url {} --report r.json --junit r.xml", server.url);
    let child = project.command(&line).stdout(std::process::Stdio::null()).spawn().unwrap();
    has_arrived.recv().unwrap();
    std::process::Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap();
    assert_eq!(child.wait_with_output().unwrap().status.code(), Some(130));
    assert_eq!(project.json("r.json")["status"], "FAILED");
    assert!(project.read("r.xml").contains("it was interrupted"));
}
