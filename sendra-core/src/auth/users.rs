//! The users of `--login`. Whatever form a login file has, it becomes a request file that grants credentials.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;

use super::lease::Lease;
use crate::Result;
use crate::request::{Auth, Grants, RequestFile};
use crate::text::{files, yaml};

pub(crate) struct User {
    pub name: String,
    pub file: RequestFile,
    pub folder: PathBuf,
    pub lease: Arc<Lease>,
}

/// A file that holds credentials and no request.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fixed {
    auth: Auth,
}

pub(crate) fn read_users(path: &Path) -> Result<Vec<User>> {
    let source = files::read_text(path)?;
    let read = || -> Result<Vec<RequestFile>> {
        let value = yaml::any_value(&source)?;
        match &value["auth"] {
            serde_json::Value::Array(_) => super::wfc::logins(value),
            serde_json::Value::Object(_) if value.get("url").is_none() => {
                let grants = Grants { auth: Some(yaml::parse::<Fixed>(&source)?.auth), ..Grants::default() };
                Ok(vec![RequestFile { grants: Some(grants.into()), ..RequestFile::default() }])
            }
            _ => {
                let mut file = RequestFile::parse(&source)?;
                crate::request::used::link(&mut file, path)?;
                Ok(vec![file])
            }
        }
    };
    let user = |mut file: RequestFile| {
        file.apply_defaults();
        // Without `grants`, a login gives its cookies and the capture that is called a token.
        let token = file.assigned().filter(|name| crate::text::names_secret(name)).last();
        let auth = token.map(|name| Auth::Bearer(crate::exchange::Secret(format!("{{{{{name}}}}}"))));
        file.grants.get_or_insert(Grants { auth, cookies: true, ..Grants::default() }.into());
        User {
            name: file.name.clone().unwrap_or_else(|| path.display().to_string()),
            file,
            folder: files::folder_of(path).to_owned(),
            lease: Arc::default(),
        }
    };
    Ok(read().map_err(|error| error.without_excerpt().in_file(path))?.into_iter().map(user).collect())
}
