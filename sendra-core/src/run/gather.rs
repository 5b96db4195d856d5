//! Finds and loads all the files of a suite, before any is sent.

use std::path::Path;

use super::discover;
use super::load::{Loaded, Loader};
use super::snapshots;
use super::suite::Suite;
use crate::Result;
use crate::report::{Refused, Sharding};
use crate::request::RequestFile;
use crate::text::did_you_mean;
use crate::workers::Workers;

pub(super) struct Loads {
    /// Each with its position among the files of an unsharded run.
    pub chosen: Vec<(usize, Box<Loaded>)>,
    pub setups: Vec<Loaded>,
    pub refused: Vec<Refused>,
    pub sharding: Option<Sharding>,
}

pub(super) fn load_all(loader: &Loader, suite: &Suite) -> Result<Loads> {
    let mut found = discover::files(&suite.paths)?;
    let (sorter, mut sharding) = (discover::Sorter::new(&suite.paths), None);
    if let Some(shard) = suite.shard {
        // An earlier shard's report may lie among the files, and must not move them to other shards.
        let kept = Workers::compute(found, |found| (!sorter.is_no_test(&found)).then_some(found));
        found = kept?.into_iter().flatten().collect();
        let names: Vec<_> = found.iter().map(|found| loader.namer.name(&found.path)).collect();
        let suite = crate::text::sha256(names.join("\n").as_bytes());
        sharding = Some(Sharding { shard, suite, order: vec![], reached: Default::default() });
    }
    let total = found.len();
    let found: Vec<_> = found
        .into_iter()
        .enumerate()
        .filter(|(position, _)| suite.shard.is_none_or(|shard| shard.holds(*position)))
        .collect();
    let load = |path: &Path, file| {
        let loaded = loader.load(path, file, false)?;
        snapshots::check(path, &loaded.file, suite)?;
        Ok(Box::new(loaded))
    };
    let results = Workers::compute(found, |(position, found)| {
        let loaded = match RequestFile::load(&found.path) {
            Ok(file) if file.shared && found.is_implied => return None,
            Err(_) if sorter.is_no_test(&found) => return None,
            file => file.and_then(|file| load(&found.path, file)),
        };
        Some((position, found.path, loaded))
    })?;
    let in_memory = suite
        .files
        .iter()
        .enumerate()
        .map(|(index, (path, file))| Some((total + index, path.clone(), load(path, file.clone()))));
    let results: Vec<_> = results.into_iter().chain(in_memory).collect();
    let mut loads = Loads { chosen: Vec::with_capacity(results.len()), setups: vec![], refused: vec![], sharding };
    let (mut names, mut tags) = (Vec::new(), Vec::new());
    for (position, path, loaded) in results.into_iter().flatten() {
        let linked = loaded.and_then(|mut loaded| {
            names.extend(
                loaded
                    .file
                    .requests
                    .iter()
                    .filter(|_| !suite.selection.names.is_empty())
                    .filter_map(|request| request.name.clone()),
            );
            tags.extend(loaded.file.requests.iter().flat_map(|request| &request.tags).map(|tag| tag.to_lowercase()));
            if !loaded.steps.is_empty() {
                loader.link_setups(&mut loaded, &mut loads.setups, &mut vec![])?;
                loads.chosen.push((position, loaded));
            }
            Ok(())
        });
        loads.refused.extend(linked.err().map(|error| Refused::new(loader.namer.name(&path), &path, error)));
    }
    let lacking =
        |wanted: Vec<String>, known: &[String], what: &str| match wanted.iter().find(|word| !known.contains(word)) {
            Some(word) if suite.shard.is_none() && loads.refused.is_empty() => Err(format!(
                "no request has the {what} `{word}`{}",
                did_you_mean(word, known.iter().map(String::as_str))
            )),
            _ => Ok(()),
        };
    let excluded = suite.selection.excluded_tags.iter().map(|tag| tag.to_lowercase()).collect();
    // One command often serves many folders, so only what looks like a slip is refused: it would run what was to be spared.
    let is_slip = |word: &String| crate::text::closest(word, tags.iter().map(String::as_str)).is_some();
    lacking(Vec::into_iter(excluded).filter(is_slip).collect(), &tags, "tag")?;
    lacking(suite.selection.names.clone(), &names, "name")?;
    lacking(suite.selection.tags.iter().map(|tag| tag.to_lowercase()).collect(), &tags, "tag")?;
    Ok(loads)
}

impl Loads {
    pub fn all(&self) -> impl Iterator<Item = &Loaded> {
        self.setups.iter().chain(self.chosen.iter().map(|(_, loaded)| &**loaded))
    }
}
