//! The users of `--login`. Whatever form a login file has, it becomes a request file that grants credentials.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::lease::{Granted, Lease};
use super::pass::{Pass, Source};
use super::{Runner, wfc_auth};
use crate::Result;
use crate::report::Verdict;
use crate::request::{Auth, Grants, RequestFile};
use crate::text::{files, yaml};

pub(super) struct User {
    name: String,
    pub file: RequestFile,
    folder: PathBuf,
    pub lease: Lease,
}

/// A file that holds credentials and no request.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fixed {
    auth: Auth,
}

pub(super) fn users(path: &Path) -> Result<Vec<User>> {
    let source = files::read_text(path)?;
    let read = || -> Result<Vec<RequestFile>> {
        let value = yaml::any_value(&source)?;
        match &value["auth"] {
            serde_json::Value::Array(_) => wfc_auth::logins(value),
            serde_json::Value::Object(_) if value.get("url").is_none() => {
                let grants = Grants { auth: Some(yaml::parse::<Fixed>(&source)?.auth), ..Grants::default() };
                Ok(vec![RequestFile { grants: Some(grants.into()), ..RequestFile::default() }])
            }
            _ => RequestFile::parse(&source).map(|file| vec![file]),
        }
    };
    let user = |mut file: RequestFile| {
        file.apply_defaults();
        // Without `grants`, a login gives its cookies and the capture that is called a token.
        let token =
            file.steps().flat_map(|step| step.capture.keys()).filter(|name| crate::text::names_secret(name)).last();
        let auth = token.map(|name| Auth::Bearer(crate::exchange::Secret(format!("{{{{{name}}}}}"))));
        file.grants.get_or_insert(Grants { auth, cookies: true, ..Grants::default() }.into());
        User {
            name: file.name.clone().unwrap_or_else(|| path.display().to_string()),
            file,
            folder: files::folder_of(path).to_owned(),
            lease: Lease::default(),
        }
    };
    Ok(read().map_err(|error| error.without_excerpt().in_file(path))?.into_iter().map(user).collect())
}

impl Runner {
    pub(super) fn log_in(&self, user: &User) -> std::result::Result<Granted, String> {
        // A login's URL is relative to the API, with the document's base path if there is one.
        let api = self.apis.lock().values().find_map(|slot| slot.get()?.as_ref().ok().cloned());
        let mut pass =
            Pass::new(self, Source { is_login: true, home: api.as_deref(), ..Source::new(&user.file, &user.folder) });
        for (index, request) in user.file.requests.iter().enumerate() {
            let outcome = pass.step(request, index);
            let refusal = outcome
                .exchange
                .as_ref()
                .and_then(|exchange| exchange.status())
                .filter(|status| *status >= 400 && outcome.verdict != Verdict::Passed);
            if let Some(cause) = refusal
                .map(|status| format!("it was answered {status}"))
                .or_else(|| outcome.problems().into_iter().next())
            {
                return Err(format!("the login `{}` failed at `{}`: {cause}", user.name, outcome.label));
            }
        }
        let granted = pass.granted().map_err(|cause| format!("the login `{}` grants nothing: {cause}", user.name))?;
        granted
            .filter(|granted| !granted.is_empty())
            .ok_or_else(|| format!("the login `{}` grants nothing: capture a `token`, or write `grants`", user.name))
    }

    /// Logs every user in, so that a bad login stops a run before it starts.
    pub(crate) fn log_all_in(&self) -> Result<()> {
        self.users.iter().try_for_each(|user| user.lease.get(|| self.log_in(user)).map(drop)).map_err(Into::into)
    }
}
