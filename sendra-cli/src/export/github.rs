//! GitHub Actions annotations. They go to stderr, which the runner reads too, so that stdout stays for results.

use std::path::Path;

use sendra_core::text::printable;

use super::view::{Finding, View};
use crate::terminal::Out;

fn annotate(out: &mut Out, finding: &Finding) {
    let level = if finding.fails_the_run { "error" } else { "warning" };
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let command = format!(
        "::{level} file={},line={},title={}::{}",
        property(&from_the_root(&finding.file)),
        finding.line.unwrap_or(1),
        property(&finding.title),
        data(&finding.message)
    );
    out.raw(|stream| writeln!(stream, "{}", printable(&command)));
}

/// GitHub finds a file by its path from the repository's root, wherever the step runs.
fn from_the_root(file: &str) -> String {
    let within = || {
        let root = Path::new(&std::env::var_os("GITHUB_WORKSPACE")?).canonicalize().ok()?;
        let path = Path::new(file).canonicalize().or_else(|_| std::path::absolute(file)).ok()?;
        Some(path.strip_prefix(root).ok()?.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"))
    };
    within().unwrap_or_else(|| file.trim_start_matches("./").to_owned())
}

pub fn print(view: &View) {
    let out = &mut Out::stderr();
    for finding in &view.findings {
        annotate(out, finding);
    }
}
