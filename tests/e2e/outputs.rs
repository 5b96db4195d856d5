//! The whole output of every command and report. `INSTA_UPDATE=always cargo test outputs` records changes.

use serde_json::{Value, json};

use crate::support::{Project, Reply, Server};

const DOCUMENT: &str = "
openapi: 3.0.3
info: {title: Shelf, version: '1'}
components: {securitySchemes: {key: {type: apiKey, in: header, name: X-Key}}}
x-book: &book {type: object, required: [title], properties: {id: {type: integer, readOnly: true}, title: {type: string, maxLength: 12}}}
x-one: &one {description: x, content: {application/json: {schema: *book}}}
paths:
  /books:
    get: {operationId: list, security: [{key: []}], parameters: [{name: sort, in: query, schema: {enum: [id, title]}}], responses: {200: {description: x}}}
    post: {operationId: create, requestBody: {required: true, content: {application/json: {schema: *book}}}, responses: {201: *one}}
  /books/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
    get: {operationId: read, responses: {200: *one}}
    delete: {operationId: remove, responses: {204: {description: x}}}
  /settings: {put: {operationId: configure, responses: {204: {description: x}}}}
";
const REQUESTS: &str = "
requests:
  - {name: create, method: POST, url: '{{base_url}}/books', json: {title: Emma}, auth: {bearer: hunter2222}, capture: {id: $.id}, assertions: {status: 201}}
  - {name: read, method: GET, url: '{{base_url}}/books/{{id}}', snapshot: true, assertions: {json: {$.title: Emma}}}
  - {name: sorted, method: GET, url: '{{base_url}}/books?sort=title', assertions: {status: 200}}
  - {name: later, method: GET, url: '{{base_url}}/books', skip: not yet}
teardown:
  - {name: remove, method: DELETE, url: '{{base_url}}/books/{{id}}'}
";
const PLAN: &str = "{version: 2, strategies: [{name: valid, kind: nominal, share: 100, sources: [{source: random}]}]}";

fn shelf(title: Value) -> Server {
    Server::start(move |call| match (call.method.as_str(), call.target.as_str()) {
        ("GET", "/books?sort=title") => Reply::json(500, json!({"error": "no such column"})),
        ("GET", "/books" | "/books?sort=id") => Reply::status(200),
        ("POST", "/books") => Reply::json(201, json!({"id": 7, "title": "Emma"})),
        ("GET", "/books/7") => Reply::json(200, json!({"id": 7, "title": title})),
        ("DELETE", "/books/7") => Reply::status(204),
        _ => Reply::status(404),
    })
}

/// What commands print and write, one after the other.
struct Transcript {
    project: Project,
    text: String,
}

impl Transcript {
    fn new() -> Self {
        let project = Project::with(&[
            ("api.yaml", DOCUMENT),
            ("plan.yaml", PLAN),
            ("t/books.yaml", REQUESTS),
            ("t/broken.yaml", "method: GET\nurll: x\n"),
            ("t/list.yaml", "{method: GET, url: '{{base_url}}/books', assertions: {status: 200}}"),
        ]);
        Self { project, text: String::new() }
    }

    fn run(&mut self, line: &str) -> String {
        let output = self.project.run(line);
        self.text +=
            &format!("$ sendra {line}\n{}--- stderr\n{}--- exit {:?}\n\n", output.stdout, output.stderr, output.code);
        output.stdout
    }

    fn show(&mut self, names: &[&str]) {
        for name in names {
            self.text += &format!("--- {name}\n{}\n", self.project.read(name));
        }
    }

    fn check(&self, name: &str) {
        let varying = vec![
            (r"(?s)<(style|script|svg)\b.*?</(style|script|svg)>", "<$1/>"),
            (r"127\.0\.0\.1(:|%3A)\d+", "HOST"),
            (r"\d{4}-\d\d-\d\d[T ][\d:.]+(Z| UTC)", "TIME"),
            (r"PT[\d.]+S|\b[\d.,]+ m?s\b", "SPAN"),
            (r#"("(?:elapsed_ms|time|wait|idleFraction|executionTimeInSeconds)": ?)[\d.e-]+"#, "${1}0"),
            (r#"time="[\d.]+""#, "time=0"),
            (r"\b[0-9a-f]{16}\b", "HASH"),
            (r#"(<td class="number">)\d+(</td></tr>)"#, "${1}N$2"),
        ];
        insta::with_settings!({filters => varying, omit_expression => true, prepend_module_to_snapshot => false}, {
            insta::assert_snapshot!(name, self.text);
        });
    }
}

#[test]
fn of_hand_written_files() {
    let (mut transcript, old, new) = (Transcript::new(), shelf("Emma".into()), shelf(5.into()));
    let (old, new) = (format!("--url {}", old.url), format!("--url {}", new.url));
    transcript.run(&format!("run t/books.yaml {old}"));
    transcript.run(&format!("run t/books.yaml read --dry-run --json {old}"));
    transcript.run(&format!("accept t/books.yaml {old}"));
    let before = transcript.run(&format!("test t --json --spec api.yaml {old}"));
    let reports = "--report r.yaml --junit j.xml --markdown m.md --html h.html --har t.har --coverage c.json";
    transcript.run(&format!("test t --spec api.yaml --annotations {reports} {new}"));
    transcript.show(&["t/books.yaml.snap.json", "r.yaml", "j.xml", "m.md", "h.html", "t.har", "c.json"]);
    transcript.run(&format!("test t -q --repeat 2 {old}"));
    transcript.project.write("before.json", before);
    transcript.project.write("after.json", transcript.project.run(&format!("test t --json {new}")).stdout);
    transcript.run("diff before.json after.json --html d.html");
    transcript.run("diff before.json after.json --json");
    transcript.run("coverage api.yaml t.har");
    transcript.run("import har t.har");
    for shard in 1..=2 {
        transcript.run(&format!("test t -q --shard {shard}/2 --report {shard}.yaml {old}"));
    }
    transcript.run("merge 1.yaml 2.yaml");
    transcript.show(&["d.html"]);
    transcript.check("files");
}

#[test]
fn of_a_generated_suite() {
    let (mut transcript, server) = (Transcript::new(), shelf("Emma".into()));
    transcript.run("generate api.yaml --out g --cases 8");
    let names: Vec<_> = transcript.project.tree("g").into_iter().map(|(name, _)| format!("g/{name}")).collect();
    transcript.show(&names.iter().map(String::as_str).filter(|name| name.ends_with(".yaml")).collect::<Vec<_>>());
    transcript.run(&format!("test g --url {}", server.url));
    transcript.check("suite");
}

#[test]
fn of_a_campaign() {
    let (mut transcript, server) = (Transcript::new(), shelf("Emma".into()));
    // One request at a time, in an order that the seed alone decides.
    let settings = "{engine: {maxConcurrency: 1, minConcurrency: 1, initialConcurrency: 1}, \
        schedule: {requestsBeforeStopping: 24}, report: {timelineIntervals: 1, writeUpsPerOperationAndKind: 1}}";
    transcript.project.write("settings.yaml", settings);
    let hunt = format!("campaign api.yaml --campaign plan.yaml --settings settings.yaml --seed 1 --url {}", server.url);
    transcript.run(&format!("{hunt} --out o --junit j.xml --markdown m.md --annotations"));
    transcript.show(&[
        "o/report.json",
        "o/wfc-report.json",
        "o/report.html",
        "o/faults/F100-list.yaml",
        "j.xml",
        "m.md",
    ]);
    for shard in 1..=2 {
        transcript.project.run(&format!("{hunt} --shard {shard}/2 --out {shard}"));
    }
    transcript.run("merge 1 2 --out whole");
    transcript.show(&["whole/report.json"]);
    transcript.check("campaign");
}

#[test]
fn of_the_other_commands() {
    let mut transcript = Transcript::new();
    for line in
        ["--help", "init", "schema --output s", "campaign --print-settings", "import curl 'curl -d a=1 localhost'"]
    {
        transcript.run(line);
    }
    for command in ["run", "test", "generate", "campaign", "coverage", "diff", "accept", "merge", "demo"] {
        transcript.run(&format!("{command} --help"));
    }
    transcript.check("others");
}
