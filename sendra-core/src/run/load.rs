//! A file with everything that it names: its rows, its documents, its snapshots and its setups.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::RwLock;

use super::discover::Namer;
use super::suite::Suite;
use super::unused::Mentions;
use crate::engine::{Api, Session, bind};
use crate::openapi::Document;
use crate::request::data::{self, Row};
use crate::request::{Request, RequestFile, Scope, flaws, used};
use crate::text::files;
use crate::{Error, Result, limits};

pub(super) struct Loaded {
    pub path: PathBuf,
    /// The path as reports give it.
    pub name: String,
    pub file: RequestFile,
    /// The indexes of the steps to run.
    pub steps: Vec<usize>,
    pub rows: Vec<Row>,
    /// Indexes into the run's setups.
    pub setups: Vec<usize>,
    spec: Option<Arc<Api>>,
    /// By the text of `contract.document`.
    documents: Vec<(String, Arc<Api>)>,
}

impl Loaded {
    pub fn api_of(&self, request: &Request) -> Option<&Api> {
        let named = || {
            self.documents.iter().find(|(text, _)| {
                request.contract.as_ref().is_some_and(|contract| contract.document.as_ref() == Some(text))
            })
        };
        self.spec.as_deref().or_else(|| named().map(|(_, api)| &**api))
    }

    pub fn apis(&self) -> impl Iterator<Item = &Arc<Api>> {
        self.spec.iter().chain(self.documents.iter().map(|(_, api)| api))
    }
}

pub(super) struct Loader<'a> {
    session: &'a Session,
    suite: &'a Suite,
    pub namer: Namer,
    pub mentions: Mentions<'a>,
    spec: Option<Arc<Api>>,
    /// Spares asking the file system, for each of thousands of files, which document a path means.
    documents: RwLock<HashMap<PathBuf, Arc<Api>>>,
}

impl<'a> Loader<'a> {
    pub fn new(session: &'a Session, suite: &'a Suite) -> Result<Self> {
        let spec = suite.spec.as_deref().map(|source| session.api(source)).transpose()?;
        let mentions = Mentions::new(&session.sender.options.environment);
        for user in &session.sender.users {
            mentions.add(&user.file);
        }
        Ok(Self { session, suite, mentions, namer: Namer::new(&suite.paths), spec, documents: RwLock::default() })
    }

    pub fn load(&self, path: &Path, mut file: RequestFile, is_setup: bool) -> Result<Loaded> {
        used::link(&mut file, path)?;
        self.mentions.add(&file);
        file.apply_defaults();
        let folder = files::folder_of(path);
        let steps = if is_setup { (0..file.steps().count()).collect() } else { self.suite.selection.steps(&file) };
        if is_setup && file.data.is_some() {
            return Err(Error::new("a setup runs once, so it cannot have `data`").in_file(path));
        }
        let rows = file.data.as_ref().map(|data| data::rows(&folder.join(data))).transpose()?.unwrap_or_default();
        if let Some(row) = rows.first() {
            let is_column = |name: &str| row.contains_key(name);
            let errors = flaws::of_expressions(&file, &files::read_text(path).unwrap_or_default(), &is_column);
            Error::all(errors).map_or(Ok(()), |error| Err(error.in_file(path)))?;
        }
        let mut documents: Vec<(String, _)> = Vec::new();
        for contract in file.steps().filter_map(|step| step.contract.as_ref()).filter(|_| self.spec.is_none()) {
            let text = contract
                .document
                .as_ref()
                .ok_or_else(|| Error::new("a `contract` needs a `document`, or --spec").in_file(path))?;
            if documents.iter().all(|(known, _)| known != text) {
                let is_missing = file.saved_fault().is_some() && !text.contains("://") && !folder.join(text).exists();
                let api = if is_missing {
                    self.stand_in(&file, text).map_err(|error| error.in_file(path))
                } else {
                    self.document(folder, text)
                };
                documents.push((text.clone(), api?));
            }
        }
        Ok(Loaded {
            path: path.to_owned(),
            name: self.namer.name(path),
            file,
            steps,
            rows,
            setups: vec![],
            spec: self.spec.clone(),
            documents,
        })
    }

    /// For a saved fault that was copied without its document: its excerpt, or else one with only the file's own
    /// operations, which will do for a check that looks at the reply alone.
    fn stand_in(&self, file: &RequestFile, missing: &str) -> Result<Arc<Api>> {
        let contract = file.saved_fault().cloned().unwrap_or_default();
        if let Some(excerpt) = &contract.excerpt {
            return bind(&self.session.sender, Document::parse(excerpt)?);
        }
        if !contract.fault.and_then(crate::faults::kind).is_some_and(crate::faults::Kind::needs_no_document)
            || self.session.sender.has_scheme_keys()
        {
            return Err(
                format!("its check needs the document `{missing}`; copy that along with it, or give --spec").into()
            );
        }
        let mut paths = serde_json::Map::new();
        for step in file.steps() {
            if let Some(name) = step.contract.as_ref().and_then(|contract| contract.operation.as_ref()) {
                let route = format!("/{}", crate::text::path_segment(name));
                paths.insert(route, serde_json::json!({"additionalOperations": {&step.method: {"operationId": name}}}));
            }
        }
        let document =
            serde_json::json!({"openapi": "3.2.0", "servers": [{"url": contract.base_path}], "paths": paths});
        bind(&self.session.sender, Document::parse(&document.to_string())?)
    }

    fn document(&self, folder: &Path, text: &str) -> Result<Arc<Api>> {
        let path = if text.contains("://") { text.into() } else { folder.join(text) };
        if let Some(api) = self.documents.read().get(&path) {
            return Ok(api.clone());
        }
        let api = crate::interrupt::watching(&self.suite.interrupted, || self.session.api(&path.to_string_lossy()))?;
        self.documents.write().insert(path, api.clone());
        Ok(api)
    }

    /// Loads the setups of a file into `setups`, each after those that it needs itself.
    pub fn link_setups(&self, loaded: &mut Loaded, setups: &mut Vec<Loaded>, chain: &mut Vec<PathBuf>) -> Result<()> {
        for text in &loaded.file.setup {
            let path = files::folder_of(&loaded.path).join(text);
            let identity = self.namer.absolute(&path);
            if let Some(known) = setups.iter().position(|setup| self.namer.absolute(&setup.path) == identity) {
                loaded.setups.push(known);
                continue;
            }
            if chain.len() >= limits::REFERENCE_DEPTH {
                return Err(Error::new(format!(
                    "setups need one another past the limit of {}",
                    limits::REFERENCE_DEPTH
                ))
                .in_file(&loaded.path));
            }
            if chain.contains(&identity) {
                return Err(
                    Error::new(format!("setups need one another in a circle, through `{text}`")).in_file(&loaded.path)
                );
            }
            let mut setup = self.load(&path, RequestFile::load(&path)?, true)?;
            chain.push(identity);
            self.link_setups(&mut setup, setups, chain)?;
            chain.pop();
            loaded.setups.push(setups.len());
            setups.push(setup);
        }
        Ok(())
    }

    /// Fails on a `--var` that no file uses. Files that this run leaves to another shard or selection count too.
    pub fn check_variables(&self) -> Result<()> {
        if self.mentions.are_complete() {
            return Ok(());
        }
        let mut waiting = super::yaml_files(&self.suite.paths)?;
        let mut seen = HashSet::new();
        while let Some(path) = waiting.pop().filter(|_| !self.mentions.are_complete()) {
            if seen.insert(self.namer.absolute(&path))
                && let Ok(mut file) = RequestFile::load(&path)
                && used::link(&mut file, &path).is_ok()
            {
                self.mentions.add(&file);
                waiting.extend(file.setup.iter().map(|setup| files::folder_of(&path).join(setup)));
            }
        }
        self.mentions.check()
    }

    /// Stops a run, before it sends anything, whose generated requests have no address or would write to another host.
    pub fn check_addresses(&self, loaded: &Loaded) -> Result<()> {
        let mut scope = Scope::new(&self.session.sender.options.environment, &self.session.sender.secrets);
        for request in loaded.file.steps().filter(|step| step.is_generated()) {
            scope.base_url = self.session.sender.base_url_for(loaded.api_of(request), &scope);
            let start = request.url.split_inclusive("}}").next().unwrap_or_default();
            match scope.render(start) {
                Ok(url) => self.session.sender.guard_writes(&request.method, &url)?,
                Err(cause) if start == "{{base_url}}" && !loaded.file.variables.contains_key("base_url") => {
                    return Err(cause.into());
                }
                Err(_) => {}
            }
        }
        Ok(())
    }
}
