//! `sendra generate`, and running what it wrote.

use serde_json::json;

use crate::support::{Demo, Project, Reply, Server, column};

#[test]
fn a_generated_suite_finds_the_planted_bugs_and_passes_on_the_fixed_api() {
    let (buggy, fixed, project) = (Demo::start("buggy"), Demo::start("fixed"), Project::new());
    project.run(&format!("generate {}/openapi.yaml --out first", buggy.url)).exits(0);
    std::fs::rename(project.path("first"), project.path("moved")).unwrap();
    let report = project.run(&format!("test moved --json --url {}", buggy.url)).exits(4).json();
    let codes: std::collections::BTreeSet<_> =
        column(&report["faults"], "/code").as_array().unwrap().iter().map(|code| code.as_u64().unwrap()).collect();
    assert_eq!(Vec::from_iter(codes), [100, 113, 121, 200, 205, 206, 920, 921]);
    assert_eq!(project.run(&format!("test moved --json --url {}", fixed.url)).exits(0).json()["faults"], json!([]));
    project.write("count.yaml", "{method: GET, url: '{{base_url}}/statistics', assertions: {json: {$.books: 3}}}");
    project.run(&format!("test count.yaml --url {}", fixed.url)).exits(0);
}

const NOTES: &str = "
openapi: 3.0.3
paths:
  /notes:
    post: {responses: {201: {description: a, content: {application/json: {schema: {properties: {id: {type: integer}, title: {type: string}}}}}}}}
  /notes/{id}:
    get: {operationId: read, parameters: [{name: id, in: path, required: true, schema: {type: string}}, {name: n, in: query, schema: {type: integer}}], responses: {200: {description: a}}}
";

#[test]
fn a_case_asks_for_its_thing_by_the_likeliest_member_and_is_skipped_without_one() {
    let project = Project::with(&[("api.yaml", NOTES)]);
    project.run("generate api.yaml --out a").exits(0);
    let using = |hole| project.tree("a/read").iter().filter(|(_, text)| text.contains(hole)).count();
    assert_eq!((using("{{note_id | url}}") > 20, using("{{note_title | url}}")), (true, 0));
    let server = Server::start(|_| Reply::json(201, json!({"id": "", "title": ""})));
    let report = project.run(&format!("test a/read/01-nominal.yaml --json --url {}", server.url)).json();
    assert_eq!((&report["requests"][1]["verdict"], server.lines()), (&json!("skipped"), vec!["POST /notes".into()]));
}

const PETS: &str = "
swagger: '2.0'
host: api.example.com
basePath: /v2
paths:
  /pets:
    get: {operationId: listPets, parameters: [{name: tags, in: query, type: array, minItems: 2, items: {type: string, enum: [a, b]}}, {name: owner, in: query, type: string}], responses: {200: {description: ok}}}
    post: {operationId: addPet, parameters: [{name: pet, in: body, required: true, schema: {$ref: 'parts/pet.yaml'}}], responses: {201: {description: ok}}}
    delete: {operationId: dropPets, responses: {204: {description: ok}}}
  /broken: {get: {parameters: [{$ref: '#/nowhere'}]}}
";

fn pets() -> Project {
    Project::with(&[
        ("api.yaml", PETS),
        (
            "parts/pet.yaml",
            "{type: object, required: [name], properties: {name: {$ref: 'name.yaml#/Name'}, friend: {$ref: 'pet.yaml'}}}",
        ),
        ("parts/name.yaml", "Name: {type: string, maxLength: 40}"),
    ])
}

#[test]
fn a_seed_writes_the_same_bytes_and_nothing_of_a_person_s_is_lost() {
    let project = pets();
    project
        .run("generate api.yaml --out a --seed 5")
        .exits(0)
        .says("GET /broken is skipped: the reference `#/nowhere` leads nowhere (at #/paths/~1broken/get)");
    project.run("generate api.yaml --out b --seed 5").exits(0);
    assert_eq!(project.tree("a"), project.tree("b"));
    assert!(
        project.tree("a/addPet").iter().any(|(_, text)| text.contains("breaks: 'body.name maxLength: 41 characters'"))
    );
    let edited = project.read("a/addPet/01-nominal.yaml") + "tags: [mine]\n";
    project.write("a/addPet/01-nominal.yaml", &edited);
    project.write("a/addPet/own.yaml", "mine");
    project
        .run("generate api.yaml --out a --seed 6 --cases 2")
        .exits(0)
        .says("01-nominal.yaml was written or edited by hand");
    assert_eq!(
        project.tree("a/addPet").into_iter().map(|(name, _)| name).collect::<Vec<_>>(),
        ["01-nominal.yaml", "02-mutation.yaml", "own.yaml"]
    );
    assert_eq!(project.read("a/addPet/01-nominal.yaml"), edited);
}

#[test]
fn requests_go_only_where_the_user_pointed() {
    let (server, project) = (Server::start(|_| Reply::status(401)), pets());
    project.run("generate api.yaml --out a").exits(0);
    std::fs::remove_dir_all(project.path("parts")).unwrap();
    project.run("test a").exits(1).says("give the API's address with --url");
    // Were the guard to fail, the proxy would get the request, and nothing would leave this machine.
    project
        .run(&format!("test a --url http://api.test --proxy {}", server.url))
        .exits(1)
        .says("--allow-writes")
        .says("read-only plan");
    project
        .run(&format!("campaign a/openapi.sendra.json --url http://api.test --proxy {}", server.url))
        .exits(2)
        .says("--allow-writes");
    assert_eq!(server.lines(), [""; 0]);
    project
        .run(&format!("test a --url {}", server.url))
        .exits(1)
        .says("every generated request that was meant to succeed was refused");
    assert!(server.lines().iter().all(|line| line.starts_with("GET /v2/pets") || line == "POST /v2/pets"));
    assert!(
        server.lines().iter().any(|line| line.contains("tags=a,"))
            && server.calls().iter().any(|call| call.json()["name"].as_str().is_some_and(|name| name.len() == 41))
    );
}

#[test]
fn plans_and_dictionaries_are_followed_or_refused() {
    let project = pets();
    let plan = project.run("generate --print-campaign").exits(0).stdout;
    project.write(
        "words.yaml",
        "version: 1\nname: w\nkeyedBy: operationAndParameter\nvalues: {listPets: {owner: [NO], nope: [1]}}",
    );
    project.write(
        "plan.yaml",
        format!(
            "{plan}operations: {{methods: [get, delete], only: [listPets, listPet, dropPets], exclude: [DELETE /pets]}}"
        ),
    );
    project
        .run("generate api.yaml --out a --campaign plan.yaml --dictionary words.yaml")
        .exits(0)
        .says("did you mean `listPets`?")
        .says("`nope` of `listPets` is no input")
        .says("for 1 operation");
    assert!(project.tree("a/listPets").iter().any(|(_, text)| text.contains("owner=NO")));
    for (change, cause) in [
        (plan.replace("share: 10", "share: 11"), "add up to 101"),
        (format!("{plan}operations: {{exclude: [dropPet]}}"), "did you mean `dropPets`?"),
    ] {
        project.write("plan.yaml", change);
        project.run("generate api.yaml --out b --campaign plan.yaml").exits(2).says(cause);
    }
    assert!(!project.path("b").exists());
}

#[test]
fn a_list_of_lists_follows_both_collection_formats() {
    let items = "{type: array, collectionFormat: ssv, minItems: 2, maxItems: 2, items: {type: integer, enum: [7]}}";
    let parameter =
        format!("{{name: n, in: query, required: true, type: array, minItems: 2, maxItems: 2, items: {items}}}");
    let document = format!("{{swagger: '2.0', paths: {{/a: {{get: {{parameters: [{parameter}]}}}}}}}}");
    let (server, project) = (Server::echo(), Project::with(&[("api.yaml", &document)]));
    project.run("generate api.yaml --out suite --cases 1").exits(0);
    project.run(&format!("test suite --url {} --coverage c.json", server.url)).exits(0);
    assert_eq!(server.lines(), ["GET /a?n=7%207,7%207"]);
    assert!(!project.read("c.json").contains(r#""broken": true"#));
}
