//! `sendra test`: judge files and folders.

use std::path::{Path, PathBuf};

use sendra_core::drift::Risk;
use sendra_core::exchange::har;
use sendra_core::report::{RunReport, Shard, Summary, Verdicts};
use sendra_core::run::{Options, Run, Suite};
use sendra_core::text::{files, stored};
use serde::Serialize;

use super::sending::{Shared, Showing};
use super::watch;
use crate::exit::{Exit, OrExit};
use crate::flags::{Exports, Floors, read_baseline};
use crate::terminal::live::Results;
use crate::terminal::outcomes::{self, Mode};
use crate::terminal::{DIM, Out, RED, coverage, say};
use crate::{export, interrupt};

#[derive(clap::Args)]
pub struct Args {
    /// Request files and folders of them, or - for standard input. Or one collection, and the name of a request in it
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// How many files run at once
    #[arg(short, long, value_name = "N", default_value_t = 16, value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: u16,
    /// Check every reply against this OpenAPI document, and measure coverage
    #[arg(long, value_name = "DOC")]
    spec: Option<String>,
    /// Compare every reply with its snapshot
    #[arg(long)]
    snapshots: bool,
    /// Fail only on failures of this risk or higher
    #[arg(long, value_name = "RISK", value_parser = risk, default_value = "low")]
    fail_on: Risk,
    /// After the first failure, start nothing but teardown
    #[arg(long)]
    fail_fast: bool,
    /// Let the known problems in this file pass
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Run this machine's share of the files
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Run again whenever a file changes
    #[arg(long)]
    watch: bool,
    #[command(flatten)]
    floors: Floors,
    #[command(flatten)]
    showing: Showing,
    /// Write the verdicts, as .yaml or .json. Equal verdicts give equal bytes
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    report: Option<PathBuf>,
    /// Write every exchange as a HAR file
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    har: Option<PathBuf>,
    /// Write the coverage as JSON
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    coverage: Option<PathBuf>,
    #[command(flatten)]
    exports: Exports,
    #[command(flatten)]
    shared: Shared,
}

pub fn risk(text: &str) -> Result<Risk, String> {
    serde_json::from_value(text.to_uppercase().replace("ANY", "LOW").into())
        .map_err(|_| "expected high, medium or low".into())
}

/// 1 for trouble, which outranks 4 for a failed test.
pub fn exit_code(summary: &Summary, fail_on: Risk) -> u8 {
    if let Some(reason) = &summary.tested_nothing {
        say!(Out::stderr(), RED => "error", ": nothing was tested: {reason}");
    }
    if summary.has_trouble() { 1 } else { 4 * u8::from(summary.fails_at(fail_on)) }
}

#[derive(Serialize)]
struct WithCoverage<'a> {
    #[serde(flatten)]
    report: &'a RunReport,
    #[serde(skip_serializing_if = "Option::is_none")]
    coverage: Option<serde_json::Value>,
}

pub fn run(args: &Args, out: &mut Out) -> Exit {
    let outputs =
        [&args.report, &args.har, &args.coverage, &args.exports.junit, &args.exports.markdown, &args.exports.html];
    let outputs: Vec<_> = outputs.into_iter().flatten().cloned().collect();
    export::spare_inputs(&outputs).or_exit(2)?;
    if args.watch {
        watch::forever(&args.paths, &outputs, out, |out| once(args, &outputs, out))
    } else {
        once(args, &outputs, out)
    }
}

fn once(args: &Args, outputs: &[PathBuf], out: &mut Out) -> Exit {
    let mode = args.showing.mode(Mode::Status)?;
    let (paths, name) = match &args.paths[..] {
        [file, name]
            if (file.is_file() || file.as_os_str() == "-")
                && name.as_os_str() != "-"
                && !name.exists()
                && !files::is_yaml(name) =>
        {
            (vec![file.clone()], Some(name.to_string_lossy().into_owned()))
        }
        paths => (paths.to_vec(), None),
    };
    let suite = Suite {
        paths,
        selection: args.shared.selecting.selection(name),
        spec: args.spec.clone(),
        repeat: args.showing.repeat as usize,
        fail_fast: args.fail_fast,
        shard: args.shard,
        snapshots: args.snapshots,
        keep_replies: args.showing.json || matches!(mode, Mode::Full | Mode::Body | Mode::Headers),
        keep_only_totals: outputs.is_empty() && !args.showing.json && !args.exports.annotations,
        keep_exchanges: args.har.is_some(),
        show_captures: args.showing.show_captures,
        ..Suite::default()
    };
    let options = Options {
        jobs: Some(args.jobs.into()),
        baseline: read_baseline(args.baseline.as_ref()).or_exit(1)?,
        ..args.shared.options()?
    };
    let caps = options.settings.report.clone();
    let results = (!args.showing.json).then(|| Results::new(out, mode, args.showing.quiet, &caps));
    let (runner, run) = args.shared.execute(options, suite, results)?;
    if let Some(shard) = args.shard.filter(|_| run.report.summary == Summary::default()) {
        say!(Out::stderr(), DIM => format!("shard {} has no files: there are fewer files than shards", shard.index));
    }
    if args.showing.json {
        let coverage = run.coverage.as_ref().map(|coverage| serde_json::json!({"level": coverage.level, "summary": coverage.summary, "criteria": coverage.criteria, "unmatched": coverage.unmatched}));
        out.json(&WithCoverage { report: &run.report, coverage });
    } else {
        if let Some(report) = &run.coverage {
            coverage::summary(out.put(crate::terminal::PLAIN, "\n"), report);
        }
        outcomes::summary(out, &run.report, &runner.settings().checks);
    }
    out.flush();
    let named = args.spec.iter().map(Path::new).chain(args.baseline.as_deref());
    export::spare_read(outputs, run.inputs.iter().map(PathBuf::as_path).chain(named)).or_exit(1)?;
    write_reports(args, &run).or_exit(1)?;
    let code = Some(exit_code(&run.report.summary, args.fail_on))
        .filter(|code| *code > 0)
        .unwrap_or_else(|| 4 * u8::from(args.floors.are_missed(run.coverage.as_ref())));

    // Freeing a large run piece by piece takes longer than printing it, and the process is about to end.
    if !args.watch {
        std::mem::forget((runner, run));
    }
    Ok(interrupt::exit_code().unwrap_or(code))
}

/// One report that cannot be written does not keep the others from being written.
fn write_reports(args: &Args, run: &Run) -> sendra_core::Result<()> {
    let verdicts = args.report.as_ref().map(|path| stored::write_stored(path, &Verdicts::from(&run.report)));
    let archive = args.har.as_ref().map(|path| {
        let mut writer = har::Writer::create(path)?;
        for exchange in &run.exchanges {
            writer.add(&har::entry(exchange));
        }
        writer.finish()
    });
    let coverage = args.coverage.as_ref().map(|path| {
        stored::write_stored(
            path,
            run.coverage.as_ref().ok_or("--coverage needs a run with exactly one document; name it with --spec")?,
        )
    });
    [verdicts, archive, coverage, Some(export::test_run(&args.exports, &run.report, run.coverage.as_ref()))]
        .into_iter()
        .flatten()
        .collect()
}
