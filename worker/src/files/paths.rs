//! Works out where the paths that a pipeline names, and the links that a job makes, really lead.

use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};
use weft_pipelines::Cell;

use crate::fixed_path::FIXED_PATH;

const MAX_LINKS: usize = 40;
/// What is read here depends on the reader, and the worker's own secrets are among it.
const NEVER_READ: [&str; 3] = ["/proc", "/sys", "/dev"];

/// How far the links that a job makes may lead, for its reports and artifacts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reach {
    /// A fork's job, whose links must all stay in its workspace.
    Workspace,
    /// A trusted job in a container. Its links may point anywhere, but what they point to here is not what it saw.
    LinksOnly,
    /// A trusted job on the host, which could itself read whatever the worker follows a link to.
    Machine,
}

impl Reach {
    pub(crate) fn of(cell: &Cell, fork: bool) -> Self {
        match (fork, &cell.spec.image) {
            (true, _) => Self::Workspace,
            (false, Some(_)) => Self::LinksOnly,
            (false, None) => Self::Machine,
        }
    }

    /// Whether the worker may read what is at this real path.
    pub(crate) fn allows(self, workspace: &Path, real: &Path) -> bool {
        let is_special = NEVER_READ.iter().any(|folder| real.starts_with(folder))
            && !real.starts_with("/dev/shm");
        real.starts_with(workspace)
            || (self == Self::Machine && !is_special && real.parent().is_some())
    }
}

/// Where a path leads.
pub(crate) struct Route {
    pub real: PathBuf,
    /// The real places of the links that it passes.
    pub links: Vec<PathBuf>,
}

/// Follows `path` from `workspace`, which is a real path. It need not exist. `None` if its links go round in a circle.
pub(crate) fn route(workspace: &Path, path: &Path) -> Option<Route> {
    let mut links = Vec::new();
    let real = follow(workspace, workspace.to_owned(), path, &mut links)?;
    Some(Route { real, links })
}

/// Where `path` really leads, if that is inside `workspace`, which is a real path. It need not exist.
pub(super) fn resolve(workspace: &Path, path: &Path) -> Option<PathBuf> {
    route(workspace, path)
        .map(|route| route.real)
        .filter(|real| real.starts_with(workspace))
}

/// Like [`resolve`], but a link at the end of `path` is not followed.
pub(super) fn resolve_parent(workspace: &Path, path: &Path) -> Option<PathBuf> {
    Some(resolve(workspace, path.parent()?)?.join(path.file_name()?))
}

fn follow(
    workspace: &Path,
    mut at: PathBuf,
    path: &Path,
    links: &mut Vec<PathBuf>,
) -> Option<PathBuf> {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => {
                at.pop();
            }
            other => at.push(other),
        }
        // A job that saw its workspace there may have made links that name it.
        if at == Path::new(FIXED_PATH) {
            workspace.clone_into(&mut at);
        }
        if let Ok(target) = at.read_link() {
            if links.len() == MAX_LINKS {
                return None;
            }
            links.push(at.clone());
            at.pop();
            at = follow(workspace, at, &target, links)?;
        }
    }
    Some(at)
}

/// Whether a path goes only downwards as it is written, so that nothing but a link can take it out of the workspace.
pub(crate) fn is_downward(path: &Path) -> bool {
    path.components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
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

/// Like `join`, without a `.` at the start or a `/` at the end.
pub(crate) fn joined(start: &Path, rest: &Path) -> PathBuf {
    let parts = start.components().chain(rest.components());
    parts.filter(|part| *part != Component::CurDir).collect()
}

/// A path with `/` between its parts on every system, as git, the server and globs spell it.
pub(crate) fn with_slashes(path: &Path) -> String {
    path.to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}
