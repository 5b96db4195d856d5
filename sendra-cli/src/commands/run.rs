//! `sendra run`: send and show. It judges by status, and ignores checks.

use std::path::PathBuf;

use sendra_core::run::{Options, Suite};

use super::sending::{Shared, Showing};
use crate::exit::{Exit, OrExit};
use crate::interrupt;
use crate::terminal::Out;
use crate::terminal::outcomes::{self, Mode};

#[derive(clap::Args)]
pub struct Args {
    /// A request file, or - for standard input
    file: PathBuf,
    /// One request of a collection, which runs with those that it depends on
    #[arg(value_name = "NAME")]
    request: Option<String>,
    /// Show the requests, and send nothing
    #[arg(long)]
    dry_run: bool,
    /// Exit with 0 even if a status is 400 or above
    #[arg(long)]
    allow_error_status: bool,
    #[command(flatten)]
    showing: Showing,
    #[command(flatten)]
    shared: Shared,
}

pub fn run(args: &Args, out: &mut Out) -> Exit {
    let mode = args.showing.mode(Mode::Full)?;
    if args.dry_run && mode == Mode::Status {
        return Err("a dry run has no status to show").or_exit(2);
    }
    let selection = args.shared.selecting.selection(args.request.clone());
    let suite = Suite {
        paths: vec![args.file.clone()],
        selection,
        repeat: args.showing.repeat as usize,
        keep_replies: true,
        show_captures: args.showing.show_captures,
        ignores_snapshots: true,
        ..Suite::default()
    };
    let report =
        args.shared.execute(Options { dry_run: args.dry_run, ..args.shared.options()? }, suite, None)?.1.report;
    if args.showing.json {
        let mut all = serde_json::json!(report);
        all.as_object_mut().map(|keys| keys.shift_remove("summary"));
        out.json(&all);
    } else {
        outcomes::replies(out, &report, mode, args.showing.quiet);
    }
    let has_error_status =
        report.requests.iter().flat_map(|outcome| &outcome.response).any(|response| response.status >= 400);
    match report.summary.no_response + report.summary.refused {
        0 if report.requests.is_empty() => Err("no request was selected").or_exit(1),
        0 => Ok(interrupt::exit_code().unwrap_or(3 * u8::from(has_error_status && !args.allow_error_status))),
        _ => Ok(1),
    }
}
