//! Which files a list of paths means.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::text::{Outline, files};
use crate::{Error, Result};

pub(super) struct Found {
    pub path: PathBuf,
    /// It was not named, only found in a folder.
    pub is_implied: bool,
}

/// The files that a run of these paths looks at.
pub fn yaml_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    Ok(files(paths)?.into_iter().map(|found| found.path).collect())
}

/// A folder yields its YAML files in sorted order, less hidden ones and other people's packages.
pub(super) fn files(paths: &[PathBuf]) -> Result<Vec<Found>> {
    let mut found = Vec::new();
    for path in paths {
        if !path.is_dir() {
            found.push(Found { path: path.clone(), is_implied: false });
            continue;
        }
        let walk = ignore::WalkBuilder::new(path)
            .standard_filters(false)
            .hidden(true)
            .filter_entry(|entry| entry.file_name() != "node_modules")
            .follow_links(true)
            .build();
        let mut inside = Vec::new();
        for entry in walk {
            let entry = entry.map_err(|error| Error::new(format!("cannot be listed: {error}")).in_file(path))?;
            inside.extend(
                (entry.file_type().is_some_and(|kind| kind.is_file()) && files::is_yaml(entry.path()))
                    .then(|| entry.into_path()),
            );
        }
        inside.sort_by_cached_key(|path| path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "\0"));
        found.extend(inside.into_iter().map(|path| Found { path, is_implied: true }));
    }
    if paths.len() > 1 {
        let mut seen = HashSet::new();
        found.retain(|file| seen.insert(std::path::absolute(&file.path).unwrap_or(file.path.clone())));
    }
    Ok(found)
}

/// Tells which of the files found in folders are no tests.
pub(super) struct Sorter<'a> {
    paths: &'a [PathBuf],
    /// The files that Git does not ignore. Few runs need to know.
    tracked: OnceLock<HashSet<PathBuf>>,
}

impl<'a> Sorter<'a> {
    pub fn new(paths: &'a [PathBuf]) -> Self {
        Self { paths, tracked: OnceLock::new() }
    }

    /// A file that Git ignores runs like any other if it looks like a test. Build folders hold much YAML that does not.
    pub fn is_no_test(&self, found: &Found) -> bool {
        if !found.is_implied {
            return false;
        }
        let source = files::read_text(&found.path).unwrap_or_default();
        let outline = Outline::read(&source).unwrap_or_default();
        let keys: Vec<_> = outline.keys().collect();
        // A file with a slip in its YAML has no keys to go by.
        let starts_a_line = |key: &str| source.lines().any(|line| line.starts_with(&format!("{key}:")));
        let has = |key: &str| keys.contains(&key) || starts_a_line(key);
        if has("requests") || (has("url") && has("method")) {
            return false;
        }
        (!has("url") && is_another_kind(&keys)) || (!has("assertions") && self.is_ignored(&found.path))
    }

    fn is_ignored(&self, file: &Path) -> bool {
        let walk = |path: &PathBuf| {
            // The user's own global ignore file would make one repository run differently on two machines.
            ignore::WalkBuilder::new(path).ignore(false).git_global(false).require_git(false).follow_links(true).build()
        };
        let tracked = || self.paths.iter().flat_map(walk).flatten().map(ignore::DirEntry::into_path).collect();
        !self.tracked.get_or_init(tracked).contains(file)
    }
}

/// Whether these are plainly the keys of a document, plan, dictionary, report, baseline or settings.
fn is_another_kind(keys: &[&str]) -> bool {
    const MARKS: [&[&str]; 9] = [
        &["openapi"],
        &["swagger"],
        &["version", "strategies"],
        &["version", "keyedBy"],
        &["version", "tests"],
        &["version", "problems"],
        &["version", "causes"],
        &["version", "replies"],
        &["authTemplate"],
    ];

    let is_setting = |key: &&str| {
        ["engine", "checks", "schedule", "safety", "report", "mutation", "sequences"]
            .contains(&key.split('.').next().unwrap_or_default())
    };
    MARKS.iter().any(|marks| marks.iter().all(|mark| keys.contains(mark)))
        || (!keys.is_empty() && keys.iter().all(is_setting))
}

/// Names files relative to the folder that holds all the paths, so that a report is the same wherever a suite lies.
pub(super) struct Namer {
    here: PathBuf,
    root: PathBuf,
}

impl Namer {
    pub fn new(paths: &[PathBuf]) -> Self {
        let mut namer = Self { here: std::env::current_dir().unwrap_or_default(), root: PathBuf::new() };
        let folders =
            paths.iter().map(|path| namer.absolute(if path.is_dir() { path } else { files::folder_of(path) }));
        namer.root = folders
            .reduce(|a, b| {
                a.components().zip(b.components()).take_while(|(a, b)| a == b).map(|(part, _)| part).collect()
            })
            .unwrap_or_default();
        namer
    }

    /// Absolute, and without `.` and `..`.
    pub fn absolute(&self, path: &Path) -> PathBuf {
        self.here.join(path).components().fold(PathBuf::new(), |mut sum, part| {
            if part == std::path::Component::ParentDir {
                sum.pop();
            } else {
                sum.push(part);
            }
            sum
        })
    }

    pub fn name(&self, path: &Path) -> String {
        let path = self.absolute(path);
        let shared = path.components().zip(self.root.components()).take_while(|(a, b)| a == b).count();
        let up = self.root.components().skip(shared).map(|_| "..".into());
        up.chain(path.components().skip(shared).map(|part| part.as_os_str().to_string_lossy()))
            .collect::<Vec<_>>()
            .join("/")
    }
}
