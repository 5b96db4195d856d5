//! Sends a person to the page where they sign in.

use std::io::IsTerminal;
use std::process::{Command, Stdio};

use crate::terminal::{Out, say};

fn chosen() -> Option<String> {
    std::env::var("BROWSER").ok().filter(|program| !program.is_empty())
}

/// Nothing where nobody would see the page, as in CI, so that a run fails at once and does not wait.
pub fn for_signing_in() -> Option<fn(&str)> {
    (std::io::stderr().is_terminal() || chosen().is_some()).then_some(show)
}

fn show(url: &str) {
    say!(Out::stderr(), "Sign in at {url}");
    let usual = match std::env::consts::OS {
        "macos" => "open",
        "windows" => "explorer",
        _ => "xdg-open",
    };
    let mut browser = Command::new(chosen().as_deref().unwrap_or(usual));
    // Without a browser, the address above can be opened by hand.
    if let Ok(mut child) = browser.arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn() {
        let _ = std::thread::Builder::new().spawn(move || child.wait());
    }
}
