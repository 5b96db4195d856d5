//! `sendra import`: convert from curl, HAR and Postman.

use std::path::PathBuf;

use sendra_core::text::files;
use sendra_core::{Error, import};

use crate::exit::{Exit, OrExit};
use crate::terminal::{Out, say, warn};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    source: Source,
    /// Write to this new file [default: stdout]
    #[arg(short, long, value_name = "FILE", global = true, alias = "out")]
    output: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Source {
    /// One curl command
    Curl {
        /// The whole command, in quotes [default: stdin]
        command: Option<String>,
    },
    /// The requests of an HTTP Archive
    Har { file: PathBuf },
    /// A Postman v2.1 collection or environment
    Postman { file: PathBuf },
}

pub fn run(args: &Args, out: &mut Out) -> Exit {
    let imported = match &args.source {
        Source::Curl { command } => {
            command.clone().map_or_else(files::read_standard_input, Ok).and_then(|command| import::curl(&command))
        }
        Source::Har { file } => import::har(file),
        Source::Postman { file } => import::postman(file),
    };
    let imported = imported.or_exit(1)?;
    let text = imported.to_yaml().or_exit(1)?;
    match &args.output {
        Some(path) if path.is_file() && path.metadata().is_ok_and(|found| found.len() > 0) => {
            return Err(Error::new("exists already, and is not overwritten").in_file(path)).or_exit(1);
        }
        Some(path) => files::write(path, &text).or_exit(1)?,
        None => out.raw(|stream| stream.write_all(text.as_bytes())),
    }
    out.flush();
    for what in &imported.left_out {
        warn(format!("not carried over: {what}"));
    }
    if !imported.secrets.is_empty() {
        say!(
            Out::stderr(),
            "these secrets became variables: {}. Set each in the process's environment as the file shows, or with --secret NAME=VALUE",
            imported.secrets.join(", ")
        );
    }
    Ok(0)
}
