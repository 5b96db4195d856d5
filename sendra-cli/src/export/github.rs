//! GitHub Actions annotations. They go to stderr, which the runner reads too, so that stdout stays for results.

use std::path::Path;

use sendra_core::campaign;
use sendra_core::report::RunReport;

use crate::terminal::{Out, say};

fn annotate(out: &mut Out, level: &str, (file, line): (&str, Option<usize>), title: &str, message: &str) {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    say!(
        out,
        "::{level} file={},line={},title={}::{}",
        property(file.trim_start_matches("./")),
        line.unwrap_or(1),
        property(title),
        data(message)
    );
}

pub fn test_run(report: &RunReport) {
    let out = &mut Out::stderr();
    report.refused.iter().for_each(|refused| {
        annotate(out, "error", (&refused.path, refused.line), "The file is refused", &refused.error)
    });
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
