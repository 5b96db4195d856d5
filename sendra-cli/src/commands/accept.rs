//! `sendra accept`: record missing snapshots, and take changed replies as the new ones.

use std::path::PathBuf;

use sendra_core::report::Verdict;
use sendra_core::run::{Options, Proposal, Suite, Twice};
use sendra_core::text::count;

use super::sending::Shared;
use crate::exit::{Exit, OrExit};
use crate::interrupt;
use crate::terminal::{BOLD, GREEN, Out, PLAIN, RED, YELLOW, outcomes, say, warn};

#[derive(clap::Args)]
pub struct Args {
    /// Request files and folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Take changes of HIGH risk too
    #[arg(long)]
    allow_high_risk: bool,
    /// Record every reply, not only those of requests with `snapshot`
    #[arg(long)]
    snapshots: bool,
    /// Send writes twice as well as reads, to learn what varies in their replies
    #[arg(long)]
    repeat_writes: bool,
    /// Rate changes with the help of this OpenAPI document
    #[arg(long, value_name = "DOC")]
    spec: Option<String>,
    /// How many files run at once
    #[arg(short, long, value_name = "N")]
    jobs: Option<usize>,
    #[command(flatten)]
    shared: Shared,
}

fn show(out: &mut Out, verb: (anstyle::Style, &str), proposal: &Proposal) {
    out.put(verb.0, verb.1)
        .put(BOLD, format_args!("  {}", proposal.name))
        .put(PLAIN, format_args!("  {}  ", proposal.path.display()));
    if let Some(change) = &proposal.change {
        outcomes::risk(out, change);
    }
    say!(out);
    if let Some(change) = &proposal.change {
        outcomes::assessment(out, change);
    }
    out.block(4, &proposal.diff);
    let noise = &proposal.noise;
    let learnt = [
        ("values", &noise.ignore),
        ("order", &noise.unordered),
        ("keys", &noise.keyed_by_id),
        ("headers", &noise.ignore_headers),
    ];
    for (what, rules) in learnt {
        (!rules.is_empty())
            .then(|| say!(out, YELLOW => format!("    varying {what}"), ", not compared: {}", rules.join(", ")));
    }
    if !proposal.not_compared.is_empty() {
        say!(out, YELLOW => "    masked", ", not compared: {}", proposal.not_compared.join(", "));
    }
    for problem in &proposal.failed_checks {
        say!(out, RED => "    fails its own check", ": {problem}");
    }
    if let Some(change) = &proposal.unexplained {
        say!(out, YELLOW => "    a second reply differed beyond that", ", so tests will fail without a rule of yours:");
        outcomes::assessment(out, change);
    }
}

pub fn run(args: &Args, out: &mut Out) -> Exit {
    let twice = if args.repeat_writes { Twice::AllRequests } else { Twice::SafeRequests };
    let suite = Suite {
        paths: args.paths.clone(),
        selection: args.shared.selecting.selection(None),
        spec: args.spec.clone(),
        snapshots: args.snapshots,
        twice,
        ..Suite::default()
    };
    let (_, run) = args.shared.execute(Options { jobs: args.jobs, ..args.shared.options()? }, suite, None)?;
    let requests = &run.report.requests;
    for outcome in requests.iter().filter(|outcome| {
        outcome.verdict == Verdict::NoResponse || (outcome.snapshot.is_none() && outcome.is_failure())
    }) {
        warn(format!("{}: {}", outcome.label, outcome.problems().first().map_or("", String::as_str)));
    }
    for (outcome, response) in requests
        .iter()
        .filter(|outcome| outcome.snapshot.is_some() && outcome.assertions.total == 0)
        .filter_map(|outcome| Some((outcome, outcome.response.as_ref()?)))
    {
        if response.status == 401 || response.status >= 500 {
            warn(format!(
                "{}: the reply is a {}; if that is not meant to stay, accept it again later",
                outcome.label, response.status
            ));
        }
    }
    let compared = requests.iter().filter(|outcome| outcome.snapshot.is_some()).count();
    let has_trouble = run.report.summary.no_response + run.report.summary.refused > 0;
    if compared == 0 && !has_trouble {
        return Err("no request asks for a snapshot: add `snapshot: true`, or pass --snapshots").or_exit(1);
    }
    let done = Proposal::accept(run.proposals, args.allow_high_risk).or_exit(1)?;
    for proposal in &done.taken {
        show(out, (GREEN, if proposal.change.is_some() { "accepted" } else { "recorded" }), proposal);
    }
    for proposal in &done.refused {
        show(out, (RED, "refused"), proposal);
    }
    say!(
        out,
        "{} written, {} unchanged",
        count(done.taken.len(), "snapshot"),
        compared - done.taken.len() - done.refused.len()
    );
    let failing = done.refused.iter().filter(|proposal| !proposal.failed_checks.is_empty()).count();
    if failing > 0 {
        say!(out, RED => format!("{} refused", count(failing, "reply")), "; a reply that fails its request's own checks is no model for later ones");
    }
    if done.refused.len() > failing {
        say!(out, RED => format!("{} of HIGH risk refused", count(done.refused.len() - failing, "change")), "; take them with --allow-high-risk");
    }
    Ok(interrupt::exit_code().unwrap_or(if has_trouble { 1 } else { 4 * u8::from(!done.refused.is_empty()) }))
}
