//! Each command on a small input, a large one and ten times that, to show that cost grows no faster than the job.

use serde_json::json;

use crate::rig::{Cost, Rig, SENDRA, petstore, records, seconds};
use crate::slow_server;

fn document(paths: usize) -> String {
    let path = |number| {
        let properties: serde_json::Map<_, _> = (0..40)
            .map(|field| {
                (format!("field{field}"), json!({"type": "string", "maxLength": 20, "description": "text ".repeat(10)}))
            })
            .collect();
        let body = json!({"content": {"application/json": {"schema": {"type": "object", "properties": properties}}}});
        (
            format!("/things{number}"),
            json!({"post": {"requestBody": body, "responses": {"200": {"description": "done"}}}}),
        )
    };
    json!({"openapi": "3.0.3", "paths": (0..paths).map(path).collect::<serde_json::Map<_, _>>()}).to_string()
}

const EACH_ID: &str = "{json_each: {'$[*].id': {greater_than: -1}}}";

/// `size` is in hundredths of the large input.
fn write_inputs(rig: &Rig, size: usize) {
    rig.write_files(&format!("files{size}"), 50 * size, "{{base_url}}");
    rig.write_collection("all.yaml", 50 * size);
    rig.write_har("traffic.har", 1000 * size);
    rig.write_har("import.har", 20 * size);
    rig.write("api.json", &document(10 * size));
    rig.write("files/big.json", &records(50 * size, 1, false));
    rig.write(
        &format!("big{size}.yaml"),
        &format!("method: GET\nurl: {}/files/big.json\nassertions: {EACH_ID}", rig.url),
    );
    let test = format!("test files{size} --url {}", rig.url);
    (1..=2).for_each(|shard| _ = rig.run(SENDRA, &format!("{test} --shard {shard}/2 --report {shard}.json"), &[0]));
    rig.run(SENDRA, &format!("{test} --json"), &[0]);
    std::fs::rename(rig.path("stdout"), rig.path("replies.json")).unwrap();
}

fn measure(rig: &Rig, size: usize) -> Vec<(&'static str, String)> {
    write_inputs(rig, size);
    let at = |url: &str, flags: &str| format!("test files{size} --url {url} {flags}");
    let test = |flags| at(&rig.url, flags);
    let hunt = |document: &str, requests: usize| {
        format!(
            "campaign {document} --url {} --out out{requests} --seed 1 --budget 10m --set schedule.requestsBeforeStopping={requests}",
            rig.url
        )
    };
    let commands = [
        ("`test`, 5,000 files", test("")),
        ("The same over HTTPS", at(&rig.tls_url, "--ca-cert cert.pem")),
        ("The same by host name", at(&rig.url.replace("127.0.0.1", "localhost"), "")),
        ("The same with 50 ms of latency and `--jobs 256`", at(&slow_server::start(), "--jobs 256")),
        ("The same with `--report`", test("--report report.yaml")),
        ("The same with `--json`", test("--json")),
        ("The same with `--junit`", test("--junit j")),
        ("The same with `--markdown`", test("--markdown m")),
        ("The same with `--html`", test("--html h")),
        ("The same with `--har`", test("--har a")),
        ("The same with `--spec`", test(&format!("--spec {}", petstore()))),
        ("`run`, a collection of 5,000", "run all.yaml".into()),
        ("`test`, a 5 MB reply", format!("test big{size}.yaml")),
        ("`accept`, a 5 MB reply", format!("accept big{size}.yaml --snapshots")),
        ("`test`, a 5 MB snapshot", format!("test big{size}.yaml --snapshots")),
        ("`generate`, a 4 MB document", format!("generate api.json --out generated{size} --cases 3")),
        ("`campaign`, the same document, 10,000 requests", hunt("api.json", 100 * size)),
        ("`campaign`, the pet store, 100,000 requests", hunt(&petstore(), 1000 * size)),
        ("`coverage`, 100,000 entries", format!("coverage {} traffic.har", petstore())),
        ("`diff`, 5,000 verdicts", "diff report.yaml report.yaml".into()),
        ("`diff`, 5,000 replies", "diff replies.json replies.json".into()),
        ("`merge`, 5,000 requests", "merge 1.json 2.json --out merged.json".into()),
        ("`import har`, 2,000 entries", "import har import.har".into()),
    ];
    let shown = |cost: Cost| format!("{:.3} s, {:.0} MB", cost.seconds, cost.megabytes);
    let codes = |line: &str| if line.starts_with("campaign") { [0, 1] } else { [0, 0] };
    let mut rows: Vec<_> = commands.map(|(what, line)| (what, shown(rig.run(SENDRA, &line, &codes(&line))))).into();
    let evaluating = |block: &str, body: &str, times: usize| {
        let assertions: sendra_core::Assertions = block.parse().unwrap();
        let once = |_| assertions.evaluate(&sendra_core::Response::new(200, Default::default(), body)).passed();
        format!("{:.3} s", seconds(|| assert!((0..times).all(once))))
    };
    rows.push(("`evaluate`, a 5 MB reply", evaluating(EACH_ID, &records(50 * size, 1, false), 1)));
    rows.push((
        "`evaluate`, 100,000 small replies",
        evaluating("{status: 200, json: {$.id: 1, $.name: Rex}}", crate::rig::BODY, 1000 * size),
    ));
    rows
}

pub fn commands(rig: &Rig) {
    let [small, large, larger] = [1, 100, 1000].map(|size| measure(rig, size));
    println!("| Job, at its large size | A hundredth | Large | Ten times that |\n|---|---|---|---|");
    for (((what, small), (_, large)), (_, larger)) in small.into_iter().zip(large).zip(larger) {
        println!("| {what} | {small} | {large} | {larger} |");
    }
}
