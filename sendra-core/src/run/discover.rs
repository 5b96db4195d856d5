//! Which files a list of paths means.

use std::path::{Path, PathBuf};

use crate::text::{Outline, files};
use crate::{Error, Result};

pub(super) struct Found {
    pub path: PathBuf,
    /// It was not named, only found in a folder.
    pub is_implied: bool,
}

/// A folder yields its YAML files in sorted order, less hidden and git-ignored ones.
pub(super) fn files(paths: &[PathBuf]) -> Result<Vec<Found>> {
    let mut found = Vec::new();
    for path in paths {
        if !path.is_dir() {
            found.push(Found { path: path.clone(), is_implied: false });
            continue;
        }
        // The user's own global ignore file would make one repository run differently on two machines.
        let walk = ignore::WalkBuilder::new(path)
            .ignore(false)
            .git_global(false)
            .require_git(false)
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
        let mut seen = std::collections::HashSet::new();
        found.retain(|file| seen.insert(std::path::absolute(&file.path).unwrap_or(file.path.clone())));
    }
    Ok(found)
}

/// Whether a file that is no request file is plainly a document, plan, dictionary, report, baseline or settings.
pub(super) fn is_another_kind(path: &Path) -> bool {
    const MARKS: [&[&str]; 8] = [
        &["openapi"],
        &["swagger"],
        &["version", "strategies"],
        &["version", "keyedBy"],
        &["version", "tests"],
        &["version", "problems"],
        &["version", "replies"],
        &["authTemplate"],
    ];
    let Ok(outline) = files::read_text(path).and_then(|source| Outline::read(&source)) else { return false };
    let keys: Vec<_> = outline.keys().collect();
    let is_setting = |key: &&str| {
        ["engine", "checks", "schedule", "safety", "report", "mutation", "sequences"]
            .contains(&key.split('.').next().unwrap_or_default())
    };
    !["url", "requests"].iter().any(|key| keys.contains(key))
        && (MARKS.iter().any(|marks| marks.iter().all(|mark| keys.contains(mark)))
            || (!keys.is_empty() && keys.iter().all(is_setting)))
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
