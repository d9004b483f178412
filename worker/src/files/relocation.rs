//! Corrects the workspace's path in the artifacts that hold it, since it differs between jobs.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

/// A larger file arrives unchanged.
pub(super) const MAX_BYTES: u64 = 16 << 20;
const VENV_SETTINGS: &str = "pyvenv.cfg";

/// Whether the file at this real path may name its workspace.
///
/// CTest names its programs by their absolute paths. So do the scripts of a Python venv, and its editable installs.
pub(super) fn may_hold_paths(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    path.extension()
        .is_some_and(|end| end == "cmake" || end == "pth" || end == "egg-link")
        || ["DartConfiguration.tcl", "CMakeCache.txt", VENV_SETTINGS].contains(&&*name)
        || name.starts_with("__editable__")
        || is_in_venv_bin(path)
}

/// Whether this is one of the programs of a Python venv.
pub(super) fn is_in_venv_bin(path: &Path) -> bool {
    path.parent().is_some_and(|folder| {
        folder.ends_with("bin") && folder.with_file_name(VENV_SETTINGS).is_file()
    })
}

/// Replaces one workspace's path by another's in a text file, which keeps its mode and its time.
pub(super) fn relocate(path: &Path, from: &str, to: &str) -> io::Result<()> {
    let is_affected =
        |content: &String| from != to && content.contains(from) && !content.contains('\0');
    let Some(content) = fs::read_to_string(path).ok().filter(is_affected) else {
        return Ok(());
    };
    let old = path.metadata()?;
    fs::remove_file(path)?;
    let mut file = File::create_new(path)?;
    file.write_all(content.replace(from, to).as_bytes())?;
    file.set_permissions(old.permissions())?;
    file.set_modified(old.modified()?)
}
