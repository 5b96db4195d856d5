//! `sendra merge`: join shards. It exits as the whole run would have, and with 2 if it cannot merge.

use std::path::{Path, PathBuf};

use sendra_core::campaign::Report;
use sendra_core::drift::Risk;
use sendra_core::generate::Folder;
use sendra_core::report::Stored;
use sendra_core::text::{files, stored};
use sendra_core::{Error, coverage};

use crate::exit::{Exit, OrExit};
use crate::flags::{Exports, Floors};
use crate::terminal::{self, Out, outcomes, say};
use crate::{export, html};

#[derive(clap::Args)]
pub struct Args {
    /// Reports of one kind: of `test --report`, of `test --json`, of coverage, or the --out folders of campaigns
    #[arg(required = true, value_name = "REPORT")]
    reports: Vec<PathBuf>,
    /// Where to write the whole: a file or, for campaigns, a folder [default: stdout]
    #[arg(short, long, value_name = "PATH", alias = "output")]
    out: Option<PathBuf>,
    #[command(flatten)]
    floors: Floors,
    #[command(flatten)]
    exports: Exports,
}

pub fn run(args: &Args, out: &mut Out) -> Exit {
    let paths: Vec<_> =
        args.reports.iter().map(|path| if path.is_dir() { path.join("report.json") } else { path.clone() }).collect();
    let read =
        paths.iter().map(|path| sendra_core::text::Versioned::read(path)).collect::<Result<Vec<_>, _>>().or_exit(2)?;
    if read.iter().any(|file| file.has("faultCatalogue")) {
        let shards = read.into_iter().map(|file| file.into_format("campaign report", Report::VERSION));
        return campaigns(args, &paths, shards.collect::<Result<_, _>>().or_exit(2)?, out);
    }
    let shards = read.into_iter().map(Stored::from_file);
    let whole = shards.collect::<Result<_, _>>().and_then(Stored::merge).or_exit(2)?;
    export::spare_inputs(args.out.as_slice()).or_exit(2)?;
    match &args.out {
        Some(path) => stored::write_stored(path, &whole).or_exit(2)?,
        None => out.json(&whole),
    }
    let exports = &args.exports;
    let (summary, coverage) = match &whole {
        Stored::Run(report) => {
            export::test_run(exports, report, None).map(|()| (Some(report.summary.clone()), None)).or_exit(2)?
        }
        _ if exports.junit.is_some() || exports.markdown.is_some() => {
            return Err("--junit and --markdown need the reports of `test --json` or of campaigns").or_exit(2);
        }
        Stored::Coverage(report) => exports
            .html
            .iter()
            .try_for_each(|path| files::write(path, &html::coverage(report)))
            .map(|()| (None, Some(&**report)))
            .or_exit(2)?,
        Stored::Verdicts(_) if exports.html.is_some() => {
            return Err("--html needs the reports of `test --json`, of coverage or of campaigns").or_exit(2);
        }
        Stored::Verdicts(report) => (Some(report.summary()), None),
    };
    if let Some(summary) = &summary {
        say!(Out::stderr(), "{}", outcomes::totals(summary));
    }
    Ok(summary
        .map_or(0, |summary| super::test::exit_code(&summary, Risk::Low))
        .max(args.floors.are_missed(coverage).into()))
}

fn campaigns(args: &Args, paths: &[PathBuf], mut shards: Vec<Report>, out: &mut Out) -> Exit {
    let root = args.out.as_deref().ok_or("campaigns are merged into a folder: give --out DIR").or_exit(2)?;
    // Each shard's saved faults keep a folder of their own, so that no name collides.
    let mut copies = Vec::new();
    for (shard, path) in shards.iter_mut().zip(paths) {
        let inside = format!("faults/shard-{}", shard.shard.map_or(0, |shard| shard.index));
        for file in shard.problems.iter_mut().flat_map(|problem| &mut problem.file) {
            *file = file.replacen("faults", &inside, 1);
        }
        copies.push((path.with_file_name("faults"), root.join(inside)));
    }
    let mut whole = Report::merge(shards).or_exit(2)?;
    let read = |path: &PathBuf| {
        stored::read_stored::<coverage::Report>(
            &path.with_file_name("coverage.json"),
            "coverage report",
            coverage::Report::VERSION,
        )
    };
    let parts = paths
        .iter()
        .all(|path| path.with_file_name("coverage.json").exists())
        .then(|| paths.iter().map(read).reduce(|sum, next| sum?.join(next?)));
    let coverage = parts.flatten().transpose().or_exit(2)?;
    whole.coverage = coverage.as_ref().map(Into::into);
    let _lock = Folder::open(root).or_exit(2)?;
    copies.iter().try_for_each(|(from, to)| copy_files(from, to)).or_exit(2)?;
    super::campaign::write_reports(root, &whole, coverage.as_ref(), true)
        .and_then(|()| export::campaign(&args.exports, &whole, coverage.as_ref(), root))
        .or_exit(2)?;
    terminal::campaign::summary(out, &whole, root, &Default::default());
    terminal::campaign::verdict(out, &whole);
    Ok(super::campaign::exit_code(&whole).max(args.floors.are_missed(coverage.as_ref()).into()))
}

fn copy_files(from: &Path, to: &Path) -> Result<(), Error> {
    let entries = from.read_dir().into_iter().flatten().flatten();
    entries.into_iter().try_for_each(|entry| {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            copy_files(&entry.path(), &to.join(entry.file_name()))
        } else {
            files::write(&to.join(entry.file_name()), &files::read_text(&entry.path())?)
        }
    })
}
