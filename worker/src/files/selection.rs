//! Chooses what goes into a job's archive of artifacts, so that its links still work on another runner.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;
use weft_pipelines::glob::Globs;

use super::paths::{self, Reach, Route, joined};
use super::patterns::{Pattern, Patterns, covers};
use super::ration::MAX_FILES;
use super::relocation::is_in_venv_bin;
use crate::job::Fault;

/// What lies here belongs to the runner, so a link to it stays a link.
const SYSTEM_FOLDERS: [&str; 9] = [
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/nix",
];
/// One stray link could otherwise bring in the whole machine.
const MAX_FROM_OUTSIDE: usize = 1_000_000;

/// What stands under one name in the archive.
pub(super) enum Entry {
    /// The file or folder at this real path.
    Content(PathBuf),
    /// The link at `path`, pointing to `target`.
    Link { path: PathBuf, target: PathBuf },
}

/// The entries by their paths from the workspace, so that folders come before what they hold.
///
/// With `must_exist`, a path that the job did not make is its fault.
pub(super) fn select(
    workspace: &Path,
    written: &[String],
    reach: Reach,
    must_exist: bool,
) -> Result<BTreeMap<PathBuf, Entry>, Fault> {
    let patterns =
        Patterns::new(workspace, written).map_err(|error| Fault::Job(error.to_string()))?;
    let mut selection = Selection {
        workspace,
        reach,
        patterns: &patterns,
        entries: BTreeMap::new(),
        whole: HashMap::new(),
        pending: Vec::new(),
        from_outside: 0,
    };
    for pattern in &patterns.wanted {
        if !selection.add_pattern(pattern)? && must_exist {
            return Err(Fault::Job(format!(
                "the job made nothing at {}; check `artifacts`",
                pattern.text
            )));
        }
    }
    while let Some(tree) = selection.pending.pop() {
        selection.add_tree(&tree, None)?;
    }
    Ok(selection.entries)
}

/// A file or folder, and the name that it gets in the archive.
struct Tree {
    real: PathBuf,
    name: PathBuf,
}

struct Selection<'a> {
    workspace: &'a Path,
    reach: Reach,
    patterns: &'a Patterns<'a>,
    entries: BTreeMap<PathBuf, Entry>,
    /// The name of each tree that is added whole, by its real path. A second link to one only points there.
    whole: HashMap<PathBuf, PathBuf>,
    /// The targets of links, still to be added.
    pending: Vec<Tree>,
    from_outside: usize,
}

impl Selection<'_> {
    /// Adds what a path or a glob names, and returns whether that was anything.
    fn add_pattern(&mut self, pattern: &Pattern) -> Result<bool, Fault> {
        let fixed = pattern.fixed.strip_prefix(".").unwrap_or(&pattern.fixed);
        let route = paths::route(self.workspace, fixed).ok_or_else(|| outside(fixed))?;
        let is_inside = route.real.starts_with(self.workspace);
        let may_leave = paths::is_downward(fixed) && self.reach.allows(self.workspace, &route.real);
        if !is_inside && !may_leave {
            return Err(outside(fixed));
        }
        let name = if is_inside {
            paths::relative(self.workspace, &route.real)
        } else {
            fixed.to_owned()
        };
        let tree = Tree {
            real: route.real.clone(),
            name,
        };
        let filter = pattern.glob.as_ref().map(|glob| (glob, fixed));
        if !tree.real.exists() || !self.add_tree(&tree, filter)? {
            return Ok(false);
        }
        if is_inside {
            self.add_links_of(&route)?;
            return Ok(true);
        }
        // The link that led outside arrives as a folder.
        for folder in fixed.ancestors().skip(1) {
            if let Some(route) = paths::route(self.workspace, folder)
                && !route.real.starts_with(self.workspace)
            {
                self.entries
                    .insert(folder.to_owned(), Entry::Content(route.real));
            }
        }
        Ok(true)
    }

    /// Adds a tree, or only what a glob covers of it, given with the tree's path as the pipeline wrote it.
    fn add_tree(&mut self, tree: &Tree, filter: Option<(&Globs, &Path)>) -> Result<bool, Fault> {
        let is_outside = !tree.real.starts_with(self.workspace);
        let mut has_added = false;
        // A checkout's .git points into this runner's own store.
        for entry in WalkDir::new(&tree.real)
            .into_iter()
            .filter_entry(|entry| entry.file_name() != ".git")
        {
            let entry = entry.map_err(|error| unreadable(&tree.name, &error))?;
            let within = entry
                .path()
                .strip_prefix(&tree.real)
                .unwrap_or(entry.path());
            let name = joined(&tree.name, within);
            let is_covered =
                filter.is_none_or(|(glob, start)| covers(glob, &joined(start, within)));
            let is_in_git = name.components().any(|part| part.as_os_str() == ".git");
            if !is_covered
                || is_in_git
                || self.patterns.excludes(&name)
                || entry.path() == self.workspace
            {
                continue;
            }
            has_added = true;
            self.from_outside += usize::from(is_outside);
            if self.from_outside > MAX_FROM_OUTSIDE {
                return Err(Fault::Job(format!(
                    "links bring more than {MAX_FROM_OUTSIDE} files from outside the workspace; name fewer in `artifacts`"
                )));
            }
            if self.entries.len() > MAX_FILES {
                return Err(Fault::Job(format!(
                    "more than {MAX_FILES} files match; name fewer in `artifacts` or `binaries`"
                )));
            }
            if entry.path_is_symlink() {
                let is_named = filter.is_some_and(|(glob, start)| {
                    glob.matches(&joined(start, within).to_string_lossy())
                });
                self.add_link(name, entry.path(), is_named || is_outside)?;
            } else {
                self.entries.insert(name, Entry::Content(entry.into_path()));
            }
        }
        Ok(has_added)
    }

    /// Adds the link at `path`, and the file that it leads to. It brings a whole folder only if `brings_folder`.
    fn add_link(&mut self, name: PathBuf, path: &Path, brings_folder: bool) -> Result<(), Fault> {
        let route = paths::route(self.workspace, path).ok_or_else(|| outside(&name))?;
        let real = &route.real;
        let is_wanted =
            real.is_file() || (brings_folder && real.is_dir() && !self.workspace.starts_with(real));
        if real.starts_with(self.workspace) {
            let target = paths::relative(self.workspace, real);
            self.keep_link(name, path, &route)?;
            if is_wanted && self.whole.insert(real.clone(), target.clone()).is_none() {
                self.pending.push(Tree {
                    real: real.clone(),
                    name: target,
                });
            }
            return if is_wanted {
                self.add_links_of(&route)
            } else {
                Ok(())
            };
        }
        if self.reach == Reach::Workspace {
            return Err(outside(&name));
        }
        // A build tool's own folder may lie below one of those too, and then so do the links in it.
        let is_runners = SYSTEM_FOLDERS.iter().any(|folder| {
            real.starts_with(folder)
                && (path.starts_with(self.workspace) || !path.starts_with(folder))
        });
        let is_copied = is_wanted
            && !is_runners
            && !is_in_venv_bin(path)
            && self.reach.allows(self.workspace, real);
        let target = match self.whole.get(real) {
            _ if !is_copied && path.starts_with(self.workspace) => path.read_link()?,
            _ if !is_copied => real.clone(),
            Some(first) if *first == name => return Ok(()),
            Some(first) => paths::relative(name.parent().unwrap_or(&name), first),
            None => {
                self.whole.insert(real.clone(), name.clone());
                self.pending.push(Tree {
                    real: real.clone(),
                    name,
                });
                return Ok(());
            }
        };
        self.entries.insert(
            name,
            Entry::Link {
                path: path.to_owned(),
                target,
            },
        );
        Ok(())
    }

    /// Adds the links in the workspace that a path passes on its way.
    fn add_links_of(&mut self, route: &Route) -> Result<(), Fault> {
        let workspace = self.workspace;
        for link in route
            .links
            .iter()
            .filter(|link| link.starts_with(workspace))
        {
            let name = paths::relative(self.workspace, link);
            match paths::route(self.workspace, link) {
                Some(own) if own.real.starts_with(self.workspace) => {
                    self.keep_link(name, link, &own)?
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Adds a link whose `route` ends in the workspace. It stays as written, unless that holds only on this runner.
    fn keep_link(&mut self, name: PathBuf, path: &Path, route: &Route) -> Result<(), Fault> {
        let written = path.read_link()?;
        let is_portable = written.is_relative()
            && route
                .links
                .iter()
                .all(|link| link.starts_with(self.workspace));
        let folder = self.workspace.join(name.parent().unwrap_or(&name));
        let target = if is_portable {
            written
        } else {
            paths::relative(&folder, &route.real)
        };
        self.entries.insert(
            name,
            Entry::Link {
                path: path.to_owned(),
                target,
            },
        );
        Ok(())
    }
}

pub(super) fn unreadable(name: &Path, error: &dyn std::error::Error) -> Fault {
    Fault::Job(format!(
        "the artifact {} cannot be read: {error}",
        name.display()
    ))
}

fn outside(name: &Path) -> Fault {
    let name = name.display();
    Fault::Job(format!(
        "the artifact {name} leads outside the workspace; copy it in, or leave it out with \"!{name}\""
    ))
}
