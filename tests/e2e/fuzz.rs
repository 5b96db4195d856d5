//! Feeds the parsers that we wrote with damaged input. `FUZZ_SECONDS` makes each search go on that long.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use sendra_core::generate::{Cases, Generator, GeneratorConfig};
use sendra_core::openapi::Document;
use sendra_core::run::{Options, Runner, Suite};
use serde_json::json;

use crate::support::Project;

const PIECES: &str = "{{ }} { } | ' \" \\ $ $' % %2 %FF ~ ~1 # / .. ? & = ; : @ - -- * é 😀 \u{202e} \0 \n \\u12 \\x 0 9999999999999999999999";

/// Calls `parse` with the samples, each cut, spliced and sprinkled with awkward pieces.
fn fuzz(samples: &[&str], parse: impl Fn(&str)) {
    let (seconds, started) =
        (std::env::var("FUZZ_SECONDS").map_or(0, |seconds| seconds.parse().unwrap()), std::time::Instant::now());
    let (mut rng, pieces) = (StdRng::seed_from_u64(seconds), PIECES.split(' ').chain([" "]).collect::<Vec<_>>());
    let mut rounds = 0;
    while rounds < 300 || started.elapsed().as_secs() < seconds {
        rounds += 1;
        let mut text: Vec<char> = samples.choose(&mut rng).unwrap().chars().collect();
        for _ in 0..rng.random_range(1..5) {
            let start = rng.random_range(0..=text.len());
            let end = text.len().min(start + rng.random_range(0..4));
            let source = if rng.random_ratio(1, 8) { samples } else { &pieces };
            text.splice(start..end, source.choose(&mut rng).unwrap().chars());
        }
        let text = String::from_iter(text);
        assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| parse(&text))).is_ok(), "{text:?}");
    }
    println!("{rounds} rounds");
}

#[test]
fn templates() {
    let project = Project::new();
    let runner = Runner::new(Options { dry_run: true, ..Options::default() }).unwrap();
    fuzz(&["{{a}}/{{ a | url }}", "{{a | json}}", "{{'{{'}}{{$uuid}}"], |text| {
        let request =
            json!({"name": "n", "method": "PUT", "url": format!("http://127.0.0.1:1/{text}"), "json": [text]});
        project.write("a.yaml", json!({"variables": {"a": "b/é"}, "requests": [request]}).to_string());
        let report =
            runner.test(&Suite { paths: vec![project.path("a.yaml")], ..Suite::default() }, &|_, _| {}).unwrap().report;
        assert_eq!(report.requests.len() + report.refused.len(), 1);
    });
}

#[test]
fn curl_commands() {
    let samples = [
        "curl -sS -XPOST 'http://a.example/b?c=d' -H 'Authorization: Bearer abcdef' --data-raw $'{\"a\":\\n\\u00e9}'",
        "curl -u a:b -F 'f=@a.png;type=image/png' -F a=b -b 'c=d; e=f' \\\n a.example",
        "curl -G --data-urlencode a=b --json {} ^\"http://u:p@a.example^\"",
    ];
    fuzz(&samples, |text| {
        if let Ok(written) = sendra_core::import::curl(text).and_then(|imported| imported.to_yaml()) {
            sendra_core::request::RequestFile::parse(&written).unwrap();
        }
    });
}

#[test]
fn references() {
    fuzz(&["#/components/schemas/a~1b", "#/components/schemas/c/properties/d", "#name", "#/paths/~1a/post"], |text| {
        let body = json!({"required": true, "content": {"application/json": {"schema": {"$ref": text}}}});
        let paths = json!({"/a": {"post": {"requestBody": body}}, "/b": {"get": {"parameters": [{"$ref": text}]}}, "/c": {"get": {}}});
        let schemas = json!({"a/b": {"$anchor": "name"}, "c": {"properties": {"d": {"$ref": text}}}});
        let Ok(document) = Document::parse(
            &json!({"openapi": "3.1.0", "paths": paths, "components": {"schemas": schemas}}).to_string(),
        ) else {
            return;
        };
        assert!(document.operation("GET /c").is_some());
        let document = std::sync::Arc::new(document);
        let generator = Generator::new(document.clone(), GeneratorConfig::default()).unwrap();
        document.operations.iter().for_each(|operation| _ = generator.suite(operation, Cases::Count(2), ""));
    });
}

#[test]
fn routes() {
    fuzz(&["/a/{id}/b", "/a/{name}.{kind}", "/{a}{b}/c:{d}", "/a/1.json"], |text| {
        let paths = json!({text: {"get": {}}, "/x/{a}.{b}": {"get": {}}, "/plain": {"get": {}}});
        let document = Document::parse(&json!({"openapi": "3.0.0", "paths": paths}).to_string()).unwrap();
        for path in [text, &format!("/x/{text}"), &text.replace(['{', '}'], "é")] {
            document.route(Some("GET"), path, None);
        }
        assert!(document.route(Some("GET"), "/plain", Some("")).is_some());
    });
}
