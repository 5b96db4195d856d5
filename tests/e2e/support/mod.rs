//! A folder to run the binary in, and servers to run it against.

mod server;

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::Value;
#[allow(unused_imports, reason = "not every test binary uses each")]
pub use server::{Call, Reply, Server};

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// An empty folder that is also the home folder, so that no config of the machine's is read.
pub struct Project(tempfile::TempDir);

pub struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Output {
    fn from(output: std::process::Output) -> Self {
        Self {
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into(),
            stderr: String::from_utf8_lossy(&output.stderr).into(),
        }
    }
}

impl Output {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "`{text}` is not in:\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}:\n{}\n{}", self.stdout, self.stderr))
    }
}

impl Project {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn with(files: &[(&str, &str)]) -> Self {
        let project = Self::new();
        for (name, text) in files {
            project.write(name, text);
        }
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    /// Copies a folder of the repository.
    pub fn copy(&self, from: &str, to: &str) {
        for (name, text) in &tree(&repository().join(from)) {
            self.write(&format!("{to}/{name}"), text);
        }
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> Value {
        sendra_core::text::stored::read_value(&self.path(name)).unwrap()
    }

    /// Every file below a folder, with its text.
    pub fn tree(&self, name: &str) -> Vec<(String, String)> {
        tree(&self.path(name))
    }

    pub fn command(&self, line: &str) -> Command {
        self.here(Command::new(env!("CARGO_BIN_EXE_sendra")), line)
    }

    /// Runs it after some `ulimit` commands of the shell.
    pub fn run_under(&self, limits: &str, line: &str) -> Output {
        let mut shell = Command::new("sh");
        shell.args(["-ec", &format!(r#"{limits}; exec "$0" "$@""#), env!("CARGO_BIN_EXE_sendra")]);
        self.here(shell, line).output().unwrap().into()
    }

    fn here(&self, mut command: Command, line: &str) -> Command {
        std::env::vars()
            .map(|(name, _)| name)
            .filter(|name| name.to_lowercase().ends_with("_proxy") || name.starts_with("SENDRA_"))
            .for_each(|name| _ = command.env_remove(name));
        command
            .args(shlex::split(line).unwrap())
            .current_dir(self.0.path())
            .env("HOME", self.0.path())
            .env("XDG_CONFIG_HOME", self.0.path())
            .env("TMPDIR", self.0.path());
        command
    }

    pub fn run(&self, line: &str) -> Output {
        self.run_with(line, &[])
    }

    /// Runs it with the server's address as `--url`.
    pub fn run_on(&self, server: &Server, line: &str) -> Output {
        self.run(&format!("{line} --url {}", server.url))
    }

    pub fn run_with(&self, line: &str, variables: &[(&str, &str)]) -> Output {
        self.command(line).envs(variables.iter().copied()).output().unwrap().into()
    }
}

pub fn tree(root: &Path) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for entry in root.read_dir().unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if entry.file_type().unwrap().is_dir() {
            found.extend(tree(&entry.path()).into_iter().map(|(inner, text)| (format!("{name}/{inner}"), text)));
        } else {
            found.push((name, String::from_utf8_lossy(&std::fs::read(entry.path()).unwrap()).into()));
        }
    }
    found.sort();
    found
}

/// One member of each item of a list.
pub fn column(list: &Value, pointer: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item.pointer(pointer).cloned().unwrap_or_default()).collect()
}

/// A process that is killed when this is dropped.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

/// The bundled API.
pub struct Demo {
    pub url: String,
    _process: Running,
}

impl Demo {
    pub fn start(edition: &str) -> Self {
        let mut process = Running(
            Command::new(env!("CARGO_BIN_EXE_sendra"))
                .args(["demo", "--serve", "--edition", edition])
                .stdout(Stdio::piped())
                .spawn()
                .unwrap(),
        );
        let line = BufReader::new(process.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { url: line.split([' ', ',']).find(|word| word.starts_with("http://")).unwrap().into(), _process: process }
    }
}

/// Tests that measure against a budget take turns, so that they do not starve each other.
pub fn alone() -> std::sync::MutexGuard<'static, ()> {
    static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
    TURN.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
