//! A folder, nginx returning fixed JSON, and a stopwatch for programs.

use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub const SENDRA: &str = env!("CARGO_BIN_EXE_sendra");
pub const BODY: &str = r#"{"id":1,"name":"Rex","status":"available","photoUrls":["a"]}"#;

pub struct Rig {
    folder: tempfile::TempDir,
    nginx: Child,
    pub url: String,
    pub tls_url: String,
}

#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    pub megabytes: f64,
}

impl Rig {
    pub fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [address, tls] =
            [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()).map(|port| port.local_addr().unwrap());
        let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        std::fs::write(folder.path().join("cert.pem"), identity.cert.pem()).unwrap();
        std::fs::write(folder.path().join("key.pem"), identity.signing_key.serialize_pem()).unwrap();
        let config = format!(
            "daemon off; master_process off; pid nginx.pid; error_log stderr emerg; events {{}}
            http {{ access_log off; keepalive_requests 100000000; default_type application/json;
            client_body_temp_path body; server {{ listen {address};
            listen {tls} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
            location /files/ {{ root .; }} location / {{ return 200 '{BODY}'; }} }} }}"
        );
        std::fs::write(folder.path().join("nginx.conf"), config).unwrap();
        let nginx = Command::new("nginx")
            .arg("-c")
            .arg(folder.path().join("nginx.conf"))
            .arg("-p")
            .arg(folder.path())
            .spawn()
            .expect("nginx");
        while TcpStream::connect(address).is_err() {
            std::thread::sleep(Duration::from_millis(20));
        }
        Self { folder, nginx, url: format!("http://{address}"), tls_url: format!("https://{tls}") }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&std::fs::read(self.path(name)).unwrap()).unwrap()
    }

    /// Runs a program under GNU time, with its stdout in the file `stdout`. It must exit with one of `codes`.
    pub fn run(&self, program: &str, line: &str, codes: &[i32]) -> Cost {
        let mut command = Command::new("time");
        command
            .args(["-q", "-f", "%M", "-o", "peak", program])
            .args(line.split_whitespace())
            .current_dir(self.path(""));
        command.stdout(std::fs::File::create(self.path("stdout")).unwrap()).stderr(Stdio::null());
        let started = Instant::now();
        let code = command.status().expect("GNU time").code().unwrap();
        let seconds = started.elapsed().as_secs_f64();
        assert!(codes.contains(&code), "{program} {line} exited with {code}");
        let kilobytes: f64 = std::fs::read_to_string(self.path("peak")).unwrap().trim().parse().unwrap();
        Cost { seconds, megabytes: kilobytes / 1000.0 }
    }

    /// The seconds that a program takes by itself, which must succeed.
    pub fn time(&self, program: &str, line: &str) -> f64 {
        let mut command = Command::new(program);
        command.args(line.split_whitespace()).current_dir(self.path("")).stdout(Stdio::null()).stderr(Stdio::null());
        seconds(|| assert!(command.status().unwrap().success(), "{program} {line}"))
    }

    pub fn write_files(&self, folder: &str, count: usize, url: &str) {
        (0..count).for_each(|number| self.write(&format!("{folder}/{number}.yaml"), &request(url, number)));
    }

    pub fn write_collection(&self, name: &str, count: usize) {
        let item = |number| format!("- {}\n", request(&self.url, number).trim_end().replace('\n', "\n  "));
        self.write(name, &format!("requests:\n{}", (0..count).map(item).collect::<String>()));
    }

    /// Reads of the pet store.
    pub fn write_har(&self, name: &str, count: usize) {
        let entry = |number| {
            let headers =
                json!([{"name": "Content-Type", "value": "application/json"}, {"name": "Server", "value": "nginx"}]);
            json!({
                "startedDateTime": "2027-01-01T00:00:00Z", "time": 1,
                "request": {"method": "GET", "url": format!("{}/api/v3/pet/{number}", self.url), "headers": [{"name": "Accept", "value": "*/*"}]},
                "response": {"status": 200, "headers": headers, "content": {"mimeType": "application/json", "text": BODY}},
            })
            .to_string()
        };
        self.write(
            name,
            &format!(r#"{{"log":{{"entries":[{}]}}}}"#, (0..count).map(entry).collect::<Vec<_>>().join(",")),
        );
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        let _ = (self.nginx.kill(), self.nginx.wait());
    }
}

/// A request with a status and two JSON-path assertions.
fn request(url: &str, number: usize) -> String {
    format!(
        "name: r{number}\nmethod: GET\nurl: '{url}/pet/{number}'\nassertions:\n  status: 200\n  json:\n    $.id: 1\n    $.name: Rex\n"
    )
}

/// The path that an environment variable gives.
pub fn given(variable: &str) -> String {
    std::env::var(variable).expect(variable)
}

pub fn petstore() -> String {
    format!("{}/documents/services/swagger-petstore.json", given("SENDRA_SHARED"))
}

/// A JSON array of about so many kilobytes, in which one value in a thousand depends on `edition`.
pub fn records(kilobytes: usize, edition: usize, reversed: bool) -> String {
    let record = |id: usize| {
        let stock = if id.is_multiple_of(1000) { edition } else { 7 };
        json!({"id": id, "title": format!("Volume {id} of the collected works"), "tags": ["a", "b"], "shelf": {"stock": stock}})
    };
    let mut all: Vec<_> = (0..kilobytes * 10).map(record).collect();
    if reversed {
        all.reverse();
    }
    Value::from(all).to_string()
}

pub fn seconds<T>(work: impl FnOnce() -> T) -> f64 {
    let started = Instant::now();
    let result = std::hint::black_box(work());
    let taken = started.elapsed().as_secs_f64();
    drop(result);
    taken
}

/// The median of each of two measures, taken in turn.
pub fn medians(rounds: usize, mut ours: impl FnMut() -> f64, mut theirs: impl FnMut() -> f64) -> (f64, f64) {
    let (mut left, mut right): (Vec<_>, Vec<_>) = (0..rounds).map(|_| (ours(), theirs())).unzip();
    left.sort_by(f64::total_cmp);
    right.sort_by(f64::total_cmp);
    (left[rounds / 2], right[rounds / 2])
}
