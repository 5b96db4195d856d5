//! `sendra demo`: every use of the tool, against a small bundled API.

use std::path::Path;

use sendra_core::text::files;

use crate::demo::{self, Edition};
use crate::exit::{Exit, Failure, OrExit};
use crate::interrupt;
use crate::terminal::{BOLD, DIM, Out, say};

#[derive(clap::Args)]
pub struct Args {
    /// Only start the API, and keep it up
    #[arg(long)]
    serve: bool,
    /// The port to serve on [default: any that is free]
    #[arg(long, requires = "serve")]
    port: Option<u16>,
    /// Which edition of the API to serve
    #[arg(long, requires = "serve")]
    edition: Option<Edition>,
}

macro_rules! examples {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../../requests/", $name)))),*]
    };
}

const EXAMPLES: [(&str, &str); 11] = examples!(
    "about.yaml",
    "book-lifecycle.yaml",
    "books.yaml",
    "genres.csv",
    "genres.yaml",
    "health.yaml",
    "live.yaml",
    "login.yaml",
    "new-book.yaml",
    "profile.yaml",
    "reviews.yaml"
);

/// Runs a command line, as `main` would.
type Execute = fn(&str, &mut Out) -> Exit;

pub fn run(args: &Args, execute: Execute, out: &mut Out) -> Exit {
    let start = |edition, port| {
        demo::serve(edition, port).map_err(|error| format!("the demo API cannot start: {error}")).or_exit(1)
    };
    let url = start(args.edition.unwrap_or(Edition::Buggy), args.port.unwrap_or(0))?;
    if args.serve {
        say!(out, "the demo API is at {url}, and its document at {url}/openapi.yaml");
        say!(out, "try: sendra campaign {url}/openapi.yaml --budget 5s");
        out.flush();
        loop {
            std::thread::park();
        }
    }
    let folder = tempfile::Builder::new()
        .prefix("sendra-demo-")
        .tempdir()
        .and_then(|folder| std::env::set_current_dir(folder.path()).map(|()| folder.keep()));
    let folder = folder.map_err(|error| format!("there is no temporary folder for the demo: {error}")).or_exit(1)?;
    EXAMPLES
        .iter()
        .try_for_each(|(name, text)| files::write(&Path::new("requests").join(name), text))
        .and_then(|()| files::write("openapi.yaml".as_ref(), demo::DOCUMENT))
        .or_exit(1)?;
    let few = "--set report.faultsShownOnTheConsole=2";
    let mut tour = Tour { out, execute };
    tour.step("Hand-written request files", &[(&format!("test requests --url {url}"), 0)])?;
    let watched = "requests/about.yaml requests/books.yaml requests/health.yaml --snapshots";
    tour.quietly(&format!("accept {watched} --url {url}"))?;
    tour.step(
        "The next release of the API against snapshots of this one: a change of each risk",
        &[(&format!("test {watched} --url {}", start(Edition::Next, 0)?), 4)],
    )?;
    tour.step(
        "A suite generated from the document",
        &[
            ("generate openapi.yaml --out generated --cases 12", 0),
            (&format!("test generated --url {url} --quiet {few}"), 4),
        ],
    )?;
    tour.step(
        "A campaign, which learns from the replies",
        &[(&format!("campaign openapi.yaml --url {} --budget 3s --seed 1 {few}", start(Edition::Buggy, 0)?), 1)],
    )?;
    tour.step(
        "The saved faults pass once the API is fixed",
        &[(&format!("test sendra-out/faults --quiet --url {}", start(Edition::Fixed, 0)?), 0)],
    )?;
    say!(out);
    say!(out, BOLD => "That is the tour. The failures above are the demo's planted bugs. What to try next:");
    say!(out, "  open {}", folder.join("sendra-out").join("report.html").display());
    say!(out, "  read the files in {}", folder.display());
    say!(out, "  sendra demo --serve --port 8080, and run any command above against http://127.0.0.1:8080");
    say!(out, "  sendra campaign YOUR-DOCUMENT --url YOUR-TEST-SERVER --budget 30s");
    Ok(0)
}

struct Tour<'a> {
    out: &'a mut Out,
    execute: Execute,
}

impl Tour<'_> {
    /// Runs each command line, which must end with the exit code beside it.
    fn step(&mut self, title: &str, commands: &[(&str, u8)]) -> Result<(), Failure> {
        say!(self.out, BOLD => format!("\n== {title}"));
        commands.iter().try_for_each(|(line, expected)| {
            say!(self.out, DIM => format!("$ sendra {line}"));
            self.out.flush();
            expect(self.execute, line, *expected, self.out)
        })
    }

    fn quietly(&mut self, line: &str) -> Result<(), Failure> {
        expect(self.execute, line, 0, &mut Out::nowhere())
    }
}

fn expect(execute: Execute, line: &str, expected: u8, out: &mut Out) -> Result<(), Failure> {
    match execute(line, out)? {
        code if code == expected => Ok(()),
        code => Err(format!("`sendra {line}` ended with {code}, and the demo expected {expected}"))
            .or_exit(interrupt::exit_code().unwrap_or(1)),
    }
}
