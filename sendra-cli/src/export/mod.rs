//! Reports for other programs: JUnit, Markdown and GitHub annotations.

mod github;
mod junit;
mod markdown;
mod view;

use std::path::{Path, PathBuf};

use sendra_core::report::RunReport;
use sendra_core::request::RequestFile;
use sendra_core::text::files;
use sendra_core::{Error, Result, campaign, coverage};

use crate::flags::Exports;
use crate::html;
use view::View;

/// Fails if an output would replace a request file, as `--report tests/a.yaml tests/b.yaml` would by a slip.
pub fn spare_inputs(outputs: &[PathBuf]) -> Result<()> {
    if let Some((_, twice)) = outputs.iter().enumerate().find(|(index, path)| outputs[..*index].contains(path)) {
        return Err(Error::new("is named for two reports").in_file(twice));
    }
    let is_small_file = |path: &&PathBuf| path.metadata().is_ok_and(|found| found.is_file() && found.len() < 1 << 20);
    outputs
        .iter()
        .filter(is_small_file)
        .find(|path| RequestFile::load(path).is_ok())
        .map_or(Ok(()), |path| Err(Error::new("is a request file, and is not overwritten with a report").in_file(path)))
}

/// Fails if a report would take the place of a file that the run has read.
pub fn spare_read<'a>(outputs: &[PathBuf], inputs: impl Iterator<Item = &'a Path>) -> Result<()> {
    let existing: Vec<_> = outputs.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let is_named = |input: &&Path| existing.iter().any(|output| output.file_name() == input.file_name());
    let clash = inputs.filter(is_named).find(|input| input.canonicalize().is_ok_and(|input| existing.contains(&input)));
    clash.map_or(Ok(()), |path| {
        Err(Error::new("is read by this run, and is not overwritten with a report").in_file(path))
    })
}

/// Each file that was asked for is tried, and the first failure is given.
fn write_all(
    exports: &Exports,
    view: impl FnOnce() -> View,
    page: impl FnOnce() -> String,
    coverage: Option<&coverage::Report>,
) -> Result<()> {
    let view = std::cell::LazyCell::new(view);
    if exports.annotations {
        github::print(&view);
    }
    let junit = exports.junit.as_ref().map(|path| files::write(path, &junit::write(&view)?));
    let markdown = exports.markdown.as_ref().map(|path| files::write(path, &markdown::write(&view, coverage)));
    let html = exports.html.as_ref().map(|path| files::write(path, &page()));
    [junit, markdown, html].into_iter().flatten().collect()
}

pub fn test_run(exports: &Exports, report: &RunReport, coverage: Option<&coverage::Report>) -> Result<()> {
    write_all(exports, || View::of_test_run(report), || html::test_run(report, coverage), coverage)
}

pub fn campaign(
    exports: &Exports,
    report: &campaign::Report,
    coverage: Option<&coverage::Report>,
    folder: &Path,
) -> Result<()> {
    write_all(exports, || View::of_campaign(report, folder), || html::campaign(report, coverage, folder), coverage)
}
