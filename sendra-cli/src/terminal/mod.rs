//! Writes for people. All text goes through [`Out::put`], so no text of a server's is taken for an escape code by a
//! terminal, or for a command by a CI runner.

pub mod campaign;
pub mod causes;
pub mod coverage;
pub mod diff;
pub mod exchange;
pub mod faults;
pub mod live;
pub mod outcomes;

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressStyle};
use sendra_core::text::printable;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default().bold();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default().bold();

/// Writes one line: any `STYLE => text` parts, then a format string.
macro_rules! say {
    ($out:expr, $style:ident => $text:expr $(, $($rest:tt)+)?) => {
        say!($out.put($style, $text) $(, $($rest)+)?)
    };
    ($out:expr $(, $($format:tt)+)?) => {
        $out$(.put($crate::terminal::PLAIN, format_args!($($format)+)))?.end_line()
    };
}
pub(crate) use say;

pub struct Out {
    stream: BufWriter<Box<dyn Write + Send>>,
    has_colour: bool,
    /// Nothing but spaces stands on the line so far.
    is_line_blank: bool,
    /// The first failure to write. Nothing is written after it.
    state: io::Result<()>,
}

impl Out {
    fn new<S: anstream::stream::RawStream + anstream::stream::AsLockedWrite + Send + 'static>(stream: S) -> Self {
        let has_colour = anstream::AutoStream::choice(&stream) != anstream::ColorChoice::Never;
        let stream: Box<dyn Write + Send> =
            if has_colour { Box::new(anstream::AutoStream::auto(stream)) } else { Box::new(stream) };
        Self { stream: BufWriter::with_capacity(1 << 15, stream), has_colour, is_line_blank: true, state: Ok(()) }
    }

    /// For results.
    pub fn stdout() -> Self {
        Self::new(io::stdout())
    }

    /// For chatter. It is written when this is dropped.
    pub fn stderr() -> Self {
        Self::new(io::stderr())
    }

    pub fn nowhere() -> Self {
        Self { stream: BufWriter::new(Box::new(io::sink())), has_colour: false, is_line_blank: true, state: Ok(()) }
    }

    /// Writes bytes as they are, for output that other programs read.
    pub fn raw(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
        if self.state.is_ok() {
            self.state = write(&mut self.stream);
        }
    }

    pub fn put(&mut self, style: Style, text: impl Display) -> &mut Self {
        let style = if self.has_colour { style } else { PLAIN };
        let text = self.without_commands(&printable(&text.to_string()));
        self.raw(|stream| write!(stream, "{style}{text}{style:#}"));
        self
    }

    /// GitHub's runner obeys a line that starts with `::`, and it and Azure's obey `##[` and `##vso[` anywhere.
    fn without_commands(&mut self, text: &str) -> String {
        let mut safe = String::with_capacity(text.len());
        for line in text.split_inclusive('\n') {
            let start = line.trim_start();
            safe.push_str(&line[..line.len() - start.len()]);
            if self.is_line_blank && start.starts_with("::") {
                safe.push('\\');
            }
            safe.push_str(start);
            self.is_line_blank = line.ends_with('\n') || (self.is_line_blank && start.is_empty());
        }
        if safe.contains("##") { safe.replace("##[", "## [").replace("##vso[", "## vso[") } else { safe }
    }

    pub fn end_line(&mut self) {
        self.is_line_blank = true;
        self.raw(|stream| stream.write_all(b"\n"));
    }

    /// Writes text of several lines, with those of a unified diff in colour.
    pub fn block(&mut self, indent: usize, text: &str) {
        let is_diff = text.lines().any(|line| line == "@@");
        for line in text.lines() {
            let style = match line.chars().next().filter(|_| is_diff) {
                Some('-') => AnsiColor::Red.on_default(),
                Some('+') => GREEN,
                Some('@') => DIM,
                _ => PLAIN,
            };
            self.put(PLAIN, " ".repeat(indent)).put(style, line).end_line();
        }
    }

    pub fn json(&mut self, value: &impl serde::Serialize) {
        self.raw(|stream| Ok(serde_json::to_writer_pretty(stream, value)?));
        self.end_line();
    }

    pub fn flush(&mut self) {
        self.raw(|stream| stream.flush());
    }

    /// A reader that went away, as `head` does, is no failure.
    pub fn finish(mut self) -> Result<(), String> {
        self.flush();
        self.state.or_else(|error| {
            if error.kind() == io::ErrorKind::BrokenPipe {
                Ok(())
            } else {
                Err(format!("the output cannot be written: {error}"))
            }
        })
    }
}

pub fn warn(text: impl Display) {
    say!(Out::stderr(), YELLOW => "warning", ": {text}");
}

/// A line on stderr that shows only on a terminal, and is cleared at the end.
pub fn progress(template: &str) -> ProgressBar {
    let bar = ProgressBar::no_length().with_finish(indicatif::ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.set_style(
            ProgressStyle::with_template(template)
                .unwrap_or_else(|_| ProgressStyle::default_spinner())
                .progress_chars("=> "),
        );
        bar.enable_steady_tick(Duration::from_millis(200));
    }
    bar
}

/// The word that reports have for a variant.
pub fn word(variant: &impl serde::Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().to_owned()
}
