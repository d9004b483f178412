//! Follows `#include` from the files that are GPU code by their path, or that hold kernels.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap, HashSet};

use super::paths::{self, Role};
use super::scan::MODULE_ENDING;
use super::{CodeKind, Edit, File, Files, Scan};

/// The scan of every blob read so far, shared by all sides and kinds.
#[derive(Default)]
pub(super) struct Scans(HashMap<String, Scan>);

impl Scans {
    pub(super) fn add(&mut self, blob: &str, bytes: &[u8]) {
        self.0.insert(blob.to_owned(), Scan::of(bytes));
    }

    /// False if the edits are known to leave every file in its place and with the scan that it had, as most do.
    pub(super) fn graph_may_differ(&self, edits: &[Edit]) -> bool {
        let takes_part = |file: &File| paths::role(&file.path).is_in_include_graph();
        let includes = |file: &File| self.0.get(file.blob.as_deref()?);
        edits
            .iter()
            .filter(|edit| edit.before.iter().chain(&edit.after).any(takes_part))
            .any(|edit| {
                let (Some(before), Some(after)) = (&edit.before, &edit.after) else {
                    return true;
                };
                before.path != after.path
                    || includes(before).is_none()
                    || includes(before) != includes(after)
            })
    }

    fn load<'a, F: Files>(
        &mut self,
        blobs: impl Iterator<Item = &'a str>,
        files: &mut F,
    ) -> Result<(), F::Error> {
        let mut unread = BTreeSet::new();
        for blob in blobs {
            if !self.0.contains_key(blob) {
                if let Some(scan) = files.recall(blob) {
                    self.0.insert(blob.to_owned(), scan);
                } else {
                    unread.insert(blob);
                }
            }
        }
        let unread: Vec<&str> = unread.into_iter().collect();
        let mut scanned = Vec::new();
        files.read(&unread, &mut |_, bytes| scanned.push(Scan::of(bytes)))?;
        for (blob, scan) in unread.into_iter().zip(scanned) {
            files.remember(blob, &scan);
            self.0.insert(blob.to_owned(), scan);
        }
        Ok(())
    }
}

/// The files of one side that can take part in an include, indexed by name.
pub(super) struct Tree<'a> {
    nodes: Vec<Node<'a>>,
    by_name: HashMap<&'a str, Vec<usize>>,
    /// Fortran's files by their names in lower case, less the extension. A module is by custom in a file of its name.
    by_module: HashMap<String, Vec<usize>>,
}

struct Node<'a> {
    path: &'a str,
    /// The path under which it is included, which differs for a template.
    output: &'a str,
    blob: &'a str,
    is_source: bool,
    may_hold_kernels: bool,
}

impl<'a> Tree<'a> {
    pub(super) fn new(files: impl Iterator<Item = &'a File>) -> Self {
        let mut tree = Self {
            nodes: Vec::new(),
            by_name: HashMap::new(),
            by_module: HashMap::new(),
        };
        for file in files {
            let role = paths::role(&file.path);
            let Some(blob) = file.blob.as_deref() else {
                continue;
            };
            if !role.is_in_include_graph() {
                continue;
            }
            let (path, output) = (file.path.as_str(), paths::generated(&file.path));
            for name in [Some(path), (output != path).then_some(output)]
                .into_iter()
                .flatten()
            {
                tree.by_name
                    .entry(name.rsplit('/').next().unwrap_or(name))
                    .or_default()
                    .push(tree.nodes.len());
            }
            if role == Role::Fortran {
                let stem = paths::file_name(path).split('.').next().unwrap_or_default();
                tree.by_module
                    .entry(stem.to_ascii_lowercase())
                    .or_default()
                    .push(tree.nodes.len());
            }
            tree.nodes.push(Node {
                path,
                output,
                blob,
                is_source: paths::can_include(path, role),
                may_hold_kernels: paths::may_hold_kernels(path, role),
            });
        }
        tree
    }

    /// Those of `wanted` that a file of `kind` reaches, each with the reason. Reads no more than it must.
    pub(super) fn reached<F: Files>(
        &self,
        kind: CodeKind,
        wanted: &HashSet<&str>,
        scans: &mut Scans,
        files: &mut F,
    ) -> Result<Vec<(String, String)>, F::Error> {
        let present = self
            .nodes
            .iter()
            .filter(|node| wanted.contains(node.path))
            .count();
        if present == 0 {
            return Ok(Vec::new());
        }
        let mut by_path =
            self.places(|node| node.is_source && paths::reason(node.path, kind).is_some());
        // A kernel makes a more telling reason than host code.
        by_path.sort_by_key(|index| !paths::has_extension(self.nodes[*index].path, kind));
        let mut found = self.follow(by_path, wanted, present, scans, files)?;
        if found.len() < present {
            let candidates = self.nodes.iter().filter(|node| node.may_hold_kernels);
            scans.load(candidates.map(|node| node.blob), files)?;
            let holds_kernels = |node: &Node| {
                scans
                    .0
                    .get(node.blob)
                    .is_some_and(|scan| scan.kernels.contains(&kind))
            };
            let by_content = self.places(|node| node.may_hold_kernels && holds_kernels(node));
            found.extend(self.follow(by_content, wanted, present, scans, files)?);
        }
        Ok(found)
    }

    fn places(&self, wanted: impl Fn(&Node) -> bool) -> Vec<usize> {
        (0..self.nodes.len())
            .filter(|index| wanted(&self.nodes[*index]))
            .collect()
    }

    /// Follows includes from the files in `level`, until it has met all `present` of the `wanted` or can go no further.
    fn follow<F: Files>(
        &self,
        mut level: Vec<usize>,
        wanted: &HashSet<&str>,
        present: usize,
        scans: &mut Scans,
        files: &mut F,
    ) -> Result<Vec<(String, String)>, F::Error> {
        let mut root_of: HashMap<usize, usize> =
            level.iter().map(|index| (*index, *index)).collect();
        // Apart from `root_of`, since a wanted file may be one of those that the search starts from.
        let mut met = HashSet::new();
        let mut found = Vec::new();
        while !level.is_empty() && found.len() < present {
            scans.load(level.iter().map(|index| self.nodes[*index].blob), files)?;
            let mut next = Vec::new();
            for includer in level {
                let root = root_of[&includer];
                let names = scans
                    .0
                    .get(self.nodes[includer].blob)
                    .map_or(&[][..], |scan| &scan.includes);
                for included in names.iter().flat_map(|name| self.resolve(includer, name)) {
                    let path = self.nodes[included].path;
                    if wanted.contains(path) && met.insert(included) {
                        found.push((path.to_owned(), self.explain(root, includer)));
                    }
                    if let Entry::Vacant(unseen) = root_of.entry(included) {
                        unseen.insert(root);
                        next.push(included);
                    }
                }
            }
            level = next;
        }
        Ok(found)
    }

    fn explain(&self, root: usize, includer: usize) -> String {
        let through = if root == includer {
            String::new()
        } else {
            format!(" through {}", self.nodes[includer].path)
        };
        format!("included by {}{through}", self.nodes[root].path)
    }

    /// A Fortran module's files, or else the file beside the includer, or else every file whose path ends with the name.
    fn resolve(&self, includer: usize, name: &str) -> Vec<usize> {
        if let Some(files) = name
            .strip_suffix(MODULE_ENDING)
            .and_then(|module| self.by_module.get(module))
        {
            return files.clone();
        }
        let Some(namesakes) = name
            .rsplit('/')
            .next()
            .and_then(|last| self.by_name.get(last))
        else {
            return Vec::new();
        };
        let those = |matches: &dyn Fn(&str) -> bool| {
            let is_named = |index: &usize| {
                matches(self.nodes[*index].path) || matches(self.nodes[*index].output)
            };
            namesakes
                .iter()
                .copied()
                .filter(is_named)
                .collect::<Vec<_>>()
        };
        let folder = self.nodes[includer]
            .path
            .rsplit_once('/')
            .map_or("", |(folder, _)| folder);
        let beside = normalise(folder.split('/').chain(name.split('/')));
        let mut found = those(&|path| path == beside);
        // A header that names itself, as with `#include_next`, wraps one that is elsewhere.
        found.retain(|index| *index != includer);
        if !found.is_empty() {
            return found;
        }
        let ending = normalise(name.split('/'));
        those(&|path| {
            path.strip_suffix(&ending)
                .is_some_and(|start| start.is_empty() || start.ends_with('/'))
        })
    }
}

/// Joins the parts of a path, resolving `.` and `..`. A `..` with nothing before it is dropped.
fn normalise<'a>(parts: impl Iterator<Item = &'a str>) -> String {
    let mut kept = Vec::new();
    for part in parts {
        match part {
            "" | "." => {}
            ".." => drop(kept.pop()),
            _ => kept.push(part),
        }
    }
    kept.join("/")
}
