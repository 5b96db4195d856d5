//! The ratios that the project aims at.

use sendra_core::Response;
use sendra_core::drift::{Noise, Reply, compare};
use serde_json::{Value, json};

use crate::rig::{Rig, SENDRA, given, medians, petstore, records, seconds};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn faster(what: &str, (ours, theirs): (f64, f64)) {
    println!("{what}: {:.2}x as fast ({ours:.4} s against {theirs:.4} s)", theirs / ours);
}

fn times_parsing(what: &str, (ours, parsing): (f64, f64)) {
    println!("{what}: {:.2}x the time to parse ({ours:.3} s against {parsing:.3} s)", ours / parsing);
}

fn parsing(text: &str) -> f64 {
    seconds(|| serde_json::from_str::<Value>(text).unwrap())
}

pub fn files(rig: &Rig) {
    let time = |program: &str, line: &str| rig.time(program, line);
    rig.write_files("ours", 5000, &rig.url);
    for number in 0..5000 {
        let asserts = "HTTP 200\n[Asserts]\njsonpath \"$.id\" == 1\njsonpath \"$.name\" == \"Rex\"\n";
        rig.write(&format!("hurl/{number}.hurl"), &format!("GET {}/pet/{number}\n{asserts}", rig.url));
    }
    let hurl = || time(&given("HURL"), "--test hurl");
    faster("5,000 files, Hurl", medians(11, || time(SENDRA, "test ours"), hurl));
    faster("a bare loop over them, Hurl", medians(11, || seconds(|| crate::bare_loop::run(&rig.path("ours"))), hurl));
    rig.write_collection("all.yaml", 5000);
    rig.write_files("secure", 1, &rig.tls_url);
    for (what, line, rounds) in [
        ("one file", "test ours/0.yaml", 1001),
        ("one file over HTTPS", "test secure/0.yaml --insecure", 101),
        ("a collection of 5,000", "test all.yaml", 9),
    ] {
        let measured = medians(rounds, || time(SENDRA, line), || time(&given("SENDRA_0_1"), line));
        faster(&format!("{what}, Sendra 0.1.0"), measured);
    }
}

pub fn campaign(rig: &Rig) {
    let hunt = |document: &str, flags: &str| {
        let line = format!("campaign {document} --url {} --seed 1 --set checks.all=true {flags}", rig.url);
        let cost = rig.run(SENDRA, &line, &[0, 1]);
        (cost, rig.json("sendra-out/report.json")["totals"]["requests"].as_f64().unwrap())
    };
    let demo = format!("{}/src/demo/openapi.yaml", env!("CARGO_MANIFEST_DIR"));
    for (name, document) in [("the pet store", petstore()), ("the demo's document", demo)] {
        let (cost, requests) = hunt(&document, "--budget 10s");
        let flags =
            "--max-time 10 --workers 2 --checks all --continue-on-failure --no-shrink --suppress-health-check all";
        let line = format!("run {document} --url {} --seed 1 {flags} --report har --report-har-path st.har", rig.url);
        let theirs = rig.run(&given("SCHEMATHESIS"), &line, &[0, 1]).seconds;
        let (ours, theirs) =
            (requests / cost.seconds, rig.json("st.har")["log"]["entries"].as_array().unwrap().len() as f64 / theirs);
        println!(
            "campaign on {name}, Schemathesis: {:.0}x ({ours:.0} against {theirs:.0} requests a second)",
            ours / theirs
        );
    }
    for count in [100_000, 1_000_000] {
        let (cost, _) = hunt(&petstore(), &format!("--budget 10m --set schedule.requestsBeforeStopping={count}"));
        println!("campaign of {count} requests: {:.1} s, {:.0} MB", cost.seconds, cost.megabytes);
    }
    let github = format!("{}/documents/large/github.json", given("SENDRA_SHARED"));
    let text = std::fs::read_to_string(&github).unwrap();
    let first_request = || {
        let started = jiff::Timestamp::now();
        hunt(&github, "--store --set schedule.requestsBeforeStopping=1");
        let sent = rig.json("sendra-out/run.har")["log"]["entries"][0]["startedDateTime"].take();
        serde_json::from_value::<jiff::Timestamp>(sent).unwrap().duration_since(started).as_secs_f64()
    };
    times_parsing("the first request on GitHub's document", medians(5, first_request, || parsing(&text)));
}

pub fn coverage(rig: &Rig) {
    rig.write_har("traffic.har", 100_000);
    let text = std::fs::read_to_string(rig.path("traffic.har")).unwrap();
    let measure = || rig.run(SENDRA, &format!("coverage {} traffic.har", petstore()), &[0]).seconds;
    times_parsing("coverage of 100,000 entries", medians(5, measure, || parsing(&text)));
}

pub fn drift(_: &Rig) {
    for (megabytes, unordered) in [(10, false), (10, true), (100, false), (100, true)] {
        let (old, new) = (records(megabytes * 1000, 1, false), records(megabytes * 1000, 2, unordered));
        let noise: Noise =
            serde_json::from_value(if unordered { json!({"unordered": ["$"]}) } else { json!({}) }).unwrap();
        let headers = || [("content-type", "application/json")].into_iter().collect();
        let comparing = || {
            let (old, new) = (Response::new(200, headers(), old.as_str()), Response::new(200, headers(), new.as_str()));
            seconds(|| {
                let (old, new) = (Reply::of(&old), Reply::of(&new));
                assert!(compare(&old, &new, &noise, None).change.is_some());
                (old, new)
            })
        };
        let what = format!("two replies of {megabytes} MB{}", if unordered { ", unordered" } else { "" });
        times_parsing(&what, medians(5, comparing, || parsing(&old) + parsing(&new)));
    }
}
