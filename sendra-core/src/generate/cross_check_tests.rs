//! Tests generated values against the jsonschema crate, and requests against being saved and read back.

use std::path::{Path, PathBuf};

use rand::RngExt;
use serde_json::{Value, json};

use super::*;
use super::{aim, fuzzing, nominal, wire};
use crate::exchange::{Intent, Secrets};
use crate::openapi::{Document, Operation, Received};
use crate::request::{Environment, RequestFile, Scope};
use crate::text::{files, stored, yaml};

fn generator(text: &str, seed: u64) -> Generator {
    let mut config = GeneratorConfig { seed, ..GeneratorConfig::default() };
    // Nothing is sent, so ids may be broken in every way too.
    config.settings.safety.only_own_data = false;
    Generator::new(Document::parse(text).unwrap().into(), config).unwrap()
}

/// Some drafts by chance, and one for each target.
fn drafts(generator: &Generator, operation: &Operation, most: usize) -> Vec<Draft> {
    let sources = &generator.config.plan.strategies[0].sources;
    let mut context =
        Context { rng: generator.rng(operation, 0, 0), sources, pool: None, hints: None, optional_chance: 0.0 };
    let Ok(base) = nominal::generate(generator, operation, &mut context) else { return vec![] };
    let analysis = generator.analysis(operation);
    let targets = analysis
        .valid_targets
        .iter()
        .take(most)
        .chain(analysis.invalid_targets.iter().take(most))
        .filter(|_| matches!(base.intent, Intent::Acceptable));
    let mut all: Vec<_> = targets.filter_map(|&target| aim::at(generator, &base, target, &mut context)).collect();
    for _ in 0..most / 4 {
        context.optional_chance = context.rng.random();
        all.extend(nominal::generate(generator, operation, &mut context));
        all.extend(fuzzing::fuzz(generator, &base, &mut context));
    }
    all
}

#[test]
fn a_request_written_out_and_read_back_sends_the_same_bytes() {
    let fields = json!({"type": "object", "properties": {
        "text": {"type": "string", "example": "{{a}} ${B} {{'{{'}} {{{ }}"}, "{{key}}": {"type": "number"}, "list": {"type": "array", "items": {"enum": ["null", "1.10", "~", " x", "<<", "a: b", "#"]}},
        "file": {"type": "string", "format": "binary"}, "any": {}, "count": {"type": "integer", "format": "int64", "maximum": 5},
    }});
    let places = ["query", "header", "cookie"].map(
        |place| json!({"name": format!("in-{place}"), "in": place, "schema": {"type": "string", "example": "{{x}}"}}),
    );
    let operation = |media: &str| json!({"post": {"parameters": places, "requestBody": {"required": true, "content": {media: {"schema": fields}}}}});
    let media = [
        "application/json",
        "application/x-www-form-urlencoded",
        "multipart/form-data",
        "multipart/mixed",
        "application/xml",
        "text/plain",
    ];
    let paths: serde_json::Map<_, _> =
        media.iter().enumerate().map(|(n, media)| (format!("/a b/{n}/{{id}}"), operation(media))).collect();
    let (environment, secrets, mut checked) = (Environment::default(), Secrets::default(), 0);
    let mut scope = Scope::new(&environment, &secrets);
    scope.base_url = Some("http://localhost");
    for generator in (0..3).map(|seed| generator(&json!({"openapi": "3.1.0", "paths": paths}).to_string(), seed)) {
        for draft in generator.document.operations.iter().flat_map(|operation| drafts(&generator, operation, 200)) {
            let text = RequestFile::single(wire::template(&generator.document, &draft).unwrap()).to_yaml().unwrap();
            let mut read = RequestFile::parse(&text).unwrap().requests.remove(0);
            scope.render_request(&mut read).unwrap();
            assert_eq!(
                read.prepare(Path::new("."), &secrets).ok(),
                wire::prepared(&generator.document, &draft),
                "{text}"
            );
            checked += 1;
        }
    }
    assert!(checked > 1500, "{checked}");
}

fn shared(folder: &str) -> Vec<PathBuf> {
    let root =
        PathBuf::from(std::env::var_os("SENDRA_SHARED").expect("SENDRA_SHARED names the folder of public test files"));
    let mut found: Vec<_> = root
        .join(folder)
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_file())
        .collect();
    found.sort();
    found
}

fn follow<'a>(root: &'a Value, mut value: &'a Value) -> &'a Value {
    for _ in 0..20 {
        let target = value["$ref"].as_str().and_then(|reference| {
            root.pointer(&percent_encoding::percent_decode_str(reference.strip_prefix('#')?).decode_utf8_lossy())
        });
        value = target.unwrap_or(value);
    }
    value
}

/// An OpenAPI schema as plain JSON Schema, with what it refers to gathered into `definitions`.
fn translate(
    root: &Value,
    schema: &Value,
    definitions: &mut serde_json::Map<String, Value>,
    read_only: &[String],
) -> Value {
    let Some(keywords) = schema.as_object() else { return schema.clone() };
    let parts =
        std::iter::once(schema).chain(schema["allOf"].as_array().into_iter().flatten().map(|part| follow(root, part)));
    let properties = parts.flat_map(|part| part["properties"].as_object().into_iter().flatten());
    let read_only: Vec<_> = properties
        .filter(|(_, inner)| inner["readOnly"] == true || follow(root, inner)["readOnly"] == true)
        .map(|(name, _)| name.clone())
        .chain(read_only.iter().cloned())
        .collect();
    let mut plain = serde_json::Map::new();
    for (keyword, value) in keywords {
        let translated = match (keyword.as_str(), value) {
            ("$ref", Value::String(reference)) => {
                let name = crate::text::sha256(format!("{reference}{read_only:?}").as_bytes());
                if definitions.insert(name.clone(), definitions.get(&name).cloned().unwrap_or_default()).is_none() {
                    let target = follow(root, schema);
                    definitions[&name] = if target.get("$ref").is_some() {
                        json!({})
                    } else {
                        translate(root, target, definitions, &read_only)
                    };
                }
                format!("#/definitions/{name}").into()
            }
            ("properties" | "patternProperties", Value::Object(map)) => map
                .iter()
                .filter(|(_, inner)| inner.is_object() || inner.is_boolean())
                .map(|(name, inner)| (name.clone(), translate(root, inner, definitions, &[])))
                .collect(),
            ("allOf" | "anyOf" | "oneOf" | "prefixItems" | "items", Value::Array(list)) => list
                .iter()
                .map(|inner| translate(root, inner, definitions, if keyword == "allOf" { &read_only } else { &[] }))
                .collect(),
            ("items" | "additionalProperties" | "not", _) => translate(root, value, definitions, &[]),
            ("required", Value::Array(names))
                if names.iter().any(|name| !read_only.iter().any(|hidden| name == hidden)) =>
            {
                names.iter().filter(|name| !read_only.iter().any(|hidden| *name == hidden)).cloned().collect()
            }
            ("type", _) if value == "file" => "string".into(),
            ("format", _) if value == "url" => "uri".into(),
            ("format", Value::String(format))
                if !crate::schema::near_misses(format).is_empty()
                    || ["int32", "int64", "float"].contains(&format.as_str()) =>
            {
                value.clone()
            }
            ("enum", Value::Array(values)) if values.is_empty() || schema["type"] == "array" => continue,
            ("required" | "format" | "$schema" | "id" | "description" | "examples" | "title", _) => continue,
            _ => value.clone(),
        };
        plain.insert(keyword.clone(), translated);
    }
    if schema["nullable"] == true || schema["x-nullable"] == true {
        json!({"anyOf": [{"type": "null"}, plain]})
    } else {
        plain.into()
    }
}

fn validator(schema: &Value, is_2020: bool) -> Option<jsonschema::Validator> {
    let within =
        |most: f64| move |number: &serde_json::Number| number.as_f64().is_some_and(|number| number.abs() <= most);
    let options = jsonschema::options()
        .with_draft(if is_2020 { jsonschema::Draft::Draft202012 } else { jsonschema::Draft::Draft4 })
        .should_validate_formats(true);
    let is_int = |fits: fn(i64) -> bool| {
        move |number: &serde_json::Number| {
            number.is_f64() && number.as_f64().is_some_and(|number| number.abs() < 2e9)
                || number.as_i64().is_some_and(fits)
        }
    };
    // Draft 4 has no `duration`.
    let duration =
        jsonschema::draft202012::options().should_validate_formats(true).build(&json!({"format": "duration"})).ok()?;
    let options = options
        .with_format("duration", move |text: &str| duration.is_valid(&text.into()))
        .with_number_format("int32", is_int(|number| i32::try_from(number).is_ok()))
        .with_number_format("int64", is_int(|_| true))
        .with_number_format("float", within(3.5e38));
    options.with_format("uuid", |text: &str| text.len() == 36 && uuid::Uuid::parse_str(text).is_ok()).build(schema).ok()
}

/// How many drafts were confirmed, and those that the oracle disagrees about.
#[derive(Default, Debug)]
struct Score {
    valid: usize,
    invalid: usize,
    wrong: Vec<String>,
}

impl Score {
    /// `oracle` gives the validator of a parameter by index or, past those, of a body by media type.
    fn check(
        &mut self,
        generator: &Generator,
        operation: &Operation,
        oracle: &dyn Fn(usize) -> Option<jsonschema::Validator>,
    ) {
        let validators: Vec<_> = (0..operation.parameters.len() + operation.bodies.len()).map(oracle).collect();
        for draft in drafts(generator, operation, 40) {
            let inputs = generator.document.decode(operation, &wire::prepared(&generator.document, &draft).unwrap());
            let body = if let Received::Value(media, value) = &inputs.body {
                Some((operation.parameters.len() + media, value))
            } else {
                None
            };
            let given = inputs
                .parameters
                .iter()
                .enumerate()
                .filter_map(|(index, value)| Some((index, value.as_ref()?)))
                .chain(body);
            let verdicts: Option<Vec<_>> =
                given.map(|(index, value)| Some(validators[index].as_ref()?.is_valid(value))).collect();
            let is_lacking = operation
                .parameters
                .iter()
                .zip(&inputs.parameters)
                .any(|(parameter, value)| parameter.required && value.is_none());
            let is_unreadable = matches!(inputs.body, Received::Malformed(_) | Received::Undeclared)
                || (operation.body_required && matches!(inputs.body, Received::Nothing));
            let Some(is_valid) =
                verdicts.map(|verdicts| verdicts.iter().all(|valid| *valid) && !is_lacking && !is_unreadable)
            else {
                continue;
            };
            match (&draft.intent, is_valid) {
                // One that does not read back as valid is written as a push, and claims nothing.
                (Intent::Acceptable, _) if wire::is_invalid(&generator.document, &draft) != Some(false) => {}
                (Intent::Acceptable, true) => self.valid += 1,
                (Intent::Broken(_), false) => self.invalid += 1,
                (Intent::Acceptable | Intent::Broken(_), _) => self.wrong.push(
                    crate::text::cut(
                        &format!("{} {}: {} {inputs:?}", generator.document.title, operation.name, draft.remark),
                        400,
                    )
                    .into(),
                ),
                _ => {}
            }
        }
    }

    fn assert(self, least: usize) {
        println!("{} valid and {} invalid requests confirmed", self.valid, self.invalid);
        assert!(
            self.wrong.is_empty(),
            "{} disagreements:\n{}",
            self.wrong.len(),
            self.wrong[..self.wrong.len().min(30)].join("\n")
        );
        assert!(self.valid > least && self.invalid > least);
    }
}

#[test]
#[ignore = "needs the public test files"]
fn values_for_public_documents_are_what_they_claim() {
    let mut score = Score::default();
    for path in ["features", "services", "large"].iter().flat_map(|kind| shared(&format!("documents/{kind}"))) {
        let text = files::read_text(&path).unwrap();
        let (generator, root) = (generator(&text, 1), yaml::any_value(&text).unwrap());
        for operation in &generator.document.operations {
            let item = follow(&root, &root["paths"][&operation.path]);
            let source = &item[operation.method.to_lowercase()];
            let declared: Vec<_> = [source, item]
                .iter()
                .flat_map(|holder| holder["parameters"].as_array().into_iter().flatten())
                .map(|parameter| follow(&root, parameter))
                .collect();
            let schema = |index: usize| match operation.parameters.get(index) {
                Some(own) => declared
                    .iter()
                    .find(|found| found["name"] == own.name && found["in"] == own.location.name())
                    .map(|found| found["content"].as_object().and_then(|media| media.values().next()).unwrap_or(found))
                    .map(|holder| holder.get("schema").unwrap_or(holder)),
                None => declared
                    .iter()
                    .find(|found| found["in"] == "body")
                    .copied()
                    .or(follow(&root, &source["requestBody"])["content"]
                        .get(&operation.bodies[index - operation.parameters.len()].media_type))?
                    .get("schema"),
            };
            score.check(&generator, operation, &|index| {
                let mut definitions = serde_json::Map::new();
                let plain = translate(&root, schema(index)?, &mut definitions, &[]);
                validator(
                    &json!({"allOf": [plain], "definitions": definitions}),
                    root["openapi"].as_str().is_some_and(|version| version >= "3.1"),
                )
            });
        }
    }
    score.assert(10_000);
}

#[test]
#[ignore = "needs the public test files"]
fn values_for_the_json_schema_suite_are_what_they_claim() {
    let mut score = Score::default();
    for (draft, version) in [("draft4", "3.0.3"), ("draft2020-12", "3.1.0")] {
        for group in shared(&format!("suites/json-schema/{draft}"))
            .iter()
            .flat_map(|path| stored::read_value(path).unwrap().as_array().unwrap().clone())
        {
            let (mut schema, is_2020) = (group["schema"].clone(), version == "3.1.0");
            // Inside a document, `#` is the document's root unless the schema has an id, which 3.0 cannot give it.
            if (!is_2020 && schema.to_string().contains("$ref"))
                || schema["$schema"].as_str().is_some_and(|dialect| dialect.contains("localhost"))
            {
                continue;
            }
            schema
                .as_object_mut()
                .filter(|_| is_2020)
                .map(|keywords| keywords.entry("$id").or_insert("https://example.com/schema".into()));
            let body = json!({"required": true, "content": {"application/json": {"schema": schema}}});
            let generator = generator(&json!({"openapi": version, "info": {"title": group["description"]}, "paths": {"/": {"post": {"requestBody": body}}}}).to_string(), 1);
            let is_checked = |format: &str| !crate::schema::near_misses(format).is_empty();
            if generator.document.issues.is_empty()
                && schema["format"].as_str().is_none_or(is_checked)
                && (is_2020 || schema["enum"] != json!([]))
            {
                score.check(&generator, &generator.document.operations[0], &|_| validator(&schema, is_2020));
            }
        }
    }
    score.assert(1000);
}
