//! Each command on a large input and on ten times that, to show that cost grows no faster than the job.

use serde_json::json;

use crate::rig::{Cost, Rig, SENDRA, petstore, records};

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

fn measure(rig: &Rig, n: usize) -> Vec<(&'static str, Cost)> {
    rig.write_files(&format!("files{n}"), 5000 * n);
    rig.write_collection("all.yaml", 5000 * n);
    rig.write_har("traffic.har", 100_000 * n);
    rig.write_har("import.har", 2000 * n);
    rig.write("api.json", &document(1000 * n));
    rig.write("files/big.json", &records(5 * n, 1, false));
    let assertions = "assertions: {json_each: {'$[*].id': {greater_than: -1}}}";
    rig.write(&format!("big{n}.yaml"), &format!("method: GET\nurl: {}/files/big.json\n{assertions}", rig.url));
    for shard in 1..=2 {
        rig.run(SENDRA, &format!("test files{n} --shard {shard}/2 --report {shard}.json"), &[0]);
    }
    [
        ("test, 5,000 files", format!("test files{n}")),
        ("  with --report", format!("test files{n} --report report.yaml")),
        ("  with --json", format!("test files{n} --json")),
        ("  with --junit, --markdown, --html, --har", format!("test files{n} --junit j --markdown m --html h --har a")),
        ("run, a collection of 5,000", "run all.yaml".into()),
        ("test, a 5 MB reply", format!("test big{n}.yaml")),
        ("accept, a 5 MB reply", format!("accept big{n}.yaml --snapshots")),
        ("test, a 5 MB snapshot", format!("test big{n}.yaml --snapshots")),
        ("generate, a 4 MB document", format!("generate api.json --out generated{n} --cases 3")),
        ("coverage, 100,000 entries", format!("coverage {} traffic.har", petstore())),
        ("diff, 5,000 requests", "diff report.yaml report.yaml".into()),
        ("merge, 5,000 requests", "merge 1.json 2.json --out merged.json".into()),
        ("import har, 2,000 entries", "import har import.har".into()),
    ]
    .map(|(what, line)| (what, rig.run(SENDRA, &line, &[0])))
    .into()
}

pub fn commands(rig: &Rig) {
    println!("| Command | Large | Ten times that |\n|---|---|---|");
    let shown = |cost: Cost| format!("{:.2} s, {:.0} MB", cost.seconds, cost.megabytes);
    for ((what, large), (_, larger)) in measure(rig, 1).into_iter().zip(measure(rig, 10)) {
        println!("| {what} | {} | {} |", shown(large), shown(larger));
    }
}
