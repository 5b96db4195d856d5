//! A property of masking: wherever random secrets enter, no output holds one, and no verdict changes.

use base64::prelude::*;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};

use crate::support::{Project, Reply, Server};

/// Makes secrets, and remembers the parts of them that any encoding but Base64 leaves as they are.
struct Planter {
    rng: StdRng,
    traces: Vec<String>,
}

impl Planter {
    fn plain(&mut self) -> String {
        let trace = format!("s{:x}7", self.rng.random::<u64>() | 1 << 63);
        self.traces.push(trace.clone());
        trace
    }

    fn joined_by(&mut self, marks: &[&str]) -> String {
        let mark = marks.choose(&mut self.rng).unwrap();
        format!("{}{mark}{}", self.plain(), self.plain())
    }

    /// One that fits in a header.
    fn token(&mut self) -> String {
        self.joined_by(&["-", "+", "/", "=", ".", "_"])
    }

    fn any(&mut self) -> String {
        self.joined_by(&[" ", "\"", "\\", "é", "&", "<", "%", "'", "\n", "\r\n", "+", "😀", "#"])
    }
}

/// One request for each place in a file, and for each kind of reply that brings a secret.
fn requests(plant: &mut Planter, url: &str) -> Vec<Value> {
    let password = plant.any();
    plant.traces.push(BASE64_STANDARD.encode(format!("ana:{password}")));
    let oauth = json!({"grant_type": "password", "token_url": format!("{url}/token"), "client_id": "app",
        "client_secret": plant.any(), "username": "ana", "password": plant.any()});
    vec![
        json!({"auth": {"bearer": plant.token()}}),
        json!({"auth": {"basic": {"user": "ana", "pass": password}}}),
        json!({"auth": {"api_key": {"in": "query", "name": "q", "value": plant.any()}}}),
        json!({"auth": {"api_key": {"in": "header", "name": "X-Q", "value": plant.token()}}}),
        json!({"auth": {"oauth": oauth}}),
        json!({"headers": {"X-Api-Key": plant.token(), "Cookie": format!("sid={}", plant.token())}}),
        json!({"url": url.replace("//", &format!("//ana:{}@", plant.plain()))}),
        json!({"url": format!("{url}/?access_token={}", plant.plain()), "query": {"api_key": plant.any()}}),
        json!({"json": {"user": {"password": plant.any()}}}),
        json!({"form": {"password": plant.any()}}),
        json!({"multipart": [{"name": "password", "value": plant.any()}]}),
        json!({"body": json!({"client_secret": plant.any()}).to_string()}),
        json!({"body": format!("<in><password>{}</password></in>", plant.token())}),
        json!({"json": ["{{in_file}}", "{{in_environment}}", "{{process}}", "{{dotenv}}", "{{flag}}"]}),
        json!({"query": {"a": "{{in_file}}", "b": "{{flag}}"}, "body": "{{process}} and {{in_environment}}"}),
        json!({"url": format!("{url}/token")}),
        json!({"url": format!("{url}/vault"), "capture": {"vault": "$.vault"}}),
    ]
}

/// A project full of secrets, the server that repeats them, and the flags that bring the rest.
fn planted(plant: &mut Planter) -> (Project, Server, Vec<String>) {
    let tokens = json!({"access_token": plant.token(), "refresh_token": plant.token()});
    let (cookie, unused) = (plant.plain(), plant.any());
    let vault = json!({"vault": {"a": plant.any(), "b": [plant.any()]}, "note": unused});
    let server = Server::start(move |call| match call.path() {
        "/token" => Reply::json(200, tokens.clone()).with("Set-Cookie", format!("session={cookie}; HttpOnly")),
        "/vault" => Reply::json(200, vault.clone()),
        _ => Reply::json(200, json!([call.target, call.headers, String::from_utf8_lossy(&call.body), call.json()])),
    });
    let mut requests = requests(plant, &server.url);
    for (number, request) in requests.iter_mut().enumerate() {
        let checks = [
            json!({"status": 200}),
            json!({"body_equals": "another"}),
            json!({"json": {"$": "another"}}),
            json!({"not": {"body_contains": "REDACTED"}}),
            json!({"body_contains": "REDACTED"}),
        ];
        request["assertions"] = checks.choose(&mut plant.rng).unwrap().clone();
        (request["name"], request["method"]) = (format!("request {number}").into(), "POST".into());
        request["snapshot"] = plant.rng.random::<bool>().into();
        request.as_object_mut().unwrap().entry("url").or_insert(server.url.as_str().into());
    }
    let file =
        json!({"variables": {"in_file": plant.any()}, "secret_variables": ["in_file", "vault"], "requests": requests});
    let environment = json!({"in_environment": plant.any(), "secret_variables": ["in_environment"],
        "process": "${FROM_PROCESS}", "dotenv": "${FROM_FILE}"});
    let project = Project::with(&[
        ("a.yaml", &file.to_string()),
        (".sendra/environments/default.yaml", &environment.to_string()),
        (".sendra/config.yaml", &json!({"headers": {"X-Auth-Token": plant.token()}}).to_string()),
        (".env", &format!("FROM_FILE='{}'", plant.joined_by(&["$", "\n", " "]))),
    ]);
    let flags = [
        "--env-file=.env".to_owned(),
        format!("--secret=flag={}", plant.any()),
        format!("--secret=never_used={unused}"),
        format!("--auth=header:X-Other={}", plant.token()),
    ];
    (project, server, flags.into())
}

#[test]
fn no_output_holds_a_secret_and_masking_changes_no_verdict() {
    for seed in 0..8 {
        let mut plant = Planter { rng: StdRng::seed_from_u64(seed), traces: vec![] };
        let (project, _server, flags) = planted(&mut plant);
        let from_process = plant.any();
        let run = |line: &str| -> crate::support::Output {
            project.command(line).args(&flags).env("FROM_PROCESS", &from_process).output().unwrap().into()
        };
        let verdicts = |line: &str| {
            let output = run(&format!("test a.yaml --report verdicts.json {line}"));
            let tests = project.json("verdicts.json")["tests"].clone();
            assert!(tests.as_array().is_some_and(|tests| tests.len() > 10), "{}", output.stderr);
            (output.code, ["/name", "/status"].map(|member| crate::support::column(&tests, member)))
        };

        let files = "--report out/r.yaml --junit out/j.xml --markdown out/m.md --html out/h.html --har out/t.har";
        let mut seen = Vec::new();
        for line in [
            "run a.yaml -v".to_owned(),
            "run a.yaml --dry-run".into(),
            "accept a.yaml --snapshots".into(),
            format!("test a.yaml -o full --annotations {files}"),
            "test a.yaml --json --show-captures".into(),
        ] {
            let output = run(&line);
            if line.contains("--json") {
                assert!(output.json().is_object());
            }
            seen.extend([(line.clone(), output.stdout), (line, output.stderr)]);
        }
        seen.extend(project.tree("out").into_iter().chain([("snapshot".into(), project.read("a.yaml.snap.json"))]));
        for (place, text) in &seen {
            if let Some(at) = plant.traces.iter().find_map(|trace| text.find(trace)) {
                let around = text.floor_char_boundary(at.saturating_sub(300))..text.floor_char_boundary(at + 60);
                panic!("seed {seed}: `{place}` shows a secret: {}", &text[around]);
            }
        }
        assert_eq!(verdicts(""), verdicts("--show-secrets"), "seed {seed}");
    }
}
