//! `sendra generate`: write a suite.

use std::path::{Path, PathBuf};

use sendra_core::generate::{BUILT_IN_PLAN, Cases, Folder};
use sendra_core::text::count;

use super::coverage::replay;
use crate::exit::{Exit, OrExit};
use crate::flags::{Planning, Sending, Tuning};
use crate::terminal::{Out, progress, say, warn};

#[derive(clap::Args)]
pub struct Args {
    /// The OpenAPI document: a path or a URL
    #[arg(value_name = "DOC", required_unless_present = "print_campaign")]
    document: Option<String>,
    /// The folder to write to. Files there that you wrote or edited are kept
    #[arg(long, value_name = "DIR", required_unless_present = "print_campaign")]
    out: Option<PathBuf>,
    /// The most cases for each operation, or `all` for as many as its keywords need
    #[arg(long, value_name = "N", default_value = "40", value_parser = cases)]
    cases: Cases<'static>,
    /// Write only what the traffic in this HAR file leaves uncovered
    #[arg(long, value_name = "HAR")]
    gaps: Vec<PathBuf>,
    #[command(flatten)]
    planning: Planning,
    #[command(flatten)]
    sending: Sending,
    #[command(flatten)]
    tuning: Tuning,
}

fn cases(text: &str) -> Result<Cases<'static>, &'static str> {
    let count = text.parse().ok().filter(|count| (1..=100_000).contains(count)).map(Cases::Count);
    count.or((text == "all").then_some(Cases::All)).ok_or("expected a number from 1 to 100000, or `all`")
}

pub fn run(args: &Args, out: &mut Out) -> Exit {
    let (Some(source), Some(root), false) = (&args.document, &args.out, args.planning.print_campaign) else {
        out.raw(|stream| stream.write_all(BUILT_IN_PLAN.as_bytes()));
        return Ok(0);
    };
    let plan = args.planning.plan().or_exit(2)?;
    let runner =
        args.tuning.resolve().and_then(|settings| args.sending.runner(args.sending.options(settings)?)).or_exit(2)?;
    let api = args.sending.wait(&runner).and_then(|()| runner.api(source)).or_exit(1)?;
    let generator = args.planning.generator(plan, args.planning.seed.unwrap_or(1), &runner, &api).or_exit(2)?;
    for issue in &api.document.unusable_patterns() {
        warn(&issue.message);
    }
    let planned = api.document.operations.iter().filter(|operation| generator.is_planned(operation)).count();
    if api.document.operations.is_empty() && api.document.issues.is_empty() {
        warn("the document has no paths, so there is nothing to write");
        return Ok(0);
    }
    if planned == 0 {
        return Err("the document and the plan leave no operation to generate for").or_exit(1);
    }
    replay(&api, &args.gaps).or_exit(1)?;
    let folder = Folder::open(root).or_exit(1)?;
    folder.add_document(Path::new(""), &api.document).or_exit(1)?;
    let bar = progress("{wide_bar} {pos}/{len} operations");
    bar.set_length(planned as u64);
    let skipped = generator
        .write_suite(&folder, if args.gaps.is_empty() { args.cases } else { Cases::Gaps(&api.coverage) }, &|| {
            bar.inc(1);
        })
        .or_exit(1)?;
    drop(bar);
    let written = folder.finish(Path::new(""), 1).or_exit(1)?;
    for (name, reason) in &skipped {
        warn(format!("{name} is skipped: {reason}"));
    }
    let mut limited = std::collections::BTreeMap::<_, Vec<_>>::new();
    for (name, reason) in generator.limited_by_safety() {
        limited.entry(reason).or_default().push(name);
    }
    for (reason, names) in limited {
        warn(format!(
            "{} not tested in full ({}): {reason}",
            count(names.len(), "operation"),
            sendra_core::text::cut(&names.join(", "), 300)
        ));
    }
    for path in &written.kept {
        warn(format!("{} was written or edited by hand, and is kept", path.display()));
    }
    let removed = if written.removed > 0 {
        format!(", and removed {} of an earlier run", written.removed)
    } else {
        String::new()
    };
    say!(
        out,
        "wrote {} for {} to {}{removed}",
        count(written.files, "file"),
        count(planned - skipped.len(), "operation"),
        root.display()
    );
    if written.files > 0 {
        say!(out, "run them with: sendra test {} --url {}", root.display(), api.base_url.as_deref().unwrap_or("URL"));
    }
    Ok((skipped.len() == planned).into())
}
