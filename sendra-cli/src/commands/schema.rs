//! `sendra schema`: JSON Schemas for editors.

use std::path::{Path, PathBuf};

use sendra_core::text::stored;

use crate::exit::{Exit, OrExit};
use crate::terminal::{Out, say};

#[derive(clap::Args)]
pub struct Args {
    /// Write them as DIR/schema/NAME.schema.json
    #[arg(short, long, value_name = "DIR", default_value = ".", alias = "out")]
    output: PathBuf,
}

pub fn run(args: &Args, out: &mut Out) -> Exit {
    write(&args.output, out)
}

pub fn write(root: &Path, out: &mut Out) -> Exit {
    for (name, schema) in sendra_core::schemas() {
        let path = root.join("schema").join(format!("{name}.schema.json"));
        stored::write_stored(&path, &schema).or_exit(1)?;
        say!(out, "wrote {}", path.display());
    }
    Ok(0)
}
