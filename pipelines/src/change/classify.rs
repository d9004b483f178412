//! Applies the rules in order of cost: path, then content, then the include graph.

use std::collections::{BTreeMap, HashSet};

use super::includes::{Scans, Tree};
use super::paths::{self, Role};
use super::{
    Change, ChangedFile, CodeKind, Edit, File, Files, Mention, Side, content, lexer, mentions,
    patch,
};

impl Change {
    /// Classifies the files that `edits` touch. If a file cannot be read, the change is unreadable, and keeps what
    /// was found.
    pub fn read(edits: &[Edit], files: &mut impl Files) -> Self {
        let (mut findings, mut scans) = (Findings::default(), Scans::default());
        edits
            .iter()
            .flat_map(sides)
            .for_each(|file| findings.judge_path(file));
        let read = findings
            .judge_contents(edits, &mut scans, files)
            .and(findings.judge_includes(edits, &mut scans, files));
        let unreadable = read.err().map(|error| error.to_string());
        let mentions = findings
            .mentions
            .into_iter()
            .map(|(arch, place)| Mention { arch, place })
            .collect();
        Self {
            files: findings.files.into_values().collect(),
            mentions,
            unreadable,
        }
    }
}

fn sides(edit: &Edit) -> impl Iterator<Item = &File> {
    edit.before.iter().chain(&edit.after)
}

/// The first reason that was found for each kind of each file, and the first place for each architecture.
#[derive(Default)]
struct Findings {
    files: BTreeMap<String, ChangedFile>,
    mentions: BTreeMap<String, String>,
}

impl Findings {
    fn add(&mut self, path: &str, kind: CodeKind, why: String) {
        if let Some(file) = self.files.get_mut(path) {
            file.kinds.entry(kind).or_insert(why);
        }
    }

    fn judge_path(&mut self, File { path, blob }: &File) {
        // A submodule's name is a folder's, whatever it ends with.
        let role = if blob.is_some() {
            paths::role(path)
        } else {
            Role::Binary
        };
        // The kinds of the path's other side are kept, as when a link takes the place of a submodule.
        let earlier = self.files.remove(path);
        self.files.insert(
            path.clone(),
            ChangedFile {
                path: path.clone(),
                role,
                kinds: earlier.map(|file| file.kinds).unwrap_or_default(),
            },
        );
        if blob.is_none() {
            self.add(path, CodeKind::Build, "a submodule".to_owned());
        }
        if !role.is_code() {
            return;
        }
        for kind in CodeKind::ALL {
            if let Some(why) = paths::reason(path, kind) {
                self.add(path, kind, why);
            }
        }
        for arch in mentions::architectures_in(path) {
            self.mentions
                .entry(arch)
                .or_insert_with(|| format!("the path {path}"));
        }
    }

    fn judge_contents<F: Files>(
        &mut self,
        edits: &[Edit],
        scans: &mut Scans,
        files: &mut F,
    ) -> Result<(), F::Error> {
        // Both sides of an edit come one after the other, so only one earlier text is ever held.
        let mut reads = Vec::new();
        for edit in edits {
            let is_read = |file: &&File| {
                let role = self.files[&file.path].role;
                role.is_code() && role != Role::Binary
            };
            let readable: Vec<_> = sides(edit)
                .filter(is_read)
                .filter_map(|file| Some((&file.path, file.blob.as_deref()?)))
                .collect();
            reads.extend(
                readable
                    .iter()
                    .enumerate()
                    .map(|(side, (path, blob))| (*path, *blob, side + 1 == readable.len())),
            );
        }
        let blobs: Vec<&str> = reads.iter().map(|(_, blob, _)| *blob).collect();
        let mut earlier = Vec::new();
        files.read(&blobs, &mut |index, bytes| {
            let Some(&(path, blob, is_last_side)) = reads.get(index) else {
                return;
            };
            if self.files[path].role.is_in_include_graph() {
                scans.add(blob, bytes);
            }
            let text = lexer::decode(bytes);
            let syntax = content::syntax(self.files[path].role, &text);
            for (kind, name) in syntax
                .map(|syntax| content::uses(&text, syntax))
                .unwrap_or_default()
            {
                self.add(path, kind, format!("uses {name}"));
            }
            let is_patch = self.files[path].role == Role::Patch;
            if is_patch {
                patch::kinds(&text)
                    .into_iter()
                    .for_each(|(kind, why)| self.add(path, kind, why));
            }
            if (syntax.is_some() || is_patch) && bytes.len() >= F::READ_LIMIT {
                let why = format!(
                    "too large to read past {} MiB, so it may be",
                    F::READ_LIMIT >> 20
                );
                CodeKind::GPU
                    .into_iter()
                    .for_each(|kind| self.add(path, kind, why.clone()));
            }
            let is_binary = syntax.is_none() && text.iter().take(8000).any(|byte| *byte == 0);
            let text = if is_binary { &[][..] } else { &text };
            if !is_last_side {
                earlier = text.to_vec();
                return;
            }
            for arch in mentions::in_changed_lines(&std::mem::take(&mut earlier), text) {
                self.mentions
                    .entry(arch)
                    .or_insert_with(|| format!("a changed line of {path}"));
            }
        })
    }

    fn judge_includes<F: Files>(
        &mut self,
        edits: &[Edit],
        scans: &mut Scans,
        files: &mut F,
    ) -> Result<(), F::Error> {
        if !self.files.values().any(|file| file.role.can_be_included()) {
            return Ok(());
        }
        let head = files.list(Side::Head)?;
        self.search(head.iter(), scans, files)?;

        if scans.graph_may_differ(edits) {
            let new_paths: HashSet<&str> = edits
                .iter()
                .flat_map(|edit| &edit.after)
                .map(|file| &*file.path)
                .collect();
            let untouched = head.iter().filter(|file| !new_paths.contains(&*file.path));
            self.search(
                edits.iter().flat_map(|edit| &edit.before).chain(untouched),
                scans,
                files,
            )?;
        }

        let merged = files.list(Side::Merged)?;
        self.search(merged.iter(), scans, files)
    }

    fn search<'a, F: Files>(
        &mut self,
        side: impl Iterator<Item = &'a File>,
        scans: &mut Scans,
        files: &mut F,
    ) -> Result<(), F::Error> {
        let tree = Tree::new(side);
        for kind in CodeKind::GPU {
            let open = self
                .files
                .values()
                .filter(|file| file.role.can_be_included() && !file.kinds.contains_key(&kind));
            let wanted = open.map(|file| file.path.as_str()).collect();
            for (path, why) in tree.reached(kind, &wanted, scans, files)? {
                self.add(&path, kind, why);
            }
        }
        Ok(())
    }
}
