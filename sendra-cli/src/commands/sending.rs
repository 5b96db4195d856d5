//! What `run`, `test` and `accept` share: they send and evaluate alike, and differ in their verdict.

use sendra_core::run::{Options, Run, Runner, Suite};

use crate::exit::{Failure, OrExit};
use crate::flags::{Selecting, Sending, Tuning};
use crate::interrupt;
use crate::terminal::live::{Live, Results};
use crate::terminal::outcomes::{self, Mode};
use crate::terminal::{exchange, warn};
use sendra_core::request::RequestFile;
use sendra_core::text::files;

#[derive(clap::Args)]
pub struct Shared {
    #[command(flatten)]
    pub selecting: Selecting,
    #[command(flatten)]
    pub sending: Sending,
    #[command(flatten)]
    pub tuning: Tuning,
}

// How much to print.
#[derive(clap::Args)]
pub struct Showing {
    /// Print one JSON object with every request and reply
    #[arg(long, conflicts_with = "output")]
    pub json: bool,
    /// How much of each reply to show
    #[arg(short, long, value_name = "MODE")]
    output: Option<Mode>,
    /// Show only results
    #[arg(short, long, conflicts_with = "verbose")]
    pub quiet: bool,
    /// Show captured values in --json
    #[arg(long)]
    pub show_captures: bool,
    /// Run each file N times, with fresh captures and cookies
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    pub repeat: u32,
}

impl Showing {
    pub fn mode(&self, usual: Mode) -> Result<Mode, Failure> {
        match self.output {
            Some(mode) if self.quiet && mode != Mode::None => {
                Err("--quiet shows no reply, so it cannot go with that --output").or_exit(2)
            }
            _ if self.quiet => Ok(Mode::None),
            mode => Ok(mode.unwrap_or(usual)),
        }
    }
}

/// The path `-` stands for a request file on standard input, whose own paths are relative to the current folder.
fn with_standard_input(mut suite: Suite) -> sendra_core::Result<Suite> {
    const NAME: &str = "(standard input)";
    if suite.paths.extract_if(.., |path| path.as_os_str() == "-").count() > 0 {
        let file = files::read_standard_input().and_then(|text| RequestFile::parse(&text));
        suite.files.push((NAME.into(), file.map_err(|error| error.in_file(NAME))?));
    }
    Ok(suite)
}

impl Shared {
    pub fn options(&self) -> Result<Options, Failure> {
        self.sending.check().or_exit(2)?;
        self.sending.options(self.tuning.resolve().or_exit(2)?).or_exit(1)
    }

    /// Runs a suite under a progress line. Without `results`, its requests are not shown.
    pub fn execute(&self, options: Options, suite: Suite, results: Option<Results>) -> Result<(Runner, Run), Failure> {
        let mut suite = with_standard_input(suite).or_exit(1)?;
        suite.keep_timings = self.sending.verbose;
        suite.keep_replies |= self.sending.verbose;
        let runner = self.sending.runner(options).or_exit(1)?;
        self.sending.wait(&runner).or_exit(1)?;
        let is_shown = results.is_some();
        let (suite, live) = (Suite { interrupted: interrupt::listen(), ..suite }, Live::new(results));
        let run = live.during(|| runner.stream(&suite, &live)).or_exit(1)?;
        drop(live);
        if !is_shown {
            for outcome in &run.report.requests {
                outcomes::attempts(outcome);
                exchange::whole(outcome);
            }
        }
        for note in &run.report.notes {
            warn(note);
        }
        Ok((runner, run))
    }
}
