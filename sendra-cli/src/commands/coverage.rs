//! `sendra coverage`: the coverage of recorded traffic.

use std::path::PathBuf;

use sendra_core::exchange::har;
use sendra_core::generate::Plan;
use sendra_core::run::Api;
use sendra_core::settings::Settings;
use sendra_core::text::files;

use crate::exit::{Exit, OrExit};
use crate::flags::{Floors, Sending};
use crate::terminal::{Out, coverage, progress, warn};
use crate::{export, html};

#[derive(clap::Args)]
pub struct Args {
    /// The OpenAPI document: a path or a URL
    #[arg(value_name = "DOC")]
    document: String,
    /// Recorded traffic. Several files add up
    #[arg(value_name = "HAR", required = true)]
    archives: Vec<PathBuf>,
    /// The API's address, if the traffic has another base path than the document
    #[arg(long, value_name = "URL")]
    url: Option<String>,
    /// Leave out of the figures what this plan excludes
    #[arg(long, value_name = "FILE")]
    campaign: Option<PathBuf>,
    /// Print the whole report as JSON
    #[arg(long)]
    json: bool,
    /// Write a one-page HTML report
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    floors: Floors,
}

/// Adds the traffic of archives to a document's coverage.
pub fn replay(api: &Api, archives: &[PathBuf]) -> sendra_core::Result<()> {
    let bar = progress("{spinner} {human_pos} exchanges");
    archives.iter().try_for_each(|path| {
        har::read(path, |exchange| {
            api.record(&exchange);
            bar.inc(1);
        })
    })
}

pub fn run(args: &Args, out: &mut Out) -> Exit {
    export::spare_inputs(args.html.as_slice()).or_exit(2)?;
    let plan = args.campaign.as_deref().map(Plan::load).transpose().or_exit(2)?;
    let sending = Sending::at(args.url.clone());
    let api = sending
        .options(Settings::default())
        .and_then(|options| sending.runner(options)?.api(&args.document))
        .or_exit(2)?;
    replay(&api, &args.archives).or_exit(2)?;
    let report =
        api.coverage.report(&api.document, &|operation| plan.as_ref().is_some_and(|plan| !plan.allows(operation)));
    if args.json {
        out.json(&report);
    } else {
        coverage::table(out, &report);
        coverage::summary(out, &report);
    }
    out.flush();
    if report.summary.operations.covered == 0 {
        warn("no request matches an operation; if the traffic has another base path, give it with --url");
    }
    args.html.iter().try_for_each(|path| files::write(path, &html::coverage(&report))).or_exit(2)?;
    Ok(args.floors.are_missed(Some(&report)).into())
}
