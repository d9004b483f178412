//! Reads a patch file as the changes that it makes, since a build applies it to code that is not in the tree.

use std::collections::BTreeMap;

use super::paths::{self, Role};
use super::{CodeKind, content};

/// For each kind of code that the patch touches, the first reason.
pub(super) fn kinds(text: &[u8]) -> BTreeMap<CodeKind, String> {
    let mut found = Patch::default();
    let mut lines = text.split(|byte| *byte == b'\n').peekable();
    while let Some(line) = lines.next() {
        let next_path = lines.peek().and_then(|next| next.strip_prefix(b"+++ "));
        if let Some((old, new)) = line.strip_prefix(b"--- ").zip(next_path) {
            found.start_file(old, new);
            lines.next();
        } else if line.starts_with(b"@@") {
            found.end_hunk();
        } else if let [b' ' | b'+' | b'-' | b'<' | b'>' | b'!', code @ ..] = line {
            found.hunk.extend(code.iter().chain(b"\n"));
        }
    }
    found.end_hunk();
    found.kinds
}

#[derive(Default)]
struct Patch {
    kinds: BTreeMap<CodeKind, String>,
    /// The file that the present hunk changes. A patch's message comes before any, and is not code.
    path: Option<String>,
    /// Its old and new lines together, without their marks.
    hunk: Vec<u8>,
}

impl Patch {
    fn start_file(&mut self, old: &[u8], new: &[u8]) {
        self.end_hunk();
        for header in [old, new] {
            let header = String::from_utf8_lossy(header);
            let written = header
                .split('\t')
                .next()
                .unwrap_or_default()
                .trim()
                .trim_matches('"');
            if written == "/dev/null" {
                continue;
            }
            let path = ["a/", "b/"]
                .iter()
                .find_map(|side| written.strip_prefix(side))
                .unwrap_or(written);
            for kind in CodeKind::ALL {
                if paths::role(path).is_code() && paths::reason(path, kind).is_some() {
                    self.kinds
                        .entry(kind)
                        .or_insert_with(|| format!("a patch of {path}"));
                }
            }
            self.path = Some(path.to_owned());
        }
    }

    /// Each hunk is read by itself, since one can end inside a comment.
    fn end_hunk(&mut self) {
        let hunk = std::mem::take(&mut self.hunk);
        let Some(path) = &self.path else { return };
        let role = match paths::role(path) {
            Role::Patch => Role::Unknown,
            role => role,
        };
        let Some(syntax) = content::syntax(role, &hunk) else {
            return;
        };
        for (kind, name) in content::uses(&hunk, syntax) {
            self.kinds
                .entry(kind)
                .or_insert_with(|| format!("a patch of {path}, which uses {name}"));
        }
    }
}
