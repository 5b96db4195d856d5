//! Digest, SigV4, netrc, a person's OAuth sign-in, and other ways to a host.

use std::collections::HashMap;

use serde_json::json;

use crate::support::{Project, Reply, Server};

const GET: &str = "{method: GET, url: 'http://api.test:81/a', assertions: {status: 200}}";

#[test]
fn a_digest_challenge_is_answered_only_at_its_own_origin() {
    let guarded = |call: &crate::support::Call| match call.header("authorization") {
        "" => Reply::status(401).with("WWW-Authenticate", r#"Digest realm="r", nonce="n""#),
        answer => Reply::json(200, json!(answer.contains(r#"uri="/a?b=1""#))),
    };
    let (server, other) = (Server::start(guarded), Server::start(guarded));
    let file = "{method: GET, url: '{{base_url}}/a?b=1', auth: {digest: {user: ada, pass: hunter2-x}}, assertions: {json: {$: true}}}";
    let project = Project::with(&[("a.yaml", file)]);
    project.run_on(&server, "test a.yaml").exits(0);
    let target = other.url.clone();
    project.run_on(&Server::start(move |_| Reply::status(302).with("Location", &target)), "test a.yaml").exits(4);
    assert_eq!(other.calls().len(), 1);
}

#[test]
fn an_environment_can_sign_each_request() {
    let auth = "auth: {aws_sigv4: {access_key: AK, secret_key: very-secret, session_token: session-1234, region: r, service: s3}}";
    let project = Project::with(&[
        (".sendra/environments/default.yaml", auth),
        ("a.yaml", &GET.replace("http://api.test:81", "{{base_url}}")),
    ]);
    let server = Server::echo();
    assert!(!project.run_on(&server, "run a.yaml").exits(0).stdout.contains("session-1234"));
    let names =
        "/r/s3/aws4_request, SignedHeaders=host;x-amz-content-sha256;x-amz-date;x-amz-security-token, Signature=";
    assert!(server.calls()[0].header("authorization").contains(names));
}

#[test]
fn a_host_is_reached_at_a_given_address_with_its_own_login() {
    let server = Server::echo();
    let port = server.url.rsplit(':').next().unwrap();
    let project = Project::with(&[
        ("a.yaml", &GET.replace("81", port)),
        ("b.yaml", &GET.replace("api.test:81", &format!("other.test:{port}"))),
    ]);
    project.write(
        ".netrc",
        "machine API.test\r\n  login ada password hunter2-x\r\ndefault login all password everywhere\r\n",
    );
    let pins = format!("--resolve api.test:{port}:127.0.0.1 --resolve other.test:{port}:127.0.0.1");
    project.run(&format!("test a.yaml b.yaml -j1 --netrc {pins}")).exits(0);
    let calls = server.calls();
    assert_eq!(
        [calls[0].header("host"), calls[0].header("authorization")],
        [&format!("api.test:{port}"), "Basic YWRhOmh1bnRlcjIteA=="]
    );
    assert_eq!(calls[1].header("authorization"), "");
    project.run("test a.yaml --resolve api.test").exits(1).says("HOST:PORT:ADDRESS");
}

#[cfg(unix)]
#[test]
fn a_unix_socket_takes_every_request() {
    use std::io::{Read, Write};
    let project = Project::with(&[("a.yaml", GET)]);
    let listener = std::os::unix::net::UnixListener::bind(project.path("api.sock")).unwrap();
    let served = std::thread::spawn(move || {
        let (mut stream, mut head) = (listener.accept().unwrap().0, [0; 1024]);
        let length = stream.read(&mut head).unwrap();
        stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n").unwrap();
        String::from_utf8_lossy(&head[..length]).to_lowercase()
    });
    project.run("test a.yaml --unix-socket api.sock").exits(0);
    assert!(served.join().unwrap().contains("host: api.test:81"));
}

#[cfg(unix)]
#[test]
fn a_person_signs_in_once_and_the_token_is_kept_and_refreshed() {
    use std::os::unix::fs::PermissionsExt;
    let fields = |text: &str| -> HashMap<String, String> {
        let pairs = text.split('&').filter_map(|pair| pair.split_once('='));
        pairs.map(|(name, value)| (name.into(), value.replace("%3A", ":").replace("%2F", "/"))).collect()
    };
    let server = Server::start(move |call| match call.path() {
        "/authorize" => {
            let query = fields(call.target.split_once('?').unwrap().1);
            Reply::status(302)
                .with("Location", format!("{}?code=code-12345&state={}", query["redirect_uri"], query["state"]))
        }
        "/token" => {
            let is_refresh = fields(&String::from_utf8_lossy(&call.body))["grant_type"] == "refresh_token";
            Reply::json(
                200,
                json!({"access_token": if is_refresh { "second-token" } else { "first-token" }, "refresh_token": "again-123"}),
            )
        }
        path => Reply::status(if path == "/later" && call.header("authorization") != "Bearer second-token" {
            401
        } else {
            200
        }),
    });
    let file = "{method: GET, url: '{{base_url}}/{{path}}', assertions: {status: 200}, auth: {oauth: {grant_type: authorization_code, \
        client_id: app, token_url: '{{base_url}}/token', authorization_url: '{{base_url}}/authorize', \
        redirect_uri: 'http://127.0.0.1:0/back', params: {audience: books}}}}";
    let project = Project::with(&[("a.yaml", file), ("browser", "#!/bin/sh\nexec curl -sL \"$1\"\n")]);
    std::fs::set_permissions(project.path("browser"), PermissionsExt::from_mode(0o755)).unwrap();
    let state = project.path("state");
    let run = |path: &str, browser: &str| {
        let variables = [("BROWSER", browser), ("XDG_STATE_HOME", state.to_str().unwrap()), ("PATH", "/usr/bin:/bin")];
        project.run_with(&format!("test a.yaml --var path={path} --url {}", server.url), &variables)
    };
    run("now", "").exits(1).says("signing in needs a browser");
    run("now", "./browser").exits(0).says("Sign in at");
    run("now", "").exits(0);
    run("later", "").exits(0);
    let calls = server.calls();
    let paths: Vec<_> = calls.iter().map(crate::support::Call::path).collect();
    assert_eq!(paths, ["/authorize", "/token", "/now", "/now", "/later", "/token", "/later"]);
    let form = fields(&String::from_utf8_lossy(&calls[1].body));
    assert_eq!([&form["code"], &form["audience"]], ["code-12345", "books"]);
    let challenge = json!({"expect": format!("base64url_encode(hex_decode(sha256({:?}))) == {:?}", form["code_verifier"], fields(&calls[0].target)["code_challenge"])});
    let check: sendra_core::Assertions = challenge.to_string().parse().unwrap();
    assert!(check.evaluate(&sendra_core::Response::default()).passed());
    let stored =
        std::fs::read_dir(state.join("sendra/tokens")).unwrap().map(|entry| entry.unwrap().metadata().unwrap());
    assert_eq!(
        stored.filter(|file| file.len() > 0).map(|file| file.permissions().mode() & 0o777).collect::<Vec<_>>(),
        [0o600]
    );
}
