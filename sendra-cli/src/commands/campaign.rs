//! `sendra campaign`: hunt faults.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use sendra_core::campaign::{Campaign, CampaignConfig, Event, Output, Report, SavedFault, Verdict};

use sendra_core::generate::{BUILT_IN_PLAN, Folder};
use sendra_core::openapi::{Document, with_base_path};
use sendra_core::report::Shard;
use sendra_core::run::Options;
use sendra_core::settings::{Settings, Span};
use sendra_core::text::{count, files, stored, yaml};
use sendra_core::{Error, ErrorKind};

use crate::exit::{Exit, Failure, OrExit};
use crate::flags::{Exports, Floors, Planning, Sending, Tuning, read_baseline};
use crate::terminal::{self, DIM, Out, PLAIN, progress, say, warn};
use crate::{export, html, interrupt};

#[derive(clap::Args)]
pub struct Args {
    /// The OpenAPI document: a path or a URL
    #[arg(value_name = "DOC", required_unless_present_any = ["print_campaign", "print_settings"])]
    document: Option<String>,
    /// How long the whole run may take
    #[arg(long, value_name = "TIME", default_value = "60s")]
    budget: Span,
    /// The folder for the reports and the saved faults
    #[arg(long, value_name = "DIR", default_value = "sendra-out")]
    out: PathBuf,
    /// Write every exchange to a HAR file [default: DIR/run.har]
    #[arg(long, value_name = "FILE")]
    store: Option<Option<PathBuf>>,
    /// Follow the server's own log, to give each crash its stack trace and group by that
    #[arg(long, value_name = "FILE")]
    server_log: Option<PathBuf>,
    /// Let a new problem pass if the previous release, which runs at this address, has it too
    #[arg(long, value_name = "URL")]
    against: Option<String>,
    /// Save a file for every problem, and not only one for each cause
    #[arg(long)]
    save_all: bool,
    /// Let the known causes in this file pass
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Add this run's causes to the baseline
    #[arg(long, requires = "baseline")]
    update_baseline: bool,
    /// Take this machine's share of the operations
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Print every setting, and where its value came from
    #[arg(long, conflicts_with = "print_campaign")]
    print_settings: bool,
    #[command(flatten)]
    floors: Floors,
    #[command(flatten)]
    planning: Planning,
    #[command(flatten)]
    exports: Exports,
    #[command(flatten)]
    sending: Sending,
    #[command(flatten)]
    tuning: Tuning,
}

pub fn exit_code(report: &Report) -> u8 {
    match report.verdict {
        Verdict::NoErrorsFound => 0,
        Verdict::ErrorsFound | Verdict::FailedOnWarnings => 1,
        Verdict::NothingTested | Verdict::NothingAnswered => 3,
        Verdict::InternalFailure => 4,
        Verdict::Unauthorized => 5,
        Verdict::Stopped => interrupt::exit_code().unwrap_or(130),
    }
}

fn by_kind(error: Error) -> Failure {
    match error.kind {
        ErrorKind::Usage => Failure(2, error.into()),
        ErrorKind::Input => Failure(3, error.into()),
    }
}

pub fn run(args: &Args, out: &mut Out) -> Exit {
    let settings = args.tuning.resolve().or_exit(2)?;
    let Some(source) = args.document.as_ref().filter(|_| !args.print_settings && !args.planning.print_campaign) else {
        if args.print_settings {
            for entry in settings.entries() {
                let value = yaml::to_string(&entry.value).unwrap_or_default();
                say!(out, "{:<51} # {}", format!("{}: {}", entry.key, value.trim_end()), entry.source);
            }
        } else {
            out.raw(|stream| stream.write_all(BUILT_IN_PLAN.as_bytes()));
        }
        return Ok(0);
    };
    // Huge pages make short runs faster. In a long one they only hold on to memory.
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::disable_transparent_huge_pages(true);
    let plan = args.planning.plan().or_exit(2)?;
    let mut baseline =
        read_baseline(args.baseline.as_ref().filter(|path| path.exists() || !args.update_baseline)).or_exit(2)?;
    args.sending.url.iter().try_for_each(|url| with_base_path(url, "").map(drop)).or_exit(3)?;
    let options =
        Campaign::options(Options { baseline: baseline.clone(), ..args.sending.options(settings.clone()).or_exit(2)? });
    let runner = Arc::new(args.sending.runner(options).or_exit(2)?);
    args.sending.wait(&runner).or_exit(3)?;
    let started = Instant::now();
    let api = runner.api(source).map_err(by_kind)?;
    api.document.base_url(args.sending.url.as_deref()).or_exit(3)?;
    let seed = args.planning.seed.unwrap_or_else(|| rand::random::<u32>().into());
    let generator = args.planning.generator(plan, seed, &runner, &api).or_exit(2)?;
    let store = args.store.clone().map(|path| path.unwrap_or_else(|| args.out.join("run.har")));
    let folder = Folder::open(&args.out).or_exit(3)?;
    let config = CampaignConfig {
        saved: SavedFault::all_in(&folder),
        started,
        budget: args.budget.0,
        shard: args.shard,
        store,
        server_log: args.server_log.clone(),
        saves_all: args.save_all,
        plan_file: args.planning.campaign.clone(),
        settings_file: args.tuning.settings.clone(),
        is_verbose: args.sending.verbose,
        interrupted: interrupt::listen(),
    };
    let mut campaign = Campaign::new(runner, api.clone(), generator, config).map_err(by_kind)?;
    if let Some(url) = &args.against {
        campaign.compare_with(url).map_err(by_kind)?;
    }
    introduce(&campaign, &api.document, (args.budget, seed), &settings);
    let mut output = watch(campaign, args.budget, &settings, out).or_exit(5)?;
    if let Some(path) = args.baseline.as_ref().filter(|_| args.update_baseline) {
        output.report.add_to_baseline(&mut baseline);
        stored::write_stored(path, &baseline).or_exit(3)?;
    }
    terminal::campaign::summary(out, &output.report, &args.out, &settings.report);
    terminal::coverage::summary(out.put(PLAIN, "\n"), &output.coverage);
    terminal::campaign::verdict(out, &output.report);
    out.flush();
    save(args, &folder, &api.document, &output, settings.report.html).or_exit(3)?;
    Ok(exit_code(&output.report).max(args.floors.are_missed(Some(&output.coverage)).into()))
}

fn introduce(campaign: &Campaign, document: &Document, (budget, seed): (Span, u64), settings: &Settings) {
    let mut chatter = Out::stderr();
    say!(
        chatter,
        "{}: {} at {}, for {budget}, seed {seed}",
        document.title,
        count(document.operations.len(), "operation"),
        campaign.base_url()
    );
    if let Some(changed) =
        Some(settings.entries().filter(|entry| !matches!(entry.source.as_str(), "default" | "worked out")).count())
            .filter(|changed| *changed > 0)
    {
        say!(chatter, "{} not the default; --print-settings lists each with its origin", count(changed, "setting"));
    }
    for (name, reason) in &campaign.skipped() {
        say!(chatter, "{name} is skipped: {reason}");
    }
}

/// Runs a campaign, printing each new cause of errors above a live line.
fn watch(campaign: Campaign, budget: Span, settings: &Settings, out: &mut Out) -> sendra_core::Result<Output> {
    let bar = progress(&format!("{{spinner}} {{elapsed}} of {budget}  {{wide_msg}}"));
    campaign.run(&mut |event| {
        match event {
            Event::Cause(problem, series) => {
                terminal::causes::found(out, &problem, series.as_deref(), &settings.report);
            }
            Event::MoreCauses => say!(out, DIM => "... more causes are being found; the reports list every one"),
            Event::Log(line) => bar.suspend(|| say!(Out::stderr(), DIM => line)),
            Event::Progress(now) => {
                let (phase, requests) = (now.phase, now.requests);
                bar.set_message(format!(
                    "{phase}: {requests} requests, {} answered 2xx, {} of errors, {}",
                    count(now.reached, "operation"),
                    count(now.errors, "cause"),
                    count(now.warnings, "warning")
                ));
            }
        }
        bar.suspend(|| out.flush());
    })
}

pub fn write_reports(
    folder: &Path,
    report: &Report,
    coverage: Option<&sendra_core::coverage::Report>,
    with_html: bool,
) -> sendra_core::Result<()> {
    stored::write_stored(&folder.join("report.json"), report)?;
    stored::write_stored(&folder.join("wfc-report.json"), &report.to_wfc())?;
    coverage.iter().try_for_each(|coverage| {
        files::write_with(&folder.join("coverage.json"), |out| Ok(serde_json::to_writer(out, coverage)?))
    })?;
    if with_html {
        files::write(&folder.join("report.html"), &html::campaign(report, coverage, folder))
    } else {
        Ok(())
    }
}

fn save(
    args: &Args,
    folder: &Folder,
    document: &Document,
    output: &Output,
    with_html: bool,
) -> sendra_core::Result<()> {
    let (report, faults) = (&output.report, Path::new("faults"));
    write_reports(&args.out, report, Some(&output.coverage), with_html)?;
    export::campaign(&args.exports, report, Some(&output.coverage), &args.out)?;
    if !output.files.is_empty() {
        folder.add_document(faults, document)?;
    }
    folder.add_all(
        output.files.iter().map(|saved| (Path::new(&saved.name), saved.comment.clone(), &saved.file)).collect(),
    )?;
    for path in folder.kept() {
        warn(format!("{} was edited by hand, and is kept", path.display()));
    }
    output.fixed.iter().try_for_each(|name| folder.remove(Path::new(name)))?;
    if !output.fixed.is_empty() {
        say!(Out::stderr(), "removed {} that passed when tested again", count(output.fixed.len(), "saved fault"));
    }
    if !output.untested.is_empty() {
        let names = sendra_core::text::cut(&output.untested.join(", "), 300).into_owned();
        warn(format!(
            "kept {} that this run could not test again: {names}",
            count(output.untested.len(), "saved fault")
        ));
    }
    let replay = if output.files.is_empty() {
        String::new()
    } else {
        format!(
            "; replay the faults, adding any credentials, with: {}",
            terminal::causes::command(report, &args.out.join(faults))
        )
    };
    say!(Out::stderr(), DIM => format!("reports are in {}{replay}", args.out.display()));
    output.store_error.clone().map_or(Ok(()), Err)
}
