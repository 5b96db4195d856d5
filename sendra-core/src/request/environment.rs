//! Variables from outside a request file: an environment, `--var` and a `.env` file.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::Auth;
use crate::text::files;
use crate::text::yaml::{self, is_default};
use crate::{Error, Result};

/// The variables of a run. In a file, every key but `auth` and `secret_variables` is a variable.
#[derive(Clone, Default, Serialize, JsonSchema)]
pub struct Environment {
    /// Each variable's text, in which `${NAME}` reads the process's environment and `{{name}}` another variable.
    #[serde(flatten)]
    #[schemars(with = "BTreeMap<String, serde_json::Value>")]
    pub variables: BTreeMap<String, String>,
    /// Credentials for each request that has none.
    #[serde(skip_serializing_if = "is_default")]
    pub auth: Option<Auth>,
    /// The names of variables whose values are masked in all output.
    #[serde(default, skip_serializing_if = "is_default")]
    pub secret_variables: Vec<String>,
    /// From the command line, which outranks the file and any row of data.
    #[serde(skip)]
    pub overrides: BTreeMap<String, String>,
    /// From a `.env` file, for `${NAME}`s that the process lacks.
    #[serde(skip)]
    pub dotenv: BTreeMap<String, String>,
    /// The file that this was read from.
    #[serde(skip)]
    pub file: Option<PathBuf>,
}

impl Environment {
    /// Loads the named environment, or the default one if there is one, from `folder` or above.
    pub fn discover(folder: &Path, name: Option<&str>) -> Result<Self> {
        let relative = Path::new(".sendra").join("environments").join(format!("{}.yaml", name.unwrap_or("default")));
        match (files::nearest(folder, &relative), name) {
            (Some(path), _) => Ok(Self {
                file: Some(path.clone()),
                ..yaml::load::<Option<Self>>(&path).map_err(Error::without_excerpt)?.unwrap_or_default()
            }),
            (None, Some(name)) => Err(format!(
                "there is no environment `{name}`: {} is not in this folder or any above it",
                relative.display()
            )
            .into()),
            (None, None) => Ok(Self::default()),
        }
    }

    /// Reads a `.env` file.
    pub fn read_dotenv(&mut self, path: &Path) -> Result<()> {
        super::dotenv::parse(&files::read_text(path)?, &mut self.dotenv).map_err(|error| error.in_file(path))
    }

    /// The names of the variables that its file defines or uses.
    pub(crate) fn mentioned(&self) -> BTreeSet<String> {
        let mut auth = self.auth.clone();
        let texts = auth.iter_mut().flat_map(Auth::texts).map(|text| &*text).chain(self.variables.values());
        let used = texts.flat_map(|text| super::template::variables(text));
        used.chain(self.variables.keys().map(String::as_str)).map(str::to_owned).collect()
    }
}

struct EnvironmentVisitor;

impl<'de> Visitor<'de> for EnvironmentVisitor {
    type Value = Environment;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a mapping of variables")
    }

    fn visit_str<E: de::Error>(self, _: &str) -> std::result::Result<Environment, E> {
        Err(E::custom("expected lines of the form `name: value`"))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> std::result::Result<Environment, A::Error> {
        let mut environment = Environment::default();
        while let Some(name) = map.next_key::<String>()? {
            match name.as_str() {
                "auth" => environment.auth = map.next_value()?,
                "secret_variables" => environment.secret_variables = map.next_value()?,
                _ if environment.variables.contains_key(&name) => {
                    return Err(de::Error::custom(format!("duplicate key `{name}`")));
                }
                _ => drop(environment.variables.insert(name, map.next_value()?)),
            }
        }
        Ok(environment)
    }
}

impl<'de> Deserialize<'de> for Environment {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_any(EnvironmentVisitor)
    }
}
