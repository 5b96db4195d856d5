//! Reports for other programs: JUnit, Markdown and GitHub annotations.

mod github;
mod junit;
mod markdown;

use std::path::{Path, PathBuf};

use sendra_core::report::RunReport;
use sendra_core::request::RequestFile;
use sendra_core::text::files;
use sendra_core::{Error, Result, campaign, coverage};

use crate::flags::Exports;
use crate::html;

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

type Render<'a> = &'a dyn Fn() -> Result<String>;

/// Each file that was asked for is tried, and the first failure is given.
fn write_all(files: [(&Option<PathBuf>, Render); 3]) -> Result<()> {
    files.map(|(path, render)| path.iter().try_for_each(|path| files::write(path, &render()?))).into_iter().collect()
}

pub fn test_run(exports: &Exports, report: &RunReport, coverage: Option<&coverage::Report>) -> Result<()> {
    if exports.annotations {
        github::test_run(report);
    }
    write_all([
        (&exports.junit, &|| junit::test_run(report)),
        (&exports.markdown, &|| Ok(markdown::test_run(report, coverage))),
        (&exports.html, &|| Ok(html::test_run(report, coverage))),
    ])
}

pub fn campaign(
    exports: &Exports,
    report: &campaign::Report,
    coverage: Option<&coverage::Report>,
    folder: &Path,
) -> Result<()> {
    if exports.annotations {
        github::campaign(report, folder);
    }
    write_all([
        (&exports.junit, &|| junit::campaign(report)),
        (&exports.markdown, &|| Ok(markdown::campaign(report, coverage))),
        (&exports.html, &|| Ok(html::campaign(report, coverage))),
    ])
}
