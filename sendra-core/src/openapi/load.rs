//! Gathers a document's files, and writes them out again as one.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Map, Value};
use url::Url;

use super::{Document, Effect, Issue, read};
use crate::schema::{Dialect, References};
use crate::text::{files, yaml};
use crate::{Error, Result, limits};

/// In a copy made by [`Document::bundled`]: the original's file name, and its other files by relative URL.
const OWN_NAME: &str = "x-sendra-name";
const OTHER_FILES: &str = "x-sendra-files";

/// Gets the bytes at an HTTP URL.
pub type Fetch<'a> = &'a dyn Fn(&str) -> Result<Vec<u8>>;

impl Document {
    /// Loads a document from a path or an HTTP URL. References are followed to files if it is a file, and within
    /// its origin if it was fetched; no other host is contacted.
    pub fn load(source: &str, fetch: Fetch) -> Result<Self> {
        let is_remote = source.starts_with("http://") || source.starts_with("https://");
        let url = if is_remote {
            Url::parse(source).ok()
        } else {
            std::path::absolute(source).ok().and_then(|path| Url::from_file_path(path).ok())
        };
        let url = url.ok_or_else(|| Error::new("is neither a path nor a URL").in_file(source))?;
        let text = if is_remote {
            fetch(source).and_then(|bytes| files::decode(&bytes))
        } else {
            files::read_text(Path::new(source))
        };
        text.and_then(|text| Self::gather(url, &text, fetch)).map_err(|error| error.in_file(source))
    }

    /// Reads a document that refers to no other file.
    pub fn parse(text: &str) -> Result<Self> {
        Self::gather(Url::parse("memory:/openapi").map_err(Error::new)?, text, &|_| Err("is not fetched".into()))
    }

    fn gather(url: Url, text: &str, fetch: Fetch) -> Result<Self> {
        let mut root = yaml::any_value(text)?;
        let dialect = dialect(&root)?;
        let mut take = |key| root.as_object_mut().and_then(|root| root.shift_remove(key)).unwrap_or_default();
        let (name, embedded) = (take(OWN_NAME), take(OTHER_FILES));
        // A name that led elsewhere would let a document choose where requests go, and which files it may read.
        let is_beside = |named: &Url| named.join(".").ok() == url.join(".").ok();
        let url = name.as_str().and_then(|name| url.join(name).ok()).filter(is_beside).unwrap_or(url);
        let mut files = vec![(url.clone(), root)];
        files.extend(
            embedded
                .as_object()
                .into_iter()
                .flatten()
                .filter_map(|(relative, value)| Some((url.join(relative).ok()?, value.clone()))),
        );
        let mut tried: BTreeSet<_> = files.iter().map(|(url, _)| url.clone()).collect();
        let mut issues: Vec<_> = yaml::repeated_keys(text)
            .into_iter()
            .map(|message| Issue { location: "#".into(), message, operation: None, effect: Effect::Document })
            .collect();
        let mut scanned = 0;
        while scanned < files.len() {
            let wanted: Vec<_> = References::new(&files[scanned..], dialect)
                .missing_files()
                .filter(|file| tried.insert((*file).clone()))
                .cloned()
                .collect();
            if tried.len() > limits::DOCUMENT_FILES {
                return Err(format!("refers to more than the limit of {} files", limits::DOCUMENT_FILES).into());
            }
            scanned = files.len();
            for file in wanted {
                match other_file(&url, &file, fetch) {
                    Ok(value) => files.push((file, value)),
                    Err(error) => issues.push(Issue {
                        location: url.make_relative(&file).unwrap_or(file.into()),
                        message: error.cause,
                        operation: None,
                        effect: Effect::Document,
                    }),
                }
            }
        }
        Ok(read::document(files, dialect, issues))
    }

    /// The document as one JSON file that loads the same anywhere.
    pub fn bundled(&self) -> String {
        let Some(((url, root), others)) = self.files.split_first() else { return String::new() };
        if others.is_empty() {
            return written(root);
        }
        let mut root = root.clone();
        if let Some(root) = root.as_object_mut() {
            let others: Map<_, _> = others
                .iter()
                .map(|(other, value)| (url.make_relative(other).unwrap_or(other.to_string()), value.clone()))
                .collect();
            root.insert(OWN_NAME.into(), url.path().rsplit('/').next().into());
            root.insert(OTHER_FILES.into(), others.into());
        }
        written(&root)
    }
}

/// Indented, unless the copy would then come near the limit on what is loaded.
fn written(document: &Value) -> String {
    let mut room = vec![0; limits::FILE_BYTES / 8];
    let is_small = serde_json::to_writer(room.as_mut_slice(), document).is_ok();
    if is_small { format!("{document:#}\n") } else { format!("{document}\n") }
}

fn other_file(root: &Url, file: &Url, fetch: Fetch) -> Result<Value> {
    let text = match file.to_file_path() {
        Ok(path) if root.scheme() == "file" && file.scheme() == "file" => files::read_text(&path)?,
        _ if root.origin() == file.origin() => files::decode(&fetch(file.as_str())?)?,
        _ => return Err("lies on another host than the document, so it is not fetched".into()),
    };
    yaml::any_value(&text)
}

fn dialect(root: &Value) -> Result<Dialect> {
    let version = root
        .get("openapi")
        .or(root.get("swagger"))
        .ok_or("is not an OpenAPI document: it has no `openapi` or `swagger` key")?;
    let version = crate::text::json::text(version);
    let mut numbers = version.split('.');
    match (numbers.next(), numbers.next()) {
        (Some("2"), _) | (Some("3"), Some("0") | None) => Ok(Dialect::OpenApi30),
        (Some("3"), _) => Ok(Dialect::Draft2020),
        _ => Err(format!("is of OpenAPI version {version}; sendra reads 2.0, 3.0, 3.1 and 3.2").into()),
    }
}
