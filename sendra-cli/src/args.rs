//! The commands. Each one's own flags stand in its file, and the shared ones in `flags`.

use std::ffi::OsString;

use clap::{Parser, Subcommand};
use sendra_core::text::files;

use crate::commands::{
    accept, campaign, completions, coverage, demo, diff, generate, import, merge, run, schema, test,
};
use crate::exit::{Failure, OrExit};

/// Tests HTTP APIs from request files and OpenAPI documents.
#[derive(Parser)]
#[command(name = "sendra", version, after_help = "New here? Try: sendra demo")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Send the requests of a file and show the replies
    #[command(after_help = "Example:\n  sendra run requests/books.yaml --url http://localhost:8080")]
    Run(Box<run::Args>),
    /// Run files and folders, and judge the replies
    #[command(after_help = "Example:\n  sendra test requests --url http://localhost:8080 --report report.yaml")]
    Test(Box<test::Args>),
    /// Write a suite of request files from an OpenAPI document
    #[command(after_help = "Example:\n  sendra generate openapi.yaml --out generated")]
    Generate(Box<generate::Args>),
    /// Hunt faults in a running API, and save each as a request file
    #[command(after_help = "Example:\n  sendra campaign openapi.yaml --url http://localhost:8080 --budget 30s")]
    Campaign(Box<campaign::Args>),
    /// Measure how much of a document some recorded traffic covers
    #[command(after_help = "Example:\n  sendra coverage openapi.yaml traffic.har --fail-under operations=100")]
    Coverage(Box<coverage::Args>),
    /// Compare two outputs of `test`, and rate each change by risk
    #[command(after_help = "Example:\n  sendra diff production.json staging.json")]
    Diff(Box<diff::Args>),
    /// Record missing snapshots, and take changed replies as the new ones
    #[command(after_help = "Example:\n  sendra accept requests --url http://localhost:8080")]
    Accept(Box<accept::Args>),
    /// Convert a curl command, a HAR file or a Postman collection
    #[command(
        after_help = "Example:\n  sendra import curl \"curl -d name=Ada https://example.com/users\" -o create-user.yaml"
    )]
    Import(import::Args),
    /// Join the reports of all shards of a run, or add up coverage reports
    #[command(after_help = "Example:\n  sendra merge shard-1.yaml shard-2.yaml --out report.yaml")]
    Merge(merge::Args),
    /// Create .sendra/ with a commented config and environment
    #[command(after_help = "Example:\n  sendra init")]
    Init,
    /// Write the JSON Schema of each kind of file, for editors
    #[command(after_help = "Example:\n  sendra schema --output .sendra")]
    Schema(schema::Args),
    /// Print a shell's completions, or the manual page
    #[command(after_help = "Example:\n  sendra completions bash > ~/.local/share/bash-completion/completions/sendra")]
    Completions(completions::Args),
    /// See everything work against a small bundled API
    #[command(after_help = "Example:\n  sendra demo --serve --port 8080")]
    Demo(demo::Args),
}

impl Cli {
    /// Exits by itself for help and for a bad command line. Under `campaign`, `@FILE` stands for the file's words.
    pub fn from_process() -> Result<Self, Failure> {
        let mut words: Vec<OsString> = Vec::new();
        for word in std::env::args_os() {
            match word
                .to_str()
                .and_then(|word| word.strip_prefix('@'))
                .filter(|_| words.get(1).is_some_and(|command| command == "campaign"))
            {
                Some(path) => words.extend(
                    shlex::split(&files::read_text(path.as_ref()).or_exit(2)?.replace('\r', ""))
                        .ok_or(format!("{path}: a quote is never closed"))
                        .or_exit(2)?
                        .into_iter()
                        .map(OsString::from),
                ),
                None => words.push(word),
            }
        }
        Ok(Self::parse_from(words))
    }
}
