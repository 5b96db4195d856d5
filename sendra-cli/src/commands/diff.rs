//! `sendra diff`: compare two outputs of `test`. It exits as diff(1) does.

use std::path::PathBuf;

use sendra_core::drift::{Noise, Risk};
use sendra_core::report::{Difference, Stored};
use sendra_core::settings::Settings;
use sendra_core::text::files;

use crate::exit::{Exit, OrExit};
use crate::flags::Sending;
use crate::terminal::{Out, diff, warn};
use crate::{export, html};

#[derive(clap::Args)]
pub struct Args {
    /// An output of `test --report` or `test --json`
    old: PathBuf,
    /// Another
    new: PathBuf,
    /// Rate changes with the help of this OpenAPI document
    #[arg(long, value_name = "DOC")]
    spec: Option<String>,
    /// Let the values at this JSONPath differ
    #[arg(long, value_name = "PATH")]
    ignore: Vec<String>,
    /// Let the value of this header differ
    #[arg(long, value_name = "NAME")]
    ignore_header: Vec<String>,
    /// Let the order of the arrays at this JSONPath differ
    #[arg(long, value_name = "PATH")]
    unordered: Vec<String>,
    /// Let the keys of the objects at this JSONPath differ
    #[arg(long, value_name = "PATH")]
    keyed_by_id: Vec<String>,
    /// Exit with 1 only for changes of this risk or higher
    #[arg(long, value_name = "RISK", value_parser = super::test::risk, default_value = "low")]
    fail_on: Risk,
    /// Print the changes as JSON
    #[arg(long)]
    json: bool,
    /// Write a one-page HTML report
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

fn compare(args: &Args) -> sendra_core::Result<Difference> {
    let own = Noise {
        ignore: args.ignore.clone(),
        ignore_headers: args.ignore_header.clone(),
        unordered: args.unordered.clone(),
        keyed_by_id: args.keyed_by_id.clone(),
    };
    own.check()?;
    export::spare_inputs(args.html.as_slice())?;
    let (sending, (old, new)) = (Sending::default(), (Stored::read(&args.old)?, Stored::read(&args.new)?));
    let options = sending.options(Settings::default())?;
    let noise = options.config.snapshot.with(&own);
    let api = args.spec.as_ref().map(|source| sending.runner(options)?.api(source)).transpose()?;
    let difference = Difference::between(&old, &new, &noise, api.as_ref().map(|api| &*api.document))?;
    args.html.iter().try_for_each(|path| files::write(path, &html::difference(&difference, [&args.old, &args.new])))?;
    Ok(difference)
}

pub fn run(args: &Args, out: &mut Out) -> Exit {
    let difference = compare(args).or_exit(2)?;
    for rule in &difference.unused_rules {
        warn(format!("the noise rule `{rule}` matches nothing"));
    }
    if !difference.not_compared.is_empty() {
        let places: Vec<_> = difference.not_compared.iter().map(String::as_str).collect();
        warn(format!("masked in both runs, so not compared: {}", sendra_core::text::cut(&places.join(", "), 500)));
    }
    if args.json {
        out.json(&difference);
    } else {
        diff::changes(out, &difference);
    }
    Ok(difference.changes.iter().any(|change| change.failure_info.risk >= args.fail_on).into())
}
