//! Reads `include`, and joins the files that it names into one tree.

use indexmap::IndexMap;
use indexmap::map::Entry::{Occupied, Vacant};

use super::Reader;
use crate::diagnostic::Mark;
use crate::glob::Globs;
use crate::text::quoted;
use crate::yaml::{Documents, Entry, Node, Value};
use crate::{IncludedFile, Includes};

/// The top-level keys whose items add up. All others but `version` and `include` are maps, which are joined by key.
const LISTS: [&str; 3] = ["ignore", "unsupported", "workarounds"];

impl Reader {
    pub(super) fn include_globs(&mut self, node: &Node) -> Globs {
        let leaves =
            |glob: &str| glob.starts_with(['/', '~']) || glob.split('/').any(|part| part == "..");
        for item in node.items() {
            if let Some(glob) = item.text().filter(|glob| leaves(glob)) {
                let message = format!("{} is outside the repository", quoted(glob));
                self.error(
                    item.at,
                    message,
                    "give a glob from the repository's root, with no `..`",
                );
            }
        }
        self.globs(node)
    }

    /// The pipeline with all that it includes. Gives none if a part is missing, since the rest would then only show
    /// false errors.
    pub(super) fn join_included(
        &mut self,
        root: Node,
        files: &[IncludedFile],
        documents: &mut Documents,
    ) -> Option<Node> {
        let Some(include) = root.get("include") else {
            return Some(root);
        };
        let ((), failed) = self.doubting(|reader| reader.check_included(include, files));
        if failed {
            return None;
        }
        let mut parts = vec![root.clone()];
        for file in files {
            let part = self.document(&file.path, &file.bytes, documents)?;
            if let Some(nested) = part.get("include") {
                let help = "list all the files in the `include` of the pipeline itself";
                return self.refuse(nested.at, "an included file cannot include others", help);
            }
            parts.push(part);
        }
        let mut by_key: IndexMap<&str, Vec<&Entry>> = IndexMap::new();
        for entry in parts
            .iter()
            .flat_map(Node::entries)
            .filter(|entry| !entry.value.is_null())
        {
            by_key.entry(&entry.key).or_default().push(entry);
        }
        let joined: Vec<Entry> = by_key
            .values()
            .filter_map(|entries| self.join(entries))
            .collect();
        Some(Node::map(root.at, joined))
    }

    fn check_included(&mut self, include: &Node, files: &[IncludedFile]) {
        let (globs, failed) = self.doubting(|reader| reader.include_globs(include));
        if files.len() > Includes::MAX_FILES {
            let message = format!(
                "`include` names more than the limit of {} files",
                Includes::MAX_FILES
            );
            return self.error(
                include.at,
                message,
                "use narrower globs, or join some files",
            );
        }
        if files.iter().map(|file| file.bytes.len()).sum::<usize>() > Includes::MAX_BYTES {
            let message = "the included files together are larger than the limit of 4 MiB";
            return self.error(
                include.at,
                message,
                "use narrower globs, or move long scripts into files",
            );
        }
        if failed {
            return;
        }
        let mut used = vec![false; globs.patterns().len()];
        for position in files.iter().flat_map(|file| globs.matching(&file.path)) {
            used[position] = true;
        }
        for ((item, glob), used) in include.items().iter().zip(globs.patterns()).zip(used) {
            if !used && !glob.starts_with('!') {
                self.error(
                    item.at,
                    format!("the glob {} in `include` matches no file", quoted(glob)),
                    "correct it, or remove it; globs start at the repository's root, and see only files that git does",
                );
            }
        }
    }

    /// One top-level key, from each file that has it.
    fn join(&mut self, entries: &[&Entry]) -> Option<Entry> {
        let first = *entries.first()?;
        let (key, at) = (&*first.key, first.value.at);
        let value = if entries.len() == 1 || key == "version" || !super::KEYS.contains(&key) {
            first.value.clone()
        } else if LISTS.contains(&key) {
            let items = entries.iter().flat_map(|entry| entry.value.items());
            Node {
                at,
                value: Value::List(items.cloned().collect()),
            }
        } else {
            self.join_maps(key, at, entries)
        };
        Some(Entry {
            value,
            ..first.clone()
        })
    }

    fn join_maps(&mut self, key: &str, at: Mark, maps: &[&Entry]) -> Node {
        let mut joined: IndexMap<&str, &Entry> = IndexMap::new();
        for map in maps {
            for entry in self.named(
                Some(&map.value),
                &format!("`{key}`"),
                &format!("{key}: {{NAME: ...}}"),
            ) {
                match joined.entry(&entry.key) {
                    Vacant(place) => _ = place.insert(entry),
                    Occupied(first) => {
                        let first = self.report.place(first.get().at);
                        self.error(
                            entry.at,
                            format!("duplicate key {} in `{key}`", quoted(&entry.key)),
                            format!(
                                "it is first given at {first}; remove or rename one of the two"
                            ),
                        );
                    }
                }
            }
        }
        Node::map(at, joined.into_values().cloned())
    }
}
