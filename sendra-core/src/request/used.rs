//! Loads the files that steps name under `use`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Request, RequestFile, Used};
use crate::text::{did_you_mean, files, yaml};
use crate::{Result, limits};

/// Files that use one another twice over would otherwise multiply without end.
const MAX_USES: usize = 10_000;

struct Linker {
    /// The files that lead to the one at hand.
    chain: Vec<PathBuf>,
    uses_left: usize,
}

/// Gives each step that has `use` its file. The setups of those files become `file`'s own.
pub(crate) fn link(file: &mut RequestFile, path: &Path) -> Result<()> {
    if file.steps().all(|step| step.uses.is_none()) {
        return Ok(());
    }
    Linker { chain: Vec::from_iter(path.canonicalize()), uses_left: MAX_USES }.link(file, path)
}

impl Linker {
    fn link(&mut self, file: &mut RequestFile, path: &Path) -> Result<()> {
        let places: Vec<_> = (0..file.steps().count()).map(|index| file.place(index)).collect();
        for (step, place) in file.requests.iter_mut().chain(&mut file.teardown).zip(places) {
            let Some(text) = step.uses.clone() else { continue };
            let at = |key: &str, cause: String| {
                let source = files::read_text(path).unwrap_or_default();
                yaml::error_at(&source, &[&place[..], &[key.into()]].concat(), cause).in_file(path)
            };
            let used_path = files::folder_of(path).join(&text);
            let identity =
                used_path.canonicalize().map_err(|error| at("use", format!("`{text}` cannot be read: {error}")))?;
            if self.chain.contains(&identity) {
                return Err(at("use", format!("files use one another in a circle, through `{text}`")));
            }
            if self.chain.len() >= limits::REFERENCE_DEPTH || self.uses_left == 0 {
                let depth = limits::REFERENCE_DEPTH;
                return Err(at("use", format!("`use` is past the limit of {depth} levels, or {MAX_USES} in one file")));
            }
            self.uses_left -= 1;
            self.chain.push(identity);
            let mut used = RequestFile::load(&used_path)?;
            if let Some(outer) = &file.defaults {
                let own = used.defaults.get_or_insert_default();
                own.headers.inherit(&outer.headers);
                own.auth = own.auth.take().or_else(|| outer.auth.clone());
            }
            self.link(&mut used, &used_path)?;
            self.chain.pop();
            if let Some((key, cause)) = obstacle(step, &used, &text) {
                return Err(at(key, cause));
            }
            used.apply_defaults();
            let beside = |other: &String| files::folder_of(Path::new(&text)).join(other).to_string_lossy().into_owned();
            file.setup.extend(used.setup.iter().map(beside));
            file.secret_variables.extend_from_slice(&used.secret_variables);
            let mut mentioned = used.mentioned();
            mentioned.sort();
            mentioned.dedup();
            let RequestFile { variables, requests, teardown, .. } = used;
            step.used = Some(Arc::new(Used { path: used_path, variables, requests, teardown, mentioned }));
        }
        Ok(())
    }
}

fn obstacle(step: &Request, used: &RequestFile, text: &str) -> Option<(&'static str, String)> {
    let has_snapshots = used.steps().any(|step| step.snapshot.is_some())
        || used.defaults.as_ref().is_some_and(|defaults| defaults.snapshot.is_some());
    let unfit = [
        (used.data.is_some(), "has `data`; put `for_each` on this step instead"),
        (has_snapshots, "has `snapshot`; put that on this step instead"),
        (used.steps().any(|step| step.contract.is_some()), "has a `contract`; run it by itself, or give --spec"),
        (used.grants.is_some(), "has `grants`; name it under `setup` instead"),
    ];
    if let Some((_, cause)) = unfit.iter().find(|(applies, _)| *applies) {
        return Some(("use", format!("`{text}` {cause}")));
    }
    let known = used.mentioned();
    let unknown = step.with.keys().find(|name| !known.contains(name))?;
    let suggestion = did_you_mean(unknown, known.iter().map(String::as_str));
    Some(("with", format!("`{text}` has no use for a variable `{unknown}`{suggestion}")))
}
