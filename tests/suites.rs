//! The public test suites and documents in the folder that `SENDRA_SHARED` names.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "tests")]

use std::path::{Path, PathBuf};
use std::process::Command;

use sendra_core::exchange::Exchange;
use sendra_core::generate::{Cases, Generator, GeneratorConfig};
use sendra_core::openapi::{Document, Effect};
use sendra_core::schema::{Dialect, Direction, Mode, standalone};
use sendra_core::text::stored;
use sendra_core::{Assertions, Response, coverage};
use serde_json::{Value, json};

#[path = "e2e/support/mod.rs"]
#[allow(dead_code, reason = "shared with the end-to-end tests")]
mod support;

fn shared(path: &str) -> PathBuf {
    Path::new(&std::env::var_os("SENDRA_SHARED").expect("SENDRA_SHARED names the folder of public test files"))
        .join(path)
}

fn listed(folder: &str) -> Vec<PathBuf> {
    let mut found: Vec<_> =
        shared(folder).read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file()).collect();
    found.sort();
    found
}

/// Cases of things that sendra does not do yet, by the start of their names.
const NOT_YET: [&str; 3] = ["curl_", "postman_", "generate_all_enum_quadratic"];

#[test]
#[ignore = "needs the public test files"]
fn the_self_checking_cases_hold() {
    let mut failed = Vec::new();
    for case in ["cases/wire", "cases/verdicts"].into_iter().flat_map(listed) {
        let name = case.file_name().unwrap().to_str().unwrap();
        if name == "rig.py" || !name.ends_with(".py") || NOT_YET.iter().any(|start| name.starts_with(start)) {
            continue;
        }
        let output = Command::new("python3").arg("-B").arg(&case).arg(env!("CARGO_BIN_EXE_sendra")).output().unwrap();
        let output = support::Output::from(output);
        if output.code != Some(0) {
            failed.push(format!("{name}: {}{}", output.stdout, output.stderr));
        }
    }
    assert!(failed.is_empty(), "{}", failed.join("\n"));
}

#[test]
#[ignore = "needs the public test files"]
fn json_paths_follow_rfc_9535() {
    let suite = stored::read_value(&shared("suites/jsonpath/cts.json")).unwrap();
    let mut failed = Vec::new();
    for case in suite["tests"].as_array().unwrap() {
        let (path, response) =
            (case["selector"].as_str().unwrap(), Response::new(200, Default::default(), case["document"].to_string()));
        let expected = case["result"].as_array().or(case["results"][0].as_array());
        let one = |key: &str, value: Value| {
            serde_json::from_value::<Assertions>(json!({key: {path: value}}))
                .unwrap()
                .evaluate(&response)
                .results
                .remove(0)
        };
        let agrees = match expected {
            None => one("json_exists", true.into()).failure.is_some_and(|failure| failure.contains("JSONPath")),

            Some(values) => {
                one("json_count", values.len().into()).passed
                    && (values.len() != 1
                        || sendra_core::text::json::equal(&one("json", values[0].clone()).actual, &values[0]))
            }
        };
        failed.extend((!agrees).then(|| case["name"].as_str().unwrap()));
    }
    println!("{} JSONPath cases", suite["tests"].as_array().unwrap().len());
    assert_eq!(failed, [""; 0]);
}

#[test]
#[ignore = "needs the public test files"]
fn verdicts_agree_with_the_json_schema_suite() {
    let (mut agreed, mut unsure, mut wrong) = (0, Vec::new(), Vec::new());
    for (draft, dialect) in [("draft4", Dialect::Draft4), ("draft2020-12", Dialect::Draft2020)] {
        // Left out: other dialects and vocabularies, integers beyond 64 bits, draft 4's `1.0` as no integer, and
        // `$id` under unknown keywords, which is where an OpenAPI document keeps its schemas.
        let left_out =
            ["vocabulary", "cross-draft", "format-assertion", "bignum", "zeroTerminatedFloats", "unknownKeyword"];
        let checked_formats =
            ["date", "date-time", "time", "duration", "email", "uuid", "uri", "ipv4", "ipv6", "hostname"];
        for folder in ["", "/optional", "/optional/format"] {
            let (formats, is_named) = (folder.ends_with("format"), |path: &Path, names: &[&str]| {
                names.iter().any(|name| path.file_stem().unwrap() == *name)
            });
            for path in listed(&format!("suites/json-schema/{draft}{folder}")).iter().filter(|path| {
                !is_named(path, &left_out)
                    && (!formats || (is_named(path, &checked_formats) && dialect == Dialect::Draft2020))
            }) {
                for group in stored::read_value(path).unwrap().as_array().unwrap() {
                    let (schemas, root) = standalone(&group["schema"], dialect);
                    for case in group["tests"].as_array().unwrap() {
                        let outcome = schemas.check(
                            root,
                            &case["data"],
                            Mode { formats, trace: true, ..Mode::new(Direction::Neither) },
                        );
                        let name = format!(
                            "{draft}{folder}/{}: {}: {}",
                            path.file_name().unwrap().display(),
                            group["description"],
                            case["description"]
                        );
                        assert!(
                            outcome.valid || outcome.hits.iter().any(|hit| !hit.kept),
                            "no keyword is blamed in {name}"
                        );
                        match outcome.valid == case["valid"] {
                            _ if outcome.unsure => unsure.push((name, group["schema"].to_string())),
                            true => agreed += 1,
                            false => wrong.push(name),
                        }
                    }
                }
            }
        }
    }
    println!("{agreed} verdicts agree; {} need a remote schema, and are unjudged", unsure.len());
    unsure.retain(|(_, schema)| !schema.contains("localhost:1234") && !schema.contains(r#""$ref":"http"#));
    assert_eq!((wrong, unsure), (vec![], vec![]));
}

#[test]
#[ignore = "needs the public test files"]
fn every_document_generates_and_its_suite_covers_its_keywords() {
    let (mut operations, mut skipped, mut keywords, mut classes, mut open) =
        (0, Vec::new(), (0, 0), [0; 3], std::collections::BTreeMap::<String, usize>::new());
    for path in ["features", "services", "large"].iter().flat_map(|kind| listed(&format!("documents/{kind}"))) {
        let document = std::sync::Arc::new(Document::load(path.to_str().unwrap(), &|_| Err("offline".into())).unwrap());
        let mut brief = GeneratorConfig::default();
        brief.settings.safety.only_own_data = false;
        let (generator, covered) =
            (Generator::new(document.clone(), brief).unwrap(), coverage::Coverage::new(&document));
        let unread = document
            .issues
            .iter()
            .filter(|issue| issue.effect == Effect::OperationSkipped)
            .map(|issue| format!("{}: {}", issue.location, issue.message));
        operations += document.operations.len() + unread.clone().count();
        skipped.extend(unread);
        for operation in &document.operations {
            let cases = generator
                .suite(operation, Cases::All, "")
                .map_err(|reason| skipped.push(format!("{}: {reason}", operation.name)))
                .unwrap_or_default();
            for request in cases.iter().flat_map(|case| generator.sends(case)) {
                covered.record(
                    &document,
                    &Exchange::new(request.clone(), Ok(Response::new(200, Default::default(), ""))),
                    Some(""),
                );
            }
        }
        let report = covered.report(&document, &|_| false);
        keywords = (keywords.0 + report.summary.keywords.covered, keywords.1 + report.summary.keywords.total);
        ["Normal", "Positive", "Negative"]
            .iter()
            .enumerate()
            .for_each(|(index, class)| classes[index] += report.keyword_classes[*class]);
        for (operation, row) in report
            .operations
            .iter()
            .flat_map(|operation| operation.rows.iter().map(move |row| (operation, row)))
            .filter(|(_, row)| row.class.is_some() && !row.is_covered())
        {
            *open
                .entry(format!(
                    "{} never {}",
                    row.what.split(' ').next().unwrap(),
                    if row.kept { "broken" } else { "kept" }
                ))
                .or_default() += 1;
            eprintln!(
                "open: {} {} {} {} kept={}",
                path.file_name().unwrap().display(),
                operation.operation,
                row.place,
                row.what,
                row.kept
            );
        }
    }
    println!(
        "{operations} operations, skipped: {skipped:#?}\nkeyword cases: {keywords:?}; Normal, Positive, Negative: {classes:?}\nopen: {open:?}"
    );
    assert!(skipped.len() * 100 <= operations && keywords.0 * 100 >= keywords.1 * 98);
}

#[test]
#[ignore = "needs the public test files"]
fn campaign_reports_follow_the_web_fuzzing_commons() {
    let catalogue = stored::read_value(&shared("suites/wfc/fault_categories.json")).unwrap();
    for kind in sendra_core::faults::CATALOGUE.iter().filter(|kind| kind.code < 900) {
        let entry = catalogue.as_array().unwrap().iter().find(|entry| entry["code"] == kind.code).unwrap();
        assert_eq!(
            [&entry["id"], &entry["descriptiveName"], &entry["testCaseLabel"]],
            [kind.id, kind.descriptive_name, kind.test_case_label]
        );
    }
    let (project, demo) = (support::Project::new(), support::Demo::start("buggy"));
    project.run(&format!("campaign {}/openapi.yaml --budget 2s", demo.url)).exits(1);
    let (schema, report) =
        (stored::read_value(&shared("suites/wfc/report.yaml")).unwrap(), project.json("sendra-out/wfc-report.json"));
    jsonschema::options().should_validate_formats(true).build(&schema).unwrap().validate(&report).unwrap();
    assert!(report["faults"]["totalNumber"].as_u64() > Some(5));
}

#[test]
#[ignore = "needs the public test files"]
fn the_conformance_cases_pass() {
    let output = Command::new("python3")
        .arg("-B")
        .arg(shared("conformance/check.py"))
        .arg(env!("CARGO_BIN_EXE_sendra"))
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    let lines: Vec<_> = text.lines().collect();
    let verdicts = |line: &str| -> Vec<String> {
        line.split([' ', ']']).filter(|word| ["true", "false"].contains(word)).map(str::to_owned).collect()
    };
    let mut differing = Vec::new();
    for report in lines.windows(3) {
        if let Some(case) = report[0].strip_suffix(": requests") {
            let (expected, got) = (verdicts(report[1]), verdicts(report[2]));
            assert_eq!(expected.len(), got.len(), "{text}");
            differing.extend((0..got.len()).filter(|&check| expected[check] != got[check]).map(|check| (case, check)));
        }
    }
    // These checks, by their position in the case, record behaviour of Sendra 0.1.0 that `docs/moving.md` gives up.
    let on_purpose = [
        ("auth-static.yaml", 3),
        ("environment/case.yaml", 6),
        ("gzip.yaml", 1),
        ("hard-error-operands.yaml", 0),
        ("json-operator-shape.yaml", 1),
        ("query.yaml", 0),
        ("query.yaml", 1),
    ];
    // And in `capture-failures.yaml`, an object and a list can now be captured.
    assert!(text.contains(r#"got      {"total": 8, "passed": 0, "failed": 6, "without_assertions": 2,"#), "{text}");
    assert_eq!((&differing[..], lines.last()), (&on_purpose[..], Some(&"55 passed, 7 failed")), "{text}");
}
