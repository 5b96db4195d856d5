//! The one error type: a cause, and where in which file it lies.

use std::fmt;
use std::path::Path;

/// The result of anything that reads what a user wrote.
pub type Result<T> = std::result::Result<T, Error>;

/// Something that stops a file from loading or a run from starting.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Error {
    /// Whose fault it is.
    pub kind: ErrorKind,
    /// The file or URL at fault.
    pub file: Option<String>,
    /// The line in it, counted from 1.
    pub line: Option<usize>,
    /// The column in that line, counted from 1.
    pub column: Option<u32>,
    /// What is wrong, and what to do about it.
    pub cause: String,
    /// The text of that line, unless it may hold a secret.
    pub excerpt: Option<String>,
    /// What else is wrong with the same file.
    pub others: Box<[Error]>,
}

/// What kind of thing is wrong.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ErrorKind {
    /// A file, a server or this machine.
    #[default]
    Input,
    /// What the caller asked for, as in flags and settings.
    Usage,
}

impl Error {
    /// An error in what the caller asked for.
    pub fn usage(cause: impl fmt::Display) -> Self {
        Self { kind: ErrorKind::Usage, ..Self::new(cause) }
    }

    /// An error that has no place yet.
    pub fn new(cause: impl fmt::Display) -> Self {
        Self { cause: cause.to_string(), ..Self::default() }
    }

    /// All of a file's errors as one, in the order of their lines. Nothing, if there is none.
    pub(crate) fn all(mut errors: Vec<Self>) -> Option<Self> {
        errors.sort_by_key(|error| (error.line, error.column));
        errors.dedup();
        let mut errors = errors.into_iter();
        let first = errors.next()?;
        Some(Self { others: errors.collect(), ..first })
    }

    /// Names the file, unless one is named already.
    pub fn in_file(mut self, file: impl AsRef<Path>) -> Self {
        self.file.get_or_insert_with(|| file.as_ref().display().to_string());
        for other in &mut self.others {
            other.file.clone_from(&self.file);
        }
        self
    }

    pub(crate) fn at_line(mut self, line: Option<usize>, source: &str) -> Self {
        self.line = line;
        let text = line.and_then(|line| source.lines().nth(line.checked_sub(1)?));
        let harmless = |text: &&str| !text.trim().is_empty() && !crate::text::sounds_secret(text);
        self.excerpt = text.filter(harmless).map(|text| crate::text::cut(text, 160).into_owned());
        self
    }

    pub(crate) fn without_excerpt(self) -> Self {
        Self { excerpt: None, others: self.others.into_iter().map(Self::without_excerpt).collect(), ..self }
    }
}

impl From<String> for Error {
    fn from(cause: String) -> Self {
        Self::new(cause)
    }
}

impl From<&str> for Error {
    fn from(cause: &str) -> Self {
        Self::new(cause)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let column = self.column.map(|column| format!(":{column}")).unwrap_or_default();
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{file}:{line}{column}: ")?,
            (Some(file), None) => write!(f, "{file}: ")?,
            (None, Some(line)) => write!(f, "line {line}{column}: ")?,
            (None, None) => {}
        }
        f.write_str(&self.cause)?;
        if let (Some(line), Some(excerpt)) = (self.line, &self.excerpt) {
            write!(f, "\n  {line} | {excerpt}")?;
        }
        self.others.iter().try_for_each(|other| write!(f, "\n{other}"))
    }
}

impl std::error::Error for Error {}
