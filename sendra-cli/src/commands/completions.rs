//! `sendra completions`: a shell's completions, or the manual page.

use clap::CommandFactory;
use clap_complete::{Generator, Shell};
use clap_mangen::Man;

use crate::Exit;
use crate::args::Cli;
use crate::terminal::Out;

#[derive(clap::Args)]
pub struct Args {
    /// bash, elvish, fish, powershell, zsh, or `man` for the manual page
    #[arg(value_name = "SHELL", value_parser = ["bash", "elvish", "fish", "powershell", "zsh", "man"])]
    target: String,
}

pub fn run(args: &Args, out: &mut Out) -> Exit {
    let mut command = Cli::command().bin_name("sendra");
    command.build();
    out.raw(|stream| match args.target.parse::<Shell>() {
        Ok(shell) => shell.try_generate(&command, stream),
        Err(_) => {
            Man::new(command.clone()).render(stream)?;
            command.get_subcommands().filter(|inner| inner.get_name() != "help").try_for_each(|inner| {
                writeln!(stream, ".SH \"SENDRA {}\"", inner.get_name().to_uppercase())?;
                let page = Man::new(inner.clone());
                page.render_synopsis_section(stream).and_then(|()| page.render_options_section(stream))
            })
        }
    });
    Ok(0)
}
