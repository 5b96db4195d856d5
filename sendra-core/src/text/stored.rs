//! Reads and writes the files that sendra stores, as JSON or YAML.

use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::files::{decode, is_yaml, read_bytes, write, write_with};
use crate::{Result, limits};

/// Writes YAML or indented JSON, as the extension says.
pub fn write_stored(path: &Path, value: &impl Serialize) -> Result<()> {
    if is_yaml(path) {
        return write(path, &super::yaml::to_string(value)?);
    }
    write_with(path, |out| {
        serde_json::to_writer_pretty(&mut *out, value)?;
        out.write_all(b"\n")
    })
}

/// Reads a file of YAML or JSON that another program wrote.
pub fn read_value(path: &Path) -> Result<Value> {
    let text = decode(&read_bytes(path, limits::STORED_BYTES)?);
    text.and_then(|text| super::yaml::any_value(&text)).map_err(|error| error.without_excerpt().in_file(path))
}

/// Reads a stored format whose `version` may be at most `newest`.
pub fn read_stored<T: DeserializeOwned>(path: &Path, what: &str, newest: u64) -> Result<T> {
    super::Versioned::read(path)?.into_format(what, newest)
}
