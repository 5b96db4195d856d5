//! The `sendra` command: arguments, one file a command, and the renderers.

mod args;
mod browser;
mod commands;
mod demo;
mod exit;
mod export;
mod flags;
mod html;
mod interrupt;
mod terminal;

use clap::{CommandFactory, Parser};

use args::{Cli, Command};
use exit::{Exit, Failure, OrExit};
use terminal::{Out, RED, say};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

impl<T, E: Into<sendra_core::Error>> OrExit<T> for Result<T, E> {
    fn or_exit(self, code: u8) -> Result<T, Failure> {
        self.map_err(|error| Failure(code, Box::new(error.into())))
    }
}

fn dispatch(command: Command, out: &mut Out) -> Exit {
    match command {
        Command::Run(args) => commands::run::run(&args, out),
        Command::Test(args) => commands::test::run(&args, out),
        Command::Generate(args) => commands::generate::run(&args, out),
        Command::Campaign(args) => commands::campaign::run(&args, out),
        Command::Coverage(args) => commands::coverage::run(&args, out),
        Command::Diff(args) => commands::diff::run(&args, out),
        Command::Accept(args) => commands::accept::run(&args, out),
        Command::Import(args) => commands::import::run(&args, out),
        Command::Merge(args) => commands::merge::run(&args, out),
        Command::Init => commands::init::run(out),
        Command::Schema(args) => commands::schema::run(&args, out),
        Command::Completions(args) => commands::completions::run(&args, Cli::command(), out),
        Command::Demo(args) => commands::demo::run(&args, execute, out),
    }
}

fn execute(line: &str, out: &mut Out) -> Exit {
    let words = ["sendra"].into_iter().chain(line.split(' '));
    let cli = Cli::try_parse_from(words).map_err(|error| error.to_string()).or_exit(1)?;
    dispatch(cli.command, out)
}

fn main() {
    let mut out = Out::stdout();
    let result = Cli::from_process().and_then(|cli| dispatch(cli.command, &mut out));
    // Results that could not be written are no success, whatever they were.
    let trouble = result.as_ref().map_or(1, |code| if *code == 0 { 1 } else { *code });
    let written = out.finish().or_exit(trouble);
    let code = result.and_then(|code| written.map(|()| code)).unwrap_or_else(|Failure(code, error)| {
        say!(Out::stderr(), RED => "error", ": {error}");
        interrupt::exit_code().unwrap_or(code)
    });
    // All is written. An ordinary exit would have the allocator hand its memory back page by page.
    signal_hook::low_level::exit(code.into())
}
