//! Keeps the paths that a pipeline names, and the links that a job makes, inside the workspace.

use std::path::{Component, Path, PathBuf};

const MAX_LINKS: u32 = 40;

/// Where `path` really leads, if that is inside `workspace`, which is a real path. It need not exist.
pub(super) fn resolve(workspace: &Path, path: &Path) -> Option<PathBuf> {
    let mut links_left = MAX_LINKS;
    follow(workspace.to_owned(), path, &mut links_left).filter(|real| real.starts_with(workspace))
}

fn follow(mut at: PathBuf, path: &Path, links_left: &mut u32) -> Option<PathBuf> {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(at.pop()),
            other => at.push(other),
        }
        if let Ok(target) = at.read_link() {
            *links_left = links_left.checked_sub(1)?;
            at.pop();
            at = follow(at, &target, links_left)?;
        }
    }
    Some(at)
}

/// The way from the folder `from` to `to`. Both are real paths.
pub(super) fn relative(from: &Path, to: &Path) -> PathBuf {
    let shared = from
        .components()
        .zip(to.components())
        .take_while(|(a, b)| a == b)
        .count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    let way: PathBuf = up.chain(to.components().skip(shared)).collect();
    if way.as_os_str().is_empty() {
        ".".into()
    } else {
        way
    }
}
