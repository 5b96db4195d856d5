//! `config.yaml`: the user's, then the project's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::drift::Noise;
use crate::exchange::Secret;
use crate::text::{files, yaml};

/// Settings for every request of a project.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Headers for each request that lacks them.
    #[serde(deserialize_with = "yaml::unique")]
    pub headers: BTreeMap<String, String>,
    /// The time for one attempt, through the end of its body; 30 by default.
    pub timeout_seconds: Option<u64>,
    /// `true` (the default, 10 hops), `false`, or the most hops.
    pub follow_redirects: Option<Redirects>,
    /// Skips certificate checks.
    pub insecure: Option<bool>,
    /// A proxy's URL, in place of the environment's.
    pub proxy: Option<Secret>,
    /// A PEM file of certificates to trust, in place of the system's.
    pub ca_cert: Option<PathBuf>,
    /// A certificate to present.
    pub client_cert: Option<ClientCert>,
    /// A netrc file, whose logins go to their hosts with each request that has no credentials.
    pub netrc: Option<PathBuf>,
    /// A Unix socket to connect to, whatever host a URL names.
    pub unix_socket: Option<PathBuf>,
    /// Addresses to use for hosts, each as `HOST:PORT:ADDRESS`.
    pub resolve: Vec<String>,
    /// Keeps cookies from one request of a file to the next.
    pub cookie_jar: Option<bool>,
    /// The largest body to accept, after decompression; 128 MiB by default.
    pub max_response_bytes: Option<usize>,
    /// Noise rules for every snapshot and for `sendra diff`.
    pub snapshot: Noise,
    /// The files that this was read from.
    #[serde(skip)]
    pub files: Vec<PathBuf>,
}

/// PEM files, relative to the config file.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ClientCert {
    /// The certificate chain.
    pub cert: PathBuf,
    /// The private key.
    pub key: PathBuf,
}

/// Whether, or how far, to follow redirects.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected true, false or a number of hops")]
pub enum Redirects {
    /// Up to 10, or none.
    Follow(bool),
    /// Up to this many.
    Hops(u32),
}

impl Redirects {
    pub(crate) fn hops(self) -> u32 {
        match self {
            Self::Follow(follow) => 10 * u32::from(follow),
            Self::Hops(hops) => hops,
        }
    }
}

impl Config {
    /// Merges the user's config with the nearest one at or above `folder`.
    pub fn discover(folder: &Path) -> Result<Self> {
        let home = std::env::var_os("XDG_CONFIG_HOME")
            .map(PathBuf::from)
            .filter(|path| path.is_absolute())
            .or_else(dirs::config_dir);
        let global = home.map(|home| home.join("sendra").join("config.yaml")).filter(|path| path.is_file());
        let project = files::nearest(folder, &Path::new(".sendra").join("config.yaml"));
        global.into_iter().chain(project).try_fold(Self::default(), |under, path| Ok(Self::load(path)?.over(under)))
    }

    fn load(path: PathBuf) -> Result<Self> {
        let mut config = yaml::load::<Option<Self>>(&path).map_err(crate::Error::without_excerpt)?.unwrap_or_default();
        for file in config
            .client_cert
            .iter_mut()
            .flat_map(|pair| [&mut pair.cert, &mut pair.key])
            .chain(&mut config.ca_cert)
            .chain(&mut config.netrc)
            .chain(&mut config.unix_socket)
        {
            *file = files::folder_of(&path).join(&file);
        }
        config.files.push(path);
        Ok(config)
    }

    fn over(self, mut under: Self) -> Self {
        under.headers.retain(|name, _| !self.headers.keys().any(|own| own.eq_ignore_ascii_case(name)));
        Self {
            headers: under.headers.into_iter().chain(self.headers).collect(),
            timeout_seconds: self.timeout_seconds.or(under.timeout_seconds),
            follow_redirects: self.follow_redirects.or(under.follow_redirects),
            insecure: self.insecure.or(under.insecure),
            proxy: self.proxy.or(under.proxy),
            ca_cert: self.ca_cert.or(under.ca_cert),
            client_cert: self.client_cert.or(under.client_cert),
            cookie_jar: self.cookie_jar.or(under.cookie_jar),
            netrc: self.netrc.or(under.netrc),
            unix_socket: self.unix_socket.or(under.unix_socket),
            resolve: [under.resolve, self.resolve].concat(),
            max_response_bytes: self.max_response_bytes.or(under.max_response_bytes),
            snapshot: under.snapshot.with(&self.snapshot),
            files: [under.files, self.files].concat(),
        }
    }
}
