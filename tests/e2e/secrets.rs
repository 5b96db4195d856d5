//! A secret in each place where one can enter, and every output on.

use base64::prelude::*;

use crate::support::{Project, Server};

const DOCUMENT: &str = "
openapi: 3.0.0
security: [{key: []}]
components: {securitySchemes: {key: {type: apiKey, in: query, name: k}}}
paths:
  /echo: {post: {requestBody: {content: {application/json: {schema: {properties: {line: {type: string}}}}}}, responses: {200: {content: {application/json: {schema: {properties: {line: {type: integer}, headers: {type: string}}}}}}}}}
";
const REQUESTS: &str = "
secret_variables: [marked]
variables: {marked: 'planted/marked \"é'}
defaults: {assertions: {json: {$: nothing}}, snapshot: true}
requests:
  - {name: bearer, method: POST, url: '{{base_url}}/echo', auth: {bearer: planted-bearer}, post_request: 'print(response.body); throw response.body'}
  - {name: basic, method: POST, url: '{{base_url}}/echo', auth: {basic: {user: ana, pass: planted+basic}}}
  - {name: key, method: POST, url: '{{base_url}}/echo', auth: {api_key: {in: query, name: q, value: planted&query}}}
  - {name: header, method: POST, url: '{{base_url}}/echo', headers: {X-Api-Key: planted-header, Cookie: sid=planted-cookie}}
  - {name: variables, method: POST, url: '{{base_url}}/echo?m={{marked}}', json: ['{{env}}', '{{dotenv}}', '{{flag}}', '{{password}}', '{{marked}}'], capture: {copy: '$.json[0]'}}
  - {name: literal, method: POST, url: '{{base_url}}/echo?access_token=planted-in-url', query: {api_key: planted-in-query}}
  - {name: form, method: POST, url: '{{base_url}}/echo', form: {m: '{{marked}}'}}
";

#[test]
fn no_output_holds_a_secret() {
    let server = Server::echo();
    let project = Project::with(&[
        ("in/api.yaml", DOCUMENT),
        ("in/a.yaml", REQUESTS),
        ("in/.env", "FROM_FILE=planted-dotenv"),
        (".sendra/environments/default.yaml", "{password: none, env: '${FROM_PROCESS}', dotenv: '${FROM_FILE}'}"),
        (".sendra/config.yaml", "headers: {X-Auth-Token: planted-config}"),
    ]);
    project.write(
        "in/b.yaml",
        format!(
            "{{method: POST, url: '{}/echo', assertions: {{status: 1}}}}",
            server.url.replace("//", "//ana:planted-url@")
        ),
    );
    project.write(
        "in/c.yaml",
        project.read("in/b.yaml").replace("planted-url", "planted-verbatim").replacen('{', "{verbatim: true, ", 1),
    );
    project.write("in/d.yaml", REQUESTS.replace("assertions: {json: {$: nothing}}, ", ""));
    let sending = format!(
        "--url {} -v -H 'X-Tenant: planted-flag-header' --auth header:X-Other=planted-auth --secret flag=planted-flag --var password=planted-var --env-file in/.env",
        server.url
    );
    let (spec, exports) =
        ("--spec in/api.yaml --auth planted=scheme==".replace("planted=", "key=planted"), |name: &str| {
            format!("--junit out/{name}.xml --markdown out/{name}.md --html out/{name}.html --annotations")
        });
    let mut seen = String::new();
    for line in [
        format!("run in/a.yaml {sending}"),
        format!("run in/a.yaml --dry-run {sending}"),
        format!("run in/b.yaml --dry-run --json {sending}"),
        format!("accept in/d.yaml {sending}"),
        format!(
            "test in -o full {sending} {spec} {} --report out/r.yaml --har out/t.har --coverage out/c.json",
            exports("test")
        ),
        format!("test in --json --show-captures {sending} {spec}"),
        "diff out/r.yaml out/all.json --html out/diff.html".into(),
        "import har out/t.har".into(),
        "coverage in/api.yaml out/t.har --json".into(),
        format!("generate in/api.yaml --out out/generated {sending}"),
        format!(
            "campaign in/api.yaml --budget 1s --out out/campaign --store --auth planted-sole-key {sending} {}",
            exports("campaign")
        ),
    ] {
        let output = project.run_with(&line, &[("FROM_PROCESS", "planted-process")]);
        assert!(matches!(output.code, Some(0 | 1 | 4)) && !output.stdout.is_empty(), "{line}: {}", output.stderr);
        if line.contains("--show-captures") {
            project.write("out/all.json", &output.stdout);
        }
        seen.extend([output.stdout, output.stderr]);
    }
    seen.extend(project.tree("out").into_iter().map(|(_, text)| text).chain([project.read("in/d.yaml.snap.json")]));
    assert!(seen.contains("REDACTED-AUTH.header.X-Other"));
    for leak in [
        "planted".into(),
        BASE64_STANDARD.encode("ana:planted-verbatim"),
        BASE64_STANDARD.encode("ana:planted+basic"),
        BASE64_STANDARD.encode("ana:planted-url"),
    ] {
        assert_eq!(
            seen.find(&leak)
                .map(|at| &seen[seen.floor_char_boundary(at.saturating_sub(200))..seen.floor_char_boundary(at + 40)]),
            None
        );
    }
}

#[test]
fn checks_judge_the_real_value_and_a_flag_shows_it() {
    let (server, project) = (
        Server::echo(),
        Project::with(&[(
            "a.yaml",
            "{method: POST, url: '{{base_url}}/a', auth: {bearer: hunter22}, body: 'pin={{pin}}', assertions: {json: {$.headers.authorization: Bearer hunter22}}}",
        )]),
    );
    let flags = format!("a.yaml --url {} --secret pin=12", server.url);
    project.run(&format!("test {flags}")).exits(0);
    project.run(&format!("run {flags} --dry-run")).says("Bearer REDACTED-AUTH").says("pin=REDACTED-AUTH");
    project.run(&format!("run {flags} --dry-run --show-secrets")).says("Bearer hunter22").says("pin=12");
}

#[test]
fn a_secret_is_masked_as_a_server_reads_it_from_a_url_or_quotes_it_again() {
    let server = Server::start(|call| {
        let query: Vec<_> = url::form_urlencoded::parse(call.target.as_bytes()).collect();
        let echo = serde_json::json!([query, String::from_utf8_lossy(&call.body)]).to_string().replace('é', "\\u00e9");
        crate::support::Reply::json(200, echo.into())
    });
    let project = Project::with(&[("a.yaml", "{method: POST, url: '{{base_url}}/?k={{p}}', json: ['{{p}}']}")]);
    for secret in ["planted+1==", "planted#2", "planted+3&more", "planted%344", "planted\"é5"] {
        let mut command = project.command(&format!("run a.yaml --url {}", server.url));
        let shown =
            String::from_utf8(command.args(["--secret", &format!("p={secret}")]).output().unwrap().stdout).unwrap();
        assert!(shown.contains("REDACTED") && !shown.contains("planted"), "{shown}");
    }
}

#[test]
fn secrets_in_a_login_and_in_addresses_on_the_command_line_are_masked() {
    let server = Server::start(|_| {
        crate::support::Reply::json(503, serde_json::json!({"t": "a", "refresh_token": "planted-1"}))
    });
    let login =
        "requests: [{name: a, method: POST, url: '{{base_url}}', json: {client_secret: planted-2}}]\ngrants: {}";
    let (project, url) = (Project::with(&[("a.yaml", login)]), &server.url);
    for line in [
        format!("test a.yaml --json --har a.har --url {url}"),
        format!("campaign {url}/api?api_key=planted-3"),
        format!("test a.yaml --wait-for {} --wait-timeout 1ms", url.replace("//", "//a:planted-4@")),
    ] {
        let output = project.run(&line).says("REDACTED");
        assert!(![output.stdout, output.stderr, project.read("a.har")].concat().contains("planted"), "{line}");
    }
}

#[test]
fn a_file_is_not_printed_before_the_secrets_of_later_files_are_known() {
    let server = Server::start(|_| crate::support::Reply::json(200, serde_json::json!(["planted-1"])));
    let post = "name: a, method: POST, url: '{{base_url}}'";
    let capturing = |name: &str| format!("[{{{post}, capture: {{{name}: '$[0]'}}}}]");
    let oauth = "grant_type: client_credentials, token_url: '{{base_url}}', client_id: a, client_secret: planted-1";
    for later in [
        format!("{{secret_variables: [x], requests: {}}}", capturing("x")),
        format!("{{requests: {}}}", capturing("access_token")),
        format!("{{setup: ../declares.yaml, requests: {}}}", capturing("x")),
        format!("{{setup: ../tears_down.yaml, {post}}}"),
        format!("{{secret_variables: [y], variables: {{y: planted-1}}, requests: [{{{post}}}]}}"),
        format!("{{data: ../rows.csv, secret_variables: [pin], requests: [{{{post}}}]}}"),
        format!("{{{post}, headers: {{X-Api-Key: planted-1}}}}"),
        format!("{{{post}, auth: {{bearer: planted-1}}}}"),
        format!("{{{post}, auth: {{oauth: {{{oauth}}}}}}}"),
        format!("{{{post}, json: {{password: planted-1}}}}"),
    ] {
        let project = Project::with(&[
            ("t/a.yaml", &format!("{{{post}, assertions: {{json: {{$: 0}}}}}}")),
            ("t/b.yaml", &later),
            ("rows.csv", "pin\nother\nplanted-1\n"),
            ("declares.yaml", &format!("{{secret_variables: [x], requests: [{{{post}}}]}}")),
            (
                "tears_down.yaml",
                &format!("{{requests: [{{{post}}}], teardown: {}}}", capturing("token").replace("name: a", "name: z")),
            ),
        ]);
        let output = project.run(&format!("test t -j1 --url {}", server.url));
        assert!(
            output.stdout.contains("REDACTED") && !output.stdout.contains("planted"),
            "{later}\n{}{}",
            output.stdout,
            output.stderr
        );
    }
}

#[test]
fn a_dry_run_masks_the_secret_of_an_oauth_client() {
    let oauth = "grant_type: client_credentials, token_url: 'http://localhost', client_id: a, client_secret: planted-1";
    let file = format!("{{method: POST, url: 'http://localhost', json: [planted-1], auth: {{oauth: {{{oauth}}}}}}}");
    let output = Project::with(&[("a.yaml", &file)]).run("run a.yaml --dry-run").exits(0);
    assert!(!output.stdout.contains("planted"), "{}", output.stdout);
}
