//! Writes a reply's body to the file that its request names.

use std::path::{Component, Path};

use crate::exchange::Response;
use crate::request::{RequestFile, Scope, template};
use crate::text::files;

/// `written` is the path as the file has it, and `rendered` what its variables have made of that.
pub(super) fn save(
    response: &Response,
    folder: &Path,
    [written, rendered]: [&str; 2],
    scope: &Scope,
) -> Result<(), String> {
    let steps_up = |path: &str| Path::new(path).components().filter(|part| *part == Component::ParentDir).count();
    // The user may choose any folder. A value from a reply may not.
    let is_chosen = template::names(written).all(|name| scope.is_taken(name));
    let has_chosen_start =
        !written.starts_with("{{") || template::names(written).next().is_some_and(|name| scope.is_taken(name));
    let is_rooted = !matches!(
        Path::new(rendered).components().next(),
        Some(Component::Normal(_) | Component::CurDir | Component::ParentDir)
    );
    if !is_chosen && (steps_up(rendered) > steps_up(written) || (is_rooted && !has_chosen_start)) {
        return Err(format!("`{rendered}` would lead out of the folder"));
    }
    let path = folder.join(rendered);
    let is_ours =
        rendered.ends_with(".snap.json") || Path::new(rendered).components().any(|part| part.as_os_str() == ".sendra");
    if is_ours || (files::is_yaml(&path) && RequestFile::load(&path).is_ok()) {
        return Err(format!("`{rendered}` is one of the suite's own files, and is not overwritten"));
    }
    files::write_with(&path, |out| out.write_all(response.body())).map_err(|error| error.to_string())
}
