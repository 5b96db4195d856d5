//! `sendra completions`: a shell's completions, or the manual page.

use clap_complete::{Generator, Shell};
use clap_mangen::Man;

use crate::exit::Exit;
use crate::terminal::Out;

#[derive(clap::Args)]
pub struct Args {
    /// bash, elvish, fish, powershell, zsh, or `man` for the manual page
    #[arg(value_name = "SHELL", value_parser = ["bash", "elvish", "fish", "powershell", "zsh", "man"])]
    target: String,
}

pub fn run(args: &Args, command: clap::Command, out: &mut Out) -> Exit {
    let mut command = command.bin_name("sendra");
    command.build();
    out.raw(|stream| {
        if let Ok(shell) = args.target.parse::<Shell>() {
            shell.try_generate(&command, stream)
        } else {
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
