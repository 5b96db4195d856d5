//! Reading and writing whole files.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use crate::{Error, Result, limits};

/// The bytes of a file of at most `limit` bytes.
pub fn read_bytes(path: &Path, limit: usize) -> Result<Vec<u8>> {
    let too_large = || Error::new(format!("is larger than the limit of {} MiB", limit >> 20)).in_file(path);
    let unreadable = |error: io::Error| Error::new(format!("cannot be read: {error}")).in_file(path);
    super::reads::note(path);
    let file = File::open(path).map_err(unreadable)?;
    let size = file.metadata().map_err(unreadable)?.len();
    if size > limit as u64 {
        return Err(too_large());
    }
    // A pipe or device reports no size, so the read is bounded as well.
    let mut bytes = Vec::with_capacity(size as usize + 1);
    file.take(limit as u64 + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.len() > limit { Err(too_large()) } else { Ok(bytes) }
}

/// The text of a file in UTF-8 or, with a byte-order mark, UTF-16.
pub fn read_text(path: &Path) -> Result<String> {
    decode(&read_bytes(path, limits::FILE_BYTES)?).map_err(|error| error.in_file(path))
}

/// As [`read_text`].
pub fn read_standard_input() -> Result<String> {
    let mut bytes = Vec::new();
    io::stdin().take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(Error::new)?;
    if bytes.len() > limits::FILE_BYTES {
        return Err(format!("is larger than the limit of {} MiB", limits::FILE_BYTES >> 20).into());
    }
    decode(&bytes)
}

/// Bytes in UTF-8 or, with a byte-order mark, UTF-16, as text.
pub fn decode(bytes: &[u8]) -> Result<String> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    match text.find('\0').or_else(|| malformed.then(|| text.find('\u{fffd}')).flatten()) {
        None => Ok(text.into_owned()),
        Some(at) => {
            let line = Some(text[..at].matches('\n').count() + 1);
            Err(Error { line, ..Error::new("is not UTF-8 text; save it as UTF-8") })
        }
    }
}

/// Writes a file whole or not at all, creating its folder.
pub fn write_with(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let write = || -> io::Result<()> {
        let mut pending = Pending::create(path)?;
        fill(&mut pending.out)?;
        pending.finish()
    };
    write().map_err(|error| unwritable(path, &error))
}

pub(crate) fn unwritable(path: &Path, error: &io::Error) -> Error {
    Error::new(format!("cannot be written: {error}")).in_file(path)
}

/// A file being written, which takes its place only when it is finished.
pub(crate) struct Pending {
    pub out: BufWriter<File>,
    /// The hidden draft, and where it is to go.
    draft: Option<(tempfile::TempPath, std::path::PathBuf)>,
}

impl Pending {
    pub fn create(path: &Path) -> io::Result<Self> {
        let (existing, buffered) = (fs::metadata(path).ok(), |file| BufWriter::with_capacity(1 << 16, file));
        // Renaming over a device, a pipe or a log that is open would replace it.
        if let Some(found) = &existing {
            if let Some(stream) = own_stream(path, found) {
                return Ok(Self { out: buffered(stream?), draft: None });
            }
            if !found.is_file() || path.starts_with("/dev/fd") || path.starts_with("/proc/self/fd") {
                return Ok(Self { out: buffered(File::options().append(true).open(path)?), draft: None });
            }
        }
        let target = if existing.is_some() { fs::canonicalize(path)? } else { path.to_owned() };
        fs::create_dir_all(folder_of(&target))?;
        let made =
            tempfile::Builder::new().prefix(".sendra-").make_in(folder_of(&target), |path| File::create_new(path))?;
        let (file, draft) = made.into_parts();
        existing.map(|found| file.set_permissions(found.permissions())).transpose()?;
        Ok(Self { out: buffered(file), draft: Some((draft, target)) })
    }

    pub fn finish(self) -> io::Result<()> {
        drop(self.out.into_inner()?);
        self.draft.map_or(Ok(()), |(draft, target)| Ok(draft.persist(target)?))
    }
}

/// This process's stdout or stderr, if that is the file at `path`. Opened anew, it would be written from its start.
fn own_stream(path: &Path, found: &fs::Metadata) -> Option<io::Result<File>> {
    let named = found.is_file().then(|| same_file::Handle::from_path(path).ok())??;
    let mut streams = [same_file::Handle::stdout(), same_file::Handle::stderr()].into_iter().flatten();
    streams.find(|stream| *stream == named).map(|stream| stream.as_file().try_clone())
}

/// Writes text whole or not at all.
pub fn write(path: &Path, text: &str) -> Result<()> {
    write_with(path, |out| out.write_all(text.as_bytes()))
}

/// Whether a path has this extension, in any letter case.
pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// Whether a path ends in `.yaml` or `.yml`.
pub fn is_yaml(path: &Path) -> bool {
    has_extension(path, "yaml") || has_extension(path, "yml")
}

/// The folder that holds a file.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The nearest file of this relative path at or above `start`.
pub fn nearest(start: &Path, relative: &Path) -> Option<PathBuf> {
    start
        .ancestors()
        .map(|folder| folder.join(relative))
        .inspect(|path| super::reads::note(path))
        .find(|path| path.is_file())
}
