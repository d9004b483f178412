//! Reads a patch file as the changes that it makes, since a build applies it to code that is not in the tree.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::paths::{self, Role};
use super::{CodeKind, content};

/// Starts a hunk of a unified, a context or a plain diff. The first two may go on to name the function that it is in.
static HUNK_START: LazyLock<Regex> = LazyLock::new(|| {
    content::pattern(
        r"\A (?: @@+ (?: [^@]* @@+ )? | \*{15} | \d+ (?: , \d+ )? [acd] \d+ (?: , \d+ )? \s* \z )",
    )
});

/// For each kind of code that the patch touches, the first reason.
pub(super) fn kinds(text: &[u8]) -> BTreeMap<CodeKind, String> {
    let mut found = Patch::default();
    let mut lines = text.split(|byte| *byte == b'\n').peekable();
    while let Some(line) = lines.next() {
        let next = lines.peek().copied().unwrap_or_default();
        if let Some(headers) = header_pair(line, next) {
            found.start_file(&headers);
            lines.next();
        } else if let Some(words) = line.strip_prefix(b"diff -") {
            let words: Vec<&[u8]> = words.split(|byte| *byte == b' ').collect();
            found.start_file(&words[words.len().saturating_sub(2)..]);
        } else if let Some(header) = line.strip_prefix(b"Index: ") {
            found.start_file(&[header]);
        } else if let Some(header) = line.strip_prefix(b"+++ ").filter(|_| !found.is_in_hunks) {
            found.start_file(&[header]);
        } else if let Some(start) = HUNK_START.find(line) {
            found.start_hunk(&line[start.end()..]);
        } else if let [b' ' | b'+' | b'-' | b'<' | b'>' | b'!', code @ ..] = line {
            found.hunk.extend(code.iter().chain(b"\n"));
        }
    }
    // With no header and no hunk's start, the marked lines are all that the patch has.
    found.is_in_hunks = true;
    found.end_hunk();
    found.kinds
}

/// The old and the new file, if these two lines name them as a unified or a context diff does.
fn header_pair<'a>(line: &'a [u8], next: &'a [u8]) -> Option<[&'a [u8]; 2]> {
    let pair = |old: &[u8], new: &[u8]| Some([line.strip_prefix(old)?, next.strip_prefix(new)?]);
    let is_range = line.trim_ascii_end().ends_with(b" ****");
    pair(b"--- ", b"+++ ").or_else(|| pair(b"*** ", b"--- ").filter(|_| !is_range))
}

#[derive(Default)]
struct Patch {
    kinds: BTreeMap<CodeKind, String>,
    /// The file that the present hunk changes, if the patch has named one.
    path: Option<String>,
    /// A hunk has started since the last header.
    is_in_hunks: bool,
    /// Its old and new lines together, without their marks.
    hunk: Vec<u8>,
}

impl Patch {
    fn start_file(&mut self, headers: &[&[u8]]) {
        self.end_hunk();
        self.is_in_hunks = false;
        for header in headers {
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

    /// `heading` is the line that starts the function around the hunk, which shows an edit to a kernel's body.
    fn start_hunk(&mut self, heading: &[u8]) {
        self.end_hunk();
        self.is_in_hunks = true;
        self.read(heading);
    }

    /// Each hunk is read by itself, since one can end inside a comment. A patch's message comes before any header or
    /// hunk, and is not code.
    fn end_hunk(&mut self) {
        let hunk = std::mem::take(&mut self.hunk);
        if self.path.is_some() || self.is_in_hunks {
            self.read(&hunk);
        }
    }

    fn read(&mut self, code: &[u8]) {
        let role = match self.path.as_deref().map(paths::role) {
            None => Role::Cpp,
            Some(Role::Patch) => Role::Unknown,
            Some(role) => role,
        };
        let Some(syntax) = content::syntax(role, code) else {
            return;
        };
        for (kind, name) in content::uses(code, syntax) {
            self.kinds.entry(kind).or_insert_with(|| match &self.path {
                Some(path) => format!("a patch of {path}, which uses {name}"),
                None => format!("a patch that uses {name}"),
            });
        }
    }
}
