//! Finds a workspace's path in the files that hold it, and corrects it in artifacts, since it differs between jobs.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use itertools::Itertools;
use memchr::memmem;
use walkdir::WalkDir;

use super::caches::BUILT_IN;

/// A larger file arrives unchanged.
pub(super) const MAX_BYTES: u64 = 16 << 20;
const VENV_SETTINGS: &str = "pyvenv.cfg";

/// Whether the file at this real path, and of this length, is corrected when it is unpacked.
pub(super) fn applies_to(path: &Path, length: u64) -> bool {
    length <= MAX_BYTES && may_hold_paths(path)
}

/// Whether the file at this real path may name its workspace.
///
/// CTest names its programs by their absolute paths. So do the scripts of a Python venv, and its editable installs.
fn may_hold_paths(path: &Path) -> bool {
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
    let Some(content) = text_naming(path, from).filter(|_| from != to) else {
        return Ok(());
    };
    let old = path.metadata()?;
    fs::remove_file(path)?;
    let mut file = File::create_new(path)?;
    file.write_all(replace_folder(&content, from, to).as_bytes())?;
    file.set_permissions(old.permissions())?;
    file.set_modified(old.modified()?)
}

/// What the file holds, if that is text in which `folder` occurs.
pub(super) fn text_naming(path: &Path, folder: &str) -> Option<String> {
    let content = fs::read_to_string(path).ok()?;
    let names_it = spellings(folder)
        .iter()
        .any(|folder| content.contains(folder));
    (names_it && !content.contains('\0')).then_some(content)
}

/// The ways in which tools write a folder's path. One of Windows may have slashes, as in CMake's files, or doubled
/// backslashes, as in JSON.
fn spellings(folder: &str) -> [String; 3] {
    [
        folder.replace('\\', "/"),
        folder.replace('\\', r"\\"),
        folder.to_owned(),
    ]
}

/// Replaces each spelling of one folder's path by the same spelling of another's.
pub(super) fn replace_folder(content: &str, from: &str, to: &str) -> String {
    let pairs = spellings(from).into_iter().zip(spellings(to));
    (pairs.unique_by(|(from, _)| from.clone())).fold(content.to_owned(), |content, (from, to)| {
        content.replace(&from, &to)
    })
}

/// Whether a link in `tree`, or a file that a build tool might go by, names a path that starts with `folder` and not with
/// `own`. Programs and objects are passed over: the paths in them steer no build.
pub(super) fn names_folder(tree: &Path, folder: &str, own: &str) -> bool {
    let pairs = spellings(folder)
        .into_iter()
        .zip(spellings(own))
        .unique()
        .collect_vec();
    let names_it = |content: &[u8]| {
        pairs.iter().any(|(folder, own)| {
            memmem::find_iter(content, folder).any(|at| !content[at..].starts_with(own.as_bytes()))
        })
    };
    any_bookkeeping(tree, names_it)
}

/// Whether the cache in `tree`, apart from Weft's own notes there, names the workspace that it was built in.
pub(super) fn is_tied_to(tree: &Path, workspace: &str) -> bool {
    let names = spellings(workspace).into_iter().unique().collect_vec();
    any_bookkeeping(tree, |content| {
        names
            .iter()
            .any(|name| memmem::find(content, name.as_bytes()).is_some())
    })
}

fn any_bookkeeping(tree: &Path, names_it: impl Fn(&[u8]) -> bool) -> bool {
    let entries = WalkDir::new(tree).into_iter().flatten();
    entries
        .filter(|entry| entry.path() != tree.join(BUILT_IN))
        .any(|entry| {
            let path = entry.path();
            match path.read_link() {
                Ok(target) => names_it(target.as_os_str().as_encoded_bytes()),
                Err(_) => {
                    entry.file_type().is_file()
                        && read_if_bookkeeping(path).is_ok_and(|content| names_it(&content))
                }
            }
        })
}

/// The start of a text file or of one of Ninja's own, and nothing of any other.
fn read_if_bookkeeping(path: &Path) -> io::Result<Vec<u8>> {
    const SAMPLE: u64 = 1024;
    let mut file = File::open(path)?;
    let mut content = Vec::new();
    Read::by_ref(&mut file)
        .take(SAMPLE)
        .read_to_end(&mut content)?;
    if content.contains(&0) && !path.ends_with(".ninja_deps") {
        return Ok(Vec::new());
    }
    file.take(MAX_BYTES).read_to_end(&mut content)?;
    Ok(content)
}
