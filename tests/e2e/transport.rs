//! TLS, proxies, OAuth, redirects, cookies and encodings.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::json;

use crate::support::{Project, Reply, Server};

const GET: &str = "{method: GET, url: '{{base_url}}/x', assertions: {status: 200}}";

/// Writes `ca.pem`, `client.pem` and `client.key`, and serves with a certificate from that authority.
fn tls_server(project: &Project, wants_client: bool) -> Server {
    let mut params = rcgen::CertificateParams::default();
    params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    params.distinguished_name.push(rcgen::DnType::CommonName, "authority");
    let authority = rcgen::CertifiedIssuer::self_signed(params, rcgen::KeyPair::generate().unwrap()).unwrap();
    let [(server, server_key), (client, client_key)] = [(); 2].map(|()| {
        let key = rcgen::KeyPair::generate().unwrap();
        (rcgen::CertificateParams::new(["127.0.0.1".to_owned()]).unwrap().signed_by(&key, &authority).unwrap(), key)
    });
    for (name, pem) in [
        ("ca.pem", authority.pem()),
        ("client.pem", client.pem()),
        ("client.key", client_key.serialize_pem()),
        ("other.key", server_key.serialize_pem()),
    ] {
        project.write(name, pem);
    }
    let mut roots = rustls::RootCertStore::empty();
    roots.add(authority.der().clone()).unwrap();
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let verifier = if wants_client {
        rustls::server::WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone()).build().unwrap()
    } else {
        rustls::server::WebPkiClientVerifier::no_client_auth()
    };
    let config = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_client_cert_verifier(verifier)
        .with_single_cert(vec![server.der().clone()], server_key.serialize_der().try_into().unwrap());
    Server::with_tls(Some(Arc::new(config.unwrap())), |_| Reply::status(200))
}

#[test]
fn certificates_are_checked() {
    let project = Project::with(&[("a.yaml", GET)]);
    let server = tls_server(&project, false);
    let test = format!("test a.yaml --url {}", server.url);
    project.run(&test).exits(1).says("certificate");
    project.run(&format!("{test} --ca-cert ca.pem")).exits(0);
    project.run(&format!("{test} --insecure")).exits(0).says("not checked");
    // On Linux, this variable stands for the system's store.
    if cfg!(target_os = "linux") {
        project.run_with(&test, &[("SSL_CERT_FILE", "ca.pem")]).exits(0);
    }
}

#[test]
fn a_self_signed_certificate_is_trusted_by_name_and_still_checked() {
    for (host, code) in [("127.0.0.1", 0), ("elsewhere.test", 1)] {
        // As `openssl req -x509` makes it.
        let mut params = rcgen::CertificateParams::new([host.to_owned()]).unwrap();
        params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        let key = rcgen::KeyPair::generate().unwrap();
        let certificate = params.self_signed(&key).unwrap();
        let config = rustls::ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![certificate.der().clone()], key.serialize_der().try_into().unwrap());
        let server = Server::with_tls(Some(Arc::new(config.unwrap())), |_| Reply::status(200));
        let project = Project::with(&[("a.yaml", GET), ("own.pem", &certificate.pem())]);
        project.run(&format!("test a.yaml --url {}", server.url)).exits(1).says("--ca-cert");
        project.run(&format!("test a.yaml --url {} --ca-cert own.pem", server.url)).exits(code);
    }
}

#[test]
fn a_client_certificate_is_presented() {
    let project = Project::with(&[("a.yaml", GET)]);
    let server = tls_server(&project, true);
    let test = format!("test a.yaml --ca-cert ca.pem --url {}", server.url);
    project.run(&test).exits(1);
    project.run(&format!("{test} --client-cert client.pem")).exits(1).says("needs both");
    project
        .run(&format!("{test} --client-cert client.pem --client-key other.key"))
        .exits(1)
        .says("not a usable PEM key");
    project.write(".sendra/config.yaml", "client_cert: {cert: ../client.pem, key: ../client.key}");
    project.run(&test).exits(0);
}

#[test]
fn a_proxy_is_used_as_told_and_loopback_passes_by_the_environment_s() {
    let (proxy, server, project) = (Server::echo(), Server::echo(), Project::with(&[("a.yaml", GET)]));
    project
        .run(&format!("test a.yaml --url {} --proxy {}", server.url, proxy.url.replace("//", "//ana:secret@")))
        .exits(0);
    project.run_with("test a.yaml --url http://api.test", &[("http_proxy", &proxy.url)]).exits(0);
    project.run_with(&format!("test a.yaml --url {}", server.url), &[("HTTP_PROXY", &proxy.url)]).exits(0);
    assert_eq!(
        (proxy.lines(), server.lines()),
        (vec![format!("GET {}/x", server.url), "GET http://api.test/x".into()], vec!["GET /x".into()])
    );
    assert_eq!(proxy.calls()[0].header("proxy-authorization"), "Basic YW5hOnNlY3JldA==");
}

#[test]
fn a_token_is_kept_for_each_user_and_renewed_once_across_workers() {
    let (issued, served) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let server = Server::start(move |call| match call.path() {
        "/token" => Reply::json(
            200,
            json!({"access_token": format!("{}-{}", String::from_utf8_lossy(&call.body).split("username=").nth(1).unwrap().split('&').next().unwrap(), issued.fetch_add(1, SeqCst))}),
        ),
        // The first token of all expires after five uses.
        _ if call.header("authorization").ends_with("-0") && served.fetch_add(1, SeqCst) >= 5 => Reply::status(401),
        path => Reply::status(if call.header("authorization").starts_with(&format!("Bearer {}-", &path[1..])) {
            200
        } else {
            403
        }),
    });
    let project = Project::new();
    for (n, user) in ["ana", "bob"].repeat(30).iter().enumerate() {
        let auth = format!(
            "{{oauth: {{grant_type: password, token_url: '{}/token', client_id: app, username: {user}, password: pw}}}}",
            server.url
        );
        project.write(
            &format!("t/{n}.yaml"),
            format!("{{method: GET, url: '{}/{user}', auth: {auth}, assertions: {{status: 200}}}}", server.url),
        );
    }
    project.run("test t --jobs 4").exits(0);
    assert_eq!(server.lines().iter().filter(|line| *line == "POST /token").count(), 3);
}

#[test]
fn credentials_follow_a_redirect_only_within_their_origin() {
    let other = Server::echo();
    let away = other.url.clone();
    let server =
        Server::start(move |call| Reply::status(307).with("Location", if call.path() == "/x" { "/y" } else { &away }));
    let project = Project::with(&[(
        "a.yaml",
        "{method: POST, url: '{{base_url}}/x', auth: {api_key: {in: header, name: X-Who, value: k1}}, headers: {Cookie: a=b, X-Trace: t}, body: b, follow_redirects: 2, assertions: {status: 200}}",
    )]);
    project.run(&format!("test a.yaml --url {} -H 'X-Tenant: acme'", server.url)).exits(0);
    let seen = |call: &crate::support::Call| {
        ["x-who", "cookie", "x-tenant", "x-trace"].map(|name| call.header(name).to_owned())
    };
    assert_eq!(
        (seen(&server.calls()[1]), seen(&other.calls()[0])),
        (["k1", "a=b", "acme", "t"].map(String::from), ["", "", "", "t"].map(String::from))
    );
}

#[test]
fn each_file_has_a_jar_of_its_own() {
    let server = Server::start(|call| {
        Reply::typed(200, "text/plain", call.header("cookie")).with("Set-Cookie", format!("s={}", &call.path()[1..]))
    });
    let file = |name| {
        format!(
            "requests:\n- {{name: a, method: GET, url: '{{{{base_url}}}}/{name}', capture: {{s: {{cookie: s}}}}, assertions: {{body_equals: ''}}}}\n- {{name: b, method: GET, url: '{{{{base_url}}}}/', assertions: {{body_equals: 's={{{{s}}}}'}}}}"
        )
    };
    Project::with(&[("t/a.yaml", &file("a")), ("t/b.yaml", &file("b"))])
        .run(&format!("test t --cookie-jar --jobs 1 --url {}", server.url))
        .exits(0);
}

#[test]
fn bodies_are_decompressed_and_decoded() {
    let server = Server::start(|call| {
        let (text, level, mut body) = (b"caf\xe9", flate2::Compression::fast(), Vec::new());
        match call.path() {
            "/gzip" => flate2::write::GzEncoder::new(&mut body, level).write_all(text),
            "/deflate" => flate2::write::ZlibEncoder::new(&mut body, level).write_all(text),
            // One uncompressed meta-block of four bytes, then an empty last one.
            _ => body.write_all(&[b"\x30\x00\x10", &text[..], b"\x03"].concat()),
        }
        .unwrap();
        Reply::typed(200, "text/plain; charset=ISO-8859-1", body).with("Content-Encoding", &call.path()[1..])
    });
    let project = Project::with(&[
        ("a.yaml", "{data: a.csv, method: GET, url: '{{base_url}}/{{coding}}', assertions: {body_equals: café}}"),
        ("a.csv", "coding\ngzip\ndeflate\nbr"),
    ]);
    project.run(&format!("test a.yaml --url {}", server.url)).exits(0).says("3 passed");
}

#[test]
fn on_a_connection_that_closed_a_read_is_sent_again_and_a_write_is_not() {
    for (method, code, sent) in [("GET", 0, 3), ("POST", 1, 2)] {
        let count = AtomicUsize::new(0);
        let server =
            Server::start(move |_| if count.fetch_add(1, SeqCst) == 1 { Reply::raw(b"") } else { Reply::status(200) });
        let project = Project::with(&[("a.yaml", &GET.replace("GET", method))]);
        project.run(&format!("test a.yaml --repeat 2 --url {}", server.url)).exits(code);
        assert_eq!(server.calls().len(), sent);
    }
}

#[test]
fn a_write_after_a_crash_is_not_lost_on_the_closing_connection() {
    for status in [500, 503] {
        let server = Server::start(move |_| {
            Reply::Raw(Box::new(move |out| {
                out.write_all(format!("HTTP/1.1 {status} Oops\r\nContent-Length: 2\r\n\r\nno").as_bytes())?;
                std::thread::sleep(std::time::Duration::from_millis(200));
                Ok(())
            }))
        });
        let file = format!("{{method: POST, url: '{{{{base_url}}}}', assertions: {{status: {status}}}}}");
        let project = Project::with(&[("a.yaml", &file)]);
        project.run(&format!("test a.yaml --repeat 3 --url {}", server.url)).exits(0);
    }
}
