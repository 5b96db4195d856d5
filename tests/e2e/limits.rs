//! Input past each limit is refused, under a cap on memory and time.
#![cfg(target_os = "linux")]

use serde_json::json;

use crate::support::{Output, Project, Reply, Server};

/// Two gigabytes of data, as the allocator reserves one at the start, and a minute of processor time, past which the kernel kills it.
fn capped(project: &Project, line: &str) -> Output {
    let output = project.run_under("ulimit -d 2000000; ulimit -t 60", line);
    assert!(output.code.is_some_and(|code| code < 100), "{line}: {}", output.stderr);
    output
}

#[test]
fn of_a_request_file() {
    let (server, project) = (Server::start(|_| Reply::typed(200, "text/xml", "<a/>")), Project::new());
    let laughs: String = (1..30).map(|n| format!("  a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)).collect();
    std::fs::File::create(project.path("huge")).unwrap().set_len(5 << 30).unwrap();
    (0..70)
        .for_each(|n| project.write(&format!("{n}.yaml"), format!("{{method: GET, url: x, setup: {}.yaml}}", n + 1)));
    for (rest, cause) in [
        (format!("json:\n  a0: &a0 x\n{laughs}"), "aliases that expand past the limit"),
        (format!("json: {}", "[".repeat(100_000)), "nests deeper than the limit"),
        ("data: huge".into(), "larger than the limit of 128 MiB"),
        ("data: /dev/zero".into(), "larger than the limit of 128 MiB"),
        ("body_file: huge".into(), "larger than the limit of 1024 MiB"),
        ("assertions: {body_matches: '((a{1000}){1000}){1000}'}".into(), "exceeds size limit"),
        (
            format!("assertions: {{json: {{'$[?{}@.a{}]': 1}}}}", "(".repeat(500), ")".repeat(500)),
            "deeper than the limit",
        ),
        (format!("assertions: {{xpath: {{'{}': 1}}}}", "(".repeat(1001)), "limit of 1000"),
        ("pre_request: 'let s = \"x\"; loop { s += s }'".into(), "too large"),
        ("pre_request: 'let a = [1]; loop { a += a }'".into(), "too large"),
        ("pre_request: 'fn f() { f() } f()'".into(), "Stack overflow"),
        ("pre_request: 'sleep(1000)'".into(), "past the limit of 10 seconds"),
        ("setup: a.yaml".into(), "in a circle"),
        ("setup: 0.yaml".into(), "past the limit of 64"),
    ] {
        project.write("a.yaml", format!("method: GET\nurl: '{{{{base_url}}}}'\n{rest}"));
        assert_ne!(capped(&project, &format!("test a.yaml --url {}", server.url)).says(cause).code, Some(0));
    }
}

#[test]
fn of_a_reply() {
    let server = Server::start(|call| match call.path() {
        "/endless" => Reply::Raw(Box::new(|out| {
            out.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            std::iter::repeat([b'x'; 65536]).try_for_each(|chunk| out.write_all(&chunk))
        })),
        "/json" => Reply::typed(200, "application/json", "[".repeat(1_000_000)),
        _ => Reply::typed(200, "text/xml", ["<a>", "</a>"].map(|tag| tag.repeat(100_000)).concat()),
    });
    let project =
        Project::with(&[("a.yaml", "{method: GET, url: '{{base_url}}', assertions: {json: {$: 1}, xpath: {/a: 1}}}")]);
    for (path, cause) in [("endless", "larger than the limit"), ("json", "recursion limit"), ("xml", "limit of 128")] {
        assert_ne!(capped(&project, &format!("test a.yaml --url {}/{path}", server.url)).says(cause).code, Some(0));
    }
}

#[test]
fn of_a_document() {
    let link = |n: usize| json!({"$ref": format!("#/components/schemas/s{}", n + 1)});
    let chain = |each: &dyn Fn(usize) -> serde_json::Value| {
        (0..5000).map(|n| (format!("s{n}"), each(n))).collect::<serde_json::Map<_, _>>()
    };
    let one = |schema| chain(&|_| json!({})).into_iter().chain([("s0".to_owned(), schema)]).collect();
    let wide = json!({"type": "array", "minItems": 1000, "items": {"type": "array", "minItems": 1000, "items": {"type": "array", "minItems": 1000}}});
    for schemas in [
        chain(&link),
        chain(&|n| json!({"allOf": [link(n), link(n)]})),
        chain(&|n| json!({"type": "object", "required": ["a", "b"], "properties": {"a": link(n), "b": link(n)}})),
        one(json!({"type": "string", "minLength": 4_000_000_000_u64})),
        one(json!({"type": "string", "pattern": "^((a{1000}){1000}){1000}$"})),
        one(wide),
    ] {
        let body =
            json!({"required": true, "content": {"application/json": {"schema": {"$ref": "#/components/schemas/s0"}}}});
        let paths = json!({"/a": {"post": {"requestBody": body}}, "/b": {"get": {}}});
        let project = Project::with(&[(
            "api.json",
            &json!({"openapi": "3.0.0", "paths": paths, "components": {"schemas": schemas}}).to_string(),
        )]);
        capped(&project, "generate api.json --out out --cases 4").says("warning");
        assert!(project.path("out/GET-b").is_dir());
    }
}
