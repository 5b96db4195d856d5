//! `test --watch`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use notify::{EventKind, RecursiveMode, Watcher};
use sendra_core::text::files;

use crate::terminal::{DIM, Out, RED, say};
use crate::{Exit, Failure, OrExit, interrupt};

/// Editors save in several steps, which count as one change if they come within this time.
const SETTLING: Duration = Duration::from_millis(100);

/// Calls `once`, which gives the files that it read, and again after each change, until a signal comes.
pub fn forever(
    paths: &[PathBuf],
    outputs: &[PathBuf],
    out: &mut Out,
    mut once: impl FnMut(&mut Out) -> Result<(u8, Vec<PathBuf>), Failure>,
) -> Exit {
    let (sender, events) = mpsc::channel();
    let mut watcher =
        notify::recommended_watcher(sender).map_err(|error| format!("files cannot be watched: {error}")).or_exit(1)?;
    let absolute = |path: &Path| std::path::absolute(path).unwrap_or(path.to_owned());
    let outputs: Vec<_> = outputs.iter().map(|path| absolute(path)).collect();
    let is_input = |path: &PathBuf| {
        (files::is_yaml(path) || ["csv", "tsv", "json"].iter().any(|extension| files::has_extension(path, extension)))
            && !outputs.contains(path)
    };
    let mut watched = BTreeSet::new();
    // An editor replaces a file to save it, so its folder is what is watched.
    let mut watch = |path: &Path| {
        let (folder, depth) = if path.is_dir() {
            (path, RecursiveMode::Recursive)
        } else {
            (files::folder_of(path), RecursiveMode::NonRecursive)
        };
        if watched.insert(absolute(folder)) {
            let _ = watcher.watch(&absolute(folder), depth);
        }
    };
    paths
        .iter()
        .map(PathBuf::as_path)
        .chain(Some(Path::new(".sendra")).filter(|path| path.is_dir()))
        .for_each(&mut watch);
    interrupt::listen();
    loop {
        match once(out) {
            Ok((_, inputs)) => inputs
                .iter()
                .filter(|input| !paths.iter().any(|path| input.starts_with(path)))
                .for_each(|input| watch(input)),
            Err(Failure(_, error)) => say!(Out::stderr(), RED => "error", ": {error}"),
        }
        out.flush();
        say!(Out::stderr(), DIM => "watching for changes; Ctrl-C stops");
        loop {
            if let Some(code) = interrupt::exit_code() {
                return Ok(code);
            }
            if let Ok(Ok(notify::Event {
                kind: EventKind::Create(_) | EventKind::Modify(_) | EventKind::Remove(_),
                paths,
                ..
            })) = events.recv_timeout(SETTLING)
                && paths.iter().any(is_input)
            {
                break;
            }
        }
        std::thread::sleep(SETTLING);
        events.try_iter().for_each(drop);
    }
}
