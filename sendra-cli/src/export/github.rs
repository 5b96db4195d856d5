//! GitHub Actions annotations. They go to stderr, which the runner reads too, so that stdout stays for results.

use std::path::Path;

use sendra_core::campaign;
use sendra_core::report::RunReport;
use sendra_core::text::printable;

use crate::terminal::Out;

fn annotate(out: &mut Out, level: &str, (file, line): (&str, Option<usize>), title: &str, message: &str) {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let command = format!(
        "::{level} file={},line={},title={}::{}",
        property(&from_the_root(file)),
        line.unwrap_or(1),
        property(title),
        data(message)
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

pub fn test_run(report: &RunReport) {
    let out = &mut Out::stderr();
    for refused in &report.refused {
        annotate(out, "error", (&refused.path, refused.line), "The file is refused", &refused.error);
    }
    for outcome in report.requests.iter().filter(|outcome| outcome.is_failure()) {
        annotate(out, "error", (&outcome.path, outcome.line), &outcome.label, &outcome.problems().join("\n"));
    }
}

pub fn campaign(report: &campaign::Report, folder: &Path) {
    let out = &mut Out::stderr();
    for problem in report.problems.iter().filter(|problem| !problem.fault.known) {
        let (fault, file) = (&problem.fault, folder.join(problem.file.as_deref().unwrap_or("report.json")));
        let title = format!("{} (F{}) in {}", fault.kind.title, fault.kind.code, fault.operation);
        annotate(
            out,
            if report.fails_on(problem) { "error" } else { "warning" },
            (&file.to_string_lossy(), None),
            &title,
            &fault.summary,
        );
    }
}
