//! Keeps the token that a person's sign-in gave, in a file that only they can read.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::request::OAuth;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Token {
    pub access_token: String,
    pub refresh_token: Option<String>,
    /// In seconds since 1970.
    pub expires_at: Option<i64>,
}

/// The place of one client's token. It is locked while this lives, since a refresh token may be good only once.
pub(super) struct Slot {
    folder: PathBuf,
    name: String,
    _lock: File,
}

impl Slot {
    pub fn lock(oauth: &OAuth) -> io::Result<Self> {
        let given = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let home = given.or_else(dirs::state_dir).or_else(dirs::data_local_dir);
        let folder = home.ok_or_else(|| io::Error::other("there is no home folder"))?.join("sendra").join("tokens");
        fs::create_dir_all(&folder)?;
        let identity = serde_json::json!([
            oauth.token_url,
            oauth.authorization_url,
            oauth.client_id,
            oauth.scope,
            oauth.username,
            oauth.params
        ]);
        let name = crate::text::sha256(identity.to_string().as_bytes());
        let lock = File::create(folder.join(format!("{name}.lock")))?;
        lock.lock()?;
        Ok(Self { folder, name: format!("{name}.json"), _lock: lock })
    }

    /// A file that cannot be read costs only another sign-in.
    pub fn read(&self) -> Option<Token> {
        serde_json::from_slice(&fs::read(self.folder.join(&self.name)).ok()?).ok()
    }

    pub fn write(&self, token: &Token) -> io::Result<()> {
        // A temporary file is its owner's alone from the start.
        let mut draft = tempfile::NamedTempFile::new_in(&self.folder)?;
        draft.write_all(&serde_json::to_vec(token)?)?;
        draft.persist(self.folder.join(&self.name))?;
        Ok(())
    }
}
